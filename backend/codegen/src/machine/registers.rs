//! Physical registers, by one number for both kinds, and sets of them.

use lockstep_isa::FLOAT;

/// A bit for each register, and these two.
pub(super) type Set = u128;
pub(super) const IMPLICIT: Set = 1 << 32;
pub(super) const MEMORY: Set = 1 << 33;

pub(super) fn set(registers: &[u8]) -> Set {
    registers.iter().fold(0, |set, register| set | 1 << register)
}

/// The float registers `first`, `first + step` and so on.
pub(crate) const fn floats<const COUNT: usize>(first: u8, step: u8) -> [u8; COUNT] {
    let (mut all, mut index) = ([0; COUNT], 0);
    while index < COUNT {
        all[index] = FLOAT + (first + step * index as u8) % 32;
        index += 1;
    }
    all
}

pub(crate) fn is_float(register: u8) -> bool {
    register >= FLOAT
}

/// A bit for each register, by its dense number.
pub(super) type Mask = u64;
pub(super) const DENSE_COUNT: usize = 64;

/// A number below [`DENSE_COUNT`], for tables. Each bank has 32.
pub(super) fn dense(register: u8) -> usize {
    usize::from(register % 32 + register / FLOAT * 32) % DENSE_COUNT
}

/// Undoes [`dense`].
pub(super) fn number(dense: usize) -> u8 {
    dense as u8 % 32 + dense as u8 / 32 * FLOAT
}

pub(super) fn bit(register: u8) -> Mask {
    1 << dense(register)
}

pub(super) fn mask(registers: impl IntoIterator<Item = u8>) -> Mask {
    registers.into_iter().fold(0, |mask, register| mask | bit(register))
}

/// Their dense numbers, from the lowest.
pub(super) fn members(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}
