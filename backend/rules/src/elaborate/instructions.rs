//! Instructions, to be matched, built, or folded where their operands are all constants.

use super::{Context, Draft, Outcome};
use crate::opcodes::PREDICATES;
use crate::signature::{Slot, signature};
use crate::syntax::{Form, Tree};
use crate::{Guard, InstNode, NodeId, NodeKind, WidthId, amount_of};
use lockstep_ir::mir::{Opcode, Packed};
use lockstep_ir::{Flags, Op, Predicate, Shape};

/// The fast-math flags that let a result differ in ways that have no exact meaning.
const LICENCES: [&str; 5] = ["reassoc", "arcp", "contract", "afn", "fast"];

impl<'t> Draft<'_, 't> {
    pub(super) fn instruction(
        &mut self,
        opcode: Opcode,
        flag_names: &[&str],
        bits: Option<&Tree<'t>>,
        arguments: &[Tree<'t>],
        tree: &Tree<'t>,
        context: Context,
    ) -> Outcome<NodeId> {
        let op = if let Opcode::Op(op) = opcode { Some(op) } else { None };
        let flags = self.flags(op, flag_names, tree, context)?;
        let accesses = matches!(opcode, Opcode::Load(_) | Opcode::Store);
        let lane = self.lane(opcode, bits.filter(|_| !accesses), tree, context)?;
        let bits = bits.filter(|_| accesses);
        let compares = matches!(op, Some(Op::ICmp(_)));
        let signature = signature(opcode, arguments.len(), self.isa, lane, &mut self.classes);
        let predicate = compares.then(|| Slot::Imm(self.classes.named(8, PREDICATES)));
        let mut slots: Vec<Slot> = predicate.into_iter().chain(signature.operands).collect();
        if slots.len() != arguments.len() {
            return Err(self.error(
                tree,
                format!("this instruction takes {} operands, not {}", slots.len(), arguments.len()),
            ));
        }
        let mut operands = Vec::new();
        for (index, (slot, argument)) in slots.iter_mut().zip(arguments).enumerate() {
            let node = match op.and_then(amount_of) == Some(index) {
                true => self.amount(slot, argument, context)?,
                false => self.node(argument, context, Some(*slot))?,
            };
            let node = self.place_float(node, op, lane, argument)?;
            self.fill(*slot, node, argument)?;
            operands.push(node);
        }
        let width = signature.results.first().copied().unwrap_or_else(|| self.classes.fixed(1));
        let constant =
            lane.is_none() && operands.iter().all(|&node| self.nodes[node].kind.is_constant());
        let predicate = compares.then(|| operands.remove(0));
        if context == Context::Pattern {
            let widths = slots.iter().filter_map(|slot| {
                if let Slot::Reg(w) | Slot::Imm(w) = slot { Some(w) } else { None }
            });
            widths
                .chain(&signature.results)
                .chain(&lane)
                .for_each(|&width| self.classes.get(width).matched = true);
        } else if let Some(op) =
            op.filter(|&op| constant && signature.results.len() == 1 && folds(op))
        {
            return Ok(self.fold(op, predicate, operands, width, tree));
        } else if context == Context::Constant {
            return Err(self.error(tree, "only constants can be computed here"));
        }
        let accessed = if opcode == Opcode::Store { self.nodes[operands[0]].width } else { width };
        let bits = match bits {
            Some(bits) => {
                let slot = Slot::Imm(self.classes.fixed(32));
                let node = self.node(bits, context, Some(slot))?;
                self.fill(slot, node, bits).map(|()| Some(node))?
            }
            None => accesses.then(|| self.push_number(NodeKind::WidthOf(accessed), tree)),
        };
        Ok(self.push(
            NodeKind::Inst(InstNode {
                opcode,
                predicate,
                flags,
                operands,
                results: signature.results,
                bits,
                lane,
            }),
            width,
            tree,
        ))
    }

    fn flags(
        &mut self,
        op: Option<Op>,
        names: &[&str],
        tree: &Tree<'t>,
        context: Context,
    ) -> Outcome<Flags> {
        let (allowed, mut flags) = (op.map_or(Flags::empty(), Op::allowed_flags), Flags::empty());
        for &name in names {
            if LICENCES.contains(&name) && allowed.contains(Flags::NSZ) {
                if context != Context::Pattern {
                    let why = format!("`{name}` is not modelled, so only a pattern may ask for it");
                    return Err(self.error(tree, why));
                }
                self.guards.push(Guard::Licence(name.into()));
                flags |= if name == "fast" { allowed } else { Flags::empty() };
                continue;
            }
            let flag = Flags::from_keyword(name).filter(|&flag| allowed.contains(flag));
            flags |= flag.ok_or_else(|| {
                self.error(tree, format!("this instruction has no flag `{name}`"))
            })?;
        }
        if context == Context::Constant && !flags.is_empty() {
            return Err(self.error(tree, "a flag tests nothing in a guard or a constant"));
        }
        Ok(flags)
    }

    /// The width of the lanes, which stands in brackets.
    fn lane(
        &mut self,
        opcode: Opcode,
        given: Option<&Tree<'t>>,
        tree: &Tree<'t>,
        context: Context,
    ) -> Outcome<Option<WidthId>> {
        let needs_lanes = matches!(opcode, Opcode::Vector(_)) || opcode.unpacked().1.is_some();
        let Some(given) = given else {
            let advice = "this works on vectors: give the width of its lanes in brackets";
            return if needs_lanes { Err(self.error(tree, advice)) } else { Ok(None) };
        };
        if !needs_lanes && Packed::new(opcode, 1).is_none() || context == Context::Constant {
            return Err(self.error(given, "this has neither lanes nor the size of an access"));
        }
        self.lane_width(given).map(Some)
    }

    /// A definition's parameter stands for the width that it is given.
    pub(super) fn lane_width(&mut self, tree: &Tree<'t>) -> Outcome<WidthId> {
        let Form::Word(word) = tree.form else { return self.width(tree) };
        let Some(argument) = self.frames.last().and_then(|it| it.get(word)).cloned() else {
            return self.width(tree);
        };
        let frame = self.frames.pop();
        let width = self.lane_width(&argument);
        self.frames.extend(frame);
        width
    }

    fn fold(
        &mut self,
        op: Op,
        predicate: Option<NodeId>,
        operands: Vec<NodeId>,
        width: WidthId,
        tree: &Tree<'_>,
    ) -> NodeId {
        let Some(predicate) = predicate else {
            let op = if matches!(op, Op::Trunc | Op::AnyExt) { Op::ZExt } else { op };
            return self.push(NodeKind::Fold(op, operands), width, tree);
        };
        let each = Predicate::ALL
            .map(|each| self.push(NodeKind::Fold(Op::ICmp(each), operands.clone()), width, tree));
        self.push(NodeKind::Pick(predicate, each.to_vec()), width, tree)
    }
}

fn folds(op: Op) -> bool {
    !matches!(op.shape(), Shape::Merge | Shape::Offset | Shape::Convert)
}
