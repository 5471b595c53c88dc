//! Atomics as events, by the published mappings.
//!
//! | | AArch64 (Arm's `atomicsabi64`) | MIPS |
//! |---|---|---|
//! | Load | `ldr`, or `ldar` if it acquires | `lw`, then `sync` if it acquires |
//! | Store | `str`, or `stlr` if it releases | `sync` if it releases, `sw`, and `sync` if it is sequential |
//! | Update | `ldxr` or `ldaxr`, then `stxr` or `stlxr` | `sync` if it releases, `ll` and `sc`, `sync` if it acquires |
//! | Fence | `dmb ishld` if it only acquires, or else `dmb ish` | `sync` |
//!
//! An update is the event of its exclusive load, and then a store that only an exclusive one matches.
//! On AArch64 every access of 16 bytes is an update. MIPS updates the whole word around a smaller value.

use crate::prover::{Cell, Executor, Kind, Mode, Run, State, Value};
use crate::symbolic::{either, is_misaligned};
use crate::term::Term;
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Atomic, Binary, Domain, Flags, Op, Ordering};

const ORDERING: Cell = Cell(2);
const EXPECTED: Cell = Cell(3);

/// The strengths of a fence.
pub(super) const LOAD_FENCE: u64 = 1;
pub(super) const FULL_FENCE: u64 = 2;

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub is_mips: bool,
    /// If not, the other side is MIR, whose events state their orderings.
    pub is_to_machine: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: Value,
    pub bytes: u32,
    pub ordering: Ordering,
}

impl Mapping {
    pub fn fence(self, run: &Run<'_>, ordering: Ordering) {
        let strength = match self.is_to_machine {
            true if ordering == Ordering::Acquire && !self.is_mips => LOAD_FENCE,
            _ => FULL_FENCE,
        };
        run.show(Kind::Fence, strength, self.stated(run, ordering).into_iter().collect());
    }

    fn stated(self, run: &Run<'_>, ordering: Ordering) -> Option<(Cell, Value)> {
        (!self.is_to_machine)
            .then(|| (ORDERING, Val::defined(run.terms, run.terms.number(8, ordering as u64))))
    }

    /// Gives what was in memory, or for a store what it stores. Values are as wide as the access.
    pub fn access(
        self,
        run: &Run<'_>,
        atomic: Atomic,
        access: Access,
        operands: &[Value],
    ) -> Value {
        let Access { address, bytes, ordering } = access;
        if bytes > if self.is_mips { 4 } else { 16 } {
            run.unmodelled("an atomic access that the library makes");
        }
        run.undefined_if(
            run.terms.or(address.poison, is_misaligned(run.terms, address.bits, bytes.into())),
        );
        let has_fences = self.is_mips && self.is_to_machine;
        if has_fences && ordering.releases() && atomic != Atomic::Load {
            self.fence(run, ordering);
        }
        let access =
            if has_fences { Access { ordering: Ordering::Relaxed, ..access } } else { access };
        let is_plain =
            matches!(atomic, Atomic::Load | Atomic::Store) && (bytes < 16 || !self.is_to_machine);
        let old = match is_plain {
            true => self.plain(run, access, operands.first().copied()),
            false if self.is_mips && bytes < 4 => self.within_word(run, atomic, access, operands),
            false => self.update(run, atomic, access, operands),
        };
        if has_fences && ordering.acquires() {
            self.fence(run, ordering);
        }
        old
    }

    fn plain(
        self,
        run: &Run<'_>,
        Access { address, bytes, ordering }: Access,
        stored: Option<Value>,
    ) -> Value {
        let terms = run.terms;
        let access = run.access(address.bits, bytes, bytes, Mode::Volatile { may_split: false });
        let in_bytes = stored.map(|it| Val { poison: terms.repeat(it.poison, bytes), ..it });
        let loaded = Val::defined(terms, run.loaded(bytes).bits);
        match in_bytes {
            _ if ordering != Ordering::Relaxed || !self.is_to_machine => {
                let kind = if stored.is_some() {
                    Kind::OrderedStore(bytes)
                } else {
                    Kind::OrderedLoad(bytes)
                };
                run.show(
                    kind,
                    0,
                    run.operands(&access, in_bytes)
                        .iter()
                        .chain(self.stated(run, ordering))
                        .collect(),
                );
            }
            Some(value) => run.store(access, value),
            None => return Val::defined(terms, run.load(access).bits),
        }
        stored.unwrap_or(loaded)
    }

