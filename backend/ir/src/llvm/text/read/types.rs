//! Types. Each is measured as it is read, named types included, so that nothing later meets one
//! that is recursive, too deep, or exponentially larger than its text.

use super::{MAX_DEPTH, Read, Reader, Stop, separate, unsupported};
use crate::MAX_WIDTH;
use crate::llvm::text::keywords::{FLOATS, meaning};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{StructType, Type};
use std::sync::Arc;

/// Members with every named type written out, and an array's element counted once.
const MAX_NAMED_MEMBERS: u64 = 1 << 16;
/// clang gives the initializer of a large table a literal type with a member for each element.
const MAX_LITERAL_MEMBERS: u64 = 1 << 22;
/// With the worst padding, the size still fits in 63 bits.
const MAX_UNPADDED_BYTES: u64 = 1 << 56;
const MAX_LANES: u64 = 4096;

#[derive(Clone)]
pub(super) struct Measured {
    ty: Type,
    depth: u32,
    members: u64,
    unpadded_bytes: u64,
    /// For a named type, whether a byte type is in it.
    has_bytes: bool,
}

impl From<Type> for Measured {
    fn from(ty: Type) -> Measured {
        let width = crate::llvm::check::WIDEST_LAYOUT.width(&ty);
        Measured {
            ty,
            depth: 0,
            members: 1,
            unpadded_bytes: width.div_ceil(8).into(),
            has_bytes: false,
        }
    }
}

