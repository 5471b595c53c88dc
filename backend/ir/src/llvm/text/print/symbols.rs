//! Variables, aliases, the first lines of functions, and attributes.

use super::Printer;
use super::body::Locals;
use crate::llvm::text::keywords::{LINKAGES, VISIBILITIES, keyword};
use crate::llvm::text::name::{Quoted, Spelled};
use crate::llvm::{
    Alias, Attributes, Constant, Extension, FuncId, Global, Linkage, Module, Param, Signature,
    Structor, Symbol, VarId, Visibility,
};
use std::fmt::{self, Write};

pub(super) fn is_printed_definition(module: &Module, global: Global) -> bool {
    match global {
        Global::Function(id) => matches!(module.functions[id].body, Some(Ok(_))),
        Global::Variable(id) => module.variables[id].initializer.is_some(),
    }
}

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
        self.put_if(symbol.visibility != Visibility::Default, format_args!("{visibility} "))?;
        match symbol.markers.get("thread_local").filter(|_| symbol.thread_local) {
            Some(model) => write!(self.out, "thread_local({model}) "),
            None => self.put_if(symbol.thread_local, "thread_local "),
        }
    }

    fn placement(&mut self, global: Global, separator: &str) -> fmt::Result {
        let symbol = self.module.symbol(global);
        if let Some(section) = &symbol.section {
            write!(self.out, "{separator}section {}", Quoted(section.as_bytes()))?;
        }
        if let Some(group) = &symbol.comdat
            && is_printed_definition(self.module, global)
        {
            self.comdats.insert(format!("${} = comdat any\n", Spelled(group)));
            write!(self.out, "{separator}comdat(${})", Spelled(group))?;
        }
        symbol.align.map_or(Ok(()), |align| write!(self.out, "{separator}align {align}"))
    }

    pub(super) fn variable(&mut self, id: VarId) -> fmt::Result {
        let variable = &self.module.variables[id];
        // LLVM has rules for its own variables, such as the list of constructors.
        let is_reserved =
            variable.unsupported.is_some() && variable.symbol.name.starts_with("llvm.");
        if is_reserved || self.aliases.contains_key(&*variable.symbol.name) {
            return Ok(());
        }
        let is_definition = variable.initializer.is_some();
        self.global(Global::Variable(id))?;
        self.put(" = ")?;
        self.put_if(!is_definition && variable.symbol.linkage != Linkage::ExternWeak, "external ")?;
        self.prefix(&variable.symbol, is_definition)?;
        let markers = &variable.symbol.markers;
        self.put_if(markers.has("externally_initialized"), "externally_initialized ")?;
        self.put(if variable.constant { "constant " } else { "global " })?;
        self.ty(&variable.ty)?;
        if let Some(initializer) = &variable.initializer {
            self.put(' ')?;
            self.constant(initializer)?;
        }
        self.placement(Global::Variable(id), ", ")?;
        if let Some(model) = markers.get("code_model") {
            write!(self.out, ", code_model {}", Quoted(model.as_bytes()))?;
        }
        self.attribute_markers(markers)?;
        self.put('\n')
    }

    pub(super) fn alias(&mut self, alias: &Alias) -> fmt::Result {
        write!(self.out, "@{} = ", Spelled(&alias.symbol.name))?;
        self.prefix(&alias.symbol, true)?;
        self.put("alias ")?;
        match (&alias.ty, alias.base()) {
            (Some(ty), _) => self.ty(ty)?,
            (None, Some(Global::Function(id))) => {
                self.function_type(&self.module.functions[id].signature)?
            }
            (None, _) => self.put("void ()")?,
        }
        // LLVM wants no type before an expression.
        self.put(if matches!(alias.target, Constant::Expr(_)) { ", " } else { ", ptr " })?;
        self.constant(&alias.target)?;
        self.put('\n')
    }

    fn function_type(&mut self, signature: &Signature) -> fmt::Result {
        self.ty(&signature.result.ty)?;
        self.parameter_types(signature)
    }

    pub(super) fn parameter_types(&mut self, signature: &Signature) -> fmt::Result {
        self.put(" (")?;
        let fixed = signature.params.iter().take(signature.fixed.unwrap_or(usize::MAX));
        self.list(fixed, |this, param| this.ty(&param.ty))?;
        self.ellipsis(signature.fixed)?;
        self.put(')')
    }

    pub(super) fn structors(&mut self, name: &str, list: &[Structor]) -> fmt::Result {
        const ENTRY: &str = "{ i32, ptr, ptr }";
        if list.is_empty() {
            return Ok(());
        }
        write!(self.out, "@llvm.global_{name} = appending global [{} x {ENTRY}] [", list.len())?;
        self.list(list, |this, structor| {
            write!(this.out, "{ENTRY} {{ i32 {}, ptr ", structor.priority)?;
            this.global(Global::Function(structor.function))?;
            this.put(", ptr ")?;
            match structor.key {
                Some(key) => this.global(key)?,
                None => this.put("null")?,
            }
            this.put(" }")
        })?;
        self.put("]\n")
    }

    pub(super) fn function(&mut self, id: FuncId) -> fmt::Result {
        let function = &self.module.functions[id];
        if self.aliases.contains_key(&*function.symbol.name) {
            return Ok(());
        }
        let signature = &function.signature;
        let body = function.body.as_ref().and_then(|body| body.as_ref().ok());
        let locals = body.map(|body| Locals::new(body, signature));
        self.put(if body.is_some() { "define " } else { "declare " })?;
        self.prefix(&function.symbol, body.is_some())?;
        self.convention(signature)?;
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
        self.put_if(signature.returns_twice, " returns_twice")?;
        self.attribute_markers(&signature.markers)?;
        self.placement(Global::Function(id), " ")?;
        let has_pad = body.is_some_and(|body| body.blocks.keys().any(|it| body.pad(it).is_some()));
        if let Some(name) = function.personality().filter(|_| has_pad) {
            write!(self.out, " personality ptr @{}", Spelled(name))?;
            if self.module.function_named(name).is_none() {
                self.intrinsics.insert(format!("declare i32 @{}(...)\n", Spelled(name)));
            }
        }
        locals.map_or(Ok(()), |locals| self.body(&locals))?;
        self.put('\n')
    }

    fn ellipsis(&mut self, fixed: Option<usize>) -> fmt::Result {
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
        for (word, ty) in [("sret", &attributes.sret), ("byval", &attributes.byval)] {
            if let Some(ty) = ty {
                write!(self.out, "{before}{word}(")?;
                self.ty(ty)?;
                write!(self.out, "){after}")?;
            }
        }
        if let Some(align) = attributes.stack_align {
            write!(self.out, "{before}alignstack({align}){after}")?;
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
