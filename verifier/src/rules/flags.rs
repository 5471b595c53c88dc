//! A pattern also matches instructions with flags that it does not list.
//!
//! Such a flag mostly adds poison that reaches the root, where it excuses any result. It can break a
//! rule only if that poison may stop on the way or make the replacement undefined, or if it frees the
//! sign of a zero. Unless it does that, or its poison meets a `freeze` or makes a guard hold, it changes
//! nothing but poison: some one flag is then to blame for new poison, since the others only excuse more.

use super::typing::{instructions, label, parts};
use lockstep_codegen::rules::{Guard, InstNode, NodeId, NodeKind, Rule};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Flags, Op};

/// Of so many flags, every set is proved.
const MOST_TOGETHER: usize = 6;

type Flag = (NodeId, (Flags, &'static str));

/// The rule with further flags in its pattern, in each way that a proof of it does not cover. The
/// truth says whether those are all the ways.
pub(super) fn variants(rule: &Rule) -> (Vec<Rule>, bool) {
    let flags = unlisted(rule);
    let watched = parts(rule, watchers(rule));
    let interact = flags.iter().any(|it| it.1.0 == Flags::NSZ || watched.contains(&it.0));
    if !interact || flags.len() > MOST_TOGETHER {
        return (flags.iter().map(|&it| with_flags(rule, [it])).collect(), !interact);
    }
    let members =
        |set: u32| (0..).zip(&flags).filter(move |it| set >> it.0 & 1 == 1).map(|it| *it.1);
    ((1..1 << flags.len()).map(|set| with_flags(rule, members(set))).collect(), true)
}

/// The nodes at which poison can turn into something else: other bits, or a fact that is vacuous.
fn watchers(rule: &Rule) -> impl Iterator<Item = NodeId> {
    let freezes = instructions(rule).filter(|it| it.1.opcode == Op::Freeze.into());
    freezes.map(|it| it.0).chain(rule.guards.iter().flat_map(Guard::subjects))
}

fn unlisted(rule: &Rule) -> Vec<Flag> {
    if rule.phase.is_plain() {
        return Vec::new();
    }
    let seen = parts(rule, rule.results.iter().copied().chain(watchers(rule)));
    let (is_excused, mut flags) = (poison_is_excused(rule), Vec::new());
    for (node, inst) in instructions(rule).filter(|it| it.0 < rule.root && seen.contains(&it.0)) {
        let Opcode::Op(op) = inst.opcode else { continue };
        // To LLVM `nsz` frees the operands' signs, and `fabs` looks at none.
        let matters = |flag| if flag == Flags::NSZ { op != Op::FAbs } else { !is_excused[node] };
        let all = Flags::KEYWORDS
            .into_iter()
            .filter(|it| (op.allowed_flags() - inst.flags).contains(it.0));
        flags.extend(all.filter(|it| matters(it.0)).map(|it| (node, it)));
    }
    flags
}

fn with_flags(rule: &Rule, flags: impl IntoIterator<Item = Flag>) -> Rule {
    let mut variant = rule.clone();
    for (node, (flag, word)) in flags {
        variant.nodes[node].name = format!("{} (with `{word}` too)", label(&variant, node));
        if let NodeKind::Inst(inst) = &mut variant.nodes[node].kind {
            inst.flags |= flag;
        }
    }
    variant
}

/// For each node of the pattern, whether the rule surely holds when that is poison.
fn poison_is_excused(rule: &Rule) -> Vec<bool> {
    let is_defined = |(node, inst): (NodeId, &InstNode)| match inst.opcode {
        Opcode::Op(op) => node <= rule.root || !op.is_division(),
        opcode => node < rule.root || opcode == Opcode::Constant,
    };
    let mut reaches = vec![false; rule.root + 1];
    reaches[rule.root] = !rule.has_lanes && instructions(rule).all(is_defined);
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
