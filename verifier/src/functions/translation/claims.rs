//! Proves one [`Claim`]: both of its sides are computed on terms, back to the pairs that they rest
//! on, and those are unknowns that the two share.

use super::{Claim, NAME, Pairing, is_pure, require};
use crate::functions::Outcome;
use crate::program::{Action, Leaf, Operation, Variable};
use crate::solver::{Answer, Solver};
use crate::symbolic::{Executor, Refinement, shape};
use crate::term::{Term, Terms};
use crate::{Difference, Refutation, Verdict};
use lockstep_ir::mir::{self, Operand, Reg};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain, Flags, Op};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// How long a chain of unpaired values may be.
const MAX_DEPTH: usize = 200;

impl Pairing<'_> {
    pub(super) fn decide(&self, solver: Solver<'_>, claim: &Claim) -> Outcome<Verdict> {
        let is_pair =
            self.registers.get(&claim.variable).is_some_and(|&it| claim.operand == it.into());
        if is_pair && !claim.is_definition {
            return Ok(Verdict::Proved);
        }
        let terms = &Terms::new();
        let own = claim.is_definition.then_some(claim.variable);
        let mut cone = Cone {
            pairing: self,
            terms,
            own,
            goal: Refinement::new(terms),
            known: FxHashMap::default(),
        };
        let (old, new) = (cone.variable(claim.variable, 0)?, cone.operand(&claim.operand, 0)?);
        require(shape(terms, &old) == shape(terms, &new), "a type")?;
        let (mut goal, name) = (cone.goal, &self.program.names[claim.variable]);
        let subject = if name.is_empty() { "an operand" } else { name };
        goal.require_refined(Difference::Value, subject, Term::TRUE, (&old, &new));
        let counterexample = match goal.counterexample(solver) {
            Answer::Unsatisfiable => return Ok(Verdict::Proved),
            Answer::Unknown(reason) => return Err(reason),
            Answer::Satisfiable(model) => {
                goal.explain(&model).ok_or("a counterexample did not hold")?
            }
        };
        let function = self.function;
        let after = claim
            .operand
            .as_reg()
            .map(|reg| function.display(&function[function.def(reg)]).to_string());
        let (function, after) = (function.name.to_string(), Vec::from_iter(after));
        let refutation = Refutation {
            function,
            pass: NAME,
            rule: NAME.into(),
            before: Vec::new(),
            after,
            counterexample,
        };
        Ok(Verdict::Refuted(Box::new(refutation)))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    /// For a pair, the value that both have.
    Variable(Variable),
    Register(Reg),
    Slot(usize),
    Symbol(String),
}

/// Computes both sides of one claim, back to the pairs that they rest on.
struct Cone<'a> {
    pairing: &'a Pairing<'a>,
    terms: &'a Terms,
    /// The pair that is being proved.
    own: Option<Variable>,
    goal: Refinement<'a>,
    known: FxHashMap<Key, Val<Term>>,
}

