//! The function being generated: its instructions, and the values that a statement may use.

use super::TargetRules;
use super::dice::Dice;
use super::exceptions::{Landing, PERSONALITY};
use super::mix::Mix;
use super::pointers::Pointer;
use super::results::Output;
use super::views::{Datum, drop_unused_bitcasts, width_of};
use lockstep_ir::interpreter::Random;
use lockstep_ir::llvm::{
    Attributes, Block, BlockId, Body, Extension, FuncId, Function, Inst, InstId, InstKind, Linkage,
    Marker, Module, Param, Signature, Symbol, Syntax, Type, Value,
};
use lockstep_ir::{Bits, Flags, Op};

const MAX_PARAMETERS: usize = 14;
/// Deeper regions get no statements of their own.
const MAX_DEPTH: u32 = 4;

/// How little a value may be relied on. Only an exact one may decide a branch, an address or a
/// divisor, or share a result with other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    Exact,
    /// A float that is exact, except that a NaN may be any NaN.
    AnyNan,
    /// It may depend on an arbitrary choice or on an address.
    Arbitrary,
    /// It may be poison.
    Poison,
}

impl Trust {
    /// The trust that is left for a user that sees more of a NaN than that it is one.
    pub fn of_bits(self) -> Trust {
        if self == Trust::AnyNan { Trust::Arbitrary } else { self }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Int {
    pub value: Value,
    pub width: u32,
    pub trust: Trust,
}

impl Int {
    pub fn exact(value: Value, width: u32) -> Int {
        Int { value, width, trust: Trust::Exact }
    }

    pub fn number(width: u32, value: impl Into<u64>) -> Int {
        Bits::new(width, value.into()).into()
    }

    pub fn ty(&self) -> Type {
        Type::Int(self.width)
    }
}

impl From<Bits> for Int {
    fn from(bits: Bits) -> Int {
        let width = bits.width();
        Int::exact(Value::int(bits), width)
    }
}

/// A value whose definition dominates the current block.
pub(super) struct Live {
    pub int: Int,
    /// The type of the float or vector that it stands for.
    pub native: Option<Type>,
    /// Whether something that is compared depends on it already.
    pub observed: bool,
}

impl Live {
    pub fn is_vector(&self) -> bool {
        matches!(self.native, Some(Type::Vector(..)))
    }
}

/// The state of one function.
pub(super) struct Frame {
    pub body: Body,
    pub block: BlockId,
    pub params: Vec<Param>,
    /// Fixed by the first `ret`.
    pub result: Option<Param>,
    /// Allocas and what initializes them; they end up first in the entry block.
    pub prologue: Vec<InstId>,
    pub live: Vec<Live>,
    /// Pointers that are valid in the whole function, and those that are in scope.
    pub objects: Vec<Pointer>,
    pub pointers: Vec<Pointer>,
    /// How often the current block may run in one call of the entry function.
    pub repeats: u32,
    /// Where calls unwind to.
    pub landing: Option<Landing>,
}

impl Frame {
    pub fn new(repeats: u32) -> Frame {
        let mut body = Body::default();
        let block = body.blocks.push(Block::default());
        Frame {
            body,
            block,
            params: Vec::new(),
            result: None,
            prologue: Vec::new(),
            live: Vec::new(),
            objects: Vec::new(),
            pointers: Vec::new(),
            repeats,
            landing: None,
        }
    }
}

pub(super) struct Builder<'a> {
    pub dice: Dice<'a>,
    pub mix: Mix,
    pub rules: &'a TargetRules<'a>,
    pub module: Module,
    pub frame: Frame,
    pub output: Output,
    /// How many regions and functions enclose the current statement.
    pub depth: u32,
    /// Decides on what changes no result.
    pub requests: Random,
}

impl Builder<'_> {
    /// Generates up to `count` statements, fewer if the input ends.
    pub fn statements(&mut self, count: u32) {
        self.depth += 1;
        for _ in 0..count {
            if !self.dice.next_record() {
                break;
            }
            self.mix.statement(&mut self.dice)(self);
        }
        self.depth -= 1;
    }

    pub fn nested_statements(&mut self, count: u32) {
        self.statements(if self.depth < MAX_DEPTH { count } else { 0 });
    }

