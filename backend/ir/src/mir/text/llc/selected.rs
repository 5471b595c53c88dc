//! The instructions that selection leaves, but for loads and stores.
//!
//! One that is a word of machine code becomes a [`Foreign::Word`], which its row gives a meaning. The
//! others stand for no word or for several, and are read as generic operations. A register of a class
//! is one number of that class's width, whatever lanes it held before.

use super::Foreign;
use super::values::Importer;
use crate::mir::text::syntax::{Argument, Bank, Line, Register as Named, Token};
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{Encoded, Reg, Register, SelectedOperand};
use crate::{Bits, Op};

/// Each with its lowest bit and its width.
const SUBREGISTERS: [(&str, u32, u32); 11] = [
    ("sub_32", 0, 32),
    ("bsub", 0, 8),
    ("hsub", 0, 16),
    ("ssub", 0, 32),
    ("dsub", 0, 64),
    ("dsub0", 0, 64),
    ("dsub1", 64, 64),
    ("qsub0", 0, 128),
    ("qsub1", 128, 128),
    ("sub_lo", 0, 32),
    ("sub_hi", 32, 32),
];
const FLAGS: [&str; 2] = ["$nzcv", "$fcc0"];
/// Harmless to read: the float control registers, which are as the convention has them.
const CONTROLS: [&str; 2] = ["$fpcr", "$fcr31"];
/// Harmless to overwrite: no instruction that is modelled reads them.
const SCRATCH: [&str; 2] = ["$hi0", "$lo0"];
const ZEROS: [&str; 3] = ["$wzr", "$xzr", "$zero"];
/// The codes of `BRK` for a trap, and for the first kind of check that failed.
const TRAP: u32 = 1;
const FAILED_CHECK: u32 = 0x5500;

impl Line<'_> {
    /// The operand that names the block which a target's branch goes to.
    pub(super) fn selected_target(&self) -> Option<usize> {
        let is_block = |it: &Token<Argument>| matches!(it.peek(), Argument::Block(_));
        let is_selected = !self.opcode.starts_with("G_") && self.opcode != "PHI";
        self.arguments.iter().position(is_block).filter(|_| is_selected)
    }

    pub(super) fn is_selected_jump(&self) -> bool {
        matches!(self.opcode, "B" | "J") && self.selected_target() == Some(0)
    }

    /// Reads the implicit operands that bear on no value.
    pub(super) fn take_harmless(&self) {
        let uses = self.implicit_uses.iter().filter(|it| CONTROLS.contains(&it.peek().name));
        let is_scratch = |it: &Named| SCRATCH.contains(&it.name) || it.name == "$at" && it.is_last;
        uses.chain(self.implicit_defs.iter().filter(|it| is_scratch(it.peek())))
            .for_each(|it| _ = it.take());
    }
}

/// Reads the mention of the flags among `tokens`, and says whether there is one.
fn take_flags(tokens: &[Token<Named>]) -> bool {
    tokens.iter().find(|it| FLAGS.contains(&it.peek().name)).map(Token::take).is_some()
}

impl Importer<'_, '_> {
    /// For a line that is none of the generic opcodes.
    pub fn selected(&mut self) -> Read<()> {
        let opcode = self.line.opcode;
        let value = match opcode {
            "IMPLICIT_DEF" => self.undefined(self.result_width()?),
            "INSERT_SUBREG" => self.insert_subregister()?,
            "SUBREG_TO_REG" => self.widen_subregister()?,
            "REG_SEQUENCE" => self.sequence()?,
            "MOVi32imm" | "MOVi64imm" => {
                let bits = self.number(0, 64)?.resize(self.result_width()?);
                self.constant(bits)
            }
            "FMOVH0" | "FMOVS0" | "FMOVD0" => self.constant(Bits::zero(self.result_width()?)),
            "BuildPairF64" | "BuildPairF64_64" => {
                let halves = [self.scalar(0)?, self.scalar(1)?];
                self.regroup(&halves, 64)?[0]
            }
            "ExtractElementF64" | "ExtractElementF64_64" => match self.immediate(1)? {
                half @ 0..2 => self.whole(0).and_then(|it| self.part(it, 32 * half, 32))?,
                _ => return self.lack(Form::Number),
            },
            "BRK" => return self.breakpoint(),
            _ if self.selected_access()? => return Ok(()),
            _ => match self.selected_address()? {
                Some(address) => address,
                None => return self.word_results().map(drop),
            },
        };
        let is_move = ["MOV", "FMOV"].iter().any(|it| self.line.opcode.starts_with(it));
        self.state.cleared.extend(is_move.then_some(self.line.result()));
        self.define_whole(0, value)
    }

    fn result_width(&self) -> Read<u32> {
        Ok(self.result_type(0)?.width())
    }

    /// Gives a result its value, in as many lanes as its type has.
    pub fn define_whole(&mut self, index: usize, value: Reg) -> Read<()> {
        let lanes = self.regroup(&[value], self.result_type(index)?.lane().width())?;
        self.define(index, lanes)
    }

