//! Finds the bits that several terms plainly have in common, as an optimizer's analysis of a phi does.
//! Only a guess.

use crate::term::{Term, Terms};
use lockstep_ir::Bits;

/// Which bits of `term` are constant, and what those are.
fn constants(terms: &Terms, term: Term) -> [Bits; 2] {
    let pieces = terms.pieces(term).into_iter().map(|piece| match terms.value(piece) {
        Some(bits) => [Bits::ones(bits.width()), bits],
        None => [0, 0].map(|it| Bits::new(terms.width(piece), it)),
    });
    pieces.reduce(|low, high| [0, 1].map(|it| high[it].concat(&low[it]))).expect("there is a piece")
}

/// Where to cut `column` so that its top is one constant, or copies of the bit below, or has nothing known.
pub(super) fn cut(terms: &Terms, column: &[Term]) -> Option<u32> {
    let all = Vec::from_iter(column.iter().map(|&it| constants(terms, it)));
    let width = terms.width(column[0]);
    let known = all
        .iter()
        .fold(Bits::ones(width), |known, [mask, bits]| &(&known & mask) & &!&(bits ^ &all[0][1]));
    let signed = column.iter().map(|&it| terms.signed_width(it)).max()?;
    let cut = match known.leading_ones() {
        0 if signed < width => signed,
        0 => known.active_bits(),
        count => width - count,
    };
    (1..width).contains(&cut).then_some(cut)
}
