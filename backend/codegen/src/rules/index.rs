//! Finds the steps worth trying on an instruction, by its opcode and its traits, and tries them in
//! order.

use super::apply::apply;
use super::matcher::Scratch;
use super::plan::Plan;
use super::{Family, Native, Phase, RuleSet};
use crate::editor::Editor;
use crate::keys::{keys_named, vector_key};
use crate::step_names::RuleId;
use lockstep_ir::mir::{Function, Inst, Opcode};
use lockstep_rules::opcodes::KEYS;
use lockstep_rules::traits::{self, Traits};
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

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

enum Step {
    Native(&'static Native),
    /// A place in [`RuleSet::rules`]. It is decoded and planned when it is first tried.
    Rule(usize, OnceLock<Box<Plan>>),
}

/// What the steps for an instruction are looked up by.
#[derive(Clone, Copy)]
struct Root {
    key: usize,
    has_vector: bool,
}

impl Root {
    #[inline(always)]
    fn of(function: &Function, inst: Inst) -> Root {
        let is_packed = matches!(function[inst].opcode, Opcode::Packed(_));
        Root { key: function.key(inst), has_vector: function.is_on_vectors(inst) || is_packed }
    }

    /// That of steps in Rust, which have one for all instructions on vectors.
    fn native_key(self) -> usize {
        if self.has_vector { vector_key() } else { self.key }
    }
}

/// The steps for one opcode, in the order that they are tried.
struct Candidates {
    /// Apart from `steps`, since most steps get no further than this test.
    needs: Vec<Traits>,
    steps: Vec<(RuleId, Step)>,
    /// How many of the first need nothing. Often one of those applies.
    free: usize,
}

type Slot = OnceLock<Option<Box<Candidates>>>;

/// One family's steps. Each part is filled in when it is first consulted.
pub(crate) struct Index {
    family: &'static Family,
    tables: [OnceLock<Contents>; TABLES],
}

/// One table's steps.
struct Contents {
    /// A key and a place in [`RuleSet::natives`], for each root of each.
    natives: Vec<(usize, usize)>,
    /// A key and a place in [`RuleSet::rules`].
    rules: Vec<(usize, usize)>,
    by_key: Vec<Slot>,
    /// By key too, for instructions on vectors.
    on_vectors: OnceLock<Box<[Slot]>>,
}

impl Index {
    pub(super) fn new(family: &'static Family) -> Index {
        Index { family, tables: Default::default() }
    }

    #[inline(always)]
    fn candidates(&self, set: &RuleSet, table: Table, root: Root) -> Option<&Candidates> {
        let contents = self.tables[table as usize].get().filter(|_| !root.has_vector);
        match contents.and_then(|it| it.by_key[root.key].get()) {
            Some(known) => known.as_deref(),
            None => self.find_candidates(set, table, root),
        }
    }

    #[inline(never)]
    fn find_candidates(&self, set: &RuleSet, table: Table, root: Root) -> Option<&Candidates> {
        let contents =
            self.tables[table as usize].get_or_init(|| Contents::new(set, self.family, table));
        let slots: &[Slot] = if root.has_vector {
            let empty = || contents.by_key.iter().map(|_| Slot::new()).collect();
            contents.on_vectors.get_or_init(empty)
        } else {
            &contents.by_key
        };
        slots[root.key].get_or_init(|| contents.rooted_at(set, root)).as_deref()
    }
}

impl Contents {
    fn new(set: &RuleSet, family: &'static Family, table: Table) -> Contents {
        let (isa, mut natives, mut rules) = (family.isa, Vec::new(), Vec::new());
        let applies = |name: Option<&str>| name.is_none_or(|name| name == family.name);
        for (place, &(native, family)) in set.natives.iter().enumerate() {
            if native.tables.contains(&table) && applies(family) {
                natives.extend(keys_named(isa, native.roots).map(|key| (key, place)));
            }
        }
        for place in 0..set.users.len() + set.builtins.len() {
            let heading = set.heading(place);
            if tables(heading.phase).contains(&table) && applies(heading.family) {
                rules.push((heading.root, place));
            }
        }
        let by_key = (0..KEYS + isa.instrs.len()).map(|_| OnceLock::new()).collect();
        Contents { natives, rules, by_key, on_vectors: OnceLock::new() }
    }

