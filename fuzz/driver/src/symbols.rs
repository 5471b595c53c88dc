//! Which symbols of a module refer to which.

use crate::bodies::{body_mut, body_of, listed};
use lockstep_ir::llvm::{Constant, Global, Module, Value};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub fn all(module: &Module) -> impl Iterator<Item = Global> {
    let functions = module.functions.keys().map(Global::Function);
    functions.chain(module.variables.keys().map(Global::Variable))
}

pub fn references(module: &Module, symbol: Global) -> Vec<Global> {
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

/// Makes every reference name the place that its symbol has moved to.
pub fn redirect(module: &mut Module, moved: &FxHashMap<Global, Global>) {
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
