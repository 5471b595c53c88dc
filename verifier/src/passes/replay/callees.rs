//! A run takes each callee for an unknown function, but a pass may know what some of them do.

use lockstep_ir::llvm::Module;

/// The mathematical library, without the suffixes for `float` and `long double`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 \
    exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp hypot \
    ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nearbyint pow remainder rint \
    round roundeven scalbn sin sincos sinh sqrt tan tanh trunc";
/// The rest of the C library that LLVM folds, expands or deletes.
const OTHERS: &str = "abs bcmp bcopy bzero calloc ffs ffsl ffsll free labs llabs malloc stpcpy";
const PREFIXES: [&str; 2] = ["mem", "str"];

/// Whether other arguments may give the same result, as when those of `fmax` change places.
pub(super) fn computes(callee: &str) -> bool {
    let name = &callee[1..];
    let is_math = |stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "f128"));
    name.starts_with("__") || MATH.split(' ').any(is_math)
}

/// Whether a pass may rightly add, move or remove a call of `@name` or `&name`.
pub(super) fn is_known(module: &Module, callee: &str) -> bool {
    let name = &callee[1..];
    let function = module.function_named(name).map(|id| &module.functions[id]);
    callee.starts_with('&')
        || computes(callee)
        || OTHERS.split(' ').any(|it| it == name)
        || PREFIXES.iter().any(|it| name.starts_with(it))
        || function.is_some_and(|it| it.body.is_some() || !it.unmodelled.is_empty())
}
