//! Runs Z3 on SMT-LIB text.

use super::{Answer, Decision, Effort};
use lockstep_ir::Bits;
use z3::ast::{BV, Bool, Int};
use z3::{Model, Params, SatResult, Solver, Tactic};

#[derive(Clone, Copy, Debug)]
pub(super) enum Theory {
    BitVectors,
    Floats,
    /// Bit vectors and floats, under a quantifier.
    Quantified,
    Integers,
}

#[derive(Clone, Copy)]
pub(super) enum Sort {
    Bool,
    BitVector,
    /// An integer that is not negative.
    Natural,
}

impl Theory {
    /// Z3's resource limit for one query: a few seconds' work.
    fn budget(self) -> usize {
        match self {
            Theory::BitVectors | Theory::Floats => 20_000_000,
            Theory::Quantified => 10_000_000,
            Theory::Integers => 2_000_000,
        }
    }

    fn solver(self) -> Solver {
        let tactics: &[&str] = match self {
            Theory::BitVectors => {
                &["simplify", "propagate-values", "solve-eqs", "simplify", "bit-blast", "sat"]
            }
            Theory::Floats => &[
                "simplify",
                "fpa2bv",
                "propagate-values",
                "simplify",
                "ackermannize_bv",
                "solve-eqs",
                "simplify",
                "bit-blast",
                "smt",
            ],
            Theory::Quantified | Theory::Integers => &["simplify", "smt"],
        };
        let chain = tactics.iter().map(|name| Tactic::new(name)).reduce(|a, b| a.and_then(&b));
        chain.expect("each theory has tactics").solver()
    }
}

pub(super) fn version() -> &'static str {
    z3::full_version()
}

/// Checks the assertions of `script`. A model has a value of the given width for each of `unknowns`.
pub(super) fn check(
    theory: Theory,
    script: &str,
    unknowns: &[(String, Sort, u32)],
    effort: Effort,
) -> Decision {
    keep_freed_memory();
    let budget = u32::try_from(effort.scale(theory.budget())).unwrap_or(u32::MAX);
    let attempt = || {
        let solver = theory.solver();
        let mut params = Params::new();
        params.set_u32("rlimit", budget);
        // Z3 would answer an interrupt by giving up, and the cache would remember that.
        params.set_bool("ctrl_c", false);
        if let Theory::Integers = theory {
            // These cuts take unbounded time on wide coefficients, and count it as no work.
            params.set_bool("arith.enable_hnf", false);
        }
        solver.set_params(&params);
        solver.from_string(script);
        match solver.check() {
            SatResult::Unsat => Some(Answer::Unsatisfiable),
            SatResult::Unknown => None,
            SatResult::Sat => {
                let model = solver.get_model()?;
                let values =
                    unknowns.iter().map(|(name, sort, width)| read(&model, name, *sort, *width));
                values.collect::<Option<_>>().map(Answer::Satisfiable)
            }
        }
    };
    // Z3's search follows the numbering of its terms, so each query gets a context with no past.
    z3::with_z3_config(&z3::Config::new(), attempt).unwrap_or_else(Answer::gave_up)
}

/// A context is some megabytes of tables, and faulting those in for each query costs more than most
/// queries do. Once a large block has been freed, glibc keeps twice as much instead of returning it.
fn keep_freed_memory() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20))));
}

fn read(model: &Model, name: &str, sort: Sort, width: u32) -> Option<Bits> {
    let number = match sort {
        Sort::Bool => {
            return model.eval(&Bool::new_const(name), true)?.as_bool().map(Bits::from_bool);
        }
        Sort::BitVector => BV::new_const(name, width).to_int(false),
        Sort::Natural => Int::new_const(name),
    };
    Bits::parse(width, &model.eval(&number, true)?.to_string())
}
