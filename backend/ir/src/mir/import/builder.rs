//! Builds the function block by block, definitions before uses, and gives the other parts their
//! means to read operands and make instructions.

use super::calls::Physical;
use super::line::{Argument, Line};
use super::listing::Listing;
use super::{Import, Imported, Refusal, unmodelled};
use crate::graph::Graph;
use crate::mir::check::find_flaw;
use crate::mir::{
    Block, Function, Inst, InstData, Isa, Opcode, Operand, Position, Reg, Slot, Stage, Type, Use,
};
use crate::{Bits, Diagnostic, Op};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A register for each lane of a value. A scalar has one.
pub(super) type Lanes = Vec<Reg>;

pub(super) struct Builder<'l, 'a> {
    pub listing: &'l Listing<'a>,
    pub out: Imported,
    pub line: &'l Line<'a>,
    pub block: Block,
    pub physical: Physical<'a>,
    pub moves_stack: bool,
    pub slots: FxHashMap<u32, Slot>,
    /// The symbol whose page each result of `ADRP` is.
    pub pages: FxHashMap<Reg, Reg>,
    blocks: FxHashMap<u32, Block>,
    values: FxHashMap<&'a str, Lanes>,
    /// The operands of phis, which are filled in last: where, from which register, and which lane.
    incoming: Vec<(Use, &'a str, usize)>,
    spans: SecondaryMap<Inst, Range<usize>>,
}

pub(super) fn build(listing: &Listing, isa: &'static Isa) -> Import<Imported> {
    let no_line = Line { span: listing.span.clone(), ..Line::default() };
    let mut builder = Builder::new(listing, &no_line, isa);
    let graph = builder.declare()?;
    for &block in graph.order() {
        builder.fill(block, &graph)?;
    }
    builder.line = &no_line;
    builder.finish()
}

impl<'l, 'a> Builder<'l, 'a> {
    fn new(listing: &'l Listing<'a>, line: &'l Line<'a>, isa: &'static Isa) -> Self {
        let out = Imported {
            function: Function::new(listing.name.clone(), isa, Stage::Translated),
            names: SecondaryMap::new(),
            labels: SecondaryMap::new(),
            slot_numbers: SecondaryMap::new(),
            places: FxHashMap::default(),
            dropped_promise: None,
            has_alias_metadata: false,
        };
        Builder {
            listing,
            block: out.function.entry(),
            out,
            line,
            physical: Physical::default(),
            moves_stack: listing.moves_stack_pointer(),
            slots: FxHashMap::default(),
            pages: FxHashMap::default(),
            blocks: FxHashMap::default(),
            values: FxHashMap::default(),
            incoming: Vec::new(),
            spans: SecondaryMap::new(),
        }
    }

    /// Makes the slots and the blocks. A block's index is its place in the listing.
    fn declare(&mut self) -> Import<Graph<Block>> {
        let listing = self.listing;
        for &(number, data) in &listing.slots {
            let slot = self.out.function.slots.push(data);
            self.slots.insert(number, slot);
            self.out.slot_numbers[slot] = number;
        }
        for listed in &listing.blocks {
            let block = self.out.function.new_block();
            self.out.labels[block] = listed.number;
            if self.blocks.insert(listed.number, block).is_some() {
                return Err(
                    Diagnostic::new(listed.span.clone(), "this block is defined twice").into()
                );
            }
        }
        if listing.blocks.is_empty() {
            return Err(self.invalid("this function has no blocks"));
        }
        let successors = |block: Block| {
            let numbers = listing.successors(block.as_u32() as usize);
            Vec::from_iter(numbers.iter().filter_map(|number| self.blocks.get(number).copied()))
        };
        Ok(Graph::new(self.block, successors))
    }

    fn fill(&mut self, block: Block, graph: &Graph<Block>) -> Import<()> {
        let index = block.as_u32() as usize;
        let listed = &self.listing.blocks[index];
        self.block = block;
        self.physical.enter(block == self.out.function.entry());
        let mut branch = None;
        for line in &listed.lines {
            self.line = line;
            self.out.dropped_promise = self.out.dropped_promise.or(line.dropped_promise);
            self.out.has_alias_metadata |= line.has_alias_metadata;
            match (line.opcode, &branch) {
                ("G_BR", _) => self.jump(branch.take(), self.target(0)?),
                (_, Some(_)) => return unmodelled("a block with several conditional branches"),
                ("G_BRCOND", _) => branch = Some((self.scalar(0)?, self.target(1)?)),
                ("G_BRJT", _) => self.jump_table()?,
                ("G_PHI", _) => self.phi(graph)?,
                _ => self.instruction()?,
            }
        }
        let function = &self.out.function;
        if function.last(block).is_some_and(|last| function[last].opcode.is_terminator()) {
            return Ok(());
        }
        if listed.falls_through {
            self.jump(branch, Block::from_u32(index as u32 + 1));
        } else if branch.is_some() {
            return Err(self.invalid("this branch has nothing to fall through to"));
        } else {
            self.put(InstData::new(Opcode::Unreachable, &[], []));
        }
        Ok(())
    }