    /// The user's rules, then the steps in Rust, then the built-in rules.
    fn rooted_at(&self, set: &RuleSet, root: Root) -> Option<Box<Candidates>> {
        let takes = |&place: &usize| !root.has_vector || set.heading(place).is_lanewise;
        let native = |place: usize| {
            let native = set.natives[place].0;
            (native.needs, (RuleId(RuleId::NAMES.len() + place), Step::Native(native)))
        };
        let rule = |place: usize| {
            let id = RuleId(RuleId::NAMES.len() + set.natives.len() + place);
            (set.heading(place).needs, (id, Step::Rule(place, OnceLock::new())))
        };
        let (users, builtins) =
            self.rules.split_at(self.rules.partition_point(|it| it.1 < set.users.len()));
        let (needs, steps): (Vec<_>, _) = (places(users, root.key).filter(takes).map(rule))
            .chain(places(&self.natives, root.native_key()).map(native))
            .chain(places(builtins, root.key).filter(takes).map(rule))
            .unzip();
        let free = needs.iter().take_while(|&&needs| needs == 0).count();
        (!needs.is_empty()).then(|| Box::new(Candidates { needs, steps, free }))
    }
}

fn places(keyed: &[(usize, usize)], wanted: usize) -> impl Iterator<Item = usize> {
    keyed.iter().filter(move |(key, _)| *key == wanted).map(|&(_, place)| place)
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
    /// The traits that were last asked for: of what, and after how many changes.
    latest: (Option<(Inst, usize)>, Traits),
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
        Rewriter { editor, set, index, scratch: Scratch::default(), latest: (None, 0) }
    }

    /// Makes the first step of `table` that applies to `root`, among those that the user allows.
    #[inline(always)]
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

    #[inline(always)]
    fn try_steps(&mut self, table: Table, root: Inst, enabled: bool, optional: bool) -> bool {
        let candidates = self.index.candidates(self.set, table, Root::of(self, root));
        candidates.is_some_and(|candidates| self.try_each(candidates, root, enabled, optional))
    }

    #[inline(never)]
    fn try_each(&mut self, all: &Candidates, root: Inst, enabled: bool, optional: bool) -> bool {
        let free = all.free;
        if all.steps[..free].iter().any(|step| self.try_step(step, root, enabled, optional)) {
            return true;
        }
        if free == all.needs.len() {
            return false;
        }
        let lacking = !self.traits(root);
        let mut rest = all.needs[free..].iter().zip(&all.steps[free..]);
        rest.any(|(needs, step)| {
            needs & lacking == 0 && self.try_step(step, root, enabled, optional)
        })
    }

    /// One visit may consult several tables.
    #[inline]
    fn traits(&mut self, root: Inst) -> Traits {
        let asked = Some((root, self.changes()));
        if self.latest.0 != asked {
            self.latest = (asked, traits::of(self, &self[root]));
        }
        self.latest.1
    }

    #[inline(never)]
    fn try_step(
        &mut self,
        (id, step): &(RuleId, Step),
        root: Inst,
        enabled: bool,
        optional: bool,
    ) -> bool {
        let Rewriter { editor, set, scratch, .. } = self;
        let edit = |e: &mut Editor<'_>| match step {
            Step::Native(native) => (native.run)(e, root),
            Step::Rule(place, plan) => {
                let plan = plan.get_or_init(|| Box::new(Plan::new(set.rule(*place, e.isa))));
                apply(plan, scratch, e, root)
            }
        };
        editor.settings.is_enabled(*id) == enabled && editor.counted_step(*id, root, optional, edit)
    }
}
