//! The loads and stores that selection leaves, and its ways to form the address of a symbol.
//!
//! The opcode alone says how many bytes are accessed. The memory operand gives only what is promised.

use super::addresses::Low;
use super::values::Importer;
use crate::llvm::{self, Constant};
use crate::mir::text::syntax::{Argument, Bank};
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{Operand, Reg};
use crate::{Bits, Flags, Op};
use std::ops::Range;

/// What follows `LDR`, `STR`, `LDUR` or `STUR`: with the bytes accessed, how a load extends them, and
/// to which width.
const AARCH64: [(&str, u32, Op, u32); 14] = [
    ("BB", 1, Op::ZExt, 32),
    ("HH", 2, Op::ZExt, 32),
    ("SBW", 1, Op::SExt, 32),
    ("SBX", 1, Op::SExt, 64),
    ("SHW", 2, Op::SExt, 32),
    ("SHX", 2, Op::SExt, 64),
    ("SW", 4, Op::SExt, 64),
    ("W", 4, Op::ZExt, 32),
    ("X", 8, Op::ZExt, 64),
    ("B", 1, Op::ZExt, 8),
    ("H", 2, Op::ZExt, 16),
    ("S", 4, Op::ZExt, 32),
    ("D", 8, Op::ZExt, 64),
    ("Q", 16, Op::ZExt, 128),
];
/// The same for whole opcodes. Those of stores start with `S`.
const MIPS: [(&str, u32, Op, u32); 14] = [
    ("LB", 1, Op::SExt, 32),
    ("LBu", 1, Op::ZExt, 32),
    ("LH", 2, Op::SExt, 32),
    ("LHu", 2, Op::ZExt, 32),
    ("LW", 4, Op::ZExt, 32),
    ("LWC1", 4, Op::ZExt, 32),
    ("LDC1", 8, Op::ZExt, 64),
    ("LDC164", 8, Op::ZExt, 64),
    ("SB", 1, Op::ZExt, 32),
    ("SH", 2, Op::ZExt, 32),
    ("SW", 4, Op::ZExt, 32),
    ("SWC1", 4, Op::ZExt, 32),
    ("SDC1", 8, Op::ZExt, 64),
    ("SDC164", 8, Op::ZExt, 64),
];
const SHORT_OFFSETS: Range<i64> = -256..256;

#[derive(Clone, Copy, PartialEq)]
enum Addressing {
    /// An offset in units of the access.
    Scaled,
    Unscaled,
    /// A register of this width, whether it has a sign, and whether it counts units of the access.
    Indexed(u32),
    /// The first result is the base plus the offset, which is accessed or else the base is.
    WrittenBack {
        is_before: bool,
    },
    Mips,
}

#[derive(Clone, Copy)]
struct Transfer {
    stores: bool,
    bytes: u32,
    extension: Op,
    width: u32,
    bank: Bank,
    addressing: Addressing,
}

fn transfer(opcode: &str, is_aarch64: bool) -> Option<Transfer> {
    let stores = opcode.starts_with('S');
    let with = |&(name, bytes, extension, width): &(&str, u32, Op, u32), addressing| Transfer {
        bank: match matches!(name, "B" | "H" | "S" | "D" | "Q") || name.contains("C1") {
            true => Bank::Float,
            false => Bank::General,
        },
        stores,
        bytes,
        extension,
        width,
        addressing,
    };
    if !is_aarch64 {
        return MIPS.iter().find(|it| it.0 == opcode).map(|it| with(it, Addressing::Mips));
    }
    let rest = opcode.strip_prefix(if stores { "ST" } else { "LD" })?;
    let (is_unscaled, rest) = rest.strip_prefix('U').map_or((false, rest), |it| (true, it));
    AARCH64.iter().find_map(|row| {
        let addressing = match (is_unscaled, rest.strip_prefix('R')?.strip_prefix(row.0)?) {
            (true, "i") => Addressing::Unscaled,
            (false, "ui") => Addressing::Scaled,
            (false, "roW") => Addressing::Indexed(32),
            (false, "roX") => Addressing::Indexed(64),
            (false, "pre") => Addressing::WrittenBack { is_before: true },
            (false, "post") => Addressing::WrittenBack { is_before: false },
            _ => return None,
        };
        Some(with(row, addressing))
    })
}

/// With the first lane least significant.
fn bits_of(constant: &Constant) -> Option<Bits> {
    match constant {
        Constant::Int(bits) | Constant::Float(_, bits) => {
            bits.width().is_multiple_of(8).then(|| bits.clone())
        }
        Constant::Aggregate(llvm::Type::Vector(..), lanes) => {
            lanes.iter().map(bits_of).reduce(|low, high| Some(high?.concat(&low?)))?
        }
        _ => None,
    }
}