    fn jump(&mut self, branch: Option<(Reg, Block)>, to: Block) {
        self.put(match branch {
            Some((condition, taken)) => {
                InstData::new(Opcode::Branch, &[], [condition.into(), taken.into(), to.into()])
            }
            None => InstData::new(Opcode::Jump, &[], [to.into()]),
        });
    }

    fn jump_table(&mut self) -> Import<()> {
        let table = match self.argument(1)? {
            Argument::JumpTable(number) => self.listing.tables.get(number),
            _ => None,
        };
        let table = table.ok_or_else(|| self.invalid("the jump table is not defined"))?;
        let index = self.scalar(2)?;
        let mut operands = vec![self.resize(index, self.word(), Op::ZExt).into()];
        for &number in table {
            operands.push(self.numbered_block(number)?.into());
        }
        self.put(InstData::new(Opcode::JumpTable, &[], operands));
        Ok(())
    }

    /// llc keeps values from blocks that nothing reaches, and may list a block twice.
    fn phi(&mut self, graph: &Graph<Block>) -> Import<()> {
        let mut sources = FxHashMap::default();
        for (index, pair) in self.line.arguments.chunks(2).enumerate() {
            let (Argument::Register(name), from) = (&pair[0], self.target(2 * index + 1)?) else {
                return Err(self.invalid("a phi takes registers and blocks"));
            };
            sources.entry(from).or_insert(*name);
        }
        let (ty, mut lanes) = (self.result_type(0)?, Lanes::new());
        let from = graph.predecessors(self.block).iter().filter(|it| sources.contains_key(it));
        for lane in 0..ty.lanes() as usize {
            let reg = self.fresh(ty.lane().width());
            let operands = from.clone().flat_map(|&from| [reg.into(), from.into()]);
            let inst = self.put(InstData::new(Opcode::Phi, &[reg], operands));
            let uses = from.clone().zip((0..).step_by(2));
            self.incoming
                .extend(uses.map(|(from, operand)| (Use { inst, operand }, sources[from], lane)));
            lanes.push(reg);
        }
        self.define(0, lanes)
    }

