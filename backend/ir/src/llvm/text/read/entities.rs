//! Top-level entities: target lines, variables, and the first lines of functions.

use super::attributes::{Convention, OTHER_CONVENTION};
use super::constants::is_outdated;
use super::outline::symbol_mut;
use super::{Read, Reader, separate, unsupported};
use crate::llvm::text::keywords::{LINKAGES, VISIBILITIES, meaning};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{
    FuncId, Global, Linkage, Param, Signature, Symbol, VarId, check::signature_is_valid,
    check::symbol_is_valid, check::variable_is_valid,
};
use crate::{Diagnostic, Unsupported};
use std::sync::Arc;

const ENTITY: &str = "a function, a variable or another top-level entity";

/// A function whose body is still to be read.
#[derive(Clone)]
pub(super) struct Definition {
    pub function: FuncId,
    /// The position of each parameter's name, if it has one.
    pub parameters: Vec<Option<usize>>,
    /// The position of the body's `{`.
    pub start: usize,
    /// The position of the next entity.
    pub end: usize,
}

/// What the keywords before a symbol's type say, besides what the symbol keeps.
#[derive(Default)]
pub(super) struct Prefix {
    is_declaration: bool,
    /// The definition is only a copy, for inlining, of one in another object.
    is_available_externally: bool,
}

