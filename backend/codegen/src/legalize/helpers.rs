//! Our own routines, for division of more than two words, which no C runtime has.
//!
//! A helper is local to each object that needs it, and takes its arguments and gives its results on
//! the stack. Its name says its operation and width, so an object's calls tell which to add.

use crate::calls::with_locations;
use crate::editor::{Build, Cursor, Editor, Regs, symbol_operand};
use lockstep_ir::mir::{
    Function, Inst, InstData, Isa, Location, Opcode, Position, Reach, Reg, Stage, Type,
};
use lockstep_ir::{Bits, Op, Predicate};

const PREFIX: &str = "__lockstep.";
const DIVISIONS: [Op; 4] = [Op::UDiv, Op::SDiv, Op::URem, Op::SRem];

/// The helpers' locations, past any area that a callee may use as its own.
fn stack_words(word: u32) -> impl Iterator<Item = Location> {
    (4..).map(move |index| Location::Stack(index * word / 8))
}

/// Ends a step: a call of a helper replaces the division `inst`.
pub(super) fn call_helper(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, width, word) = (e[inst].op()?, e.query(inst).width(), e.word());
    let parts = e.split(e[inst].reg(0)).into_iter().chain(e.split(e[inst].reg(1)));
    let uses: Vec<_> = parts.zip(stack_words(word)).collect();
    let results = stack_words(word).take(uses.len() / 2);
    let defs: Vec<_> = results.map(|location| (e.new_reg(Type::Scalar(word)), location)).collect();
    let helper = symbol_operand(format!("{PREFIX}{}.{width}", op.name()), Reach::Internal);
    let call = e.insert(with_locations(Opcode::Routine(op), Some(helper), &uses, &defs));
    e.finish_merged(inst, &e[call].defs.clone())
}

/// The operation and the width of the helper with this name, on a target with words of this width.
pub(crate) fn helper_named(name: &str, word: u32) -> Option<(Op, u32)> {
    let (op, width) = name.strip_prefix(PREFIX)?.split_once('.')?;
    let width =
        width.parse().ok().filter(|width| (96..=2048).contains(width) && width % word == 0)?;
    Some((DIVISIONS.into_iter().find(|known| known.name() == op)?, width))
}

/// Restoring division of the magnitudes, one bit of the quotient in each round.
pub(crate) fn helper(isa: &'static Isa, name: &str, op: Op, width: u32) -> Function {
    let word = isa.layout.pointer_width;
    let mut function = Function::new(name.into(), isa, Stage::Generic);
    let [entry, round, exit] = [(); 3].map(|()| function.new_block());
    let at = &mut Cursor { function: &mut function, position: Position::End(entry) };
    let (count, signed) = ((width / word) as usize, matches!(op, Op::SDiv | Op::SRem));

    let parts: Regs = (0..2 * count).map(|_| at.new_reg(Type::Scalar(word))).collect();
    at.put(with_locations(
        Opcode::Entry,
        None,
        &[],
        &parts.iter().copied().zip(stack_words(word)).collect::<Vec<_>>(),
    ));
    let (a, b) = (at.merge(&parts[..count]), at.merge(&parts[count..]));
    let [dividend, divisor] =
        [a, b].map(|value| if signed { at.unary(Op::Abs, value) } else { value });
    let start = [dividend, at.number(width, 0), at.number(32, width.into())];
    at.put(InstData::new(Opcode::Jump, &[], [round.into()]));

    // The quotient's bits come in at the bottom as the dividend's leave at the top.
    at.position = Position::End(round);
    let state = start.map(|value| at.new_reg(at.function.ty(value)));
    let [bits, remainder, rounds] = state;
    let one = at.number(width, 1);
    let doubled = at.op(Op::FShl, Type::Scalar(width), &[remainder, bits, one]);
    let [reduced, too_small] = at.overflowing(Op::USubO, 1, &[doubled, divisor]);
    let fits = at.with_number(Op::Xor, too_small, 1);
    let (raised, digit) =
        (at.shift(Op::Shl, bits, 1), at.op(Op::ZExt, Type::Scalar(width), &[fits]));
    let next = [
        at.binary(Op::Or, raised, digit),
        at.select(too_small, doubled, reduced),
        at.with_number(Op::Sub, rounds, 1),
    ];
    let again = at.compare_with(1, Predicate::Ne, next[2], Bits::zero(32));
    at.put(InstData::new(Opcode::Branch, &[], [again.into(), round.into(), exit.into()]));
    at.position = Position::Before(at.function.def(one));
    for ((phi, first), next) in state.into_iter().zip(start).zip(next) {
        at.put(InstData::new(
            Opcode::Phi,
            &[phi],
            [first.into(), entry.into(), next.into(), round.into()],
        ));
    }

    at.position = Position::End(exit);
    let result: Reg = match op {
        Op::UDiv => next[0],
        Op::URem => next[1],
        _ => {
            let (magnitude, sign) =
                if op == Op::SDiv { (next[0], at.binary(Op::Xor, a, b)) } else { (next[1], a) };
            let sign = at.shift(Op::AShr, sign, width - 1);
            let flipped = at.binary(Op::Xor, magnitude, sign);
            at.binary(Op::Sub, flipped, sign)
        }
    };
    let results: Vec<_> = at.unmerge(result, word).into_iter().zip(stack_words(word)).collect();
    at.put(with_locations(Opcode::Return, None, &results, &[]));
    function
}
