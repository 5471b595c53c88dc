//! How a target says what it can select: clauses over opcode, types and memory shape, in order.
//!
//! The clauses here come after a target's own. They bring every type to a register's width, and
//! lower whatever the target has not claimed.

mod routines;

pub(crate) use routines::routine_name;

use crate::keys::{key_of, keys_named};
use lockstep_ir::mir::{Function, InstData, Isa, Opcode, Type};
use lockstep_ir::{Op, Shape};
use lockstep_rules::opcodes::KEYS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Legal,
    /// Into instructions on the vectors that registers hold, or else into one for each lane.
    FewerElements,
    /// To the same bits in another kind of register.
    Bitcast,
    /// From floats into integer code.
    Soften,
    /// To the next width that a register, or a whole number of them, has.
    Widen,
    /// Only a truth value changes width, which the other widenings rely on having happened.
    WidenBoolean,
    /// Into parts of a register's width.
    Narrow,
    /// Into other operations on the same type.
    Lower,
    /// Into a call of a library routine.
    Routine,
    /// By one of the target's own steps.
    Custom,
}

#[derive(Clone, Copy)]
pub(crate) struct Clause {
    opcodes: &'static str,
    test: fn(&Query<'_>) -> bool,
    action: Action,
}

/// `opcodes` is read by [`keys_named`].
pub(crate) const fn clause(
    opcodes: &'static str,
    test: fn(&Query<'_>) -> bool,
    action: Action,
) -> Clause {
    Clause { opcodes, test, action }
}

const SHARED: &[Clause] = {
    use Action::*;
    &[
        clause("vector", |_| true, FewerElements),
        clause("float", |query| query.has_float_in_scalar(), Bitcast),
        clause("fcmp", |query| query.has_odd_boolean(), WidenBoolean),
        clause("fneg fabs copysign fmuladd", |_| true, Lower),
        clause("fadd fsub fmul fdiv frem sqrt fma", |query| query.width() == 16, Widen),
        clause("float", routines::has_routine, Routine),
        clause("fptosi fptoui sitofp uitofp", routines::converts_when_wider, Widen),
        clause("float", |_| true, Soften),
        clause("bitcast", |query| query.types().all(Type::is_float) || !query.has_float(), Lower),
        clause("bitcast", fits, Legal),
        clause("merge unmerge", |query| query.has_float() && query.fits(), Legal),
        clause("constant", |query| query.has_float() && query.fits(), Custom),
        clause("constant pool frame global phi freeze ptradd assert_sext assert_zext", fits, Legal),
        clause(
            "ptrtoint inttoptr",
            |query| query.width() == query.function.width(query.data.reg(0)),
            Legal,
        ),
        clause(
            "load store select freeze phi",
            |query| query.has_float() && !query.has_odd_boolean(),
            Bitcast,
        ),
        clause("switch copy ptrtoint inttoptr assert_sext assert_zext", |_| true, Lower),
        clause("shl lshr ashr rotl rotr ushlsat sshlsat", |query| query.has_other_amount(), Lower),
        clause("memory", |query| query.has_routine_arguments(), Legal),
        clause("memory", |_| true, Widen),
        clause("operation brcond", |query| query.has_odd_boolean(), WidenBoolean),
        clause(
            "rotl rotr fshl fshr umulh smulh scmp ucmp uaddsat saddsat ssubsat ushlsat sshlsat",
            |_| true,
            Lower,
        ),
        clause(
            "merge unmerge",
            |query| query.widths().min() != Some(query.word()) || query.is_odd(),
            Lower,
        ),
        clause("any", |query| query.is_odd(), Widen),
        clause("udiv sdiv urem srem", |query| !query.fits(), Routine),
        clause("smin smax umin umax abs usubsat umulo smulo", |_| true, Lower),
        clause("any", |query| !query.fits(), Narrow),
    ]
};

/// For clauses: [`Query::fits`].
pub(crate) fn fits(query: &Query<'_>) -> bool {
    query.fits()
}

/// For clauses: [`Query::fits_float_unit`].
pub(crate) fn fits_float_unit(query: &Query<'_>) -> bool {
    query.fits_float_unit()
}

/// A target's clauses and the shared ones, by opcode.
pub(crate) struct Legality(Vec<Vec<Clause>>);

impl Legality {
    pub fn new(isa: &'static Isa, own: &[Clause]) -> Legality {
        let mut table = vec![Vec::new(); KEYS];
        for clause in own.iter().chain(SHARED) {
            keys_named(isa, clause.opcodes).for_each(|key| table[key].push(*clause));
        }
        Legality(table)
    }

    pub fn action(&self, query: &Query<'_>) -> Action {
        use Opcode::*;
        match query.data.opcode {
            Entry | Call | Routine(_) | Effect(_) | Return | Trap | Jump | JumpTable
            | Unreachable | Target(_) => Action::Legal,
            // Only selection knows which there are.
            Packed(_) => Action::Lower,
            _ => {
                let clauses = &self.0[key_of(query.function, query.data)];
                clauses
                    .iter()
                    .find(|clause| (clause.test)(query))
                    .map_or(Action::Lower, |clause| clause.action)
            }
        }
    }
}

/// An instruction whose legality is in question. A clause may look at its surroundings too.
pub(crate) struct Query<'a> {
    pub function: &'a Function,
    pub data: &'a InstData,
    /// Whether misaligned accesses are forbidden, though the target may have them.
    pub strict_align: bool,
}

/// The width of a truth value after legalization.
pub(crate) const BOOLEAN: u32 = 32;

/// The least width from `width` up that a register, or a whole number of them, has.
pub(crate) fn round_up(isa: &Isa, width: u32) -> u32 {
    isa.sizes
        .iter()
        .copied()
        .find(|&size| size >= width)
        .unwrap_or_else(|| width.next_multiple_of(isa.layout.pointer_width))
}

/// Which result, and which operand, of an opcode is a truth value.
#[inline]
pub(crate) fn booleans(opcode: Opcode) -> (Option<usize>, Option<usize>) {
    match opcode {
        Opcode::Op(Op::ICmp(_) | Op::FCmp) => (Some(0), None),
        Opcode::Op(Op::Select) | Opcode::Branch => (None, Some(0)),
        Opcode::Op(op) if op.shape() == Shape::Overflow => (Some(1), None),
        Opcode::Op(op) if op.shape() == Shape::Carry => (Some(1), Some(2)),
        _ => (None, None),
    }
}

impl Query<'_> {
    pub fn word(&self) -> u32 {
        self.function.isa.layout.pointer_width
    }

