//! Which oracles a case is put before, and how hard each looks.

use crate::{Finding, Inputs, RunCache};
use lockstep_verifier::{Cache, Config};

#[derive(Clone, Copy)]
pub struct Oracles<'a> {
    /// `None` validates no step.
    pub solver: Option<Solver<'a>>,
    /// Whether the solver is also asked to prove each function down to its bytes.
    pub proves_code: bool,
    pub inputs: Inputs,
    /// If not, no code is run, not even on a run line.
    pub makes_runs: bool,
    /// Remembers the runs of our own backend's code, for cases that come with their text.
    pub run_cache: Option<&'a RunCache>,
    /// Called from any thread as work gets done.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub config: &'a Config,
    pub cache: &'a Cache,
    /// Validate only the steps of these rules, or for an llc these passes.
    pub only: Option<&'a [String]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    Step,
    /// Twice for each selected function: once compiled, and once run.
    Function,
    /// Faults that the report will have, for whoever cannot wait for it.
    Found(&'a [Finding]),
}

impl Oracles<'_> {
    /// The emulator alone.
    pub fn emulation(inputs: Inputs) -> Oracles<'static> {
        Oracles {
            solver: None,
            proves_code: false,
            inputs,
            makes_runs: true,
            run_cache: None,
            progress: &|_| {},
        }
    }
}
