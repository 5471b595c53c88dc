//! Operators and functions on constants.

use super::{Context, Draft, Outcome};
use crate::signature::Slot;
use crate::syntax::{Form, Tree};
use crate::{Magic, NodeId, NodeKind, WidthSource};
use lockstep_ir::{Bits, Op, Predicate};

const MAGIC: [(&str, Magic); 6] = [
    ("umagic", Magic::Unsigned),
    ("umagic_shift", Magic::UnsignedShift),
    ("umagic_carry", Magic::UnsignedCarry),
    ("smagic", Magic::Signed),
    ("smagic_shift", Magic::SignedShift),
    ("inverse", Magic::Inverse),
];
const OPERATORS: [(&str, Op); 18] = [
    ("+", Op::Add),
    ("-", Op::Sub),
    ("*", Op::Mul),
    ("/", Op::UDiv),
    ("%", Op::URem),
    ("&", Op::And),
    ("|", Op::Or),
    ("^", Op::Xor),
    ("<<", Op::Shl),
    (">>", Op::LShr),
    ("&&", Op::And),
    ("||", Op::Or),
    ("==", Op::ICmp(Predicate::Eq)),
    ("!=", Op::ICmp(Predicate::Ne)),
    ("<", Op::ICmp(Predicate::Ult)),
    ("<=", Op::ICmp(Predicate::Ule)),
    (">", Op::ICmp(Predicate::Ugt)),
    (">=", Op::ICmp(Predicate::Uge)),
];

impl<'t> Draft<'_, 't> {
    pub(super) fn operator(
        &mut self,
        sign: &str,
        trees: &[Tree<'t>],
        tree: &Tree<'t>,
    ) -> Outcome<NodeId> {
        let mut operands =
            trees.iter().map(|tree| self.constant(tree)).collect::<Outcome<Vec<_>>>()?;
        if let Some(negated) = self.float_operator(sign, &operands, tree)? {
            return Ok(negated);
        }
        let mut op =
            OPERATORS.iter().find(|(known, _)| *known == sign).map_or(Op::Xor, |(_, op)| *op);
        if let [operand] = operands[..] {
            if let (NodeKind::Number(bits), "-", true) =
                (&self.nodes[operand].kind, sign, matches!(trees[0].form, Form::Number(_)))
            {
                self.nodes[operand].kind = NodeKind::Number(-bits);
                return Ok(operand);
            }
            let first = Bits::from_i64(1, if sign == "~" { -1 } else { 0 });
            operands.insert(0, self.push_number(NodeKind::Number(first), tree));
            op = if sign == "!" { Op::ICmp(Predicate::Eq) } else { op };
        }
        let mut width = self.nodes[operands[0]].width;
        self.unify(width, self.nodes[operands[1]].width, tree)?;
        if matches!(op, Op::ICmp(_)) {
            width = self.classes.with_fallback(WidthSource::Fixed(1));
        }
        Ok(self.push(NodeKind::Fold(op, operands), width, tree))
    }

    /// A call of anything but an instruction.
    pub(super) fn function(
        &mut self,
        name: &str,
        arguments: &[Tree<'t>],
        tree: &Tree<'t>,
        context: Context,
        slot: Option<Slot>,
    ) -> Outcome<NodeId> {
        if self.definitions.contains_key(name) {
            return self
                .expand(name, arguments, tree, |draft, body| draft.node(body, context, slot));
        }
        match (name, arguments, MAGIC.iter().find(|(known, _)| *known == name)) {
            ("width", [value], _) => {
                let of = self.node(value, Context::Constant, None)?;
                Ok(self.push_number(NodeKind::WidthOf(self.nodes[of].width), tree))
            }
            ("amount", [_], _) => {
                Err(self.error(tree, "`amount` stands only as the amount of a shift or a rotation"))
            }
            ("pick", [index, choices @ ..], _) if !choices.is_empty() => {
                let (index, width) = (self.constant(index)?, self.classes.fresh());
                let nodes = choices
                    .iter()
                    .map(|choice| self.constant(choice))
                    .collect::<Outcome<Vec<_>>>()?;
                nodes
                    .iter()
                    .zip(choices)
                    .try_for_each(|(&node, choice)| self.fill(Slot::Imm(width), node, choice))?;
                Ok(self.push(NodeKind::Pick(index, nodes), width, tree))
            }
            (_, [argument], Some((_, magic))) => {
                let argument = self.constant(argument)?;
                Ok(self.push(NodeKind::Magic(*magic, argument), self.nodes[argument].width, tree))
            }
            _ => Err(self.error(
                tree,
                format!(
                    "there is no instruction or function `{name}` with {} operands",
                    arguments.len()
                ),
            )),
        }
    }
}