    /// The event that starts an update, and what it finds.
    fn start(
        self,
        run: &Run<'_>,
        Access { address, bytes, ordering }: Access,
        expected: Option<Value>,
    ) -> Value {
        let (access, loaded) =
            (run.access(address.bits, bytes, bytes, Mode::Plain), run.loaded(bytes));
        let expected = expected.filter(|_| !self.is_to_machine).map(|it| (EXPECTED, it));
        let values: State = run
            .operands(&access, None)
            .iter()
            .chain(self.stated(run, ordering))
            .chain(expected)
            .collect();
        run.show(Kind::Update(bytes), ordering.acquires().into(), values);
        Val::defined(run.terms, loaded.bits)
    }

    fn finish(
        self,
        run: &Run<'_>,
        Access { address, bytes, .. }: Access,
        releases: bool,
        (value, is_needed): (Value, Term),
    ) {
        let access = run.access(address.bits, bytes, bytes, Mode::Atomic(releases.into()));
        let value = Val { poison: run.terms.repeat(value.poison, bytes), ..value };
        run.finish_update(access, value, is_needed);
    }

    /// In one event, whatever the target.
    pub fn update(
        self,
        run: &Run<'_>,
        atomic: Atomic,
        access: Access,
        operands: &[Value],
    ) -> Value {
        let compares = atomic == Atomic::CompareExchange;
        let old = self.start(run, access, compares.then(|| operands[0]));
        let releases = access.ordering.releases() && atomic != Atomic::Load;
        if compares && access.bytes < 16 {
            let is_expected = run.condition(run.terms.equal(old.bits, operands[0].bits));
            run.only_if(is_expected, || {
                self.finish(run, access, releases, (operands[1], Term::TRUE))
            });
        } else {
            self.finish(run, access, releases, (updated(run, atomic, old, operands), Term::TRUE));
        }
        old
    }

    fn within_word(
        self,
        run: &Run<'_>,
        atomic: Atomic,
        access: Access,
        operands: &[Value],
    ) -> Value {
        let (terms, address, width) = (run.terms, access.address.bits, 8 * access.bytes);
        let start = Val::defined(terms, terms.and(address, run.world.word(-4)));
        let mirror = if run.world.layout.big_endian { 4 - access.bytes } else { 0 };
        let rank = terms.xor(terms.resize(address, 2), terms.number(2, mirror.into()));
        let shift = terms.resize(terms.join([terms.number(3, 0), rank]), 32);
        let place = |bits: Term| terms.binary(Binary::Shl, &terms.resize(bits, 32), &shift);
        let whole = Access { address: start, bytes: 4, ..access };
        let word = self.start(run, whole, None).bits;
        let old =
            Val::defined(terms, terms.resize(terms.binary(Binary::LShr, &word, &shift), width));
        let new = updated(run, atomic, old, operands);
        let bits = terms.xor(word, place(terms.xor(old.bits, new.bits)));
        let is_needed = match atomic {
            Atomic::CompareExchange => terms.equal(old.bits, operands[0].bits),
            _ => Term::TRUE,
        };
        self.finish(run, whole, access.ordering.releases(), (Val { bits, ..new }, is_needed));
        old
    }
}

/// What an update leaves where `old` was.
fn updated(run: &Run<'_>, atomic: Atomic, old: Value, operands: &[Value]) -> Value {
    let (terms, width) = (run.terms, run.terms.width(old.bits));
    let apply = |op| {
        let domain = &Executor { run, machine: () };
        run.choosing_for(old.bits, || {
            evaluate(domain, op, Flags::empty(), &[old, operands[0]], &[width]).results[0]
        })
    };
    match atomic {
        Atomic::Load => old,
        Atomic::Store | Atomic::Exchange => operands[0],
        Atomic::Update(op) => apply(op),
        Atomic::Nand => Val { bits: terms.not(apply(Op::And).bits), ..operands[0] },
        Atomic::CompareExchange => {
            let new = either(terms, terms.equal(old.bits, operands[0].bits), &operands[1], &old);
            Val { poison: terms.or(new.poison, operands[0].poison), ..new }
        }
    }
}
