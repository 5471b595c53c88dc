//! The objects that two functions name, and where they lie.
//!
//! Nothing is assumed of objects but what is true of every run, so a proof covers every layout. A
//! counterexample must have a usual one.

use super::globals::Global;
use super::inlining::Body;
use super::origin::{Bounds, FOREIGN, Flag, Origin, Value};
use super::{Comparison, Outcome};
use crate::program::{Action, Variable};
use crate::prover::{self, Extent, Gap, Memory, Name, World};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use lockstep_ir::Domain;
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// Far fewer than an origin can number.
const MAX_OBJECTS: usize = 500;
const OVERLAP: &str = "the only counterexample found has overlapping objects";

/// What the two bodies name, whatever the attempt.
pub(super) struct Names<'m> {
    /// The size and the alignment of each local. The nth alloca of a size and an alignment is the same
    /// object on both sides.
    pub locals: Vec<(u64, u64)>,
    /// For each side, the local that a variable points to.
    pub allocas: [FxHashMap<Variable, usize>; 2],
    /// Whether that pairing is more than a guess.
    pub are_paired: bool,
    globals: Vec<Global>,
    symbols: FxHashMap<&'m str, Outcome<usize>>,
    /// The defined functions that are referred to and not followed.
    pub functions: Vec<String>,
}

pub(super) struct Local {
    pub id: u64,
    pub pointer: Value,
    pub size: u64,
    pub align: u64,
    /// Where its bytes are in private memory, which has no other addresses.
    pub slot: Term,
}

pub(super) struct Symbol<'a> {
    pub id: u64,
    pub pointer: Value,
    pub global: &'a Global,
    /// What a constant holds, by offset.
    pub contents: OnceCell<Memory>,
}

pub(super) struct Objects<'a> {
    world: &'a World<'a>,
    names: &'a Names<'a>,
    /// For each leaf of the arguments.
    pub arguments: Vec<Origin>,
    pub locals: Vec<Local>,
    pub symbols: Vec<Symbol<'a>>,
    pub facts: Vec<Term>,
    /// In a search, the objects so far, and whether a pointer from outside may point to each.
    placed: Option<RefCell<Vec<(Bounds, bool)>>>,
}

impl<'m> Names<'m> {
    pub fn new(comparison: &Comparison<'m>, bodies: &[Body<'m>; 2]) -> Outcome<Names<'m>> {
        let (mut locals, mut numbers) = (Vec::new(), FxHashMap::default());
        let allocas = bodies.each_ref().map(|body| {
            let mut counts = FxHashMap::<_, usize>::default();
            FxHashMap::from_iter(body.allocas.iter().map(|it| {
                let count = counts.entry((it.size, it.align)).or_default();
                *count += 1;
                let number = numbers.entry((it.size, it.align, *count)).or_insert_with(|| {
                    locals.push((it.size, it.align));
                    locals.len() - 1
                });
                (it.variable, *number)
            }))
        });
        let are_paired = locals.len() <= 1 && allocas[0].len() == allocas[1].len();
        let (mut globals, mut symbols, mut functions) =
            (Vec::new(), FxHashMap::default(), Vec::new());
        for step in bodies.iter().flat_map(Body::steps) {
            if let Action::Global(name) | Action::Call { name: Some(name), .. } = step.action {
                symbols.entry(name).or_insert_with(|| {
                    globals.push(comparison.global(name, &mut functions)?);
                    Ok(globals.len() - 1)
                });
            }
        }
        let function = &bodies[0].activations[0].program;
        let pointers = function.parameters.iter().filter(|&&it| function.leaves[it].is_pointer);
        let bytes = locals.iter().fold(0, |sum: u64, it| sum.saturating_add(it.0));
        let is_large = locals.len() + globals.len() + pointers.count() > MAX_OBJECTS
            || bytes >> (comparison.layout.pointer_width - 2) > 0;
        if is_large {
            return Err(Gap::TooLarge.reason());
        }
        Ok(Names { locals, allocas, are_paired, globals, symbols, functions })
    }
}

