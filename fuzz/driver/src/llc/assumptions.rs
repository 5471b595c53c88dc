//! What llc may know of a module that the interpreter does not.
//!
//! llc gets the text as it was written. It may rely on *promises* that the interpreter does not
//! check, and may give its own answer for what our reader *rewrites* into simpler instructions. Some
//! markers and options change the meaning of the code, or the ABI, in ways that are not modelled.

use super::Llc;
use super::options::{Scope, scope_of};
use crate::bodies::{body_of, listed};
use crate::symbols::{all, references};
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{
    Constant, FuncId, Function, Global, Inst, InstKind, Marker, Markers, Meaning, Module,
    Signature, Syntax, Type, Written, without_types,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// No run breaks these: none unwinds, has threads or frees memory, each ends, and its assembly is empty.
const KEPT_BY_EVERY_RUN: [&str; 11] = [
    "!llvm.loop",
    "!nofreeobj",
    "assembly that is less than a full barrier",
    "local_unnamed_addr",
    "mustprogress",
    "nocallback",
    "nofree",
    "nofreeobj",
    "nosync",
    "nounwind",
    "willreturn",
];

/// The intrinsics that do nothing, or that the reader rewrites into their one possible meaning.
const EXACT: [&str; 22] = [
    "aarch64.",
    "annotation",
    "arithmetic.fence",
    "donothing",
    "expect",
    "experimental.constrained.",
    "experimental.noalias.scope.decl",
    "experimental.vector.compress",
    "fake.use",
    "get.active.lane.mask",
    "load.relative",
    "prefetch",
    "ptr.annotation",
    "ptrmask",
    "sideeffect",
    "stepvector",
    "threadlocal.address",
    "va_end",
    "var.annotation",
    "vector.deinterleave",
    "vector.interleave",
    "vector.reverse",
];
/// Those of them that work on integers, lane by lane.
const ARITHMETIC: [&str; 9] = [
    "clmul",
    "masked.sdiv",
    "masked.srem",
    "masked.udiv",
    "masked.urem",
    "pdep",
    "pext",
    "smulh",
    "umulh",
];
const DEBUG_INFORMATION: [&str; 5] =
    ["!dbg", "!DIAssignID", "!llvm.dbg.cu", "!llvm.ident", "!srcloc"];
const HINTS_ON_INSTRUCTIONS: [&str; 3] = ["!nontemporal", "!prof", "!unpredictable"];
const ABOUT_ALIASING: [&str; 3] = ["tbaa", "tbaa.struct", "alias.scope"];

const BLOCK_ADDRESS: &str = "blockaddress";

pub(crate) type Names = BTreeSet<String>;

/// The first few, for a message.
pub(crate) fn list(names: &Names) -> String {
    const SHOWN: usize = 8;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| format!("`{name}`"))).join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

fn calls(function: &Function) -> impl Iterator<Item = &Signature> {
    body_of(function).into_iter().flat_map(listed).filter_map(|(_, inst)| match &inst.kind {
        InstKind::Call(signature) => Some(&**signature),
        _ => None,
    })
}

/// Those on the symbol and in its body.
fn markers(module: &Module, global: Global) -> impl Iterator<Item = &Marker> {
    let function =
        if let Global::Function(id) = global { Some(&module.functions[id]) } else { None };
    let signatures = function.into_iter().flat_map(|it| calls(it).chain([&it.signature]));
    let sets = signatures.flat_map(Signature::all_markers).chain([&module.symbol(global).markers]);
    sets.flat_map(Markers::iter)
}

/// The function, and every symbol that it refers to, however indirectly.
pub(crate) fn reach(module: &Module, function: FuncId) -> FxHashSet<Global> {
    let (mut reached, mut pending) = (FxHashSet::default(), vec![Global::Function(function)]);
    while let Some(global) = pending.pop() {
        if reached.insert(global) {
            pending.extend(references(module, global));
        }
    }
    reached
}

