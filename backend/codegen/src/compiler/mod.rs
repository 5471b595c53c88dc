//! The entry point: a target, rules and options, applied to one function at a time.

mod helpers;
#[cfg(test)]
mod tests;

use crate::editor::{Editor, Settings};
use crate::machine::{self, Code};
use crate::passes::{self, Passes};
use crate::requests::Requests;
use crate::rules::{Index, Rewriter, RuleSet};
use crate::{Error, Observer, Options, Target, translate};
pub use helpers::Helper;
use helpers::with_helpers;
use lockstep_ir::{llvm, mir};

/// Cheap to make, and can be shared between threads that compile different functions.
#[derive(Clone)]
pub struct Compiler<'r> {
    target: &'static Target,
    rules: &'r RuleSet,
    index: &'r Index,
    options: Options,
    /// For each of [`RuleSet::step_names`]; empty if nothing is.
    disabled: Vec<bool>,
}

impl<'r> Compiler<'r> {
    /// A disabled rule's name that is not among [`RuleSet::step_names`] has no effect.
    pub fn new(target: &'static Target, rules: &'r RuleSet, options: Options) -> Compiler<'r> {
        let named: rustc_hash::FxHashSet<&String> = options.disabled_rules.iter().collect();
        let disabled = if named.is_empty() {
            Vec::new()
        } else {
            rules.step_names().iter().map(|name| named.contains(name)).collect()
        };
        Compiler { target, rules, index: rules.index(target.family()), options, disabled }
    }

    pub fn target(&self) -> &'static Target {
        self.target
    }

    pub fn rules(&self) -> &'r RuleSet {
        self.rules
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    fn settings(&self) -> Settings<'_> {
        Settings {
            options: &self.options,
            canonicalizes: self.options.canonicalize && self.target.canonicalizes,
            legality: self.target.legality(),
            convention: self.target.convention,
            steps: self.rules,
            disabled: &self.disabled,
        }
    }

    /// Translates, runs every pass, and finishes a function that `module` defines.
    pub fn compile(
        &self,
        module: &llvm::Module,
        id: llvm::FuncId,
        observer: &mut dyn Observer,
    ) -> Result<Code, Error> {
        let mut function = self.translate(module, id, observer)?;
        self.run_passes(&mut function, Passes::All, observer)?;
        self.finish(&function)
    }

    /// Turns a well-formed IR function into generic MIR, one instruction at a time.
    pub fn translate(
        &self,
        module: &llvm::Module,
        id: llvm::FuncId,
        observer: &mut dyn Observer,
    ) -> Result<mir::Function, Error> {
        let function = translate::translate(module, id, self.target.isa(), observer)?;
        passes::check(self.settings(), passes::TRANSLATE, &function, &mut mir::Checker::default())?;
        observer.pass_finished(passes::TRANSLATE, &function);
        Ok(function)
    }

    /// Runs passes on well-formed MIR, from the stage that it has reached. Refuses a function whose
    /// IR asks for code that we cannot make.
    pub fn run_passes(
        &self,
        function: &mut mir::Function,
        which: Passes<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        if let Some(gap) = &function.gap {
            return Err(Error::Unsupported(lockstep_ir::Unsupported::new(gap.to_string())));
        }
        let requests = Requests::of(self.target.system(), &function.origin)?;
        let editor = Editor::new(self.settings(), function, requests, observer);
        passes::run(&mut Rewriter::new(editor, self.rules, self.index), which)
    }

    /// Allocates registers for a selected function, and encodes it.
    pub fn finish(&self, function: &mir::Function) -> Result<Code, Error> {
        let requests = Requests::of(self.target.system(), &function.origin)?;
        machine::finish(function, self.target.emitter, &self.options, requests)
    }

    /// A relocatable ELF object with the module's data, `code`, and the helpers that it calls.
    pub fn object(&self, module: &llvm::Module, code: &[Code]) -> Result<Vec<u8>, Error> {
        machine::object(
            module,
            &self.target.for_object(),
            &with_helpers(self.target, module, code)?,
        )
    }

    /// What [`Compiler::object`] holds, as assembly text.
    pub fn assembly(&self, module: &llvm::Module, code: &[Code]) -> Result<String, Error> {
        machine::assembly(
            module,
            &self.target.for_object(),
            &with_helpers(self.target, module, code)?,
        )
    }
}
