//! Finds the user's files, and writes ours so that no reader sees half of one.

use crate::InputError;
use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Replaces each folder with the `.ll` and `.mir` files below it, in order of name. A folder with
/// none is an error, since checking it would show nothing.
pub fn expand_folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>, InputError> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        if path.is_dir() {
            walk(path, &mut BTreeSet::new(), &mut files)?;
        } else {
            files.push(path.clone());
        }
        if files.len() == before {
            return Err(InputError::in_file(path.display(), "the folder has no .ll or .mir file"));
        }
    }
    Ok(files)
}

/// `seen` stops a symbolic link from leading round in a circle.
fn walk(
    folder: &Path,
    seen: &mut BTreeSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), InputError> {
    let failed = |error: io::Error| InputError::in_file(folder.display(), error);
    if !seen.insert(folder.canonicalize().map_err(failed)?) {
        return Ok(());
    }
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let entries: BTreeSet<PathBuf> = entries.map_err(failed)?;
    for path in entries {
        if path.is_dir() {
            walk(&path, seen, files)?;
        } else if path.extension().is_some_and(|extension| extension == "ll" || extension == "mir")
        {
            files.push(path);
        }
    }
    Ok(())
}

/// Afterwards the file has all of `bytes`, or is as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), InputError> {
    let write = || {
        // A device or a pipe must be written to, not replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        folder.metadata()?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| InputError::in_file(path.display(), format!("cannot write: {error}")))
}
