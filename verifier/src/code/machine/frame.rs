//! The frame. The old side's objects lie in it as memory that both sides share. The rest is private:
//! no pointer of the old side reaches it, so it is kept in cells.
//!
//! What lies below the stack pointer may be overwritten at any time. For private bytes that is
//! modelled. For the objects it is ruled out: from the first use of memory that could reach one until
//! the last, the stack pointer must stay below them all.

use super::processor::{Cpu, NOTES};
use crate::code::addresses::Addresses;
use crate::prover::{Cell, Extent, Gap};
use crate::term::Term;
use std::ops::Range;

/// The cell of the private bytes at the stack pointer on entry.
const ORIGIN: u64 = 15 << 55;
const MAX_FRAME: i64 = 1 << 40;
/// The most bytes that one cell has.
const MAX_PIECE: i64 = 64;
/// A counterexample has no other object this far below the stack pointer.
const STACK: i64 = 1 << 24;

/// Each holds while its cell is there. No instruction has read the stack pointer, so nothing points
/// at an object yet.
const UNEXPOSED: Cell = Cell(NOTES);
/// Since then no shared memory has been used.
const UNUSED: Cell = Cell(NOTES + 1);
/// Since that, the stack pointer has not risen above an object.
const UNRELEASED: Cell = Cell(NOTES + 2);

/// An object of the old side, and where it is said to lie.
#[derive(Clone, Copy)]
pub(in crate::code) struct Slot {
    pub size: u64,
    pub align: u64,
    /// From the stack pointer on entry. The address is then rounded down to `rounding`.
    pub offset: i64,
    pub rounding: u64,
    /// Whether the calling convention puts it there, among the arguments.
    pub is_incoming: bool,
}

pub(in crate::code) struct Frame {
    slots: Vec<Slot>,
    /// The offsets that the slots may take up, rising and apart.
    shared: Vec<Range<i64>>,
    /// How many bytes above the stack pointer on entry belong to the function.
    pub(super) owned: i64,
}

impl Frame {
    /// Checks that the slots are aligned and apart.
    pub fn new(slots: Vec<Slot>, owned: u64, stack_align: u64) -> Result<Frame, Gap> {
        let range = |&Slot { size, align, offset, rounding, is_incoming }: &Slot| {
            let spare = i64::try_from(rounding.saturating_sub(stack_align)).ok()?;
            let range = offset.checked_sub(spare)?
                ..offset.checked_add_unsigned(size.max((!is_incoming).into()))?;
            let is_aligned = match rounding {
                1 => align <= stack_align && offset % align.max(1) as i64 == 0,
                _ => {
                    rounding.is_power_of_two()
                        && align <= rounding
                        && offset % stack_align as i64 == 0
                }
            };
            (is_incoming || is_aligned && range.start > -MAX_FRAME && range.end <= 0)
                .then_some(range)
        };
        let misplaced =
            || Gap::Unmodelled("a frame whose objects overlap, or are misaligned,".into());
        let mut ranges =
            slots.iter().map(range).collect::<Option<Vec<_>>>().ok_or_else(misplaced)?;
        ranges.retain(|it| !it.is_empty());
        ranges.sort_unstable_by_key(|it| it.start);
        let mut shared = Vec::<Range<i64>>::new();
        for range in ranges {
            match shared.last_mut() {
                Some(last) if range.start < last.end && range.start < 0 => return Err(misplaced()),
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => shared.push(range),
            }
        }
        Ok(Frame { slots, shared, owned: owned as i64 })
    }

    /// Gives the address of each slot, and tells the world of them.
    pub fn place(&self, addresses: &Addresses<'_>) -> Vec<Term> {
        let world = addresses.world;
        world
            .forbidden
            .borrow_mut()
            .push((addresses.plus(addresses.stack, -STACK), (STACK + self.owned) as u64));
        let place = |&Slot { size, offset, rounding, .. }: &Slot| {
            let address = world
                .terms
                .and(addresses.plus(addresses.stack, offset), world.word(-(rounding as i64)));
            if offset.saturating_add_unsigned(size) <= self.owned {
                world.memories.declare(Extent { address, size, is_local: true });
            }
            address
        };
        self.slots.iter().map(place).collect()
    }

