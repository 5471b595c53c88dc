//! The findings of a campaign in their groups, each with its files on disk.

use crate::generator::Program;
use crate::plan::{Plan, Steering};
use crate::worker::{Job, Task};
use lockstep_driver::files::write_report;
use lockstep_driver::{Finding, InputError};
use lockstep_triage::replay::copy_rules;
use lockstep_triage::{Accepted, Claim, Entry, renamed};
use serde::Serialize;
use std::collections::BTreeMap;

/// The programs that fail for one cause.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// That of the program in the file.
    #[serde(flatten)]
    pub finding: Finding,
    pub replay: String,
    pub programs: u64,
    /// The number of the first program that failed so.
    pub first: u64,
    /// What triage made of it.
    #[serde(skip)]
    pub entry: Option<Entry>,
    #[serde(skip)]
    pub is_accepted: bool,
    /// The size and the number of the program in the file.
    #[serde(skip)]
    pub(crate) rank: (usize, u64),
    /// Of its files.
    #[serde(skip)]
    pub(crate) name: String,
}

/// One program's finding.
#[derive(Clone)]
pub(crate) struct Failure {
    pub number: u64,
    pub steering: Steering,
    pub finding: Finding,
}

impl Failure {
    pub fn triage_job(&self, name: String) -> Job {
        let task = Task::Triage(Box::new(self.finding.clone()), name);
        Job { programs: self.number..self.number + 1, steering: self.steering.clone(), task }
    }
}

pub(crate) struct Ledger<'a> {
    pub plan: Plan<'a>,
    pub accepted: &'a Accepted,
    /// By cause.
    pub groups: BTreeMap<String, Group>,
    /// The groups that the user has not been told of.
    pub new_groups: Vec<Group>,
    /// By the name that each has.
    claims: BTreeMap<String, Claim>,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: Plan<'a>, accepted: &'a Accepted) -> Ledger<'a> {
        let (groups, new_groups, claims) = Default::default();
        Ledger { plan, accepted, groups, new_groups, claims }
    }

    /// Gives a name like `wanted` that is ours alone.
    pub fn claim(&mut self, wanted: &str) -> Result<String, InputError> {
        let claim = Claim::new(self.plan.folder, wanted)?;
        let name = claim.name();
        self.claims.insert(name.clone(), claim);
        Ok(name)
    }

    /// Removes the group's files.
    pub fn discard(&mut self, group: &Group) {
        self.claims.remove(&group.name).into_iter().for_each(Claim::discard);
    }

    /// Gives up the names, at the end of the campaign.
    pub fn settle(&mut self) {
        for group in self.groups.values_mut() {
            let Some(name) = self.claims.remove(&group.name).map(Claim::settle) else { continue };
            let file = |name: &str| format!("{name}.ll");
            group.replay = group.replay.replace(&file(&group.name), &file(&name));
            group.finding.file.iter_mut().for_each(|path| *path = renamed(path, &name));
            group.entry.iter_mut().for_each(|entry| entry.rename(&name));
            group.name = name;
        }
    }

    pub fn program(&self, failure: &Failure) -> Program {
        self.plan.program(failure.number, &failure.steering)
    }

    pub fn has_failed(&self) -> bool {
        self.groups.values().any(|group| !group.is_accepted)
    }

    /// Writes the program under a name that has been claimed, and gives a group of it alone.
    pub fn save(&self, failure: &Failure, name: &str) -> Result<Group, InputError> {
        let Plan { folder, rule_files, llvm, .. } = self.plan;
        let (program, path) = (self.program(failure), folder.join(format!("{name}.ll")));
        let replay = program.replay_command(&path, rule_files, llvm);
        let copies = copy_rules(if llvm.is_some() { &[] } else { rule_files }, folder)?;
        write_report(&path, &(program.file(&replay, Some(&failure.finding)) + &copies))?;
        Ok(Group {
            finding: Finding { file: Some(path.display().to_string()), ..failure.finding.clone() },
            replay,
            programs: 1,
            first: failure.number,
            entry: None,
            is_accepted: false,
            rank: (program.instruction_count(), failure.number),
            name: name.into(),
        })
    }

    /// Counts one more program in a group that exists.
    pub fn count(&mut self, cause: &str, number: u64) {
        if let Some(group) = self.groups.get_mut(cause) {
            (group.programs, group.first) = (group.programs + 1, group.first.min(number));
        }
    }

    /// Makes `group` stand for its cause, with the counts of the one that did, which it gives.
    pub fn put(&mut self, cause: String, mut group: Group) -> Option<Group> {
        match self.groups.get(&cause) {
            Some(old) => {
                (group.programs, group.first) = (old.programs + 1, old.first.min(group.first))
            }
            None => self.new_groups.push(group.clone()),
        }
        self.groups.insert(cause, group)
    }

    /// Adds a failure to the group of what its message says, and gives whether it is the smallest
    /// there. Which that is in the end does not depend on the order in which workers answer.
    pub fn record(&mut self, failure: &Failure) -> Result<bool, InputError> {
        let cause = failure.finding.cause();
        let rank = (self.program(failure).instruction_count(), failure.number);
        let known = self.groups.get(&cause);
        if known.is_some_and(|group| group.rank <= rank) {
            self.count(&cause, failure.number);
            return Ok(false);
        }
        let entry = known.and_then(|group| group.entry.clone());
        let name = match known {
            Some(group) => group.name.clone(),
            None => self.claim(&failure.finding.file_stem())?,
        };
        self.put(cause, Group { entry, ..self.save(failure, &name)? });
        Ok(true)
    }
}
