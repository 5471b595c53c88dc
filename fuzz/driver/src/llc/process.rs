//! One `llc` command: its version, the options that it needs, and how a run of it ended.

use super::bounded::{self, Bounds, Excess, Finished};
use super::input::{READS_FILES, admitted, admitted_mir};
use super::names;
use lockstep_codegen::{Level, Target};
use rustc_hash::FxHashMap;
use rustix::process::Signal;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

pub(super) const MEMORY_BYTES: u64 = 4 << 30;

/// How GlobalISel's passes say that they cannot go on.
const REFUSALS: [&str; 5] = [
    "unable to legalize",
    "unable to translate",
    "unable to lower",
    "unable to map",
    "cannot select",
];
/// What llc's help calls the value of an option that takes a number, or one of a list of words.
const PLAIN_VALUES: [&str; 9] =
    ["int", "uint", "long", "ulong", "uint64", "number", "N", "char", "value"];
const EXHAUSTIONS: [&str; 3] = ["out of memory", "std::bad_alloc", "Allocation failed"];

#[derive(Clone, Debug)]
pub struct Llc {
    pub(crate) words: Vec<String>,
    version: u32,
    release: String,
    bounds: Bounds,
    /// Whether its input has typed pointers, which llc 14 would otherwise be told to make opaque.
    pub(crate) is_typed: bool,
    /// By target and level. The options that we add to a command do not change its passes.
    pipelines: Arc<Mutex<Pipelines>>,
}

type Pipelines = FxHashMap<(&'static str, u8), Arc<[String]>>;

#[derive(Debug, thiserror::Error)]
pub enum LlcError {
    #[error("the command for llc is empty, or has an open quote")]
    NoCommand,
    #[error("cannot run `{program}`: {cause}")]
    CannotRun { program: String, cause: std::io::Error },
    #[error("`{command}` is not a command that runs llc: {why}")]
    NotLlc { command: String, why: String },
}

/// How a run ended. Each `message` is one line; `stderr` may name the pass and the function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done {
        output: Vec<u8>,
        stderr: String,
    },
    /// GlobalISel gave up on a function, and was not allowed to fall back.
    Declined {
        message: String,
        stderr: String,
    },
    /// llc reported an error in its input or options, or could not be started.
    Rejected {
        message: String,
        stderr: String,
    },
    Crashed {
        signal: i32,
        message: String,
        stderr: String,
    },
    Stopped {
        excess: Excess,
        stderr: String,
    },
}

impl Llc {
    /// `command` is split into words as a shell would, but no shell runs it. A run may take `seconds`.
    pub fn new(command: &str, seconds: u64) -> Result<Llc, LlcError> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.ok_or(LlcError::NoCommand)?;
        let bounds = Bounds { seconds, bytes: Some(MEMORY_BYTES), data_bytes: 0 };
        let (release, pipelines) = Default::default();
        let mut llc = Llc { words, version: 0, release, bounds, is_typed: false, pipelines };
        if let Some(why) = llc.refusal() {
            return Err(llc.not_llc(why));
        }
        let mut banner = llc.ask("--version")?;
        if !matches!(banner, Outcome::Done { .. }) && !banner.is_late() {
            // A build with a sanitizer reserves terabytes before it does anything.
            llc.bounds.bytes = None;
            banner = llc.ask("--version")?;
        }
        let banner = llc.answer(banner)?;
        let Some((release, version)) = release_in(&banner) else {
            return Err(llc.not_llc("with `--version` it prints no LLVM version"));
        };
        if !llc.answer(llc.ask("--help")?)?.contains("llvm system compiler") {
            return Err(llc.not_llc("it is another of LLVM's tools"));
        }
        (llc.version, llc.release) = (version, release.to_owned());
        // Wrong options are reported only when there is something to compile.
        match llc.run(Target::all()[0], Level::O2, &["-filetype=null"], "") {
            Outcome::Rejected { message, .. } if !message.contains("triple") => {
                Err(llc.not_llc(message))
            }
            _ => Ok(llc),
        }
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The whole version, such as `14.0.6`.
    pub fn release(&self) -> &str {
        &self.release
    }

    /// The same command with another limit on the processor time of a run.
    pub fn with_seconds(&self, seconds: u64) -> Llc {
        Llc { bounds: Bounds { seconds: seconds.max(1), ..self.bounds }, ..self.clone() }
    }

    /// The same command with room in its output for this much data.
    pub(crate) fn with_data(&self, data_bytes: u64) -> Llc {
        Llc { bounds: Bounds { data_bytes, ..self.bounds }, ..self.clone() }
    }

    /// The same command with the processor time of this many runs.
    pub(crate) fn with_time_of(&self, runs: u64) -> Llc {
        self.with_seconds(self.bounds.seconds.saturating_mul(runs))
    }