    fn breakpoint(&mut self) -> Read<()> {
        match self.immediate(0)? {
            TRAP => self.trap(None),
            code if code & !0xff == FAILED_CHECK => self.trap(Some(code & 0xff)),
            _ => return self.lack(Form::Number),
        }
        Ok(())
    }

    /// The lowest bit and the width.
    fn subregister(&self, index: usize) -> Read<(u32, u32)> {
        let Argument::Subregister(name) = self.argument(index)? else {
            return Err(self.wrong_operand(index, "a subregister"));
        };
        // In a pair of wider registers, the second of these starts further on.
        let is_pair = |it: &Named| self.state.banks.get(it.name) == Some(&Bank::DoublePair);
        if matches!(*name, "dsub0" | "dsub1") != self.line.registers().any(is_pair) {
            return unmodelled(Gap::Subregister);
        }
        let found = SUBREGISTERS.iter().find(|it| it.0 == *name);
        found.map_or(unmodelled(Gap::Subregister), |it| Ok((it.1, it.2)))
    }

    fn part(&mut self, whole: Reg, low: u32, width: u32) -> Read<Reg> {
        if low + width > self.width(whole) {
            return unmodelled(Gap::Subregister);
        }
        let lowered = if low == 0 { whole } else { self.apply_number(Op::LShr, whole, low.into()) };
        Ok(self.resize(lowered, width, Op::ZExt))
    }

    /// What a `COPY` copies.
    pub fn copied(&mut self) -> Read<Reg> {
        let whole = self.whole(0)?;
        if self.line.arguments.len() == 1 {
            return Ok(whole);
        }
        let (low, width) = self.subregister(1)?;
        self.part(whole, low, width)
    }

    /// The operand at `index`, which is the lowest subregister of a wider result.
    fn lowest_part(&mut self, index: usize) -> Read<Reg> {
        let (part, place) = (self.whole(index)?, self.subregister(index + 1)?);
        let fits = place == (0, self.width(part)) && place.1 < self.result_width()?;
        if fits { Ok(part) } else { unmodelled(Gap::Subregister) }
    }

    fn source(&self, index: usize) -> &str {
        self.line.arguments.get(index).map_or("", |it| it.text)
    }

    /// What was undefined is junk in a real register from here on, and so keeps its value.
    fn insert_subregister(&mut self) -> Read<Reg> {
        let (part, width) = (self.lowest_part(1)?, self.result_width()?);
        let is_undefined = |it: &Line| it.opcode == "IMPLICIT_DEF" && it.result() == self.source(0);
        if self.listing.block(self.block).lines.iter().any(is_undefined) {
            self.argument(0)?;
            return Ok(self.resize(part, width, Op::AnyExt));
        }
        // There, the copy into the part clears the rest.
        if self.is_aarch64() {
            return unmodelled(Gap::Subregister);
        }
        let whole = self.whole(0)?;
        let mask = self.constant(!&Bits::low_mask(self.width(whole), self.width(part)));
        let (kept, part) =
            (self.apply(Op::And, &[whole, mask]), self.resize(part, width, Op::ZExt));
        Ok(self.apply(Op::Or, &[kept, part]))
    }

    /// It makes no code, and only says that the rest is zero. That is so if an instruction has written
    /// the part, and need not be after a copy that the allocator may remove.
    fn widen_subregister(&mut self) -> Read<Reg> {
        if self.immediate(0)? != 0 {
            return self.lack(Form::Number);
        }
        let (part, width) = (self.lowest_part(1)?, self.result_width()?);
        let is_cleared = self.is_aarch64() && self.is_cleared(self.source(1));
        self.state.out.has_open_widening |= !is_cleared;
        Ok(self.resize(part, width, if is_cleared { Op::ZExt } else { Op::AnyExt }))
    }

    fn is_cleared(&self, name: &str) -> bool {
        ZEROS.contains(&name) || self.state.cleared.contains(name)
    }

    /// A whole copy is either an instruction, or no more than another name for its source.
    pub fn note_copy(&mut self) {
        let (line, banks) = (self.line, &self.state.banks);
        let Some(source) = line.uses().next().filter(|_| line.arguments.len() == 1) else { return };
        let homes = banks.get(source.name).zip(banks.get(line.result()));
        let is_same_size = |room| self.state.rooms.get(source.name).is_none_or(|it| it == room);
        if homes.is_some_and(|(from, to)| from != to)
            || self.is_cleared(source.name)
                && self.state.rooms.get(line.result()).is_some_and(is_same_size)
        {
            self.state.cleared.insert(line.result());
        }
    }

    /// Fails if the named register has a class of another kind than the one that the word has there.
    pub fn require_bank(&self, name: &str, wanted: Bank) -> Read<()> {
        let physical = self.function.isa.describe(name);
        let physical = physical.map(|it| if it.unit.0 { Bank::Float } else { Bank::General });
        match self.state.banks.get(name).copied().or(physical) {
            Some(bank) if bank != wanted => self.lack(Form::Operand),
            _ => Ok(()),
        }
    }

