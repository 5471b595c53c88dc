//! Checks what relocations lead to together, whichever symbols they name.

use super::linkage::{Names, is_preemptible};
use lockstep_ir::llvm::{Alias, Constant, Global, Linkage, Module, Value};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A relocation, and the address that it leads to.
pub struct Aim {
    pub place: u64,
    pub address: u64,
    pub is_local: bool,
    pub part: Part,
}

/// How much of an address a relocation gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Page,
    /// The offset in the page. No linker parts the aligned block of this size that it lies in.
    Offset(u64),
    /// The halves on MIPS, with their symbol. A low half alone does not tell its addend.
    High(u64),
    Low(u64),
    Other,
}

/// A wrong relocation: its place, and what was expected and is there.
pub type Fault = (u64, String, &'static str);

/// The module's functions and variables that the object defines, by address.
pub struct Definitions<'a> {
    module: &'a Module,
    all: Vec<(Range<u64>, Global)>,
    is_position_independent: bool,
    /// Whether some code was moved out of its function, which may part a page from its offset.
    has_helpers: bool,
}

fn mentions(constant: &Constant, global: Global) -> bool {
    match constant {
        Constant::Global(named) => *named == global,
        Constant::Aggregate(_, members) => members.iter().any(|it| mentions(it, global)),
        Constant::Expr(expression) => expression.operands.iter().any(|it| mentions(it, global)),
        _ => false,
    }
}

impl<'a> Definitions<'a> {
    pub fn new(
        module: &'a Module,
        mut all: Vec<(Range<u64>, Global)>,
        (functions, names): (&[(u64, String)], &Names),
        is_position_independent: bool,
    ) -> Definitions<'a> {
        all.sort_unstable_by_key(|(range, _)| (range.start, range.end));
        let has_helpers = functions.iter().any(|(_, name)| !names.contains_key(&**name));
        Definitions { module, all, is_position_independent, has_helpers }
    }

    fn at(&self, address: u64) -> Option<&(Range<u64>, Global)> {
        let after = self.all.partition_point(|(range, _)| range.start <= address);
        self.all[..after].last().filter(|(range, _)| range.contains(&address))
    }

    /// The first fault among a section's relocations, for each definition that has one.
    pub fn faults(&self, aims: &[Aim]) -> Vec<Fault> {
        let mut faults = self.stray_offsets(aims);
        faults.extend(self.stray_halves(aims));
        let mut judged = FxHashSet::default();
        let local = aims.iter().filter(|aim| aim.is_local && !matches!(aim.part, Part::Low(_)));
        faults.extend(local.filter_map(|aim| self.bypass(aim, aims, &mut judged)));
        faults
    }

    /// The start of the function that a relocation is in, if all its parts must be there too.
    fn owner(&self, aim: &Aim) -> Option<u64> {
        self.at(aim.place).filter(|_| !self.has_helpers).map(|it| it.0.start)
    }

    /// Each low half needs, in its function, an upper half of the same symbol.
    fn stray_halves(&self, aims: &[Aim]) -> Vec<Fault> {
        let highs = FxHashSet::from_iter(aims.iter().filter_map(|aim| match aim.part {
            Part::High(symbol) => Some((self.owner(aim)?, symbol)),
            _ => None,
        }));
        let is_stray = |aim: &&Aim| {
            matches!(aim.part, Part::Low(symbol)
                if self.owner(aim).is_some_and(|owner| !highs.contains(&(owner, symbol))))
        };
        let fault = |aim: &Aim| {
            (aim.place, "a low half whose upper half the function forms".into(), "another symbol's")
        };
        aims.iter().filter(is_stray).map(fault).collect()
    }

    /// Each offset in a page needs, in its function, the page of an address that goes with it.
    fn stray_offsets(&self, aims: &[Aim]) -> Vec<Fault> {
        let owner = |aim: &Aim| self.owner(aim);
        let pages = aims.iter().filter(|it| it.part == Part::Page);
        let mut pages = Vec::from_iter(pages.map(|it| (owner(it), it.address)));
        pages.sort_unstable();
        let is_stray = |aim: &&Aim| {
            let (Part::Offset(block), Some(owner)) = (aim.part, owner(aim)) else { return false };
            let start = aim.address - aim.address % block;
            let next = pages.get(pages.partition_point(|&it| it < (Some(owner), start)));
            !next.is_some_and(|it| it.0 == Some(owner) && it.1 - start < block)
        };
        let fault = |aim: &Aim| {
            (aim.place, "an offset in a page that the function forms".into(), "one in another")
        };
        aims.iter().filter(is_stray).map(fault).collect()
    }

    /// A definition that another object may replace must be reached by its name. An address that
    /// only strays into it from a neighbour is told apart by what the module refers to.
    fn bypass(
        &self,
        aim: &Aim,
        aims: &[Aim],
        judged: &mut FxHashSet<(Global, Global)>,
    ) -> Option<Fault> {
        let &(ref extent, target) = self.at(aim.address)?;
        let symbol = self.module.symbol(target);
        let is_replaceable = matches!(symbol.linkage, Linkage::Weak | Linkage::Common)
            || self.is_position_independent && is_preemptible(symbol);
        let &(ref places, owner) = self.at(aim.place).filter(|_| is_replaceable)?;
        let is_label = matches!(target, Global::Function(_))
            && (aim.address != extent.start || owner == target);
        let is_named =
            |it: &Aim| !it.is_local && places.contains(&it.place) && extent.contains(&it.address);
        let is_bypassed = !is_label
            && judged.insert((owner, target))
            && !self.module.aliases.iter().filter_map(Alias::base).any(|it| it == target)
            && self.refers(owner, target)
            && !aims.iter().any(is_named);
        is_bypassed.then(|| {
            (aim.place, format!("one that names the replaceable @{}", symbol.name), "a local label")
        })
    }

    fn refers(&self, from: Global, to: Global) -> bool {
        match from {
            Global::Variable(id) => {
                self.module.variables[id].initializer.as_ref().is_some_and(|it| mentions(it, to))
            }
            Global::Function(id) => self.module.functions[id].body.iter().flatten().any(|body| {
                let insts = body.blocks.values().flat_map(|block| &block.insts);
                let mut operands = insts.flat_map(|&id| &body.insts[id].operands);
                operands.any(|it| matches!(it, Value::Constant(constant) if mentions(constant, to)))
            }),
        }
    }
}
