//! Checks an allocation: every operand finds its value in its place, on every path.
//!
//! A *fact* says that a place holds a virtual register. Definitions make facts, moves copy them,
//! and any write ends the facts of its place. An edge gives each parameter the places of its
//! argument. A block starts with the facts that all its predecessors end with, so its facts only
//! shrink, and a use that lacks its fact on one visit lacks it for good.
//!
//! In a loop, the value from the last turn must not pass for the new one. A parameter's old facts
//! are ended on each edge. A definition has none: they cannot exist on the first visit to its
//! block, and later visits start with fewer.

use super::{Allocation, Home, Move};
use crate::machine::operand::{Demand, Operand, VReg};
use crate::machine::program::{Program, ProgramBlock};
use crate::machine::registers::{DENSE_COUNT, bit, dense, is_float, members};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// In order. Places are numbered by [`number`].
type Facts = Vec<(u32, VReg)>;

/// The facts by place.
struct Contents(Vec<SmallVec<[VReg; 2]>>);

pub(super) fn check(program: &Program, allocation: &Allocation) -> Result<(), String> {
    let mut at_entry: Vec<Option<Facts>> = vec![None; program.blocks.len()];
    at_entry[0] = Some(Facts::new());
    let mut contents = Contents(vec![SmallVec::new(); DENSE_COUNT + allocation.slots as usize]);
    let (mut pending, mut last) = (BTreeSet::from([0]), 0);
    // Whole sweeps: going back at once would settle a loop again for each loop around it.
    while let Some(&index) = pending.range(last..).next().or(pending.first()) {
        pending.remove(&index);
        last = index + 1;
        let block = &program.blocks[index];
        for &(place, value) in at_entry[index].iter().flatten() {
            contents.0[place as usize].push(value);
        }
        contents.run(program, allocation, block)?;
        let mut facts = contents.take();
        if let [only] = block.successors[..] {
            pass(&mut facts, &block.arguments, &program.blocks[only as usize].parameters);
        }
        for next in block.successors.iter().map(|&next| next as usize) {
            if meet(&mut at_entry[next], &facts) {
                pending.insert(next);
            }
        }
    }
    Ok(())
}

/// Gives the parameters their values, all at once.
fn pass(facts: &mut Facts, arguments: &[VReg], parameters: &[VReg]) {
    if parameters.is_empty() {
        return;
    }
    let mut takers: FxHashMap<VReg, SmallVec<[VReg; 2]>> = FxHashMap::default();
    for (&argument, &parameter) in arguments.iter().zip(parameters) {
        takers.entry(argument).or_default().push(parameter);
    }
    let stale = FxHashSet::from_iter(parameters);
    for (place, value) in std::mem::take(facts) {
        facts.extend(takers.get(&value).into_iter().flatten().map(|&taker| (place, taker)));
        facts.extend((!stale.contains(&value)).then_some((place, value)));
    }
    // Nearly all are in order already, which this sort makes use of.
    facts.sort();
}

/// Keeps of `known` what `facts` has too, and says whether that changed it.
fn meet(known: &mut Option<Facts>, facts: &Facts) -> bool {
    let Some(known) = known else { return known.replace(facts.clone()).is_none() };
    let (before, mut rest) = (known.len(), facts.iter().peekable());
    known.retain(|fact| {
        while rest.next_if(|other| *other < fact).is_some() {}
        rest.peek() == Some(&fact)
    });
    known.len() < before
}

/// Registers come first, then spill slots.
fn number(place: Home) -> usize {
    match place {
        Home::Register(register) => dense(register),
        Home::Slot(slot) => DENSE_COUNT + slot as usize,
    }
}

impl Contents {
    fn of(&mut self, place: Home) -> Result<&mut SmallVec<[VReg; 2]>, String> {
        self.0.get_mut(number(place)).ok_or_else(|| format!("there is no place {place:?}"))
    }

