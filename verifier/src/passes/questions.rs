//! What a proof does not compute, such as whether a `!range` is broken or an address is outside its
//! object. Each answer is a variable, and the same question about the same terms gets the same one. The
//! real answers are one value of those variables, so what is proved for all values holds.

use crate::prover::{Run, Side, rare};
use crate::term::{Term, Terms};
use lockstep_ir::mir::{Promise, Reg};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// An opcode, and its operands followed by its own value.
pub(super) type Application = (Arc<str>, Vec<Term>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Broken(Promise, Application),
    /// Whether the address is outside the object that the root points into. Its end counts as inside.
    Outside {
        root: Term,
        address: Term,
    },
    /// Whether an undefined value that may not keep one value acts as poison.
    Unstable,
    /// Whether the byte of a volatile load that has these bits is poison.
    Poisoned(Term),
    /// What the new function's instruction with this result gives, under flags such as `nsz`.
    Licensed(Reg, Application),
    /// The result, of this width, that an unknown function gives for these operands.
    Result(&'static str, Vec<Term>, u32),
    /// A term that stands for an undefined value with this name, and for whether it is frozen.
    Undefined(Option<Arc<str>>, bool),
}

#[derive(Default)]
pub(super) struct Questions {
    answers: FxHashMap<Question, Term>,
    /// Those that only the new code has asked, each with a name for its cause.
    novel: FxHashMap<Term, Arc<str>>,
    /// The addresses that [`Question::Outside`] was asked of, by its root.
    offsets: FxHashMap<Term, Vec<(Term, u64, Term)>>,
}

impl Questions {
    pub fn ask(&mut self, run: &Run<'_>, question: Question) -> Term {
        let terms = run.terms;
        if let Some(&answer) = self.answers.get(&question) {
            if run.side() == Side::Old {
                self.novel.remove(&answer);
            }
            return answer;
        }
        let (answer, name) = match &question {
            Question::Broken(promise, _) => (rare(terms), Some(promise.name.clone())),
            Question::Outside { .. } => (rare(terms), Some("inbounds".into())),
            Question::Unstable => (rare(terms), Some("G_IMPLICIT_DEF".into())),
            Question::Poisoned(_) => (rare(terms), None),
            Question::Licensed(_, (_, all)) => {
                (terms.variable(terms.width(all[all.len() - 1])), None)
            }
            Question::Result(.., width) => (terms.variable(*width), None),
            Question::Undefined(..) => (terms.variable(1), None),
        };
        self.novel.extend(name.filter(|_| run.side() == Side::New).map(|it| (answer, it)));
        if let Question::Outside { root, address } = question {
            let (base, offset) = terms.split_offset(address);
            self.offsets.entry(root).or_default().push((base, offset.word(0), answer));
            if run.side() == Side::New {
                run.ask_for_second_run();
            }
        }
        self.answers.insert(question, answer);
        answer
    }

    /// Whether an address from `start` to so many bytes above it is outside the object of `root`, as far
    /// as that has been asked.
    pub fn is_any_outside(&mut self, terms: &Terms, root: Term, start: Term, bytes: u32) -> Term {
        let Some(asked) = self.offsets.get(&root) else { return Term::FALSE };
        let (base, offset) = terms.split_offset(start);
        let mask = u64::MAX >> (64 - offset.width());
        let is_near = |it: u64| it.wrapping_sub(offset.word(0)) & mask <= bytes.into();
        let answers = asked.iter().filter(|it| it.0 == base && is_near(it.1)).map(|it| it.2);
        terms.any(answers.inspect(|it| _ = self.novel.remove(it)))
    }

    /// What the new code alone promises, and `truth` depends on.
    pub fn novelty(&self, terms: &Terms, truth: Term) -> Option<&str> {
        let found = terms.walk(&[truth]).into_iter().find_map(|it| self.novel.get(&it));
        found.map(|name| &**name)
    }
}
