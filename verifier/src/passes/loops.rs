//! Phis. At a join they choose among their values by unknown selectors. At a loop's header the new
//! ones are unknown, and each old one is the new ones that are shown to refine it on every edge.
//!
//! A pass may know bits of a value that a loop carries. Such [`Fact`]s are found after a proof has
//! failed, and the next one assumes them at the header and shows them on every edge.

use super::frame::{Frame, Value, join, refines, slice};
use super::oracle::Claim;
use super::proof::Proof;
use crate::solver::Answer;
use crate::symbolic::either;
use crate::term::{Term, Terms};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Block, Inst, Reg};
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashMap;

const CARRIED: &str = "a value that a loop carries was not shown to be the same";
/// How many counterexamples may thin out the facts about one phi.
const ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fact {
    NotPoison,
    Bit(u32, bool),
    /// This bit equals the highest.
    Sign(u32),
}

pub(super) type Facts = FxHashMap<Reg, Vec<Fact>>;

pub(super) struct Header {
    block: Block,
    /// An old phi, and the new ones that hold it, least significant first.
    pairs: Vec<(Inst, Vec<Inst>)>,
}

impl Fact {
    fn holds(self, terms: &Terms, value: &Value) -> Term {
        let bit = |index| terms.extract(value.bits, index, 1);
        let (index, expected) = match self {
            Fact::NotPoison => return terms.not(value.poison),
            Fact::Bit(index, is_set) => (index, terms.constant(Bits::from_bool(is_set))),
            Fact::Sign(index) => (index, terms.sign(value.bits)),
        };
        terms.or(value.poison, terms.equal(bit(index), expected))
    }
}

/// Any value of which `facts` hold.
fn unknown(terms: &Terms, width: u32, facts: &[Fact]) -> Value {
    let mut value = Val { bits: terms.variable(width), poison: terms.variable(1) };
    for &fact in facts {
        match fact {
            Fact::NotPoison => value.poison = Term::FALSE,
            Fact::Bit(index, is_set) => {
                value.bits =
                    terms.insert(value.bits, index, terms.constant(Bits::from_bool(is_set)))
            }
            Fact::Sign(index) => {
                value.bits = terms.insert(value.bits, index, terms.sign(value.bits))
            }
        }
    }
    value
}

/// The label of each edge's source, and when that edge is the one taken.
pub(super) type Selectors = [(u32, Term)];

pub(super) fn merged(terms: &Terms, frame: &Frame, phi: Inst, selectors: &Selectors) -> Value {
    let first = frame.incoming(phi, selectors[0].0);
    let choose = |rest, &(label, selector): &(u32, Term)| {
        either(terms, selector, &frame.incoming(phi, label), &rest)
    };
    selectors[1..].iter().fold(first, choose)
}

