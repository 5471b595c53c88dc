//! What llc writes around instructions, as both readers take it: labels, the lists of successors and
//! of live registers, register classes, and what follows the size of a memory access.

use super::operands::{number_after, symbol_offset};
use crate::Diagnostic;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::source::span_of;

/// Why text was not read.
pub(in crate::mir) enum Unread {
    Malformed(Diagnostic),
    /// The name of something that has no meaning here.
    Unknown(String),
}

impl From<Diagnostic> for Unread {
    fn from(diagnostic: Diagnostic) -> Unread {
        Unread::Malformed(diagnostic)
    }
}

/// The next token, as `what` in the text.
fn unknown<T>(tokens: &Cursor, what: &str) -> Result<T, Unread> {
    Err(Unread::Unknown(format!("{} {what}", tokens.quote(tokens.position()))))
}

/// The number of a label such as `bb.1.name (%ir-block.0, align 16):`, and whether the rest is harmless.
/// Its name and the IR block that it came from are remarks, and its alignment only pads the code.
pub(in crate::mir) fn label(
    text: &str,
    line: &str,
) -> Result<(u32, Result<(), Unread>), Diagnostic> {
    let malformed = || {
        Diagnostic::new(span_of(text, line), "a block's label has a number and a colon: `bb.0:`")
    };
    let uncommented = || line.split([';', '#']).next()?.trim_end().strip_suffix(':');
    let head = uncommented().or(line.strip_suffix(':')).ok_or_else(malformed)?.trim_end();
    let (name, attributes) =
        head.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((head, ""));
    let mut words = name.split_whitespace();
    let number = words.next().and_then(|it| number_after("bb.", it)).ok_or_else(malformed)?;
    let is_harmless = |attribute: &&str| match attribute.split_once(' ') {
        Some((word, number)) => matches!(word, "align" | "bb_id") && number.parse::<u64>().is_ok(),
        None => attribute.is_empty() || attribute.starts_with("%ir-block."),
    };
    let others = attributes.split(',').map(str::trim).filter(|it| !is_harmless(it));
    let unknown = words.chain(others.flat_map(str::split_whitespace)).next();
    let unknown = unknown.map(|it| format!("the block attribute `{}`", it.escape_debug()));
    Ok((number, unknown.map(Unread::Unknown).map_or(Ok(()), Err)))
}

/// The items after `successors:` or `liveins:`. `item` reads one.
fn list<'a, T>(
    text: &'a str,
    rest: &str,
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    let (mut tokens, mut items) = (Cursor::new(text, span_of(text, rest), "line")?, Vec::new());
    while tokens.next_item(items.is_empty(), Kind::End)? {
        items.push(item(&mut tokens)?);
    }
    Ok(items)
}

/// The blocks' numbers. Their probabilities only guide the layout.
pub(in crate::mir) fn successors(text: &str, rest: &str) -> Result<Vec<u32>, Diagnostic> {
    list(text, rest, |tokens| {
        let number = tokens.eat_with(|it| number_after("%bb.", it));
        let number = number.ok_or_else(|| tokens.expected("a block"))?;
        if tokens.eat(Kind::OpenParen) {
            tokens.expect(Kind::Number)?;
            tokens.expect(Kind::CloseParen)?;
        }
        Ok(number)
    })
}

pub(in crate::mir) fn live_ins<'a>(text: &'a str, rest: &str) -> Result<Vec<&'a str>, Diagnostic> {
    list(text, rest, |tokens| tokens.expect(Kind::Dollar).map(|at| tokens.text_at(at)))
}

/// A register's bank or class. It says where a value lives, and changes none that fits there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::mir) enum Home {
    Bank,
    /// With the width of its registers.
    Class(u32),
}

