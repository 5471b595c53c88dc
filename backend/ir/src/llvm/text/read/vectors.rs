//! The instructions on vectors, and the vector intrinsics that are read as plainer instructions.

use super::body::BodyReader;
use super::bytes::byte_cast;
use super::calls::Call;
use super::expand::{load, number, operation, poison, splat, store};
use super::{Read, unsupported};
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::{Constant, Inst, InstKind, Type, Value};
use crate::vector::{Mask, VectorOp};
use crate::{Bits, Op, Predicate};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Composite {
    Reverse,
    Splice,
    Extract,
    Insert,
    Interleave,
    Deinterleave,
    Steps,
    ActiveLanes,
    FirstActive,
    LastActive,
    PartialSum,
    Compress,
    /// A reduction that older versions lack, by an operation whose order does not matter.
    Fold(Op),
    /// Also a gather.
    MaskedLoad,
    /// Also a scatter.
    MaskedStore,
}

impl Composite {
    /// Otherwise its instructions make one of its choices, or define what it leaves undefined.
    pub fn is_spelled_exactly(self) -> bool {
        use Composite::*;
        matches!(self, Reverse | Interleave | Deinterleave | Steps | Compress | Fold(_))
    }
}

pub(super) fn named(stem: &str) -> Option<Composite> {
    let stem = stem.strip_prefix("experimental.").unwrap_or(stem);
    Some(match stem.trim_end_matches(|c| matches!(c, '2'..='8')) {
        "vector.reverse" => Composite::Reverse,
        "vector.splice" => Composite::Splice,
        "vector.extract" => Composite::Extract,
        "vector.insert" => Composite::Insert,
        "vector.interleave" => Composite::Interleave,
        "vector.deinterleave" => Composite::Deinterleave,
        "stepvector" => Composite::Steps,
        "get.active.lane.mask" => Composite::ActiveLanes,
        "cttz.elts" => Composite::FirstActive,
        "vector.extract.last.active" => Composite::LastActive,
        "vector.compress" => Composite::Compress,
        "vector.partial.reduce.add" => Composite::PartialSum,
        "vector.reduce.fmaximumnum" => Composite::Fold(Op::MaximumNum),
        "vector.reduce.fminimumnum" => Composite::Fold(Op::MinimumNum),
        "masked.load" | "masked.gather" => Composite::MaskedLoad,
        "masked.store" | "masked.scatter" => Composite::MaskedStore,
        _ => return None,
    })
}

fn mask_of(constant: &Constant) -> Option<Mask> {
    let lane = |lane: &Constant| match lane {
        Constant::Int(bits) => Some(Some(bits.saturating_u32())),
        Constant::Undef(_) | Constant::Poison(_) => Some(None),
        _ => None,
    };
    let ty = constant.ty();
    let lanes = ty.lanes().filter(|_| *ty.lane() == Type::Int(32))? as usize;
    match constant {
        Constant::Aggregate(_, members) => members.iter().map(lane).collect(),
        Constant::Zero(_) => Some(vec![Some(0); lanes].into()),
        _ => Some(vec![lane(constant)?; lanes].into()),
    }
}

/// The vector 0, 1, 2 and so on.
fn steps(lanes: u32, width: u32) -> Value {
    let members = (0..lanes).map(|lane| Constant::Int(Bits::new(width, lane.into())));
    Value::Constant(Constant::Aggregate(vector(lanes, &Type::Int(width)), members.collect()))
}

fn vector(lanes: u32, lane: &Type) -> Type {
    Type::Vector(lanes, Arc::new(lane.clone()))
}

impl BodyReader<'_, '_> {
    pub fn extract_element(&mut self) -> Read<Inst> {
        let (ty, whole) = self.typed_value()?;
        let operands = [whole, self.next_value()?.1];
        Ok(Inst::new(InstKind::Vector(VectorOp::Extract), ty.lane().clone(), operands))
    }

    pub fn insert_element(&mut self) -> Read<Inst> {
        let (ty, whole) = self.typed_value()?;
        let operands = [whole, self.next_value()?.1, self.next_value()?.1];
        Ok(Inst::new(InstKind::Vector(VectorOp::Insert), ty, operands))
    }

