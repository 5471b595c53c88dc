//! When one activation of a function breaks what its attributes, or those of its call, promise.

use super::effects::Effects;
use super::events::Promise;
use super::{Breach, Exposure};
use crate::functions::Outcome;
use crate::functions::run::Run;
use crate::functions::world::{Kind, Value};
use crate::program::Program;
use crate::term::Term;
use lockstep_ir::Domain;
use lockstep_ir::llvm::{Marker, Meaning, Signature, Type};

struct Scope<'a> {
    /// For each parameter, its value if that is one leaf, and whether it is a pointer.
    arguments: Vec<Option<(&'a Value, bool)>>,
    results: &'a [Value],
    /// When it was entered, and whether an alloca had escaped by then.
    entered: Term,
    had_escapes: Term,
    /// The lengths of the trace's lists at that time.
    touches: usize,
    exposures: usize,
    lifetimes: usize,
}

impl<'m> Run<'_, '_, 'm> {
    /// [`Run::activate`], under the function's promises. `call` is its name and what the call says,
    /// unless it is the function being checked.
    pub fn activate_with_promises(
        &mut self,
        program: &Program<'m>,
        call: Option<(&str, Option<&Signature>)>,
        arguments: &[Value],
    ) -> Outcome<Option<Vec<Value>>> {
        let Some(own) = program.signature else { return self.activate(program, arguments) };
        let signatures = Vec::from_iter([own].into_iter().chain(call.and_then(|it| it.1)));
        let mut next = 0;
        let argument = |param: &lockstep_ir::llvm::Param| {
            let (first, count) = (next, param.ty.leaf_count() as usize);
            next += count;
            (count == 1).then(|| (&arguments[first], param.ty == Type::Ptr))
        };
        let scope = Scope {
            arguments: own.params.iter().map(argument).collect(),
            results: &[],
            entered: self.path.when,
            had_escapes: self.any_escape(),
            touches: self.trace.touches.len(),
            exposures: self.trace.exposures.len(),
            lifetimes: self.trace.lifetimes.len(),
        };
        let (name, outer) = (call.map(|it| it.0), self.promised.0.len());
        let of_function = signatures.iter().flat_map(|it| it.markers.meaning(Meaning::Promise));
        self.promised.0.extend(of_function.filter_map(|it| Promise::inherited(name, it)));
        let followed = self.trace.followed.len();
        let results = self.activate(program, arguments)?;
        self.promised.0.truncate(outer);

        let recurses = self.trace.followed[followed..].iter().any(|it| **it == *program.name);
        let scope = Scope { results: results.as_deref().unwrap_or_default(), ..scope };
        for (place, markers) in signatures.iter().flat_map(|it| it.all_markers().enumerate()) {
            for marker in markers.meaning(Meaning::Promise) {
                if &*marker.name == "noreturn" {
                    self.undefined_if(Term::TRUE);
                    continue;
                }
                let [certain, shared] = match place {
                    0 => self.function_breaks(&scope, marker, recurses),
                    1 => [Term::FALSE, scope.entered],
                    _ => self.parameter_breaks(&scope, marker, scope.arguments[place - 2]),
                };
                let places = [None, call.is_none().then_some(place)];
                for (when, excused_at) in [certain, shared].into_iter().zip(places) {
                    let breach = || Breach { when, marker: marker.clone(), excused_at };
                    self.trace.breaches.extend((when != Term::FALSE).then(breach));
                }
            }
        }
        Ok(results)
    }

    /// When it may be broken: by the function's own doing, and in ways that the source shares.
    fn function_breaks(&self, scope: &Scope<'_>, marker: &Marker, recurses: bool) -> [Term; 2] {
        let terms = self.terms;
        if let Some(effects) = Effects::of(marker) {
            return [self.exceeds(scope, &effects), Term::FALSE];
        }
        let broken = match &*marker.name {
            "norecurse" => terms.boolean(recurses),
            "tail" => {
                let arguments = scope.arguments.iter().map(|it| match it {
                    Some((value, _)) => self.world.is_local(value.origin),
                    None => Term::TRUE,
                });
                terms.or(scope.had_escapes, terms.any(arguments))
            }
            _ if Promise::inherited(None, marker).is_some() => Term::FALSE,
            _ => return [Term::FALSE, scope.entered],
        };
        [terms.and(scope.entered, broken), Term::FALSE]
    }

    fn exceeds(&self, scope: &Scope<'_>, effects: &Effects<'_>) -> Term {
        let (terms, world) = (self.terms, &*self.world);
        terms.any(self.trace.touches[scope.touches..].iter().map(|touch| {
            let origin = touch.place.origin;
            let is = |other: Term| terms.equal(origin, other);
            let is_older = self.trace.lifetimes[..scope.lifetimes].iter().map(|it| is(it.1));
            let is_own = terms.and(world.is_local(origin), terms.not(terms.any(is_older)));
            let is_global = |only_constants: bool| {
                world.has(origin, |it| match &it.kind {
                    Kind::Global(it) => terms.boolean(it.is_constant || !only_constants),
                    _ => Term::FALSE,
                })
            };
            let pointers = scope.arguments.iter().flatten().filter(|it| it.1);
            let is_argument = terms.any(pointers.map(|it| is(it.0.origin)));
            // A global that is passed may be reached by its name as well.
            let is_elsewhere = terms.or(terms.not(is_argument), is_global(false));
            let forbidden = [
                (is_argument, effects.allows_through_arguments(touch.writes)),
                (is_elsewhere, effects.allows_elsewhere(touch.writes)),
            ];
            let forbidden = terms.any(forbidden.iter().filter(|it| !it.1).map(|it| it.0));
            terms.all([touch.when, forbidden, terms.not(is_own), terms.not(is_global(true))])
        }))
    }

    fn parameter_breaks(
        &self,
        scope: &Scope<'_>,
        marker: &Marker,
        argument: Option<(&Value, bool)>,
    ) -> [Term; 2] {
        let terms = self.terms;
        let Some((argument, _)) = argument else { return [scope.entered, Term::FALSE] };
        let is_it = |origin: Term| terms.equal(origin, argument.origin);
        let exposed = |kind: Exposure| {
            let all = self.trace.exposures[scope.exposures..].iter().filter(|it| it.2 == kind);
            terms.any(all.map(|&(when, origin, _)| terms.and(when, is_it(origin))))
        };
        let [passed, stored, compared] =
            [Exposure::Passed, Exposure::Stored, Exposure::Compared].map(exposed);
        if let Some(effects) = Effects::of(marker) {
            let touches = self.trace.touches[scope.touches..].iter();
            let forbidden = touches.filter(|it| !effects.allows_elsewhere(it.writes));
            let touched = forbidden.map(|it| terms.and(it.when, is_it(it.place.origin)));
            return [terms.or(terms.any(touched), stored), passed];
        }
        match (&*marker.name, scope.results) {
            ("nofree", _) => [stored, passed],
            ("captures" | "nocapture", results) => {
                let returned = terms.any(results.iter().map(|it| is_it(it.origin)));
                [terms.or(stored, compared), terms.or(passed, terms.and(self.path.when, returned))]
            }
            ("returned", [result]) => {
                let parts = |it: &Value| [it.val.bits, it.val.poison, it.origin];
                let pairs = parts(result).into_iter().zip(parts(argument));
                let is_same = |(a, b)| match terms.width(a) == terms.width(b) {
                    true => terms.equal(a, b),
                    false => Term::FALSE,
                };
                [Term::FALSE, terms.and(self.path.when, terms.not(terms.all(pairs.map(is_same))))]
            }
            _ => [Term::FALSE, scope.entered],
        }
    }
}
