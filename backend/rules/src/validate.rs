//! Finishes a rule: resolves its last names, numbers its widths, and refuses what could never be
//! applied safely.

use super::elaborate::Draft;
use super::{Guard, Node, NodeId, NodeKind, Phase, Rule, WidthId, WidthSource};
use crate::opcodes::accesses_memory;
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Diagnostic};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Fills in the nodes, widths, guards and results of `rule`.
pub(super) fn finish(mut draft: Draft<'_, '_>, mut rule: Rule) -> Result<Rule, Diagnostic> {
    resolve_words(&mut draft)?;
    let mut numbers = FxHashMap::<WidthId, WidthId>::default();
    for (node, span) in draft.nodes.iter_mut().zip(&draft.spans) {
        for width in widths_of(node) {
            let unknown = || {
                Diagnostic::new(
                    span.clone(),
                    "nothing tells this value's width; give it, as in `zext(x):32`",
                )
            };
            let resolved = draft.classes.resolve(*width).ok_or_else(unknown)?;
            *width = *numbers.entry(draft.classes.find(*width)).or_insert_with(|| {
                rule.widths.push(resolved);
                rule.widths.len() - 1
            });
        }
    }
    let rule = Rule {
        has_lanes: draft
            .nodes
            .iter()
            .any(|it| it.kind.as_inst().is_some_and(|it| it.lane.is_some())),
        nodes: draft.nodes,
        root: draft.root,
        guards: draft.guards,
        results: draft.results,
        ..rule
    };
    let checks = [check_widths, check_opcodes, check_memory, check_branch, check_undef];
    match checks.iter().find_map(|check| check(&rule).err()) {
        Some((node, message)) => Err(Diagnostic::new(draft.spans[node].clone(), message)),
        None => Ok(rule),
    }
}

fn resolve_words(draft: &mut Draft<'_, '_>) -> Result<(), Diagnostic> {
    for &id in &draft.loose_words {
        let node = &mut draft.nodes[id];
        let names = draft.classes.get(node.width).names.unwrap_or_default();
        node.kind = if let Some(&width) = draft.width_names.get(node.name.as_str()) {
            NodeKind::WidthOf(width)
        } else if let Some(index) = names.iter().position(|name| *name == node.name) {
            NodeKind::Number(Bits::new(16, index as u64))
        } else {
            let choices = if names.is_empty() {
                "the pattern does not name it".to_owned()
            } else {
                format!("expected one of {}", names.join(", "))
            };
            return Err(Diagnostic::new(
                draft.spans[id].clone(),
                format!("`{}` is unknown here: {choices}", node.name),
            ));
        };
    }
    Ok(())
}

fn widths_of(node: &mut Node) -> impl Iterator<Item = &mut WidthId> {
    let (others, lane) = match &mut node.kind {
        NodeKind::Inst(inst) => (&mut inst.results[..], inst.lane.as_mut()),
        NodeKind::WidthOf(width) => (std::slice::from_mut(width), None),
        _ => (&mut [][..], None),
    };
    std::iter::once(&mut node.width).chain(others).chain(lane)
}

type Complaint = (NodeId, &'static str);

/// Evaluation must end, and soon: computed widths rest on no computed width, and sharing through
/// `let` does not multiply the work beyond reason.
fn check_widths(rule: &Rule) -> Result<(), Complaint> {
    let computed = |width: WidthId| {
        if let WidthSource::Computed(node) = rule.widths[width].source { Some(node) } else { None }
    };
    for node in (0..rule.widths.len()).filter_map(computed) {
        let circular = |&part: &NodeId| {
            computed(rule[part].width).is_some()
                || matches!(rule[part].kind, NodeKind::WidthOf(of) if computed(of).is_some())
        };
        if rule.reachable(&[node], |_| true).iter().any(circular) {
            return Err((node, "a computed width cannot rest on another"));
        }
    }
    let mut sizes: Vec<usize> = Vec::new();
    for (id, node) in rule.nodes.iter().enumerate() {
        let operands = match &node.kind {
            NodeKind::Fold(_, operands) | NodeKind::Pick(_, operands) => &operands[..],
            _ => &[],
        };
        let first = if let NodeKind::Pick(first, _)
        | NodeKind::Magic(_, first)
        | NodeKind::Splat(first) = node.kind
        {
            sizes[first]
        } else {
            0
        };
        sizes.push(1 + first + operands.iter().map(|&operand| sizes[operand]).sum::<usize>());
        if sizes[id] > 10_000 {
            return Err((id, "this constant is too large to compute"));
        }
    }
    Ok(())
}

fn insts(rule: &Rule) -> impl Iterator<Item = (NodeId, Opcode)> + '_ {
    rule.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.kind.as_inst()?.opcode)))
}

