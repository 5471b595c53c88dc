//! What each program draws for itself: its statements, widths and habits, and its options.
//!
//! Leaving most features out of most programs makes the rest meet far more often than an even
//! spread would.

use super::dice::Dice;
use super::{Builder, TargetRules};
use lockstep_codegen::rules::Phase;
use lockstep_codegen::{Level, Options};

type Statement = fn(&mut Builder<'_>);

/// Each kind of statement, with its usual weight.
const STATEMENTS: &[(u32, Statement)] = &[
    (30, |builder| builder.operation()),
    (30, |builder| builder.plant()),
    (5, |builder| builder.conversion()),
    (6, |builder| builder.selection()),
    (3, |builder| builder.duplicate()),
    (3, |builder| builder.guarded_poison()),
    (1, |builder| builder.undefined_value()),
    (1, |builder| builder.assumption()),
    (2, |builder| builder.carry_chain()),
    (1, |builder| builder.quotient_and_remainder()),
    (1, |builder| builder.sum_of_products()),
    (2, |builder| builder.bit_field()),
    (1, |builder| builder.spelled_rotate()),
    (1, |builder| builder.pressure()),
    (5, |builder| builder.load()),
    (5, |builder| builder.store()),
    (1, |builder| builder.update_in_place()),
    (1, |builder| builder.load_pieces()),
    (1, |builder| builder.store_pieces()),
    (2, |builder| builder.block_operation()),
    (2, |builder| builder.pointer_arithmetic()),
    (2, |builder| builder.typed_access()),
    (1, |builder| builder.aggregate_value()),
    (1, |builder| builder.scoped_slot()),
    (4, |builder| builder.conditional()),
    (2, |builder| builder.switch()),
    (3, |builder| builder.cycle()),
    (1, |builder| builder.early_exit()),
    (2, |builder| builder.call_undefined()),
    (2, |builder| builder.call_defined()),
];

#[derive(Clone)]
pub(super) struct Mix {
    weights: [u32; STATEMENTS.len()],
    pub widths: [u32; 3],
    /// The chances, in percent, of a constant operand and of a poison flag.
    pub constants: u32,
    pub flags: u32,
    /// The chance that a result is stored by itself, not folded into the returned value.
    pub stores: u32,
}

impl Mix {
    pub fn draw(dice: &mut Dice<'_>) -> Mix {
        let first = dice.width();
        let mut another = || if dice.percent(40) { first } else { dice.width() };
        let widths = [first, another(), another()];
        let (constants, flags) = (dice.pick(&[10, 30, 30, 60]), dice.pick(&[0, 0, 15, 60]));
        let stores = dice.pick(&[0, 0, 20, 100]);
        let mut weights = std::array::from_fn(|kind| STATEMENTS[kind].0 * dice.pick(&[0, 0, 1, 4]));
        // These two are in every mix.
        weights[0] += 4;
        weights[1] += 8;
        Mix { weights, widths, constants, flags, stores }
    }

    pub fn statement(&self, dice: &mut Dice<'_>) -> Statement {
        STATEMENTS[dice.weighted(self.weights.iter().copied())].1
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
        // Some rules see their pattern only when the combiner has not tidied it away.
        let halved = rules
            .all
            .iter()
            .filter(|rule| rule.builtin && rule.phase == Phase::Combine && dice.percent(50));
        options.disabled_rules.extend(halved.map(|rule| rule.name.clone()));
    }
    options
}
