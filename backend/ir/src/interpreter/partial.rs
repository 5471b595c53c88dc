//! The domain of numbers with untrusted bits.
//!
//! A trusted bit of a result is the same whatever the untrusted bits of the operands are. The
//! untrusted bits still hold one possible outcome, computed as in the concrete domain.

use crate::semantics::Arithmetic;
use crate::{Binary, Bits, Domain};

#[derive(Clone, Debug)]
pub struct Partial {
    pub bits: Bits,
    pub untrusted: Bits,
}

impl Partial {
    fn lowest(&self) -> Bits {
        &self.bits & &!&self.untrusted
    }

    fn highest(&self) -> Bits {
        &self.bits | &self.untrusted
    }

    /// The value whose unsigned order is this one's signed order.
    fn biased(&self) -> Partial {
        let bits = &self.bits ^ &Bits::signed_min(self.bits.width());
        Partial { bits, untrusted: self.untrusted.clone() }
    }

    /// Whether a truth value is true under some choice.
    pub fn may_hold(&self) -> bool {
        !self.highest().is_zero()
    }
}

pub struct PartialDomain;

impl Domain for PartialDomain {
    type Value = Partial;

    fn width(&self, value: &Partial) -> u32 {
        value.bits.width()
    }

    fn constant(&self, bits: Bits) -> Partial {
        Partial { untrusted: Bits::zero(bits.width()), bits }
    }

    fn arbitrary(&self, width: u32) -> Partial {
        Partial { bits: Bits::zero(width), untrusted: Bits::ones(width) }
    }

    fn float(&self, op: Arithmetic, operands: &[Partial]) -> Partial {
        let bits = op.apply(&operands.iter().map(|it| it.bits.clone()).collect::<Vec<_>>());
        let is_trusted = operands.iter().all(|it| it.untrusted.is_zero());
        if is_trusted {
            self.constant(bits)
        } else {
            Partial { untrusted: Bits::ones(bits.width()), bits }
        }
    }

    fn binary(&self, op: Binary, a: &Partial, b: &Partial) -> Partial {
        let bits = op.apply(&a.bits, &b.bits);
        if a.untrusted.is_zero() && b.untrusted.is_zero() {
            return self.constant(bits);
        }
        Partial { bits, untrusted: untrusted_bits(op, a, b) }
    }

    fn extract(&self, value: &Partial, low: u32, width: u32) -> Partial {
        let [bits, untrusted] = [&value.bits, &value.untrusted].map(|x| x.extract(low, width));
        Partial { bits, untrusted }
    }

    fn sext(&self, value: &Partial, width: u32) -> Partial {
        let [bits, untrusted] = [&value.bits, &value.untrusted].map(|x| x.resize_signed(width));
        Partial { bits, untrusted }
    }

    fn ite(&self, condition: &Partial, then: &Partial, otherwise: &Partial) -> Partial {
        let mut chosen = if condition.bits.is_zero() { otherwise } else { then }.clone();
        if !condition.untrusted.is_zero() {
            let either = &then.untrusted | &otherwise.untrusted;
            chosen.untrusted = &either | &(&then.bits ^ &otherwise.bits);
        }
        chosen
    }
}

fn untrusted_bits(op: Binary, a: &Partial, b: &Partial) -> Bits {
    let width = a.bits.width();
    let either = || &a.untrusted | &b.untrusted;
    match op {
        // Each carry is monotonic in the operands, so it is settled if the extremes agree on it.
        Binary::Add => &either() | &(&(&a.lowest() + &b.lowest()) ^ &(&a.highest() + &b.highest())),
        Binary::Sub => &either() | &(&(&a.lowest() - &b.highest()) ^ &(&a.highest() - &b.lowest())),
        Binary::Mul => {
            let reach = |x: &Partial, y: &Partial| {
                x.untrusted.trailing_zeros() + y.highest().trailing_zeros()
            };
            let top = a.highest().active_bits() + b.highest().active_bits();
            &Bits::low_mask(width, top) & &!&Bits::low_mask(width, reach(a, b).min(reach(b, a)))
        }
        Binary::And => &either() & &(&a.highest() & &b.highest()),
        Binary::Or => &either() & &!&(&a.lowest() | &b.lowest()),
        Binary::Xor => either(),
        Binary::Shl | Binary::LShr | Binary::AShr if b.untrusted.is_zero() => {
            op.apply(&a.untrusted, &b.bits)
        }
        Binary::Eq => Bits::from_bool((&(&a.bits ^ &b.bits) & &!&either()).is_zero()),
        Binary::Ult => {
            Bits::from_bool(a.lowest().ult(&b.highest()) != a.highest().ult(&b.lowest()))
        }
        Binary::Slt => untrusted_bits(Binary::Ult, &a.biased(), &b.biased()),
        Binary::Concat => a.untrusted.concat(&b.untrusted),
        _ => Bits::ones(width),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 3;

    fn choices(value: &Partial) -> impl Iterator<Item = Bits> {
        let all = (0..1 << WIDTH).map(|number| Bits::new(WIDTH, number));
        all.filter(|bits| bits & &!&value.untrusted == value.lowest())
    }

    /// Also that the bitwise operations, sums and comparisons give up no bit that they could keep.
    #[test]
    fn trusted_bits_hold_under_every_choice() {
        use Binary::*;
        let values = (0..1 << (2 * WIDTH)).map(|number| Partial {
            bits: Bits::new(WIDTH, number),
            untrusted: Bits::new(WIDTH, number >> WIDTH),
        });
        let values: Vec<_> = values.collect();
        let precise = [Add, Sub, And, Or, Xor, Eq, Ult, Slt, Concat];
        for op in precise.into_iter().chain([Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr]) {
            for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
                let result = PartialDomain.binary(op, a, b);
                let varying = choices(a)
                    .flat_map(|x| choices(b).map(move |y| op.apply(&x, &y)))
                    .fold(Bits::zero(result.bits.width()), |seen, bits| {
                        &seen | &(&bits ^ &result.bits)
                    });
                assert!((&varying & &!&result.untrusted).is_zero(), "{op:?} {a:?} {b:?}");
                assert!(
                    !precise.contains(&op) || varying == result.untrusted,
                    "{op:?} {a:?} {b:?}"
                );
            }
        }
    }
}
