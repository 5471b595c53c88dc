//! Float operations in integer instructions.
//!
//! The meaning of most float operations is written in bit-vector primitives, so running it in a
//! domain whose primitives build instructions lowers the operation. The result is validated like
//! any other step.

use crate::editor::{Build, Editor};
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Inst, Operand, Reg, Type};
use lockstep_ir::semantics::{Arithmetic, Val, evaluate};
use lockstep_ir::{Binary, Bits, Domain, Flags, Op, Predicate};
use smallvec::SmallVec;
use std::cell::RefCell;

pub(super) const STEPS: &[Native] = &[
    Native::new("soften-compare", &[Table::Soften], "fcmp is_fpclass", soften),
    Native::new(
        "soften-extremum",
        &[Table::Soften],
        "minnum maxnum minimum maximum minimumnum maximumnum",
        soften,
    ),
    Native::new(
        "soften-rounding",
        &[Table::Soften],
        "floor ceil ftrunc round roundeven rint nearbyint",
        soften,
    ),
    Native::new(
        "soften-conversion",
        &[Table::Soften],
        "fpext fptrunc fptosi fptoui fptosi_sat fptoui_sat sitofp uitofp",
        soften,
    ),
];

fn soften(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (data, ty) = (e[inst].clone(), e.ty(e[inst].defs[0]));
    let value = |operand: &Operand| match e.value_of(operand) {
        Some(bits) => Some(Value::Known(bits.clone())),
        None => Some(Value::Built(e.as_integer(operand.as_reg()?))),
    };
    let values: SmallVec<[Value; 3]> = data.operands.iter().map(value).collect::<Option<_>>()?;
    let d = Integers(RefCell::new(e));
    let operands: SmallVec<[_; 3]> = values.into_iter().map(|it| Val::defined(&d, it)).collect();
    let outcome = evaluate(&d, data.op()?, Flags::empty(), &operands, &[ty.width()]);
    let bits = d.register(&outcome.results[0].bits);
    e.finish_cast(inst, bits)
}

#[derive(Clone)]
enum Value {
    Known(Bits),
    Built(Reg),
}

struct Integers<'e, 'a>(RefCell<&'e mut Editor<'a>>);

impl<'a> Integers<'_, 'a> {
    fn register(&self, value: &Value) -> Reg {
        match value {
            Value::Known(bits) => self.0.borrow_mut().bits(bits.clone()),
            Value::Built(reg) => *reg,
        }
    }

    fn build<const N: usize>(
        &self,
        values: [&Value; N],
        build: impl FnOnce(&mut Editor<'a>, [Reg; N]) -> Reg,
    ) -> Value {
        let regs = values.map(|value| self.register(value));
        Value::Built(build(&mut self.0.borrow_mut(), regs))
    }

    /// A primitive shifts everything out where an instruction would give poison.
    fn shift(&self, op: Op, value: &Value, amount: &Value) -> Value {
        let width = self.width(value);
        let fits = self.ult(amount, &self.number(width, width.into()));
        let by = |amount| self.build([value, amount], |e, [a, b]| e.binary(op, a, b));
        let last = self.number(width, (width - 1).into());
        let beyond = if op == Op::AShr { by(&last) } else { self.number(width, 0) };
        self.ite(&fits, &by(amount), &beyond)
    }
}

impl Domain for Integers<'_, '_> {
    type Value = Value;

    fn width(&self, value: &Value) -> u32 {
        match value {
            Value::Known(bits) => bits.width(),
            Value::Built(reg) => self.0.borrow().width(*reg),
        }
    }

    fn constant(&self, bits: Bits) -> Value {
        Value::Known(bits)
    }

    fn arbitrary(&self, width: u32) -> Value {
        self.number(width, 0)
    }

    fn binary(&self, primitive: Binary, a: &Value, b: &Value) -> Value {
        let compare = |predicate| self.build([a, b], |e, [a, b]| e.compare(1, predicate, a, b));
        let op = match (primitive, a, b) {
            (_, Value::Known(a), Value::Known(b)) => return Value::Known(primitive.apply(a, b)),
            (Binary::Eq, ..) => return compare(Predicate::Eq),
            (Binary::Ult, ..) => return compare(Predicate::Ult),
            (Binary::Slt, ..) => return compare(Predicate::Slt),
            (Binary::Shl, ..) => return self.shift(Op::Shl, a, b),
            (Binary::LShr, ..) => return self.shift(Op::LShr, a, b),
            (Binary::AShr, ..) => return self.shift(Op::AShr, a, b),
            (Binary::Concat, ..) => {
                let (low, width) = (self.width(b), self.width(a) + self.width(b));
                let high = self.shl(&self.resize(a, width), &self.number(width, low.into()));
                return self.or(&high, &self.resize(b, width));
            }
            (Binary::Add, ..) => Op::Add,
            (Binary::Sub, ..) => Op::Sub,
            (Binary::Mul, ..) => Op::Mul,
            (Binary::And, ..) => Op::And,
            (Binary::Or, ..) => Op::Or,
            (Binary::Xor, ..) => Op::Xor,
            (Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem, ..) => {
                unreachable!("no float operation divides integers")
            }
        };
        self.build([a, b], |e, [a, b]| e.binary(op, a, b))
    }

    fn extract(&self, value: &Value, low: u32, width: u32) -> Value {
        if let Value::Known(bits) = value {
            return Value::Known(bits.extract(low, width));
        }
        self.build([value], |e, [reg]| {
            let lowered = e.shift(Op::LShr, reg, low);
            e.resize(lowered, width, Extension::None)
        })
    }

    fn resize(&self, value: &Value, width: u32) -> Value {
        if let Value::Known(bits) = value {
            return Value::Known(bits.resize(width));
        }
        self.build([value], |e, [reg]| e.resize(reg, width, Extension::Zero))
    }

    fn sext(&self, value: &Value, width: u32) -> Value {
        self.build([value], |e, [reg]| e.resize(reg, width, Extension::Sign))
    }

    fn ite(&self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        match (condition, then, otherwise) {
            (Value::Known(bit), ..) => if bit.is_zero() { otherwise } else { then }.clone(),
            (_, Value::Known(a), Value::Known(b)) if a == b => then.clone(),
            _ => self.build([condition, then, otherwise], |e, [c, a, b]| e.select(c, a, b)),
        }
    }

    fn leading_zeros(&self, value: &Value) -> Value {
        let ty = Type::Scalar(self.width(value));
        self.build([value], |e, [reg]| e.op(Op::Ctlz, ty, &[reg]))
    }

    /// The NaN at hand is as good as any.
    fn any_nan(&self, float: &Value) -> Value {
        float.clone()
    }

    fn float(&self, op: Arithmetic, _: &[Value]) -> Value {
        unreachable!("{op:?} is legal, widened or a routine")
    }
}
