//! What it takes for one trace to refine another, and the verdict on that.

use super::memory::{Cell, MAX_WORK, Place};
use super::run::{Event, Sight, TOO_LARGE, Trace};
use super::world::{COUNTER, Kind, Table, Tag, Value, World};
use super::{Outcome, volatile};
use crate::Difference;
use crate::solver::{Answer, Solver};
use crate::symbolic::{Refinement, shape, show};
use crate::term::{Model, Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::llvm::Marker;
use lockstep_ir::semantics::Val;

const PROVENANCE: &str = "the two sides may differ in provenance, padding or undef";

/// How many of each side's values a counterexample lists.
const MAX_SHOWN: usize = 100;

/// One thing that the target must do as the source does.
pub(super) struct Obligation {
    pub holds: Term,
    /// The source's and the target's bits, if it is about a value.
    pub pair: Option<(Term, Term)>,
}

pub(super) struct Problem<'t> {
    terms: &'t Terms,
    pub world: World<'t>,
    pub source: Trace,
    pub target: Trace,
    pub goal: Refinement<'t>,
    /// The goal without its premise, and with the doubts about each value.
    pub obligations: Vec<Obligation>,
    pub doubts: Vec<(Term, &'static str)>,
    /// Those of them that are in no obligation.
    pub run_doubts: Vec<(Term, &'static str)>,
    /// When the target may promise, or be asked for, something other than the source.
    pub provisos: Vec<(Term, String)>,
    /// For each of the goal's first inputs, when it is undef.
    pub are_undef: Vec<Term>,
    /// One byte stands for all that events show.
    probe: Place,
    /// The source's bytes there.
    probed: Vec<Term>,
    /// Whether the objects are in order and the source is defined.
    is_defined: Term,
}

impl<'t> Problem<'t> {
    pub fn new(world: World<'t>, source: Trace, target: Trace) -> Outcome<Problem<'t>> {
        let terms = world.terms;
        let probe = Place {
            origin: terms.variable(COUNTER),
            address: terms.variable(world.layout.pointer_width),
        };
        let undefined = terms.any(source.undefined.iter().copied());
        let is_defined = terms.and(terms.all(world.facts.iter().copied()), terms.not(undefined));
        let doubts = [&source.doubts[..], &target.doubts].concat();
        let goal = Refinement::new(terms);
        let mut this = Problem {
            terms,
            world,
            source,
            target,
            goal,
            obligations: Vec::new(),
            run_doubts: doubts.clone(),
            doubts,
            provisos: Vec::new(),
            are_undef: Vec::new(),
            probe,
            probed: Vec::new(),
            is_defined,
        };
        this.goal.require_defined("the target", terms.any(this.target.undefined.iter().copied()));
        let is_not = |&when: &Term| Obligation { holds: terms.not(when), pair: None };
        this.obligations.extend(this.target.undefined.iter().map(is_not));
        this.forbid_races();
        let [ours, theirs] =
            [&mut this.source, &mut this.target].map(|it| std::mem::take(&mut it.events));
        if ours.len() * theirs.len() > MAX_WORK {
            return Err(TOO_LARGE.into());
        }
        ours.iter().for_each(|event| this.require_partner(event, &theirs));
        (this.source.events, this.target.events) = (ours, theirs);
        if this.source.memory.work.max(this.target.memory.work) > MAX_WORK {
            return Err(TOO_LARGE.into());
        }
        this.goal.assume(terms.and(is_defined, terms.not(any(terms, &this.doubts))));
        let choices = |trace: &Trace| trace.choices.iter().map(|&(choice, _)| choice).collect();
        (this.goal.old_choices, this.goal.new_choices) =
            (choices(&this.source), choices(&this.target));
        Ok(this)
    }

    fn doubt(&mut self, when: Term, reason: &'static str) {
        for list in [&mut self.doubts, &mut self.run_doubts] {
            list.extend((when != Term::FALSE).then_some((when, reason)));
        }
    }

    /// Another thread may use a byte between two events, unless the source writes it there.
    fn forbid_races(&mut self) {
        let (terms, probe, epoch) = (self.terms, self.probe, self.terms.variable(COUNTER));
        let writes = |trace: &Trace| {
            terms.any(trace.touches.iter().filter(|it| it.writes).map(|it| {
                let origin = it.place.origin;
                let has_escaped =
                    trace.memory.has_escaped(terms, origin, trace.memory.escapes.len());
                terms.all([
                    it.when,
                    terms.implies(self.world.is_local(origin), has_escaped),
                    terms.equal(it.epoch, epoch),
                    terms.less(terms.sub(probe.address, it.place.address), it.length),
                ])
            }))
        };
        let is_new = terms.and(writes(&self.target), terms.not(writes(&self.source)));
        let reason = "only the target writes memory that another thread may use";
        self.provisos.push((is_new, reason.into()));
    }

    fn require_partner(&mut self, event: &Event, others: &[Event]) {
        let terms = self.terms;
        let mut partners = Vec::new();
        for other in others.iter().filter(|other| other.kind == event.kind) {
            let at_once = terms.and(other.when, terms.equal(event.number, other.number));
            let when = terms.and(event.when, at_once);
            let widths =
                |it: &Event| Vec::from_iter(it.values.iter().map(|it| shape(terms, &it.val)));
            partners.push(at_once);
            if when != Term::FALSE
                && other.interface == event.interface
                && widths(event) == widths(other)
            {
                self.require_alike(when, event, other);
                self.provisos.extend(other.marks.objection(&event.marks).map(|it| (when, it)));
            } else if when != Term::FALSE && event.kind == "call" {
                let callees = (&event.values[0].val, &other.values[0].val);
                let holds =
                    self.goal.require_refined(Difference::Calls, "the callee", when, callees);
                self.obligations.push(Obligation { holds, pair: None });
                let same = terms.equal(callees.0.bits, callees.1.bits);
                self.doubt(terms.and(when, same), "a function is called with two signatures");
            } else {
                self.doubt(when, "the two sides pass values of different types");
            }
        }
        let (subject, holds) = (
            format!("a {} of the source", event.kind),
            terms.implies(event.when, terms.any(partners)),
        );
        self.obligations.push(Obligation { holds, pair: None });
        self.goal.require(
            Difference::Calls,
            subject,
            holds,
            ["the same in the target", "something else"],
        );
    }

    fn require_alike(&mut self, when: Term, event: &Event, other: &Event) {
        for (index, pair) in event.values.iter().zip(&other.values).enumerate() {
            let (difference, subject) = match (&*event.kind, index) {
                ("return", _) if event.values.len() == 1 => {
                    (Difference::Value, "the result".into())
                }
                ("return", _) => (Difference::Value, format!("part {index} of the result")),
                ("call", 0) => (Difference::Calls, "the callee".into()),
                (kind, 1..) if kind.starts_with(volatile::LOAD) => {
                    (Difference::Memory, format!("the memory under a {kind}"))
                }
                (kind, _) => (Difference::Calls, format!("operand {index} of a {kind}")),
            };
            self.require_value(difference, &subject, when, pair);
        }
        let ((ours, our_escapes), (theirs, their_escapes)) = (event.moment, other.moment);
        if event.sight == Sight::Nothing
            || ours + theirs + our_escapes + their_escapes == 0 && event.sight != Sight::Everything
        {
            return;
        }
        let (terms, probe) = (self.terms, self.probe);
        let is_local = self.world.is_local(probe.origin);
        let escaped = self.source.memory.has_escaped(terms, probe.origin, our_escapes);
        let is_seen = match event.sight {
            Sight::Everything => Term::TRUE,
            Sight::Escaped => {
                let theirs = self.target.memory.has_escaped(terms, probe.origin, their_escapes);
                self.doubt(
                    terms.and(when, terms.xor(escaped, theirs)),
                    "the two sides let different allocas escape",
                );
                let was_alive = self.source.is_alive(terms, probe.origin, event.lifetimes);
                let is_dead = terms.not(self.target.is_alive(terms, probe.origin, other.lifetimes));
                self.doubt(
                    terms.all([when, escaped, was_alive, is_dead]),
                    "an alloca that has escaped is dead at a call",
                );
                terms.implies(is_local, escaped)
            }
            _ => terms.not(is_local),
        };
        let one = self.world.word(1);
        let is_inside =
            self.world.has(probe.origin, |it| self.world.contains(it, probe.address, one));
        let exists = match self.source.memory.is_abstract {
            true => is_inside,
            false => terms.implies(is_local, is_inside),
        };
        let old = self.source.memory.read(&mut self.world, probe, ours);
        let new = self.target.memory.read(&mut self.world, probe, theirs);
        self.require_byte(terms.all([when, is_seen, exists]), event, (&old, &new));
    }

    fn require_byte(&mut self, when: Term, event: &Event, (old, new): (&Cell, &Cell)) {
        let (terms, is) = (self.terms, |tag| self.world.is(old.value.origin, tag));
        let moved = terms
            .and(terms.or(is(Tag::Foreign), is(Tag::Padded)), terms.ne(&old.source, &new.source));
        // A pointer's bytes from another place may be equal and yet differ in provenance.
        let same_bits = terms.equal(old.value.val.bits, new.value.val.bits);
        let mut unclear =
            vec![is(Tag::Opaque), terms.and(moved, terms.or(same_bits, is(Tag::Padded)))];
        if event.sight == Sight::Everything {
            unclear.extend([old, new].map(|it| {
                terms.any(
                    [Tag::Undef, Tag::Wild, Tag::Padded]
                        .map(|tag| self.world.is(it.value.origin, tag)),
                )
            }));
        }
        let is_unwritten = terms.equal(old.value.origin, self.world.tag(Tag::Opaque));
        let in_constant = self.world.has(self.probe.origin, |it| terms.not(it.writable));
        let when = terms.and(when, terms.not(terms.and(is_unwritten, in_constant)));
        self.doubt(terms.and(when, terms.any(unclear)), PROVENANCE);
        self.probed.extend([when, old.value.val.bits, old.value.val.poison]);
        let subject = format!("the byte at the probed address, at a {}", event.kind);
        self.require_value(Difference::Memory, &subject, when, (&old.value, &new.value));
    }

    /// An integer may become a pointer, but origins must otherwise agree.
    fn require_value(
        &mut self,
        difference: Difference,
        subject: &str,
        when: Term,
        (old, new): (&Value, &Value),
    ) {
        let (terms, world) = (self.terms, &self.world);
        let is_vague = |it: &Value| {
            terms.any([Tag::Undef, Tag::Padded, Tag::Opaque].map(|tag| world.is(it.origin, tag)))
        };
        let has_no_poison = terms.is_zero(new.val.poison);
        let was_undef = terms.and(world.is(old.origin, Tag::Undef), has_no_poison);
        let matters = terms.and(when, terms.not(was_undef));
        let same = terms.equal(old.origin, new.origin);
        let loses_origin = terms.and(
            terms.not(world.is(old.origin, Tag::Plain)),
            terms.equal(old.val.bits, new.val.bits),
        );
        let unclear =
            terms.any([is_vague(old), is_vague(new), terms.and(loses_origin, has_no_poison)]);
        let has_value = terms.is_nonzero(&terms.not(old.val.poison));
        let doubt = terms.all([matters, has_value, terms.not(same), unclear]);
        self.doubts.extend((doubt != Term::FALSE).then_some((doubt, PROVENANCE)));
        let holds = self.goal.require_refined(difference, subject, matters, (&old.val, &new.val));
        let pair = Some((old.val.bits, new.val.bits));
        self.obligations.push(Obligation { holds: terms.and(holds, terms.not(doubt)), pair });
    }

    fn depends_on_choice(&self, roots: &[Term]) -> bool {
        self.terms.variables(roots).iter().any(|it| self.goal.old_choices.contains(it))
    }

    /// Whether the source's choices may decide what the surroundings are asked. They cannot then be
    /// made in the light of the answers.
    pub fn choices_steer(&self) -> bool {
        let keys = self.world.tables.values().flatten().map(|&(key, _)| key);
        self.depends_on_choice(&keys.collect::<Vec<_>>())
    }

    /// One choice must suit every byte, and not only the probed one.
    pub fn choices_are_stored(&self) -> bool {
        self.depends_on_choice(&self.probed)
    }

    /// Whether the goal holds with choices that are the same wherever the probe is.
    pub fn holds_for_every_byte(&mut self, solver: Solver<'_>) -> bool {
        let bytes = self.world.tables.get(&Table::Byte).into_iter().flatten().map(|it| it.1);
        let roots = Vec::from_iter(bytes.chain([self.probe.origin, self.probe.address]));
        let inputs = self.goal.inputs.iter().flat_map(|(_, it)| [it.bits, it.poison]);
        let inputs = Vec::from_iter(inputs);
        self.goal.unforeseen = self.terms.variables(&roots);
        self.goal.unforeseen.retain(|it| !inputs.contains(it));
        self.goal.counterexample(solver) == Answer::Unsatisfiable
    }

    /// The reason of one of the conditions that a defined run may meet, if there is one.
    pub fn reachable(&self, solver: Solver<'_>, all: &[(Term, impl AsRef<str>)]) -> Option<String> {
        let terms = self.terms;
        match solver.satisfy(terms, terms.and(self.is_defined, any(terms, all))) {
            Answer::Unsatisfiable => None,
            Answer::Unknown(reason) => Some(reason),
            Answer::Satisfiable(model) => {
                Some(self.first(all, &model).unwrap_or(PROVENANCE.into()))
            }
        }
    }

    fn first(&self, all: &[(Term, impl AsRef<str>)], model: &Model) -> Option<String> {
        let found = all.iter().find(|(when, _)| self.terms.evaluate(*when, model).is_one());
        found.map(|it| it.1.as_ref().into())
    }

    /// When the model allows more than can happen, or the source allows more than the model.
    fn slack(&self) -> Vec<(Term, String)> {
        let (source, target) = (&self.source, &self.target);
        let mut slack = [&source.slack[..], &target.slack].concat();
        if source.allocas != target.allocas || source.allocas.len() > 1 {
            let escapes = [source, target].into_iter().flat_map(|it| &it.memory.escapes);
            slack.extend(
                escapes.map(|&(when, _)| (when, "the allocas that escape could not be paired")),
            );
        }
        slack.push((self.terms.boolean(self.world.has_twins()), "two constants may be merged"));
        let licences = source.events.iter().filter_map(|it| Some((it.when, it.marks.licence()?)));
        let promises = licences.chain(source.breaches.iter().map(|it| (it.when, &it.marker)));
        let explain = |(when, marker): (Term, &Marker)| {
            (
                when,
                format!(
                    "the source has {}, which may explain the difference",
                    marker.description()
                ),
            )
        };
        slack.into_iter().map(|(when, it)| (when, it.into())).chain(promises.map(explain)).collect()
    }

    /// From a model of the proof's failure to a small one that can really happen.
    pub fn realize(&mut self, solver: Solver<'_>, model: Model) -> Outcome<Model> {
        let (terms, slack) = (self.terms, self.slack());
        let narrower = terms.and(self.world.realism(), terms.not(any(terms, &slack)));
        self.goal.assume(narrower);
        let Answer::Satisfiable(real) = (if narrower == Term::TRUE {
            Answer::Satisfiable(model.clone())
        } else {
            self.goal.counterexample(solver)
        }) else {
            return Err(self
                .first(&slack, &model)
                .unwrap_or("the only counterexample found has overlapping objects".into()));
        };
        Ok(self.goal.tidy(real))
    }

    /// Adds to the goal's inputs what the surroundings gave in `model`, and the values computed.
    pub fn describe(&mut self, model: &Model) {
        let terms = self.terms;
        let number = |term: Term| show(&terms.evaluate(term, model));
        let mut shown = Vec::new();
        for (&table, entries) in &self.world.tables {
            for &(key, value) in entries {
                let lanes = if let Table::Result { lanes, .. } = table { lanes } else { 1 };
                let (word, width) = (self.world.layout.pointer_width, terms.width(value) - lanes);
                let name = match table {
                    Table::Byte => match number(terms.extract(key, word, COUNTER)) {
                        calls if calls == "0" => {
                            format!("the byte at {}", number(terms.resize(key, word)))
                        }
                        calls => format!(
                            "the byte at {} after call {calls}",
                            number(terms.resize(key, word))
                        ),
                    },
                    Table::Result { index, .. } => {
                        format!("result {index} of event {}", number(key))
                    }
                    _ => continue,
                };
                let poison = match self.source.memory.is_abstract {
                    true => terms.extract(value, width, lanes),
                    false => terms.number(lanes, 0),
                };
                shown.push((name, Val { bits: terms.resize(value, width), poison }));
            }
        }
        for object in &self.world.objects {
            if let Kind::Global(global) = &object.kind {
                shown.push((format!("@{}", global.name), Val::defined(terms, object.base)));
            }
        }
        shown.sort_by(|a, b| a.0.cmp(&b.0));
        shown.dedup_by(|a, b| a.0 == b.0);
        shown.extend(
            (!self.probed.is_empty())
                .then(|| ("the probed address".into(), Val::defined(terms, self.probe.address))),
        );
        self.goal.inputs.extend(shown);
        let reached = |trace: &Trace| {
            let reached =
                trace.named.iter().filter(|(_, when, _)| terms.evaluate(*when, model).is_one());
            reached.take(MAX_SHOWN).map(|(name, _, value)| (name.clone(), *value)).collect()
        };
        (self.goal.old_values, self.goal.new_values) =
            (reached(&self.source), reached(&self.target));
    }
}

fn any<R>(terms: &Terms, reasons: &[(Term, R)]) -> Term {
    terms.any(reasons.iter().map(|&(when, _)| when))
}
