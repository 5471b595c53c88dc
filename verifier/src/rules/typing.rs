//! Chooses the targets and widths at which a rule is proved.

use super::{WIDTHS, product};
use crate::Named;
use lockstep_codegen::Target;
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Phase, Rule, WidthId, WidthSource,
};
use lockstep_ir::mir::{Instr, Opcode, OperandKind, Width};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, Concrete, MAX_WIDTH, Op, Shape};
use std::collections::BTreeSet;

/// Of several independent widths, every combination of these is tried.
const USUAL: [u32; 5] = [1, 8, 32, 64, 128];
/// The most combinations of narrow widths, and of usual ones.
const MAX_COMBINATIONS: usize = 128;
/// How far to look for widths that can go with a given one.
const MAX_ATTEMPTS: usize = 2000;

#[derive(Clone)]
pub(super) struct Typing {
    pub target: &'static Target,
    /// For each width that is neither fixed nor computed.
    pub widths: Vec<u32>,
}

impl Bindings<Concrete> for Typing {
    fn constant(&self, _: NodeId) -> Option<Bits> {
        None
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.widths[width])
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

impl Typing {
    /// `free` holds the widths that a match chooses; `truth` is that of a built truth value.
    pub fn new(
        rule: &Rule,
        target: &'static Target,
        free: &[(WidthId, u32)],
        truth: u32,
    ) -> Typing {
        let default = |source| match source {
            WidthSource::Boolean => truth,
            _ => target.layout().pointer_width,
        };
        let mut widths: Vec<u32> = rule.widths.iter().map(|width| default(width.source)).collect();
        free.iter().for_each(|&(width, bits)| widths[width] = bits);
        Typing { target, widths }
    }

    /// `None` if it depends on a constant, or is no width at all.
    pub fn resolve(&self, rule: &Rule, width: WidthId) -> Option<u32> {
        rule.width(&Concrete, self, width)
    }

    /// The width that reports give: that of the pattern's first value.
    pub fn leading_width(&self, rule: &Rule) -> u32 {
        let first = rule.nodes.iter().find(|node| matches!(node.kind, NodeKind::Value));
        let width = first.unwrap_or(&rule[rule.root]).width;
        self.resolve(rule, width).unwrap_or(self.widths[width])
    }

    pub fn describe(&self, rule: &Rule) -> Vec<Named> {
        let named = |width: WidthId| {
            let has_it = |&node: &NodeId| rule[node].width == width;
            let name = match (&rule.widths[width].name, (0..=rule.root).find(has_it)) {
                (name, _) if !name.is_empty() => name.clone(),
                (_, Some(node)) => format!("width({})", label(rule, node)),
                (_, None) => "the width of a carry".into(),
            };
            Named { name, value: self.widths[width].to_string() }
        };
        free_widths(rule).into_iter().map(named).collect()
    }

    /// False only if the rule cannot apply at these widths, whatever its constants are.
    fn is_possible(&self, rule: &Rule) -> bool {
        let fails = |guard: &Guard| match *guard {
            Guard::Holds(node) => rule.evaluate(&Concrete, self, node).is_some_and(|x| x.is_zero()),
            _ => false,
        };
        let is_held = |width: WidthId| {
            self.target.isa().sizes.contains(&self.widths[width]) || may_be_float(rule, width)
        };
        (!rule.phase.is_plain() || free_widths(rule).into_iter().all(is_held))
            && is_well_typed(rule, self.target, |width| self.resolve(rule, width))
            && !rule.guards.iter().any(fails)
    }
}

/// What the rule calls a node, or else what it is.
pub(super) fn label(rule: &Rule, node: NodeId) -> String {
    match &rule[node].kind {
        _ if !rule[node].name.is_empty() => rule[node].name.clone(),
        NodeKind::Inst(InstNode { opcode: Opcode::Op(op), .. }) => op.name().into(),
        NodeKind::Inst(inst) => inst.opcode.name().into(),
        _ => "_".into(),
    }
}

pub(super) fn instructions(rule: &Rule) -> impl Iterator<Item = (NodeId, &InstNode)> {
    rule.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.kind.as_inst()?)))
}

pub(super) fn accesses_memory(inst: &InstNode) -> bool {
    inst.opcode.reads_memory() || inst.opcode.writes_memory()
}

/// Whether its first result is surely in a float register.
pub(super) fn gives_float(inst: &InstNode) -> bool {
    match inst.opcode {
        Opcode::Op(op) => op.shape().gives_float(),
        Opcode::Target(instr) => matches!(instr.defs.first(), Some(OperandKind::Float(_))),
        _ => false,
    }
}

/// The nodes that `roots` are made of, and those themselves.
pub(super) fn parts(rule: &Rule, roots: impl IntoIterator<Item = NodeId>) -> BTreeSet<NodeId> {
    rule.reachable(&roots.into_iter().collect::<Vec<_>>(), |_| true)
}

