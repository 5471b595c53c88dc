//! Learns where a built-in rule may apply from a glance at its text, which is much faster than
//! reading it. Where the text is not plain enough, it learns nothing.

use crate::keys::opcode_named;
use lockstep_ir::mir::{Isa, Opcode};

/// The opcodes that `pattern` may have at its root: those of `opcode(`, of `{opcode, ...}(` and of
/// `{pattern, ...}`, named or not.
pub(super) fn roots(pattern: &str, isa: Option<&'static Isa>) -> Option<Vec<Opcode>> {
    let pattern = unnamed(pattern);
    let Some(list) = pattern.strip_prefix('{') else {
        return Some(vec![opcode_named(&pattern[..pattern.find(['(', '[', '.'])?], isa)?]);
    };
    let alternative = |text: &str| match opcode_named(text.trim(), isa) {
        Some(opcode) => Some(vec![opcode]),
        None => roots(text, isa),
    };
    Some(members(list).map(alternative).collect::<Option<Vec<_>>>()?.concat())
}

/// Opcodes of which one must define an operand of the root.
pub(super) fn feeders(pattern: &str, isa: Option<&'static Isa>) -> Option<Vec<Opcode>> {
    let (head, operands) = unnamed(pattern).split_once('(')?;
    (head.contains('{') == head.contains('}')).then_some(())?;
    // What is built of constants alone is a constant, though it is spelt like an instruction.
    let has_value = |operand: &&str| {
        let words = operand.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.into_iter().any(|word| word.len() == 1 && word.starts_with(char::is_lowercase))
    };
    members(operands).filter(has_value).find_map(|operand| roots(operand, isa))
}

fn unnamed(pattern: &str) -> &str {
    let pattern = pattern.trim_start();
    let rest = pattern.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
    rest.strip_prefix('@').unwrap_or(pattern)
}

/// What stands between the commas of a list that has been opened, up to its closing bracket.
fn members(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(list);
    std::iter::from_fn(move || {
        let (text, mut depth) = (rest.take()?, 0);
        let end = text.bytes().position(|byte| {
            depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
            depth < 0 || depth == 0 && byte == b','
        })?;
        rest = text[end..].strip_prefix(',');
        Some(&text[..end])
    })
}