    fn take(&mut self) -> Facts {
        let mut facts = Facts::new();
        for (place, values) in (0..).zip(&mut self.0).filter(|(_, values)| !values.is_empty()) {
            values.sort_unstable();
            facts.extend(values.drain(..).map(|value| (place, value)));
        }
        facts
    }

    fn run(
        &mut self,
        program: &Program,
        allocation: &Allocation,
        block: &ProgramBlock,
    ) -> Result<(), String> {
        let first = allocation.moves.partition_point(|it| it.before < block.items.start);
        let mut moves = allocation.moves[first..].iter().peekable();
        for item in block.items.clone() {
            while let Some(next) = moves.next_if(|it| it.before == item) {
                self.make_move(next)?;
            }
            let registers = &allocation.registers[program.items[item as usize].operands()];
            self.item(program, item, registers).map_err(|why| format!("item {item}: {why}"))?;
        }
        Ok(())
    }

    fn make_move(&mut self, &Move { from, to, .. }: &Move) -> Result<(), String> {
        if matches!((from, to), (Home::Slot(_), Home::Slot(_))) {
            return Err(format!("a move from {from:?} to {to:?} has no register"));
        }
        *self.of(to)? = SmallVec::from_slice(self.of(from)?);
        Ok(())
    }

    fn item(&mut self, program: &Program, item: u32, registers: &[u8]) -> Result<(), String> {
        let operands = || program.operands_of(item).iter().zip(registers.iter().copied());
        let (mut read, mut written) = (0, 0);
        for (operand, register) in operands() {
            if !obeys(operand, register, registers) {
                return Err(format!("{} cannot be in register {register}", operand.value));
            }
            if operand.is_use() && !self.0[dense(register)].contains(&operand.value) {
                return Err(format!("register {register} may not hold {}", operand.value));
            }
            read |= if operand.is_use() { bit(register) } else { 0 };
        }
        if program.items[item as usize].action.is_call() {
            members(program.clobbers).for_each(|lost| self.0[lost].clear());
        }
        for (result, register) in operands().filter(|it| !it.0.is_use()) {
            let barred = if result.demand == Demand::EarlyDef { read | written } else { written };
            if barred & bit(register) != 0 {
                return Err(format!(
                    "{} overwrites an operand in register {register}",
                    result.value
                ));
            }
            written |= bit(register);
            self.0[dense(register)] = SmallVec::from_buf_and_len([result.value; 2], 1);
        }
        Ok(())
    }
}

