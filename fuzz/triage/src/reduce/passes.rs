//! The table of passes, from the boldest to the finest. Each only lists edits.

use super::Reproducer;
use super::apply::{Change, Edit, With};
use super::lanes::Window;
use super::numbers::{constant_of, scalars_of, simpler};
use super::observe::{Moment, Observation};
use super::symbols::referenced;
use lockstep_driver::bodies::listed;
use lockstep_ir::llvm::{Body, Constant, FuncId, Global, Inst, InstId, InstKind, Type, Value};
use std::collections::BTreeSet;

pub(super) struct Pass {
    pub list: fn(&Reproducer, &Observation) -> Vec<Edit>,
    /// Whether its edits make sense together.
    pub batched: bool,
}

const fn batched(list: fn(&Reproducer, &Observation) -> Vec<Edit>) -> Pass {
    Pass { list, batched: true }
}

const fn single(list: fn(&Reproducer, &Observation) -> Vec<Edit>) -> Pass {
    Pass { list, batched: false }
}

pub(super) const PASSES: &[Pass] = &[
    batched(|it, _| (1..it.runs.len()).map(Edit::DropRun).collect()),
    single(|it, _| (it.runs.len() > 1).then_some(Edit::DropRun(0)).into_iter().collect()),
    batched(|it, _| it.bodies().map(|(id, _)| Edit::DropBody(id)).collect()),
    batched(|it, _| (0..it.module.aliases.len()).map(Edit::DropAlias).collect()),
    single(|_, _| vec![Edit::DropStructors]),
    batched(unused_symbols),
    batched(untaken_edges),
    single(callees),
    batched(|it, _| changes(it, |inst| has_successors(inst).then_some(Change::Return))),
    batched(|it, _| replacements(it, With::Argument(Moment::Last))),
    batched(|it, _| changes(it, |inst| jump(inst, 0))),
    batched(|it, _| changes(it, |inst| jump(inst, 1))),
    batched(|it, _| changes(it, cases)),
    batched(unused_parameters),
    single(|it, _| changes(it, |inst| has_value(inst).then_some(Change::ReturnValue))),
    batched(|it, _| replacements(it, With::Operand(0))),
    batched(|it, _| replacements(it, With::Operand(1))),
    batched(|it, _| replacements(it, With::Operand(2))),
    batched(|it, _| replacements(it, With::Seen)),
    batched(|it, _| replacements(it, With::Argument(Moment::First))),
    batched(|it, _| replacements(it, With::Number(1))),
    single(|it, _| {
        changes(it, |inst| {
            (2..inst.kind.successors().len()).filter_map(|n| jump(inst, n)).collect::<Vec<_>>()
        })
    }),
    batched(|it, _| it.bodies().map(|(id, _)| Edit::DropResult(id)).collect()),
    batched(|it, _| changes(it, constant_operands)),
    batched(|it, _| it.module.variables.keys().map(Edit::ClearInitializer).collect()),
    batched(|it, _| {
        changes(it, |inst| (!inst.kind.is_terminator()).then_some(Change::DropPromises))
    }),
    batched(|it, _| it.module.functions.keys().map(Edit::DropAttributes).collect()),
    batched(|it, _| it.module.variables.keys().map(Edit::Share).collect()),
    single(windows),
    single(narrowings),
    single(|it, _| changes(it, simpler_constants)),
    single(simpler_inputs),
];

fn sites(reproducer: &Reproducer) -> impl Iterator<Item = (FuncId, &Body, InstId, &Inst)> {
    let bodies = reproducer.bodies();
    bodies
        .flat_map(|(function, body)| listed(body).map(move |(id, inst)| (function, body, id, inst)))
}

fn changes<I: IntoIterator<Item = Change>>(
    reproducer: &Reproducer,
    of: impl Fn(&Inst) -> I,
) -> Vec<Edit> {
    let edits = sites(reproducer).flat_map(|(function, _, id, inst)| {
        of(inst).into_iter().map(move |change| Edit::Inst(function, id, change))
    });
    edits.collect()
}

fn has_successors(inst: &Inst) -> bool {
    !inst.kind.successors().is_empty()
}

fn has_value(inst: &Inst) -> bool {
    inst.ty != Type::Void
}

fn jump(inst: &Inst, index: usize) -> Option<Change> {
    let successors = inst.kind.successors();
    successors.get(index).filter(|_| successors.len() > 1).map(|&block| Change::Jump(block))
}

fn cases(inst: &Inst) -> Vec<Change> {
    let InstKind::Switch { cases, .. } = &inst.kind else { return Vec::new() };
    (0..cases.len()).map(Change::DropCase).collect()
}

fn replacements(reproducer: &Reproducer, with: With) -> Vec<Edit> {
    let fits = |function: FuncId, body: &Body, inst: &Inst| match with {
        With::Operand(index) => inst.operands.get(index).is_some_and(|operand| {
            body.type_of(&reproducer.module.functions[function].signature, operand) == inst.ty
        }),
        With::Argument(Moment::Last) => !inst.kind.is_terminator(),
        With::Argument(Moment::First) => has_value(inst) && !reproducer.runs.is_empty(),
        With::Seen | With::Number(_) => has_value(inst),
    };
    let fitting = sites(reproducer).filter(|&(function, body, _, inst)| fits(function, body, inst));
    fitting.map(|(function, _, id, _)| Edit::Inst(function, id, Change::Replace(with))).collect()
}

