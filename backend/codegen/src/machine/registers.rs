//! Physical registers, by one number for both kinds, and sets of them.

use lockstep_isa::FLOAT;
use regalloc2::{PReg, RegClass};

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

pub(super) fn physical(register: u8) -> PReg {
    let class = if is_float(register) { RegClass::Float } else { RegClass::Int };
    PReg::new((register % FLOAT).into(), class)
}

pub(super) fn number(register: PReg) -> u8 {
    register.hw_enc() as u8 + if register.class() == RegClass::Float { FLOAT } else { 0 }
}

pub(super) const DENSE_COUNT: usize = 64;

/// A number below [`DENSE_COUNT`], for tables.
pub(super) fn dense(register: PReg) -> usize {
    register.class() as usize * 32 + register.hw_enc()
}
