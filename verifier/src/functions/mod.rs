//! Decides whether one whole function refines another, as `docs/proving.md` describes.
//!
//! Both run on terms in one [`world::World`], and must show the same events in the same order. Where
//! a run would leave what is modelled, there is a *doubt*: it excuses any counterexample, and a
//! proof must show that no defined run reaches it.

mod access;
mod compare;
mod decide;
mod flow;
mod globals;
mod lower;
mod memory;
mod operations;
mod program;
mod run;
mod step;
pub(crate) mod translation;
mod world;

use crate::solver::Solver;
use crate::{Cache, Config, Counterexample, Verdict};
use lockstep_ir::llvm::{DataLayout, Linkage, Module};
use lockstep_ir::mir;
use program::Program;

/// An error is the reason why a pair stays undecided.
type Outcome<T> = Result<T, String>;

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
        self.functions().contains(&name)
    }

    fn linkage(&self, name: &str) -> Option<Linkage> {
        Some(self.module.functions[self.module.function_named(name)?].symbol.linkage)
    }

    fn is_private(&self, name: &str) -> bool {
        matches!(self.linkage(name), Some(Linkage::Internal | Linkage::Private))
    }

    /// Whether a call to `name` is sure to run the definition here.
    fn is_final(&self, name: &str) -> bool {
        self.defines(name) && self.linkage(name) != Some(Linkage::Weak)
    }

    fn program(&self, name: &str, layout: DataLayout) -> Outcome<Program<'a>> {
        let missing = || format!("only one side defines @{name}");
        let program = if self.machine_functions.is_empty() {
            let id = self.module.function_named(name).filter(|_| self.defines(name));
            lower::lower(self.module, id.ok_or_else(missing)?, layout)?.program
        } else {
            let function = self.machine_functions.iter().find(|function| &*function.name == name);
            Program::from_mir(function.ok_or_else(missing)?)
        };
        match program.obstacle {
            Some(feature) => Err(format!("{feature} is not modelled")),
            None => Ok(program),
        }
    }
}

impl<'a> Comparison<'a> {
    pub fn new(source: Unit<'a>, target: Unit<'a>, layout: DataLayout) -> Comparison<'a> {
        Comparison { sides: [source, target], layout }
    }

    /// The names to check when functions are paired by name: those that both define, and those that
    /// only one does but other modules can call.
    pub fn names(&self) -> Vec<&'a str> {
        let [source, target] = self.sides;
        let ours = source
            .functions()
            .into_iter()
            .filter(|it| target.defines(it) || !source.is_private(it));
        let theirs = target
            .functions()
            .into_iter()
            .filter(|it| !source.defines(it) && !target.is_private(it));
        ours.chain(theirs).collect()
    }

    /// Whether the target's function `new` refines the source's `old`.
    pub fn check(&self, old: &str, new: &str, config: &Config, cache: &Cache) -> Checked {
        let (verdict, relies_on) = match self.programs(old, new) {
            Ok(programs) => {
                let solver = Solver::new(config, cache);
                decide::Pair { comparison: self, solver, names: [old, new], programs }.decide()
            }
            Err(reason) => (Verdict::Undecided(reason), Vec::new()),
        };
        Checked { name: old.into(), verdict, relies_on }
    }

    fn programs(&self, old: &str, new: &str) -> Outcome<[Program<'a>; 2]> {
        let source = self.sides[0].program(old, self.layout)?;
        let target = self.sides[1].program(new, self.layout)?;
        if let Some(feature) = self.sides.iter().find_map(|side| side.module.unsupported.first()) {
            return Err(feature.to_string());
        }
        if old == new && self.sides[1].is_private(new) && !self.sides[0].is_private(old) {
            return Err("other modules can call it only in the source".into());
        }
        match source.machine.is_some() == target.machine.is_some() {
            false => Err("one side is IR and the other MIR".into()),
            true if source.interface != target.interface => Err("the signatures differ".into()),
            true => Ok([source, target]),
        }
    }

    /// The verdicts, in order. A proof that takes a callee to be refined stands only if that is one
    /// and the same function, or its own proof is among these and stands.
    pub fn settle(&self, mut all: Vec<Checked>) -> Vec<Verdict<Counterexample>> {
        let is_one_module = std::ptr::eq(self.sides[0].module, self.sides[1].module);
        let is_proved = |all: &[Checked], name: &str| {
            is_one_module || all.iter().any(|it| it.name == name && it.verdict == Verdict::Proved)
        };
        while let Some((index, callee)) = all.iter().enumerate().find_map(|(index, checked)| {
            Some((index, checked.relies_on.iter().find(|name| !is_proved(&all, name))?.clone()))
        }) {
            all[index].verdict =
                Verdict::Undecided(format!("it rests on @{callee}, which is not proved"));
            all[index].relies_on.clear();
        }
        all.into_iter().map(|checked| checked.verdict).collect()
    }
}
