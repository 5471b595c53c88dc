//! Syntax trees back to text, with no more parentheses than the parser needs. The fuzzer reads the
//! text again, to check the parser against it.

use super::syntax::{Definition, Form, Item, OPERATORS, RuleText, Tree, parse};
use lockstep_ir::Diagnostic;

/// How tightly each form binds, beyond the levels of [`OPERATORS`].
const PREFIX: usize = OPERATORS.len();
const SIZED: usize = PREFIX + 1;
const RESULT: usize = PREFIX + 2;
const CALL: usize = PREFIX + 3;
const ATOM: usize = PREFIX + 4;

/// A file of rules with one item on a line, its alternatives written out and its comments dropped.
pub fn reprint(text: &str) -> Result<String, Diagnostic> {
    Ok(parse(text)?.iter().map(|it| item(it) + "\n").collect())
}

pub(super) fn item(item: &Item<'_>) -> String {
    match item {
        Item::Section(words) => {
            format!("[{}]", Vec::from_iter(words.iter().map(|it| it.0)).join(" "))
        }
        Item::Definition(name, it) => definition(name, it),
        Item::Rule(rule @ RuleText { name, per_use, pattern, guards, .. }) => {
            let guards =
                if guards.is_empty() { String::new() } else { format!(" if {}", list(guards)) };
            let mark = if *per_use { " [per_use]" } else { "" };
            format!("{name}{mark}: {}{guards} => {}", tree(pattern, 0), replacement(rule))
        }
    }
}

pub(super) fn definition(name: &str, Definition { parameters, body }: &Definition<'_>) -> String {
    match &parameters[..] {
        [] => format!("define {name} = {}", tree(body, 0)),
        names => format!("define {name}({}) = {}", names.join(", "), tree(body, 0)),
    }
}

pub(super) fn replacement(rule: &RuleText<'_>) -> String {
    let lets = rule.lets.iter().map(|(name, value)| format!("let {name} = {}; ", tree(value, 0)));
    String::from_iter(lets) + &list(&rule.results)
}

fn list(trees: &[Tree<'_>]) -> String {
    Vec::from_iter(trees.iter().map(|it| tree(it, 0))).join(", ")
}

/// In parentheses if it binds more loosely than `least`.
pub(super) fn tree(whole: &Tree<'_>, least: usize) -> String {
    let (level, text) = match &whole.form {
        Form::Word(text) | Form::Number(text) => (ATOM, text.to_string()),
        Form::Call { name, flags, bits, arguments } => {
            let bits = bits.as_ref().map(|bits| format!("[{}]", tree(bits, 0))).unwrap_or_default();
            (
                CALL,
                format!("{}{bits}({})", [&[*name], &flags[..]].concat().join("."), list(arguments)),
            )
        }
        Form::Operator(sign, operands) => match &operands[..] {
            [left, right] => {
                let level = OPERATORS.iter().take_while(|signs| !signs.contains(sign)).count();
                (level, format!("{} {sign} {}", tree(left, level), tree(right, level + 1)))
            }
            _ => (PREFIX, format!("{sign}{}", tree(&operands[0], PREFIX))),
        },
        Form::Named(name, inner) => (PREFIX, format!("{name}@{}", tree(inner, PREFIX))),
        Form::Sized(inner, width) => {
            (SIZED, format!("{}:{}", tree(inner, RESULT), tree(width, ATOM)))
        }
        // Without parentheses it would read as a float.
        Form::Result(inner, index) if matches!(inner.form, Form::Number(_)) => {
            (RESULT, format!("({}).{index}", tree(inner, 0)))
        }
        Form::Result(inner, index) => (RESULT, format!("{}.{index}", tree(inner, CALL))),
    };
    if level < least { format!("({text})") } else { text }
}