impl Reader<'_> {
    /// Reads all but the bodies of functions.
    pub(super) fn entities(&mut self) -> Result<Vec<Definition>, Diagnostic> {
        let entities = std::mem::take(&mut self.outline.entities);
        let start_of = |index| entities.get(index).map(|&(start, _): &(usize, _)| start);
        let mut definitions = Vec::new();
        self.finish_entity(start_of(0).unwrap_or(self.tokens.end()))?;
        for (index, &(start, symbol)) in entities.iter().enumerate() {
            let end = start_of(index + 1).unwrap_or(self.tokens.end());
            self.unmodelled.clear();
            if let Err(feature) = separate(self.entity(symbol, end, &mut definitions))? {
                self.skip_entity(start, end)?;
                self.give_up(symbol, start, feature);
            }
            self.finish_entity(end)?;
        }
        Ok(definitions)
    }

    pub(super) fn finish_entity(&mut self, end: usize) -> Result<(), Diagnostic> {
        self.use_list_orders()?;
        if self.tokens.position() == end { Ok(()) } else { Err(self.tokens.expected(ENTITY)) }
    }

    pub(super) fn use_list_orders(&mut self) -> Result<(), Diagnostic> {
        while self.tokens.peek(1) != Kind::Colon
            && (self.tokens.eat_word("uselistorder") || self.tokens.eat_word("uselistorder_bb"))
        {
            while !matches!(self.tokens.kind(), Kind::End)
                && (self.tokens.kind(), self.tokens.peek(1)) != (Kind::Comma, Kind::OpenBrace)
            {
                self.tokens.skip()?;
            }
            self.tokens.expect(Kind::Comma)?;
            self.tokens.skip()?;
        }
        Ok(())
    }

    /// An unsupported type or attribute group matters only to those that use it.
    fn give_up(&mut self, symbol: Option<Global>, start: usize, feature: Unsupported) {
        match symbol {
            Some(Global::Variable(id)) => self.module.variables[id].unsupported = Some(feature),
            Some(Global::Function(id)) => {
                if self.tokens.text_at(start) == "define" {
                    self.module.functions[id].body = Some(Err(feature.clone()));
                }
                self.headers[id].unsupported = Some(feature);
            }
            None if self.tokens.kind_at(start) == Kind::Global => self.lack(feature),
            None => {}
        }
    }

    fn entity(
        &mut self,
        symbol: Option<Global>,
        end: usize,
        definitions: &mut Vec<Definition>,
    ) -> Read<()> {
        let at = self.tokens.advance();
        match (symbol, self.tokens.kind_at(at)) {
            (Some(Global::Variable(id)), _) => self.variable(id, at)?,
            (Some(Global::Function(id)), _) => definitions.extend(self.function(id, at, end)?),
            (None, Kind::Local) => {
                self.tokens.seek(at + 3);
                self.type_definition()?;
            }
            (None, Kind::Metadata) => {
                self.tokens.advance();
                self.metadata_node()?;
            }
            (None, Kind::Word) => self.directive(at, end)?,
            (None, Kind::Global) => self.special_variable(at, end)?,
            (None, Kind::Dollar) => {
                self.tokens.advance();
                self.tokens.expect_word("comdat")?;
                self.tokens.expect(Kind::Word)?;
            }
            (None, _) => self.skip_entity(at, end)?,
        }
        Ok(())
    }

    /// An alias, or one of LLVM's own lists.
    fn special_variable(&mut self, at: usize, end: usize) -> Read<()> {
        match &*self.tokens.name_at(at).spelling() {
            "llvm.global_ctors" => self.module.constructors = self.structors()?,
            "llvm.global_dtors" => self.module.destructors = self.structors()?,
            _ if self.outline.aliases.contains_key(&self.tokens.name_at(at)) => {
                drop(self.alias(at)?)
            }
            _ => {}
        }
        Ok(self.skip_entity(at, end)?)
    }

    fn directive(&mut self, at: usize, end: usize) -> Read<()> {
        match self.tokens.text_at(at) {
            "attributes" => {
                self.tokens.advance();
                self.group_definition()?;
            }
            "source_filename" => {
                self.tokens.expect(Kind::Equals)?;
                self.tokens.expect(Kind::String)?;
            }
            "module" => {
                self.tokens.expect_word("asm")?;
                if !self.string()?.trim().is_empty() {
                    self.lack(Unsupported::new("module-level assembly"));
                }
            }
            "target" if self.tokens.eat_word("triple") => self.module.triple = self.setting()?,
            "target" if self.tokens.eat_word("datalayout") => {
                self.module.data_layout = self.setting()?;
            }
            "target" => return Err(self.tokens.expected("`triple` or `datalayout`").into()),
            _ => self.intrinsic_declaration(at, end)?,
        }
        Ok(())
    }

    fn setting(&mut self) -> Read<Option<String>> {
        self.tokens.expect(Kind::Equals)?;
        Ok(Some(self.string()?).filter(|setting| !setting.is_empty()))
    }

    /// Calls say all that we need of an intrinsic. A function with no name also ends up here.
    fn intrinsic_declaration(&mut self, at: usize, end: usize) -> Read<()> {
        let Some(name) = (at..end).find(|&at| self.tokens.kind_at(at) == Kind::Global) else {
            return Err(self.tokens.complain(at, "needs a function's name, such as `@f`").into());
        };
        if self.tokens.text_at(at) == "define" {
            return Err(self.tokens.complain(name, "is an intrinsic, which has no body").into());
        }
        self.tokens.seek(name + 1);
        if self.tokens.kind() != Kind::OpenParen {
            return Err(self.tokens.expected("`(`").into());
        }
        self.tokens.skip()?;
        self.unnamed_address();
        self.function_attributes().map(drop)
    }

    fn prefix_of(&mut self, global: Global) -> Read<Prefix> {
        let mut symbol = self.module.symbol(global).clone();
        let prefix = self.prefix(&mut symbol)?;
        *symbol_mut(&mut self.module, global) = symbol;
        Ok(prefix)
    }

    pub(super) fn prefix(&mut self, symbol: &mut Symbol) -> Read<Prefix> {
        let mut prefix = Prefix::default();
        if let Some(linkage) = self.tokens.eat_with(|word| meaning(&LINKAGES, word)) {
            symbol.linkage = linkage;
            prefix.is_declaration = matches!(linkage, Linkage::External | Linkage::ExternWeak);
        } else if self.tokens.eat_word("appending") {
            return unsupported("appending variables");
        } else {
            prefix.is_available_externally = self.tokens.eat_word("available_externally");
        }
        symbol.dso_local =
            !self.tokens.eat_word("dso_preemptable") && self.tokens.eat_word("dso_local");
        symbol.visibility =
            self.tokens.eat_with(|word| meaning(&VISIBILITIES, word)).unwrap_or_default();
        self.tokens.eat_with(|word| matches!(word, "dllimport" | "dllexport").then_some(()));
        // Any model of access may stand for a more special one.
        symbol.thread_local = self.tokens.eat_word("thread_local");
        if symbol.thread_local {
            self.tokens.skip_arguments()?;
        }
        self.unnamed_address();
        Ok(prefix)
    }

    fn unnamed_address(&mut self) {
        self.tokens
            .eat_with(|word| matches!(word, "unnamed_addr" | "local_unnamed_addr").then_some(()));
    }

    fn variable(&mut self, id: VarId, at: usize) -> Read<()> {
        let global = Global::Variable(id);
        self.tokens.advance();
        let prefix = self.prefix_of(global)?;
        self.address_space()?;
        let is_replaced = self.tokens.eat_word("externally_initialized");
        self.module.variables[id].constant = match self.tokens.text() {
            "global" => false,
            "constant" => !is_replaced,
            "ifunc" => return unsupported("ifuncs"),
            _ => return Err(self.tokens.expected("`global` or `constant`").into()),
        };
        self.tokens.advance();
        let ty = self.ty()?;
        let initializer = (!prefix.is_declaration).then(|| self.constant(&ty)).transpose()?;
        self.module.variables[id].ty = ty;
        while self.tokens.eat(Kind::Comma) {
            if !self.property(global)? {
                return Err(self.tokens.expected("`align`, `section` or metadata").into());
            }
        }
        self.function_attributes()?;
        if initializer.as_ref().is_some_and(is_outdated) {
            return unsupported("an initializer that no relocation can express");
        }
        let variable = &mut self.module.variables[id];
        variable.initializer = initializer.filter(|_| !prefix.is_available_externally);
        Ok(variable_is_valid(variable).map_err(|error| self.tokens.error_at(at, error))?)
    }

    /// One of the things that follow a variable's initializer or a function's attributes.
    fn property(&mut self, global: Global) -> Read<bool> {
        if self.tokens.kind() == Kind::Metadata && self.tokens.peek(1) != Kind::Equals {
            return self.attachment(&mut None).map(|()| true);
        }
        let at = self.tokens.advance();
        match self.tokens.text_at(at) {
            "align" => symbol_mut(&mut self.module, global).align = Some(self.tokens.alignment()?),
            "section" => symbol_mut(&mut self.module, global).section = Some(self.string()?),
            "comdat" => symbol_mut(&mut self.module, global).comdat = self.comdat(global, at)?,
            "partition" | "code_model" => drop(self.string()?),
            "personality" => drop(self.typed_constant()?),
            "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => {}
            word @ ("gc" | "prefix" | "prologue" | "sanitize_memtag") => {
                return unsupported(format!("the attribute {word}"));
            }
            _ => {
                self.tokens.seek(at);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The group that follows `comdat`, unless the linker is to keep every copy of it.
    fn comdat(&mut self, global: Global, mut at: usize) -> Read<Option<Arc<str>>> {
        let mut name = self.module.symbol(global).name.clone();
        if self.tokens.kind() == Kind::OpenParen {
            at = self.parenthesized(|this| Ok(this.tokens.expect(Kind::Dollar)?))?;
            name = self.tokens.name_at(at).spelling();
        }
        match self.outline.comdats.get(&name) {
            Some(&selection) => Ok((selection != "nodeduplicate").then_some(name)),
            None => {
                Err(self.tokens.error_at(at, format!("the comdat ${name} is not defined")).into())
            }
        }
    }

    fn function(&mut self, id: FuncId, at: usize, end: usize) -> Read<Option<Definition>> {
        let global = Global::Function(id);
        let is_definition = self.tokens.text_at(at) == "define";
        while self.tokens.kind() == Kind::Metadata {
            self.attachment(&mut None)?;
        }
        let prefix = self.prefix_of(global)?;
        let (name, parameters) = self.signature(id)?;
        self.unnamed_address();
        self.address_space()?;
        let traits = self.function_attributes()?;
        self.module.functions[id].symbol.align = traits.align;
        self.module.functions[id].signature.returns_twice = traits.returns_twice;
        while self.property(global)? {}

        let function = &mut self.module.functions[id];
        signature_is_valid(&function.signature)
            .and_then(|()| symbol_is_valid(&function.symbol, is_definition, true))
            .map_err(|error| self.tokens.error_at(name, error))?;
        function.unmodelled = self.unmodelled.iter().map(|&promise| promise.into()).collect();
        self.headers[id].unmodelled.clone_from(&self.unmodelled);
        if !is_definition {
            return Ok(None);
        }
        if self.tokens.kind() != Kind::OpenBrace {
            return Err(self.tokens.expected("an attribute or `{`").into());
        }
        let start = self.tokens.position();
        if prefix.is_available_externally {
            self.tokens.skip()?;
            return Ok(None);
        }
        self.tokens.seek(end);
        Ok(Some(Definition { function: id, parameters, start, end }))
    }

    /// Gives the positions of the function's name and of its parameters' names.
    fn signature(&mut self, id: FuncId) -> Read<(usize, Vec<Option<usize>>)> {
        self.headers[id].convention = self.calling_convention()?;
        if self.headers[id].convention != Convention::C
            && !self.module.functions[id].symbol.is_internal()
        {
            self.note_unmodelled(OTHER_CONVENTION);
        }
        let attributes = self.attributes()?;
        let result = Param { attributes, ty: self.result_type()? };
        let name = self.tokens.expect(Kind::Global)?;
        let mut names = Vec::new();
        let (params, is_variadic) = self.parameters(|this| {
            let param = Param { ty: this.ty()?, attributes: this.attributes()? };
            names.push((this.tokens.kind() == Kind::Local).then(|| this.tokens.advance()));
            Ok(param)
        })?;
        let fixed = is_variadic.then_some(params.len());
        self.module.functions[id].signature =
            Signature { result, params, fixed, returns_twice: false };
        Ok((name, names))
    }
}
