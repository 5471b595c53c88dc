//! A `.mir` file as YAML: its IR, and for each function a flat list in which every key appears.

use crate::Diagnostic;
use crate::diagnostic::LINE_ENDS;
use rustc_hash::FxHashSet;
use saphyr_parser::{Event, Parser, ScalarStyle};
use std::ops::Range;

type Span = Range<usize>;

/// Deeper than any of llc's keys.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct File {
    pub ir: Span,
    pub functions: Vec<Document>,
}

pub struct Document {
    pub name: String,
    pub name_span: Span,
    pub(super) body: Span,
    pub(super) fields: Vec<Field>,
}

/// A scalar, or an empty list or map.
#[derive(Default)]
pub struct Field {
    /// The keys that lead to it, such as `stack.size`.
    pub path: String,
    /// Empty for an empty list or map.
    pub value: String,
    pub span: Span,
    /// For a value that starts with `|`, the lines below that.
    block: Option<Span>,
    /// Where the innermost map that is an item of a list starts, or else the document.
    pub item: usize,
}

/// A list or a map that is being read.
#[derive(Default)]
struct Open {
    path: String,
    item: usize,
    is_map: bool,
    has_values: bool,
    keys: FxHashSet<String>,
    /// One that awaits its value.
    key: Option<String>,
}

impl File {
    pub fn read(text: &str) -> Result<File, Diagnostic> {
        // The parser would take it for the end.
        if let Some(at) = text.find('\0') {
            return Err(Diagnostic::new(at..at + 1, "unexpected character '\\0'"));
        }
        let source = without_margin_comments(text);
        // The parser counts characters. For each byte that starts none, this has how many precede it.
        let tails = source.bytes().enumerate().filter(|it| it.1 & 0xC0 == 0x80);
        let tails = Vec::from_iter(tails.enumerate().map(|(count, (at, _))| at - count));
        let offset =
            |index| text.floor_char_boundary(index + tails.partition_point(|&it| it <= index));
        let (mut file, mut names) = (File::default(), FxHashSet::default());
        let (mut fields, mut open) = (Vec::new(), Vec::<Open>::new());
        for event in Parser::new_from_str(&source) {
            let (event, span) = event.map_err(|error| {
                let at = offset(error.marker().index());
                Diagnostic::new(at..at, format!("this is not YAML: {}", error.info()))
            })?;
            let span = offset(span.start.index())..offset(span.end.index());
            let flaw = |message| Err(Diagnostic::new(span.clone(), message));
            let awaits_key = open.last().is_some_and(|it| it.is_map && it.key.is_none());
            match (event, open.last_mut()) {
                (Event::Scalar(key, _, 0, None), Some(map)) if awaits_key => {
                    // A dot would let a key pass for one that is nested.
                    map.key = Some(key.replace('.', "\\.").replace(char::is_control, " "));
                    if !map.keys.insert(key.into_owned()) {
                        return flaw("this key is given twice");
                    }
                }
                (Event::Scalar(value, style, 0, None), Some(parent)) => {
                    let is_block = style == ScalarStyle::Literal;
                    let block = is_block.then(|| block(&source, &span, &value)).transpose()?;
                    let (path, item) = (parent.next_path(), parent.item);
                    fields.push(Field { path, value: value.into_owned(), span, block, item });
                }
                (Event::Scalar(value, ScalarStyle::Literal, 0, None), None) => {
                    if !file.ir.is_empty() || !file.functions.is_empty() {
                        return flaw("only the first document may be IR");
                    }
                    file.ir = block(&source, &span, &value)?;
                }
                (Event::Scalar(value, ..), None) if value.is_empty() => {}
                (Event::Scalar(..) | Event::SequenceStart(..), None) => {
                    return flaw("expected a key such as `name:`, or `---`");
                }
                (
                    start @ (Event::MappingStart(0, None) | Event::SequenceStart(0, None)),
                    parent,
                ) if !awaits_key => {
                    let is_map = matches!(start, Event::MappingStart(..));
                    let (path, item) = parent.map_or((String::new(), span.start), |it| {
                        (it.next_path(), if is_map && !it.is_map { span.start } else { it.item })
                    });
                    open.push(Open { path, item, is_map, ..Open::default() });
                    if open.len() > MAX_DEPTH {
                        return flaw("this is nested too deeply");
                    }
                }
                (Event::MappingEnd | Event::SequenceEnd, _) => {
                    let Open { path, item, has_values, .. } = open.pop().unwrap_or_default();
                    if !has_values {
                        fields.push(Field { path, span, item, ..Field::default() });
                    }
                    if open.is_empty() {
                        let document = Document::new(item, std::mem::take(&mut fields))?;
                        if !names.insert(document.name.clone()) {
                            let message = "this function is defined twice";
                            return Err(Diagnostic::new(document.name_span, message));
                        }
                        file.functions.push(document);
                    }
                }
                (Event::StreamStart | Event::DocumentStart(_), _) => {}
                (Event::StreamEnd | Event::DocumentEnd, _) => {}
                _ => return flaw("expected a plain key, value, list or map"),
            }
        }
        Ok(file)
    }
}

