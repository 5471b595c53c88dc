//! The names of functions that a code generator knows the meaning of, and we do not.
//!
//! It may expand, fold or replace a call to one, or make one of its own. A stand-in's answer need
//! not be the real one, so a difference that such a call may explain is no finding.

/// Each also with the suffix of another width.
#[rustfmt::skip]
const MATHEMATICS: [&str; 43] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf",
    "exp", "exp10", "exp2", "expm1", "fdim", "frexp", "hypot", "ilogb", "ldexp", "llrint",
    "llround", "log", "log10", "log1p", "log2", "logb", "lrint", "lround", "modf", "nextafter",
    "pow", "remainder", "scalbn", "sin", "sincos", "sincospi", "sinh", "tan", "tanh", "tgamma",
    "fegetround", "fesetround",
];
#[rustfmt::skip]
const STRINGS: [&str; 16] = [
    "bcopy", "bzero", "memccpy", "memchr", "mempcpy", "stpcpy", "strcmp", "strcpy", "strlen",
    "strncmp", "strnlen", "strstr", "__memcpy_chk", "__memmove_chk", "__mempcpy_chk",
    "__memset_chk",
];
/// Whatever else they do, these end the program.
const EXITS: [&str; 5] = ["_exit", "_Exit", "__assert_fail", "__stack_chk_fail", "__chk_fail"];

pub fn is_mathematical(name: &str) -> bool {
    let name = name.strip_prefix("__").and_then(|it| it.strip_suffix("_finite")).unwrap_or(name);
    let has_stem = |stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "f128"));
    MATHEMATICS.into_iter().any(has_stem)
}

pub fn is_known(name: &str) -> bool {
    is_mathematical(name) || STRINGS.contains(&name)
}

/// Whether a code generator may call it though the module does not. C keeps the names that start
/// with an underscore for the compiler's run-time library.
pub fn may_be_introduced(name: &str) -> bool {
    is_known(name) || name.starts_with('_') && !EXITS.contains(&name)
}
