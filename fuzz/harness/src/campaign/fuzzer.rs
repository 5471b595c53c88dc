//! Checks the program that a string of bytes stands for. Every engine that fuzzes calls this.

use crate::generator::{Generator, Program};
use crate::{Case, Inputs, Oracles, Progress, Report, Solver};
use lockstep_verifier::{Cache, Config};

const INPUTS: usize = 8;
/// The cache starts afresh after this many validated programs, to keep memory flat.
const CACHED_PROGRAMS: u32 = 5000;

/// Which steps go to the solver.
#[derive(Clone, Copy, Debug)]
pub enum Validation<'a> {
    None,
    Rules(&'a [String]),
    All,
}

/// One oracle, to measure it apart from the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// Every step of every program.
    Steps,
    Runs,
}

pub struct Fuzzer<'a> {
    pub only: Option<Oracle>,
    pub generator: Generator<'a>,
    config: Config,
    cache: Cache,
    validated: u32,
}

impl<'a> Fuzzer<'a> {
    pub fn new(generator: Generator<'a>, config: Config, cache: Cache) -> Fuzzer<'a> {
        Fuzzer { only: None, generator, config, cache, validated: 0 }
    }

    pub fn check(
        &mut self,
        program: &Program,
        validation: Validation<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Report {
        let only = match validation {
            _ if self.only == Some(Oracle::Runs) => None,
            _ if self.only == Some(Oracle::Steps) => Some(None),
            Validation::None => None,
            Validation::Rules(rules) => Some(Some(rules)),
            Validation::All => Some(None),
        };
        self.validated += u32::from(only.is_some());
        if self.validated > CACHED_PROGRAMS {
            self.save();
            (self.cache, self.validated) = (Cache::in_memory(), 0);
        }
        let solver = only.map(|only| Solver { config: &self.config, cache: &self.cache, only });
        let count = if self.only == Some(Oracle::Steps) { 0 } else { INPUTS };
        let inputs = Inputs { seed: program.input_seed, count, search: false };
        let case =
            Case::new(&program.module, program.target, self.generator.rules(), &program.options);
        Oracles { solver, inputs, progress }.check(&case)
    }

    pub(super) fn save(&self) {
        // Proofs that cannot be kept cost only time.
        let _ = self.cache.save();
    }
}
