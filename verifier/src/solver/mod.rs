//! Decides whether a truth value can be true. Nothing outside this module knows of Z3.
//!
//! The cheap ways come first: the term may be a constant, the cache may know it, a few concrete
//! inputs may satisfy it, it may vanish case by case, cancel as a polynomial, or have a small
//! decision diagram. Only then is Z3 asked, under a limit that counts work and not time. A model is
//! checked by evaluation, unless it is under a quantifier, so "unsatisfiable" is what is trusted.

mod allowance;
mod bit_vectors;
mod cache;
mod cases;
mod diagrams;
mod error;
mod floats;
mod integer;
mod samples;
#[cfg(test)]
mod tests;
mod z3;

pub(crate) use allowance::Allowance;
pub use cache::Cache;
pub(crate) use diagrams::{Edge, Graph, Images, Role};
pub use error::solver_error;
pub use z3::{OldSolver, solver_version};

use crate::Reason;
use crate::term::{Formula, Kind, Model, Term, Terms};
use cache::Key;
use lockstep_ir::Bits;
use std::path::{Path, PathBuf};

/// How hard to try, and what to write down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Multiplies the work that one query may take, which is counted in steps and not in seconds.
    /// The default is 1. Zero allows only some tens of milliseconds' work, for callers that would
    /// sooner leave a step undecided than wait.
    pub solver_limit: u32,
    /// A folder that gets an SMT-LIB file for each query. It is made if need be.
    pub dump_smt: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Config {
        Config { solver_limit: 1, dump_smt: None }
    }
}

/// How much of each budget to spend, in 256ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Effort(u64);

impl Effort {
    /// What is tried before the whole. The first is enough for nearly every query.
    const TRIALS: [Effort; 2] = [Effort(4), Effort(32)];

    fn new(solver_limit: u32) -> Effort {
        Effort((256 * u64::from(solver_limit)).max(1))
    }

    fn scale(self, budget: usize) -> usize {
        budget.saturating_mul(self.0 as usize) / 256
    }
}

/// `M` gives values to the variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer<M = Model> {
    Unsatisfiable,
    Satisfiable(M),
    Unknown(Reason),
}

impl<M> Answer<M> {
    fn gave_up() -> Answer<M> {
        Answer::Unknown(Reason::SolverLimit)
    }

    /// Whether more effort, or another route, might decide it.
    fn is_at_limit(&self) -> bool {
        matches!(self, Answer::Unknown(Reason::SolverLimit))
    }
}

/// An answer about a formula, with a value for each of its variables in order.
type Decision = Answer<Vec<Bits>>;

#[derive(Clone, Copy)]
pub(crate) struct Solver<'a> {
    config: &'a Config,
    cache: &'a Cache,
    effort: Effort,
    allowance: Option<&'a Allowance>,
}

impl<'a> Solver<'a> {
    pub fn new(config: &'a Config, cache: &'a Cache) -> Solver<'a> {
        Solver { config, cache, effort: Effort::new(config.solver_limit), allowance: None }
    }

    /// The same, until its queries together have used up `amount`, which the solver limit multiplies.
    pub fn within(self, allowance: &'a Allowance, amount: usize) -> Solver<'a> {
        allowance.renew(amount.saturating_mul(self.config.solver_limit.max(1) as usize));
        Solver { allowance: Some(allowance), ..self }
    }

    /// The share of a usual budget of work that a procedure outside this module may spend.
    pub fn scale(&self, budget: usize) -> usize {
        self.effort.scale(budget)
    }

    pub fn is_spent(&self) -> bool {
        self.allowance.is_some_and(Allowance::is_spent)
    }

    /// The same with a 64th of the effort, for a search that has many queries and needs no proof.
    pub fn quick(self) -> Solver<'a> {
        Solver { effort: Effort((Effort::new(self.config.solver_limit).0 / 64).max(1)), ..self }
    }

    pub fn satisfy(&self, terms: &Terms, truth: Term) -> Answer {
        self.satisfy_for_all(terms, truth, &[])
    }

    /// Looks for values of the other variables that make `truth` true whatever those in `bound`
    /// are. Where any are bound, a model is Z3's word alone.
    pub fn satisfy_for_all(&self, terms: &Terms, truth: Term, bound: &[Term]) -> Answer {
        match truth {
            Term::FALSE => return Answer::Unsatisfiable,
            Term::TRUE => return Answer::Satisfiable(Model::default()),
            _ if self.is_spent() => return Answer::gave_up(),
            _ => {}
        }
        let (formula, variables) = terms.formula(truth);
        let places = formula.variables().zip(&variables);
        let bound: Vec<usize> =
            places.filter(|(_, term)| bound.contains(term)).map(|((place, _), _)| place).collect();
        let query = Query { key: Key::new(&formula, &bound), formula, bound, effort: self.effort };
        if let Some(folder) = &self.config.dump_smt
            && let Err(error) = query.dump(folder)
        {
            return error::raise(format!("cannot write a query to {}: {error}", folder.display()));
        }
        let answer = self.cache.answer(query.key, query.effort, || query.decide());
        self.allowance.inspect(|it| it.charge(&query, &answer));
        match answer {
            Answer::Unsatisfiable => Answer::Unsatisfiable,
            Answer::Satisfiable(values) => {
                Answer::Satisfiable(variables.into_iter().zip(values).collect())
            }
            Answer::Unknown(reason) => Answer::Unknown(reason),
        }
    }
}

