//! What is worked out once for a function of IR: its steps, its liveness, and the objects that its
//! frame must have.

use crate::code::convention::Convention;
use crate::code::decide::Unmodelled;
use crate::code::machine::Slot;
use crate::code::ssa::{Flow, Outline};
use crate::program::{Action, Block, Program, RETURNS_TWICE, Step, Variable, lower};
use crate::prover::Point;
use lockstep_ir::Effect;
use lockstep_ir::llvm::{FuncId, Module, Signature, Type};
use lockstep_platform::abi::{self, Argument, Assignment, Results};
use rustc_hash::{FxHashMap, FxHashSet};

pub(in crate::code) struct Source<'m> {
    pub program: Program<'m>,
    pub flow: Flow,
    pub signature: &'m Signature,
    /// Whether its values go where the convention says. If not, they go by position.
    pub is_placed: bool,
    pub assignment: Assignment,
    /// The allocas, then the areas for variadic arguments, then room for results that come in memory.
    pub locals: Vec<Local>,
    /// The local for an alloca, or for a call, by its first result.
    pub homes: FxHashMap<Variable, usize>,
    /// The first of those areas, if the function reads variadic arguments.
    pub areas: Option<usize>,
    /// The results of the text's own instructions, as opposed to the parts of one.
    results: FxHashSet<Variable>,
    pub undefs: FxHashSet<Variable>,
}

#[derive(Clone, Copy)]
pub(in crate::code) struct Local {
    pub size: u64,
    pub align: u64,
}

pub(in crate::code) const UNPLACED: &str = "a signature that the calling convention does not cover";

impl<'m> Source<'m> {
    pub fn new(
        module: &'m Module,
        id: FuncId,
        convention: &Convention,
        is_placed: bool,
    ) -> Result<Source<'m>, Unmodelled> {
        let (layout, signature) = (convention.layout(), &module.functions[id].signature);
        let lowered = lower(module, id, layout).map_err(|it| Unmodelled(it.to_string().into()))?;
        let (program, results) =
            (lowered.program, lowered.values.into_values().flatten().collect());
        let bare = &Signature::new(Type::Void.into(), Vec::new(), None);
        let assignment = convention
            .assign(if is_placed { signature } else { bare })
            .ok_or(Unmodelled(UNPLACED.into()))?;
        let (mut locals, mut homes) = (Vec::new(), FxHashMap::default());
        for (index, block) in program.blocks.iter().enumerate() {
            for step in &block.steps {
                if let Action::Alloca { size, align, .. } = step.action {
                    (index == 0 || !is_placed)
                        .then_some(())
                        .ok_or(Unmodelled(crate::code::DYNAMIC_STACK.into()))?;
                    homes.insert(step.results[0], locals.len());
                    locals.push(Local { size, align });
                }
            }
        }
        let starts_list =
            program.steps().any(|it| matches!(it.action, Action::Effect(Effect::VaStart, _)));
        let variadic = assignment.variadic.as_ref().filter(|_| starts_list);
        let (areas, saved) =
            (variadic.map(|_| locals.len()), variadic.and_then(|it| it.areas.split_last()));
        locals.extend(
            saved
                .into_iter()
                .flat_map(|it| it.1)
                .map(|it| Local { size: it.size, align: it.align }),
        );
        for step in program.steps().filter(|_| is_placed) {
            let Action::Call { signature: Some(callee), .. } = step.action else { continue };
            (!callee.returns_twice).then_some(()).ok_or(Unmodelled(RETURNS_TWICE.into()))?;
            let is_in_memory = || {
                convention.assign(callee).is_some_and(|it| matches!(it.results, Results::Memory(_)))
            };
            if !step.results.is_empty() && is_in_memory() {
                let ty = &callee.result.ty;
                homes.insert(step.results[0], locals.len());
                locals.push(Local { size: layout.store_size(ty), align: layout.align(ty) });
            }
        }
        let flow = Flow::new(0, &Vec::from_iter(program.blocks.iter().map(outline)));
        let undefs = program
            .prologue
            .iter()
            .filter(|it| it.action == Action::Undef)
            .map(|it| it.results[0])
            .collect();
        Ok(Source {
            is_placed,
            undefs,
            program,
            flow,
            signature,
            assignment,
            locals,
            homes,
            areas,
            results,
        })
    }

    /// Its own, and those of its calls.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let calls = self.program.steps().filter_map(|it| {
            if let Action::Call { signature, .. } = it.action { signature } else { None }
        });
        [self.signature].into_iter().chain(calls)
    }

    pub fn has_volatile_access(&self) -> bool {
        self.program.steps().any(|it| match &it.action {
            Action::Load(access) | Action::Store(access) => access.volatile,
            Action::Memory(_, ends) => ends.iter().any(|it| it.volatile),
            _ => false,
        })
    }

    /// What it sees as memory among its arguments.
    pub fn incoming(&self) -> Vec<Slot> {
        let slot = |block: &abi::Block, skipped: u64, size: u64| {
            let offset = (block.stack + skipped) as i64 - block.size_in_registers() as i64;
            Slot {
                size: size.max(block.size_in_registers()).saturating_sub(skipped),
                align: 1,
                offset,
                rounding: 1,
                is_incoming: true,
            }
        };
        let copies = self.assignment.arguments.iter().filter_map(|it| {
            if let Argument::Copy(block) = it { Some(slot(block, 0, block.size)) } else { None }
        });
        let variadic = self.assignment.variadic.as_ref().filter(|_| self.areas.is_some());
        let saved =
            variadic.and_then(|it| Some(slot(it.areas.last()?, it.list.pointers.first()?.1.1, 0)));
        copies.chain(saved).collect()
    }

    pub(super) fn is_instruction(&self, step: &Step<'_>) -> bool {
        self.results.contains(&step.results[0])
    }

    pub(super) fn describe(&self, block: usize, index: usize) -> String {
        let Some(step) = self.program.blocks.get(block).map(|it| &it.steps[index]) else {
            return "the entry".into();
        };
        let name =
            step.results.first().map(|&it| &self.program.names[it]).filter(|it| !it.is_empty());
        let what = match (&step.action, name) {
            (Action::Call { name: Some(name), .. }, _) => format!("the call of @{name}"),
            (Action::Return, _) => "the return".into(),
            (Action::Switch(_), _) => "the branch".into(),
            (Action::Store(_), _) => "a store".into(),
            (_, Some(name)) => name.clone(),
            _ => "an instruction".into(),
        };
        format!("{what} in block {block} of the IR")
    }
}

fn outline(block: &Block<'_>) -> Outline {
    let numbers = |all: &[Variable]| Vec::from_iter(all.iter().map(|&it| it as u32));
    let phi = |it: &crate::program::Phi| {
        (
            it.result as u32,
            it.incoming.iter().map(|&(value, from)| (value as u32, from as Point)).collect(),
        )
    };
    let computed = block.steps.iter().filter(|it| !matches!(it.action, Action::Alloca { .. }));
    Outline {
        phis: block.phis.iter().map(phi).collect(),
        defs: computed.flat_map(|it| numbers(&it.results)).collect(),
        uses: block.steps.iter().flat_map(|it| numbers(&it.operands)).collect(),
        successors: numbers(&block.successors),
    }
}
