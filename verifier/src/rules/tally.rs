//! Adds up the verdicts on a theorem's combinations of widths.

use super::plan::Task;
use super::{Family, Proof, WrongRule};
use crate::{Reason, Verdict};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Tally {
    names: Vec<String>,
    per_use: bool,
    /// Each with the width that reports give it. Several targets may have one combination, and it
    /// is proved only if it is open on none.
    proved: Vec<(u32, Vec<u32>)>,
    open: FxHashSet<(u32, Vec<u32>)>,
    searched: FxHashSet<Vec<u32>>,
    family: Option<Family>,
    reason: Option<Reason>,
    wrong: Option<Box<WrongRule>>,
}

impl Tally {
    /// `names` are those of the free widths.
    pub fn new(names: Vec<String>, per_use: bool) -> Tally {
        Tally { names, per_use, ..Tally::default() }
    }

    pub fn record(&mut self, width: u32, combination: Vec<u32>, verdict: Verdict<WrongRule>) {
        match verdict {
            Verdict::Proved => return self.proved.push((width, combination)),
            Verdict::Refuted(wrong) => self.wrong = Some(wrong),
            Verdict::Undecided(reason) => {
                self.reason.get_or_insert_with(|| reason.after(format!("at {width} bits, ")));
                self.searched.insert(combination.clone());
            }
        }
        self.open.insert((width, combination));
    }

    /// No proof was attempted here.
    pub fn skip(&mut self, task: Task, width: u32, combination: Vec<u32>) {
        if task == Task::Prove {
            self.record(width, combination, Verdict::open("the solver ran short"));
        }
    }

    pub fn searched(
        &mut self,
        task: Task,
        width: u32,
        combination: Vec<u32>,
        wrong: Option<Box<WrongRule>>,
    ) {
        self.searched.insert(combination.clone());
        self.skip(task, width, combination);
        self.wrong = wrong;
    }

    pub fn note_samples(&mut self, width: u32, description: String) {
        let new = || Family { widths: BTreeSet::new(), description };
        self.family.get_or_insert_with(new).widths.insert(width);
    }

    /// Whether all that should have been proved so far is.
    pub fn is_proved(&self) -> bool {
        self.open.is_empty() && !self.is_refuted()
    }

    pub fn is_refuted(&self) -> bool {
        self.wrong.is_some()
    }

    /// For a theorem that has none of the widths that were asked for.
    pub fn nothing_asked(self) -> Proof {
        let why = "it has none of the widths that were asked for";
        Proof { has_other_widths: true, ..self.into_proof(false, Some(why)) }
    }

    /// With an `obstacle` to its ever applying, nothing counts as proved.
    pub fn into_proof(mut self, is_selection: bool, obstacle: Option<&str>) -> Proof {
        let per_use = self.per_use && self.wrong.is_none() && obstacle.is_none();
        let searched = if self.wrong.is_some() { 0 } else { self.searched.len() };
        let verdict =
            match (self.wrong, obstacle.map(|it| Reason::open(it.to_owned())).or(self.reason)) {
                (Some(wrong), _) => Verdict::Refuted(wrong),
                _ if per_use => Verdict::open("it is marked as proved only at each use"),
                (None, Some(reason)) => Verdict::Undecided(reason),
                (None, None) => Verdict::Proved,
            };
        self.proved.retain(|case| obstacle.is_none() && !self.open.contains(case));
        let open = BTreeSet::from_iter(self.open.iter().map(|&(width, _)| width));
        let widths = &BTreeSet::from_iter(self.proved.iter().map(|&(width, _)| width)) - &open;
        let combinations = self.proved.len();
        let proved_at = products(self.names.len(), self.proved.into_iter().map(|(_, it)| it));
        let Tally { names: free_widths, family, .. } = self;
        Proof {
            verdict,
            per_use,
            has_other_widths: false,
            all_widths: false,
            widths,
            combinations,
            is_selection,
            free_widths,
            proved_at,
            searched,
            family,
            shadowed_by: None,
        }
    }
}

/// The combinations as a union of products of sets, joined along one axis after another.
fn products(axes: usize, combinations: impl Iterator<Item = Vec<u32>>) -> Vec<Vec<Vec<u32>>> {
    let singly = |widths: Vec<u32>| Vec::from_iter(widths.into_iter().map(|bits| vec![bits]));
    let mut all = Vec::from_iter(combinations.map(singly));
    for axis in (0..axes).rev() {
        let mut joined = BTreeMap::<_, BTreeSet<u32>>::new();
        for mut sets in all {
            let own = std::mem::take(&mut sets[axis]);
            joined.entry(sets).or_default().extend(own);
        }
        let restore = |(mut sets, own): (Vec<Vec<u32>>, BTreeSet<u32>)| {
            sets[axis].extend(own);
            sets
        };
        all = joined.into_iter().map(restore).collect();
    }
    all.sort_unstable();
    all.dedup();
    all
}