impl Importer<'_, '_> {
    /// Whether the line was a load or a store.
    pub fn selected_access(&mut self) -> Read<bool> {
        let Some(how) = transfer(self.line.opcode, self.is_aarch64()) else { return Ok(false) };
        if self.line.accesses.is_empty() {
            return self.lack(Form::Access);
        }
        let (line, at) =
            (self.line, usize::from(matches!(how.addressing, Addressing::WrittenBack { .. })));
        // The value comes first, but for a base that is written back.
        for (index, register) in line.registers().enumerate() {
            self.require_bank(register.name, if index == at { how.bank } else { Bank::General })?;
            if index == at + 1 && register.name == "$xzr" {
                return self.lack(Form::Operand);
            }
        }
        // MIPS traps on an address that is not aligned.
        let size = (how.bytes, if how.addressing == Addressing::Mips { how.bytes } else { 1 });
        if how.stores {
            let (value, address) = (self.whole(0)?, self.selected_place(1, how)?);
            return self.store_bytes(value, address, size).map(|()| true);
        }
        let loaded = match self.line.arguments.get(1).map(|it| it.peek()) {
            Some(&Argument::Pool(number)) => self.pooled(number, how)?,
            _ => self.selected_place(0, how).and_then(|it| self.load_bytes(it, size))?,
        };
        let value = self.resize(loaded, how.width, how.extension);
        self.define_whole(at, value)?;
        self.state.cleared.insert(line.defs[at].peek().name);
        Ok(true)
    }

    /// The address whose base is the operand at `index`.
    fn selected_place(&mut self, index: usize, how: Transfer) -> Read<Reg> {
        let base = self.selected_operand(index)?;
        if let Some(Argument::Global(..)) = self.line.arguments.get(index + 1).map(|it| it.peek()) {
            let address = self.with_low_bits(base, index + 1)?;
            return match how.addressing {
                // The word has no room for the bits below the size of the access.
                Addressing::Scaled if how.bytes > 1 => Ok(self.aligned(address, how.bytes)),
                Addressing::Scaled | Addressing::Mips => Ok(address),
                _ => self.lack(Form::Operand),
            };
        }
        let offset = match how.addressing {
            Addressing::Scaled => self.offset(index + 1, 0..1 << 12, how.bytes)?,
            Addressing::Mips => self.offset(index + 1, -1 << 15..1 << 15, 1)?,
            Addressing::Unscaled | Addressing::WrittenBack { .. } => {
                self.offset(index + 1, SHORT_OFFSETS, 1)?
            }
            Addressing::Indexed(width) => {
                let count = self.whole(index + 1)?;
                let (signed @ 0..2, scaled @ 0..2, true) = (
                    self.immediate(index + 2)?,
                    self.immediate(index + 3)?,
                    self.width(count) == width,
                ) else {
                    return self.lack(Form::Operand);
                };
                let count = self.resize(count, 64, if signed == 1 { Op::SExt } else { Op::ZExt });
                self.apply_number(Op::Shl, count, (scaled * how.bytes.ilog2()).into())
            }
        };
        let sum = self.apply(Op::Add, &[base, offset]);
        self.state.out.offsets.insert(sum, Flags::empty());
        let Addressing::WrittenBack { is_before } = how.addressing else { return Ok(sum) };
        self.define_whole(0, sum)?;
        Ok(if is_before { sum } else { base })
    }

    fn offset(&mut self, index: usize, range: Range<i64>, unit: u32) -> Read<Reg> {
        match self.number(index, 64)?.word(0) as i64 {
            count if range.contains(&count) => {
                Ok(self.constant(Bits::from_i64(self.word(), count * i64::from(unit))))
            }
            _ => self.lack(Form::Number),
        }
    }

    /// What a load reads from the constant pool, which nothing writes.
    fn pooled(&mut self, number: u32, how: Transfer) -> Read<Reg> {
        let page = self.scalar(0)?;
        let entry = self.state.pages.get(&page).and_then(|&it| self.symbol_of(it));
        let is_its_page =
            matches!(entry, Some(Operand::Symbol(it)) if *it.name == pool_name(number));
        let (text, align) = self.listing.pool.get(&number).ok_or(Gap::PoolEntry)?;
        let module = llvm::parse(&format!("@entry = constant {text}")).ok();
        let bits =
            module.and_then(|it| bits_of(it.variables.values().next()?.initializer.as_ref()?));
        let is_plain = is_its_page
            && how.addressing == Addressing::Scaled
            && *align >= u64::from(how.bytes)
            && !self.function.isa.layout.big_endian
            && self.has_target_flags(Low::AARCH64.flags);
        let Some(bits) = bits.filter(|it| is_plain && it.width() == 8 * how.bytes) else {
            return unmodelled(Gap::PoolEntry);
        };
        self.argument(1)?;
        self.line.accesses[0].take();
        Ok(self.constant(bits))
    }

    /// The result of a line that forms all or a part of a symbol's address.
    pub fn selected_address(&mut self) -> Read<Option<Reg>> {
        let line = self.line;
        let symbol = line.arguments.iter().find(|it| matches!(it.peek(), Argument::Global(..)));
        let Some(Argument::Global(name, offset, _)) = symbol.map(|it| it.peek()) else {
            return Ok(None);
        };
        Ok(Some(match line.opcode {
            "MOVaddr" => self.page(0).and_then(|page| self.with_low_bits(page, 1))?,
            "LUi" => self.page(0)?,
            "ADDXri" if self.immediate(2)? != 0 => return self.lack(Form::Number),
            "ADDXri" | "ADDiu" => self.scalar(0).and_then(|page| self.with_low_bits(page, 1))?,
            "LOADgot" if *offset == 0 && self.has_target_flags(&["aarch64-got"]) => {
                self.argument(0)?;
                self.state.out.callless_symbols.insert(name.clone());
                self.symbol(name.clone(), 0)
            }
            _ => return self.lack(Form::Object),
        }))
    }
}

/// No symbol of the text has such a name.
pub(super) fn pool_name(number: u32) -> String {
    format!("%const.{number}")
}
