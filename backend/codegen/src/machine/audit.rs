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
//!
//! regalloc2's own checker lets a move from a place with no known value leave its destination as it
//! was, which would hide a fault in [`super::moves`]. It also costs more than allocating does.

use super::program::{Program, ProgramBlock};
use super::registers::{DENSE_COUNT, dense};
use regalloc2::{
    Allocation, Edit, Function, Inst, Operand, OperandConstraint, OperandKind, OperandPos, Output,
    ProgPoint, VReg,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// In order. Places are numbered by [`number`].
type Facts = Vec<(u32, VReg)>;

/// The facts by place.
struct Contents(Vec<SmallVec<[VReg; 2]>>);

/// `program` must be in SSA form.
pub(super) fn check(program: &Program, output: &Output) -> Result<(), String> {
    let mut at_entry: Vec<Option<Facts>> = vec![None; program.blocks.len()];
    at_entry[0] = Some(Facts::new());
    let mut contents = Contents(vec![SmallVec::new(); DENSE_COUNT + output.num_spillslots]);
    let (mut pending, mut last) = (BTreeSet::from([0]), 0);
    // Whole sweeps: going back at once would settle a loop again for each loop around it.
    while let Some(&index) = pending.range(last..).next().or(pending.first()) {
        pending.remove(&index);
        last = index + 1;
        let block = &program.blocks[index];
        for &(place, value) in at_entry[index].iter().flatten() {
            contents.0[place as usize].push(value);
        }
        contents.run(program, output, block)?;
        let mut facts = contents.take();
        if let [only] = block.successors[..] {
            pass(&mut facts, &block.arguments, &program.blocks[only.index()].parameters);
        }
        for next in block.successors.iter().map(|next| next.index()) {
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
fn number(place: Allocation) -> Option<usize> {
    place.as_reg().map(dense).or_else(|| Some(DENSE_COUNT + place.as_stack()?.index()))
}

impl Contents {
    fn of(&mut self, place: Allocation) -> Result<&mut SmallVec<[VReg; 2]>, String> {
        let values = number(place).and_then(|number| self.0.get_mut(number));
        values.ok_or_else(|| format!("there is no place {place}"))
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
        output: &Output,
        block: &ProgramBlock,
    ) -> Result<(), String> {
        let start = ProgPoint::before(Inst::new(block.items.start));
        let first = output.edits.partition_point(|(point, _)| *point < start);
        let mut edits = output.edits[first..].iter().peekable();
        for inst in block.items.clone().map(Inst::new) {
            while let Some((_, edit)) = edits.next_if(|it| it.0 == ProgPoint::before(inst)) {
                self.edit(edit)?;
            }
            let wrong = |why: String| format!("item {}: {why}", inst.index());
            self.item(program, inst, output.inst_allocs(inst)).map_err(wrong)?;
            while let Some((_, edit)) = edits.next_if(|it| it.0 == ProgPoint::after(inst)) {
                if inst.index() + 1 == block.items.end {
                    return Err(wrong("a move follows the end of its block".into()));
                }
                self.edit(edit)?;
            }
        }
        Ok(())
    }

    fn edit(&mut self, &Edit::Move { from, to }: &Edit) -> Result<(), String> {
        if from.is_stack() && to.is_stack() {
            return Err(format!("a move from {from} to {to} has no register"));
        }
        *self.of(to)? = SmallVec::from_slice(self.of(from)?);
        Ok(())
    }

    fn item(&mut self, program: &Program, inst: Inst, places: &[Allocation]) -> Result<(), String> {
        let operands = || program.inst_operands(inst).iter().copied().zip(places.iter().copied());
        let of_kind = |kind| operands().filter(move |(operand, _)| operand.kind() == kind);
        for (operand, place) in operands() {
            if !obeys(operand, place, places) {
                return Err(format!("{operand} cannot be in {place}"));
            }
        }
        of_kind(OperandKind::Use).try_for_each(|(operand, place)| self.read(operand, place))?;
        for (operand, place) in of_kind(OperandKind::Def) {
            let is_early = operand.pos() == OperandPos::Early;
            if is_early && of_kind(OperandKind::Use).any(|(_, read)| read == place) {
                return Err(format!("{operand} overwrites an operand in {place}"));
            }
            *self.of(place)? = SmallVec::from_slice(&[operand.vreg()]);
        }
        program.inst_clobbers(inst).into_iter().for_each(|lost| self.0[dense(lost)].clear());
        of_kind(OperandKind::Use)
            .filter(|(operand, _)| operand.pos() == OperandPos::Late)
            .try_for_each(|(operand, place)| self.read(operand, place))
    }

    fn read(&mut self, operand: Operand, place: Allocation) -> Result<(), String> {
        let is_there = self.of(place)?.contains(&operand.vreg());
        is_there.then_some(()).ok_or_else(|| format!("{place} may not hold {}", operand.vreg()))
    }
}

/// Every operand of ours wants a register.
fn obeys(operand: Operand, place: Allocation, places: &[Allocation]) -> bool {
    place.as_reg().is_some_and(|register| {
        register.class() == operand.class()
            && match operand.constraint() {
                OperandConstraint::Reg => true,
                OperandConstraint::FixedReg(fixed) => register == fixed,
                OperandConstraint::Reuse(index) => place == places[index],
                _ => false,
            }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::program::Action;
    use regalloc2::{Block, PReg, PRegSet, RegClass, SpillSlot};

    /// A program with its allocation, written item by item.
    struct Sketch(Program, Output);

    fn value(number: usize) -> VReg {
        VReg::new(number, RegClass::Int)
    }

    fn reg(number: usize) -> Allocation {
        Allocation::reg(PReg::new(number, RegClass::Int))
    }

    fn slot() -> Allocation {
        Allocation::stack(SpillSlot::new(0))
    }

    impl Sketch {
        /// Calls overwrite register 0.
        fn new() -> Sketch {
            let clobbers = PRegSet::empty().with(PReg::new(0, RegClass::Int));
            let output = Output { num_spillslots: 1, ..Output::default() };
            Sketch(Program { clobbers, ..Program::default() }, output).block(&[])
        }

        fn block(mut self, parameters: &[usize]) -> Sketch {
            let start = self.0.items.len();
            let parameters = parameters.iter().copied().map(value).collect();
            self.0.blocks.push(ProgramBlock {
                items: start..start,
                parameters,
                ..Default::default()
            });
            self
        }

        fn item(mut self, action: Action, operands: &[(Operand, usize)]) -> Sketch {
            self.0.push(action, &Vec::from_iter(operands.iter().map(|it| it.0)));
            self.0.blocks.last_mut().unwrap().items.end += 1;
            self.1.inst_alloc_offsets.push(self.1.allocs.len() as u32);
            self.1.allocs.extend(operands.iter().map(|it| reg(it.1)));
            self
        }

        fn define(self, number: usize, register: usize) -> Sketch {
            self.item(Action::Nothing, &[(Operand::reg_def(value(number)), register)])
        }

        fn read(self, number: usize, register: usize) -> Sketch {
            self.item(Action::Nothing, &[(Operand::reg_use(value(number)), register)])
        }

        fn call(self) -> Sketch {
            self.item(Action::Call(None), &[])
        }

        fn copy(mut self, from: Allocation, to: Allocation) -> Sketch {
            let point = ProgPoint::before(Inst::new(self.0.items.len()));
            self.1.edits.push((point, Edit::Move { from, to }));
            self
        }

        fn jump(mut self, successors: &[usize], arguments: &[usize]) -> Sketch {
            let block = self.0.blocks.last_mut().unwrap();
            block.successors = successors.iter().copied().map(Block::new).collect();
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
            let operands = [(Operand::reg_use(value(0)), 0), (def, register)];
            Sketch::new().define(0, 0).item(Action::Nothing, &operands).holds()
        };
        let fixed = Operand::reg_fixed_def(value(1), PReg::new(1, RegClass::Int));
        let (early, reuse) =
            (Operand::reg_def_at_start(value(1)), Operand::reg_reuse_def(value(1), 0));
        assert!(with(fixed, 1) && !with(fixed, 2));
        assert!(with(early, 1) && !with(early, 0));
        assert!(with(reuse, 0) && !with(reuse, 1));
        assert!(!with(Operand::reg_def(VReg::new(1, RegClass::Float)), 1));
    }
}
