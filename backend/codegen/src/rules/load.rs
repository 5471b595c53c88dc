//! Reads rule files.

use super::elaborate::{Definitions, Draft};
use super::syntax::{self, Item, RuleText, Span};
use super::{Catalogue, Family, Phase, Rule, validate};
use lockstep_ir::Diagnostic;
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
    let (text, mut definitions) = (include_str!("prelude.rules"), Definitions::default());
    define(&mut definitions, text, 0..text.len(), true).expect("the prelude is well-formed");
    definitions
});

fn define<'t>(
    definitions: &mut Definitions<'t>,
    text: &'t str,
    span: Span,
    in_prelude: bool,
) -> Result<(), Diagnostic> {
    for item in syntax::parse(text, span)? {
        if let Item::Definition(name, definition) = item {
            definitions.insert(name, (Arc::new(definition), in_prelude));
        }
    }
    Ok(())
}

/// The prelude's definitions, and those at `spans`.
pub(super) fn definitions<'t>(
    text: &'t str,
    spans: &[Span],
) -> Result<Definitions<'t>, Diagnostic> {
    let mut definitions: Definitions<'t> = PRELUDE.clone();
    spans.iter().try_for_each(|span| define(&mut definitions, text, span.clone(), false))?;
    Ok(definitions)
}

pub(super) fn file(
    catalogue: &Catalogue,
    path: &str,
    text: &str,
    builtin: bool,
) -> Result<Vec<Rule>, Diagnostic> {
    let mut reader = Reader { path: path.into(), builtin, section: Section::default() };
    let mut definitions = definitions(text, &[])?;
    let (mut line, mut counted) = (1, 0);
    let mut rules = Vec::new();
    for item in syntax::parse(text, 0..text.len())? {
        match item {
            Item::Section(words) => reader.section = Section::named(catalogue, &words)?,
            Item::Definition(name, definition) => {
                definitions.insert(name, (Arc::new(definition), false));
            }
            Item::Rule(parsed) => {
                line += text[std::mem::replace(&mut counted, parsed.span.start)..parsed.span.start]
                    .matches('\n')
                    .count();
                rules.push(reader.rule(parsed, line, &definitions)?);
            }
        }
    }
    Ok(rules)
}

/// Where the rules being read stand.
pub(super) struct Reader {
    pub path: Arc<str>,
    pub builtin: bool,
    pub section: Section,
}

impl Reader {
    /// The rules at `span`, which starts on `line`.
    pub fn item<'t>(
        &self,
        text: &'t str,
        span: Span,
        line: usize,
        definitions: &Definitions<'t>,
    ) -> Result<Vec<Rule>, Diagnostic> {
        let rule = |item| match item {
            Item::Rule(parsed) => Some(self.rule(parsed, line, definitions)),
            _ => None,
        };
        syntax::parse(text, span)?.into_iter().filter_map(rule).collect()
    }

    fn rule<'t>(
        &self,
        parsed: RuleText<'t>,
        line: usize,
        definitions: &Definitions<'t>,
    ) -> Result<Rule, Diagnostic> {
        let Section { phase, family } = self.section;
        let draft = Draft::new(&parsed, definitions, family.map(|it| it.isa))?;
        let heading = Rule {
            name: parsed.name,
            phase,
            family: family.map(|it| it.name),
            file: self.path.clone(),
            line,
            span: parsed.span,
            builtin: self.builtin,
            per_use: parsed.per_use,
            nodes: Vec::new(),
            widths: Vec::new(),
            root: 0,
            guards: Vec::new(),
            results: Vec::new(),
        };
        validate::finish(draft, heading)
    }
}

/// What a header says of the rules below it.
#[derive(Clone, Copy)]
pub(super) struct Section {
    pub phase: Phase,
    pub family: Option<&'static Family>,
}

impl Default for Section {
    fn default() -> Section {
        Section { phase: Phase::Combine, family: None }
    }
}

impl Section {
    pub fn parse(catalogue: &Catalogue, text: &str, span: Span) -> Result<Section, Diagnostic> {
        match &syntax::parse(text, span.clone())?[..] {
            [Item::Section(words)] => Section::named(catalogue, words),
            _ => Err(Diagnostic::new(span, "expected a section's header")),
        }
    }

    fn named(catalogue: &Catalogue, words: &[(&str, Span)]) -> Result<Section, Diagnostic> {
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
            [] => Ok(Section { phase, family: None }),
            [word] => match catalogue.family(word.0) {
                None => Err(unknown(word, catalogue.families.iter().map(|it| it.name).collect())),
                family => Ok(Section { phase, family }),
            },
            [_, (_, span), ..] => Err(Diagnostic::new(span.clone(), "expected `]`")),
        }
    }
}
