//! The intrinsics on floats that are no operation of their own: each becomes a few operations, or
//! calls of the C library.

use super::Read;
use super::body::BodyReader;
use super::calls::Call;
use super::expand::{load, operation, splat};
use crate::llvm::text::float;
use crate::llvm::text::name::Name;
use crate::llvm::{
    Constant, Extension, FloatKind, Function, Global, Inst, InstKind, Linkage, Marker, Param,
    Signature, Symbol, Syntax, Type, Value,
};
use crate::{Bits, Op};
use std::sync::Arc;

const INT: Type = Type::Int(32);
const FLOAT_RESIZE: [Op; 2] = [Op::FPExt, Op::FPTrunc];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Math {
    /// A routine's name for `double`, and its form.
    Routine(&'static str, Form),
    /// Rounds so, and gives an integer, which is arbitrary if it does not fit.
    ToInteger(Op),
    ToHalf,
    FromHalf,
    Canonicalize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// It takes this many floats.
    Floats(usize),
    /// It takes a float and an `int`.
    Scale,
    /// It takes a float and an address, where it leaves a second result.
    Split,
    /// `sin` and `cos` of one float.
    SineAndCosine,
}

const UNARY: [&str; 15] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "exp2", "exp10",
    "log", "log2", "log10",
];

pub(super) fn named(stem: &str) -> Option<Math> {
    Some(match stem {
        "pow" => Math::Routine("pow", Form::Floats(2)),
        "atan2" => Math::Routine("atan2", Form::Floats(2)),
        "ldexp" => Math::Routine("ldexp", Form::Scale),
        "powi" => Math::Routine("powi", Form::Scale),
        "frexp" => Math::Routine("frexp", Form::Split),
        "modf" => Math::Routine("modf", Form::Split),
        "sincos" => Math::Routine("sin", Form::SineAndCosine),
        "lrint" | "llrint" => Math::ToInteger(Op::Rint),
        "lround" | "llround" => Math::ToInteger(Op::Round),
        "convert.to.fp16" => Math::ToHalf,
        "convert.from.fp16" => Math::FromHalf,
        "canonicalize" => Math::Canonicalize,
        _ => Math::Routine(UNARY.into_iter().find(|&name| name == stem)?, Form::Floats(1)),
    })
}

/// `fp128` is `long double` on the targets that have it.
fn routine_name(stem: &str, kind: FloatKind) -> String {
    let (suffix, mode) = match kind {
        FloatKind::Half | FloatKind::BFloat | FloatKind::Float => ("f", "sf"),
        FloatKind::Double => ("", "df"),
        FloatKind::Fp128 => ("l", "tf"),
    };
    if stem == "powi" { format!("__powi{mode}2") } else { format!("{stem}{suffix}") }
}

impl BodyReader<'_, '_> {
    pub fn math(&mut self, math: Math, call: &Call) -> Read<Inst> {
        let (ty, half) = (&call.result.ty, Type::Float(FloatKind::Half));
        if let Math::Routine(stem, form) = math {
            return self.routine_by_lanes(stem, form, call);
        }
        let [x] = self.exactly(call)?;
        Ok(match math {
            Math::ToInteger(rounding) => {
                let whole = self.compute(rounding, &self.type_of(&x), [x]);
                operation(Op::Freeze, ty, [self.compute(Op::FPToSI, ty, [whole])])
            }
            Math::ToHalf => operation(Op::Bitcast, ty, [self.compute(Op::FPTrunc, &half, [x])]),
            Math::FromHalf => operation(Op::FPExt, ty, [self.compute(Op::Bitcast, &half, [x])]),
            _ => {
                // A product may give any NaN, where this must give a quiet one.
                self.reader.note_unmodelled("llvm.canonicalize");
                let kind = self.float_kind(call)?;
                let one =
                    Constant::Float(kind, float::nearest(kind, "1.0").expect("it is a number"));
                operation(Op::FMul, ty, [x, Value::Constant(splat(ty, one))])
            }
        })
    }

    fn float_kind(&self, call: &Call) -> Read<FloatKind> {
        match call.params.first().map(|first| first.ty.lane()) {
            Some(&Type::Float(kind)) => Ok(kind),
            _ => Err(self.misused(call, "a float as its first argument")),
        }
    }

