//! Compiles the routines of our own that an object's code calls, each once for the whole process.

use super::Compiler;
use crate::legalize::{helper, helper_named};
use crate::machine::{self, Code};
use crate::passes::Passes;
use crate::requests::Requests;
use crate::rules::RuleSet;
use crate::{Error, NoObserver, Options, Target};
use lockstep_ir::llvm::Module;
use lockstep_ir::{Op, Unsupported};
use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

/// `code`, and after it the helpers that it calls.
pub(super) fn with_helpers<'c>(
    target: &'static Target,
    module: &Module,
    code: &'c [Code],
) -> Result<Cow<'c, [Code]>, Error> {
    /// The target, the operation and its width, and what the callers ask for.
    type Key = (&'static str, Op, u32, Requests);
    static COMPILED: Mutex<BTreeMap<Key, Code>> = Mutex::new(BTreeMap::new());
    let parse = |name: &'c str| {
        let (op, width) = helper_named(name, target.layout().pointer_width)?;
        Some((name, op, width))
    };
    let mut all = Cow::Borrowed(code);
    for (name, op, width) in
        code.iter().flat_map(Code::symbols).filter_map(parse).collect::<BTreeSet<_>>()
    {
        let functions = module.functions.values().map(|it| &it.symbol);
        let variables = module.variables.values().map(|it| &it.symbol);
        let mut symbols =
            functions.chain(variables).chain(module.aliases.iter().map(|it| &it.symbol));
        if symbols.any(|symbol| &*symbol.name == name) {
            return Err(Unsupported::new(format!("the reserved name @{name}")).into());
        }
        let callers = code.iter().filter(|code| code.symbols().any(|symbol| symbol == name));
        let requests = Requests::for_helper(callers.map(|code| &code.requests));
        let key = (target.name(), op, width, requests);
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Entry::Vacant(entry) = compiled.entry(key) {
            let compiler = Compiler::new(target, RuleSet::builtin(), Options::default());
            let mut function = helper(target.isa(), name, op, width);
            compiler.run_passes(&mut function, Passes::All, &mut NoObserver)?;
            entry.insert(machine::finish(&function, target.emitter, compiler.options(), requests)?);
        }
        all.to_mut().push(compiled[&key].clone());
    }
    Ok(all)
}
