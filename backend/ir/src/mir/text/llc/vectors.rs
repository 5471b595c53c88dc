//! The opcodes that only move bits or lanes about, and those that sum up a vector.

use super::values::Importer;
use crate::mir::check::MAX_REGISTER_WIDTH;
use crate::mir::text::builder::Lanes;
use crate::mir::text::syntax::Argument;
use crate::mir::text::{Gap, Read, unmodelled};
use crate::mir::{InstData, Reg};
use crate::vector::VectorOp;
use crate::{Bits, Op, Predicate};

impl Importer<'_, '_> {
    /// Whether the line was one of these.
    pub fn rearrangement(&mut self) -> Read<bool> {
        let name = self.line.opcode;
        if name == "COPY" {
            self.note_copy();
        }
        let lanes = match name {
            "COPY" if self.line.arguments.len() == 2 => {
                let part = self.copied()?;
                return self.define_whole(0, part).map(|()| true);
            }
            "COPY" if self.copies_other_width()? => {
                let (value, width) = (self.whole(0)?, self.result_type(0)?.width());
                let value = self.resize(value, width, Op::AnyExt);
                return self.define_whole(0, value).map(|()| true);
            }
            "COPY" | "G_BITCAST" | "G_MERGE_VALUES" | "G_CONCAT_VECTORS" | "G_BUILD_VECTOR"
            | "G_UNMERGE_VALUES" => {
                return self.regroup_results().map(|()| true);
            }
            "G_BUILD_VECTOR_TRUNC" | "G_DUP" => {
                let ty = self.result_type(0)?;
                let count = if name == "G_DUP" { 1 } else { ty.lanes() as usize };
                let given = (0..count).map(|it| self.scalar(it)).collect::<Read<Lanes>>()?;
                let lanes = given.into_iter().cycle().take(ty.lanes() as usize);
                lanes.map(|lane| self.resize(lane, ty.lane().width(), Op::AnyExt)).collect()
            }
            "G_EXTRACT" => self.extract_bits()?,
            "G_INSERT" => self.insert_bits()?,
            "G_EXTRACT_VECTOR_ELT" => {
                let (lanes, index) = (self.lanes(0)?, self.scalar(1)?);
                let chosen = match self.known_index(index, &lanes) {
                    Some(number) => lanes[number],
                    None => {
                        let beyond = self.out_of_range(self.width(lanes[0]));
                        let lanes = lanes.into_iter().enumerate();
                        lanes.fold(beyond, |rest, (number, lane)| {
                            self.if_index(index, number, lane, rest)
                        })
                    }
                };
                vec![self.resize(chosen, self.result_type(0)?.width(), Op::AnyExt)]
            }
            "G_INSERT_VECTOR_ELT" => self.insert_lane()?,
            "G_SHUFFLE_VECTOR" => match self.argument(2)? {
                Argument::Mask(mask) => {
                    self.shuffle(mask.iter().map(|it| it.map(|it| it as usize)))?
                }
                _ => return Err(self.wrong_operand(2, "a mask")),
            },
            _ if self.is_aarch64()
                && let Some(lanes) = self.aarch64_vector()? =>
            {
                lanes
            }
            _ => match self.reduction(name)? {
                Some(lanes) => lanes,
                None => return Ok(false),
            },
        };
        self.define(0, lanes).map(|()| true)
    }

    /// llc takes a copy from a physical register of another size, as its tests have it.
    fn copies_other_width(&self) -> Read<bool> {
        match self
            .line
            .uses()
            .next()
            .filter(|it| self.has_nested_registers() && it.name.starts_with('$'))
        {
            Some(source) => Ok(self.describe(source.name)?.width != self.result_type(0)?.width()),
            None => Ok(false),
        }
    }

    /// Sums and products of floats depend on the order, which is open. So each is an unknown function.
    fn reduction(&mut self, name: &str) -> Read<Option<Lanes>> {
        let is_it = |row: &&(Op, &str, &str)| row.2 == name;
        let Some(&(op, _, name)) = VectorOp::REDUCTIONS.iter().find(is_it) else { return Ok(None) };
        let lanes = self.lanes(0)?;
        let total = match op {
            _ if name.contains("SEQ") => return Ok(None),
            Op::FAdd | Op::FMul => self.unknown_function(name, &lanes, self.width(lanes[0])),
            _ => self.reduce(op, &lanes),
        };
        Ok(Some(vec![self.resize(total, self.result_type(0)?.width(), Op::AnyExt)]))
    }

    /// Reads the first operand, if it names this intrinsic.
    pub fn is_intrinsic(&self, wanted: &str) -> bool {
        let first = self.line.arguments.first();
        let found = first
            .filter(|it| matches!(it.peek(), Argument::Word("intrinsic", name) if *name == wanted));
        found.map(|it| it.take()).is_some()
    }

    /// The lanes of the first `count` operands, of which there is at least one.
    fn all_lanes(&mut self, count: usize) -> Read<Lanes> {
        let operands = 0..self.line.arguments.len().clamp(1, count);
        Ok(operands.map(|index| self.lanes(index)).collect::<Read<Vec<_>>>()?.concat())
    }

