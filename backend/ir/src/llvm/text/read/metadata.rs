//! Metadata. Nodes are skipped without recursion, and read only where an instruction's result
//! depends on them.

use super::outline::symbol_mut;
use super::{Read, Reader, unsupported};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Attributes, Constant, Global, Marker, Meaning, Syntax};
use crate::{Bits, Diagnostic};

impl Reader<'_> {
    /// Passes a node or a reference to one, and gives the position of the node itself.
    pub(super) fn metadata_node(&mut self) -> Result<usize, Diagnostic> {
        self.tokens.eat_word("distinct");
        let at = self.tokens.advance();
        match (self.tokens.kind_at(at), self.tokens.kind()) {
            (Kind::DebugNode, _) => Ok(at),
            (Kind::Bang, Kind::OpenBrace) => self.tokens.skip().map(|()| at),
            (Kind::Metadata, _) => {
                let definition = self.outline.node(&self.tokens, at);
                definition.ok_or_else(|| self.tokens.complain(at, "is not defined"))
            }
            _ => {
                self.tokens.seek(at);
                Err(self.tokens.expected("a metadata node"))
            }
        }
    }

    /// `!kind !node`. What it promises of a result goes to `promises`.
    pub(super) fn attachment(&mut self, promises: &mut Option<Box<Attributes>>) -> Read<()> {
        let at = self.tokens.expect(Kind::Metadata)?;
        let node = self.metadata_node()?;
        match self.tokens.text_at(at) {
            "!noundef" => promises.get_or_insert_default().noundef = true,
            "!nonnull" => promises.get_or_insert_default().nonnull = true,
            "!align" => promises.get_or_insert_default().align = Some(self.one_number(node)?),
            "!dereferenceable" => {
                promises.get_or_insert_default().dereferenceable = self.one_number(node)?
            }
            "!range" => promises.get_or_insert_default().ranges = self.ranges(node)?,
            kind => match Meaning::of_metadata(kind) {
                Meaning::Hint => {}
                Meaning::Promise => {
                    self.note_unmodelled(kind);
                    self.annotate(kind, node);
                }
                Meaning::Request | Meaning::Semantic | Meaning::Unknown => {
                    return unsupported(format!("the metadata {kind}"));
                }
            },
        }
        Ok(())
    }

    /// `!kind !node` on a function or a variable.
    pub(super) fn symbol_attachment(&mut self, global: Global) -> Read<()> {
        let at = self.tokens.expect(Kind::Metadata)?;
        self.metadata_node()?;
        let kind = self.tokens.text_at(at);
        if Meaning::of_metadata(kind) != Meaning::Hint {
            let marker = Marker::new(Syntax::Metadata, kind, "");
            symbol_mut(&mut self.module, global).markers.insert(marker);
        }
        Ok(())
    }

    fn integers(&mut self, node: usize) -> Read<Vec<Bits>> {
        self.elsewhere(node, |this| {
            this.tokens.eat_word("distinct");
            this.tokens.expect(Kind::Bang)?;
            this.tokens.expect(Kind::OpenBrace)?;
            this.list(Kind::CloseBrace, |this| {
                let at = this.tokens.position();
                match this.typed_constant()? {
                    Constant::Int(bits) => Ok(bits),
                    _ => Err(this.tokens.error_at(at, "expected an integer").into()),
                }
            })
        })
    }

    fn one_number(&mut self, node: usize) -> Read<u64> {
        match &self.integers(node)?[..] {
            [bits] if let Some(number) = bits.to_u64() => Ok(number),
            _ => Err(self.tokens.error_at(node, "expected a node with one i64").into()),
        }
    }

    fn ranges(&mut self, node: usize) -> Read<Vec<(Bits, Bits)>> {
        match self.integers(node)?.as_chunks() {
            (pairs @ [_, ..], []) => Ok(pairs.iter().cloned().map(<(_, _)>::from).collect()),
            _ => Err(self.tokens.error_at(node, "a range needs pairs of bounds").into()),
        }
    }
}
