//! Cuts text into tokens.

/// A *name* is a string, or letters: `-a-zA-Z$._0-9` and all characters from U+00C0 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// `%` and a name.
    Local,
    /// `@` and a name.
    Global,
    /// A comdat, or in MIR a place.
    Dollar,
    /// In MIR, `&` and a symbol that the IR does not have.
    External,
    /// In MIR, a piece of IR.
    Backticks,
    Metadata,
    /// A whole node of debug information, such as `!DILocation(line: 1)`.
    DebugNode,
    /// A whole record, such as `#dbg_value(...)`.
    DebugRecord,
    /// An attribute group.
    Hash,
    /// `^` and a number.
    Summary,
    Bang,
    Equals,
    Comma,
    Colon,
    Star,
    Bar,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenAngle,
    CloseAngle,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

const LETTER: u8 = 1;
const IN_NUMBER: u8 = 2;
const IN_METADATA: u8 = 4;
const DIGIT: u8 = 8;
const BLANK: u8 = 16;
/// No parenthesis, `=` or end of a line, and not the start of a string or a comment.
const INERT: u8 = 32;

/// The sets that each byte is in.
static SETS: [u8; 256] = {
    let (mut sets, mut byte) = ([0; 256], 0);
    while byte < 256 {
        sets[byte] = match byte as u8 {
            b'0'..=b'9' => LETTER | IN_NUMBER | IN_METADATA | DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'$' | b'.' | b'_' => {
                LETTER | IN_NUMBER | IN_METADATA
            }
            b'+' => IN_NUMBER,
            b'\\' => IN_METADATA,
            b' ' | b'\t' | b'\r' | b'\n' | b'\x0C' => BLANK,
            // In UTF-8, 0xC2 starts all the characters below U+00C0 that are not ASCII.
            0x80..=0xBF | 0xC3.. => LETTER,
            _ => 0,
        };
        if !matches!(byte as u8, b'(' | b')' | b'"' | b';' | b'/' | b'=' | b'\n' | b'\r') {
            sets[byte] |= INERT;
        }
        byte += 1;
    }
    sets
};

/// The end of the run of bytes in `set` that starts at `at`.
#[inline(always)]
fn run(text: &[u8], mut at: usize, set: u8) -> usize {
    // Within a window of a fixed size, no index needs a check.
    while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk::<8>) {
        match window.iter().position(|&byte| SETS[usize::from(byte)] & set == 0) {
            Some(length) => return at + length,
            None => at += window.len(),
        }
    }
    while at < text.len() && SETS[usize::from(text[at])] & set != 0 {
        at += 1;
    }
    at
}

fn after_string(text: &[u8], open: usize) -> Option<usize> {
    Some(open + 2 + memchr::memchr(b'"', &text[open + 1..])?)
}

#[inline(always)]
fn after_name(text: &[u8], at: usize) -> Option<usize> {
    match run(text, at, LETTER) {
        end if end > at => Some(end),
        _ if text.get(at) == Some(&b'"') => after_string(text, at),
        _ => None,
    }
}

fn after_digits(text: &[u8], at: usize) -> Option<usize> {
    Some(run(text, at, DIGIT)).filter(|&end| end > at)
}

/// The place after the `(` that follows a word of such bytes at `at`, if one does.
fn after_opener(text: &[u8], at: usize, is_in_word: impl Fn(&u8) -> bool) -> Option<usize> {
    let length = text[at..].iter().take_while(|&it| is_in_word(it)).count();
    let blanks = text[at + length..].iter().take_while(|it| matches!(it, b' ' | b'\t')).count();
    let open = at + length + blanks;
    (length > 0 && text.get(open) == Some(&b'(')).then_some(open + 1)
}

/// Debug information can be most of a file, and none of it is needed, so it is passed in bulk. It
/// holds no `=` and no statement, so a parenthesis that is left open cannot hide code.
fn after_closer(text: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 1_usize;
    while depth > 0 {
        at = run(text, at, INERT);
        (at, depth) = match text.get(at)? {
            b'"' => (after_string(text, at)?, depth),
            b'(' => (at + 1, depth + 1),
            b')' => (at + 1, depth - 1),
            b'\n' | b'\r' => {
                let next = run(text, at, BLANK);
                (Some(next).filter(|&it| !starts_statement(text, it))?, depth)
            }
            _ => (after_ignored(text, at)?, depth),
        };
    }
    Some(at)
}

