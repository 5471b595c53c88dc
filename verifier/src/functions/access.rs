//! Loads, stores and memory intrinsics.
//!
//! A pointer's origin says which memory it reaches. Locals lie in a private one, which an event sees only
//! where they have escaped. Each constant has one of its own, which nothing changes. All else is shared.

use super::bytes::Bytes;
use super::language::{Frame, Slot};
use super::objects::Symbol;
use super::origin::{CLOCK, FLAGS, FOREIGN, Flag, Value};
use super::promises::Exposure;
use super::step::ADDRESS_SEEN;
use crate::program::{Access, Leaf, Variable};
use crate::prover::{self, Memory, Mode, Name, PRIVATE};
use crate::symbolic::{self, either};
use crate::term::Term;
use lockstep_ir::Domain;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{bitcast, pack, unpack};

pub(super) const WILD: &str = "the provenance of a pointer made from an integer is not modelled";
pub(super) const RETURNING: &str = "a pointer from outside may point to an alloca that escaped";
const PACKED: &str = "a vector whose lanes are not whole bytes is in memory";
const MIXED: &str = "memory is read with another type than it was written with";

/// The planes beside an unknown memory: what an event leaves in the locals that it sees, and in MIR
/// whether each byte may be read and whether written.
pub(super) const HAVOC: u32 = PRIVATE + 1;
const PERMISSIONS: u32 = PRIVATE + 2;

/// A memory intrinsic of up to this many bytes is a load and a store.
pub(super) const MAX_SHORT: u64 = 256;

#[derive(Clone, Copy)]
enum Space {
    /// An index of [`Frame::memories`].
    Changing(usize),
    Constant(Memory),
}

/// When a pointer reaches a memory, and at what address.
type Place = (Term, Space, Term);

