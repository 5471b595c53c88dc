//! Variables, the first lines of functions, and attributes.

use super::Printer;
use super::body::Locals;
use crate::llvm::text::keywords::{LINKAGES, VISIBILITIES, keyword};
use crate::llvm::text::name::Quoted;
use crate::llvm::{
    Attributes, Extension, FuncId, Global, Linkage, Param, Symbol, VarId, Visibility,
};
use std::fmt::{self, Write};

impl Printer<'_> {
    fn prefix(&mut self, symbol: &Symbol, is_definition: bool) -> fmt::Result {
        let is_written = match symbol.linkage {
            Linkage::External => false,
            Linkage::ExternWeak => true,
            _ => is_definition,
        };
        if let Some(linkage) = keyword(&LINKAGES, symbol.linkage).filter(|_| is_written) {
            write!(self.out, "{linkage} ")?;
        }
        self.put_if(symbol.dso_local, "dso_local ")?;
        let visibility = keyword(&VISIBILITIES, symbol.visibility).unwrap_or_default();
        self.put_if(symbol.visibility != Visibility::Default, format_args!("{visibility} "))
    }

    fn placement(&mut self, symbol: &Symbol, separator: &str) -> fmt::Result {
        if let Some(section) = &symbol.section {
            write!(self.out, "{separator}section {}", Quoted(section.as_bytes()))?;
        }
        symbol.align.map_or(Ok(()), |align| write!(self.out, "{separator}align {align}"))
    }

    pub(super) fn variable(&mut self, id: VarId) -> fmt::Result {
        let variable = &self.module.variables[id];
        // LLVM has rules for its own variables, such as the list of constructors.
        if variable.unsupported.is_some() && variable.symbol.name.starts_with("llvm.") {
            return Ok(());
        }
        let is_definition = variable.initializer.is_some();
        self.global(Global::Variable(id))?;
        self.put(" = ")?;
        self.put_if(!is_definition && variable.symbol.linkage != Linkage::ExternWeak, "external ")?;
        self.prefix(&variable.symbol, is_definition)?;
        self.put(if variable.constant { "constant " } else { "global " })?;
        self.ty(&variable.ty)?;
        if let Some(initializer) = &variable.initializer {
            self.put(' ')?;
            self.constant(initializer)?;
        }
        self.placement(&variable.symbol, ", ")?;
        self.put('\n')
    }

    pub(super) fn function(&mut self, id: FuncId) -> fmt::Result {
        let function = &self.module.functions[id];
        let signature = &function.signature;
        let body = function.body.as_ref().and_then(|body| body.as_ref().ok());
        let locals = body.map(|body| Locals::new(body, signature));
        self.put(if body.is_some() { "define " } else { "declare " })?;
        self.prefix(&function.symbol, body.is_some())?;
        self.result(&signature.result)?;
        self.put(' ')?;
        self.global(Global::Function(id))?;
        self.put('(')?;
        self.list(signature.params.iter().enumerate(), |this, (index, param)| {
            this.param(param)?;
            locals.iter().try_for_each(|locals| write!(this.out, " %{}", locals.argument(index)))
        })?;
        self.ellipsis(signature.fixed)?;
        self.put(')')?;
        self.placement(&function.symbol, " ")?;
        locals.map_or(Ok(()), |locals| self.body(&locals))?;
        self.put('\n')
    }

    pub(super) fn ellipsis(&mut self, fixed: Option<usize>) -> fmt::Result {
        fixed.map_or(Ok(()), |fixed| self.put(if fixed == 0 { "..." } else { ", ..." }))
    }

    pub(super) fn param(&mut self, param: &Param) -> fmt::Result {
        self.ty(&param.ty)?;
        self.attributes(&param.attributes, " ", "")
    }

    pub(super) fn result(&mut self, result: &Param) -> fmt::Result {
        self.attributes(&result.attributes, "", " ")?;
        self.ty(&result.ty)
    }

    /// Prints each attribute between `before` and `after`. Several ranges need metadata instead.
    fn attributes(&mut self, attributes: &Attributes, before: &str, after: &str) -> fmt::Result {
        let Attributes { extension, align, dereferenceable, .. } = *attributes;
        let words = [
            (attributes.inreg, "inreg"),
            (attributes.noalias, "noalias"),
            (attributes.noundef, "noundef"),
            (attributes.nonnull, "nonnull"),
            (extension == Extension::Zero, "zeroext"),
            (extension == Extension::Sign, "signext"),
        ];
        for (is_set, word) in words {
            self.put_if(is_set, format_args!("{before}{word}{after}"))?;
        }
        if let Some(ty) = &attributes.sret {
            write!(self.out, "{before}sret(")?;
            self.ty(ty)?;
            write!(self.out, "){after}")?;
        }
        if let Some(align) = align {
            write!(self.out, "{before}align {align}{after}")?;
        }
        if dereferenceable > 0 {
            write!(self.out, "{before}dereferenceable({dereferenceable}){after}")?;
        }
        if let [(low, high)] = &attributes.ranges[..] {
            let (width, low, high) = (low.width(), low.to_signed_string(), high.to_signed_string());
            write!(self.out, "{before}range(i{width} {low}, {high}){after}")?;
        }
        Ok(())
    }

    /// The metadata of a load.
    pub(super) fn promises(&mut self, promises: &Attributes) -> fmt::Result {
        self.range_metadata(promises, 1)?;
        self.put_if(promises.nonnull, ", !nonnull !{}")?;
        self.put_if(promises.noundef, ", !noundef !{}")?;
        if let Some(align) = promises.align {
            write!(self.out, ", !align !{{i64 {align}}}")?;
        }
        let bytes = promises.dereferenceable;
        self.put_if(bytes > 0, format_args!(", !dereferenceable !{{i64 {bytes}}}"))
    }

    /// Prints the ranges, if there are at least `fewest`.
    pub(super) fn range_metadata(&mut self, promises: &Attributes, fewest: usize) -> fmt::Result {
        if promises.ranges.len() < fewest {
            return Ok(());
        }
        self.put(", !range !{")?;
        self.list(promises.ranges.iter().flat_map(|(low, high)| [low, high]), |this, bound| {
            write!(this.out, "i{} {}", bound.width(), bound.to_signed_string())
        })?;
        self.put('}')
    }
}
