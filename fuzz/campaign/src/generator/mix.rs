//! What each program draws for itself: its statements, widths and habits, and its options.
//!
//! Leaving most features out of most programs makes the rest meet far more often than an even
//! spread would.

use super::dice::Dice;
use super::views::{vector, width_of};
use super::{Builder, Features, TargetRules};
use lockstep_codegen::rules::Phase;
use lockstep_codegen::{Level, Options};
use lockstep_ir::llvm::Type;

type Statement = fn(&mut Builder<'_>);

const ALWAYS: Features = Features::empty();

/// Each kind of statement, with its usual weight and what it needs.
const STATEMENTS: &[(u32, Features, Statement)] = &[
    (30, ALWAYS, |builder| builder.operation()),
    (30, ALWAYS, |builder| builder.plant()),
    (5, ALWAYS, |builder| builder.conversion()),
    (6, ALWAYS, |builder| builder.selection()),
    (3, ALWAYS, |builder| builder.duplicate()),
    (3, ALWAYS, |builder| builder.guarded_poison()),
    (1, ALWAYS, |builder| builder.undefined_value()),
    (1, ALWAYS, |builder| builder.assumption()),
    (2, ALWAYS, |builder| builder.carry_chain()),
    (1, ALWAYS, |builder| builder.quotient_and_remainder()),
    (1, ALWAYS, |builder| builder.sum_of_products()),
    (2, ALWAYS, |builder| builder.bit_field()),
    (1, ALWAYS, |builder| builder.spelled_rotate()),
    (1, ALWAYS, |builder| builder.pressure()),
    (5, ALWAYS, |builder| builder.load()),
    (5, ALWAYS, |builder| builder.store()),
    (1, ALWAYS, |builder| builder.update_in_place()),
    (1, ALWAYS, |builder| builder.load_pieces()),
    (1, ALWAYS, |builder| builder.store_pieces()),
    (2, ALWAYS, |builder| builder.block_operation()),
    (2, ALWAYS, |builder| builder.pointer_arithmetic()),
    (2, ALWAYS, |builder| builder.typed_access()),
    (1, ALWAYS, |builder| builder.aggregate_value()),
    (1, ALWAYS, |builder| builder.scoped_slot()),
    (4, ALWAYS, |builder| builder.conditional()),
    (2, ALWAYS, |builder| builder.switch()),
    (3, ALWAYS, |builder| builder.cycle()),
    (1, ALWAYS, |builder| builder.early_exit()),
    (2, ALWAYS, |builder| builder.call_undefined()),
    (2, ALWAYS, |builder| builder.call_defined()),
    (60, Features::FLOATS, |builder| builder.float_operation()),
    (10, Features::FLOATS, |builder| builder.float_selection()),
    (1, Features::FLOATS, |builder| builder.float_pressure()),
    (30, Features::VECTORS, |builder| builder.vector_operation()),
    (8, Features::VECTORS, |builder| builder.vector_selection()),
    (12, Features::VECTORS, |builder| builder.shuffle()),
    (8, Features::VECTORS, |builder| builder.shuffle_chain()),
    (14, Features::VECTORS, |builder| builder.lane_access()),
    (6, Features::VECTORS, |builder| builder.reduction()),
    (8, Features::VECTORS, |builder| builder.vector_bitcast()),
    (1, Features::VECTORS, |builder| builder.vector_address()),
    (24, Features::VECTORS, |builder| builder.vector_loop()),
    (16, Features::VECTORS, |builder| builder.vector_idiom()),
    (40, Features::VECTORS, |builder| builder.plant_on_lanes()),
    (14, Features::EXCEPTIONS, |builder| builder.try_block()),
    (12, Features::ATOMICS, |builder| builder.atomic()),
    (5, Features::BARRIERS, |builder| builder.barrier()),
    (8, Features::DYNAMIC_ALLOCAS, |builder| builder.dynamic_array()),
];

/// The chance, in percent, that a program takes up each feature that it may have.
const CHANCES: [(Features, u32); 9] = [
    (Features::EXCEPTIONS, 10),
    (Features::FLOATS, 28),
    (Features::VECTORS, 10),
    (Features::ATOMICS, 12),
    (Features::BARRIERS, 12),
    (Features::THREAD_LOCALS, 10),
    (Features::DYNAMIC_ALLOCAS, 15),
    (Features::BYVAL, 20),
    (Features::VARIADIC_DEFINITIONS, 25),
];

#[derive(Clone)]
pub(super) struct Mix {
    /// What it may have, as where a planted rule needs it, and what it has of its own accord.
    pub features: Features,
    pub habits: Features,
    /// The types that statements on floats and on vectors favour. Without the habit there are none.
    pub floats: Vec<Type>,
    pub vectors: Vec<Type>,
    /// The chance that a parameter, a loaded value or a phi has such a type.
    pub disguises: u32,
    weights: [u32; STATEMENTS.len()],
    pub widths: [u32; 3],
    /// The chances, in percent, of a constant operand and of a poison flag.
    pub constants: u32,
    pub flags: u32,
    /// The chance that a result is stored by itself, not folded into the returned value.
    pub stores: u32,
}

impl Mix {
    pub fn draw(dice: &mut Dice<'_>, features: Features, aims_at_rules: bool) -> Mix {
        let first = dice.width();
        let mut another = || if dice.percent(40) { first } else { dice.width() };
        let widths = [first, another(), another()];
        let (constants, flags) = (dice.pick(&[10, 30, 30, 60]), dice.pick(&[0, 0, 15, 60]));
        let stores = dice.pick(&[0, 0, 20, 100]);
        let taken = CHANCES.iter().filter(|(_, chance)| dice.percent(*chance));
        let habits = features & taken.map(|&(feature, _)| feature).collect();
        let mut weights = std::array::from_fn(|kind| {
            let (weight, needs, _) = STATEMENTS[kind];
            let factors = if needs == ALWAYS { [0, 0, 1, 4] } else { [0, 1, 2, 4] };
            weight * dice.pick(&factors) * u32::from(habits.contains(needs))
        });
        // These two are in every mix.
        weights[0] += 4;
        weights[1] += 8 + weights.iter().sum::<u32>() / if aims_at_rules { 2 } else { 12 };
        let (floats, vectors, disguises) = Default::default();
        Mix {
            features,
            habits,
            floats,
            vectors,
            disguises,
            weights,
            widths,
            constants,
            flags,
            stores,
        }
    }

    pub fn statement(&self, dice: &mut Dice<'_>) -> Statement {
        STATEMENTS[dice.weighted(self.weights.iter().copied())].2
    }
}

impl Builder<'_> {
    /// Completes the mix.
    pub(super) fn draw_types(&mut self) {
        for _ in 0..2 {
            let width = self.dice.float_width();
            let float = self.float_type(width).or_else(|| self.float_type(64));
            let float = float.filter(|_| self.mix.habits.contains(Features::FLOATS));
            self.mix.floats.extend(float.clone());
            if self.mix.habits.contains(Features::VECTORS) {
                let width = self.dice.width().min(64);
                let integer = Type::Int(self.dice.pick(&[1, 8, 8, 16, 32, width, width]));
                let lane = float
                    .filter(|ty| width_of(ty) <= 64 && self.dice.percent(60))
                    .unwrap_or(integer);
                let full = (128 / width_of(&lane)).min(16);
                // Each further lane costs as much as the first, and shows little that is new.
                let many = [full, full, full / 2, 5, 7, 8];
                let lanes = if self.dice.percent(25) {
                    self.dice.pick(&many)
                } else {
                    self.dice.pick(&[1, 2, 2, 2, 3, 4])
                };
                self.mix.vectors.push(vector(lanes, lane));
            }
        }
        if self.mix.habits.intersects(Features::FLOATS | Features::VECTORS) {
            self.mix.disguises = self.dice.pick(&[10, 30, 60]);
        }
    }
}