    /// The same command with the options of a test, which may change its passes.
    pub(crate) fn for_test(&self, options: &[String]) -> Llc {
        let options = Vec::from_iter(options.iter().map(String::as_str));
        Llc { pipelines: Arc::default(), ..self.with_options(&options) }
    }

    /// The names of the options that take free text, and not a number or one of a list of words.
    pub(crate) fn textual_options(&self) -> BTreeSet<String> {
        let help = self.ask("--help-hidden").and_then(|it| self.answer(it)).unwrap_or_default();
        let textual = |line: &str| {
            let (name, rest) = line.trim_start().strip_prefix('-')?.split_once("=<")?;
            let is_text = !name.contains(' ') && !PLAIN_VALUES.contains(&rest.split('>').next()?);
            is_text.then(|| name.trim_matches(['-', '[']).to_owned())
        };
        help.lines().filter_map(textual).collect()
    }

    /// The passes that llc says it runs, by the names that `-stop-after` takes.
    pub(crate) fn pipeline(&self, target: &Target, level: Level) -> Arc<[String]> {
        let ask = || {
            let outcome = self.run(target, level, &["-filetype=null", "-debug-pass=Arguments"], "");
            let lines =
                outcome.stderr().lines().filter_map(|it| it.strip_prefix("Pass Arguments:"));
            let words = lines.flat_map(str::split_whitespace);
            let legacy = Vec::from_iter(words.filter_map(|word| word.strip_prefix('-')));
            if !legacy.is_empty() {
                return legacy.into_iter().map(str::to_owned).collect();
            }
            match self.run(target, level, &["-filetype=null", "-print-pipeline-passes"], "") {
                Outcome::Done { output, .. } => names::listed(&String::from_utf8_lossy(&output)),
                _ => Arc::default(),
            }
        };
        let mut known = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry((target.name(), level as u8)).or_insert_with(ask).clone()
    }

    /// By request, or as AArch64's default at `-O0`.
    pub(crate) fn asks_for_global_isel(&self, target: &Target, level: Level) -> bool {
        let is_unoptimized = self.level().map_or(level == Level::O0, |stated| stated == "0");
        let is_default = target.family() == "aarch64" && is_unoptimized;
        self.switch("fast-isel") != Some(true) && self.switch("global-isel").unwrap_or(is_default)
    }

    /// The value of an option that the command states; empty if it has none.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options().rev().find_map(|(index, option)| match option.strip_prefix(name)? {
            "" => {
                let next = self.words.get(index + 1).filter(|next| !next.starts_with('-'));
                Some(next.map_or("", String::as_str))
            }
            rest => rest.strip_prefix('='),
        })
    }

    pub(crate) fn switch(&self, name: &str) -> Option<bool> {
        self.option(name).map(|value| !matches!(value, "0" | "false" | "False" | "FALSE"))
    }

    pub(crate) fn level(&self) -> Option<&str> {
        let level = self.options().rev().find_map(|(_, option)| option.strip_prefix('O'));
        level.map(|level| level.trim_start_matches('='))
    }

    fn options(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        let words = self.words.iter().enumerate().filter(|(_, word)| word.starts_with('-'));
        words.map(|(index, word)| (index, word.trim_start_matches('-')))
    }

    /// The words of a run, without its input and output. The command's own triple and level stand.
    pub fn command_line(&self, target: &Target, level: Level, extra: &[&str]) -> Vec<String> {
        let mut words = self.words.clone();
        if self.option("mtriple").is_none() {
            words.push(format!("-mtriple={}", target.triple()));
        }
        if self.level().is_none() {
            words.push(if level == Level::O0 { "-O0" } else { "-O2" }.to_owned());
        }
        if self.version == 14 && !self.is_typed && self.option("opaque-pointers").is_none() {
            words.push("-opaque-pointers".to_owned());
        }
        words.extend(extra.iter().map(|&word| word.to_owned()));
        words
    }

    /// Gives llc `input` on its standard input. Its output is what it writes to the standard output.
    pub fn run(&self, target: &Target, level: Level, extra: &[&str], input: &str) -> Outcome {
        self.run_admitted(target, level, extra, admitted(input))
    }

    /// As [`Llc::run`], for a file of MIR.
    pub(crate) fn run_on_mir(
        &self,
        target: &Target,
        level: Level,
        extra: &[&str],
        input: &str,
    ) -> Outcome {
        self.run_admitted(target, level, &[extra, &["-x=mir"]].concat(), admitted_mir(input))
    }

    fn run_admitted(
        &self,
        target: &Target,
        level: Level,
        extra: &[&str],
        input: Option<Cow<'_, str>>,
    ) -> Outcome {
        let Some(input) = input else {
            return Outcome::Rejected { message: READS_FILES.into(), stderr: String::new() };
        };
        match self.start(&self.command_line(target, level, extra), &input) {
            Ok(finished) => Outcome::of(finished),
            Err(error) => Outcome::Rejected { message: error.to_string(), stderr: String::new() },
        }
    }

    fn start(&self, words: &[String], input: &str) -> Result<Finished, LlcError> {
        let mut command = Command::new(&words[0]);
        // Putting names to a crash's stack takes seconds.
        command.args(&words[1..]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let failed = |cause| LlcError::CannotRun { program: words[0].clone(), cause };
        bounded::run(command, input.as_bytes(), self.bounds).map_err(failed)
    }

    fn ask(&self, option: &str) -> Result<Outcome, LlcError> {
        let mut words = self.words.clone();
        words.push(option.to_owned());
        Ok(Outcome::of(self.start(&words, "")?))
    }

    fn answer(&self, outcome: Outcome) -> Result<String, LlcError> {
        match outcome {
            Outcome::Done { output, .. } => Ok(String::from_utf8_lossy(&output).into_owned()),
            failure => Err(self.not_llc(failure)),
        }
    }

    fn not_llc(&self, why: impl ToString) -> LlcError {
        LlcError::NotLlc { command: self.words.join(" "), why: why.to_string() }
    }
}

