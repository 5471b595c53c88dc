//! The syntax of one of llc's instructions, whatever its opcode.

use super::{Import, gap, unmodelled};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::mir::text::annotations::{Home, Remarks, node};
use crate::mir::text::operands::{
    float_literal, mask, number_after, register_type, symbol_offset, width_after,
};
use crate::mir::{Isa, Type};
use crate::vector::Mask;
use crate::{Bits, Ordering};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

/// Harmless. The first four guide unwind tables and the layout of code. The others deny effects that
/// no opcode which we read has on these targets.
const HARMLESS_FLAGS: [&str; 6] =
    ["frame-setup", "frame-destroy", "unpredictable", "nomerge", "nofpexcept", "noconvergent"];
/// Harmless: they only narrow or widen the register allocator's choice among right registers.
const HARMLESS_OPERAND_FLAGS: [&str; 2] = ["renamable", "early-clobber"];
/// Harmless: hints for pairing and prefetching.
const HARMLESS_ACCESS_FLAGS: [&str; 2] =
    ["\"aarch64-suppress-pair\"", "\"aarch64-strided-access\""];

/// A part of a line, which remembers whether it was given a meaning.
pub(super) struct Token<'a, T> {
    value: T,
    /// How it starts.
    text: &'a str,
    is_read: Cell<bool>,
}

impl<'a, T> Token<'a, T> {
    fn new(text: &'a str, value: T) -> Self {
        Token { value, text, is_read: Cell::new(false) }
    }

    /// The caller answers for all that it means.
    pub fn take(&self) -> &T {
        self.is_read.set(true);
        &self.value
    }

    pub fn peek(&self) -> &T {
        &self.value
    }

    pub fn is_read(&self) -> bool {
        self.is_read.get()
    }
}

#[derive(Default)]
pub(super) struct Line<'a> {
    pub span: Range<usize>,
    pub defs: Vec<Token<'a, Register<'a>>>,
    pub flags: Vec<Token<'a, &'a str>>,
    pub opcode: &'a str,
    pub arguments: Vec<Token<'a, Argument<'a>>>,
    /// Those of each symbol that has some, sorted.
    pub target_flags: Vec<Token<'a, Vec<&'a str>>>,
    pub implicit_uses: Vec<Token<'a, Register<'a>>>,
    pub implicit_defs: Vec<Token<'a, Register<'a>>>,
    pub accesses: Vec<Token<'a, MemoryOperand<'a>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Register<'a> {
    /// Virtual or physical, with its sigil.
    pub name: &'a str,
    pub ty: Option<Type>,
    pub home: Option<Home>,
    /// `killed` or `dead`: nothing reads this value later.
    pub is_last: bool,
}

pub(super) enum Argument<'a> {
    Register(Register<'a>),
    /// One with no type has 64 bits.
    Number(Bits),
    Block(u32),
    Stack(u32),
    FixedStack(u32),
    JumpTable(u32),
    Global(Arc<str>, i64),
    /// A library routine that a pass has called.
    External(Arc<str>),
    /// `intpred`, `floatpred` or `intrinsic`, and what it has in its parentheses.
    Word(&'a str, &'a str),
    Mask(Mask),
    /// The words of a register mask: its name in a file, and in a dump its registers.
    Preserved(Vec<&'a str>),
}

pub(super) struct MemoryOperand<'a> {
    pub loads: bool,
    pub stores: bool,
    pub volatile: bool,
    /// Such as `invariant`.
    pub promises: Vec<&'a str>,
    /// The scope and the orderings of an atomic access.
    pub atomicity: Vec<&'a str>,
    /// Absent if the size is unknown.
    pub ty: Option<Type>,
    pub remarks: Remarks<'a>,
}

impl<'a> Line<'a> {
    pub fn read(text: &'a str, span: Range<usize>, isa: &Isa) -> Import<Line<'a>> {
        let tokens = Cursor::new(text, span.clone(), "line")?;
        let mut reader = Reader { tokens, isa, line: Line { span, ..Line::default() } };
        reader.instruction()?;
        Ok(reader.line)
    }

    /// Fails on the first part that was given no meaning.
    pub fn finish(&self) -> Import<()> {
        fn unread<'a, T>(tokens: &[Token<'a, T>]) -> Option<&'a str> {
            tokens.iter().find(|it| !it.is_read()).map(|it| it.text)
        }
        let Line {
            span: _,
            defs,
            flags,
            opcode,
            arguments,
            target_flags,
            implicit_uses,
            implicit_defs,
            accesses,
        } = self;
        let implicit = unread(implicit_uses).or(unread(implicit_defs));
        let target_flags = target_flags.iter().find(|it| !it.is_read());
        let part = (unread(flags).map(|it| format!("the flag `{it}`")))
            .or(target_flags.map(|it| format!("`target-flags({})`", it.peek().join(", "))))
            .or(implicit.map(|it| format!("the implicit operand `{it}`")))
            .or(unread(arguments).map(|_| "a further operand".into()))
            .or(unread(defs).map(|_| "a further result".into()))
            .or(unread(accesses).map(|_| "a further memory access".into()));
        part.map_or(Ok(()), |part| unmodelled(format!("{part} of {opcode}")))
    }

    /// Each register that it reads.
    pub fn uses(&self) -> impl Iterator<Item = &Register<'a>> {
        let explicit = self.arguments.iter().filter_map(|it| match it.peek() {
            Argument::Register(register) => Some(register),
            _ => None,
        });
        explicit.chain(self.implicit_uses.iter().map(Token::peek))
    }

    /// The name of its first result, or nothing.
    pub fn result(&self) -> &'a str {
        self.defs.first().map_or("", |def| def.peek().name)
    }
}

