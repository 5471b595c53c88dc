//! Keeps the values that outlive a call apart from the registers that the convention fixes.
//!
//! The allocator splits such a value at each place where it must be in one of those, and the pieces
//! land in different registers, with moves on many edges. With a copy at each such place the value
//! itself has no constraint, and stays in one preserved register.

use super::program::{Action, Program};
use regalloc2::{Operand, OperandConstraint, OperandKind, VReg};
use smallvec::SmallVec;

/// A block, and the index of an item.
type Point = (usize, usize);

#[derive(Clone, Default)]
struct Life {
    /// The block that defines it, and the first item after that.
    start: Point,
    uses: SmallVec<[Point; 2]>,
    /// Whether it is in a fixed register or a phi somewhere. No other matters.
    is_joined: bool,
}

fn is_fixed(operand: &Operand) -> bool {
    matches!(operand.constraint(), OperandConstraint::FixedReg(_))
}

fn lives(program: &Program) -> Vec<Life> {
    let mut all = vec![Life::default(); program.register_count];
    for (index, block) in program.blocks.iter().enumerate() {
        for parameter in &block.parameters {
            let life = &mut all[parameter.vreg()];
            (life.start, life.is_joined) = ((index, block.items.start), true);
        }
        for item in block.items.clone() {
            for operand in &program.operands[program.items[item].operands.clone()] {
                let life = &mut all[operand.vreg().vreg()];
                life.is_joined |= is_fixed(operand);
                match operand.kind() {
                    OperandKind::Def => life.start = (index, item + 1),
                    OperandKind::Use => life.uses.push((index, item)),
                }
            }
        }
        for argument in &block.arguments {
            all[argument.vreg()].is_joined = true;
            all[argument.vreg()].uses.push((index, block.items.end - 1));
        }
    }
    all
}

/// For each register, whether it is live across a call.
fn outlives_call(program: &Program) -> Vec<bool> {
    let mut calls_before = vec![0_u32];
    for item in &program.items {
        calls_before.push(calls_before[calls_before.len() - 1] + u32::from(item.action.is_call()));
    }
    let mut seen = vec![usize::MAX; program.blocks.len()];
    let crosses = |(register, Life { start, uses, is_joined }): (usize, Life)| {
        let mut pending = if is_joined { uses } else { SmallVec::new() };
        while let Some((index, end)) = pending.pop() {
            let block = &program.blocks[index];
            let first = if index == start.0 { start.1.min(end) } else { block.items.start };
            if calls_before[first] != calls_before[end] {
                return true;
            }
            for earlier in block.predecessors.iter().map(|it| it.index()) {
                if index != start.0 && std::mem::replace(&mut seen[earlier], register) != register {
                    pending.push((earlier, program.blocks[earlier].items.end));
                }
            }
        }
        false
    };
    lives(program).into_iter().enumerate().map(crosses).collect()
}

pub(super) fn isolate(program: &mut Program) {
    if !program.calls {
        return;
    }
    let mut is_long = outlives_call(program);
    // What a phi merges shares its register. Blocks come after most of their predecessors.
    for block in program.blocks.iter().rev() {
        let parameters =
            block.successors.iter().flat_map(|it| &program.blocks[it.index()].parameters);
        for (argument, parameter) in block.arguments.iter().zip(parameters) {
            is_long[argument.vreg()] |= is_long[parameter.vreg()];
        }
    }
    let (old, mut places) = (std::mem::take(&mut program.items), Vec::new());
    program.items.reserve(old.len() + old.len() / 4);
    let mut own_places = Vec::with_capacity(old.len());
    for item in old {
        places.push(program.items.len());
        let mut results = SmallVec::<[[VReg; 2]; 2]>::new();
        for index in item.operands.clone() {
            let operand = program.operands[index];
            let is_last =
                operand.kind() == OperandKind::Def && matches!(item.action, Action::Invoke(_));
            if !is_fixed(&operand) || !is_long[operand.vreg().vreg()] || is_last {
                continue;
            }
            let short = program.new_register(operand.class());
            program.operands[index] =
                Operand::new(short, operand.constraint(), operand.kind(), operand.pos());
            match operand.kind() {
                OperandKind::Use => copy(program, [short, operand.vreg()]),
                OperandKind::Def => results.push([operand.vreg(), short]),
            }
        }
        own_places.push(program.items.len());
        program.items.push(item);
        results.into_iter().for_each(|pair| copy(program, pair));
    }
    places.push(program.items.len());
    for block in &mut program.blocks {
        block.items = places[block.items.start]..places[block.items.end];
    }
    program.constant_arguments.iter_mut().for_each(|(call, _)| *call = own_places[*call]);
}

fn copy(program: &mut Program, [to, from]: [VReg; 2]) {
    program.push(Action::Copy, &[Operand::reg_def(to), Operand::reg_use(from)]);
}
