//! Generates the arguments of runs, and searches for those that get far into a function.

use super::hints::{Hint, Hints, Source};
use super::input::{Profile, buffer_offset, draw_float, keep_in_ranges};
use super::memory::{BUFFER_SIZE, BUFFERS, buffer_area};
use super::packing::{pack, scalars};
use super::plan::Plan;
use super::random::Random;
use super::{Interpreter, Scalar, SetAside, Settings};
use crate::Bits;
use crate::llvm::{Attributes, DataLayout, FuncId, InstId, InstKind, Module, Param, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// A search tries this many candidates for each input that was asked for.
const CANDIDATES_PER_INPUT: usize = 24;
/// It stops early after this many instructions for each input that was asked for.
const INSTRUCTIONS_PER_INPUT: u64 = 20_000;
/// How much more it may try while no run has finished.
const PERSISTENCE: usize = 8;
/// A quick search may execute so many instructions for each input and each of the function's own,
/// of which it is taken to have at least a few. Starting a run costs as much as some more.
const QUICK_EACH: u64 = 2;
const QUICK_LEAST: u64 = 20;
const QUICK_START: u64 = 30;
/// What it may add for each input while no run has finished.
const QUICK_PERSISTENCE: u64 = 4000;

impl Interpreter<'_> {
    /// `count` argument lists of boundary and random values that keep the parameters' promises.
    /// The same seed gives the same lists. Nothing is run.
    pub fn arguments(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        let Ok(plan) = self.plans.get(function) else { return vec![Vec::new(); count.min(1)] };
        let generator = Generator::new(&plan, self.memory.layout);
        let mut random = Random::new(seed).fork(0);
        (0..count).map(|_| generator.list(&mut random)).collect()
    }

    /// [`Interpreter::arguments`] without repeats, and then those of many more whose runs finish
    /// and execute an instruction that no earlier such run did.
    pub fn search_arguments(
        &mut self,
        function: FuncId,
        seed: u64,
        count: usize,
    ) -> Vec<Vec<Bits>> {
        let mut found = self.arguments(function, seed, count);
        let mut distinct = FxHashSet::default();
        found.retain(|list| distinct.insert(list.clone()));
        let Ok(plan) = self.plans.get(function) else { return found };
        let mut coverage = Coverage::default();
        let mut best: Vec<_> =
            found.iter().filter(|list| coverage.grows(self, function, list)).cloned().collect();
        let generator = Generator::new(&plan, self.memory.layout);
        let (mut random, size) = (Random::new(seed).fork(1), plan.body.instruction_count());
        for tried in 0.. {
            let allowance = count * if best.is_empty() { PERSISTENCE } else { 1 };
            if tried >= allowance * CANDIDATES_PER_INPUT
                || coverage.executed >= allowance as u64 * INSTRUCTIONS_PER_INPUT
                || coverage.own == size
            {
                break;
            }
            let list = generator.near(&mut random, &best);
            if distinct.insert(list.clone()) && coverage.grows(self, function, &list) {
                best.push(list.clone());
                found.push(list);
            }
        }
        found
    }

    /// For a function that needs no run to be believed. Those of [`Interpreter::arguments`] whose
    /// runs are short, and then others that reach new instructions, until those stop coming or a small
    /// budget is spent.
    pub fn quick_arguments(&mut self, function: FuncId, seed: u64, count: usize) -> Vec<Vec<Bits>> {
        let Ok(plan) = self.plans.get(function) else { return Vec::new() };
        let size = plan.body.instruction_count();
        let budget = count as u64 * (QUICK_START + QUICK_EACH * QUICK_LEAST.max(size as u64));
        let generator = Generator::new(&plan, self.memory.layout);
        let (mut random, mut coverage) = (Random::new(seed).fork(0), Coverage::default());
        let (mut found, mut best, mut distinct) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut last_growth = 0;
        for tried in 0.. {
            let allowed =
                budget + if best.is_empty() { count as u64 * QUICK_PERSISTENCE } else { 0 };
            let is_done =
                coverage.own == size || !best.is_empty() && tried > last_growth + count / 2;
            if coverage.executed >= allowed || tried >= count && is_done {
                break;
            }
            let list = generator.near(&mut random, if tried < count { &[] } else { &best });
            coverage.executed += QUICK_START;
            if !distinct.insert(list.clone()) {
                continue;
            }
            let fuel = if coverage.executed < budget { budget / 3 } else { INSTRUCTIONS_PER_INPUT };
            match coverage.run(self, function, &list, fuel) {
                Ok(true) => {
                    last_growth = tried;
                    best.push(list.clone());
                }
                Err(SetAside::Limit(_)) => continue,
                _ if tried >= count => continue,
                _ => {}
            }
            found.push(list);
        }
        found
    }
}