    /// That of the first result, or else of the first operand.
    pub fn width(&self) -> u32 {
        self.widths().next().unwrap_or(0)
    }

    /// A phi may have any number of operands, all of its result's type.
    #[inline]
    pub fn types(&self) -> impl Iterator<Item = Type> + '_ {
        self.data
            .defs
            .iter()
            .copied()
            .chain(self.data.uses().take(3))
            .map(|reg| self.function.ty(reg))
    }

    fn widths(&self) -> impl Iterator<Item = u32> + '_ {
        self.types().map(Type::width)
    }

    /// Whether some register holds each value as it is.
    #[inline]
    pub fn fits(&self) -> bool {
        let holds = |reg| self.function.isa.holds(self.function.ty(reg));
        self.data.defs.iter().all(|&reg| holds(reg))
            && self.data.uses().take(3).all(holds)
            && !self.has_odd_boolean()
            && !self.has_other_amount()
    }

    /// As [`Query::fits`], for an operation on floats that the hardware has arithmetic for.
    pub fn fits_float_unit(&self) -> bool {
        let is_known =
            |ty: Type| !ty.is_float() || self.function.isa.arithmetic_sizes.contains(&ty.width());
        self.fits() && self.types().all(is_known) && !self.has_float_in_scalar()
    }

    pub fn has_float(&self) -> bool {
        let is_float = |reg| self.function.ty(reg).is_float();
        self.data.defs.iter().any(|&reg| is_float(reg)) || self.data.uses().take(3).any(is_float)
    }

    fn has_float_in_scalar(&self) -> bool {
        let is_float = |reg| self.function.ty(reg).is_float();
        self.data.op().map(Op::shape).is_some_and(|shape| {
            shape.gives_float() && !is_float(self.data.defs[0])
                || shape.takes_floats() && !is_float(self.data.reg(0))
        })
    }

    /// Whether a compare of floats is neither always true nor always false.
    pub fn compares(&self) -> bool {
        !self.data.imm(2).is_zero() && !self.data.imm(2).is_ones()
    }

    fn is_odd(&self) -> bool {
        self.widths().any(|width| round_up(self.function.isa, width) != width)
    }

    #[inline]
    pub fn has_odd_boolean(&self) -> bool {
        let (result, operand) = booleans(self.data.opcode);
        let is_odd = |reg| self.function.width(reg) != BOOLEAN;
        result.is_some_and(|index| is_odd(self.data.defs[index]))
            || operand.is_some_and(|index| is_odd(self.data.reg(index)))
    }

    #[inline]
    pub fn has_other_amount(&self) -> bool {
        self.data.op().is_some_and(|op| op.shape() == Shape::Shift)
            && self.function.width(self.data.reg(1)) != self.width()
    }

    fn has_routine_arguments(&self) -> bool {
        let source = self.function.ty(self.data.reg(1));
        (source.is_pointer() || source.width() == 32)
            && self.function.width(self.data.reg(2)) == self.word()
    }

    pub fn bytes(&self) -> u32 {
        self.data.access.map_or(0, |access| access.bytes)
    }

    pub fn is_aligned(&self) -> bool {
        self.data.access.is_some_and(|access| access.align >= access.bytes)
    }

    /// For a target whose accesses may be misaligned.
    pub fn is_aligned_as_asked(&self) -> bool {
        !self.strict_align || self.is_aligned()
    }
}
