//! The syntax of one of llc's instructions, whatever its opcode.

use super::{Import, unmodelled};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::mir::text::operands::{
    float_literal, mask, number_after, register_type, symbol_offset, width_after,
};
use crate::mir::{Access, Isa, Type};
use crate::vector::Mask;
use crate::{Bits, Flags, Ordering};
use std::ops::Range;
use std::sync::Arc;

const FAST_MATH: [&str; 7] = ["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
/// What may precede a register, and says nothing of its value.
const LIVENESS: [&str; 6] =
    ["dead", "killed", "renamable", "early-clobber", "internal", "debug-use"];
const ALIAS_METADATA: [&str; 3] = ["!tbaa", "!alias.scope", "!noalias"];

#[derive(Default)]
pub(super) struct Line<'a> {
    pub span: Range<usize>,
    /// Virtual or physical registers, with their sigils, and with the types that are written.
    pub defs: Vec<(&'a str, Option<Type>)>,
    pub flags: Flags,
    pub opcode: &'a str,
    pub arguments: Vec<Argument<'a>>,
    pub implicit_uses: Vec<&'a str>,
    pub implicit_defs: Vec<&'a str>,
    pub accesses: Vec<MemoryOperand>,
    /// Those of its atomic accesses.
    pub orderings: Vec<&'a str>,
    /// Its fast-math flags, and `!range`.
    pub unread: Vec<&'a str>,
    pub has_alias_metadata: bool,
}

pub(super) enum Argument<'a> {
    /// Virtual or physical, with its sigil.
    Register(&'a str),
    /// One with no type has 64 bits.
    Number(Bits),
    Block(u32),
    Stack(u32),
    FixedStack(u32),
    JumpTable(u32),
    Global(Arc<str>, i64),
    /// A library routine that a pass has called.
    External(Arc<str>),
    /// What `intpred`, `floatpred` or `intrinsic` has in its parentheses.
    Word(&'a str),
    Mask(Mask),
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct MemoryOperand {
    /// Absent if the size is unknown.
    pub ty: Option<Type>,
    pub access: Access,
}

impl<'a> Line<'a> {
    pub fn read(text: &'a str, span: Range<usize>, isa: &Isa) -> Import<Line<'a>> {
        let tokens = &mut Cursor::new(text, span.clone(), "line")?;
        let mut line = Line { span, ..Line::default() };
        if (0..tokens.end()).any(|at| tokens.kind_at(at) == Kind::Equals) {
            while tokens.next_item(line.defs.is_empty(), Kind::Equals)? {
                line.defs.push(register(tokens, isa)?);
            }
        }
        // Flags are in lower case, and every opcode has a capital.
        while tokens.kind() == Kind::Word && !tokens.text().contains(char::is_uppercase) {
            let word = tokens.text();
            tokens.advance();
            if FAST_MATH.contains(&word) {
                line.unread.push(word);
            } else {
                line.flags.extend(Flags::from_keyword(word));
            }
        }
        let opcode =
            tokens.eat_with(|text| Some(text).filter(|it| it.starts_with(char::is_alphabetic)));
        line.opcode = opcode.ok_or_else(|| tokens.expected("an opcode"))?;
        while !matches!(tokens.kind(), Kind::End | Kind::Colon) {
            line.operand(tokens, isa)?;
            while !matches!(tokens.kind(), Kind::End | Kind::Colon) && !tokens.eat(Kind::Comma) {
                tokens.skip()?;
            }
        }
        if tokens.eat(Kind::Colon) {
            tokens.expect(Kind::Colon)?;
            while tokens.next_item(line.accesses.is_empty(), Kind::End)? {
                line.memory_operand(tokens, isa)?;
            }
        }
        Ok(line)
    }

    fn operand(&mut self, tokens: &mut Cursor<'a>, isa: &Isa) -> Import<()> {
        if tokens.eat_word("implicit") {
            self.implicit_uses.push(register(tokens, isa)?.0);
        } else if tokens.eat_word("implicit-def") {
            self.implicit_defs.push(register(tokens, isa)?.0);
        } else if !matches!(tokens.text(), "debug-location" | "debug-instr-number" | "pcsections") {
            self.arguments.push(argument(tokens, isa)?);
        }
        Ok(())
    }

    fn memory_operand(&mut self, tokens: &mut Cursor<'a>, isa: &Isa) -> Import<()> {
        tokens.expect(Kind::OpenParen)?;
        let (mut ty, mut align, mut volatile) = (None, None, false);
        while !tokens.eat(Kind::CloseParen) {
            match tokens.text() {
                "" => return Err(tokens.expected("`)`").into()),
                "(" if ty.is_none() => {
                    ty = Some(value_type(tokens, isa)?);
                    continue;
                }
                "align" => {
                    tokens.advance();
                    align = Some(tokens.alignment()?.min(1 << 31) as u32);
                    continue;
                }
                "volatile" => volatile = true,
                "!range" => self.unread.push("!range"),
                "syncscope" => return unmodelled("an atomic access with a scope"),
                word if is_ordering(word) => self.orderings.push(word),
                word => self.has_alias_metadata |= ALIAS_METADATA.contains(&word),
            }
            tokens.skip()?;
        }
        let bytes = ty.map_or(1, |ty| ty.width().div_ceil(8));
        let align = align.unwrap_or(bytes.next_power_of_two());
        self.accesses.push(MemoryOperand { ty, access: Access { bytes, align, volatile } });
        Ok(())
    }
}

fn is_ordering(word: &str) -> bool {
    word == "unordered" || Ordering::KEYWORDS.iter().any(|it| it.1 == word)
}

/// A register, with its bank or class and its type if they are written.
fn register<'a>(tokens: &mut Cursor<'a>, isa: &Isa) -> Import<(&'a str, Option<Type>)> {
    while LIVENESS.iter().any(|word| tokens.eat_word(word)) {}
    if tokens.text() == "undef" {
        return unmodelled("a register that is marked `undef`");
    }
    let name = tokens.eat_with(|text| Some(text).filter(|text| text.starts_with(['%', '$'])));
    let name = name.ok_or_else(|| tokens.expected("a register"))?;
    if name.contains(".sub") {
        return unmodelled("a subregister");
    }
    if (tokens.kind(), tokens.peek(1)) == (Kind::Colon, Kind::Word) {
        tokens.seek(tokens.position() + 2);
    }
    let is_typed =
        tokens.kind() == Kind::OpenParen && tokens.text_at(tokens.position() + 1) != "tied-def";
    Ok((name, is_typed.then(|| value_type(tokens, isa)).transpose()?))
}

fn value_type(tokens: &mut Cursor, isa: &Isa) -> Import<Type> {
    register_type(tokens, isa).or_else(|diagnostic| match tokens.text() {
        "vscale" => unmodelled("a scalable vector"),
        text if text.strip_prefix(['p', 's']).is_some_and(|it| it.parse::<u32>().is_ok()) => {
            unmodelled(format!("the type {text}"))
        }
        _ => Err(diagnostic.into()),
    })
}

fn argument<'a>(tokens: &mut Cursor<'a>, isa: &Isa) -> Import<Argument<'a>> {
    if tokens.eat_word("target-flags") {
        tokens.skip_arguments()?;
    }
    let numbered = [
        ("%bb.", Argument::Block as fn(u32) -> Argument<'a>),
        ("%stack.", Argument::Stack),
        ("%fixed-stack.", Argument::FixedStack),
        ("%jump-table.", Argument::JumpTable),
    ];
    let object =
        |text| numbered.iter().find_map(|(prefix, make)| number_after(prefix, text).map(make));
    if let Some(object) = tokens.eat_with(object) {
        return Ok(object);
    }
    if let Some(bits) = float_literal(tokens)? {
        return Ok(Argument::Number(bits));
    }
    if let Some(width) = tokens.eat_with(|text| width_after('i', text)) {
        return Ok(Argument::Number(tokens.bits(width)?));
    }
    let at = tokens.position();
    Ok(match (tokens.kind(), tokens.text()) {
        (Kind::Number, _) => Argument::Number(tokens.bits(64)?),
        (Kind::Global, _) => {
            tokens.advance();
            Argument::Global(tokens.name_at(at).spelling(), symbol_offset(tokens)?)
        }
        (Kind::External, _) => Argument::External(tokens.name_at(at).spelling()),
        (_, "intpred" | "floatpred" | "intrinsic") => Argument::Word(tokens.text_at(at + 2)),
        (_, "shufflemask") => {
            tokens.advance();
            Argument::Mask(mask(tokens)?)
        }
        (Kind::Local, text) if text.starts_with("%const.") => Argument::Other,
        (Kind::Local | Kind::Dollar, _) | (_, "undef") => {
            Argument::Register(register(tokens, isa)?.0)
        }
        (_, word) if LIVENESS.contains(&word) => Argument::Register(register(tokens, isa)?.0),
        _ => Argument::Other,
    })
}
