//! The one table of what the code generator does about each marker that is more than a hint or a
//! promise. An arm honours it, or says why it is harmless. All else is refused, by name.

use super::{Key, Protector, Requests, Scope, System};
use lockstep_ir::Unsupported;
use lockstep_ir::llvm::{Marker, Markers, Meaning, Syntax};
use lockstep_ir::mir::Origin;

const DEFAULT_BUFFER_SIZE: u64 = 8;
const DEFAULT_PROBE_SIZE: u64 = 4096;
/// The saved registers must fit in a step beside what a caller left unprobed.
const LEAST_PROBE_SIZE: u64 = 512;
/// One instruction lowers the stack pointer by this much on every target.
const LONGEST_PROBE_INTERVAL: u64 = 1 << 15;

/// A function's requests while its markers are read. Those of the module come first, as defaults.
struct Reading<'a> {
    system: System,
    requests: Requests,
    probes: bool,
    probe_size: u64,
    /// A flag that puts the guard somewhere else.
    other_guard: Option<&'a Marker>,
}

/// Puts each marker that a compiler may not ignore to `accepts`.
fn decide<'m>(
    markers: impl IntoIterator<Item = &'m Marker>,
    mut accepts: impl FnMut(&'m Marker) -> bool,
) -> Result<(), Unsupported> {
    let is_refused = |&marker: &&'m Marker| match marker.meaning() {
        Meaning::Hint | Meaning::Promise => false,
        Meaning::Request | Meaning::Semantic => !accepts(marker),
        Meaning::Unknown => true,
    };
    markers
        .into_iter()
        .find(is_refused)
        .map_or(Ok(()), |it| Err(Unsupported::new(it.description())))
}

pub(super) fn requests(system: System, origin: &Origin) -> Result<Requests, Unsupported> {
    refuse_foreign(system)?;
    origin.saved_clobber.map_or(Ok(()), |it| Err(Unsupported::new(it)))?;
    let mut reading = Reading::new(system);
    // A flag that is refused concerns no one function, so it is the object that is not made.
    for flag in origin.module.meaning(Meaning::Request) {
        reading.flag(flag);
    }
    decide(origin.attributes.iter(), |marker| reading.attribute(marker))?;
    decide(&origin.interfaces, |marker| reading.interface(marker))?;
    check_symbol(&origin.symbol)?;
    let Reading { mut requests, probes, probe_size, other_guard, .. } = reading;
    let [processor, features] =
        ["target-cpu", "target-features"].map(|it| origin.attributes.get(it).unwrap_or_default());
    system.features.apply(&mut requests, processor, features)?;
    system
        .features
        .apply_system(&mut requests, origin.triple.as_deref().unwrap_or(system.triple))?;
    if let Some(name) = origin.thread_models.keys().min() {
        refuse_emulation(&requests, name)?;
    }
    if let Some(flag) = other_guard.filter(|_| requests.protects(origin)) {
        return Err(Unsupported::new(flag.description()));
    }
    if probes && probe_size < LEAST_PROBE_SIZE {
        return Err(Unsupported::new(format!("\"stack-probe-size\"=\"{probe_size}\"")));
    }
    requests.probe_interval = probes.then(|| 1 << probe_size.min(LONGEST_PROBE_INTERVAL).ilog2());
    requests.no_merging = origin.interfaces.iter().any(|marker| &*marker.name == "nomerge");
    requests.is_shared_library =
        is_set(&origin.module, "PIC Level") && !is_set(&origin.module, "PIE Level");
    if !is_set(&origin.module, "sign-return-address")
        && !origin.attributes.has("sign-return-address")
    {
        requests.signing = Scope::None;
    }
    Ok(requests)
}

/// For a thread-local variable that a module with this triple defines.
pub(crate) fn check_thread_local(
    system: System,
    triple: Option<&str>,
    name: &str,
) -> Result<(), Unsupported> {
    let mut requests = Requests::default();
    system.features.apply_system(&mut requests, triple.unwrap_or(system.triple))?;
    refuse_emulation(&requests, name)
}

fn refuse_foreign(system: System) -> Result<(), Unsupported> {
    let refusal = || Unsupported::new("aarch64_be, which is a target only for another compiler");
    if system.triple.starts_with("aarch64_be") { Err(refusal()) } else { Ok(()) }
}

fn refuse_emulation(requests: &Requests, name: &str) -> Result<(), Unsupported> {
    if requests.emulates_thread_locals {
        return Err(Unsupported::new(format!("thread_local before Android 29 (@{name})")));
    }
    Ok(())
}

fn is_set(flags: &Markers, name: &str) -> bool {
    flags.get(name).is_some_and(|value| value != "0")
}

/// Gives the features that the object's property note claims: a bit each for BTI, PAC and GCS.
pub(crate) fn check_flags(system: System, flags: &Markers) -> Result<u32, Unsupported> {
    refuse_foreign(system)?;
    let mut reading = Reading::new(system);
    decide(flags.iter(), |flag| reading.flag(flag))?;
    let claimed = ["branch-target-enforcement", "sign-return-address", "guarded-control-stack"];
    Ok((0..).zip(claimed).map(|(bit, name)| u32::from(is_set(flags, name)) << bit).sum())
}

