//! The llc under test, and what its command line decides.

use super::Llc;
use crate::{FindingKind, InputError, shell_line};
use lockstep_codegen::{Level, Target};
use lockstep_ir::llvm::{Module, Written};

/// The instructions that earn a module one more second. An optimized llc is ten times as fast.
const INSTRUCTIONS_A_SECOND: usize = 2000;

/// An llc to put before the oracles, in place of our backend.
#[derive(Clone, Debug)]
pub struct Llvm {
    pub llc: Llc,
    /// Findings that this one shares fail nothing.
    pub baseline: Option<Llc>,
    /// The processor time after which llc hangs on a small function.
    pub seconds: u64,
    /// Whether to give up on a module at the first function that stops llc.
    pub fails_fast: bool,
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
        Ok(Llvm { llc, baseline, seconds, fails_fast: false })
    }

    /// The target that the command's `-mtriple` or `-march` fixes, or else the requested one.
    pub fn target(
        &self,
        requested: Option<&'static Target>,
    ) -> Result<Option<&'static Target>, InputError> {
        let mut chosen = requested;
        let stated = ["mtriple", "march"].into_iter().flat_map(|name| {
            self.commands().filter_map(move |llc| Some((name, llc.option(name)?)))
        });
        for (name, triple) in stated {
            let refusal = |why| InputError::usage(format!("llc's -{name}={triple} {why}"));
            let stated = Target::named(triple).ok_or_else(|| {
                refusal("is none of aarch64, aarch64_be, mips and mipsel".to_owned())
            })?;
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
    pub fn option_words(&self) -> Vec<String> {
        let commands = ["--llc", "--baseline-llc"].into_iter().zip(self.commands());
        let mut words: Vec<String> =
            commands.flat_map(|(option, llc)| [option.to_owned(), llc.line()]).collect();
        if self.seconds != Llvm::DEFAULT_SECONDS {
            words.extend(["--llc-timeout".to_owned(), self.seconds.to_string()]);
        }
        words
    }

    /// This llc alone, with more options.
    pub fn with_options(&self, options: &[&str]) -> Llvm {
        Llvm { llc: self.llc.with_options(options), baseline: None, ..*self }
    }

    /// The triage of a hang waits for many, so it waits only a second for each.
    pub fn for_triage_of(&self, kind: FindingKind) -> Llvm {
        Llvm { seconds: if kind == FindingKind::Hang { 1 } else { self.seconds }, ..self.clone() }
    }

    /// The processor time for so many instructions, or lines.
    pub(crate) fn seconds_for(&self, instructions: usize) -> u64 {
        self.seconds.saturating_add((instructions / INSTRUCTIONS_A_SECOND) as u64)
    }

    /// The command for a module of this size. The module's own triple stands, unless the command has one.
    pub(crate) fn command(
        &self,
        module: &Module,
        text: Option<&str>,
        target: &Target,
        instructions: usize,
    ) -> Llc {
        let mut llc = self.llc.with_seconds(self.seconds_for(instructions));
        let is_ours =
            |triple: &&str| Target::named(triple).is_some_and(|it| it.name() == target.name());
        if let Some(triple) = module.triple.as_deref().filter(is_ours)
            && llc.option("mtriple").is_none()
        {
            llc.words.push(format!("-mtriple={triple}"));
        }
        let text = text.filter(|_| llc.version() == 14);
        llc.is_typed =
            text.is_some_and(|it| Written::new(it).is_ok_and(|it| it.has_typed_pointers()));
        // On MIPS, FastISel stands aside in silence unless the code is position-independent.
        let needs_pic = target.family() == "mips"
            && llc.switch("fast-isel") == Some(true)
            && llc.option("relocation-model").is_none();
        if needs_pic { llc.with_options(&["-relocation-model=pic"]) } else { llc }
    }
}

impl Llc {
    /// The command, as a shell would take it.
    pub fn line(&self) -> String {
        shell_line(&self.words)
    }

    /// Each option is one word. Since llc 14 refuses a repeated option, it replaces the command's
    /// own of that name, unless it is one of the lists of rules, which add up.
    pub(crate) fn with_options(&self, options: &[&str]) -> Llc {
        let names = options.iter().filter_map(|option| option_name(option));
        let mut llc = self.without(&Vec::from_iter(names.filter(|name| !name.ends_with("-rule"))));
        llc.words.extend(options.iter().map(|&option| option.to_owned()));
        llc
    }

    /// With no option of these names.
    pub(crate) fn without(&self, names: &[&str]) -> Llc {
        let mut llc = self.clone();
        let is_named = |word: &String| option_name(word).is_some_and(|name| names.contains(&name));
        while let Some(index) = llc.words.iter().position(is_named) {
            let is_value_apart = !llc.words.remove(index).contains('=')
                && llc.words.get(index).is_some_and(|next| !next.starts_with('-'));
            if is_value_apart {
                llc.words.remove(index);
            }
        }
        llc
    }

    /// Whether llc stops at a function that GlobalISel gives up on, rather than use SelectionDAG.
    pub(crate) fn declines(&self) -> bool {
        let is_requested = self.switch("global-isel") == Some(true);
        self.option("global-isel-abort").map_or(is_requested, |mode| mode == "1")
    }
}

fn option_name(word: &str) -> Option<&str> {
    word.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}