fn all_promises(module: &Module, global: Global) -> Names {
    let stated = markers(module, global).filter(|it| it.meaning() == Meaning::Promise);
    let mut names = Names::from_iter(stated.map(|it| it.name.to_string()));
    if let Global::Function(id) = global {
        let noted = module.functions[id].unmodelled.iter().map(|name| name.trim_matches('"'));
        let is_promise =
            |name: &&str| !Function::DEMANDS.contains(name) && *name != Function::BYTES;
        names.extend(noted.filter(is_promise).map(str::to_owned));
    }
    names
}

/// Those that a run may break.
pub(crate) fn promises(module: &Module, global: Global) -> Names {
    let mut names = all_promises(module, global);
    names.retain(|name| !KEPT_BY_EVERY_RUN.contains(&&**name));
    // `tail` promises that the callee leaves the caller's stack alone.
    if !matches!(global, Global::Function(id) if has_stack_objects(&module.functions[id])) {
        names.remove("tail");
    }
    names
}

/// Those of all that a function reaches. What never writes cannot break one about aliasing.
pub(crate) fn breakable(module: &Module, function: FuncId) -> Names {
    let of = |global| {
        let body =
            if let Global::Function(id) = global { body_of(&module.functions[id]) } else { None };
        let writes =
            |(_, it): (_, &Inst)| matches!(it.kind, InstKind::Store(_) | InstKind::Memory { .. });
        let (writes, names) =
            (body.into_iter().flat_map(listed).any(writes), promises(module, global));
        names
            .into_iter()
            .filter(move |it| writes || !ABOUT_ALIASING.contains(&it.trim_start_matches('!')))
    };
    reach(module, function).into_iter().flat_map(of).collect()
}

fn has_stack_objects(function: &Function) -> bool {
    let Signature { params, fixed, .. } = &function.signature;
    let mut insts = body_of(function).into_iter().flat_map(listed);
    fixed.is_some()
        || params.iter().any(|param| param.attributes.byval.is_some())
        || insts.any(|(_, it)| {
            matches!(it.kind, InstKind::Alloca { .. } | InstKind::DynamicAlloca { .. })
        })
}

/// The name of the intrinsic that `word` is, without `llvm.` and the types.
fn intrinsic(word: &str) -> Option<&str> {
    word.strip_prefix('@')?.trim_matches('"').strip_prefix("llvm.").map(without_types)
}

/// The interpreter numbers the blocks, so it cannot say what another compiler puts in a table of their addresses.
pub(crate) fn forget_block_addresses(module: &mut Module, text: &str) {
    let written = text.contains(BLOCK_ADDRESS).then(|| Written::new(text).ok()).flatten();
    let mentions = written.iter().flat_map(Written::mentions);
    let tables = mentions.filter(|it| it.1 == BLOCK_ADDRESS).map(|it| it.0);
    let tables = FxHashSet::from_iter(tables);
    for table in module.variables.values_mut().filter(|it| tables.contains(&*it.symbol.name)) {
        table.initializer.iter_mut().for_each(|it| *it = Constant::Undef(table.ty.clone()));
    }
}

/// By symbol, what the text has and the module as we print it lacks.
pub(crate) fn rewritten<'w>(
    module: &Module,
    written: &'w Written<'_>,
) -> FxHashMap<&'w str, Names> {
    let printed = module.to_string();
    let kept = FxHashSet::from_iter(printed.split([' ', '(']).filter_map(intrinsic));
    let mut found = FxHashMap::<_, Names>::default();
    for (symbol, word) in written.mentions() {
        let is_lost = |name: &&str| !kept.contains(name) && !name.starts_with("dbg.");
        let lost = intrinsic(word).filter(is_lost).map(|name| format!("llvm.{name}"));
        if let Some(name) =
            lost.or([BLOCK_ADDRESS, "indirectbr"].contains(&word).then(|| word.into()))
        {
            found.entry(symbol).or_default().insert(name);
        }
    }
    found
}

/// Whether llc has no choice in what a name from [`rewritten`] means.
pub(crate) fn is_exact(name: &str) -> bool {
    name.strip_prefix("llvm.")
        .is_some_and(|name| EXACT.iter().chain(&ARITHMETIC).any(|it| name.starts_with(it)))
}

