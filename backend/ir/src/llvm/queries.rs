//! Questions about constants, instructions and aliases that several parts ask.

use super::{Alias, Constant, Global, Inst, InstKind, Type};
use crate::Bits;

impl Constant {
    /// Zero of any type, in the form that the reader gives it.
    pub fn zero(ty: &Type) -> Constant {
        match ty {
            Type::Int(width) => Constant::Int(Bits::zero(*width)),
            Type::Float(kind) => Constant::Float(*kind, Bits::zero(kind.width())),
            _ => Constant::Zero(ty.clone()),
        }
    }

    /// The integer that it is, or that all its lanes are.
    pub fn uniform_int(&self) -> Option<Bits> {
        match self {
            Constant::Int(bits) => Some(bits.clone()),
            Constant::Zero(Type::Vector(_, lane)) => lane.int_width().map(Bits::zero),
            Constant::Aggregate(Type::Vector(..), lanes) => {
                lanes.first().filter(|&first| lanes.iter().all(|lane| lane == first))?.uniform_int()
            }
            _ => None,
        }
    }
}

impl Inst {
    /// The predicate of `fcmp`, or the classes of `is.fpclass`.
    pub(crate) fn immediate(&self) -> Option<&Bits> {
        let has_one = matches!(self.kind, InstKind::Op(op) if op.shape().has_immediate());
        self.operands.last().filter(|_| has_one)?.as_int()
    }
}

impl Alias {
    /// The symbol that it points into, if its target is that, or that with constant indices.
    pub fn base(&self) -> Option<Global> {
        let operands = match &self.target {
            Constant::Expr(address) if matches!(address.kind, InstKind::GetElementPtr(_)) => {
                &address.operands[..]
            }
            other => std::slice::from_ref(other),
        };
        let [Constant::Global(base), indices @ ..] = operands else { return None };
        indices.iter().all(|index| matches!(index, Constant::Int(_))).then_some(*base)
    }
}
