//! Narrowing of shifts. No word is ever shifted by its whole width, which would be poison.

use super::narrow::NARROW;
use crate::editor::{Build, Editor, Regs};
use crate::legality::BOOLEAN;
use crate::rules::Native;
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, Reg};
use lockstep_ir::{Bits, Op, Predicate};

pub(super) const STEPS: &[Native] = &[
    Native::new("narrow-shift-by-constant", NARROW, "shl lshr ashr", by_constant),
    Native::new("narrow-shift", NARROW, "shl lshr ashr", by_variable),
];

/// A shift in which bits move from each part into the one listed before it.
struct Shift {
    op: Op,
    parts: Regs,
    /// What comes in at the end.
    fill: Reg,
    /// The shifts of one word that go with the whole, and against it.
    along: Op,
    against: Op,
}

impl Shift {
    fn new(e: &mut Editor<'_>, inst: Inst) -> Option<Shift> {
        let op = e[inst].op()?;
        let mut parts = e.split(e[inst].reg(0));
        let fill = e.fill(
            parts[parts.len() - 1],
            if op == Op::AShr { Extension::Sign } else { Extension::Zero },
        );
        let (along, against) =
            if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
        if op == Op::Shl {
            parts.reverse();
        }
        Some(Shift { op, parts, fill, along, against })
    }

    /// Shifts by less than a word. `incoming` moves a neighbour's bits to where they come in.
    fn bits(
        &mut self,
        e: &mut Editor<'_>,
        amount: impl Fn(&mut Editor<'_>) -> Reg,
        incoming: impl Fn(&mut Editor<'_>, Reg) -> Reg,
    ) {
        for index in 0..self.parts.len() {
            let (next, amount) = (self.parts.get(index + 1).copied(), amount(e));
            let own = e.binary(
                if next.is_some() { self.along } else { self.op },
                self.parts[index],
                amount,
            );
            self.parts[index] = next.map_or(own, |next| {
                let incoming = incoming(e, next);
                e.binary(Op::Or, own, incoming)
            });
        }
    }

    fn finish(mut self, e: &mut Editor<'_>, inst: Inst) -> Option<()> {
        if self.op == Op::Shl {
            self.parts.reverse();
        }
        e.finish_merged(inst, &self.parts)
    }
}

fn by_constant(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (amount, word) = (e.constant(e[inst].reg(1))?.saturating_u32(), e.word());
    let mut shift = Shift::new(e, inst)?;
    let (count, against, bits) = (shift.parts.len(), shift.against, amount % word);
    shift.parts.drain(..count.min((amount / word) as usize));
    if bits > 0 {
        shift.bits(
            e,
            |e| e.number(word, bits.into()),
            |e, next| e.shift(against, next, word - bits),
        );
    }
    shift.parts.resize(count, shift.fill);
    shift.finish(e, inst)
}

/// A barrel shifter: one round for the bits within a word, and one for each bit of the word count.
fn by_variable(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (word, amount) = (e.word(), e.split(e[inst].reg(1))[0]);
    let mut shift = Shift::new(e, inst)?;
    let (count, against) = (shift.parts.len(), shift.against);
    let bits = e.with_number(Op::And, amount, (word - 1).into());
    let inverted = e.with_bits(Op::Xor, amount, Bits::ones(word));
    let rest = e.with_number(Op::And, inverted, (word - 1).into());
    let incoming = |e: &mut Editor<'_>, next: Reg| {
        let once = e.shift(against, next, 1);
        e.binary(against, once, rest)
    };
    shift.bits(e, |_| bits, incoming);
    for distance in (0..).map(|round| 1usize << round).take_while(|&distance| distance < count) {
        let bit = e.with_number(Op::And, amount, u64::from(word) * distance as u64);
        let moves = e.compare_with(BOOLEAN, Predicate::Ne, bit, Bits::zero(word));
        for index in 0..count {
            let moved = shift.parts.get(index + distance).copied().unwrap_or(shift.fill);
            shift.parts[index] = e.select(moves, moved, shift.parts[index]);
        }
    }
    shift.finish(e, inst)
}
