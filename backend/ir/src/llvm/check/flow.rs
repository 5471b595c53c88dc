//! The structure of a body: its blocks and edges, its phis, and that definitions dominate uses.
//!
//! As in LLVM, a use that the entry cannot reach need not be dominated.

use super::typing::{inst_is_well_typed, value_type_is_valid};
use super::{Checked, require};
use crate::graph::Graph;
use crate::llvm::{BlockId, Body, Inst, InstId, InstKind, Signature, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::fmt;

pub(crate) struct Flaw {
    pub inst: Option<InstId>,
    pub site: Site,
    /// Unless the site is the whole, the site is the subject that this goes on from.
    pub message: String,
}

/// The part of an instruction that is wrong.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Whole,
    Use(InstId),
    Label(BlockId),
    Case(usize),
}

impl From<String> for Flaw {
    fn from(message: String) -> Flaw {
        Flaw { inst: None, site: Site::Whole, message }
    }
}

impl Site {
    fn flaw(self, message: &str) -> Result<(), Flaw> {
        Err(Flaw { inst: None, site: self, message: message.into() })
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(inst) = self.inst {
            write!(f, "{inst}: ")?;
        }
        match self.site {
            Site::Whole => {}
            Site::Use(id) => write!(f, "{id} ")?,
            Site::Label(block) => write!(f, "{block} ")?,
            Site::Case(index) => write!(f, "case {index} ")?,
        }
        f.write_str(&self.message)
    }
}

pub(crate) fn body_is_valid(body: &Body, signature: &Signature) -> Result<(), Flaw> {
    require!(!body.blocks.is_empty(), "a body needs a block");
    let lists_only_fixed = signature.fixed.is_none_or(|fixed| fixed == signature.params.len());
    require!(lists_only_fixed, "a variadic function lists only its fixed parameters");
    let result = Some(&signature.result).filter(|result| result.ty != Type::Void);
    signature.params.iter().chain(result).try_for_each(|param| value_type_is_valid(&param.ty))?;

    let places = places(body)?;
    let mut edges = SecondaryMap::new();
    edges.resize(body.blocks.len());
    for (block, contents) in body.blocks.iter() {
        add_edges(body, block, &mut edges)
            .map_err(|flaw| Flaw { inst: contents.insts.last().copied(), ..flaw })?;
    }
    let graph = (body.blocks.len() > 1).then(|| Graph::new(body.entry(), |b| body.successors(b)));
    let has_invokes = body.blocks.keys().any(|block| body.invoked(block).is_some());
    let flow = Flow { body, signature, places, edges, graph, has_invokes };
    for (block, contents) in body.blocks.iter() {
        for (index, &id) in contents.insts.iter().enumerate() {
            flow.check(&body.insts[id], block, index)
                .map_err(|flaw| Flaw { inst: Some(id), ..flaw })?;
        }
    }
    Ok(())
}

/// Each instruction's block and index.
type Places = SecondaryMap<InstId, Option<(BlockId, u32)>>;
/// The source of every edge into each block, in order.
type Edges = SecondaryMap<BlockId, SmallVec<[BlockId; 4]>>;

fn places(body: &Body) -> Result<Places, String> {
    let mut places = Places::new();
    places.resize(body.insts.len());
    for (block, contents) in body.blocks.iter() {
        require!(!contents.insts.is_empty(), "{block} is empty");
        for (index, &id) in (0..).zip(&contents.insts) {
            require!(body.insts.is_valid(id), "{id} does not exist");
            require!(places[id].replace((block, index)).is_none(), "{id} is listed twice");
        }
    }
    Ok(places)
}

fn add_edges(body: &Body, block: BlockId, edges: &mut Edges) -> Result<(), Flaw> {
    let unwinds = body.invoked(block).is_some();
    for (index, successor) in body.successors(block).into_iter().enumerate() {
        if !body.blocks.is_valid(successor) {
            return Site::Label(successor).flaw("does not exist");
        }
        if successor == body.entry() {
            return Site::Label(successor).flaw("is the entry block, which nothing may branch to");
        }
        match (unwinds && index == 1, body.pad(successor).is_some()) {
            (true, false) => {
                return Site::Label(successor).flaw("does not start with a landingpad");
            }
            (false, true) => {
                return Site::Label(successor)
                    .flaw("is a landing pad, which only unwinding may lead to");
            }
            _ => edges[successor].push(block),
        }
    }
    Ok(())
}

struct Flow<'a> {
    body: &'a Body,
    signature: &'a Signature,
    places: Places,
    edges: Edges,
    /// A single block needs none.
    graph: Option<Graph<BlockId>>,
    has_invokes: bool,
}