impl Cone<'_> {
    fn unknown(&mut self, key: Key, name: String, leaf: Leaf) -> Val<Term> {
        let (terms, inputs) = (self.terms, &mut self.goal.inputs);
        let poison = matches!(key, Key::Variable(_));
        let fresh = || {
            let value = Val {
                bits: terms.variable(leaf.width),
                poison: if poison { terms.variable(leaf.lanes) } else { Term::FALSE },
            };
            inputs.push((name, value));
            value
        };
        *self.known.entry(key).or_insert_with(fresh)
    }

    fn paired(&mut self, variable: Variable) -> Option<Val<Term>> {
        let reg = *self.pairing.registers.get(&variable).filter(|_| self.own != Some(variable))?;
        Some(self.unknown(
            Key::Variable(variable),
            reg.to_string(),
            self.pairing.program.leaves[variable],
        ))
    }

    fn address(&mut self, key: Key) -> Val<Term> {
        let name =
            if let Key::Symbol(name) = &key { format!("@{name}") } else { "a stack object".into() };
        self.unknown(key, name, Leaf::integer(self.pairing.function.isa.layout.pointer_width))
    }

    /// An operation that makes a choice has one value, so only its own claim may compute it.
    fn apply(
        &mut self,
        operation: Operation<'_>,
        operands: &[Val<Term>],
        results: &[Leaf],
        depth: usize,
    ) -> Outcome<Vec<Val<Term>>> {
        let (terms, big_endian) = (self.terms, self.pairing.function.isa.layout.big_endian);
        let (before, choices) =
            (self.goal.old_choices.len(), RefCell::new(&mut self.goal.old_choices));
        let choose = &|width| chosen(terms, width, &choices);
        let done = operation.apply(&Executor::pure(terms, choose), big_endian, operands, results);
        let chooses = self.goal.old_choices.len() > before;
        require(!chooses || depth == 0 && self.own.is_some(), "an arbitrary choice")?;
        Ok(done.results.into_vec())
    }

    /// Promises and the flags of addresses are ignored, which only asks more of the MIR.
    fn variable(&mut self, variable: Variable, depth: usize) -> Outcome<Val<Term>> {
        if let Some(value) =
            self.paired(variable).or_else(|| self.known.get(&Key::Variable(variable)).cloned())
        {
            return Ok(value);
        }
        require(depth < MAX_DEPTH, "too long a chain of values")?;
        let (terms, leaves, step) =
            (self.terms, &self.pairing.program.leaves, self.pairing.definitions[&variable].0);
        let operands = step
            .operands
            .iter()
            .map(|&it| self.variable(it, depth + 1))
            .collect::<Outcome<Vec<_>>>()?;
        let leaves = Vec::from_iter(step.results.iter().map(|&it| leaves[it]));
        let uniform = |bits: Bits, is_poison| {
            let poison = terms.resize_signed(&terms.boolean(is_poison), leaves[0].lanes);
            vec![Val { bits: terms.constant(bits), poison }]
        };
        let mut results = match step.action {
            Action::Compute(operation) => self.apply(operation, &operands, &leaves, depth)?,
            Action::Offset(_) => {
                self.apply(Operation::Op(Op::Add, Flags::empty()), &operands, &leaves, depth)?
            }
            Action::Promise(_) => operands.clone(),
            Action::Constant(ref bits) => uniform(bits.clone(), false),
            Action::Undef => uniform(Bits::zero(leaves[0].width), false),
            Action::Poison => uniform(Bits::zero(leaves[0].width), true),
            Action::Global(name) => vec![self.address(Key::Symbol(name.into()))],
            Action::Alloca { .. } => vec![self.address(Key::Slot(self.pairing.slots[&variable]))],
            _ => unreachable!("the results of effects are paired"),
        };
        let value =
            results.swap_remove(step.results.iter().position(|&it| it == variable).unwrap_or(0));
        self.known.insert(Key::Variable(variable), value);
        Ok(value)
    }

    fn operand(&mut self, operand: &Operand, depth: usize) -> Outcome<Val<Term>> {
        let terms = self.terms;
        match operand {
            Operand::Reg(reg) => self.register(*reg, depth),
            Operand::Imm(bits) => Ok(Val::defined(terms, terms.constant(bits.clone()))),
            Operand::Slot(slot) => Ok(self.address(Key::Slot(slot.as_u32() as usize))),
            Operand::Symbol(symbol) => {
                let base = self.address(Key::Symbol(symbol.name.to_string())).bits;
                let offset = terms.constant(Bits::from_i64(terms.width(base), symbol.offset));
                Ok(Val::defined(terms, terms.add(base, offset)))
            }
            Operand::Mask(_) => Ok(Val::defined(terms, Term::FALSE)),
            _ => Err("an operand has no value".into()),
        }
    }

    fn register(&mut self, reg: Reg, depth: usize) -> Outcome<Val<Term>> {
        let paired = self.pairing.variables.get(&reg).and_then(|&variable| self.paired(variable));
        if let Some(value) = paired.or_else(|| self.known.get(&Key::Register(reg)).cloned()) {
            return Ok(value);
        }
        let function = self.pairing.function;
        let data = &function[function.def(reg)];
        require(depth < MAX_DEPTH && is_pure(data), "how a value is made")?;
        let operands = data
            .operands
            .iter()
            .map(|it| self.operand(it, depth + 1))
            .collect::<Outcome<Vec<_>>>()?;
        let (terms, choices) = (self.terms, RefCell::new(&mut self.goal.new_choices));
        let choose = &|width| chosen(terms, width, &choices);
        let done = mir::execute(&Executor::pure(terms, choose), function, data, &operands);
        let mut results = done.ok_or("an instruction is ill-formed")?.results;
        let value = results.swap_remove(data.defs.iter().position(|&it| it == reg).unwrap_or(0));
        self.known.insert(Key::Register(reg), value);
        Ok(value)
    }
}

/// A new choice, which is added to `choices`.
fn chosen(terms: &Terms, width: u32, choices: &RefCell<&mut Vec<Term>>) -> Term {
    let choice = terms.variable(width);
    choices.borrow_mut().push(choice);
    choice
}
