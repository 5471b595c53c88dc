//! AArch64's Advanced SIMD. A row's size is an [`Arrangement`](crate::Arrangement), so one row serves
//! each vector type of an instruction, and its scalar form.
//!
//! A row is named by its mnemonic, a dot and its family. Where operands have lanes of two widths, the
//! size is the arrangement of the narrow ones, and a long one stands for the mnemonic with a `2`.
//! The flag that records saturation is not modelled, like those of float exceptions.

mod constants;
mod fields;
mod float;
mod integer;
mod lanes;
mod permute;
pub(super) mod selectable;
mod shifts;
mod structures;
mod widening;

use crate::row::{Row, join, row_count};

#[expect(clippy::large_const_arrays, reason = "it is only joined into a static")]
pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[
    &integer::ROWS,
    &widening::ROWS,
    &shifts::ROWS,
    &float::ROWS,
    &permute::ROWS,
    constants::ROWS,
    structures::ROWS,
];
