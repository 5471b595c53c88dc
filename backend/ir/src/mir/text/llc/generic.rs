//! The generic opcodes on values: ours under their own names, and the others in terms of ours.

use super::values::Importer;
use crate::mir::text::builder::Lanes;
use crate::mir::text::syntax::Argument;
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{InstData, Operand, Reg, Type};
use crate::{Bits, Flags, Op, Shape};

/// Other names for operations of ours, which do not take their flags.
const SYNONYMS: [(&str, Op); 7] = [
    ("G_PTR_ADD", Op::Add),
    ("ADDu", Op::Add),
    ("G_CONSTANT_FOLD_BARRIER", Op::Copy),
    ("G_CTLZ_ZERO_POISON", Op::CtlzNonZero),
    ("G_CTTZ_ZERO_POISON", Op::CttzNonZero),
    ("G_SITOF", Op::SIToFP),
    ("G_UITOF", Op::UIToFP),
];

/// The opcodes that mean the same on `bf16` as on any 16 bits.
const MOVES: [&str; 13] = [
    "COPY",
    "G_BITCAST",
    "G_LOAD",
    "G_STORE",
    "G_SELECT",
    "G_FREEZE",
    "G_IMPLICIT_DEF",
    "G_BUILD_VECTOR",
    "G_UNMERGE_VALUES",
    "G_CONCAT_VECTORS",
    "G_EXTRACT_VECTOR_ELT",
    "G_INSERT_VECTOR_ELT",
    "G_SHUFFLE_VECTOR",
];

impl Importer<'_, '_> {
    pub fn operation_or_effect(&mut self) -> Read<()> {
        let (line, bfloats) = (self.line, &self.state.bfloats);
        let widens = line.opcode == "G_FPEXT" && !bfloats.contains(line.result());
        let is_modelled = line.flags.is_empty() && (widens || MOVES.contains(&line.opcode));
        if !is_modelled && line.registers().any(|it| bfloats.contains(it.name)) {
            return self.lack(Form::Bfloat);
        }
        if self.opaque()? || self.call_sequence()? || self.access()? || self.rearrangement()? {
            return Ok(());
        }
        let name = self.line.opcode;
        // In generic code, MIPS adds the global pointer to an address with an instruction of its own.
        if !name.starts_with("G_") && (name != "ADDu" || self.state.out.is_selected) {
            return if self.function.isa.has_rows() { self.selected() } else { self.unknown() };
        } else if self.line.defs.is_empty() {
            return self.unknown();
        }
        let types: Vec<Type> =
            (0..self.line.defs.len()).map(|it| self.result_type(it)).collect::<Read<_>>()?;
        let widths = Vec::from_iter(types.iter().map(|ty| ty.lane().width()));
        let mut operands = Vec::new();
        for (index, argument) in self.line.arguments.iter().enumerate() {
            if let Argument::Register(_) = argument.peek() {
                operands.push(self.lanes(index)?);
            }
        }
        let (count, mut results) = (types[0].lanes() as usize, vec![Lanes::new(); types.len()]);
        if operands.iter().any(|lanes| lanes.len() != count && lanes.len() != 1) {
            return self.unknown();
        }
        if let ("G_SELECT", Some(conditions)) = (name, operands.first_mut()) {
            let is_mask = conditions.len() > 1;
            for condition in conditions {
                // A mask is used bit by bit, so each lane must be all ones or zero.
                *condition = if is_mask && self.architecture().fills_true_lanes() {
                    let lane = self.in_register(Op::AssertSExt, *condition, 1);
                    self.resize(lane, 1, Op::Trunc)
                } else {
                    self.truth(*condition)
                };
            }
        }
        let mut flags = Vec::new();
        for lane in 0..count {
            let taken = Lanes::from_iter(operands.iter().map(|lanes| lanes[lane % lanes.len()]));
            let made = self.lane(&taken, &widths, types[0].is_vector())?;
            flags.extend(self.other_flags());
            for (lanes, reg) in results.iter_mut().zip(made) {
                lanes.push(self.flagged(reg, &taken, &flags));
            }
        }
        results.into_iter().enumerate().try_for_each(|(index, lanes)| self.define(index, lanes))
    }

    pub fn unknown<T>(&self) -> Read<T> {
        match self.line.arguments.first().map(|it| it.peek()) {
            Some(Argument::Word("intrinsic", name)) => unmodelled(Gap::Intrinsic((*name).into())),
            _ => unmodelled(Gap::Opcode(self.line.opcode.into())),
        }
    }