/// Whether llc chooses the name under which other objects, and the emulator, know a symbol.
pub(crate) fn has_unnamed_export(module: &Module) -> bool {
    let mut symbols = all(module).map(|global| module.symbol(global));
    symbols.any(|it| !it.is_internal() && it.name.bytes().all(|byte| byte.is_ascii_digit()))
}

/// What may bear on llc's code for `text`, and is not in the module as we print it.
pub fn lost_in_printing(module: &Module, text: &str) -> Option<String> {
    let mut names = Names::new();
    for global in all(module) {
        let hints =
            markers(module, global).filter(|it| it.meaning() == Meaning::Hint && !it.is_printed());
        let hints = hints.filter(|it| *it.name != *Marker::INTRINSIC).map(|it| it.name.to_string());
        names.extend(hints.chain(all_promises(module, global)));
    }
    names.retain(|name| name != "tail" && !DEBUG_INFORMATION.contains(&&**name));
    if let Ok(written) = Written::new(text) {
        let words = written.mentions().map(|(_, word)| word);
        names.extend(words.filter(|word| HINTS_ON_INSTRUCTIONS.contains(word)).map(str::to_owned));
        let of_functions = rewritten(module, &written).into_iter();
        names.extend(of_functions.filter(|it| !it.0.starts_with("llvm.")).flat_map(|it| it.1));
    }
    (!names.is_empty()).then(|| list(&names))
}

fn has_floats(function: &Function) -> bool {
    fn is_float(ty: &Type) -> bool {
        match ty {
            Type::Float(_) | Type::Vector(..) => true,
            Type::Struct(structure) => structure.fields.iter().any(is_float),
            _ => ty.member(0).is_some_and(is_float),
        }
    }
    let signature = &function.signature;
    // A variadic function saves the registers of floats.
    body_of(function).is_some_and(|body| {
        signature.fixed.is_some()
            || signature.params.iter().any(|param| is_float(&param.ty))
            || listed(body).any(|(_, inst)| {
                is_float(&inst.ty)
                    || inst.operands.iter().any(|it| is_float(&body.type_of(signature, it)))
            })
    })
}

/// The symbols on which something bears that is not modelled, each with its description.
pub(crate) fn unmodelled(llc: &Llc, module: &Module) -> FxHashMap<Global, String> {
    let of_marker = |marker: &Marker| {
        // No run changes the rounding or reads the exceptions, so its values are the usual ones.
        let is_gap = matches!(marker.meaning(), Meaning::Semantic | Meaning::Unknown)
            && *marker.name != *"strictfp";
        // A named list of metadata is about no code.
        let scope = scope_of(marker).or(is_gap.then_some(Scope::All))?;
        Some((scope, marker.description()))
    };
    let of_module = module.markers.iter().filter(|it| it.syntax != Syntax::Metadata);
    let mut everywhere = Vec::from_iter(llc.unmodelled().chain(of_module.filter_map(of_marker)));
    if module.unsupported.contains(&Unsupported::new(Module::UNFAITHFUL_NAMES)) {
        everywhere.push((Scope::All, "a module with two spellings of one name".into()));
    }
    let mut found = FxHashMap::default();
    for global in all(module) {
        let bears = |(scope, _): &(Scope, String)| match global {
            Global::Function(id) => *scope == Scope::All || has_floats(&module.functions[id]),
            Global::Variable(_) => *scope == Scope::All,
        };
        let own = markers(module, global).filter_map(of_marker);
        found.extend(own.chain(everywhere.iter().cloned()).find(bears).map(|it| (global, it.1)));
    }
    if !found.is_empty() {
        spread_to_users(module, &mut found);
    }
    found
}

fn spread_to_users(module: &Module, found: &mut FxHashMap<Global, String>) {
    let mut users = FxHashMap::<Global, Vec<Global>>::default();
    for user in all(module) {
        references(module, user).into_iter().for_each(|it| users.entry(it).or_default().push(user));
    }
    let mut pending = Vec::from_iter(all(module).filter(|it| found.contains_key(it)));
    while let Some(global) = pending.pop() {
        for user in users.remove(&global).unwrap_or_default() {
            if !found.contains_key(&user) {
                found.insert(user, found[&global].clone());
                pending.push(user);
            }
        }
    }
}
