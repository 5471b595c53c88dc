//! The meaning of each step that is neither a call nor an access to memory.

use super::Outcome;
use super::language::{Frame, Slot};
use super::origin::{Flag, Origin, Value};
use super::promises::Exposure;
use super::semantics::Semantics;
use crate::program::{Access, Action, Leaf, Operation, Step, Variable};
use crate::symbolic;
use crate::term::Term;
use lockstep_ir::llvm::Attributes;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{VectorOp, pack, unpack};
use lockstep_ir::{Bits, Domain, Flags, Op};

pub(super) const ADDRESS_SEEN: &str = "the result depends on where an alloca lies";

impl Frame<'_> {
    /// Gives the results, or none if the path ends.
    pub fn step(&self, step: &Step<'_>, operands: Vec<Value>) -> Vec<Value> {
        let program = &self.activation.program;
        let leaves = Vec::from_iter(step.results.iter().map(|&it| program.leaves[it]));
        let results = match &step.action {
            &Action::Compute(operation) => Ok(self.operation(operation, &operands, &leaves)),
            &Action::Effect(effect, bytes) => {
                Ok(self.synchronize(effect, bytes, &operands, &leaves))
            }
            &Action::Call { name, signature, ref interface } => {
                self.call((name, signature), interface, operands, &leaves)
            }
            Action::Machine(data) => {
                let function = program.machine.expect("a machine step is in a machine function");
                Ok(self.machine(function, data, &operands))
            }
            _ if leaves.is_empty() => {
                self.effect(step, &operands);
                Ok(Vec::new())
            }
            _ => self.value(step, &operands, leaves[0]).map(|it| vec![it]),
        };
        results.map_err(|reason| self.abandon(reason.to_string())).unwrap_or_default()
    }

    fn value(&self, step: &Step<'_>, operands: &[Value], leaf: Leaf) -> Outcome<Value> {
        let (terms, zero) = (self.terms, Bits::zero(leaf.width));
        let uniform = |bits: &Bits, is_poison: bool| {
            let poison = terms.resize_signed(&terms.boolean(is_poison), leaf.lanes);
            self.objects.plain(Val { bits: terms.constant(bits.clone()), poison })
        };
        Ok(match step.action {
            Action::Constant(ref bits) => uniform(bits, false),
            Action::Poison => uniform(&zero, true),
            Action::Undef => {
                let Value { val, origin } = uniform(&zero, false);
                Value { val, origin: origin.with(terms, Flag::Undef, Term::TRUE) }
            }
            Action::Global(name) => match self.objects.symbol(name)?.pointer {
                pointer if leaf.is_pointer => pointer,
                pointer => self.objects.plain(pointer.val),
            },
            Action::Alloca { starts_dead, .. } => self.allocate(step.results[0], !starts_dead),
            Action::Offset(flags) => self.offset(flags, &operands[0], &operands[1]),
            Action::Load(access) => self.load(&operands[0], leaf, access),
            Action::Promise(attributes) => self.promise(attributes, &operands[0]),
            _ => unreachable!("the other actions give no value, or several"),
        })
    }

    fn allocate(&self, variable: Variable, is_alive: bool) -> Value {
        let local = self.local(self.activation.first_variable + variable);
        let is_known = self.read(Slot::Escaped(local), 1);
        self.doubt(is_known, "an alloca that has escaped is made again in a loop");
        match self.body.headers.is_empty() {
            true => self.write(Slot::Alive(local), self.terms.boolean(is_alive)),
            false => self.renew(local, Term::TRUE, is_alive),
        }
        self.objects.locals[local].pointer
    }

    fn effect(&self, step: &Step<'_>, operands: &[Value]) {
        let terms = self.terms;
        match step.action {
            Action::Switch(_) if operands.is_empty() => self.branch(vec![Term::TRUE]),
            Action::Switch(ref cases) => {
                self.require_value(&operands[0]);
                let is = |it: &Bits| terms.equal(operands[0].val.bits, terms.constant(it.clone()));
                let mut edges = Vec::from_iter(cases.iter().map(is));
                edges.insert(0, terms.not(terms.any(edges.iter().copied())));
                self.branch(edges);
            }
            Action::Store(access) => {
                let is_pointer = self.activation.program.leaves[step.operands[0]].is_pointer;
                self.store(&operands[0], is_pointer, &operands[1], access);
            }
            Action::Memory(op, accesses) => self.bulk(op, accesses, operands),
            Action::Assume => {
                self.require_value(&operands[0]);
                self.run.undefined_if(terms.not(operands[0].val.bits));
            }
            Action::Lifetime { starts } => {
                let origin = operands[0].origin;
                let is_other = terms.not(origin.is(terms, Flag::Local));
                self.doubt(is_other, "a lifetime marker is not on an alloca");
                for (local, when) in self.objects.locals_of(origin) {
                    self.renew(local, when, starts);
                }
            }
            Action::Trap(code) => self.trap(code),
            _ => self.run.undefined_if(Term::TRUE),
        }
    }

    fn operation(
        &self,
        operation: Operation<'_>,
        operands: &[Value],
        leaves: &[Leaf],
    ) -> Vec<Value> {
        let (terms, layout) = (self.terms, self.run.world.layout);
        let plain = Origin::plain(terms, layout.pointer_width);
        let mut values: Vec<_> = operands.iter().map(|it| it.val).collect();
        let op = if let Operation::Op(op, _) = operation { Some(op) } else { None };
        let origin = match (op, operands) {
            (Some(Op::Copy), [only]) => only.origin,
            (Some(Op::Freeze), [only]) => {
                values[0] = super::bytes::expected(terms, only);
                Origin::ite(terms, terms.is_nonzero(&values[0].poison), plain, only.origin)
            }
            (Some(Op::Select), [condition, then, otherwise])
                if terms.width(condition.val.bits) == 1 =>
            {
                self.use_value(condition);
                Origin::ite(terms, condition.val.bits, then.origin, otherwise.origin)
            }
            _ => {
                self.observe(op, operands);
                plain.with(terms, Flag::Wild, terms.boolean(op == Some(Op::IntToPtr)))
            }
        };
        let semantics = Semantics::new(self, self.nan_sources(operation, &values));
        let outcome = operation.apply(&semantics, layout.big_endian, &values, leaves);
        self.run.undefined_if(outcome.undefined);
        outcome.results.into_iter().map(|val| Value { val, origin }).collect()
    }

    /// For an operation that gives floats, the operands whose NaNs each lane may pass on.
    fn nan_sources(
        &self,
        operation: Operation<'_>,
        values: &[Val<Term>],
    ) -> Option<Vec<Vec<Term>>> {
        let (Operation::Op(op, _) | Operation::Vector(VectorOp::Reduce(op))) = operation else {
            return None;
        };
        (op.shape().gives_float() && op.shape().takes_floats()).then_some(())?;
        let lanes = |value| Vec::from_iter(unpack(self.terms, value).iter().map(|it| it.bits));
        let operands = Vec::from_iter(values.iter().map(lanes));
        let lane = |index: usize| operands.iter().map(|lanes| lanes[index]).collect();
        Some(match operation {
            Operation::Op(..) => (0..operands[0].len()).map(lane).collect(),
            _ => vec![operands.concat()],
        })
    }

    /// Notes what an operation learns of its operands' addresses.
    fn observe(&self, op: Option<Op>, operands: &[Value]) {
        for operand in operands {
            self.use_value(operand);
            self.expose(operand, Exposure::Compared);
            self.see_address(operand.origin.is(self.terms, Flag::Local));
            if op == Some(Op::PtrToInt) {
                self.escape(operand);
                self.expose(operand, Exposure::Stored);
            }
        }
    }

    /// Where `when` holds, the address of a local is read as a number.
    pub fn see_address(&self, when: Term) {
        self.run.loosen(when, ADDRESS_SEEN);
        let (terms, count) = (self.terms, self.objects.locals.len());
        let may_share = || {
            self.body.has(|it| matches!(it, Action::Lifetime { .. }))
                && !self.shared.attempt.is_same()
        };
        if when != Term::FALSE && !self.is_source() && count > 1 && may_share() {
            let are_alive = terms.all((0..count).map(|it| self.read(Slot::Alive(it), 1)));
            let reason = "allocas that are not alive together may have one address";
            self.run.proviso_if(terms.and(when, terms.not(are_alive)), reason);
        }
    }

    fn offset(&self, flags: Flags, base: &Value, offset: &Value) -> Value {
        let terms = self.terms;
        [base, offset].into_iter().for_each(|operand| self.use_value(operand));
        let (from, by) = (base.val.bits, offset.val.bits);
        let (to, moves) = (terms.add(from, by), terms.is_nonzero(&by));
        let wraps = terms.less(to, from);
        let mut broken = vec![base.val.poison, offset.val.poison];
        broken.extend(flags.contains(Flags::NUW).then_some(wraps));
        if flags.contains(Flags::INBOUNDS) {
            self.doubt(terms.and(moves, base.origin.is(terms, Flag::Wild)), super::access::WILD);
            // An object is under half of memory and does not wrap, so no sum within it does.
            let inside = [from, to].map(|at| base.origin.contains(terms, at, self.word(0)));
            broken.push(terms.and(moves, terms.not(terms.all(inside))));
        } else if flags.contains(Flags::NSW) {
            broken.push(terms.xor(wraps, terms.sign(by)));
        }
        Value { val: Val { bits: to, poison: terms.any(broken) }, origin: base.origin }
    }

    fn promise(&self, attributes: &Attributes, value: &Value) -> Value {
        let (terms, origin) = (self.terms, value.origin);
        let lane = |val| self.promise_of_lane(attributes, &Value { val, origin }).val;
        let lanes = Vec::from_iter(unpack(terms, &value.val).into_iter().map(lane));
        Value { val: pack(terms, &lanes), origin }
    }

    fn promise_of_lane(&self, attributes: &Attributes, value: &Value) -> Value {
        let (terms, bits) = (self.terms, value.val.bits);
        let in_range = |(low, high): &(Bits, Bits)| {
            terms.less(terms.sub(bits, terms.constant(low.clone())), terms.constant(high - low))
        };
        let mut broken = Vec::new();
        let ranges = &attributes.ranges;
        broken.extend(
            (!ranges.is_empty()).then(|| terms.not(terms.any(ranges.iter().map(in_range)))),
        );
        broken.extend(attributes.nonnull.then(|| terms.is_zero(bits)));
        broken.extend(attributes.align.map(|align| self.is_misaligned(value, align)));
        if !broken.is_empty() {
            self.use_value(value);
        }
        let poison = terms.or(value.val.poison, terms.any(broken));
        let mut promised = Value { val: Val { bits, poison }, origin: value.origin };
        if attributes.noundef {
            self.require_value(&promised);
            promised.val.poison = Term::FALSE;
        }
        if attributes.dereferenceable > 0 {
            let access = Access { align: 1, volatile: false };
            self.require_access(&promised, self.word(attributes.dereferenceable), access, false);
        }
        if attributes.dereferenceable > 0 || attributes.sret.is_some() {
            self.trust_to_stay(attributes, value);
        }
        promised
    }

    /// LLVM takes such an object to outlive the call, and that of `sret` to hold its type.
    fn trust_to_stay(&self, attributes: &Attributes, pointer: &Value) {
        let (terms, layout, address) = (self.terms, self.run.world.layout, pointer.val.bits);
        let bounds = pointer.origin.bounds(terms);
        let fits = attributes.sret.iter().flat_map(|ty| {
            let is_aligned = terms.not(symbolic::is_misaligned(terms, address, layout.align(ty)));
            let has_room = pointer.origin.contains(terms, address, self.word(layout.size(ty)));
            [has_room, bounds.writable, is_aligned]
        });
        let holds = terms.all(fits.chain([terms.is_zero(terms.not(bounds.lifetime))]));
        let is_broken = terms.or(terms.not(holds), pointer.val.poison);
        self.run.loosen(is_broken, "`dereferenceable` or `sret` may explain the difference");
    }
}
