//! Verdicts, counterexamples and their totals, as data and as text.

use std::borrow::Cow;
use std::fmt;
use std::ops::AddAssign;

/// What became of one step, rule or function. `R` tells how it is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict<R = Refutation> {
    /// The new code refines the old, for every input.
    Proved,
    /// It does not, on an input that was replayed with plain numbers.
    Refuted(Box<R>),
    /// Neither was shown, for this reason.
    Undecided(Reason),
}

/// Why there is neither a proof nor a refutation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("{0} is not modelled")]
    Unmodelled(Cow<'static, str>),
    #[error("no method decided it within the solver limit")]
    SolverLimit,
    /// An error, and no limit. See [`crate::solver_error`].
    #[error("{0}")]
    SolverFailed(String),
    #[error("the function is too large")]
    TooLarge,
    /// What an attempt was left unable to show.
    #[error("{0}")]
    Open(Cow<'static, str>),
    /// Another reason, after words that say where it arose.
    #[error("{0}{1}")]
    Within(String, Box<Reason>),
}

impl From<&'static str> for Reason {
    fn from(what: &'static str) -> Reason {
        Reason::open(what)
    }
}

impl From<String> for Reason {
    fn from(what: String) -> Reason {
        Reason::open(what)
    }
}

impl Reason {
    pub fn open(what: impl Into<Cow<'static, str>>) -> Reason {
        Reason::Open(what.into())
    }

    pub fn after(self, words: String) -> Reason {
        Reason::Within(words, Box::new(self))
    }
}

impl<R> Verdict<R> {
    /// Undecided, with [`Reason::Open`].
    pub fn open(what: impl Into<Cow<'static, str>>) -> Verdict<R> {
        Verdict::Undecided(Reason::open(what))
    }
}

/// A wrong step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refutation {
    pub function: String,
    pub pass: &'static str,
    pub rule: String,
    /// The old instructions, with their context, as MIR text.
    pub before: Vec<String>,
    /// The new instructions, with the same context.
    pub after: Vec<String>,
    pub counterexample: Counterexample,
}

/// An input on which new code does what the old code cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub difference: Difference,
    /// What `expected` and `actual` describe, such as `%7, which replaces %3`.
    pub subject: String,
    pub inputs: Vec<Named>,
    /// What the old code gives.
    pub expected: String,
    /// What the new code gives.
    pub actual: String,
    /// Every value that the old code computes, in order.
    pub old_values: Vec<Named>,
    /// Every value that the new code computes, in order.
    pub new_values: Vec<Named>,
}

/// A register or a part of memory, with its value: a number or `poison`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    pub value: String,
}

/// The way in which new code fails to refine old code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Difference {
    /// A result has other bits.
    Value,
    /// A result is poison that was not.
    Poison,
    /// There is undefined behaviour that was not, such as an access outside the old ones.
    UndefinedBehaviour,
    /// Memory holds other bytes, or the volatile accesses differ.
    Memory,
    /// The calls or their arguments differ.
    Calls,
    /// Control leaves for another place.
    Exit,
    /// The step relied on a claim about a register that is false.
    Fact,
}

/// A step that was neither proved nor refuted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undecided {
    pub function: String,
    pub pass: &'static str,
    pub rule: String,
    pub reason: Reason,
}

/// How many steps got each verdict. The last three add up to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub total: u64,
    pub proved: u64,
    pub refuted: u64,
    pub undecided: u64,
}

/// The verdicts on a run of steps, in their order. `+=` appends another report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub counts: Counts,
    pub refutations: Vec<Refutation>,
    pub undecided: Vec<Undecided>,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.total += other.total;
        self.proved += other.proved;
        self.refuted += other.refuted;
        self.undecided += other.undecided;
    }
}

impl AddAssign for Report {
    fn add_assign(&mut self, other: Report) {
        self.counts += other.counts;
        self.refutations.extend(other.refutations);
        self.undecided.extend(other.undecided);
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Difference::Value => "a value differs",
            Difference::Poison => "there is new poison",
            Difference::UndefinedBehaviour => "there is new undefined behaviour",
            Difference::Memory => "memory differs",
            Difference::Calls => "the calls differ",
            Difference::Exit => "the exit differs",
            Difference::Fact => "a fact is false",
        })
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.value)
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: &[impl fmt::Display]) -> fmt::Result {
    if !lines.is_empty() {
        writeln!(f, "{title}:")?;
    }
    lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
}

/// Several lines, with no newline after the last.
impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        section(f, "inputs", &self.inputs)?;
        section(f, "old values", &self.old_values)?;
        section(f, "new values", &self.new_values)?;
        writeln!(f, "{}: {}", self.difference, self.subject)?;
        write!(f, "  expected: {}\n  actual:   {}", self.expected, self.actual)
    }
}

/// Several lines, with no newline after the last.
impl fmt::Display for Refutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refutation { function, pass, rule, .. } = self;
        writeln!(f, "refuted: rule {rule} of pass {pass}, in @{function}")?;
        section(f, "before", &self.before)?;
        section(f, "after", &self.after)?;
        self.counterexample.fmt(f)
    }
}

impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Undecided { function, pass, rule, reason } = self;
        write!(f, "undecided: rule {rule} of pass {pass}, in @{function}: {reason}")
    }
}