impl Frame<'_> {
    /// The shared one and the private one.
    pub fn memories(&self) -> [Memory; 2] {
        self.run.world.memories.parts(self.run.path().memory)
    }

    pub fn set_memories(&self, parts: [Memory; 2]) {
        self.run.set_memory(self.run.world.memories.pair(parts));
    }

    fn filled(&self, byte: Value) -> Memory {
        self.run.world.memories.table([Bytes::join(self.terms, [byte])].into())
    }

    pub fn uninitialized(&self) -> Memory {
        self.filled(self.shared.bytes.undef(self.terms))
    }

    /// The local that an alloca's variable points to.
    pub fn local(&self, variable: Variable) -> usize {
        self.shared.attempt.names.allocas[self.run.side() as usize][&variable]
    }

    /// Starts or ends the life of a local, where `when` holds.
    pub fn renew(&self, index: usize, when: Term, is_alive: bool) {
        let (terms, memories, local) =
            (self.terms, &self.run.world.memories, &self.objects.locals[index]);
        let was_alive = self.read(Slot::Alive(index), 1);
        self.write(Slot::Alive(index), terms.ite(when, terms.boolean(is_alive), was_alive));
        let ([shared, private], blank) = (self.memories(), self.uninitialized());
        if private != blank && local.size > 0 {
            let cleared =
                self.transfer((private, local.slot), (blank, local.slot), self.word(local.size));
            self.set_memories([shared, memories.either(when, cleared, private)]);
        }
    }

    /// Bytes that are not numbers are unknown, and the same on both sides.
    fn contents(&self, symbol: &Symbol<'_>) -> Memory {
        let (terms, memories) = (self.terms, &self.run.world.memories);
        *symbol.contents.get_or_init(|| {
            let unknown = memories.unknown(Name::Address(symbol.global.name.as_str().into()));
            let byte = |(offset, byte): (u64, &Option<u8>)| match *byte {
                Some(byte) => {
                    let val = Val::defined(terms, terms.number(8, byte.into()));
                    Bytes::join(
                        terms,
                        [self.shared.bytes.plain(terms, val, terms.number(FLAGS, 0))],
                    )
                }
                None => memories.load(unknown, self.word(offset), 1),
            };
            match symbol.global.bytes.as_deref() {
                None | Some([]) => unknown,
                Some(bytes) => memories.table((0..).zip(bytes).map(byte).collect()),
            }
        })
    }

    /// Where an access goes. The last place is where it goes if to no other.
    fn places(&self, pointer: &Value, length: Term, writes: bool) -> Vec<Place> {
        let (terms, address) = (self.terms, pointer.val.bits);
        let offset = |object: &Value| terms.sub(address, object.val.bits);
        let locals = self.objects.locals_of(pointer.origin).into_iter().map(|(index, when)| {
            let local = &self.objects.locals[index];
            (when, Space::Changing(1), terms.add(local.slot, offset(&local.pointer)))
        });
        let (mut places, is_local) =
            (Vec::from_iter(locals), pointer.origin.is(terms, Flag::Local));
        for symbol in self.objects.symbols.iter().filter(|it| it.global.is_constant && !writes) {
            let is_in = match self.is_ir() {
                true => pointer.origin.has_id(terms, symbol.id),
                false => symbol.pointer.origin.contains(terms, address, length),
            };
            let when = terms.and(is_in, terms.not(is_local));
            if when != Term::FALSE {
                let is_opaque = symbol
                    .global
                    .bytes
                    .as_ref()
                    .is_some_and(|it| it.is_empty() || it.contains(&None));
                let is_unsure = terms.and(when, terms.boolean(is_opaque));
                self.run.loosen(is_unsure, "a constant that is not all numbers is read");
                places.push((
                    when,
                    Space::Constant(self.contents(symbol)),
                    offset(&symbol.pointer),
                ));
            }
        }
        let elsewhere = terms.not(terms.any(places.iter().map(|it| it.0)));
        places.extend((elsewhere != Term::FALSE).then_some((
            elsewhere,
            Space::Changing(0),
            address,
        )));
        places
    }

    fn memory(&self, space: Space) -> Memory {
        match space {
            Space::Changing(index) => self.memories()[index],
            Space::Constant(memory) => memory,
        }
    }

    /// The least significant comes first.
    fn peek(&self, pointer: &Value, bytes: u32) -> Vec<Value> {
        let (terms, places) = (self.terms, self.places(pointer, self.word(bytes.into()), false));
        let load = |&(when, space, address): &Place| {
            (when, self.run.world.memories.load(self.memory(space), address, bytes))
        };
        let found = places.iter().rev().map(load);
        let found = found.reduce(|rest, (when, it)| (when, either(terms, when, &it, &rest.1)));
        Bytes::split(terms, &found.expect("an access goes somewhere").1)
    }

    /// `change` makes a memory from the one that the pointer reaches, and the address there.
    fn change(&self, pointer: &Value, length: Term, change: impl Fn(Memory, Term) -> Memory) {
        let mut parts = self.memories();
        for (when, space, address) in self.places(pointer, length, true) {
            if let Space::Changing(at) = space {
                parts[at] =
                    self.run.world.memories.either(when, change(parts[at], address), parts[at]);
            }
        }
        self.set_memories(parts);
    }

    /// Before bytes that may be undef are written.
    fn leak(&self, pointer: &Value) {
        self.picks().met.leak |= pointer.origin.is(self.terms, Flag::Local) != Term::TRUE;
    }

    fn may_be_undef(&self, byte: &Value) -> bool {
        byte.origin.is(self.terms, Flag::Undef) != Term::FALSE || self.varies(&byte.parts())
    }

    fn poke(&self, pointer: &Value, bytes: Vec<Value>) {
        if bytes.iter().any(|it| self.may_be_undef(it)) {
            self.leak(pointer);
        }
        let (length, value) = (self.word(bytes.len() as u64), Bytes::join(self.terms, bytes));
        self.change(pointer, length, |memory, at| {
            self.run.world.memories.store(memory, at, &value)
        });
    }

    fn short(&self, length: Term) -> Option<u32> {
        self.terms.value(length)?.to_u64().filter(|&it| it <= MAX_SHORT).map(|it| it as u32)
    }

    fn transfer(&self, to: (Memory, Term), from: (Memory, Term), length: Term) -> Memory {
        let memories = &self.run.world.memories;
        match self.short(length) {
            Some(bytes) => memories.store(to.0, to.1, &memories.load(from.0, from.1, bytes)),
            None => memories.copy(to, from, length),
        }
    }

    pub fn is_misaligned(&self, pointer: &Value, align: u64) -> Term {
        let locals = self.objects.locals_of(pointer.origin).into_iter();
        let looser = locals.filter(|it| self.objects.locals[it.0].align < align);
        self.run.loosen(self.terms.any(looser.map(|it| it.1)), ADDRESS_SEEN);
        symbolic::is_misaligned(self.terms, pointer.val.bits, align)
    }

    /// Makes it undefined behaviour if the bytes may not be accessed.
    pub fn require_access(&self, pointer: &Value, length: Term, access: Access, writes: bool) {
        self.require_value(pointer);
        let is_outside = self.terms.not(self.may_access(pointer, length, writes));
        self.run.undefined_if(self.is_misaligned(pointer, access.align));
        if access.volatile {
            // It may reach a device, where there is no object, but no two locals are known to be near.
            let strays = self.terms.and(is_outside, pointer.origin.is(self.terms, Flag::Local));
            self.doubt(strays, "a volatile access is outside its alloca");
            self.run.loosen(is_outside, "a volatile access is outside its object");
        } else {
            self.run.undefined_if(is_outside);
        }
    }

    fn may_access(&self, pointer: &Value, length: Term, writes: bool) -> Term {
        let (terms, origin, address) = (self.terms, pointer.origin, pointer.val.bits);
        let (is_local, bounds) = (origin.is(terms, Flag::Local), origin.bounds(terms));
        self.doubt(origin.is(terms, Flag::Wild), WILD);
        let locals = self.objects.locals_of(origin).into_iter();
        let dead =
            locals.map(|(it, when)| terms.and(when, terms.not(self.read(Slot::Alive(it), 1))));
        self.doubt(terms.any(dead), "an alloca is accessed outside its lifetime");
        let allowed = terms.all([
            origin.contains(terms, address, length),
            terms.implies(terms.boolean(writes), bounds.writable),
            terms.not(terms.less(bounds.lifetime, self.read(Slot::Clock, CLOCK))),
        ]);
        if self.is_ir() || is_local == Term::TRUE {
            return allowed;
        }
        terms.ite(is_local, allowed, self.is_mapped(address, length, writes))
    }

    /// MIR has no provenance: a byte outside the frame and the globals may be accessible or not.
    fn is_mapped(&self, address: Term, length: Term, writes: bool) -> Term {
        let (terms, world) = (self.terms, self.run.world);
        let Some(length) = self.short(length) else {
            self.abandon("a memory intrinsic of MIR has a long or unknown length");
            return Term::TRUE;
        };
        let permissions = world.memories.plane(world.memory(self.run.path().epoch), PERMISSIONS);
        let found = Bytes::split(terms, &world.memories.load(permissions, address, length));
        let byte = |(index, found): (u32, &Value)| {
            let offset = if world.layout.big_endian { length - 1 - index } else { index };
            let at = terms.add(address, self.word(offset.into()));
            let bits = (0..=u32::from(writes)).map(|bit| terms.extract(found.val.bits, bit, 1));
            self.objects.symbols.iter().fold(terms.all(bits), |rest, it| {
                let is_inside = it.pointer.origin.contains(terms, at, self.word(1));
                terms.ite(is_inside, terms.boolean(!writes || !it.global.is_constant), rest)
            })
        };
        terms.all((0..).zip(&found).map(byte))
    }

    /// [`Frame::require_access`], for an access that is made. Gives the pointer in the source's terms,
    /// if it is proved to be one of those.
    fn touch(&self, pointer: &Value, length: Term, access: Access, writes: bool) -> Value {
        let bits = self.run.led_address(pointer.val.bits);
        let pointer = Value { val: Val { bits, ..pointer.val }, ..*pointer };
        let is_transparent = self.objects.is_global(pointer.origin, |it| it.is_transparent);
        self.run.loosen(is_transparent, "an optimizer may know more of a variable than its type");
        self.require_access(&pointer, length, access, writes);
        self.keep_promises_on_access(pointer.origin, writes);
        if writes {
            self.forbid_race(&pointer, length);
        }
        pointer
    }

    /// Makes the event of a volatile access, or a piece of it. Gives what a load finds.
    fn volatile(
        &self,
        pointer: &Value,
        bytes: u32,
        align: u64,
        stored: Option<prover::Value>,
    ) -> Term {
        let (terms, run, word) = (self.terms, self.run, self.run.world.layout.pointer_width / 8);
        run.loosen(pointer.origin.is(terms, Flag::Local), "an alloca is accessed as volatile");
        self.expose(pointer, Exposure::Passed);
        // In MIR, one that no instruction can make may become several.
        let is_whole = bytes.is_power_of_two() && bytes <= word && align >= bytes.into();
        let may_split = self.is_source() && !self.is_ir() && !is_whole;
        run.loosen(terms.boolean(may_split), "a volatile access may be split");
        let kind = if stored.is_some() { prover::Kind::Store } else { prover::Kind::Load };
        self.compare_notes(self.note(Some(kind(bytes)), &[]));
        let (returns, before) = (self.returns(), run.path().events);
        let found = run.show_access(
            run.access(pointer.val.bits, bytes, 1, Mode::Volatile { may_split }),
            stored,
        );
        if stored.is_none() {
            run.show_found(|bits, bytes| {
                let whole = Value { val: Val { bits, ..pointer.val }, ..*pointer };
                let byte = |it: &Value| match self.base(it) {
                    it if self.is_source() => super::bytes::expected(terms, &it),
                    it => it.val,
                };
                pack(terms, &Vec::from_iter(self.peek(&whole, bytes).iter().map(byte)))
            });
        }
        if run.path().events > before {
            let is_unsure = terms.and(terms.not(returns), terms.boolean(stored.is_none()));
            run.loosen(is_unsure, "a volatile load may or may not be sure to return");
            run.resume(run.path(), returns);
        }
        found.bits
    }

    pub fn load(&self, pointer: &Value, leaf: Leaf, access: Access) -> Value {
        let (terms, count) = (self.terms, leaf.width.div_ceil(8));
        let pointer = &self.touch(pointer, self.word(count.into()), access, false);
        let mut bytes = self.peek(pointer, count);
        if self.shared.attempt.copies_in_bulk {
            // Two of the bytes may be copies of one.
            self.take_elements(&mut bytes, None);
        }
        if access.volatile {
            // What it gives is unknown, but may depend on what was stored there.
            let mut value = self.answer(0, leaf);
            let noise = self.volatile(pointer, count, access.align, None);
            for (byte, index) in bytes.iter_mut().zip(0..) {
                *byte = self.base(byte);
                byte.val.bits = terms.xor(byte.val.bits, terms.extract(noise, 8 * index, 8));
            }
            let Val { bits, poison } = self.assemble(&bytes, leaf);
            let bits = self.picks().unknown(terms, bits, true);
            value.val = Val { bits, poison: terms.or(value.val.poison, poison) };
            self.doubt_pointers(&[leaf]);
            return value;
        }
        let undef = Vec::from_iter(bytes.iter().map(|it| it.origin.is(terms, Flag::Undef)));
        let is_undef = terms.all(undef.iter().copied());
        self.doubt(
            terms.and(terms.any(undef), terms.not(is_undef)),
            "memory is partly uninitialized",
        );
        let mut value = self.objects.plain(self.assemble(&bytes, leaf));
        let is_faithful = if leaf.is_pointer {
            let (origin, is_whole) = self.shared.bytes.pointer(terms, &bytes);
            self.doubt(terms.and(origin.has_id(terms, FOREIGN), self.any_escape()), RETURNING);
            self.objects.meet(origin);
            value.origin = origin;
            let is_number = terms.and(origin.is_plain(terms), terms.is_nonzero(&value.val.bits));
            terms.and(is_whole, terms.not(terms.or(is_number, origin.is(terms, Flag::Padded))))
        } else {
            self.is_integer(&bytes, leaf.width)
        };
        let is_poison = terms.is_zero(terms.not(value.val.poison));
        self.doubt(terms.not(terms.any([is_faithful, is_undef, is_poison])), MIXED);
        Value { origin: value.origin.with(terms, Flag::Undef, is_undef), ..value }
    }

    /// The value that the bytes make.
    fn assemble(&self, bytes: &[Value], leaf: Leaf) -> prover::Value {
        let (terms, big_endian) = (self.terms, self.run.world.layout.big_endian);
        let mut bytes = Vec::from_iter(bytes.iter().map(|it| it.val));
        if leaf.lanes == 1 || !(leaf.width / leaf.lanes).is_multiple_of(8) {
            let poison = terms.any(bytes.iter().map(|it| it.poison));
            self.doubt_packing(leaf.lanes, leaf.width, poison);
            let bits = terms.resize(terms.join(bytes.iter().map(|it| it.bits)), leaf.width);
            return Val { bits, poison: terms.resize_signed(&poison, leaf.lanes) };
        } else if big_endian {
            bytes.reverse();
        }
        pack(terms, &bitcast(terms, big_endian, &bytes, leaf.lanes))
    }

    /// The bytes that a value takes in memory.
    fn bytes_of(&self, value: &prover::Value) -> Vec<prover::Value> {
        let (terms, big_endian) = (self.terms, self.run.world.layout.big_endian);
        let (width, mut lanes) = (terms.width(value.bits), unpack(terms, value));
        if !terms.width(lanes[0].bits).is_multiple_of(8) {
            self.doubt_packing(lanes.len() as u32, width, terms.is_nonzero(&value.poison));
            let bits = terms.resize(value.bits, width.next_multiple_of(8));
            lanes = vec![Val { bits, poison: terms.is_nonzero(&value.poison) }];
        }
        let mut bytes = bitcast(terms, big_endian, &lanes, width.div_ceil(8));
        if big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// Lanes that are not whole bytes lie as in an integer. The language reference does not say how far
    /// the poison of one spreads there, nor what pads them.
    fn doubt_packing(&self, lanes: u32, width: u32, poison: Term) {
        let terms = self.terms;
        let is_open = self.run.world.layout.big_endian || !width.is_multiple_of(8);
        let is_doubtful = terms.or(poison, terms.boolean(is_open));
        self.doubt(terms.and(terms.boolean(lanes > 1), is_doubtful), PACKED);
    }

    /// Whether the bytes are known to make an integer of `width` bits.
    fn is_integer(&self, bytes: &[Value], width: u32) -> Term {
        let (terms, origins) = (self.terms, || bytes.iter().map(|it| it.origin));
        self.see_address(terms.any(origins().map(|it| it.is(terms, Flag::Local))));
        if width.is_multiple_of(8) {
            return terms.not(terms.any(origins().map(|it| it.is(terms, Flag::Padded))));
        }
        let own = origins()
            .zip(0..)
            .map(|(it, at)| it.equals(terms, self.shared.bytes.padded(terms, width, at)));
        let padding = terms.extract(bytes[bytes.len() - 1].val.bits, width % 8, 8 - width % 8);
        let found = origins().map(|it| it.has_id(terms, FOREIGN)).chain([terms.is_zero(padding)]);
        terms.or(terms.all(own), terms.all(found))
    }

    pub fn store(&self, value: &Value, is_pointer: bool, pointer: &Value, access: Access) {
        let (terms, bytes, width) =
            (self.terms, &self.shared.bytes, self.terms.width(value.val.bits));
        let count = width.div_ceil(8);
        let pointer = &self.touch(pointer, self.word(count.into()), access, true);
        let mut value = [*value];
        self.take_elements(&mut value, Some((pointer.val.bits, count)));
        let [value @ Value { val, origin }] = value;
        self.escape(&value);
        self.expose(&value, Exposure::Stored);
        let (parts, is_undef) = (self.bytes_of(&val), origin.is(terms, Flag::Undef));
        let byte =
            |(index, &val): (u32, &prover::Value)| match bytes.plain(terms, val, origin.flags) {
                _ if is_pointer => Value { val, origin: bytes.of_pointer(terms, origin, index) },
                plain if width.is_multiple_of(8) => plain,
                plain => Value::ite(
                    terms,
                    is_undef,
                    &plain,
                    &Value { val, origin: bytes.padded(terms, width, index) },
                ),
            };
        self.poke(pointer, (0..).zip(&parts).map(byte).collect());
        if access.volatile {
            self.use_value(&value);
            self.volatile(pointer, count, access.align, Some(pack(terms, &parts)));
        }
    }

    pub fn bulk(&self, op: MemoryOp, accesses: [Access; 2], operands: &[Value]) {
        let (terms, run, [target, source, count]) = (self.terms, self.run, operands) else {
            unreachable!("a memory intrinsic has three operands")
        };
        if accesses[0].volatile {
            return run.unmodelled("a volatile memory intrinsic");
        }
        self.require_value(count);
        let length = terms.resize(count.val.bits, run.world.layout.pointer_width);
        run.undefined_if(
            terms.ne(&terms.resize(length, terms.width(count.val.bits)), &count.val.bits),
        );
        // With no length, the pointers may be anything.
        let whole = run.path();
        if run.resume(whole, terms.is_nonzero(&length)) {
            let target = &self.touch(target, length, accesses[0], true);
            match op {
                MemoryOp::Set => self.fill(target, source, length),
                _ => {
                    self.copy(op, [target, &self.touch(source, length, accesses[1], false)], length)
                }
            }
        }
        let memory = run.path().memory;
        run.resume(whole, Term::TRUE);
        run.set_memory(memory);
    }

    fn fill(&self, target: &Value, value: &Value, length: Term) {
        let (terms, mut value) = (self.terms, [*value]);
        self.take_elements(&mut value, Some((target.val.bits, 0)));
        if self.may_be_undef(&value[0]) {
            self.leak(target);
        }
        let mut val = Val { bits: terms.resize(value[0].val.bits, 8), ..value[0].val };
        if !self.is_ir() {
            val = Val::defined(terms, terms.ite(val.poison, self.run.choose(8), val.bits));
        }
        let from =
            (self.filled(self.shared.bytes.plain(terms, val, value[0].origin.flags)), self.word(0));
        self.change(target, length, |memory, at| self.transfer((memory, at), from, length));
    }

    fn copy(&self, op: MemoryOp, [target, source]: [&Value; 2], length: Term) {
        let (terms, memories) = (self.terms, &self.run.world.memories);
        if op == MemoryOp::Copy {
            let distance = terms.sub(target.val.bits, source.val.bits);
            let near = terms.any([distance, terms.neg(&distance)].map(|it| terms.less(it, length)));
            let is_local = terms.any([target, source].map(|it| it.origin.is(terms, Flag::Local)));
            let may_alias = terms.implies(is_local, target.origin.equals(terms, source.origin));
            self.run.undefined_if(terms.all([near, terms.is_nonzero(&distance), may_alias]));
        }
        if let Some(count) = self.short(length) {
            let mut bytes = self.peek(source, count);
            self.take_elements(&mut bytes, Some((target.val.bits, count)));
            return self.poke(target, bytes);
        }
        if source.origin.is(terms, Flag::Local) != Term::FALSE {
            self.leak(target);
        }
        let places = self.places(source, length, false).into_iter();
        let sources =
            Vec::from_iter(places.map(|(when, space, at)| (when, (self.memory(space), at))));
        self.change(target, length, |memory, at| {
            let copies = sources
                .iter()
                .rev()
                .map(|&(when, from)| (when, memories.copy((memory, at), from, length)));
            copies
                .reduce(|rest, (when, it)| (when, memories.either(when, it, rest.1)))
                .map_or(memory, |it| it.1)
        });
    }
}
