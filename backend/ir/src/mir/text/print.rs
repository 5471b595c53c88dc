//! Prints MIR. A whole function has its blocks in reverse postorder and its registers numbered in
//! that order, so the text does not depend on the edits that led to it.

use super::own::implied_width;
use super::{Module, REACHES, STAGES};
use crate::llvm::text::float;
use crate::llvm::text::keywords::{FLOATS, keyword, keyword_last};
use crate::llvm::text::name::Spelled;
use crate::llvm::{Extension, FloatKind, MemoryOp};
use crate::mir::{
    Access, Block, Function, InstData, Isa, Location, Opcode, Operand, OperandKind, Passing, Reg,
    Stage, SymbolRef,
};
use crate::{Atomic, Bits, Effect, FLOAT_PREDICATES, Op, Shape};
use cranelift_entity::SecondaryMap;
use std::fmt::{self, Display, Formatter, Write};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ir = self.ir.to_string();
        if !ir.is_empty() {
            f.write_str("--- |\n")?;
            for line in ir.lines() {
                writeln!(f, "{}{line}", if line.is_empty() { "" } else { "  " })?;
            }
            f.write_str("...\n")?;
        }
        self.functions.iter().try_for_each(|function| function.fmt(f))
    }
}

/// One YAML document.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_keys(f, self)?;
        let order = block_order(self);
        let numbers = Numbers::dense(self, &order);
        for (index, &block) in order.iter().enumerate() {
            writeln!(f, "{}  bb.{index}:", if index == 0 { "" } else { "\n" })?;
            for inst in self.insts(block) {
                let line = Line { function: self, data: &self[inst], numbers: Some(&numbers) };
                writeln!(f, "    {line}")?;
            }
        }
        f.write_str("...\n")
    }
}

impl Function {
    /// One instruction on one line, with the real numbers of its registers and blocks.
    pub fn display<'a>(&'a self, data: &'a InstData) -> impl Display + 'a {
        Line { function: self, data, numbers: None }
    }
}

fn write_keys(f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
    f.write_str("---\nname: ")?;
    write_name(f, &function.name)?;
    let stage = keyword(&STAGES, function.stage).unwrap_or_default();
    match function.stage {
        Stage::Translated => writeln!(f)?,
        Stage::Legalized => writeln!(f, "\nlegalized: true")?,
        Stage::Selected => writeln!(f, "\nlegalized: true\nselected: true")?,
        Stage::Generic | Stage::Plain => writeln!(f, "\nstage: {stage}")?,
    }
    if !function.slots.is_empty() {
        f.write_str("stack:\n")?;
    }
    for (id, slot) in function.slots.values().enumerate() {
        write!(f, "  - {{ id: {id}, size: {}, alignment: {}", slot.size, slot.align)?;
        slot.incoming.map_or(Ok(()), |offset| write!(f, ", incoming: {offset}"))?;
        f.write_str(" }\n")?;
    }
    for (index, callee) in function.returns_twice.iter().enumerate() {
        f.write_str(if index == 0 { "returnsTwice:\n  - " } else { "  - " })?;
        write_name(f, callee)?;
        f.write_char('\n')?;
    }
    f.write_str("body: |\n")
}

fn write_name(f: &mut Formatter<'_>, name: &str) -> fmt::Result {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)) {
        return f.write_str(name);
    }
    f.write_char('"')?;
    for character in name.chars() {
        match character {
            '"' | '\\' => write!(f, "\\{character}")?,
            _ if character.is_control() => write!(f, "\\x{:02X}", u32::from(character))?,
            _ => f.write_char(character)?,
        }
    }
    f.write_char('"')
}

/// Unreachable blocks are a fault, which printing them last helps to find.
fn block_order(function: &Function) -> Vec<Block> {
    if function.block_capacity() == 0 {
        return Vec::new();
    }
    let graph = function.graph();
    let unreached = function.blocks().filter(|&block| graph.position(block).is_none());
    graph.order().iter().copied().chain(unreached).collect()
}

#[derive(Default)]
struct Numbers {
    regs: SecondaryMap<Reg, Option<u32>>,
    blocks: SecondaryMap<Block, Option<u32>>,
}

impl Numbers {
    fn dense(function: &Function, order: &[Block]) -> Numbers {
        let mut numbers = Numbers::default();
        let insts = order.iter().flat_map(|&block| function.insts(block));
        let regs = insts.flat_map(|inst| &function[inst].defs);
        regs.zip(0..).for_each(|(&reg, number)| numbers.regs[reg] = Some(number));
        order.iter().zip(0..).for_each(|(&block, number)| numbers.blocks[block] = Some(number));
        numbers
    }
}

