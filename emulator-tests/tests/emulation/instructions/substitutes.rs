//! Unicorn has no CSSC, and nor has the QEMU that Debian ships. So for each of those instructions it
//! runs older ones that compute the same from the first two registers.

use super::hardware::Hardware;
use super::model::State;
use super::samples::is_mips;
use crate::support::{assemble, section};
use lockstep_codegen::Target;
use lockstep_ir::mir::Register::General;
use lockstep_isa::{Instruction, aarch64};
use std::collections::HashMap;

/// `%` stands for the letter of a general register, and `^` for that of a float register.
const SEQUENCES: [(&str, &str); 7] = [
    ("ABS", "cmp %0, #0; cneg %0, %0, mi"),
    ("CNT", "fmov ^0, %0; cnt v0.8b, v0.8b; addv b0, v0.8b; fmov %0, ^0"),
    ("CTZ", "rbit %0, %0; clz %0, %0"),
    ("SMAX", "cmp %0, %1; csel %0, %0, %1, gt"),
    ("SMIN", "cmp %0, %1; csel %0, %0, %1, lt"),
    ("UMAX", "cmp %0, %1; csel %0, %0, %1, hi"),
    ("UMIN", "cmp %0, %1; csel %0, %0, %1, lo"),
];

/// The words for each row and size.
pub struct Substitutes(HashMap<(&'static str, u32), Vec<u32>>);

impl Substitutes {
    pub fn new(target: &Target) -> Substitutes {
        let mut all = HashMap::new();
        for (name, text) in SEQUENCES.into_iter().filter(|_| !is_mips(target)) {
            for (size, general, float) in [(32, "w", "s"), (64, "x", "d")] {
                let object = assemble(target, &text.replace('%', general).replace('^', float));
                let code = section(&object, ".text");
                all.insert(
                    (name, size),
                    code.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect(),
                );
            }
        }
        Substitutes(all)
    }

    /// The state after `sample`, if it has a substitute.
    pub fn run(
        &self,
        hardware: &mut Hardware,
        sample: &Instruction,
        before: &State,
    ) -> Option<State> {
        let words = self.0.get(&(sample.row.name.trim_end_matches('i'), sample.operands.size))?;
        let mut staged = before.clone();
        for (number, (field, value)) in (0..).zip(sample.fields().skip(1)) {
            staged[General(number)] = match field.register(value) {
                Some(General(aarch64::ZERO)) => 0,
                Some(register) => before[register],
                None => (value as u64).into(),
            };
        }
        let mut after = before.clone();
        after[General(sample.operands.values[0] as u8)] =
            hardware.run(words, None, &staged).unwrap().0[General(0)];
        Some(after)
    }
}
