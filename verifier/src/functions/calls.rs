//! Calls, returns, traps, and the synchronization that is modelled as a call. A call is followed, or is
//! an event.

use super::access::{HAVOC, RETURNING};
use super::bytes::expected;
use super::counterpart::Note;
use super::language::{Frame, Slot};
use super::origin::{Bounds, CLOCK, FOREIGN, Origin, Value};
use super::promises::Exposure;
use super::{Outcome, library};
use crate::program::{Interface, Leaf};
use crate::prover::{ADDRESS, Cell, DATA, Kind, State};
use crate::term::Term;
use lockstep_ir::llvm::{Marker, Signature};
use lockstep_ir::{Domain, Effect};

/// The cells of an event's values, besides those of an access.
const CALLEE: u64 = 2;
const RESULTS: u64 = 1 << 32;

/// What an event answers about each of its results. The first bits are where a load's are.
#[derive(Clone, Copy)]
pub(super) enum Answer {
    Bits = DATA.0 as isize,
    Poison,
    Bounds,
}

/// In a search, whether an event returns.
const RETURNS: Cell = Cell(0);

impl Answer {
    pub fn cell(self, index: usize) -> Cell {
        Cell(4 * index as u64 + self as u64)
    }

    /// The result whose bits a cell has.
    pub fn result(cell: Cell) -> Option<usize> {
        (cell.0 % 4 == Answer::Bits as u64).then_some(cell.0 as usize / 4)
    }
}

pub(super) fn operand_name(cell: Cell) -> String {
    match cell {
        ADDRESS => "the address".into(),
        DATA => "the value".into(),
        Cell(CALLEE) => "the callee".into(),
        Cell(RESULTS) => "the result".into(),
        Cell(index @ ..RESULTS) => format!("operand {}", index - CALLEE),
        Cell(index) => format!("part {} of the result", index - RESULTS - 1),
    }
}

