//! The meaning of each step that is neither a call nor an access to memory.

use super::flow::State;
use super::memory::{Cell, Change, Place};
use super::promises::Exposure;
use super::run::{Run, Sight};
use super::world::{Tag, Value};
use super::{Outcome, nans};
use crate::program::{Access, Action, Leaf, Operation, Program, Step};
use crate::symbolic::{self, Executor};
use crate::term::{Term, Terms};
use lockstep_ir::llvm::Attributes;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{VectorOp, pack, unpack};
use lockstep_ir::{Bits, Domain, Flags, Op};
use std::cell::{self, RefCell};

pub(super) const ADDRESS_SEEN: &str = "the result depends on where an alloca lies";

/// The condition of each edge of an [`Action::Switch`].
pub(super) fn switch_edges(terms: &Terms, key: Term, cases: &[Bits]) -> Vec<Term> {
    let mut edges: Vec<Term> =
        cases.iter().map(|it| terms.equal(key, terms.constant(it.clone()))).collect();
    edges.insert(0, terms.not(terms.any(edges.iter().copied())));
    edges
}

impl<'m> Run<'_, '_, 'm> {
    /// For a terminator, gives the condition of each edge.
    pub fn step(
        &mut self,
        program: &Program<'m>,
        step: &Step<'m>,
        state: &mut State,
    ) -> Outcome<Vec<Term>> {
        let (terms, mut operands) = (self.terms, state.get(&step.operands));
        self.take_elements(program, step, &mut operands)?;
        let leaves: Vec<Leaf> = step.results.iter().map(|&it| program.leaves[it]).collect();
        let mut edges = Vec::new();
        let results = match &step.action {
            Action::Switch(_) if operands.is_empty() => return Ok(vec![Term::TRUE]),
            Action::Switch(cases) => {
                self.require_value(&operands[0]);
                return Ok(switch_edges(terms, operands[0].val.bits, cases));
            }
            &Action::Compute(operation) => self.operation(operation, &operands, &leaves),
            &Action::Effect(effect, bytes) => self.synchronize(effect, bytes, operands, &leaves),
            &Action::Call { name, signature, ref interface } => {
                self.call((name, signature), interface, operands, &leaves)?
            }
            Action::Machine(data) => {
                let function = program.machine.expect("a machine step is in a machine function");
                self.machine(function, data, &operands, &mut edges)?
            }
            action if leaves.is_empty() => {
                self.effect(action, &operands)?;
                Vec::new()
            }
            action => vec![self.value(action, &operands, leaves[0])?],
        };
        for (&variable, value) in step.results.iter().zip(results) {
            let name = &program.names[variable];
            if self.depth == 1 && !name.is_empty() {
                self.trace.named.push((name.clone(), self.path.when, value.val));
            }
            state.values[variable] = Some(value);
        }
        Ok(edges)
    }

    fn value(&mut self, action: &Action<'m>, operands: &[Value], leaf: Leaf) -> Outcome<Value> {
        let (terms, zero) = (self.terms, self.terms.number(leaf.width, 0));
        Ok(match *action {
            Action::Constant(ref bits) => {
                self.world.uniform(terms.constant(bits.clone()), leaf, false, Tag::Plain)
            }
            Action::Undef => self.world.uniform(zero, leaf, false, Tag::Undef),
            Action::Poison => self.world.uniform(zero, leaf, true, Tag::Plain),
            Action::Global(name) => {
                let global = self.comparison.global(name, &mut self.trace.relies_on)?;
                let pointer = self.world.global(global);
                if leaf.is_pointer {
                    pointer
                } else {
                    self.world.tagged(pointer.val.bits, Tag::Plain)
                }
            }
            Action::Alloca { size, align, starts_dead } => {
                let ordinal = self.trace.allocas.iter().filter(|&&it| it == (size, align)).count();
                self.trace.allocas.push((size, align));
                let pointer = self.world.local(size, align, ordinal);
                self.trace.lifetimes.push((self.path.when, pointer.origin, !starts_dead));
                pointer
            }
            Action::Offset(flags) => self.offset(flags, &operands[0], &operands[1]),
            Action::Load(access) => self.load(&operands[0], leaf, access),
            Action::Promise(attributes) => self.promise(attributes, &operands[0]),
            _ => unreachable!("the other actions give no value, or several"),
        })
    }

