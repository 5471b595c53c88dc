//! Well-formedness of IR: what LLVM's verifier asks, and the limits that our passes rely on.
//!
//! The reader calls the parts one by one, so as to show each error at its place.

mod effects;
mod flow;
mod operations;
mod symbols;
mod typing;

pub(crate) use effects::atomic_size;
pub(crate) use flow::{Flaw, Site, body_is_valid};
pub(crate) use operations::operation as operation_is_well_typed;
pub(crate) use symbols::{alias_is_valid, signature_is_valid, symbol_is_valid, variable_is_valid};
pub(crate) use typing::{
    BFLOAT_ARITHMETIC, expression_is_well_typed, names_type, value_type_is_valid,
};

use super::text::keywords::is_constant_expression;
use super::{Constant, DataLayout, Function, Global, InstKind, Module, Type, Value};
use crate::Flags;
use rustc_hash::FxHashSet;

/// The flags of `getelementptr`.
pub(crate) const ADDRESS_FLAGS: Flags = Flags::INBOUNDS.union(Flags::NUSW).union(Flags::NUW);

/// No target makes a type larger or more aligned than this does.
pub(crate) const WIDEST_LAYOUT: DataLayout =
    DataLayout { big_endian: false, pointer_width: 64, max_int_align: 16 };

pub(crate) const MAX_OBJECT_BYTES: u64 = 1 << 30;

pub(crate) type Checked = Result<(), String>;

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    }};
}
pub(crate) use require;

pub(crate) fn is_alignment(align: u64) -> bool {
    align.is_power_of_two() && align <= 1 << 32
}

/// Checks a module that was built in memory. [`super::parse`] checks what it reads by itself.
pub fn check(module: &Module) -> Result<(), String> {
    let mut names = FxHashSet::default();
    let variables = module.variables.values().map(|variable| &variable.symbol);
    for symbol in variables.chain(module.functions.values().map(|function| &function.symbol)) {
        require!(names.insert(&*symbol.name), "@{} is defined twice", symbol.name);
    }
    for variable in module.variables.values().filter(|variable| variable.unsupported.is_none()) {
        variable_is_valid(variable)
            .and_then(|()| variable.initializer.iter().try_for_each(|c| check_constant(module, c)))
            .map_err(|error| format!("@{}: {error}", variable.symbol.name))?;
    }
    for alias in &module.aliases {
        check_constant(module, &alias.target)
            .and_then(|()| alias_is_valid(module, alias))
            .map_err(|error| format!("@{}: {error}", alias.symbol.name))?;
    }
    for structor in module.constructors.iter().chain(&module.destructors) {
        check_constant(module, &Constant::Global(Global::Function(structor.function)))?;
    }
    module.functions.values().try_for_each(|function| {
        check_function(module, function)
            .map_err(|error| format!("@{}: {error}", function.symbol.name))
    })
}

fn check_function(module: &Module, function: &Function) -> Checked {
    if let Some(Err(_)) = function.body {
        return Ok(());
    }
    symbol_is_valid(&function.symbol, function.body.is_some(), true)?;
    signature_is_valid(&function.signature)?;
    let Some(Ok(body)) = &function.body else { return Ok(()) };
    body_is_valid(body, &function.signature).map_err(|flaw| flaw.to_string())?;
    let has_pad = || body.blocks.keys().any(|it| body.pad(it).is_some());
    require!(function.personality().is_some() || !has_pad(), "a landingpad needs a personality");
    for &id in body.blocks.values().flat_map(|block| &block.insts) {
        for operand in &body.insts[id].operands {
            if let Value::Constant(constant) = operand {
                check_constant(module, constant).map_err(|error| format!("{id}: {error}"))?;
            }
        }
    }
    Ok(())
}

/// What the reader ensures of a constant by the way that it reads one.
fn check_constant(module: &Module, constant: &Constant) -> Checked {
    let parts = match constant {
        Constant::Zero(Type::Int(_)) => return Err("an integer zero is a `Constant::Int`".into()),
        Constant::Float(kind, bits) => {
            require!(kind.width() == bits.width(), "a float's bits have the wrong width");
            &[]
        }
        Constant::Global(global) => {
            let exists = match *global {
                Global::Function(id) => module.functions.is_valid(id),
                Global::Variable(id) => module.variables.is_valid(id),
            };
            require!(exists, "{global:?} is not in the module");
            &[]
        }
        Constant::Aggregate(ty, members) => {
            require!(members_fit(ty, members), "the members do not fit {ty}");
            &members[..]
        }
        Constant::Expr(expression) => {
            if let InstKind::Op(op) = expression.kind {
                require!(is_constant_expression(op), "{} is no constant expression", op.name());
            }
            require!(expression.ty.lanes().is_none(), "no constant expression gives a vector");
            expression_is_well_typed(expression)?;
            &expression.operands
        }
        _ => &[],
    };
    parts.iter().try_for_each(|part| check_constant(module, part))
}

fn members_fit(ty: &Type, members: &[Constant]) -> bool {
    let all_are = |length: u64, element: &Type| {
        members.len() as u64 == length && members.iter().all(|member| member.ty() == *element)
    };
    match ty {
        Type::Array(length, element) => all_are(*length, element),
        Type::Vector(lanes, lane) => all_are((*lanes).into(), lane),
        Type::Struct(structure) => {
            members.iter().map(Constant::ty).eq(structure.fields.iter().cloned())
        }
        _ => false,
    }
}
