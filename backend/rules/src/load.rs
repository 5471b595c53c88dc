//! Reads rule files.

use super::elaborate::{Definitions, Draft};
use super::syntax::{self, Item, Span};
use super::{Outline, Phase, Rule, print, validate};
use crate::opcodes::opcode_named;
use lockstep_ir::Diagnostic;
use lockstep_ir::mir::Isa;
use std::collections::BTreeSet;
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

/// Targets that differ only in byte order, and so share their rows and their rules.
#[derive(Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    /// That of any of them.
    pub isa: &'static Isa,
}

impl Family {
    /// The rows that a rule for the family `name` may use. One for all families uses none.
    pub fn isa_for(families: &[Family], name: Option<&str>) -> &'static Isa {
        let family = families.iter().find(|family| name.is_none_or(|name| name == family.name));
        family.expect("a rule's family is known").isa
    }
}

static PRELUDE: LazyLock<Definitions<'static>> = LazyLock::new(|| {
    let items = syntax::parse(include_str!("prelude.rules")).expect("the prelude is well-formed");
    let definition = |item| match item {
        Item::Definition(name, definition) => Some((name, (Arc::new(definition), true))),
        _ => None,
    };
    items.into_iter().filter_map(definition).collect()
});

/// The rules of one file, as a user's.
pub fn read(families: &[Family], path: &str, text: &str) -> Result<Vec<Rule>, Diagnostic> {
    let (file, mut definitions) = (Arc::<str>::from(path), PRELUDE.clone());
    let (mut phase, mut family) = (Phase::Combine, None::<Family>);
    let (mut line, mut counted) = (1, 0);
    let (mut rules, mut header) = (Vec::new(), String::new());
    // The definitions that change what a word of the language means, and so bear on any new guard.
    let mut hiding = BTreeSet::new();
    for item in syntax::parse(text)? {
        match item {
            Item::Section(ref words) => {
                (phase, family) = section(families, words)?;
                header = print::item(&item) + "\n";
            }
            Item::Definition(name, definition) => {
                if PRELUDE.contains_key(name) || opcode_named(name, None).is_some() {
                    hiding.insert(name);
                }
                definitions.insert(name, (Arc::new(definition), false));
            }
            Item::Rule(parsed) => {
                let passed = &text[std::mem::replace(&mut counted, parsed.span.start)..counted];
                line += passed.matches(['\n', '\r']).count() - passed.matches("\r\n").count();
                let draft = Draft::new(&parsed, &definitions, family.map(|it| it.isa))?;
                let needed = draft.expanded.union(&hiding);
                let needed =
                    needed.map(|name| print::definition(name, &definitions[name].0) + "\n");
                let empty = Rule {
                    outline: Outline::new(header.clone() + &String::from_iter(needed), &parsed),
                    warnings: draft.warnings(),
                    name: parsed.name,
                    phase,
                    family: family.map(|it| it.name),
                    file: file.clone(),
                    line,
                    span: parsed.span,
                    builtin: false,
                    per_use: parsed.per_use,
                    has_lanes: false,
                    nodes: Vec::new(),
                    widths: Vec::new(),
                    root: 0,
                    guards: Vec::new(),
                    results: Vec::new(),
                };
                rules.push(validate::finish(draft, empty)?);
            }
        }
    }
    Ok(rules)
}

/// What a header says of the rules below it.
fn section(
    families: &[Family],
    words: &[(&str, Span)],
) -> Result<(Phase, Option<Family>), Diagnostic> {
    let unknown = |(word, span): &(&str, Span), choices: Vec<&str>| {
        let message = format!("expected one of {}, found `{word}`", choices.join(", "));
        Diagnostic::new(span.clone(), message)
    };
    let Some(&(_, phase)) = SECTIONS.iter().find(|(name, _)| *name == words[0].0) else {
        return Err(unknown(&words[0], SECTIONS.iter().map(|(name, _)| *name).collect()));
    };
    match &words[1..] {
        [] => Ok((phase, None)),
        [word] => match families.iter().find(|family| family.name == word.0) {
            None => Err(unknown(word, families.iter().map(|it| it.name).collect())),
            family => Ok((phase, family.copied())),
        },
        [_, (_, span), ..] => Err(Diagnostic::new(span.clone(), "expected `]`")),
    }
}
