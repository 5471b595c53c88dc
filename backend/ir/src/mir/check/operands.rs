//! The results, operands, flags and access that each opcode takes.

use super::rows;
use super::shapes::{self, repeats};
use crate::llvm::check::{Checked, MAX_OBJECT_BYTES, require};
use crate::llvm::{Extension, MemoryOp};
use crate::mir::{Behaviour, Function, InstData, Instr, Location, Opcode, Operand, Stage, Type};
use crate::vector::VectorOp;
use crate::{Effect, Flags, MAX_WIDTH, Op, Shape};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Passes may double the widest type, as for a full product.
pub(crate) const MAX_REGISTER_WIDTH: u32 = 2 * MAX_WIDTH;

/// An operand, with a register replaced by its type, so that slice patterns can describe an opcode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Reg(Type),
    Imm(u32),
    Block,
    Slot,
    Symbol,
    Mask(usize),
    Place,
}

/// Checks one instruction by itself, which need not be in `function` yet.
pub fn operands_fit(function: &Function, data: &InstData) -> bool {
    match data.opcode {
        Opcode::Target(instr) => {
            data.flags.is_empty()
                && rows::size(function, data, instr)
                    .is_some_and(|size| rows::unencodable(function, data, instr, size).is_none())
                && View { function, data, defs: &[], operands: &[] }.access_fits().is_ok()
        }
        _ => explain(function, data).is_ok(),
    }
}

/// Whether the same instructions fit at both stages.
pub(super) fn are_typed_alike(a: Stage, b: Stage) -> bool {
    let era = |stage| (stage > Stage::Translated, stage >= Stage::Plain);
    era(a) == era(b)
}

/// As [`operands_fit`], but says what is wrong.
pub(super) fn check_operands(function: &Function, data: &InstData) -> Checked {
    if operands_fit(function, data) { Ok(()) } else { explain(function, data) }
}

fn explain(function: &Function, data: &InstData) -> Checked {
    let sort = |operand: &Operand| sort_of(function, operand);
    let (mut defs, mut operands) = (SmallVec::<[Sort; 4]>::new(), SmallVec::<[Sort; 8]>::new());
    data.defs.iter().try_for_each(|&reg| sort(&reg.into()).map(|sort| defs.push(sort)))?;
    data.operands.iter().try_for_each(|operand| sort(operand).map(|sort| operands.push(sort)))?;

    let name = || data.opcode.name();
    let allowed = data.op().map_or(Flags::empty(), Op::allowed_flags);
    let stray = || (data.flags - allowed).keywords().next().unwrap_or_default();
    require!(allowed.contains(data.flags), "{} cannot have the flag {}", name(), stray());
    let view = View { function, data, defs: &defs, operands: &operands };
    require!(view.has_right_sorts(), "{} {}", name(), view.expectation());
    view.access_fits()?;
    view.values_fit()
}

#[inline]
fn sort_of(function: &Function, operand: &Operand) -> Result<Sort, String> {
    Ok(match operand {
        Operand::Reg(reg) => {
            require!(
                (reg.as_u32() as usize) < function.reg_capacity(),
                "a register does not exist"
            );
            let ty = function.ty(*reg);
            let is_known = matches!(
                ty.lane(),
                Type::Scalar(1..=MAX_REGISTER_WIDTH) | Type::Float(16 | 32 | 64 | 128)
            ) || ty.lane() == function.pointer_type();
            require!(is_known && ty.lanes() > 0, "a register cannot have type {ty}");
            Sort::Reg(ty)
        }
        Operand::Imm(bits) => Sort::Imm(bits.width()),
        Operand::Block(block) => {
            require!(
                (block.as_u32() as usize) < function.block_capacity(),
                "a block does not exist"
            );
            Sort::Block
        }
        Operand::Slot(slot) => {
            require!(function.slots.is_valid(*slot), "a stack object does not exist");
            Sort::Slot
        }
        Operand::Symbol(_) => Sort::Symbol,
        Operand::Mask(mask) => Sort::Mask(mask.len()),
        Operand::Passing(_) | Operand::Location(_) => Sort::Place,
    })
}

struct View<'a> {
    function: &'a Function,
    data: &'a InstData,
    defs: &'a [Sort],
    operands: &'a [Sort],
}

