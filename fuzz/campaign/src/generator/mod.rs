//! Turns any string of bytes into a valid program, and the options to compile it with.
//!
//! A program ends and has no undefined behaviour on any input, though it may compute poison. What
//! it computes reaches its result, its memory or its calls, so a wrong value shows in a run. Only
//! its `fp128`, its atomics, its vector parameters, its attributes and its use of `va_list` depend on the target.

mod aggregates;
mod arithmetic;
mod builder;
mod calls;
mod control;
mod dice;
mod effects;
mod exceptions;
mod floats;
mod lanes;
mod memory;
mod mix;
mod pattern;
mod plant;
mod pointers;
mod requests;
mod results;
mod spelling;
mod unknowns;
mod variadic;
mod vector_loops;
mod vectors;
mod views;

use builder::{Builder, Frame};
pub(crate) use dice::Dice;
pub use dice::seeded_bytes;
use lockstep_codegen::rules::{Rule, RuleSet};
use lockstep_codegen::{Level, Options, Target};
use lockstep_ir::interpreter::Random;
use lockstep_ir::llvm::{Linkage, Module};
use lockstep_ir::mir::Opcode;
use mix::Mix;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

bitflags::bitflags! {
    /// What programs may have besides integers, memory, control and calls.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u16 {
        /// `float` and `double`. The next two need it.
        const FLOATS = 1;
        const HALF = 1 << 1;
        /// `fp128`, on the targets that have it.
        const QUAD = 1 << 2;
        const VECTORS = 1 << 3;
        const ATOMICS = 1 << 4;
        /// Empty inline assembly.
        const BARRIERS = 1 << 5;
        const THREAD_LOCALS = 1 << 6;
        const DYNAMIC_ALLOCAS = 1 << 7;
        const BYVAL = 1 << 8;
        const VARIADIC_DEFINITIONS = 1 << 9;
        /// Attributes, subtarget features, calling conventions and tail calls.
        const REQUESTS = 1 << 10;
        /// Those of them that only llc takes.
        const BEYOND_BACKEND = 1 << 11;
        /// Calls that may unwind, with their landing pads.
        const EXCEPTIONS = 1 << 12;
    }
}

const FAMILY_WEIGHT: u32 = 12;

pub struct Generator<'a> {
    /// At first, all that our backend takes.
    pub features: Features,
    rules: &'a RuleSet,
    targets: Vec<TargetRules<'a>>,
    level: Option<Level>,
    options: Options,
}

/// The rules whose patterns are planted in programs for one target.
struct TargetRules<'a> {
    target: &'static Target,
    /// Each family is drawn as often as another, since its targets share their rules.
    weight: u32,
    /// Those of its rules and of its other steps.
    names: Vec<&'a str>,
    on_scalars: Vec<&'a Rule>,
    on_lanes: Vec<&'a Rule>,
    users: Vec<&'a Rule>,
    /// The rules whose replacement is each target instruction.
    builders: FxHashMap<Opcode, Vec<&'a Rule>>,
}

impl<'a> TargetRules<'a> {
    fn new(rules: &'a RuleSet, target: &'static Target) -> TargetRules<'a> {
        let applies = |family: Option<&str>| family.is_none_or(|family| family == target.family());
        let steps = rules.step_names().iter().enumerate();
        let names = steps
            .filter(|(step, _)| applies(rules.step_family(*step)))
            .map(|(_, name)| &**name)
            .collect();
        let all: Vec<&Rule> = rules.rules().iter().filter(|rule| applies(rule.family)).collect();
        let mut builders: FxHashMap<Opcode, Vec<&Rule>> = FxHashMap::default();
        for rule in all.iter().filter(|rule| rule.results[0] > rule.root) {
            if let Some(built) = rule[rule.results[0]].kind.as_inst() {
                builders.entry(built.opcode).or_default().push(rule);
            }
        }
        let users = all.iter().copied().filter(|rule| !rule.builtin).collect();
        let kin = Target::all().into_iter().filter(|it| it.family() == target.family()).count();
        let (on_lanes, on_scalars) = all.iter().partition(|rule| rule.has_lanes);
        let weight = FAMILY_WEIGHT / kin as u32;
        TargetRules { target, weight, names, on_scalars, on_lanes, users, builders }
    }
}

pub struct Program {
    /// Its last function is `@f`, which calls all the others.
    pub module: Module,
    pub target: &'static Target,
    pub options: Options,
    /// For the arguments that it runs on.
    pub input_seed: u64,
}

impl Program {
    pub fn instruction_count(&self) -> usize {
        let bodies = self
            .module
            .functions
            .values()
            .filter_map(|function| function.body.as_ref()?.as_ref().ok());
        bodies.map(|body| body.instruction_count()).sum()
    }
}

impl<'a> Generator<'a> {
    /// Programs draw the target and the level that are not given, and add to `options`.
    pub fn new(
        rules: &'a RuleSet,
        target: Option<&'static Target>,
        level: Option<Level>,
        options: Options,
    ) -> Generator<'a> {
        let targets = target.map_or(Target::all().to_vec(), |target| vec![target]);
        Generator {
            features: Features::all() - Features::BEYOND_BACKEND,
            rules,
            targets: targets.into_iter().map(|target| TargetRules::new(rules, target)).collect(),
            level,
            options,
        }
    }

    pub fn rules(&self) -> &'a RuleSet {
        self.rules
    }

    pub(crate) fn target_count(&self) -> usize {
        self.targets.len()
    }

    /// The rules and legalizer actions that the targets have, each with its index in the step names.
    fn step_names(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let applies = |step| {
            self.rules.step_family(step).is_none_or(|family| {
                self.targets.iter().any(|rules| rules.target.family() == family)
            })
        };
        self.rules
            .step_names()
            .iter()
            .map(String::as_str)
            .enumerate()
            .filter(move |&(step, _)| applies(step))
    }

    /// How many rules and legalizer actions the targets have.
    pub fn rule_count(&self) -> usize {
        self.step_names().count()
    }

    pub fn never_fired(&self, firings: &BTreeMap<usize, u64>) -> Vec<&'a str> {
        self.step_names()
            .filter(|(index, _)| !firings.contains_key(index))
            .map(|(_, name)| name)
            .collect()
    }

    pub fn generate(&self, bytes: &[u8]) -> Program {
        let mut dice = Dice::new(bytes);
        dice.next_record();
        let rules = &self.targets[dice.weighted(self.targets.iter().map(|rules| rules.weight))];
        let input_seed = dice.below(1 << 16) as u64;
        let options = mix::draw_options(&mut dice, &self.options, self.level, rules);
        dice.next_record();
        let mut features = self.features;
        if rules.target.family() != "aarch64" {
            features -= Features::QUAD;
        }
        let mut builder = Builder {
            mix: Mix::draw(&mut dice, features, !rules.users.is_empty()),
            dice,
            rules,
            module: Module::default(),
            frame: Frame::new(1),
            output: results::Output::default(),
            depth: 0,
            requests: Random::new(input_seed),
        };
        builder.draw_types();
        builder.statements(u32::MAX);
        let last = builder.finish_function("f", Linkage::External, Frame::new(1));
        builder.enclose(last);
        builder.add_attributes();
        Program { module: builder.module, target: rules.target, options, input_seed }
    }
}
