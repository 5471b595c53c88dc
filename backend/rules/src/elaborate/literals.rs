//! Literals other than integers: floats, splats, `undef` and `poison`.

use super::{Context, Draft, Outcome};
use crate::signature::Slot;
use crate::syntax::Tree;
use crate::{NodeId, NodeKind, WidthId};
use lockstep_ir::{Bits, Op};
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, Round, Status};

/// Longer digits take quadratic time to round, and say no more.
const MAX_DIGITS: usize = 200;

impl<'t> Draft<'_, 't> {
    /// `None` if the word is no literal.
    pub(super) fn literal(
        &mut self,
        word: &str,
        tree: &Tree<'t>,
        context: Context,
    ) -> Option<Outcome<NodeId>> {
        let kind = match word {
            "undef" => NodeKind::Undef,
            "poison" => NodeKind::Poison,
            "inf" | "nan" => return Some(self.float(word, tree)),
            _ => return None,
        };
        let width = self.classes.fresh();
        self.classes.get(width).matched = context == Context::Pattern;
        Some(Ok(self.push(kind, width, tree)))
    }

    pub(super) fn float(&mut self, text: &str, tree: &Tree<'t>) -> Outcome<NodeId> {
        let formats = [rounded::<Half>, rounded::<Single>, rounded::<Double>, rounded::<Quad>];
        let formats = Vec::from_iter(formats.iter().filter_map(|round| round(text)));
        if formats.is_empty() {
            return Err(self.error(tree, "no float can hold this number"));
        }
        let width = self.classes.fresh();
        Ok(self.push(NodeKind::Float(formats), width, tree))
    }

    /// Negates a float literal. Any other operator but a test for equality would work on its bits.
    pub(super) fn float_operator(
        &mut self,
        sign: &str,
        operands: &[NodeId],
        tree: &Tree<'t>,
    ) -> Outcome<Option<NodeId>> {
        let literal = operands.iter().find_map(|&it| match &self.nodes[it].kind {
            NodeKind::Float(formats) => Some(formats),
            _ => None,
        });
        match (literal, sign, operands) {
            (None, ..) | (_, "==" | "!=", _) => Ok(None),
            (Some(formats), "-", &[operand]) => {
                let negated = formats.iter().map(|it| it ^ &Bits::signed_min(it.width()));
                let kind = NodeKind::Float(negated.collect());
                Ok(Some(self.push(kind, self.nodes[operand].width, tree)))
            }
            _ => {
                let why = format!("`{sign}` works on integers; for floats, call `fadd` or `fcmp`");
                Err(self.error(tree, why))
            }
        }
    }

    /// Checks that `op` can take the operand if that is a float literal, and puts it in each lane.
    pub(super) fn place_float(
        &mut self,
        node: NodeId,
        op: Option<Op>,
        lane: Option<WidthId>,
        tree: &Tree<'t>,
    ) -> Outcome<NodeId> {
        let (NodeKind::Float(_), Some(op)) = (&self.nodes[node].kind, op) else { return Ok(node) };
        if !op.shape().takes_floats()
            && !matches!(op, Op::Select | Op::Copy | Op::Freeze | Op::Bitcast)
        {
            return Err(self.error(tree, format!("`{}` takes integers, not floats", op.name())));
        }
        lane.map_or(Ok(node), |lane| self.repeated(node, lane, tree))
    }

    /// `splat[lane](value)`
    pub(super) fn splat(
        &mut self,
        lane: &Tree<'t>,
        value: &Tree<'t>,
        tree: &Tree<'t>,
        context: Context,
    ) -> Outcome<NodeId> {
        let lane = self.lane_width(lane)?;
        let node = self.node(value, context, Some(Slot::Reg(lane)))?;
        if !self.nodes[node].kind.is_constant() {
            let why = "a splat is of a constant; for a value, write `broadcast(L, x)`";
            return Err(self.error(value, why));
        }
        self.computed_with.insert(node);
        self.repeated(node, lane, tree)
    }

    fn repeated(&mut self, node: NodeId, lane: WidthId, tree: &Tree<'t>) -> Outcome<NodeId> {
        self.fill(Slot::Imm(lane), node, tree)?;
        let whole = self.classes.fresh();
        Ok(self.push(NodeKind::Splat(node), whole, tree))
    }
}

/// The nearest float of one format, unless the number is too large or too small for it.
fn rounded<F: Float>(text: &str) -> Option<Bits> {
    let float = match text {
        "inf" => F::INFINITY,
        "nan" => F::NAN,
        _ if text.len() > MAX_DIGITS => return None,
        _ => {
            let read = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
            let is_lost = read.status.contains(Status::OVERFLOW)
                || read.value.is_zero() && read.status.contains(Status::INEXACT);
            (!is_lost).then_some(read.value)?
        }
    };
    Some(Bits::from_u128(F::BITS as u32, float.to_bits()))
}
