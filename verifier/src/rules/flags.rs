//! A pattern also matches instructions with flags that it does not list.
//!
//! Such a flag mostly adds poison that reaches the root, where it excuses everything. It can break a
//! rule only if that poison may stop on the way, or if it frees the sign of a zero. Some one flag is
//! then to blame for new poison, since the others only excuse more.

use super::typing::{instructions, label, parts};
use lockstep_codegen::rules::{Guard, InstNode, NodeId, NodeKind, Rule};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Flags, Op};

/// The rule with further flags in its pattern, in each way that a proof of it does not cover.
pub(super) fn variants(rule: &Rule) -> Vec<Rule> {
    if rule.phase.is_plain() {
        return Vec::new();
    }
    let matched = || instructions(rule).filter(|it| it.0 <= rule.root);
    let freezes = matched().filter(|it| it.1.opcode == Op::Freeze.into()).map(|it| it.0);
    let subjects = rule.guards.iter().flat_map(Guard::subjects);
    let seen = parts(rule, rule.results.iter().copied().chain(subjects).chain(freezes));
    let poisons_root = poisons_root(rule);
    let (mut choices, mut zeros) = (Vec::new(), Vec::new());
    for (node, inst) in matched().filter(|it| it.0 < rule.root && seen.contains(&it.0)) {
        let Opcode::Op(op) = inst.opcode else { continue };
        for flag in Flags::KEYWORDS
            .into_iter()
            .filter(|it| (op.allowed_flags() - inst.flags).contains(it.0))
        {
            if flag.0 == Flags::NSZ {
                // To LLVM it frees the operands' signs, and `fabs` looks at none.
                zeros.extend((op != Op::FAbs).then_some((node, flag)));
            } else if !poisons_root[node] {
                choices.push(vec![(node, flag)]);
            }
        }
    }
    choices.extend((!zeros.is_empty()).then_some(zeros));
    choices.iter().map(|it| with_flags(rule, it)).collect()
}

fn with_flags(rule: &Rule, flags: &[(NodeId, (Flags, &str))]) -> Rule {
    let mut variant = rule.clone();
    for &(node, (flag, word)) in flags {
        variant.nodes[node].name = format!("{} (if it has `{word}` too)", label(rule, node));
        if let NodeKind::Inst(inst) = &mut variant.nodes[node].kind {
            inst.flags |= flag;
        }
    }
    variant
}

/// For each node of the pattern, whether the rule surely holds when that is poison. Poison in a
/// value stands for it, unless a guard rules that out.
fn poisons_root(rule: &Rule) -> Vec<bool> {
    let mut reaches = vec![false; rule.root + 1];
    reaches[rule.root] =
        !rule.has_lanes && !rule.guards.iter().any(|it| matches!(it, Guard::NotPoison(_)));
    for node in (0..=rule.root).rev() {
        let operands = match &rule[node].kind {
            _ if !reaches[node] => &[][..],
            NodeKind::Result(inst, _) => std::slice::from_ref(inst),
            NodeKind::Inst(InstNode { opcode: Opcode::Op(Op::Freeze), .. }) => &[],
            NodeKind::Inst(InstNode { opcode: Opcode::Op(Op::Select), operands, .. }) => {
                &operands[..1]
            }
            NodeKind::Inst(inst) => &inst.operands,
            _ => &[],
        };
        operands.iter().for_each(|&it| reaches[it] = true);
    }
    reaches
}