    pub fn shuffle_vector(&mut self) -> Read<Inst> {
        let operands = [self.typed_value()?.1, self.next_value()?.1];
        self.comma()?;
        let at = self.reader.tokens.position();
        let mask = mask_of(&self.reader.typed_constant()?);
        let misfit = || self.reader.tokens.error_at(at, "a mask is a vector of i32 constants");
        Ok(self.shuffle(operands, mask.ok_or_else(misfit)?))
    }

    fn shuffle(&self, operands: [Value; 2], mask: Mask) -> Inst {
        let ty = vector(mask.len() as u32, self.type_of(&operands[0]).lane());
        Inst::new(InstKind::Shuffle(mask), ty, operands)
    }

    fn pick(&self, from: &Value, lanes: impl Iterator<Item = u32>) -> Inst {
        self.shuffle([from.clone(), poison(&self.type_of(from))], lanes.map(Some).collect())
    }

    /// LLVM allows a `bitcast` between a pointer and a vector of one.
    pub fn bitcast(&mut self, value: Value, ty: &Type) -> Inst {
        let from = self.type_of(&value);
        match (from.lanes(), ty.lanes()) {
            _ if from == *ty => operation(Op::Copy, ty, [value]),
            _ if let Some(op) = byte_cast(&from, ty).filter(|_| self.reader.has_bytes) => {
                operation(op, ty, [value])
            }
            (None, Some(1)) | (Some(1), None) if [from.lane(), ty.lane()] == [&Type::Ptr; 2] => {
                let only = self.lane(&value, 0);
                self.assemble(ty, vec![only])
            }
            _ => operation(Op::Bitcast, ty, [value]),
        }
    }

    fn lanes_of(&self, call: &Call, ty: &Type) -> Read<u32> {
        ty.lanes().ok_or_else(|| self.misused(call, "vectors"))
    }

    fn first_lanes(&self, call: &Call) -> Read<u32> {
        self.lanes_of(call, call.params.first().map_or(&Type::Void, |first| &first.ty))
    }

    /// A constant from `-below` to `above`.
    fn position(&self, call: &Call, value: &Value, below: u32, above: u32) -> Read<i64> {
        let range = -i64::from(below)..=i64::from(above);
        let position = value.as_int().and_then(Bits::to_i64).filter(|at| range.contains(at));
        position.ok_or_else(|| self.misused(call, "a constant position within the vector"))
    }

    pub fn composite(&mut self, composite: Composite, call: &Call) -> Read<Inst> {
        match composite {
            Composite::Reverse => {
                let [x] = self.exactly(call)?;
                Ok(self.pick(&x, (0..self.first_lanes(call)?).rev()))
            }
            Composite::Splice => {
                let ([x, y, at], lanes) = (self.exactly(call)?, self.first_lanes(call)?);
                let start = self.position(call, &at, lanes, lanes - 1)?.rem_euclid(lanes.into());
                Ok(self.shuffle([x, y], (start as u32..).take(lanes as usize).map(Some).collect()))
            }
            Composite::Extract => {
                let ([x, at], lanes) = (self.exactly(call)?, self.lanes_of(call, &call.result.ty)?);
                let last = self.first_lanes(call)?.saturating_sub(lanes);
                let start = self.position(call, &at, 0, last)? as u32;
                Ok(self.pick(&x, start..start + lanes))
            }
            Composite::Insert => self.insert_part(call),
            Composite::Interleave => self.interleave(call),
            Composite::Deinterleave => self.deinterleave(call),
            Composite::Steps => {
                let ([], ty) = (self.exactly(call)?, &call.result.ty);
                let width = WIDEST_LAYOUT.width(ty.lane());
                Ok(operation(Op::Copy, ty, [steps(self.lanes_of(call, ty)?, width.max(1))]))
            }
            Composite::ActiveLanes => self.active_lanes(call),
            Composite::FirstActive => self.first_active(call),
            Composite::LastActive => self.last_active(call),
            Composite::PartialSum => self.partial_sum(call),
            Composite::Compress => self.compress(call),
            Composite::Fold(op) => {
                let ([x], ty) = (self.exactly(call)?, &call.result.ty);
                let (lanes, first) = (self.first_lanes(call)?, self.lane(&x, 0));
                let total = (1..lanes).fold(first, |total, lane| {
                    let next = self.lane(&x, lane);
                    self.compute(op, ty, [total, next])
                });
                Ok(operation(Op::Copy, ty, [total]))
            }
            Composite::MaskedLoad | Composite::MaskedStore => {
                self.masked(composite == Composite::MaskedStore, call)
            }
        }
    }

