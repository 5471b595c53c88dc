//! Words that a pattern may not bind. Each means something in LLVM or in this language, so a rule
//! that took it for "any value" would say something other than what its author wrote.

use lockstep_ir::Flags;

/// In capitals too, where they would stand for any constant.
const LITERALS: [(&[&str], &str); 5] = [
    (&["undef", "poison"], "no rule meets one, since each becomes zero before any rule runs"),
    (&["true", "false"], "write 1 or 0"),
    (&["null", "nullptr", "none", "zeroinitializer"], "write 0"),
    (&["nan", "qnan", "snan", "inf", "infinity"], "write a float as its bits"),
    (&["int_min", "int_max", "uint_max"], "write `signbit`, `~signbit` or -1"),
];

/// Besides [`Flags`].
const ATTRIBUTES: [&str; 10] = [
    "fast", "reassoc", "arcp", "contract", "afn", "volatile", "atomic", "noundef", "nonnull",
    "per_use",
];
const KEYWORDS: [&str; 3] = ["if", "let", "define"];
const TYPES: [&str; 7] = ["half", "bfloat", "float", "double", "fp128", "ptr", "void"];

/// Why `word` cannot name a value or a constant that it does not define.
pub(super) fn as_variable(word: &str) -> Option<String> {
    let lowered = word.to_ascii_lowercase();
    if let Some((_, advice)) = LITERALS.iter().find(|(words, _)| words.contains(&&*lowered)) {
        return Some(format!("`{word}` has no meaning in a rule: {advice}"));
    }
    let meaning = match word {
        _ if Flags::from_keyword(word).is_some() || ATTRIBUTES.contains(&word) => "a flag",
        _ if KEYWORDS.contains(&word) => "a keyword",
        _ => return None,
    };
    Some(format!("`{word}` is {meaning}, and cannot stand for any value; choose another name"))
}

/// Why `word` cannot name a free width.
pub(super) fn as_width(word: &str) -> Option<String> {
    let is_size = |rest: &str| !rest.is_empty() && rest.bytes().all(|it| it.is_ascii_digit());
    let is_type = word.strip_prefix(['i', 'u', 's', 'f', 'p']).is_some_and(is_size);
    if is_type || TYPES.contains(&word) {
        return Some(format!("`{word}` is a type, but a width is a number, as in `x:32`"));
    }
    as_variable(word)
}
