//! Applies an allocation: each block becomes real instructions, and branches that name blocks.

use super::emitter::{Emitter, Protection};
use super::frame::Frame;
use super::probes;
use super::program::{ALLOCATED, Action, Place, Program};
use super::registers::{self, is_float};
use super::word::{Assembler, Purpose, Word, word};
use crate::requests::{GUARD, GUARD_FAILURE};
use lockstep_ir::mir::{self, Behaviour, Reach};
use lockstep_isa::FLOAT;
use lockstep_isa::Row;
use regalloc2::{Allocation, Edit, InstOrEdit, OperandKind, Output};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::BTreeSet;

const MAX_KNOWN_OFFSETS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Block {
    /// The block of MIR that starts just when this one does.
    pub origin: Option<mir::Block>,
    pub words: Vec<Word>,
    /// Tried in order after the words. With neither a jump nor a table after them, and no
    /// [`Block::stops`], control goes on to the next block.
    pub branches: SmallVec<[Branch; 2]>,
    /// The register with the index, and each entry's block.
    pub table: Option<(u8, Vec<usize>)>,
    /// If the words end in a call that may unwind: the block that it unwinds to, and the index of the
    /// program's block that has its handlers.
    pub pad: Option<(usize, usize)>,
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
    /// One block for every branch, table entry and pad.
    pub fn targets(&self) -> impl Iterator<Item = usize> + '_ {
        let entries = self.table.iter().flat_map(|(_, entries)| entries.iter().copied());
        self.branches
            .iter()
            .map(|branch| branch.target)
            .chain(entries)
            .chain(self.pad.map(|it| it.0))
    }

    pub fn retarget(&mut self, map: impl Fn(usize) -> usize) {
        let entries = self.table.iter_mut().flat_map(|(_, entries)| entries);
        let targets = self.branches.iter_mut().map(|branch| &mut branch.target).chain(entries);
        targets
            .chain(self.pad.as_mut().map(|it| &mut it.0))
            .for_each(|target| *target = map(*target));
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
    if program.requests.landing_pads && frame.key.is_none() {
        out.words.extend(emitter.protection(Protection::CallPad));
    }
    if program.needs_global_pointer {
        emitter.find_table(out);
    }
    frame.prologue(emitter, out);
    let mut writer =
        Writer { program, allocation, frame, emitter, out, constants: &program.constant_arguments };
    if program.is_protected {
        writer.place_guard();
    }
    (0..program.blocks.len()).map(|index| writer.block(index)).collect()
}

/// Starts each block that an indirect jump goes to with a pad. With `far`, any branch may be one.
pub(super) fn add_landing_pads(blocks: &mut [Block], emitter: &dyn Emitter, far: bool) {
    let jumping = blocks.iter().filter(|block| far || block.table.is_some());
    let pads = blocks.iter().filter_map(|block| Some(block.pad?.0));
    for target in jumping.flat_map(Block::targets).chain(pads).collect::<BTreeSet<_>>() {
        blocks[target].words.splice(..0, emitter.protection(Protection::JumpPad));
    }
}

/// Puts a word between any two that may not be neighbours, in blocks that are in their last order.
pub(super) fn separate_hazards(blocks: &mut [Block], emitter: &dyn Emitter) {
    let mut last = None;
    for block in blocks {
        for word in std::mem::take(&mut block.words) {
            let separator = last.replace(word).and_then(|last| emitter.separator(&last, &word));
            block.words.extend(separator.into_iter().chain([word]));
        }
        last = last.filter(|_| block.targets().next().is_none());
    }
}

struct Writer<'a> {
    program: &'a Program,
    allocation: &'a Output,
    frame: &'a Frame,
    emitter: &'a dyn Emitter,
    out: &'a mut Assembler,
    /// The constant arguments of the calls that are still to come.
    constants: &'a [(usize, Word)],
}

fn number(allocation: &Allocation) -> u8 {
    registers::number(allocation.as_reg().expect("every operand asks for a register"))
}

/// Whether the field can hold its value. That is slow to find out, and frames are much alike.
fn reaches(word: &Word, field: usize) -> bool {
    thread_local! {
        static KNOWN: RefCell<FxHashMap<(*const Row, u32, i64), bool>> = RefCell::default();
    }
    let holds = || word.row.fields[field].holds(word.size, word.values[field]);
    KNOWN.with_borrow_mut(|known| {
        if known.len() == MAX_KNOWN_OFFSETS {
            known.clear();
        }
        *known.entry((word.row, word.size, word.values[field])).or_insert_with(holds)
    })
}

/// `word` with its registers. One that is left over goes after the last field.
fn allocated(mut word: Word, allocations: &[Allocation]) -> Word {
    let mut registers = allocations.iter().map(number);
    for (index, value) in word.values.iter_mut().enumerate() {
        let field = word.row.fields.get(index);
        if field.is_none_or(|field| field.is_register() && *value == ALLOCATED) {
            *value = registers.next().map_or(0, i64::from);
        }
    }
    word
}

