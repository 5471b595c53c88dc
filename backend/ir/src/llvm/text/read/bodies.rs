//! Reads the bodies of a file apart from the rest: side by side, and with few tokens held at a time.
//!
//! The text is cut where LLVM's printer would have put each body, and the rest is read first. A cut
//! is only a guess, but a wrong one leaves a piece that cannot be read, and then the caller reads
//! the file in one piece. So the result, and any error, is that of reading it in one piece.

use super::Reader;
use super::entities::Definition;
use crate::Diagnostic;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::{FuncId, Function, Module};
use cranelift_entity::SecondaryMap;
use memchr::memmem::Finder;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// From this many bytes, it pays to read bodies side by side.
const LARGE_FILE: usize = 1 << 16;

/// Calls `then` on each function just after its body is read, perhaps in a copy of the module, and
/// gives what that made of each.
pub(super) fn read<T: Send>(
    text: &str,
    range: Range<usize>,
    then: &(impl Fn(&mut Module, FuncId) -> T + Sync),
) -> Result<(Module, Vec<(FuncId, T)>), Diagnostic> {
    let threads = if range.len() >= LARGE_FILE { rayon::current_num_threads() } else { 1 };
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
    let (mut made, mut is_read) = (Vec::new(), SecondaryMap::<FuncId, bool>::new());
    for (id, function, result) in reader.read_apart(&definitions, threads, then) {
        (reader.module.functions[id], is_read[id]) = (function, true);
        made.push((id, result));
    }
    for definition in definitions.iter().filter(|it| !is_read[it.function]) {
        reader.define_cut(definition)?;
        made.push((definition.function, then(&mut reader.module, definition.function)));
    }
    Ok((reader.finish()?, made))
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

    /// Leaves out each function that has an error, or that adds to what functions share. The
    /// longest start first, so that no thread is left alone with one.
    fn read_apart<T: Send>(
        &self,
        definitions: &[Definition],
        threads: usize,
        then: &(impl Fn(&mut Module, FuncId) -> T + Sync),
    ) -> Vec<(FuncId, Function, T)> {
        let threads = threads.min(definitions.len());
        if threads < 2 {
            return Vec::new();
        }
        let (mut order, taken) = (Vec::from_iter(definitions), AtomicUsize::new(0));
        order.sort_by_key(|it| Reverse(self.tokens.bytes_between(it.start, it.start + 1)));
        let work = |_| {
            let (mut copy, mut done) = (None, Vec::new());
            while let Some(definition) = order.get(taken.fetch_add(1, Ordering::Relaxed)) {
                let copy = copy.get_or_insert_with(|| Reader { is_copy: true, ..self.clone() });
                let id = definition.function;
                if copy.define_cut(definition).is_ok()
                    && matches!(copy.module.functions[id].body, Some(Ok(_)))
                {
                    let result = then(&mut copy.module, id);
                    let function = &mut copy.module.functions[id];
                    done.push((
                        id,
                        Function { body: function.body.take(), ..function.clone() },
                        result,
                    ));
                }
            }
            done
        };
        (0..threads).into_par_iter().with_max_len(1).flat_map_iter(work).collect()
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
