//! The choices that one compilation is made with.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Level {
    O0,
    #[default]
    O2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    pub level: Level,
    /// Keep constants on the right of compares and commutative operations.
    pub canonicalize: bool,
    /// Names of rules to leave out. What legalization and selection cannot do without still runs.
    pub disabled_rules: Vec<String>,
    /// Stop optional rewriting after this many steps in each function.
    pub step_limit: Option<u64>,
    /// Visit instructions in an order drawn from this seed.
    pub shuffle: Option<u64>,
    /// Allocate from only this many registers, or the fewest that the target can work with.
    pub registers: Option<u8>,
    /// Treat a branch over more than this many bytes as out of range.
    pub branch_range: Option<u32>,
    /// Move useful instructions into delay slots.
    pub fill_delay_slots: bool,
    /// Check well-formedness after every pass, and check the register allocation.
    pub check: bool,
    /// With `check`: also confirm that a combiner leaves nothing that a rule applies to.
    pub check_fixed_point: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: Level::O2,
            canonicalize: true,
            disabled_rules: Vec::new(),
            step_limit: None,
            shuffle: None,
            registers: None,
            branch_range: None,
            fill_delay_slots: true,
            check: false,
            check_fixed_point: false,
        }
    }
}
