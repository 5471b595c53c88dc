//! Runs Z3 on SMT-LIB text.
//!
//! Z3's search follows the numbering of its terms, so each query gets a context with no past.

use super::{Answer, Decision, Effort, error};
use lockstep_ir::Bits;
use std::ffi::CStr;
use z3::ast::{BV, Bool, Int};
use z3::{Context, Model, Params, SatResult, Tactic};

/// The error is why Z3 stopped, in its words.
type Outcome<T> = Result<T, String>;

/// The system's loader has found a Z3 that is too old.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0} is too old: Lockstep needs {oldest} or later", oldest = env!("OLDEST_Z3"))]
pub struct OldSolver(&'static str);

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
            Theory::BitVectors => 20_000_000,
            Theory::Floats => 8_000_000,
            Theory::Quantified => 10_000_000,
            Theory::Integers => 2_000_000,
        }
    }

    fn tactics(self) -> &'static [&'static str] {
        match self {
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
        }
    }

    /// Z3 would answer an interrupt by giving up, and the cache would remember that. Its cuts take
    /// unbounded time on wide coefficients, and count it as no work.
    fn options_off(self) -> &'static [&'static str] {
        if let Theory::Integers = self { &["ctrl_c", "arith.enable_hnf"] } else { &["ctrl_c"] }
    }
}

/// The version of the Z3 that proofs will use.
pub fn solver_version() -> Result<&'static str, OldSolver> {
    let numbers = |text: &str| -> Vec<u32> {
        text.split([' ', '.']).filter_map(|part| part.parse().ok()).collect()
    };
    let version = z3::full_version();
    (numbers(version) >= numbers(env!("OLDEST_Z3"))).then_some(version).ok_or(OldSolver(version))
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
        let tactics = theory.tactics().iter().map(|name| Tactic::new(name));
        let solver = tactics.reduce(|all, next| all.and_then(&next)).expect("it has one").solver();
        let mut params = Params::new();
        params.set_u32("rlimit", budget);
        theory.options_off().iter().for_each(|&name| params.set_bool(name, false));
        checked(|| solver.set_params(&params))?;
        checked(|| solver.from_string(script))?;
        match checked(|| solver.check())? {
            SatResult::Unsat => Ok(Answer::Unsatisfiable),
            SatResult::Unknown => Err(solver.get_reason_unknown().unwrap_or_default()),
            SatResult::Sat => {
                let model = checked(|| solver.get_model())?.ok_or("it gave no model")?;
                let values = unknowns.iter().map(|unknown| value(&model, unknown));
                values.collect::<Outcome<_>>().map(Answer::Satisfiable)
            }
        }
    };
    z3::with_z3_config(&z3::Config::new(), attempt)
        .unwrap_or_else(|why| if is_limit(&why) { Answer::gave_up() } else { failed(&why) })
}

/// Makes one call into Z3, and asks whether it failed.
#[expect(unsafe_code, reason = "the `z3` crate does not show Z3's errors")]
fn checked<T>(call: impl FnOnce() -> T) -> Outcome<T> {
    let (result, context) = (call(), Context::thread_local());
    // SAFETY: the context is live and this thread's own, and the text lasts until its next call.
    unsafe {
        match z3_sys::Z3_get_error_code(context.get_z3_context()) {
            z3_sys::ErrorCode::Ok => Ok(result),
            code => {
                let message = z3_sys::Z3_get_error_msg(context.get_z3_context(), code);
                Err(CStr::from_ptr(message).to_string_lossy().into_owned())
            }
        }
    }
}

fn value(model: &Model, (name, sort, width): &(String, Sort, u32)) -> Outcome<Bits> {
    let number = |it: Int| Bits::parse(*width, &it.to_string());
    let bits = match sort {
        Sort::Bool => {
            let value = model.eval(&Bool::new_const(name.as_str()), true);
            value.and_then(|it| it.as_bool()).map(Bits::from_bool)
        }
        Sort::BitVector => {
            model.eval(&BV::new_const(name.as_str(), *width).to_int(false), true).and_then(number)
        }
        Sort::Natural => model.eval(&Int::new_const(name.as_str()), true).and_then(number),
    };
    bits.ok_or_else(|| format!("its model has no number of {width} bits for {name}"))
}

pub(super) fn failed(why: &str) -> Decision {
    error::raise(format!("the solver failed: {}", why.trim()))
}

/// Whether Z3 stopped at the limit on its work, or at that of its methods. Words that we do not
/// know, such as "out of memory", are an error.
fn is_limit(why: &str) -> bool {
    ["resource limit", "canceled", "incomplete", "failed to show goal"]
        .iter()
        .any(|words| why.contains(words))
        && !why.contains("memo")
}

/// A context is some megabytes of tables, and faulting those in for each query costs more than most
/// queries do. Once a large block has been freed, glibc keeps twice as much instead of returning it.
fn keep_freed_memory() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20))));
}
