//! Floating-point arithmetic, and the arbitrary NaN that stands in for a NaN result.
//!
//! Arithmetic cannot tell one NaN from another, so a choice of NaN vanishes from its operands.

use super::{Kind, List, Term, Terms};
use lockstep_ir::semantics::{Arithmetic, Format};
use lockstep_ir::{Bits, Domain};

/// Whether the first two operands may change places.
pub(crate) fn commutes(op: Arithmetic) -> bool {
    matches!(op, Arithmetic::Add | Arithmetic::Mul | Arithmetic::Fma)
}

/// The meaning of [`Kind::AnyNan`], in other primitives.
pub(crate) fn spell_any_nan<D: Domain>(d: &D, float: &D::Value, chosen: &D::Value) -> D::Value {
    let plainest = d.constant(Format::of(d.width(float)).nan());
    d.ite(&d.is_nan(float), &d.ite(&d.is_nan(chosen), chosen, &plainest), float)
}

impl Terms {
    pub(super) fn arithmetic(&self, op: Arithmetic, operands: &[Term]) -> Term {
        let mut operands: List = operands.iter().map(|&it| self.without_choice(it)).collect();
        let values: Option<Vec<Bits>> = operands.iter().map(|&it| self.value(it)).collect();
        if let Some(values) = values {
            return self.constant(op.apply(&values));
        }
        if let (Arithmetic::Mul, &[a, b]) = (op, &operands[..])
            && let Some(product) = self.times_unit(a, b).or_else(|| self.times_unit(b, a))
        {
            return product;
        }
        if commutes(op) {
            operands[..2].sort_unstable();
        }
        self.make(Kind::Float(op), self.width(operands[0]), &operands)
    }

    /// The product, if `unit` is 1 or -1.
    fn times_unit(&self, float: Term, unit: Term) -> Option<Term> {
        let (unit, format) = (self.value(unit)?, Format::of(self.width(float)));
        let sign = &unit & &Bits::signed_min(format.width);
        let signed = || self.xor(float, self.constant(sign.clone()));
        (&unit ^ &sign == format.power_of_two(0))
            .then(|| self.ite(self.tests_nan(float), self.constant(format.nan()), signed()))
    }

    /// `float`, but a NaN gives way to `chosen`, or to the plainest NaN if that is none.
    pub fn choose_nan(&self, float: Term, chosen: Term) -> Term {
        let float = self.without_choice(float);
        match self.tests_nan(float) {
            _ if self.without_choice(chosen) == float => chosen,
            Term::FALSE => float,
            Term::TRUE if self.value(chosen).is_some() => spell_any_nan(self, &float, &chosen),
            _ => self.make(Kind::AnyNan, self.width(float), &[float, chosen]),
        }
    }

    pub(super) fn tests_nan(&self, float: Term) -> Term {
        let (float, width) = (self.without_choice(float), self.width(float));
        let infinity = self.constant(Format::of(width).infinity().resize(width - 1));
        self.less(infinity, self.extract(float, 0, width - 1))
    }

    /// The same number, or a NaN if `float` is one.
    pub fn without_choice(&self, float: Term) -> Term {
        self.inside(float, &Kind::AnyNan).unwrap_or(float)
    }
}
