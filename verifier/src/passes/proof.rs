//! A proof by induction on a run's length that two functions with the same blocks keep in step.
//!
//! Each block is executed once, on terms that stand for any visit to it. Nothing is assumed of the
//! way there but that the blocks which dominate it were defined.

use super::blocks::Runner;
use super::frame::Frame;
use super::labels::shape;
use super::loops::{Facts, Header, Selectors, merged};
use super::objects::slot_name;
use super::oracle::{Claim, Finding, Oracle};
use super::segments::{Demand, Segment};
use super::shared::{OpenChoice, Shared};
use super::{Given, Pair, Seed};
use crate::solver::Answer;
use crate::symbolic::{by_matching, is_misaligned};
use crate::term::Term;
use cranelift_entity::SecondaryMap;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Block, Function, Imported, Opcode, SlotData};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

const SHAPE: &str = "the two sides do not have the same control flow";
const EDGE: &str = "a branch was not shown to go the same way";
/// How many of the nearest assumptions a claim may use.
const MAX_ASSUMPTIONS: usize = 400;
/// How many bytes of memory a seed sets.
const MAX_SEEDED_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Strategy {
    pub facts: Facts,
    /// Whether an old value stays as poisonous as it is when a new one is found to refine it.
    pub keeps_poison: bool,
    /// Whether each offset is taken by itself, which keeps what it says of the addresses between.
    pub splits_offsets: bool,
}

pub(super) struct Failure {
    pub reason: String,
    /// Whether no other strategy would do better.
    pub is_final: bool,
    /// The block, and when the claim is false there.
    place: Option<(Block, Term)>,
}

/// What may be assumed: the last link of a chain in [`Proof::assumptions`].
pub(super) type Premise = Option<usize>;

struct Obligation {
    block: Block,
    premise: Premise,
    demand: Demand,
}

pub(super) struct Proof<'a> {
    pub shared: Shared<'a>,
    pub old: Frame<'a>,
    pub new: Frame<'a>,
    pub headers: Vec<Header>,
    /// At the end of each block.
    pub premises: SecondaryMap<Block, Premise>,
    /// What makes a model a defined run from the entry that goes round no loop. No proof uses it.
    pub realism: Vec<Term>,
    reached: FxHashMap<Block, Term>,
    taken: FxHashMap<(Block, Block), Term>,
    assumptions: Vec<(Term, Premise)>,
    obligations: Vec<Obligation>,
    /// For each block in order, a term that is older than those made for it.
    marks: Vec<Term>,
}

