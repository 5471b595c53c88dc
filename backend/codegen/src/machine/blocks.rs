//! Applies an allocation: each block becomes real instructions, and branches that name blocks.

use super::allocate::{Allocation, Home, Move};
use super::emitter::{Emitter, Protection};
use super::frame::Frame;
use super::probes;
use super::program::{ALLOCATED, Action, Place, Program};
use super::registers::is_float;
use super::word::{Assembler, Purpose, Word, word};
use crate::requests::{GUARD, GUARD_FAILURE};
use lockstep_ir::mir::{self, Behaviour, Reach};
use lockstep_isa::FLOAT;
use lockstep_isa::Row;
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
        self.branches.iter_mut().for_each(|branch| branch.target = map(branch.target));
        if let Some((_, entries)) = &mut self.table {
            entries.iter_mut().for_each(|target| *target = map(*target));
        }
        self.pad = self.pad.map(|(target, source)| (map(target), source));
    }

    pub fn falls_through(&self) -> bool {
        !self.stops && self.table.is_none() && self.branches.iter().all(|it| it.condition.is_some())
    }
}

/// No block of the result falls through.
pub(super) fn assemble(
    program: &Program,
    allocation: &Allocation,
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
    let mut writer = Writer {
        program,
        allocation,
        frame,
        emitter,
        out,
        constants: &program.constant_arguments,
        moves: &allocation.moves,
    };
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
    allocation: &'a Allocation,
    frame: &'a Frame,
    emitter: &'a dyn Emitter,
    out: &'a mut Assembler,
    /// The constant arguments of the calls that are still to come.
    constants: &'a [(usize, Word)],
    /// The allocator's, likewise.
    moves: &'a [Move],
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
#[inline]
fn allocated(mut word: Word, registers: &[u8]) -> Word {
    let (fields, mut registers) = (word.row.fields, registers.iter().map(|&it| i64::from(it)));
    for (field, value) in fields.iter().zip(&mut word.values) {
        if *value == ALLOCATED && field.is_register() {
            *value = registers.next().unwrap_or(0);
        }
    }
    if let Some(value) = word.values.get_mut(fields.len()) {
        *value = registers.next().unwrap_or(0);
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
            pad: source.handlers.as_ref().map(|_| (source.successors[1] as usize, index)),
            ..Block::default()
        };
        for item in source.items.clone() {
            if self.moves.first().is_some_and(|next| next.before == item) {
                let count = self.moves.iter().take_while(|it| it.before == item).count();
                let group = self.moves.split_off(..count).unwrap_or_default();
                (0..count).for_each(|index| self.make_move(group, index));
            }
            self.item(item as usize, &source.successors, &mut block);
        }
        (block.words, block.stops) = (self.out.words.clone(), source.successors.is_empty());
        self.out.words.clear();
        block
    }

    fn item(&mut self, inst: usize, successors: &[u32], block: &mut Block) {
        let (emitter, frame) = (self.emitter, self.frame);
        let stack_pointer = emitter.description().stack_pointer;
        let registers = &self.allocation.registers[self.program.items[inst].operands()];
        let register = |index: usize| registers[index];
        let successor = |index: u32| successors[index as usize] as usize;
        match &self.program.items[inst].action {
            Action::Nothing | Action::Stop => {}
            &Action::Word(word) => self.out.put(allocated(word, registers)),
            &Action::Framed(word, place) => self.framed(allocated(word, registers), place),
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
                self.out.pinned(|out| emitter.atomic(out, access, registers));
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
            &Action::Branch(word) => {
                block.branches.push(Branch::new(Some(allocated(word, registers)), successor(0)));
                block.branches.push(Branch::new(None, successor(1)));
            }
            Action::Table(entries) => {
                block.table = Some((register(0), entries.iter().copied().map(successor).collect()));
            }
        }
    }

    /// Emits a call or a return, and notes on its last word which registers it passes.
    fn transfer(&mut self, inst: usize, emit: impl FnOnce(&mut Assembler)) {
        let mut passed = [0; 2];
        for operand in self.program.operands_of(inst as u32).iter().filter(|it| it.is_use()) {
            passed[operand.value.bank()] |= operand.fixed().map_or(0, |it| 1 << (it % FLOAT));
        }
        while let [(call, word), later @ ..] = self.constants
            && *call == inst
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

    fn make_move(&mut self, group: &[Move], index: usize) {
        let Move { from, to, .. } = group[index];
        if planted!("phi-cycle-spilled", group[..index].iter().any(|it| it.to == from), false) {
            return;
        }
        let (slot, register) = match (from, to) {
            (Home::Register(from), Home::Register(to)) => return self.copy(to, from),
            (Home::Slot(slot), Home::Register(it)) | (Home::Register(it), Home::Slot(slot)) => {
                (slot, it)
            }
            (Home::Slot(_), Home::Slot(_)) => unreachable!("a move has a register at one end"),
        };
        let spill = planted!("spill-slot-shared", slot & !1, slot);
        let (bank, width) = (self.emitter.description().bank_of(register), self.width(register));
        let row = if to == Home::Slot(slot) {
            bank.store(width)
        } else {
            bank.load(planted!("spill-reload-extension", 32, width))
        };
        self.spill_access(row, register, i64::from(spill) * i64::from(self.program.widths[0] / 8));
        let word = self.out.words.last_mut().expect("an access was just emitted");
        word.purpose = Purpose::Spill(spill);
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