impl Writer<'_> {
    fn block(&mut self, index: usize) -> Block {
        let source = &self.program.blocks[index];
        let mut block = Block {
            origin: source.origin,
            depth: source.depth,
            cold: source.cold,
            pad: source.handlers.as_ref().map(|_| (source.successors[1].index(), index)),
            ..Block::default()
        };
        for step in
            self.allocation.block_insts_and_edits(self.program, regalloc2::Block::new(index))
        {
            match step {
                InstOrEdit::Edit(Edit::Move { from, to }) => self.edit(from, to),
                InstOrEdit::Inst(inst) => self.item(inst, &source.successors, &mut block),
            }
        }
        Block {
            words: self.out.words.drain(..).collect(),
            stops: source.successors.is_empty(),
            ..block
        }
    }

    fn item(&mut self, inst: regalloc2::Inst, successors: &[regalloc2::Block], block: &mut Block) {
        let (emitter, frame) = (self.emitter, self.frame);
        let stack_pointer = emitter.description().stack_pointer;
        let registers = self.allocation.inst_allocs(inst);
        let register = |index: usize| number(&registers[index]);
        let successor = |index: u32| successors[index as usize].index();
        match &self.program.items[inst.index()].action {
            Action::Nothing | Action::Stop => {}
            &Action::Word(word) => self.out.put(allocated(word, registers)),
            &Action::Framed(word, place) => self.framed(allocated(word, registers), place),
            Action::Copy if register(0) == register(1) => {}
            Action::Copy => self.copy(register(0), register(1)),
            &Action::Address(place, offset) => self.address(register(0), place, offset.into()),
            &Action::Call(symbol) => self.transfer(inst, |out| emitter.call(out, symbol, false)),
            &Action::Invoke(symbol) => {
                self.transfer(inst, |out| emitter.call(out, symbol, false));
                block.branches.push(Branch::new(None, successor(0)));
            }
            &Action::CallTwice(symbol, site) => {
                let backup = frame.spill_bytes * i64::from(site + 1);
                self.copy_spills(backup, 0);
                self.transfer(inst, |out| emitter.call(out, symbol, false));
                if self.program.requests.landing_pads {
                    let pad = emitter.protection(Protection::JumpPad);
                    self.out.ending_in(Purpose::Landing, |out| out.words.extend(pad));
                }
                self.copy_spills(0, backup);
            }
            &Action::ThreadLocal(symbol) => {
                let (symbol, result) = (self.out.symbol(symbol), emitter.description().result);
                let start = self.out.refer(symbol.name.clone(), 0, symbol.reach);
                emitter.find_thread_local(self.out, start);
                emitter.add(self.out, result, result, symbol.offset);
            }
            &Action::Atomic(access) => {
                let registers: SmallVec<[u8; 4]> = registers.iter().map(number).collect();
                self.out.pinned(|out| emitter.atomic(out, access, &registers));
            }
            &Action::Fence(ordering) => self.out.pinned(|out| emitter.fence(out, ordering)),
            &Action::Allocate(align) => self.take_stack(register(0), register(1), align),
            Action::StackSave => emitter.add(self.out, register(0), stack_pointer, 0),
            Action::StackRestore => {
                self.out.pinned(|out| emitter.add(out, stack_pointer, register(0), 0))
            }
            Action::TailCall(None) if self.program.requests.landing_pads => {
                frame.epilogue(emitter, self.out);
                self.transfer(inst, |out| emitter.jump_to_call_pad(out));
            }
            &Action::TailCall(symbol) => {
                frame.epilogue(emitter, self.out);
                self.transfer(inst, |out| emitter.call(out, symbol, true));
            }
            Action::Return => {
                if self.program.is_protected {
                    self.check_guard();
                }
                frame.epilogue(emitter, self.out);
                self.transfer(inst, |out| emitter.ret(out));
            }
            &Action::Trap(code) => emitter.trap(self.out, code),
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
        let operands = regalloc2::Function::inst_operands(self.program, inst);
        let mut passed = [0; 2];
        for (operand, allocation) in operands.iter().zip(self.allocation.inst_allocs(inst)) {
            let (register, is_read) = (number(allocation), operand.kind() == OperandKind::Use);
            passed[usize::from(is_float(register))] |= u32::from(is_read) << (register % FLOAT);
        }
        while let [(call, word), later @ ..] = self.constants
            && *call == inst.index()
        {
            passed[0] |= 1 << word.values[0];
            self.out.put(*word);
            self.constants = later;
        }
        self.out.ending_in(Purpose::Passes(passed), emit);
    }

    /// The widest value that `register` may hold.
    fn width(&self, register: u8) -> u32 {
        self.program.widths[usize::from(is_float(register))]
    }

    fn copy(&mut self, to: u8, from: u8) {
        self.emitter.copy(self.out, to, from, self.width(to));
    }

    fn edit(&mut self, from: &Allocation, to: &Allocation) {
        if planted!("phi-cycle-spilled", crate::planted::closes_cycle(self.allocation, from), false)
        {
            return;
        }
        let (slot, register) = match (from.as_stack(), to.as_stack()) {
            (Some(spill), _) => (spill.index(), number(to)),
            (_, Some(spill)) => (spill.index(), number(from)),
            _ => return self.copy(number(to), number(from)),
        };
        let spill = planted!("spill-slot-shared", slot & !1, slot);
        let (bank, width) = (self.emitter.description().bank_of(register), self.width(register));
        let row = if to.is_stack() {
            bank.store(width)
        } else {
            bank.load(planted!("spill-reload-extension", 32, width))
        };
        self.spill_access(row, register, spill as i64 * i64::from(self.program.widths[0] / 8));
        let word = self.out.words.last_mut().expect("an access was just emitted");
        word.purpose = Purpose::Spill(spill as u32);
    }

    fn spill_access(&mut self, row: &'static Row, register: u8, offset: i64) {
        self.framed(word!(row, self.width(register); register, 0, offset), Place::Spills);
    }

    /// By the second return of a call, other values may have had the spill slots of those that live
    /// across it. So the slots are backed up before it, and put back after each return.
    fn copy_spills(&mut self, to: i64, from: i64) {
        let (target, width) = (self.emitter.description(), self.program.widths[0]);
        for offset in (0..self.frame.spill_bytes).step_by(width as usize / 8) {
            self.spill_access(target.general.load(width), target.spare, from + offset);
            self.spill_access(target.general.store(width), target.spare, to + offset);
        }
    }

    /// The new space takes the place of the outgoing arguments, which move below it.
    fn take_stack(&mut self, to: u8, bytes: u8, align: u64) {
        let (emitter, target) = (self.emitter, self.emitter.description());
        emitter.add(self.out, to, target.stack_pointer, self.frame.outgoing);
        emitter.subtract(self.out, to, bytes);
        emitter.round_down(self.out, to, align.max(target.stack_align));
        let outgoing = self.frame.outgoing;
        self.out.pinned(|out| match self.program.requests.probe_interval {
            Some(interval) => {
                emitter.add(out, to, to, -outgoing);
                probes::touch(emitter, out);
                probes::lower_to(emitter, out, to, interval);
                emitter.add(out, to, to, outgoing);
            }
            None => emitter.add(out, target.stack_pointer, to, -outgoing),
        });
    }

    /// The value is read anew each time, so that no copy is kept where an overflow could reach it.
    fn load_guard(&mut self, to: u8) {
        let (target, width) = (self.emitter.description(), self.program.widths[0]);
        let (symbol, table) = (self.out.refer(GUARD.into(), 0, Reach::Far), target.global_pointer);
        self.out.put(word!(target.address, width; to, symbol, table.unwrap_or(0)));
        self.out.put(word!(target.general.load(width), width; to, to, 0));
    }

    fn place_guard(&mut self) {
        let (target, width) = (self.emitter.description(), self.program.widths[0]);
        self.load_guard(target.spare);
        self.framed(word!(target.general.store(width), width; target.spare, 0, 0), Place::Guard);
    }

    fn check_guard(&mut self) {
        let (target, width) = (self.emitter.description(), self.program.widths[0]);
        self.framed(word!(target.general.load(width), width; target.spare, 0, 0), Place::Guard);
        self.load_guard(target.scratch);
        let routine = self.out.refer(GUARD_FAILURE.into(), 0, Reach::Far);
        self.out.pinned(|out| self.emitter.fail_if_different(out, routine));
    }

    fn address(&mut self, to: u8, place: Place, offset: i64) {
        let (base, start) = self.frame.locate(place, self.emitter.description());
        self.emitter.add(self.out, to, base, start + offset);
        if let align @ 2.. = self.frame.rounding(place) {
            self.emitter.round_down(self.out, to, align);
        }
    }

    /// Makes `word` count from `place`, going through the scratch register if that is out of reach.
    fn framed(&mut self, mut word: Word, place: Place) {
        let target = self.emitter.description();
        let index = word.row.base().expect("a framed word has a base");
        let ((base, start), offset) = (self.frame.locate(place, target), word.values[index + 1]);
        if word.row.behaviour == Behaviour::Pure {
            return self.address(word.values[0] as u8, place, offset);
        }
        (word.values[index], word.values[index + 1]) = (base.into(), start + offset);
        if !reaches(&word, index + 1) {
            self.address(target.scratch, place, offset);
            (word.values[index], word.values[index + 1]) = (target.scratch.into(), 0);
        }
        self.out.put(word);
    }
}
