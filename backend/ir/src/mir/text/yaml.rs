//! The values under a document's keys, as a flat list in which every key of the text appears.

use crate::Diagnostic;
use saphyr_parser::{Event, Parser};
use std::ops::Range;

/// Deeper than any of llc's keys.
const MAX_DEPTH: usize = 16;

/// A scalar, or an empty list or map.
pub(in crate::mir) struct Field {
    /// The keys that lead to it, such as `stack.size`.
    pub path: String,
    /// Empty for an empty list or map.
    pub value: String,
    pub span: Range<usize>,
    /// Where the innermost map that is an item of a list starts, or else 0.
    pub item: usize,
}

/// A list or a map that is being read.
struct Open {
    path: String,
    item: usize,
    is_map: bool,
    is_empty: bool,
    keys: Vec<String>,
    awaits_value: bool,
}

/// Reads one key of a document, with all that is indented under it.
pub(super) fn flatten(text: &str, entry: Range<usize>) -> Result<Vec<Field>, Diagnostic> {
    let source = &text[entry.clone()];
    // The parser counts characters.
    let starts = Vec::from_iter(source.char_indices().map(|(at, _)| entry.start + at));
    let offset = |index: usize| starts.get(index).copied().unwrap_or(entry.end);
    let (mut fields, mut open) = (Vec::new(), Vec::<Open>::new());
    for event in Parser::new_from_str(source) {
        let (event, span) = event.map_err(|error| {
            let at = offset(error.marker().index());
            Diagnostic::new(at..at, format!("this is not YAML: {}", error.info()))
        })?;
        let span = offset(span.start.index())..offset(span.end.index());
        let mut field =
            |path, item, value| fields.push(Field { path, value, span: span.clone(), item });
        let awaits_key = open.last().is_some_and(|it| it.is_map && !it.awaits_value);
        match (event, open.last_mut()) {
            (Event::Scalar(key, _, 0, None), Some(map)) if awaits_key => {
                if map.keys.iter().any(|it| *it == key) {
                    return Err(Diagnostic::new(span, "this key is given twice"));
                }
                // A dot would let a key pass for one that is nested.
                map.keys.push(key.replace('.', "\\.").replace(char::is_control, " "));
                map.awaits_value = true;
            }
            (Event::Scalar(value, _, 0, None), Some(parent)) => {
                field(parent.next_path(), parent.item, value.into_owned())
            }
            (start @ (Event::MappingStart(0, None) | Event::SequenceStart(0, None)), parent)
                if !awaits_key =>
            {
                let is_map = matches!(start, Event::MappingStart(..));
                let (path, item) = parent.map_or((String::new(), 0), |it| {
                    (it.next_path(), if is_map && !it.is_map { span.start } else { it.item })
                });
                let keys = Vec::new();
                open.push(Open { path, item, is_map, is_empty: true, keys, awaits_value: false });
                if open.len() > MAX_DEPTH {
                    return Err(Diagnostic::new(span, "this is nested too deeply"));
                }
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => {
                if let Some(empty) = open.pop().filter(|it| it.is_empty) {
                    field(empty.path, empty.item, String::new());
                }
            }
            (Event::StreamStart | Event::DocumentStart(_), _) => {}
            (Event::StreamEnd | Event::DocumentEnd, _) => {}
            _ => return Err(Diagnostic::new(span, "expected a plain key, value, list or map")),
        }
    }
    Ok(fields)
}

impl Open {
    /// The path of the value that starts now.
    fn next_path(&mut self) -> String {
        (self.is_empty, self.awaits_value) = (false, false);
        match self.keys.last() {
            Some(key) if self.path.is_empty() => key.clone(),
            Some(key) => format!("{}.{key}", self.path),
            None => self.path.clone(),
        }
    }
}

/// The fields of each item of the list at `path`.
pub(in crate::mir) fn items<'f>(
    fields: &'f [Field],
    path: &'f str,
) -> impl Iterator<Item = Item<'f>> {
    let is_inside = move |field: &Field| {
        field.path.strip_prefix(path).is_some_and(|rest| rest.starts_with('.'))
    };
    let runs = fields.chunk_by(|a, b| a.item == b.item);
    runs.filter(move |run| run[0].item > 0 && is_inside(&run[0])).map(Item)
}

#[derive(Clone, Copy)]
pub(in crate::mir) struct Item<'f>(pub &'f [Field]);

impl<'f> Item<'f> {
    pub fn all(self, key: &'f str) -> impl Iterator<Item = &'f Field> {
        self.0.iter().filter(move |field| field.path.rsplit('.').next() == Some(key))
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.0[0].item..self.0[self.0.len() - 1].span.end, message)
    }

    pub fn number<T: std::str::FromStr>(self, key: &'f str) -> Result<Option<T>, Diagnostic> {
        let parse = |field: &Field| {
            let flaw = |_| Diagnostic::new(field.span.clone(), "expected a number");
            field.value.parse().map_err(flaw)
        };
        self.all(key).next().map(parse).transpose()
    }

    /// `what` is the kind of item.
    pub fn required<T: std::str::FromStr>(self, key: &'f str, what: &str) -> Result<T, Diagnostic> {
        self.number(key)?.ok_or_else(|| self.error(format!("this {what} has no `{key}`")))
    }
}
