//! Builds the function block by block, definitions before uses, with its branches and phis.

use super::builder::{Builder, Lanes};
use super::calls::leaves_function;
use super::line::{Argument, Line};
use super::listing::Listing;
use super::{Import, Imported, Unstable, unmodelled};
use crate::graph::Graph;
use crate::mir::check::find_flaw;
use crate::mir::{Block, InstData, Isa, Opcode, Operand, Position, Reg, Use};
use crate::{Diagnostic, Op};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn build(listing: &Listing, isa: &'static Isa) -> Import<Imported> {
    let no_line = Line { span: listing.span.clone(), ..Line::default() };
    let mut builder = Builder::new(listing, &no_line, isa);
    let graph = builder.declare()?;
    if !graph.predecessors(builder.block).is_empty() {
        return unmodelled("a branch to the entry block");
    }
    listing.check_liveness(isa)?;
    let is_open = listing.is_file && !listing.lines().any(|line| leaves_function(line.opcode));
    // A block that nothing reaches is never run, whatever it holds.
    for &block in graph.order() {
        builder.fill(block, &graph, is_open)?;
    }
    builder.out.leftovers = is_open.then(|| builder.leftovers());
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

    /// `is_open` says that the function has no return.
    fn fill(&mut self, block: Block, graph: &Graph<Block>, is_open: bool) -> Import<()> {
        let index = block.as_u32() as usize;
        let listed = &self.listing.blocks[index];
        self.block = block;
        self.physical.enter(block == self.out.function.entry());
        let mut branch = None;
        for line in &listed.lines {
            self.line = line;
            match (line.opcode, &branch) {
                ("G_BR", _) => self.jump(branch.take(), self.target(0)?)?,
                (_, Some(_)) => return unmodelled("a block with several conditional branches"),
                ("G_BRCOND", _) => {
                    let condition = self.scalar(0)?;
                    branch = Some((self.truth(condition), self.target(1)?));
                }
                ("G_BRJT", _) => self.jump_table()?,
                ("G_PHI", _) => self.phi(graph)?,
                _ => self.instruction()?,
            }
            line.finish()?;
        }
        self.listing.check_successors(index)?;
        let function = &self.out.function;
        if function.last(block).is_some_and(|last| function[last].opcode.is_terminator()) {
            Ok(())
        } else if self.listing.falls_through(index) {
            self.jump(branch, Block::from_u32(index as u32 + 1))
        } else if branch.is_some() {
            unmodelled("a branch with nothing to fall through to")
        } else if is_open {
            self.open_end()
        } else {
            self.close_block()?;
            self.put(InstData::new(Opcode::Unreachable, &[], []));
            Ok(())
        }
    }

    fn leftovers(&self) -> Vec<Lanes> {
        let used: FxHashSet<&str> =
            self.listing.lines().flat_map(Line::uses).map(|it| it.name).collect();
        let names = self.listing.lines().flat_map(|line| &line.defs).map(|it| it.peek().name);
        names
            .filter(|it| !used.contains(it))
            .filter_map(|it| self.values.get(it).cloned())
            .collect()
    }

    /// What a branch or a select tests. AArch64's selector looks at bit 0, and that of MIPS at all bits.
    pub fn truth(&mut self, condition: Reg) -> Reg {
        if self.is_aarch64() { self.resize(condition, 1, Op::Trunc) } else { condition }
    }

    fn jump(&mut self, branch: Option<(Reg, Block)>, to: Block) -> Import<()> {
        self.close_block()?;
        self.put(match branch {
            Some((condition, taken)) => {
                InstData::new(Opcode::Branch, &[], [condition.into(), taken.into(), to.into()])
            }
            None => InstData::new(Opcode::Jump, &[], [to.into()]),
        });
        Ok(())
    }

    fn jump_table(&mut self) -> Import<()> {
        let Argument::JumpTable(number) = self.argument(1)? else {
            return Err(self.wrong_operand(1, "a jump table"));
        };
        let table = self.listing.tables.get(number);
        let table = table.ok_or_else(|| self.invalid("the jump table is not defined"))?;
        let (address, name) = (self.scalar(0)?, format!("%jump-table.{number}"));
        if !matches!(self.symbol_of(address), Some(Operand::Symbol(it)) if *it.name == name) {
            return unmodelled("G_BRJT on an address that is not its table's");
        }
        self.close_block()?;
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
        for index in (0..self.line.arguments.len()).step_by(2) {
            let (Argument::Register(source), from) =
                (self.argument(index)?, self.target(index + 1)?)
            else {
                return Err(self.invalid("a phi takes registers and blocks"));
            };
            let is_stray =
                graph.position(from).is_some() && !graph.predecessors(self.block).contains(&from);
            if is_stray || *sources.entry(from).or_insert(source.name) != source.name {
                return unmodelled("a phi that does not have one value for each predecessor");
            }
        }
        if let Some(flag) = self.line.flags.first() {
            return unmodelled(format!("the flag `{}` of G_PHI", flag.peek()));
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
        for (site, name, lane) in std::mem::take(&mut self.incoming) {
            let reg = self.values.get(name).and_then(|lanes| lanes.get(lane));
            let missing =
                || Diagnostic::new(self.spans[site.inst].clone(), format!("{name} is not defined"));
            let (mut source, function) = ([*reg.ok_or_else(missing)?], &self.out.function);
            let phi = &function[site.inst];
            let from = phi.operands[site.operand as usize + 1].as_block().expect("a block follows");
            let end = Position::Before(function.last(from).expect("a block has a terminator"));
            let user = format!("{:?} from {from}", self.out.names[phi.defs[0]]);
            self.repeat(&mut source, end, &user, Some(Unstable::OnEdge))?;
            self.out.function.set_use(site, source[0]);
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
