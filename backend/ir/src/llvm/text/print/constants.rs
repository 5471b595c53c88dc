//! Constants and constant expressions.

use super::Printer;
use super::types::braces;
use crate::llvm::text::name::Quoted;
use crate::llvm::text::{float, keywords};
use crate::llvm::{Constant, ConstantExpr, Global, InstKind, Type};
use crate::{Bits, Flags, Op};
use std::fmt::{self, Write};

impl Printer<'_> {
    fn typed_constant(&mut self, constant: &Constant) -> fmt::Result {
        self.ty(&constant.ty())?;
        self.put(' ')?;
        self.constant(constant)
    }

    pub(super) fn integer(&mut self, bits: &Bits) -> fmt::Result {
        if bits.width() == 1 { self.put(bits.is_one()) } else { self.put(bits.to_signed_string()) }
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> fmt::Result {
        match constant {
            Constant::Int(bits) => self.integer(bits),
            Constant::Zero(Type::Ptr) => self.put("null"),
            Constant::Zero(ty @ Type::Float(_)) => self.constant(&Constant::zero(ty)),
            Constant::Zero(_) => self.put("zeroinitializer"),
            Constant::Undef(_) => self.put("undef"),
            Constant::Poison(_) => self.put("poison"),
            Constant::Float(kind, bits) if self.is_newer => {
                self.put(float::newer_literal(*kind, bits))
            }
            Constant::Float(kind, bits) => self.put(float::literal(*kind, bits)),
            Constant::Bytes(bytes) => write!(self.out, "c{}", Quoted(bytes)),
            Constant::Global(global) => self.global(*global),
            Constant::Expr(expression) => self.expression(expression),
            Constant::Aggregate(ty, members) => {
                let (open, close) = match ty {
                    Type::Struct(structure) => braces(structure),
                    Type::Vector(..) => ("<", ">"),
                    _ => ("[", "]"),
                };
                self.put(open)?;
                self.list(members.iter(), Self::typed_constant)?;
                self.put(close)
            }
        }
    }

    pub(super) fn global(&mut self, global: Global) -> fmt::Result {
        let name = match global {
            Global::Function(id) => &self.functions[id],
            Global::Variable(id) => &self.variables[id],
        };
        write!(self.out, "@{name}")
    }

    /// An opcode, its flags and its predicate, each followed by a space.
    pub(super) fn opcode(&mut self, kind: &InstKind, flags: Flags) -> fmt::Result {
        let name = match *kind {
            InstKind::Op(op) => keywords::instruction_name(op).unwrap_or(op.name()),
            _ => "getelementptr",
        };
        let predicate = if let InstKind::Op(Op::ICmp(p)) = kind { Some(p.name()) } else { None };
        let mut words = std::iter::once(name).chain(flags.keywords()).chain(predicate);
        words.try_for_each(|word| write!(self.out, "{word} "))
    }

    fn expression(&mut self, expression: &ConstantExpr) -> fmt::Result {
        let is_cast = matches!(expression.kind, InstKind::Op(op) if keywords::is_cast(op));
        self.opcode(&expression.kind, if is_cast { Flags::empty() } else { expression.flags })?;
        self.put('(')?;
        if let InstKind::GetElementPtr(source) = &expression.kind {
            self.ty(source)?;
            self.put(", ")?;
        }
        self.list(&expression.operands, Self::typed_constant)?;
        if is_cast {
            self.put(" to ")?;
            self.ty(&expression.ty)?;
        }
        self.put(')')
    }
}
