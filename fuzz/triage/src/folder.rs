//! A folder of findings, which any number of commands may fill, at once or in turn.
//!
//! A command writes and removes a finding's files only under a name that it has claimed, and it can
//! claim only a name that no file has. The index is made from what the folder holds.

use crate::diagnosis::Diagnosis;
use crate::entry::{Entry, Groups};
use crate::replay::headline_of;
use crate::{markdown, page};
use lockstep_driver::files::{Scratch, cannot_write, write_report};
use lockstep_driver::{Coverage, InputError};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 5] = ["ll", "min.ll", "md", "json", "html"];
/// Both forms of the index have it.
const INDEX_TITLE: &str = "Lockstep findings";

/// The sole right to the files of one name, until it is dropped.
pub struct Claim {
    folder: PathBuf,
    wanted: String,
    number: u64,
    _marker: Scratch,
}

fn numbered(wanted: &str, number: u64) -> String {
    if number == 1 { wanted.into() } else { format!("{wanted}-{number}") }
}

fn marker(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!(".{name}.claim"))
}

fn files(folder: &Path, name: &str) -> [PathBuf; 5] {
    EXTENSIONS.map(|extension| folder.join(format!("{name}.{extension}")))
}

/// `None` unless it is a plain file of text, and no link.
fn read(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|it| it.is_file())?;
    fs::read_to_string(path).ok()
}

impl Claim {
    /// The first free name of `wanted`, `wanted-2` and so on. Makes the folder if need be.
    pub fn new(folder: &Path, wanted: &str) -> Result<Claim, InputError> {
        let failed = |error| cannot_write(folder, error);
        fs::create_dir_all(folder).map_err(failed)?;
        let mut number = 0;
        loop {
            number += 1;
            let name = numbered(wanted, number);
            let is_free = || files(folder, &name).iter().all(|it| it.symlink_metadata().is_err());
            // The owner of a marker may have written its files and left, since the first look.
            match is_free().then(|| Scratch::file(marker(folder, &name))) {
                Some(Ok(_marker)) if is_free() => {
                    return Ok(Claim {
                        folder: folder.into(),
                        wanted: wanted.into(),
                        number,
                        _marker,
                    });
                }
                Some(Err(error)) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(failed(error));
                }
                _ => {}
            }
        }
    }

    pub fn name(&self) -> String {
        numbered(&self.wanted, self.number)
    }

    /// What is left behind does no harm.
    pub fn discard(self) {
        files(&self.folder, &self.name()).iter().for_each(|file| _ = fs::remove_file(file));
    }

    /// Gives the name under which the finding stays. If a finished one says all that this one does,
    /// as when a command is repeated, that is its name, and the copy goes.
    pub fn settle(self) -> String {
        let (folder, own) = (&self.folder, self.name());
        let texts = files(folder, &own).map(|file| read(&file));
        let is_same = |name: &String| {
            let mut pairs = texts.iter().zip(files(folder, name));
            marker(folder, name).symlink_metadata().is_err()
                && pairs.all(|(text, file)| {
                    text.as_ref().is_none_or(|text| Some(text.replace(&own, name)) == read(&file))
                })
        };
        match (1..self.number).map(|number| numbered(&self.wanted, number)).find(is_same) {
            Some(earlier) => {
                self.discard();
                earlier
            }
            None => own,
        }
    }
}

/// Writes `index.html` and `summary.md` for every finding in the folder, and adds the causes of an
/// llc's to `causes.txt`. `coverage` is that of the command that writes.
pub fn write_index(folder: &Path, coverage: Coverage) -> Result<(), InputError> {
    let locked = || -> io::Result<_> {
        let lock = File::open(folder)?;
        // Where the file system has no locks, the last to write still sees nearly everything.
        lock.lock().ok();
        let names = fs::read_dir(folder)?.flatten().map(|it| it.file_name());
        Ok((lock, BTreeSet::from_iter(names.filter_map(|it| it.into_string().ok()))))
    };
    let (_lock, names) = locked().map_err(|error| cannot_write(folder, error))?;
    let stems = BTreeSet::from_iter(names.iter().filter_map(|name| {
        name.strip_suffix(".min.ll").or(name.strip_suffix(".ll")).or(name.strip_suffix(".json"))
    }));
    let (mut entries, mut untriaged) = (Vec::new(), Vec::new());
    for stem in stems {
        let [program, reduced, _, json, _] = files(folder, stem);
        match entry_in(&json) {
            Some(entry) => entries.push(entry),
            None => untriaged.extend([reduced, program].iter().find_map(|file| {
                Some(format!("{}: {}", file.file_name()?.display(), headline_of(&read(file)?)?))
            })),
        }
    }
    add_causes(&folder.join("causes.txt"), &entries)?;
    let mut groups = Groups::new();
    entries.iter().for_each(|it| groups.entry(it.heading()).or_default().push(it));
    groups.values_mut().for_each(|group| group.sort_by_key(|it| (it.instructions, &it.reduced)));
    let extent = format!("The last command to write here checked {coverage}.");
    replace_own(&folder.join("index.html"), &page::index(&extent, &groups, &untriaged))?;
    replace_own(&folder.join("summary.md"), &markdown::summary(&extent, &groups, &untriaged))
}

/// A file that is not there is empty.
fn contents(file: &Path) -> Result<Vec<u8>, InputError> {
    match file.symlink_metadata() {
        Ok(it) if it.is_file() => fs::read(file).map_err(|error| cannot_write(file, error)),
        Ok(_) => Err(cannot_write(file, io::Error::other("it is not a plain file"))),
        Err(_) => Ok(Vec::new()),
    }
}

fn replace_own(file: &Path, text: &str) -> Result<(), InputError> {
    let old = contents(file)?;
    if !old.is_empty() && !String::from_utf8_lossy(&old).contains(INDEX_TITLE) {
        let why = "Lockstep did not write it; move it, or choose another folder with --out";
        return Err(cannot_write(file, io::Error::other(why)));
    }
    write_report(file, text)
}

fn entry_in(file: &Path) -> Option<Entry> {
    let mut report: serde_json::Value = serde_json::from_str(&read(file)?).ok()?;
    serde_json::from_value(report.pointer_mut("/findings/0")?.take()).ok()
}

/// The lines that the file has stay, with any comments of the user's.
fn add_causes(file: &Path, entries: &[Entry]) -> Result<(), InputError> {
    let mut causes =
        BTreeSet::from_iter(entries.iter().filter_map(|it| Some(it.cause.as_ref()?.to_string())));
    let mut old = if causes.is_empty() { Vec::new() } else { contents(file)? };
    String::from_utf8_lossy(&old).lines().for_each(|line| _ = causes.remove(line.trim()));
    if causes.is_empty() {
        return Ok(());
    }
    old.extend(old.last().is_some_and(|&it| it != b'\n').then_some(b'\n'));
    causes.iter().for_each(|cause| old.extend(cause.bytes().chain([b'\n'])));
    write_report(file, &old)
}

/// Writes a finding's page, Markdown and JSON.
pub(crate) fn write_diagnosis(diagnosis: &Diagnosis, stem: &Path) -> Result<(), InputError> {
    let json = serde_json::json!({ "schema": 1, "findings": [diagnosis.entry] });
    let forms = [
        ("html", page::report(diagnosis)),
        ("md", markdown::report(diagnosis)),
        ("json", format!("{json:#}\n")),
    ];
    forms
        .iter()
        .try_for_each(|(extension, text)| write_report(&stem.with_extension(extension), text))
}