    /// Returns from the current function, and adds it to the module.
    pub fn finish_function(&mut self, name: &str, linkage: Linkage, next: Frame) -> FuncId {
        self.return_results(0);
        let Frame { mut body, params, result, prologue, .. } =
            std::mem::replace(&mut self.frame, next);
        let entry = body.entry();
        body.blocks[entry].insts.splice(0..0, prologue);
        drop_unused_bitcasts(&mut body);
        let result = result.expect("the function has returned");
        let mut symbol = Symbol::new(name, linkage);
        if body.blocks.keys().any(|it| body.pad(it).is_some()) {
            symbol.markers.insert(Marker::new(Syntax::Property, "personality", PERSONALITY));
        }
        self.module.functions.push(Function {
            symbol,
            signature: Signature::new(result, params, None),
            body: Some(Ok(body)),
            unmodelled: Vec::new(),
        })
    }

    pub fn emit(
        &mut self,
        kind: InstKind,
        ty: Type,
        operands: impl IntoIterator<Item = Value>,
    ) -> Value {
        self.emit_flagged(kind, Flags::empty(), ty, operands)
    }

    pub fn emit_flagged(
        &mut self,
        kind: InstKind,
        flags: Flags,
        ty: Type,
        operands: impl IntoIterator<Item = Value>,
    ) -> Value {
        let inst = Inst { flags, ..Inst::new(kind, ty, operands) };
        Value::Inst(self.frame.body.append(self.frame.block, inst))
    }

