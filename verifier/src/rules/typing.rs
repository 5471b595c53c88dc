//! The targets and widths that a rule can meet.

use crate::Named;
use lockstep_codegen::Target;
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Phase, Rule, WidthId, WidthSource,
};
use lockstep_ir::mir::{Counts, Instr, Isa, Opcode, OperandKind, Width};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, Concrete, Op, Shape};
use std::collections::BTreeSet;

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

    /// The same widths for `to`, which has the pattern of this typing's rule `from`.
    pub fn adapted(&self, from: &Rule, to: &Rule) -> Typing {
        let free = Vec::from_iter(free_widths(to).into_iter().map(|it| (it, self.widths[it])));
        let truth = from.widths.iter().position(|it| it.source == WidthSource::Boolean);
        Typing::new(to, self.target, &free, truth.map_or(truth_widths(to)[0], |it| self.widths[it]))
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

    pub fn combination(&self, free: &[WidthId]) -> Vec<u32> {
        free.iter().map(|&width| self.widths[width]).collect()
    }

    pub fn describe(&self, rule: &Rule) -> Vec<Named> {
        let pairs = width_names(rule).into_iter().zip(self.combination(&free_widths(rule)));
        pairs.map(|(name, bits)| Named { name, value: bits.to_string() }).collect()
    }

    /// False only if the rule cannot apply at these widths, whatever its constants are.
    pub fn is_possible(&self, rule: &Rule) -> bool {
        let fails = |guard: &Guard| match *guard {
            Guard::Holds(node) => rule.evaluate(&Concrete, self, node).is_some_and(|x| x.is_zero()),
            _ => false,
        };
        let is_held = |width: WidthId| {
            self.target.isa().sizes.contains(&self.widths[width]) || may_be_float(rule, width)
        };
        (!rule.phase.is_plain() || rule.has_lanes || free_widths(rule).into_iter().all(is_held))
            && is_well_typed(rule, self.target, |width| self.resolve(rule, width))
            && !rule.guards.iter().any(fails)
    }
}

/// What the rule calls each free width, or else whose it is.
pub(super) fn width_names(rule: &Rule) -> Vec<String> {
    let name = |width: WidthId| {
        let has_it = |&node: &NodeId| rule[node].width == width;
        let gives_it = |(node, inst): (NodeId, &InstNode)| {
            let index = inst.results.iter().position(|&it| it == width)?;
            Some(format!("{}.{index}", label(rule, node)))
        };
        let owners = (0..=rule.root).filter(has_it);
        let first = owners.min_by_key(|&it| rule[it].name.is_empty()).map(|it| label(rule, it));
        match &rule.widths[width].name[..] {
            "" => {
                let owner = first.or_else(|| instructions(rule).find_map(gives_it));
                format!("width({})", owner.unwrap_or("_".into()))
            }
            name => name.into(),
        }
    };
    free_widths(rule).into_iter().map(name).collect()
}

/// What the rule calls a node, or else what it is.
pub(super) fn label(rule: &Rule, node: NodeId) -> String {
    match &rule[node].kind {
        _ if !rule[node].name.is_empty() => rule[node].name.clone(),
        NodeKind::Inst(InstNode { opcode: Opcode::Op(op), .. }) => op.name().into(),
        NodeKind::Inst(inst) => inst.opcode.name().into(),
        NodeKind::Result(inst, index) => format!("{}.{index}", label(rule, *inst)),
        NodeKind::Undef => "undef".into(),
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
    row.defs.iter().chain(row.operands).zip(widths_of(rule, inst))
}

/// The opcode with its lanes, if it has such a form. The outer `None` says that their width is not known.
pub(super) fn opcode_at(
    isa: &Isa,
    inst: &InstNode,
    width: impl Fn(WidthId) -> Option<u32>,
) -> Option<Option<Opcode>> {
    inst.lane.map_or(Some(Some(inst.opcode)), |lane| Some(inst.opcode.with_lane(isa, width(lane)?)))
}

/// Those of the results, and then of the operands.
pub(super) fn widths_of<'a>(rule: &'a Rule, inst: &'a InstNode) -> impl Iterator<Item = WidthId> {
    inst.results.iter().copied().chain(inst.operands.iter().map(|&operand| rule[operand].width))
}

/// Checks what width inference leaves open, on every instruction whose widths are known.
pub(super) fn is_well_typed(
    rule: &Rule,
    target: &Target,
    width: impl Fn(WidthId) -> Option<u32>,
) -> bool {
    let isa = target.isa();
    let fits = |node: NodeId, inst: &InstNode| match opcode_at(isa, inst, &width)? {
        None => Some(false),
        Some(Opcode::Packed(packed)) => {
            let widths = widths_of(rule, inst).map(&width).collect::<Option<Counts>>()?;
            let is_plain = rule.phase.is_plain();
            Some(if is_plain {
                packed.is_held(isa, &widths)
            } else {
                packed.counts(&widths).is_some()
            })
        }
        Some(Opcode::Op(op)) => {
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
        Some(Opcode::Target(instr)) => {
            let sized =
                slots(rule, inst, instr).find(|(kind, _)| kind.width() == Some(Width::Size));
            let size = sized.map_or(Some(isa.layout.pointer_width), |it| width(it.1))?;
            Some(instr.size_at(isa, size).is_some())
        }
        _ => None,
    };
    // What only an unused `let` holds is never built.
    let is_built = |node| node <= rule.root || parts(rule, rule.results.clone()).contains(&node);
    instructions(rule).all(|(node, inst)| fits(node, inst) != Some(false) || !is_built(node))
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

pub(super) fn has_floats(rule: &Rule) -> bool {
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

/// The widths that a truth value may have which only the replacement has.
pub(super) fn truth_widths(rule: &Rule) -> &'static [u32] {
    match rule.phase {
        _ if !has_source(rule, WidthSource::Boolean) => &[32],
        Phase::CombineEarly => &[1],
        Phase::Combine | Phase::Artifact | Phase::Lower => &[1, 32],
        _ => &[32],
    }
}
