//! Turns selected MIR into a [`Program`]: this file orders the blocks and splits edges.

mod calls;
mod effects;
mod invoke;
mod rows;

use super::emitter::Description;
use super::implicit;
use super::operand::{Demand, VReg};
use super::program::{Action, Item, Program, ProgramBlock};
use super::registers::{Mask, mask};
use super::word::Assembler;
use crate::analysis::Loops;
use crate::requests::Requests;
use crate::{Fault, FaultKind, Level};
use calls::Manner;
use cranelift_entity::SecondaryMap;
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Block, Function, Inst, Opcode, Reg, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::OnceCell;

/// What a block of the program is made from.
#[derive(Clone, Copy)]
enum Source {
    Block(Block),
    Edge(Block, Block),
}

struct Lowering<'a> {
    function: &'a Function,
    target: &'static Description,
    level: Level,
    graph: &'a Graph<Block>,
    loops: &'a Loops,
    out: &'a mut Assembler,
    program: Program,
    /// The index in the program of each block, and of each edge that is split.
    numbers: SecondaryMap<Block, u32>,
    edges: FxHashMap<(Block, Block), u32>,
    /// What each edge gives the phis at its end.
    arguments: FxHashMap<(Block, Block), SmallVec<[Reg; 4]>>,
    registers: SecondaryMap<Reg, Option<VReg>>,
    global_pointer: Option<VReg>,
    /// The depth of the block being filled.
    depth: u32,
    /// The value in the implicit register, and the item that wrote it.
    implicit: Option<(Reg, usize)>,
    /// The implicit values that are kept in general registers too.
    saved: FxHashMap<Reg, SmallVec<[VReg; 2]>>,
    unclean: OnceCell<FxHashSet<Inst>>,
    takes_stack: OnceCell<bool>,
}

pub(super) fn lower(
    function: &Function,
    target: &'static Description,
    level: Level,
    requests: Requests,
    out: &mut Assembler,
) -> Result<Program, Fault> {
    let (graph, is_protected) = (&function.graph(), requests.protects(&function.origin));
    let mut lowering = Lowering {
        function,
        target,
        level,
        graph,
        loops: &Loops::new(graph),
        out,
        program: Program {
            requests,
            is_protected,
            calls: is_protected,
            outgoing: if is_protected { target.argument_area } else { 0 },
            widths: [function.isa.layout.pointer_width, 0],
            items: Vec::with_capacity(function.reg_capacity() / 2),
            operands: Vec::with_capacity(function.reg_capacity()),
            ..Program::default()
        },
        numbers: SecondaryMap::with_capacity(function.block_capacity()),
        edges: FxHashMap::default(),
        arguments: FxHashMap::default(),
        registers: SecondaryMap::new(),
        global_pointer: None,
        depth: 0,
        implicit: None,
        saved: implicit::to_save(function)?.map(|reg| (reg, SmallVec::new())).collect(),
        unclean: OnceCell::new(),
        takes_stack: OnceCell::new(),
    };
    lowering.registers.resize(function.reg_capacity());
    for source in lowering.plan() {
        lowering.block(source)?;
    }
    let mut program = lowering.program;
    connect(&mut program.blocks, &program.items);
    program.clobbers = clobbers(target, program.widths);
    let is_used = program.remove_unused();
    program.needs_global_pointer =
        lowering.global_pointer.is_some_and(|it| is_protected || is_used[it.index()]);
    Ok(program)
}

/// A register that a call keeps only a part of is lost, if values may be wider than that.
fn clobbers(target: &Description, widths: [u32; 2]) -> Mask {
    let banks = target.banks().into_iter().zip(widths).filter(|&(_, width)| width > 0);
    let lost = banks.flat_map(|(bank, width)| {
        let cut = if width > 8 * bank.preserved_bytes { bank.preserved } else { &[] };
        bank.temporaries.iter().chain(cut)
    });
    mask(lost.chain([&target.link]).copied())
}