    /// The lowest offset of an object below the stack pointer on entry.
    fn lowest(&self) -> Option<i64> {
        self.shared.first().map(|it| it.start).filter(|&it| it < 0)
    }

    /// The first shared range that ends above `offset`.
    fn shared_from(&self, offset: i64) -> Option<&Range<i64>> {
        self.shared.get(self.shared.partition_point(|it| it.end <= offset))
    }

    /// Whether the four bytes from `offset` on are all shared.
    pub(super) fn is_shared(&self, offset: i64) -> bool {
        (offset..offset + 4).all(|it| !self.is_private(it..it + 1))
    }

    pub(super) fn is_private(&self, offsets: Range<i64>) -> bool {
        offsets.is_empty()
            || offsets.end <= self.owned
                && self.shared_from(offsets.start).is_none_or(|it| it.start >= offsets.end)
    }
}

fn cell(offset: i64) -> Cell {
    Cell(ORIGIN.wrapping_add_signed(offset))
}

impl Cpu<'_> {
    /// How far `address` lies above the stack pointer on entry, if that is plain.
    pub fn offset_of(&self, address: Term) -> Option<i64> {
        let (base, offset) = self.machine.addresses.split(address);
        (base == self.machine.addresses.stack && offset.unsigned_abs() < MAX_FRAME as u64)
            .then_some(offset)
    }

    /// The offset of the stack pointer. A path on which that is not plain ends.
    pub fn top(&self) -> i64 {
        self.offset_of(self.general(self.stack_pointer())).unwrap_or_else(|| {
            self.run.unmodelled(crate::code::DYNAMIC_STACK);
            0
        })
    }

    pub fn open_frame(&self) {
        if self.machine.frame.lowest().is_some() {
            [UNEXPOSED, UNUSED, UNRELEASED].into_iter().for_each(|it| self.set(it, Term::TRUE));
        }
    }

    pub fn expose_frame(&self) {
        self.forget(UNEXPOSED);
    }

    /// Before an access to shared memory at `address`, or an event that may use any.
    pub fn use_memory(&self, address: Option<Term>) {
        self.disturb();
        let Some(lowest) = self.machine.frame.lowest().filter(|_| self.get(UNEXPOSED).is_none())
        else {
            return;
        };
        if self.get(UNRELEASED).is_some() && self.top() <= lowest {
            self.forget(UNUSED);
        } else if !address.is_some_and(|it| self.machine.addresses.is_in_symbol(it)) {
            self.run.unmodelled(
                "a use of memory while an object of the frame lies below the stack pointer",
            );
        }
    }

    /// Whether a store just after the stack pointer has moved is only a probe. It may go to an object,
    /// whose first contents are arbitrary.
    pub fn is_probe(&self, address: Term) -> bool {
        let has_moved = self.written.get().is_some_and(|(number, at)| {
            number == self.stack_pointer() && self.at.get().wrapping_sub(at) <= 2
        });
        self.machine.settings.has_probes
            && has_moved
            && self.get(UNUSED).is_some()
            && self.offset_of(address).is_some_and(|it| it < 0 && it == self.top())
    }

    /// After an instruction, before which the stack pointer was `before`.
    pub fn follow_stack_pointer(&self, before: Term) {
        // An access that moves the stack pointer does both at once.
        if self
            .deepest
            .take()
            .is_some_and(|it| it < self.top() && self.offset_of(before).is_none_or(|top| it < top))
        {
            self.run.breach("uses memory below the stack pointer");
        }
        if self.general(self.stack_pointer()) == before {
            return;
        }
        let (top, convention) = (self.top(), self.machine.convention);
        if top > 0 {
            self.run.breach("raises the stack pointer into its caller's frame");
        } else if !convention.is_mips() {
            self.require_aligned_stack();
        }
        self.clear(-MAX_FRAME..top);
        if self.machine.frame.lowest().is_some_and(|it| it < top) && self.get(UNUSED).is_none() {
            self.forget(UNRELEASED);
        }
    }

    pub fn require_aligned_stack(&self) {
        if self.top() % self.machine.convention.abi.stack_align as i64 != 0 {
            self.run.breach("misaligns the stack");
        }
    }

    /// The offset of an access to private bytes.
    pub fn private(&self, address: Term, bytes: u32, align: u32) -> Option<i64> {
        let (frame, start) = (self.machine.frame, self.offset_of(address)?);
        let end = start + i64::from(bytes);
        if !frame.is_private(start..end) {
            let is_shared = |it: &Range<i64>| it.start <= start && it.end >= end.min(frame.owned);
            if start < frame.owned && !frame.shared_from(start).is_some_and(is_shared) {
                self.run.unmodelled("an access that lies only partly in an object of the frame");
            }
            return None;
        }
        self.deepest.set(Some(self.deepest.get().map_or(start, |it| it.min(start))));
        self.run.undefined_if(crate::symbolic::is_misaligned(self.terms, address, align.into()));
        self.close_monitor();
        Some(start)
    }

    /// The private cells that overlap `offsets`, each with the offsets that it has.
    fn pieces(&self, offsets: Range<i64>) -> Vec<(Range<i64>, Term)> {
        let state = self.state.borrow();
        let near = state.range(cell(offsets.start - MAX_PIECE), cell(offsets.end)).iter().map(
            |(at, value)| {
                let start = at.0.wrapping_sub(ORIGIN) as i64;
                (start..start + i64::from(self.terms.width(value.bits) / 8), value.bits)
            },
        );
        near.filter(|it| it.0.end > offsets.start).collect()
    }

    /// The bytes of a piece that lie at `part`.
    fn slice(&self, (whole, bits): &(Range<i64>, Term), part: Range<i64>) -> Term {
        let low = if self.run.world.layout.big_endian {
            whole.end - part.end
        } else {
            part.start - whole.start
        };
        self.terms.extract(*bits, 8 * low as u32, 8 * (part.end - part.start) as u32)
    }

    /// Leaves junk in these private bytes.
    pub fn clear(&self, offsets: Range<i64>) {
        for piece @ (Range { start, end }, _) in
            self.pieces(offsets.clone()).iter().filter(|_| !offsets.is_empty())
        {
            self.forget(cell(*start));
            for rest in
                [*start..offsets.start, offsets.end..*end].into_iter().filter(|it| !it.is_empty())
            {
                self.set(cell(rest.start), self.slice(piece, rest));
            }
        }
    }

    /// `bits` has at most [`MAX_PIECE`] bytes.
    pub fn store_private(&self, offset: i64, bits: Term) {
        self.clear(offset..offset + i64::from(self.terms.width(bits) / 8));
        self.set(cell(offset), bits);
    }

    pub fn load_private(&self, offset: i64, bytes: u32) -> Term {
        let (end, mut parts, mut done) = (offset + i64::from(bytes), Vec::new(), offset);
        let junk = |from: i64, to: i64| {
            let junk = (from < to).then(|| self.run.junk(8 * (to - from) as u32))?;
            self.set(cell(from), junk);
            Some(junk)
        };
        for piece in self.pieces(offset..end) {
            let part = piece.0.start.max(offset)..piece.0.end.min(end);
            parts.extend(junk(done, part.start));
            done = part.end;
            parts.push(self.slice(&piece, part));
        }
        parts.extend(junk(done, end));
        if self.run.world.layout.big_endian {
            parts.reverse();
        }
        self.terms.join(parts)
    }

    /// Whether a cell outlives a call: it is of the frame, or a note about that.
    pub fn is_of_frame(cell: Cell) -> bool {
        cell.0 >= NOTES
    }
}
