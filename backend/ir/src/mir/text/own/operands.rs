//! What follows an opcode in our dialect: the words that complete it, operands, places and the access.

use super::OwnBuilder;
use crate::llvm::Extension;
use crate::llvm::text::keywords::meaning_last;
use crate::mir::text::Read;
use crate::mir::text::syntax::{Argument, Keyword, MemoryOperand, Register};
use crate::mir::{
    Access, Function, InstData, Location, Opcode, Operand, OperandKind, Passing, Reach, SymbolRef,
    Width,
};
use crate::vector::VectorOp;
use crate::{Atomic, Bits, Effect, Flags, Op, Ordering};
use std::sync::Arc;

/// The width of an immediate that is written without one, after the operands in `before`.
pub fn implied_width(function: &Function, data: &InstData, before: &[Operand]) -> Option<u32> {
    let first = data.defs.first().copied().or(before.first().and_then(Operand::as_reg));
    let instr = match data.opcode {
        Opcode::Target(instr) => instr,
        Opcode::Packed(_) => return None,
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

impl OwnBuilder<'_, '_> {
    /// The instruction of the current line.
    pub(super) fn data(&self, opcode: Opcode) -> Read<InstData> {
        let (opcode, last) = match opcode {
            Opcode::Op(Op::ICmp(_) | Op::FCmp) => {
                self.comparison().map(|it| (it.0.into(), it.1))?
            }
            _ => (self.modified(opcode)?, None),
        };
        let opcode = self.with_lane(opcode)?;
        let defs = self.line.defs.iter().map(|it| Ok(self.value(it.take().name)?[0]));
        let defs = defs.collect::<Read<Vec<_>>>()?;
        let (head, mut operands) = (InstData::new(opcode, &defs, []), Vec::new());
        for (index, _) in self.line.arguments.iter().enumerate().filter(|it| !it.1.is_read()) {
            operands.push(self.operand(&head, &operands, index)?);
        }
        operands.extend(last);
        let opcode = self.complete(opcode, &mut operands);
        let (flags, access) = (self.take_flags(Flags::all()), self.access(opcode)?);
        Ok(InstData { flags, access, ..InstData::new(opcode, &defs, operands) })
    }

    /// Reads the last operand, if it gives the width of the lanes.
    fn with_lane(&self, opcode: Opcode) -> Read<Opcode> {
        const WHAT: &str = "`lane` with the width of lanes that the instruction takes";
        let last = self.line.arguments.len().saturating_sub(1);
        let is_given = self.line.arguments.last().is_some_and(|it| it.text.starts_with("lane"));
        if !is_given && opcode.unpacked().1.is_none() {
            return Ok(opcode);
        }
        let width = match self.argument(last)? {
            Argument::Words(words) if let [("lane", Some(width))] = words[..] => width.parse().ok(),
            _ => None,
        };
        let opcode = width.and_then(|it| opcode.with_lane(self.function.isa, it));
        opcode.ok_or_else(|| self.wrong_operand(last, WHAT))
    }

    /// Reads the first operand, if it is a part of the opcode.
    fn modified(&self, opcode: Opcode) -> Read<Opcode> {
        const ORDERING: &str = "an ordering such as `seq_cst`";
        let ordering = |words: &[Keyword]| match words {
            [(word, None)] => meaning_last(&Ordering::KEYWORDS, word),
            _ => None,
        };
        Ok(Opcode::Effect(match opcode {
            Opcode::Routine(op) if op.is_float() => {
                return self.modifier("an operation such as `fadd`", |words| {
                    let op =
                        Op::ALL.iter().find(|op| op.is_float() && words == [(op.name(), None)]);
                    op.copied().map(Opcode::Routine)
                });
            }
            Opcode::Effect(Effect::Atomic(Atomic::Exchange, _)) => {
                self.modifier("an operation and an ordering, such as `xchg seq_cst`", |words| {
                    let [(update, None), rest @ ..] = words else { return None };
                    Some(Effect::Atomic(meaning_last(&Atomic::UPDATES, update)?, ordering(rest)?))
                })?
            }
            Opcode::Effect(Effect::Atomic(atomic, _)) => {
                Effect::Atomic(atomic, self.modifier(ORDERING, ordering)?)
            }
            Opcode::Effect(Effect::Fence(_)) => Effect::Fence(self.modifier(ORDERING, ordering)?),
            Opcode::Effect(Effect::Allocate(_)) => {
                self.modifier("`align` with a power of two", |words| {
                    let [("align", Some(align))] = words else { return None };
                    let align = align.parse::<u32>().ok().filter(|it| it.is_power_of_two())?;
                    Some(Effect::Allocate(align.ilog2() as u8))
                })?
            }
            _ => return Ok(opcode),
        }))
    }

    fn modifier<T>(&self, what: &str, read: impl FnOnce(&[Keyword]) -> Option<T>) -> Read<T> {
        let value = if let Argument::Words(words) = self.argument(0)? { read(words) } else { None };
        value.ok_or_else(|| self.wrong_operand(0, what))
    }

    /// Drops what only LLVM needs, and adds the places that may be left out.
    fn complete(&self, opcode: Opcode, operands: &mut Vec<Operand>) -> Opcode {
        let is_vector =
            |it: &Operand| it.as_reg().is_some_and(|it| self.function.ty(it).is_vector());
        match opcode {
            Opcode::Entry | Opcode::Return | Opcode::Call | Opcode::Routine(_) => {
                let values = operands.iter().skip(opcode.is_call().into());
                if values.clone().all(|operand| operand.as_reg().is_some()) {
                    let count = values.len() + self.line.defs.len();
                    operands.extend(std::iter::repeat_n(Operand::Passing(Box::default()), count));
                }
            }
            Opcode::Memory(_) if matches!(operands[..], [_, _, _, Operand::Imm(_)]) => {
                operands.truncate(3)
            }
            Opcode::Op(Op::Unmerge) if operands.iter().any(is_vector) => {
                return Opcode::Vector(VectorOp::Split);
            }
            _ => {}
        }
        opcode
    }

    /// `head` has the opcode and the results.
    pub(super) fn operand(
        &self,
        head: &InstData,
        before: &[Operand],
        index: usize,
    ) -> Read<Operand> {
        let (argument, text) = (self.argument(index)?, self.line.arguments[index].text);
        if let Opcode::Target(instr) = head.opcode
            && let Some(OperandKind::Named(names)) = instr.operands.get(index)
        {
            let is_word = matches!(argument, Argument::Words(it) if matches!(it[..], [(_, None)]));
            let number = names.iter().position(|name| is_word && *name == text);
            let unnamed = || self.expected(format!("one of {}", names.join(", ")), text);
            return Ok(Bits::new(8, number.ok_or_else(unnamed)? as u64).into());
        }
        Ok(match argument {
            Argument::Register(Register { name, ty: None, home: None, .. })
                if name.starts_with('$') =>
            {
                Operand::Location(self.location(head.opcode, name)?)
            }
            Argument::Register(Register { name, ty: written, .. }) => {
                let reg = self.value(name)?[0];
                let ty = self.function.ty(reg);
                if let Some(written) = written.filter(|&it| it != ty) {
                    return Err(self.complain(name, format!("has type {ty}, not {written}")));
                }
                reg.into()
            }
            Argument::Number(bits) => bits.clone().into(),
            Argument::Digits(_) => {
                let untyped = || self.expected("a register, or a type and a number", text);
                let width = implied_width(&self.function, head, before).ok_or_else(untyped)?;
                self.number(index, width)?.into()
            }
            Argument::Block(_) => self.target(index)?.into(),
            Argument::Stack(_) => Operand::Slot(self.slot(index)?),
            Argument::Global(name, offset, reach) | Argument::External(name, offset, reach) => {
                // Without a reach, a symbol has the one that the IR gives it.
                let reaches = &self.state.reaches;
                let is_external = matches!(argument, Argument::External(..)) || reaches.is_empty();
                let reach =
                    reach.or(reaches.get(&**name).copied()).or(is_external.then_some(Reach::Far));
                let reach = reach.ok_or_else(|| self.complain(text, "is not in the IR"))?;
                Operand::Symbol(Arc::new(SymbolRef { name: name.clone(), offset: *offset, reach }))
            }
            Argument::Words(words) => Operand::Passing(self.passing(words)?.into()),
            Argument::Mask(mask) => Operand::Mask(mask.clone()),
            Argument::FixedStack(_)
            | Argument::JumpTable(_)
            | Argument::Pool(_)
            | Argument::Subregister(_)
            | Argument::Word(..)
            | Argument::Preserved(_) => return Err(self.complain(text, "is not an operand")),
        })
    }

    fn location(&self, opcode: Opcode, text: &str) -> Read<Location> {
        let isa = self.function.isa;
        if !matches!(opcode, Opcode::Entry | Opcode::Call | Opcode::Routine(_) | Opcode::Return) {
            return Err(self.physical(text, "read"));
        }
        let number = |names: &[&str]| Some(names.iter().position(|it| *it == &text[1..])? as u8);
        let location = match text.strip_prefix("$stack.").map(|it| (it, it.split_once(".copy."))) {
            Some((offset, None)) => offset.parse().ok().map(Location::Stack),
            Some((_, Some((offset, bytes)))) => (offset.parse().ok().zip(bytes.parse().ok()))
                .map(|(offset, bytes)| Location::Copied { offset, bytes }),
            None => (number(isa.registers).map(Location::Register))
                .or(number(isa.float_registers).map(Location::FloatRegister)),
        };
        location
            .ok_or_else(|| self.expected(format!("`$stack.N` or a register of {}", isa.name), text))
    }

    fn passing(&self, words: &[Keyword]) -> Read<Passing> {
        let count = |text: &str| text.parse().map_err(|_| self.expected("a number", text));
        let mut passing = Passing::default();
        for &(word, argument) in words {
            match (word, argument) {
                ("plain", None) => {}
                ("zeroext" | "signext", None) if passing.extension != Extension::None => {
                    return Err(self.complain(word, "is a second extension"));
                }
                ("zeroext", None) => passing.extension = Extension::Zero,
                ("signext", None) => passing.extension = Extension::Sign,
                ("sret", None) => passing.sret = true,
                ("inreg", None) => passing.inreg = true,
                ("variadic", None) => passing.variadic = true,
                ("byval", Some(text)) => passing.byval = Some(count(text)?),
                ("block", Some(text)) => passing.block = count(text)?,
                ("align", Some(text)) => passing.align = count(text)?,
                ("offset", Some(text)) => passing.offset = count(text)?,
                ("byval" | "block" | "align" | "offset", None) => {
                    return Err(self.complain(word, "needs a number in parentheses"));
                }
                _ => return Err(self.complain(word, "is not an operand")),
            }
        }
        Ok(passing)
    }

    /// A memory intrinsic may list an access for each address; we keep what is true of both. The rest
    /// that an access says are promises, which no pass of ours reads or hands on.
    fn access(&self, opcode: Opcode) -> Read<Option<Access>> {
        let is_intrinsic = matches!(opcode, Opcode::Memory(_));
        let mut all = None::<Access>;
        for token in self.line.accesses.iter().take(1 + usize::from(is_intrinsic)) {
            let operand @ &MemoryOperand { kind, loads, stores, .. } = token.take();
            if loads == stores
                || !if loads { opcode.reads_memory() } else { opcode.writes_memory() }
            {
                let what = format!("the kind of access that {} makes", opcode.name());
                return Err(self.expected(what, kind));
            }
            let Access { bytes, align, volatile } = operand.access();
            all = Some(Access {
                bytes: if is_intrinsic { 0 } else { bytes },
                align: all.map_or(align, |it| it.align.min(align)),
                volatile: volatile || all.is_some_and(|it| it.volatile),
            });
        }
        Ok(all)
    }
}