/// Whether the word at `at` starts something that has an effect with no `=` before it.
fn starts_statement(text: &[u8], at: usize) -> bool {
    const WORDS: &str = "store load call tail musttail notail fence cmpxchg atomicrmw va_arg ret br \
        switch indirectbr invoke callbr resume unreachable define declare module";
    let end = run(text, at, LETTER);
    text.get(end) != Some(&b':') && WORDS.split(' ').any(|it| it.as_bytes() == &text[at..end])
}

/// The end of a comment, or of a blank that is not ASCII.
fn after_ignored(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b';', rest @ ..] => {
            Some(at + 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
        }
        [b'/', b'*', rest @ ..] => Some(at + 4 + memchr::memmem::find(rest, b"*/")?),
        [0xC2, 0xA0, ..] => Some(at + 2),
        [0xEF, 0xBB, 0xBF, ..] => Some(at + 3),
        _ => None,
    }
}

/// The kind and the end of a token that is seldom met.
#[inline(never)]
fn rare(text: &[u8], at: usize) -> Option<(Kind, usize)> {
    Some(match &text[at..] {
        [b'"', ..] => (Kind::String, after_string(text, at)?),
        [b'$', ..] => (Kind::Dollar, after_name(text, at + 1)?),
        [b'&', ..] => (Kind::External, after_name(text, at + 1)?),
        [b'^', ..] => (Kind::Summary, after_digits(text, at + 1)?),
        [b'#', b'd', b'b', b'g', b'_', ..] => {
            let inside = after_opener(text, at + 5, |it| matches!(it, b'a'..=b'z' | b'_'))?;
            (Kind::DebugRecord, after_closer(text, inside)?)
        }
        [b'#', ..] => (Kind::Hash, after_digits(text, at + 1)?),
        [b'`', rest @ ..] => {
            let close = memchr::memchr2(b'`', b'\n', rest).filter(|&it| rest[it] == b'`')?;
            (Kind::Backticks, at + close + 2)
        }
        [0xC3..=0xFF, ..] => (Kind::Word, run(text, at, LETTER)),
        _ => return None,
    })
}

/// Appends the tokens of `text` from `at` on. An error is the place where none can start.
pub(super) fn scan(text: &[u8], mut at: usize, tokens: &mut Vec<Token>) -> Result<(), usize> {
    loop {
        at = run(text, at, BLANK);
        let Some(&first) = text.get(at) else { return Ok(()) };
        let next = at + 1;
        let (kind, end) = match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'_' => (Kind::Word, run(text, next, LETTER)),
            b'0'..=b'9' | b'-' | b'+' => (Kind::Number, run(text, next, IN_NUMBER)),
            b'%' => (Kind::Local, after_name(text, next).ok_or(at)?),
            b'@' => (Kind::Global, after_name(text, next).ok_or(at)?),
            b'!' if text.get(next).is_some_and(u8::is_ascii_uppercase)
                && let Some(inside) = after_opener(text, next, u8::is_ascii_alphabetic) =>
            {
                (Kind::DebugNode, after_closer(text, inside).ok_or(at)?)
            }
            b'!' => {
                let end = run(text, next, IN_METADATA);
                (if end > next { Kind::Metadata } else { Kind::Bang }, end)
            }
            b'=' => (Kind::Equals, next),
            b',' => (Kind::Comma, next),
            b':' => (Kind::Colon, next),
            b'*' => (Kind::Star, next),
            b'|' => (Kind::Bar, next),
            b'(' => (Kind::OpenParen, next),
            b')' => (Kind::CloseParen, next),
            b'[' => (Kind::OpenBracket, next),
            b']' => (Kind::CloseBracket, next),
            b'{' => (Kind::OpenBrace, next),
            b'}' => (Kind::CloseBrace, next),
            b'<' => (Kind::OpenAngle, next),
            b'>' => (Kind::CloseAngle, next),
            _ if let Some(end) = after_ignored(text, at) => {
                at = end;
                continue;
            }
            _ => rare(text, at).ok_or(at)?,
        };
        tokens.push(Token { kind, start: at as u32, end: end as u32 });
        at = end;
    }
}
