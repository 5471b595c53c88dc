//! What the IR promises of arguments and results, such as `range` and `nonnull`. A pass may rely on
//! that, so a run that breaks it is no counterexample.

use super::Pair;
use crate::symbolic::is_misaligned;
use crate::term::{Term, Terms};
use lockstep_ir::Domain;
use lockstep_ir::llvm::{Attributes, Param, Type};

fn has_promise(Param { attributes, .. }: &Param) -> bool {
    let Attributes { nonnull, align, dereferenceable, ranges, byval, markers, .. } = attributes;
    let is_about_value = *nonnull || align.is_some() || *dereferenceable > 0 || !ranges.is_empty();
    is_about_value && byval.is_none() || markers.has("nofpclass")
}

/// Its width, if it takes just one integer register.
fn width_in_register(pair: &Pair, param: &Param) -> Option<u32> {
    let word = pair.old.function.isa.layout.pointer_width;
    match param.ty {
        Type::Ptr if param.attributes.byval.is_none() => Some(word),
        Type::Int(width) if width <= word => Some(width),
        _ => None,
    }
}

/// Whether `param` may break a promise, if its first register has `bits`.
pub(super) fn may_break(pair: &Pair, terms: &Terms, param: &Param, bits: Term) -> Term {
    let Some(width) = width_in_register(pair, param) else {
        return terms.boolean(has_promise(param));
    };
    let (Attributes { nonnull, align, dereferenceable, ranges, .. }, value) =
        (&param.attributes, terms.resize(bits, width));
    let fitting = ranges.iter().filter(|it| it.0.width() == width && it.1.width() == width);
    let is_in_range = terms.any(fitting.map(|(low, high)| {
        terms.less(terms.sub(value, terms.constant(low.clone())), terms.constant(high - low))
    }));
    terms.any([
        terms.and(terms.is_zero(value), terms.boolean(*nonnull || *dereferenceable > 0)),
        is_misaligned(terms, value, align.unwrap_or(1)),
        terms.and(terms.boolean(!ranges.is_empty()), terms.not(is_in_range)),
    ])
}

/// Each parameter, with the number of its integer register if no rule but the simplest gives that.
fn placed<'p>(pair: &'p Pair) -> impl Iterator<Item = (&'p Param, Option<u32>)> {
    let is_aarch64 = pair.old.function.isa.layout.pointer_width == 64;
    let convention = pair.signature().and_then(|it| it.markers.convention());
    let is_known = pair.old.function.isa.has_rows() && convention != Some("preserve_nonecc");
    let (mut next, count) = (is_known.then_some(0), if is_aarch64 { 8 } else { 4 });
    pair.signature().into_iter().flat_map(|it| &it.params).map(move |param| {
        let number = match param.ty {
            Type::Float(_) if is_aarch64 => None,
            _ if is_known && is_aarch64 && param.attributes.sret.is_some() => Some(8),
            _ => {
                let number =
                    next.filter(|&it| it < count && width_in_register(pair, param).is_some());
                next = number.map(|it| it + 1);
                number
            }
        };
        (param, number)
    })
}

/// The parameter that arrives in a register such as `$w1` or `$a1`.
pub(super) fn parameter<'p>(pair: &'p Pair, register: &str) -> Option<&'p Param> {
    let number =
        ["$w", "$x", "$a"].iter().find_map(|it| register.strip_prefix(it)?.parse().ok())?;
    placed(pair).find(|it| it.1 == Some(number)).map(|it| it.0)
}

/// Whether a run cannot tell if its arguments keep their promises.
pub(super) fn has_unplaced_promise(pair: &Pair) -> bool {
    placed(pair).any(|(param, number)| number.is_none() && has_promise(param))
}
