//! Walks llc's blocks, definitions before uses, and builds their phis and jump tables.

use super::calls::leaves_function;
use super::metadata::Metadata;
use super::values::{Importer, State};
use super::{Imported, Unstable};
use crate::Op;
use crate::graph::Graph;
use crate::mir::text::builder::{Lanes, Lower};
use crate::mir::text::syntax::{Argument, Line, Listing};
use crate::mir::text::{Form, Gap, Part, Read, unmodelled};
use crate::mir::{Block, InstData, Isa, Opcode, Operand, Position, Reg, Use};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub(super) fn build(listing: &Listing, metadata: &Metadata, isa: &'static Isa) -> Read<Imported> {
    if listing.blocks.is_empty() {
        return unmodelled(Gap::Untranslated);
    }
    let entry = Block::from_u32(0);
    let graph = Graph::new(entry, |block| {
        let numbers = listing.successors(block);
        Vec::from_iter(numbers.iter().filter_map(|it| listing.numbered_blocks.get(it).copied()))
    });
    if !graph.predecessors(entry).is_empty() {
        return unmodelled(Gap::BranchToEntry);
    }
    listing.check_liveness(isa)?;
    let mut importer = Importer::new(listing, isa, State::new(listing, &graph, metadata, isa));
    // A block that nothing reaches is never run, whatever it holds.
    for &block in graph.order() {
        importer.state.physical.enter(block == entry);
        importer.fill(block)?;
        // llc's passes go by the list, and the machine by the branches.
        let listed = listing.block(block).successors.as_ref();
        if listed
            .is_some_and(|it| *it != listing.successors(block).into_iter().collect::<BTreeSet<_>>())
        {
            return unmodelled(Gap::Successors);
        }
    }
    importer.finish()
}

impl Listing<'_> {
    /// The numbers of the blocks that this one may go to.
    fn successors(&self, block: Block) -> Vec<u32> {
        let (lines, mut targets) = (&self.block(block).lines, Vec::new());
        let branches = lines.iter().filter(|line| line.opcode.starts_with("G_BR"));
        for argument in branches.flat_map(|line| &line.arguments) {
            match argument.peek() {
                Argument::Block(number) => targets.push(*number),
                Argument::JumpTable(table) => {
                    targets.extend(self.tables.get(table).into_iter().flatten())
                }
                _ => {}
            }
        }
        let leaves = lines
            .last()
            .is_some_and(|it| matches!(it.opcode, "G_BR" | "G_BRJT") || leaves_function(it.opcode));
        targets
            .extend(self.fall_through(block).filter(|_| !leaves).map(|it| self.block(it).number));
        targets
    }
}

impl Lower for Importer<'_, '_> {
    fn instruction(&mut self) -> Read<()> {
        match self.line.opcode {
            "G_BRJT" => self.jump_table(),
            "G_PHI" => self.phi(),
            _ => self.operation_or_effect(),
        }
    }

    fn condition(&mut self) -> Read<Reg> {
        self.scalar(0).map(|condition| self.truth(condition))
    }

    fn close_block(&mut self) -> Read<()> {
        self.mark_pending();
        self.state.frame.as_ref().map_or(Ok(()), |_| unmodelled(Gap::OpenCallFrame))
    }

    fn dead_end(&mut self) -> Read<()> {
        if self.state.is_open {
            return self.open_end();
        }
        self.close_block()?;
        self.put(InstData::new(Opcode::Unreachable, &[], []));
        Ok(())
    }
}

impl Importer<'_, '_> {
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

    fn jump_table(&mut self) -> Read<()> {
        let Argument::JumpTable(number) = self.argument(1)? else {
            return Err(self.wrong_operand(1, "a jump table"));
        };
        let table = self.listing.tables.get(number);
        let table = table.ok_or_else(|| self.invalid("the jump table is not defined"))?;
        let (address, name) = (self.scalar(0)?, format!("%jump-table.{number}"));
        if !matches!(self.symbol_of(address), Some(Operand::Symbol(it)) if *it.name == name) {
            return self.lack(Form::OtherTable);
        }
        self.close_block()?;
        let index = self.scalar(2)?;
        let mut operands = vec![self.resize(index, self.word(), Op::ZExt).into()];
        for number in table {
            let missing = || self.invalid(format!("%bb.{number} is not defined"));
            operands.push((*self.listing.numbered_blocks.get(number).ok_or_else(missing)?).into());
        }
        self.put(InstData::new(Opcode::JumpTable, &[], operands));
        Ok(())
    }

    /// llc keeps values from blocks that nothing reaches, and may list a block twice.
    fn phi(&mut self) -> Read<()> {
        let (graph, mut sources) = (self.state.graph, FxHashMap::default());
        for index in (0..self.line.arguments.len()).step_by(2) {
            let (Argument::Register(source), from) =
                (self.argument(index)?, self.target(index + 1)?)
            else {
                return Err(self.invalid("a phi takes registers and blocks"));
            };
            let is_stray =
                graph.position(from).is_some() && !graph.predecessors(self.block).contains(&from);
            if is_stray || *sources.entry(from).or_insert(source.name) != source.name {
                return unmodelled(Gap::PhiSources);
            }
        }
        if let Some(flag) = self.line.flags.first() {
            return unmodelled(Gap::Unread(self.line.opcode.into(), Part::Flag(flag.text.into())));
        }
        let (ty, mut lanes) = (self.result_type(0)?, Lanes::new());
        let from = graph.predecessors(self.block).iter().filter(|it| sources.contains_key(it));
        for lane in 0..ty.lanes() as usize {
            let reg = self.fresh(ty.lane().width());
            let operands = from.clone().flat_map(|&from| [reg.into(), from.into()]);
            let inst = self.put(InstData::new(Opcode::Phi, &[reg], operands));
            let uses = from.clone().zip((0..).step_by(2));
            (self.state.incoming)
                .extend(uses.map(|(from, operand)| (Use { inst, operand }, sources[from], lane)));
            lanes.push(reg);
        }
        self.define(0, lanes)
    }

    fn finish(mut self) -> Read<Imported> {
        self.line = &self.listing.title;
        self.state.out.leftovers = self.state.is_open.then(|| self.leftovers());
        for (site, name, lane) in std::mem::take(&mut self.state.incoming) {
            let reg = self.value(name)?.get(lane);
            let mut source = [*reg.ok_or_else(|| self.complain(name, "has too few lanes"))?];
            let (function, phi) = (&self.function, &self.function[site.inst]);
            let from = phi.operands[site.operand as usize + 1].as_block().expect("a block follows");
            let end = Position::Before(function.last(from).expect("a block has a terminator"));
            let result = self.state.out.names[phi.defs[0]].as_deref().unwrap_or_default();
            let user = format!("{result} from {from}");
            self.repeat(&mut source, end, &user, Some(Unstable::OnEdge))?;
            self.function.set_use(site, source[0]);
        }
        self.add_entry();
        self.check()?;
        let mut out = Imported { function: self.function, ..self.state.out };
        for (slot, listed) in out.function.slots.keys().zip(&self.listing.slots) {
            out.slot_numbers[slot] = listed.0;
        }
        for (&number, &block) in &self.listing.numbered_blocks {
            out.labels[block] = number;
        }
        Ok(out)
    }
}
