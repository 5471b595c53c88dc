//! Top-level entities: target lines, variables, and the first lines of functions.

use super::constants::is_outdated;
use super::outline::{node_number, symbol_mut};
use super::{Read, Reader, separate, unsupported};
use crate::llvm::text::keywords::{LINKAGES, VISIBILITIES, meaning};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{
    FuncId, Function, Global, Linkage, Marker, Param, Signature, Symbol, Syntax, VarId,
    check::signature_is_valid, check::symbol_is_valid, check::variable_is_valid,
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

impl<'a> Reader<'a> {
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
                self.module.functions[id].unmodelled = vec![Function::UNREAD.into()];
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
                match node_number(&self.tokens, at) {
                    Some(_) => drop(self.metadata_node()?),
                    None => self.named_metadata(self.tokens.text_at(at))?,
                }
            }
            (None, Kind::Word) => self.directive(at, end)?,
            (None, Kind::Global) => self.alias_or_list(at, end)?,
            (None, Kind::Dollar) => {
                self.tokens.advance();
                self.tokens.expect_word("comdat")?;
                let kinds = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];
                if !kinds.iter().any(|kind| self.tokens.eat_word(kind)) {
                    return Err(self.tokens.expected("a kind of comdat such as `any`").into());
                }
            }
            // An entry of a summary only tells a linker of IR what the module holds.
            (None, _) => self.skip_entity(at, end)?,
        }
        Ok(())
    }

    /// An alias, or one of LLVM's own lists.
    fn alias_or_list(&mut self, at: usize, end: usize) -> Read<()> {
        let name = self.tokens.name_at(at);
        if !self.outline.aliases.contains_key(&name) {
            return self.special_variable(&name.spelling());
        }
        self.alias(at)?;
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
                // From LLVM 23 on, it may name a processor, and then has several lines.
                self.tokens.skip_arguments()?;
                let mut text = self.string()?;
                while self.tokens.kind() == Kind::String {
                    text += &self.string()?;
                }
                if !text.trim().is_empty() {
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

    /// Calls say all that we need of an intrinsic, since LLVM replaces the attributes of its
    /// declaration by its own. A function with no name also ends up here.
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
        let word = self.tokens.text();
        let mut mark =
            |name, value| symbol.markers.insert(Marker::new(Syntax::Property, name, value));
        if let Some(linkage) = self.tokens.eat_with(|word| meaning(&LINKAGES, word)) {
            symbol.linkage = linkage;
            prefix.is_declaration = matches!(linkage, Linkage::External | Linkage::ExternWeak);
            if linkage == Linkage::Weak && word != "weak" {
                mark(word, "");
            }
        } else if self.tokens.eat_word("appending") {
            return unsupported("appending variables");
        } else if self.tokens.eat_word("available_externally") {
            prefix.is_available_externally = true;
            mark(word, "");
        }
        symbol.dso_local =
            !self.tokens.eat_word("dso_preemptable") && self.tokens.eat_word("dso_local");
        symbol.visibility =
            self.tokens.eat_with(|word| meaning(&VISIBILITIES, word)).unwrap_or_default();
        let is_storage = |word| matches!(word, "dllimport" | "dllexport").then_some(word);
        self.tokens.eat_with(is_storage).into_iter().for_each(|word| mark(word, ""));
        symbol.thread_local = self.tokens.eat_word("thread_local");
        if symbol.thread_local && self.tokens.kind() == Kind::OpenParen {
            let is_model =
                |word| matches!(word, "localdynamic" | "initialexec" | "localexec").then_some(word);
            let model = self.parenthesized(|this| {
                let model = this.tokens.eat_with(is_model);
                Ok(model.ok_or_else(|| this.tokens.expected("a model such as `localexec`"))?)
            })?;
            mark("thread_local", model);
        }
        self.unnamed_address().into_iter().for_each(|word| mark(word, ""));
        Ok(prefix)
    }

    pub(super) fn unnamed_address(&mut self) -> Option<&'a str> {
        let is_it = |word| matches!(word, "unnamed_addr" | "local_unnamed_addr").then_some(word);
        self.tokens.eat_with(is_it)
    }

    fn mark(&mut self, global: Global, name: &str, value: &str) {
        let marker = Marker::new(Syntax::Property, name, value);
        symbol_mut(&mut self.module, global).markers.insert(marker);
    }

    fn variable(&mut self, id: VarId, at: usize) -> Read<()> {
        let global = Global::Variable(id);
        self.tokens.advance();
        let prefix = self.prefix_of(global)?;
        self.address_space()?;
        let is_replaced = self.tokens.eat_word("externally_initialized");
        if is_replaced {
            self.mark(global, "externally_initialized", "");
        }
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
        if let Some(&note) = self.unmodelled.first() {
            self.mark(global, Marker::IN_INITIALIZER, note);
        }
        while self.tokens.eat(Kind::Comma) {
            if !self.property(global)? {
                return Err(self.tokens.expected("`align`, `section` or metadata").into());
            }
        }
        let traits = self.function_attributes()?;
        if traits.align.is_some() || traits.returns_twice {
            return unsupported("a function's attribute on a variable");
        }
        self.module.variables[id].symbol.markers.merge(&traits.markers);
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
            return self.symbol_attachment(global).map(|()| true);
        }
        let at = self.tokens.advance();
        match self.tokens.text_at(at) {
            "align" => symbol_mut(&mut self.module, global).align = Some(self.tokens.alignment()?),
            "section" => symbol_mut(&mut self.module, global).section = Some(self.string()?),
            "comdat" => symbol_mut(&mut self.module, global).comdat = self.comdat(global, at)?,
            word @ ("partition" | "code_model") => {
                let value = self.string()?;
                self.mark(global, word, &value);
            }
            word @ "prefalign" if matches!(global, Global::Function(_)) => {
                let align = self.parenthesized(|this| Ok(this.tokens.alignment()?))?;
                self.mark(global, word, &align.to_string());
            }
            word @ "personality" => {
                let start = self.tokens.position();
                self.typed_constant()?;
                let is_name = |&at: &usize| self.tokens.kind_at(at) == Kind::Global;
                let name = (start..self.tokens.position()).find(is_name);
                let name = name.map(|at| self.tokens.name_at(at).spelling());
                self.mark(global, word, &name.unwrap_or_default());
            }
            word @ ("no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_address_dyninit") => self.mark(global, word, ""),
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
            Some(&"any") => Ok(Some(name)),
            Some(&selection) => {
                self.mark(global, "comdat", selection);
                Ok((selection != "nodeduplicate").then_some(name))
            }
            None => {
                Err(self.tokens.error_at(at, format!("the comdat ${name} is not defined")).into())
            }
        }
    }

    fn function(&mut self, id: FuncId, at: usize, end: usize) -> Read<Option<Definition>> {
        let global = Global::Function(id);
        let is_definition = self.tokens.text_at(at) == "define";
        while self.tokens.kind() == Kind::Metadata {
            self.symbol_attachment(global)?;
        }
        let prefix = self.prefix_of(global)?;
        let (name, parameters) = self.signature(id)?;
        self.unnamed_address().into_iter().for_each(|word| self.mark(global, word, ""));
        self.address_space()?;
        let traits = self.function_attributes()?;
        self.module.functions[id].symbol.align = traits.align;
        self.module.functions[id].signature.returns_twice = traits.returns_twice;
        self.module.functions[id].signature.markers.merge(&traits.markers);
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
        self.has_bytes = false;
        let markers = self.calling_convention()?.into_iter().collect();
        let attributes = self.attributes()?;
        let result = Param { attributes, ty: self.result_type()? };
        let name = self.tokens.expect(Kind::Global)?;
        let mut names = Vec::new();
        let (params, is_variadic) = self.parameters(|this| {
            let param = Param { ty: this.ty()?, attributes: this.parameter_attributes(true)? };
            names.push((this.tokens.kind() == Kind::Local).then(|| this.tokens.advance()));
            Ok(param)
        })?;
        if self.has_bytes {
            self.note_unmodelled(Function::BYTES);
        }
        let fixed = is_variadic.then_some(params.len());
        self.module.functions[id].signature =
            Signature { markers, ..Signature::new(result, params, fixed) };
        Ok((name, names))
    }
}
