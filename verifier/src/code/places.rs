//! Where values lie at an entry, a call or a return. Each place is a cell of that event, so that IR,
//! MIR and machine code can be compared there with no other agreement.

use crate::prover::{Cell, Kind, Name, Pending, Run, Side, State, Value};
use crate::term::{Term, Terms};
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir;
use lockstep_ir::semantics::Val;
use lockstep_platform::Register;
use lockstep_platform::abi::{Location, Passing, Slot};
use smallvec::SmallVec;

pub(super) const CALLEE: Cell = Cell(0);

const LOW_BITS: u32 = 12;
const KIND_SHIFT: u32 = 56;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    General(u8),
    Float(u8),
    /// The byte at this distance above the stack pointer.
    Stack(u64),
    /// The nth value, where no convention has been applied.
    Position(u32),
}

/// A register or some bytes of the stack, from bit `low` on.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    pub place: Place,
    pub low: u32,
    pub width: u32,
}

/// A cell, and the first and the count of a value's bits that lie there.
pub(super) type Piece = (Cell, u32, u32);

impl Place {
    /// The cell for its bits from `low` up.
    pub fn cell(self, low: u32) -> Cell {
        let (kind, number): (u64, u64) = match self {
            Place::General(number) => (1, number.into()),
            Place::Float(number) => (2, number.into()),
            Place::Stack(offset) => (3, offset),
            Place::Position(index) => (4, index.into()),
        };
        Cell(kind << KIND_SHIFT | number << LOW_BITS | u64::from(low))
    }

    pub fn of(Cell(cell): Cell) -> Option<(Place, u32)> {
        let number = (cell % (1 << KIND_SHIFT)) >> LOW_BITS;
        let place = match cell >> KIND_SHIFT {
            1 => Place::General(number as u8),
            2 => Place::Float(number as u8),
            3 => Place::Stack(number),
            4 => Place::Position(number as u32),
            _ => return None,
        };
        Some((place, cell as u32 % (1 << LOW_BITS)))
    }

    /// The cells that `state` has for it, each with its lowest bit.
    pub fn within(self, state: &State) -> impl Iterator<Item = (u32, Value)> + '_ {
        let start = self.cell(0);
        let cells = state.range(start, Cell(start.0 + (1 << LOW_BITS)));
        cells.iter().map(move |&(cell, value)| ((cell.0 - start.0) as u32, value))
    }
}

pub(super) fn name(isa: &mir::Isa, cell: Cell) -> String {
    let Some((place, low)) = Place::of(cell) else {
        return ["the address", "the value", "the ordering"][cell.0.min(2) as usize].into();
    };
    let whole = match place {
        Place::General(number) => {
            isa.registers.get(usize::from(number)).unwrap_or(&"sp").to_string()
        }
        Place::Float(number) => isa.float_registers[usize::from(number)].into(),
        Place::Stack(offset) => format!("the byte at sp+{offset}"),
        Place::Position(index) => format!("value {}", index + 1),
    };
    if low == 0 { whole } else { format!("{whole} from bit {low}") }
}

impl Holder {
    /// On MIPS an odd float register is taken as the high half of the even one below it.
    pub fn of_register(register: Register, width: u32, layout: DataLayout) -> Option<Holder> {
        let (place, low) = match register {
            Register::General(number) => (Place::General(number), 0),
            Register::Float(number) if layout.pointer_width == 32 => {
                (Place::Float(number & !1), 32 * u32::from(number & 1))
            }
            Register::Float(number) | Register::FloatLow(number) => (Place::Float(number), 0),
            _ => return None,
        };
        Some(Holder { place, low, width })
    }

    pub fn of_slot(Slot { location, width }: Slot, layout: DataLayout) -> Holder {
        match location {
            Location::Stack(offset) => Holder { place: Place::Stack(offset), low: 0, width },
            Location::Register(register) => Holder::of_register(register, width, layout)
                .expect("values are passed in general and float registers"),
        }
    }

    /// Where its `width` bits from `low` up lie.
    pub fn pieces(self, layout: DataLayout, low: u32, width: u32) -> SmallVec<[Piece; 2]> {
        let Place::Stack(start) = self.place else {
            return [(self.place.cell(self.low + low), 0, width)].into_iter().collect();
        };
        let piece = |byte: u32| {
            let (from, to) = (low.max(8 * byte), (low + width).min(8 * byte + 8));
            let index = if layout.big_endian { self.width.div_ceil(8) - 1 - byte } else { byte };
            (Place::Stack(start + u64::from(index)).cell(from % 8), from - low, to - from)
        };
        (low / 8..(low + width).div_ceil(8)).map(piece).collect()
    }
}

