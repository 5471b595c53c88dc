//! Decides whether one whole function refines another, as `docs/proving.md` describes.
//!
//! Each, with the calls that it follows, is a [`language`] of the [prover](crate::prover), which runs
//! them, pairs their loops and replays a counterexample. Here is what only IR and MIR have: provenance,
//! lifetimes, undef and the promises of attributes.

mod access;
mod bytes;
mod calls;
mod constants;
mod counterpart;
mod decide;
mod example;
mod globals;
mod identity;
mod inlining;
mod language;
mod library;
mod modules;
mod objects;
mod origin;
mod promises;
mod semantics;
mod step;
mod undef;

pub use modules::Part;

use crate::program::{Program, lower};
use crate::solver::Solver;
use crate::{Cache, Config, Counterexample, Verdict};
use lockstep_ir::llvm::{DataLayout, Global, Linkage, Markers, Module, Signature, Symbol, Syntax};
use lockstep_ir::mir::{self, Operand, Reach};
use rustc_hash::{FxHashMap, FxHashSet};

/// An error is the reason why a pair stays undecided.
type Outcome<T> = Result<T, crate::Reason>;

/// The functions of one file.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: &'a Module,
    /// If there are any, these are the functions, and `module` only describes symbols.
    pub machine_functions: &'a [mir::Function],
}

/// A source and a target, which may be the same [`Unit`].
pub struct Comparison<'a> {
    sides: [Unit<'a>; 2],
    layout: DataLayout,
    has_undef_inputs: bool,
    /// The one function that was asked for.
    only: Option<&'a str>,
    /// The target's comdats.
    groups: FxHashSet<&'a str>,
    /// Each side's symbols, by name.
    globals: [FxHashMap<&'a str, Global>; 2],
}

/// The verdict on one pair, which [`Comparison::settle`] makes final.
pub struct Checked {
    name: String,
    verdict: Verdict<Counterexample>,
    /// The functions that a proof takes to be refined.
    relies_on: Vec<String>,
}

impl<'a> Unit<'a> {
    /// The names of the functions that it defines, in order.
    fn functions(&self) -> Vec<&'a str> {
        let module = self.module;
        match self.machine_functions {
            [] => module.definitions().map(|id| &*module.functions[id].symbol.name).collect(),
            all => all.iter().map(|function| &*function.name).collect(),
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        match self.machine_functions {
            [] => self.function(name).is_some_and(|it| it.body.is_some()),
            all => all.iter().any(|function| &*function.name == name),
        }
    }

    fn function(&self, name: &str) -> Option<&'a lockstep_ir::llvm::Function> {
        Some(&self.module.functions[self.module.function_named(name)?])
    }

    fn is_private(&self, name: &str) -> bool {
        self.function(name).is_some_and(|it| it.symbol.is_internal())
    }

    /// Whether a call to `name` is sure to run the definition here.
    fn is_final(&self, name: &str) -> bool {
        let may_be_other =
            |it: &Symbol| it.linkage == Linkage::Weak || globals::is_replaceable(self.module, it);
        self.defines(name) && !self.function(name).is_some_and(|it| may_be_other(&it.symbol))
    }

    fn program(&self, name: &str, layout: DataLayout) -> Outcome<Program<'a>> {
        let missing = || format!("only one side defines @{name}");
        let program = if self.machine_functions.is_empty() {
            let id = self.module.function_named(name).filter(|_| self.defines(name));
            lower(self.module, id.ok_or_else(missing)?, layout)?.program
        } else {
            let function = self.machine_functions.iter().find(|function| &*function.name == name);
            let function = function.ok_or_else(missing)?;
            if let Some(gap) = &function.gap {
                return Err(crate::Reason::Unmodelled(gap.to_string().into()));
            }
            Program::from_mir(function)
        };
        if let Some(function) = self.function(name) {
            require_known(&function.signature)?;
            require_no_gap(&function.symbol.markers)?;
        }
        require_no_gap(&self.module.markers)?;
        match program.obstacle {
            Some(feature) => Err(crate::Reason::Unmodelled(feature.to_string().into())),
            None => Ok(program),
        }
    }
}

fn require_no_gap(markers: &Markers) -> Outcome<()> {
    markers
        .gap()
        .map_or(Ok(()), |it| Err(crate::Reason::Unmodelled(it.description().to_string().into())))
}

fn require_known(signature: &Signature) -> Outcome<()> {
    signature.all_markers().try_for_each(require_no_gap)
}