/// The kind and the width of each result and operand of a target instruction.
fn slots<'a>(
    rule: &'a Rule,
    inst: &'a InstNode,
    row: &'a Instr,
) -> impl Iterator<Item = (&'a OperandKind, WidthId)> {
    let operands = inst.operands.iter().map(|&operand| rule[operand].width);
    row.defs.iter().chain(row.operands).zip(inst.results.iter().copied().chain(operands))
}

/// Checks what width inference leaves open, on every instruction whose widths are known.
pub(super) fn is_well_typed(
    rule: &Rule,
    target: &Target,
    width: impl Fn(WidthId) -> Option<u32>,
) -> bool {
    let fits = |node: NodeId, inst: &InstNode| match inst.opcode {
        Opcode::Op(op) => {
            let (from, to) = (width(rule[inst.operands[0]].width)?, width(inst.results[0])?);
            let adapts = node > rule.root;
            let (shape, is_float) = (op.shape(), |width| Format::WIDTHS.contains(&width));
            Some(match shape {
                _ if shape.takes_floats() && !is_float(from) => false,
                _ if shape.gives_float() && !is_float(to) => false,
                Shape::FloatExtend => from < to,
                Shape::FloatTruncate => from > to,
                Shape::Extend => from < to || adapts,
                Shape::Truncate => from > to || adapts && from == to,
                Shape::Merge => from * inst.operands.len() as u32 == to,
                Shape::Unmerge => from == 2 * to,
                Shape::Compare => to > 1 || matches!(op, Op::ICmp(_)),
                _ => op != Op::BSwap || to % 8 == 0,
            })
        }
        Opcode::Target(instr) => {
            let (_, size) =
                slots(rule, inst, instr).find(|(kind, _)| kind.width() == Some(Width::Size))?;
            Some(instr.sizes(target.isa()).contains(&width(size)?))
        }
        _ => None,
    };
    instructions(rule).all(|(node, inst)| fits(node, inst) != Some(false))
}

/// The widths that a match chooses.
pub(super) fn free_widths(rule: &Rule) -> Vec<WidthId> {
    let is_place = |width| {
        rule.nodes.iter().any(|node| node.width == width && matches!(node.kind, NodeKind::Place))
    };
    let is_free = |&id: &WidthId| rule.widths[id].source == WidthSource::Matched && !is_place(id);
    (0..rule.widths.len()).filter(is_free).collect()
}

/// Whether the rule has a value of this width in a float register.
fn may_be_float(rule: &Rule, width: WidthId) -> bool {
    let is_float = |kind: &OperandKind| matches!(kind, OperandKind::Float(_));
    let has_float = |(_, inst): (NodeId, &InstNode)| {
        let (result, operand) = (inst.results.first(), inst.operands.first());
        let (gives, takes) =
            (result == Some(&width), operand.is_some_and(|&it| rule[it].width == width));
        match inst.opcode {
            Opcode::Op(op) => {
                op.shape().gives_float() && gives || op.shape().takes_floats() && takes
            }
            Opcode::Target(instr) => {
                slots(rule, inst, instr).any(|(kind, it)| is_float(kind) && it == width)
            }
            _ => false,
        }
    };
    let says_so = |guard: &Guard| matches!(*guard, Guard::Float(it) if rule[it].width == width);
    rule.guards.iter().any(says_so) || instructions(rule).any(has_float)
}

fn has_floats(rule: &Rule) -> bool {
    free_widths(rule).into_iter().any(|width| may_be_float(rule, width))
}

fn has_source(rule: &Rule, source: WidthSource) -> bool {
    rule.widths.iter().any(|width| width.source == source)
}

/// One target for each way in which the rule can tell targets apart.
pub(super) fn targets(rule: &Rule) -> Vec<&'static Target> {
    let sees_sizes = rule.phase.is_plain() || has_source(rule, WidthSource::Pointer);
    let sees_bytes = instructions(rule).any(|(_, inst)| accesses_memory(inst));
    let mut targets = Target::all().to_vec();
    targets.retain(|target| rule.family.is_none_or(|family| family == target.family()));
    targets.dedup_by_key(|target| {
        (sees_sizes.then_some(target.family()), sees_bytes && target.layout().big_endian)
    });
    targets
}

