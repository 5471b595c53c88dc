//! A cursor over the tokens of IR and of MIR bodies.
//!
//! Keywords are plain words, and tokens are places in the source, so nothing is copied.

use super::name::Name;
pub use super::scan::Kind;
use super::scan::{Token, scan};
use crate::{Bits, Diagnostic};
use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

impl Kind {
    /// The bracket that closes this one.
    pub fn closer(self) -> Option<Kind> {
        match self {
            Kind::OpenParen => Some(Kind::CloseParen),
            Kind::OpenBracket => Some(Kind::CloseBracket),
            Kind::OpenBrace => Some(Kind::CloseBrace),
            Kind::OpenAngle => Some(Kind::CloseAngle),
            _ => None,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Kind::Word => "a keyword",
            Kind::Number => "a number",
            Kind::String | Kind::Backticks => "a string",
            Kind::Local => "a name with `%`",
            Kind::Global => "a name with `@`",
            Kind::Dollar => "a name with `$`",
            Kind::External => "a name with `&`",
            Kind::Metadata | Kind::Bang | Kind::DebugNode | Kind::DebugRecord => "metadata",
            Kind::Hash => "an attribute group",
            Kind::Summary => "a summary entry",
            Kind::Equals => "`=`",
            Kind::Comma => "`,`",
            Kind::Colon => "`:`",
            Kind::Star => "`*`",
            Kind::Bar => "`|`",
            Kind::OpenParen => "`(`",
            Kind::CloseParen => "`)`",
            Kind::OpenBracket => "`[`",
            Kind::CloseBracket => "`]`",
            Kind::OpenBrace => "`{`",
            Kind::CloseBrace => "`}`",
            Kind::OpenAngle => "`<`",
            Kind::CloseAngle => "`>`",
            Kind::End => "nothing more",
        }
    }
}

/// The last token is always [`Kind::End`], and the cursor never moves past it.
#[derive(Clone)]
pub struct Cursor<'a> {
    source: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// What ends after the last token: "file" or "line".
    extent: &'static str,
}

