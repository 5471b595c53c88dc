//! Finds the steps worth trying on an instruction, by its opcode and its traits, and tries them in
//! order.

use super::apply::apply;
use super::keys::{KEYS, key, key_of, keys_named};
use super::traits::{self, Traits};
use super::{Native, Phase, Rule, RuleId, RuleSet};
use crate::Target;
use crate::editor::Editor;
use lockstep_ir::mir::{Inst, Isa};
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
struct Shelf {
    /// Unless it is empty, an instruction needs one of these traits.
    feeders: Traits,
    candidates: OnceLock<Box<[Candidate]>>,
    /// Places in [`RuleSet::groups`], each with its first rule.
    groups: Vec<(usize, RuleId)>,
}

impl Shelf {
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

/// One target's steps. Each part is filled in when it is first consulted.
pub(crate) struct Index {
    target: &'static Target,
    tables: [OnceLock<Contents>; TABLES],
}

/// One table's steps.
struct Contents {
    /// A key and a place in [`RuleSet::natives`], for each root of each.
    natives: Vec<(usize, usize)>,
    /// A key, a place in [`RuleSet::groups`] and its first rule, for each root of each.
    groups: Vec<(usize, usize, RuleId)>,
    by_key: Vec<OnceLock<Box<[Shelf]>>>,
}

impl Index {
    pub(super) fn new(target: &'static Target) -> Index {
        Index { target, tables: Default::default() }
    }

    #[inline]
    fn shelves(&self, set: &RuleSet, table: Table, key: usize) -> &[Shelf] {
        let contents =
            self.tables[table as usize].get_or_init(|| Contents::new(set, self.target, table));
        contents.by_key[key].get_or_init(|| contents.rooted_at(set, self.target.isa(), key))
    }
}

impl Contents {
    fn new(set: &RuleSet, target: &'static Target, table: Table) -> Contents {
        let (isa, mut natives, mut groups) = (target.isa(), Vec::new(), Vec::new());
        let applies = |family: Option<&str>| family.is_none_or(|family| family == target.family());
        for (place, &(native, family)) in set.natives.iter().enumerate() {
            if native.tables.contains(&table) && applies(family) {
                natives.extend(keys_named(isa, native.roots).map(|key| (key, place)));
            }
        }
        let mut first = RuleId(RuleId::NAMES.len() + set.natives.len());
        for (place, group) in set.groups.iter().enumerate() {
            let section = group.section;
            if tables(section.phase).contains(&table) && applies(section.target.map(Target::family))
            {
                groups.extend(group.roots().into_iter().map(|root| (key(isa, root), place, first)));
            }
            first.0 += group.count;
        }
        let by_key = (0..KEYS + isa.instrs.len()).map(|_| OnceLock::new()).collect();
        Contents { natives, groups, by_key }
    }

    /// The user's rules, then the steps in Rust, then the built-in rules.
    fn rooted_at(&self, set: &RuleSet, isa: &Isa, wanted: usize) -> Box<[Shelf]> {
        let mut groups = Vec::from_iter(self.groups.iter().filter(|(key, ..)| *key == wanted));
        groups.dedup();
        let mut shelves: Vec<Shelf> = Vec::new();
        for &(_, place, first) in groups {
            let feeders = set.groups[place].feeders().into_iter();
            let feeders = feeders.fold(0, |all, opcode| all | traits::defined_by(isa, opcode));
            match shelves.last_mut().filter(|last| last.feeders == feeders) {
                Some(last) => last.groups.push((place, first)),
                None => shelves.push(Shelf {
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
        // The user's rules have no text to skim, so they are on the first shelf.
        let first = shelves.extract_if(..shelves.len().min(1), |it| it.feeders == 0).next();
        let mut front = Vec::from_iter(
            natives.chain(first.into_iter().flat_map(|it| it.read(set, isa, wanted))),
        );
        front.sort_by_key(|it| !matches!(&it.step, Step::Rule(rule) if !rule.builtin));
        let front = (!front.is_empty()).then(|| Shelf {
            feeders: 0,
            candidates: front.into_boxed_slice().into(),
            groups: Vec::new(),
        });
        front.into_iter().chain(shelves).collect()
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

impl Editor<'_> {
    /// Makes the first step of `table` that applies to `root`, among those that the user allows.
    #[inline]
    pub(crate) fn rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, true)
    }

    /// As [`Editor::rewrite`], but with no limit on steps, and falling back on rules that the user
    /// left out.
    pub(crate) fn must_rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, false)
            || !self.compiler.options().disabled_rules.is_empty()
                && self.try_steps(table, root, false, false)
    }

    #[inline]
    fn try_steps(&mut self, table: Table, root: Inst, enabled: bool, optional: bool) -> bool {
        let (compiler, key) = (self.compiler, key_of(self, &self[root]));
        let shelves = compiler.index.shelves(compiler.rules(), table, key);
        !shelves.is_empty() && self.try_each(shelves, key, root, enabled, optional)
    }

    fn try_each(
        &mut self,
        shelves: &[Shelf],
        key: usize,
        root: Inst,
        enabled: bool,
        optional: bool,
    ) -> bool {
        let (set, isa, mut known) = (self.compiler.rules(), self.isa, None);
        let mut traits = |e: &Self| *known.get_or_insert_with(|| traits::of(e, &e[root]));
        for shelf in shelves {
            if shelf.feeders != 0 && shelf.feeders & traits(self) == 0 {
                continue;
            }
            for Candidate { needs, id, step } in
                shelf.candidates.get_or_init(|| shelf.read(set, isa, key))
            {
                let edit = |e: &mut Editor<'_>| match step {
                    Step::Native(native) => (native.run)(e, root),
                    Step::Rule(rule) => apply(rule, e, root),
                };
                if (*needs == 0 || needs & !traits(self) == 0)
                    && self.compiler.is_enabled(*id) == enabled
                    && if optional {
                        self.optional_step(*id, root, edit)
                    } else {
                        self.step(*id, root, edit)
                    }
                {
                    return true;
                }
            }
        }
        false
    }
}
