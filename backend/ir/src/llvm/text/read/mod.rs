//! The reader of LLVM IR, from version 14 on.
//!
//! It outlines the file, so that every global name is known, then reads everything but function
//! bodies, and then the bodies. What it returns has passed [`crate::llvm::check`].
//!
//! A feature that we lack stops only the function or variable that uses it. The rest of that
//! entity is checked for balanced brackets and for nothing else.

mod aliases;
mod annotations;
mod assembly;
mod atomics;
mod attributes;
mod bfloat;
mod bitwise;
mod bodies;
mod body;
mod bytes;
mod calls;
mod constants;
mod constrained;
mod entities;
mod exceptions;
mod expand;
mod expr;
mod flags;
mod instructions;
mod intrinsics;
mod labels;
mod locals;
mod math;
mod metadata;
mod neon;
mod outline;
mod special;
mod types;
mod vectors;

pub use intrinsics::without_types;
pub use neon::aarch64_intrinsics;

use super::lexer::{Cursor, Kind};
use super::name::{Name, unescape};
use crate::llvm::{AliasTag, Annotation, Body, Constant, FuncId, Global, Module, Signature};
use crate::{Diagnostic, Unsupported};
use cranelift_entity::SecondaryMap;
use outline::Outline;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// How deep types and constants may nest. All later recursion on them relies on it.
const MAX_DEPTH: u32 = 128;

/// Below this many bytes, a file is read in one piece.
const SMALL_FILE: usize = 1 << 12;

/// Reads and checks a module.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    parse_range(text, 0..text.len())
}

/// As [`parse`], but it hands each definition to `take` and then empties its body, so that few are
/// in memory at a time. `take` sees every symbol that the function names, and no other body. It may
/// be called before an error is found, and twice. The results are in the order of the definitions.
pub fn parse_each<T: Send>(
    text: &str,
    take: impl Fn(&Module, FuncId) -> T + Sync,
) -> Result<(Module, Vec<T>), Diagnostic> {
    let take_and_empty = |module: &mut Module, id: FuncId| {
        let made = take(module, id);
        module.functions[id].body.iter_mut().flatten().for_each(|body| *body = Body::default());
        made
    };
    let (mut module, made) = parse_then(text, 0..text.len(), &take_and_empty)?;
    let (mut made, all) = (FxHashMap::from_iter(made), Vec::from_iter(module.definitions()));
    let result = |id| made.remove(&id).unwrap_or_else(|| take_and_empty(&mut module, id));
    let results = all.into_iter().map(result).collect();
    Ok((module, results))
}

/// Reads a module that is part of a larger file.
pub(crate) fn parse_range(text: &str, range: Range<usize>) -> Result<Module, Diagnostic> {
    Ok(parse_then(text, range, &|_, _| ())?.0)
}

/// `then` is called on the functions that are read apart, which may be none.
fn parse_then<T: Send>(
    text: &str,
    range: Range<usize>,
    then: &(impl Fn(&mut Module, FuncId) -> T + Sync),
) -> Result<(Module, Vec<(FuncId, T)>), Diagnostic> {
    if range.len() >= SMALL_FILE
        && let Ok(read) = bodies::read(text, range.clone(), then)
    {
        return Ok(read);
    }
    let mut reader = Reader::new(Cursor::new(text, range, "file")?)?;
    reader.entities()?.iter().try_for_each(|definition| reader.define(definition))?;
    Ok((reader.finish()?, Vec::new()))
}

enum Stop {
    Invalid(Box<Diagnostic>),
    Unsupported(Unsupported),
}

impl From<Diagnostic> for Stop {
    #[cold]
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Invalid(diagnostic.into())
    }
}

type Read<T> = Result<T, Stop>;

fn unsupported<T>(feature: impl Into<String>) -> Read<T> {
    Err(Stop::Unsupported(Unsupported::new(feature)))
}

/// Puts the error that ends reading outside, and the one that does not inside.
fn separate<T>(result: Read<T>) -> Result<Result<T, Unsupported>, Diagnostic> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Unsupported(feature)) => Ok(Err(feature)),
        Err(Stop::Invalid(diagnostic)) => Err(*diagnostic),
    }
}

#[derive(Clone)]
struct Reader<'a> {
    tokens: Cursor<'a>,
    outline: Outline<'a>,
    module: Module,
    /// The named types read so far. `None` marks one that is being read.
    types: FxHashMap<Name<'a>, Option<Result<types::Measured, Unsupported>>>,
    /// What each attribute group read so far says, and its unmodelled promises.
    groups: FxHashMap<&'a str, Result<(attributes::Traits, Vec<&'a str>), Unsupported>>,
    headers: SecondaryMap<FuncId, Header<'a>>,
    /// By position, what each alias read so far stands for. `None` marks one that is being read.
    aliases: FxHashMap<usize, Option<Result<Constant, Unsupported>>>,
    /// The position of each of the module's aliases.
    alias_positions: Vec<usize>,
    /// The library routines that we have declared for intrinsics.
    routines: FxHashMap<String, Global>,
    block_numbers: SecondaryMap<FuncId, labels::BlockNumbers<'a>>,
    /// The unmodelled promises of the function being read.
    unmodelled: Vec<&'a str>,
    /// Those of the instruction being read, and by its position that of each node of `!tbaa`.
    annotations: Vec<Annotation>,
    alias_tags: FxHashMap<usize, Option<AliasTag>>,
    depth: u32,
    /// Whether the type being read is only what a typed pointer points to.
    in_pointee: bool,
    /// Whether a byte type has been read since this was last cleared.
    has_bytes: bool,
    /// A copy reads bodies on another thread, and must leave what functions share as it is.
    is_copy: bool,
}