impl Frame<'_> {
    /// Only a call in IR has a `signature`.
    pub fn call(
        &self,
        (name, signature): (Option<&str>, Option<&Signature>),
        interface: &Interface,
        mut operands: Vec<Value>,
        leaves: &[Leaf],
    ) -> Outcome<Vec<Value>> {
        let (terms, run) = (self.terms, self.run);
        let unit = self.shared.attempt.comparison.sides[run.side() as usize];
        let callee = name.and_then(|it| unit.function(it)).map(|it| &it.signature);
        let signatures = || signature.into_iter().chain(callee);
        signatures().try_for_each(super::require_known)?;
        let is_intrinsic = signature.is_some_and(|it| it.markers.has(Marker::INTRINSIC));
        let is_library = match name {
            Some(name) => terms.boolean(is_intrinsic || library::is_known(name)),
            None => {
                let known =
                    self.objects.symbols.iter().filter(|it| library::is_known(&it.global.name));
                terms.any(known.map(|it| terms.equal(it.pointer.val.bits, operands[0].val.bits)))
            }
        };
        run.loosen(is_library, "a call to a library function may explain the difference");
        if let Some(name) = name {
            let symbol = self.objects.symbol(name)?;
            run.loosen(terms.boolean(symbol.global.is_transparent), "the callee may be inlined");
            operands.insert(0, symbol.pointer);
        }
        self.require_value(&operands[0]);
        if name.is_none() && signature.is_some() {
            run.undefined_if(terms.is_zero(operands[0].val.bits));
        }
        self.pass(&operands);
        let mut note = self.note(Some(Kind::Call), &operands);
        note.interface = Some(interface.clone());
        if let Some(signature) = signature {
            note.marks.add_call(signature, callee, self.any_escape() != Term::FALSE);
        }
        let results = self.hand_over(Kind::Call, CALLEE, note, leaves);
        run.undefined_if(terms.boolean(signatures().any(|it| it.markers.has("noreturn"))));
        Ok(results)
    }

    /// An atomic access, a fence or a barrier does less than a call may, so it proves but never refutes.
    pub fn synchronize(
        &self,
        effect: Effect,
        bytes: Option<u32>,
        operands: &[Value],
        leaves: &[Leaf],
    ) -> Vec<Value> {
        self.run
            .loosen(Term::TRUE, "atomics, fences and barriers are modelled only as unknown calls");
        let kind = Kind::Effect(effect, bytes.unwrap_or(0));
        self.pass(operands);
        self.hand_over(kind, CALLEE + 1, self.note(Some(kind), operands), leaves)
    }

    fn pass(&self, operands: &[Value]) {
        for operand in operands {
            self.escape(operand);
            self.expose(operand, Exposure::Passed);
        }
    }

    /// Makes an event whose values are in the cells from `first` on.
    fn event(&self, kind: Kind, first: u64, note: Note) {
        let shown = |it: &Value| if self.is_source() { expected(self.terms, it) } else { it.val };
        let values = State::from_iter((first..).map(Cell).zip(note.values.iter().map(shown)));
        self.compare_notes(note);
        self.run.show(kind, 0, values);
    }

    /// Lets the surroundings see what has escaped, change it, and perhaps answer.
    fn hand_over(&self, kind: Kind, first: u64, mut note: Note, leaves: &[Leaf]) -> Vec<Value> {
        let (terms, memories, locals) =
            (self.terms, &self.run.world.memories, &self.objects.locals);
        let state = |it| [Slot::Escaped(it), Slot::Alive(it)].map(|it| self.read(it, 1));
        note.locals = (0..locals.len()).map(state).collect();
        let escapes =
            Vec::from_iter(locals.iter().zip(&note.locals).map(|(it, state)| (it, state[0])));
        let with_escaped = |from, to| {
            escapes.iter().filter(|it| it.1 != Term::FALSE).fold(to, |to, &(local, has_escaped)| {
                let copied =
                    memories.copy((to, local.slot), (from, local.slot), self.word(local.size));
                memories.either(has_escaped, copied, to)
            })
        };
        let results = (0..).zip(leaves).map(|(index, &leaf)| self.answer(index, leaf));
        let (results, returns) = (Vec::from_iter(results), self.returns());
        let [shared, private] = self.memories();
        self.set_memories([shared, with_escaped(private, self.uninitialized())]);
        self.event(kind, first, note);
        self.run.resume(self.run.path(), returns);
        let shared = self.run.world.memory(self.run.path().epoch);
        self.set_memories([shared, with_escaped(memories.plane(shared, HAVOC), private)]);
        self.write(Slot::Clock, terms.add(self.read(Slot::Clock, CLOCK), terms.number(CLOCK, 1)));
        self.doubt_pointers(leaves);
        results
    }

    /// Whether the next event returns. If it does not, nothing after it bars a refutation.
    pub fn returns(&self) -> Term {
        if self.shared.attempt.is_search { self.run.answer(RETURNS, 1) } else { Term::TRUE }
    }

    /// A result of the next event.
    pub fn answer(&self, index: usize, leaf: Leaf) -> Value {
        let (terms, run) = (self.terms, self.run);
        let bits =
            self.picks().unknown(terms, run.answer(Answer::Bits.cell(index), leaf.width), true);
        let val = self.received(bits, leaf, || run.answer(Answer::Poison.cell(index), leaf.lanes));
        let mut value = self.objects.plain(val);
        if leaf.is_pointer {
            let bounds = run.answer(Answer::Bounds.cell(index), Bounds::width(leaf.width));
            value.origin = Origin::new(terms, FOREIGN, bounds);
            self.objects.meet(value.origin);
        }
        value
    }

    /// For results that have come from outside.
    pub fn doubt_pointers(&self, leaves: &[Leaf]) {
        if leaves.iter().any(|it| it.is_pointer) {
            self.doubt(self.any_escape(), RETURNING);
        }
    }

    pub fn trap(&self, code: Option<u8>) {
        self.event(Kind::Trap(code), RESULTS, self.note(Some(Kind::Trap(code)), &[]));
    }

    pub fn follow(&self, callee: &Outcome<usize>, arguments: &[Value]) {
        match callee.clone().map(|it| &self.body.activations[it]) {
            Ok(callee) => {
                let parameters =
                    callee.program.parameters.iter().map(|it| callee.first_variable + it);
                self.go_to(callee.first_point, parameters.zip(arguments.iter().copied()));
            }
            Err(reason) => self.abandon(reason.to_string()),
        }
    }

    pub fn leave(&self, results: &[Value]) {
        self.keep_promises_on_return(results);
        let Some(caller) = &self.activation.caller else {
            results.iter().for_each(|it| self.escape(it));
            self.set_memories([self.memories()[0], self.uninitialized()]);
            let first = RESULTS + u64::from(results.len() > 1);
            return self.event(Kind::Return, first, self.note(Some(Kind::Return), results));
        };
        for alloca in self.body.allocas.iter().filter(|it| it.activation == self.segment.activation)
        {
            self.write(Slot::Alive(self.local(alloca.variable)), Term::FALSE);
        }
        self.go_to(caller.resumes, caller.results.iter().copied().zip(results.iter().copied()));
    }
}
