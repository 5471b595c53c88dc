//! The closed vocabulary of guards.

use super::{Context, Draft, Outcome};
use crate::signature::Slot;
use crate::syntax::{Form, Tree};
use crate::{Guard, NodeId, NodeKind};
use lockstep_ir::mir::Reach;
use lockstep_ir::{Bits, Op};

const REACHES: [(&str, Reach); 4] = [
    ("internal", Reach::Internal),
    ("near", Reach::Near),
    ("far", Reach::Far),
    ("thread_local", Reach::ThreadLocal),
];

impl<'t> Draft<'_, 't> {
    pub(super) fn guard(&mut self, tree: &Tree<'t>) -> Outcome<()> {
        self.spend(tree)?;
        let (name, arguments): (&str, &[Tree<'t>]) = match &tree.form {
            Form::Operator("&&", sides) => {
                return sides.iter().try_for_each(|side| self.guard(side));
            }
            Form::Call { name, flags, bits: None, arguments } if flags.is_empty() => {
                (name, arguments)
            }
            Form::Word(name) => (name, &[]),
            _ => ("", &[]),
        };
        if self.definitions.contains_key(name) {
            return self.expand(name, arguments, tree, Self::guard);
        }
        let guard = match (name, arguments) {
            ("legal", []) => Guard::Legal,
            ("aligned", []) => Guard::Aligned,
            ("one_use", [value]) => Guard::OneUse(self.register(value)?),
            ("unused", [value]) => Guard::Unused(self.register(value)?),
            ("variable", [value]) => Guard::Variable(self.register(value)?),
            ("float", [value]) => Guard::Float(self.register(value)?),
            (_, [symbol]) if let Some(&(_, reach)) = REACHES.iter().find(|it| it.0 == name) => {
                let node = self.node(symbol, Context::Constant, None)?;
                self.fill(Slot::Place, node, symbol)?;
                Guard::Reach(node, reach)
            }
            ("not_poison", [value]) => Guard::NotPoison(self.register(value)?),
            ("not_fpclass", [value, classes]) => self.not_class(value, classes)?,
            ("sign_bits", [value, count]) => {
                Guard::SignBits(self.register(value)?, self.constant(count)?)
            }
            ("zeros" | "ones" | "disjoint", [value, other]) => {
                let a = self.register(value)?;
                let b =
                    if name == "disjoint" { self.register(other)? } else { self.constant(other)? };
                self.unify(self.nodes[a].width, self.nodes[b].width, other)?;
                match name {
                    "zeros" => Guard::Zeros(a, b),
                    "ones" => Guard::Ones(a, b),
                    _ => Guard::Disjoint(a, b),
                }
            }
            _ => Guard::Holds(self.constant(tree)?),
        };
        self.guards.push(guard);
        Ok(())
    }

    fn not_class(&mut self, value: &Tree<'t>, classes: &Tree<'t>) -> Outcome<Guard> {
        let (mask, ten) = (self.constant(classes)?, self.classes.fixed(10));
        self.fill(Slot::Imm(ten), mask, classes)?;
        let node = self.node(value, Context::Constant, None)?;
        if !self.nodes[node].kind.is_constant() {
            return Ok(Guard::NotClass(self.register(value)?, mask));
        }
        let truth = self.classes.fixed(1);
        let is_in = self.push(NodeKind::Fold(Op::IsFpClass, vec![node, mask]), truth, value);
        let one = self.push(NodeKind::Number(Bits::new(2, 1)), truth, value);
        Ok(Guard::Holds(self.push(NodeKind::Fold(Op::Xor, vec![is_in, one]), truth, value)))
    }

    fn register(&mut self, tree: &Tree<'t>) -> Outcome<NodeId> {
        let node = self.node(tree, Context::Constant, None)?;
        match self.nodes[node].kind {
            NodeKind::Value | NodeKind::Result(..) => Ok(node),
            NodeKind::Inst(ref inst) if !inst.results.is_empty() => Ok(node),
            NodeKind::Constant => {
                let name = &self.nodes[node].name;
                let why = format!(
                    "`{name}` is a constant, since it starts with a capital; this guard is on a \
                     value that the pattern names, and not a constant"
                );
                Err(self.error(tree, why))
            }
            _ => {
                Err(self
                    .error(tree, "this must be a value that the pattern names, and not a constant"))
            }
        }
    }
}
