//! Floats and vectors as views of integers.
//!
//! Statements hand each other integers. A float or a vector is handed on as a bitcast of it, and a
//! statement that wants one looks through that. So phis, loads, stores, selects and calls serve all
//! three alike, and a bitcast stays in the program only where two kinds meet.

use super::Features;
use super::builder::{Builder, Int, Trust};
use lockstep_ir::llvm::{Body, Constant, FloatKind, InstKind, Type, Value};
use lockstep_ir::{Bits, Op};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// An integer, a float, or a vector of either.
#[derive(Clone, Debug)]
pub(super) struct Datum {
    pub value: Value,
    pub ty: Type,
    pub trust: Trust,
}

impl From<Int> for Datum {
    fn from(int: Int) -> Datum {
        Datum { ty: int.ty(), value: int.value, trust: int.trust }
    }
}

impl From<Constant> for Datum {
    fn from(constant: Constant) -> Datum {
        Datum::exact(Value::Constant(constant.clone()), constant.ty())
    }
}

impl Datum {
    pub fn exact(value: Value, ty: Type) -> Datum {
        Datum { value, ty, trust: Trust::Exact }
    }

    /// With no more trust than this.
    pub fn at_best(self, trust: Trust) -> Datum {
        Datum { trust: self.trust.max(trust), ..self }
    }
}

/// Zero for a type that is no datum's.
pub(super) fn width_of(ty: &Type) -> u32 {
    let lane = match ty.lane() {
        Type::Int(width) => *width,
        Type::Float(kind) => kind.width(),
        _ => 0,
    };
    lane * ty.lanes().unwrap_or(1)
}

pub(super) fn vector(lanes: u32, lane: Type) -> Type {
    Type::Vector(lanes, Arc::new(lane))
}

/// A constant whose lanes have these bits.
pub(super) fn constant_from(ty: &Type, mut lane: impl FnMut(u32) -> Bits) -> Constant {
    let mut scalar = |index| match ty.lane() {
        Type::Float(kind) => Constant::Float(*kind, lane(index)),
        _ => Constant::Int(lane(index)),
    };
    match ty.lanes() {
        Some(lanes) => Constant::Aggregate(ty.clone(), (0..lanes).map(scalar).collect()),
        None => scalar(0),
    }
}

pub(super) fn drop_unused_bitcasts(body: &mut Body) {
    let operands = body.insts.values().flat_map(|inst| &inst.operands);
    let used: FxHashSet<_> =
        operands.filter_map(|it| if let Value::Inst(id) = it { Some(*id) } else { None }).collect();
    for block in body.blocks.values_mut() {
        block
            .insts
            .retain(|id| used.contains(id) || body.insts[*id].kind != InstKind::Op(Op::Bitcast));
    }
}