    fn insert_part(&mut self, call: &Call) -> Read<Inst> {
        let ([whole, part, at], lanes) = (self.exactly(call)?, self.first_lanes(call)?);
        let count = self.lanes_of(call, &call.params[1].ty)?;
        let room = lanes.checked_sub(count).ok_or_else(|| self.misused(call, "a shorter part"))?;
        let start = self.position(call, &at, 0, room)? as u32;
        let widened = self.emit(self.pick(&part, (0..lanes).map(|lane| lane % count)));
        let source =
            |lane| if (start..start + count).contains(&lane) { lanes + lane - start } else { lane };
        Ok(self.shuffle([whole, widened], (0..lanes).map(source).map(Some).collect()))
    }

    fn interleave(&mut self, call: &Call) -> Read<Inst> {
        let (lanes, ways) = (self.lanes_of(call, &call.result.ty)?, call.arguments.len() as u32);
        if self.first_lanes(call)?.checked_mul(ways) != Some(lanes) {
            return Err(self.misused(call, "as many lanes in its result as in its arguments"));
        }
        let lane = |lane| self.lane(&call.arguments[(lane % ways) as usize], lane / ways);
        let parts = (0..lanes).map(lane).collect();
        Ok(self.assemble(&call.result.ty, parts))
    }

    fn deinterleave(&mut self, call: &Call) -> Read<Inst> {
        let ([x], lanes) = (self.exactly(call)?, self.first_lanes(call)?);
        let ways = call.result.ty.leaf_count() as usize;
        if !(2..=lanes as usize).contains(&ways) {
            return Err(self.misused(call, "a struct of vectors as its result"));
        }
        let parts =
            (0..ways as u32).map(|way| self.emit(self.pick(&x, (way..lanes).step_by(ways))));
        let parts = parts.collect();
        Ok(self.assemble(&call.result.ty, parts))
    }

    /// Lane `i` is true if `base + i`, which does not wrap, is below the count.
    fn active_lanes(&mut self, call: &Call) -> Read<Inst> {
        let ([base, count], lanes) = (self.exactly(call)?, self.lanes_of(call, &call.result.ty)?);
        let ty = &call.params[0].ty;
        let wide = Type::Int(WIDEST_LAYOUT.width(ty).max(32));
        let left = self.compute(Op::USubSat, ty, [count, base]);
        let left = self.resize(left, &wide, [Op::ZExt, Op::Trunc]);
        let single = self.assemble(&vector(1, &wide), vec![left]);
        let single = self.emit(single);
        let left = self.emit(self.pick(&single, (0..lanes).map(|_| 0)));
        let operands = [steps(lanes, WIDEST_LAYOUT.width(&wide)), left];
        Ok(operation(Op::ICmp(Predicate::Ult), &call.result.ty, operands))
    }

    /// The number of the first lane that is not zero. Later lanes may be poison.
    fn first_active(&mut self, call: &Call) -> Read<Inst> {
        let ([x, _], lanes) = (self.exactly(call)?, self.first_lanes(call)?);
        let (ty, from) = (&call.result.ty, &call.params[0].ty);
        let width = ty.int_width().ok_or_else(|| self.misused(call, "an integer result"))?;
        let zero = splat(from, Constant::Int(Bits::zero(WIDEST_LAYOUT.width(from.lane()))));
        let truths = from.with_lane(Type::BOOL);
        let active = self.compute(Op::ICmp(Predicate::Ne), &truths, [x, Value::Constant(zero)]);
        let first = (0..lanes).rev().fold(number(width, lanes), |later, lane| {
            let is_active = self.lane(&active, lane);
            self.compute(Op::Select, ty, [is_active, number(width, lane), later])
        });
        Ok(operation(Op::Copy, ty, [first]))
    }

