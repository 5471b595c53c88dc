//! The grammar of one instruction, whatever its opcode.

use super::{Argument, Home, Line, MemoryOperand, Reader, Register, Token, number_after};
use crate::Ordering;
use crate::llvm::text::float;
use crate::llvm::text::keywords::{FLOATS, meaning};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::mir::Type;
use crate::mir::check::MAX_REGISTER_WIDTH;
use crate::mir::text::{Gap, REACHES, Read, Refusal, unmodelled};
use std::fmt::Display;
use std::ops::Range;

const MAX_LANES: u32 = 4096;
const TYPE: &str = "a type in parentheses, such as `(s32)`";

/// Harmless. The first four guide unwind tables and the layout of code. The others deny effects that
/// no opcode which we read has on these targets.
const HARMLESS_FLAGS: [&str; 6] =
    ["frame-setup", "frame-destroy", "unpredictable", "nomerge", "nofpexcept", "noconvergent"];
/// Harmless: they only narrow or widen the register allocator's choice among right registers.
const HARMLESS_OPERAND_FLAGS: [&str; 2] = ["renamable", "early-clobber"];
/// Harmless: hints for pairing and prefetching.
const HARMLESS_ACCESS_FLAGS: [&str; 2] =
    ["\"aarch64-suppress-pair\"", "\"aarch64-strided-access\""];
const ACCESS_METADATA: [&str; 4] = ["!tbaa", "!alias.scope", "!noalias", MemoryOperand::RANGE];

impl<'a> Reader<'a> {
    pub(super) fn instruction(&mut self, span: Range<usize>) -> Read<Line<'a>> {
        let tokens = Cursor::new(self.listing.text, span.clone(), "line")?;
        let mut parser = Parser { reader: self, tokens, line: Line::at(span), subregister: None };
        parser.instruction()?;
        Ok(parser.line)
    }
}

fn width_after(letter: char, text: &str) -> Option<u32> {
    text.strip_prefix(letter)?.parse().ok().filter(|width| (1..=MAX_REGISTER_WIDTH).contains(width))
}

fn space_of(pointer_type: &str) -> Option<u32> {
    pointer_type.strip_prefix('p')?.parse().ok()
}

/// Whether a name would pass for that of an unnamed symbol, or for one that is made up for llc's MIR.
fn is_reserved(name: &str) -> bool {
    name.starts_with('%') || name.ends_with("(mips-got-call)") || name.parse::<u64>().is_ok()
}

struct Parser<'r, 'a> {
    reader: &'r mut Reader<'a>,
    tokens: Cursor<'a>,
    line: Line<'a>,
    /// Of the register that was just read.
    subregister: Option<&'a str>,
}

