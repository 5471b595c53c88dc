//! Writes a generated program as a file that needs no generator: IR, run line and command.

use crate::Finding;
use crate::generator::Program;
use crate::llc::Llvm;
use lockstep_codegen::{Level, Options, Target};
use std::path::{Path, PathBuf};

/// What the comment with the command starts with.
const REPLAY: &str = "; replay: ";

/// The command-line options that give `options`.
fn option_words(options: &Options) -> Vec<String> {
    let mut words = vec![if options.level == Level::O0 { "-O0" } else { "-O2" }.to_owned()];
    let switches = [
        ("--no-canonicalize", !options.canonicalize),
        ("--check-fixed-point", options.check_fixed_point),
    ];
    words.extend(switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| name.to_owned()));
    let numbers = [
        ("--step-limit", options.step_limit),
        ("--shuffle", options.shuffle),
        ("--registers", options.registers.map(u64::from)),
        ("--branch-range", options.branch_range.map(u64::from)),
    ];
    words.extend(
        numbers
            .into_iter()
            .filter_map(|(name, value)| Some([name.to_owned(), value?.to_string()]))
            .flatten(),
    );
    if !options.disabled_rules.is_empty() {
        words.extend(["--disable-rule".to_owned(), options.disabled_rules.join(",")]);
    }
    words
}

pub(crate) fn replay_command(
    path: &Path,
    target: &Target,
    options: &Options,
    rule_files: &[PathBuf],
    llvm: Option<&Llvm>,
    seed: u64,
) -> String {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut words = vec![
        "lockstep".into(),
        "verify".into(),
        text(path),
        "--target".into(),
        target.name().into(),
    ];
    words.extend(option_words(options));
    match llvm {
        Some(llvm) => words.extend(llvm.option_words()),
        None => words.extend(rule_files.iter().flat_map(|file| ["--rules".into(), text(file)])),
    }
    words.extend(["--seed".into(), seed.to_string()]);
    shell_line(&words)
}

/// The words as a shell must be given them.
pub(crate) fn shell_line(words: &[String]) -> String {
    shlex::Quoter::new()
        .allow_nul(true)
        .join(words.iter().map(String::as_str))
        .expect("only a nul cannot be quoted")
}

/// The words of a file's replay command, from `verify` on.
pub fn replay_words(text: &str) -> Option<Vec<String>> {
    let command =
        text.lines().find_map(|line| line.strip_prefix(REPLAY)?.strip_prefix("lockstep "))?;
    shlex::split(command).filter(|words| words.first().is_some_and(|word| word == "verify"))
}

impl Program {
    /// The command that checks this program as a campaign does, once it is saved at `path`.
    pub fn replay_command(
        &self,
        path: &Path,
        rule_files: &[PathBuf],
        llvm: Option<&Llvm>,
    ) -> String {
        replay_command(path, self.target, &self.options, rule_files, llvm, self.input_seed)
    }

    pub fn file(&self, replay_command: &str, finding: Option<&Finding>) -> String {
        let mut module = self.module.clone();
        module.triple = Some(self.target.triple().into());
        let headline = finding.map(|finding| format!("; {}", finding.headline()));
        let run_line = finding.and_then(|finding| finding.run_line.clone());
        let comments = [headline, Some(format!("{REPLAY}{replay_command}")), run_line];
        let header: String =
            comments.iter().flatten().map(|line| line.replace(['\n', '\r'], " ") + "\n").collect();
        format!("{header}\n{module}")
    }
}
