//! Reads rule files, and derives the rules that a target's table implies.

use super::elaborate::{Definitions, Draft};
use super::syntax::{self, Item, Span};
use super::{Phase, Rule, validate};
use crate::{Target, combine, legalize};
use lockstep_ir::Diagnostic;
use lockstep_ir::mir::{Instr, OperandKind};
use std::sync::{Arc, LazyLock};

const SECTIONS: [(&str, Phase); 8] = [
    ("combine", Phase::Combine),
    ("combine_early", Phase::CombineEarly),
    ("combine_late", Phase::CombineLate),
    ("combine_plain", Phase::CombinePlain),
    ("artifact", Phase::Artifact),
    ("lower", Phase::Lower),
    ("select", Phase::Select),
    ("peephole", Phase::Peephole),
];

static PRELUDE: LazyLock<Definitions<'static>> = LazyLock::new(|| {
    let items = syntax::parse(include_str!("prelude.rules")).expect("the prelude is well-formed");
    items
        .into_iter()
        .filter_map(|item| {
            if let Item::Definition(name, body) = item { Some((name, (body, true))) } else { None }
        })
        .collect()
});

/// A target's own rules come first, so that they can override the shared ones.
pub(super) fn builtin() -> Vec<Rule> {
    let read = |path: &str, text: &str| {
        file(path, text, true).unwrap_or_else(|error| panic!("{}", error.render(path, text)))
    };
    let mut rules = Vec::new();
    for target in Target::families() {
        rules.extend(read(&format!("{}/derived", target.family()), &derived(target)));
        rules.extend(target.rule_files.iter().flat_map(|(path, text)| read(path, text)));
    }
    rules.extend(
        legalize::RULE_FILES
            .iter()
            .chain(combine::RULE_FILES)
            .flat_map(|(path, text)| read(path, text)),
    );
    rules
}

/// One rule for each pair of a register form and an immediate form.
fn derived(target: &Target) -> String {
    let rule = |instr: &Instr| {
        let operand = |(index, kind): (usize, &OperandKind)| {
            let constant =
                index == 1 || matches!(kind, OperandKind::Imm(..) | OperandKind::Named(_));
            format!("{}{index}", if constant { "C" } else { "x" })
        };
        let operands =
            instr.operands.iter().enumerate().map(operand).collect::<Vec<_>>().join(", ");
        let (family, from, to) = (target.family(), instr.name, instr.immediate_form?);
        Some(format!(
            "{family}-{}-immediate: {from}({operands}) => {to}({operands})\n",
            from.to_lowercase()
        ))
    };
    format!(
        "[select {}]\n{}",
        target.family(),
        target.isa().instrs.iter().filter_map(rule).collect::<String>()
    )
}

pub(super) fn file(path: &str, text: &str, builtin: bool) -> Result<Vec<Rule>, Diagnostic> {
    let file: Arc<str> = path.into();
    let mut definitions: Definitions<'_> = PRELUDE.clone();
    let (mut phase, mut target) = (Phase::Combine, None);
    let (mut line, mut counted) = (1, 0);
    let mut rules = Vec::new();
    for item in syntax::parse(text)? {
        match item {
            Item::Section(words) => (phase, target) = section(&words)?,
            Item::Definition(name, definition) => {
                drop(definitions.insert(name, (definition, false)))
            }
            Item::Rule(parsed) => {
                line += text[std::mem::replace(&mut counted, parsed.span.start)..parsed.span.start]
                    .matches('\n')
                    .count();
                let draft = Draft::new(&parsed, &definitions, target.map(Target::isa))?;
                let heading = Rule {
                    name: parsed.name,
                    phase,
                    family: target.map(Target::family),
                    file: file.clone(),
                    line,
                    span: parsed.span,
                    builtin,
                    nodes: Vec::new(),
                    widths: Vec::new(),
                    root: 0,
                    guards: Vec::new(),
                    results: Vec::new(),
                };
                rules.push(validate::finish(draft, heading)?);
            }
        }
    }
    Ok(rules)
}

fn section(words: &[(&str, Span)]) -> Result<(Phase, Option<&'static Target>), Diagnostic> {
    let unknown = |(word, span): &(&str, Span), choices: Vec<&str>| {
        Diagnostic::new(
            span.clone(),
            format!("expected one of {}, found `{word}`", choices.join(", ")),
        )
    };
    let phase = SECTIONS.iter().find(|(name, _)| *name == words[0].0);
    let phase = phase
        .ok_or_else(|| unknown(&words[0], SECTIONS.iter().map(|(name, _)| *name).collect()))?
        .1;
    match &words[1..] {
        [] => Ok((phase, None)),
        [word] => match Target::families().find(|target| target.family() == word.0) {
            None => Err(unknown(word, Target::families().map(Target::family).collect())),
            target => Ok((phase, target)),
        },
        [_, (_, span), ..] => Err(Diagnostic::new(span.clone(), "expected `]`")),
    }
}