fn obeys(operand: &Operand, register: u8, registers: &[u8]) -> bool {
    usize::from(is_float(register)) == operand.value.bank()
        && match operand.demand {
            Demand::Use | Demand::Def | Demand::EarlyDef => true,
            Demand::UseIn(fixed) | Demand::DefIn(fixed) => register == fixed,
            Demand::TiedDef(index) => register == registers[usize::from(index)],
        }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::program::Action;

    /// A program with its allocation, written item by item.
    struct Sketch(Program, Allocation);

    fn value(number: usize) -> VReg {
        VReg::new(number, false)
    }

    fn reg(number: u8) -> Home {
        Home::Register(number)
    }

    fn slot() -> Home {
        Home::Slot(0)
    }

    impl Sketch {
        /// Calls overwrite register 0.
        fn new() -> Sketch {
            let allocation = Allocation { slots: 1, ..Allocation::default() };
            Sketch(Program { clobbers: bit(0), ..Program::default() }, allocation).block(&[])
        }

        fn block(mut self, parameters: &[usize]) -> Sketch {
            let start = self.0.items.len() as u32;
            let parameters = parameters.iter().copied().map(value).collect();
            self.0.blocks.push(ProgramBlock {
                items: start..start,
                parameters,
                ..Default::default()
            });
            self
        }

        fn item(mut self, action: Action, operands: &[(Operand, u8)]) -> Sketch {
            self.0.push(action, &Vec::from_iter(operands.iter().map(|it| it.0)));
            self.0.blocks.last_mut().unwrap().items.end += 1;
            self.1.registers.extend(operands.iter().map(|it| it.1));
            self
        }

        fn define(self, number: usize, register: u8) -> Sketch {
            self.item(Action::Nothing, &[(Demand::Def.of(value(number)), register)])
        }

        fn read(self, number: usize, register: u8) -> Sketch {
            self.item(Action::Nothing, &[(Demand::Use.of(value(number)), register)])
        }

        fn call(self) -> Sketch {
            self.item(Action::Call(None), &[])
        }

        fn copy(mut self, from: Home, to: Home) -> Sketch {
            self.1.moves.push(Move { before: self.0.items.len() as u32, from, to });
            self
        }

        fn jump(mut self, successors: &[u32], arguments: &[usize]) -> Sketch {
            let block = self.0.blocks.last_mut().unwrap();
            block.successors = successors.into();
            block.arguments = arguments.iter().copied().map(value).collect();
            self.item(Action::Jump, &[])
        }

        fn holds(self) -> bool {
            check(&self.0, &self.1).is_ok()
        }
    }

    #[test]
    fn a_value_is_lost_to_a_definition_a_call_or_a_move_of_junk() {
        let start = || Sketch::new().define(0, 0);
        assert!(start().read(0, 0).holds());
        assert!(!start().read(0, 1).holds());
        assert!(!start().define(1, 0).read(0, 0).holds());
        assert!(!start().call().read(0, 0).holds());
        assert!(start().copy(reg(0), slot()).call().copy(slot(), reg(1)).read(0, 1).holds());
        assert!(!start().copy(reg(2), reg(0)).read(0, 0).holds());
        assert!(!start().copy(slot(), slot()).read(0, 0).holds());
    }

    #[test]
    fn a_value_must_be_there_on_every_path() {
        let diamond = |register| {
            let arm = Sketch::new().define(0, 0).jump(&[1, 2], &[]).block(&[]).jump(&[3], &[]);
            arm.block(&[]).define(1, register).jump(&[3], &[]).block(&[]).read(0, 0).holds()
        };
        assert!(diamond(1) && !diamond(0));
        let cycle = |register| {
            let head = Sketch::new().define(0, 0).jump(&[1], &[]).block(&[]).read(0, 0);
            head.define(1, register).jump(&[1], &[]).holds()
        };
        assert!(cycle(1) && !cycle(0));
    }

    #[test]
    fn parameters_that_trade_places_need_their_moves() {
        let head = || {
            let entry = Sketch::new().define(0, 0).define(1, 1).jump(&[1], &[0, 1]);
            entry.block(&[2, 3]).read(2, 0).read(3, 1)
        };
        assert!(head().jump(&[1], &[2, 3]).holds());
        assert!(!head().jump(&[1], &[3, 2]).holds());
        let swapped = head().copy(reg(0), reg(2)).copy(reg(1), reg(0)).copy(reg(2), reg(1));
        assert!(swapped.jump(&[1], &[3, 2]).holds());
        assert!(!head().copy(reg(1), reg(0)).copy(reg(0), reg(1)).jump(&[1], &[3, 2]).holds());
    }

    #[test]
    fn constraints_are_kept() {
        let with = |def, register| {
            let operands = [(Demand::Use.of(value(0)), 0), (def, register)];
            Sketch::new().define(0, 0).item(Action::Nothing, &operands).holds()
        };
        let fixed = Demand::DefIn(1).of(value(1));
        let (early, reuse) = (Demand::EarlyDef.of(value(1)), Demand::TiedDef(0).of(value(1)));
        assert!(with(fixed, 1) && !with(fixed, 2));
        assert!(with(early, 1) && !with(early, 0));
        assert!(with(reuse, 0) && !with(reuse, 1));
        assert!(!with(Demand::Def.of(VReg::new(1, true)), 1));
    }
}