    fn routine_by_lanes(&mut self, stem: &str, form: Form, call: &Call) -> Read<Inst> {
        self.reader.change_shared()?;
        let (kind, ty) = (self.float_kind(call)?, &call.result.ty);
        let types = match ty {
            Type::Struct(pair) => &pair.fields[..],
            _ => std::slice::from_ref(ty),
        };
        if !has_form(stem, form, &call.params, types) {
            return Err(self.misused(call, "other types of arguments or of result"));
        }
        let mut results = vec![Vec::new(); types.len()];
        for lane in 0..types[0].lanes().unwrap_or(1) {
            let arguments = call.arguments.iter().map(|value| self.lane(value, lane)).collect();
            let values = self.routine_on_scalars(stem, form, kind, arguments);
            for ((lanes, ty), value) in results.iter_mut().zip(types).zip(values) {
                let is_float = matches!(ty.lane(), Type::Float(_));
                let ops = if is_float { FLOAT_RESIZE } else { [Op::SExt, Op::Trunc] };
                lanes.push(self.resize(value, ty.lane(), ops));
            }
        }
        if types.len() == 1 {
            return Ok(self.assemble(ty, results.remove(0)));
        }
        let fields = types.iter().zip(results).map(|(ty, lanes)| {
            let field = self.assemble(ty, lanes);
            self.emit(field)
        });
        let fields = fields.collect();
        Ok(self.assemble(ty, fields))
    }

    /// The library has nothing for 16 bits, so those are computed, and given, as `float`.
    fn routine_on_scalars(
        &mut self,
        stem: &str,
        form: Form,
        kind: FloatKind,
        arguments: Vec<Value>,
    ) -> Vec<Value> {
        let ty = Type::Float(if kind.width() == 16 { FloatKind::Float } else { kind });
        let promoted = arguments.into_iter().map(|value| match self.type_of(&value) {
            Type::Int(width) => self.saturated_int(value, width),
            _ => self.resize(value, &ty, FLOAT_RESIZE),
        });
        let mut arguments: Vec<Value> = promoted.collect();
        let stored = if stem == "frexp" { &INT } else { &ty };
        let slot = (form == Form::Split).then(|| self.temporary(stored));
        arguments.extend(slot.clone());
        let first = self.call_routine(&routine_name(stem, kind), &ty, &arguments, Some(stem));
        let second = match form {
            Form::SineAndCosine => {
                Some(self.call_routine(&routine_name("cos", kind), &ty, &arguments, Some("cos")))
            }
            _ => slot.map(|slot| self.emit(load(stored, slot, None))),
        };
        std::iter::once(first).chain(second).collect()
    }

    fn saturated_int(&mut self, mut value: Value, width: u32) -> Value {
        if width > 32 {
            for (op, bound) in [(Op::SMin, i32::MAX), (Op::SMax, i32::MIN)] {
                let bound = Value::int(Bits::from_i64(width, bound.into()));
                value = self.compute(op, &Type::Int(width), [value, bound]);
            }
        }
        self.resize(value, &INT, [Op::SExt, Op::Trunc])
    }

    /// Declares the routine, unless the module has a symbol of that name. `stem` is that of the
    /// intrinsic that it computes.
    pub fn call_routine(
        &mut self,
        name: &str,
        result: &Type,
        arguments: &[Value],
        stem: Option<&str>,
    ) -> Value {
        let param = |value| {
            let mut param = Param::from(self.type_of(value));
            param.attributes.extension = match param.ty {
                Type::Int(32) => Extension::Sign,
                Type::Int(8) => Extension::Zero,
                _ => Extension::None,
            };
            param
        };
        let (result, params) = (Param::from(result.clone()), arguments.iter().map(param).collect());
        let signature = Signature::new(result, params, None);
        let reader = &mut *self.reader;
        let written = reader.outline.globals.get(&Name::Text(name.into())).copied();
        let global = written.unwrap_or_else(|| {
            *reader.routines.entry(name.to_owned()).or_insert_with(|| {
                let (symbol, signature) = (Symbol::new(name, Linkage::External), signature.clone());
                let function = Function { symbol, signature, body: None, unmodelled: Vec::new() };
                Global::Function(reader.module.functions.push(function))
            })
        });
        let callee = Value::Constant(Constant::Global(global));
        let intrinsic =
            |stem| Marker::new(Syntax::Property, Marker::INTRINSIC, &format!("llvm.{stem}"));
        let mut signature =
            Signature { markers: stem.map(intrinsic).into_iter().collect(), ..signature };
        if let Global::Function(id) = global {
            self.adopt_promises(&mut signature, id);
        }
        let ty = signature.result.ty.clone();
        let operands = std::iter::once(callee).chain(arguments.iter().cloned());
        self.emit(Inst::new(InstKind::Call(Arc::new(signature)), ty, operands))
    }
}

fn has_form(stem: &str, form: Form, params: &[Param], results: &[Type]) -> bool {
    let x = &params[0].ty;
    let is_integer = |ty: &Type| ty.lane().int_width().is_some();
    match (form, params, results) {
        (Form::Floats(count), _, [y]) => {
            params.len() == count && y == x && params.iter().all(|param| param.ty == *x)
        }
        (Form::Scale, [_, n], [y]) => {
            y == x && is_integer(&n.ty) && [None, x.lanes()].contains(&n.ty.lanes())
        }
        (Form::Split, [_], [y, n]) if stem == "frexp" => {
            y == x && is_integer(n) && n.lanes() == x.lanes()
        }
        (Form::Split | Form::SineAndCosine, [_], [y, z]) => y == x && z == x,
        _ => false,
    }
}
