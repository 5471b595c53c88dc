//! Remembers that the runs of an object agreed, so that an unchanged file is not run again.
//!
//! Runs are decided by this program, the user's text, the object, the target, the functions and
//! the inputs. A key is a hash of all six, and names a file. The file starts with a hash of its key
//! and its report, so a damaged, misplaced or foreign one is passed over. Runs that found a fault
//! are never kept.

use crate::case::Unit;
use crate::files::write_atomically;
use crate::{Case, Inputs, Report};
use blake3::{Hash, Hasher};
use lockstep_ir::llvm::FuncId;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

/// Beyond this many reports, the oldest go.
const MAX_FILES: usize = 10_000;
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct RunCache {
    folder: PathBuf,
    program: Hash,
}

/// On the runs of each function, or with none on the object as a whole.
pub(crate) type Reports = Vec<(Option<FuncId>, Report)>;

/// The place of one report.
pub(crate) struct Entry {
    path: PathBuf,
    key: Hash,
}

impl RunCache {
    /// Keeps its files below `folder`. `None` if this program cannot read itself.
    pub fn open(folder: &Path) -> Option<RunCache> {
        let program = File::open("/proc/self/exe").ok()?;
        let program = Hasher::new().update_reader(program).ok()?.finalize();
        Some(RunCache { folder: folder.join("runs"), program })
    }

    /// `None` for a case that does not come with its text.
    pub(crate) fn entry(
        &self,
        case: &Case<'_>,
        object: &[u8],
        units: &[Unit<'_>],
        inputs: Inputs,
    ) -> Option<Entry> {
        let Inputs { seed, count, search } = inputs;
        let seed = case.input_seed.unwrap_or(seed);
        let proved = Vec::from_iter(units.iter().map(|unit| unit.is_proved));
        let settings = format!("{} {seed} {count} {search} {proved:?}", case.target.name());
        let names = units.iter().map(|unit| unit.name.as_bytes());
        let mut hasher = Hasher::new_keyed(self.program.as_bytes());
        for part in [case.text?.as_bytes(), object, settings.as_bytes()].into_iter().chain(names) {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        let key = hasher.finalize();
        Some(Entry { path: self.folder.join(&key.to_hex()[..32]), key })
    }

    /// Removes the oldest reports if there are too many. Other processes may be doing the same.
    pub fn trim(&self) {
        let mut files = Vec::from_iter(fs::read_dir(&self.folder).into_iter().flatten().flatten());
        files.retain(|file| file.file_name().to_str().is_some_and(is_key));
        if files.len() > MAX_FILES {
            files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
            let old = &files[..files.len() - MAX_FILES / 2];
            old.iter().for_each(|file| _ = fs::remove_file(file.path()));
        }
    }
}

fn is_key(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Entry {
    pub fn recall(&self) -> Option<Reports> {
        self.path.is_file().then_some(())?;
        let mut bytes = Vec::new();
        File::open(&self.path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let (seal, report) = bytes.split_first_chunk()?;
        let numbered: Vec<(Option<u32>, Report)> =
            (self.seal(report) == *seal).then(|| serde_json::from_slice(report).ok())??;
        Some(numbered.into_iter().map(|(id, it)| (id.map(FuncId::from_u32), it)).collect())
    }

    /// A report that cannot be kept costs only time.
    pub fn remember(&self, reports: &Reports) {
        let numbered = reports.iter().map(|(id, report)| (id.map(FuncId::as_u32), report));
        if reports.iter().all(|(_, report)| report.findings.is_empty())
            && let Ok(report) = serde_json::to_vec(&Vec::from_iter(numbered))
            && self.path.parent().is_some_and(|folder| fs::create_dir_all(folder).is_ok())
        {
            _ = write_atomically(
                &self.path,
                &[&self.seal(&report).as_bytes()[..], &report].concat(),
            );
        }
    }

    fn seal(&self, report: &[u8]) -> Hash {
        blake3::keyed_hash(self.key.as_bytes(), report)
    }
}
