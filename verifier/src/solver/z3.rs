//! Runs Z3 on SMT-LIB text.

use super::context::Context;
use super::library::library;
use super::{Answer, Decision, Effort, error};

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

pub(super) fn version() -> &'static str {
    library().map_or("none", |library| &library.version)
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
    let api = match library() {
        Ok(library) => &library.api,
        Err(missing) => return error::raise(missing.to_string()),
    };
    let attempt = || {
        let mut context = Context::new(api, theory.tactics(), budget, theory.options_off())?;
        if !context.is_satisfiable(script)? {
            return Ok(Answer::Unsatisfiable);
        }
        let values = unknowns.iter().map(|(name, sort, width)| context.value(name, *sort, *width));
        values.collect::<Result<_, String>>().map(Answer::Satisfiable)
    };
    attempt().unwrap_or_else(|why| if is_limit(&why) { Answer::gave_up() } else { failed(&why) })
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
