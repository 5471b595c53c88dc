//! Calls, and the synchronization that is modelled as one. A call is followed, or is an event.

use super::promises::Exposure;
use super::run::{Run, Sight};
use super::undef::Undef;
use super::world::{Kind, Table, Value};
use super::{Outcome, library};
use crate::program::Leaf;
use crate::term::Term;
use lockstep_ir::llvm::{Marker, Signature};
use lockstep_ir::{Domain, Effect};

impl Run<'_, '_, '_> {
    /// Only a call in IR has a `signature`.
    pub fn call(
        &mut self,
        (name, signature): (Option<&str>, Option<&Signature>),
        interface: &str,
        mut operands: Vec<Value>,
        leaves: &[Leaf],
    ) -> Outcome<Vec<Value>> {
        let module = self.unit.module;
        let callee = name.and_then(|it| module.function_named(it)).map(|it| &module.functions[it]);
        let signatures = || signature.into_iter().chain(callee.map(|it| &it.signature));
        signatures().try_for_each(super::require_known)?;
        let is_intrinsic = signature.is_some_and(|it| it.markers.has(Marker::INTRINSIC));
        let is_library = match name {
            Some(name) => self.terms.boolean(is_intrinsic || library::is_known(name)),
            None => self.terms.any(self.world.objects.iter().map(|object| match &object.kind {
                Kind::Global(it) if library::is_known(&it.name) => {
                    self.terms.equal(object.base, operands[0].val.bits)
                }
                _ => Term::FALSE,
            })),
        };
        self.loosen(is_library, "a call to a library function may explain the difference");
        if let Some(name) = name {
            if self.mode.follows_calls && !is_intrinsic && self.unit.is_final(name) {
                return self.follow_call((name, signature), interface, &operands);
            }
            let global = self.comparison.global(name, &mut self.trace.relies_on)?;
            self.loosen(self.terms.boolean(global.is_transparent), "the callee may be inlined");
            operands.insert(0, self.world.global(global));
        }
        self.require_value(&operands[0]);
        if name.is_none() && signature.is_some() {
            self.undefined_if(self.terms.is_zero(operands[0].val.bits));
        }
        let (index, entered) = (self.trace.events.len(), self.path.when);
        let results = self.hand_over("call", interface, operands, leaves);
        if let Some(signature) = signature {
            let has_escapes = self.terms.and(entered, self.any_escape()) != Term::FALSE;
            let own = callee.map(|it| &it.signature);
            self.trace.events[index].marks.add_call(signature, own, has_escapes);
        }
        self.undefined_if(self.terms.boolean(signatures().any(|it| it.markers.has("noreturn"))));
        Ok(results)
    }

    /// An atomic access, a fence or a barrier does less than a call may, so it proves but never refutes.
    pub fn synchronize(
        &mut self,
        effect: Effect,
        bytes: Option<u32>,
        operands: Vec<Value>,
        leaves: &[Leaf],
    ) -> Vec<Value> {
        self.loosen(Term::TRUE, "atomics, fences and barriers are modelled only as unknown calls");
        let interface = format!("{effect:?} {bytes:?} {leaves:?}");
        self.hand_over("synchronization", &interface, operands, leaves)
    }

    /// Lets the surroundings see `operands`, do what they can to memory, and perhaps answer.
    fn hand_over(
        &mut self,
        kind: &str,
        interface: &str,
        operands: Vec<Value>,
        leaves: &[Leaf],
    ) -> Vec<Value> {
        for operand in &operands {
            self.escape(operand);
            self.expose(operand, Exposure::Passed);
        }
        // What is given a set may give one back.
        let gives_sets = matches!(self.mode.undef, Undef::AnySet { .. })
            && operands.iter().any(|operand| self.varies(operand));
        let number = self.path.events;
        self.event(kind.into(), interface, operands, Sight::Escaped);
        let returns = self.world.unknown(Table::Returns, number, 1);
        self.path.when = self.terms.and(self.path.when, returns);
        self.advance_with_havoc(Some(self.trace.memory.escapes.len()));
        let result = |(index, &leaf): (usize, &Leaf)| {
            let answer = self.answer(number, index, leaf);
            self.vary(answer, self.terms.boolean(gives_sets))
        };
        leaves.iter().enumerate().map(result).collect()
    }

    fn follow_call(
        &mut self,
        (name, signature): (&str, Option<&Signature>),
        interface: &str,
        arguments: &[Value],
    ) -> Outcome<Vec<Value>> {
        self.trace.followed.push(name.into());
        let callee = self.unit.program(name, self.world.layout)?;
        if callee.interface != interface {
            return Err(format!("a call does not match the signature of @{name}"));
        }
        self.steps += callee.leaves.len();
        let before = self.trace.lifetimes.len();
        let results = self.activate_with_promises(&callee, Some((name, signature)), arguments)?;
        // Its allocas are the origins that first appear in what it added.
        let (older, own) = self.trace.lifetimes.split_at(before);
        let own = own.iter().filter(|(_, origin, _)| older.iter().all(|it| it.1 != *origin));
        let ends: Vec<_> = own.map(|&(_, origin, _)| (self.path.when, origin, false)).collect();
        self.trace.lifetimes.extend(ends);
        Ok(results.unwrap_or_default())
    }
}
