//! Which symbols refer to which, and the removal of those that nothing needs.

use super::Specimen;
use super::specimen::{body_mut, body_of, listed};
use lockstep_ir::llvm::{Constant, FuncId, Global, InstKind, Module, Signature, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) fn all(module: &Module) -> impl Iterator<Item = Global> {
    let functions = module.functions.keys().map(Global::Function);
    functions.chain(module.variables.keys().map(Global::Variable))
}

pub(crate) fn references(module: &Module, symbol: Global) -> Vec<Global> {
    let mut pending: Vec<&Constant> = match symbol {
        Global::Variable(id) => module.variables[id].initializer.iter().collect(),
        Global::Function(id) => (body_of(&module.functions[id]).into_iter().flat_map(listed))
            .flat_map(|(_, inst)| &inst.operands)
            .filter_map(|it| if let Value::Constant(constant) = it { Some(constant) } else { None })
            .collect(),
    };
    let mut found = Vec::new();
    while let Some(constant) = pending.pop() {
        match constant {
            Constant::Global(global) => found.push(*global),
            Constant::Aggregate(_, members) => pending.extend(members.iter()),
            Constant::Expr(expression) => pending.extend(&expression.operands),
            _ => {}
        }
    }
    found
}

pub(crate) fn referenced(module: &Module) -> FxHashSet<Global> {
    all(module).flat_map(|symbol| references(module, symbol)).collect()
}

/// What the runs cannot reach; with no run, what no function can.
pub(crate) fn unreachable(specimen: &Specimen) -> FxHashSet<Global> {
    let Specimen { module, runs } = specimen;
    let is_root = |&id: &FuncId| {
        runs.is_empty() || runs.iter().any(|run| run.function == *module.functions[id].symbol.name)
    };
    let roots = specimen.bodies().map(|(id, _)| id).filter(is_root);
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

/// Makes every reference name the place that its symbol has moved to.
pub(crate) fn redirect(module: &mut Module, moved: &FxHashMap<Global, Global>) {
    let initializers = module.variables.values_mut().flat_map(|it| &mut it.initializer);
    let targets = module.aliases.iter_mut().map(|alias| &mut alias.target);
    initializers.chain(targets).for_each(|constant| rename(constant, moved));
    for structor in module.constructors.iter_mut().chain(&mut module.destructors) {
        if let Global::Function(id) = moved[&Global::Function(structor.function)] {
            structor.function = id;
        }
        structor.key = structor.key.and_then(|key| moved.get(&key).copied());
    }
    let insts =
        module.functions.values_mut().filter_map(body_mut).flat_map(|it| it.insts.values_mut());
    for operand in insts.flat_map(|inst| &mut inst.operands) {
        if let Value::Constant(constant) = operand {
            rename(constant, moved);
        }
    }
}

fn rename(constant: &mut Constant, moved: &FxHashMap<Global, Global>) {
    let parts = match constant {
        Constant::Global(global) => return *global = moved[global],
        Constant::Aggregate(_, members) => Arc::make_mut(members),
        Constant::Expr(expression) => &mut Arc::make_mut(expression).operands,
        _ => return,
    };
    parts.iter_mut().for_each(|part| rename(part, moved));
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
