//! Takes a vector's parts through its glue, and joins new ones.

use super::is_join;
use crate::editor::{Build, Editor, Regs};
use lockstep_ir::Bits;
use lockstep_ir::mir::{Opcode, Reg, Type};
use lockstep_ir::vector::VectorOp;

/// Where a lane comes from.
#[derive(Clone, PartialEq)]
pub(super) enum Source {
    /// It does not matter.
    Any,
    Constant(Bits),
    Scalar(Reg),
    /// A lane of a vector that a register holds.
    Lane(Reg, u32),
}

impl Editor<'_> {
    pub(super) fn longest_vector(&self) -> u32 {
        self.isa.vector_sizes.last().copied().unwrap_or(0)
    }

    /// The width of each part of a vector of `bits` bits.
    pub(super) fn part_width(&self, bits: u32) -> u32 {
        let fitting = self.isa.vector_sizes.iter().copied().find(|&it| it >= bits);
        fitting.unwrap_or(self.longest_vector())
    }

    /// How many lanes each part of a vector has.
    pub(super) fn part_lanes(&self, ty: Type) -> u32 {
        self.part_width(ty.width()) / ty.lane().width()
    }

    /// `None` if the lane's definition is yet to be legalized.
    pub(super) fn trace(&mut self, mut vector: Reg, mut lane: u32) -> Option<Source> {
        loop {
            let (ty, def) = (self.ty(vector), self.def(vector));
            if let Some(bits) = self.constant(vector) {
                let width = ty.lane().width();
                return Some(Source::Constant(bits.extract(lane * width, width)));
            } else if self.isa.holds(ty) {
                return Some(Source::Lane(vector, lane));
            } else if self[def].opcode == Opcode::Vector(VectorOp::Build) {
                let scalar = self.look(vector).reg(lane as usize);
                return Some(self.scalar_source(scalar));
            }
            is_join(self, def).then_some(())?;
            let lanes = self.ty(self[def].reg(0)).lanes();
            (vector, lane) = (self.look(vector).reg((lane / lanes) as usize), lane % lanes);
        }
    }

    pub(super) fn scalar_source(&self, scalar: Reg) -> Source {
        self.constant(scalar).cloned().map_or(Source::Scalar(scalar), Source::Constant)
    }

    /// The parts of `count` lanes each. The last has lanes that do not matter.
    pub(super) fn parts(&mut self, vector: Reg, count: u32) -> Regs {
        let firsts = (0..self.ty(vector).lanes()).step_by(count as usize);
        firsts.map(|first| self.part(vector, first, count)).collect()
    }

    /// `count` lanes from `first` on.
    pub(super) fn part(&mut self, vector: Reg, first: u32, count: u32) -> Reg {
        let ty = self.ty(vector);
        let mask = (first..first + count).map(|lane| (lane < ty.lanes()).then_some(lane));
        let source =
            |lane: Option<u32>| lane.map_or(Some(Source::Any), |it| self.trace(vector, it));
        let part = Type::vector(count, ty.lane());
        match mask.clone().map(source).collect::<Option<Vec<_>>>() {
            Some(sources) if self.isa.holds(part) => self.gather(part, &sources),
            _ => self.shuffle([vector; 2], mask),
        }
    }

    /// A vector of type `ty` with the first lanes of `parts`, which are all of one type.
    pub(super) fn join(&mut self, ty: Type, parts: &[Reg]) -> Reg {
        let mut parts = Regs::from_slice(parts);
        while parts.len() > 2 {
            let lanes = 2 * self.ty(parts[0]).lanes();
            let both = |it: &[Reg]| self.shuffle([it[0], it[it.len() - 1]], (0..lanes).map(Some));
            parts = parts.chunks(2).map(both).collect();
        }
        match parts[..] {
            [only] if self.ty(only) == ty => only,
            _ => self.shuffle([parts[0], parts[parts.len() - 1]], (0..ty.lanes()).map(Some)),
        }
    }

    /// The constant with the constant lanes among `sources`, and zeros elsewhere.
    pub(super) fn constant_lanes(&mut self, ty: Type, sources: &[Source]) -> Reg {
        let lane = |source: &Source| match source {
            Source::Constant(bits) => bits.clone(),
            _ => Bits::zero(ty.lane().width()),
        };
        let bits = sources.iter().map(lane).reduce(|low, high| high.concat(&low));
        self.typed_bits(ty, bits.expect("a vector has a lane").resize(ty.width()))
    }

    /// The vector with these lanes, of a type that a register holds.
    pub(super) fn gather(&mut self, ty: Type, sources: &[Source]) -> Reg {
        if sources.iter().any(|it| matches!(it, Source::Scalar(_))) {
            return self.gather_scalars(ty, sources);
        }
        let constants = self.constant_lanes(ty, sources);
        let placed = (0..).zip(sources).map(|(lane, source)| match *source {
            Source::Lane(vector, from) => Some((vector, from)),
            Source::Constant(_) => Some((constants, lane)),
            _ => None,
        });
        let (mut lanes, mut vectors) = (Vec::from_iter(placed), Regs::new());
        for &(vector, _) in lanes.iter().flatten() {
            vectors.extend((!vectors.contains(&vector)).then_some(vector));
        }
        let is_in_place = (0..).zip(&lanes).all(|(lane, it)| it.is_none_or(|it| it.1 == lane));
        match vectors[..] {
            [] => return constants,
            [only] if is_in_place && self.ty(only) == ty => return only,
            _ => {}
        }
        let is_alike = vectors.iter().all(|&it| self.ty(it) == self.ty(vectors[0]));
        let long = self.longest_vector() / ty.lane().width();
        if vectors.len() > 2 || !is_alike {
            for vector in &mut vectors {
                let new = self.lengthened(*vector, long);
                lanes.iter_mut().flatten().filter(|it| it.0 == *vector).for_each(|it| it.0 = new);
                *vector = new;
            }
        }
        // Each shuffle but the last puts the lanes of one more vector in their places.
        let mut pair = [vectors[0], vectors[usize::from(vectors.len() > 1)]];
        for &next in vectors.iter().skip(2) {
            let so_far = self.shuffle_lanes(pair, &lanes, long);
            let taken =
                (0..).zip(&mut lanes).filter(|it| it.1.is_some_and(|it| pair.contains(&it.0)));
            taken.for_each(|(lane, source)| *source = Some((so_far, lane)));
            pair = [so_far, next];
        }
        self.shuffle_lanes(pair, &lanes, ty.lanes())
    }

    fn lengthened(&mut self, vector: Reg, count: u32) -> Reg {
        let lanes = self.ty(vector).lanes();
        let mask = (0..count).map(|lane| (lane < lanes).then_some(lane));
        if lanes == count { vector } else { self.shuffle([vector; 2], mask) }
    }

    /// A vector of `count` lanes, with those of `lanes` that `pair` has.
    fn shuffle_lanes(&mut self, pair: [Reg; 2], lanes: &[Option<(Reg, u32)>], count: u32) -> Reg {
        let each = self.ty(pair[0]).lanes();
        let index = |lane: usize| {
            let (vector, from) = (*lanes.get(lane)?)?;
            Some(pair.iter().position(|&it| it == vector)? as u32 * each + from)
        };
        self.shuffle(pair, (0..count as usize).map(index))
    }

    fn gather_scalars(&mut self, ty: Type, sources: &[Source]) -> Reg {
        // What does not matter is whatever keeps a splat one.
        let is_splat = sources[1] == sources[0];
        let filler = if is_splat { sources[0].clone() } else { Source::Any };
        let scalar = |source: &Source| match if *source == Source::Any { &filler } else { source } {
            Source::Any => self.zero(ty.lane()),
            Source::Constant(bits) => self.typed_bits(ty.lane(), bits.clone()),
            &Source::Scalar(reg) => reg,
            &Source::Lane(vector, lane) => self.extract_lane(vector, lane),
        };
        let lanes: Regs = sources.iter().map(scalar).collect();
        self.build_vector(ty, &lanes)
    }
}
