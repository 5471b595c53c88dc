//! The comments with which a finding's file says how to see the fault again.
//!
//! Such a file may come from anyone, so what it names is read only inside its own folder.

use lockstep_codegen::{Level, Options, Target};
use lockstep_driver::files::{inside, write_report};
use lockstep_driver::llc::Llvm;
use lockstep_driver::{InputError, read_text, shell_line};
use std::path::{Path, PathBuf};

/// What the comment with the command starts with.
pub const REPLAY: &str = "; replay: ";
/// Starts a comment that names a copy of a file of rules, beside the finding.
const RULES: &str = "; copy of the rules: ";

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

pub fn replay_command(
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

/// The words of a file's replay command, from `verify` on.
pub fn replay_words(text: &str) -> Option<Vec<String>> {
    let command =
        text.lines().find_map(|line| line.strip_prefix(REPLAY)?.strip_prefix("lockstep "))?;
    shlex::split(command).filter(|words| words.first().is_some_and(|word| word == "verify"))
}

/// What a finding's file says of it in its first line.
pub(crate) fn headline_of(text: &str) -> Option<&str> {
    let (first, rest) = text.split_once('\n')?;
    first.strip_prefix("; ").filter(|_| rest.starts_with(REPLAY))
}

/// Puts the rules in the folder, each file named for its contents, and gives the comments that name them.
pub fn copy_rules(files: &[PathBuf], folder: &Path) -> Result<String, InputError> {
    let copy = |file: &PathBuf| {
        let text = read_text(file)?.1;
        let name = format!("{}.rules", &blake3::hash(text.as_bytes()).to_hex()[..16]);
        write_report(&folder.join(&name), &text)?;
        Ok(format!("\n{RULES}{name}\n"))
    };
    files.iter().map(copy).collect()
}

/// The files of rules for the finding at `path`, whose replay line names `named`: the copies that
/// it lists, or else those. The error says what to pass, unless all are in the finding's folder.
pub fn replay_rules(path: &Path, text: &str, named: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let absolute = std::path::absolute(path).ok().filter(|_| path != Path::new("-"));
    let folder = absolute.as_deref().and_then(Path::parent);
    let find = |file: &Path| inside(folder?, &folder?.join(file)).or_else(|| inside(folder?, file));
    let copies = text.lines().filter_map(|line| line.strip_prefix(RULES));
    let copies: Option<Vec<PathBuf>> = copies.map(|name| find(name.as_ref())).collect();
    let copies = copies.filter(|copies| copies.len() == named.len());
    copies.or_else(|| named.iter().map(|file| find(file)).collect()).ok_or_else(|| {
        let words = named.iter().flat_map(|it| ["--rules".into(), it.display().to_string()]);
        format!(
            "the replay line names rules that are not in this file's folder; a file cannot make \
             Lockstep read elsewhere, so if you trust the name, pass {}",
            shell_line(&Vec::from_iter(words))
        )
    })
}
