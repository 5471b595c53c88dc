//! The outline of a `.mir` file: its documents, and of each the name, the body and the other keys.

use super::STAGES;
use super::yaml::{Field, Item, flatten, items};
use crate::Diagnostic;
use crate::diagnostic::LINE_ENDS;
use crate::llvm::text::keywords::meaning;
use crate::mir::{SlotData, Stage};
use crate::source::span_of;
use std::ops::Range;
use std::sync::Arc;

type Span = Range<usize>;

pub(in crate::mir) struct File {
    pub ir: Span,
    pub functions: Vec<Document>,
}

#[derive(Default)]
pub(in crate::mir) struct Document {
    /// Each key, and all the text up to the next one.
    entries: Vec<(Span, Span)>,
}

pub(in crate::mir) struct Header {
    pub name: Arc<str>,
    pub name_span: Span,
    /// `None` leaves it to the body to show whether calls are lowered.
    pub stage: Option<Stage>,
    /// Each with the number that the text gives it.
    pub slots: Vec<(u32, SlotData)>,
    pub returns_twice: Vec<Arc<str>>,
    pub body: Span,
    /// All but the name and the body. Each reader must decide on every one.
    pub fields: Vec<Field>,
}

/// The lines in `span`, without their line ends and trailing space.
pub(in crate::mir) fn lines(text: &str, span: Span) -> impl Iterator<Item = Span> {
    text[span].split(LINE_ENDS).map(|line| span_of(text, line.trim_end()))
}

fn error(text: &str, part: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(span_of(text, part), message)
}

fn without_comment(value: &str) -> &str {
    value.split('#').next().unwrap_or_default().trim()
}

impl File {
    pub fn split(text: &str) -> Result<File, Diagnostic> {
        let start = text.len() - text.trim_start_matches('\u{FEFF}').len();
        let mut file = File { ir: 0..0, functions: Vec::new() };
        let mut document = Document::default();
        let mut in_ir = false;
        for span in lines(text, start..text.len()) {
            let line = &text[span.clone()];
            if line.is_empty() || line.starts_with('#') && !in_ir {
                continue;
            }
            if let Some(rest) = line.strip_prefix("---").or(line.strip_prefix("...")) {
                file.finish(&mut document);
                in_ir = match without_comment(rest) {
                    "" => false,
                    "|" if file.ir.is_empty() && file.functions.is_empty() => true,
                    "|" => return Err(Diagnostic::new(span, "only the first document may be IR")),
                    junk => return Err(error(text, junk, "expected `|` or the end of the line")),
                };
                if in_ir {
                    file.ir = span.end..span.end;
                }
            } else if !in_ir {
                document.add_line(text, line)?;
            } else if !line.starts_with('#') {
                file.ir.end = span.end;
            }
        }
        file.finish(&mut document);
        Ok(file)
    }

    fn finish(&mut self, document: &mut Document) {
        if !document.entries.is_empty() {
            self.functions.push(std::mem::take(document));
        }
    }
}