    fn finish(mut self) -> Import<Imported> {
        for &(site, name, lane) in &self.incoming {
            let reg = self.values.get(name).and_then(|lanes| lanes.get(lane));
            let missing =
                || Diagnostic::new(self.spans[site.inst].clone(), format!("{name} is not defined"));
            self.out.function.set_use(site, *reg.ok_or_else(missing)?);
        }
        self.add_entry();
        match find_flaw(&self.out.function) {
            Ok(()) => Ok(self.out),
            Err((inst, message)) => {
                let span = inst.map_or(&self.listing.span, |inst| &self.spans[inst]);
                Err(Diagnostic::new(span.clone(), message).into())
            }
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Refusal {
        Diagnostic::new(self.line.span.clone(), message).into()
    }

    pub fn argument(&self, index: usize) -> Import<&'l Argument<'a>> {
        let missing = || self.invalid(format!("{} has too few operands", self.line.opcode));
        self.line.arguments.get(index).ok_or_else(missing)
    }

    pub fn wrong_operand(&self, index: usize, what: &str) -> Refusal {
        self.invalid(format!("operand {} of {} must be {what}", index + 1, self.line.opcode))
    }

    fn target(&self, index: usize) -> Import<Block> {
        match self.argument(index)? {
            Argument::Block(number) => self.numbered_block(*number),
            _ => Err(self.wrong_operand(index, "a block")),
        }
    }

    fn numbered_block(&self, number: u32) -> Import<Block> {
        let missing = || self.invalid(format!("%bb.{number} is not defined"));
        self.blocks.get(&number).copied().ok_or_else(missing)
    }

    pub fn immediate(&self, index: usize) -> Import<u32> {
        match self.argument(index)? {
            Argument::Number(bits) => Ok(bits.saturating_u32()),
            _ => Err(self.wrong_operand(index, "a number")),
        }
    }

    pub fn lanes(&mut self, index: usize) -> Import<Lanes> {
        match *self.argument(index)? {
            Argument::Register(name) if name.starts_with('$') => {
                Ok(vec![self.read_physical(name)?])
            }
            Argument::Register(name) => self
                .values
                .get(name)
                .cloned()
                .ok_or_else(|| self.invalid(format!("{name} is not defined"))),
            _ => Err(self.wrong_operand(index, "a register")),
        }
    }

    pub fn scalar(&mut self, index: usize) -> Import<Reg> {
        match self.lanes(index)?[..] {
            [only] => Ok(only),
            _ => unmodelled(format!("{} on vectors", self.line.opcode)),
        }
    }

    /// A dump does not repeat the first result's type. A register with only a class is a general one.
    pub fn result_type(&self, index: usize) -> Import<Type> {
        let missing = || self.invalid(format!("{} has too few results", self.line.opcode));
        let written = self.line.defs.get(index).ok_or_else(missing)?.1.or(self.line.defs[0].1);
        let ty = written.unwrap_or(Type::Scalar(self.word()));
        if ty.is_vector() && self.out.function.isa.layout.big_endian {
            return unmodelled("a big-endian vector");
        }
        Ok(ty)
    }

    /// Gives a result of the line its value.
    pub fn define(&mut self, index: usize, mut lanes: Lanes) -> Import<()> {
        let (ty, name) = (self.result_type(index)?, self.line.defs[index].0);
        if name.starts_with('$') {
            return unmodelled(format!("{} into a physical register", self.line.opcode));
        }
        if lanes.len() != ty.lanes() as usize
            || lanes.iter().any(|&it| self.width(it) != ty.lane().width())
        {
            return Err(
                self.invalid(format!("{} cannot give {ty} from these operands", self.line.opcode))
            );
        }
        for (lane, reg) in lanes.iter_mut().enumerate() {
            if self.out.names[*reg].is_some() {
                *reg = self.apply(Op::Copy, &[*reg]);
            }
            let name = if ty.is_vector() { format!("{name}[{lane}]").into() } else { name.into() };
            self.out.names[*reg] = Some(name);
        }
        match self.values.insert(name, lanes) {
            Some(_) => Err(self.invalid(format!("{name} is defined twice"))),
            None => Ok(()),
        }
    }

    pub fn word(&self) -> u32 {
        self.out.function.isa.layout.pointer_width
    }

    pub fn width(&self, reg: Reg) -> u32 {
        self.out.function.width(reg)
    }

    pub fn fresh(&mut self, width: u32) -> Reg {
        self.out.function.new_reg(Type::Scalar(width))
    }

    pub fn put(&mut self, data: InstData) -> Inst {
        self.put_at(Position::End(self.block), data)
    }

    pub fn put_at(&mut self, position: Position, data: InstData) -> Inst {
        let inst = self.out.function.insert(position, data);
        self.spans[inst] = self.line.span.clone();
        inst
    }

    pub fn make(
        &mut self,
        opcode: impl Into<Opcode>,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Reg {
        let result = self.out.function.new_reg(ty);
        self.put(InstData::new(opcode, &[result], operands));
        result
    }

    pub fn constant(&mut self, bits: Bits) -> Reg {
        self.make(Opcode::Constant, Type::Scalar(bits.width()), [bits.into()])
    }

    pub fn convert(&mut self, op: Op, width: u32, operands: &[Reg]) -> Reg {
        self.make(op, Type::Scalar(width), operands.iter().map(|&reg| reg.into()))
    }

    /// An operation whose result is as wide as its first operand.
    pub fn apply(&mut self, op: Op, operands: &[Reg]) -> Reg {
        self.convert(op, self.width(operands[0]), operands)
    }

    pub fn apply_number(&mut self, op: Op, value: Reg, number: i64) -> Reg {
        let number = self.constant(Bits::from_i64(self.width(value), number));
        self.apply(op, &[value, number])
    }

    pub fn resize(&mut self, value: Reg, width: u32, extension: Op) -> Reg {
        match self.width(value) {
            same if same == width => value,
            from => self.convert(if from < width { extension } else { Op::Trunc }, width, &[value]),
        }
    }

    /// An operation of [`crate::Shape::InRegister`], which does nothing to a whole register.
    pub fn in_register(&mut self, op: Op, value: Reg, count: u32) -> Reg {
        let width = self.width(value);
        match count < width {
            true => self.make(
                op,
                Type::Scalar(width),
                [value.into(), Bits::new(width, count.into()).into()],
            ),
            false => value,
        }
    }
}