    /// The operands' bits, side by side, are those of the results.
    fn regroup_results(&mut self) -> Read<()> {
        let (ty, given) = (self.result_type(0)?, self.all_lanes(usize::MAX)?);
        let lanes = self.regroup(&given, ty.lane().width())?;
        if lanes.len() != self.line.defs.len() * ty.lanes() as usize {
            return Err(self.invalid("the results are not as wide as the operands"));
        }
        let mut results = lanes.chunks(ty.lanes() as usize).enumerate();
        results.try_for_each(|(index, lanes)| self.define(index, lanes.to_vec()))
    }

    /// The same bits in lanes of another width. Poison spreads no further than it must.
    pub fn regroup(&mut self, lanes: &[Reg], width: u32) -> Read<Lanes> {
        let from = self.width(lanes[0]);
        let total = lanes.len() as u64 * u64::from(from);
        if !total.is_multiple_of(width.into()) || lanes.iter().any(|&it| self.width(it) != from) {
            return Err(self.invalid("the results are not as wide as the operands"));
        }
        if width > MAX_REGISTER_WIDTH {
            return unmodelled(Gap::WideVector);
        }
        let (unit, mut units) = (num_integer::gcd(from, width), Lanes::new());
        for &lane in lanes {
            if unit == from {
                units.push(lane);
            } else {
                let parts = Lanes::from_iter((0..from / unit).map(|_| self.fresh(unit)));
                self.put(InstData::new(Op::Unmerge, &parts, [lane.into()]));
                units.extend(parts);
            }
        }
        let merge = |parts: &[Reg]| match parts {
            [only] => *only,
            _ => self.convert(Op::Merge, width, parts),
        };
        Ok(units.chunks((width / unit) as usize).map(merge).collect())
    }

    /// An operand's lanes as one number.
    pub fn whole(&mut self, index: usize) -> Read<Reg> {
        self.lanes(index).and_then(|lanes| self.joined(&lanes))
    }

    pub fn joined(&mut self, lanes: &[Reg]) -> Read<Reg> {
        Ok(self.regroup(lanes, lanes.len() as u32 * self.width(lanes[0]))?[0])
    }

    fn extract_bits(&mut self) -> Read<Lanes> {
        let (ty, whole, low) = (self.result_type(0)?, self.whole(0)?, self.immediate(1)?);
        self.require_within(whole, low, ty.width())?;
        let lowered = self.apply_number(Op::LShr, whole, low.into());
        let part = self.resize(lowered, ty.width(), Op::ZExt);
        self.regroup(&[part], ty.lane().width())
    }

    fn insert_bits(&mut self) -> Read<Lanes> {
        let (whole, part, low) = (self.whole(0)?, self.whole(1)?, self.immediate(2)?);
        self.require_within(whole, low, self.width(part))?;
        let width = self.width(whole);
        let mask = self.constant(!&Bits::low_mask(width, self.width(part)).shl(low));
        let (kept, part) =
            (self.apply(Op::And, &[whole, mask]), self.resize(part, width, Op::ZExt));
        let raised = self.apply_number(Op::Shl, part, low.into());
        let result = self.apply(Op::Or, &[kept, raised]);
        self.regroup(&[result], self.result_type(0)?.lane().width())
    }

    fn require_within(&self, whole: Reg, low: u32, width: u32) -> Read<()> {
        match low.saturating_add(width) <= self.width(whole) {
            true => Ok(()),
            false => Err(self.invalid("the part does not lie within the whole")),
        }
    }

    /// The lane that `index` names, if it is a constant and there is one.
    fn known_index(&self, index: Reg, lanes: &[Reg]) -> Option<usize> {
        let number = self.function.constant(index)?.saturating_u32() as usize;
        (number < lanes.len()).then_some(number)
    }

    fn insert_lane(&mut self) -> Read<Lanes> {
        let (mut lanes, new, index) = (self.lanes(0)?, self.scalar(1)?, self.scalar(2)?);
        let width = self.width(lanes[0]);
        let new = self.resize(new, width, Op::AnyExt);
        if let Some(number) = self.known_index(index, &lanes) {
            lanes[number] = new;
            return Ok(lanes);
        }
        let last = self.constant(Bits::new(self.width(index), lanes.len() as u64 - 1));
        let is_inside = self.convert(Op::ICmp(Predicate::Ule), 1, &[index, last]);
        let lane = |(number, old)| {
            let (lane, beyond) = (self.if_index(index, number, new, old), self.out_of_range(width));
            self.convert(Op::Select, width, &[is_inside, lane, beyond])
        };
        Ok(lanes.into_iter().enumerate().map(lane).collect())
    }

    fn if_index(&mut self, index: Reg, number: usize, then: Reg, otherwise: Reg) -> Reg {
        let number = self.constant(Bits::new(self.width(index), number as u64));
        let is_it = self.convert(Op::ICmp(Predicate::Eq), 1, &[index, number]);
        self.convert(Op::Select, self.width(then), &[is_it, then, otherwise])
    }

    pub fn shuffle(&mut self, mask: impl Iterator<Item = Option<usize>>) -> Read<Lanes> {
        let sources = self.all_lanes(2)?;
        let lane = |source: Option<usize>| match source {
            Some(source) => {
                sources.get(source).copied().ok_or_else(|| self.invalid("there is no such lane"))
            }
            None => Ok(self.undefined(self.width(sources[0]))),
        };
        mask.map(lane).collect()
    }

    pub fn reduce(&mut self, op: Op, lanes: &[Reg]) -> Reg {
        lanes[1..].iter().fold(lanes[0], |total, &lane| self.apply(op, &[total, lane]))
    }
}
