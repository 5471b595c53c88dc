//! How a match sees registers and constants: as they are, or, on vectors, as one of their lanes.
//!
//! A rule is proved for scalars. If every register that it meets or builds is a vector of as many
//! lanes, and every constant is the same in each, then each lane is an instance of that proof.

use super::Rule;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Function, Inst, Reg, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lanes {
    Scalar,
    Vector(u32),
    /// For a rule that states its lanes, and so sees whole vectors.
    Stated,
}

impl Lanes {
    /// Those of a rule that is rooted at `root`.
    #[inline]
    pub fn of_root(rule: &Rule, function: &Function, root: Inst) -> Lanes {
        match function[root].defs.first() {
            _ if rule.has_lanes => Lanes::Stated,
            Some(&result) if function.is_on_vectors(root) => Lanes::of(function.ty(result)),
            _ => Lanes::Scalar,
        }
    }

    #[inline]
    fn of(ty: Type) -> Lanes {
        if ty.is_vector() { Lanes::Vector(ty.lanes()) } else { Lanes::Scalar }
    }

    /// Whether all of an instruction's registers have these lanes.
    #[inline]
    pub fn fit(self, function: &Function, inst: Inst) -> bool {
        if !matches!(self, Lanes::Vector(_)) {
            return !function.is_on_vectors(inst);
        }
        let mut regs = function[inst].defs.iter().copied().chain(function[inst].uses());
        regs.all(|reg| Lanes::of(function.ty(reg)) == self)
    }

    /// The type of a register whose lanes have type `lane`.
    #[inline]
    pub fn ty(self, lane: Type) -> Type {
        if let Lanes::Vector(count) = self { Type::vector(count, lane) } else { lane }
    }

    /// The constant that has `lane` in every lane.
    #[inline]
    pub fn splat(self, lane: Bits) -> Bits {
        let Lanes::Vector(count) = self else { return lane };
        let (width, mut whole) = (count * lane.width(), lane);
        while whole.width() < width {
            whole = whole.concat(&whole);
        }
        whole.resize(width)
    }

    /// What a constant has in every lane, if that is the same.
    pub fn unsplat(self, whole: &Bits) -> Option<Bits> {
        let Lanes::Vector(count) = self else { return Some(whole.clone()) };
        let lane = whole.resize(whole.width() / count);
        (self.splat(lane.clone()) == *whole).then_some(lane)
    }

    /// What a rule calls the width of `reg`.
    #[inline]
    pub fn width(self, function: &Function, reg: Reg) -> u32 {
        self.seen(function.ty(reg)).width()
    }

    /// What a rule sees of a type.
    #[inline]
    pub fn seen(self, ty: Type) -> Type {
        if let Lanes::Vector(_) = self { ty.lane() } else { ty }
    }
}
