//! Applies an allocation: each block becomes real instructions, and branches that name blocks.

use super::emitter::Emitter;
use super::format::Format;
use super::frame::Frame;
use super::program::{ALLOCATED, Action, Place, Program};
use super::word::{Assembler, Purpose, Word, word};
use lockstep_ir::mir::{Behaviour, Instr};
use regalloc2::{Allocation, Edit, InstOrEdit, OperandKind, Output};
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Block {
    pub words: Vec<Word>,
    /// Tried in order after the words. With neither a jump nor a table after them, and no
    /// [`Block::stops`], control goes on to the next block.
    pub branches: SmallVec<[Branch; 2]>,
    /// The register with the index, and each entry's block.
    pub table: Option<(u8, Vec<usize>)>,
    /// Whether the words end in a return, a tail call or a trap.
    pub stops: bool,
    pub depth: u32,
    pub cold: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Branch {
    /// `None` for a jump.
    pub condition: Option<Word>,
    pub target: usize,
    /// What runs in the delay slot, whichever way the branch goes.
    pub slot: Option<Word>,
    /// Whether the slot holds the target's first word, so that the branch goes to its second.
    pub skips: bool,
}

impl Branch {
    pub fn new(condition: Option<Word>, target: usize) -> Branch {
        Branch { condition, target, slot: None, skips: false }
    }
}

impl Block {
    /// One block for every branch and table entry.
    pub fn targets(&self) -> impl Iterator<Item = usize> + '_ {
        let entries = self.table.iter().flat_map(|(_, entries)| entries.iter().copied());
        self.branches.iter().map(|branch| branch.target).chain(entries)
    }

    pub fn retarget(&mut self, map: impl Fn(usize) -> usize) {
        let entries = self.table.iter_mut().flat_map(|(_, entries)| entries);
        let targets = self.branches.iter_mut().map(|branch| &mut branch.target).chain(entries);
        targets.for_each(|target| *target = map(*target));
    }

    pub fn falls_through(&self) -> bool {
        !self.stops && self.table.is_none() && self.branches.iter().all(|it| it.condition.is_some())
    }
}

/// No block of the result falls through.
pub(super) fn assemble(
    program: &Program,
    allocation: &Output,
    frame: &Frame,
    emitter: &dyn Emitter,
    out: &mut Assembler,
) -> Vec<Block> {
    emitter.prologue(out, frame);
    let mut writer = Writer { program, allocation, frame, emitter, out };
    (0..program.blocks.len()).map(|index| writer.block(index)).collect()
}

struct Writer<'a> {
    program: &'a Program,
    allocation: &'a Output,
    frame: &'a Frame,
    emitter: &'a dyn Emitter,
    out: &'a mut Assembler,
}

fn number(allocation: &Allocation) -> u8 {
    allocation.as_reg().expect("every operand asks for a register").hw_enc() as u8
}

/// `word` with its registers. One that is left over goes after the last field.
fn allocated(mut word: Word, allocations: &[Allocation]) -> Word {
    let mut registers = allocations.iter().map(number);
    for (index, value) in word.values.iter_mut().enumerate() {
        let field = word.format.fields.get(index);
        if field.is_none_or(|(_, field)| field.is_register() && *value == ALLOCATED) {
            *value = registers.next().map_or(0, i64::from);
        }
    }
    word
}