impl Home {
    pub fn named(name: &str) -> Option<Home> {
        Some(match name {
            "_" | "gpr" | "fpr" | "gprb" | "fprb" => Home::Bank,
            "fpr8" => Home::Class(8),
            "fpr16" | "fpr16_lo" => Home::Class(16),
            "gpr32" | "gpr32all" | "gpr32common" | "gpr32sp" | "fpr32" | "fgr32" => Home::Class(32),
            "gpr64" | "gpr64all" | "gpr64common" | "gpr64sp" | "gpr64noip" | "tcgpr64"
            | "rtcgpr64" | "tcgprx16x17" | "tcgprx17" | "tcgprnotx16" | "fpr64" | "fpr64_lo"
            | "afgr64" | "fgr64" => Home::Class(64),
            "fpr128" | "fpr128_lo" => Home::Class(128),
            _ => return None,
        })
    }

    /// The `:gpr` after a register, if there is one.
    pub fn read(tokens: &mut Cursor) -> Result<Option<Home>, Unread> {
        if (tokens.kind(), tokens.peek(1)) != (Kind::Colon, Kind::Word) {
            return Ok(None);
        }
        tokens.advance();
        let home = match Home::named(tokens.text()) {
            None => unknown(tokens, "as a register's bank or class"),
            home => Ok(home),
        };
        tokens.advance();
        home
    }
}

/// What an access says of itself after its size.
#[derive(Default)]
pub(in crate::mir) struct Remarks<'a> {
    /// What the address points into, as it is written. The address is that plus `offset`.
    pub pointee: Option<&'a str>,
    pub offset: i64,
    pub align: Option<u64>,
    /// The alignment of the address less `offset`.
    pub base_align: Option<u64>,
    /// Such as `!tbaa`, with its node.
    pub metadata: Vec<(&'static str, &'a str)>,
}

impl<'a> Remarks<'a> {
    pub const RANGE: &'static str = "!range";
    const METADATA: [&'static str; 4] = ["!tbaa", "!alias.scope", "!noalias", Remarks::RANGE];

    /// Reads up to the closing parenthesis, and that too.
    pub fn read(tokens: &mut Cursor<'a>) -> Result<Remarks<'a>, Unread> {
        let mut remarks = Remarks::default();
        if ["from", "into", "on"].iter().any(|word| tokens.eat_word(word)) {
            remarks.pointee = match (tokens.kind(), tokens.text()) {
                (_, "unknown-address") => None,
                (Kind::Local | Kind::Global | Kind::Backticks, name)
                | (_, name @ ("stack" | "got" | "jump-table" | "constant-pool")) => Some(name),
                _ => return unknown(tokens, "as what an access points into"),
            };
            tokens.advance();
            remarks.offset = symbol_offset(tokens)?;
        }
        while tokens.eat(Kind::Comma) {
            if remarks.align.is_none() && tokens.eat_word("align") {
                remarks.align = Some(tokens.alignment()?);
            } else if remarks.base_align.is_none() && tokens.eat_word("basealign") {
                remarks.base_align = Some(tokens.alignment()?);
            } else if let Some(kind) = tokens.eat_with(|text| {
                let is_new = remarks.metadata.iter().all(|it| it.0 != text);
                Remarks::METADATA.into_iter().find(|&it| it == text && is_new)
            }) {
                remarks.metadata.push((kind, node(tokens)?));
            } else {
                return unknown(tokens, "in a memory access");
            }
        }
        match tokens.kind() {
            Kind::End => Err(tokens.expected("`)`").into()),
            _ if tokens.eat(Kind::CloseParen) => Ok(remarks),
            _ => unknown(tokens, "in a memory access"),
        }
    }
}

/// A reference to metadata. A dump gives the address of a node that the IR does not have.
pub(in crate::mir) fn node<'a>(tokens: &mut Cursor<'a>) -> Result<&'a str, Diagnostic> {
    let at = if tokens.eat(Kind::OpenAngle) {
        let address = tokens.expect(Kind::Number)?;
        tokens.expect(Kind::CloseAngle)?;
        address
    } else if tokens.kind() == Kind::DebugNode {
        tokens.advance()
    } else {
        tokens.expect(Kind::Metadata)?
    };
    Ok(tokens.text_at(at))
}
