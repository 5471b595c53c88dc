//! Compares what two modules hold besides the bodies of functions.
//!
//! A symbol counts if a linker can see it or must keep it, or if one that counts refers to it.

mod addresses;
mod symbols;

use super::{Comparison, Outcome, promises, require_no_gap};
use crate::{Counterexample, Verdict};
use lockstep_ir::llvm::{Global, Marker, Module, Structor, Symbol};
use std::collections::BTreeSet;
use symbols::Symbols;

/// The verdict on a variable, an alias, a function's symbol, or a property of the whole module.
pub struct Part {
    /// A symbol's name with its `@`, or words.
    pub name: String,
    pub verdict: Verdict<Counterexample>,
}

/// Whether a module that does not use this definition may leave it out.
fn may_be_dropped(symbol: &Symbol) -> bool {
    let has = |name| symbol.markers.has(name);
    let is_kept = has(Marker::USED) || has("llvm.compiler.used") || symbol.section.is_some();
    !is_kept && (symbol.is_internal() || has("linkonce") || has("linkonce_odr"))
}

fn part(name: &str, outcome: Outcome<()>) -> Part {
    let verdict = outcome.map_or_else(Verdict::Undecided, |()| Verdict::Proved);
    Part { name: name.into(), verdict }
}

impl Comparison<'_> {
    /// Whether the target may lack this definition of the source's. A linker keeps one copy of a
    /// comdat, so that must have all its members or be gone.
    pub(super) fn may_drop(&self, symbol: &Symbol) -> bool {
        let group_stays = symbol.comdat.as_deref().is_some_and(|it| self.groups.contains(it));
        may_be_dropped(symbol) && (symbol.is_internal() || !group_stays)
    }

    /// A verdict for each variable and alias that counts, and for whatever else is not the same.
    /// `is_ir` is false if the modules only stand beside MIR.
    ///
    /// If one function was asked for, these are only the doubts about what it may use.
    pub fn parts(&self, is_ir: bool) -> Vec<Part> {
        let modules = self.sides.map(|side| side.module);
        if let Some(name) = self.only.filter(|_| is_ir) {
            let mut parts = self.symbols(vec![name.into()], is_ir);
            parts.push(part("the module", same_properties(modules)));
            return doubts(parts);
        }
        let mut pending = Vec::new();
        for module in modules {
            let functions = module.functions.values().map(|it| &it.symbol);
            let variables = module.variables.values().map(|it| &it.symbol);
            let all = functions.chain(variables).chain(module.aliases.iter().map(|it| &it.symbol));
            // What MIR refers to is not known here.
            let counted = all.filter(|it| !is_ir || !it.is_internal() || !may_be_dropped(it));
            pending.extend(counted.map(|it| it.name.to_string()));
        }
        let mut others = vec![part("the module", same_properties(modules))];
        for (name, lists) in [
            ("@llvm.global_ctors", modules.map(|it| entries(it, &it.constructors))),
            ("@llvm.global_dtors", modules.map(|it| entries(it, &it.destructors))),
        ] {
            pending.extend(lists.iter().flatten().map(|entry| entry.1.to_owned()));
            let is_same = lists[0] == lists[1];
            others.push(part(name, is_same.then_some(()).ok_or("its entries differ".into())));
        }
        others.retain(|it| it.verdict != Verdict::Proved);
        let mut parts = self.symbols(pending, is_ir);
        parts.extend(others);
        if self.only.is_some() { doubts(parts) } else { parts }
    }

    /// Those that are `pending`, and all that they refer to.
    fn symbols(&self, mut pending: Vec<String>, is_ir: bool) -> Vec<Part> {
        let (symbols, mut seen, mut parts) =
            (Symbols::new(self, is_ir), BTreeSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            if seen.insert(name.clone())
                && let Some(verdict) = symbols.compare(&name, &mut pending)
            {
                parts.push(Part { name: format!("@{name}"), verdict });
            }
        }
        parts.sort_by(|a, b| a.name.cmp(&b.name));
        parts
    }
}

/// A function is not refuted by the value of a variable that it may never read.
fn doubts(parts: Vec<Part>) -> Vec<Part> {
    let doubt = |Part { name, verdict }| match verdict {
        Verdict::Proved => None,
        Verdict::Refuted(_) => Some(part(&name, Err("its initializers differ".into()))),
        verdict => Some(Part { name, verdict }),
    };
    parts.into_iter().filter_map(doubt).collect()
}

fn entries<'a>(module: &'a Module, list: &[Structor]) -> Vec<(u32, &'a str, Option<&'a str>)> {
    let name = |global| &*module.symbol(global).name;
    let entry = |&Structor { priority, function, key }: &Structor| {
        (priority, name(Global::Function(function)), key.map(name))
    };
    list.iter().map(entry).collect()
}

fn same_properties(modules: [&Module; 2]) -> Outcome<()> {
    for module in modules {
        // A layout is checked against the target, and the rest are compared symbol by symbol.
        let Module {
            markers,
            unsupported,
            triple: _,
            data_layout: _,
            variables: _,
            functions: _,
            aliases: _,
            constructors: _,
            destructors: _,
        } = module;
        unsupported.first().map_or(Ok(()), |feature| Err(feature.to_string()))?;
        require_no_gap(markers)?;
    }
    // A vendor means nothing to a code generator, and LLVM's tools fill one in.
    let [old, new] = modules.map(|it| it.triple.as_ref().map(|it| it.replace("-unknown-", "-")));
    if old.is_some() && new.is_some() && old != new {
        return Err("the triples differ".into());
    }
    promises::other_request(&modules[0].markers, &modules[1].markers)
        .map_or(Ok(()), |it| Err(format!("only one side has {}", it.description()).into()))
}
