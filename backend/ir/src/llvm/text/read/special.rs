//! LLVM's own variables and named metadata: constructors, destructors, lists of used symbols, and
//! module flags.

use super::outline::symbol_mut;
use super::{Read, Reader, unsupported};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Constant, Global, Marker, Structor, Syntax, Type};

impl Reader<'_> {
    /// What follows the name of one of LLVM's own variables.
    pub(super) fn special_variable(&mut self, name: &str) -> Read<()> {
        self.tokens.expect(Kind::Equals)?;
        self.tokens.expect_word("appending")?;
        self.tokens.eat_word("hidden");
        self.unnamed_address();
        if !self.tokens.eat_word("constant") {
            self.tokens.expect_word("global")?;
        }
        match name {
            "llvm.global_ctors" => self.module.constructors = self.structors()?,
            "llvm.global_dtors" => self.module.destructors = self.structors()?,
            // Its entries are notes for tools that read IR, and reach no object file.
            "llvm.global.annotations" => drop(self.typed_constant()?),
            _ => self.used_symbols(name)?,
        }
        while self.tokens.eat(Kind::Comma) {
            if self.tokens.eat_word("align") {
                self.tokens.alignment()?;
            } else {
                self.tokens.expect_word("section")?;
                self.string()?;
            }
        }
        Ok(())
    }

    fn entries(&mut self) -> Read<Vec<Constant>> {
        let at = self.tokens.position();
        match self.typed_constant()? {
            Constant::Aggregate(Type::Array(..), entries) => Ok(entries.to_vec()),
            Constant::Zero(Type::Array(..)) | Constant::Undef(Type::Array(0, _)) => Ok(Vec::new()),
            _ => Err(self.tokens.error_at(at, "expected an array of entries").into()),
        }
    }

    /// An alias stands for its target here, whose section is the one to keep.
    fn used_symbols(&mut self, list: &str) -> Read<()> {
        for entry in self.entries()? {
            let Constant::Global(global) = entry else {
                return unsupported(format!("an entry of @{list} that is no symbol"));
            };
            let marker = Marker::new(Syntax::Property, list, "");
            symbol_mut(&mut self.module, global).markers.insert(marker);
        }
        Ok(())
    }

    fn structors(&mut self) -> Read<Vec<Structor>> {
        let (at, mut structors) = (self.tokens.position(), Vec::new());
        for entry in self.entries()? {
            let fields = match &entry {
                Constant::Aggregate(_, fields) => &fields[..],
                Constant::Zero(_) => break,
                _ => &[],
            };
            let key = match fields.get(2..) {
                Some(&[Constant::Global(key)]) => Some(key),
                Some([Constant::Zero(_)] | []) | None => None,
                Some(_) => return unsupported("a constructor whose key is no symbol"),
            };
            match fields {
                [Constant::Int(priority), Constant::Global(Global::Function(function)), ..] => {
                    let priority = priority.saturating_u32().min(u16::MAX.into());
                    structors.push(Structor { priority, function: *function, key });
                }
                // As in llc, a null function ends the list.
                [Constant::Int(_), Constant::Zero(_), ..] => break,
                _ => {
                    let message = "each entry needs a priority and a function";
                    return Err(self.tokens.error_at(at, message).into());
                }
            }
        }
        Ok(structors)
    }

    /// What follows the `=` of metadata with a name.
    pub(super) fn named_metadata(&mut self, name: &str) -> Read<()> {
        self.tokens.expect(Kind::Bang)?;
        self.tokens.expect(Kind::OpenBrace)?;
        let nodes = self.list(Kind::CloseBrace, |this| Ok(this.metadata_node()?))?;
        let mut markers = Vec::new();
        if name == "!llvm.module.flags" {
            for node in nodes {
                markers.push(self.elsewhere(node, Self::module_flag)?);
            }
        } else if !nodes.is_empty() {
            markers.push(Marker::new(Syntax::Metadata, name, ""));
        }
        self.module.markers.merge(&markers.into_iter().collect());
        Ok(())
    }

    /// Its first operand only says how it is merged with that of another module.
    fn module_flag(&mut self) -> Read<Marker> {
        self.tokens.eat_word("distinct");
        self.tokens.expect(Kind::Bang)?;
        let end = self.tokens.after_group(self.tokens.position());
        self.tokens.expect(Kind::OpenBrace)?;
        self.typed_constant()?;
        self.tokens.expect(Kind::Comma)?;
        self.tokens.expect(Kind::Bang)?;
        let name = self.string()?;
        self.tokens.expect(Kind::Comma)?;
        let value = match (self.tokens.kind(), self.tokens.peek(1)) {
            (Kind::Bang, Kind::String) => {
                self.tokens.advance();
                self.string()?
            }
            (Kind::Word, Kind::Number) => {
                self.tokens.advance();
                let at = self.tokens.advance();
                self.tokens.text_at(at).to_owned()
            }
            _ => self.spelling_up_to(end.map_or(self.tokens.end(), |end| end - 1)),
        };
        self.tokens.expect(Kind::CloseBrace)?;
        Ok(Marker::new(Syntax::Flag, &name, &value))
    }
}