/// [`WIDTHS`], and those beside a width that the rule fixes or a number that it tests a width with.
pub(super) fn candidate_widths(rule: &Rule) -> Vec<u32> {
    let anywhere = Typing::new(rule, Target::all()[0], &[], 1);
    let is_width = |node: &NodeId| matches!(rule[*node].kind, NodeKind::WidthOf(_));
    let mut named = Vec::new();
    for guard in &rule.guards {
        let Guard::Holds(node) = *guard else { continue };
        let all = parts(rule, [node]);
        let has_constant = all.iter().any(|&part| matches!(rule[part].kind, NodeKind::Constant));
        if all.iter().any(is_width) && !has_constant {
            let closed = all.iter().filter(|&&part| !parts(rule, [part]).iter().any(is_width));
            let values = closed.filter_map(|&part| rule.evaluate(&Concrete, &anywhere, part));
            named.extend(values.map(|bits| bits.saturating_u32()));
        }
    }
    named.extend(rule.widths.iter().filter_map(|width| match width.source {
        WidthSource::Fixed(bits) => Some(bits),
        _ => None,
    }));
    let beside = named.into_iter().flat_map(|bits| bits.saturating_sub(1)..=bits.saturating_add(1));
    let mut widths: BTreeSet<u32> = beside.chain(WIDTHS).collect();
    for (_, inst) in instructions(rule) {
        if let Opcode::Op(Op::Merge | Op::Unmerge) = inst.opcode {
            widths.extend(WIDTHS.map(|bits| bits * inst.operands.len().max(2) as u32));
        }
    }
    widths.range(1..=MAX_WIDTH).copied().collect()
}

/// Whether [`typings`] leaves out some combinations of the widths that it uses.
pub(super) fn is_selection(rule: &Rule) -> bool {
    let count = free_widths(rule).len();
    let sizes: usize = if has_floats(rule) { 4 } else { 2 };
    if rule.phase.is_plain() {
        sizes.saturating_pow(count as u32) > MAX_COMBINATIONS
    } else {
        count > 1
    }
}

/// The typings to prove, narrowest first. Rules on plain bits take their target's sizes.
pub(super) fn typings(rule: &Rule, candidates: &[u32]) -> Vec<Typing> {
    let truths: &[u32] = match rule.phase {
        _ if !has_source(rule, WidthSource::Boolean) => &[32],
        Phase::CombineEarly => &[1],
        Phase::Combine | Phase::Artifact | Phase::Lower => &[1, 32],
        _ => &[32],
    };
    let free = free_widths(rule);
    let mut all = Vec::new();
    for target in targets(rule) {
        let mut sizes = target.isa().sizes.to_vec();
        if has_floats(rule) {
            sizes.extend(target.isa().float_sizes);
            sizes.sort_unstable();
            sizes.dedup();
        }
        let candidates = if rule.phase.is_plain() { &sizes } else { candidates };
        for &truth in truths {
            let typing = |widths: &[u32]| {
                let chosen: Vec<_> = free.iter().copied().zip(widths.iter().copied()).collect();
                Typing::new(rule, target, &chosen, truth)
            };
            let chosen = combinations(free.len(), candidates, has_floats(rule), |it| {
                typing(it).is_possible(rule)
            });
            all.extend(chosen.iter().map(|widths| typing(widths)));
        }
    }
    all.sort_by_cached_key(|typing| {
        let widths = free.iter().map(|&width| typing.widths[width]);
        (widths.clone().max(), widths.sum::<u32>())
    });
    all
}

/// Every combination of the narrowest candidates, of the usual ones and of floats'. Then each width
/// takes each candidate twice more: with the others as narrow as they can be, and as near to it.
fn combinations(
    count: usize,
    candidates: &[u32],
    has_floats: bool,
    is_possible: impl Fn(&[u32]) -> bool,
) -> BTreeSet<Vec<u32>> {
    let affordable = |list: &[u32]| {
        let fits = |length: &usize| length.saturating_pow(count as u32) <= MAX_COMBINATIONS;
        vec![list[..(0..=list.len()).rfind(fits).unwrap_or(0)].to_vec(); count]
    };
    let usual: Vec<u32> = USUAL.into_iter().filter(|bits| candidates.contains(bits)).collect();
    let (narrow, usual) = (affordable(candidates), affordable(&usual));
    let floats: Vec<u32> =
        Format::WIDTHS.into_iter().filter(|it| candidates.contains(it)).collect();
    let floats = if has_floats { affordable(&floats) } else { vec![Vec::new()] };
    let mut chosen: BTreeSet<_> = [&narrow, &usual, &floats]
        .into_iter()
        .flat_map(|lists| product(lists))
        .filter(|it| is_possible(it))
        .collect();
    for &bits in candidates {
        let mut nearest = candidates.to_vec();
        nearest.sort_by_key(|other| other.abs_diff(bits));
        for (index, others) in (0..count).flat_map(|i| [(i, candidates), (i, &nearest)]) {
            let mut lists = vec![others.to_vec(); count];
            lists[index] = vec![bits];
            chosen.extend(product(&lists).take(MAX_ATTEMPTS).find(|it| is_possible(it)));
        }
    }
    chosen
}