fn unused_symbols(reproducer: &Reproducer, _: &Observation) -> Vec<Edit> {
    let (module, used) = (&reproducer.module, referenced(&reproducer.module));
    let declared = module.functions.iter().filter(|(_, it)| !matches!(it.body, Some(Ok(_))));
    let symbols = declared.map(|(id, _)| Global::Function(id));
    let symbols = symbols.chain(module.variables.keys().map(Global::Variable));
    symbols.filter(|symbol| !used.contains(symbol)).map(Edit::DropSymbol).collect()
}

/// Makes a jump of each branch that reached only one of its blocks.
fn untaken_edges(reproducer: &Reproducer, seen: &Observation) -> Vec<Edit> {
    let edits = sites(reproducer).filter_map(|(function, body, id, inst)| {
        let mut reached = inst.kind.successors();
        let all = reached.len();
        reached.retain(|block| body.blocks[*block].insts.iter().any(|&it| seen.ran(function, it)));
        reached.dedup();
        (all > 1 && reached.len() == 1).then(|| Edit::Inst(function, id, Change::Jump(reached[0])))
    });
    edits.collect()
}

/// Runs a callee in place of its caller, on the arguments that it was given.
fn callees(reproducer: &Reproducer, seen: &Observation) -> Vec<Edit> {
    let is_defined = |id| reproducer.bodies().any(|(defined, _)| defined == id);
    let edits = sites(reproducer).filter_map(|(function, _, id, inst)| {
        match (&inst.kind, inst.operands.first()?) {
            (InstKind::Call(_), &Value::Constant(Constant::Global(Global::Function(callee))))
                if seen.ran(function, id) && is_defined(callee) =>
            {
                Some(Edit::Descend(function, id, callee))
            }
            _ => None,
        }
    });
    edits.collect()
}

fn unused_parameters(reproducer: &Reproducer, _: &Observation) -> Vec<Edit> {
    let uses: BTreeSet<(FuncId, usize)> = sites(reproducer)
        .flat_map(|(function, _, _, inst)| inst.operands.iter().map(move |it| (function, it)))
        .filter_map(|(function, operand)| match operand {
            &Value::Argument(index) => Some((function, index as usize)),
            _ => None,
        })
        .collect();
    let all = reproducer.module.functions.iter().flat_map(|(id, function)| {
        (0..function.signature.params.len()).map(move |index| (id, index))
    });
    let chosen = all.filter(|parameter| !uses.contains(parameter));
    chosen.map(|(id, index)| Edit::DropParameter(id, index)).collect()
}

fn constant_operands(inst: &Inst) -> Vec<Change> {
    let is_call = matches!(inst.kind, InstKind::Call(_));
    let operands = inst.operands.iter().enumerate().skip(is_call.into());
    let constants = operands.filter(|(_, operand)| matches!(operand, Value::Constant(_)));
    constants.map(|(index, _)| Change::Abstract(index)).collect()
}

fn types(reproducer: &Reproducer) -> impl Iterator<Item = &Type> {
    let parameters = reproducer.module.functions.values().flat_map(|it| &it.signature.params);
    sites(reproducer).map(|(.., inst)| &inst.ty).chain(parameters.map(|it| &it.ty))
}

fn narrowings(reproducer: &Reproducer, _: &Observation) -> Vec<Edit> {
    let widths: BTreeSet<u32> = types(reproducer).filter_map(Type::int_width).collect();
    let narrower = |from| {
        let usual = [128, 64, 32, 16, 8].into_iter();
        usual.filter(move |&to| to < from).map(move |to| Edit::Narrow { from, to })
    };
    widths.into_iter().flat_map(narrower).collect()
}

fn windows(reproducer: &Reproducer, _: &Observation) -> Vec<Edit> {
    let lengths: BTreeSet<u32> = types(reproducer).filter_map(Type::lanes).collect();
    let shorter = |from: u32| {
        let counts =
            [from - 1, from / 2, 2, 1].into_iter().filter(move |count| (1..from).contains(count));
        counts.flat_map(move |count| {
            [from - count, 0].map(|first| Edit::Lanes(Window { from, first, count }))
        })
    };
    lengths.into_iter().flat_map(shorter).collect()
}

fn simpler_constants(inst: &Inst) -> Vec<Change> {
    let mut changes = Vec::new();
    for (index, operand) in inst.operands.iter().enumerate() {
        if let Value::Constant(constant) = operand
            && let Some(scalars) = scalars_of(constant)
        {
            let ty = constant.ty();
            changes.extend(
                simpler(&ty, &scalars)
                    .iter()
                    .map(|it| Change::Constant(index, constant_of(&ty, it))),
            );
        }
    }
    changes
}

fn simpler_inputs(reproducer: &Reproducer, _: &Observation) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (run, line) in reproducer.runs.iter().enumerate() {
        for (index, (ty, scalars)) in reproducer.inputs(line).enumerate() {
            let packed = simpler(ty, &scalars)
                .into_iter()
                .filter_map(|it| it.into_iter().reduce(|low, high| high.concat(&low)));
            edits.extend(packed.map(|bits| Edit::Input { run, index, bits }));
        }
    }
    edits
}
