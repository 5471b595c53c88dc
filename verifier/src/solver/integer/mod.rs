//! Decides formulas over the integers, where multiplication and division are easy.
//!
//! Every node becomes a polynomial that equals its unsigned value exactly. Wrapping, slicing,
//! carries and comparisons are all floors of a division by a constant, and a floor is an atom
//! unless ranges settle it. A product of limbs then equals the whole product term by term, with
//! each carry cancelled, and the formula is the constant zero. What does not cancel goes to Z3 as
//! linear arithmetic, in which a product is an unknown with a few true bounds. That can only add
//! solutions, so "unsatisfiable" carries over.

mod atoms;
mod polynomial;
mod script;

use super::z3::{self, Sort, Theory};
use super::{Answer, Decision, Effort};
use crate::term::{Formula, Kind, Node, Term};
use atoms::{Atoms, Definition};
use lockstep_ir::Bits;
use num_bigint::BigInt;
use num_traits::{One, Zero};
use polynomial::{Value, power_of_two};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// How many terms of polynomials may be handled: a few seconds' work.
const BUDGET: usize = 3_000_000;

/// How many, for each node, when Z3 could probably do without.
const QUICK_BUDGET: usize = 100;

/// A choice whose polynomial has a longer product gets an atom of its own.
const MAX_CHOICE_DEGREE: usize = 3;

/// A model may be false of the formula.
pub(super) fn decide(formula: &Formula, effort: Effort) -> Decision {
    match Problem::new(formula, effort.scale(BUDGET)) {
        Some(problem) if problem.is_false() => Answer::Unsatisfiable,
        Some(problem) => problem.ask_z3(effort),
        None => Answer::gave_up(),
    }
}

/// Whether a little algebra shows the formula to be false.
pub(super) fn cancels_quickly(formula: &Formula) -> bool {
    Problem::new(formula, QUICK_BUDGET * formula.nodes.len())
        .is_some_and(|problem| problem.is_false())
}

pub(super) struct Problem<'a> {
    formula: &'a Formula,
    atoms: Atoms,
    /// The value of each node.
    values: Vec<Value>,
    /// Products whose range says more than their atoms' bounds do.
    products: Vec<Value>,
    /// Where each variable is sliced.
    cuts: FxHashMap<usize, BTreeSet<u32>>,
    work_limit: usize,
}

