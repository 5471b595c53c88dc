//! Proofs that reach the bytes of an object, as `docs/bytes.md` describes.
//!
//! Our own code is proved by a chain. Steps make most of it, and three links make the rest:
//!
//! | From | To | |
//! |---|---|---|
//! | IR | MIR, once calls are lowered | [`lowering`] |
//! | Legal MIR | The same with poison forgotten | [`plain`] |
//! | Selected MIR | The decoded bytes | [`bytes`] |
//!
//! Anyone else's code is proved against the IR in one go: [`foreign`]. So is what llc's [`translator`] makes.
//!
//! The languages are [`ir`], [`mir`] and [`machine`]. They meet in the [`places`] of a calling
//! convention, and share their [`addresses`].

mod accesses;
mod addresses;
mod atomics;
mod bytes;
mod convention;
mod decide;
mod division;
mod exceptions;
mod foreign;
mod ir;
mod lowering;
mod machine;
mod mir;
mod object;
mod places;
mod plain;
mod sightings;
mod ssa;
mod translator;
mod variables;

pub use bytes::Bytes;
pub use decide::{Attempt, Unmodelled};
pub use foreign::Suspicion;
pub(crate) use lowering::{TRANSLATE, validate_translation};
pub use translator::check_translator;

use crate::prover::Point;
use crate::solver::Solver;
use crate::{Cache, Config, Verdict};
use lockstep_codegen::{Observer, Translation};
use lockstep_ir::llvm::{FuncId, Module};
use lockstep_ir::mir::Function;

const DYNAMIC_STACK: &str = "a stack that grows while the function runs";
const LOST_VALUE: &str = "a use of a value that not every path defines";

/// Watches one function being compiled, and proves the changes before selection that are not steps.
pub struct Links<'a> {
    solver: Solver<'a>,
    module: &'a Module,
    source: Option<(FuncId, Vec<[Point; 2]>)>,
    verdicts: [Option<Attempt>; 2],
}

impl<'a> Links<'a> {
    pub fn new(module: &'a Module, config: &'a Config, cache: &'a Cache) -> Links<'a> {
        Links { solver: Solver::new(config, cache), module, source: None, verdicts: [None, None] }
    }

    /// Whether the IR is proved against the MIR that has its calls lowered.
    pub fn calls_are_lowered(&self) -> bool {
        self.verdicts[0] == Some(Ok(Verdict::Proved))
    }

    /// For a helper, which starts as MIR.
    pub fn poison_is_forgotten(&self) -> bool {
        self.verdicts[1] == Some(Ok(Verdict::Proved))
    }

    /// One for each link.
    pub fn verdicts(self) -> [Attempt; 2] {
        self.verdicts.map(|it| {
            it.unwrap_or_else(|| Ok(Verdict::open("the compilation did not start from IR")))
        })
    }
}

impl Observer for Links<'_> {
    fn wants_steps(&self) -> bool {
        false
    }

    fn wants_links(&self) -> bool {
        true
    }

    fn translated(&mut self, translation: &Translation<'_>) {
        self.source = Some((translation.source, lowering::paired_blocks(translation)));
    }

    fn pass_finished(&mut self, pass: &'static str, function: &Function) {
        if let (Some((id, blocks)), lowering::STAGE) = (&self.source, pass) {
            self.verdicts[0] =
                Some(lowering::decide(self.solver, (self.module, *id), function, blocks));
        }
    }

    fn forgot_poison(&mut self, before: &Function, after: &Function) {
        self.verdicts[1] = Some(plain::decide(self.solver, [before, after]));
    }
}
