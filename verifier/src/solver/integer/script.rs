//! What remains of a problem, as SMT-LIB over linear integer arithmetic.
//!
//! Every assertion but the goal is true of the atoms' real values.

use super::atoms::{Atoms, Definition};
use super::polynomial::{Atom, Monomial, Polynomial, Value, power_of_two};
use num_bigint::BigInt;
use num_traits::{One, Signed};
use rustc_hash::FxHashSet;
use std::fmt::Write;

pub(super) fn name(atom: Atom) -> String {
    format!("a{atom}")
}

/// Says that `goal` is 1.
pub(super) fn write(atoms: &Atoms, goal: &Polynomial, products: &[Value]) -> String {
    let mut script = Script {
        atoms,
        declarations: "(declare-fun quotient (Int Int) Int)\n".into(),
        assertions: String::new(),
        declared: FxHashSet::default(),
        undefined: Vec::new(),
    };
    let goal = script.polynomial(goal);
    script.assert(format!("(= {goal} 1)"));
    while let Some(monomial) = script.undefined.pop() {
        match monomial[..] {
            [atom] => script.define_atom(atom),
            _ => script.define_product(&monomial),
        }
    }
    for Value { polynomial, least, most } in products {
        if polynomial.terms().all(|(term, _)| term.is_empty() || script.declared.contains(term)) {
            let product = script.polynomial(polynomial);
            script.assert(format!("(<= {} {product} {})", number(least), number(most)));
        }
    }
    script.declarations + &script.assertions
}

struct Script<'a> {
    atoms: &'a Atoms,
    declarations: String,
    assertions: String,
    declared: FxHashSet<Monomial>,
    /// Declared, with nothing yet asserted about them.
    undefined: Vec<Monomial>,
}

fn number(value: &BigInt) -> String {
    if value.is_negative() { format!("(- {})", -value) } else { value.to_string() }
}

impl Script<'_> {
    fn assert(&mut self, truth: String) {
        _ = writeln!(self.assertions, "(assert {truth})");
    }

    fn monomial(&mut self, monomial: &[Atom]) -> String {
        if monomial.is_empty() {
            return "1".into();
        }
        let name: String = monomial.iter().copied().map(name).collect();
        if self.declared.insert(monomial.into()) {
            _ = writeln!(self.declarations, "(declare-const {name} Int)");
            self.assert(format!("(<= 0 {name} {})", self.atoms.most(monomial)));
            self.undefined.push(monomial.into());
        }
        name
    }

    fn polynomial(&mut self, polynomial: &Polynomial) -> String {
        self.multiple(polynomial, None)
    }

    /// The polynomial, times an atom that it does not mention.
    fn multiple(&mut self, polynomial: &Polynomial, factor: Option<Atom>) -> String {
        let mut sum = String::from("(+ 0");
        for (monomial, coefficient) in polynomial.terms() {
            let mut monomial: Monomial = monomial.iter().copied().chain(factor).collect();
            monomial.sort_unstable();
            _ = write!(sum, " (* {} {})", number(coefficient), self.monomial(&monomial));
        }
        sum + ")"
    }

    fn define_atom(&mut self, atom: Atom) {
        let this = name(atom);
        let truth = match &self.atoms.table[atom].0 {
            Definition::Slice { .. } => return,
            Definition::Floor(dividend, divisor) => {
                let dividend = self.polynomial(dividend);
                format!("(<= 0 (- {dividend} (* {divisor} {this})) {})", divisor - 1)
            }
            Definition::IsZero(value) => {
                let value = self.polynomial(value);
                format!("(= (>= {this} 1) (and (<= {value} 0) (>= {value} 0)))")
            }
            Definition::And(a, b, width) => {
                let (a, b) = (self.polynomial(a), self.polynomial(b));
                let ones = power_of_two(*width) - BigInt::one();
                format!("(and (<= {this} {a}) (<= {this} {b}) (<= (+ {a} {b}) (+ {this} {ones})))")
            }
            Definition::Quotient(a, b) => {
                let taken = self.multiple(b, Some(atom));
                let (a, b) = (self.polynomial(a), self.polynomial(b));
                let divided = format!(
                    "(and (<= {taken} {a}) (< {a} (+ {taken} {b})) (<= {this} {taken}) \
                     (= (<= {this} 0) (< {a} {b})) (=> (<= {b} 1) (= {this} {a})) \
                     (=> (>= {this} 1) (<= {b} {taken})) (=> (>= {b} 2) (<= (* 2 {this}) {taken})))"
                );
                format!(
                    "(and (= {this} (quotient {a} {b})) (ite (<= {b} 0) (= {this} 0) {divided}))"
                )
            }
            Definition::Power(exponent, width) => {
                let case = |n| format!("(ite (<= n {n}) {} ", power_of_two(n));
                let (cases, ends): (String, _) =
                    ((0..*width).map(case).collect(), ")".repeat(*width as usize));
                format!("(let ((n {})) (= {this} {cases}0{ends}))", self.polynomial(exponent))
            }
        };
        self.assert(truth);
    }

    /// A product with a bit is defined exactly. Any other is only bounded by its factors.
    fn define_product(&mut self, monomial: &[Atom]) {
        let bit = monomial.iter().position(|&atom| self.atoms.is_bit(atom));
        let mut rest = Monomial::from_slice(monomial);
        let first = [rest.remove(bit.unwrap_or(0))];
        let (this, x, y) = (self.monomial(monomial), self.monomial(&first), self.monomial(&rest));
        if bit.is_some() {
            return self.assert(format!("(= {this} (ite (>= {x} 1) {y} 0))"));
        }
        for (x, y, most) in [(&x, &y, self.atoms.most(&rest)), (&y, &x, self.atoms.most(&first))] {
            self.assert(format!("(<= {this} (* {most} {x}))"));
            self.assert(format!("(ite (<= {x} 1) (<= {this} {y}) (>= {this} (* 2 {y})))"));
            self.assert(format!("(=> (>= {x} 1) (>= {this} {y}))"));
        }
    }
}