/// Where the bits of a scalar lie, once it is extended as the convention says.
pub(super) fn pieces_of(passing: &Passing, layout: DataLayout) -> SmallVec<[Piece; 2]> {
    let (mut all, mut start) = (SmallVec::new(), 0);
    for &slot in &passing.slots {
        let (from, to) =
            (passing.shift.max(start), (passing.shift + passing.extended).min(start + slot.width));
        if from < to {
            let pieces = Holder::of_slot(slot, layout).pieces(layout, from - start, to - from);
            all.extend(
                pieces
                    .into_iter()
                    .map(|(cell, low, count)| (cell, from - passing.shift + low, count)),
            );
        }
        start += slot.width;
    }
    // The two halves of a double in one register stay one term.
    all.dedup_by(|next: &mut Piece, last: &mut Piece| {
        let follows = next.0.0 == last.0.0 + u64::from(last.2);
        last.2 += if follows { next.2 } else { 0 };
        follows
    });
    all
}

pub(super) fn scatter(
    terms: &Terms,
    pieces: SmallVec<[Piece; 2]>,
    value: Value,
) -> impl Iterator<Item = (Cell, Value)> + '_ {
    pieces.into_iter().map(move |(cell, low, count)| {
        (cell, Val { bits: terms.extract(value.bits, low, count), ..value })
    })
}

/// The low `width` bits of a place, of which those that `answers` leave open are junk.
pub(super) fn gather(run: &Run<'_>, answers: &State, place: Place, width: u32) -> Term {
    let (terms, mut parts, mut done) = (run.terms, SmallVec::<[Term; 4]>::new(), 0);
    for (low, value) in place.within(answers) {
        if (done..width).contains(&low) {
            let count = terms.width(value.bits).min(width - low);
            parts.extend((done < low).then(|| run.junk(low - done)));
            parts.push(terms.extract(value.bits, 0, count));
            done = low + count;
        }
    }
    parts.extend((done < width).then(|| run.junk(width - done)));
    terms.join(parts)
}

/// The values that the old side has at an event, as far as the new side `holds` their places.
pub(super) fn offer(
    terms: &Terms,
    pending: &Pending<'_>,
    callee: Option<Value>,
    holds: impl Fn(Place) -> Option<Value>,
) -> State {
    let wanted = pending.partners.iter().flat_map(|it| it.values.iter());
    let found = wanted.filter_map(|(cell, _)| {
        let (place, low) = Place::of(cell)?;
        let whole = holds(place)?;
        let width = terms.width(whole.bits).checked_sub(low).filter(|&it| it > 0)?;
        Some((cell, Val { bits: terms.extract(whole.bits, low, width), ..whole }))
    });
    found.chain(callee.map(|it| (CALLEE, it))).collect()
}

/// An event of a language that knows its own `values` and what it `asks` for. Gives the answers.
pub(super) fn exchange(
    run: &Run<'_>,
    (kind, strength): (Kind, u64),
    values: State,
    asks: impl FnOnce() -> State,
) -> State {
    let callee = values.get(CALLEE);
    let pending = run.expect(kind, callee.map(|it| it.bits));
    let (values, answers) = match run.side() {
        Side::Old => (values, asks()),
        Side::New => {
            (offer(run.terms, &pending, callee, |it| values.get(it.cell(0))), run.answers(&pending))
        }
    };
    run.event(pending, strength, values, answers.clone());
    answers
}

/// An event of code to which no convention has been applied. `results` has the width and the lanes of
/// each answer, which may be poison.
pub(super) fn by_position(
    run: &Run<'_>,
    kind: Kind,
    (callee, operands): (Option<Value>, &[Value]),
    results: &[[u32; 2]],
) -> Vec<Value> {
    let cells = || (0..).map(|it| Place::Position(it).cell(0));
    let unknown = |(cell, &[width, lanes]): (Cell, &[u32; 2])| match kind {
        Kind::Entry => Val {
            bits: run.world.variable(Name::Input(cell), width),
            poison: run.world.variable(Name::Poison(cell), lanes),
        },
        _ => Val { bits: run.answer(cell, width), poison: run.answer(Cell(cell.0 + 1), lanes) },
    };
    let values = cells().zip(operands.iter().copied()).chain(callee.map(|it| (CALLEE, it)));
    let answers = Vec::from_iter(cells().zip(results).map(unknown));
    exchange(run, (kind, 0), values.collect(), State::default);
    answers
}
