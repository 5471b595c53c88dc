//! Metadata. Nodes are skipped without recursion, and read only where an instruction's result
//! depends on them.

use super::{Read, Reader};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Attributes, Constant};
use crate::{Bits, Diagnostic};

/// Kinds that promise something we do not model. Any other kind is a hint or debug information.
const PROMISES: [&str; 14] = [
    "!tbaa",
    "!tbaa.struct",
    "!noalias",
    "!noalias.addrspace",
    "!alias.scope",
    "!invariant.load",
    "!invariant.group",
    "!dereferenceable_or_null",
    "!llvm.loop",
    "!callees",
    "!captures",
    "!nofree",
    "!nofpclass",
    "!fpmath",
];

impl Reader<'_> {
    /// Passes a node or a reference to one, and gives the position of the node itself.
    pub(super) fn metadata_node(&mut self) -> Result<usize, Diagnostic> {
        self.tokens.eat_word("distinct");
        let at = self.tokens.advance();
        match (self.tokens.kind_at(at), self.tokens.kind()) {
            (Kind::DebugNode, _) => Ok(at),
            (Kind::Bang, Kind::OpenBrace) => self.tokens.skip().map(|()| at),
            (Kind::Metadata, _) => {
                let definition = self.outline.node(self.tokens.text_at(at));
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
            "!dbg" => {}
            "!noundef" => promises.get_or_insert_default().noundef = true,
            "!nonnull" => promises.get_or_insert_default().nonnull = true,
            "!align" => promises.get_or_insert_default().align = Some(self.one_number(node)?),
            "!dereferenceable" => {
                promises.get_or_insert_default().dereferenceable = self.one_number(node)?
            }
            "!range" => promises.get_or_insert_default().ranges = self.ranges(node)?,
            kind if PROMISES.contains(&kind) => self.note_unmodelled(kind),
            _ => {}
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