/// Adds drawn choices to the user's options, and keeps those that the user made.
pub(super) fn draw_options(
    dice: &mut Dice<'_>,
    base: &Options,
    level: Option<Level>,
    rules: &TargetRules<'_>,
) -> Options {
    let mut options = base.clone();
    options.check = true;
    options.level = level.unwrap_or(if dice.percent(25) { Level::O0 } else { Level::O2 });
    options.canonicalize &= !dice.percent(20);
    let mut sometimes = |chance, low, high| {
        let (wanted, value) = (dice.percent(chance), dice.between(low, high));
        wanted.then_some(value)
    };
    options.registers = options.registers.or(sometimes(20, 1, 10).map(|count| count as u8));
    // Only a branch near the limit tests anything, and most of ours are a few words long.
    options.branch_range = options.branch_range.or(sometimes(30, 2, 12).map(|words| 4 * words));
    options.shuffle = options.shuffle.or(sometimes(15, 0, 0xffff).map(u64::from));
    options.step_limit = options.step_limit.or(sometimes(4, 0, 20).map(u64::from));
    if dice.percent(10) {
        let count = dice.between(1, 24);
        options.disabled_rules.extend((0..count).map(|_| dice.pick(&rules.names).to_owned()));
    } else if dice.percent(3) {
        // Some rules see their pattern only when the combiner has not tidied it away, and a
        // lowering that is the last resort may be one that the combiner undoes.
        let phase = if dice.percent(75) { Phase::Combine } else { Phase::Lower };
        let halved = rules
            .on_scalars
            .iter()
            .filter(|rule| rule.builtin && rule.phase == phase && dice.percent(50));
        options.disabled_rules.extend(halved.map(|rule| rule.name.clone()));
    }
    options
}