/// Fills in what follows from the successors.
fn connect(blocks: &mut [ProgramBlock], items: &[Item]) {
    for index in (0..blocks.len()).rev() {
        let successors = std::mem::take(&mut blocks[index].successors);
        let stops = matches!(items[blocks[index].items.end as usize - 1].action, Action::Stop);
        let doomed = successors.iter().all(|&successor| blocks[successor as usize].cold);
        blocks[index].cold = index > 0 && (stops || doomed && !successors.is_empty());
        for &successor in &successors {
            blocks[successor as usize].predecessors.push(index as u32);
        }
        blocks[index].successors = successors;
    }
    if blocks.iter().all(|block| block.handlers.is_none()) {
        return;
    }
    // What only an exception leads to is cold too.
    let mut unwinds = vec![false; blocks.len()];
    for index in 1..blocks.len() {
        let is_pad = |from: usize| {
            blocks[from].handlers.is_some() && blocks[from].successors[1] == index as u32
        };
        let earlier = blocks[index].predecessors.iter().map(|&it| it as usize);
        unwinds[index] = earlier.filter(|&it| it < index).all(|it| unwinds[it] || is_pad(it));
        blocks[index].cold |= unwinds[index];
    }
}

fn unselected(opcode: Opcode) -> Fault {
    Fault::new(FaultKind::InvalidMir, "allocate", format!("{} was not selected", opcode.name()))
}