/// In YAML, a comment in the first column would end a body. Every other byte stays where it is.
fn without_margin_comments(text: &str) -> String {
    let rest = text.trim_start_matches('\u{FEFF}');
    let mut source = "\n".repeat(text.len() - rest.len());
    for line in rest.split_inclusive(LINE_ENDS) {
        match line.starts_with('#') {
            true => source.extend(std::iter::repeat_n('\n', line.len())),
            false => source += line,
        }
    }
    source
}

/// The lines of a block. They are read in place, so they must be what YAML takes the value to be.
fn block(source: &str, span: &Span, value: &str) -> Result<Span, Diagnostic> {
    let written = source.get(span.clone()).unwrap_or_default();
    let (indicator, lines) = written.split_at(written.find(LINE_ENDS).unwrap_or(written.len()));
    if !lines.split_ascii_whitespace().eq(value.split_ascii_whitespace()) {
        return Err(Diagnostic::new(span.clone(), "expected `|`, with text on the next lines"));
    }
    let start = span.start + indicator.len();
    Ok(start..start + lines.trim_ascii_end().len())
}

impl Open {
    /// The path of the value that starts now.
    fn next_path(&mut self) -> String {
        self.has_values = true;
        match self.key.take() {
            Some(key) if self.path.is_empty() => key,
            Some(key) => format!("{}.{key}", self.path),
            None => self.path.clone(),
        }
    }
}

impl Document {
    fn new(start: usize, fields: Vec<Field>) -> Result<Document, Diagnostic> {
        let required = |key| {
            let missing =
                || Diagnostic::new(start..start, format!("this function has no `{key}:`"));
            single(&fields, key)?.ok_or_else(missing)
        };
        let (name, body) = (required("name")?, required("body")?);
        if name.value.is_empty() || name.value.contains('\0') || name.block.is_some() {
            return Err(name.expected("a function's name"));
        }
        let unblocked = || body.expected("`|`, with the body on the next lines");
        let body = body.block.clone().ok_or_else(unblocked)?;
        Ok(Document { name: name.value.clone(), name_span: name.span.clone(), body, fields })
    }

    /// The fields of each item of the list at `path`.
    pub(super) fn items<'f>(&'f self, path: &'f str) -> impl Iterator<Item = Item<'f>> {
        let is_inside = move |field: &Field| {
            field.path.strip_prefix(path).is_some_and(|rest| rest.starts_with('.'))
        };
        let document = self.fields.iter().find(|it| it.path == "name").map(|it| it.item);
        let runs = self.fields.chunk_by(|a, b| a.item == b.item);
        runs.filter(move |run| Some(run[0].item) != document && is_inside(&run[0])).map(Item)
    }
}

/// The value of a key that takes no list.
pub fn single<'f>(fields: &'f [Field], path: &str) -> Result<Option<&'f Field>, Diagnostic> {
    let mut found = fields.iter().filter(|it| it.path == path);
    let first = found.next();
    found.next().map_or(Ok(first), |second| Err(second.expected("only one value")))
}

impl Field {
    pub fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::new(self.span.clone(), format!("expected {what}"))
    }
}

#[derive(Clone, Copy)]
pub struct Item<'f>(pub &'f [Field]);

impl<'f> Item<'f> {
    pub fn all(self, key: &'f str) -> impl Iterator<Item = &'f Field> {
        self.0.iter().filter(move |field| field.path.rsplit('.').next() == Some(key))
    }

    pub fn has(self, key: &'f str, value: &str) -> bool {
        self.all(key).any(|it| it.value == value)
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.0[0].item..self.0[self.0.len() - 1].span.end, message)
    }

    pub fn number<T: std::str::FromStr>(self, key: &'f str) -> Result<Option<T>, Diagnostic> {
        let parse = |field: &Field| field.value.parse().map_err(|_| field.expected("a number"));
        self.all(key).next().map(parse).transpose()
    }

    /// `what` is the kind of item.
    pub fn required<T: std::str::FromStr>(self, key: &'f str, what: &str) -> Result<T, Diagnostic> {
        self.number(key)?.ok_or_else(|| self.error(format!("this {what} has no `{key}`")))
    }
}
