//! Builds the function block by block, definitions before uses, with its branches and phis.

use super::builder::{Builder, Lanes};
use super::line::{Argument, Line};
use super::listing::Listing;
use super::{Import, Imported, unmodelled};
use crate::graph::Graph;
use crate::mir::check::find_flaw;
use crate::mir::{Block, InstData, Isa, Opcode, Reg, Use};
use crate::{Diagnostic, Op};
use rustc_hash::FxHashMap;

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

impl Builder<'_, '_> {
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
            self.note_promises();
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

    fn note_promises(&mut self) {
        let line = self.line;
        let result = line.defs.first().map_or("", |def| def.0);
        for word in &line.unread {
            self.out.dropped_promise = Some("a fast-math flag or `!range`");
            let operands = Vec::from_iter(line.arguments.iter().map(|it| match it {
                Argument::Register(name) => *name,
                _ => "",
            }));
            self.out.unread.insert(format!("{result} = {word} {} {operands:?}", line.opcode));
        }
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
}
