//! The unknowns that polynomials are written in, and the operations that make new ones.
//!
//! Each atom is a function of the formula's variables, with a value from 0 to a known bound. Equal
//! definitions give the same atom, which is what lets a carry cancel against its other appearance.

use super::polynomial::{Atom, Monomial, Polynomial, Remainder, Value, power_of_two};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Definition {
    /// Some bits of the variable at this place in the formula.
    Slice { variable: usize, low: u32, width: u32 },
    /// Division by a positive constant, rounded down.
    Floor(Polynomial, BigInt),
    /// 1 if it is zero, and otherwise 0.
    IsZero(Polynomial),
    /// The bitwise conjunction of numbers of this width.
    And(Polynomial, Polynomial, u32),
    /// Division of numbers that are not negative, rounded down. A divisor of zero gives zero.
    Quotient(Polynomial, Polynomial),
    /// Two to this power, or zero if it is not below the width.
    Power(Polynomial, u32),
}

/// Only so small a polynomial has its floors opened in search of a tighter range.
const MAX_RELAXED_TERMS: usize = 24;

const MAX_NESTING: u32 = 32;

#[derive(Default)]
pub(super) struct Atoms {
    /// Each atom's definition and upper bound.
    pub table: Vec<(Definition, BigInt)>,
    numbers: FxHashMap<Definition, Atom>,
    /// What each floor of a remainder was found to be.
    floors: FxHashMap<(Polynomial, BigInt), Polynomial>,
    /// How many floors are being unnested.
    nesting: u32,
    /// How many terms have been handled.
    pub work: usize,
}

impl Atoms {
    pub fn define(&mut self, definition: Definition, most: BigInt) -> Value {
        if most.is_zero() {
            return Value::constant(0);
        }
        let atom = *self.numbers.entry(definition).or_insert_with_key(|definition| {
            self.table.push((definition.clone(), most.clone()));
            self.table.len() - 1
        });
        Value { polynomial: Polynomial::atom(atom), least: BigInt::zero(), most }
    }

    pub fn is_bit(&self, atom: Atom) -> bool {
        self.table[atom].1.is_one()
    }

    pub fn most(&self, monomial: &[Atom]) -> BigInt {
        monomial.iter().map(|&atom| &self.table[atom].1).product()
    }

    /// The range that follows from those of the atoms, taken one by one.
    fn range(&self, polynomial: &Polynomial) -> (BigInt, BigInt) {
        let (mut least, mut most) = (BigInt::zero(), BigInt::zero());
        for (monomial, coefficient) in polynomial.terms() {
            let extreme = coefficient * self.most(monomial);
            if monomial.is_empty() {
                least += &extreme;
                most += extreme;
            } else if extreme.is_negative() {
                least += extreme;
            } else {
                most += extreme;
            }
        }
        (least, most)
    }

    fn ranged(&self, polynomial: Polynomial) -> Value {
        let (least, most) = self.range(&polynomial);
        Value { polynomial, least, most }
    }