    /// llc's verifier would object, and the encoder would name another register.
    fn check_registers(&self, encoded: &Encoded, indices: &[usize]) -> Read<()> {
        let name = |&index: &usize| match self.line.arguments[index].peek() {
            Argument::Register(it) => it.name,
            _ => "",
        };
        let results = self.line.defs.iter().map(|it| it.peek().name).zip(&encoded.results);
        for (name, register) in results.chain(indices.iter().map(name).zip(&encoded.operands)) {
            let bank = match register {
                Register::General(_) => Bank::General,
                Register::Float(_) => Bank::Float,
                _ => Bank::Accumulator,
            };
            self.require_bank(name, bank)?;
            if ZEROS.contains(&name) && encoded.never_zero.contains(register) {
                return self.lack(Form::Operand);
            }
        }
        Ok(())
    }

    fn sequence(&mut self) -> Read<Reg> {
        let (mut parts, mut low) = (Vec::new(), 0);
        for index in (0..self.line.arguments.len().max(1)).step_by(2) {
            let part = self.whole(index)?;
            if self.subregister(index + 1)? != (low, self.width(part)) {
                return unmodelled(Gap::Subregister);
            }
            low += self.width(part);
            parts.push(part);
        }
        Ok(self.regroup(&parts, low)?[0])
    }

    /// A register's value, or the address of a stack object.
    pub fn selected_operand(&mut self, index: usize) -> Read<Reg> {
        match self.line.arguments.get(index).map(Token::peek) {
            Some(Argument::Stack(_) | Argument::FixedStack(_)) => self.frame_address(index),
            _ => self.whole(index),
        }
    }

    /// The line as a word, and which of its operands the word's registers stand for.
    fn encoded(&self) -> Read<(Encoded, Vec<usize>)> {
        let (mut operands, mut values) = (Vec::new(), Vec::new());
        for (index, token) in self.line.arguments.iter().enumerate() {
            operands.push(match token.peek() {
                Argument::Register(it) if FLAGS.contains(&it.name) => continue,
                Argument::Register(_) | Argument::Stack(_) | Argument::FixedStack(_) => {
                    values.push(index);
                    SelectedOperand::Value
                }
                Argument::Digits(_) => {
                    SelectedOperand::Number(self.number(index, 64)?.word(0) as i64)
                }
                Argument::Block(_) => SelectedOperand::Block,
                _ => return self.unknown(),
            });
        }
        let encoded = (self.function.isa.encode_selected)(self.line.opcode, &operands);
        let encoded = encoded.filter(|it| it.results.len() == self.line.defs.len());
        encoded.map_or_else(|| self.unknown(), |it| Ok((it, values)))
    }

    /// Builds a line that is one word. For a branch, gives whether it is taken.
    pub fn word_results(&mut self) -> Read<Option<Reg>> {
        let (line, (encoded, indices)) = (self.line, self.encoded()?);
        self.check_registers(&encoded, &indices)?;
        let Encoded {
            word, mut results, mut operands, flags_read, flags_written, branches, ..
        } = encoded;
        line.take_harmless();
        let values = indices.into_iter().map(|it| self.selected_operand(it));
        let mut values = values.collect::<Read<Vec<_>>>()?;
        if let Some(width) = flags_read {
            let is_flags = |it: &&Token<Argument>| FLAGS.contains(&it.text);
            let is_explicit = line.arguments.iter().find(is_flags).map(Token::take).is_some();
            let flags = self.state.flags.filter(|_| is_explicit || take_flags(&line.implicit_uses));
            values.push(flags.ok_or(Gap::StrayFlags)?);
            operands.push(Register::Implicit(width));
        }
        let width = |index: usize| match line.defs[index].peek().name {
            name if ZEROS.contains(&name) => Ok(self.describe(name)?.width),
            _ => Ok(self.result_type(index)?.width()),
        };
        let mut widths = (0..line.defs.len()).map(width).collect::<Read<Vec<_>>>()?;
        // llc would put an instruction that does not say so between a compare and its use.
        if take_flags(&line.implicit_defs) {
            self.state.flags = None;
        } else if flags_written.is_some() {
            return unmodelled(Gap::StrayFlags);
        }
        let more = flags_written.map(|it| (Register::Implicit(it), it)).into_iter();
        for (register, width) in more.chain(branches.then_some((Register::ProgramCounter, 1))) {
            results.push(register);
            widths.push(width);
        }
        let made = self.foreign(Foreign::Word { word, operands, results }, &values, &widths);
        self.state.flags = flags_written.map(|_| made[line.defs.len()]).or(self.state.flags);
        for (index, def) in line.defs.iter().enumerate() {
            let name = def.take().name;
            if !ZEROS.contains(&name) {
                self.state.cleared.insert(name);
                self.define_whole(index, made[index])?;
            }
        }
        Ok(made.last().copied().filter(|_| branches))
    }
}