impl<'a> Objects<'a> {
    /// `arguments` says of each leaf whether it is a pointer.
    pub fn new(
        world: &'a World<'a>,
        names: &'a Names<'a>,
        arguments: impl Iterator<Item = bool>,
        is_search: bool,
    ) -> Objects<'a> {
        let (terms, word, mut id) = (world.terms, world.layout.pointer_width, FOREIGN);
        let mut objects = Objects {
            world,
            names,
            arguments: Vec::new(),
            locals: Vec::new(),
            symbols: Vec::new(),
            facts: Vec::new(),
            placed: is_search.then(RefCell::default),
        };
        let hidden = |what: String, width| world.variable(Name::Address(what.into()), width);
        for (index, is_pointer) in arguments.enumerate() {
            id += u64::from(is_pointer);
            let origin = is_pointer.then(|| {
                let bounds = hidden(format!("argument {index}"), Bounds::width(word));
                objects.add(id, Bounds::split(terms, bounds), true).origin
            });
            objects.arguments.push(origin.unwrap_or_else(|| Origin::plain(terms, word)));
        }
        let mut end = 0;
        for (index, &(size, align)) in names.locals.iter().enumerate() {
            id += 1;
            let start = world.address(&format!("local {index}"), align);
            let bounds = Bounds::lasting(terms, start, terms.number(word, size), true);
            let mut pointer = objects.add(id, bounds, false);
            pointer.origin = pointer.origin.with(terms, Flag::Local, Term::TRUE);
            objects.locals.push(Local { id, pointer, size, align, slot: terms.number(word, end) });
            end += size.next_multiple_of(64);
        }
        for global in &names.globals {
            id += 1;
            let start = world.address(&format!("@{}", global.name), global.align);
            let mut size = terms.number(word, global.size);
            if global.may_be_larger {
                let more = hidden(format!("size of {}", global.name), word - 2);
                size = terms.add(size, terms.resize(more, word));
            }
            let bounds = Bounds::lasting(terms, start, size, !global.is_constant);
            // What is read through a pointer from outside is unknown, so that may not be a constant.
            let pointer = objects.add(id, bounds, !global.is_constant);
            objects.add_symbol(Symbol { id, pointer, global, contents: OnceCell::new() });
        }
        objects
    }

    fn add(&mut self, id: u64, bounds: Bounds, may_be_shared: bool) -> Value {
        let terms = self.world.terms;
        self.facts.push(bounds.are_possible(terms));
        self.place(bounds, may_be_shared);
        let origin = Origin::new(terms, id, bounds.joined(terms));
        Value { val: Val::defined(terms, bounds.start), origin }
    }

    fn add_symbol(&mut self, new: Symbol<'a>) {
        let (World { terms, memories, .. }, global) = (self.world, new.global);
        let bounds = new.pointer.origin.bounds(terms);
        for other in &self.symbols {
            if !global.may_coincide_with(other.global) {
                self.facts.push(bounds.are_apart(terms, other.pointer.origin.bounds(terms)));
            } else if global.may_merge_with(other.global) {
                self.world.loosen(Term::TRUE, "two constants may be merged");
            }
        }
        if !global.is_constant && !global.is_replaceable {
            memories.declare(Extent { address: bounds.start, size: global.size, is_local: false });
        }
        let is_unusual = is_misaligned(terms, bounds.start, global.usual_align);
        self.world.loosen(is_unusual, "a symbol's usual alignment may explain the difference");
        self.symbols.push(new);
    }

    /// In a counterexample two objects are one, or do not overlap.
    fn place(&self, bounds: Bounds, may_be_shared: bool) {
        let (terms, Some(placed)) = (self.world.terms, &self.placed) else { return };
        if placed.borrow().iter().any(|it| it.0 == bounds) {
            return;
        }
        for &(other, is_shared) in placed.borrow().iter() {
            let is_same = terms.equal(bounds.joined(terms), other.joined(terms));
            let is_one = terms.and(terms.boolean(may_be_shared && is_shared), is_same);
            self.world.loosen(terms.not(terms.or(is_one, bounds.are_apart(terms, other))), OVERLAP);
        }
        placed.borrow_mut().push((bounds, may_be_shared));
    }

    /// Notes a pointer that memory or an event gave.
    pub fn meet(&self, origin: Origin) {
        let terms = self.world.terms;
        let (is_foreign, bounds) = (origin.has_id(terms, FOREIGN), origin.rest(terms));
        if self.placed.is_some() && is_foreign != Term::FALSE {
            let nothing = terms.number(terms.width(bounds), 0);
            self.place(Bounds::split(terms, terms.ite(is_foreign, bounds, nothing)), true);
        }
    }

    pub fn symbol(&self, name: &str) -> Outcome<&Symbol<'a>> {
        self.names.symbols[name].clone().map(|it| &self.symbols[it])
    }

    /// Whether `origin` is a global of which `test` holds.
    pub fn is_global(&self, origin: Origin, test: impl Fn(&Global) -> bool) -> Term {
        let (terms, all) = (self.world.terms, self.symbols.iter());
        terms.any(all.filter(|it| test(it.global)).map(|it| origin.has_id(terms, it.id)))
    }

    /// Each local that `origin` may be, with its index and when it is.
    pub fn locals_of(&self, origin: Origin) -> Vec<(usize, Term)> {
        let terms = self.world.terms;
        let is_local = origin.is(terms, Flag::Local);
        let all = self.locals.iter().enumerate().take_while(|_| is_local != Term::FALSE);
        let all = all.map(|(index, it)| (index, terms.and(is_local, origin.has_id(terms, it.id))));
        all.filter(|it| it.1 != Term::FALSE).collect()
    }

    /// A value with no origin.
    pub fn plain(&self, val: prover::Value) -> Value {
        Value { val, origin: Origin::plain(self.world.terms, self.world.layout.pointer_width) }
    }
}
