//! Rules for symbols, signatures and attributes.

use super::{Checked, MAX_OBJECT_BYTES, WIDEST_LAYOUT, is_alignment, require};
use crate::llvm::{
    Alias, Attributes, Extension, Global, Linkage, Module, Signature, Symbol, Type, Variable,
    Visibility,
};

pub(crate) fn symbol_is_valid(symbol: &Symbol, is_definition: bool, is_function: bool) -> Checked {
    match symbol.linkage {
        Linkage::External => {}
        Linkage::ExternWeak => require!(!is_definition, "a definition cannot be extern_weak"),
        Linkage::Common if is_function => return Err("a function cannot be common".into()),
        _ => require!(is_definition, "a declaration must be external or extern_weak"),
    }
    require!(
        !symbol.is_internal() || symbol.visibility == Visibility::Default,
        "an internal or private symbol cannot be hidden or protected"
    );
    require!(!is_function || !symbol.thread_local, "a function cannot be thread_local");
    symbol.align.map_or(Ok(()), alignment_is_valid)
}

pub(crate) fn alias_is_valid(module: &Module, alias: &Alias) -> Checked {
    require!(alias.symbol.linkage != Linkage::Common, "an alias cannot be common");
    symbol_is_valid(&alias.symbol, true, false)?;
    let is_defined = match alias.base() {
        Some(Global::Function(id)) => module.functions[id].body.is_some(),
        Some(Global::Variable(id)) => {
            let variable = &module.variables[id];
            variable.initializer.is_some() || variable.unsupported.is_some()
        }
        None => false,
    };
    require!(is_defined, "an alias must point into a definition");
    Ok(())
}

pub(super) fn alignment_is_valid(align: u64) -> Checked {
    require!(is_alignment(align), "the alignment {align} is not a power of two up to 2^32");
    Ok(())
}

pub(super) fn object_fits(ty: &Type, count: u64) -> Checked {
    require!(*ty != Type::Void, "an object cannot be void");
    require!(
        WIDEST_LAYOUT.size(ty).saturating_mul(count) <= MAX_OBJECT_BYTES,
        "this object is over the limit of {} GiB",
        MAX_OBJECT_BYTES >> 30
    );
    Ok(())
}

pub(crate) fn variable_is_valid(variable: &Variable) -> Checked {
    symbol_is_valid(&variable.symbol, variable.initializer.is_some(), false)?;
    if let Some(initializer) = &variable.initializer {
        require!(initializer.ty() == variable.ty, "the initializer is no {}", variable.ty);
        let is_zeroed = !variable.constant && is_zero(initializer);
        require!(
            variable.symbol.linkage != Linkage::Common || is_zeroed,
            "a common variable must be zero, and not constant"
        );
    }
    object_fits(&variable.ty, 1)
}

fn is_zero(constant: &crate::llvm::Constant) -> bool {
    use crate::llvm::Constant::*;
    match constant {
        Zero(_) => true,
        Int(bits) | Float(_, bits) => bits.is_zero(),
        Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        Aggregate(_, members) => members.iter().all(is_zero),
        _ => false,
    }
}

pub(crate) fn signature_is_valid(signature: &Signature) -> Checked {
    let count = signature.params.len();
    require!(signature.fixed.is_none_or(|fixed| fixed <= count), "fixed arguments are missing");
    require!(signature.result.attributes.sret.is_none(), "a result cannot be sret");
    require!(signature.result.attributes.byval.is_none(), "a result cannot be byval");
    attributes_fit(&signature.result.attributes, &signature.result.ty)?;
    for (index, param) in signature.params.iter().enumerate() {
        require!(param.ty != Type::Void, "a parameter cannot be void");
        require!(param.attributes.ranges.len() <= 1, "a parameter has one range at most");
        if let Some(ty) = &param.attributes.sret {
            require!(index < 2, "sret belongs on the first or second parameter");
            require!(signature.result.ty == Type::Void, "a function with sret returns void");
            object_fits(ty, 1)?;
        }
        if let Some(ty) = &param.attributes.byval {
            let is_alone = param.attributes.sret.is_none() && !param.attributes.inreg;
            require!(is_alone, "a byval parameter cannot be sret or inreg");
            object_fits(ty, 1)?;
        }
        attributes_fit(&param.attributes, &param.ty)?;
    }
    Ok(())
}

pub(super) fn attributes_fit(attributes: &Attributes, ty: &Type) -> Checked {
    let lane = ty.lane();
    let (is_integer, is_pointer) = (matches!(lane, Type::Int(_)), matches!(lane, Type::Ptr));
    let uses = [
        ("zeroext", attributes.extension == Extension::Zero, is_integer),
        ("signext", attributes.extension == Extension::Sign, is_integer),
        ("noundef", attributes.noundef, *ty != Type::Void),
        ("nonnull", attributes.nonnull, is_pointer),
        ("noalias", attributes.noalias, is_pointer),
        ("align", attributes.align.is_some(), is_pointer),
        ("dereferenceable", attributes.dereferenceable > 0, is_pointer),
        ("sret", attributes.sret.is_some(), *ty == Type::Ptr),
        ("byval", attributes.byval.is_some(), *ty == Type::Ptr),
    ];
    for (name, is_used, fits) in uses {
        require!(fits || !is_used, "{name} does not apply to {ty}");
    }
    for (low, high) in &attributes.ranges {
        let fits = [low, high].iter().all(|bound| lane.int_width() == Some(bound.width()));
        require!(fits, "a range of i{} does not apply to {ty}", low.width());
        require!(low != high, "the bounds of a range must differ");
    }
    attributes.align.into_iter().chain(attributes.stack_align).try_for_each(alignment_is_valid)
}
