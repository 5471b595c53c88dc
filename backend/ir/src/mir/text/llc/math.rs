//! The mathematical library, as opcodes and as the calls that the legalizer makes of them.
//!
//! What `sin` and its kind compute is left open. An opcode and its routine are one unknown function,
//! which gives equal results for equal operands.

use super::Foreign;
use super::calls::Call;
use super::values::Importer;
use crate::Op;
use crate::interpreter::math_routine;
use crate::mir::Reg;
use crate::mir::text::Read;

/// What an unknown function takes after its first float, and what it gives.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Unary,
    Binary,
    /// It takes an `int`.
    Scaling,
    /// It gives a `long`, or else a `long long`.
    Rounding {
        is_long_long: bool,
    },
}

/// Each with its routine for `double`.
const UNKNOWN: [(&str, &str, Shape); 23] = [
    ("G_FSIN", "sin", Shape::Unary),
    ("G_FCOS", "cos", Shape::Unary),
    ("G_FTAN", "tan", Shape::Unary),
    ("G_FASIN", "asin", Shape::Unary),
    ("G_FACOS", "acos", Shape::Unary),
    ("G_FATAN", "atan", Shape::Unary),
    ("G_FSINH", "sinh", Shape::Unary),
    ("G_FCOSH", "cosh", Shape::Unary),
    ("G_FTANH", "tanh", Shape::Unary),
    ("G_FEXP", "exp", Shape::Unary),
    ("G_FEXP2", "exp2", Shape::Unary),
    ("G_FEXP10", "exp10", Shape::Unary),
    ("G_FLOG", "log", Shape::Unary),
    ("G_FLOG2", "log2", Shape::Unary),
    ("G_FLOG10", "log10", Shape::Unary),
    ("G_FATAN2", "atan2", Shape::Binary),
    ("G_FPOW", "pow", Shape::Binary),
    ("G_FLDEXP", "ldexp", Shape::Scaling),
    ("G_FPOWI", POWI, Shape::Scaling),
    ("G_LROUND", "lround", Shape::Rounding { is_long_long: false }),
    ("G_LLROUND", "llround", Shape::Rounding { is_long_long: true }),
    ("G_INTRINSIC_LRINT", "lrint", Shape::Rounding { is_long_long: false }),
    ("G_INTRINSIC_LLRINT", "llrint", Shape::Rounding { is_long_long: true }),
];
/// It is libgcc's, which names the types in another way.
const POWI: &str = "__powi";

/// Whether it is a float, and its width.
type Scalar = (bool, u32);

impl Importer<'_, '_> {
    /// One lane of the result of such an opcode. As in llc, one on `half` is computed in `float`.
    pub fn math_lane(&mut self, operands: &[Reg], width: u32) -> Option<Reg> {
        let &(_, name, shape) = UNKNOWN.iter().find(|it| it.0 == self.line.opcode)?;
        let (floats, mut operands) = (1 + usize::from(shape == Shape::Binary), operands.to_vec());
        let is_half = self.width(*operands.first()?) == 16;
        for operand in operands.iter_mut().take(floats).filter(|_| is_half) {
            *operand = self.convert(Op::FPExt, 32, &[*operand]);
        }
        self.state.physical.endanger(self.line.opcode);
        let narrows = is_half && !matches!(shape, Shape::Rounding { .. });
        let result = self.unknown_function(name, &operands, if narrows { 32 } else { width });
        Some(if narrows { self.convert(Op::FPTrunc, width, &[result]) } else { result })
    }

    pub fn unknown_function(&mut self, name: &'static str, operands: &[Reg], width: u32) -> Reg {
        self.state.out.doubt.get_or_insert("what the mathematical library computes");
        self.foreign(Foreign::Function(name), operands, &[width])[0]
    }

    /// The values of the call's results, if `name` is a routine of this library.
    pub fn math_call(
        &mut self,
        name: &str,
        call: &mut Call<'_, '_>,
        arguments: &[Reg],
    ) -> Read<Option<Vec<Reg>>> {
        let (word, exact) = (self.word(), math_routine(name, self.function.isa.layout));
        let unknown = UNKNOWN.iter().find_map(|&(_, stem, shape)| {
            let width = match (stem == POWI, name.strip_prefix(stem)?) {
                (false, "f") | (true, "sf2") => 32,
                (false, "") | (true, "df2") => 64,
                (false, "l") => 2 * word,
                (true, "tf2") => 128,
                _ => return None,
            };
            Some((stem, shape, (true, width)))
        });
        let (parameters, result) = match (exact, unknown) {
            (Some((op, width)), _) => {
                (vec![(true, width); op.routine_operands().unwrap_or(1) as usize], (true, width))
            }
            (_, Some((_, Shape::Unary, float))) => (vec![float], float),
            (_, Some((_, Shape::Binary, float))) => (vec![float; 2], float),
            (_, Some((_, Shape::Scaling, float))) => (vec![float, (false, 32)], float),
            (_, Some((_, Shape::Rounding { is_long_long }, float))) => {
                (vec![float], (false, if is_long_long { 64 } else { word }))
            }
            (None, None) => return Ok(None),
        };
        self.state.out.calls_long_double |= name.ends_with('l') && parameters[0].1 == 128;
        let is_wide = call.given.iter().any(|it| it.ends_with("_64"));
        let Some((given, taken)) = self.math_registers(&parameters, result, is_wide) else {
            return Ok(None);
        };
        let places = given.iter().map(|name| call.given.iter().position(|it| it == name));
        let operands = places.map(|it| Some(arguments[it?])).collect::<Option<Vec<_>>>();
        let is_standard = call.given.len() == given.len() && [taken].starts_with(&call.taken);
        let operands =
            self.require_convention(name, call, operands.filter(|_| is_standard), false)?;
        call.taken = if call.tail.is_some() { vec![taken] } else { call.taken.clone() };
        Ok(match (exact, unknown) {
            (Some((op, _)), _) => Some(vec![self.apply(op, &operands)]),
            (None, it) => it.map(|it| vec![self.unknown_function(it.0, &operands, result.1)]),
        })
    }

    /// Where the arguments and the result are, unless one takes several registers or lies elsewhere.
    /// `is_wide` says that each of MIPS's float registers has 64 bits.
    fn math_registers(
        &self,
        parameters: &[Scalar],
        result: Scalar,
        is_wide: bool,
    ) -> Option<(Vec<&'static str>, &'static str)> {
        // The register of a result, and then those of the first arguments of the kind.
        let registers = |scalar: Scalar| -> &'static [&'static str] {
            match (self.is_aarch64(), scalar) {
                (true, (true, 32)) => &["$s0", "$s0", "$s1", "$s2"],
                (true, (true, 64)) => &["$d0", "$d0", "$d1", "$d2"],
                (true, (true, 128)) => &["$q0", "$q0", "$q1", "$q2"],
                (true, (false, 32)) => &["$w0", "$w0"],
                (true, (false, 64)) => &["$x0"],
                (false, (true, 32)) => &["$f0", "$f12", "$f14"],
                (false, (true, 64)) if is_wide => &["$d0_64", "$d12_64", "$d14_64"],
                (false, (true, 64)) => &["$d0", "$d6", "$d7"],
                (false, (false, 32)) => &["$v0"],
                _ => &[],
            }
        };
        let place = |(index, &scalar): (usize, &Scalar)| {
            registers(scalar).get(if scalar.0 { 1 + index } else { 1 }).copied()
        };
        let given = parameters.iter().enumerate().map(place).collect::<Option<_>>()?;
        Some((given, *registers(result).first()?))
    }
}
