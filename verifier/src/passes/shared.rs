//! The unknowns of a proof, which both sides see: objects' addresses, arguments, the results of calls
//! and what memory holds.

use super::frame::Value;
use super::oracle::Oracle;
use super::proof::Strategy;
use super::segments::Segment;
use super::unknowns::{Unknowns, rare};
use super::{Given, Pair};
use crate::term::{Term, Terms};
use cranelift_entity::SecondaryMap;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Block, EventKind, Function, Reg};
use lockstep_ir::semantics::Val;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What the two sides' runs have in common. Blocks are the new function's.
pub(super) struct Shared<'a> {
    pub terms: &'a Terms,
    pub oracle: &'a Oracle<'a>,
    pub pair: &'a Pair<'a>,
    pub strategy: &'a Strategy,
    pub graph: Graph<Block>,
    pub bases: BTreeMap<&'a str, Term>,
    pub givens: BTreeMap<Given, Term>,
    /// Whether the argument, or the result of a call, that has these bits is poison.
    pub poisons: FxHashMap<Term, Term>,
    /// The bits and poison of all that the new function has computed.
    pub new_values: FxHashSet<(Term, Term)>,
    /// For the old function's registers.
    pub is_live: SecondaryMap<Reg, bool>,
    /// Whether the new function has a `G_PTR_ADD` with flags, which the old one must then justify.
    pub counts_wraps: bool,
    pub unknowns: Unknowns,
    /// The stack objects whose lives the new function marks. It may drop all markers of any other.
    pub marked_slots: FxHashSet<u32>,
    /// The old function's open choices for values that phis have yet to take.
    pub edge_choices: FxHashSet<Term>,
    pub sizes: FxHashMap<Term, u64>,
    named: FxHashMap<&'a str, Reg>,
    /// By segment, address, and how many volatile accesses have been made to it. Addresses that are
    /// equal but not the same term get unrelated bytes, which allows more than can happen.
    pub bytes: BTreeMap<((Block, usize), Term, usize), Value>,
    /// The old function's choices that are made last.
    pub open: BTreeMap<Term, OpenChoice>,
    /// The new function's undefined values that nothing freezes. None can stand for a frozen value.
    pub varying: FxHashSet<Term>,
}

pub(super) struct OpenChoice {
    pub block: Block,
    pub is_frozen: bool,
}

impl<'a> Shared<'a> {
    pub fn new(pair: &'a Pair<'a>, oracle: &'a Oracle<'a>, strategy: &'a Strategy) -> Shared<'a> {
        let (terms, word) = (oracle.terms, pair.new.function.isa.layout.pointer_width);
        let bases =
            BTreeMap::from_iter(pair.objects.0.keys().map(|name| (&**name, terms.variable(word))));
        let sizes = pair
            .objects
            .0
            .iter()
            .filter_map(|(name, it)| Some((bases[&**name], it.size?)))
            .collect();
        let names = pair.new.names.iter().filter_map(|(reg, name)| Some((name.as_deref()?, reg)));
        Shared {
            terms,
            oracle,
            pair,
            strategy,
            graph: pair.new.function.graph(),
            bases,
            givens: BTreeMap::new(),
            poisons: FxHashMap::default(),
            new_values: FxHashSet::default(),
            is_live: live_registers(&pair.old.function),
            counts_wraps: pair.new.offsets.values().any(|flags| !flags.is_empty()),
            unknowns: Unknowns::default(),
            marked_slots: FxHashSet::from_iter(pair.new.events.values().filter_map(|it| {
                match it.kind {
                    EventKind::Lifetime { slot, .. } => Some(slot),
                    EventKind::Visible | EventKind::Marker => None,
                }
            })),
            edge_choices: FxHashSet::default(),
            sizes,
            named: names.collect(),
            bytes: BTreeMap::new(),
            open: BTreeMap::new(),
            varying: FxHashSet::default(),
        }
    }

    pub fn namesake(&self, old: Reg) -> Option<Reg> {
        self.named.get(self.pair.old.names[old].as_deref()?).copied()
    }

    pub fn given(&mut self, given: Given, width: u32) -> Term {
        *self.givens.entry(given).or_insert_with(|| self.terms.variable(width))
    }

    pub fn open_choice(&mut self, width: u32, block: Block, is_frozen: bool) -> Term {
        let choice = self.terms.variable(width);
        self.open.insert(choice, OpenChoice { block, is_frozen });
        choice
    }

    pub fn varies(&self, term: Term) -> bool {
        !self.varying.is_empty()
            && self.terms.variables(&[term]).iter().any(|it| self.varying.contains(it))
    }

    pub fn is_open(&self, term: Term) -> bool {
        self.terms.variables(&[term]).iter().any(|it| self.open.contains_key(it))
    }

    pub fn initial_byte(&mut self, site: (Block, usize), address: Term, version: usize) -> Value {
        let unknown = || Val { bits: self.terms.variable(8), poison: rare(self.terms) };
        *self.bytes.entry((site, address, version)).or_insert_with(unknown)
    }

    pub fn byte_at(
        &mut self,
        site: (Block, usize),
        segment: &Segment,
        address: Term,
        is_read: bool,
    ) -> Value {
        let (terms, initial) = (self.terms, self.initial_byte(site, address, 0));
        let object = |address| {
            let (base, offset) = terms.split_offset(address);
            (offset.to_u64()? < *self.sizes.get(&base)?).then_some(base)
        };
        let ours = object(address);
        let is_apart = |other| ours.is_some_and(|ours| object(other).is_some_and(|it| it != ours));
        segment.byte_at(terms, (address, initial), is_read, |a, b| {
            if is_apart(b) { Term::FALSE } else { terms.equal(a, b) }
        })
    }
}

fn live_registers(function: &Function) -> SecondaryMap<Reg, bool> {
    let kept = function.all_insts().filter(|&inst| !function[inst].is_removable());
    let (mut pending, mut is_live) = (Vec::from_iter(kept), SecondaryMap::new());
    while let Some(inst) = pending.pop() {
        let found =
            function[inst].uses().filter(|&reg| !std::mem::replace(&mut is_live[reg], true));
        pending.extend(found.map(|reg| function.def(reg)));
    }
    is_live
}
