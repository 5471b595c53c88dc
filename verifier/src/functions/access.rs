//! Loads, stores and memory intrinsics, and MIR's instructions, any of which may be one.

use super::Outcome;
use super::memory::{Cell, Change, Place};
use super::promises::Exposure;
use super::run::{self, Path, Run};
use super::step::ADDRESS_SEEN;
use super::volatile::LOAD;
use super::world::{Kind, Table, Tag, Value, World};
use crate::program::{Access, Leaf};
use crate::symbolic::{self, Executor, Touch};
use crate::term::{self, Term};
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{self, InstData, Opcode};
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{bitcast, pack, unpack};
use lockstep_ir::{Domain, Op};
use std::cell::RefCell;
use std::rc::Rc;

pub(super) const WILD: &str = "the provenance of a pointer made from an integer is not modelled";
pub(super) const RETURNING: &str = "a pointer from outside may point to an alloca that escaped";
const PACKED: &str = "a vector whose lanes are not whole bytes is in memory";
const MIXED: &str = "memory is read with another type than it was written with";

impl Run<'_, '_, '_> {
    pub fn is_misaligned(&mut self, pointer: &Value, align: u64) -> Term {
        let (terms, world) = (self.terms, &*self.world);
        let is_looser =
            |kind: &Kind| matches!(*kind, Kind::Local { align: own, .. } if own < align);
        self.loosen(
            world.has(pointer.origin, |it| terms.boolean(is_looser(&it.kind))),
            ADDRESS_SEEN,
        );
        symbolic::is_misaligned(terms, pointer.val.bits, align)
    }

    /// Makes it undefined behaviour if the bytes may not be accessed.
    pub fn require_access(&mut self, pointer: &Value, length: Term, access: Access, writes: bool) {
        self.require_value(pointer);
        let is_outside = self.terms.not(self.may_access(pointer, length, writes));
        let is_misaligned = self.is_misaligned(pointer, access.align);
        if access.volatile {
            // It may reach a device, where there is no object.
            self.loosen(is_outside, "a volatile access is outside its object");
            self.undefined_if(is_misaligned);
        } else {
            self.undefined_if(self.terms.or(is_misaligned, is_outside));
        }
    }

    fn may_access(&mut self, pointer: &Value, length: Term, writes: bool) -> Term {
        let (terms, Place { origin, address }) = (self.terms, Place::of(pointer));
        let is_local = self.world.is_local(origin);
        self.doubt(self.world.is(origin, Tag::Wild), WILD);
        let is_alive = self.trace.is_alive(terms, origin, self.trace.lifetimes.len());
        self.doubt(terms.not(is_alive), "an alloca is accessed outside its lifetime");
        let (world, epoch) = (&*self.world, self.path.epoch);
        let mut allowed = world.has(origin, |object| {
            let permitted = terms.implies(terms.boolean(writes), object.writable);
            terms.all([
                world.contains(object, address, length),
                permitted,
                terms.not(terms.less(object.lifetime, epoch)),
            ])
        });
        if !self.trace.memory.is_abstract && is_local != Term::TRUE {
            allowed = terms.ite(is_local, allowed, self.is_mapped(address, length, writes));
        }
        allowed
    }

    /// [`Run::require_access`], for an access that is made.
    fn touch(&mut self, pointer: &Value, length: Term, access: Access, writes: bool) {
        let (Path { when, epoch, .. }, place) = (self.path, Place::of(pointer));
        self.trace.touches.push(run::Touch { when, place, length, writes, epoch });
        let is_transparent = self.world.has(place.origin, |object| {
            self.terms.boolean(matches!(&object.kind, Kind::Global(it) if it.is_transparent))
        });
        self.loosen(is_transparent, "an optimizer may know more of a variable than its type");
        self.require_access(pointer, length, access, writes);
    }

    /// MIR has no provenance: a byte outside the frame and the globals may be accessible or not.
    fn is_mapped(&mut self, address: Term, length: Term, writes: bool) -> Term {
        let terms = self.terms;
        let Some(length) = terms.value(length).and_then(|it| it.to_u64()).filter(|&it| it <= 256)
        else {
            self.doubt(Term::TRUE, "a memory intrinsic of MIR has a long or unknown length");
            return Term::TRUE;
        };
        let mut byte = |offset: u64| {
            let (at, one) = (terms.add(address, self.world.word(offset)), self.world.word(1));
            let permissions =
                self.world.unknown(Table::Permissions, terms.join([at, self.path.epoch]), 2);
            let unknown =
                terms.all((0..=u32::from(writes)).map(|bit| terms.extract(permissions, bit, 1)));
            let globals = self.world.objects.iter().filter(|it| matches!(it.kind, Kind::Global(_)));
            globals.fold(unknown, |rest, it| {
                terms.ite(
                    self.world.contains(it, at, one),
                    terms.implies(terms.boolean(writes), it.writable),
                    rest,
                )
            })
        };
        self.trace.memory.work += length as usize * self.trace.memory.log.len().max(64);
        terms.all((0..length).map(&mut byte).collect::<Vec<_>>())
    }

    /// The bytes of a value at `pointer`, least significant first.
    fn places(&self, pointer: &Value, bytes: u32) -> Vec<Place> {
        let place =
            |offset: u32| Place::of(pointer).plus(self.terms, self.world.word(offset.into()));
        let mut places: Vec<Place> = (0..bytes).map(place).collect();
        if self.world.layout.big_endian {
            places.reverse();
        }
        places
    }

    pub fn load(&mut self, pointer: &Value, leaf: Leaf, access: Access) -> Value {
        let (terms, bytes) = (self.terms, leaf.width.div_ceil(8));
        self.touch(pointer, self.world.word(bytes.into()), access, false);
        let (places, count) = (self.places(pointer, bytes), self.trace.memory.log.len());
        let cells: Vec<Cell> =
            places.into_iter().map(|at| self.trace.memory.read(self.world, at, count)).collect();
        if access.volatile {
            // What it gives is unknown, but may depend on what was stored there.
            let seen = [pointer.clone()].into_iter().chain(cells.into_iter().map(|it| it.value));
            let number = self.volatile(format!("{LOAD} of {bytes} bytes"), bytes, seen.collect());
            return self.answer(number, 0, leaf);
        }
        let whole = terms.join(cells.iter().map(|cell| cell.value.val.bits));
        let poison = terms.any(cells.iter().map(|cell| cell.value.val.poison));
        let [undef, opaque] = [Tag::Undef, Tag::Opaque].map(|tag| self.tags(&cells, tag));
        let is_undef = terms.all(undef.iter().copied());
        self.doubt(terms.any(opaque), "a part of a constant that is not a number is read");
        self.doubt(
            terms.and(terms.any(undef), terms.not(is_undef)),
            "memory is partly uninitialized",
        );
        let (origin, is_faithful) = match leaf.is_pointer {
            true => self.provenance(&cells, whole),
            false => (self.world.tag(Tag::Plain), self.is_integer(&cells, whole, leaf.width)),
        };
        let val = match leaf.lanes {
            1 => Val { bits: terms.resize(whole, leaf.width), poison },
            _ => self.lanes_in(&cells, leaf),
        };
        let is_poison = terms.is_zero(terms.not(val.poison));
        self.doubt(terms.not(terms.any([is_faithful, is_undef, is_poison])), MIXED);
        let origin = terms.ite(is_undef, self.world.tag(Tag::Undef), origin);
        Value { val, origin }
    }

    /// The vector that the bytes make, least significant first.
    fn lanes_in(&mut self, cells: &[Cell], leaf: Leaf) -> Val<Term> {
        let (terms, big_endian) = (self.terms, self.world.layout.big_endian);
        if !(leaf.width / leaf.lanes).is_multiple_of(8) {
            self.doubt(Term::TRUE, PACKED);
            return self.world.uniform(terms.number(leaf.width, 0), leaf, false, Tag::Plain).val;
        }
        let mut bytes = Vec::from_iter(cells.iter().map(|cell| cell.value.val));
        if big_endian {
            bytes.reverse();
        }
        pack(terms, &bitcast(terms, big_endian, &bytes, leaf.lanes))
    }

    /// The bytes that a value takes in memory, least significant first.
    fn bytes_of(&mut self, value: &Val<Term>) -> Vec<Val<Term>> {
        let (terms, big_endian) = (self.terms, self.world.layout.big_endian);
        let (width, mut lanes) = (terms.width(value.bits), unpack(terms, value));
        if !terms.width(lanes[0].bits).is_multiple_of(8) {
            self.doubt(terms.boolean(lanes.len() > 1), PACKED);
            let bits = terms.resize(value.bits, width.next_multiple_of(8));
            lanes = vec![Val { bits, poison: terms.is_nonzero(&value.poison) }];
        }
        let mut bytes = bitcast(terms, big_endian, &lanes, width.div_ceil(8));
        if big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn tags(&self, cells: &[Cell], tag: Tag) -> Vec<Term> {
        cells.iter().map(|cell| self.world.is(cell.value.origin, tag)).collect()
    }

    /// Whether the bytes are known to make an integer of `width` bits.
    fn is_integer(&mut self, cells: &[Cell], whole: Term, width: u32) -> Term {
        let (terms, padded) = (self.terms, self.tags(cells, Tag::Padded));
        let has_address =
            terms.any(cells.iter().map(|cell| self.world.is_local(cell.value.origin)));
        self.loosen(has_address, ADDRESS_SEEN);
        if width.is_multiple_of(8) {
            return terms.not(terms.any(padded));
        }
        let own = |(index, cell): (u32, &Cell)| {
            terms.equal(
                cell.source,
                terms.number(terms.width(cell.source), (width << 8 | index).into()),
            )
        };
        let padding = terms.extract(whole, width, terms.width(whole) - width);
        let found = terms.and(terms.all(self.tags(cells, Tag::Foreign)), terms.is_zero(padding));
        terms.or(terms.all((0..).zip(cells).map(own).chain(padded)), found)
    }

    /// The origin of the pointer that the bytes make, and whether that is known.
    fn provenance(&mut self, cells: &[Cell], whole: Term) -> (Term, Term) {
        let (terms, first, word) = (self.terms, &cells[0], self.world.layout.pointer_width);
        let alike =
            terms.all(cells.iter().map(|it| terms.equal(it.value.origin, first.value.origin)));
        let [is_foreign, is_plain, is_padded] = [Tag::Foreign, Tag::Plain, Tag::Padded]
            .map(|tag| self.world.is(first.value.origin, tag));
        let is_known =
            terms.all([alike, terms.not(is_padded), terms.implies(is_plain, terms.is_zero(whole))]);
        if is_foreign == Term::FALSE {
            return (first.value.origin, is_known);
        }
        let step = if self.world.layout.big_endian { u64::MAX } else { 1 };
        let in_place = |(index, cell): (u64, &Cell)| {
            let address = terms
                .add(terms.resize(first.source, word), self.world.word(index.wrapping_mul(step)));
            let epoch = terms.extract(first.source, word, terms.width(first.source) - word);
            terms.equal(cell.source, terms.join([address, epoch]))
        };
        let is_whole = terms.all((0..).zip(cells).map(in_place));
        self.doubt(terms.and(is_foreign, self.any_escape()), RETURNING);
        let found = self.world.look_up(Table::Provenance, first.source, World::foreign);
        (
            terms.ite(is_foreign, found, first.value.origin),
            terms.and(is_known, terms.implies(is_foreign, is_whole)),
        )
    }

    pub fn store(&mut self, value: &Value, pointer: &Value, access: Access) {
        let (terms, width) = (self.terms, self.terms.width(value.val.bits));
        let (bytes, is_padded) = (width.div_ceil(8), !width.is_multiple_of(8));
        self.touch(pointer, self.world.word(bytes.into()), access, true);
        self.escape(value);
        self.expose(value, Exposure::Stored);
        if access.volatile {
            self.volatile(
                format!("volatile store of {width} bits"),
                bytes,
                vec![pointer.clone(), value.clone()],
            );
        }
        let mut origin = value.origin;
        if is_padded {
            origin =
                terms.ite(self.world.is(origin, Tag::Undef), origin, self.world.tag(Tag::Padded));
        }
        let places = (0..).zip(self.places(pointer, bytes));
        for ((index, to), val) in places.zip(self.bytes_of(&value.val)) {
            let cell = Cell::new(
                self.world,
                Value { val, origin },
                if is_padded { width << 8 | index } else { 0 },
            );
            self.trace
                .memory
                .log
                .push((self.path.when, Change::Fill { to, length: self.world.word(1), cell }));
        }
    }

    pub fn bulk(&mut self, op: MemoryOp, accesses: [Access; 2], operands: &[Value]) -> Outcome<()> {
        let (terms, word, [target, source, count]) =
            (self.terms, self.world.layout.pointer_width, operands)
        else {
            unreachable!("a memory intrinsic has three operands")
        };
        if accesses[0].volatile {
            return Err("a volatile memory intrinsic is not modelled".into());
        }
        self.require_value(count);
        let (to, length, whole) =
            (Place::of(target), terms.resize(count.val.bits, word), self.path.when);
        self.undefined_if(
            terms.ne(&terms.resize(length, terms.width(count.val.bits)), &count.val.bits),
        );
        // With no length, the pointers may be anything.
        self.path.when = terms.and(whole, terms.is_nonzero(&length));
        self.touch(target, length, accesses[0], true);
        let change = if op == MemoryOp::Set {
            let mut val = Val { bits: terms.resize(source.val.bits, 8), poison: source.val.poison };
            if !self.trace.memory.is_abstract {
                val = Val::defined(terms, terms.ite(val.poison, self.choose(8), val.bits));
            }
            Change::Fill {
                to,
                length,
                cell: Cell::new(self.world, Value { val, origin: source.origin }, 0),
            }
        } else {
            self.touch(source, length, accesses[1], false);
            Change::Copy { to, length, from: Place::of(source) }
        };
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.address, source.val.bits);
            let near = terms.any([distance, terms.neg(&distance)].map(|it| terms.less(it, length)));
            self.undefined_if(terms.all([
                near,
                terms.is_nonzero(&distance),
                self.world.may_alias(to.origin, source.origin),
            ]));
        }
        self.trace.memory.log.push((self.path.when, change));
        self.path.when = whole;
        Ok(())
    }

    /// Executes an instruction on a scratch memory, then makes its accesses on the real one.
    pub fn machine(
        &mut self,
        function: &mir::Function,
        data: &InstData,
        operands: &[Value],
        edges: &mut Vec<Term>,
    ) -> Outcome<Vec<Value>> {
        let (terms, origin) = (self.terms, self.frame_origin(data, operands));
        let values: Vec<_> = operands.iter().map(|it| it.val).collect();
        let scratch = symbolic::Memory::new(Rc::default(), self.world.layout.big_endian);
        let (done, touches) = {
            let run = RefCell::new(&mut *self);
            let choose = &|width| run.borrow_mut().choose(width);
            let machine = Executor { memory: Some(&scratch), ..Executor::pure(terms, choose) };
            (mir::execute(&machine, function, data, &values), machine.touches.into_inner())
        };
        let done = done.expect("the other instructions have actions of their own");
        self.undefined_if(done.undefined);
        edges.extend(done.edges.iter().map(|&(taken, _)| taken));
        let mut results = done.results.into_vec();
        match touches[..] {
            [] => {}
            [Touch { address, value, align, writes, .. }]
                if writes || terms.node(value).kind == term::Kind::Variable =>
            {
                let promised = data.access.map_or(1, |access| access.align);
                let access =
                    Access { align: align.max(promised).into(), volatile: data.is_volatile() };
                let (place, width) = (Place { origin, address }, terms.width(value));
                let found = self.machine_access(place, width, writes.then_some(value), access);
                if !writes {
                    results[0].bits = terms.substitute(&[results[0].bits], &[(value, found)])[0];
                }
            }
            _ => return Err(format!("{} makes several accesses", data.opcode.name())),
        }
        let origin = if touches.is_empty() { origin } else { self.world.tag(Tag::Plain) };
        Ok(results.into_iter().map(|val| Value { val, origin }).collect())
    }

    /// The stack object that an instruction's address or result is in. An address is followed
    /// through copies and additions, and any other use of it is not modelled.
    fn frame_origin(&mut self, data: &InstData, operands: &[Value]) -> Term {
        let carries = |index: usize| match data.opcode {
            Opcode::FrameIndex | Opcode::Load(_) | Opcode::Op(Op::Copy | Op::PtrAdd | Op::Add) => {
                index == 0
            }
            Opcode::Target(instr) if matches!(instr.operands, [mir::OperandKind::Slot]) => true,
            opcode => index == usize::from(opcode.writes_memory()) && data.access.is_some(),
        };
        let mut origin = self.world.tag(Tag::Plain);
        for (index, operand) in operands.iter().enumerate() {
            self.use_value(operand);
            if carries(index) {
                origin = operand.origin;
            } else {
                self.escape(operand);
            }
        }
        origin
    }
}
