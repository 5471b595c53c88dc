//! Answers by formula, shared between threads and kept between runs.
//!
//! A folder holds only keys: of unsatisfiable formulas, and of efforts that were in vain. A key is
//! a 128-bit hash of the formula, of the source code that gives it meaning and decides it, and of
//! Z3's version. So damaged, stale or foreign bytes are keys that nothing asks for. Files are
//! written whole under another name and then renamed, so processes need no lock.

use super::{Answer, Decision, Effort, solver_error};
use crate::term::Formula;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, fs};

/// The build script takes the fingerprint, of all of this crate and of the IR's.
static VERSION: LazyLock<blake3::Hash> = LazyLock::new(|| {
    let parts = [env!("CARGO_PKG_VERSION"), z3::full_version(), env!("SOURCE_FINGERPRINT")];
    blake3::hash(parts.join("\n").as_bytes())
});

const EXTENSION: &str = "proofs";

/// When a folder has this many files, saving replaces them with one.
const MAX_FILES: usize = 16;

/// A larger file is not read, and so not written.
const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Key([u8; 16]);

impl Key {
    pub fn new(formula: &Formula, bound: &[usize]) -> Key {
        let mut bytes = formula.encode();
        bytes.extend(bound.iter().chain([&bound.len()]).flat_map(|&n| (n as u32).to_le_bytes()));
        Key::of(&bytes)
    }

    /// Says that this effort did not decide the formula. No formula's bytes end as these do.
    fn in_vain(self, effort: Effort) -> Key {
        Key::of(&[&self.0[..], &effort.0.to_le_bytes()[..], &[u8::MAX; 4]].concat())
    }

    fn of(bytes: &[u8]) -> Key {
        let hash = blake3::keyed_hash(VERSION.as_bytes(), bytes);
        Key(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// A thread that finds an answer being worked out waits for it.
type Answers = FxHashMap<(Key, Effort), Arc<OnceLock<Decision>>>;

/// The answers so far, for any number of threads to share.
#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// The files that were read, and what they held.
    files: Vec<PathBuf>,
    stored: FxHashSet<Key>,
    answers: Mutex<Answers>,
}

impl Cache {
    /// A cache that lasts until it is dropped.
    pub fn in_memory() -> Cache {
        Cache::default()
    }

    /// A cache that starts with the proofs in `folder`. A missing or damaged one costs only time.
    pub fn open(folder: &Path) -> Cache {
        let folder = folder.join(Key::of(&[]).to_string());
        let mut cache = Cache::default();
        for path in fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if let Some(bytes) = read_proofs(&path) {
                cache.stored.extend(bytes.as_chunks().0.iter().copied().map(Key));
                cache.files.push(path);
            }
        }
        Cache { folder: Some(folder), ..cache }
    }

    /// Adds the new proofs to the folder, if there is one. Other processes may be using it, and
    /// other threads may be solving: it waits for none of them, and may be called again.
    pub fn save(&self) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let mut keys: Vec<Key> = (self.answers().iter())
            .filter_map(|(&(key, effort), answer)| match answer.get()? {
                Answer::Unsatisfiable => Some(key),
                // After an error, a query that seems too hard may only have been unlucky.
                Answer::Unknown(_) => solver_error().is_none().then(|| key.in_vain(effort)),
                Answer::Satisfiable(_) => None,
            })
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        let replaced = if self.files.len() < MAX_FILES { &[][..] } else { &self.files };
        if !replaced.is_empty() {
            keys.extend(&self.stored);
        }
        keys.truncate(MAX_FILE_BYTES / size_of::<Key>());
        keys.sort_unstable();
        let bytes: Vec<u8> = keys.iter().flat_map(|key| key.0).collect();
        let path = folder.join(format!("{}.{EXTENSION}", Key::of(&bytes)));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&bytes)?;
        file.persist(&path)?;
        for old in replaced.iter().filter(|&old| *old != path) {
            // Another process may have removed it first.
            _ = fs::remove_file(old);
        }
        Ok(())
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn answer(
        &self,
        key: Key,
        effort: Effort,
        decide: impl FnOnce() -> Decision,
    ) -> Decision {
        if self.stored.contains(&key) {
            return Answer::Unsatisfiable;
        }
        if !self.stored.is_empty() && self.stored.contains(&key.in_vain(effort)) {
            return Answer::gave_up();
        }
        let answer = Arc::clone(self.answers().entry((key, effort)).or_default());
        answer.get_or_init(decide).clone()
    }
}

fn read_proofs(path: &Path) -> Option<Vec<u8>> {
    let metadata = fs::metadata(path).ok()?;
    let ours = path.extension()? == EXTENSION && metadata.is_file();
    (ours && metadata.len() <= MAX_FILE_BYTES as u64).then(|| fs::read(path).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prove(cache: &Cache, number: u8) {
        cache.answer(Key::of(&[number]), Effort(1), || Answer::Unsatisfiable);
    }

    fn knows(cache: &Cache, number: u8) -> bool {
        cache.answer(Key::of(&[number]), Effort(1), || Answer::Satisfiable(Vec::new()))
            == Answer::Unsatisfiable
    }

    #[test]
    fn caches_that_are_open_together_keep_each_others_proofs() {
        let folder = tempfile::tempdir().unwrap();
        for round in 0..20 {
            let pair = [Cache::open(folder.path()), Cache::open(folder.path())];
            for (cache, number) in pair.iter().zip(2 * round..) {
                prove(cache, number);
                assert!(!knows(cache, 200));
                cache.save().unwrap();
            }
        }
        let cache = Cache::open(folder.path());
        assert!((0..40).all(|number| knows(&cache, number)));
        assert!(!knows(&cache, 200));
        assert!(cache.files.len() <= MAX_FILES + 1);
    }

    #[test]
    fn an_effort_that_was_in_vain_is_not_repeated_but_a_greater_one_is_made() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Key::of(&[1]));
        let cache = Cache::open(folder.path());
        cache.answer(key, Effort(1), Answer::gave_up);
        cache.save().unwrap();
        let cache = Cache::open(folder.path());
        assert_eq!(cache.answer(key, Effort(1), || unreachable!()), Answer::gave_up());
        assert_eq!(cache.answer(key, Effort(2), || Answer::Unsatisfiable), Answer::Unsatisfiable);
    }

    #[test]
    fn damage_loses_proofs_and_adds_none() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path());
        (0..3).for_each(|number| prove(&cache, number));
        cache.save().unwrap();
        let file = Cache::open(folder.path()).files.remove(0);
        let mut bytes = fs::read(&file).unwrap();
        bytes[0] ^= 1;
        fs::write(&file, &bytes[..40]).unwrap();
        fs::write(file.with_file_name("foreign.proofs"), "something else entirely").unwrap();
        fs::create_dir(file.with_file_name("folder.proofs")).unwrap();
        let cache = Cache::open(folder.path());
        assert_eq!((0..=255).filter(|&number| knows(&cache, number)).count(), 1);
    }
}
