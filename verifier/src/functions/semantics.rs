//! A [`Frame`] as the domain that the meanings of operations and of MIR's instructions are written for.

use super::language::Frame;
use super::origin::{Origin, Value};
use crate::program::{Access, Leaf};
use crate::symbolic::nans;
use crate::term::Term;
use lockstep_ir::mir::{self, InstData, Machine, Opcode};
use lockstep_ir::semantics::{Arithmetic, Val};
use lockstep_ir::{Binary, Bits, Domain, Op};
use std::cell::Cell;

pub(super) struct Semantics<'a> {
    frame: &'a Frame<'a>,
    /// For an operation of IR that gives floats, the operands whose NaNs each lane may pass on.
    nan_sources: Option<Vec<Vec<Term>>>,
    nans: Cell<usize>,
    /// For an instruction of MIR, the stack object that its address is in, and what it says of its access.
    origin: Origin,
    access: Access,
}

impl<'a> Semantics<'a> {
    pub fn new(frame: &'a Frame<'a>, nan_sources: Option<Vec<Vec<Term>>>) -> Semantics<'a> {
        let origin = Origin::plain(frame.terms, frame.run.world.layout.pointer_width);
        let access = Access { align: 1, volatile: false };
        Semantics { frame, nan_sources, nans: Cell::new(0), origin, access }
    }

    fn place(&self, address: Term, align: u32) -> (Value, Access) {
        let pointer = Value { val: Val::defined(self.frame.terms, address), origin: self.origin };
        (pointer, Access { align: self.access.align.max(align.into()), ..self.access })
    }
}

impl Frame<'_> {
    pub fn machine(
        &self,
        function: &mir::Function,
        data: &InstData,
        operands: &[Value],
    ) -> Vec<Value> {
        let mut machine = Semantics::new(self, None);
        let (plain, align) = (machine.origin, data.access.map_or(1, |it| it.align));
        machine.access = Access { align: align.into(), volatile: data.is_volatile() };
        // A stack address is followed through copies and additions, and any other use is not modelled.
        let carries = |index: usize| match data.opcode {
            Opcode::FrameIndex | Opcode::Load(_) | Opcode::Op(Op::Copy | Op::PtrAdd | Op::Add) => {
                index == 0
            }
            Opcode::Target(instr) if matches!(instr.operands, [mir::OperandKind::Slot]) => true,
            opcode => index == usize::from(opcode.writes_memory()) && data.access.is_some(),
        };
        let accesses = data.opcode.reads_memory() || data.opcode.writes_memory();
        for (index, operand) in operands.iter().enumerate() {
            self.use_value(operand);
            if !carries(index) {
                self.escape(operand);
                continue;
            } else if accesses {
                // The access may be an event, after which it would be too late.
                self.require_value(operand);
            }
            machine.origin = operand.origin;
        }
        let values = Vec::from_iter(operands.iter().map(|it| it.val));
        let done = mir::execute(&machine, function, data, &values);
        let done = done.expect("the other instructions have actions of their own");
        self.run.undefined_if(done.undefined);
        if !done.edges.is_empty() {
            self.branch(done.edges.iter().map(|it| it.0).collect());
        }
        let origin = if accesses { plain } else { machine.origin };
        done.results.into_iter().map(|val| Value { val, origin }).collect()
    }
}

impl Machine for Semantics<'_> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        let (pointer, access) = self.place(address, align);
        let value = self.frame.load(&pointer, Leaf::integer(8 * bytes), access);
        self.frame.use_value(&value);
        value.val.bits
    }

    fn store(&self, &address: &Term, &bits: &Term, align: u32) {
        let (frame, (pointer, access)) = (self.frame, self.place(address, align));
        frame.store(&frame.objects.plain(Val::defined(frame.terms, bits)), false, &pointer, access);
    }
}

impl Domain for Semantics<'_> {
    type Value = Term;

    fn width(&self, value: &Term) -> u32 {
        self.frame.terms.width(*value)
    }

    fn constant(&self, bits: Bits) -> Term {
        self.frame.terms.constant(bits)
    }

    fn arbitrary(&self, width: u32) -> Term {
        let chosen = self.frame.run.choose(width);
        // A float operation's other choices are single bits.
        let Some(lanes) = self.nan_sources.as_ref().filter(|_| width > 1) else { return chosen };
        let lane = self.nans.replace(self.nans.get() + 1);
        nans::restrict(self.frame.terms, chosen, &lanes[lane % lanes.len()])
    }

    fn binary(&self, op: Binary, a: &Term, b: &Term) -> Term {
        self.frame.terms.binary(op, a, b)
    }

    fn extract(&self, value: &Term, low: u32, width: u32) -> Term {
        self.frame.terms.extract(*value, low, width)
    }

    fn sext(&self, value: &Term, width: u32) -> Term {
        self.frame.terms.sext(value, width)
    }

    fn ite(&self, condition: &Term, then: &Term, otherwise: &Term) -> Term {
        self.frame.terms.ite(*condition, *then, *otherwise)
    }

    fn not(&self, value: &Term) -> Term {
        self.frame.terms.not(*value)
    }

    fn float(&self, op: Arithmetic, operands: &[Term]) -> Term {
        self.frame.terms.float(op, operands)
    }

    fn is_nan(&self, float: &Term) -> Term {
        self.frame.terms.is_nan(float)
    }

    /// Unlike a processor, IR may give two NaNs for one operation on the same operands.
    fn any_nan(&self, float: &Term) -> Term {
        self.frame.terms.choose_nan(*float, self.arbitrary(self.width(float)))
    }
}
