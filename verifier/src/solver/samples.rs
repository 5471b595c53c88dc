//! A few concrete inputs, which satisfy most formulas that can be satisfied.

use crate::term::{Formula, Kind};
use lockstep_ir::Bits;
use lockstep_ir::semantics::Format;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const ROUNDS: u32 = 40;

/// The first rounds use only small numbers, which make a counterexample easy to follow.
const SMALL_ROUNDS: u32 = 6;

/// Values for the variables that make `formula` true.
pub(super) fn search(formula: &Formula) -> Option<Vec<Bits>> {
    let constants = formula.nodes.iter().filter_map(|node| match &node.kind {
        Kind::Constant(bits) => Some(bits),
        _ => None,
    });
    let (rng, has_floats) = (StdRng::seed_from_u64(0), super::floats::has_floats(formula));
    let mut sampler = Sampler { rng, has_floats, constants: constants.collect() };
    (0..ROUNDS).find_map(|round| {
        let values: Vec<Bits> =
            formula.variables().map(|(_, width)| sampler.sample(round, width)).collect();
        formula.evaluate(&values).is_one().then_some(values)
    })
}

struct Sampler<'a> {
    rng: StdRng,
    has_floats: bool,
    constants: Vec<&'a Bits>,
}

impl Sampler<'_> {
    fn sample(&mut self, round: u32, width: u32) -> Bits {
        let rng = &mut self.rng;
        if width == 1 {
            // Most of these say that an input is poison, which excuses nearly everything.
            return Bits::from_bool(rng.random_range(0..8) < round % 5);
        }
        if round < SMALL_ROUNDS {
            return Bits::new(width, rng.random_range(0..=2 * round).into());
        }
        let centre = match rng.random_range(0..7) {
            4 | 5 if self.has_floats && Format::WIDTHS.contains(&width) => {
                let format = Format::of(width);
                let near_one = format.power_of_two(rng.random_range(-2..=2));
                let size = [format.infinity(), format.nan(), near_one.clone(), near_one];
                &size[rng.random_range(0..4)] | &Bits::new(width, rng.random()).shl(width - 1)
            }
            0 => Bits::zero(width),
            1 => Bits::signed_min(width),
            2 => Bits::power_of_two(width, rng.random_range(0..width)),
            3 if !self.constants.is_empty() => {
                self.constants[rng.random_range(0..self.constants.len())].resize_signed(width)
            }
            _ => {
                let bytes: Vec<u8> = (0..width.div_ceil(8)).map(|_| rng.random()).collect();
                Bits::from_le_bytes(width, &bytes)
            }
        };
        &centre + &Bits::from_i64(width, rng.random_range(-1..=1))
    }
}
