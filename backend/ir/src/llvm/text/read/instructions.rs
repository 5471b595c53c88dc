//! The syntax of each instruction but `call`. Whether the types fit the opcode is left to the
//! well-formedness check.

use super::body::BodyReader;
use super::constants::unsupported_operation;
use super::{Read, unsupported};
use crate::llvm::check::{ADDRESS_FLAGS, WIDEST_LAYOUT};
use crate::llvm::text::keywords;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Access, Attributes, BlockId, Constant, Inst, InstKind, Type, Value};
use crate::{Op, Shape};
use smallvec::{SmallVec, smallvec};

fn unsupported_instruction(word: &str) -> Option<&'static str> {
    Some(match word {
        "atomicrmw" | "cmpxchg" | "fence" => "atomics",
        "invoke" | "landingpad" | "resume" | "catchswitch" | "catchpad" | "catchret"
        | "cleanuppad" | "cleanupret" => "exceptions",
        "callbr" => "inline assembly",
        "indirectbr" => "indirectbr",
        "musttail" => "musttail",
        "va_arg" => "va_arg",
        "ptrtoaddr" => "ptrtoaddr",
        _ => return unsupported_operation(word),
    })
}

impl BodyReader<'_, '_> {
    /// Gives `None` for a call of an intrinsic that does nothing.
    pub fn instruction(&mut self) -> Read<Option<Inst>> {
        let at = self.reader.tokens.advance();
        let mut inst = match self.reader.tokens.text_at(at) {
            "load" => self.load()?,
            "store" => self.store()?,
            "getelementptr" => self.element_address()?,
            "br" => self.branch()?,
            "phi" => self.phi()?,
            "call" => return self.call(false),
            word @ ("tail" | "notail") => {
                self.reader.tokens.expect_word("call")?;
                return self.call(word == "tail");
            }
            "ret" => self.ret()?,
            "alloca" => self.alloca()?,
            "switch" => self.switch()?,
            "extractvalue" => self.extract_value()?,
            "insertvalue" => self.insert_value()?,
            "unreachable" => Inst::new(InstKind::Unreachable, Type::Void, []),
            word if let Some(op) = keywords::instruction(word) => self.operation(op)?,
            word if let Some(feature) = unsupported_instruction(word) => {
                return unsupported(feature);
            }
            _ => {
                self.reader.tokens.seek(at);
                return Err(self.reader.tokens.expected("an instruction").into());
            }
        };
        if self.reader.tokens.kind() == Kind::Comma {
            let promises = self.attachments()?;
            inst.promises = (promises != Attributes::default()).then(|| Box::new(promises));
        }
        Ok(Some(inst))
    }

    pub fn attachments(&mut self) -> Read<Attributes> {
        let mut promises = Attributes::default();
        while self.reader.tokens.eat(Kind::Comma) {
            self.reader.attachment(&mut promises)?;
        }
        Ok(promises)
    }

    /// Passes a comma, unless it starts the instruction's metadata.
    fn more(&mut self) -> bool {
        self.reader.tokens.peek(1) != Kind::Metadata && self.reader.tokens.eat(Kind::Comma)
    }

    fn comma(&mut self) -> Read<()> {
        self.reader.tokens.expect(Kind::Comma)?;
        Ok(())
    }

    fn next_value(&mut self) -> Read<(Type, Value)> {
        self.comma()?;
        self.typed_value()
    }

    /// Only an operation on floats can have these flags.
    pub fn refuse_fast_math(&self) -> Read<()> {
        match self.reader.tokens.text() {
            "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc" => {
                unsupported("floating point")
            }
            _ => Ok(()),
        }
    }

    fn operation(&mut self, op: Op) -> Read<Inst> {
        if op == Op::Select {
            self.refuse_fast_math()?;
        }
        let (op, flags) = self.reader.qualified(op)?;
        let (mut ty, first) = self.typed_value()?;
        let mut operands: SmallVec<[Value; 2]> = smallvec![first];
        if keywords::is_cast(op) {
            self.reader.tokens.expect_word("to")?;
            ty = self.value_type()?;
        } else if op == Op::Select {
            let (chosen, then) = self.next_value()?;
            operands.extend([then, self.next_value()?.1]);
            ty = chosen;
        } else if op != Op::Freeze {
            self.comma()?;
            operands.push(self.value(&ty)?);
        }
        if op.shape() == Shape::Compare {
            ty = Type::BOOL;
        }
        Ok(Inst { name: None, kind: InstKind::Op(op), flags, ty, operands, promises: None })
    }

    fn is_volatile(&mut self) -> Read<bool> {
        if self.reader.tokens.eat_word("atomic") {
            return unsupported("atomics");
        }
        Ok(self.reader.tokens.eat_word("volatile"))
    }

    fn access(&mut self, volatile: bool) -> Read<Access> {
        if !self.more() {
            return Ok(Access { align: None, volatile });
        }
        self.reader.tokens.expect_word("align")?;
        Ok(Access { align: Some(self.reader.tokens.alignment()?), volatile })
    }

    fn load(&mut self) -> Read<Inst> {
        let volatile = self.is_volatile()?;
        let ty = self.value_type()?;
        let (_, address) = self.next_value()?;
        Ok(Inst::new(InstKind::Load(self.access(volatile)?), ty, [address]))
    }