impl Writer<'_> {
    fn block(&mut self, index: usize) -> Block {
        let source = &self.program.blocks[index];
        let mut block = Block { depth: source.depth, cold: source.cold, ..Block::default() };
        for step in
            self.allocation.block_insts_and_edits(self.program, regalloc2::Block::new(index))
        {
            match step {
                InstOrEdit::Edit(Edit::Move { from, to }) => self.edit(from, to),
                InstOrEdit::Inst(inst) => self.item(inst, &source.successors, &mut block),
            }
        }
        Block {
            words: std::mem::take(&mut self.out.words),
            stops: source.successors.is_empty(),
            ..block
        }
    }

    fn item(&mut self, inst: regalloc2::Inst, successors: &[regalloc2::Block], block: &mut Block) {
        let (emitter, frame) = (self.emitter, self.frame);
        let registers = self.allocation.inst_allocs(inst);
        let register = |index: usize| number(&registers[index]);
        let successor = |index: u32| successors[index as usize].index();
        match &self.program.items[inst.index()].action {
            Action::Nothing | Action::Stop => {}
            &Action::Word(word) => self.out.put(allocated(word, registers)),
            &Action::Framed(word, place) => {
                self.framed(allocated(word, registers), frame.offset(place))
            }
            Action::Copy => emitter.copy(self.out, register(0), register(1)),
            &Action::SlotAddress(slot) => {
                let offset = frame.offset(Place::Slot(slot));
                emitter.stack_address(self.out, register(0), offset, frame.rounding(slot));
            }
            &Action::Call(symbol) => self.transfer(inst, |out| emitter.call(out, symbol, false)),
            &Action::TailCall(symbol) => {
                emitter.epilogue(self.out, frame);
                self.transfer(inst, |out| emitter.call(out, symbol, true));
            }
            Action::Return => {
                emitter.epilogue(self.out, frame);
                self.transfer(inst, |out| emitter.ret(out));
            }
            Action::Trap => emitter.trap(self.out),
            Action::Jump => block.branches.push(Branch::new(None, successor(0))),
            &Action::Branch(word) => block.branches.extend([
                Branch::new(Some(allocated(word, registers)), successor(0)),
                Branch::new(None, successor(1)),
            ]),
            Action::Table(entries) => {
                block.table = Some((register(0), entries.iter().copied().map(successor).collect()));
            }
        }
    }

    /// Emits a call or a return, and notes on its last word which registers it passes.
    fn transfer(&mut self, inst: regalloc2::Inst, emit: impl FnOnce(&mut Assembler)) {
        emit(self.out);
        let operands = regalloc2::Function::inst_operands(self.program, inst);
        let pairs = operands.iter().zip(self.allocation.inst_allocs(inst));
        let read = pairs.filter(|(operand, _)| operand.kind() == OperandKind::Use);
        self.mark(Purpose::Passes(read.fold(0, |set, (_, register)| set | 1 << number(register))));
    }

    fn mark(&mut self, purpose: Purpose) {
        self.out.words.last_mut().expect("a word was just emitted").purpose = purpose;
    }

    fn edit(&mut self, from: &Allocation, to: &Allocation) {
        let target = self.emitter.description();
        if planted!("phi-cycle-spilled", crate::planted::closes_cycle(self.allocation, from), false)
        {
            return;
        }
        let purpose = match (from.as_stack(), to.as_stack()) {
            (Some(spill), _) => {
                let rows = planted!("spill-reload-extension", &target.loads[..1], target.loads);
                self.spill_access(rows, number(to), spill);
                Purpose::Reload(spill.index() as u32)
            }
            (_, Some(spill)) => {
                self.spill_access(target.stores, number(from), spill);
                Purpose::Spill(spill.index() as u32)
            }
            _ => {
                self.emitter.copy(self.out, number(to), number(from));
                Purpose::Move
            }
        };
        self.mark(purpose);
    }

    fn spill_access(&mut self, rows: &[&'static Instr], register: u8, spill: regalloc2::SpillSlot) {
        let (format, width) = (Format::of(rows[rows.len() - 1]), self.frame.register_width());
        let word = word!(format, width; register, self.emitter.description().stack_pointer, 0);
        self.framed(word, self.frame.spill_offset(spill));
    }

    /// Adds `start` to the offset of `word`, going through the scratch register if it does not fit.
    fn framed(&mut self, mut word: Word, start: i64) {
        let base = word.format.base().expect("a framed word has a base");
        let offset = start + word.values[base + 1];
        if word.format.behaviour == Behaviour::Pure {
            return self.emitter.stack_address(self.out, word.values[0] as u8, offset, 1);
        }
        word.values[base + 1] = offset;
        if !word.format.fields[base + 1].1.holds(word.size, offset) {
            let scratch = self.emitter.description().scratch;
            self.emitter.stack_address(self.out, scratch, offset, 1);
            (word.values[base], word.values[base + 1]) = (scratch.into(), 0);
        }
        self.out.put(word);
    }
}
