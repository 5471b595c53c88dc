//! Finds and removes the symbols that nothing needs.

use super::Reproducer;
use lockstep_driver::bodies::body_mut;
use lockstep_driver::symbols::{all, redirect, references};
use lockstep_ir::llvm::{Constant, FuncId, Global, InstKind, Module, Signature, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) fn referenced(module: &Module) -> FxHashSet<Global> {
    all(module).flat_map(|symbol| references(module, symbol)).collect()
}

/// What the runs cannot reach; with no run, what no function can.
pub(crate) fn unreachable(reproducer: &Reproducer) -> FxHashSet<Global> {
    let Reproducer { module, runs } = reproducer;
    let is_root = |&id: &FuncId| {
        runs.is_empty() || runs.iter().any(|run| run.function == *module.functions[id].symbol.name)
    };
    let roots = reproducer.bodies().map(|(id, _)| id).filter(is_root);
    let mut pending: Vec<Global> = roots.map(Global::Function).collect();
    let mut unreached: FxHashSet<Global> = all(module).collect();
    while let Some(symbol) = pending.pop() {
        if unreached.remove(&symbol) {
            pending.extend(references(module, symbol));
        }
    }
    unreached
}

/// Nothing that stays may refer to what goes, but for aliases and constructors, which go with it.
pub(crate) fn remove(module: &mut Module, dropped: &FxHashSet<Global>) {
    let is_defined = |base| match base {
        Global::Function(id) => module.functions[id].body.is_some(),
        Global::Variable(_) => true,
    };
    module.aliases.retain(|alias| {
        alias.base().is_some_and(|base| is_defined(base) && !dropped.contains(&base))
    });
    for structors in [&mut module.constructors, &mut module.destructors] {
        structors.retain(|it| !dropped.contains(&Global::Function(it.function)));
    }
    if dropped.is_empty() {
        return;
    }
    let mut moved = FxHashMap::default();
    for (id, function) in std::mem::take(&mut module.functions) {
        if !dropped.contains(&Global::Function(id)) {
            moved.insert(Global::Function(id), Global::Function(module.functions.push(function)));
        }
    }
    for (id, variable) in std::mem::take(&mut module.variables) {
        if !dropped.contains(&Global::Variable(id)) {
            moved.insert(Global::Variable(id), Global::Variable(module.variables.push(variable)));
        }
    }
    redirect(module, &moved);
}

/// Gives `edit` the signature and the operands of each direct call of `callee`.
pub(super) fn for_each_call(
    module: &mut Module,
    callee: FuncId,
    mut edit: impl FnMut(&mut Signature, &mut SmallVec<[Value; 2]>),
) {
    let callee = Value::Constant(Constant::Global(Global::Function(callee)));
    let bodies = module.functions.values_mut().filter_map(body_mut);
    for inst in bodies.flat_map(|body| body.insts.values_mut()) {
        if let InstKind::Call(signature) = &mut inst.kind
            && inst.operands[0] == callee
        {
            edit(Arc::make_mut(signature), &mut inst.operands);
        }
    }
}