fn check_opcodes(rule: &Rule) -> Result<(), Complaint> {
    let plain = matches!(rule.phase, Phase::Select | Phase::Peephole);
    if let Some((id, _)) =
        insts(rule).find(|(_, opcode)| !plain && matches!(opcode, Opcode::Target(_)))
    {
        return Err((id, "a target's instruction belongs in a `select` or `peephole` section"));
    }
    if insts(rule).filter(|&(id, _)| id <= rule.root).count() > 16 {
        return Err((rule.root, "a pattern may have 16 instructions at most"));
    }
    if rule.reachable(&rule.results, |node| node > rule.root).contains(&rule.root) {
        return Err((rule.root, "a replacement cannot use the instruction that it replaces"));
    }
    Ok(())
}

/// What is computed from `undef` is computed again at each use, so those uses must be few.
fn check_undef(rule: &Rule) -> Result<(), Complaint> {
    let is_literal = |node: &Node| matches!(node.kind, NodeKind::Undef | NodeKind::Poison);
    let Some(first) = rule.nodes.iter().position(is_literal) else { return Ok(()) };
    if rule.phase.is_plain() {
        return Err((first, "this section works on plain bits, where nothing is undef or poison"));
    }
    let is_undef = rule.undef_nodes();
    if let Some(node) = rule.guards.iter().flat_map(Guard::subjects).find(|&it| is_undef[it]) {
        return Err((node, "a guard can know nothing of a value that rests on `undef`"));
    }
    let mut sizes: Vec<usize> = Vec::new();
    for (id, node) in rule.nodes.iter().enumerate() {
        sizes.push(match &node.kind {
            _ if !is_undef[id] => 0,
            NodeKind::Inst(inst) => 1 + inst.operands.iter().map(|&it| sizes[it]).sum::<usize>(),
            NodeKind::Result(inst, _) => sizes[*inst],
            _ => 1,
        });
        if sizes[id] > 64 {
            return Err((id, "this uses `undef` too many times"));
        }
    }
    Ok(())
}

fn check_memory(rule: &Rule) -> Result<(), Complaint> {
    let accesses = insts(rule).filter(|&(_, opcode)| accesses_memory(opcode)).map(|(id, _)| id);
    let (matched, built): (Vec<NodeId>, Vec<NodeId>) = accesses.partition(|&id| id <= rule.root);
    let Some(&first) = built.first() else { return Ok(()) };
    let [matched] = matched[..] else {
        return Err((first, "a rule that builds an access must match exactly one"));
    };
    let available = rule.reachable(&[matched], |_| true);
    let needed = rule.reachable(&built, |node| node > rule.root);
    let late = |&node: &NodeId| {
        node <= rule.root
            && !rule[node].kind.is_constant()
            && (node == matched || !available.contains(&node))
    };
    if needed.iter().any(late) {
        return Err((
            first,
            "a built access takes the matched one's place, so it can use only what that one uses",
        ));
    }
    Ok(())
}

/// A rule leaves the edges of the graph alone, so that no phi needs to change.
fn check_branch(rule: &Rule) -> Result<(), Complaint> {
    let edges = |node: NodeId| {
        let inst = rule[node].kind.as_inst().filter(|inst| inst.opcode.is_terminator())?;
        Some(
            inst.operands
                .iter()
                .copied()
                .filter(|&node| matches!(rule[node].kind, NodeKind::Place))
                .collect::<BTreeSet<_>>(),
        )
    };
    let stray = insts(rule).find(|&(id, _)| {
        id != rule.root
            && id != rule.results[0]
            && rule[id].kind.as_inst().is_some_and(|inst| inst.results.is_empty())
    });
    match stray {
        Some((id, _)) => Err((
            id,
            "an instruction with no result must be the whole pattern or the whole replacement",
        )),
        None if edges(rule.root) != edges(rule.results[0]) => {
            Err((rule.results[0], "a branch must be replaced by a branch to the same blocks"))
        }
        None => Ok(()),
    }
}
