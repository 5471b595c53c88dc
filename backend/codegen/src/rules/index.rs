//! Finds the steps worth trying on an instruction, by its opcode and its traits, and tries them in
//! order.

use super::apply::apply;
use super::matcher::Scratch;
use super::traits::{self, Traits};
use super::{Family, Native, Phase, Rule, RuleSet};
use crate::editor::Editor;
use crate::keys::{KEYS, key, key_of, keys_named};
use crate::step_names::RuleId;
use lockstep_ir::mir::{Inst, Isa};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

/// A list of steps that some pass consults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    // The combiner's, for each time that it runs.
    Early,
    Late,
    Plain,
    Peephole,
    /// Steps that join neighbours in a block: accesses before legalization, and rows after selection.
    Sweep,
    /// The legalizer's combines. After it comes a table for each of its actions.
    Artifact,
    Widen,
    WidenBoolean,
    Narrow,
    FewerElements,
    Bitcast,
    Soften,
    Lower,
    Routine,
    Custom,
    /// Instruction selection.
    Select,
}

const TABLES: usize = Table::Select as usize + 1;

struct Candidate {
    needs: Traits,
    id: RuleId,
    step: Step,
}

enum Step {
    Native(&'static Native),
    Rule(Arc<Rule>),
}

/// Steps that are tried in a row, and read when they first may apply.
struct Bucket {
    /// Unless it is empty, an instruction needs one of these traits.
    feeders: Traits,
    candidates: OnceLock<Box<[Candidate]>>,
    /// Places in [`RuleSet::groups`], each with its first rule.
    groups: Vec<(usize, RuleId)>,
}

impl Bucket {
    fn read(&self, set: &RuleSet, isa: &Isa, wanted: usize) -> Box<[Candidate]> {
        let rules = self
            .groups
            .iter()
            .flat_map(|&(place, first)| (first.0..).map(RuleId).zip(set.groups[place].rules()));
        let candidate = |(id, rule): (RuleId, &Arc<Rule>)| Candidate {
            needs: traits::needed_by(isa, rule),
            id,
            step: Step::Rule(rule.clone()),
        };
        rules
            .filter(|(_, rule)| key(isa, rule.root_inst().opcode) == wanted)
            .map(candidate)
            .collect()
    }
}

/// One family's steps. Each part is filled in when it is first consulted.
pub(crate) struct Index {
    family: &'static Family,
    tables: [OnceLock<Contents>; TABLES],
}

/// One table's steps.
struct Contents {
    /// A key and a place in [`RuleSet::natives`], for each root of each.
    natives: Vec<(usize, usize)>,
    /// A key, a place in [`RuleSet::groups`] and its first rule, for each root of each.
    groups: Vec<(usize, usize, RuleId)>,
    by_key: Vec<OnceLock<Box<[Bucket]>>>,
}

impl Index {
    pub(super) fn new(family: &'static Family) -> Index {
        Index { family, tables: Default::default() }
    }

    #[inline]
    fn buckets(&self, set: &RuleSet, table: Table, key: usize) -> &[Bucket] {
        let contents =
            self.tables[table as usize].get_or_init(|| Contents::new(set, self.family, table));
        contents.by_key[key].get_or_init(|| contents.rooted_at(set, self.family.isa, key))
    }
}

impl Contents {
    fn new(set: &RuleSet, family: &'static Family, table: Table) -> Contents {
        let (isa, mut natives, mut groups) = (family.isa, Vec::new(), Vec::new());
        let applies = |name: Option<&str>| name.is_none_or(|name| name == family.name);
        for (place, &(native, family)) in set.natives.iter().enumerate() {
            if native.tables.contains(&table) && applies(family) {
                natives.extend(keys_named(isa, native.roots).map(|key| (key, place)));
            }
        }
        let mut first = RuleId(RuleId::NAMES.len() + set.natives.len());
        for (place, group) in set.groups.iter().enumerate() {
            let section = group.section;
            if tables(section.phase).contains(&table) && applies(section.family.map(|it| it.name)) {
                groups.extend(group.roots().into_iter().map(|root| (key(isa, root), place, first)));
            }
            first.0 += group.count;
        }
        let by_key = (0..KEYS + isa.instrs.len()).map(|_| OnceLock::new()).collect();
        Contents { natives, groups, by_key }
    }

