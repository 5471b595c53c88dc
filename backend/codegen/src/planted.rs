//! Faults that no rule file can express, for `ci/score` to measure the harness with.
//!
//! They exist only with the `planted-faults` feature, and then only the one that the environment
//! variable `LOCKSTEP_FAULT` names is active. `corpus/faults/points.txt` describes each.

/// `planted!("name", wrong, right)` is `right`, unless that fault is active.
#[cfg(not(feature = "planted-faults"))]
macro_rules! planted {
    ($name:literal, $wrong:expr, $right:expr) => {
        $right
    };
}

#[cfg(feature = "planted-faults")]
macro_rules! planted {
    ($name:literal, $wrong:expr, $right:expr) => {
        if $crate::planted::is_active($name) { $wrong } else { $right }
    };
}

#[cfg(feature = "planted-faults")]
pub(crate) fn is_active(name: &str) -> bool {
    static ACTIVE: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    ACTIVE.get_or_init(|| std::env::var("LOCKSTEP_FAULT").unwrap_or_default()) == name
}

/// What a faulty encoder sees: registers 12 to 15 lose their highest bit in the fields at bit 16.
#[cfg(feature = "planted-faults")]
pub(crate) fn lose_bit(mut instruction: lockstep_isa::Instruction) -> lockstep_isa::Instruction {
    for (field, value) in instruction.row.fields.iter().zip(&mut instruction.operands.values) {
        if field.is_register() && field.position == 16 && (12..16).contains(value) {
            *value &= 7;
        }
    }
    instruction
}
