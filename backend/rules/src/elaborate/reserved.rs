//! Words that a pattern may not bind. Each is a value or a type in LLVM, so a rule that took it for
//! "any value" or "any width" would fire where its author did not mean it to.

/// In capitals too, where they would stand for any constant.
const LITERALS: [(&[&str], &str); 5] = [
    (&["undef", "poison"], "write it in small letters"),
    (&["true", "false"], "write 1 or 0"),
    (&["null", "nullptr", "none", "zeroinitializer"], "write 0"),
    (&["nan", "qnan", "snan", "inf", "infinity"], "write `nan`, `inf`, or the float's bits"),
    (&["int_min", "int_max", "uint_max"], "write `signbit`, `~signbit` or -1"),
];

const TYPES: [&str; 7] = ["half", "bfloat", "float", "double", "fp128", "ptr", "void"];

/// Why `word` cannot name a value or a constant that it does not define.
pub(super) fn as_variable(word: &str) -> Option<String> {
    let lowered = word.to_ascii_lowercase();
    let (_, advice) = LITERALS.iter().find(|(words, _)| words.contains(&&*lowered))?;
    Some(format!("`{word}` has no meaning in a rule: {advice}"))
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
