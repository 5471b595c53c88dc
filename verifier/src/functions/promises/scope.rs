//! When an activation of a function breaks what its attributes, or those of its call, promise.

use super::effects::Effects;
use super::events::Promise;
use super::{Exposure, unproved};
use crate::functions::inlining::Activation;
use crate::functions::language::Frame;
use crate::functions::origin::{Flag, Origin, Value};
use crate::term::Term;
use lockstep_ir::Domain;
use lockstep_ir::llvm::{Marker, Type};

/// The places in [`lockstep_ir::llvm::Signature::all_markers`]. The parameters follow.
const FUNCTION: usize = 0;
const RESULT: usize = 1;

/// When a promise may be broken: by the function's own doing, and in a way that the source shares.
type Breach = [Term; 2];

const KEPT: Breach = [Term::FALSE; 2];

impl Frame<'_> {
    pub fn may_explain(&self, when: Term, marker: &Marker) {
        let reason =
            format!("the source has {}, which may explain the difference", marker.description());
        self.run.loosen(when, reason);
    }

    /// Judges each promise of these activations, which `breach` is given with its place.
    fn judge(
        &self,
        scopes: impl Iterator<Item = usize>,
        breach: impl Fn(usize, usize, &Marker) -> Breach,
    ) {
        let source = self.shared.attempt.bodies[0].activations[0].program.signature;
        for scope in scopes {
            for (place, marker) in self.body.activations[scope].promises() {
                let found @ [own, shared] = breach(scope, place, marker);
                if found == KEPT {
                    continue;
                } else if self.is_source() {
                    self.may_explain(self.terms.or(own, shared), marker);
                    continue;
                }
                let markers = source.and_then(|it| it.all_markers().nth(place));
                let is_old =
                    scope == 0 && markers.is_some_and(|all| all.iter().any(|it| it == marker));
                let broken = if is_old { own } else { self.terms.or(own, shared) };
                self.run.proviso_if(broken, unproved(marker));
            }
        }
    }

    fn scopes(&self) -> impl Iterator<Item = usize> {
        self.body.scopes(self.segment.activation)
    }

    /// For each parameter, its value if that is one leaf, and whether it is a pointer.
    fn arguments(&self, activation: &Activation<'_>) -> Vec<Option<(Value, bool)>> {
        let (program, mut next) = (&activation.program, 0);
        let params = program.signature.iter().flat_map(|it| &it.params);
        Vec::from_iter(params.map(|param| {
            let (first, count) = (next, param.ty.leaf_count() as usize);
            next += count;
            (count == 1).then(|| {
                (self.get_in(activation, program.parameters[first]), param.ty == Type::Ptr)
            })
        }))
    }

    fn parameter(&self, scope: usize, place: usize) -> Option<Value> {
        let index = place.checked_sub(RESULT + 1)?;
        self.arguments(&self.body.activations[scope]).get(index)?.map(|it| it.0)
    }

    /// Whether `origin` is that of the parameter at `place`.
    fn is_from(&self, origin: Origin, scope: usize, place: usize) -> Term {
        self.parameter(scope, place).map_or(Term::FALSE, |it| origin.equals(self.terms, it.origin))
    }

    pub fn keep_promises_on_entry(&self) {
        let (terms, own) = (self.terms, self.segment.activation);
        self.judge(self.scopes(), |scope, place, marker| {
            let name = self.body.activations[scope].program.name;
            let is_followed = Effects::of(marker).is_some();
            match (place, &*marker.name) {
                (FUNCTION, "norecurse") if scope != own => {
                    [terms.boolean(name == self.activation.program.name), Term::FALSE]
                }
                _ if scope != own => KEPT,
                (_, "noreturn") => KEPT,
                (FUNCTION, "tail") => {
                    let arguments = self.arguments(self.activation).into_iter();
                    let locals = arguments
                        .map(|it| it.map_or(Term::TRUE, |it| it.0.origin.is(terms, Flag::Local)));
                    [terms.or(self.any_escape(), terms.any(locals)), Term::FALSE]
                }
                (FUNCTION, _) if Promise::inherited(None, marker).is_some() => KEPT,
                (FUNCTION | RESULT, _) => [Term::FALSE, Term::TRUE],
                _ if self.parameter(scope, place).is_none() => [Term::TRUE, Term::FALSE],
                (_, "nofree" | "captures" | "nocapture" | "returned") => KEPT,
                _ => [Term::FALSE, terms.boolean(!is_followed)],
            }
        });
    }

    pub fn keep_promises_on_access(&self, origin: Origin, writes: bool) {
        self.judge(self.scopes(), |scope, place, marker| match Effects::of(marker) {
            Some(effects) if place == FUNCTION => {
                [self.exceeds(scope, &effects, origin, writes), Term::FALSE]
            }
            Some(effects) if !effects.allows_elsewhere(writes) => {
                [self.is_from(origin, scope, place), Term::FALSE]
            }
            _ => KEPT,
        });
    }

    fn exceeds(&self, scope: usize, effects: &Effects<'_>, origin: Origin, writes: bool) -> Term {
        let (terms, body, objects) = (self.terms, self.body, self.objects);
        let is_inner = |local: usize| {
            let mut allocas = body.allocas.iter().filter(|it| self.local(it.variable) == local);
            allocas.any(|it| body.scopes(it.activation).any(|it| it == scope))
        };
        let own = objects.locals_of(origin).into_iter().filter(|it| is_inner(it.0)).map(|it| it.1);
        let pointers =
            self.arguments(&body.activations[scope]).into_iter().flatten().filter(|it| it.1);
        let is_argument = terms.any(pointers.map(|it| origin.equals(terms, it.0.origin)));
        // A global that is passed may be reached by its name as well.
        let is_elsewhere = terms.or(terms.not(is_argument), objects.is_global(origin, |_| true));
        let forbidden = [
            (is_argument, effects.allows_through_arguments(writes)),
            (is_elsewhere, effects.allows_elsewhere(writes)),
        ];
        let forbidden = terms.any(forbidden.iter().filter(|it| !it.1).map(|it| it.0));
        let is_free = terms.any(own.chain([objects.is_global(origin, |it| it.is_constant)]));
        terms.and(forbidden, terms.not(is_free))
    }

    pub fn expose(&self, value: &Value, how: Exposure) {
        let is_pointer = value.origin.is_plain(self.terms) != Term::TRUE;
        self.judge(self.scopes().filter(|_| is_pointer), |scope, place, marker| {
            let captures = matches!(&*marker.name, "captures" | "nocapture");
            if !captures && &*marker.name != "nofree" && Effects::of(marker).is_none() {
                return KEPT;
            }
            match (how, self.is_from(value.origin, scope, place)) {
                (Exposure::Passed, is_it) => [Term::FALSE, is_it],
                (Exposure::Compared, _) if !captures => KEPT,
                (_, is_it) => [is_it, Term::FALSE],
            }
        });
    }

    pub fn keep_promises_on_return(&self, results: &[Value]) {
        let terms = self.terms;
        if self.activation.promises().any(|it| &*it.1.name == "noreturn") {
            return self.run.undefined_if(Term::TRUE);
        }
        self.judge(self.scopes().take(1), |scope, place, marker| {
            let broken = match (&*marker.name, results, self.parameter(scope, place)) {
                ("captures" | "nocapture", ..) => {
                    terms.any(results.iter().map(|it| self.is_from(it.origin, scope, place)))
                }
                ("returned", [result], Some(argument)) => {
                    terms.not(result.equals(terms, &argument))
                }
                (name, ..) => terms.boolean(name == "returned"),
            };
            [Term::FALSE, broken]
        });
    }
}
