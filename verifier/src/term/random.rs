//! Seeded random expressions, which can be computed in any domain.

use lockstep_ir::{Binary, Bits, Domain};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const ARITHMETIC: [Binary; 16] = {
    use Binary::*;
    [Add, Add, Sub, Sub, Mul, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr]
};

/// Computes `count` values from `inputs` and from each other. The same seed gives the same
/// expressions in every domain.
pub fn expressions<D: Domain>(
    d: &D,
    seed: u64,
    inputs: &[D::Value],
    count: usize,
) -> Vec<D::Value> {
    let widest = inputs.iter().map(|input| d.width(input)).max().unwrap_or(1);
    let mut maker = Maker { d, rng: StdRng::seed_from_u64(seed), values: inputs.to_vec(), widest };
    for _ in 0..count {
        let value = maker.expression();
        maker.values.push(value);
    }
    maker.values.split_off(inputs.len())
}

/// Often a boundary value.
pub fn bits(rng: &mut StdRng, width: u32) -> Bits {
    match rng.random_range(0..8) {
        0 => Bits::zero(width),
        1 => Bits::ones(width),
        2 => Bits::power_of_two(width, rng.random_range(0..width)),
        3 => Bits::low_mask(width, rng.random_range(0..width)),
        4 => Bits::new(width, rng.random_range(0..=width).into()),
        _ => Bits::from_u128(width, rng.random()),
    }
}

struct Maker<'d, D: Domain> {
    d: &'d D,
    rng: StdRng,
    values: Vec<D::Value>,
    widest: u32,
}

impl<D: Domain> Maker<'_, D> {
    fn earlier(&mut self) -> D::Value {
        self.values[self.rng.random_range(0..self.values.len())].clone()
    }

    fn operand(&mut self, width: u32) -> D::Value {
        let earlier = self.earlier();
        match self.rng.random_range(0..4) {
            0 => self.d.constant(bits(&mut self.rng, width)),
            1 => self.d.resize_signed(&earlier, width),
            _ => self.d.resize(&earlier, width),
        }
    }

    fn expression(&mut self) -> D::Value {
        let (d, first) = (self.d, self.earlier());
        let width = d.width(&first);
        let second = self.operand(width);
        let (a, b) = if self.rng.random() { (&first, &second) } else { (&second, &first) };
        match self.rng.random_range(0..19) {
            0 | 1 => {
                let low = self.rng.random_range(0..width);
                d.extract(&first, low, self.rng.random_range(1..=width - low))
            }
            2 if width <= self.widest => d.concat(a, b),
            3 => {
                let other = self.rng.random_range(1..=2 * self.widest);
                self.operand(other)
            }
            4 | 5 => d.ite(&self.operand(1), a, b),
            6 => d.not(&first),
            10 => d.ult(&d.add(a, b), b),
            11 => {
                let op = if self.rng.random() { Binary::Add } else { Binary::Sub };
                d.sign(&d.binary(op, &d.resize(a, width + 1), &d.resize(b, width + 1)))
            }
            12 => {
                let bound = d.number(width, (width - self.rng.random_range(0..2)).into());
                let op = ARITHMETIC[self.rng.random_range(13..16)];
                d.ite(&d.ult(b, &bound), &d.binary(op, a, b), &d.number(width, 0))
            }
            7 => d.eq(a, b),
            8 => d.ult(a, b),
            9 => d.slt(a, b),
            _ => d.binary(ARITHMETIC[self.rng.random_range(0..ARITHMETIC.len())], a, b),
        }
    }
}