    /// Runs `emit` with its instructions going to the start of the function.
    pub fn in_prologue<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.frame.block;
        let start = self.frame.body.blocks[block].insts.len();
        let made = emit(self);
        self.frame.prologue.extend(self.frame.body.blocks[block].insts.drain(start..));
        made
    }

    /// Offers a value to later statements. If none uses it, it becomes part of the results.
    pub fn define(&mut self, int: Int) {
        self.offer(int, false);
    }

    pub fn offer(&mut self, int: Int, observed: bool) {
        let native = self.native(&int).map(|datum| datum.ty);
        self.frame.live.push(Live { int, native, observed });
    }

    /// A width for a new statement: that of a recent value, so that statements form chains.
    pub fn width(&mut self) -> u32 {
        let (chain, back) = (self.dice.percent(65), self.dice.below(3));
        let fresh = self.dice.pick(&self.mix.widths);
        let mut recent = self
            .frame
            .live
            .iter()
            .rev()
            .filter(|live| !live.is_vector())
            .map(|live| live.int.width);
        recent.nth(back).filter(|&width| chain && width > 1).unwrap_or(fresh)
    }

    /// Any operand: a constant, or a value that now and then may be poison.
    pub fn operand(&mut self, width: u32) -> Int {
        if self.dice.percent(self.mix.constants) {
            return self.dice.constant(width).into();
        }
        self.variable(width)
    }

    pub fn variable(&mut self, width: u32) -> Int {
        let worst = if self.dice.percent(30) { Trust::Poison } else { Trust::Exact };
        self.value(width, worst)
    }

    pub fn exact(&mut self, width: u32) -> Int {
        self.value(width, Trust::Exact)
    }

    pub fn exact_or_constant(&mut self, width: u32) -> Int {
        if self.dice.percent(self.mix.constants) {
            return self.dice.constant(width).into();
        }
        self.exact(width)
    }

    fn value(&mut self, width: u32, worst: Trust) -> Int {
        let source = self.dice.below(10);
        let found = match source {
            0..5 => self.take(worst, |live| live.int.width == width && !live.observed),
            5 | 6 => self.take(worst, |live| live.int.width == width),
            7 => self.take(worst, |live| !live.observed && !live.is_vector()),
            _ => None,
        };
        let int = found.unwrap_or_else(|| self.argument(width));
        self.resize(int, width)
    }

    /// One of the most recent values that fit.
    pub fn take(&mut self, worst: Trust, fits: impl Fn(&Live) -> bool) -> Option<Int> {
        let back = self.dice.pick(&[0, 0, 0, 1, 1, 2, 4, 9]);
        // A user such as a compare hides most of its operand, so some stay among the results.
        let hidden = self.dice.percent(12);
        let candidates = self.frame.live.iter_mut().rev();
        let live = candidates
            .filter(|live| live.int.trust <= worst && fits(live))
            .take(back + 1)
            .last()?;
        live.observed |= !hidden;
        Some(live.int.clone())
    }

    fn parameters_where(&self, fits: impl Fn(&Type) -> bool) -> Vec<usize> {
        (0..self.frame.params.len()).filter(|&index| fits(&self.frame.params[index].ty)).collect()
    }

    /// One of `old`, or `None` for a new parameter, which is less likely the more there are.
    fn reuse(&mut self, old: &[usize]) -> Option<usize> {
        let is_full = self.frame.params.len() >= MAX_PARAMETERS;
        (!old.is_empty() && (is_full || self.dice.below(old.len() + 1) > 0))
            .then(|| self.dice.pick(old))
    }

    /// A parameter, new or old. It has another width if the list is full.
    fn argument(&mut self, width: u32) -> Int {
        let mut old = self.parameters_where(|ty| width_of(ty) == width);
        if old.is_empty() && self.frame.params.len() >= MAX_PARAMETERS {
            old = self.parameters_where(|ty| width_of(ty) > 0);
        }
        let Some(index) = self.reuse(&old) else { return self.new_argument(width) };
        self.bits_of(Datum::exact(
            Value::Argument(index as u32),
            self.frame.params[index].ty.clone(),
        ))
    }

    /// `None` if the list is full and has no such parameter.
    pub fn argument_of_type(&mut self, ty: &Type) -> Option<Value> {
        match self.reuse(&self.parameters_where(|own| own == ty)) {
            Some(index) => Some(Value::Argument(index as u32)),
            None => (self.frame.params.len() < MAX_PARAMETERS)
                .then(|| self.add_parameter(ty.clone().into())),
        }
    }

    /// A parameter that nothing else uses, while there is room for one.
    pub fn new_argument_or_old(&mut self, width: u32) -> Int {
        if self.frame.params.len() < MAX_PARAMETERS {
            self.new_argument(width)
        } else {
            self.exact(width)
        }
    }

    fn new_argument(&mut self, width: u32) -> Int {
        let ty =
            Some(self.disguise(width)).filter(|ty| self.can_pass(ty)).unwrap_or(Type::Int(width));
        let param = self.passed(ty.clone());
        let value = self.add_parameter(param);
        self.bits_of(Datum::exact(value, ty))
    }

    pub fn add_parameter(&mut self, param: Param) -> Value {
        self.frame.params.push(param);
        Value::Argument(self.frame.params.len() as u32 - 1)
    }

    /// A parameter or result of this type, for exact values.
    pub fn passed(&mut self, ty: Type) -> Param {
        let mut attributes = Attributes::default();
        if ty.int_width().is_some_and(|width| width <= 32) {
            use Extension::*;
            attributes.extension = self.dice.pick(&[None, None, Zero, Sign]);
        }
        attributes.noundef = ty.int_width().is_some() && self.dice.percent(20);
        Param { ty, attributes }
    }

    /// Truncates or extends, as needed.
    pub fn resize(&mut self, int: Int, width: u32) -> Int {
        let extension = self.dice.pick(&[Op::ZExt, Op::SExt]);
        self.convert(extension, &int, width)
    }

    pub fn convert(&mut self, extension: Op, int: &Int, width: u32) -> Int {
        match width.cmp(&int.width) {
            std::cmp::Ordering::Equal => int.clone(),
            std::cmp::Ordering::Less => self.plain(Op::Trunc, &[int], width),
            std::cmp::Ordering::Greater => self.plain(extension, &[int], width),
        }
    }

    /// An operation that IR has, on operands for which it makes no new poison.
    pub fn plain(&mut self, op: Op, operands: &[&Int], width: u32) -> Int {
        let values = operands.iter().map(|int| int.value.clone());
        let value = self.emit(InstKind::Op(op), Type::Int(width), values);
        Int { value, width, trust: least_trusted(operands) }
    }

    pub fn binary(&mut self, op: Op, left: &Int, right: &Int) -> Int {
        let width = if matches!(op, Op::ICmp(_)) { 1 } else { left.width };
        self.plain(op, &[left, right], width)
    }

    pub fn with_number(&mut self, op: Op, left: &Int, right: impl Into<u64>) -> Int {
        self.binary(op, left, &Int::number(left.width, right))
    }

    pub fn select(&mut self, condition: &Int, then: &Int, otherwise: &Int) -> Int {
        let Some(Datum { ty, .. }) = self.native(then).or_else(|| self.native(otherwise)) else {
            return self.plain(Op::Select, &[condition, then, otherwise], then.width);
        };
        let [then, otherwise] = [then, otherwise].map(|int| self.view(int, &ty));
        let chosen = self.derive(
            InstKind::Op(Op::Select),
            &ty,
            &[&condition.clone().into(), &then, &otherwise],
        );
        self.bits_of(chosen)
    }
}

pub(super) fn least_trusted(operands: &[&Int]) -> Trust {
    operands.iter().map(|int| int.trust.of_bits()).max().unwrap_or(Trust::Exact)
}