impl<'a> Proof<'a> {
    pub fn new(pair: &'a Pair<'a>, oracle: &'a Oracle<'a>, strategy: &'a Strategy) -> Proof<'a> {
        let terms = oracle.terms;
        Proof {
            shared: Shared::new(pair, oracle, strategy),
            old: Frame::new(terms, pair.old),
            new: Frame::new(terms, pair.new),
            headers: Vec::new(),
            premises: SecondaryMap::new(),
            realism: Vec::new(),
            reached: FxHashMap::default(),
            taken: FxHashMap::default(),
            assumptions: Vec::new(),
            obligations: Vec::new(),
            marks: Vec::new(),
        }
    }

    pub fn run(&mut self) -> Result<(), Failure> {
        let Pair { old, new, .. } = self.shared.pair;
        let hopeless =
            |reason: &str| Failure { reason: reason.into(), is_final: true, place: None };
        if shape(old) != shape(new) {
            return Err(hopeless(SHAPE));
        }
        let objects = &self.shared.pair.objects.0;
        let has_shrunk = |(slot, data): (_, &SlotData)| {
            let object = &objects[&slot_name(old, slot)];
            object.size < Some(data.size) || object.align < data.align
        };
        if old.function.slots.iter().any(has_shrunk) {
            return Err(hopeless("a stack object has become smaller or less aligned"));
        }
        let old_blocks = FxHashMap::from_iter(old.function.blocks().map(|it| (old.labels[it], it)));
        for block in self.shared.graph.order().to_vec() {
            self.block([old_blocks[&new.labels[block]], block]).map_err(hopeless)?;
        }
        self.compare_leftovers().map_err(hopeless)?;
        self.close_loops();
        self.make_open_choices();
        self.obligations.iter().try_for_each(|obligation| self.discharge(obligation))
    }

    fn assume(&mut self, premise: Premise, truth: Term) -> Premise {
        if truth == Term::TRUE {
            return premise;
        }
        self.assumptions.push((truth, premise));
        Some(self.assumptions.len() - 1)
    }

    pub fn demand(&mut self, block: Block, premise: Premise, demand: Demand) {
        if demand.1.holds != Term::TRUE {
            self.obligations.push(Obligation { block, premise, demand });
        }
    }

    /// Gives a selector for each edge from an earlier block, and whether there is any other edge.
    fn arrive(&mut self, block: Block) -> (Vec<(u32, Term)>, bool) {
        let Shared { terms, graph, pair, .. } = &self.shared;
        let edges = graph
            .predecessors(block)
            .iter()
            .filter_map(|&from| Some((from, *self.taken.get(&(from, block))?)));
        let edges = Vec::from_iter(edges);
        let reached =
            if edges.is_empty() { Term::TRUE } else { terms.any(edges.iter().map(|it| it.1)) };
        self.reached.insert(block, reached);
        let selectors =
            Vec::from_iter(edges.iter().map(|it| (pair.new.labels[it.0], terms.variable(1))));
        self.realism
            .extend(selectors.iter().zip(&edges).skip(1).map(|(a, b)| terms.equal(a.1, b.1)));
        (selectors, edges.len() < graph.predecessors(block).len())
    }

    fn block(&mut self, blocks @ [old_block, block]: [Block; 2]) -> Result<(), &'static str> {
        let (terms, Pair { old, new, .. }) = (self.shared.terms, self.shared.pair);
        self.marks.push(terms.variable(1));
        let (selectors, is_header) = self.arrive(block);
        if is_header {
            self.enter_loop(blocks, &selectors);
        }
        let joins = (!is_header).then_some(&selectors[..]);
        let bulk = |function: &Function, block| {
            function
                .insts(block)
                .filter(|&it| matches!(function[it].opcode, Opcode::Memory(_)))
                .count()
        };
        let expands = bulk(&old.function, old_block) != bulk(&new.function, block);
        let mut runner = Runner::new(&mut self.shared, block, expands, None);
        let new_edges = execute(&mut self.new, block, joins, &mut runner);
        let led = runner.finish();
        let mut runner = Runner::new(&mut self.shared, block, expands, Some((&self.new, &led)));
        let old_edges = execute(&mut self.old, old_block, joins, &mut runner);
        let segments = runner.finish().segments;
        // Only the last segment has no event, so unequal numbers of them show as unlike events.
        self.compare(block, segments.iter().zip(&led.segments))?;
        for (label, (to, new)) in new_edges {
            let old = old_edges[&label].1;
            self.demand(block, self.premises[block], (EDGE.into(), Claim::equal(terms, old, new)));
            self.taken.insert((block, to), terms.and(self.reached[&block], old));
        }
        Ok(())
    }

