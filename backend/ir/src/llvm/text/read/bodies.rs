//! Reads the bodies of a file apart from the rest: side by side, and with few tokens held at a time.
//!
//! The text is cut where LLVM's printer would have put each body, and the rest is read first. A cut
//! is only a guess, but a wrong one leaves a piece that cannot be read, and then the caller reads
//! the file in one piece. So the result, and any error, is that of reading it in one piece.

use super::Reader;
use super::entities::Definition;
use crate::Diagnostic;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::{Function, Module};
use memchr::memmem::Finder;
use rayon::prelude::*;
use std::ops::Range;

/// Each thread takes this many shares, so that they finish together.
const SHARES: usize = 4;
/// From this many bytes, it pays to read bodies side by side.
const LARGE_FILE: usize = 1 << 16;

pub(super) fn read(text: &str, range: Range<usize>) -> Result<Module, Diagnostic> {
    let is_large = range.len() >= LARGE_FILE;
    let mut tokens = Cursor::new(text, range.start..range.start, "file")?;
    let mut resumptions = Vec::new();
    for piece in outside_bodies(text, range) {
        resumptions.push(tokens.end());
        tokens.extend(piece)?;
    }
    let mut reader = Reader::new(tokens)?;
    if let Some(&at) = resumptions[1..].iter().find(|&&at| !reader.closes_empty_body(at)) {
        return Err(reader.tokens.complain(at, "does not end a body"));
    }
    let definitions = reader.entities()?;
    let threads = if is_large { rayon::current_num_threads() } else { 1 };
    let shares = definitions.par_chunks(definitions.len().div_ceil(SHARES * threads).max(1));
    let mut early = match threads {
        1 => Vec::new(),
        _ => shares.flat_map_iter(|share| reader.read_apart(share)).collect(),
    }
    .into_iter();
    for definition in &definitions {
        match early.next().flatten() {
            Some(function) => reader.module.functions[definition.function] = function,
            None => reader.define_cut(definition)?,
        }
    }
    reader.finish()
}

/// All but what lies between the `{` that ends a line with `define` and the next `}` that starts one.
fn outside_bodies(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let text = &text.as_bytes()[..range.end];
    let (mut pieces, mut start, mut line) = (Vec::new(), range.start, range.start);
    let (define, closer) = (Finder::new("\ndefine "), Finder::new("\n}"));
    while let Some(found) = define.find(&text[line..]).map(|length| line + length + 1) {
        let Some(end) = memchr::memchr(b'\n', &text[found..]).map(|it| found + it) else { break };
        line = end;
        if text[end - 1] == b'{' {
            let Some(close) = closer.find(&text[end..]).map(|it| end + it + 1) else { break };
            pieces.push(start..end);
            (start, line) = (close, close);
        }
    }
    pieces.push(start..range.end);
    pieces
}

impl Reader<'_> {
    /// Braces that end a `define` are its body.
    fn closes_empty_body(&self, at: usize) -> bool {
        let starts_entity =
            self.outline.entities.binary_search_by_key(&(at + 1), |entity| entity.0).is_ok();
        self.tokens.kind_at(at - 1) == Kind::OpenBrace
            && (starts_entity || at + 1 == self.tokens.end())
    }

    /// Gives `None` for a function that has an error, or that adds to what functions share.
    fn read_apart<'s>(&'s self, share: &'s [Definition]) -> impl Iterator<Item = Option<Function>> {
        let mut copy = Reader { is_copy: true, ..self.clone() };
        share.iter().map(move |definition| {
            copy.define_cut(definition).ok()?;
            let function = &mut copy.module.functions[definition.function];
            let body = function.body.take().filter(Result::is_ok)?;
            Some(Function { body: Some(body), ..function.clone() })
        })
    }

    /// A body that was cut out is put after all other tokens while it is read.
    fn define_cut(&mut self, definition: &Definition) -> Result<(), Diagnostic> {
        let Definition { start, end, .. } = *definition;
        if self.tokens.kind_at(start + 1) != Kind::CloseBrace {
            return self.define(definition);
        }
        self.tokens.seek(start + 2);
        self.finish_entity(end)?;
        let outside = self.tokens.end();
        let result = self.tokens.add_apart(start..start + 2).and_then(|()| {
            let (start, end) = (outside + 1, self.tokens.end());
            self.outline.has_typed_pointers |= self.tokens.has_any(Kind::Star, start..end);
            self.define(&Definition { start, end, ..definition.clone() })
        });
        self.tokens.truncate(outside);
        result
    }
}
