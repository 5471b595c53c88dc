//! The flags and predicates after an opcode, in instructions and constant expressions alike.

use super::Reader;
use crate::op::float_predicate_named;
use crate::{Bits, Diagnostic, Flags, Op, Predicate};

impl Reader<'_> {
    /// Those of `allowed` that come next. Any other flag is an error.
    pub(super) fn flags(&mut self, allowed: Flags) -> Result<Flags, Diagnostic> {
        let mut flags = Flags::empty();
        while let Some(flag) = Flags::from_bytes(self.tokens.bytes()) {
            self.tokens.advance();
            if !allowed.contains(flag) {
                let at = self.tokens.position() - 1;
                return Err(self.tokens.complain(at, "is not a flag of this operation"));
            }
            flags |= flag;
        }
        Ok(flags)
    }

    /// The fast-math flags that come next, as far as we model them.
    pub(super) fn fast_math(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            match self.tokens.text() {
                word @ ("nnan" | "ninf" | "nsz") => {
                    flags |= Flags::from_keyword(word).unwrap_or_default()
                }
                word @ ("fast" | "arcp" | "contract" | "afn" | "reassoc") => {
                    flags |= if word == "fast" { Flags::FAST_MATH } else { Flags::empty() };
                    self.note_unmodelled(word);
                }
                _ => return flags,
            }
            self.tokens.advance();
        }
    }

    pub(super) fn drop_fast_math(&mut self, flags: Flags) {
        flags.keywords().for_each(|word| self.note_unmodelled(word));
    }

    /// The flags after an opcode, and the predicate of a compare. That of `fcmp` is its last operand.
    pub(super) fn qualified(&mut self, op: Op) -> Result<(Op, Flags, Option<Bits>), Diagnostic> {
        let flags = match op.allowed_flags() {
            Flags::FAST_MATH => self.fast_math(),
            // Fast-math flags may also follow `nneg`.
            _ if op == Op::UIToFP && self.tokens.eat_word("nneg") => {
                let later = self.fast_math();
                self.drop_fast_math(later);
                Flags::NNEG
            }
            allowed => self.flags(allowed)?,
        };
        match op {
            Op::ICmp(_) => match self.tokens.eat_with(Predicate::from_name) {
                Some(predicate) => Ok((Op::ICmp(predicate), flags, None)),
                None => Err(self.tokens.expected("a predicate such as `eq` or `ult`")),
            },
            Op::FCmp => match self.tokens.eat_with(float_predicate_named) {
                Some(predicate) => Ok((op, flags, Some(predicate))),
                None => Err(self.tokens.expected("a predicate such as `oeq` or `ult`")),
            },
            _ => Ok((op, flags, None)),
        }
    }
}
