//! The value of a rule's computed constants, in any domain.

use super::{MAX_RULE_WIDTH, Magic, NodeId, NodeKind, Rule, WidthId, WidthSource};
use lockstep_ir::semantics::{Format, Val, compare, evaluate};
use lockstep_ir::{Binary, Bits, Domain, Flags, Op, Shape};
use smallvec::SmallVec;

/// What a match, or a prover, has chosen for a rule's unknowns.
pub trait Bindings<D: Domain> {
    /// The value of a [`NodeKind::Constant`].
    fn constant(&self, node: NodeId) -> Option<D::Value>;
    /// A width whose source is `Matched`, `Boolean` or `Pointer`.
    fn width(&self, width: WidthId) -> Option<u32>;
    /// The number that `value` is, if it is one.
    fn known(&self, value: &D::Value) -> Option<Bits>;
}

impl Rule {
    /// `None` if it is not known, or is not a width that a value can have.
    #[inline]
    pub fn width<D: Domain>(
        &self,
        d: &D,
        bindings: &impl Bindings<D>,
        width: WidthId,
    ) -> Option<u32> {
        let bits = match self.widths[width].source {
            WidthSource::Fixed(bits) => bits,
            WidthSource::Computed(node) => {
                bindings.known(&self.evaluate(d, bindings, node)?)?.saturating_u32()
            }
            WidthSource::Matched | WidthSource::Boolean | WidthSource::Pointer => {
                bindings.width(width)?
            }
        };
        (1..=MAX_RULE_WIDTH).contains(&bits).then_some(bits)
    }

    /// The value of a constant node. With `None` the rule does not apply, unless that came from
    /// [`Bindings::known`] in a symbolic domain.
    pub fn evaluate<D: Domain>(
        &self,
        d: &D,
        bindings: &impl Bindings<D>,
        node: NodeId,
    ) -> Option<D::Value> {
        let value = |node: NodeId| self.evaluate(d, bindings, node);
        let width = || self.width(d, bindings, self[node].width);
        Some(match &self[node].kind {
            NodeKind::Constant => bindings.constant(node)?,
            NodeKind::Number(bits) => d.constant(bits.resize_signed(width()?)),
            NodeKind::Float(formats) => {
                let width = width()?;
                d.constant(formats.iter().find(|bits| bits.width() == width)?.clone())
            }
            NodeKind::Splat(lane) => {
                let (lane, width) = (value(*lane)?, width()?);
                (width % d.width(&lane) == 0).then_some(())?;
                (1..width / d.width(&lane)).fold(lane.clone(), |low, _| d.concat(&lane, &low))
            }
            NodeKind::WidthOf(of) => d.number(width()?, self.width(d, bindings, *of)?.into()),
            NodeKind::Fold(Op::ZExt, operands) => d.resize(&value(operands[0])?, width()?),
            NodeKind::Fold(Op::SExt, operands) => d.resize_signed(&value(operands[0])?, width()?),
            NodeKind::Fold(Op::ICmp(predicate), operands) => d.resize(
                &compare(d, *predicate, &value(operands[0])?, &value(operands[1])?),
                width()?,
            ),
            NodeKind::Fold(op, operands)
                if let Some(primitive) = primitive(*op)
                    && self[operands[0]].width == self[operands[1]].width =>
            {
                d.binary(primitive, &value(operands[0])?, &value(operands[1])?)
            }
            NodeKind::Fold(op, operands) => {
                let operands: Option<SmallVec<[_; 3]>> =
                    operands.iter().map(|&n| Some(Val::defined(d, value(n)?))).collect();
                let (operands, width) = (operands?, width()?);
                if *op == Op::BSwap && width % 16 != 0 || op.shape() == Shape::Compare && width < 2
                {
                    return None;
                }
                if !formats_exist(op.shape(), d.width(&operands[0].bits), width) {
                    return None;
                }
                evaluate(d, *op, Flags::empty(), &operands, &[width]).results.swap_remove(0).bits
            }
            NodeKind::Pick(index, choices) => {
                let index = value(*index)?;
                if let Some(known) = bindings.known(&index) {
                    return value(
                        choices[(known.saturating_u32() as usize).min(choices.len() - 1)],
                    );
                }
                let index = d.resize(&index, d.width(&index).max(16));
                // A choice that has no value stops the rule only where it is picked.
                let valued = (0..).zip(choices).filter_map(|(at, &it)| Some((at, value(it)?)));
                let mut valued = Vec::from_iter(valued);
                let last = valued.pop()?.1;
                valued.iter().fold(last, |rest, (number, choice)| {
                    d.ite(&d.eq(&index, &d.number(d.width(&index), *number)), choice, &rest)
                })
            }
            NodeKind::Magic(magic, argument) => {
                d.constant(magic.of(&bindings.known(&value(*argument)?)?))
            }
            NodeKind::Value
            | NodeKind::Place
            | NodeKind::Inst(_)
            | NodeKind::Result(..)
            | NodeKind::Undef
            | NodeKind::Poison => return None,
        })
    }
}

/// The primitive that gives the bits of `op`, for the operators that most guards are made of.
fn primitive(op: Op) -> Option<Binary> {
    Some(match op {
        Op::Add => Binary::Add,
        Op::Sub => Binary::Sub,
        Op::And => Binary::And,
        Op::Or => Binary::Or,
        Op::Xor => Binary::Xor,
        Op::Shl => Binary::Shl,
        Op::LShr => Binary::LShr,
        _ => return None,
    })
}

fn formats_exist(shape: Shape, from: u32, to: u32) -> bool {
    let exists = |width| Format::WIDTHS.contains(&width);
    (!shape.takes_floats() || exists(from)) && (!shape.gives_float() || exists(to))
}

impl Magic {
    fn of(self, divisor: &Bits) -> Bits {
        let width = divisor.width();
        let unsigned = || multiplier(divisor, width);
        let signed = || multiplier(&divisor.abs(), width - 1);
        match self {
            Magic::Unsigned => unsigned().0.resize(width),
            Magic::UnsignedShift => Bits::new(width, unsigned().1.into()),
            Magic::UnsignedCarry => Bits::new(width, unsigned().0.bit(width).into()),
            Magic::Signed => signed().0.resize(width),
            Magic::SignedShift => Bits::new(width, signed().1.into()),
            // Each of Newton's steps doubles the number of right bits.
            Magic::Inverse => (0..=width.ilog2())
                .fold(divisor.clone(), |x, _| &x * &(&Bits::new(width, 2) - &(divisor * &x))),
        }
    }
}

/// The least `shift`, and `m`, such that `x / divisor` is `x * m >> (width + shift)` for every `x` of
/// `precision` bits. By Granlund and Montgomery's bound that holds when `m * divisor` exceeds
/// `2^(width + shift)` by at most `2^(width + shift - precision)`.
fn multiplier(divisor: &Bits, precision: u32) -> (Bits, u32) {
    let width = divisor.width();
    let roomy = 2 * width + 2;
    let divisor = divisor.resize(roomy);
    let candidate = |shift: u32| {
        let power = Bits::power_of_two(roomy, width + shift);
        let m = &power.udiv(&divisor) + &Bits::new(roomy, 1);
        let excess = &(&m * &divisor) - &power;
        (!Bits::power_of_two(roomy, width + shift - precision).ult(&excess)).then_some((m, shift))
    };
    (0..=width).find_map(candidate).unwrap_or((Bits::zero(roomy), 0))
}
