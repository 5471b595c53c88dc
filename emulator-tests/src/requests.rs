//! What runs make of each marker that asks for a kind of code. One that is in no list here is a gap.

use lockstep_ir::llvm::{Function, Marker, Meaning, Module, Syntax};

/// The loader, the choice of a processor or a run holds the object to these.
#[rustfmt::skip]
const CHECKED: [&str; 22] = [
    "PIC Level", "PIE Level", "bss-section", "comdat", "data-section", "implicit-section-name",
    "noredzone", "relro-section", "rodata-section", "ssp", "sspreq", "sspstrong",
    "stack-protector-buffer-size", "stack-protector-guard", "stack-protector-guard-offset",
    "stack-protector-guard-reg", "stack-protector-guard-symbol", "target-abi", "target-cpu",
    "target-features", "thread_local", Marker::USED,
];

/// Code that ignores one of these computes the same, makes the same calls and links as well.
#[rustfmt::skip]
const UNOBSERVED: [&str; 43] = [
    // For debuggers, profilers and tools that patch code.
    "disable-tail-calls", "frame-pointer", "patchable-function-entry", "patchable-function-prefix",
    "uwtable",
    // Defences that only an attack or an overflow of the stack puts to work.
    "branch-protection-pauth-lr", "branch-target-enforcement", "guarded-control-stack",
    "no-stack-arg-probe", "probe-stack", "sign-return-address", "sign-return-address-all",
    "sign-return-address-key", "sign-return-address-with-bkey", "speculative_load_hardening",
    "stack-probe-size",
    // The choice among instructions, and among ways to reach a symbol.
    "Code Model", "Large Data Threshold", "RtLibUseGOT", "code_model", "long-call",
    "no-builtins", "no-jump-tables", "nobuiltin", "noimplicitfloat", "nomicromips", "nomips16",
    "nonlazybind", "short-call", "stackrealign", "trap-func-name", "use-soft-float",
    // The front end, the reader or a pass on IR has already acted on them.
    "SemanticInterposition", "direct-access-external-data", "externally_initialized",
    "sanitize_hwaddress",
    // For other systems and processors, or for the tables that unwind.
    "dllexport", "dllimport", "fn_ret_thunk_extern", "hybrid_patchable", "jumptable", "nocf_check",
    "ptrauth-sign-personality",
];

fn is_settled(marker: &Marker) -> bool {
    let name = &*marker.name;
    matches!(marker.syntax, Syntax::Convention | Syntax::Tail)
        || CHECKED.contains(&name)
        || UNOBSERVED.contains(&name)
        || name.starts_with("no-builtin-")
        // Switched off.
        || matches!(&*marker.value, "0" | "false" | "skip")
        || name == "partition" && marker.value.is_empty()
}

/// A request that bears on `function`, and that no run could show to be honoured.
pub fn unchecked<'a>(module: &'a Module, function: &'a Function) -> Option<&'a Marker> {
    let sets = [&function.signature.markers, &function.symbol.markers, &module.markers];
    sets.into_iter().flat_map(|it| it.meaning(Meaning::Request)).find(|it| !is_settled(it))
}