    fn effect(&mut self, action: &Action<'m>, operands: &[Value]) -> Outcome<()> {
        match *action {
            Action::Store(access) => self.store(&operands[0], &operands[1], access),
            Action::Memory(op, accesses) => self.bulk(op, accesses, operands)?,
            Action::Assume => {
                self.require_value(&operands[0]);
                self.undefined_if(self.terms.not(operands[0].val.bits));
            }
            Action::Lifetime { starts } => {
                let (to, is_local) =
                    (Place::of(&operands[0]), self.world.is_local(operands[0].origin));
                self.doubt(self.terms.not(is_local), "a lifetime marker is not on an alloca");
                self.trace.lifetimes.push((self.path.when, to.origin, starts));
                let to = Place { address: self.world.word(0), ..to };
                let (length, cell) =
                    (self.world.word(u64::MAX), Cell::blank(self.world, Tag::Undef));
                self.trace.memory.log.push((self.path.when, Change::Fill { to, length, cell }));
            }
            Action::Trap(code) => {
                self.event("trap".into(), &format!("{code:?}"), Vec::new(), Sight::Nothing);
                self.path.when = Term::FALSE;
            }
            _ => self.undefined_if(Term::TRUE),
        }
        Ok(())
    }

    /// For an operand that may be neither poison nor undef.
    pub fn require_value(&mut self, value: &Value) {
        self.use_value(value);
        self.undefined_if(self.terms.is_nonzero(&value.val.poison));
    }

    fn operation(
        &mut self,
        operation: Operation<'_>,
        operands: &[Value],
        leaves: &[Leaf],
    ) -> Vec<Value> {
        let (terms, plain) = (self.terms, self.world.tag(Tag::Plain));
        let mut values: Vec<_> = operands.iter().map(|it| it.val).collect();
        let op = if let Operation::Op(op, _) = operation { Some(op) } else { None };
        let origin = match (op, operands) {
            (Some(Op::Copy), [only]) => only.origin,
            (Some(Op::Freeze), [only]) => {
                let is_undef = self.world.is(only.origin, Tag::Undef);
                values[0].poison =
                    terms.or(only.val.poison, terms.resize_signed(&is_undef, leaves[0].lanes));
                terms.ite(terms.is_nonzero(&values[0].poison), plain, only.origin)
            }
            (Some(Op::Select), [condition, then, otherwise])
                if terms.width(condition.val.bits) == 1 =>
            {
                self.use_value(condition);
                terms.ite(condition.val.bits, then.origin, otherwise.origin)
            }
            _ => {
                self.observe(op, operands);
                if op == Some(Op::IntToPtr) { self.world.tag(Tag::Wild) } else { plain }
            }
        };
        let big_endian = self.world.layout.big_endian;
        let (nan_sources, nans) = (self.nan_sources(operation, &values), cell::Cell::new(0));
        let outcome = {
            let run = RefCell::new(&mut *self);
            let choose = &|width| {
                let chosen = run.borrow_mut().choose(width);
                // A float operation's other choices are single bits.
                let Some(lanes) = nan_sources.as_ref().filter(|_| width > 1) else { return chosen };
                let lane = nans.replace(nans.get() + 1);
                nans::restrict(terms, chosen, &lanes[lane % lanes.len()])
            };
            operation.apply(&Executor::pure(terms, choose), big_endian, &values, leaves)
        };
        self.undefined_if(outcome.undefined);
        outcome.results.into_iter().map(|val| Value { val, origin }).collect()
    }