impl<'a> Comparison<'a> {
    pub fn new(source: Unit<'a>, target: Unit<'a>, layout: DataLayout) -> Comparison<'a> {
        let globals: [FxHashMap<&str, Global>; 2] =
            [source, target].map(|Unit { module, .. }| {
                let functions = module.functions.keys().map(Global::Function);
                let all = functions.chain(module.variables.keys().map(Global::Variable));
                all.map(|it| (&*module.symbol(it).name, it)).collect()
            });
        let groups = globals[1]
            .values()
            .filter_map(|&it| target.module.symbol(it).comdat.as_deref())
            .collect();
        let sides = [source, target];
        Comparison { sides, layout, has_undef_inputs: true, only: None, groups, globals }
    }

    /// Judges one function, if it is given, whatever its callers do.
    pub fn only(self, function: Option<&'a str>) -> Comparison<'a> {
        Comparison { only: function, ..self }
    }

    /// Takes nothing that comes from outside to be undef.
    pub fn without_undef_inputs(self) -> Comparison<'a> {
        Comparison { has_undef_inputs: false, ..self }
    }

    /// The names to check when functions are paired by name: those that both define, and those that
    /// only one does but other modules can call.
    pub fn names(&self) -> Vec<&'a str> {
        let [source, target] = self.sides;
        let ours = source.functions().into_iter().filter(|it| {
            target.defines(it) || source.function(it).is_none_or(|it| !self.may_drop(&it.symbol))
        });
        let theirs = target
            .functions()
            .into_iter()
            .filter(|it| !source.defines(it) && !target.is_private(it));
        ours.chain(theirs).collect()
    }

    /// Whether the target's function `new` refines the source's `old`.
    pub fn check(&self, old: &str, new: &str, config: &Config, cache: &Cache) -> Checked {
        let (verdict, relies_on) = match self.programs(old, new) {
            Ok(programs) if let Some(used) = self.unchanged(&programs) => (Verdict::Proved, used),
            Ok(programs) => decide::decide(self, Solver::new(config, cache), programs),
            Err(reason) => (Verdict::Undecided(reason), Vec::new()),
        };
        Checked { name: old.into(), verdict, relies_on }
    }

    fn programs(&self, old: &str, new: &str) -> Outcome<[Program<'a>; 2]> {
        let source = self.sides[0].program(old, self.layout)?;
        let target = self.sides[1].program(new, self.layout)?;
        if let Some(feature) = self.sides.iter().find_map(|side| side.module.unsupported.first()) {
            return Err(feature.to_string().into());
        }
        if old == new && self.sides[1].is_private(new) && !self.sides[0].is_private(old) {
            return Err("other modules can call it only in the source".into());
        }
        self.require_same_reach([&source, &target])?;
        match source.machine.is_some() == target.machine.is_some() {
            false => Err("one side is IR and the other MIR".into()),
            true if source.interface != target.interface => Err("the signatures differ".into()),
            true => Ok([source, target]),
        }
    }

    /// In MIR a symbol stands for its address only if that is formed as the symbol allows.
    fn require_same_reach(&self, programs: [&Program<'a>; 2]) -> Outcome<()> {
        let mut seen = FxHashMap::default();
        for (side, function) in
            programs.iter().enumerate().filter_map(|it| Some((it.0, it.1.machine?)))
        {
            for operand in function.all_insts().flat_map(|inst| &function[inst].operands) {
                let Operand::Symbol(symbol) = operand else { continue };
                let declared = self.find(side, &symbol.name);
                let declared = declared.map(|it| Reach::of(self.sides[side].module.symbol(it)));
                let first = *seen.entry(&symbol.name).or_insert(symbol.reach);
                if declared.unwrap_or(first) != symbol.reach {
                    return Err(
                        format!("@{} is not addressed as it is declared", symbol.name).into()
                    );
                }
            }
        }
        Ok(())
    }

    /// What a function asks of a code generator is not modelled, so both must ask the same.
    fn require_same_requests(&self, [source, target]: [&Program<'_>; 2]) -> Outcome<()> {
        if target.copies[0] > 0 && target.copies[1] < source.copies[1] {
            return Err("a memory intrinsic that must be inline may now call a routine".into());
        }
        let (Some(old), Some(new)) =
            (self.sides[0].function(source.name), self.sides[1].function(target.name))
        else {
            return Ok(());
        };
        // The calls of a private function change with it, and are checked against it.
        let is_free = source.name == target.name && old.symbol.is_internal();
        let [old, new] = [old, new].map(|function| {
            let mut markers = function.signature.markers.clone();
            markers.retain(|it| !is_free || it.syntax != Syntax::Convention);
            markers
        });
        promises::other_request(&old, &new)
            .map_or(Ok(()), |it| Err(format!("only one side has {}", it.description()).into()))
    }

    /// The verdicts, in order. A proof that takes a callee to be refined stands only if that is one
    /// and the same function, or its own proof is among these and stands.
    ///
    /// A private function may have been fitted to its callers, and is refuted only if asked for.
    pub fn settle(&self, mut all: Vec<Checked>) -> Vec<Verdict<Counterexample>> {
        let is_one_module = std::ptr::eq(self.sides[0].module, self.sides[1].module);
        let has_callers = !is_one_module && self.only.is_none();
        for Checked { name, verdict, .. } in &mut all {
            if has_callers
                && matches!(verdict, Verdict::Refuted(_))
                && self.sides[0].is_private(name)
            {
                *verdict = Verdict::open(
                    "it is private, and differs in a way that its callers may never see; \
                     --function shows how",
                );
            }
        }
        let is_proved = |all: &[Checked], name: &str| {
            is_one_module || all.iter().any(|it| it.name == name && it.verdict == Verdict::Proved)
        };
        while let Some((index, callee)) = all.iter().enumerate().find_map(|(index, checked)| {
            Some((index, checked.relies_on.iter().find(|name| !is_proved(&all, name))?.clone()))
        }) {
            all[index].verdict =
                Verdict::open(format!("it rests on @{callee}, which is not proved"));
            all[index].relies_on.clear();
        }
        all.into_iter().map(|checked| checked.verdict).collect()
    }
}
