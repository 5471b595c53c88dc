//! Whether a symbol of the target is to a linker, and to other modules, what the source's is.

use super::{addresses, may_be_dropped};
use crate::functions::constants::{add_names, are_alike, bytes_of};
use crate::functions::globals::is_replaceable;
use crate::functions::{Comparison, Outcome, promises, require_known, require_no_gap};
use crate::{Counterexample, Difference, Verdict};
use lockstep_ir::llvm::{
    Alias, Constant, Function, Global, Marker, Meaning, Module, Signature, Symbol, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Hints that say how a linker is to treat a symbol.
const LINKER_HINTS: [&str; 4] = ["linkonce", "linkonce_odr", "weak_odr", "llvm.compiler.used"];

#[derive(Clone, Copy)]
enum Entity<'a> {
    Function(&'a Function),
    Variable(&'a Variable),
    Alias(&'a Alias),
}

impl<'a> Entity<'a> {
    fn symbol(self) -> &'a Symbol {
        match self {
            Entity::Function(it) => &it.symbol,
            Entity::Variable(it) => &it.symbol,
            Entity::Alias(it) => &it.symbol,
        }
    }

    fn is_defined(self) -> bool {
        match self {
            Entity::Function(it) => it.body.is_some(),
            Entity::Variable(it) => it.initializer.is_some() || it.unsupported.is_some(),
            Entity::Alias(_) => true,
        }
    }
}

pub(super) struct Symbols<'c, 'm> {
    comparison: &'c Comparison<'m>,
    modules: [&'m Module; 2],
    aliases: [FxHashMap<&'m str, &'m Alias>; 2],
    /// Whether the functions that are compared are those of the modules, and not MIR beside them.
    is_ir: bool,
    /// The symbols whose address the target uses.
    taken: FxHashSet<Global>,
}

fn require(holds: bool, what: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(format!("the two modules differ in its {what}").into()) }
}

fn promises_no_more(old: &Signature, new: &Signature) -> bool {
    let is_old = |marker: &Marker| old.markers.iter().any(|it| it == marker);
    (&old.result, &old.params, old.fixed, old.returns_twice)
        == (&new.result, &new.params, new.fixed, new.returns_twice)
        && new.markers.meaning(Meaning::Promise).all(is_old)
}

impl<'c, 'm> Symbols<'c, 'm> {
    pub fn new(comparison: &'c Comparison<'m>, is_ir: bool) -> Symbols<'c, 'm> {
        let modules = comparison.sides.map(|side| side.module);
        let aliases =
            modules.map(|it| it.aliases.iter().map(|it| (&*it.symbol.name, it)).collect());
        Symbols { comparison, modules, aliases, is_ir, taken: addresses::taken(modules[1]) }
    }

    fn find(&self, side: usize, name: &str) -> Option<Entity<'m>> {
        if let Some(alias) = self.aliases[side].get(name) {
            return Some(Entity::Alias(alias));
        }
        Some(match self.comparison.find(side, name)? {
            Global::Function(id) => Entity::Function(&self.modules[side].functions[id]),
            Global::Variable(id) => Entity::Variable(&self.modules[side].variables[id]),
        })
    }

    /// `None` where a function's own verdict says it all, or a declaration is as it was. The names
    /// that its value has go to `referred`.
    pub fn compare(
        &self,
        name: &str,
        referred: &mut Vec<String>,
    ) -> Option<Verdict<Counterexample>> {
        let pair = [0, 1].map(|side| self.find(side, name));
        if let Some(Entity::Function(Function { body: Some(Ok(body)), .. })) = pair[1] {
            let named = addresses::named_in(body).into_iter().map(|it| self.modules[1].symbol(it));
            referred.extend(named.filter(|it| self.counts(it)).map(|it| it.name.to_string()));
        }
        let is_data = |it: &Entity<'_>| it.is_defined() && !matches!(it, Entity::Function(_));
        match self.entities(name, pair, referred) {
            Ok(None) => {
                pair.iter().all(|it| it.as_ref().is_some_and(is_data)).then_some(Verdict::Proved)
            }
            Ok(Some(example)) => Some(Verdict::Refuted(Box::new(example))),
            Err(reason) => Some(Verdict::Undecided(reason)),
        }
    }

    /// For a symbol that a body of the target names. One that is plain, private and new is judged
    /// where it is used.
    fn counts(&self, symbol: &Symbol) -> bool {
        let is_plain = symbol.is_internal() && may_be_dropped(symbol) && symbol.comdat.is_none();
        !is_plain || self.find(0, &symbol.name).is_some()
    }

    fn entities(
        &self,
        name: &str,
        pair: [Option<Entity<'m>>; 2],
        referred: &mut Vec<String>,
    ) -> Outcome<Option<Counterexample>> {
        if pair[1].is_some_and(|it| it.symbol().markers.has("available_externally")) {
            return Err("a definition that is `available_externally` is not compared".into());
        }
        let (old, new) = match pair {
            [Some(old), Some(new)] => (old, new),
            [Some(it), None] if it.is_defined() && !self.comparison.may_drop(it.symbol()) => {
                return self.one_sided(0, it);
            }
            [None, Some(it)] if it.is_defined() => return self.one_sided(1, it),
            _ => return Ok(None),
        };
        require(old.is_defined() == new.is_defined(), "being defined")?;
        self.symbols(old.symbol(), new.symbol())?;
        match (old, new) {
            (Entity::Function(old), Entity::Function(new)) => self.functions(old, new)?,
            (Entity::Variable(old), Entity::Variable(new)) => {
                return self.variables(name, [old, new], referred);
            }
            (Entity::Alias(old), Entity::Alias(new)) => {
                let size = |it: &Alias| it.ty.as_ref().map(|ty| self.comparison.layout.size(ty));
                require(size(old) == size(new), "size")?;
                require(self.are_spelled_alike([&old.target, &new.target], referred), "target")?;
            }
            _ => require(false, "kind")?,
        }
        Ok(None)
    }

    /// A function that others can call is in [`Comparison::names`], and is undecided there.
    fn one_sided(&self, side: usize, entity: Entity<'m>) -> Outcome<Option<Counterexample>> {
        let symbol = entity.symbol();
        match self.is_ir
            && self.comparison.sides[side].defines(&symbol.name)
            && !symbol.is_internal()
        {
            true => Ok(None),
            false => Err(format!("only the {} defines it", ["source", "target"][side]).into()),
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.comparison.find(1, name).is_none_or(|it| self.taken.contains(&it))
    }

    fn symbols(&self, old: &Symbol, new: &Symbol) -> Outcome<()> {
        // The alignment is judged with what it aligns.
        let Symbol {
            name,
            linkage,
            visibility,
            dso_local,
            thread_local,
            comdat,
            section,
            align: _,
            markers,
        } = new;
        require_no_gap(&old.markers).and(require_no_gap(markers))?;
        let hints = |it: &Symbol| LINKER_HINTS.map(|hint| it.markers.has(hint));
        let is_alike = old.linkage == *linkage || old.is_internal() && new.is_internal();
        require(is_alike && hints(old) == hints(new), "linkage")?;
        require(old.visibility == *visibility, "visibility")?;
        require(old.dso_local == *dso_local || new.is_internal(), "`dso_local`")?;
        require(old.thread_local == *thread_local, "`thread_local`")?;
        require(old.comdat == *comdat, "comdat")?;
        require(old.section == *section, "section")?;
        if let Some(marker) = promises::other_request(&old.markers, markers) {
            return Err(format!("only one side has {}", marker.description()).into());
        }
        let is_taken = self.is_taken(name);
        let holds = |marker: &&Marker| match &*marker.name {
            "local_unnamed_addr" => {
                !is_taken || old.markers.has("unnamed_addr") || old.markers.has(&marker.name)
            }
            "unnamed_addr" => !is_taken && new.is_internal() || old.markers.has(&marker.name),
            _ => false,
        };
        let open = markers.meaning(Meaning::Promise).find(|it| !holds(it));
        open.map_or(Ok(()), |marker| Err(promises::unproved(marker).into()))
    }

    /// What a function promises is judged with its body, and with each call of it.
    fn functions(&self, old: &Function, new: &Function) -> Outcome<()> {
        require_known(&old.signature).and(require_known(&new.signature))?;
        if [old, new].iter().any(|it| it.unmodelled.iter().any(|it| **it == *Function::UNREAD)) {
            let feature = [old, new].into_iter().find_map(|it| it.body.as_ref()?.as_ref().err());
            return Err(feature
                .map_or(format!("it has {}", Function::UNREAD), ToString::to_string)
                .into());
        }
        require(old.symbol.align == new.symbol.align, "alignment")?;
        let is_elsewhere = new.body.is_none() || is_replaceable(self.modules[1], &new.symbol);
        if self.is_ir && is_elsewhere && self.is_taken(&new.symbol.name) {
            // Its promises hold of a call through a pointer too, which does not show them.
            require(promises_no_more(&old.signature, &new.signature), "attributes")?;
        }
        if self.is_ir && new.body.is_some() {
            return Ok(());
        }
        if let Some(marker) =
            promises::other_request(&old.signature.markers, &new.signature.markers)
        {
            return Err(format!("only one side has {}", marker.description()).into());
        }
        // Beside MIR, no run looks at the attributes in the IR.
        require(self.is_ir || old.signature == new.signature, "signature")
    }

    fn variables(
        &self,
        name: &str,
        [old, new]: [&Variable; 2],
        referred: &mut Vec<String>,
    ) -> Outcome<Option<Counterexample>> {
        let Variable { symbol, ty, constant, initializer, unsupported } = new;
        if let Some(feature) = unsupported.as_ref().or(old.unsupported.as_ref()) {
            return Err(feature.to_string().into());
        }
        let layout = self.comparison.layout;
        require(layout.size(&old.ty) == layout.size(ty), "size")?;
        require(old.constant == *constant, "being constant")?;
        // Only a definition that the linker is sure to take can give more than was promised.
        let [before, after] = [old, new].map(|it| it.symbol.align.unwrap_or(layout.align(&it.ty)));
        let may_grow = initializer.is_some()
            && symbol.section.is_none()
            && (symbol.is_internal() || symbol.linkage == Default::default());
        require(before == after || before < after && may_grow, "alignment")?;
        let (Some(ours), Some(theirs)) = (&old.initializer, initializer) else { return Ok(None) };
        if self.are_spelled_alike([ours, theirs], referred) {
            return Ok(None);
        }
        let [ours, theirs] = [ours, theirs].map(|it| bytes_of(it, layout));
        if ours == theirs && !ours.is_empty() && !ours.contains(&None) {
            return Ok(None);
        }
        // A constructor may have been run ahead of time, and a private variable may be unread.
        let is_plain =
            !symbol.is_internal() && self.modules.iter().all(|it| it.constructors.is_empty());
        let bytes = ours.into_iter().zip(theirs).enumerate().filter(|_| is_plain);
        let mut known = bytes.filter_map(|(offset, (a, b))| Some((offset, a?, b?)));
        let (offset, expected, actual) =
            known.find(|(_, a, b)| a != b).ok_or("the two modules differ in its initializer")?;
        Ok(Some(Counterexample {
            difference: Difference::Memory,
            subject: format!("byte {offset} of @{name}, when the program starts"),
            inputs: Vec::new(),
            expected: expected.to_string(),
            actual: actual.to_string(),
            old_values: Vec::new(),
            new_values: Vec::new(),
        }))
    }

    fn are_spelled_alike(&self, values: [&Constant; 2], referred: &mut Vec<String>) -> bool {
        (0..2).for_each(|side| add_names(self.modules[side], values[side], referred));
        are_alike(self.modules, values)
    }
}
