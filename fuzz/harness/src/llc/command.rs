//! The llc under test, and what its command line decides.

use super::Llc;
use crate::{FindingKind, InputError};
use lockstep_codegen::{Level, Target};

/// The instructions that earn a module one more second. An optimized llc is ten times as fast.
const INSTRUCTIONS_A_SECOND: usize = 2000;

/// An llc to put before the oracles, in place of our backend.
#[derive(Clone, Debug)]
pub struct Llvm {
    pub(crate) llc: Llc,
    /// Findings that this one shares are left out.
    pub(crate) baseline: Option<Llc>,
    /// The processor time after which llc hangs on a small function.
    pub(crate) seconds: u64,
    /// Whether to give up on a module at the first function that stops llc.
    pub(crate) is_hasty: bool,
}

impl Llvm {
    pub const DEFAULT_SECONDS: u64 = 5;

    pub fn new(command: &str, baseline: Option<&str>, seconds: u64) -> Result<Llvm, InputError> {
        let start = |option, command| {
            Llc::new(command, seconds)
                .map_err(|error| InputError::usage(format!("{option}: {error}")))
        };
        let llc = start("--llc", command)?;
        let baseline = baseline.map(|command| start("--baseline-llc", command)).transpose()?;
        Ok(Llvm { llc, baseline, seconds, is_hasty: false })
    }

    /// The target that the command's `-mtriple` fixes, or else the requested one.
    pub fn target(
        &self,
        requested: Option<&'static Target>,
    ) -> Result<Option<&'static Target>, InputError> {
        let mut chosen = requested;
        for triple in self.commands().filter_map(|llc| llc.option("mtriple")) {
            let refusal = |why| InputError::usage(format!("llc's -mtriple={triple} {why}"));
            let stated = Target::named(triple)
                .ok_or_else(|| refusal("is none of aarch64, mips and mipsel".to_owned()))?;
            if let Some(other) = chosen.replace(stated).filter(|it| it.name() != stated.name()) {
                return Err(refusal(format!("contradicts the target {}", other.name())));
            }
        }
        Ok(chosen)
    }

    /// The level that the command's `-O` fixes.
    pub fn level(&self) -> Option<Level> {
        self.llc.level().map(|level| if level == "0" { Level::O0 } else { Level::O2 })
    }

    fn commands(&self) -> impl Iterator<Item = &Llc> {
        std::iter::once(&self.llc).chain(&self.baseline)
    }

    /// Our own options that give this.
    pub(crate) fn option_words(&self) -> Vec<String> {
        let commands = ["--llc", "--baseline-llc"].into_iter().zip(self.commands());
        let mut words: Vec<String> = commands
            .flat_map(|(option, llc)| [option.to_owned(), crate::shell_line(&llc.words)])
            .collect();
        if self.seconds != Llvm::DEFAULT_SECONDS {
            words.extend(["--llc-timeout".to_owned(), self.seconds.to_string()]);
        }
        words
    }

    /// This llc alone, with more options.
    pub(crate) fn with_options(&self, options: &[&str]) -> Llvm {
        Llvm { llc: self.llc.with_options(options), baseline: None, ..*self }
    }

    /// The triage of a hang waits for many, so it waits only a second for each.
    pub(crate) fn for_triage_of(&self, kind: FindingKind) -> Llvm {
        Llvm { seconds: if kind == FindingKind::Hang { 1 } else { self.seconds }, ..self.clone() }
    }

    /// The command for a module of this size.
    pub(crate) fn command(&self, target: &Target, instructions: usize) -> Llc {
        let more = (instructions / INSTRUCTIONS_A_SECOND) as u64;
        let llc = self.llc.with_seconds(self.seconds.saturating_add(more));
        // On MIPS, FastISel stands aside in silence unless the code is position-independent.
        let needs_pic = target.family() == "mips"
            && llc.switch("fast-isel") == Some(true)
            && llc.option("relocation-model").is_none();
        if needs_pic { llc.with_options(&["-relocation-model=pic"]) } else { llc }
    }
}

impl Llc {
    /// Each option is one word. Since llc 14 refuses a repeated option, it replaces the command's
    /// own of that name, unless it is one of the lists of rules, which add up.
    pub(super) fn with_options(&self, options: &[&str]) -> Llc {
        let mut llc = self.clone();
        for option in options {
            let name = option_name(option).filter(|name| !name.ends_with("-rule"));
            let is_same = |word: &String| name.is_some() && option_name(word) == name;
            while let Some(index) = llc.words.iter().position(is_same) {
                let is_value_apart = !llc.words.remove(index).contains('=')
                    && llc.words.get(index).is_some_and(|next| !next.starts_with('-'));
                if is_value_apart {
                    llc.words.remove(index);
                }
            }
            llc.words.push((*option).to_owned());
        }
        llc
    }

    /// Whether llc stops at a function that GlobalISel gives up on, rather than use SelectionDAG.
    pub(super) fn declines(&self) -> bool {
        let is_requested = self.switch("global-isel") == Some(true);
        self.option("global-isel-abort").map_or(is_requested, |mode| mode == "1")
    }
}

fn option_name(word: &str) -> Option<&str> {
    word.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}
