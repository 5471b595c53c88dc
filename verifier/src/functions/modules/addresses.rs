//! Which symbols a body names, and which a module does more with than call them and access them.

use crate::functions::constants::each_symbol;
use lockstep_ir::llvm::{Body, Constant, Global, InstKind, Module, Value};
use rustc_hash::FxHashSet;

pub(super) fn named_in(body: &Body) -> FxHashSet<Global> {
    let mut named = FxHashSet::default();
    for operand in body.insts.values().flat_map(|inst| &inst.operands) {
        if let Value::Constant(constant) = operand {
            add_all(constant, &mut named);
        }
    }
    named
}

pub(super) fn taken(module: &Module) -> FxHashSet<Global> {
    let mut taken = FxHashSet::default();
    let initializers = module.variables.values().filter_map(|it| it.initializer.as_ref());
    let targets = module.aliases.iter().map(|alias| &alias.target);
    initializers.chain(targets).for_each(|constant| add_all(constant, &mut taken));
    for body in module.functions.values().filter_map(|it| it.body.as_ref()?.as_ref().ok()) {
        for inst in body.insts.values() {
            for (index, operand) in inst.operands.iter().enumerate() {
                let is_harmless = matches!(
                    (&inst.kind, index),
                    (InstKind::Call(_) | InstKind::Load(_) | InstKind::GetElementPtr(_), 0)
                        | (InstKind::Store(_), 1)
                        | (InstKind::Memory { .. }, 0 | 1)
                );
                match base(body, operand) {
                    Some(constant) if !is_harmless => add_all(constant, &mut taken),
                    Some(constant) => add_all_but_base(constant, &mut taken),
                    None => {}
                }
            }
        }
    }
    taken
}

/// The constant that a chain of `getelementptr`s starts from. Dead code may have a cycle of them.
fn base<'a>(body: &'a Body, mut value: &'a Value) -> Option<&'a Constant> {
    for _ in 0..=body.insts.len() {
        match value {
            Value::Constant(constant) => return Some(constant),
            Value::Inst(id) if matches!(body.insts[*id].kind, InstKind::GetElementPtr(_)) => {
                value = &body.insts[*id].operands[0];
            }
            _ => break,
        }
    }
    None
}

fn add_all_but_base(constant: &Constant, taken: &mut FxHashSet<Global>) {
    match constant {
        Constant::Global(_) => {}
        Constant::Expr(it) if matches!(it.kind, InstKind::GetElementPtr(_)) => {
            add_all_but_base(&it.operands[0], taken);
            it.operands[1..].iter().for_each(|index| add_all(index, taken));
        }
        other => add_all(other, taken),
    }
}

fn add_all(constant: &Constant, taken: &mut FxHashSet<Global>) {
    each_symbol(constant, &mut |it| _ = taken.insert(it));
}
