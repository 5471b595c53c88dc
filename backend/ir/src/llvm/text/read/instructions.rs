//! The syntax of each instruction but `call`. Whether the types fit the opcode is left to the
//! well-formedness check.

use super::atomics::Manner;
use super::body::BodyReader;
use super::constants::address_type;
use super::expand::number;
use super::{Read, unsupported};
use crate::llvm::check::{ADDRESS_FLAGS, WIDEST_LAYOUT};
use crate::llvm::text::keywords;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Access, Attributes, BlockId, Constant, Inst, InstKind, Type, Value};
use crate::{Atomic, Op, Shape};
use smallvec::{SmallVec, smallvec};

fn unsupported_instruction(word: &str) -> Option<&'static str> {
    Some(match word {
        "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
            "Windows exceptions"
        }
        "callbr" => "inline assembly",
        "addrspacecast" => "address spaces",
        "va_arg" => "va_arg",
        "ptrtoaddr" => "ptrtoaddr",
        "bitextract" => "bitextract",
        "bitinsert" => "bitinsert",
        _ => return None,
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
            "call" => return self.call(None),
            word @ ("tail" | "musttail" | "notail") => {
                self.reader.tokens.expect_word("call")?;
                return self.call(Some(word));
            }
            "invoke" => return self.invoke().map(Some),
            "landingpad" => self.landing_pad(at)?,
            "resume" => self.resume()?,
            "ret" => self.ret()?,
            "alloca" => self.alloca()?,
            "switch" => self.switch()?,
            "extractvalue" => self.extract_value()?,
            "insertvalue" => self.insert_value()?,
            "extractelement" => self.extract_element()?,
            "insertelement" => self.insert_element()?,
            "shufflevector" => self.shuffle_vector()?,
            "atomicrmw" => self.atomic_update()?,
            "cmpxchg" => self.compare_exchange()?,
            "fence" => self.fence()?,
            "indirectbr" => self.indirect_branch()?,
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
        match (self.attachments()?, &inst.kind) {
            (None, _) => {}
            (Some(_), InstKind::Effect(_)) => {
                self.reader.note_unmodelled("metadata on an atomic access")
            }
            (promises, _) => inst.promises = promises.filter(|it| **it != Attributes::default()),
        }
        Ok(Some(inst))
    }

    pub fn attachments(&mut self) -> Read<Option<Box<Attributes>>> {
        let mut promises = None;
        while self.reader.tokens.eat(Kind::Comma) {
            self.reader.attachment(&mut promises)?;
        }
        Ok(promises)
    }

    /// Passes a comma, unless it starts the instruction's metadata.
    #[inline(always)]
    fn more(&mut self) -> bool {
        self.reader.tokens.peek(1) != Kind::Metadata && self.reader.tokens.eat(Kind::Comma)
    }

    #[inline(always)]
    pub fn comma(&mut self) -> Read<()> {
        self.reader.tokens.expect(Kind::Comma)?;
        Ok(())
    }

    #[inline(always)]
    pub fn next_value(&mut self) -> Read<(Type, Value)> {
        self.comma()?;
        self.typed_value()
    }

    fn skip_fast_math(&mut self) {
        let flags = self.reader.fast_math();
        self.reader.drop_fast_math(flags);
    }

    fn operation(&mut self, op: Op) -> Read<Inst> {
        if matches!(op, Op::Select | Op::SIToFP | Op::UIToFP) {
            self.skip_fast_math();
        }
        let (op, flags, predicate) = self.reader.qualified(op)?;
        let (mut ty, first) = self.typed_value()?;
        let mut operands: SmallVec<[Value; 2]> = smallvec![first];
        if keywords::is_cast(op) {
            self.reader.tokens.expect_word("to")?;
            ty = self.value_type()?;
            if op == Op::Bitcast {
                return Ok(self.bitcast(operands.remove(0), &ty));
            }
        } else if op == Op::Select {
            let (chosen, then) = self.next_value()?;
            operands.extend([then, self.next_value()?.1]);
            ty = chosen;
        } else if !matches!(op, Op::Freeze | Op::FNeg) {
            self.comma()?;
            operands.push(self.value(&ty)?);
        }
        if matches!(op.shape(), Shape::Compare | Shape::FloatCompare) {
            ty = ty.with_lane(Type::BOOL);
            operands.extend(predicate.map(Value::int));
        }
        Ok(Inst { name: None, kind: InstKind::Op(op), flags, ty, operands, promises: None })
    }

    pub fn alignment(&mut self) -> Read<Option<u64>> {
        if !self.more() {
            return Ok(None);
        }
        self.reader.tokens.expect_word("align")?;
        Ok(Some(self.reader.tokens.alignment()?))
    }

    /// Whether a load or a store is atomic, and the words after that.
    fn access_words(&mut self) -> (bool, Manner) {
        let is_atomic = self.reader.tokens.eat_word("atomic");
        (is_atomic, self.manner(is_atomic))
    }

    fn load(&mut self) -> Read<Inst> {
        let (is_atomic, manner) = self.access_words();
        let volatile = manner.volatile;
        let ty = self.value_type()?;
        let (_, address) = self.next_value()?;
        if is_atomic {
            return self.atomic(Atomic::Load, manner, ty, vec![address]);
        }
        Ok(Inst::new(InstKind::Load(Access { align: self.alignment()?, volatile }), ty, [address]))
    }

    fn store(&mut self) -> Read<Inst> {
        let (is_atomic, manner) = self.access_words();
        let volatile = manner.volatile;
        let ((ty, value), (_, address)) = (self.typed_value()?, self.next_value()?);
        if is_atomic {
            return self.atomic(Atomic::Store, manner, ty, vec![address, value]);
        }
        let access = Access { align: self.alignment()?, volatile };
        Ok(Inst::new(InstKind::Store(access), Type::Void, [value, address]))
    }

    #[inline(never)]
    fn alloca(&mut self) -> Read<Inst> {
        if let word @ ("inalloca" | "swifterror") = self.reader.tokens.text() {
            return unsupported(format!("the attribute {word}"));
        }
        let ty = self.reader.ty()?;
        let (mut count, mut align) = (number(32, 1), None);
        while self.more() {
            if self.reader.tokens.eat_word("align") {
                align = Some(self.reader.tokens.alignment()?);
            } else if self.reader.tokens.text() == "addrspace" {
                self.reader.address_space()?;
            } else {
                count = self.typed_value()?.1;
            }
        }
        let align = align.unwrap_or_else(|| WIDEST_LAYOUT.align(&ty));
        let Some(count) = count.as_int().filter(|_| self.block == self.body.entry()) else {
            return Ok(Inst::new(InstKind::DynamicAlloca { ty, align }, Type::Ptr, [count]));
        };
        let count = count.to_u64().unwrap_or(u64::MAX);
        Ok(Inst::new(InstKind::Alloca { ty, count, align }, Type::Ptr, []))
    }

    fn element_address(&mut self) -> Read<Inst> {
        let flags = self.reader.flags(ADDRESS_FLAGS)?;
        let kind = InstKind::GetElementPtr(self.reader.ty()?);
        let mut inst = Inst { flags, ..Inst::new(kind, Type::Ptr, [self.next_value()?.1]) };
        while self.more() {
            inst.operands.push(self.typed_value()?.1);
        }
        inst.ty = address_type(inst.operands.iter().map(|operand| self.type_of(operand)));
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

    #[inline(never)]
    fn extract_value(&mut self) -> Read<Inst> {
        let (ty, aggregate) = self.typed_value()?;
        let (path, member) = self.member_path(&ty)?;
        Ok(Inst::new(InstKind::ExtractValue(path), member, [aggregate]))
    }

    #[inline(never)]
    fn insert_value(&mut self) -> Read<Inst> {
        let (ty, aggregate) = self.typed_value()?;
        let (_, member) = self.next_value()?;
        let (path, _) = self.member_path(&ty)?;
        Ok(Inst::new(InstKind::InsertValue(path), ty, [aggregate, member]))
    }

    #[inline(never)]
    fn phi(&mut self) -> Read<Inst> {
        self.skip_fast_math();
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

    #[inline(never)]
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

    #[inline(never)]
    fn ret(&mut self) -> Read<Inst> {
        let result = match self.reader.result_type()? {
            Type::Void => None,
            ty => Some(self.value(&ty)?),
        };
        Ok(Inst::new(InstKind::Return, Type::Void, result))
    }
}
