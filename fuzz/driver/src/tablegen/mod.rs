//! Reads GlobalISel's combine rules from TableGen, and puts each into our rule language.
//!
//! `llvm-tblgen` does the reading, and we take its records as JSON. A combine becomes one rule for each
//! way that it can match. Whatever has no exact counterpart is a stated reason, never dropped.

mod code;
mod patterns;
mod records;
mod spelling;
mod translate;
mod validity;

use crate::llc::bounded::{self, Bounds};
use crate::{InputError, read_text};
use lockstep_codegen::rules::Rule;
use records::Records;
use std::path::{Path, PathBuf};
use std::process::Command;

const BOUNDS: Bounds = Bounds { seconds: 300, bytes: None, data_bytes: 896 << 20 };
const TARGET: &str = "llvm/Target/Target.td";
const COMBINES: &str = "llvm/Target/GlobalISel/Combine.td";

pub struct Tablegen {
    /// It is split into words as a shell would, but no shell runs it.
    pub command: String,
    pub includes: Vec<PathBuf>,
    /// Whether what a rule builds gets the flags of the root that it matched.
    pub inherits_flags: bool,
}

/// One `GICombineRule`.
pub struct Combine {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub cases: Vec<Case>,
    /// Those that it has besides if what it builds gets the flags of its root.
    pub inheriting: Vec<Case>,
    /// Why the cases are not the whole of it.
    pub gap: Option<String>,
}

/// One way in which a combine can match.
pub struct Case {
    pub text: String,
    pub rule: Rule,
    /// A condition of the combine that the rule lacks, so that a counterexample may not be one.
    pub unknown_guard: Option<String>,
    /// Why a proof of the rule would not cover all that the combine does.
    pub shortfall: Option<String>,
}

pub fn is_tablegen(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("td"))
}

impl Tablegen {
    /// The file's combines, in its order. Those of LLVM's `Combine.td` are left out if the file only
    /// builds on that, unless they are among the `wanted`.
    pub fn read(&self, path: &Path, wanted: &[String]) -> Result<Vec<Combine>, InputError> {
        let (name, text) = read_text(path)?;
        let fail = |why: String| InputError::in_file(&name, why);
        let records = Records::parse(&self.dump(path, &text).map_err(fail)?)
            .map_err(|why| fail(format!("`{}` gave no JSON of TableGen: {why}", self.command)))?;
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        let combine = |(key, record): (&String, &records::Record)| {
            let (file, line) = record.place(&own);
            let (cases, gap) = translate::cases(&records, key, record, self.inherits_flags);
            let file = if file == own || file.is_empty() { name.clone() } else { file.into() };
            let mut inheriting = translate::cases(&records, key, record, true).0;
            inheriting.retain(|it| cases.iter().all(|own| own.text != it.text));
            Combine { name: key.clone(), file, line, cases, inheriting, gap }
        };
        let mut all = Vec::from_iter(records.combines().map(combine));
        let is_stock = |it: &Combine| it.file != name && it.file == "Combine.td";
        if !all.iter().all(is_stock) || !text.contains("Combine.td") {
            all.retain(|it| !is_stock(it) || wanted.contains(&it.name));
        }
        all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        Ok(all)
    }

    /// LLVM's files have no guards against being included twice, so what the file includes itself
    /// must not be put before it.
    fn dump(&self, path: &Path, text: &str) -> Result<Vec<u8>, String> {
        let has = |start: &str, part: &str| {
            text.lines().any(|line| line.trim_start().starts_with(start) && line.contains(part))
        };
        let before: &[&str] = match has("include", "Combine.td") || has("class GICombineRule<", "")
        {
            _ if has("include", "/Target.td") => &[],
            true => &[TARGET],
            false => &[TARGET, COMBINES],
        };
        let mut outcome = self.run(before, path);
        for count in (0..before.len()).rev() {
            if outcome.as_ref().is_err_and(|why| why.contains("already")) {
                outcome = self.run(&before[..count], path).or(outcome);
            }
        }
        outcome
    }

    fn run(&self, before: &[&str], path: &Path) -> Result<Vec<u8>, String> {
        let words = shlex::split(&self.command).filter(|words| !words.is_empty());
        let words = words.ok_or("the command for llvm-tblgen is empty, or has an open quote")?;
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let quoted = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        let files = before.iter().copied().chain([&*quoted]);
        let input = String::from_iter(files.map(|file| format!("include \"{file}\"\n")));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg("--dump-json");
        for folder in self.includes.iter().map(PathBuf::as_path).chain(path.parent()) {
            command.arg("-I").arg(folder);
        }
        let done = bounded::run(command, input.as_bytes(), BOUNDS).map_err(|error| {
            format!("cannot run `{}`: {error}; name it with --tblgen", words[0])
        })?;
        if let Some(excess) = done.excess {
            return Err(format!("`{}` was stopped: {excess}", self.command));
        }
        if done.status.success() {
            return Ok(done.stdout);
        }
        let said = done.stderr.lines().skip_while(|line| line.starts_with("Included from"));
        let said = Vec::from_iter(said.take(3)).join("\n");
        let advice = match said.contains("include file") {
            true => "\nname the folder that holds `llvm/Target` with -I",
            false => "",
        };
        Err(format!("`{}` failed ({}):\n{said}{advice}", self.command, done.status))
    }
}