    fn compare<'s>(
        &mut self,
        block: Block,
        pairs: impl Iterator<Item = (&'s Segment, &'s Segment)>,
    ) -> Result<(), &'static str> {
        let terms = self.shared.terms;
        let mut premise =
            match self.shared.graph.immediate_dominator(block).filter(|&it| it != block) {
                Some(dominator) => self.premises[dominator],
                None => self.shared.pair.objects.0.iter().fold(None, |premise, (name, object)| {
                    self.assume(
                        premise,
                        terms.not(is_misaligned(terms, self.shared.bases[&**name], object.align)),
                    )
                }),
            };
        for (index, (old, new)) in pairs.enumerate() {
            let nulls = old.pointers.iter().map(|&it| terms.is_zero(it));
            let is_unreal = terms.any(old.undefined.iter().copied().chain(nulls));
            self.realism.push(terms.not(terms.and(self.reached[&block], is_unreal)));
            let finally = |segment: &Segment, address| {
                self.shared.byte_at((block, index), segment, address, false)
            };
            let mut assumed = 0;
            for (known, demands) in old.demands(terms, new, finally)? {
                for &undefined in &old.undefined[assumed..known.undefined] {
                    premise = self.assume(premise, terms.not(undefined));
                }
                assumed = known.undefined;
                demands.into_iter().for_each(|demand| self.demand(block, premise, demand));
            }
        }
        self.premises[block] = premise;
        Ok(())
    }

    /// Whether a variable keeps its value for as long as a choice that is made in `block` lasts.
    fn outlasts(&self, variable: Term, block: Block) -> bool {
        let graph = &self.shared.graph;
        let Some(position) = self.marks.partition_point(|&mark| mark < variable).checked_sub(1)
        else {
            return true;
        };
        // Every cycle through a block has an edge back across that block's place in the order.
        let is_crossed = |&to: &Block| {
            graph.predecessors(to).iter().any(|&from| graph.position(from) >= Some(position))
        };
        graph.dominates(graph.order()[position], block)
            || !graph.order()[..=position].iter().any(is_crossed)
    }

    fn make_open_choices(&mut self) {
        let (terms, choices) =
            (self.shared.terms, Vec::from_iter(self.shared.open.keys().copied()));
        if choices.is_empty() || self.obligations.is_empty() {
            return;
        }
        let claims = self.obligations.iter().map(|it| &it.demand.1);
        let mut pairs = Vec::from_iter(
            claims.clone().filter_map(|it| Some((*it.old.first()?, *it.new.first()?))),
        );
        for (reg, old) in self.old.values.iter() {
            let new = self.shared.namesake(reg).and_then(|reg| self.new.values[reg].as_ref());
            pairs.extend(old.as_ref().zip(new).map(|(old, new)| (old.bits, new.bits)));
        }
        let usable = |(&choice, guess): (&Term, Term)| {
            let OpenChoice { block, is_frozen } = self.shared.open[&choice];
            let is_usable = terms.variables(&[guess]).iter().all(|&it| self.outlasts(it, block))
                && !(is_frozen && self.shared.varies(guess));
            (choice, if is_usable { guess } else { terms.number(terms.width(choice), 0) })
        };
        let instance =
            Vec::from_iter(choices.iter().zip(by_matching(terms, &choices, &pairs)).map(usable));
        let claims = self.obligations.iter_mut().map(|it| &mut it.demand.1);
        let places = claims.flat_map(|it| it.old.iter_mut().chain([&mut it.holds]));
        let places = Vec::from_iter(places.chain(self.assumptions.iter_mut().map(|it| &mut it.0)));
        let replaced = terms.substitute(&Vec::from_iter(places.iter().map(|it| **it)), &instance);
        places.into_iter().zip(replaced).for_each(|(place, term)| *place = term);
    }

    fn discharge(
        &self,
        Obligation { block, premise, demand: (reason, claim) }: &Obligation,
    ) -> Result<(), Failure> {
        let (terms, oracle) = (self.shared.terms, self.shared.oracle);
        let (mut finding, mut holds) = (oracle.prove(claim), claim.holds);
        if finding == Finding::NotShown {
            let variables: FxHashSet<Term> = terms.variables(&[claim.holds]).into_iter().collect();
            let chain = std::iter::successors(*premise, |&link| self.assumptions[link].1);
            let bears = |&truth: &Term| {
                truth == Term::FALSE
                    || terms.variables(&[truth]).iter().any(|it| variables.contains(it))
            };
            let assumed = Vec::from_iter(
                chain.map(|link| self.assumptions[link].0).filter(bears).take(MAX_ASSUMPTIONS),
            );
            holds = terms.implies(terms.all(assumed.iter().copied()), claim.holds);
            if holds != claim.holds {
                finding = oracle.prove(&Claim {
                    holds,
                    old: [&claim.old[..], &assumed].concat(),
                    new: claim.new.clone(),
                });
            }
        }
        let place = Some((*block, terms.not(holds)));
        match finding {
            Finding::Holds => Ok(()),
            Finding::NotShown => {
                let reason = match self.shared.unknowns.novelty(terms, claim.holds) {
                    Some(name) => format!("{reason}, given a new `{name}`"),
                    None => reason.to_string(),
                };
                Err(Failure { reason, is_final: false, place })
            }
            Finding::TooHard(reason) => Err(Failure { reason, is_final: true, place }),
        }
    }

    /// Inputs to try a replay on, the likeliest to show `failure` first.
    pub fn seeds(&self, failure: &Failure) -> Vec<Seed> {
        let Shared { terms, oracle, pair, bases, givens, bytes, .. } = &self.shared;
        let placed = |(name, &base): (&&str, &Term)| {
            (base, terms.number(terms.width(base), pair.objects.0[*name].address))
        };
        // A run finds no poison in memory.
        let flags = terms.variables(&Vec::from_iter(bytes.values().map(|it| it.poison)));
        let clean = flags.into_iter().map(|it| (it, terms.number(terms.width(it), 0)));
        let layout = Vec::from_iter(bases.iter().map(placed).chain(clean));
        let real = terms.all(self.realism.iter().copied());
        let faults = failure
            .place
            .map(|(block, fault)| [terms.all([fault, self.reached[&block], real]), fault]);
        let goals = Vec::from_iter(faults.into_iter().flatten().chain([real]));
        let seed = |goal| {
            let Answer::Satisfiable(mut model) = oracle.satisfy(goal) else { return None };
            model.extend(
                layout.iter().filter_map(|&(base, address)| Some((base, terms.value(address)?))),
            );
            let values = givens
                .iter()
                .filter_map(|(given, term)| Some((given.clone(), model.get(term)?.clone())));
            let found =
                bytes.iter().filter_map(|(key, byte)| Some((key.1, model.get(&byte.bits)?)));
            let found = found.take(MAX_SEEDED_BYTES).map(|(address, byte): (Term, &Bits)| {
                (Given::Byte(terms.evaluate(address, &model).word(0)), byte.clone())
            });
            Some(Vec::from_iter(found).into_iter().rev().chain(values).collect())
        };
        terms
            .substitute(&goals, &layout)
            .into_iter()
            .filter_map(seed)
            .chain([Seed::default()])
            .collect()
    }
}

/// Runs a block, whose phis are `joins` unless they have their values. Gives each successor's label,
/// with the block and when it is taken.
fn execute(
    frame: &mut Frame,
    block: Block,
    joins: Option<&Selectors>,
    runner: &mut Runner,
) -> BTreeMap<u32, (Block, Term)> {
    let (terms, Imported { function, labels, .. }) = (runner.shared.terms, frame.imported);
    let mut edges = BTreeMap::new();
    for inst in function.insts(block) {
        if function[inst].opcode == Opcode::Phi {
            let reg = function[inst].defs[0];
            let value = joins.map_or_else(|| frame.value(reg), |it| merged(terms, frame, inst, it));
            frame.values[reg] =
                Some(if joins.is_some() { runner.joined(reg, value) } else { value });
            continue;
        }
        for (condition, to) in frame.step(inst, runner) {
            let (_, taken) = edges.entry(labels[to]).or_insert((to, Term::FALSE));
            *taken = terms.or(*taken, condition);
        }
    }
    edges
}