impl<'a> Problem<'a> {
    /// `None` if the polynomials grow too large.
    pub fn new(formula: &'a Formula, work_limit: usize) -> Option<Problem<'a>> {
        let mut problem = Problem {
            formula,
            atoms: Atoms::default(),
            values: Vec::with_capacity(formula.nodes.len()),
            products: Vec::new(),
            cuts: cuts(formula),
            work_limit,
        };
        for node in &formula.nodes {
            let value = problem.translate(node)?.within(BigInt::zero(), ones(node.width));
            problem.atoms.work += value.polynomial.len();
            problem.values.push(value);
            if problem.atoms.work > problem.work_limit {
                return None;
            }
        }
        Some(problem)
    }

    fn root(&self) -> &Value {
        self.values.last().expect("a formula has a root")
    }

    fn is_false(&self) -> bool {
        self.root().most.is_zero()
    }

    fn ask_z3(&self, effort: Effort) -> Decision {
        let slices = self.atoms.table.iter().enumerate().filter_map(|(atom, (definition, _))| {
            let Definition::Slice { variable, low, width } = *definition else { return None };
            Some(((variable, low), (script::name(atom), Sort::Natural, width)))
        });
        let (places, unknowns): (Vec<_>, Vec<_>) = slices.unzip();
        let script = script::write(&self.atoms, &self.root().polynomial, &self.products);
        match z3::check(Theory::Integers, &script, &unknowns, effort) {
            Answer::Satisfiable(slices) => {
                let whole = |(place, width)| {
                    let own =
                        places.iter().zip(&slices).filter(|((variable, _), _)| *variable == place);
                    own.fold(Bits::zero(width), |all, ((_, low), bits)| {
                        &all | &bits.resize(width).shl(*low)
                    })
                };
                Answer::Satisfiable(self.formula.variables().map(whole).collect())
            }
            other => other,
        }
    }

    fn translate(&mut self, node: &Node) -> Option<Value> {
        if let Kind::Extract(low) = node.kind
            && self.formula.node(node[0]).kind == Kind::Variable
        {
            return Some(self.slices(node[0].index(), low, low + node.width));
        }
        let operands: Vec<Value> =
            node.operands.iter().map(|term| self.values[term.index()].clone()).collect();
        let (width, zero) = (node.width, Value::constant(0));
        let inverted = |value: &Value| &Value::constant(ones(width)) - value;
        Some(match (&node.kind, &operands[..]) {
            (Kind::Constant(bits), _) => Value::constant(bits.to_big()),
            (Kind::Variable, _) => self.slices(self.values.len(), 0, width),
            (Kind::Extract(low), [whole]) => {
                let raised = self.atoms.floor(whole, &power_of_two(*low));
                let above = self.atoms.floor(whole, &power_of_two(low + width));
                raised.plus(&-power_of_two(width), &above)
            }
            (Kind::Repeat, [bit]) => zero.plus(&ones(width), bit),
            (Kind::Not, [value]) => inverted(value),
            (Kind::Concat, pieces) => self.concatenate(&node.operands, pieces),
            (Kind::All, truths) => {
                truths.iter().fold(Value::constant(1), |all, next| self.atoms.and(&all, next, 1))
            }
            (Kind::Sum, [constant, addends @ ..]) => {
                let add =
                    |sum: Value, pair: &[Value]| sum.plus(&signed(&pair[0].least, width), &pair[1]);
                let sum =
                    addends.chunks(2).fold(Value::constant(signed(&constant.least, width)), add);
                self.atoms.wrap(&sum, width)
            }
            (Kind::Ite, [condition, then, otherwise]) => self.choose(condition, then, otherwise)?,
            (Kind::Mul, [a, b]) => self.multiply(a, b, width)?,
            (Kind::UDiv, [a, b]) => {
                self.atoms.quotient(a, b).plus(&ones(width), &self.atoms.is_zero(b, width))
            }
            (Kind::URem, [a, b]) => self.remainder(a, b)?,
            (Kind::And, [a, b]) => self.atoms.and(a, b, width),
            (Kind::Xor, [a, b]) => (a + b).plus(&BigInt::from(-2), &self.atoms.and(a, b, width)),
            (Kind::Shl, [value, amount]) => {
                let power = self.power(amount, width);
                self.multiply(value, &power, width)?
            }
            (Kind::LShr, [value, amount]) => self.shift_right(value, amount, width),
            (Kind::AShr, [value, amount]) => {
                let negative = self.atoms.floor(value, &power_of_two(width - 1));
                let magnitude = self.choose(&negative, &inverted(value), value)?;
                let shifted = self.shift_right(&magnitude, amount, width);
                self.choose(&negative, &inverted(&shifted), &shifted)?
            }
            (Kind::Equal, [a, b]) => self.atoms.is_zero(&(a - b), self.formula.node(node[0]).width),
            (Kind::Less, [a, b]) => {
                &zero - &self.atoms.floor(&(a - b), &power_of_two(self.formula.node(node[0]).width))
            }
            (kind, _) => unreachable!("{kind:?} has other operands"),
        })
    }

    /// Some bits of a variable. It has an atom between each two cuts, so that they need no floor.
    fn slices(&mut self, variable: usize, start: u32, end: u32) -> Value {
        let cuts: Vec<u32> = self.cuts[&variable].range(start..=end).copied().collect();
        cuts.windows(2).fold(Value::constant(0), |sum, span| {
            let (low, width) = (span[0], span[1] - span[0]);
            let slice = self.atoms.define(Definition::Slice { variable, low, width }, ones(width));
            sum.plus(&power_of_two(low - start), &slice)
        })
    }

    fn concatenate(&self, terms: &[Term], pieces: &[Value]) -> Value {
        let mut low = 0;
        terms.iter().zip(pieces).fold(Value::constant(0), |sum, (&term, piece)| {
            let weight = power_of_two(low);
            low += self.formula.node(term).width;
            sum.plus(&weight, piece)
        })
    }

    fn product(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let affordable = a.polynomial.len() * b.polynomial.len() < self.work_limit / 16;
        affordable.then(|| self.atoms.product(a, b))
    }

    fn multiply(&mut self, a: &Value, b: &Value, width: u32) -> Option<Value> {
        let product = self.product(a, b)?;
        let wrapped = self.atoms.wrap(&product, width);
        self.products.push(product);
        Some(wrapped)
    }

    fn choose(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Option<Value> {
        let (least, most) =
            ((&then.least).min(&otherwise.least), (&then.most).max(&otherwise.most));
        let change = self.product(condition, &(then - otherwise))?;
        let chosen = (otherwise + &change).within(least.clone(), most.clone());
        let is_small =
            chosen.polynomial.terms().all(|(monomial, _)| monomial.len() <= MAX_CHOICE_DEGREE);
        Some(if is_small { chosen } else { self.atoms.name(&chosen) })
    }

    fn remainder(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let quotient = self.atoms.quotient(a, b);
        let most =
            if b.least.is_zero() { a.most.clone() } else { (&b.most - 1u8).min(a.most.clone()) };
        Some((a - &self.product(&quotient, b)?).within(BigInt::zero(), most))
    }

    fn power(&mut self, amount: &Value, width: u32) -> Value {
        self.atoms
            .define(Definition::Power(amount.polynomial.clone(), width), power_of_two(width - 1))
    }

    fn shift_right(&mut self, value: &Value, amount: &Value, width: u32) -> Value {
        let power = self.power(amount, width);
        self.atoms.quotient(value, &power)
    }
}

fn cuts(formula: &Formula) -> FxHashMap<usize, BTreeSet<u32>> {
    let mut cuts: FxHashMap<_, _> =
        formula.variables().map(|(place, width)| (place, BTreeSet::from([0, width]))).collect();
    for node in &formula.nodes {
        if let Kind::Extract(low) = node.kind
            && let Some(cuts) = cuts.get_mut(&node[0].index())
        {
            cuts.extend([low, low + node.width]);
        }
    }
    cuts
}

fn ones(width: u32) -> BigInt {
    power_of_two(width) - BigInt::one()
}

/// The congruent number nearest zero.
fn signed(value: &BigInt, width: u32) -> BigInt {
    if *value > power_of_two(width - 1) { value - power_of_two(width) } else { value.clone() }
}

#[cfg(test)]
impl Problem<'_> {
    /// The root's value by way of the atoms' definitions. Panics if any range is wrong.
    pub fn evaluate(&self, inputs: &[Bits]) -> bool {
        use num_integer::Integer;
        let of = |polynomial: &polynomial::Polynomial, atoms: &[BigInt]| -> BigInt {
            let product =
                |monomial: &[usize]| monomial.iter().map(|&atom| &atoms[atom]).product::<BigInt>();
            polynomial.terms().map(|(monomial, coefficient)| coefficient * product(monomial)).sum()
        };
        let mut atoms = Vec::new();
        for (definition, most) in &self.atoms.table {
            let of = |polynomial| of(polynomial, &atoms);
            let value = match definition {
                Definition::Slice { variable, low, width } => {
                    let index = self.formula.variables().position(|(place, _)| place == *variable);
                    inputs[index.unwrap()].extract(*low, *width).to_big().into()
                }
                Definition::Floor(dividend, divisor) => of(dividend).div_floor(divisor),
                Definition::IsZero(value) => u8::from(of(value).is_zero()).into(),
                Definition::And(a, b, _) => of(a) & of(b),
                Definition::Quotient(a, b) => of(a).checked_div(&of(b)).unwrap_or_default(),
                Definition::Power(exponent, width) => (u32::try_from(of(exponent)).ok())
                    .filter(|exponent| exponent < width)
                    .map_or(BigInt::zero(), power_of_two),
            };
            assert!(BigInt::zero() <= value && value <= *most, "{definition:?} is {value}");
            atoms.push(value);
        }
        for value in self.values.iter().chain(&self.products) {
            assert!((&value.least..=&value.most).contains(&&of(&value.polynomial, &atoms)));
        }
        of(&self.root().polynomial, &atoms).is_one()
    }
}