    /// The user's rules, then the steps in Rust, then the built-in rules.
    fn rooted_at(&self, set: &RuleSet, isa: &Isa, wanted: usize) -> Box<[Bucket]> {
        let mut groups = Vec::from_iter(self.groups.iter().filter(|(key, ..)| *key == wanted));
        groups.dedup();
        let mut buckets: Vec<Bucket> = Vec::new();
        for &(_, place, first) in groups {
            let feeders = set.groups[place].feeders().into_iter();
            let feeders = feeders.fold(0, |all, opcode| all | traits::defined_by(isa, opcode));
            match buckets.last_mut().filter(|last| last.feeders == feeders) {
                Some(last) => last.groups.push((place, first)),
                None => buckets.push(Bucket {
                    feeders,
                    candidates: OnceLock::new(),
                    groups: vec![(place, first)],
                }),
            }
        }
        let natives = self.natives.iter().filter(|(key, _)| *key == wanted).map(|&(_, place)| {
            let id = RuleId(RuleId::NAMES.len() + place);
            Candidate { needs: 0, id, step: Step::Native(set.natives[place].0) }
        });
        // The user's rules have no text to skim, so they are in the first bucket.
        let first = buckets.extract_if(..buckets.len().min(1), |it| it.feeders == 0).next();
        let mut front = Vec::from_iter(
            natives.chain(first.into_iter().flat_map(|it| it.read(set, isa, wanted))),
        );
        front.sort_by_key(|it| !matches!(&it.step, Step::Rule(rule) if !rule.builtin));
        let front = (!front.is_empty()).then(|| Bucket {
            feeders: 0,
            candidates: front.into_boxed_slice().into(),
            groups: Vec::new(),
        });
        front.into_iter().chain(buckets).collect()
    }
}

fn tables(phase: Phase) -> &'static [Table] {
    match phase {
        Phase::Combine => &[Table::Early, Table::Late],
        Phase::CombineEarly => &[Table::Early],
        Phase::CombineLate => &[Table::Late],
        Phase::CombinePlain => &[Table::Plain],
        Phase::Artifact => &[Table::Artifact],
        Phase::Lower => &[Table::Lower],
        Phase::Select => &[Table::Select],
        Phase::Peephole => &[Table::Peephole],
    }
}

/// An editor, with the steps to try on its function. A step is only given the editor.
pub(crate) struct Rewriter<'a> {
    editor: Editor<'a>,
    set: &'a RuleSet,
    index: &'a Index,
    scratch: Scratch,
}

impl<'a> Deref for Rewriter<'a> {
    type Target = Editor<'a>;
    #[inline]
    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}

impl DerefMut for Rewriter<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl<'a> Rewriter<'a> {
    /// `index` is one of `set`'s.
    pub fn new(editor: Editor<'a>, set: &'a RuleSet, index: &'a Index) -> Rewriter<'a> {
        Rewriter { editor, set, index, scratch: Scratch::default() }
    }

    /// Makes the first step of `table` that applies to `root`, among those that the user allows.
    #[inline]
    pub fn rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, true)
    }

    /// As [`Rewriter::rewrite`], but with no limit on steps, and falling back on rules that the user
    /// left out.
    pub fn must_rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, false)
            || !self.settings.options.disabled_rules.is_empty()
                && self.try_steps(table, root, false, false)
    }

    #[inline]
    fn try_steps(&mut self, table: Table, root: Inst, enabled: bool, optional: bool) -> bool {
        let key = key_of(self, &self[root]);
        let buckets = self.index.buckets(self.set, table, key);
        !buckets.is_empty() && self.try_each(buckets, key, root, enabled, optional)
    }

    fn try_each(
        &mut self,
        buckets: &[Bucket],
        key: usize,
        root: Inst,
        enabled: bool,
        optional: bool,
    ) -> bool {
        let Rewriter { editor, set, scratch, .. } = self;
        let (isa, mut known) = (editor.isa, None);
        let mut traits = |e: &Editor<'_>| *known.get_or_insert_with(|| traits::of(e, &e[root]));
        for bucket in buckets {
            if bucket.feeders != 0 && bucket.feeders & traits(editor) == 0 {
                continue;
            }
            for Candidate { needs, id, step } in
                bucket.candidates.get_or_init(|| bucket.read(set, isa, key))
            {
                let edit = |e: &mut Editor<'_>| match step {
                    Step::Native(native) => (native.run)(e, root),
                    Step::Rule(rule) => apply(rule, scratch, e, root),
                };
                if (*needs == 0 || needs & !traits(editor) == 0)
                    && editor.settings.is_enabled(*id) == enabled
                    && if optional {
                        editor.optional_step(*id, root, edit)
                    } else {
                        editor.step(*id, root, edit)
                    }
                {
                    return true;
                }
            }
        }
        false
    }
}