    /// The results for one lane of the operands.
    fn lane(&mut self, operands: &[Reg], widths: &[u32], is_vector: bool) -> Read<Vec<Reg>> {
        let (name, width) = (self.line.opcode, widths[0]);
        let only = match (name, operands) {
            ("G_CONSTANT" | "G_FCONSTANT", []) => match self.argument(0)? {
                Argument::Number(_) | Argument::Digits(_) => self.constant(self.number(0, 64)?),
                _ => return self.unknown(),
            },
            ("G_IMPLICIT_DEF", []) => self.undefined(width),
            ("G_PTRTOINT" | "G_INTTOPTR", &[a]) => self.resize(a, width, Op::ZExt),
            ("G_PTRMASK", &[a, mask]) => {
                let cleared = self.apply_number(Op::Xor, mask, -1);
                let cleared = self.resize(cleared, width, Op::ZExt);
                let kept = self.apply_number(Op::Xor, cleared, -1);
                self.apply(Op::And, &[a, kept])
            }
            ("G_ASSERT_ALIGN", &[a]) => match self.immediate(1)? {
                align if align.is_power_of_two() => self.aligned(a, align),
                _ => return self.lack(Form::Number),
            },
            ("G_FPEXT", &[a])
                if self.line.uses().any(|it| self.state.bfloats.contains(it.name)) =>
            {
                self.widen_bfloat(a, width)?
            }
            ("G_CTLS", &[a]) => {
                let signs = self.apply_number(Op::AShr, a, i64::from(self.width(a)) - 1);
                let cleared = self.apply(Op::Xor, &[a, signs]);
                let zeros = self.apply(Op::Ctlz, &[cleared]);
                let count = self.apply_number(Op::Sub, zeros, 1);
                self.resize(count, width, Op::ZExt)
            }
            ("G_UBFX", &[a, low, count]) => self.field(Op::LShr, a, low, count),
            ("G_SBFX", &[a, low, count]) => self.field(Op::AShr, a, low, count),
            ("G_ABDS", &[a, b]) => self.distance([Op::SMax, Op::SMin], a, b),
            ("G_ABDU", &[a, b]) => self.distance([Op::UMax, Op::UMin], a, b),
            ("G_SDIVREM", [_, _]) => {
                return Ok([Op::SDiv, Op::SRem].map(|op| self.apply(op, operands)).into());
            }
            ("G_UDIVREM", [_, _]) => {
                return Ok([Op::UDiv, Op::URem].map(|op| self.apply(op, operands)).into());
            }
            ("G_FMAD", &[a, b, c]) => {
                let product = self.apply(Op::FMul, &[a, b]);
                self.apply(Op::FAdd, &[product, c])
            }
            ("G_SMULFIX" | "G_UMULFIX" | "G_SMULFIXSAT" | "G_UMULFIXSAT", &[a, b]) => {
                self.fixed_point_product([a, b], name.starts_with("G_S"), name.ends_with("SAT"))?
            }
            ("G_TRUNC_SSAT_S", &[a]) => self.saturate(a, width, [true, true]),
            ("G_TRUNC_SSAT_U", &[a]) => self.saturate(a, width, [true, false]),
            ("G_TRUNC_USAT_U", &[a]) => self.saturate(a, width, [false, false]),
            _ if let Some(result) = self.math_lane(operands, width) => result,
            _ if self.is_aarch64()
                && let Some(result) = self.aarch64_lane(operands, width)? =>
            {
                result
            }
            _ if let Some(result) = self.msa_lane(operands, width) => result,
            _ if let Some(result) = self.riscv_word(operands, width) => result,
            ("G_ICMP" | "G_FCMP", &[a, b]) => {
                let truth = self.compare(a, b)?;
                let is_filled = is_vector && self.architecture().fills_true_lanes();
                self.resize(truth, width, if is_filled { Op::SExt } else { Op::ZExt })
            }
            (_, [_, ..]) => return self.operation(operands, widths),
            _ => return self.unknown(),
        };
        Ok(vec![only])
    }

    fn operation(&mut self, operands: &[Reg], widths: &[u32]) -> Read<Vec<Reg>> {
        let name = self.line.opcode;
        let synonym = SYNONYMS.iter().find(|row| row.0 == name).map(|row| row.1);
        let Some(op) = synonym.or_else(|| Op::ALL.iter().copied().find(|op| op.mir_name() == name))
        else {
            return self.unknown();
        };
        let only = match (op, operands) {
            (_, &[a]) if op.shape() == Shape::InRegister => {
                self.in_register(op, a, self.immediate(1)?)
            }
            (Op::IsFpClass, &[a]) => {
                let classes = Bits::new(10, self.immediate(1)?.into());
                self.make(op, Type::Scalar(widths[0]), [a.into(), classes.into()])
            }
            (Op::Ctlz | Op::CtlzNonZero | Op::Cttz | Op::CttzNonZero | Op::Ctpop, [_]) => {
                let count = self.apply(op, operands);
                self.resize(count, widths[0], Op::ZExt)
            }
            (Op::FShl | Op::FShr, &[a, b, mut amount]) => {
                if self.width(amount) > widths[0] {
                    amount = self.apply_number(Op::URem, amount, widths[0].into());
                }
                let amount = self.resize(amount, widths[0], Op::ZExt);
                self.apply(op, &[a, b, amount])
            }
            (Op::CopySign, &[a, b]) if self.width(a) != self.width(b) => return self.unknown(),
            (Op::Add, &[a, offset]) if synonym.is_some() => {
                let offset = self.resize(offset, widths[0], Op::SExt);
                let sum = self.apply(op, &[a, offset]);
                let flags = Flags::NUW | Flags::NUSW | Flags::INBOUNDS;
                let flags =
                    if name == "G_PTR_ADD" { self.take_flags(flags) } else { Flags::empty() };
                self.state.out.offsets.insert(sum, flags);
                sum
            }
            _ => {
                let defs = Vec::from_iter(widths.iter().map(|&width| self.fresh(width)));
                self.put_flagged(op, &defs, operands.iter().map(|&reg| reg.into()));
                return Ok(defs);
            }
        };
        Ok(vec![only])
    }

