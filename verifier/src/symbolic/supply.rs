//! The unknowns of a problem, kept so that it can be built again on plain numbers.

use super::Contents;
use crate::term::{Model, Term, Terms};
use lockstep_ir::Bits;
use std::cell::RefCell;
use std::rc::Rc;

/// Hands out variables and unknown memories, or in a replay what a model gave them. A replay must
/// ask in the same order, so what is asked for may not depend on any value.
#[derive(Default)]
pub(crate) struct Supply {
    variables: RefCell<Vec<Term>>,
    memories: RefCell<Vec<Rc<Contents>>>,
    replay: Option<Replay>,
}

struct Replay {
    values: Vec<Bits>,
    memories: Vec<Vec<(Bits, Bits)>>,
}

impl Supply {
    pub fn value(&self, terms: &Terms, width: u32) -> Term {
        let mut variables = self.variables.borrow_mut();
        let term = match &self.replay {
            Some(replay) => terms.constant(replay.values[variables.len()].clone()),
            None => terms.variable(width),
        };
        variables.push(term);
        term
    }

    pub fn memory(&self, terms: &Terms) -> Rc<Contents> {
        let mut memories = self.memories.borrow_mut();
        let contents = Rc::new(match &self.replay {
            Some(replay) => Contents::concrete(terms, &replay.memories[memories.len()]),
            None => Contents::default(),
        });
        memories.push(contents.clone());
        contents
    }

    /// A supply of the numbers that `model` gives to what this one handed out.
    pub fn replay(&self, terms: &Terms, model: &Model) -> Supply {
        let (variables, memories) = (self.variables.borrow(), self.memories.borrow());
        let values = variables.iter().map(|&term| terms.evaluate(term, model)).collect();
        let memories = memories.iter().map(|contents| contents.evaluate(terms, model)).collect();
        Supply { replay: Some(Replay { values, memories }), ..Supply::default() }
    }
}