impl Reader<'_> {
    /// Any type but `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Read<Type> {
        self.common_type().map_or_else(|| Ok(self.member()?.ty), Ok)
    }

    /// A short cut for nine types in ten.
    #[inline(always)]
    pub(super) fn common_type(&mut self) -> Option<Type> {
        if self.outline.has_typed_pointers {
            return None;
        }
        let ty = match self.tokens.bytes() {
            b"ptr" if self.tokens.peek(1) != Kind::Word || !self.has_address_space() => Type::Ptr,
            b"i32" => Type::Int(32),
            b"i64" => Type::Int(64),
            b"i8" => Type::Int(8),
            b"i1" => Type::BOOL,
            b"i16" => Type::Int(16),
            _ => return None,
        };
        self.tokens.advance();
        Some(ty)
    }

    fn has_address_space(&self) -> bool {
        self.tokens.bytes_at(self.tokens.position() + 1) == b"addrspace"
    }

    pub(super) fn result_type(&mut self) -> Read<Type> {
        self.common_type().map_or_else(|| Ok(self.measured()?.ty), Ok)
    }

    fn member(&mut self) -> Read<Measured> {
        let at = self.tokens.position();
        let member = self.measured()?;
        if matches!(member.ty, Type::Void) {
            return Err(self.tokens.error_at(at, "only a function's result can be `void`").into());
        }
        Ok(member)
    }

    fn measured(&mut self) -> Read<Measured> {
        let is_pointee = self.outline.has_typed_pointers
            && self.tokens.after_group(self.tokens.position()).is_some_and(|at| self.points(at));
        if !is_pointee {
            return self.base_type();
        }
        let outer = std::mem::replace(&mut self.in_pointee, true);
        let result = self.nested(Self::typed_pointer);
        self.in_pointee = outer;
        result
    }

    /// Whether the tokens at `at` make a pointer of the type before them.
    fn points(&self, at: usize) -> bool {
        let after = match self.tokens.kind_at(at) {
            Kind::OpenParen => self.tokens.after_group(at),
            Kind::Word if self.tokens.text_at(at) == "addrspace" => Some(at + 4),
            _ => Some(at),
        };
        after.is_some_and(|after| self.tokens.kind_at(after) == Kind::Star)
    }

    fn typed_pointer(&mut self) -> Read<Measured> {
        self.base_type()?;
        while self.points(self.tokens.position()) {
            if self.tokens.kind() == Kind::OpenParen {
                self.parameter_types()?;
            }
            self.address_space()?;
            self.tokens.expect(Kind::Star)?;
        }
        Ok(Type::Ptr.into())
    }

    /// The parameters of a function type, and whether `...` ends them.
    pub(super) fn parameter_types(&mut self) -> Read<(Vec<Type>, bool)> {
        self.parameters(Self::ty)
    }

    pub(super) fn parameters<T>(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<(Vec<T>, bool)> {
        self.tokens.expect(Kind::OpenParen)?;
        let mut parameters = Vec::new();
        while self.tokens.next_item(parameters.is_empty(), Kind::CloseParen)? {
            if self.tokens.eat_word("...") {
                self.tokens.expect(Kind::CloseParen)?;
                return Ok((parameters, true));
            }
            parameters.push(parameter(self)?);
        }
        Ok((parameters, false))
    }

    pub(super) fn address_space(&mut self) -> Read<()> {
        if self.tokens.eat_word("addrspace") {
            let space = self.parenthesized(|this| Ok(this.tokens.advance()))?;
            if self.tokens.text_at(space) != "0" {
                return unsupported("address spaces");
            }
        }
        Ok(())
    }

    fn base_type(&mut self) -> Read<Measured> {
        let at = self.tokens.position();
        let measured = match (self.tokens.kind(), self.tokens.peek(1)) {
            (Kind::Word, _) => return Ok(self.simple_type()?.into()),
            (Kind::Local, _) => return self.named_type(),
            (Kind::OpenBrace, _) | (Kind::OpenAngle, Kind::OpenBrace) => {
                self.nested(Self::struct_type)?
            }
            (Kind::OpenBracket, _) => self.nested(Self::array_type)?,
            (Kind::OpenAngle, _) => self.nested(Self::vector_type)?,
            _ => return Err(self.tokens.expected("a type").into()),
        };
        self.within_limits(measured, MAX_LITERAL_MEMBERS, at)
    }

    fn within_limits(&self, measured: Measured, members: u64, at: usize) -> Read<Measured> {
        let excess = if measured.depth > MAX_DEPTH {
            return Err(self.too_deep(at));
        } else if measured.members > members {
            format!("{members} members, with its named types written out")
        } else if measured.unpadded_bytes > MAX_UNPADDED_BYTES {
            format!("2^{} bytes", MAX_UNPADDED_BYTES.ilog2())
        } else {
            return Ok(measured);
        };
        Err(self.tokens.error_at(at, format!("this type is over the limit of {excess}")).into())
    }

    fn simple_type(&mut self) -> Read<Type> {
        let word = self.tokens.text();
        let ty = match word.as_bytes() {
            b"ptr" => {
                self.tokens.advance();
                return self.address_space().map(|()| Type::Ptr);
            }
            [letter @ (b'i' | b'b'), digits @ ..]
                if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
            {
                self.has_bytes |= *letter == b'b';
                let width = word[1..].parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width));
                Type::Int(width.ok_or_else(|| {
                    let complaint = format!("is outside the limit of 1 to {MAX_WIDTH} bits");
                    self.tokens.complain(self.tokens.position(), complaint)
                })?)
            }
            b"void" => Type::Void,
            b"x86_fp80" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"token" | b"target" => {
                return unsupported(format!("the type {word}"));
            }
            _ => Type::Float(meaning(&FLOATS, word).ok_or_else(|| self.tokens.expected("a type"))?),
        };
        self.tokens.advance();
        Ok(ty)
    }

    /// `N x T` and the closing bracket.
    fn sequence(&mut self, closer: Kind) -> Read<(u64, Measured)> {
        let length = match self.tokens.eat_with(|text| text.strip_suffix('x')?.parse().ok()) {
            Some(length) => length,
            None => {
                let length = self.tokens.number("a length")?;
                self.tokens.expect_word("x")?;
                length
            }
        };
        let mut element = self.member()?;
        self.tokens.expect(closer)?;
        element.depth += 1;
        element.members += 1;
        element.unpadded_bytes = element.unpadded_bytes.saturating_mul(length);
        Ok((length, element))
    }

    fn array_type(&mut self) -> Read<Measured> {
        self.tokens.advance();
        let (length, element) = self.sequence(Kind::CloseBracket)?;
        Ok(Measured { ty: Type::array(length, element.ty), ..element })
    }

    fn vector_type(&mut self) -> Read<Measured> {
        let at = self.tokens.advance();
        if self.tokens.eat_word("vscale") {
            return unsupported("scalable vectors");
        }
        let (lanes, lane) = self.sequence(Kind::CloseAngle)?;
        if !(1..=MAX_LANES).contains(&lanes) || lane.depth > 1 {
            let message = format!("a vector has 1 to {MAX_LANES} integers, floats or pointers");
            return Err(self.tokens.error_at(at, message).into());
        }
        Ok(Measured { ty: Type::Vector(lanes as u32, Arc::new(lane.ty)), ..lane })
    }

    /// The items of `{...}` or `<{...}>`, and whether it is the second.
    pub(super) fn braced<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<(Vec<T>, bool)> {
        let packed = self.tokens.eat(Kind::OpenAngle);
        self.tokens.expect(Kind::OpenBrace)?;
        let items = self.list(Kind::CloseBrace, item)?;
        if packed {
            self.tokens.expect(Kind::CloseAngle)?;
        }
        Ok((items, packed))
    }

    fn struct_type(&mut self) -> Read<Measured> {
        let (mut depth, mut members, mut unpadded_bytes) = (0, 1u64, 0u64);
        let (fields, packed) = self.braced(|this| {
            let field = this.member()?;
            depth = depth.max(field.depth);
            members = members.saturating_add(field.members);
            unpadded_bytes = unpadded_bytes.saturating_add(field.unpadded_bytes);
            Ok(field.ty)
        })?;
        let ty = Type::Struct(Arc::new(StructType { name: None, fields, packed }));
        Ok(Measured { ty, depth: depth + 1, members, unpadded_bytes, has_bytes: false })
    }

    fn named_type(&mut self) -> Read<Measured> {
        let at = self.tokens.advance();
        let name = self.tokens.name_at(at);
        match self.types.get(&name) {
            Some(Some(known)) if !self.in_pointee => {
                self.has_bytes |= known.as_ref().is_ok_and(|it| it.has_bytes);
                known.clone().map_err(Stop::Unsupported)
            }
            Some(None) if !self.in_pointee => {
                Err(self.tokens.complain(at, "contains itself, so it has no size").into())
            }
            _ => match self.outline.types.get(&name) {
                None => Err(self.tokens.complain(at, "is not a defined type").into()),
                Some(_) if self.in_pointee => Ok(Type::Ptr.into()),
                Some(&definition) => self.elsewhere(definition, Self::type_definition),
            },
        }
    }

    /// What follows `%name = type`.
    pub(super) fn type_definition(&mut self) -> Read<Measured> {
        let at = self.tokens.position() - 3;
        let name = self.tokens.name_at(at);
        self.types.insert(name.clone(), None);
        let result = self.nested(|this| {
            let (start, outer) = (this.tokens.position(), std::mem::take(&mut this.has_bytes));
            let is_literal = !matches!(this.tokens.kind(), Kind::Local);
            let mut measured = match this.tokens.eat_word("opaque") {
                true => Measured { depth: 1, ..Type::structure(Vec::new()).into() },
                false => this.member()?,
            };
            if let (Type::Struct(structure), true) = (&mut measured.ty, is_literal) {
                Arc::make_mut(structure).name = Some(name.spelling());
            }
            measured.has_bytes = this.has_bytes;
            this.has_bytes |= outer;
            this.within_limits(measured, MAX_NAMED_MEMBERS, start)
        });
        let result = separate(result)?;
        self.types.insert(name, Some(result.clone()));
        result.map_err(Stop::Unsupported)
    }
}