    /// Fast-math flags become notes, and `G_ABS` has no flag that means what ours does.
    fn put_flagged(&mut self, op: Op, defs: &[Reg], operands: impl IntoIterator<Item = Operand>) {
        let is_own = op != Op::Abs && SYNONYMS.iter().all(|row| row.0 != self.line.opcode);
        let wanted = if is_own { op.allowed_flags() - Flags::FAST_MATH } else { Flags::empty() };
        self.put(InstData { flags: self.take_flags(wanted), ..InstData::new(op, defs, operands) });
    }

    fn compare(&mut self, a: Reg, b: Reg) -> Read<Reg> {
        let ((op, last), truth) = (self.comparison()?, self.fresh(1));
        self.put_flagged(op, &[truth], [a.into(), b.into()].into_iter().chain(last));
        Ok(truth)
    }

    /// A `bf16` is the top of an `f32`. The way through `f64` leaves a NaN as open as `G_FPEXT` does.
    fn widen_bfloat(&mut self, value: Reg, width: u32) -> Read<Reg> {
        if self.width(value) != 16 || width < 32 {
            return self.lack(Form::Bfloat);
        }
        let low = self.resize(value, 32, Op::ZExt);
        let single = self.apply_number(Op::Shl, low, 16);
        let wide = self.convert(Op::FPExt, width.max(64), &[single]);
        Ok(if width < 64 { self.convert(Op::FPTrunc, width, &[wide]) } else { wide })
    }

    /// It rounds down, as llc's lowering does, though LLVM's documents allow either way.
    fn fixed_point_product(
        &mut self,
        factors: [Reg; 2],
        is_signed: bool,
        saturates: bool,
    ) -> Read<Reg> {
        let (width, scale) = (self.width(factors[0]), self.immediate(2)?);
        if scale > width {
            return self.lack(Form::Number);
        }
        self.state.out.doubt.get_or_insert("how a fixed-point product rounds");
        let (extension, shift) =
            if is_signed { (Op::SExt, Op::AShr) } else { (Op::ZExt, Op::LShr) };
        let factors = factors.map(|it| self.resize(it, 2 * width, extension));
        let product = self.apply(Op::Mul, &factors);
        let scaled = self.apply_number(shift, product, scale.into());
        Ok(match saturates {
            true => self.saturate(scaled, width, [is_signed; 2]),
            false => self.resize(scaled, width, extension),
        })
    }

    /// The nearest number of `width` bits. `signs` says whether the operand has one, and the result.
    fn saturate(&mut self, value: Reg, width: u32, signs: [bool; 2]) -> Reg {
        let most = if signs[1] { Bits::signed_max(width) } else { Bits::ones(width) };
        let least = (!&most).resize_signed(self.width(value));
        let [least, most] = [least, most.resize(self.width(value))].map(|it| self.constant(it));
        let raised = if signs[0] { self.apply(Op::SMax, &[value, least]) } else { value };
        let clamped = self.apply(if signs[0] { Op::SMin } else { Op::UMin }, &[raised, most]);
        self.resize(clamped, width, Op::ZExt)
    }

    /// A field that does not lie within the value makes a shift too long, and so gives poison.
    fn field(&mut self, shift: Op, value: Reg, low: Reg, count: Reg) -> Reg {
        let width = self.constant(Bits::new(self.width(count), self.width(value).into()));
        let down = self.apply(Op::Sub, &[width, count]);
        let up = self.apply(Op::Sub, &[down, low]);
        let raised = self.apply(Op::Shl, &[value, up]);
        self.apply(shift, &[raised, down])
    }

    fn distance(&mut self, bounds: [Op; 2], a: Reg, b: Reg) -> Reg {
        let bounds = bounds.map(|op| self.apply(op, &[a, b]));
        self.apply(Op::Sub, &bounds)
    }
}
