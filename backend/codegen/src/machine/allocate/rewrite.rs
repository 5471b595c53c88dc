//! Goes through the items, gives each operand its register, and makes the moves that this takes.
//!
//! A value whose home is a slot is stored just after its definition, unless it turns out never to be
//! reloaded. So a register that it borrows can always be taken back with no move. What registers
//! hold is followed along forward edges, and forgotten where a loop starts.
//!
//! Until [`super::slots`] numbers them, a slot is known by the index of its bundle's leader.

use super::assign::{Assignment, IN_MEMORY};
use super::lives::Lives;
use super::parallel::{self, Moves};
use super::pools::Pools;
use super::slots::aside_slot;
use super::{Allocation, Home, Move};
use crate::machine::operand::{Demand, Operand, VReg};
use crate::machine::program::{Program, ProgramBlock};
use crate::machine::registers::{DENSE_COUNT, Mask, bit, dense, members, number};

const NEVER: u32 = u32::MAX;

/// By dense number, a value that each register is known to hold.
type Contents = [VReg; DENSE_COUNT];
const NOTHING: Contents = [VReg::NONE; DENSE_COUNT];

struct Rewriter<'a> {
    program: &'a Program,
    lives: &'a Lives,
    pools: &'a Pools,
    assignment: &'a Assignment,
    made: Allocation,
    contents: Contents,
    /// The item that moves now go before.
    item: u32,
    /// For each operand, and for each value as things stand: the point of the value's next use, in
    /// the order of the items. These and the next two are empty if nothing lives in memory.
    later_uses: Vec<u32>,
    next_uses: Vec<u32>,
    is_reloaded: Vec<bool>,
    /// Each store after a definition, by its index among the moves.
    stores: Vec<(usize, VReg)>,
}

pub(super) fn rewrite(
    program: &Program,
    lives: &Lives,
    pools: &Pools,
    assignment: &Assignment,
) -> Allocation {
    let mut rewriter = Rewriter {
        program,
        lives,
        pools,
        assignment,
        made: Allocation {
            registers: vec![0; program.operands.len()],
            moves: Vec::with_capacity(program.items.len() / 4),
            written: assignment.taken,
            slots: 0,
        },
        contents: NOTHING,
        item: 0,
        later_uses: Vec::new(),
        next_uses: Vec::new(),
        is_reloaded: Vec::new(),
        stores: Vec::new(),
    };
    if assignment.has_spills {
        rewriter.find_later_uses();
    }
    let mut at_entry: Vec<Option<Box<Contents>>> = vec![None; program.blocks.len()];
    for (index, block) in (0..).zip(&program.blocks) {
        // Otherwise the block before is the only way here, and nothing has changed since.
        if block.predecessors[..] != [index.max(1) - 1] {
            rewriter.contents = at_entry[index as usize].take().map_or(NOTHING, |it| *it);
        }
        if block.predecessors.iter().any(|&from| from >= index) {
            rewriter.contents = NOTHING;
        }
        rewriter.block(block);
        for &next in block.successors.iter().filter(|&&next| next > index) {
            if next > index + 1 || program.blocks[next as usize].predecessors.len() > 1 {
                meet(&mut at_entry[next as usize], &rewriter.contents);
            }
        }
    }
    rewriter.finish()
}

fn meet(known: &mut Option<Box<Contents>>, contents: &Contents) {
    let Some(known) = known else { return *known = Some(Box::new(*contents)) };
    for (own, other) in known.iter_mut().zip(contents) {
        *own = if own == other { *own } else { VReg::NONE };
    }
}

fn in_register(register: usize) -> Home {
    Home::Register(number(register))
}