impl<'a> Cursor<'a> {
    pub fn new(
        source: &'a str,
        range: Range<usize>,
        extent: &'static str,
    ) -> Result<Cursor<'a>, Diagnostic> {
        if u32::try_from(source.len()).is_err() {
            return Err(Diagnostic::new(0..0, "the file is over the limit of 4 GiB"));
        }
        let tokens =
            vec![Token { kind: Kind::End, start: range.start as u32, end: range.start as u32 }];
        let mut cursor = Cursor { source, tokens, position: 0, extent };
        cursor.extend(range)?;
        Ok(cursor)
    }

    /// Adds the tokens of more text, before the end.
    pub fn extend(&mut self, range: Range<usize>) -> Result<(), Diagnostic> {
        let old_end = self.tokens.pop().map_or(0, |token| token.end);
        self.tokens.reserve(range.len() / 4 + 1);
        scan(&self.source.as_bytes()[..range.end], range.start, &mut self.tokens)
            .map_err(|start| stray(self.source, start))?;
        let end = self.tokens.last().map_or(old_end, |token| token.end);
        self.tokens.push(Token { kind: Kind::End, start: end, end });
        Ok(())
    }

    /// After the end, adds the tokens of all the text that these positions span, and another end.
    pub fn add_apart(&mut self, positions: Range<usize>) -> Result<(), Diagnostic> {
        self.tokens.push(self.tokens[self.end()]);
        self.extend(self.span_at(positions.start).start..self.span_at(positions.end - 1).end)
    }

    /// Undoes [`Cursor::add_apart`].
    pub fn truncate(&mut self, end: usize) {
        self.tokens.truncate(end + 1);
        self.seek(self.position);
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The position of [`Kind::End`].
    pub fn end(&self) -> usize {
        self.tokens.len() - 1
    }

    pub fn seek(&mut self, position: usize) {
        self.position = position.min(self.end());
    }

    #[inline]
    pub fn kind_at(&self, position: usize) -> Kind {
        self.tokens.get(position).map_or(Kind::End, |token| token.kind)
    }

    #[inline]
    fn span_at(&self, position: usize) -> Range<usize> {
        let token = self.tokens[position.min(self.end())];
        token.start as usize..token.end as usize
    }

    #[inline]
    pub fn text_at(&self, position: usize) -> &'a str {
        &self.source[self.span_at(position)]
    }

    /// As [`Cursor::text_at`], and quicker to compare.
    #[inline]
    pub fn bytes_at(&self, position: usize) -> &'a [u8] {
        let bytes = |it: &Token| self.source.as_bytes().get(it.start as usize..it.end as usize);
        self.tokens.get(position).and_then(bytes).unwrap_or_default()
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes_at(self.position)
    }

    pub fn bytes_between(&self, first: usize, second: usize) -> usize {
        self.span_at(second).start.saturating_sub(self.span_at(first).end)
    }

    pub fn has_any(&self, kind: Kind, positions: Range<usize>) -> bool {
        self.tokens[positions].iter().any(|token| token.kind == kind)
    }

    /// The number after the token's sigil, if it is one, and not a long one.
    #[inline]
    pub fn number_at(&self, position: usize) -> Option<u32> {
        short_number(self.bytes_at(position).get(1..)?)
    }

    /// The name after the token's sigil.
    #[inline]
    pub fn name_at(&self, position: usize) -> Name<'a> {
        match self.number_at(position) {
            Some(number) => Name::Number(number),
            None => Name::read(self.text_at(position).get(1..).unwrap_or_default()),
        }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind_at(self.position)
    }

    #[inline]
    pub fn peek(&self, ahead: usize) -> Kind {
        self.kind_at(self.position + ahead)
    }

    #[inline]
    pub fn text(&self) -> &'a str {
        self.text_at(self.position)
    }

    /// Moves on, and gives the position of the token it passed.
    #[inline]
    pub fn advance(&mut self) -> usize {
        let passed = self.position;
        self.seek(passed + 1);
        passed
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        if self.kind() != kind {
            return false;
        }
        if kind != Kind::End {
            self.position += 1;
        }
        true
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.kind() == Kind::Word && self.bytes() == word.as_bytes() && self.eat(Kind::Word)
    }

    /// Passes the token if `lookup` knows its text.
    pub fn eat_with<T>(&mut self, lookup: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = lookup(self.text())?;
        self.advance();
        Some(found)
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind) -> Result<usize, Diagnostic> {
        if self.kind() == kind {
            Ok(self.advance())
        } else {
            Err(self.expected(kind.description()))
        }
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<(), Diagnostic> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    pub fn number<T: FromStr>(&mut self, what: &str) -> Result<T, Diagnostic> {
        self.eat_with(|text| text.parse().ok()).ok_or_else(|| self.expected(what))
    }

    /// An integer that fits `width` as signed or as unsigned.
    pub fn bits(&mut self, width: u32) -> Result<Bits, Diagnostic> {
        let read = |text| match text {
            "true" | "false" if width == 1 => Some(Bits::from_bool(text == "true")),
            _ => Bits::parse(width, text),
        };
        self.eat_with(read)
            .ok_or_else(|| self.expected(format_args!("a number that fits i{width}")))
    }

    pub fn alignment(&mut self) -> Result<u64, Diagnostic> {
        let valid = |align: &u64| crate::llvm::check::is_alignment(*align);
        let short = short_number(self.bytes()).map(u64::from);
        self.eat_with(|text| short.or_else(|| text.parse().ok()).filter(valid))
            .ok_or_else(|| self.expected("an alignment, a power of two up to 4294967296"))
    }

    /// Drives a loop over a list with commas, whose opening bracket has been passed: whether
    /// another item follows. If none does, it passes `closer`.
    #[inline]
    pub fn next_item(&mut self, first: bool, closer: Kind) -> Result<bool, Diagnostic> {
        if self.eat(closer) {
            Ok(false)
        } else if first || self.eat(Kind::Comma) {
            Ok(true)
        } else {
            Err(self.expected(format_args!("`,` or {}", closer.description())))
        }
    }

    /// The position after a token, or after the group that it opens if that is ever closed.
    pub fn after_group(&self, position: usize) -> Option<usize> {
        let opener = self.kind_at(position);
        let Some(closer) = opener.closer() else { return Some(position + 1) };
        let mut depth = 0;
        let length = self.tokens[position..].iter().position(|token| {
            depth += i64::from(token.kind == opener) - i64::from(token.kind == closer);
            depth == 0
        })?;
        Some(position + length + 1)
    }

    /// Passes one token, or the whole group that it opens.
    pub fn skip(&mut self) -> Result<(), Diagnostic> {
        let unclosed = || self.error(format!("this {} is never closed", self.kind().description()));
        self.seek(self.after_group(self.position).ok_or_else(unclosed)?);
        Ok(())
    }

    /// Passes a group in parentheses, if there is one.
    pub fn skip_arguments(&mut self) -> Result<(), Diagnostic> {
        if self.kind() == Kind::OpenParen { self.skip() } else { Ok(()) }
    }

    /// The token as a message shows it.
    pub fn quote(&self, position: usize) -> String {
        let text = self.text_at(position);
        let shown = &text[..text.floor_char_boundary(60)];
        let shown = shown.lines().next().unwrap_or_default();
        match self.kind_at(position) {
            Kind::End => format!("the end of the {}", self.extent),
            _ if shown.len() < text.len() => format!("`{shown}...`"),
            _ => format!("`{text}`"),
        }
    }

    #[cold]
    pub fn error_at(&self, position: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span_at(position), message)
    }

    /// An error whose message starts with the token.
    #[cold]
    pub fn complain(&self, position: usize, complaint: impl Display) -> Diagnostic {
        self.error_at(position, format!("{} {complaint}", self.quote(position)))
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.error_at(self.position, message)
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        self.error(format!("expected {what}, found {}", self.quote(self.position)))
    }
}

/// Up to nine digits, and nothing else.
#[inline]
pub fn short_number(digits: &[u8]) -> Option<u32> {
    let next = |number: u32, digit: &u8| {
        digit.is_ascii_digit().then(|| 10 * number + u32::from(digit - b'0'))
    };
    (1..=9).contains(&digits.len()).then(|| digits.iter().try_fold(0, next))?
}

fn stray(source: &str, start: usize) -> Diagnostic {
    let rest = &source[start..];
    let character = rest.chars().next().unwrap_or_default();
    let message = match rest.as_bytes() {
        [b'"', ..] | [b'%' | b'@' | b'$' | b'&', b'"', ..] => "this string is never closed".into(),
        [b'!', b'A'..=b'Z', ..] | [b'#', b'd', ..] => "this metadata is never closed".into(),
        [b'/', b'*', ..] => "this comment is never closed".into(),
        [b'%' | b'@' | b'$', ..] => format!("expected a name after `{character}`"),
        _ => format!("unexpected character {character:?}"),
    };
    Diagnostic::new(start..start + character.len_utf8(), message)
}