/// Whether a name would pass for that of an unnamed symbol, or for one that the importer makes up.
fn is_reserved(name: &str) -> bool {
    name.starts_with('%') || name.ends_with("(mips-got-call)") || name.parse::<u64>().is_ok()
}

struct Reader<'a, 'i> {
    tokens: Cursor<'a>,
    isa: &'i Isa,
    line: Line<'a>,
}

impl<'a> Reader<'a, '_> {
    fn unknown<T>(&self) -> Import<T> {
        match self.tokens.kind() {
            Kind::End => Err(self.tokens.expected("an operand").into()),
            _ if self.tokens.text().starts_with("%const.") => unmodelled(self.line.opcode),
            _ => unmodelled(format!("`{}` in {}", self.tokens.text(), self.line.opcode)),
        }
    }

    fn instruction(&mut self) -> Import<()> {
        if (0..self.tokens.end()).any(|at| self.tokens.kind_at(at) == Kind::Equals) {
            while self.tokens.next_item(self.line.defs.is_empty(), Kind::Equals)? {
                let def = self.register("dead")?;
                self.line.defs.push(Token::new(def.name, def));
            }
        }
        // Flags are in lower case, and every opcode has a capital.
        while self.tokens.kind() == Kind::Word && !self.tokens.text().contains(char::is_uppercase) {
            let word = self.tokens.text();
            self.tokens.advance();
            if !HARMLESS_FLAGS.contains(&word) {
                self.line.flags.push(Token::new(word, word));
            }
        }
        let opcode = self
            .tokens
            .eat_with(|text| Some(text).filter(|it| it.starts_with(char::is_alphabetic)));
        self.line.opcode = opcode.ok_or_else(|| self.tokens.expected("an opcode"))?;
        let mut more = !matches!(self.tokens.kind(), Kind::End | Kind::Colon);
        while more {
            self.operand()?;
            more = self.tokens.eat(Kind::Comma);
        }
        if self.tokens.eat(Kind::Colon) {
            self.tokens.expect(Kind::Colon)?;
            while self.tokens.next_item(self.line.accesses.is_empty(), Kind::End)? {
                let access = self.memory_operand()?;
                self.line.accesses.push(Token::new("", access));
            }
        }
        if self.tokens.kind() == Kind::End { Ok(()) } else { self.unknown() }
    }

    fn operand(&mut self) -> Import<()> {
        let start = self.tokens.text();
        if self.tokens.eat_word("implicit") {
            let register = self.register("killed")?;
            self.line.implicit_uses.push(Token::new(register.name, register));
        } else if self.tokens.eat_word("implicit-def") {
            let register = self.register("dead")?;
            self.line.implicit_defs.push(Token::new(register.name, register));
        } else if self.tokens.eat_word("debug-location") {
            // Harmless, like the next: debug information.
            node(&mut self.tokens)?;
        } else if self.tokens.eat_word("debug-instr-number") {
            self.tokens.expect(Kind::Number)?;
        } else {
            if self.tokens.eat_word("target-flags") {
                self.tokens.expect(Kind::OpenParen)?;
                let mut flags = self.words_up_to(Kind::CloseParen)?;
                flags.sort_unstable();
                if self.tokens.kind() != Kind::Global {
                    return unmodelled(format!(
                        "`target-flags({})` on such an operand",
                        flags.join(", ")
                    ));
                }
                self.line.target_flags.push(Token::new(start, flags));
            }
            let argument = self.argument()?;
            self.line.arguments.push(Token::new(start, argument));
        }
        Ok(())
    }

    /// The tokens before `closer`, but for commas.
    fn words_up_to(&mut self, closer: Kind) -> Import<Vec<&'a str>> {
        let mut words = Vec::new();
        while self.tokens.kind() != Kind::End && self.tokens.kind() != closer {
            words.extend(Some(self.tokens.text()).filter(|&it| it != ","));
            self.tokens.advance();
        }
        self.tokens.expect(closer)?;
        Ok(words)
    }

    fn memory_operand(&mut self) -> Import<MemoryOperand<'a>> {
        let tokens = &mut self.tokens;
        tokens.expect(Kind::OpenParen)?;
        let (mut volatile, mut promises, mut atomicity) = (false, Vec::new(), Vec::new());
        loop {
            match tokens.text() {
                "volatile" => volatile = true,
                word @ ("non-temporal" | "dereferenceable" | "invariant") => promises.push(word),
                word if HARMLESS_ACCESS_FLAGS.contains(&word) => {}
                _ => break,
            }
            tokens.advance();
        }
        let (loads, stores) = (tokens.eat_word("load"), tokens.eat_word("store"));
        if tokens.eat_word("syncscope") {
            tokens.expect(Kind::OpenParen)?;
            let scope = tokens.expect(Kind::String)?;
            atomicity.push(tokens.text_at(scope));
            tokens.expect(Kind::CloseParen)?;
        }
        let is_ordering =
            |word: &&str| *word == "unordered" || Ordering::KEYWORDS.iter().any(|it| it.1 == *word);
        atomicity.extend(std::iter::from_fn(|| tokens.eat_with(|it| Some(it).filter(is_ordering))));
        let ty = match tokens.kind() {
            Kind::OpenParen => Some(self.value_type()?),
            _ if tokens.eat_word("unknown-size") => None,
            Kind::End => return Err(tokens.expected("the size of the access").into()),
            _ => return unmodelled(format!("`{}` in a memory access", tokens.text())),
        };
        let remarks = Remarks::read(&mut self.tokens)?;
        Ok(MemoryOperand { loads, stores, volatile, promises, atomicity, ty, remarks })
    }

    /// `last` is the flag that says here that the value is not read again.
    fn register(&mut self, last: &str) -> Import<Register<'a>> {
        let (tokens, mut is_last) = (&mut self.tokens, false);
        while tokens.kind() == Kind::Word {
            is_last |= tokens.text() == last;
            if tokens.text() != last && !HARMLESS_OPERAND_FLAGS.contains(&tokens.text()) {
                return unmodelled(format!("a register that is marked `{}`", tokens.text()));
            }
            tokens.advance();
        }
        let name = tokens.eat_with(|text| Some(text).filter(|text| text.starts_with(['%', '$'])));
        let name = name.ok_or_else(|| tokens.expected("a register"))?;
        if name.contains('.') {
            return unmodelled("a subregister");
        }
        // llc reads `%01` as `%1`.
        if name.starts_with("%0") && name != "%0" {
            return unmodelled("a register's number with a leading zero");
        }
        let home = Home::read(tokens)?;
        if tokens.text_at(tokens.position() + 1) == "tied-def" {
            return unmodelled("a register that is marked `tied-def`");
        }
        let ty = (tokens.kind() == Kind::OpenParen).then(|| self.value_type()).transpose()?;
        Ok(Register { name, ty, home, is_last })
    }

    fn value_type(&mut self) -> Import<Type> {
        register_type(&mut self.tokens, self.isa).map_err(|diagnostic| match self.tokens.text() {
            "vscale" => gap("a scalable vector"),
            text if text.strip_prefix(['p', 's']).is_some_and(|it| it.parse::<u32>().is_ok()) => {
                gap(format!("the type {text}"))
            }
            _ => diagnostic.into(),
        })
    }

    fn argument(&mut self) -> Import<Argument<'a>> {
        let tokens = &mut self.tokens;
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
                let is_quoted = tokens.text().starts_with("@\"");
                tokens.advance();
                let name = tokens.name_at(at).spelling();
                if is_quoted && is_reserved(&name) {
                    return unmodelled("a symbol with such a name");
                }
                Argument::Global(name, symbol_offset(tokens)?)
            }
            (Kind::External, _) => {
                tokens.advance();
                Argument::External(tokens.name_at(at).spelling())
            }
            (_, kind @ ("intpred" | "floatpred" | "intrinsic")) => {
                tokens.advance();
                tokens.expect(Kind::OpenParen)?;
                let word = tokens.advance();
                tokens.expect(Kind::CloseParen)?;
                Argument::Word(kind, tokens.text_at(word))
            }
            (_, "shufflemask") => {
                tokens.advance();
                Argument::Mask(mask(tokens)?)
            }
            (Kind::OpenAngle, _) | (_, "CustomRegMask")
                if matches!(tokens.text_at(at + 1), "regmask" | "(") =>
            {
                let closer =
                    if tokens.kind() == Kind::Word { Kind::CloseParen } else { Kind::CloseAngle };
                tokens.seek(at + 2);
                Argument::Preserved(self.words_up_to(closer)?)
            }
            (Kind::Word, name) if name.starts_with("csr_") => {
                tokens.advance();
                Argument::Preserved(vec![name])
            }
            (Kind::Local, text) if text.starts_with("%const.") => return self.unknown(),
            (Kind::Local | Kind::Dollar, _) => Argument::Register(self.register("killed")?),
            (_, word)
                if matches!(word, "killed" | "undef") || HARMLESS_OPERAND_FLAGS.contains(&word) =>
            {
                Argument::Register(self.register("killed")?)
            }
            _ => return self.unknown(),
        })
    }
}