/// For the properties of any symbol, and the attributes of a variable.
pub(crate) fn check_symbol(markers: &Markers) -> Result<(), Unsupported> {
    decide(markers.iter(), |marker| match (&*marker.name, &*marker.value) {
        // Honoured where sections are chosen, and where addresses are formed.
        (Marker::USED | "thread_local", _)
        | ("bss-section" | "data-section" | "relro-section" | "rodata-section", _) => true,
        // Every copy is kept, as it is in no group.
        ("comdat", "nodeduplicate") => true,
        // The reader has made it writable, and no pass looks at an initializer.
        ("externally_initialized", _) => true,
        // ELF has no such classes, and llc ignores them for it too.
        ("dllexport" | "dllimport", _) => true,
        // Our addresses reach all that these models' do.
        ("code_model", "tiny" | "small") => true,
        ("partition", "") => true,
        _ => false,
    })
}

impl<'a> Reading<'a> {
    fn new(system: System) -> Reading<'a> {
        let requests = Requests { buffer_size: DEFAULT_BUFFER_SIZE, ..Requests::default() };
        Reading {
            system,
            requests,
            probes: false,
            probe_size: DEFAULT_PROBE_SIZE,
            other_guard: None,
        }
    }

    /// A module flag.
    fn flag(&mut self, flag: &'a Marker) -> bool {
        let (requests, features) = (&mut self.requests, self.system.features);
        match (&*flag.name, &*flag.value) {
            // Up to LLVM 18, and in rustc, 1 is the default for every function. From then on 2 says
            // that each has its own attributes.
            (
                name @ ("branch-target-enforcement"
                | "sign-return-address"
                | "sign-return-address-all"
                | "sign-return-address-with-bkey"
                | "guarded-control-stack"),
                value @ ("0" | "1" | "2"),
            ) => {
                if value != "0" && !features.has_branch_protection {
                    return false;
                }
                match (name, value) {
                    ("branch-target-enforcement", "1") => requests.landing_pads = true,
                    ("sign-return-address", "1") => {
                        requests.signing = requests.signing.max(Scope::NonLeaf)
                    }
                    ("sign-return-address-all", "1") => requests.signing = Scope::All,
                    ("sign-return-address-with-bkey", "1") => requests.key = Key::B,
                    _ => {}
                }
            }
            ("probe-stack" | "stack-probe-size" | "target-abi", _) => return self.attribute(flag),
            ("RtLibUseGOT", value) => requests.binds_now = value != "0",
            ("stack-protector-guard", "global")
            | ("stack-protector-guard-symbol", super::GUARD) => {}
            // Only a function that has a guard is refused for these.
            (
                "stack-protector-guard"
                | "stack-protector-guard-offset"
                | "stack-protector-guard-reg"
                | "stack-protector-guard-symbol",
                _,
            ) => self.other_guard = Some(flag),

            // Code is position-independent at any level. The two only choose the thread-local model.
            ("PIC Level" | "PIE Level", _) => {}
            // The front end has put these into each symbol's `dso_local`.
            ("SemanticInterposition" | "direct-access-external-data", _) => {}
            // Tiny and small; the threshold counts only in the others.
            ("Code Model", "0" | "1") | ("Large Data Threshold", _) => {}
            // Defaults for the functions that an optimizer adds.
            ("frame-pointer" | "uwtable", _) => {}
            // Switched off.
            (
                "branch-protection-pauth-lr"
                | "executable-stack"
                | "override-stack-alignment"
                | "ptrauth-elf-got"
                | "ptrauth-sign-personality",
                "0",
            ) => {}
            _ => return false,
        }
        true
    }

    /// An attribute of the function that is being compiled.
    fn attribute(&mut self, marker: &Marker) -> bool {
        let (requests, features) = (&mut self.requests, self.system.features);
        let protects_branches = features.has_branch_protection;
        match (&*marker.name, &*marker.value) {
            ("frame-pointer", value) => {
                (requests.frame_pointer, requests.reserves_frame_pointer) = match value {
                    "none" => (Scope::None, false),
                    "reserved" => (Scope::None, true),
                    // Where a leaf may use the register, it also may leave it alone.
                    "non-leaf" | "non-leaf-no-reserve" => (Scope::NonLeaf, true),
                    "all" => (Scope::All, true),
                    _ => return false,
                }
            }
            ("ssp", _) => requests.protector = requests.protector.max(Protector::Buffers),
            ("sspstrong", _) => requests.protector = requests.protector.max(Protector::Strong),
            ("sspreq", _) => requests.protector = Protector::Always,
            ("stack-protector-buffer-size", size) => return read(size, &mut requests.buffer_size),
            ("probe-stack", "inline-asm") => self.probes = true,
            ("stack-probe-size", size) => return read(size, &mut self.probe_size),
            ("sign-return-address", "none") => requests.signing = Scope::None,
            ("sign-return-address", "non-leaf") if protects_branches => {
                requests.signing = Scope::NonLeaf
            }
            ("sign-return-address", "all") if protects_branches => requests.signing = Scope::All,
            ("sign-return-address-key", "a_key") => requests.key = Key::A,
            ("sign-return-address-key", "b_key") => requests.key = Key::B,
            ("branch-target-enforcement", "false") => requests.landing_pads = false,
            ("branch-target-enforcement", "" | "true") if protects_branches => {
                requests.landing_pads = true
            }
            ("disable-tail-calls", value @ ("true" | "false")) => {
                requests.no_tail_calls |= value == "true"
            }
            ("no-jump-tables", value @ ("true" | "false")) => {
                requests.no_jump_tables = value == "true"
            }
            ("noimplicitfloat", _) => requests.no_floats = true,
            // Decided with the target's features, and where sections are chosen.
            ("target-cpu" | "target-features" | "implicit-section-name", _) => {}
            // A pragma puts these on functions too, where they mean nothing.
            ("bss-section" | "data-section" | "relro-section" | "rodata-section", _) => {}

            // Each return goes where its call came from, which is all that a shadow stack asks.
            ("guarded-control-stack", "" | "true") if protects_branches => {}
            // Every function has an unwind table that holds at each instruction, and keeps nothing
            // below the stack pointer.
            ("uwtable" | "noredzone", _) => {}
            // It is about the calls of this function.
            ("nonlazybind", _) => {}
            // No pass exploits that nothing is at address zero.
            ("null_pointer_is_valid", _) => {}
            // A subnormal result need not be flushed. An input must be, which folding would not do.
            (
                "denormal-fp-math" | "denormal-fp-math-f32",
                "preserve-sign,ieee" | "positive-zero,ieee",
            ) => {}
            // Only for Windows, for x86, or for a pass that LLVM no longer has.
            ("no-stack-arg-probe" | "nocf_check" | "jumptable", _) => {}
            // Switched off.
            ("guarded-control-stack" | "branch-protection-pauth-lr", "false")
            | ("patchable-function-entry" | "patchable-function-prefix", "0")
            | ("zero-call-used-regs", "skip") => {}
            _ => return self.suits_calls_too(marker),
        }
        true
    }

    /// A marker of a parameter, of a call, or of a function that is called.
    fn interface(&mut self, marker: &Marker) -> bool {
        match &*marker.name {
            // No call need be a jump, so one that may not be keeps all in its function from it.
            "notail" => self.requests.no_tail_calls = true,
            // Any callee may be bound early, so all are.
            "nonlazybind" => self.requests.binds_now = true,
            // These are about the code of the callee, and a call is the same with them or without.
            "branch-protection-pauth-lr"
            | "branch-target-enforcement"
            | "bss-section"
            | "data-section"
            | "denormal-fp-math"
            | "denormal-fp-math-f32"
            | "disable-tail-calls"
            | "fn_ret_thunk_extern"
            | "frame-pointer"
            | "guarded-control-stack"
            | "implicit-section-name"
            | "instrument-function-entry"
            | "instrument-function-entry-inlined"
            | "instrument-function-exit"
            | "instrument-function-exit-inlined"
            | "jumptable"
            | "no-jump-tables"
            | "no-stack-arg-probe"
            | "nocf_check"
            | "noimplicitfloat"
            | "noredzone"
            | "null_pointer_is_valid"
            | "patchable-function-entry"
            | "patchable-function-prefix"
            | "probe-stack"
            | "relro-section"
            | "rodata-section"
            | "safestack"
            | "sanitize_hwaddress"
            | "sanitize_memtag"
            | "shadowcallstack"
            | "sign-return-address"
            | "sign-return-address-key"
            | "speculative_load_hardening"
            | "split-stack"
            | "ssp"
            | "sspreq"
            | "sspstrong"
            | "stack-probe-size"
            | "stack-protector-buffer-size"
            | "stackrealign"
            | "strictfp"
            | "target-cpu"
            | "target-features"
            | "uwtable"
            | "zero-call-used-regs" => {}
            _ => return self.suits_calls_too(marker),
        }
        true
    }

    /// What is harmless on a function and on a call alike.
    fn suits_calls_too(&self, marker: &Marker) -> bool {
        match (&*marker.name, &*marker.value) {
            // Each is the convention of C here, in caller and callee alike.
            ("fastcc" | "coldcc", _) => marker.syntax == Syntax::Convention,
            ("target-abi", abi) => abi.is_empty() || abi == self.system.features.abi,
            ("use-soft-float", value) => value == "false",
            // No pass knows a routine by its name, or turns a loop into a call.
            ("nobuiltin" | "no-builtins", _) => true,
            (name, _) if name.starts_with("no-builtin-") => true,
            // MIPS code is never compressed, and every call goes through a register.
            ("nomips16" | "nomicromips" | "long-call" | "short-call", _) => true,
            // It counts only on a call of `llvm.trap`, which the reader has made a call of it.
            ("trap-func-name", _) => true,
            _ => false,
        }
    }
}

fn read(number: &str, into: &mut u64) -> bool {
    number.parse().map(|number| *into = number).is_ok()
}
