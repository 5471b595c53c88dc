//! A rule's pattern as a list of tests, with all that does not depend on the input worked out.

use super::{Guard, InstNode, NodeId, NodeKind, Phase, Rule, WidthId, WidthSource};
use lockstep_ir::mir::Opcode;
use lockstep_rules::opcodes::{accesses_memory, key};

pub(super) struct Plan {
    pub rule: Rule,
    /// The root, and then each instruction after one that uses it.
    pub insts: Vec<InstTest>,
    /// What is known of each width beforehand, or zero.
    pub widths: Vec<u32>,
    /// The widths that the target or the rule's constants decide.
    pub derived_widths: Vec<WidthId>,
    /// The constants that the pattern computes, which are compared once all else is known.
    pub computed: Vec<NodeId>,
    /// The symbolic constants that no test meets, and that so have no value.
    pub unmet: Vec<NodeId>,
    /// The pattern's load or store.
    pub access: Option<NodeId>,
    /// Whether all that it builds must be legal as it stands.
    pub must_be_legal: bool,
}

pub(super) struct InstTest {
    pub node: NodeId,
    pub pattern: InstNode,
    pub commutes: bool,
    pub predicate: Option<OperandTest>,
    pub bits: Option<OperandTest>,
    pub operands: Vec<OperandTest>,
}

#[derive(Clone, Copy)]
pub(super) struct OperandTest {
    pub node: NodeId,
    pub width: WidthId,
    /// Whether an earlier test has met the node, so that this one must meet the same.
    pub is_repeat: bool,
    pub wanted: Wanted,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Value,
    /// This result of an instruction whose opcode has this key. The node is the instruction's.
    Result {
        index: usize,
        key: usize,
    },
    Number,
    /// Any other constant.
    Constant,
    /// A vector with this node in each lane, which an earlier test may have met.
    Splat {
        lane: NodeId,
        is_repeat: bool,
    },
    Place,
    /// Undef and poison have become zero before any rule runs.
    Nothing,
}

impl Plan {
    pub fn new(rule: Rule) -> Plan {
        let (mut is_met, mut computed) = (vec![false; rule.root + 1], Vec::new());
        let (mut insts, mut pending) = (Vec::new(), vec![rule.root]);
        while let Some(node) = pending.pop() {
            let pattern = rule[node].kind.as_inst().expect("only instructions are pending").clone();
            let mut test = |&node: &NodeId| operand(&rule, node, &mut is_met, &mut computed);
            let (predicate, bits) =
                (pattern.predicate.as_ref().map(&mut test), pattern.bits.as_ref().map(&mut test));
            let operands = Vec::from_iter(pattern.operands.iter().map(test));
            let is_new =
                |it: &&OperandTest| matches!(it.wanted, Wanted::Result { .. }) && !it.is_repeat;
            pending.extend(operands.iter().rev().filter(is_new).map(|it| it.node));
            let commutes = match pattern.opcode {
                Opcode::Op(op) => op.commuted().is_some(),
                Opcode::Target(instr) => instr.commutative,
                _ => false,
            };
            insts.push(InstTest { node, pattern, commutes, predicate, bits, operands });
        }
        let sources = || rule.widths.iter().map(|it| it.source);
        let is_derived = |it| !matches!(it, WidthSource::Matched | WidthSource::Fixed(_));
        let mut derived_widths =
            Vec::from_iter(sources().enumerate().filter(|it| is_derived(it.1)).map(|it| it.0));
        derived_widths
            .sort_by_key(|&it| matches!(rule.widths[it].source, WidthSource::Computed(_)));
        let accesses = insts.iter().filter(|it| accesses_memory(it.pattern.opcode));
        Plan {
            widths: sources()
                .map(|it| if let WidthSource::Fixed(bits) = it { bits } else { 0 })
                .collect(),
            derived_widths,
            computed,
            unmet: (0..rule.root)
                .filter(|&it| !is_met[it] && rule[it].kind == NodeKind::Constant)
                .collect(),
            access: accesses.map(|it| it.node).min(),
            must_be_legal: rule.phase == Phase::CombinePlain || rule.guards.contains(&Guard::Legal),
            insts,
            rule,
        }
    }
}

fn operand(
    rule: &Rule,
    node: NodeId,
    is_met: &mut [bool],
    computed: &mut Vec<NodeId>,
) -> OperandTest {
    let ((node, index), width) = (rule.result_of(node), rule[node].width);
    let wanted = match &rule[node].kind {
        NodeKind::Value => Wanted::Value,
        NodeKind::Inst(inst) => Wanted::Result { index, key: key(inst.opcode) },
        NodeKind::Number(_) => Wanted::Number,
        NodeKind::Place => Wanted::Place,
        NodeKind::Undef | NodeKind::Poison => Wanted::Nothing,
        &NodeKind::Splat(lane) => {
            Wanted::Splat { lane, is_repeat: operand(rule, lane, is_met, computed).is_repeat }
        }
        _ => Wanted::Constant,
    };
    let is_repeat = std::mem::replace(&mut is_met[node], true);
    let is_constant = matches!(wanted, Wanted::Constant | Wanted::Splat { .. });
    if is_constant && !is_repeat && rule[node].kind != NodeKind::Constant {
        computed.push(node);
    }
    OperandTest { node, width, is_repeat, wanted }
}