impl<'a> Parser<'_, 'a> {
    /// For a next token that we do not know, as the dialect takes that.
    fn refuse<T>(&self, expected: impl Display, gap: impl FnOnce(String) -> Gap) -> Read<T> {
        match self.reader.is_own() || self.tokens.kind() == Kind::End {
            true => Err(self.tokens.expected(expected).into()),
            false => unmodelled(gap(self.word())),
        }
    }

    fn unknown<T>(&self, expected: &str) -> Read<T> {
        self.refuse(expected, |word| Gap::Word(self.line.opcode.into(), word))
    }

    /// The next token, or as much of it as a report should show.
    fn word(&self) -> String {
        let text = self.tokens.text();
        text[..text.floor_char_boundary(60)].into()
    }

    fn take(&mut self) -> &'a str {
        let at = self.tokens.advance();
        self.tokens.text_at(at)
    }

    fn parenthesized<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Read<T> {
        self.tokens.expect(Kind::OpenParen)?;
        let value = self.tokens.eat_with(read).ok_or_else(|| self.tokens.expected(what))?;
        self.tokens.expect(Kind::CloseParen)?;
        Ok(value)
    }

    /// The tokens before `closer`, but for commas.
    fn words_up_to(&mut self, closer: Kind) -> Read<Vec<&'a str>> {
        let mut words = Vec::new();
        while self.tokens.kind() != Kind::End && self.tokens.kind() != closer {
            words.extend(Some(self.take()).filter(|&it| it != ","));
        }
        self.tokens.expect(closer)?;
        Ok(words)
    }

    fn instruction(&mut self) -> Read<()> {
        let assigns = (0..self.tokens.end()).any(|at| self.tokens.kind_at(at) == Kind::Equals);
        if assigns || matches!(self.tokens.kind(), Kind::Local | Kind::Dollar) {
            while self.tokens.next_item(self.line.defs.is_empty(), Kind::Equals)? {
                let def = self.register("dead")?;
                if self.reader.is_own() && def.ty.is_none() && def.name.starts_with('%') {
                    return Err(self.tokens.expected(TYPE).into());
                }
                self.line.defs.push(Token::new(def.name, def));
            }
        }
        // Flags are in lower case, and every opcode has a capital.
        while self.tokens.kind() == Kind::Word
            && self.tokens.peek(1) == Kind::Word
            && !self.tokens.text().contains(char::is_uppercase)
        {
            let word = self.take();
            if !HARMLESS_FLAGS.contains(&word) {
                self.line.flags.push(Token::new(word, word));
            }
        }
        if self.tokens.kind() != Kind::Word {
            return Err(self.tokens.expected("an opcode").into());
        }
        self.line.opcode = self.take();
        let mut more = !matches!(self.tokens.kind(), Kind::End | Kind::Colon);
        while more {
            self.operand()?;
            more = self.tokens.eat(Kind::Comma);
        }
        if self.tokens.eat(Kind::Colon) {
            self.tokens.expect(Kind::Colon)?;
            while self.tokens.next_item(self.line.accesses.is_empty(), Kind::End)? {
                let access = Token::new(self.tokens.text(), self.memory_operand()?);
                self.line.accesses.push(access);
            }
        }
        match self.tokens.kind() {
            Kind::End => Ok(()),
            _ => self.unknown("`,` or the end of the line"),
        }
    }

    fn operand(&mut self) -> Read<()> {
        let start = self.tokens.text();
        if self.tokens.eat_word("implicit") {
            let register = self.register("killed")?;
            self.line.implicit_uses.push(Token::new(register.name, register));
        } else if self.tokens.eat_word("implicit-def") {
            let register = self.register("dead")?;
            self.line.implicit_defs.push(Token::new(register.name, register));
        } else if self.tokens.eat_word("debug-location") {
            // Harmless, like the next: debug information.
            self.node()?;
        } else if self.tokens.eat_word("debug-instr-number") {
            self.tokens.expect(Kind::Number)?;
        } else {
            if self.tokens.eat_word("target-flags") {
                self.tokens.expect(Kind::OpenParen)?;
                let mut flags = self.words_up_to(Kind::CloseParen)?;
                flags.sort_unstable();
                if self.tokens.kind() != Kind::Global && !self.tokens.text().starts_with("%const.")
                {
                    return self.refuse("a symbol", |_| Gap::TargetFlags(flags.join(", ")));
                }
                self.line.target_flags.push(Token::new(start, flags));
            }
            let argument = self.argument()?;
            self.line.arguments.push(Token::new(start, argument));
        }
        let part = self.subregister.take().map(|it| Token::new(it, Argument::Subregister(it)));
        self.line.arguments.extend(part);
        Ok(())
    }

    fn argument(&mut self) -> Read<Argument<'a>> {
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
        if let Some(kind) = tokens.eat_with(|word| meaning(&FLOATS, word)) {
            let bits = float::read(tokens, kind);
            let misfit = || tokens.expected("a number that this type holds");
            return Ok(Argument::Number(bits.ok_or_else(misfit)?));
        }
        if let Some(width) = tokens.eat_with(|text| width_after('i', text)) {
            return Ok(Argument::Number(tokens.bits(width)?));
        }
        let (at, is_own) = (tokens.position(), self.reader.is_own());
        Ok(match (tokens.kind(), tokens.text()) {
            (Kind::Number, _) => Argument::Digits(self.take()),
            (Kind::Global | Kind::External, _) => self.symbol()?,
            (_, "intpred" | "floatpred" | "intrinsic") => {
                Argument::Word(self.take(), self.parenthesized("a name", Some)?)
            }
            (_, "shufflemask") => self.mask()?,
            (Kind::OpenAngle, _) | (_, "CustomRegMask")
                if matches!(tokens.text_at(at + 1), "regmask" | "(") =>
            {
                let closer =
                    if tokens.kind() == Kind::Word { Kind::CloseParen } else { Kind::CloseAngle };
                tokens.seek(at + 2);
                Argument::Preserved(self.words_up_to(closer)?)
            }
            (Kind::Word, name) if name.starts_with("csr_") => {
                Argument::Preserved(vec![self.take()])
            }
            (Kind::Local, name) if !is_own && let Some(number) = number_after("%const.", name) => {
                self.take();
                Argument::Pool(number)
            }
            (Kind::Local, name) if !is_own && name.starts_with("%subreg.") => {
                Argument::Subregister(self.take().trim_start_matches("%subreg."))
            }
            (Kind::Local | Kind::Dollar, _) | (_, "killed" | "undef") => {
                Argument::Register(self.register("killed")?)
            }
            (_, word) if HARMLESS_OPERAND_FLAGS.contains(&word) => {
                Argument::Register(self.register("killed")?)
            }
            (Kind::Word, _) if is_own => {
                let mut words = Vec::new();
                while self.tokens.kind() == Kind::Word {
                    let (word, opens) = (self.take(), self.tokens.kind() == Kind::OpenParen);
                    let count = opens.then(|| self.parenthesized("a number", Some));
                    words.push((word, count.transpose()?));
                }
                Argument::Words(words)
            }
            _ => return self.unknown("an operand"),
        })
    }

    fn symbol(&mut self) -> Read<Argument<'a>> {
        let (at, is_own) = (self.tokens.advance(), self.reader.is_own());
        let (text, name) = (self.tokens.text_at(at), self.tokens.name_at(at).spelling());
        if is_own && (name.is_empty() || name.contains('\0')) {
            return Err(self.tokens.complain(at, "cannot be a symbol's name").into());
        }
        if !is_own && text.starts_with("@\"") && is_reserved(&name) {
            return unmodelled(Gap::ReservedName);
        }
        let reaches = "`internal`, `near`, `far` or `thread_local`";
        let reach = (is_own && self.tokens.kind() == Kind::OpenParen)
            .then(|| self.parenthesized(reaches, |word| meaning(&REACHES, word)))
            .transpose()?;
        Ok(match text.starts_with('@') {
            true => Argument::Global(name, self.offset()?, reach),
            false => Argument::External(name, if is_own { self.offset()? } else { 0 }, reach),
        })
    }

    /// The `+ 4` after a symbol, if there is one.
    fn offset(&mut self) -> Read<i64> {
        if !matches!(self.tokens.text(), "+" | "-") {
            return Ok(0);
        }
        let sign = self.take();
        let signed = self.tokens.eat_with(|digits| format!("{sign}{digits}").parse().ok());
        Ok(signed.ok_or_else(|| self.tokens.expected("an offset"))?)
    }

    fn mask(&mut self) -> Read<Argument<'a>> {
        let (tokens, mut lanes) = (&mut self.tokens, Vec::new());
        tokens.advance();
        tokens.expect(Kind::OpenParen)?;
        while tokens.next_item(lanes.is_empty(), Kind::CloseParen)? {
            let open = tokens.eat_with(|it| matches!(it, "undef" | "poison" | "-1").then_some(()));
            lanes.push(open.is_none().then(|| tokens.number("a lane or `undef`")).transpose()?);
        }
        Ok(Argument::Mask(lanes.into()))
    }

    /// `last` is the flag that says here that the value is not read again.
    fn register(&mut self, last: &str) -> Read<Register<'a>> {
        let mut is_last = false;
        while self.tokens.kind() == Kind::Word {
            let flag = self.tokens.text();
            if flag != last && !HARMLESS_OPERAND_FLAGS.contains(&flag) {
                return self.refuse("a register", Gap::RegisterFlag);
            }
            is_last |= self.take() == last;
        }
        if !matches!(self.tokens.kind(), Kind::Local | Kind::Dollar) {
            return Err(self.tokens.expected("a register").into());
        }
        let (mut name, mut home) = (self.take(), None);
        if let Some((whole, part)) = name.split_once('.')
            && !self.reader.is_own()
            && self.line.opcode == "COPY"
            && self.line.arguments.is_empty()
        {
            (name, self.subregister) = (whole, Some(part));
        }
        match name {
            _ if self.reader.is_own() => {}
            _ if name.contains('.') => return unmodelled(Gap::Subregister),
            // llc reads `%01` as `%1`.
            _ if name.starts_with("%0") && name != "%0" => return unmodelled(Gap::LeadingZero),
            _ => {}
        }
        if (self.tokens.kind(), self.tokens.peek(1)) == (Kind::Colon, Kind::Word) {
            self.tokens.advance();
            home = Home::named(self.tokens.text(), self.reader.isa);
            if home.is_none() {
                self.reader.lack(Gap::RegisterClass(self.word()))?;
            }
            self.tokens.advance();
        }
        if self.tokens.text_at(self.tokens.position() + 1) == "tied-def" {
            return self.refuse(TYPE, |_| Gap::RegisterFlag("tied-def".into()));
        }
        let start = self.tokens.position();
        let ty = (self.tokens.kind() == Kind::OpenParen).then(|| self.ty()).transpose()?;
        let is_bfloat = (start..self.tokens.position()).any(|at| self.tokens.text_at(at) == "bf16");
        let mut words = (start..self.tokens.position()).map(|at| self.tokens.text_at(at));
        let space = words.find_map(space_of).unwrap_or(0);
        let name = self.reader.isa.architecture().common_name(name);
        Ok(Register { name, ty, is_bfloat, space, home, is_last })
    }

    /// A type in parentheses.
    fn ty(&mut self) -> Read<Type> {
        self.tokens.expect(Kind::OpenParen)?;
        let ty = if self.tokens.eat(Kind::OpenAngle) {
            let count = |text: &str| text.parse().ok().filter(|it| (1..=MAX_LANES).contains(it));
            let Some(lanes) = self.tokens.eat_with(count) else {
                let expected = format!("1 to {MAX_LANES} lanes");
                return match self.tokens.text() {
                    "vscale" => self.refuse(expected, |_| Gap::ScalableVector),
                    _ => Err(self.tokens.expected(expected).into()),
                };
            };
            self.tokens.expect_word("x")?;
            let lane = self.lane_type()?;
            self.tokens.expect(Kind::CloseAngle)?;
            Type::vector(lanes, lane)
        } else {
            self.lane_type()?
        };
        self.tokens.expect(Kind::CloseParen)?;
        Ok(ty)
    }

    /// From LLVM 23 on, a target may tell `i32` from `f32`.
    fn lane_type(&mut self) -> Read<Type> {
        let ty = self.tokens.eat_with(|text| match text {
            "p0" => Some(Type::Pointer(self.reader.isa.layout.pointer_width)),
            _ if let (Some(space), false) = (space_of(text), self.reader.is_own()) => {
                self.reader.isa.pointer_width_in(space).map(Type::Scalar)
            }
            "f16" | "f32" | "f64" | "f128" => width_after('f', text).map(Type::Float),
            "bf16" if !self.reader.is_own() => Some(Type::Scalar(16)),
            _ => width_after('s', text).or(width_after('i', text)).map(Type::Scalar),
        });
        let Some(ty) = ty else {
            let expected =
                format!("`p0`, a float such as `f32`, or `s1` to `s{MAX_REGISTER_WIDTH}`");
            let size = self.tokens.text().trim_start_matches(char::is_alphabetic);
            return match self.tokens.kind() == Kind::Word && size.parse::<u32>().is_ok() {
                true => self.refuse(expected, Gap::Type),
                false => Err(self.tokens.expected(expected).into()),
            };
        };
        Ok(ty)
    }

    fn memory_operand(&mut self) -> Read<MemoryOperand<'a>> {
        let (opener, mut it) = (self.tokens.expect(Kind::OpenParen)?, MemoryOperand::default());
        loop {
            match self.tokens.text() {
                "volatile" => it.volatile = true,
                word @ ("non-temporal" | "dereferenceable" | "invariant") => it.promises.push(word),
                word if HARMLESS_ACCESS_FLAGS.contains(&word) => {}
                _ => break,
            }
            self.tokens.advance();
        }
        it.kind = self.tokens.text();
        (it.loads, it.stores) = (self.tokens.eat_word("load"), self.tokens.eat_word("store"));
        // Our dialect has opcodes for atomic accesses, and no access of unknown size.
        let is_llcs = !self.reader.is_own();
        if is_llcs && self.tokens.eat_word("syncscope") {
            let quoted = |text: &'a str| text.starts_with('"').then_some(text);
            it.atomicity.push(self.parenthesized("a string", quoted)?);
        }
        let is_ordering =
            |word: &str| word == "unordered" || Ordering::KEYWORDS.iter().any(|it| it.1 == word);
        while is_llcs && is_ordering(self.tokens.text()) {
            it.atomicity.push(self.take());
        }
        it.ty = match self.tokens.kind() {
            Kind::OpenParen => Some(self.ty()?),
            _ if is_llcs && self.tokens.eat_word("unknown-size") => None,
            _ if it.loads || it.stores => return self.refuse(TYPE, Gap::AccessWord),
            _ => return self.refuse("`load` or `store`", Gap::AccessWord),
        };
        match self.remarks(&mut it) {
            Err(Refusal::Unmodelled(gap)) => {
                self.reader.lack(gap)?;
                self.tokens.seek(opener);
                self.tokens.skip()?;
            }
            other => other?,
        }
        Ok(it)
    }

    /// What an access says of itself after its size, with its closing parenthesis.
    fn remarks(&mut self, it: &mut MemoryOperand<'a>) -> Read<()> {
        if ["from", "into", "on"].iter().any(|word| self.tokens.eat_word(word)) {
            it.pointee = match (self.tokens.kind(), self.tokens.text()) {
                (_, "unknown-address") => None,
                (Kind::Local | Kind::Global | Kind::Backticks, name)
                | (_, name @ ("stack" | "got" | "jump-table" | "constant-pool")) => Some(name),
                _ => return unmodelled(Gap::Pointee(self.word())),
            };
            self.tokens.advance();
            it.offset = self.offset()?;
        }
        let limited = |align: u64| Some(align.min(1 << 31) as u32);
        while self.tokens.eat(Kind::Comma) {
            let word = self.tokens.text();
            if it.align.is_none() && self.tokens.eat_word("align") {
                it.align = limited(self.tokens.alignment()?);
            } else if it.base_align.is_none() && self.tokens.eat_word("basealign") {
                it.base_align = limited(self.tokens.alignment()?);
            } else if it.space == 0 && !self.reader.is_own() && word == "addrspace" {
                self.tokens.advance();
                it.space = self.tokens.number("an address space")?;
            } else if ACCESS_METADATA.contains(&word) && it.metadata.iter().all(|it| it.0 != word) {
                it.metadata.push((self.take(), self.node()?));
            } else {
                return unmodelled(Gap::AccessWord(self.word()));
            }
        }
        match self.tokens.kind() {
            Kind::End => Err(self.tokens.expected("`)`").into()),
            _ if self.tokens.eat(Kind::CloseParen) => Ok(()),
            _ => unmodelled(Gap::AccessWord(self.word())),
        }
    }

    /// A reference to metadata. A dump gives the address of a node that the IR does not have.
    fn node(&mut self) -> Read<&'a str> {
        let tokens = &mut self.tokens;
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
}
