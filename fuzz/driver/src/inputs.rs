//! How many generated arguments a function runs on, and from which seed.

/// The generated arguments that each function runs on, after its run lines.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub seed: u64,
    pub count: usize,
    /// Also look for arguments that reach more blocks.
    pub search: bool,
}

impl Inputs {
    /// The run lines alone.
    pub const NONE: Inputs = Inputs { seed: 0, count: 0, search: false };
}
