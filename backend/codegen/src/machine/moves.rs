//! Removes the allocator's needless moves, spills and reloads.
//!
//! It splits a live range without looking at the whole, so a value often goes back to a slot that
//! still holds it, or passes through a register for nothing. This edits the allocation itself,
//! before [`super::audit`] sees it.

use super::program::Program;
use super::registers::{DENSE_COUNT, dense};
use regalloc2::{Allocation, Edit, Function, Inst, Output, ProgPoint};
use regalloc2::{OperandConstraint, OperandKind, OperandPos};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
enum Step {
    Move(ProgPoint, Allocation, Allocation),
    /// With the registers that it writes.
    Item(Inst, u64),
}

/// For each register, a spill slot that holds the same, or none.
type Mirrors = [Allocation; DENSE_COUNT];

fn no_mirrors() -> Mirrors {
    [Allocation::none(); DENSE_COUNT]
}

/// The set with only this register, or the empty set for a slot.
fn bit(place: Allocation) -> u64 {
    place.as_reg().map_or(0, |register| 1 << dense(register))
}

fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The registers that `inst` reads, or that it defines.
fn registers(program: &Program, output: &Output, inst: Inst, kind: OperandKind) -> u64 {
    let pairs = program.inst_operands(inst).iter().zip(output.inst_allocs(inst));
    pairs.filter(|(operand, _)| operand.kind() == kind).fold(0, |set, (_, &it)| set | bit(it))
}

pub(super) fn remove_needless(program: &Program, output: &mut Output) {
    if output.edits.is_empty() {
        return;
    }
    let mut blocks = steps(program, output);
    if output.num_spillslots > 0 {
        for (index, mut mirrors) in mirrors_at_entry(program, &blocks).into_iter().enumerate() {
            blocks[index].retain(|step| follow(&mut mirrors, step));
        }
    }
    blocks.iter_mut().for_each(|steps| read_sources(program, output, steps));
    remove_dead(program, output, &mut blocks);
    output.edits.clear();
    output.edits.extend(blocks.iter().flatten().filter_map(|step| match *step {
        Step::Move(point, from, to) => Some((point, Edit::Move { from, to })),
        Step::Item(..) => None,
    }));
}

fn steps(program: &Program, output: &Output) -> Vec<Vec<Step>> {
    let mut edits = output.edits.iter().peekable();
    let mut moves = |steps: &mut Vec<Step>, point| {
        while let Some(&(_, Edit::Move { from, to })) = edits.next_if(|(at, _)| *at == point) {
            steps.push(Step::Move(point, from, to));
        }
    };
    let of_block = |items: std::ops::Range<usize>| {
        let mut steps = Vec::with_capacity(2 * items.len());
        for inst in items.map(Inst::new) {
            moves(&mut steps, ProgPoint::before(inst));
            let defined = registers(program, output, inst, OperandKind::Def);
            let clobbered = program.inst_clobbers(inst).into_iter();
            steps.push(Step::Item(inst, clobbered.fold(defined, |set, it| set | 1 << dense(it))));
            moves(&mut steps, ProgPoint::after(inst));
        }
        steps
    };
    program.blocks.iter().map(|block| block.items.clone()).map(of_block).collect()
}

/// Applies `step`, and says whether it changes anything.
fn follow(mirrors: &mut Mirrors, step: &Step) -> bool {
    let (from, to) = match *step {
        Step::Move(_, from, to) => (from, to),
        Step::Item(_, written) => {
            members(written).for_each(|register| mirrors[register] = Allocation::none());
            return true;
        }
    };
    match (from.as_reg().map(dense), to.as_reg().map(dense)) {
        (Some(from), Some(to)) => mirrors[to] = mirrors[from],
        (Some(register), None) if mirrors[register] != to => {
            mirrors.iter_mut().filter(|it| **it == to).for_each(|it| *it = Allocation::none());
            mirrors[register] = to;
        }
        (None, Some(register)) if mirrors[register] != from => mirrors[register] = from,
        _ => return false,
    }
    true
}

