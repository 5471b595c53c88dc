//! Aliases.

use super::{Read, Reader, Stop, separate, unsupported};
use crate::llvm::check::alias_is_valid;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{
    Alias, Constant, Function, Global, Linkage, Param, Signature, Symbol, Type, Variable,
};
use crate::{Diagnostic, Unsupported};

impl Reader<'_> {
    /// What a use of the alias that is defined at `at` is read as.
    pub(super) fn alias(&mut self, at: usize) -> Read<Constant> {
        match self.aliases.get(&at) {
            Some(Some(known)) => return known.clone().map_err(Stop::Unsupported),
            Some(None) => return Err(self.tokens.complain(at, "is an alias of itself").into()),
            None => self.aliases.insert(at, None),
        };
        let read = |this: &mut Self| this.nested(|this| this.alias_definition(at));
        let result = separate(self.elsewhere(at + 2, read))?;
        if let Err(feature) = &result {
            self.lack(feature.clone());
        }
        self.aliases.insert(at, Some(result.clone()));
        result.map_err(Stop::Unsupported)
    }

    /// Notes a feature that the module needs outside any function or variable.
    pub(super) fn lack(&mut self, feature: Unsupported) {
        if !self.module.unsupported.contains(&feature) {
            self.module.unsupported.push(feature);
        }
    }

    fn alias_definition(&mut self, at: usize) -> Read<Constant> {
        let name = self.tokens.name_at(at).spelling();
        let mut symbol = Symbol::new(name.strip_prefix('\x01').unwrap_or(&name), Linkage::External);
        self.prefix(&mut symbol)?;
        self.tokens.expect_word("alias")?;
        let ty = self.result_type()?;
        let is_function = self.tokens.kind() == Kind::OpenParen;
        let params = is_function.then(|| self.parameter_types()).transpose()?;
        self.tokens.expect(Kind::Comma)?;
        let target = match self.tokens.text() {
            "getelementptr" | "bitcast" | "inttoptr" | "addrspacecast" => {
                self.constant(&Type::Ptr)?
            }
            _ => self.typed_constant()?,
        };
        let next = self.outline.starts.partition_point(|&start| start <= at);
        let end = self.outline.starts.get(next).copied().unwrap_or(self.tokens.end());
        if self.tokens.kind() == Kind::Comma {
            return unsupported("an alias with a partition or metadata");
        }
        self.finish_entity(end)?;
        let alias = Alias { symbol, ty: (!is_function).then(|| ty.clone()), target };
        let Some(base) = alias.base() else {
            return unsupported("an alias of anything but a symbol plus an offset");
        };
        // The linker may replace a weak symbol, and then the two names part.
        let is_separate =
            alias.symbol.linkage == Linkage::Weak || self.outline.weak.contains(&base);
        let used = match is_separate {
            true => Constant::Global(self.declare(&alias.symbol, ty, params)),
            false => alias.target.clone(),
        };
        self.module.aliases.push(alias);
        self.alias_positions.push(at);
        Ok(used)
    }

    fn declare(&mut self, alias: &Symbol, ty: Type, params: Option<(Vec<Type>, bool)>) -> Global {
        let (linkage, dso_local) = (Linkage::External, alias.dso_local || alias.is_internal());
        let symbol = Symbol { linkage, dso_local, ..alias.clone() };
        let Some((types, is_variadic)) = params else {
            let variable =
                Variable { symbol, ty, constant: false, initializer: None, unsupported: None };
            return Global::Variable(self.module.variables.push(variable));
        };
        let fixed = is_variadic.then_some(types.len());
        let params = types.into_iter().map(Param::from).collect();
        let signature = Signature::new(ty.into(), params, fixed);
        let function = Function { symbol, signature, body: None, unmodelled: Vec::new() };
        Global::Function(self.module.functions.push(function))
    }

    /// Needs the bodies, to know what is defined.
    pub(super) fn check_aliases(&self) -> Result<(), Diagnostic> {
        self.module.aliases.iter().zip(&self.alias_positions).try_for_each(|(alias, &at)| {
            alias_is_valid(&self.module, alias).map_err(|error| self.tokens.error_at(at, error))
        })
    }
}
