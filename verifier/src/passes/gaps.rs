//! What neither a proof nor a run looks at, and so must be ruled out before either is believed.

use super::Pair;
use lockstep_ir::llvm::{Module, Symbol};
use lockstep_ir::mir::{Imported, Opcode, Reach};
use std::collections::BTreeSet;

/// What llc calls the variable in which it gathers others.
const MERGED_GLOBALS: &str = "_MergedGlobals";

fn symbol<'m>(module: &'m Module, name: &str) -> Option<&'m Symbol> {
    let aliases = module.aliases.iter().map(|it| &it.symbol);
    let variables = module.variables.values().map(|it| &it.symbol);
    let functions = module.functions.values().map(|it| &it.symbol);
    aliases.chain(variables).chain(functions).find(|it| *it.name == *name)
}

fn count(Imported { function, .. }: &Imported, opcode: Opcode) -> usize {
    function.all_insts().filter(|&inst| function[inst].opcode == opcode).count()
}

impl Pair<'_> {
    /// Why the pass may be wrong though the instructions were proved.
    pub fn bar_to_proof(&self) -> Option<String> {
        let is_near = |name: &str| match symbol(self.module, name) {
            Some(symbol) => matches!(Reach::of(symbol), Reach::Internal | Reach::Near),
            None => name.trim_start_matches(".L").starts_with(MERGED_GLOBALS),
        };
        if !self.new.near_symbols.difference(&self.old.near_symbols).all(|it| is_near(it)) {
            return Some(
                "a symbol is addressed directly, and may need the GOT or be thread-local".into(),
            );
        }
        let change = self.new.setting.change_since(&self.old.setting)?;
        Some(format!("{change} is not modelled"))
    }

    /// What the pass may have relied on, and a run here may break.
    pub fn bar_to_refutation(&self) -> Option<&'static str> {
        let Pair { module, old, new, objects, .. } = self;
        let mut promises = old.accesses.values().flatten().flat_map(|it| &it.promises);
        let has_tags = promises.any(|it| it.is_about_aliasing());
        let merges_stores = count(new, Opcode::Store) < count(old, Opcode::Store);
        let views = Vec::from_iter(old.views.union(&new.views));
        let is_alias = |name: &str| {
            module.aliases.iter().any(|it| *it.symbol.name == *name)
                || !module.unsupported.is_empty() && symbol(module, name).is_none()
        };
        let slots = |it: &Imported| {
            BTreeSet::from_iter(it.function.slots.keys().map(|slot| it.slot_numbers[slot]))
        };
        let bars = [
            (!old.promises.is_empty(), "a fast-math flag or `!range`"),
            (merges_stores && (has_tags || self.has_noalias()), "a promise about aliasing"),
            (views.windows(2).any(|it| it[0].0 == it[1].0), "one register or symbol in two forms"),
            (objects.0.keys().filter_map(|it| it.strip_prefix('@')).any(is_alias), "an alias"),
            (!slots(old).is_subset(&slots(new)), "a renumbering of stack objects"),
        ];
        old.doubt.or(new.doubt).or(bars.iter().find(|it| it.0).map(|it| it.1))
    }

    pub fn has_noalias(&self) -> bool {
        let function = self.module.function_named(&self.old.function.name);
        let params = function.map_or(&[][..], |id| &self.module.functions[id].signature.params);
        params.iter().any(|it| it.attributes.noalias)
    }
}
