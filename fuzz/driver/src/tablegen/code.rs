//! The C++ guards that are understood: a `return` of tests joined by `&&`, each of a known form.

use lockstep_ir::Predicate;

#[derive(Clone, PartialEq)]
pub(super) enum Test {
    /// It has no bearing on any value.
    Nothing,
    OneUse(String),
    NotPointer(String),
    NotPoison(String),
    NotUndefOrPoison(String),
    NotNan(String),
    /// The operand is this number, as our language writes it.
    Literal(String, String),
    /// A predicate, `==` or `!=`, and its name.
    Predicate(String, &'static str, &'static str),
    SameType(String, String),
    Unknown(String),
}

/// A test of the operand with this name.
type Fact = fn(String) -> Test;

pub(super) fn tests(code: &str) -> Vec<Test> {
    let statement = code.trim().strip_prefix("return").and_then(|it| it.strip_suffix(';'));
    match statement.filter(|it| !it.contains([';', '"', '\'', '/']) || has_only_names(it)) {
        Some(expression) => conjuncts(expression).into_iter().map(test).collect(),
        None => vec![unknown(code)],
    }
}

/// Whether its only odd signs are the apostrophes of names that were made up.
fn has_only_names(expression: &str) -> bool {
    let mut outside = expression.split("${").map(|it| it.split_once('}').map_or(it, |it| it.1));
    !expression.contains([';', '"', '/']) && outside.all(|it| !it.contains('\''))
}

fn unknown(code: &str) -> Test {
    let words = Vec::from_iter(code.split_whitespace()).join(" ");
    let short = words.char_indices().nth(80).map(|(end, _)| format!("{}...", &words[..end]));
    Test::Unknown(short.unwrap_or(words))
}

/// The characters that no bracket encloses, each with its place.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    text.char_indices().filter(move |&(_, it)| {
        let before = depth;
        depth += i32::from("({[".contains(it)) - i32::from(")}]".contains(it));
        before == 0 && depth == 0
    })
}

fn conjuncts(expression: &str) -> Vec<&str> {
    let (mut found, mut pending) = (Vec::new(), vec![expression]);
    while let Some(text) = pending.pop().map(str::trim) {
        let signs = Vec::from_iter(outermost(text));
        let and = signs.iter().find(|(at, _)| text[*at..].starts_with("&&"));
        match (and, text.strip_prefix('(').and_then(|it| it.strip_suffix(')'))) {
            // These bind more loosely than `&&`.
            _ if signs.iter().any(|(_, it)| "|?,".contains(*it)) => found.push(text),
            (Some(&(at, _)), _) => pending.extend([&text[at + 2..], &text[..at]]),
            (None, Some(inner)) if signs.is_empty() && is_balanced(inner) => pending.push(inner),
            _ => found.push(text),
        }
    }
    found
}

fn is_balanced(text: &str) -> bool {
    let step =
        |depth: u32, it: char| (depth + u32::from(it == '(')).checked_sub((it == ')').into());
    text.chars().try_fold(0, step) == Some(0)
}

/// What stands in `text` at each `@` of `form`: a name or a number.
fn holes<const N: usize>(form: &str, text: &str) -> Option<[String; N]> {
    let mut pieces = form.split('@');
    let (mut rest, mut found) = (text.strip_prefix(pieces.next()?)?, Vec::new());
    for piece in pieces {
        let is_part = |it: char| it.is_ascii_alphanumeric() || "_'.-".contains(it);
        let (hole, after) = rest.split_at(rest.find(|it| !is_part(it)).unwrap_or(rest.len()));
        found.push(hole.to_owned());
        rest = after.strip_prefix(piece).filter(|_| !hole.is_empty())?;
    }
    found.try_into().ok().filter(|_| rest.is_empty())
}

fn test(code: &str) -> Test {
    let text = String::from_iter(code.split_whitespace());
    let one = |form: &str| holes(form, &text).map(|[name]| name);
    let legality = text.strip_prefix("Helper.isLegalOrBeforeLegalizer(");
    if text == "true" || legality.and_then(|it| it.strip_suffix(')')).is_some_and(is_balanced) {
        return Test::Nothing;
    }
    let facts: [(&str, Fact); 6] = [
        ("!MRI.getType(${@}.getReg()).getScalarType().isPointer()", Test::NotPointer),
        ("MRI.hasOneNonDBGUse(${@}.getReg())", Test::OneUse),
        ("MRI.hasOneUse(${@}.getReg())", Test::OneUse),
        ("isGuaranteedNotToBePoison(${@}.getReg(),MRI)", Test::NotPoison),
        ("isGuaranteedNotToBeUndefOrPoison(${@}.getReg(),MRI)", Test::NotUndefOrPoison),
        ("isKnownNeverNaN(${@}.getReg(),MRI)", Test::NotNan),
    ];
    let types = holes("MRI.getType(${@}.getReg())==MRI.getType(${@}.getReg())", &text);
    (facts.iter().find_map(|(form, test)| one(form).map(test)))
        .or_else(|| types.map(|[a, b]| Test::SameType(a, b)))
        .or_else(|| float(&text))
        .or_else(|| ["==", "!="].into_iter().find_map(|sign| predicate(&text, sign)))
        .unwrap_or_else(|| unknown(code))
}

/// LLVM rounds a `double` to the operand's type. Only numbers that every type holds are taken.
fn float(text: &str) -> Option<Test> {
    let [name, digits] = holes("Helper.matchConstantFPOp(${@},@)", text)?;
    let value: f64 = digits.parse().ok().filter(|_| digits.contains('.'))?;
    let is_exact = value.abs() <= 64.0 && (16.0 * value).fract() == 0.0;
    is_exact.then(|| Test::Literal(name, format!("{value:?}")))
}

fn predicate(text: &str, sign: &'static str) -> Option<Test> {
    let [name, value] = holes(&format!("${{@}}.getPredicate(){sign}CmpInst::ICMP_@"), text)?;
    let found = Predicate::ALL.into_iter().find(|it| it.name().to_uppercase() == value)?;
    Some(Test::Predicate(name, sign, found.name()))
}
