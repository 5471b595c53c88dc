//! What neither a proof nor a refutation looks at, and so must be ruled out before either is believed.

use super::Pair;
use super::attributes::has_unplaced_promise;
use super::callees::call_sites;
use lockstep_ir::Flags;
use lockstep_ir::llvm::{Module, Signature, Symbol};
use lockstep_ir::mir::{Imported, Opcode, Operand, Reach};
use lockstep_platform::is_darwin;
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

/// The numbers of the stack objects, in the order that effects first depend on their addresses.
fn slots_by_use(Imported { function, slot_numbers, .. }: &Imported) -> Vec<u32> {
    let mut pending =
        Vec::from_iter(function.all_insts().filter(|&it| !function[it].is_removable()));
    pending.reverse();
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    while let Some(inst) = pending.pop() {
        if !seen.insert(inst) {
            continue;
        }
        for operand in function[inst].operands.iter().rev() {
            match *operand {
                Operand::Reg(reg) => pending.push(function.def(reg)),
                Operand::Slot(slot) if !order.contains(&slot_numbers[slot]) => {
                    order.push(slot_numbers[slot])
                }
                _ => {}
            }
        }
    }
    order
}

/// A stack object may lie anywhere, so a pass may give it another's number.
fn may_renumber_slots(old: &Imported, new: &Imported) -> bool {
    let [olds, news] = [old, new]
        .map(|it| BTreeSet::from_iter(it.function.slots.keys().map(|slot| it.slot_numbers[slot])));
    let mut order = slots_by_use(old).into_iter();
    let mut kept = slots_by_use(new).into_iter().filter(|it| olds.contains(it));
    !olds.is_subset(&news) || news.len() > 1 && !kept.all(|slot| order.any(|it| it == slot))
}

/// A summary of a function's accesses and promises.
#[derive(Default)]
struct Claims<'a> {
    has_volatile: bool,
    bytes: u64,
    align: u32,
    flags: Flags,
    promises: BTreeSet<&'a str>,
}

impl Claims<'_> {
    fn of(Imported { function, accesses, offsets, .. }: &Imported) -> Claims<'_> {
        let promises = accesses.values().flatten().flat_map(|it| &it.promises);
        let mut all =
            Claims { promises: promises.map(|it| &*it.name).collect(), ..Claims::default() };
        offsets.values().for_each(|&flags| all.flags |= flags);
        for data in function.all_insts().map(|it| &function[it]) {
            all.flags |= data.flags;
            all.has_volatile |= data.is_volatile();
            all.bytes += data.access.map_or(0, |it| it.bytes.into());
            all.align = all.align.max(data.access.map_or(0, |it| it.align));
        }
        all
    }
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
        let mut crossed = self.new.callless_symbols.difference(&self.old.callless_symbols);
        if crossed.any(|it| symbol(self.module, it).is_some_and(|it| it.thread_local)) {
            return Some("a physical register is live across a thread-local address".into());
        }
        if self.new.keeps_odd_floats && !self.old.keeps_odd_floats && self.has_wide_floats() {
            return Some(
                "a register mask keeps an odd float register, which `+fp64` does not".into(),
            );
        }
        let has_short_long_double = |triple: &str| {
            is_darwin(triple) || ["windows", "win32", "mingw"].iter().any(|it| triple.contains(it))
        };
        if self.new.calls_long_double
            && self.module.triple.as_deref().is_some_and(has_short_long_double)
        {
            return Some(
                "a routine for `long double` gets 128 bits, where that type has 64".into(),
            );
        }
        if self.old.has_open_widening {
            return Some(
                "the upper bits of a SUBREG_TO_REG in the old code are not modelled".into(),
            );
        }
        let change = self.new.setting.change_since(&self.old.setting)?;
        Some(format!("{change} is not modelled"))
    }

    /// What the pass may have relied on, and a counterexample may break.
    pub fn bar_to_refutation(&self) -> Option<&'static str> {
        let Pair { module, old, new, objects, .. } = self;
        let mut promises = old.accesses.values().flatten().flat_map(|it| &it.promises);
        let has_tags = promises.any(|it| it.is_about_aliasing());
        let merges_stores = count(new, Opcode::Store) < count(old, Opcode::Store);
        let views = Vec::from_iter(old.views.union(&new.views));
        let is_alias = |name: &str| {
            module.aliases.iter().any(|it| *it.symbol.name == *name)
                || !module.unsupported.is_empty()
                    && !name.starts_with('%')
                    && symbol(module, name).is_none()
        };
        let bars = [
            (!old.promises.is_empty(), "a fast-math flag or `!range`"),
            (merges_stores && (has_tags || self.has_noalias()), "a promise about aliasing"),
            (views.windows(2).any(|it| it[0].0 == it[1].0), "one register or symbol in two forms"),
            (objects.all.keys().filter_map(|it| it.strip_prefix('@')).any(is_alias), "an alias"),
            (may_renumber_slots(old, new), "a renumbering of stack objects"),
            (new.has_open_widening, "what a SUBREG_TO_REG leaves above its operand"),
            (!objects.fit(), "an object of such a size"),
            (has_unplaced_promise(self), "a promise about an argument"),
        ];
        old.doubt.or(new.doubt).or(bars.iter().find(|it| it.0).map(|it| it.1))
    }

    /// Whether the new code may be wrong in a way that no run on numbers shows: by what it accesses, or
    /// by what it promises.
    pub fn may_hide_fault(&self) -> bool {
        let [old, new] = [self.old, self.new].map(Claims::of);
        old.has_volatile
            || new.has_volatile
            || new.bytes > old.bytes
            || new.align > old.align
            || !old.flags.contains(new.flags)
            || !new.promises.is_subset(&old.promises)
    }

    /// Of the function in the IR.
    pub fn signature(&self) -> Option<&Signature> {
        let function = self.module.function_named(&self.old.function.name)?;
        Some(&self.module.functions[function].signature)
    }

    /// Whether each of MIPS's float registers has 64 bits.
    fn has_wide_floats(&self) -> bool {
        let value = |key| self.signature().and_then(|it| it.markers.get(key)).unwrap_or_default();
        let mut features =
            value("target-features").split(',').filter_map(|it| it.strip_prefix('+'));
        let implies = |it: &str| it == "fp64" || it == "mips32r6";
        implies(value("target-cpu")) || features.any(implies)
    }

    pub fn has_noalias(&self) -> bool {
        let params = self.signature().map_or(&[][..], |it| &it.params);
        let results = call_sites(self).map(|it| &it.1.result);
        params.iter().chain(results).any(|it| it.attributes.noalias)
    }
}