#[derive(Default)]
struct Coverage {
    /// Whether a run that finished has executed each instruction of the functions met so far.
    reached: Vec<bool>,
    /// Where each function's instructions start there.
    starts: FxHashMap<FuncId, usize>,
    /// How many have been reached in the function that is searched.
    own: usize,
    executed: u64,
}

impl Coverage {
    fn grows(&mut self, interpreter: &mut Interpreter, function: FuncId, list: &[Bits]) -> bool {
        // Once some run has finished, a long one is seldom worth the wait.
        let fuel = if self.own > 0 { INSTRUCTIONS_PER_INPUT } else { Settings::default().fuel };
        self.run(interpreter, function, list, fuel) == Ok(true)
    }

    /// Whether the run has executed an instruction that no earlier one which finished did.
    fn run(
        &mut self,
        interpreter: &mut Interpreter,
        function: FuncId,
        list: &[Bits],
        fuel: u64,
    ) -> Result<bool, SetAside> {
        let (module, settings) =
            (interpreter.memory.module, Settings { fuel, ..Settings::default() });
        let (mut new, mut current) = (Vec::new(), (function, self.start_of(module, function)));
        let before = self.executed;
        let mut observe = |owner, inst: InstId, _: &[Scalar]| {
            self.executed += 1;
            if owner != current.0 {
                current = (owner, self.start_of(module, owner));
            }
            let index = current.1 + inst.as_u32() as usize;
            if !std::mem::replace(&mut self.reached[index], true) {
                new.push((owner, index));
            }
        };
        let outcome = interpreter.run(function, list, settings, Some(&mut observe));
        // Endless recursion completes no instruction, so none of it was seen.
        if let Err(SetAside::Limit(_)) = outcome {
            self.executed = before + interpreter.fuel_spent;
        }
        if outcome.is_err() {
            new.drain(..).for_each(|(_, index)| self.reached[index] = false);
        }
        self.own += new.iter().filter(|(owner, _)| *owner == function).count();
        outcome.map(|_| !new.is_empty())
    }

    fn start_of(&mut self, module: &Module, function: FuncId) -> usize {
        *self.starts.entry(function).or_insert_with(|| {
            let (start, body) =
                (self.reached.len(), module.functions[function].body.iter().flatten());
            self.reached.resize(start + body.map(|body| body.insts.len()).sum::<usize>(), false);
            start
        })
    }
}

struct Generator<'a> {
    layout: DataLayout,
    hints: &'a Hints<'a>,
    params: &'a [Param],
    /// The parameters' scalars.
    leaves: Vec<(Source, &'a Type, &'a Attributes)>,
    /// The alignment that the function may expect of a pointer that promises none.
    align: u64,
}

