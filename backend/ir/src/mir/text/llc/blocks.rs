//! Walks llc's blocks, definitions before uses, and builds their phis and jump tables.

use super::calls::{is_call, leaves_function};
use super::metadata::Metadata;
use super::values::{Importer, State};
use super::{Imported, Unstable};
use crate::Op;
use crate::graph::Graph;
use crate::mir::text::architecture::Architecture;
use crate::mir::text::builder::{Lanes, Lower};
use crate::mir::text::syntax::{Argument, Line, Listing};
use crate::mir::text::{Form, Gap, Part, Read, unmodelled};
use crate::mir::{Block, InstData, Isa, Opcode, Operand, Position, Reg, Stage, Use};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub(super) fn build(
    mut listing: Listing,
    metadata: &Metadata,
    isa: &'static Isa,
) -> Read<Imported> {
    if listing.blocks.is_empty() {
        return unmodelled(Gap::Untranslated);
    }
    if listing.stage == Some(Stage::Selected) && !isa.has_rows() {
        return unmodelled(Gap::Selected);
    }
    let (entry, mut graph) = (Block::from_u32(0), listing.graph());
    if !graph.predecessors(entry).is_empty() {
        listing.add_preheader();
        graph = listing.graph();
    }
    let (listing, spoiled) = (&listing, listing.after_physical_writes(&graph));
    listing.check_liveness(isa)?;
    let mut importer = Importer::new(listing, isa, State::new(listing, &graph, metadata, isa));
    // A block that nothing reaches is never run, whatever it holds.
    for &block in graph.order() {
        importer.state.physical.enter(!spoiled.contains(&block));
        importer.state.flags = None;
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
    fn graph(&self) -> Graph<Block> {
        Graph::new(Block::from_u32(0), |block| {
            let numbers = self.successors(block);
            Vec::from_iter(numbers.iter().filter_map(|it| self.numbered_blocks.get(it).copied()))
        })
    }

    /// The blocks in which the arguments may have left their registers. Only the first of the text can
    /// take arguments, and only if no way back to it writes a register.
    fn after_physical_writes(&self, graph: &Graph<Block>) -> FxHashSet<Block> {
        let first = Block::from_u32(u32::from(self.blocks[0].number == u32::MAX));
        let (mut before, mut pending) = (FxHashSet::default(), graph.predecessors(first).to_vec());
        while let Some(block) = pending.pop() {
            if before.insert(block) {
                pending.extend(graph.predecessors(block));
            }
        }
        let writes = |line: &Line| {
            let mut defs = line.defs.iter().chain(&line.implicit_defs).map(|it| it.peek().name);
            is_call(line.opcode) || defs.any(|it| it.starts_with('$') && it != "$nzcv")
        };
        let is_spoiled = before.iter().any(|&it| self.block(it).lines.iter().any(writes));
        graph.order().iter().copied().filter(|&it| it != first || is_spoiled).collect()
    }

    /// The numbers of the blocks that this one may go to.
    fn successors(&self, block: Block) -> Vec<u32> {
        let (lines, mut targets) = (&self.block(block).lines, Vec::new());
        let branches = lines
            .iter()
            .filter(|it| it.opcode.starts_with("G_BR") || it.selected_target().is_some());
        for argument in branches.flat_map(|line| &line.arguments) {
            match argument.peek() {
                Argument::Block(number) => targets.push(*number),
                Argument::JumpTable(table) => {
                    targets.extend(self.tables.get(table).into_iter().flatten())
                }
                _ => {}
            }
        }
        let leaves = lines.last().is_some_and(|it| {
            matches!(it.opcode, "G_BR" | "G_BRJT")
                || it.is_selected_jump()
                || leaves_function(it.opcode)
        });
        targets
            .extend(self.fall_through(block).filter(|_| !leaves).map(|it| self.block(it).number));
        targets
    }
}

impl Lower for Importer<'_, '_> {
    fn selected_branch(line: &Line) -> Option<(usize, bool)> {
        line.selected_target()
            .inspect(|_| line.take_harmless())
            .map(|it| (it, !line.is_selected_jump()))
    }

    fn instruction(&mut self) -> Read<()> {
        match self.line.opcode {
            "G_BRJT" => self.jump_table(),
            "G_PHI" | "PHI" => self.phi(),
            _ => self.operation_or_effect(),
        }
    }

    fn condition(&mut self) -> Read<Reg> {
        if self.line.selected_target().is_some() {
            return self.word_results()?.map_or_else(|| self.unknown(), Ok);
        }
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
    /// On other targets it must be 0 or 1, as they tell LLVM.
    pub fn truth(&mut self, condition: Reg) -> Reg {
        let bits = match self.architecture() {
            Architecture::Mips => return condition,
            Architecture::AArch64 => condition,
            _ => self.in_register(Op::AssertZExt, condition, 1),
        };
        self.resize(bits, 1, Op::Trunc)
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
            let (user, width) = (format!("{result} from {from}"), function.width(phi.defs[0]));
            self.repeat(&mut source, end, &user, Some(Unstable::OnEdge))?;
            // It becomes a copy, which takes the low bits of a wider register.
            if self.has_nested_registers() && self.width(source[0]) > width {
                let low = self.fresh(width);
                self.put_at(end, InstData::new(Op::Trunc, &[low], [source[0].into()]));
                source = [low];
            }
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
