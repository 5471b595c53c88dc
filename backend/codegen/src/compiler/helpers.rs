//! Compiles the routines of our own that an object's code calls, each once for the whole process.

use super::Compiler;
use crate::legalize::{helper, helper_named};
use crate::machine::{self, Code};
use crate::passes::Passes;
use crate::requests::Requests;
use crate::rules::RuleSet;
use crate::{Error, NoObserver, Observer, Options, Target};
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::Function;
use lockstep_ir::{Op, Unsupported};
use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

/// A routine of our own, with what a proof of it needs.
pub struct Helper {
    pub op: Op,
    pub width: u32,
    /// Its MIR before any pass, and after all.
    pub source: Function,
    pub selected: Function,
    pub code: Code,
}

fn called_by<'c>(target: &Target, code: &'c [Code]) -> BTreeSet<(&'c str, Op, u32)> {
    let parse = |name| {
        helper_named(name, target.layout().pointer_width).map(|(op, width)| (name, op, width))
    };
    code.iter().flat_map(Code::symbols).filter_map(parse).collect()
}

fn requests_of(name: &str, code: &[Code]) -> Requests {
    let callers = code.iter().filter(|code| code.symbols().any(|symbol| symbol == name));
    Requests::for_helper(callers.map(|code| &code.requests))
}

fn compile(
    target: &'static Target,
    (name, op, width): (&str, Op, u32),
    requests: Requests,
    observer: &mut dyn Observer,
) -> Result<Helper, Error> {
    let (compiler, source) = (
        Compiler::new(target, RuleSet::builtin(), Options::default()),
        helper(target.isa(), name, op, width),
    );
    let mut selected = source.clone();
    compiler.run_passes(&mut selected, Passes::All, observer)?;
    let code = machine::finish(&selected, target.emitter, compiler.options(), requests)?;
    Ok(Helper { op, width, source, selected, code })
}

impl Compiler<'_> {
    /// Compiles each helper that `code` calls, as [`Compiler::object`] does, before an observer of its own.
    pub fn helpers<O: Observer>(
        &self,
        code: &[Code],
        observer: impl Fn() -> O,
    ) -> Result<Vec<(Helper, O)>, Error> {
        let watched = |called: (&str, Op, u32)| {
            let mut observer = observer();
            Ok((
                compile(self.target, called, requests_of(called.0, code), &mut observer)?,
                observer,
            ))
        };
        called_by(self.target, code).into_iter().map(watched).collect()
    }
}

/// `code`, and after it the helpers that it calls.
pub(super) fn with_helpers<'c>(
    target: &'static Target,
    module: &Module,
    code: &'c [Code],
) -> Result<Cow<'c, [Code]>, Error> {
    /// The target, the operation and its width, and what the callers ask for.
    type Key = (&'static str, Op, u32, Requests);
    static COMPILED: Mutex<BTreeMap<Key, Code>> = Mutex::new(BTreeMap::new());
    let mut all = Cow::Borrowed(code);
    for (name, op, width) in called_by(target, code) {
        let functions = module.functions.values().map(|it| &it.symbol);
        let variables = module.variables.values().map(|it| &it.symbol);
        let mut symbols =
            functions.chain(variables).chain(module.aliases.iter().map(|it| &it.symbol));
        if symbols.any(|symbol| &*symbol.name == name) {
            return Err(Unsupported::new(format!("the reserved name @{name}")).into());
        }
        let requests = requests_of(name, code);
        let key = (target.name(), op, width, requests);
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Entry::Vacant(entry) = compiled.entry(key) {
            entry.insert(compile(target, (name, op, width), requests, &mut NoObserver)?.code);
        }
        all.to_mut().push(compiled[&key].clone());
    }
    Ok(all)
}