struct Line<'a> {
    function: &'a Function,
    data: &'a InstData,
    /// Set in a whole function, where a branch takes two lines as in LLVM.
    numbers: Option<&'a Numbers>,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let data = self.data;
        for (index, &reg) in data.defs.iter().enumerate() {
            self.reg(f, reg, Some(":_"))?;
            f.write_str(if index + 1 < data.defs.len() { ", " } else { " = " })?;
        }
        data.flags.keywords().try_for_each(|flag| write!(f, "{flag} "))?;
        let is_float = data.opcode == Opcode::Constant && self.float_constant().is_some();
        f.write_str(if is_float { "G_FCONSTANT" } else { data.opcode.name() })?;
        write_modifiers(f, data)?;
        for index in 0..self.shown_operands() {
            f.write_str(match (index, data.opcode) {
                (0, _) => " ",
                (2, Opcode::Branch) if self.numbers.is_some() => "\n    G_BR ",
                _ => ", ",
            })?;
            self.operand(f, index)?;
        }
        data.opcode.unpacked().1.map_or(Ok(()), |width| write!(f, ", lane({width})"))?;
        data.access.map_or(Ok(()), |access| self.accesses(f, access))
    }
}

impl Line<'_> {
    /// The format of the float that this instruction makes from an immediate, if it does.
    fn float_constant(&self) -> Option<(&'static str, FloatKind)> {
        let (Opcode::Constant | Opcode::PoolLoad, [reg], [Operand::Imm(bits)]) =
            (self.data.opcode, &self.data.defs[..], &self.data.operands[..])
        else {
            return None;
        };
        let is_float = self.exists(*reg) && self.function.ty(*reg).is_float();
        FLOATS.into_iter().find(|(_, kind)| is_float && kind.width() == bits.width())
    }

    fn exists(&self, reg: Reg) -> bool {
        (reg.as_u32() as usize) < self.function.reg_capacity()
    }

    /// Places are left out if they are all plain.
    fn shown_operands(&self) -> usize {
        if float_predicate(self.data).is_some() {
            return 2;
        }
        let operands = &self.data.operands;
        let is_place = |operand: &Operand| matches!(operand, Operand::Passing(_));
        let first = operands.iter().position(is_place).unwrap_or(operands.len());
        let are_plain = operands[first..].iter().all(|p| *p == Operand::Passing(Box::default()));
        if are_plain { first } else { operands.len() }
    }

    /// With `before_type`, the register's type follows that.
    fn reg(&self, f: &mut Formatter<'_>, reg: Reg, before_type: Option<&str>) -> fmt::Result {
        match self.numbers.map_or(Some(reg.as_u32()), |numbers| numbers.regs[reg]) {
            Some(number) => write!(f, "%{number}")?,
            None => write!(f, "%undefined.{}", reg.as_u32())?,
        }
        let before = before_type.filter(|_| self.exists(reg));
        before.map_or(Ok(()), |before| write!(f, "{before}({})", self.function.ty(reg)))
    }

    fn operand(&self, f: &mut Formatter<'_>, index: usize) -> fmt::Result {
        match &self.data.operands[index] {
            Operand::Reg(reg) => {
                self.reg(f, *reg, shows_type(self.data.opcode, index).then_some(""))
            }
            Operand::Imm(bits) => self.immediate(f, bits, index),
            Operand::Block(block) => match self.numbers.map(|numbers| numbers.blocks[*block]) {
                Some(Some(number)) => write!(f, "%bb.{number}"),
                Some(None) => write!(f, "%bb.undefined.{}", block.as_u32()),
                None => block.fmt(f),
            },
            Operand::Slot(slot) => slot.fmt(f),
            Operand::Symbol(symbol) => write_symbol(f, symbol),
            Operand::Passing(passing) => write_passing(f, **passing),
            Operand::Location(location) => write_location(f, self.function.isa, *location),
            Operand::Mask(mask) => {
                let lane = |lane: &Option<u32>| lane.map_or("undef".into(), |it| it.to_string());
                write!(f, "shufflemask({})", Vec::from_iter(mask.iter().map(lane)).join(", "))
            }
        }
    }

    fn immediate(&self, f: &mut Formatter<'_>, bits: &Bits, index: usize) -> fmt::Result {
        let (data, width) = (self.data, bits.width());
        if let Opcode::Target(instr) = data.opcode
            && let Some(OperandKind::Named(names)) = instr.operands.get(index)
            && let Some(name) = names.get(bits.saturating_u32() as usize)
        {
            return f.write_str(name);
        }
        if let Some((name, kind)) = self.float_constant() {
            return write!(f, "{name} {}", float::literal(kind, bits));
        }
        let implied = implied_width(self.function, data, &data.operands[..index]);
        if matches!(data.opcode, Opcode::Constant | Opcode::PoolLoad) || implied != Some(width) {
            write!(f, "i{width} ")?;
        }
        match data.opcode {
            Opcode::Constant if width == 1 => bits.is_one().fmt(f),
            Opcode::Op(_) => bits.fmt(f),
            Opcode::Target(_) if width <= 8 => bits.fmt(f),
            _ => f.write_str(&bits.to_signed_string()),
        }
    }

    fn accesses(&self, f: &mut Formatter<'_>, access: Access) -> fmt::Result {
        let (start, kinds): (_, &[_]) = match self.data.opcode {
            // The 0 is LLVM's operand for a tail call.
            Opcode::Memory(MemoryOp::Set) => (", 0 :: ", &["store"]),
            Opcode::Memory(_) => (", 0 :: ", &["store", "load"]),
            Opcode::Effect(Effect::Atomic(Atomic::Store, _)) => (" :: ", &["store"]),
            opcode if opcode.reads_memory() => (" :: ", &["load"]),
            _ => (" :: ", &["store"]),
        };
        let bytes = u64::from(access.bytes.max(1));
        let volatile = if access.volatile { "volatile " } else { "" };
        for (separator, kind) in [start, ", "].into_iter().zip(kinds) {
            write!(f, "{separator}({volatile}{kind} (s{})", bytes * 8)?;
            if u64::from(access.align) != bytes {
                write!(f, ", align {}", { access.align })?;
            }
            f.write_char(')')?;
        }
        Ok(())
    }
}

