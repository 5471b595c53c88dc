//! The findings of a campaign, on disk from the moment that they are found.
//!
//! Each cause has one file, which holds its smallest program. Which that is does not depend on the
//! order in which workers answer.

use crate::generator::Program;
use crate::{Finding, InputError, write_atomically};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The programs that fail for one cause.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// That of the smallest program.
    #[serde(flatten)]
    pub finding: Finding,
    pub replay: String,
    pub programs: u64,
    /// The number of the first program that failed so.
    pub first: u64,
    /// The smallest program's size and number.
    #[serde(skip)]
    rank: (usize, u64),
}

pub(super) struct Ledger<'a> {
    pub folder: &'a Path,
    pub rule_files: &'a [PathBuf],
}

impl Ledger<'_> {
    /// Adds a finding to its group, and gives the group if it is new.
    pub fn record(
        &self,
        groups: &mut BTreeMap<String, Group>,
        number: u64,
        program: &Program,
        mut finding: Finding,
    ) -> Result<Option<Group>, InputError> {
        let (cause, rank) = (finding.cause(), (program.instruction_count(), number));
        let programs = groups.get(&cause).map_or(0, |group| group.programs) + 1;
        let first = groups.get(&cause).map_or(number, |group| group.first.min(number));
        if let Some(group) = groups.get_mut(&cause).filter(|group| group.rank <= rank) {
            (group.programs, group.first) = (programs, first);
            return Ok(None);
        }
        let path = self.folder.join(finding.file_stem() + ".ll");
        let replay = program.replay_command(&path, self.rule_files);
        std::fs::create_dir_all(self.folder)
            .map_err(|error| InputError::in_file(self.folder.display(), error))?;
        write_atomically(&path, program.file(&replay, Some(&finding)).as_bytes())?;
        finding.file = Some(path.display().to_string());
        let group = Group { finding, replay, programs, first, rank };
        Ok(groups.insert(cause, group.clone()).is_none().then_some(group))
    }
}
