//! Reads what follows an opcode: operands, places and the memory access.

use super::annotations::{Home, Remarks};
use super::body::Context;
use super::{REACHES, modifiers};
use crate::llvm::Extension;
use crate::llvm::text::float;
use crate::llvm::text::keywords::{FLOATS, meaning};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::text::name::Name;
use crate::mir::check::MAX_REGISTER_WIDTH;
use crate::mir::{
    Access, Block, Function, InstData, Isa, Location, Opcode, Operand, OperandKind, Passing, Reach,
    Reg, Slot, SymbolRef, Type, Width,
};
use crate::vector::{Mask, VectorOp};
use crate::{Bits, Diagnostic, Op};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) type Read<T> = Result<T, Diagnostic>;

const MAX_LANES: u32 = 4096;

/// What the text calls each register, block and stack object.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub regs: FxHashMap<Name<'a>, Reg>,
    pub blocks: FxHashMap<u32, Block>,
    pub slots: FxHashMap<u32, Slot>,
}

/// A type in parentheses.
pub(in crate::mir) fn register_type(tokens: &mut Cursor, isa: &Isa) -> Read<Type> {
    if !tokens.eat(Kind::OpenParen) {
        return Err(tokens.expected("a type in parentheses, such as `(s32)`"));
    }
    let ty = if tokens.eat(Kind::OpenAngle) {
        let count = |text: &str| text.parse().ok().filter(|it| (1..=MAX_LANES).contains(it));
        let lanes = tokens.eat_with(count);
        let lanes = lanes.ok_or_else(|| tokens.expected(format!("1 to {MAX_LANES} lanes")))?;
        tokens.expect_word("x")?;
        let lane = lane_type(tokens, isa)?;
        tokens.expect(Kind::CloseAngle)?;
        Type::vector(lanes, lane)
    } else {
        lane_type(tokens, isa)?
    };
    tokens.expect(Kind::CloseParen)?;
    Ok(ty)
}

fn lane_type(tokens: &mut Cursor, isa: &Isa) -> Read<Type> {
    let ty = tokens.eat_with(|text| match text {
        "p0" => Some(Type::Pointer(isa.layout.pointer_width)),
        "f16" | "f32" | "f64" | "f128" => width_after('f', text).map(Type::Float),
        _ => width_after('s', text).map(Type::Scalar),
    });
    ty.ok_or_else(|| {
        tokens.expected(format!("`p0`, a float such as `f32`, or `s1` to `s{MAX_REGISTER_WIDTH}`"))
    })
}

