//! Run lines: comments such as `; run: f(309, 0x405) == 1700`.
//!
//! A comment that looks like a run line is read or refused, never ignored.

use super::float;
use super::lexer::{Cursor, Kind};
use super::name::{Name, Spelled};
use crate::diagnostic::LINE_ENDS;
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::{Function, Module, Type};
use crate::source::span_of;
use crate::{Bits, Diagnostic};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Range;

const KEYWORDS: [(&str, Option<bool>); 3] =
    [("run", None), ("run-le", Some(false)), ("run-be", Some(true))];

/// One call, and what it must return.
///
/// Each value is as wide as its type, with 64 bits for a pointer. A float is its bits. An aggregate
/// or a vector is its leaves or lanes side by side, the first least significant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLine {
    pub function: String,
    pub arguments: Vec<Bits>,
    pub expected: Option<Bits>,
    /// The byte order that it holds for, if not for both.
    pub big_endian: Option<bool>,
    /// The comment's place in the text.
    pub span: Range<usize>,
}

/// The run lines of `text`, which `module` was read from.
///
/// Those of an unsupported function are left out, since it is reported and cannot be run.
pub fn run_lines(text: &str, module: &Module) -> Result<Vec<RunLine>, Diagnostic> {
    if !may_have_run_lines(text) {
        return Ok(Vec::new());
    }
    let mut functions = FxHashMap::default();
    let mut lines = Vec::new();
    for comment in comments(text).filter(|comment| is_run_line(&text[comment.clone()])) {
        if functions.is_empty() {
            functions.extend(module.functions.values().map(|f| (&*f.symbol.name, f)));
        }
        lines.extend(read(text, comment, &functions)?);
    }
    Ok(lines)
}

/// This search is fast, and no large file gets past it.
fn may_have_run_lines(mut text: &str) -> bool {
    while let Some(at) = memchr::memchr2(b';', b'#', text.as_bytes()) {
        text = content(&text[at..]);
        if text.starts_with(['r', 'R']) && starts_with_run(text) {
            return true;
        }
    }
    false
}

fn starts_with_run(text: &str) -> bool {
    let start = text.chars().take(8).filter(|&it| !is_invisible(it)).take(3);
    start.map(|it| it.to_ascii_lowercase()).eq("run".chars())
}

/// Each comment, from its `;`, or the `#` of a `.mir` file, to the end of its line.
fn comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split(LINE_ENDS).filter_map(|line| {
        let (mut in_string, indent) = (false, line.len() - line.trim_start_matches(is_blank).len());
        let opener = line.bytes().enumerate().position(|(column, byte)| {
            in_string ^= byte == b'"';
            byte == b';' && !in_string || (column, byte) == (indent, b'#')
        })?;
        Some(span_of(text, line[opener..].trim_end()))
    })
}

/// Soft hyphens, spaces of no width and marks of direction, which pasted text may have anywhere.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || is_invisible(character)
}

fn content(comment: &str) -> &str {
    comment.trim_start_matches(|it| {
        matches!(it, ';' | '#') || is_blank(it) && !LINE_ENDS.contains(&it)
    })
}

/// Besides the three keywords, this takes in their misspellings, but not prose or lit's `RUN:`.
fn is_run_line(comment: &str) -> bool {
    let is_colon = |it| matches!(it, ':' | '\u{FF1A}');
    let is_separator = |it| is_colon(it) || is_blank(it);
    let content = content(comment);
    if !starts_with_run(content) {
        return false;
    }
    let content = content.replace(is_invisible, "");
    if let Some((keyword, _)) = content.split_once(is_colon) {
        let keyword = keyword.trim_end().replace(|it: char| !it.is_ascii_alphabetic(), "-");
        if KEYWORDS.iter().any(|it| it.0 == keyword) {
            return true;
        }
    }
    let rest = &content[content.find(is_separator).unwrap_or(content.len())..];
    let call = rest.trim_start_matches(is_separator).split_once('(');
    let is_name = |name: &str| !name.trim_end_matches(is_blank).contains(is_blank);
    let states_result = |rest: &str| {
        rest.contains("==") || rest.split(')').skip(1).any(|it| it.trim_start().starts_with('='))
    };
    call.is_some_and(|(name, rest)| is_name(name) && states_result(rest))
}

