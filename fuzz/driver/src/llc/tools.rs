//! Finds and runs LLVM's other programs.

use super::Outcome;
use super::bounded::{self, Bounds};
use super::process::MEMORY_BYTES;
use crate::files::{Scratch, temporary_error};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;

const BOUNDS: Bounds = Bounds { seconds: 120, bytes: Some(MEMORY_BYTES), data_bytes: 0 };
const LINKER: &str = "ld.lld";

/// Those beside the program of llc's command come first.
pub(super) fn candidates(tool: &str, llc: Option<&str>) -> Vec<PathBuf> {
    [llc.map(|it| beside(tool, it)).unwrap_or_default(), on_path(tool)].concat()
}

/// One relocatable object with all that these have.
pub fn combine_objects(objects: &[Vec<u8>], llc: &str) -> Result<Vec<u8>, String> {
    let linker = candidates(LINKER, Some(llc)).into_iter().next();
    let linker = linker.ok_or(format!("there is no {LINKER} beside llc or on the PATH"))?;
    let folder = Scratch::folder().map_err(|it| it.to_string())?;
    let mut words = ["-r", "-o", "-"].map(String::from).to_vec();
    for (index, object) in objects.iter().enumerate() {
        let path = folder.path().join(format!("{index}.o"));
        std::fs::write(&path, object).map_err(|it| temporary_error(it).to_string())?;
        words.push(path.display().to_string());
    }
    run(&linker, &Vec::from_iter(words.iter().map(String::as_str)), &[])
}

pub(super) fn run(tool: &Path, options: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(tool);
    command.args(options).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    match Outcome::of(bounded::run(command, input, BOUNDS).map_err(|it| it.to_string())?) {
        Outcome::Done { output, .. } => Ok(output),
        failure => Err(failure.to_string().rsplit("error: ").next().unwrap_or_default().into()),
    }
}

/// An empty entry would mean the current folder, which may be the input's.
fn path_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|it| !it.as_os_str().is_empty()).collect()
}

/// `llvm-dis-22` for `llc-22`, in its folder, and the like where a link leads.
fn beside(tool: &str, command: &str) -> Vec<PathBuf> {
    let program = shlex::split(command).unwrap_or_default().into_iter().next().unwrap_or_default();
    let found = match program.contains('/') {
        true => Some(PathBuf::from(program)),
        false => path_folders().into_iter().map(|it| it.join(&program)).find(|it| it.is_file()),
    };
    let real = found.as_ref().and_then(|it| it.canonicalize().ok());
    let sibling = |llc: PathBuf| {
        let suffix = llc.file_name()?.to_str()?.strip_prefix("llc")?;
        Some(llc.with_file_name(format!("{tool}{suffix}"))).filter(|it| it.is_file())
    };
    found.into_iter().chain(real).filter_map(sibling).collect()
}

/// The plain name first, and then those with a version, from the newest down.
fn on_path(tool: &str) -> Vec<PathBuf> {
    let entries =
        path_folders().into_iter().filter_map(|it| it.read_dir().ok()).flatten().flatten();
    let ranked = entries.filter_map(|entry| {
        let rank = match entry.file_name().to_str()?.strip_prefix(tool)? {
            "" => u32::MAX,
            suffix => suffix.strip_prefix('-')?.parse().ok()?,
        };
        Some((Reverse(rank), entry.path()))
    });
    let mut all = Vec::from_iter(ranked);
    all.sort_by_key(|it| it.0);
    all.dedup_by_key(|it| it.0);
    all.into_iter().map(|it| it.1).collect()
}
