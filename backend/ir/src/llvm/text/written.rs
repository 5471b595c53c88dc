//! Edits IR as text, for a reader other than ours: all that is not edited stays as it was written.

use super::float;
use super::lexer::{Cursor, Kind};
use super::name::unescape;
use crate::Diagnostic;
use crate::llvm::text::keywords::{LINKAGES, meaning};
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::sync::Arc;

const TERMINATORS: [&str; 8] =
    ["ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"];
/// The first of these in a header starts what a declaration may not have.
const OF_DEFINITIONS: [&str; 4] = ["comdat", "prefix", "prologue", "personality"];
const AFTER_22: [&str; 6] =
    ["denormal_fpenv", "elementwise", "nofreeobj", "noipa", "nooutline", "prefalign"];
const INTRINSICS_AFTER_22: [&str; 7] =
    ["masked.sd", "masked.sr", "masked.u", "pdep.", "pext.", "smulh.", "umulh."];
/// An attribute that means nothing to a code generator. A group may not be empty.
const FILLER: &str = "\"inline-remark\"=\"\"";

/// The text of a module, in tokens.
pub struct Written<'a> {
    text: &'a str,
    pub(super) tokens: Cursor<'a>,
    /// The name and the tokens of each definition, variable and alias.
    pub(super) symbols: Vec<(Arc<str>, Range<usize>)>,
}

/// Tokens, and what takes their place.
pub(super) type Edit<'e> = (Range<usize>, &'e str);

impl<'a> Written<'a> {
    /// Our reader takes these for spaces, and LLVM's does not.
    pub const OTHER_BLANKS: [char; 3] = ['\x0C', '\u{A0}', '\u{FEFF}'];

    pub fn new(text: &'a str) -> Result<Written<'a>, Diagnostic> {
        let tokens = Cursor::new(text, 0..text.len(), "file")?;
        let mut written = Written { text, tokens, symbols: Vec::new() };
        let end = written.tokens.end();
        let starts = Vec::from_iter((0..end).filter(|&at| written.starts_entity(at)).chain([end]));
        for range in starts.windows(2).map(|pair| pair[0]..pair[1]) {
            let is_global = |&at: &usize| written.tokens.kind_at(at) == Kind::Global;
            let has_name = is_global(&range.start) || written.is_word(range.start, "define");
            if let Some(at) = range.clone().find(is_global).filter(|_| has_name) {
                written.symbols.push((written.name_at(at), range));
            }
        }
        Ok(written)
    }

    fn starts_entity(&self, at: usize) -> bool {
        match (self.tokens.kind_at(at), self.tokens.kind_at(at + 1)) {
            (Kind::Global | Kind::Metadata | Kind::Dollar | Kind::Summary, Kind::Equals) => true,
            _ => ["define", "declare", "attributes"].iter().any(|word| self.is_word(at, word)),
        }
    }

    /// A word before a colon is a label.
    pub(super) fn is_word(&self, at: usize, word: &str) -> bool {
        self.tokens.text_at(at) == word && self.tokens.kind_at(at + 1) != Kind::Colon
    }

    /// As in an object file.
    pub(super) fn name_at(&self, at: usize) -> Arc<str> {
        self.tokens.name_at(at).spelling().trim_start_matches('\x01').into()
    }

    /// The names of the functions that it defines.
    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().filter(|it| self.is_word(it.1.start, "define")).map(|it| &*it.0)
    }

    /// The name of the function or variable whose text has this offset, and the text without it. A
    /// function first loses only its body, so that its callers can stay.
    pub fn without_entity_at(&self, offset: usize) -> Option<(String, String)> {
        let end = self.tokens.end();
        let start = (0..end).rfind(|&at| self.starts_entity(at) && self.start(at) <= offset)?;
        let is_next = |&at: &usize| {
            self.starts_entity(at)
                || self.is_word(at, "target") && self.is_word(at + 1, "triple")
                || self.tokens.kind_at(at + 1) == Kind::Equals && self.is_word(at + 2, "type")
        };
        let range = start..(start + 1..end).find(is_next).unwrap_or(end);
        let name = self.name_at(range.clone().find(|&at| self.tokens.kind_at(at) == Kind::Global)?);
        let text = match self.body(range.clone()) {
            Some(_) => self.without_code(|it| *it == *name),
            None => self.edited(vec![(range, "")]),
        };
        (text != self.text).then(|| (name.to_string(), text))
    }

    pub fn has_typed_pointers(&self) -> bool {
        (0..self.tokens.end()).any(|at| self.tokens.kind_at(at) == Kind::Star)
    }

    /// Whether it has a literal, a type or a word that LLVM 22 lacks.
    pub fn is_after_22(&self) -> bool {
        (0..self.tokens.end()).any(|at| {
            let text = self.tokens.text_at(at);
            let is_bytes = text.strip_prefix('b').is_some_and(|it| it.parse::<u32>().is_ok());
            let intrinsic = text.strip_prefix("@llvm.").unwrap_or_default();
            self.is_word(at, text)
                && (float::is_newer(text) || is_bytes || AFTER_22.contains(&text))
                || INTRINSICS_AFTER_22.iter().any(|it| intrinsic.starts_with(it))
        })
    }

    /// Each keyword, global name and name of metadata, as it is written, with the symbol in whose text it is.
    pub fn mentions(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.symbols.iter().flat_map(move |(name, range)| {
            let is_wanted = |&at: &usize| {
                matches!(self.tokens.kind_at(at), Kind::Word | Kind::Global | Kind::Metadata)
                    && self.tokens.kind_at(at + 1) != Kind::Colon
            };
            range.clone().filter(is_wanted).map(move |at| (&**name, self.tokens.text_at(at)))
        })
    }