impl<'a> Generator<'a> {
    fn new(plan: &'a Plan<'_>, layout: DataLayout) -> Generator<'a> {
        let params = &plan.function.signature.params;
        let leaves = (0..).zip(params).flat_map(|(index, param)| {
            let leaves = scalars(&param.ty, layout).into_iter();
            leaves.map(move |(_, ty)| (Source::Argument(index), ty, &param.attributes))
        });
        let expected = plan.body.insts.values().map(|inst| match inst.kind {
            InstKind::Load(access) | InstKind::Store(access) => access.align.unwrap_or(16),
            InstKind::Memory { destination_align, source_align, .. } => {
                destination_align.max(source_align)
            }
            InstKind::Call(_) | InstKind::Effect(_) => 16,
            _ => 1,
        });
        let align = expected.fold(1, u64::max);
        Generator { layout, hints: plan.hints(), params, leaves: leaves.collect(), align }
    }

    fn list(&self, random: &mut Random) -> Vec<Bits> {
        // Beside a pointer, an integer is often a length.
        let has_pointer = self.leaves.iter().any(|(_, ty, _)| **ty == Type::Ptr);
        let profile = Profile::of(if has_pointer { random.next_u64() } else { 0 });
        let mut list: Vec<Bits> = Vec::with_capacity(self.leaves.len());
        let (mut shared, mut pointers) = (Vec::new(), 0);
        for &(source, ty, attributes) in &self.leaves {
            let width = self.layout.width(ty);
            let value = if *ty == Type::Ptr {
                pointers += 1;
                Bits::new(
                    width,
                    self.pointer(random, source, attributes, pointers - 1, &mut shared),
                )
            } else if let Some(format) = self.hints.float_format(source, ty) {
                let hint = random.pick(self.hints.of(source)).and_then(Hint::constant);
                let related = hint.or_else(|| random.pick(&list));
                draw_float(random, format, related, attributes)
            } else if let Some(related) = self.related(random, &list) {
                keep_in_ranges(related.resize_signed(width), random, attributes)
            } else {
                let hint = random.pick(self.hints.of(source));
                let hint = hint.and_then(|hint| Some((hint, hint.against.as_int()?)));
                profile.integer(random, width, hint, attributes)
            };
            list.push(value);
        }
        let mut leaves = list.into_iter();
        self.params.iter().map(|param| pack(&param.ty, &mut leaves, self.layout)).collect()
    }

    /// Mostly one that shares values with one of `parents`, if there are any.
    fn near(&self, random: &mut Random, parents: &[Vec<Bits>]) -> Vec<Bits> {
        let mut list = self.list(random);
        if !parents.is_empty()
            && let Some(parent) = random.pick(parents).filter(|_| !random.one_in(3))
        {
            let kept = list.iter_mut().zip(parent).filter(|_| !random.one_in(3));
            kept.for_each(|(value, old)| value.clone_from(old));
        }
        list
    }

    /// Now and then, a value at or beside an earlier argument or a constant of the function.
    fn related(&self, random: &mut Random, earlier: &[Bits]) -> Option<Bits> {
        let centre = match random.below(12) {
            0 => random.pick(earlier)?,
            1 => random.pick(&self.hints.constants)?,
            _ => return None,
        };
        Some(random.beside(centre))
    }

    /// `shared` holds the earlier pointers that another may alias.
    fn pointer(
        &self,
        random: &mut Random,
        source: Source,
        attributes: &Attributes,
        position: u64,
        shared: &mut Vec<u64>,
    ) -> u64 {
        let tested = self.hints.of(source).iter().any(|hint| hint.is_null());
        if tested && !attributes.nonnull && attributes.dereferenceable == 0 && random.one_in(8) {
            return 0;
        }
        let align = attributes.align.unwrap_or(self.align).min(BUFFER_SIZE / 4);
        let may_alias = !attributes.noalias && attributes.sret.is_none();
        let address = match random.pick(shared).filter(|_| may_alias && random.one_in(4)) {
            Some(other) => (other + random.below(3) * random.below(16)) & !(align - 1),
            None => {
                let start = buffer_area(self.layout).start + position % BUFFERS * BUFFER_SIZE;
                start + buffer_offset(random, align)
            }
        };
        shared.extend(may_alias.then_some(address));
        address
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_recursion_uses_up_the_search() {
        let module = crate::llvm::parse("define void @f() {\ncall void @f()\nret void\n}").unwrap();
        let mut interpreter = Interpreter::new(&module, crate::llvm::check::WIDEST_LAYOUT);
        let mut coverage = Coverage::default();
        assert!(!coverage.grows(&mut interpreter, module.function_named("f").unwrap(), &[]));
        assert!(coverage.executed > 10_000);
    }
}