pub(super) fn parenthesized<T>(
    tokens: &mut Cursor,
    what: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Read<T> {
    tokens.expect(Kind::OpenParen)?;
    let value = tokens.eat_with(read).ok_or_else(|| tokens.expected(what))?;
    tokens.expect(Kind::CloseParen)?;
    Ok(value)
}

/// A float's type and value, if they come next.
pub(in crate::mir) fn float_literal(tokens: &mut Cursor) -> Read<Option<Bits>> {
    let Some(kind) = tokens.eat_with(|word| meaning(&FLOATS, word)) else { return Ok(None) };
    let bits = tokens.eat_with(|text| float::parse(kind, text));
    bits.map(Some).ok_or_else(|| tokens.expected("a number that this type holds exactly"))
}

/// The `+ 4` after a symbol, if there is one.
pub(in crate::mir) fn symbol_offset(tokens: &mut Cursor) -> Read<i64> {
    let Some(sign) = tokens.eat_with(|text| matches!(text, "+" | "-").then_some(text)) else {
        return Ok(0);
    };
    let signed = tokens.eat_with(|digits| format!("{sign}{digits}").parse().ok());
    signed.ok_or_else(|| tokens.expected("an offset"))
}

/// What follows `shufflemask`.
pub(in crate::mir) fn mask(tokens: &mut Cursor) -> Read<Mask> {
    tokens.expect(Kind::OpenParen)?;
    let mut lanes = Vec::new();
    while tokens.next_item(lanes.is_empty(), Kind::CloseParen)? {
        let is_open =
            tokens.eat_with(|it| matches!(it, "undef" | "poison" | "-1").then_some(())).is_some();
        lanes.push(if is_open { None } else { Some(tokens.number("a lane or `undef`")?) });
    }
    Ok(lanes.into())
}

pub(in crate::mir) fn width_after(letter: char, text: &str) -> Option<u32> {
    text.strip_prefix(letter)?.parse().ok().filter(|width| (1..=MAX_REGISTER_WIDTH).contains(width))
}

/// The 3 of `%bb.3` or `%bb.3.name`.
pub(in crate::mir) fn number_after(prefix: &str, text: &str) -> Option<u32> {
    text.strip_prefix(prefix)?.split('.').next()?.parse().ok()
}

/// The width of an immediate that is written without one, after the operands in `before`.
pub(super) fn implied_width(
    function: &Function,
    data: &InstData,
    before: &[Operand],
) -> Option<u32> {
    let first = data.defs.first().copied().or(before.first().and_then(Operand::as_reg));
    let instr = match data.opcode {
        Opcode::Target(instr) => instr,
        Opcode::Op(Op::IsFpClass) => return Some(10),
        Opcode::Op(_) => return first.map(|reg| function.ty(reg).lane().width()),
        _ => return first.map(|reg| function.width(reg)),
    };
    if let Width::Fixed(width) = instr.operands.get(before.len())?.width()? {
        return Some(width);
    }
    let defs = instr.defs.iter().zip(data.defs.iter().copied().map(Some));
    let mut regs = defs.chain(instr.operands.iter().zip(before.iter().map(Operand::as_reg)));
    let sized = regs.find_map(|(kind, reg)| reg.filter(|_| kind.width() == Some(Width::Size)));
    sized.map(|reg| function.width(reg))
}

pub(super) struct OperandReader<'r, 'a> {
    pub tokens: &'r mut Cursor<'a>,
    pub context: &'r Context<'a>,
    pub function: &'r Function,
    pub names: &'r Names<'a>,
    pub data: InstData,
}

impl OperandReader<'_, '_> {
    pub fn read(mut self) -> Read<InstData> {
        let last;
        (self.data.opcode, last) = modifiers::read(self.tokens, self.data.opcode)?;
        let mut more = !matches!(self.tokens.kind(), Kind::End | Kind::Colon);
        while more {
            let operand = self.operand()?;
            self.data.operands.push(operand);
            more = self.tokens.eat(Kind::Comma);
        }
        if self.tokens.eat(Kind::Colon) {
            self.tokens.expect(Kind::Colon)?;
            self.data.access = Some(self.accesses()?);
        }
        if self.tokens.kind() != Kind::End {
            return Err(self.tokens.expected("`,` or the end of the line"));
        }
        self.data.operands.extend(last.map(Operand::Imm));
        self.complete();
        Ok(self.data)
    }

    /// Drops what only LLVM needs, and adds the places that may be left out.
    fn complete(&mut self) {
        let operands = &mut self.data.operands;
        let callees = match self.data.opcode {
            Opcode::Entry | Opcode::Return => 0,
            Opcode::Call | Opcode::Routine(_) => 1,
            Opcode::Memory(_) if matches!(operands[..], [_, _, _, Operand::Imm(_)]) => {
                return operands.truncate(3);
            }
            Opcode::Op(Op::Unmerge) => {
                let is_vector = |reg| self.function.ty(reg).is_vector();
                if operands.iter().filter_map(Operand::as_reg).any(is_vector) {
                    self.data.opcode = Opcode::Vector(VectorOp::Split);
                }
                return;
            }
            _ => return,
        };
        if operands.iter().skip(callees).all(|operand| operand.as_reg().is_some()) {
            let count = operands.len().saturating_sub(callees) + self.data.defs.len();
            operands.extend(std::iter::repeat_n(Operand::Passing(Box::default()), count));
        }
    }

    fn operand(&mut self) -> Read<Operand> {
        self.tokens.eat_word("killed");
        if let Opcode::Target(instr) = self.data.opcode
            && let Some(OperandKind::Named(names)) = instr.operands.get(self.data.operands.len())
        {
            let index = self.tokens.eat_with(|text| names.iter().position(|name| *name == text));
            let index = index
                .ok_or_else(|| self.tokens.expected(format!("one of {}", names.join(", "))))?;
            return Ok(Bits::new(8, index as u64).into());
        }
        if self.tokens.eat_word("shufflemask") {
            return mask(self.tokens).map(Operand::Mask);
        }
        if let Some(bits) = float_literal(self.tokens)? {
            return Ok(bits.into());
        }
        match self.tokens.kind() {
            Kind::Local => self.local(),
            Kind::Global | Kind::External => self.symbol(),
            Kind::Dollar => self.location().map(Operand::Location),
            Kind::Word if width_after('i', self.tokens.text()).is_none() => self.passing(),
            Kind::Word | Kind::Number => self.immediate(),
            _ => Err(self.tokens.expected("an operand")),
        }
    }

    fn local(&mut self) -> Read<Operand> {
        let at = self.tokens.advance();
        let text = self.tokens.text_at(at);
        let found = if let Some(number) = number_after("%bb.", text) {
            self.names.blocks.get(&number).map(|&block| block.into())
        } else if let Some(number) = number_after("%stack.", text) {
            self.names.slots.get(&number).map(|&slot| Operand::Slot(slot))
        } else {
            self.names.regs.get(&self.tokens.name_at(at)).map(|&reg| reg.into())
        };
        let operand = found.ok_or_else(|| self.tokens.complain(at, "is not defined"))?;
        if let Operand::Reg(reg) = operand {
            self.context.known(Home::read(self.tokens))?;
            if self.tokens.kind() == Kind::OpenParen {
                let (written, ty) =
                    (register_type(self.tokens, self.function.isa)?, self.function.ty(reg));
                if written != ty {
                    return Err(self.tokens.complain(at, format!("has type {ty}, not {written}")));
                }
            }
        }
        Ok(operand)
    }

    fn immediate(&mut self) -> Read<Operand> {
        let width = self.tokens.eat_with(|text| width_after('i', text));
        let width = width.or_else(|| implied_width(self.function, &self.data, &self.data.operands));
        let width =
            width.ok_or_else(|| self.tokens.expected("a register, or a type and a number"))?;
        self.tokens.bits(width).map(Operand::Imm)
    }

    /// Without a reach, a symbol has the one that the IR gives it.
    fn symbol(&mut self) -> Read<Operand> {
        let is_external = self.tokens.kind() == Kind::External || self.context.reaches.is_empty();
        let at = self.tokens.advance();
        let name = self.tokens.name_at(at).spelling();
        if name.is_empty() || name.contains('\0') {
            return Err(self.tokens.complain(at, "cannot be a symbol's name"));
        }
        let reach = if self.tokens.kind() == Kind::OpenParen {
            parenthesized(self.tokens, "`internal`, `near`, `far` or `thread_local`", |word| {
                meaning(&REACHES, word)
            })?
        } else {
            let reach =
                self.context.reaches.get(&*name).copied().or(is_external.then_some(Reach::Far));
            reach.ok_or_else(|| self.tokens.complain(at, "is not in the IR"))?
        };
        let offset = symbol_offset(self.tokens)?;
        Ok(Operand::Symbol(Arc::new(SymbolRef { name, offset, reach })))
    }

    fn location(&mut self) -> Read<Location> {
        let isa = self.function.isa;
        if !matches!(
            self.data.opcode,
            Opcode::Entry | Opcode::Call | Opcode::Routine(_) | Opcode::Return
        ) {
            let complaint = "cannot be read: only ENTRY, CALL and RET name physical registers";
            return Err(self.tokens.complain(self.tokens.position(), complaint));
        }
        let location = self.tokens.eat_with(|text| {
            let number =
                |names: &[&str]| Some(names.iter().position(|it| *it == &text[1..])? as u8);
            let Some(place) = text.strip_prefix("$stack.") else {
                let float = || number(isa.float_registers).map(Location::FloatRegister);
                return number(isa.registers).map(Location::Register).or_else(float);
            };
            Some(match place.split_once(".copy.") {
                Some((at, size)) => {
                    Location::Copied { offset: at.parse().ok()?, bytes: size.parse().ok()? }
                }
                None => Location::Stack(place.parse().ok()?),
            })
        });
        location.ok_or_else(|| {
            self.tokens.expected(format!("`$stack.N` or a register of {}", isa.name))
        })
    }

    fn passing(&mut self) -> Read<Operand> {
        let mut passing = Passing::default();
        while self.tokens.kind() == Kind::Word {
            let at = self.tokens.advance();
            match self.tokens.text_at(at) {
                "plain" => {}
                "zeroext" | "signext" if passing.extension != Extension::None => {
                    return Err(self.tokens.complain(at, "is a second extension"));
                }
                "zeroext" => passing.extension = Extension::Zero,
                "signext" => passing.extension = Extension::Sign,
                "sret" => passing.sret = true,
                "inreg" => passing.inreg = true,
                "variadic" => passing.variadic = true,
                "byval" => passing.byval = Some(self.count()?),
                "block" => passing.block = self.count()?,
                "align" => passing.align = self.count()?,
                "offset" => passing.offset = self.count()?,
                _ => return Err(self.tokens.complain(at, "is not an operand")),
            }
        }
        Ok(Operand::Passing(passing.into()))
    }

    fn count(&mut self) -> Read<u32> {
        parenthesized(self.tokens, "a number", |text| text.parse().ok())
    }

    /// A memory intrinsic may list an access for each address; we keep what is true of both.
    fn accesses(&mut self) -> Read<Access> {
        let mut access = self.access()?;
        if let Opcode::Memory(_) = self.data.opcode {
            if self.tokens.eat(Kind::Comma) {
                let other = self.access()?;
                access.align = access.align.min(other.align);
                access.volatile |= other.volatile;
            }
            access.bytes = 0;
        }
        Ok(access)
    }

    fn access(&mut self) -> Read<Access> {
        let tokens = &mut *self.tokens;
        tokens.expect(Kind::OpenParen)?;
        let mut volatile = false;
        while let "volatile" | "dereferenceable" | "invariant" | "non-temporal" = tokens.text() {
            volatile |= tokens.text() == "volatile";
            tokens.advance();
        }
        let opcode = self.data.opcode;
        let kinds = [("load", opcode.reads_memory()), ("store", opcode.writes_memory())];
        if !kinds.iter().any(|&(kind, is_made)| is_made && tokens.eat_word(kind)) {
            return Err(tokens.expected(format!("the kind of access that {} makes", opcode.name())));
        }
        let bytes = register_type(tokens, self.function.isa)?.width().div_ceil(8);
        // All but the alignment are promises, which no pass of ours reads or hands on.
        let remarks = self.context.known(Remarks::read(tokens))?;
        while remarks.is_none() && !tokens.eat(Kind::CloseParen) {
            match tokens.kind() {
                Kind::End => return Err(tokens.expected("`)`")),
                _ => tokens.skip()?,
            }
        }
        let align = remarks.and_then(|it| it.align);
        let align = align.map_or(bytes.next_power_of_two(), |it| it.min(1 << 31) as u32);
        Ok(Access { bytes, align, volatile })
    }
}