impl Proof<'_> {
    pub(super) fn enter_loop(&mut self, [old_block, block]: [Block; 2], selectors: &Selectors) {
        let (terms, pair) = (self.shared.terms, self.shared.pair);
        let (old, new) = (&pair.old.function, &pair.new.function);
        for phi in new.phis(block) {
            let reg = new[phi].defs[0];
            let facts = self.shared.strategy.facts.get(&reg).map_or(&[][..], Vec::as_slice);
            let (value, first) =
                (unknown(terms, new.width(reg), facts), merged(terms, &self.new, phi, selectors));
            self.realism.extend([
                terms.equal(value.bits, first.bits),
                terms.equal(value.poison, first.poison),
            ]);
            self.new.values[reg] = Some(value);
        }
        let namesake = |phi: Inst| {
            let reg = self
                .shared
                .namesake(old[phi].defs[0])
                .filter(|&it| new.width(it) == old.width(old[phi].defs[0]));
            reg.map(|reg| new.def(reg)).filter(|&other| new.phis(block).any(|it| it == other))
        };
        let taken = Vec::from_iter(old.phis(old_block).filter_map(namesake));
        let mut unpaired = Vec::from_iter(new.phis(block).filter(|phi| !taken.contains(phi)));
        let mut pairs = Vec::new();
        for phi in old.phis(old_block).filter(|&phi| self.shared.is_live[old[phi].defs[0]]) {
            let parts = namesake(phi)
                .map(|it| vec![it])
                .or_else(|| self.parts_of(phi, &mut unpaired, selectors));
            pairs.extend(parts.map(|parts| (phi, parts)));
        }
        for phi in old.phis(old_block) {
            let (reg, parts) = (old[phi].defs[0], pairs.iter().find(|pair| pair.0 == phi));
            self.old.values[reg] = Some(match parts {
                Some((_, parts)) => {
                    self.assembled(phi, parts, |part| self.new.value(new[part].defs[0]))
                }
                None => unknown(terms, old.width(reg), &[]),
            });
        }
        self.headers.push(Header { block, pairs });
    }

    /// The legalizer keeps the order of phis, so those that start out alike are taken in order.
    fn parts_of(
        &self,
        phi: Inst,
        unpaired: &mut Vec<Inst>,
        selectors: &Selectors,
    ) -> Option<Vec<Inst>> {
        let (terms, oracle) = (self.shared.terms, self.shared.oracle);
        let first = merged(terms, &self.old, phi, selectors);
        let (width, is_open) = (terms.width(first.bits), self.shared.is_open(first.bits));
        let (mut parts, mut low) = (Vec::new(), 0);
        while low < width {
            let (part, covered) =
                unpaired.iter().filter(|it| !parts.contains(*it)).find_map(|&part| {
                    let new = merged(terms, &self.new, part, selectors);
                    let covered = terms.width(new.bits).min(width - low);
                    (is_open
                        || oracle.agree(
                            terms.extract(first.bits, low, covered),
                            first.poison,
                            new.bits,
                        ))
                    .then_some((part, covered))
                })?;
            parts.push(part);
            low += covered;
        }
        unpaired.retain(|phi| !parts.contains(phi));
        Some(parts)
    }

    /// The value for an old phi that its parts have.
    fn assembled(&self, phi: Inst, parts: &[Inst], value: impl Fn(Inst) -> Value) -> Value {
        let (terms, old) = (self.shared.terms, &self.shared.pair.old.function);
        let whole = join(terms, &Vec::from_iter(parts.iter().copied().map(value)));
        slice(terms, &whole, 0, old.width(old[phi].defs[0]))
    }

    /// Demands on each edge into a header what was assumed there.
    pub(super) fn close_loops(&mut self) {
        let (terms, new) = (self.shared.terms, self.shared.pair.new);
        let mut demands = Vec::new();
        for Header { block, pairs } in &self.headers {
            for &from in self.shared.graph.predecessors(*block) {
                let label = new.labels[from];
                for (phi, parts) in pairs {
                    let old = self.old.incoming(*phi, label);
                    let new = self.assembled(*phi, parts, |part| self.new.incoming(part, label));
                    demands.push((from, Claim::about(refines(terms, &old, &new), &old, &new)));
                }
                for phi in new.function.phis(*block) {
                    let facts = self
                        .shared
                        .strategy
                        .facts
                        .get(&new.function[phi].defs[0])
                        .into_iter()
                        .flatten();
                    let holds =
                        terms.all(facts.map(|it| it.holds(terms, &self.new.incoming(phi, label))));
                    demands.push((from, Claim { holds, old: Vec::new(), new: Vec::new() }));
                }
            }
        }
        for (from, claim) in demands {
            self.demand(from, self.premises[from], (CARRIED.into(), claim));
        }
    }

    /// What holds of the headers' new phis on every edge, if that is more than was assumed.
    pub(super) fn find_facts(&self) -> Option<Facts> {
        let (new, mut all) = (self.shared.pair.new, self.shared.strategy.facts.clone());
        let mut has_grown = false;
        for &Header { block, .. } in &self.headers {
            for phi in new.function.phis(block) {
                let sources = self.shared.graph.predecessors(block).iter();
                let facts = self.common_facts(&Vec::from_iter(
                    sources.map(|&it| self.new.incoming(phi, new.labels[it])),
                ));
                let known = all.entry(new.function[phi].defs[0]).or_default();
                if facts.len() > known.len() {
                    (*known, has_grown) = (facts, true);
                }
            }
        }
        has_grown.then_some(all)
    }

    fn common_facts(&self, values: &[Value]) -> Vec<Fact> {
        let (terms, oracle) = (self.shared.terms, self.shared.oracle);
        let width = terms.width(values[0].bits);
        let bits = (0..width).flat_map(|index| [Fact::Bit(index, false), Fact::Bit(index, true)]);
        let all = [Fact::NotPoison].into_iter().chain(bits).chain((0..width - 1).map(Fact::Sign));
        let claim =
            |fact: Fact| (fact, terms.all(values.iter().map(|value| fact.holds(terms, value))));
        let mut claims = Vec::from_iter(
            all.map(claim).filter(|it| oracle.samples(it.1).iter().all(Bits::is_one)),
        );
        for _ in 0..ROUNDS {
            match oracle.satisfy(terms.not(terms.all(claims.iter().map(|it| it.1)))) {
                Answer::Unsatisfiable => return claims.into_iter().map(|it| it.0).collect(),
                Answer::Satisfiable(model) => {
                    claims.retain(|it| terms.evaluate(it.1, &model).is_one())
                }
                Answer::Unknown(_) => break,
            }
        }
        claims.into_iter().filter(|it| it.1 == Term::TRUE).map(|it| it.0).collect()
    }
}
