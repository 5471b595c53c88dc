//! Loads, stores and copies of values that have lanes and poison, as IR and generic MIR make them.

use super::addresses::Addresses;
use crate::prover::{Mode, Run, Value};
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{bitcast, pack, unpack};

/// An address, with what is promised of it.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address: Value,
    pub align: u32,
    pub is_volatile: bool,
}

impl Target {
    pub fn plain(terms: &Terms, address: Term, align: u64) -> Target {
        Target {
            address: Val::defined(terms, address),
            align: align.min(1 << 30) as u32,
            is_volatile: false,
        }
    }

    /// The part that starts so many bytes in.
    pub fn part(self, terms: &Terms, offset: u64) -> Target {
        let bits =
            terms.add(self.address.bits, terms.number(terms.width(self.address.bits), offset));
        let align = 1 << (u64::from(self.align) | offset).trailing_zeros();
        Target { address: Val { bits, ..self.address }, align, ..self }
    }

    fn mode(self, run: &Run<'_>, bytes: u32) -> Mode {
        let word = run.world.layout.pointer_width / 8;
        let may_split = !bytes.is_power_of_two() || bytes > word.min(self.align);
        if self.is_volatile { Mode::Volatile { may_split } } else { Mode::Plain }
    }

    /// Gives a lane for each byte.
    pub fn read(self, run: &Run<'_>, addresses: &Addresses<'_>, bytes: u32) -> Value {
        run.undefined_if(self.address.poison);
        addresses.load(run, self.address.bits, bytes, self.align, self.mode(run, bytes))
    }

    /// `value` has a lane for each byte.
    pub fn write(self, run: &Run<'_>, value: Value) {
        run.undefined_if(self.address.poison);
        let bytes = run.terms.width(value.poison);
        run.store(run.access(self.address.bits, bytes, self.align, self.mode(run, bytes)), value);
    }

    /// A value of this width and so many lanes. Padding is dropped.
    pub fn load(self, run: &Run<'_>, addresses: &Addresses<'_>, [width, lanes]: [u32; 2]) -> Value {
        let (terms, big_endian) = (run.terms, run.world.layout.big_endian);
        let Val { bits, poison } = self.read(run, addresses, width.div_ceil(8));
        let whole = Val { bits: terms.resize(bits, width), poison: terms.is_nonzero(&poison) };
        match (lanes, whole.poison) {
            (1, _) => whole,
            (_, poison) if poison == Term::FALSE || width % 8 != 0 => {
                pack(terms, &bitcast(terms, big_endian, &[whole], lanes))
            }
            _ => {
                let mut bytes = unpack(terms, &Val { bits, poison });
                if big_endian {
                    bytes.reverse();
                }
                pack(terms, &bitcast(terms, big_endian, &bytes, lanes))
            }
        }
    }

    /// A wider value is cut, and a narrower one gets padding that is chosen.
    pub fn store(self, run: &Run<'_>, value: Value, bytes: u32) {
        let terms = run.terms;
        let mut lanes = unpack(terms, &value);
        if run.world.layout.big_endian {
            lanes.reverse();
        }
        let choose = |width| run.choosing_for(value.bits, || run.choose(width));
        let width = terms.width(lanes[0].bits);
        let poison = match lanes.len() {
            1 => terms.repeat(value.poison, bytes),
            _ if width.is_multiple_of(8) => {
                terms.join(lanes.iter().map(|it| terms.repeat(it.poison, width / 8)))
            }
            // A byte cannot be poison in part.
            _ => {
                lanes
                    .iter_mut()
                    .for_each(|it| it.bits = terms.ite(it.poison, choose(width), it.bits));
                terms.number(bytes, 0)
            }
        };
        let padding = (8 * bytes).checked_sub(terms.width(value.bits)).filter(|&it| it > 0);
        let bits = terms.join(lanes.iter().map(|it| it.bits).chain(padding.map(choose)));
        self.write(
            run,
            Val { bits: terms.resize(bits, 8 * bytes), poison: terms.resize(poison, bytes) },
        );
    }
}

/// A `memcpy`, a `memmove` or a `memset` of a known length. For the last, `from` is the byte.
pub(super) fn transfer(
    run: &Run<'_>,
    addresses: &Addresses<'_>,
    op: MemoryOp,
    [to, from]: [Target; 2],
    bytes: u32,
) {
    let terms = run.terms;
    if bytes == 0 {
        return;
    } else if op == MemoryOp::Set {
        let bits =
            terms.join(std::iter::repeat_n(terms.resize(from.address.bits, 8), bytes as usize));
        return to.write(run, Val { bits, poison: terms.repeat(from.address.poison, bytes) });
    } else if op == MemoryOp::Copy {
        run.undefined_if(overlap(run, [to, from].map(|it| it.address.bits), bytes));
    }
    to.write(run, from.read(run, addresses, bytes));
}

/// Whether two ranges of one length overlap, and are not the same.
pub(super) fn overlap(run: &Run<'_>, [to, from]: [Term; 2], bytes: u32) -> Term {
    let (terms, length) = (run.terms, run.world.word(bytes.into()));
    let is_near = [(to, from), (from, to)].map(|(a, b)| terms.less(terms.sub(a, b), length));
    terms.and(terms.any(is_near), terms.not(terms.equal(to, from)))
}
