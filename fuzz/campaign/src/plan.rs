//! Which programs a campaign has, as its coordinator and its workers both know it.

use crate::Seeds;
use crate::generator::{Generator, Program, seeded_bytes};
use lockstep_codegen::Options;
use lockstep_driver::InputError;
use lockstep_driver::llc::Llvm;
use lockstep_triage::Shape;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// How often a program is drawn again to avoid known faults.
const REDRAWS: u64 = 8;
/// One program in this many is not steered, for the faults that lie behind a known one.
const UNSTEERED_PERIOD: u64 = 16;

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub generator: &'a Generator<'a>,
    /// If there are any, every program is a mutant of one.
    pub seeds: &'a Seeds,
    /// Under test in place of our backend.
    pub llvm: Option<&'a Llvm>,
    pub sequence: Sequence,
    /// Where findings go. It is made when the first one is.
    pub folder: &'a Path,
    /// The user's rules, for the replay commands.
    pub rule_files: &'a [PathBuf],
}

/// A campaign's program `n` is program `n * shards + shard` of the seed.
#[derive(Clone, Copy, Debug)]
pub struct Sequence {
    pub seed: u64,
    pub shard: u64,
    pub shards: u64,
}

impl Sequence {
    pub(crate) fn index(self, number: u64) -> u64 {
        number.wrapping_mul(self.shards).wrapping_add(self.shard)
    }
}

/// The shapes of known faults and refusals, which programs keep clear of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub mostly: Vec<Shape>,
    pub always: Vec<Shape>,
}

impl Plan<'_> {
    /// Makes the folder and tries it: better to fail now than after an hour, with a finding in hand.
    pub fn prepare_folder(&self) -> Result<(), InputError> {
        let usable =
            std::fs::create_dir_all(self.folder).and_then(|()| tempfile::tempfile_in(self.folder));
        usable.map(drop).map_err(|error| {
            InputError::in_file(
                self.folder.display(),
                format!("cannot write findings here: {error}"),
            )
        })
    }

    pub(crate) fn program(&self, number: u64, steering: &Steering) -> Program {
        let mostly =
            if number.is_multiple_of(UNSTEERED_PERIOD) { &[][..] } else { &steering.mostly };
        let is_clear = |program: &Program| {
            let mut avoided = mostly.iter().chain(&steering.always).peekable();
            avoided.peek().is_none() || {
                let shape = program.shape();
                !avoided.any(|known| known.is_in(&shape))
            }
        };
        let mut draws = (0..REDRAWS).map(|redraw| self.draw(number, redraw));
        draws.find(is_clear).unwrap_or_else(|| self.draw(number, REDRAWS))
    }

    fn draw(&self, number: u64, redraw: u64) -> Program {
        let index = self.sequence.index(number) ^ redraw.reverse_bits();
        let mut bytes = seeded_bytes(self.sequence.seed, index);
        // llc's time goes by the instruction, and one that it declines costs the whole function.
        if self.llvm.is_some() {
            bytes.truncate(bytes.len() * 3 / 5);
        }
        let mut program = self.generator.generate(&bytes);
        if let Some(mutant) = self.seeds.mutant(&bytes) {
            program.module = mutant;
        }
        if self.llvm.is_some() {
            let level = program.options.level;
            program.options = Options::default();
            program.options.level = level;
        }
        program
    }
}
