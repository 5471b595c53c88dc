//! Corpus files, outside tools, and reading a file of either language.

use crate::toy;
use lockstep_ir::{Diagnostic, llvm, mir};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn corpus(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpus").join(path)
}

/// The path and text of each `.ll` and `.mir` file in a folder of the corpus.
pub fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = corpus(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        entries.filter(|path| is_mir(path) || path.extension() == Some("ll".as_ref())).collect();
    paths.sort();
    assert!(!paths.is_empty(), "corpus/{folder} is empty");
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

pub fn is_mir(path: &Path) -> bool {
    path.extension() == Some("mir".as_ref())
}

/// Reads `text` in the language of `path`, and prints it with its run lines.
pub fn reprint(path: &Path, text: &str) -> Result<String, Diagnostic> {
    if is_mir(path) {
        return Ok(mir::parse(text, &toy::ISA)?.to_string());
    }
    let module = llvm::parse(text)?;
    llvm::check(&module).unwrap_or_else(|error| panic!("{error}, yet the reader took:\n{text}"));
    let runs: String =
        llvm::run_lines(text, &module)?.iter().map(|run| format!("{run}\n")).collect();
    Ok(format!("{module}{runs}"))
}

/// As [`reprint`], for valid text. It checks that the printed text prints as itself.
pub fn round_trip(path: &Path, text: &str) -> String {
    let print = |text| {
        reprint(path, text)
            .unwrap_or_else(|error| panic!("{}", error.render(&path.to_string_lossy(), text)))
    };
    let printed = print(text);
    assert_eq!(print(&printed), printed, "{}", path.display());
    printed
}

/// Runs a command on `input`, and gives its output or its errors.
pub fn tool(command: &str, input: &str) -> Result<String, String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).stdin(file).output();
    let output = output.unwrap_or_else(|error| panic!("`{command}`: {error}; run ci/setup"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub fn assemble(text: &str) -> Result<String, String> {
    tool("llvm-as-22 --disable-output", text)
}