/// What holds on every path. A block's facts only shrink, so each is visited a bounded number of times.
fn mirrors_at_entry(program: &Program, blocks: &[Vec<Step>]) -> Vec<Mirrors> {
    let mut at_entry: Vec<Option<Mirrors>> = vec![None; blocks.len()];
    at_entry[0] = Some(no_mirrors());
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut mirrors = at_entry[block].unwrap_or_else(no_mirrors);
        blocks[block].iter().for_each(|step| _ = follow(&mut mirrors, step));
        for next in program.blocks[block].successors.iter().map(|next| next.index()) {
            let known = at_entry[next].unwrap_or(mirrors);
            let common =
                |it: usize| if known[it] == mirrors[it] { known[it] } else { Allocation::none() };
            let common = Some(std::array::from_fn(common));
            if std::mem::replace(&mut at_entry[next], common) != common {
                pending.insert(next);
            }
        }
    }
    at_entry.into_iter().map(|it| it.unwrap_or_else(no_mirrors)).collect()
}

/// Makes steps read the source of a move in place of its copy, which may then be dead.
fn read_sources(program: &Program, output: &mut Output, steps: &mut [Step]) {
    // The registers that hold copies, and what of.
    let (mut copies, mut sources) = (0, no_mirrors());
    for step in steps {
        let source = |place: Allocation| match bit(place) & copies {
            0 => place,
            register => sources[register.trailing_zeros() as usize],
        };
        let written = match step {
            Step::Move(_, from, to) => {
                *from = source(*from);
                bit(*to)
            }
            &mut Step::Item(inst, written) => {
                let operands = program.inst_operands(inst);
                let start = output.inst_alloc_offsets[inst.index()] as usize;
                let is_bound = |it: &regalloc2::Operand| {
                    it.kind() == OperandKind::Def
                        && (it.pos() == OperandPos::Early
                            || it.constraint() != OperandConstraint::Reg)
                };
                if copies != 0 && !operands.iter().any(is_bound) {
                    for (operand, place) in operands.iter().zip(&mut output.allocs[start..]) {
                        if *operand == regalloc2::Operand::reg_use(operand.vreg()) {
                            *place = source(*place);
                        }
                    }
                }
                written
            }
        };
        let is_stale = |&copy: &usize| (1 << copy | bit(sources[copy])) & written != 0;
        copies = members(copies).filter(is_stale).fold(copies, |set, copy| set & !(1 << copy));
        if let Step::Move(_, from, to) = *step
            && let Some(copy) = to.as_reg().filter(|_| from.is_reg() && from != to).map(dense)
        {
            (copies, sources[copy]) = (copies | 1 << copy, from);
        }
    }
}

/// What is live before `step`, or `None` if it is a move that nothing needs.
fn live_before(program: &Program, output: &Output, step: &Step, live: u64) -> Option<u64> {
    match *step {
        Step::Move(_, from, to) => (from != to && (to.is_stack() || live & bit(to) != 0))
            .then(|| live & !bit(to) | bit(from)),
        Step::Item(inst, written) => {
            Some(live & !written | registers(program, output, inst, OperandKind::Use))
        }
    }
}

fn remove_dead(program: &Program, output: &Output, blocks: &mut [Vec<Step>]) {
    let (mut at_entry, mut at_end) = (vec![0; blocks.len()], vec![0; blocks.len()]);
    let mut pending: BTreeSet<usize> = (0..blocks.len()).collect();
    while let Some(block) = pending.pop_last() {
        let back = |live, step| live_before(program, output, step, live).unwrap_or(live);
        at_entry[block] = blocks[block].iter().rev().fold(at_end[block], back);
        for earlier in program.blocks[block].predecessors.iter().map(|it| it.index()) {
            if at_entry[block] & !at_end[earlier] != 0 {
                at_end[earlier] |= at_entry[block];
                pending.insert(earlier);
            }
        }
    }
    for (steps, mut live) in blocks.iter_mut().zip(at_end) {
        steps.reverse();
        steps.retain(|step| live_before(program, output, step, live).map(|it| live = it).is_some());
        steps.reverse();
    }
}
