//! Names and strings, with LLVM's quotes and escapes, in both directions.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

/// A name without its sigil. `%1` and `%"1"` are different names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
    /// One whose escapes do not spell UTF-8.
    Bytes(Vec<u8>),
}

impl<'a> Name<'a> {
    pub fn read(text: &'a str) -> Name<'a> {
        match text.as_bytes() {
            [b'"', inner @ .., b'"'] if inner.contains(&b'\\') => {
                match String::from_utf8(unescape(text)) {
                    Ok(name) => Name::Text(name.into()),
                    Err(error) => Name::Bytes(error.into_bytes()),
                }
            }
            [b'"', .., b'"'] => Name::Text(text[1..text.len() - 1].into()),
            [b'0'..=b'9', ..] => text.parse().map_or(Name::Text(text.into()), Name::Number),
            _ => Name::Text(text.into()),
        }
    }

    /// What a value or block keeps of it. Numbers are given out afresh by the printer.
    pub fn kept(&self) -> Option<Arc<str>> {
        if let Name::Text(text) = self { Some(Arc::from(&**text)) } else { None }
    }

    pub fn spelling(&self) -> Arc<str> {
        match self {
            Name::Number(number) => number.to_string().into(),
            Name::Text(text) => Arc::from(&**text),
            Name::Bytes(bytes) => bytes.escape_ascii().to_string().into(),
        }
    }
}

/// The bytes of a string token.
pub fn unescape(quoted: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut rest = &quoted.as_bytes()[1..quoted.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match rest {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high)
                .zip(digit(low))
                .map_or((b'\\', 1), |(high, low)| ((high * 16 + low) as u8, 3)),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// Shows bytes as a string token.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// Shows a name, in quotes if it needs them.
pub struct Spelled<'a>(pub &'a str);

impl fmt::Display for Spelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let starts_well = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || "._".contains(c));
        if starts_well && self.0.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b)) {
            f.write_str(self.0)
        } else {
            Quoted(self.0.as_bytes()).fmt(f)
        }
    }
}
