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

/// Whether the move from `source` reads back what its own group of moves put aside.
#[cfg(feature = "planted-faults")]
pub(crate) fn closes_cycle(all: &regalloc2::Output, source: &regalloc2::Allocation) -> bool {
    use regalloc2::Edit::Move;
    all.edits.chunk_by(|a, b| a.0 == b.0).any(|group| {
        let own = group.iter().position(|(_, Move { from, .. })| std::ptr::eq(from, source));
        own.is_some_and(|own| group[..own].iter().any(|(_, Move { to, .. })| to == source))
    })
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