    /// Each piece of assembly, of the module or of a call, without its escapes.
    pub fn assembly(&self) -> impl Iterator<Item = Vec<u8>> {
        let (tokens, end) = (&self.tokens, self.tokens.end());
        let keywords = (0..end).filter(|&at| self.is_word(at, "asm"));
        let strings =
            keywords.filter_map(move |at| (at..end).find(|&at| tokens.kind_at(at) == Kind::String));
        strings.map(|at| unescape(tokens.text_at(at)))
    }

    /// The text with a space for each of [`Written::OTHER_BLANKS`] that is outside a token.
    pub fn with_plain_blanks(&self) -> String {
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        let tokens = (0..self.tokens.end()).map(|at| (self.start(at), self.tokens.text_at(at)));
        for (start, token) in tokens.chain([(self.text.len(), "")]) {
            text.extend([&self.text[done..start].replace(Self::OTHER_BLANKS, " "), token]);
            done = start + token.len();
        }
        text
    }

    /// The text in which the chosen functions are only declared. One that an alias names keeps a stub.
    pub fn without_code(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        let aliases = self.symbols.iter().map(|(_, range)| range.clone()).filter(|range| {
            range.clone().any(|at| self.is_word(at, "alias") || self.is_word(at, "ifunc"))
        });
        let globals = aliases.flatten().filter(|&at| self.tokens.kind_at(at) == Kind::Global);
        let aliased = FxHashSet::from_iter(globals.map(|at| self.name_at(at)));
        let mut edits = Vec::new();
        for (name, range) in self.symbols.iter().filter(|(name, _)| is_chosen(name)) {
            let Some(body) = self.body(range.clone()) else { continue };
            if aliased.contains(name) {
                edits.push((body, "{ unreachable }"));
                continue;
            }
            let has_linkage = meaning(&LINKAGES, self.tokens.text_at(range.start + 1)).is_some();
            edits.push((range.start..range.start + 1 + usize::from(has_linkage), "declare"));
            let needs_body = |&at: &usize| {
                self.tokens.kind_at(at) == Kind::Metadata
                    || OF_DEFINITIONS.iter().any(|word| self.is_word(at, word))
            };
            edits.push((
                (range.start..body.start).find(needs_body).unwrap_or(body.start)..body.end,
                "",
            ));
        }
        let is_dangling = |&at: &usize| {
            self.is_word(at, "blockaddress")
                && self.tokens.kind_at(at + 2) == Kind::Global
                && is_chosen(&self.name_at(at + 2))
        };
        let addresses = (0..self.tokens.end()).filter(is_dangling);
        edits.extend(addresses.map(|at| (at..self.after_arguments(at), "undef")));
        edits.sort_by_key(|(range, _)| range.start);
        self.edited(edits)
    }

    fn body(&self, Range { start: mut at, end }: Range<usize>) -> Option<Range<usize>> {
        while at < end {
            let group = at..self.tokens.after_group(at)?;
            let is_end = |at| TERMINATORS.iter().any(|word| self.is_word(at, word));
            if self.tokens.kind_at(at) == Kind::OpenBrace && group.clone().any(is_end) {
                return Some(group);
            }
            at = group.end;
        }
        None
    }

    pub(super) fn after_arguments(&self, at: usize) -> usize {
        let has_some = self.tokens.kind_at(at + 1) == Kind::OpenParen;
        has_some.then(|| self.tokens.after_group(at + 1)).flatten().unwrap_or(at + 1)
    }

    /// The text with no attribute, flag or attachment of the chosen names. That of an attachment has
    /// its `!`, and that of an attribute has no quotes.
    pub fn without(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        let (tokens, mut edits, mut in_group) = (&self.tokens, Vec::new(), false);
        for at in 1..tokens.end() {
            if self.starts_entity(at - 1) {
                in_group = self.is_word(at - 1, "attributes");
            }
            let is_data = matches!(tokens.text_at(at - 1), "c" | "!" | "=" | "section" | "asm");
            let filler = if in_group { FILLER } else { "" };
            edits.push(match (tokens.kind_at(at), tokens.kind_at(at + 1)) {
                _ if !is_chosen(tokens.text_at(at).trim_matches('"')) => continue,
                (_, Kind::Colon) | (Kind::Metadata, Kind::Equals) => continue,
                (Kind::Word, _) => (at..self.after_arguments(at), filler),
                (Kind::String, Kind::Equals) => (at..at + 3, filler),
                (Kind::String, _) if !is_data => (at..at + 1, filler),
                (Kind::Metadata, next) => {
                    let start = at - usize::from(tokens.kind_at(at - 1) == Kind::Comma);
                    let node = at + 1 + usize::from(next == Kind::Bang);
                    (start..tokens.after_group(node).unwrap_or(node), "")
                }
                _ => continue,
            });
        }
        self.edited(edits)
    }

    fn start(&self, at: usize) -> usize {
        self.tokens.text_at(at).as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The edits are in order. One inside another is passed over.
    pub(super) fn edited(&self, edits: Vec<Edit<'_>>) -> String {
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        for (range, new) in edits {
            if let Some(kept) = self.text.get(done..self.start(range.start)) {
                text.extend([kept, new]);
                done = self.start(range.end - 1) + self.tokens.text_at(range.end - 1).len();
            }
        }
        text + &self.text[done..]
    }
}