    fn store(&mut self) -> Read<Inst> {
        let volatile = self.is_volatile()?;
        let operands = [self.typed_value()?.1, self.next_value()?.1];
        Ok(Inst::new(InstKind::Store(self.access(volatile)?), Type::Void, operands))
    }

    fn alloca(&mut self) -> Read<Inst> {
        if let word @ ("inalloca" | "swifterror") = self.reader.tokens.text() {
            return unsupported(format!("the attribute {word}"));
        }
        let ty = self.reader.ty()?;
        let (mut count, mut align) = (Some(1), None);
        while self.more() {
            if self.reader.tokens.eat_word("align") {
                align = Some(self.reader.tokens.alignment()?);
            } else if self.reader.tokens.text() == "addrspace" {
                self.reader.address_space()?;
            } else {
                count = self.typed_value()?.1.as_int().map(|n| n.to_u64().unwrap_or(u64::MAX));
            }
        }
        let Some(count) = count.filter(|_| self.block == self.body.entry()) else {
            return unsupported("dynamic allocas");
        };
        let align = align.unwrap_or_else(|| WIDEST_LAYOUT.align(&ty));
        Ok(Inst::new(InstKind::Alloca { ty, count, align }, Type::Ptr, []))
    }

    fn element_address(&mut self) -> Read<Inst> {
        let flags = self.reader.flags(ADDRESS_FLAGS)?;
        let kind = InstKind::GetElementPtr(self.reader.ty()?);
        let mut inst = Inst { flags, ..Inst::new(kind, Type::Ptr, [self.next_value()?.1]) };
        while self.more() {
            inst.operands.push(self.typed_value()?.1);
        }
        Ok(inst)
    }

    /// The indices into an aggregate, and the type of the member that they reach.
    fn member_path(&mut self, mut ty: &Type) -> Read<(SmallVec<[u32; 2]>, Type)> {
        let mut path = SmallVec::new();
        self.comma()?;
        while path.is_empty() || self.more() {
            let tokens = &mut self.reader.tokens;
            let at = tokens.position();
            let index: u32 = tokens.number("an index")?;
            let outside = || tokens.complain(at, format_args!("is not an index into {ty}"));
            ty = ty.member(index.into()).ok_or_else(outside)?;
            path.push(index);
        }
        Ok((path, ty.clone()))
    }

    fn extract_value(&mut self) -> Read<Inst> {
        let (ty, aggregate) = self.typed_value()?;
        let (path, member) = self.member_path(&ty)?;
        Ok(Inst::new(InstKind::ExtractValue(path), member, [aggregate]))
    }

    fn insert_value(&mut self) -> Read<Inst> {
        let (ty, aggregate) = self.typed_value()?;
        let (_, member) = self.next_value()?;
        let (path, _) = self.member_path(&ty)?;
        Ok(Inst::new(InstKind::InsertValue(path), ty, [aggregate, member]))
    }

    fn phi(&mut self) -> Read<Inst> {
        self.refuse_fast_math()?;
        let ty = self.value_type()?;
        let (mut values, mut labels) = (SmallVec::<[Value; 2]>::new(), Vec::new());
        let mut more = self.reader.tokens.kind() == Kind::OpenBracket;
        while more {
            self.reader.tokens.expect(Kind::OpenBracket)?;
            values.push(self.value(&ty)?);
            self.comma()?;
            labels.push(self.label()?);
            self.reader.tokens.expect(Kind::CloseBracket)?;
            more = self.more();
        }
        Ok(Inst { operands: values, ..Inst::new(InstKind::Phi(labels), ty, []) })
    }

    fn next_label(&mut self) -> Read<BlockId> {
        self.comma()?;
        self.reader.tokens.expect_word("label")?;
        self.label()
    }

    fn branch(&mut self) -> Read<Inst> {
        if self.reader.tokens.eat_word("label") {
            return Ok(Inst::new(InstKind::Jump(self.label()?), Type::Void, []));
        }
        let (_, condition) = self.typed_value()?;
        let labels = [self.next_label()?, self.next_label()?];
        Ok(Inst::new(InstKind::Branch(labels), Type::Void, [condition]))
    }

    fn switch(&mut self) -> Read<Inst> {
        let (ty, key) = self.typed_value()?;
        let default = self.next_label()?;
        self.reader.tokens.expect(Kind::OpenBracket)?;
        let mut cases = Vec::new();
        while !self.reader.tokens.eat(Kind::CloseBracket) {
            let at = self.reader.tokens.position();
            match self.reader.typed_constant()? {
                Constant::Int(bits) if ty == Type::Int(bits.width()) => {
                    cases.push((bits, self.next_label()?));
                }
                _ => {
                    let message = format!("a case must be an integer of the key's type, {ty}");
                    return Err(self.reader.tokens.error_at(at, message).into());
                }
            }
        }
        Ok(Inst::new(InstKind::Switch { default, cases }, Type::Void, [key]))
    }

    fn ret(&mut self) -> Read<Inst> {
        let result = match self.reader.result_type()? {
            Type::Void => None,
            ty => Some(self.value(&ty)?),
        };
        Ok(Inst::new(InstKind::Return, Type::Void, result))
    }
}
