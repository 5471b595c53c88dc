//! The second link: forgetting poison, which changes instructions in place and keeps all else.
//!
//! Each instruction is monotone in its operands. So it is enough that, on operands which are not
//! poison, each new one refines the old one in its place. One that has only lost its flags does by
//! definition. The others are proved, once for each form.

use super::decide::{Attempt, Link, undecided};
use super::places::{self, Place, exchange};
use crate::Verdict;
use crate::prover::{
    Cell, Cuts, Executor, Gap, Kind, Language, Mode, Name, Point, Problem, Program, Run, Site,
    State, World,
};
use crate::solver::Solver;
use crate::term::Term;
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::{self, Function, Inst, Opcode, Operand, Reg, Type};
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashSet;

pub(super) const STAGE: &str = "forget-poison";

struct Change<'a>([&'a Function; 2], Inst);

struct Single<'a>(&'a Function, Inst);

pub(super) fn decide(solver: Solver<'_>, both: [&Function; 2]) -> Attempt {
    compare(solver, both).unwrap_or_else(|gap| undecided(&gap))
}

fn compare(solver: Solver<'_>, both @ [old, new]: [&Function; 2]) -> Result<Attempt, Gap> {
    let require = |holds: bool| {
        holds
            .then_some(())
            .ok_or(Gap::Unmodelled("a change to more than the meaning of an instruction".into()))
    };
    require(old.slots == new.slots && old.blocks().eq(new.blocks()))?;
    let mut seen = FxHashSet::default();
    for block in old.blocks() {
        require(old.insts(block).eq(new.insts(block)))?;
        for inst in old.insts(block) {
            let (before, after) = (&old[inst], &new[inst]);
            let regs = || before.defs.iter().copied().chain(before.uses());
            require(
                before.defs == after.defs
                    && before.uses().eq(after.uses())
                    && before.access == after.access,
            )?;
            require(regs().all(|it| old.width(it) == new.width(it)))?;
            let is_same = before.opcode == after.opcode
                && before.operands == after.operands
                && before.flags.contains(after.flags);
            let has_lanes = |it: Reg| old.ty(it).lanes() != new.ty(it).lanes();
            let only_moves = matches!(
                before.opcode,
                Opcode::Phi | Opcode::Entry | Opcode::Call | Opcode::Return
            );
            if is_same && (only_moves || !regs().any(has_lanes)) {
                continue;
            }
            require(!before.opcode.is_terminator() && !after.opcode.is_terminator())?;
            let types: Vec<[Type; 2]> =
                regs().map(|it| both.map(|function| function.ty(it))).collect();
            let others = [before, after].map(|it| {
                Vec::from_iter(
                    it.operands.iter().map(|it| it.as_reg().is_none().then(|| it.clone())),
                )
            });
            if seen.insert((
                [before, after].map(|it| (it.opcode, it.flags.bits())),
                before.access,
                types,
                others,
            )) {
                let link = Link {
                    function: &new.name,
                    stage: STAGE,
                    problem: &Change(both, inst),
                    cuts: &Cuts::default(),
                    size: 2,
                };
                match link.decide(solver) {
                    Ok(Verdict::Proved) => {}
                    verdict => return Ok(verdict),
                }
            }
        }
    }
    Ok(Ok(Verdict::Proved))
}

impl Problem for Change<'_> {
    fn layout(&self) -> DataLayout {
        self.0[0].isa.layout
    }

    fn programs<'a>(&'a self, _: &'a World<'a>) -> [Program<'a>; 2] {
        self.0.map(|function| Program { language: Box::new(Single(function, self.1)), entry: 0 })
    }
}

impl Language for Single<'_> {
    fn block(&self, run: &Run<'_>, _: Point, _: State) {
        let (terms, function, data) = (run.terms, self.0, &self.0[self.1]);
        let position = |index: u32| Place::Position(index).cell(0);
        let mut registers = 0..;
        let operands = Vec::from_iter(data.operands.iter().map(|operand| match *operand {
            Operand::Reg(reg) => {
                let (ty, name) =
                    (function.ty(reg), Name::Input(position(registers.next().unwrap_or(0))));
                Val {
                    bits: run.world.variable(name, ty.width()),
                    poison: terms.number(ty.lanes(), 0),
                }
            }
            Operand::Imm(ref bits) => Val::defined(terms, terms.constant(bits.clone())),
            _ => Val::defined(terms, Term::FALSE),
        }));
        let mode =
            if data.is_volatile() { Mode::Volatile { may_split: false } } else { Mode::Plain };
        let is_placed =
            data.operands.iter().any(|it| matches!(it, Operand::Slot(_) | Operand::Symbol(_)));
        let done = (run.step(Site(0)) && !is_placed)
            .then(|| mir::execute(&Executor { run, machine: mode }, function, data, &operands));
        let Some(done) = done.flatten() else {
            return run.unmodelled(format!("a change to {}", data.opcode.name()));
        };
        run.undefined_if(done.undefined);
        exchange(
            run,
            (Kind::Return, 0),
            (0..).map(position).zip(done.results).collect(),
            State::default,
        );
    }

    fn rank(&self, _: Point) -> usize {
        0
    }

    fn describe(&self, _: Site) -> String {
        format!("`{}`", self.0.display(&self.0[self.1]))
    }

    fn name(&self, cell: Cell) -> String {
        places::name(self.0.isa, cell)
    }
}