    /// The floors that stand alone in a term, each with its coefficient, dividend and divisor.
    fn floors_in<'a>(
        &'a self,
        polynomial: &'a Polynomial,
    ) -> impl DoubleEndedIterator<Item = (Atom, &'a BigInt, &'a Polynomial, &'a BigInt)> {
        polynomial.terms().filter_map(|(monomial, coefficient)| {
            let [atom] = monomial[..] else { return None };
            let Definition::Floor(dividend, divisor) = &self.table[atom].0 else { return None };
            Some((atom, coefficient, dividend, divisor))
        })
    }

    /// Narrows a range by writing each floor of `p / d` as `(p - r) / d` with `0 <= r < d`, latest
    /// first, so that what two floors have in common cancels.
    fn tighten(&mut self, mut value: Value) -> Value {
        // `scale * value` is always `scaled` plus a number from `below` to `above`.
        let (mut scaled, mut scale) = (value.polynomial.clone(), BigInt::one());
        let (mut below, mut above) = (BigInt::zero(), BigInt::zero());
        for _ in 0..MAX_RELAXED_TERMS {
            self.work += scaled.len();
            let (least, most) = self.range(&scaled);
            value =
                value.within((least + &below).div_ceil(&scale), (most + &above).div_floor(&scale));
            let Some((atom, coefficient, dividend, divisor)) = self.floors_in(&scaled).next_back()
            else {
                break;
            };
            if value.as_constant().is_some() || scaled.len() + dividend.len() > MAX_RELAXED_TERMS {
                break;
            }
            let common = coefficient.gcd(divisor);
            let (growth, factor) = (divisor / &common, coefficient / &common);
            let mut opened = &scaled * &growth;
            opened.push(Monomial::from_slice(&[atom]), -(&factor * divisor));
            opened.add_multiple(&factor, dividend);
            (below, above, scale) = (below * &growth, above * &growth, scale * &growth);
            *(if factor.is_positive() { &mut below } else { &mut above }) -=
                &factor * (divisor - 1);
            scaled = opened;
        }
        value
    }

    /// `value / divisor`, rounded down.
    pub fn floor(&mut self, value: &Value, divisor: &BigInt) -> Value {
        if divisor.is_one() {
            return value.clone();
        }
        self.work += value.polynomial.len();
        let (whole, remainder) = value.polynomial.split(divisor, Remainder::NearestZero);
        if remainder.terms().next_back().is_some_and(|(_, coefficient)| coefficient.is_negative()) {
            // Complementing commutes with the floor, so a borrow and a carry share an atom.
            let complement = |value: &Value| &Value::constant(-1) - value;
            return complement(&self.floor(&complement(value), divisor));
        }
        let mut value = value.clone();
        if value.least.div_floor(divisor) != value.most.div_floor(divisor) {
            value = self.tighten(value);
        }
        let (least, most) = (value.least.div_floor(divisor), value.most.div_floor(divisor));
        let key = (remainder, divisor.clone());
        if least == most {
            // A congruent polynomial, whose range is less plain to see, must get the same answer.
            self.floors.entry(key).or_insert_with(|| &Polynomial::constant(least.clone()) - &whole);
            return Value::constant(least);
        }
        let rest = self.floors.get(&key).cloned().unwrap_or_else(|| {
            let rest = self.floor_of_remainder(&key.0, divisor);
            self.floors.insert(key, rest.clone());
            rest
        });
        self.ranged(&whole + &rest).within(least, most)
    }

    fn floor_of_remainder(&mut self, remainder: &Polynomial, divisor: &BigInt) -> Polynomial {
        let (whole, positive) = remainder.split(divisor, Remainder::NotNegative);
        if self.range(&positive).1 < *divisor {
            return whole;
        }
        let (least, most) = self.range(remainder);
        let (least, most) = (least.div_floor(divisor), most.div_floor(divisor));
        if least < most
            && let Some((dividend, divisor)) = self.unnest(remainder, divisor)
        {
            self.nesting += 1;
            let floor = self.floor(&self.ranged(dividend), &divisor);
            self.nesting -= 1;
            return floor.polynomial;
        }
        let raised = remainder - &Polynomial::constant(&least * divisor);
        let atom = self.define(Definition::Floor(raised, divisor.clone()), most - &least);
        &atom.polynomial + &Polynomial::constant(least)
    }

    /// `floor((floor(p / e) + q) / d)` is `floor((p + e q) / (e d))`. So a carry that went through
    /// a column of limbs meets the one that was taken from the whole.
    fn unnest(&self, dividend: &Polynomial, divisor: &BigInt) -> Option<(Polynomial, BigInt)> {
        let mut floors = self.floors_in(dividend);
        let (atom, coefficient, inner, inner_divisor) = floors.next()?;
        let wanted = coefficient.is_one() && floors.next().is_none() && !inner_divisor.is_one();
        (wanted && self.nesting < MAX_NESTING).then(|| {
            let rest = dividend - &Polynomial::atom(atom);
            (inner + &(&rest * inner_divisor), divisor * inner_divisor)
        })
    }

    /// `value` modulo two to the `width`.
    pub fn wrap(&mut self, value: &Value, width: u32) -> Value {
        let modulus = power_of_two(width);
        // A small value wraps just when it is negative, which is also what its top bit says.
        let half: BigInt = &modulus >> 1u8;
        let is_small = -&half <= value.least && value.most < half;
        let wraps = self.floor(value, if is_small { &half } else { &modulus });
        value.clone().plus(&-&modulus, &wraps).within(BigInt::zero(), modulus - 1)
    }

    pub fn product(&mut self, a: &Value, b: &Value) -> Value {
        let (a, b) = (self.factor(a), self.factor(b));
        self.work += a.polynomial.len() * b.polynomial.len();
        let mut polynomial = Polynomial::default();
        for (left, x) in a.polynomial.terms() {
            for (right, y) in b.polynomial.terms() {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort_unstable();
                monomial.dedup_by(|next, kept| next == kept && self.is_bit(*kept));
                polynomial.push(monomial, x * y);
            }
        }
        let mut corners =
            [&a.least * &b.least, &a.least * &b.most, &a.most * &b.least, &a.most * &b.most];
        corners.sort();
        let [least, .., most] = corners;
        self.ranged(polynomial).within(least, most)
    }

    /// Whether it is made of so few bits that a product with it stays small and exact.
    fn is_small_truth(&self, value: &Value) -> bool {
        value.polynomial.atoms().count() <= 4
            && value.polynomial.atoms().all(|atom| self.is_bit(atom))
    }

    /// Gives a truth value an atom of its own, since a product with one bit is linear.
    fn factor(&mut self, value: &Value) -> Value {
        if !value.least.is_zero() || !value.most.is_one() || self.is_small_truth(value) {
            return value.clone();
        }
        self.name(value)
    }

    /// An atom that equals `value`, which is not negative.
    pub fn name(&mut self, value: &Value) -> Value {
        self.define(Definition::Floor(value.polynomial.clone(), BigInt::one()), value.most.clone())
    }

    /// Whether `difference`, of two numbers of this width, is zero.
    pub fn is_zero(&mut self, difference: &Value, width: u32) -> Value {
        let modulus = power_of_two(width);
        let residue = difference.polynomial.split(&modulus, Remainder::NearestZero).1;
        let residue = self.tighten(self.ranged(residue));
        let exact = if -&modulus < residue.least && residue.most < modulus {
            residue
        } else {
            self.tighten(difference.clone())
        };
        if exact.least.is_positive() || exact.most.is_negative() {
            return Value::constant(0);
        }
        if exact.as_constant().is_some() {
            return Value::constant(1);
        }
        if exact.least.is_zero() || exact.most.is_zero() {
            // At the end of a range it is the carry of an increment, or the borrow of a decrement.
            let negated = Value::constant(0).plus(&-BigInt::one(), &exact);
            let not_positive = if exact.most.is_zero() { &exact } else { &negated };
            return &self.floor(not_positive, &modulus) + &Value::constant(1);
        }
        let opposite = &Polynomial::default() - &exact.polynomial;
        self.define(Definition::IsZero(exact.polynomial.max(opposite)), BigInt::one())
    }

    pub fn and(&mut self, a: &Value, b: &Value, width: u32) -> Value {
        if width == 1 {
            if a.as_constant().is_some() || b.as_constant().is_some() {
                let (known, other) = if a.as_constant().is_some() { (a, b) } else { (b, a) };
                return Value::constant(0).plus(&known.least, other);
            }
            let sum = self.tighten(a + b);
            if sum.most <= BigInt::one() {
                return Value::constant(0);
            }
            if sum.least.is_positive() {
                return &sum - &Value::constant(1);
            }
            if self.is_small_truth(&sum) && self.is_small_truth(a) && self.is_small_truth(b) {
                return self.product(a, b);
            }
        }
        let most = (&a.most).min(&b.most).clone();
        let (a, b) = (&a.polynomial, &b.polynomial);
        self.define(Definition::And(a.min(b).clone(), a.max(b).clone(), width), most)
    }

    /// See [`Definition::Quotient`].
    pub fn quotient(&mut self, dividend: &Value, divisor: &Value) -> Value {
        match divisor.as_constant() {
            Some(constant) if constant.is_zero() => Value::constant(0),
            Some(constant) => self.floor(dividend, constant),
            None => {
                let most = &dividend.most / (&divisor.least).max(&BigInt::one());
                let (dividend, divisor) = (dividend.polynomial.clone(), divisor.polynomial.clone());
                self.define(Definition::Quotient(dividend, divisor), most)
            }
        }
    }
}
