//! A run takes each callee for an unknown function, but a pass may know what some of them do.

use super::Pair;
use lockstep_ir::llvm::{Constant, Global, InstKind, Signature, Value};

/// The mathematical library, without the suffixes for `float` and `long double`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 \
    exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp hypot \
    ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nearbyint pow remainder rint \
    round roundeven scalbn sin sincos sinh sqrt tan tanh trunc";
/// The rest of the C library that LLVM folds, expands or deletes.
const OTHERS: &str = "abs bcmp bcopy bzero calloc ffs ffsl ffsll free labs llabs malloc stpcpy";
const PREFIXES: [&str; 2] = ["mem", "str"];
/// The attributes that may keep a callee from some memory.
const LIMITS: [&str; 7] = [
    "memory",
    "readonly",
    "readnone",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
];

/// Each call in the IR of the function, with the name of its callee if it has one.
pub(super) fn call_sites<'p>(
    pair: &'p Pair,
) -> impl Iterator<Item = (Option<&'p str>, &'p Signature)> {
    let functions = &pair.module.functions;
    let function = pair.module.function_named(&pair.old.function.name);
    let body = function.and_then(|it| functions[it].body.as_ref()?.as_ref().ok());
    body.into_iter().flat_map(|it| it.insts.values()).filter_map(|inst| {
        let InstKind::Call(signature) = &inst.kind else { return None };
        let Value::Constant(Constant::Global(Global::Function(callee))) = inst.operands[0] else {
            return Some((None, &**signature));
        };
        Some((Some(&*functions[callee].symbol.name), &**signature))
    })
}

/// What the IR may say of a call of `@name`, of `&name`, or of an address in a register.
pub(super) fn signatures<'p>(pair: &'p Pair, callee: Option<&str>) -> Vec<&'p Signature> {
    let name = callee.map(|it| &it[1..]);
    let declared = name.and_then(|it| pair.module.function_named(it));
    // MIPS calls any function through a register.
    let is_hidden = name.is_none() && pair.old.function.isa.layout.pointer_width == 32;
    let sites = call_sites(pair).filter(|it| is_hidden || it.0 == name).map(|it| it.1);
    sites.chain(declared.map(|it| &pair.module.functions[it].signature)).collect()
}

pub(super) fn is_limited(signature: &Signature) -> bool {
    LIMITS.iter().any(|it| signature.markers.has(it))
}

/// Whether other arguments may give the same result, as when those of `fmax` change places.
pub(super) fn computes(callee: &str) -> bool {
    let name = &callee[1..];
    let is_math = |stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "f128"));
    name.starts_with("__") || MATH.split(' ').any(is_math)
}

/// Whether a pass may rightly add, move or remove a call.
pub(super) fn is_known(pair: &Pair, callee: Option<&str>) -> bool {
    let is_named = callee.is_some_and(|callee| {
        let name = &callee[1..];
        let function = pair.module.function_named(name).map(|id| &pair.module.functions[id]);
        callee.starts_with('&')
            || computes(callee)
            || OTHERS.split(' ').any(|it| it == name)
            || PREFIXES.iter().any(|it| name.starts_with(it))
            || function.is_some_and(|it| it.body.is_some() || !it.unmodelled.is_empty())
    });
    is_named || signatures(pair, callee).into_iter().any(is_limited)
}