/// The predicate of a well-formed `G_FCMP`.
fn float_predicate(data: &InstData) -> Option<&'static str> {
    match (data.opcode.unpacked().0, &data.operands[..]) {
        (Opcode::Op(Op::FCmp), [_, _, Operand::Imm(number)]) => {
            FLOAT_PREDICATES.get(number.saturating_u32() as usize).copied()
        }
        _ => None,
    }
}

/// What stands between an opcode's name and its operands.
fn write_modifiers(f: &mut Formatter<'_>, data: &InstData) -> fmt::Result {
    match data.opcode.unpacked().0 {
        Opcode::Op(Op::ICmp(predicate)) => write!(f, " intpred({predicate}),"),
        Opcode::Routine(op) if op.is_float() => write!(f, " {},", op.name()),
        Opcode::Effect(Effect::Atomic(atomic, ordering)) => {
            keyword_last(&Atomic::UPDATES, atomic).map_or(Ok(()), |word| write!(f, " {word}"))?;
            write!(f, " {},", ordering.keyword())
        }
        Opcode::Effect(Effect::Fence(ordering)) => write!(f, " {}", ordering.keyword()),
        Opcode::Effect(Effect::Allocate(power)) => {
            write!(f, " align({}),", 1u64.checked_shl(power.into()).unwrap_or(0))
        }
        _ => float_predicate(data).map_or(Ok(()), |name| write!(f, " floatpred({name}),")),
    }
}

/// As in LLVM, an operand's type is shown unless the opcode ties it to one that was shown already.
fn shows_type(opcode: Opcode, index: usize) -> bool {
    match opcode {
        Opcode::Op(
            Op::Copy | Op::Ctpop | Op::Ctlz | Op::CtlzNonZero | Op::Cttz | Op::CttzNonZero,
        ) => true,
        Opcode::Op(op) => match op.shape() {
            Shape::Unary
            | Shape::Binary
            | Shape::Overflow
            | Shape::Carry
            | Shape::InRegister
            | Shape::FloatUnary
            | Shape::FloatBinary
            | Shape::FloatTernary => false,
            Shape::Shift | Shape::Offset => index == 1,
            Shape::Ternary => index == 2,
            Shape::Merge => true,
            _ => index == 0,
        },
        Opcode::Target(_) => false,
        _ => true,
    }
}

fn write_symbol(f: &mut Formatter<'_>, symbol: &SymbolRef) -> fmt::Result {
    let reach = keyword(&REACHES, symbol.reach).unwrap_or_default();
    write!(f, "@{}({reach})", Spelled(&symbol.name))?;
    match symbol.offset {
        0 => Ok(()),
        offset => write!(f, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
    }
}

fn write_location(f: &mut Formatter<'_>, isa: &Isa, location: Location) -> fmt::Result {
    let (names, number) = match location {
        Location::Stack(offset) => return write!(f, "$stack.{offset}"),
        Location::Copied { offset, bytes } => return write!(f, "$stack.{offset}.copy.{bytes}"),
        Location::Register(number) => (isa.registers, number),
        Location::FloatRegister(number) => (isa.float_registers, number),
    };
    write!(f, "${}", names.get(usize::from(number)).unwrap_or(&"?"))
}

fn write_passing(f: &mut Formatter<'_>, passing: Passing) -> fmt::Result {
    let Passing { extension, sret, block, align, offset, inreg, variadic, byval } = passing;
    let words = [
        ("zeroext", extension == Extension::Zero),
        ("signext", extension == Extension::Sign),
        ("sret", sret),
        ("inreg", inreg),
        ("variadic", variadic),
        ("plain", passing == Passing::default()),
    ];
    let words = words.into_iter().filter(|(_, is_set)| *is_set).map(|(word, _)| word.to_owned());
    let counts = [("block", block), ("align", align), ("offset", offset)];
    let counts = counts.into_iter().filter(|(_, count)| *count != 0);
    let counts = counts.chain(byval.map(|bytes| ("byval", bytes)));
    let counts = counts.map(|(word, count)| format!("{word}({count})"));
    f.write_str(&words.chain(counts).collect::<Vec<_>>().join(" "))
}
