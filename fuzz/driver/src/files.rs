//! Finds the user's files, and writes ours so that no reader sees half of one.

use crate::InputError;
use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

/// Replaces each folder with the `.ll`, `.bc` and `.mir` files below it, in order of name. A folder with
/// none is an error, since checking it would show nothing.
pub fn expand_folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>, InputError> {
    let mut files = Vec::new();
    for path in paths {
        let found = files_of(path)?;
        // An error quotes its line, so a link must not make us read a file of another kind.
        let is_disguised = |file: &&PathBuf| {
            *file != path
                && !file.canonicalize().is_ok_and(|real| is_case(&real) && real.is_file())
                && inside(path, file).is_none()
        };
        if let Some(file) = found.iter().find(is_disguised) {
            let reason = "this leads to no plain .ll or .mir file; name it on the command line";
            return Err(InputError::in_file(file.display(), reason));
        }
        files.extend(found);
    }
    Ok(files)
}

/// The file itself, or the cases below a folder.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    walk(path, &mut BTreeSet::new(), &mut files)?;
    let none =
        InputError::in_file(path.display(), "the folder has no .ll or .mir file, and no .bc");
    if files.is_empty() { Err(none) } else { Ok(files) }
}

/// Where `path` leads, if that is a plain file below `folder`.
pub fn inside(folder: &Path, path: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    path.canonicalize().ok().filter(|real| real.starts_with(folder) && real.is_file())
}

/// Bitcode beside text of the same name is taken to be made from it.
fn is_case(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension == "ll"
        || extension == "mir"
        || extension == "bc" && !path.with_extension("ll").exists()
}

/// Hidden files and folders, which include locks and resource forks, and what editors put beside a file.
fn is_hidden_or_backup(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    matches!(name, [b'.', ..] | [b'~', b'$', ..] | [b'#', .., b'#'] | [.., b'~'])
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
    for path in entries.into_iter().filter(|path| !is_hidden_or_backup(path)) {
        if path.is_dir() {
            walk(&path, seen, files)?;
        } else if is_case(&path) {
            files.push(path);
        }
    }
    Ok(())
}

/// Held for reading while a file is written under its temporary name.
static WRITING: RwLock<()> = RwLock::new(());

/// Afterwards the file has all of `bytes`, or is as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), InputError> {
    // A device or a pipe must be written to, not replaced.
    let written = if path.metadata().is_ok_and(|found| !found.is_file()) {
        fs::write(path, bytes)
    } else {
        replace(&path.canonicalize().unwrap_or(path.into()), bytes)
    };
    written.map_err(|error| cannot_write(path, error))
}

/// As [`write_atomically`], for a name that we chose: a link of that name is replaced, not followed.
pub fn write_report(path: &Path, text: impl AsRef<[u8]>) -> Result<(), InputError> {
    replace(path, text.as_ref()).map_err(|error| cannot_write(path, error))
}

pub fn cannot_write(path: &Path, error: io::Error) -> InputError {
    InputError::in_file(path.display(), format!("cannot write: {error}"))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (path, _writing) = (std::path::absolute(path)?, WRITING.read());
    let folder = path.parent().unwrap_or(&path);
    folder.metadata()?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Names the folder, which the user may never have thought of.
pub fn temporary_error(error: impl std::fmt::Display) -> io::Error {
    let folder = std::env::temp_dir();
    let folder = folder.display();
    io::Error::other(format!("the temporary folder {folder} (set by TMPDIR) is unusable: {error}"))
}

pub fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(temporary_error)
}

/// A file or a folder that goes when this is dropped, or at [`finish_writing`].
pub struct Scratch(PathBuf);

fn scratches() -> MutexGuard<'static, Vec<PathBuf>> {
    static SCRATCHES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    SCRATCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scratch {
    pub fn folder() -> io::Result<Scratch> {
        Ok(Scratch::of(tempfile::tempdir().map_err(temporary_error)?.keep()))
    }

    /// Fails if the name is taken.
    pub fn file(path: PathBuf) -> io::Result<Scratch> {
        File::create_new(&path).map(|_| Scratch::of(path))
    }

    fn of(path: PathBuf) -> Scratch {
        scratches().push(path.clone());
        Scratch(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        scratches().extract_if(.., |path| *path == self.0).for_each(remove);
    }
}

/// What is left behind does no harm.
fn remove(path: PathBuf) {
    fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok();
}

/// For the end of the process: waits for the writes that are under way, lets no other begin, and
/// removes our temporary files.
pub fn finish_writing() {
    std::mem::forget(WRITING.write());
    scratches().drain(..).for_each(remove);
}
