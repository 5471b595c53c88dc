//! Constants and constant expressions. The expressions that LLVM has since removed are folded
//! where their operands are plain numbers.

use super::bytes::byte_cast;
use super::expand::splat;
use super::{Read, Reader, unsupported};
use crate::llvm::check::{BFLOAT_ARITHMETIC, expression_is_well_typed};
use crate::llvm::text::lexer::{Kind, short_number};
use crate::llvm::text::name::unescape;
use crate::llvm::text::{float, keywords};
use crate::llvm::{Constant, ConstantExpr, InstKind, Type};
use crate::semantics::{Val, evaluate};
use crate::{Bits, Concrete, Diagnostic, Flags, MAX_WIDTH, Op};
use std::sync::Arc;

/// Whether LLVM 22 has no such constant, or it computes a vector. Instructions stand for those.
pub(super) fn is_outdated(constant: &Constant) -> bool {
    match constant {
        Constant::Aggregate(_, members) => members.iter().any(is_outdated),
        Constant::Expr(expression) => {
            matches!(expression.kind, InstKind::Op(op) if !keywords::is_constant_expression(op))
                || expression.ty.lanes().is_some()
                || expression.operands.iter().any(is_outdated)
        }
        _ => false,
    }
}

impl Reader<'_> {
    pub(super) fn typed_constant(&mut self) -> Read<Constant> {
        let ty = self.ty()?;
        self.constant(&ty)
    }

    pub(super) fn constant(&mut self, ty: &Type) -> Read<Constant> {
        let at = self.tokens.position();
        let constant = match (self.tokens.kind(), ty) {
            (Kind::Number, Type::Int(width)) => return Ok(Constant::Int(self.integer(*width)?)),
            (_, &Type::Float(kind)) if let Some(bits) = float::read(&mut self.tokens, kind) => {
                Constant::Float(kind, bits)
            }
            (Kind::Global, _) => self.address()?,
            (Kind::Word, _) => self.keyword_constant(ty)?,
            (Kind::OpenBracket, Type::Array(length, element)) => {
                self.nested(|this| this.elements(ty, *length, element))?
            }
            (Kind::OpenAngle, Type::Vector(lanes, lane)) => {
                self.nested(|this| this.elements(ty, (*lanes).into(), lane))?
            }
            (Kind::OpenBrace, Type::Struct(structure)) if !structure.packed => {
                self.nested(|this| this.fields(ty, &structure.fields))?
            }
            (Kind::OpenAngle, Type::Struct(structure)) if structure.packed => {
                self.nested(|this| this.fields(ty, &structure.fields))?
            }
            _ => return Err(self.expected_value(ty).into()),
        };
        self.same_type(&constant.ty(), ty, at)?;
        Ok(constant)
    }

    fn expected_value(&self, ty: &Type) -> Diagnostic {
        self.tokens.expected(format_args!("a value of type {ty}"))
    }

    #[inline]
    pub(super) fn same_type(&self, found: &Type, expected: &Type, at: usize) -> Read<()> {
        if found == expected { Ok(()) } else { Err(self.other_type(found, expected, at).into()) }
    }

    #[cold]
    fn other_type(&self, found: &Type, expected: &Type, at: usize) -> Diagnostic {
        self.tokens.complain(at, format_args!("has type {found}, not {expected}"))
    }

    /// As in LLVM, a literal that is too large wraps.
    #[inline]
    pub(super) fn integer(&mut self, width: u32) -> Result<Bits, Diagnostic> {
        let Some(short) = short_number(self.tokens.bytes()) else {
            return self.long_integer(width);
        };
        self.tokens.advance();
        Ok(Bits::new(width, short.into()))
    }

    fn long_integer(&mut self, width: u32) -> Result<Bits, Diagnostic> {
        let read = |text: &str| match text.parse() {
            Ok(small) => Some(Bits::from_i64(width, small)),
            Err(_) if text.contains('x') => None,
            Err(_) => Some(Bits::parse(2 * MAX_WIDTH, text)?.resize(width)),
        };
        self.tokens.eat_with(read).ok_or_else(|| self.expected_value(&Type::Int(width)))
    }

    fn address(&mut self) -> Read<Constant> {
        let at = self.tokens.advance();
        let name = self.tokens.name_at(at);
        match self.outline.globals.get(&name) {
            Some(&global) => Ok(Constant::Global(global)),
            None if let Some(&definition) = self.outline.aliases.get(&name) => {
                self.alias(definition)
            }
            None if name.spelling().starts_with("llvm.") => {
                Err(self.tokens.complain(at, "is an intrinsic, which has no address").into())
            }
            None => Err(self.tokens.complain(at, "is not defined or declared").into()),
        }
    }

    fn keyword_constant(&mut self, ty: &Type) -> Read<Constant> {
        let at = self.tokens.advance();
        let word = self.tokens.text_at(at);
        Ok(match (word, ty) {
            ("true" | "false", _) => Constant::Int(Bits::from_bool(word == "true")),
            ("null", _) => Constant::Zero(Type::Ptr),
            ("undef", _) => Constant::Undef(ty.clone()),
            ("poison", _) => Constant::Poison(ty.clone()),
            ("zeroinitializer", _) => Constant::zero(ty),
            ("c", _) => {
                let string = self.tokens.expect(Kind::String)?;
                Constant::Bytes(unescape(self.tokens.text_at(string)).into())
            }
            ("splat", Type::Vector(_, lane)) => {
                let value = self.nested(|this| this.parenthesized(|this| this.member_of(lane)))?;
                splat(ty, value)
            }
            ("blockaddress", _) => self.parenthesized(Self::block_address)?,
            ("addrspacecast", _) => return unsupported("address spaces"),
            ("extractelement" | "insertelement" | "shufflevector", _) => {
                return unsupported(format!("the constant expression {word}"));
            }
            ("dso_local_equivalent" | "no_cfi" | "ptrauth" | "ptrtoaddr", _) => {
                return unsupported(word);
            }
            (_, Type::Int(width)) if let Some(bits) = hexadecimal(word, *width) => {
                Constant::Int(bits)
            }
            _ => {
                self.tokens.seek(at);
                self.nested(|this| this.expression(ty))?
            }
        })
    }

    /// A constant whose written type must be `ty`.
    fn member_of(&mut self, ty: &Type) -> Read<Constant> {
        let at = self.tokens.position();
        let written = self.ty()?;
        if written != *ty {
            return Err(self.tokens.error_at(at, format!("expected {ty}, found {written}")).into());
        }
        self.constant(ty)
    }

    fn elements(&mut self, ty: &Type, length: u64, element: &Type) -> Read<Constant> {
        let closer = self.tokens.kind().closer().unwrap_or(Kind::End);
        let at = self.tokens.advance();
        let members = self.list(closer, |this| this.member_of(element))?;
        self.aggregate(ty, members, length, at)
    }

    fn fields(&mut self, ty: &Type, fields: &[Type]) -> Read<Constant> {
        let at = self.tokens.position();
        let mut types = fields.iter();
        let (members, _) = self.braced(|this| match types.next() {
            Some(field) => this.member_of(field),
            None => this.typed_constant(),
        })?;
        self.aggregate(ty, members, fields.len() as u64, at)
    }

    fn aggregate(
        &self,
        ty: &Type,
        members: Vec<Constant>,
        count: u64,
        at: usize,
    ) -> Read<Constant> {
        if members.len() as u64 != count {
            let message = format!("{ty} has {count} members, but this has {}", members.len());
            return Err(self.tokens.error_at(at, message).into());
        }
        Ok(Constant::Aggregate(ty.clone(), members.into()))
    }

    fn expression(&mut self, ty: &Type) -> Read<Constant> {
        let at = self.tokens.position();
        let expression = if self.tokens.eat_word("getelementptr") {
            self.address_expression()?
        } else if let Some(op) = self.tokens.eat_with(keywords::instruction) {
            self.operation_expression(op, ty)?
        } else {
            return Err(self.expected_value(ty).into());
        };
        match expression_is_well_typed(&expression) {
            Ok(()) => simplify(expression),
            Err(error) if error == BFLOAT_ARITHMETIC => unsupported(error),
            Err(error) => Err(self.tokens.error_at(at, error).into()),
        }
    }

    fn address_expression(&mut self) -> Read<ConstantExpr> {
        let flags = self.flags(crate::llvm::check::ADDRESS_FLAGS)?;
        if self.tokens.eat_word("inrange") {
            self.note_unmodelled("inrange");
            self.tokens.skip_arguments()?;
        }
        self.tokens.expect(Kind::OpenParen)?;
        let kind = InstKind::GetElementPtr(self.ty()?);
        self.tokens.expect(Kind::Comma)?;
        let operands = self.list(Kind::CloseParen, |this| {
            if this.tokens.eat_word("inrange") {
                this.note_unmodelled("inrange");
            }
            this.typed_constant()
        })?;
        let ty = address_type(operands.iter().map(Constant::ty));
        Ok(ConstantExpr { kind, flags, ty, operands })
    }

    fn operation_expression(&mut self, op: Op, ty: &Type) -> Read<ConstantExpr> {
        let (mut op, flags, predicate) = self.qualified(op)?;
        let (mut operands, ty) = if keywords::is_cast(op) {
            self.parenthesized(|this| {
                let operand = this.typed_constant()?;
                this.tokens.expect_word("to")?;
                Ok((vec![operand], this.ty()?))
            })?
        } else {
            self.tokens.expect(Kind::OpenParen)?;
            (self.list(Kind::CloseParen, Self::typed_constant)?, ty.clone())
        };
        operands.extend(predicate.map(Constant::Int));
        if op == Op::Bitcast && operands[0].ty() == ty {
            op = Op::Copy;
        } else if op == Op::Bitcast && self.has_bytes {
            op = byte_cast(&operands[0].ty(), &ty).unwrap_or(op);
        }
        Ok(ConstantExpr { kind: InstKind::Op(op), flags, ty, operands })
    }
}