impl Builder<'_> {
    /// The float or vector that an integer stands for.
    pub fn native(&self, int: &Int) -> Option<Datum> {
        let Value::Inst(id) = int.value else { return None };
        let inst = &self.frame.body.insts[id];
        let value =
            inst.operands.first().filter(|_| inst.kind == InstKind::Op(Op::Bitcast))?.clone();
        let ty = match &value {
            Value::Argument(index) => self.frame.params[*index as usize].ty.clone(),
            Value::Inst(id) => self.frame.body.insts[*id].ty.clone(),
            Value::Constant(constant) => constant.ty(),
        };
        Some(Datum { value, ty, trust: int.trust })
    }

    pub fn bits_of(&mut self, Datum { value, ty, trust }: Datum) -> Int {
        let width = width_of(&ty);
        let value = match ty {
            Type::Int(_) => value,
            _ => self.emit(InstKind::Op(Op::Bitcast), Type::Int(width), [value]),
        };
        Int { value, width, trust }
    }

    pub fn define_datum(&mut self, datum: Datum) {
        let int = self.bits_of(datum);
        self.define(int);
    }

    /// The same bits as a type of the same width.
    pub fn view(&mut self, int: &Int, ty: &Type) -> Datum {
        if let Some(bits) = int.value.as_int() {
            let width = width_of(ty.lane());
            return constant_from(ty, |lane| bits.extract(lane * width, width)).into();
        }
        let source = match self.native(int) {
            Some(native) if native.ty == *ty => return native,
            Some(native) if *ty != int.ty() => native.value,
            _ => int.value.clone(),
        };
        let value = if *ty == int.ty() {
            source
        } else {
            self.emit(InstKind::Op(Op::Bitcast), ty.clone(), [source])
        };
        Datum { value, ty: ty.clone(), trust: int.trust.of_bits() }
    }

    pub fn float_type(&self, width: u32) -> Option<Type> {
        let (kind, needs) = match width {
            16 => (FloatKind::Half, Features::HALF),
            32 => (FloatKind::Float, Features::empty()),
            64 => (FloatKind::Double, Features::empty()),
            128 => (FloatKind::Fp128, Features::QUAD),
            _ => return None,
        };
        self.mix.features.contains(Features::FLOATS | needs).then_some(Type::Float(kind))
    }

    /// A type of this width, which in some programs is often a float or a vector.
    pub fn disguise(&mut self, width: u32) -> Type {
        if self.mix.disguises == 0 || !self.dice.percent(self.mix.disguises) {
            return Type::Int(width);
        }
        let vector = self.mix.vectors.iter().find(|ty| width_of(ty) == width).cloned();
        vector.or_else(|| self.float_type(width)).unwrap_or(Type::Int(width))
    }

    /// Whether the C convention has a place for it, so that other code could pass it.
    pub fn can_pass(&self, ty: &Type) -> bool {
        let has_place = match self.rules.target.family() {
            "aarch64" => matches!(width_of(ty), 64 | 128),
            _ => matches!((width_of(ty), ty.lane()), (32 | 64 | 128, Type::Int(_))),
        };
        ty.lanes().is_none() || has_place && matches!(width_of(ty.lane()), 8 | 16 | 32 | 64)
    }

    /// A type for a parameter, a result or a member.
    pub fn passable_type(&mut self, width: u32) -> Type {
        let ty = match self.favourite() {
            Some(ty) => ty,
            None => self.disguise(width),
        };
        if self.can_pass(&ty) { ty } else { Type::Int(width) }
    }

    /// Now and then, one of the program's float and vector types.
    pub fn favourite(&mut self) -> Option<Type> {
        let types = [&self.mix.floats[..], &self.mix.vectors].concat();
        (!types.is_empty() && self.dice.percent(self.mix.disguises)).then(|| self.dice.pick(&types))
    }

    pub fn constant_of_type(&mut self, ty: &Type) -> Constant {
        let (width, is_splat) =
            (width_of(ty.lane()), ty.lanes().is_some() && self.dice.percent(40));
        let mut draw = || match ty.lane() {
            Type::Float(_) => self.dice.float(width),
            _ => self.dice.constant(width),
        };
        let first = draw();
        constant_from(ty, |lane| if is_splat || lane == 0 { first.clone() } else { draw() })
    }

    /// A constant, or a value that now and then may be poison.
    pub fn datum_operand(&mut self, ty: &Type) -> Datum {
        if self.dice.percent(self.mix.constants) {
            return self.constant_of_type(ty).into();
        }
        let worst = if self.dice.percent(20) { Trust::Poison } else { Trust::AnyNan };
        self.datum(ty, worst)
    }

    pub fn exact_datum_or_constant(&mut self, ty: &Type) -> Datum {
        if self.dice.percent(self.mix.constants) {
            return self.constant_of_type(ty).into();
        }
        self.datum(ty, Trust::Exact)
    }

    /// A value of this type that is no constant.
    pub fn datum(&mut self, ty: &Type, worst: Trust) -> Datum {
        let width = width_of(ty);
        if let Type::Int(_) = ty {
            return if worst == Trust::Poison { self.variable(width) } else { self.exact(width) }
                .into();
        }
        let is_native = |native: &Option<Type>| native.as_ref() == Some(ty);
        let found = match self.dice.below(10) {
            0..6 => self.take(worst, |live| is_native(&live.native) && !live.observed),
            6 | 7 => self.take(worst, |live| is_native(&live.native)),
            _ => None,
        };
        match found {
            Some(int) => self.view(&int, ty),
            None => self.fresh_datum(ty),
        }
    }

    /// An exact float or vector that comes straight from the inputs.
    pub fn fresh_datum(&mut self, ty: &Type) -> Datum {
        let width = width_of(ty);
        match self.dice.below(10) {
            0 | 1 if width.is_multiple_of(8) => {
                let pointer = self.pointer(width / 8);
                self.load_as(&pointer, ty)
            }
            2..5 if ty.lanes().is_some() => self.build_vector(ty),
            3.. if self.can_pass(ty)
                && let Some(value) = self.argument_of_type(ty) =>
            {
                Datum::exact(value, ty.clone())
            }
            _ => {
                let int = self.exact(width);
                self.view(&int, ty)
            }
        }
    }

    /// An instruction that makes no poison of its own, and moves or keeps its operands' lanes.
    pub fn derive(&mut self, kind: InstKind, ty: &Type, operands: &[&Datum]) -> Datum {
        let trust =
            |it: &&Datum| if it.ty.lane() == ty.lane() { it.trust } else { it.trust.of_bits() };
        let trust = operands.iter().map(trust).max().unwrap_or(Trust::Exact);
        let value = self.emit(kind, ty.clone(), operands.iter().map(|it| it.value.clone()));
        Datum { value, ty: ty.clone(), trust }
    }
}
