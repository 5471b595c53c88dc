//! Truths that a proof does not compute, such as whether a `!range` is broken or an address is outside
//! its object. Each is a variable, and the same question about the same terms gets the same one. The real
//! answers are one value of those variables, so what is proved for all values holds.

use crate::term::{Term, Terms};
use lockstep_ir::mir::Promise;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Question {
    /// Of this opcode, with these operands and then this result.
    Broken(Promise, Arc<str>, Vec<Term>),
    /// Whether the address is outside the object that the root points into. Its end counts as inside.
    Outside { root: Term, address: Term },
    /// Whether an undefined value that may not keep one value acts as poison.
    Unstable,
}

#[derive(Default)]
pub(super) struct Unknowns {
    answers: FxHashMap<Question, Term>,
    /// Those that only the new code has asked, each with a name for its cause.
    novel: FxHashMap<Term, Arc<str>>,
}

impl Unknowns {
    pub fn ask(&mut self, terms: &Terms, question: Question, is_old: bool) -> Term {
        if let Some(answer) = self.asked(&question, is_old) {
            return answer;
        }
        let answer = rare(terms);
        let name = match &question {
            Question::Broken(promise, ..) => promise.name.clone(),
            Question::Outside { .. } => "inbounds".into(),
            Question::Unstable => "G_IMPLICIT_DEF".into(),
        };
        self.novel.extend((!is_old).then_some((answer, name)));
        self.answers.insert(question, answer);
        answer
    }

    /// The answer, if the question has come up before.
    pub fn asked(&mut self, question: &Question, is_old: bool) -> Option<Term> {
        let answer = *self.answers.get(question)?;
        if is_old {
            self.novel.remove(&answer);
        }
        Some(answer)
    }

    /// What the new code alone promises, and `truth` depends on.
    pub fn novelty(&self, terms: &Terms, truth: Term) -> Option<&str> {
        let found = terms.walk(&[truth]).into_iter().find_map(|it| self.novel.get(&it));
        found.map(|name| &**name)
    }
}

/// An unknown truth that is false in nearly every sample. Such truths make values poison, and samples
/// in which all is poison tell nothing.
pub(super) fn rare(terms: &Terms) -> Term {
    terms.equal(terms.variable(8), terms.number(8, 0xa5))
}
