//! The one parsed form of a rule, which feeds the matcher, the prover and the fuzzer's generator.
//!
//! Pattern, guards and replacement share one list of nodes, in which operands come before their
//! users. A node that the pattern names twice stands for the same value twice.

use crate::Outline;
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Flags, Op};
use std::collections::BTreeSet;
use std::ops::{Index, Range};
use std::sync::Arc;

pub type NodeId = usize;
/// An index into [`Rule::widths`].
pub type WidthId = usize;

/// The most bits that a rule may give a value.
pub const MAX_RULE_WIDTH: u32 = 2 * lockstep_ir::MAX_WIDTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// In the combiner, before and after legalization.
    Combine,
    CombineEarly,
    CombineLate,
    /// In the legalizer, on extensions, truncations, merges and unmerges.
    Artifact,
    /// In the legalizer, on what the target wants lowered.
    Lower,
    /// On plain bits, as are the rest.
    CombinePlain,
    Select,
    Peephole,
}

impl Phase {
    /// Whether its rules work on plain bits, where nothing is poison.
    pub fn is_plain(self) -> bool {
        matches!(self, Phase::CombinePlain | Phase::Select | Phase::Peephole)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub phase: Phase,
    /// The [`crate::Family`] that it is for; `None` for all.
    pub family: Option<&'static str>,
    pub file: Arc<str>,
    pub line: usize,
    /// Byte offsets into the file.
    pub span: Range<usize>,
    pub builtin: bool,
    /// Its author says that it cannot be proved ahead of time, but only at each use.
    pub per_use: bool,
    /// Whether some instruction has a [`InstNode::lane`]. Any other rule is one on scalars.
    pub has_lanes: bool,
    pub nodes: Vec<Node>,
    pub widths: Vec<Width>,
    /// The pattern's instruction. The nodes up to it are the pattern's; an instruction after it is
    /// built.
    pub root: NodeId,
    pub guards: Vec<Guard>,
    /// What replaces each of the root's results. If it has none: the one instruction that replaces it.
    pub results: Vec<NodeId>,
    pub outline: Outline,
    /// Where it may not mean what its author thinks.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub kind: NodeKind,
    /// For an instruction, that of its first result. It means nothing for [`NodeKind::Place`].
    pub width: WidthId,
    /// Empty if the rule gives it none.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    /// Any register.
    Value,
    /// Any constant register, immediate, predicate or access size.
    Constant,
    /// Any block, slot or symbol.
    Place,
    /// Stands for its first result.
    Inst(InstNode),
    /// A later result of an instruction.
    Result(NodeId, usize),
    /// Any bits, chosen anew at each use. So is what is computed from it, short of a `freeze`.
    Undef,
    Poison,
    /// The rest are computed constants. In a pattern each matches only its own value. A number wraps.
    Number(Bits),
    /// A float's bits in each format that can hold it.
    Float(Vec<Bits>),
    /// A vector with this constant in every lane.
    Splat(NodeId),
    /// A width as a number, which wraps.
    WidthOf(WidthId),
    /// The bits of an operation's result, with no regard to poison or undefined behaviour.
    /// `Op::ZExt` and `Op::SExt` resize either way.
    Fold(Op, Vec<NodeId>),
    /// `pick(index, a, b, ...)`; past the end, the last.
    Pick(NodeId, Vec<NodeId>),
    /// Computed by a loop, so only for a known argument.
    Magic(Magic, NodeId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct InstNode {
    /// For a compare, any predicate: `predicate` decides.
    pub opcode: Opcode,
    /// A constant of 8 bits, the index into [`lockstep_ir::Predicate::ALL`].
    pub predicate: Option<NodeId>,
    /// A pattern needs at least these; a replacement gets only these.
    pub flags: Flags,
    pub operands: Vec<NodeId>,
    pub results: Vec<WidthId>,
    /// For a generic load or store, a 32-bit constant: how many bits it accesses. A built access has
    /// the alignment of the matched one and takes its place in the order of accesses.
    pub bits: Option<NodeId>,
    /// For an instruction on vectors, the width of its lanes, as [`lockstep_ir::mir::Packed`] has it.
    /// The widths of its values are those of whole vectors.
    pub lane: Option<WidthId>,
}

/// The numbers that turn division by a constant into a multiplication.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Magic {
    /// The low bits of the multiplier.
    Unsigned,
    UnsignedShift,
    /// 1 if the multiplier has one bit more than the divisor, else 0.
    UnsignedCarry,
    Signed,
    SignedShift,
    /// The inverse of an odd number, modulo 2 to the width.
    Inverse,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Width {
    pub source: WidthSource,
    /// Empty if the rule gives it none.
    pub name: String,
    /// If values of this width are spelt by name (predicates, conditions): the names.
    pub names: Option<&'static [&'static str]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WidthSource {
    /// Whatever the pattern meets.
    Matched,
    Fixed(u32),
    /// A constant node's value. A pattern must meet that width.
    Computed(NodeId),
    /// A truth value that only the replacement has: one bit before legalization, 32 after.
    Boolean,
    /// The target's pointer width.
    Pointer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    /// A computed constant is not zero.
    Holds(NodeId),
    /// The value is poison, or has a zero wherever the mask has a one.
    Zeros(NodeId, NodeId),
    /// The value is poison, or has a one wherever the mask does.
    Ones(NodeId, NodeId),
    /// The value is poison, or at least this many of its highest bits are equal.
    SignBits(NodeId, NodeId),
    /// One of the two is poison, or they have no one bit in common.
    Disjoint(NodeId, NodeId),
    /// No lane of the value is poison or undef.
    NotPoison(NodeId),
    /// Each lane is poison, or a float in none of these classes of `is_fpclass`.
    NotClass(NodeId, NodeId),
    /// A matched instruction has this fast-math flag, which allows results that we do not model.
    Licence(String),
    /// The matched access is aligned to its size.
    Aligned,
    /// Nothing uses the value, so what replaces it does not matter.
    Unused(NodeId),
    /// The rest say when a rule pays, and have no bearing on whether it is sound.
    OneUse(NodeId),
    /// The value is not a constant.
    Variable(NodeId),
    /// The value is in a float register.
    Float(NodeId),
    /// All that the rule builds is legal for the target as it stands.
    Legal,
    Reach(NodeId, lockstep_ir::mir::Reach),
}

impl Guard {
    /// The values of which it states a fact.
    pub fn subjects(&self) -> Vec<NodeId> {
        use Guard::*;
        match *self {
            Zeros(it, _) | Ones(it, _) | SignBits(it, _) | NotClass(it, _) | NotPoison(it) => {
                vec![it]
            }
            Disjoint(a, b) => vec![a, b],
            _ => Vec::new(),
        }
    }
}

/// Which operand of `op` is an amount that may have a width of its own.
pub fn amount_of(op: Op) -> Option<usize> {
    match op {
        Op::FShl | Op::FShr => Some(2),
        _ => (op.shape() == lockstep_ir::Shape::Shift).then_some(1),
    }
}

impl Index<NodeId> for Rule {
    type Output = Node;
    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl NodeKind {
    /// Whether it is a symbolic or a computed constant.
    #[inline]
    pub fn is_constant(&self) -> bool {
        use NodeKind::*;
        !matches!(self, Value | Place | Inst(_) | Result(..) | Undef | Poison)
    }

    #[inline]
    pub fn as_inst(&self) -> Option<&InstNode> {
        if let NodeKind::Inst(inst) = self { Some(inst) } else { None }
    }
}

impl Rule {
    /// The nodes that `from` are made of, and those themselves. `descend` says which to look into.
    pub fn reachable(&self, from: &[NodeId], descend: impl Fn(NodeId) -> bool) -> BTreeSet<NodeId> {
        let (mut seen, mut stack) = (BTreeSet::new(), from.to_vec());
        while let Some(node) = stack.pop() {
            if !seen.insert(node) || !descend(node) {
                continue;
            }
            match &self[node].kind {
                NodeKind::Inst(inst) => {
                    stack.extend(inst.operands.iter().chain(&inst.predicate).chain(&inst.bits))
                }
                NodeKind::Fold(_, operands) => stack.extend(operands),
                NodeKind::Pick(index, choices) => stack.extend(choices.iter().chain([index])),
                NodeKind::Result(inner, _) | NodeKind::Magic(_, inner) | NodeKind::Splat(inner) => {
                    stack.push(*inner)
                }
                _ => {}
            }
        }
        seen
    }

    /// The node that `node` is a result of, and which result. Any other node is its own first.
    #[inline]
    pub fn result_of(&self, node: NodeId) -> (NodeId, usize) {
        if let NodeKind::Result(inst, index) = self[node].kind { (inst, index) } else { (node, 0) }
    }

    /// For each node, whether each use of it may see another value.
    pub fn undef_nodes(&self) -> Vec<bool> {
        let mut is_undef: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            is_undef.push(match &node.kind {
                NodeKind::Undef => true,
                NodeKind::Result(inst, _) => is_undef[*inst],
                NodeKind::Inst(inst) => {
                    matches!(inst.opcode, Opcode::Op(_) | Opcode::Vector(_))
                        && inst.opcode != Op::Freeze.into()
                        && inst.operands.iter().any(|&it| is_undef[it])
                }
                _ => false,
            });
        }
        is_undef
    }

    pub fn root_inst(&self) -> &InstNode {
        self[self.root].kind.as_inst().expect("a rule's root is an instruction")
    }
}

/// What a replacement's extension or truncation becomes between two widths; `None` for no
/// instruction at all. An extension to a narrower width truncates. A truncation to a wider one
/// stays, is ill-typed, and so keeps the rule from firing.
pub fn adapt_resize(op: Op, from: u32, to: u32) -> Option<Op> {
    (from != to).then_some(if to < from { Op::Trunc } else { op })
}