fn read(
    text: &str,
    span: Range<usize>,
    functions: &FxHashMap<&str, &Function>,
) -> Result<Option<RunLine>, Diagnostic> {
    let start = span.end - content(&text[span.clone()]).len();
    let tokens = &mut Cursor::new(text, start..span.end, "line")?;
    let big_endian = tokens
        .eat_with(|word| super::keywords::meaning(&KEYWORDS, word))
        .ok_or_else(|| tokens.expected("`run`, `run-le` or `run-be`"))?;
    tokens.expect(Kind::Colon)?;
    let at = tokens.position();
    let name = match tokens.kind() {
        Kind::Global => tokens.name_at(at),
        Kind::Word | Kind::String | Kind::Number | Kind::Dollar => Name::read(tokens.text()),
        _ => return Err(tokens.expected("a function's name")),
    };
    tokens.advance();
    let function = functions.get(&*name.spelling()).filter(|function| function.body.is_some());
    let function = function.ok_or_else(|| tokens.complain(at, "is not defined in this file"))?;
    if let Some(Err(_)) = function.body {
        return Ok(None);
    }
    let arguments = arguments(tokens, function, at)?;
    let expected = expectation(tokens, &function.signature.result.ty)?;
    let end = span_of(text, tokens.text_at(tokens.position() - 1)).end;
    tokens.expect(Kind::End)?;
    if let Some(at) = text[end..span.end].find(';').map(|at| end + at)
        && is_run_line(&text[at..span.end])
    {
        return Err(Diagnostic::new(at..span.end, "each run line needs a line of its own"));
    }
    let function = function.symbol.name.to_string();
    Ok(Some(RunLine { function, arguments, expected, big_endian, span }))
}

fn arguments(tokens: &mut Cursor, function: &Function, at: usize) -> Result<Vec<Bits>, Diagnostic> {
    let params = &function.signature.params;
    let plural = if params.len() == 1 { "" } else { "s" };
    let miscounted =
        |tokens: &Cursor| tokens.complain(at, format!("takes {} argument{plural}", params.len()));
    tokens.expect(Kind::OpenParen)?;
    let mut arguments = Vec::new();
    while tokens.next_item(arguments.is_empty(), Kind::CloseParen)? {
        let param = params.get(arguments.len()).ok_or_else(|| miscounted(tokens))?;
        arguments.push(value(tokens, &param.ty)?);
    }
    if arguments.len() == params.len() { Ok(arguments) } else { Err(miscounted(tokens)) }
}

fn expectation(tokens: &mut Cursor, ty: &Type) -> Result<Option<Bits>, Diagnostic> {
    if tokens.kind() == Kind::End {
        return Ok(None);
    }
    if (tokens.kind(), tokens.peek(1)) != (Kind::Equals, Kind::Equals) {
        return Err(tokens.expected("`==`"));
    }
    if *ty == Type::Void {
        return Err(tokens.error("the function returns void, so there is no result to compare"));
    }
    tokens.seek(tokens.position() + 2);
    value(tokens, ty).map(Some)
}

fn value(tokens: &mut Cursor, ty: &Type) -> Result<Bits, Diagnostic> {
    let leaves = WIDEST_LAYOUT.leaves(ty);
    let width = leaves.iter().map(|(_, leaf)| WIDEST_LAYOUT.width(leaf)).sum::<u32>().max(1);
    match ty {
        Type::Ptr if tokens.eat_word("null") => Ok(Bits::zero(width)),
        Type::Float(kind)
            if let Some(bits) = tokens.eat_with(|text| float::nearest(*kind, text)) =>
        {
            Ok(bits)
        }
        _ => tokens.bits(width),
    }
}

/// The whole comment, without a line end.
impl fmt::Display for RunLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keyword = super::keywords::keyword(&KEYWORDS, self.big_endian).unwrap_or_default();
        let arguments: Vec<_> = self.arguments.iter().map(readable).collect();
        write!(f, "; {keyword}: {}({})", Spelled(&self.function), arguments.join(", "))?;
        self.expected.iter().try_for_each(|expected| write!(f, " == {}", readable(expected)))
    }
}

/// Small values in decimal, and others in hexadecimal.
fn readable(bits: &Bits) -> String {
    match bits.to_i64() {
        _ if bits.width() == 1 => bits.to_string(),
        Some(small @ -9999..=9999) => small.to_string(),
        _ => format!("0x{bits:x}"),
    }
}
