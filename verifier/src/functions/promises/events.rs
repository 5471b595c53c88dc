//! The attributes of an event. Both sides have the same events, so the target may promise of one
//! whatever the source does.

use super::effects::Effects;
use crate::prover::Kind;
use lockstep_ir::llvm::{Marker, Markers, Meaning, Signature, Syntax};

/// What a promise is written on.
#[derive(Clone, PartialEq, Eq)]
enum Subject {
    /// The call or its callee, by the place in [`Signature::all_markers`].
    Call(usize),
    /// A function that the event is in, by its name. That of the one being checked is `None`.
    Caller(Option<String>),
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::functions) struct Promise {
    subject: Subject,
    marker: Marker,
}

#[derive(Default)]
pub(in crate::functions) struct Marks {
    promises: Vec<Promise>,
    requests: Vec<Marker>,
}

impl Promise {
    /// What a function's attribute says of the events in it.
    pub fn inherited(function: Option<&str>, marker: &Marker) -> Option<Promise> {
        let subject = match &*marker.name {
            "nounwind" | "nosync" | "nofree" | "nocallback" | "willreturn" | "mustprogress" => {
                Subject::Call(0)
            }
            name if name == "norecurse" || Effects::of(marker).is_some() => {
                Subject::Caller(function.map(str::to_owned))
            }
            _ => return None,
        };
        Some(Promise { subject, marker: marker.clone() })
    }

    /// A loop's header has no `kind`.
    fn bears_on(&self, kind: Option<Kind>) -> bool {
        match &*self.marker.name {
            _ if kind == Some(Kind::Return) => false,
            _ if kind == Some(Kind::Call) => true,
            "willreturn" => true,
            "mustprogress" => kind.is_none(),
            "nounwind" | "nofree" | "nocallback" | "norecurse" => false,
            _ => kind.is_some(),
        }
    }

    fn follows_from(&self, other: &Promise) -> bool {
        let is_of_call = other.subject == Subject::Call(0);
        match (Effects::of(&self.marker), Effects::of(&other.marker)) {
            (Some(ours), Some(theirs)) if self.subject == other.subject => theirs.is_within(&ours),
            (Some(ours), Some(theirs)) => {
                is_of_call
                    && matches!(self.subject, Subject::Caller(_))
                    && theirs.is_within_everywhere(&ours)
            }
            _ => {
                let names = (&*self.marker.name, &*other.marker.name);
                self == other
                    || is_of_call
                        && matches!(
                            (&self.subject, names),
                            (Subject::Caller(_), ("norecurse", "nocallback"))
                                | (Subject::Call(0), ("mustprogress", "willreturn"))
                        )
            }
        }
    }
}

impl Marks {
    pub fn inherited(promises: &[Promise], kind: Option<Kind>) -> Marks {
        let promises = promises.iter().filter(|it| it.bears_on(kind)).cloned().collect();
        Marks { promises, requests: Vec::new() }
    }

    /// Adds what `llvm.loop.mustprogress` says of an event or a header in its loop.
    pub fn add_progress(&mut self) {
        let marker = Marker::new(Syntax::Keyword, "mustprogress", "");
        self.promises.push(Promise { subject: Subject::Call(0), marker });
    }

    /// Adds what a call and its callee say. `tail` says nothing until an alloca has escaped, and
    /// `noreturn` is in the semantics.
    pub fn add_call(&mut self, call: &Signature, callee: Option<&Signature>, has_escapes: bool) {
        let all = [call].into_iter().chain(callee).flat_map(|it| it.all_markers().enumerate());
        for (place, markers) in all {
            let counts = |it: &&Marker| match &*it.name {
                "tail" => has_escapes,
                name => name != "noreturn",
            };
            let promise =
                |it: &Marker| Promise { subject: Subject::Call(place), marker: it.clone() };
            self.promises.extend(markers.meaning(Meaning::Promise).filter(counts).map(promise));
        }
        let is_kept =
            |it: &&Marker| it.meaning() == Meaning::Request || &*it.name == Marker::INTRINSIC;
        self.requests = call.markers.iter().filter(is_kept).cloned().collect();
    }

    /// A promise that may let a compiler move, merge or drop the event.
    pub fn licence(&self) -> Option<&Marker> {
        let is_idle = |it: &&Marker| matches!(&*it.name, "nounwind" | "nosync" | "mustprogress");
        self.promises.iter().map(|it| &it.marker).find(|it| !is_idle(it))
    }

    /// Why an event with these marks may not stand for one with those of `source`.
    pub fn objection(&self, source: &Marks) -> Option<String> {
        let is_new = |it: &&Promise| !source.promises.iter().any(|other| it.follows_from(other));
        if let Some(promise) = self.promises.iter().find(is_new) {
            return Some(super::unproved(&promise.marker));
        }
        let marker = difference(&source.requests, &self.requests)?;
        Some(format!("only one side has {} on a call", marker.description()))
    }
}

/// A request that only one of the two makes.
pub(in crate::functions) fn other_request<'a>(
    a: &'a Markers,
    b: &'a Markers,
) -> Option<&'a Marker> {
    let only = |ours: &'a Markers, theirs: &Markers| {
        ours.meaning(Meaning::Request).find(|&it| !theirs.iter().any(|other| other == it))
    };
    only(a, b).or_else(|| only(b, a))
}

fn difference<'a>(a: &'a [Marker], b: &'a [Marker]) -> Option<&'a Marker> {
    a.iter().find(|it| !b.contains(it)).or_else(|| b.iter().find(|it| !a.contains(it)))
}
