//! Polynomials with integer coefficients, and values that pair one with a range.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::{Add, Mul, Sub};

/// The number of an unknown. Its definition mentions only smaller ones.
pub(super) type Atom = usize;

/// A product of atoms, sorted.
pub(super) type Monomial = SmallVec<[Atom; 2]>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Polynomial(BTreeMap<Monomial, BigInt>);

/// Which of the remainders that differ by the divisor a coefficient leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remainder {
    NearestZero,
    NotNegative,
}

pub(super) fn power_of_two(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

impl Polynomial {
    pub fn constant(value: BigInt) -> Polynomial {
        let mut constant = Polynomial::default();
        constant.push(Monomial::new(), value);
        constant
    }

    pub fn atom(atom: Atom) -> Polynomial {
        Polynomial(BTreeMap::from([(Monomial::from_slice(&[atom]), BigInt::one())]))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&Monomial, &BigInt)> {
        self.0.iter()
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn push(&mut self, monomial: Monomial, coefficient: BigInt) {
        match self.0.entry(monomial) {
            _ if coefficient.is_zero() => {}
            Entry::Vacant(place) => _ = place.insert(coefficient),
            Entry::Occupied(mut place) => {
                *place.get_mut() += coefficient;
                if place.get().is_zero() {
                    place.remove();
                }
            }
        }
    }

    pub fn add_multiple(&mut self, factor: &BigInt, other: &Polynomial) {
        for (monomial, coefficient) in other.terms() {
            self.push(monomial.clone(), coefficient * factor);
        }
    }

    /// `q` and `r` such that `self = divisor * q + r`. Polynomials that are congruent coefficient
    /// by coefficient leave the same `r`.
    pub fn split(&self, divisor: &BigInt, kind: Remainder) -> (Polynomial, Polynomial) {
        let (mut quotient, mut remainder) = (Polynomial::default(), Polynomial::default());
        let half = divisor >> 1;
        for (monomial, coefficient) in self.terms() {
            let (mut whole, mut rest) = coefficient.div_mod_floor(divisor);
            if kind == Remainder::NearestZero && rest > half {
                whole += 1;
                rest -= divisor;
            }
            quotient.push(monomial.clone(), whole);
            remainder.push(monomial.clone(), rest);
        }
        (quotient, remainder)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;
    fn add(self, other: &Polynomial) -> Polynomial {
        let mut sum = self.clone();
        sum.add_multiple(&BigInt::one(), other);
        sum
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;
    fn sub(self, other: &Polynomial) -> Polynomial {
        let mut difference = self.clone();
        difference.add_multiple(&-BigInt::one(), other);
        difference
    }
}

impl Mul<&BigInt> for &Polynomial {
    type Output = Polynomial;
    fn mul(self, factor: &BigInt) -> Polynomial {
        let mut multiple = Polynomial::default();
        multiple.add_multiple(factor, self);
        multiple
    }
}

/// An integer: exactly `polynomial`, which is never below `least` or above `most`.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub polynomial: Polynomial,
    pub least: BigInt,
    pub most: BigInt,
}

impl Value {
    pub fn constant(value: impl Into<BigInt>) -> Value {
        let value = value.into();
        Value { polynomial: Polynomial::constant(value.clone()), least: value.clone(), most: value }
    }

    pub fn as_constant(&self) -> Option<&BigInt> {
        (self.least == self.most).then_some(&self.least)
    }

    /// The same number, known also to lie in this range.
    pub fn within(self, least: BigInt, most: BigInt) -> Value {
        let (least, most) = (self.least.max(least), self.most.min(most));
        if least == most { Value::constant(least) } else { Value { least, most, ..self } }
    }

    pub fn plus(mut self, factor: &BigInt, other: &Value) -> Value {
        self.polynomial.add_multiple(factor, &other.polynomial);
        let (low, high) = (factor * &other.least, factor * &other.most);
        let (low, high) = if factor.is_negative() { (high, low) } else { (low, high) };
        self.least += low;
        self.most += high;
        self
    }
}

impl Add for &Value {
    type Output = Value;
    fn add(self, other: &Value) -> Value {
        self.clone().plus(&BigInt::one(), other)
    }
}

impl Sub for &Value {
    type Output = Value;
    fn sub(self, other: &Value) -> Value {
        self.clone().plus(&-BigInt::one(), other)
    }
}
