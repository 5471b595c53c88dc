//! The validator as its users see it.

mod compiled;
mod composition;
mod concrete;
mod edits;
mod exhaustive;
mod functions;
mod translation;

use std::path::{Path, PathBuf};

/// The path and text of each file in a folder of the corpus.
fn corpus(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}
mod undef;
