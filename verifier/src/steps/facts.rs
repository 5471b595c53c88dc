//! Facts about registers: assumed of a region's inputs, and each proved in turn.
//!
//! A fact is proved of one execution of its definition, given the facts on the operands. Those were
//! computed earlier, even where the definition is a phi, so all hold by induction on time.

use super::Unmodelled;
use super::context::is_computable;
use super::region::{Region, site};
use crate::prover::{Shown, Value};
use crate::symbolic::show;
use crate::term::{Term, Terms};
use lockstep_codegen::{Claim, Fact};
use lockstep_ir::mir::{Function, Inst, Opcode, Reg};
use lockstep_ir::{Bits, Domain};
use rustc_hash::FxHashMap;

/// All the claims about one register.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Known {
    zeros: Bits,
    ones: Bits,
    sign_bits: u32,
}

impl Known {
    pub fn gather(
        function: &Function,
        facts: &[Fact],
    ) -> Result<FxHashMap<Reg, Known>, Unmodelled> {
        let mut all = FxHashMap::default();
        for Fact { reg, claim } in facts {
            let width = function.width(*reg);
            let nothing =
                || Known { zeros: Bits::zero(width), ones: Bits::zero(width), sign_bits: 1 };
            let known = all.entry(*reg).or_insert_with(nothing);
            match claim {
                _ if function.ty(*reg).is_vector() => return Err("a fact is about a vector"),
                Claim::KnownBits { zeros, ones }
                    if zeros.width() == width && ones.width() == width =>
                {
                    (known.zeros, known.ones) = (&known.zeros | zeros, &known.ones | ones);
                }
                Claim::SignBits(count) if *count <= width => {
                    known.sign_bits = known.sign_bits.max(*count)
                }
                _ => return Err("a fact does not fit its register"),
            }
        }
        Ok(all)
    }

    /// Makes the claims true of `bits`. A value of which they are true already is left as it is.
    pub fn impose(&self, terms: &Terms, bits: Term) -> Term {
        let signs = Bits::high_mask(self.zeros.width(), self.sign_bits);
        let spread =
            |mask: &Bits| if (mask & &signs).is_zero() { mask.clone() } else { mask | &signs };
        let extended = extend_sign(terms, bits, self.sign_bits);
        let cleared = terms.and(extended, terms.constant(!&spread(&self.zeros)));
        terms.or(cleared, terms.constant(spread(&self.ones)))
    }
}

/// `bits` with its highest `count` bits all copied from the lowest of them.
fn extend_sign(terms: &Terms, bits: Term, count: u32) -> Term {
    let width = terms.width(bits);
    terms.resize_signed(&terms.resize(bits, width + 1 - count.max(1)), width)
}

impl Region<'_> {
    pub fn check_fact(&mut self, fact: &Fact) -> Result<(), Unmodelled> {
        let def = self.function.def(fact.reg);
        let data = &self.function[def];
        if data.opcode == Opcode::Phi {
            for (index, from) in (0..).step_by(2).zip(data.blocks()) {
                let value = self.operand(def, index)?;
                let at = self.function.last(from).unwrap_or(def);
                self.require_claim(at, fact, &value);
            }
        } else if is_computable(data) {
            self.compute(def)?;
            self.require_claim(def, fact, &self.values[&fact.reg].clone());
        } else {
            self.values.insert(fact.reg, self.free(fact.reg));
            self.require_claim(def, fact, &self.free(fact.reg));
        }
        Ok(())
    }

    fn require_claim(&mut self, at: Inst, Fact { reg, claim }: &Fact, value: &Value) {
        let (terms, bits) = (self.terms, value.bits);
        let is_clear =
            |bits, mask: &Bits| terms.is_zero(terms.and(bits, terms.constant(mask.clone())));
        let holds = match claim {
            Claim::KnownBits { zeros, ones } => {
                terms.and(is_clear(bits, zeros), is_clear(terms.not(bits), ones))
            }
            Claim::SignBits(count) => terms.equal(bits, extend_sign(terms, bits, *count)),
        };
        self.refinement.require_fact(site(at), terms.or(value.poison, holds), || {
            let expected = match claim {
                Claim::KnownBits { zeros, ones } => {
                    format!("zeros at {}, ones at {}", show(zeros), show(ones))
                }
                Claim::SignBits(count) => format!("{count} equal high bits"),
            };
            (reg.to_string(), [Shown::Words(expected), Shown::Value(*value)])
        });
    }
}