impl Lowering<'_> {
    /// Orders and numbers the blocks. A split edge stands before its target, unless it goes back.
    fn plan(&mut self) -> Vec<Source> {
        let (function, order) = (self.function, self.loops.order(self.graph));
        let mut place = SecondaryMap::<Block, usize>::new();
        for (index, &to) in order.iter().enumerate() {
            place[to] = index;
            for (reg, from) in function.phis(to).flat_map(|phi| function[phi].incoming()) {
                self.arguments.entry((from, to)).or_default().push(reg);
            }
        }
        let ends_in_tail_call = |&block: &Block| {
            let last = function.last(block).and_then(|terminator| function.previous(terminator));
            last.is_some_and(|inst| self.is_tail_call(inst))
        };
        let mut sources = Vec::with_capacity(2 * order.len());
        for &to in &order {
            let predecessors = self.graph.predecessors(to);
            if predecessors.is_empty() || !predecessors.iter().all(ends_in_tail_call) {
                sources.push(((place[to], 0), Source::Block(to)));
            }
            for &from in predecessors.iter().filter(|&&from| self.splits(from, to)) {
                let key = if place[from] < place[to] { (place[to], -1) } else { (place[from], 1) };
                sources.push((key, Source::Edge(from, to)));
            }
        }
        sources.sort_by_key(|&(key, _)| key);
        let sources: Vec<_> = sources.into_iter().map(|(_, source)| source).collect();
        self.program.blocks.reserve(sources.len());
        for (index, source) in (0..).zip(&sources) {
            match *source {
                Source::Block(block) => self.numbers[block] = index,
                Source::Edge(from, to) => _ = self.edges.insert((from, to), index),
            }
        }
        sources
    }

    fn splits(&self, from: Block, to: Block) -> bool {
        let jumps = |inst| self.function[inst].opcode == Opcode::Jump;
        self.function.phis(to).next().is_some()
            && !self.function.terminator(from).is_some_and(jumps)
            || self.unwound_at_end(from).is_some()
    }

    fn block(&mut self, source: Source) -> Result<(), Fault> {
        let start = self.program.items.len() as u32;
        self.depth = match source {
            Source::Block(block) => self.loops.depth(block),
            Source::Edge(from, to) => self.loops.edge_depth(self.graph, from, to),
        };
        self.implicit = None;
        let origin = if let Source::Block(block) = source { Some(block) } else { None };
        self.program.blocks.push(ProgramBlock {
            origin,
            depth: self.depth,
            ..ProgramBlock::default()
        });
        let (Source::Block(from) | Source::Edge(from, _)) = source;
        match (source, self.invoke_in(from)?) {
            (Source::Edge(from, to), invoke) => {
                invoke.map_or(Ok(()), |it| self.invoked_edge(from, to, &it))?;
                self.jump(from, to);
            }
            (Source::Block(block), Some(invoke)) => self.invoking_block(block, &invoke)?,
            (Source::Block(block), None) => {
                for inst in self.function.insts(block) {
                    if self.is_tail_call(inst) {
                        self.call(inst, Manner::Tail);
                        break;
                    }
                    self.inst(block, inst)?;
                }
            }
        }
        self.current().items = start..self.program.items.len() as u32;
        Ok(())
    }

    fn inst(&mut self, block: Block, inst: Inst) -> Result<(), Fault> {
        let data = &self.function[inst];
        match data.opcode {
            Opcode::Phi => {
                let parameter = self.register(data.defs[0]);
                self.current().parameters.push(parameter);
            }
            Opcode::Target(_) if data.opcode.is_terminator() => {
                for to in data.blocks() {
                    let successor = self.successor(block, to);
                    if self.current().successors.last() != Some(&successor) {
                        self.current().successors.push(successor);
                    }
                }
                if self.current().successors.len() == 1 {
                    self.program.push(Action::Jump, &[]);
                } else {
                    self.row(inst, &[]);
                }
            }
            Opcode::Target(_) => self.definition(inst),
            Opcode::Entry => self.entry(data),
            Opcode::Call | Opcode::Routine(_) | Opcode::Memory(_) => self.call(inst, Manner::Plain),
            Opcode::Effect(effect) => self.effect(effect, data)?,
            Opcode::Return => self.ret(data),
            Opcode::Jump => data.blocks().for_each(|to| self.jump(block, to)),
            Opcode::JumpTable => {
                let (entries, index) = (self.successors(block, inst), self.value(data.reg(0)));
                self.program.push(Action::Table(entries), &[Demand::Use.of(index)]);
                self.program.reserves_link |= self.target.table_uses_link;
            }
            Opcode::Trap => _ = self.program.push(Action::Trap(data.trap_code()), &[]),
            Opcode::Unreachable => {
                // Trapping keeps a wrong program from running into whatever comes next. A callee
                // that does not return needs no such guard.
                let last = self.function.previous(inst).map(|last| self.function[last].opcode);
                let has_left = self.level == Level::O2 && last == Some(Opcode::Call);
                if last != Some(Opcode::Trap) && !has_left {
                    self.program.push(Action::Trap(None), &[]);
                }
                self.program.push(Action::Stop, &[]);
            }
            opcode => return Err(unselected(opcode)),
        }
        Ok(())
    }

    fn jump(&mut self, from: Block, to: Block) {
        for reg in self.arguments.remove(&(from, to)).iter().flatten() {
            let argument = self.passed_value(*reg);
            self.current().arguments.push(argument);
        }
        let successor = self.numbers[to];
        self.current().successors.push(successor);
        self.program.push(Action::Jump, &[]);
    }

    fn successor(&self, from: Block, to: Block) -> u32 {
        self.edges.get(&(from, to)).copied().unwrap_or(self.numbers[to])
    }

    /// Lists the distinct successors, and returns each edge's index among them.
    fn successors(&mut self, from: Block, terminator: Inst) -> Vec<u32> {
        let (function, mut indices) = (self.function, FxHashMap::default());
        let index_of = |to| {
            *indices.entry(to).or_insert_with(|| {
                let successor = self.successor(from, to);
                self.current().successors.push(successor);
                self.current().successors.len() as u32 - 1
            })
        };
        function[terminator].blocks().map(index_of).collect()
    }

    fn current(&mut self) -> &mut ProgramBlock {
        self.program.blocks.last_mut().expect("a block is being filled")
    }

    #[inline]
    fn register(&mut self, reg: Reg) -> VReg {
        self.registers[reg].unwrap_or_else(|| {
            let register = self.new_register(reg);
            *self.registers[reg].insert(register)
        })
    }

    fn new_register(&mut self, like: Reg) -> VReg {
        self.note_width(like);
        self.program.new_register(matches!(self.function.ty(like), Type::Float(_)))
    }

    /// Lets `reg` be in the register of `source`, which may be narrower.
    fn alias(&mut self, reg: Reg, source: Reg) {
        self.note_width(reg);
        self.registers[reg] = Some(self.value(source));
    }

    /// Float registers are all moved, spilled and kept across calls at the width of the widest value.
    fn note_width(&mut self, reg: Reg) {
        if let Type::Float(width) = self.function.ty(reg) {
            self.program.widths[1] = self.program.widths[1].max(width);
        }
    }
}