/// What a function's first line means for its callers, besides its signature.
#[derive(Clone, Default)]
struct Header<'a> {
    unsupported: Option<Unsupported>,
    unmodelled: Vec<&'a str>,
    /// The first few signatures that its calls have. They are large, so calls share them.
    calls: Vec<Arc<Signature>>,
}

fn note<'a>(promises: &mut Vec<&'a str>, promise: &'a str) {
    // The latest is the likeliest to come again.
    if !promises.iter().rev().any(|&known| known == promise) {
        promises.push(promise);
    }
}

impl<'a> Reader<'a> {
    fn new(tokens: Cursor<'a>) -> Result<Reader<'a>, Diagnostic> {
        let (outline, module) = Outline::new(&tokens)?;
        Ok(Reader {
            tokens,
            outline,
            module,
            types: FxHashMap::default(),
            groups: FxHashMap::default(),
            headers: SecondaryMap::new(),
            aliases: FxHashMap::default(),
            alias_positions: Vec::new(),
            routines: FxHashMap::default(),
            block_numbers: SecondaryMap::new(),
            unmodelled: Vec::new(),
            annotations: Vec::new(),
            alias_tags: FxHashMap::default(),
            depth: 0,
            in_pointee: false,
            has_bytes: false,
            is_copy: false,
        })
    }

    fn finish(mut self) -> Result<Module, Diagnostic> {
        self.check_late_block_addresses()?;
        self.check_aliases()?;
        Ok(self.module)
    }

    /// Goes before a change to what functions share. In a copy it ends the function, which the
    /// original then reads in its turn.
    fn change_shared(&self) -> Read<()> {
        if self.is_copy { unsupported("a change by a copy of the reader") } else { Ok(()) }
    }

    fn note_unmodelled(&mut self, promise: &'a str) {
        note(&mut self.unmodelled, promise);
    }

    /// Reads something that may contain its own kind.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.too_deep(self.tokens.position()));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&self, at: usize) -> Stop {
        self.tokens.error_at(at, format!("nesting is over the limit of {MAX_DEPTH} levels")).into()
    }

    /// Reads something at another place in the file, and comes back.
    fn elsewhere<T>(&mut self, position: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.tokens.position();
        self.tokens.seek(position);
        let result = read(self);
        self.tokens.seek(here);
        result
    }

    /// Items between commas, after the opening bracket and up to and with `closer`.
    fn list<T>(
        &mut self,
        closer: Kind,
        mut item: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        let mut items = Vec::new();
        while self.tokens.next_item(items.is_empty(), closer)? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        self.tokens.expect(Kind::OpenParen)?;
        let value = read(self)?;
        self.tokens.expect(Kind::CloseParen)?;
        Ok(value)
    }

    fn string(&mut self) -> Result<String, Diagnostic> {
        let at = self.tokens.expect(Kind::String)?;
        String::from_utf8(unescape(self.tokens.text_at(at)))
            .map_err(|_| self.tokens.complain(at, "is not UTF-8"))
    }

    /// Passes the tokens before the position `end`, and gives them with the spaces that LLVM prints.
    fn spelling_up_to(&mut self, end: usize) -> String {
        let mut text = String::new();
        while self.tokens.position() < end {
            let is_tight = matches!(
                self.tokens.kind(),
                Kind::Comma | Kind::Colon | Kind::CloseParen | Kind::CloseBrace
            );
            if !is_tight && !text.is_empty() && !text.ends_with(['(', '{']) {
                text.push(' ');
            }
            text += self.tokens.text();
            self.tokens.advance();
        }
        text
    }

    /// What is in the parentheses that come next, if any do.
    fn arguments(&mut self) -> Read<String> {
        let open = self.tokens.position();
        if self.tokens.kind() != Kind::OpenParen {
            return Ok(String::new());
        }
        self.tokens.skip()?;
        let close = self.tokens.position() - 1;
        Ok(self.elsewhere(open + 1, |this| this.spelling_up_to(close)))
    }

    /// Passes a token or a group of the entity that ends at `end`.
    fn skip_within(&mut self, end: usize) -> Result<(), Diagnostic> {
        let at = self.tokens.position();
        self.tokens.skip()?;
        if self.tokens.position() > end {
            return Err(self.tokens.complain(at, "is never closed"));
        }
        Ok(())
    }

    /// Passes a whole entity, but not a function after it whose `define` is misspelt.
    fn skip_entity(&mut self, start: usize, end: usize) -> Result<(), Diagnostic> {
        self.tokens.seek(start);
        let mut awaits_name = matches!(self.tokens.text(), "define" | "declare");
        while self.tokens.position() < end {
            let is_function =
                (self.tokens.kind(), self.tokens.peek(1)) == (Kind::Global, Kind::OpenParen);
            if is_function && !std::mem::take(&mut awaits_name) {
                let at = self.tokens.position();
                return Err(self.tokens.complain(at, "needs `define` or `declare` before it"));
            }
            self.skip_within(end)?;
        }
        Ok(())
    }
}