impl Document {
    fn add_line(&mut self, text: &str, line: &str) -> Result<(), Diagnostic> {
        let is_key = |key: &str| {
            !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        match (line.split_once(':'), self.entries.last_mut()) {
            (Some((key, value)), _) if is_key(key) => {
                self.entries.push((span_of(text, key), span_of(text, value)));
            }
            (_, Some((_, value))) if line.starts_with([' ', '\t', '-']) => {
                value.end = span_of(text, line).end;
            }
            _ if line.trim_start().starts_with('#') => {}
            _ => return Err(error(text, line, "expected a key such as `name:`, or `---`")),
        }
        Ok(())
    }

    fn value<'t>(&self, text: &'t str, key: &str) -> Result<Option<&'t str>, Diagnostic> {
        let mut found = self.entries.iter().filter(|(span, _)| text[span.clone()] == *key);
        match (found.next(), found.next()) {
            (_, Some((again, _))) => Err(Diagnostic::new(again.clone(), "this key is given twice")),
            (entry, None) => Ok(entry.map(|(_, value)| text[value.clone()].trim())),
        }
    }

    fn required<'t>(&self, text: &'t str, key: &str) -> Result<&'t str, Diagnostic> {
        let message = || format!("this function has no `{key}:`");
        self.value(text, key)?.ok_or_else(|| Diagnostic::new(self.entries[0].0.clone(), message()))
    }

    pub fn header(&self, text: &str) -> Result<Header, Diagnostic> {
        let written = self.required(text, "name")?;
        let name = scalar(written).filter(|name| !name.is_empty() && !name.contains('\0'));
        let name = name.ok_or_else(|| error(text, written, "expected a function's name"))?;
        let body = self.required(text, "body")?;
        let (indicator, body) = body.split_at(body.find(LINE_ENDS).unwrap_or(body.len()));
        if !matches!(without_comment(indicator), "|" | "|-" | "|+") {
            return Err(error(text, indicator, "expected `|`, with the body on the next lines"));
        }
        let mut fields = Vec::new();
        for (key, value) in &self.entries {
            self.value(text, &text[key.clone()])?;
            if !matches!(&text[key.clone()], "name" | "body") {
                fields.extend(flatten(text, key.start..value.end)?);
            }
        }
        let callees = fields.iter().filter(|it| it.path == "returnsTwice" && !it.value.is_empty());
        Ok(Header {
            name: name.into(),
            name_span: span_of(text, written),
            stage: self.stage(text)?,
            slots: slots(&fields)?,
            returns_twice: callees.map(|it| Arc::from(&*it.value)).collect(),
            body: span_of(text, body),
            fields,
        })
    }

    /// Whether the body has the instruction that each function of ours starts with.
    pub fn has_entry(&self, text: &str) -> bool {
        let body = self.value(text, "body").ok().flatten().unwrap_or_default();
        body.split(LINE_ENDS).any(|line| {
            let code = line.split([';', '#']).next().unwrap_or_default();
            code.rsplit('=').next().and_then(|it| it.split_whitespace().next()) == Some("ENTRY")
        })
    }

    fn stage(&self, text: &str) -> Result<Option<Stage>, Diagnostic> {
        if let Some(name) = self.value(text, "stage")? {
            let message = "expected `translated`, `generic`, `legalized`, `plain` or `selected`";
            let stage = meaning(&STAGES, without_comment(name));
            return stage.map(Some).ok_or_else(|| error(text, name, message));
        }
        for (key, stage) in [("selected", Stage::Selected), ("legalized", Stage::Legalized)] {
            match self.value(text, key)?.map(without_comment) {
                Some("true") => return Ok(Some(stage)),
                Some("false") | None => {}
                Some(other) => return Err(error(text, other, "expected `true` or `false`")),
            }
        }
        Ok(None)
    }
}

/// A plain or quoted scalar on one line.
fn scalar(written: &str) -> Option<String> {
    let Some(quote) = written.chars().next().filter(|first| "'\"".contains(*first)) else {
        return Some(without_comment(written).to_owned()).filter(|name| !name.contains(LINE_ENDS));
    };
    let mut rest = written[1..].chars();
    let mut value = String::new();
    loop {
        value.push(match (rest.next()?, quote) {
            ('\'', '\'') if rest.as_str().starts_with('\'') => rest.next()?,
            ('\\', '"') => escape(&mut rest)?,
            (end, _) if end == quote => {
                return without_comment(rest.as_str()).is_empty().then_some(value);
            }
            (other, _) => other,
        });
    }
}

fn escape(rest: &mut std::str::Chars) -> Option<char> {
    let digits = match rest.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        'n' => return Some('\n'),
        't' => return Some('\t'),
        other => return Some(other),
    };
    char::from_u32(u32::from_str_radix(&rest.take(digits).collect::<String>(), 16).ok()?)
}

fn slots(fields: &[Field]) -> Result<Vec<(u32, SlotData)>, Diagnostic> {
    let mut numbers = rustc_hash::FxHashSet::default();
    let read = |item: Item| {
        let number = item.required("id", "stack object")?;
        if !numbers.insert(number) {
            return Err(item.error("this stack object is defined twice"));
        }
        let size = match item.all("type").any(|it| it.value == "variable-sized") {
            true => item.number("size")?.unwrap_or(0),
            false => item.required("size", "stack object")?,
        };
        let align = item.number("alignment")?.unwrap_or(1);
        Ok((number, SlotData { size, align, incoming: item.number("incoming")? }))
    };
    items(fields, "stack").map(read).collect()
}