    fn last_active(&mut self, call: &Call) -> Read<Inst> {
        let ([data, mask, fallback], ty) = (self.exactly(call)?, &call.result.ty);
        let last = (0..self.first_lanes(call)?).fold(fallback, |earlier, lane| {
            let operands = [self.lane(&mask, lane), self.lane(&data, lane), earlier];
            self.compute(Op::Select, ty, operands)
        });
        Ok(operation(Op::Copy, ty, [last]))
    }

    /// The chosen lanes go to the bottom, and those above them are the fallback's.
    fn compress(&mut self, call: &Call) -> Read<Inst> {
        let ([data, mask, mut packed], ty) = (self.exactly(call)?, &call.result.ty);
        let (index, mut next) = (Type::Int(32), number(32, 0));
        for lane in 0..self.first_lanes(call)? {
            let (is_chosen, own) = (self.lane(&mask, lane), self.lane(&data, lane));
            let operands = [packed.clone(), own, next.clone()];
            let with =
                self.emit(Inst::new(InstKind::Vector(VectorOp::Insert), ty.clone(), operands));
            packed = self.compute(Op::Select, ty, [is_chosen.clone(), with, packed]);
            let step = self.compute(Op::ZExt, &index, [is_chosen]);
            next = self.compute(Op::Add, &index, [next, step]);
        }
        Ok(operation(Op::Copy, ty, [packed]))
    }

    /// Which lanes are added to which is left open, so long as the total is kept.
    fn partial_sum(&mut self, call: &Call) -> Read<Inst> {
        let ([start, terms], lanes) = (self.exactly(call)?, self.first_lanes(call)?);
        let starts = (0..self.lanes_of(call, &call.params[1].ty)?).step_by(lanes as usize);
        let sum = starts.fold(start, |sum, first| {
            let part = self.emit(self.pick(&terms, first..first + lanes));
            self.compute(Op::Add, &call.result.ty, [sum, part])
        });
        Ok(operation(Op::Copy, &call.result.ty, [sum]))
    }

    /// A lane that is off goes to a stack slot instead, so that no branch is needed.
    fn masked(&mut self, is_store: bool, call: &Call) -> Read<Inst> {
        // Before LLVM 22, the alignment was an argument.
        let (address, mask, data) = match (&call.arguments[..], is_store) {
            ([address, mask, data] | [address, _, mask, data], false)
            | ([data, address, mask] | [data, address, _, mask], true) => (address, mask, data),
            _ => return Err(self.misused(call, "three arguments")),
        };
        let ty = self.type_of(data);
        let (lanes, lane_type) = (self.lanes_of(call, &ty)?, ty.lane());
        if WIDEST_LAYOUT.size(lane_type) * 8 != WIDEST_LAYOUT.width(lane_type).into() {
            return unsupported("masked accesses to lanes that are not whole bytes");
        }
        let (spare, mut loaded) = (self.temporary(lane_type), Vec::new());
        self.emit(store(Value::Constant(Constant::zero(lane_type)), spare.clone(), None));
        for lane in 0..lanes {
            let own = match self.type_of(address) {
                Type::Vector(..) => self.lane(address, lane),
                _ => {
                    let kind = InstKind::GetElementPtr(lane_type.clone());
                    self.emit(Inst::new(kind, Type::Ptr, [address.clone(), number(32, lane)]))
                }
            };
            let is_on = self.lane(mask, lane);
            let place = self.compute(Op::Select, &Type::Ptr, [is_on, own, spare.clone()]);
            if !is_store {
                loaded.push(self.emit(load(lane_type, place, Some(1))));
                continue;
            }
            let inst = store(self.lane(data, lane), place, Some(1));
            if lane + 1 == lanes {
                return Ok(inst);
            }
            self.emit(inst);
        }
        let loaded = self.assemble(&ty, loaded);
        Ok(operation(Op::Select, &ty, [mask.clone(), self.emit(loaded), data.clone()]))
    }
}