impl Outcome {
    pub(super) fn of(Finished { status, excess, stdout, stderr }: Finished) -> Outcome {
        if let Some(excess) = excess {
            return Outcome::Stopped { excess, stderr };
        }
        if status.success() {
            return Outcome::Done { output: stdout, stderr };
        }
        let signal = bounded::ended_by(status);
        let is = |wanted: Signal| signal == Some(wanted.as_raw());
        let complaint = complaint(&stderr);
        let says = |phrases: &[&str]| {
            complaint.is_some_and(|line| phrases.iter().any(|phrase| line.contains(phrase)))
        };
        let message = complaint.map_or_else(|| format!("it ended with {status}"), str::to_owned);
        if is(Signal::XCPU) || is(Signal::KILL) {
            Outcome::Stopped { excess: Excess::Time, stderr }
        } else if says(&EXHAUSTIONS) {
            Outcome::Stopped { excess: Excess::Memory, stderr }
        } else if says(&["IO failure on output stream"]) {
            // A full disk is no fault of llc's.
            let message = crate::files::temporary_error(message).to_string();
            Outcome::Rejected { message, stderr: String::new() }
        } else if says(&REFUSALS) {
            Outcome::Declined { message, stderr }
        } else if let Some(signal) = signal {
            Outcome::Crashed { signal, message, stderr }
        } else {
            Outcome::Rejected { message, stderr }
        }
    }

    /// Whether the module was refused, by us or by llc's reader or verifier, before any function was compiled.
    pub fn is_unreadable(&self) -> bool {
        const MARKS: [&str; 4] =
            [": <stdin>:", "cannot be verified", "module is broken", "Broken module found"];
        let is_refusal = |line: &str| {
            MARKS.iter().any(|mark| line.contains(mark)) && !line.contains("in function")
        };
        match self {
            Outcome::Done { .. } => false,
            Outcome::Rejected { message, .. } if message == READS_FILES => true,
            _ => self.stderr().lines().any(is_refusal),
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self, Outcome::Done { .. })
    }

    pub(crate) fn is_late(&self) -> bool {
        matches!(self, Outcome::Stopped { excess: Excess::Time | Excess::Sleep(_), .. })
    }

    pub fn stderr(&self) -> &str {
        match self {
            Outcome::Done { stderr, .. }
            | Outcome::Declined { stderr, .. }
            | Outcome::Rejected { stderr, .. }
            | Outcome::Crashed { stderr, .. }
            | Outcome::Stopped { stderr, .. } => stderr,
        }
    }
}

/// The whole version and the major one, from what a tool of LLVM prints for `--version`.
pub(super) fn release_in(banner: &str) -> Option<(&str, u32)> {
    let release = banner.split_once("LLVM version ")?.1.lines().next()?.trim();
    Some((release, release.split('.').next()?.parse().ok()?))
}

/// The line in which llc says what went wrong.
fn complaint(stderr: &str) -> Option<&str> {
    const MARKS: [&str; 7] = [
        "LLVM ERROR: ",
        "Assertion `",
        "UNREACHABLE executed",
        "std::bad_alloc",
        "error: ",
        "Unknown command line argument",
        "option: ",
    ];
    let line = stderr.lines().find(|line| MARKS.iter().any(|mark| line.contains(mark)))?;
    Some(line.strip_prefix(MARKS[0]).unwrap_or(line))
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Outcome::Done { .. } => "it succeeded",
            Outcome::Declined { message, .. }
            | Outcome::Rejected { message, .. }
            | Outcome::Crashed { message, .. } => message,
            Outcome::Stopped { excess, .. } => return excess.fmt(f),
        })
    }
}