impl Rewriter<'_> {
    fn find_later_uses(&mut self) {
        let program = self.program;
        self.is_reloaded = vec![false; program.register_count];
        (self.later_uses, self.next_uses) =
            (vec![NEVER; program.operands.len()], vec![NEVER; program.register_count]);
        for block in program.blocks.iter().rev() {
            for argument in &block.arguments {
                self.next_uses[argument.index()] = 2 * (block.items.end - 1);
            }
            for item in block.items.clone().rev() {
                for at in program.items[item as usize].operands().rev() {
                    let next = &mut self.next_uses[program.operands[at].value.index()];
                    self.later_uses[at] = std::mem::replace(next, 2 * item);
                }
            }
        }
    }

    fn finish(mut self) -> Allocation {
        let mut needless =
            self.stores.iter().filter(|it| !self.is_reloaded[it.1.index()]).peekable();
        let mut indices = 0..;
        self.made.moves.retain(|_| {
            let index = indices.next();
            needless.next_if(|it| Some(it.0) == index).is_none()
        });
        self.made
    }

    fn block(&mut self, block: &ProgramBlock) {
        let program = self.program;
        self.item = block.items.start;
        if let [from] = block.predecessors[..]
            && program.blocks[from as usize].handlers.is_some()
        {
            self.receive(program.operands_of(program.blocks[from as usize].items.end - 1));
        }
        for item in block.items.clone() {
            self.item = item;
            let data = &program.items[item as usize];
            let (first, operands) = (data.operands().start, program.operands_of(item));
            if data.action.is_call() || operands.first().is_some_and(|it| it.fixed().is_some()) {
                self.transfer(first, operands);
                if item + 1 < block.items.end {
                    self.item += 1;
                    self.receive(operands);
                }
            } else if !self.is_at_home(first, operands) {
                self.borrow(first, operands);
            }
        }
        if !block.arguments.is_empty() {
            self.jump(block);
        }
    }

    fn register_of(&self, value: VReg) -> Option<usize> {
        Some(self.assignment.homes[value.index()]).filter(|&it| it != IN_MEMORY).map(usize::from)
    }

    fn home(&self, value: VReg) -> Home {
        let slot = || Home::Slot(self.lives.leader(value).index() as u32);
        self.register_of(value).map_or_else(slot, in_register)
    }

    /// The registers that hold `value` now.
    fn holders(&self, value: VReg) -> Mask {
        let bank = self.contents[32 * value.bank()..][..32].iter().enumerate();
        let found = bank.fold(0, |found, (index, &it)| found | u32::from(it == value) << index);
        Mask::from(found) << (32 * value.bank())
    }

    /// Where to read `value`, but not in one of `barred` unless that is its home.
    fn source(&mut self, value: VReg, barred: Mask) -> Home {
        let borrowed = || members(self.holders(value) & !barred).next();
        self.register_of(value).or_else(borrowed).map(in_register).unwrap_or_else(|| {
            self.is_reloaded[value.index()] = true;
            self.home(value)
        })
    }

    fn emit(&mut self, from: Home, to: Home) {
        self.made.moves.push(Move { before: self.item, from, to });
        if let Home::Register(register) = to {
            self.contents[dense(register)] = VReg::NONE;
            self.made.written |= bit(register);
        }
    }

    /// Follows the definition of a value whose home is a slot.
    fn store(&mut self, value: VReg, register: usize, before: u32) {
        self.stores.push((self.made.moves.len(), value));
        self.made.moves.push(Move { before, from: in_register(register), to: self.home(value) });
    }

    fn pass_operands(&mut self, first: usize, operands: &[Operand]) {
        if self.assignment.has_spills {
            for (operand, &later) in operands.iter().zip(&self.later_uses[first..]) {
                self.next_uses[operand.value.index()] = later;
            }
        }
    }

    /// Settles an item that needs no move, as most do. Says whether this is one.
    #[inline]
    fn is_at_home(&mut self, first: usize, operands: &[Operand]) -> bool {
        let homes = &self.assignment.homes;
        for (operand, register) in operands.iter().zip(&mut self.made.registers[first..]) {
            let home = homes[operand.value.index()];
            if home == IN_MEMORY || matches!(operand.demand, Demand::TiedDef(_)) {
                return false;
            }
            *register = number(home.into());
        }
        for result in operands.iter().filter(|it| !it.is_use()) {
            self.contents[usize::from(homes[result.value.index()])] = result.value;
        }
        true
    }

    /// Settles any item that names no register.
    fn borrow(&mut self, first: usize, operands: &[Operand]) {
        let (reads, writes) = (2 * self.item, 2 * self.item + 1);
        let mut chosen = smallvec::SmallVec::<[Option<usize>; 8]>::new();
        operands.iter().for_each(|it| chosen.push(self.register_of(it.value)));
        let is_early = |it: &Operand| matches!(it.demand, Demand::EarlyDef | Demand::TiedDef(_));
        let early = operands.iter().zip(&chosen).filter(|it| is_early(it.0));
        let mut written = early.filter_map(|it| *it.1).fold(0, |all, it| all | 1 << it);
        let mut read: Mask = 0;
        let is_tied = |index| operands.iter().any(|it| it.demand == Demand::TiedDef(index as u8));
        for (index, operand) in operands.iter().enumerate() {
            if operand.is_use() && chosen[index].is_none() && !is_tied(index) {
                chosen[index] = members(self.holders(operand.value) & !written).next();
                read |= chosen[index].map_or(0, |it| 1 << it);
            }
        }
        self.pass_operands(first, operands);
        for (index, result) in operands.iter().enumerate().filter(|it| is_early(it.1)) {
            let tied = if let Demand::TiedDef(it) = result.demand { Some(it.into()) } else { None };
            let wanted = tied.map_or(0, |it: usize| self.holders(operands[it].value));
            let register = chosen[index].unwrap_or_else(|| {
                self.lend(result.value, [reads, writes], read | written, wanted)
            });
            if let Some(tied) = tied {
                self.bring(operands[tied].value, register);
                chosen[tied] = Some(register);
            }
            (chosen[index], written) = (Some(register), written | 1 << register);
        }
        for (index, operand) in operands.iter().enumerate().filter(|it| it.1.is_use()) {
            if chosen[index].is_none() {
                let register = members(self.holders(operand.value) & read).next();
                let register = register
                    .unwrap_or_else(|| self.lend(operand.value, [reads; 2], read | written, 0));
                self.bring(operand.value, register);
                (chosen[index], read) = (Some(register), read | 1 << register);
            }
        }
        for (index, operand) in operands.iter().enumerate() {
            let register =
                chosen[index].unwrap_or_else(|| self.lend(operand.value, [writes; 2], written, 0));
            self.made.registers[first + index] = number(register);
            if !operand.is_use() {
                (self.contents[register], written) = (operand.value, written | 1 << register);
                if self.register_of(operand.value).is_none() {
                    self.store(operand.value, register, self.item + 1);
                }
            }
        }
        self.made.written |= written;
    }

    fn bring(&mut self, value: VReg, register: usize) {
        if self.contents[register] != value && self.register_of(value) != Some(register) {
            let from = self.source(value, 0);
            self.emit(from, in_register(register));
            self.contents[register] = value;
        }
    }

    /// A register for `value` that no bundle has at these points. It is the one whose content is
    /// needed last, and if possible one that will last until the value's next use.
    fn lend(&self, value: VReg, [first, last]: [u32; 2], barred: Mask, wanted: Mask) -> usize {
        let (pool, occupancy) = (self.pools.0[value.bank()], &self.assignment.occupancy);
        let all = (pool.spare | pool.free | pool.preserved & self.assignment.taken) & !barred;
        let (call, needed) = (occupancy.next_call(last + 1), self.next_uses[value.index()]);
        let life = &self.lives.all[self.lives.leader(value).index()];
        let hinted = wanted | if needed.saturating_add(1) == call { life.leaves_in } else { 0 };
        let (mut best, mut best_rank) = (0, None);
        let groups = [all & hinted, all & pool.spare & !hinted, all & !pool.spare & !hinted];
        for register in groups.into_iter().flat_map(members) {
            let mut lost = occupancy.lost_at(register, first);
            if lost <= last {
                continue;
            }
            if self.program.clobbers >> register & 1 == 1 {
                lost = lost.min(call);
            }
            let held = self.contents[register];
            let is_borrowed = self.assignment.homes.get(held.index()) == Some(&IN_MEMORY);
            let next = if is_borrowed { self.next_uses[held.index()] } else { NEVER };
            let missed_at = if (first..lost).contains(&next) { next } else { NEVER };
            let rank = Some((missed_at, needed == NEVER || needed < lost));
            if rank == Some((NEVER, true)) {
                return register;
            }
            if rank > best_rank {
                (best, best_rank) = (register, rank);
            }
        }
        assert!(best_rank.is_some(), "there are spare registers for all of an item's operands");
        best
    }

    /// Puts the arguments of a call or a return in place, and notes what a call overwrites.
    fn transfer(&mut self, first: usize, operands: &[Operand]) {
        let (mut moves, mut named) = (Moves::new(), 0);
        for (index, operand) in operands.iter().enumerate() {
            let register = operand.fixed().expect("it names the register of every operand");
            self.made.registers[first + index] = register;
            if operand.is_use() {
                named |= bit(register);
                if self.contents[dense(register)] != operand.value {
                    let from = self.source(operand.value, 0);
                    if from != Home::Register(register) {
                        moves.push((from, Home::Register(register), operand.value.bank()));
                    }
                }
            }
        }
        self.move_all(&mut moves, named);
        self.pass_operands(first, operands);
        members(self.program.clobbers).for_each(|it| self.contents[it] = VReg::NONE);
    }

    /// Takes the results of an entry or a call to their homes.
    fn receive(&mut self, operands: &[Operand]) {
        let results = || operands.iter().filter(|it| !it.is_use());
        let mut moves = Moves::new();
        for (value, register) in results().filter_map(|it| Some((it.value, it.fixed()?))) {
            self.contents[dense(register)] = value;
            match self.home(value) {
                Home::Slot(_) => self.store(value, dense(register), self.item),
                home if home == Home::Register(register) => {}
                home => moves.push((Home::Register(register), home, value.bank())),
            }
        }
        let homes = results().filter_map(|it| self.register_of(it.value));
        self.move_all(&mut moves, homes.fold(0, |all, it| all | 1 << it));
    }

    /// Gives the parameters of a block's successor their values, before its last item.
    fn jump(&mut self, block: &ProgramBlock) {
        let parameters = &self.program.blocks[block.successors[0] as usize].parameters;
        let pairs = || block.arguments.iter().copied().zip(parameters.iter().copied());
        let mut moves = Moves::new();
        // A move between two slots goes through this register, which must then be no source.
        let is_between_slots = pairs().any(|(from, to)| {
            let (source, home) = (self.home(from), self.home(to));
            matches!((source, home), (Home::Slot(a), Home::Slot(b)) if a != b)
                && self.holders(from) == 0
        });
        let shuttles = [0, 1].map(|bank| 1 << self.shuttle(bank));
        let barred = if is_between_slots { shuttles[0] | shuttles[1] } else { 0 };
        for (argument, parameter) in pairs() {
            let to = self.home(parameter);
            if self.home(argument) != to {
                moves.push((self.source(argument, barred), to, argument.bank()));
            } else if let Home::Slot(_) = to {
                self.is_reloaded[argument.index()] = true;
            }
        }
        self.move_all(&mut moves, barred);
    }

    fn shuttle(&self, bank: usize) -> usize {
        self.pools.0[bank].spare.trailing_zeros() as usize
    }

    /// Makes `moves` as if at once. They may disturb any spare register that is not `kept`.
    #[inline]
    fn move_all(&mut self, moves: &mut Moves, mut kept: Mask) {
        match moves[..] {
            [] => return,
            [(from @ Home::Register(_), to, _)] | [(from, to @ Home::Register(_), _)] => {
                return self.emit(from, to);
            }
            _ => {}
        }
        for end in moves.iter().flat_map(|it| [it.0, it.1]) {
            kept |= if let Home::Register(register) = end { bit(register) } else { 0 };
        }
        // With a cycle's value in a slot, a move to another slot would need the shuttle.
        let (program, pools) = (self.program, self.pools);
        let aside = |bank: usize| {
            let register = members(pools.0[bank].spare & !kept).next();
            register.map_or(Home::Slot(aside_slot(program, bank)), in_register)
        };
        parallel::order(moves, aside, |from, to, bank| match (from, to) {
            (Home::Slot(_), Home::Slot(_)) => {
                let shuttle = in_register(self.shuttle(bank));
                self.emit(from, shuttle);
                self.emit(shuttle, to);
            }
            _ => self.emit(from, to),
        });
    }
}