impl View<'_> {
    fn has_right_sorts(&self) -> bool {
        use {Sort::*, Type::Scalar};
        let width = self.function.isa.layout.pointer_width;
        let is_plain = self.function.stage >= Stage::Plain;
        let address = Reg(if is_plain { Scalar(width) } else { Type::Pointer(width) });
        match (self.data.opcode, self.defs, self.operands) {
            (Opcode::Op(op), defs, operands) => shapes::fits(op, defs, operands),
            (Opcode::Vector(op), defs, operands) => {
                shapes::fits_vector(op, self.function.stage >= Stage::Legalized, defs, operands)
            }
            (Opcode::Packed(packed), defs, operands) => {
                shapes::fits_packed(self.function.isa, packed, defs, operands)
            }
            (Opcode::Effect(effect), defs, operands) => {
                shapes::fits_effect(effect, address, defs, operands)
                    && (effect != Effect::Unwound || self.data.handlers().is_some())
            }
            (Opcode::Target(instr), ..) => rows::size(self.function, self.data, instr).is_some(),
            (Opcode::Constant | Opcode::PoolLoad, [Reg(ty)], [Imm(width)]) => ty.width() == *width,
            (Opcode::FrameIndex, [at], [Slot])
            | (Opcode::GlobalValue, [at], [Symbol])
            | (Opcode::Load(Extension::None), [_], [at])
            | (Opcode::Load(_), [Reg(Scalar(_))], [at])
            | (Opcode::Store, [], [Reg(_), at])
            | (Opcode::Memory(MemoryOp::Set), [], [at, Reg(Scalar(8..)), Reg(Scalar(_))]) => {
                *at == address
            }
            (Opcode::Memory(op), [], [to, from, Reg(Scalar(_))]) => {
                op != MemoryOp::Set && [*to, *from] == [address; 2]
            }
            (Opcode::Foreign, [_, ..], [Imm(_), values @ ..]) => {
                values.iter().all(|it| matches!(it, Reg(_)))
            }
            (Opcode::Phi, [result], pairs) => repeats(pairs, &[*result, Block]),
            (Opcode::Entry, defs, places) => are_placed(places, defs.len()) == Some(&[]),
            (Opcode::Return, [], values) => are_placed(values, 0).is_some(),
            (Opcode::Call, defs, [callee, rest @ ..]) => {
                [Symbol, address].contains(callee) && are_placed(rest, defs.len()).is_some()
            }
            (Opcode::Routine(op), defs, [Symbol, rest @ ..]) => are_placed(rest, defs.len())
                .is_some_and(|parts| shapes::fits_routine(op, defs, parts)),
            (Opcode::Switch, [], [Reg(Scalar(width)), Block, cases @ ..]) => {
                repeats(cases, &[Imm(*width), Block])
            }
            (Opcode::JumpTable, [], [index, Block, blocks @ ..]) => {
                *index == Reg(Scalar(width)) && repeats(blocks, &[Block])
            }
            (Opcode::ImplicitDef, [_], [])
            | (Opcode::Trap, [], [] | [Imm(8)])
            | (Opcode::Unreachable, [], [])
            | (Opcode::Jump, [], [Block])
            | (Opcode::Branch, [], [Reg(Scalar(_)), Block, Block]) => true,
            _ => false,
        }
    }

    fn expectation(&self) -> String {
        let list = |sorts: &[Sort]| {
            let names = sorts.iter().map(|sort| match sort {
                Sort::Reg(ty) => ty.to_string(),
                Sort::Imm(width) => format!("immediate i{width}"),
                Sort::Block => "block".into(),
                Sort::Slot => "stack object".into(),
                Sort::Symbol => "symbol".into(),
                Sort::Mask(lanes) => format!("mask of {lanes}"),
                Sort::Place => "place".into(),
            });
            names.collect::<Vec<_>>().join(", ")
        };
        format!("cannot take ({}) and give ({})", list(self.operands), list(self.defs))
    }

    #[inline]
    fn access_fits(&self) -> Checked {
        let opcode = self.data.opcode;
        let accesses = match opcode {
            Opcode::Target(instr) => matches!(instr.behaviour, Behaviour::Load | Behaviour::Store),
            Opcode::Effect(effect) => matches!(effect, Effect::Atomic(..)),
            _ => matches!(opcode, Opcode::Load(_) | Opcode::Store | Opcode::Memory(_)),
        };
        let Some(access) = self.data.access else {
            require!(!accesses, "{} needs a memory access after `::`", opcode.name());
            return Ok(());
        };
        require!(accesses, "{} cannot have a memory access", opcode.name());
        require!(access.align.is_power_of_two(), "the alignment is not a power of two");
        let sizes = match (opcode, self.defs, self.operands) {
            (Opcode::Memory(_), ..) => 0..=0,
            (Opcode::Load(_), [Sort::Reg(ty)], _) | (Opcode::Store, _, [Sort::Reg(ty), _]) => {
                let bytes = ty.width().div_ceil(8);
                (if matches!(ty, Type::Scalar(_)) { 1 } else { bytes })..=bytes
            }
            (Opcode::Effect(_), ..) if !access.bytes.is_power_of_two() => 1..=1,
            (Opcode::Effect(_), ..) => 1..=16,
            _ => 1..=MAX_REGISTER_WIDTH / 8,
        };
        let bytes = access.bytes;
        require!(sizes.contains(&bytes), "this cannot access {bytes} bytes");
        Ok(())
    }

    /// The operands have the right sorts; this checks their values.
    fn values_fit(&self) -> Checked {
        let data = self.data;
        match data.opcode.unpacked().0 {
            Opcode::Op(op) if op.shape() == Shape::InRegister => {
                let (count, width) = (data.imm(1).saturating_u32(), data.imm(1).width());
                require!((1..width).contains(&count), "the count must be from 1 to below {width}");
            }
            Opcode::Vector(VectorOp::Shuffle) => {
                let lanes = 2 * self.function.ty(data.reg(0)).lanes();
                let is_inside = data.mask().iter().flatten().all(|&lane| lane < lanes);
                require!(is_inside, "the mask names a lane that does not exist");
            }
            Opcode::Switch => {
                let mut seen = FxHashSet::default();
                let mut cases = data.operands.iter().filter_map(Operand::as_imm);
                require!(cases.all(|case| seen.insert(case)), "two cases have the same value");
            }
            Opcode::Entry | Opcode::Call | Opcode::Routine(_) | Opcode::Return => {
                let places = self.operands.iter().filter(|&&sort| sort == Sort::Place).count();
                let places = &data.operands[data.operands.len() - places..];
                let (given, taken) = places.split_at(places.len() - data.defs.len());
                self.places_fit(given, data.opcode == Opcode::Call)?;
                self.places_fit(taken, false)?;
                self.values_fill_places(places)?;
            }
            Opcode::Target(instr) => return self.immediates_fit(instr),
            _ => {}
        }
        Ok(())
    }

    fn places_fit(&self, places: &[Operand], is_argument: bool) -> Checked {
        let is_lowered = self.function.stage > Stage::Translated;
        let (isa, mut is_taken) = (self.function.isa, [[false; 256]; 2]);
        let mut take = |bank: usize, number: u8| {
            let (number, names) = (usize::from(number), [isa.registers, isa.float_registers][bank]);
            require!(number < names.len(), "a place does not exist");
            require!(!is_taken[bank][number], "two values have one register");
            is_taken[bank][number] = true;
            Ok::<(), String>(())
        };
        for place in places {
            match *place {
                Operand::Passing(ref passing) => {
                    require!(!is_lowered, "each value needs a location once calls are lowered");
                    let is_aligned = passing.align == 0 || passing.align.is_power_of_two();
                    require!(is_aligned, "the alignment is not a power of two");
                    require!(passing.block as usize <= places.len(), "a block has too few values");
                }
                _ if !is_lowered => {
                    return Err("there are no locations until calls are lowered".into());
                }
                Operand::Location(Location::Register(number)) => take(0, number)?,
                Operand::Location(Location::FloatRegister(number)) => take(1, number)?,
                Operand::Location(Location::Stack(offset)) => {
                    require!(u64::from(offset) <= MAX_OBJECT_BYTES, "a stack offset is over 1 GiB");
                }
                Operand::Location(Location::Copied { offset, bytes }) => {
                    let end = u64::from(offset) + u64::from(bytes);
                    require!(end <= MAX_OBJECT_BYTES, "a stack offset is over 1 GiB");
                    require!(is_argument, "only a call's argument can be copied");
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn values_fill_places(&self, places: &[Operand]) -> Checked {
        let values = self.data.uses().chain(self.data.defs.iter().copied());
        let callee = self.data.uses().count() + self.data.defs.len() - places.len();
        for (reg, place) in values.skip(callee).zip(places) {
            let (ty, Operand::Location(location)) = (self.function.ty(reg), place) else {
                continue;
            };
            let is_right_bank = matches!(location, Location::Stack(_))
                || ty.is_float() == matches!(location, Location::FloatRegister(_));
            require!(is_right_bank && self.function.isa.holds(ty), "{ty} does not fill its place");
        }
        Ok(())
    }

    fn immediates_fit(&self, instr: &Instr) -> Checked {
        let size = instr.size(self.function, self.data);
        let index = rows::unencodable(self.function, self.data, instr, size);
        index.map_or(Ok(()), |index| {
            Err(format!("{} cannot encode operand {}", instr.name, index + 1))
        })
    }
}

/// The values, if the operands are values, a place for each, and a place for each of `results`.
fn are_placed(operands: &[Sort], results: usize) -> Option<&[Sort]> {
    let count = operands.iter().take_while(|sort| matches!(sort, Sort::Reg(_))).count();
    let (values, places) = operands.split_at(count);
    (places.len() == count + results && repeats(places, &[Sort::Place])).then_some(values)
}