struct Query {
    formula: Formula,
    /// The places of the variables that are quantified.
    bound: Vec<usize>,
    key: Key,
    effort: Effort,
}

impl Query {
    /// Queries are written whichever way they are answered, since a second opinion is worth most
    /// on those that Z3 never sees.
    fn dump(&self, folder: &Path) -> std::io::Result<()> {
        let path = folder.join(format!("{}.smt2", self.key));
        if path.is_file() {
            return Ok(());
        }
        std::fs::create_dir_all(folder)?;
        let logic = bit_vectors::logic(&self.formula, &self.bound);
        let script = bit_vectors::script(&self.formula, &self.bound);
        // Half a file would pass for a whole one the next time.
        std::fs::write(&path, format!("(set-logic {logic})\n{script}(check-sat)\n"))
            .inspect_err(|_| _ = std::fs::remove_file(&path))
    }

    fn decide(&self) -> Decision {
        let (formula, effort) = (&self.formula, self.effort);
        if !self.bound.is_empty() {
            return bit_vectors::decide(formula, &self.bound, effort);
        }
        match samples::search(formula) {
            Some(values) => Answer::Satisfiable(values),
            None if floats::has_floats(formula) => decide_floats(formula, effort),
            None => decide_bits(formula, effort),
        }
    }
}

/// Few proofs need to know what the arithmetic computes, and those that do are slow.
fn decide_floats(formula: &Formula, effort: Effort) -> Decision {
    let decide_opaque = |opaque: &Formula| {
        samples::search(opaque).map_or_else(|| decide_bits(opaque, effort), Answer::Satisfiable)
    };
    let is_false =
        |case: &Formula| decide_opaque(&floats::without_floats(case).0) == Answer::Unsatisfiable;
    let widened = floats::without_halves(formula);
    if widened.as_ref().is_some_and(|cases| cases.iter().all(is_false)) {
        return Answer::Unsatisfiable;
    }
    let (opaque, sources) = floats::without_floats(formula);
    match decide_opaque(&opaque) {
        Answer::Satisfiable(found) => {
            let mut values = Vec::from_iter(formula.variables().map(|(_, it)| Bits::zero(it)));
            let pairs = sources.into_iter().zip(found).filter_map(|(at, it)| Some((at?, it)));
            pairs.for_each(|(index, value)| values[index] = value);
            if formula.evaluate(&values).is_one() {
                return Answer::Satisfiable(values);
            }
        }
        Answer::Unknown(_) if floats::has_arithmetic(formula) => {}
        answer => return answer,
    }
    checked(formula, blast(formula, effort))
}

fn decide_bits(formula: &Formula, effort: Effort) -> Decision {
    let simpler = multiplies_widely(formula).then(|| cases::with_stated_bits(formula)).flatten();
    if let Some(answer @ (Answer::Unsatisfiable | Answer::Unknown(_))) =
        simpler.map(|simpler| decide_by_cases(&simpler, effort))
    {
        return answer;
    }
    decide_by_cases(formula, effort)
}

fn decide_by_cases(formula: &Formula, effort: Effort) -> Decision {
    if let [only] = &formula.nodes[..]
        && let Kind::Constant(truth) = &only.kind
    {
        return if truth.is_one() {
            Answer::Satisfiable(Vec::new())
        } else {
            Answer::Unsatisfiable
        };
    }
    if !multiplies_widely(formula) {
        match checked(formula, diagrams::decide(formula, effort.min(Effort::TRIALS[0]))) {
            Answer::Unknown(_) => {}
            decided => return decided,
        }
    }
    let is_false = |case: &Formula| decide_whole(case, effort) == Answer::Unsatisfiable;
    if cases::open_cases(formula, effort).is_some_and(|open| open.iter().all(is_false)) {
        return Answer::Unsatisfiable;
    }
    decide_whole(formula, effort)
}

fn blast(formula: &Formula, effort: Effort) -> Decision {
    bit_vectors::decide(formula, &[], effort)
}

/// One route may be hopeless where another is easy, so they take turns, with growing effort.
fn decide_whole(formula: &Formula, most: Effort) -> Decision {
    let mut routes = [diagrams::decide, blast, integer::decide];
    if multiplies_widely(formula) {
        routes.rotate_right(1);
    } else if integer::cancels_quickly(formula) {
        return Answer::Unsatisfiable;
    }
    let efforts = Effort::TRIALS.into_iter().filter(|&effort| effort < most).chain([most]);
    let attempts = efforts.flat_map(|effort| routes.map(|route| (route, effort)));
    let mut answers = attempts.map(|(route, effort)| checked(formula, route(formula, effort)));
    answers.find(|answer| !answer.is_at_limit()).unwrap_or_else(Answer::gave_up)
}

/// A route that approximates may give a model that is false of the formula.
fn checked(formula: &Formula, answer: Decision) -> Decision {
    match answer {
        Answer::Satisfiable(values) if formula.evaluate(&values).is_zero() => Answer::gave_up(),
        answer => answer,
    }
}

/// Whether bit-blasting is unlikely to finish.
fn multiplies_widely(formula: &Formula) -> bool {
    let dense =
        |factor: Term| formula.value(factor).is_some_and(|bits| bits.abs().count_ones() > 2);
    formula.nodes.iter().filter(|node| node.width > 6).any(|node| match node.kind {
        Kind::Mul | Kind::UDiv | Kind::URem => true,
        Kind::Sum => node.addends().any(|(factor, _)| dense(factor)),
        _ => false,
    })
}