    /// For an operation of IR that gives floats, the operands whose NaNs each lane may pass on.
    fn nan_sources(
        &self,
        operation: Operation<'_>,
        values: &[Val<Term>],
    ) -> Option<Vec<Vec<Term>>> {
        let (Operation::Op(op, _) | Operation::Vector(VectorOp::Reduce(op))) = operation else {
            return None;
        };
        let shape = op.shape();
        (self.trace.memory.is_abstract && shape.gives_float() && shape.takes_floats())
            .then_some(())?;
        let lanes = |value| Vec::from_iter(unpack(self.terms, value).iter().map(|it| it.bits));
        let operands = Vec::from_iter(values.iter().map(lanes));
        let lane = |index: usize| operands.iter().map(|lanes| lanes[index]).collect();
        Some(match operation {
            Operation::Op(..) => (0..operands[0].len()).map(lane).collect(),
            _ => vec![operands.concat()],
        })
    }

    /// Notes what an operation learns of its operands' addresses.
    fn observe(&mut self, op: Option<Op>, operands: &[Value]) {
        for operand in operands {
            self.use_value(operand);
            self.expose(operand, Exposure::Compared);
            self.loosen(self.world.is_local(operand.origin), ADDRESS_SEEN);
            if op == Some(Op::PtrToInt) {
                self.escape(operand);
                self.expose(operand, Exposure::Stored);
            }
        }
    }

    fn offset(&mut self, flags: Flags, base: &Value, offset: &Value) -> Value {
        let terms = self.terms;
        [base, offset].into_iter().for_each(|operand| self.use_value(operand));
        let (from, by) = (base.val.bits, offset.val.bits);
        let (to, moves) = (terms.add(from, by), terms.is_nonzero(&by));
        let wraps = terms.less(to, from);
        let mut broken = vec![base.val.poison, offset.val.poison];
        broken.extend(flags.contains(Flags::NUW).then_some(wraps));
        if flags.contains(Flags::INBOUNDS) {
            self.doubt(
                terms.and(moves, self.world.is(base.origin, Tag::Wild)),
                super::access::WILD,
            );
            // An object is under half of memory and does not wrap, so no sum within it does.
            let (world, nothing) = (&*self.world, self.world.word(0));
            let inside = world.has(base.origin, |it| {
                terms.all([from, to].map(|at| world.contains(it, at, nothing)))
            });
            broken.push(terms.and(moves, terms.not(inside)));
        } else if flags.contains(Flags::NSW) {
            broken.push(terms.xor(wraps, terms.sign(by)));
        }
        Value { val: Val { bits: to, poison: terms.any(broken) }, origin: base.origin }
    }

    fn promise(&mut self, attributes: &Attributes, value: &Value) -> Value {
        let (terms, origin) = (self.terms, value.origin);
        let lane = |val| self.promise_of_lane(attributes, &Value { val, origin }).val;
        let lanes = Vec::from_iter(unpack(terms, &value.val).into_iter().map(lane));
        Value { val: pack(terms, &lanes), origin }
    }

    fn promise_of_lane(&mut self, attributes: &Attributes, value: &Value) -> Value {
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
        let promised = Value { val: Val { bits, poison }, origin: value.origin };
        if attributes.noundef {
            self.require_value(&promised);
        }
        if attributes.dereferenceable > 0 {
            let access = Access { align: 1, volatile: false };
            let length = self.world.word(attributes.dereferenceable);
            self.require_access(&promised, length, access, false);
        }
        if attributes.dereferenceable > 0 || attributes.sret.is_some() {
            self.trust_to_stay(attributes, value);
        }
        promised
    }

    /// LLVM takes such an object to outlive the call, and that of `sret` to hold its type.
    fn trust_to_stay(&mut self, attributes: &Attributes, pointer: &Value) {
        let (terms, world, address) = (self.terms, &*self.world, pointer.val.bits);
        let holds = world.has(pointer.origin, |object| {
            let fits = attributes.sret.iter().flat_map(|ty| {
                let (size, align) = (world.word(world.layout.size(ty)), world.layout.align(ty));
                let is_aligned = terms.not(symbolic::is_misaligned(terms, address, align));
                [world.contains(object, address, size), object.writable, is_aligned]
            });
            terms.all(fits.chain([terms.is_zero(terms.not(object.lifetime))]))
        });
        let is_broken = terms.or(terms.not(holds), pointer.val.poison);
        self.loosen(is_broken, "`dereferenceable` or `sret` may explain the difference");
    }
}