/// The type of a `getelementptr` with operands of these types.
pub(super) fn address_type(mut operands: impl Iterator<Item = Type>) -> Type {
    operands.find(|ty| ty.lanes().is_some()).map_or(Type::Ptr, |ty| ty.with_lane(Type::Ptr))
}

/// `u0x` and `s0x` literals. LLVM takes the highest bit that is set for the sign of the second.
fn hexadecimal(word: &str, width: u32) -> Option<Bits> {
    let digits = word.strip_prefix(['u', 's']).filter(|digits| digits.starts_with("0x"))?;
    let bits = Bits::parse(2 * MAX_WIDTH, digits)?;
    if word.starts_with('u') || bits.is_zero() {
        return Some(bits.resize(width));
    }
    Some(bits.resize(bits.active_bits()).resize_signed(width))
}

fn simplify(mut expression: ConstantExpr) -> Read<Constant> {
    match expression.kind {
        InstKind::Op(Op::Copy) => Ok(expression.operands.swap_remove(0)),
        InstKind::Op(op) if keywords::is_constant_expression(op) => {
            // LLVM 22 has no syntax for the flags of a constant `trunc`.
            if op == Op::Trunc {
                expression.flags = Flags::empty();
            }
            Ok(Constant::Expr(Arc::new(expression)))
        }
        InstKind::Op(op) if let Some(folded) = fold(op, &expression) => Ok(folded),
        InstKind::Op(op) if op.is_division() => unsupported("a constant expression that may trap"),
        _ => Ok(Constant::Expr(Arc::new(expression))),
    }
}

fn fold(op: Op, expression: &ConstantExpr) -> Option<Constant> {
    let number = |constant: &Constant| match constant {
        Constant::Int(bits) | Constant::Float(_, bits) => {
            Some(Val::defined(&Concrete, bits.clone()))
        }
        _ => None,
    };
    let operands: Vec<_> = expression.operands.iter().map(number).collect::<Option<_>>()?;
    let width = match expression.ty {
        Type::Int(width) => width,
        Type::Float(kind) => kind.width(),
        _ => return None,
    };
    let mut outcome = evaluate(&Concrete, op, expression.flags, &operands, &[width]);
    let result = outcome.results.swap_remove(0);
    Some(match expression.ty {
        _ if outcome.undefined.is_one() || result.poison.is_one() => {
            Constant::Poison(expression.ty.clone())
        }
        Type::Float(kind) => Constant::Float(kind, result.bits),
        _ => Constant::Int(result.bits),
    })
}