impl Flow<'_> {
    fn check(&self, inst: &Inst, block: BlockId, index: usize) -> Result<(), Flaw> {
        self.is_in_place(inst, block, index)?;
        for (position, operand) in inst.operands.iter().enumerate() {
            // A phi uses its operand at the end of the block that it comes from.
            let user = match &inst.kind {
                InstKind::Phi(sources) => (*sources.get(position).unwrap_or(&block), u32::MAX),
                _ => (block, index as u32),
            };
            self.is_available(operand, user)?;
            if let Value::Inst(id) = *operand
                && self.has_invokes
                && !self.has_returned(id, user.0, block)
            {
                return Site::Use(id).flaw("is used where its invoke may not have returned");
            }
        }
        inst_is_well_typed(inst, self.body, self.signature)?;
        match &inst.kind {
            InstKind::Phi(sources) => self.phi_matches_edges(inst, sources, block)?,
            InstKind::Switch { cases, .. } => {
                let mut seen = FxHashSet::default();
                if let Some(index) = cases.iter().position(|(case, _)| !seen.insert(case)) {
                    return Site::Case(index).flaw("is a case of this switch already");
                }
            }
            InstKind::LifetimeStart | InstKind::LifetimeEnd => {
                let is_alloca = |id| matches!(self.body.insts[id].kind, InstKind::Alloca { .. });
                let marks_alloca = matches!(inst.operands[0], Value::Inst(id) if is_alloca(id));
                require!(marks_alloca, "a lifetime marker needs an alloca");
            }
            _ => {}
        }
        Ok(())
    }

    fn is_in_place(&self, inst: &Inst, block: BlockId, index: usize) -> Checked {
        let insts = &self.body.blocks[block].insts;
        let is_last = index + 1 == insts.len();
        require!(inst.kind.is_terminator() == is_last, "a block ends with its one terminator");
        match inst.kind {
            InstKind::Phi(_) if index > 0 => {
                let follows_phi =
                    matches!(self.body.insts[insts[index - 1]].kind, InstKind::Phi(_));
                require!(follows_phi, "phis come before all other instructions of their block");
            }
            InstKind::LandingPad(_) => {
                let is_first = self.body.pad(block).is_some_and(|it| std::ptr::eq(it.1, inst));
                require!(
                    is_first && block != self.body.entry(),
                    "a landingpad comes first in a block that is unwound to"
                );
            }
            InstKind::Unwind(_) => {
                let before = insts[..index].last().map(|&id| &self.body.insts[id].kind);
                require!(matches!(before, Some(InstKind::Call(_))), "only a call can unwind");
            }
            InstKind::Alloca { .. } => {
                require!(block == self.body.entry(), "an alloca belongs in the entry block");
            }
            _ => {}
        }
        Ok(())
    }

    fn is_available(&self, value: &Value, (block, index): (BlockId, u32)) -> Result<(), Flaw> {
        let id = match *value {
            Value::Inst(id) => id,
            Value::Argument(number) => {
                let exists = (number as usize) < self.signature.params.len();
                require!(exists, "argument {number} does not exist");
                return Ok(());
            }
            Value::Constant(_) => return Ok(()),
        };
        let Some((home, position)) = self.places[id] else {
            return Site::Use(id).flaw("is in no block");
        };
        let dominates = match &self.graph {
            _ if home == block && position < index => true,
            Some(graph) if graph.position(block).is_none() => true,
            Some(graph) => home != block && graph.dominates(home, block),
            None => false,
        };
        if dominates {
            Ok(())
        } else {
            Site::Use(id).flaw("is used where its definition does not dominate")
        }
    }

    /// Whether every path to a use in `block` has left `id` by a return, if that is an invoke. A phi
    /// uses it in another block than its `own`.
    fn has_returned(&self, id: InstId, block: BlockId, own: BlockId) -> bool {
        let (Some((home, position)), Some(graph)) = (self.places[id], &self.graph) else {
            return true;
        };
        let is_last = position as usize + 2 == self.body.blocks[home].insts.len();
        let Some([next, _]) = is_last.then(|| self.body.invoked(home)).flatten() else {
            return true;
        };
        let is_behind = |it: BlockId| graph.position(it).is_none() || graph.dominates(next, it);
        match block == home && graph.position(home).is_some() {
            true => own == next,
            false => {
                graph.position(block).is_none()
                    || is_behind(block)
                        && self.edges[next].iter().all(|&it| it == home || is_behind(it))
            }
        }
    }

    fn phi_matches_edges(&self, phi: &Inst, from: &[BlockId], block: BlockId) -> Result<(), Flaw> {
        let edges = &self.edges[block];
        let mut entries: SmallVec<[_; 8]> = from.iter().copied().zip(&phi.operands).collect();
        entries.sort_by_key(|&(source, _)| source);
        if let Some(&(source, _)) = entries.iter().find(|(b, _)| edges.binary_search(b).is_err()) {
            return Site::Label(source).flaw("is not a predecessor of this block");
        }
        if let Some(pair) = entries.windows(2).find(|p| p[0].0 == p[1].0 && p[0].1 != p[1].1) {
            return Site::Label(pair[0].0).flaw("has two different values in this phi");
        }
        require!(
            entries.iter().map(|(source, _)| source).eq(edges),
            "a phi needs one value for each edge into its block: it has {}, for {} edges",
            entries.len(),
            edges.len()
        );
        Ok(())
    }
}
