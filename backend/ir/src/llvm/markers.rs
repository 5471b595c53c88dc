//! The words of a module that have no field of their own, and the one table of what each means.
//!
//! The reader keeps every such word as a [`Marker`], so none is skipped. A word that the table lacks
//! is [`Meaning::Unknown`], which no compilation and no proof may pass over.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It cannot change a result, and asks nothing of a code generator.
    Hint,
    /// Breaking it is undefined behaviour or poison. A compiler may ignore it, but may make it only
    /// if it holds.
    Promise,
    /// It asks for a kind of code, and changes no result. A compiler honours it or refuses it.
    Request,
    /// It changes results, in a way that is not modelled.
    Semantic,
    Unknown,
}

/// How a marker is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    /// Such as `fastcc`.
    Convention,
    /// `tail`, `musttail` or `notail`.
    Tail,
    /// An attribute such as `ssp` or `memory(none)`.
    Keyword,
    /// An attribute such as `"frame-pointer"="all"`.
    Quoted,
    /// Any other word about a symbol or a call, such as `unnamed_addr` or `code_model "large"`.
    Property,
    /// An attachment or a named list, with its `!`. What it holds is not kept.
    Metadata,
    /// An entry of `!llvm.module.flags`.
    Flag,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker {
    pub syntax: Syntax,
    /// Without quotes.
    pub name: Arc<str>,
    /// What is in its parentheses or follows its `=`, without quotes; empty if nothing does.
    pub value: Arc<str>,
}

/// A sorted set, which is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Markers(Option<Arc<[Marker]>>);

impl Marker {
    /// The property of a symbol that `@llvm.used` lists.
    pub const USED: &str = "llvm.used";
    /// The property of a call that was written as the intrinsic in its value, such as `llvm.sin`.
    pub const INTRINSIC: &str = "intrinsic";
    /// The property of a variable whose initializer has the unmodelled thing in its value.
    pub const IN_INITIALIZER: &str = "initializer";

    pub fn new(syntax: Syntax, name: &str, value: &str) -> Marker {
        let value = if value.is_empty() { Arc::default() } else { value.into() };
        Marker { syntax, name: name.into(), value }
    }

    pub fn meaning(&self) -> Meaning {
        let (name, value) = (&*self.name, &*self.value);
        match self.syntax {
            Syntax::Convention => Meaning::Request,
            Syntax::Tail if name == "tail" => Meaning::Promise,
            Syntax::Tail => Meaning::Request,
            Syntax::Keyword => Meaning::of_keyword(name),
            Syntax::Quoted => quoted(name, value),
            Syntax::Property => property(name, value),
            Syntax::Metadata => Meaning::of_metadata(name),
            Syntax::Flag => flag(name),
        }
    }

    /// Such as ``the attribute `ssp` ``, for messages.
    pub fn description(&self) -> String {
        let kind = match self.syntax {
            Syntax::Convention => "the calling convention",
            Syntax::Keyword | Syntax::Quoted => "the attribute",
            Syntax::Tail | Syntax::Property => "the marker",
            Syntax::Metadata => "the metadata",
            Syntax::Flag => "the module flag",
        };
        format!("{kind} {self}")
    }
}

/// As in IR, and safe to write to a terminal.
impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text| super::text::name::Quoted(str::as_bytes(text));
        match (self.syntax, &*self.value) {
            (Syntax::Quoted | Syntax::Flag, "") => write!(f, "{}", quoted(&self.name)),
            (Syntax::Quoted | Syntax::Flag, value) => {
                write!(f, "{}={}", quoted(&self.name), quoted(value))
            }
            (_, "") => f.write_str(&self.name),
            (_, value) => write!(f, "{}({})", self.name, value.replace(char::is_control, " ")),
        }
    }
}

impl Markers {
    pub fn iter(&self) -> std::slice::Iter<'_, Marker> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The value of the known marker with this name. One that only has the name of a known one, as
    /// `"ssp"` has that of `ssp`, is not found.
    pub fn get(&self, name: &str) -> Option<&str> {
        let is_it = |it: &&Marker| &*it.name == name && it.meaning() != Meaning::Unknown;
        self.iter().find(is_it).map(|it| &*it.value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn meaning(&self, meaning: Meaning) -> impl Iterator<Item = &Marker> {
        self.iter().filter(move |it| it.meaning() == meaning)
    }

    /// The first that is [`Meaning::Semantic`] or [`Meaning::Unknown`].
    pub fn gap(&self) -> Option<&Marker> {
        self.iter().find(|it| matches!(it.meaning(), Meaning::Semantic | Meaning::Unknown))
    }

    /// The calling convention, unless it is that of C.
    pub fn convention(&self) -> Option<&str> {
        self.iter().find(|it| it.syntax == Syntax::Convention).map(|it| &*it.name)
    }

    /// Adds a marker. As in LLVM, it replaces one of the same name.
    pub fn insert(&mut self, marker: Marker) {
        *self = self.iter().cloned().chain([marker]).collect();
    }

    pub fn merge(&mut self, more: &Markers) {
        if self.is_empty() {
            self.clone_from(more);
        } else if !more.is_empty() {
            *self = self.iter().chain(more.iter()).cloned().collect();
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Marker) -> bool) {
        *self = self.iter().filter(|it| keep(it)).cloned().collect();
    }
}

/// Of markers with one name, the last counts.
impl FromIterator<Marker> for Markers {
    fn from_iter<I: IntoIterator<Item = Marker>>(markers: I) -> Markers {
        let mut all = Vec::from_iter(markers);
        all.reverse();
        all.sort_by(|a, b| (a.syntax, &a.name).cmp(&(b.syntax, &b.name)));
        all.dedup_by(|a, b| (a.syntax, &a.name) == (b.syntax, &b.name));
        Markers((!all.is_empty()).then(|| all.into()))
    }
}

#[rustfmt::skip]
impl Meaning {
    pub fn of_keyword(name: &str) -> Meaning {
        match name {
            // Advice to optimizers, or limits on them, which leave the meaning of the code alone.
            "alwaysinline" | "cold" | "convergent" | "coro_elide_safe"
            | "coro_only_destroy_when_complete" | "hot" | "inlinehint" | "minsize"
            | "nodivergencesource" | "noduplicate" | "noinline" | "noipa" | "nomerge"
            | "nooutline" | "optdebug" | "optforfuzzing" | "optnone" | "optsize"
            // For passes that instrument IR, and have run before any code generator does.
            | "disable_sanitizer_instrumentation" | "noprofile" | "nosanitize_bounds"
            | "nosanitize_coverage" | "sanitize_address" | "sanitize_alloc_token"
            | "sanitize_memory" | "sanitize_numerical_stability" | "sanitize_realtime"
            | "sanitize_realtime_blocking" | "sanitize_thread" | "sanitize_type" | "skipprofile"
            // Only for LLVM's verifier, or about scalable vectors, which are refused.
            | "elementtype" | "immarg" | "noext" | "vscale_range" => Meaning::Hint,

            "allocalign" | "allockind" | "allocptr" | "allocsize" | "argmemonly" | "builtin"
            | "captures" | "dead_on_return" | "dead_on_unwind" | "dereferenceable_or_null"
            | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly" | "initializes" | "memory"
            | "mustprogress" | "nocallback" | "nocapture" | "nocreateundeforpoison" | "nofpclass"
            | "nofree" | "nofreeobj" | "norecurse" | "noreturn" | "nosync" | "nounwind" | "readnone"
            | "readonly" | "returned" | "speculatable" | "willreturn" | "writable"
            | "writeonly" => Meaning::Promise,

            "fn_ret_thunk_extern" | "hybrid_patchable" | "jumptable" | "nobuiltin" | "nocf_check"
            | "noimplicitfloat" | "nonlazybind" | "noredzone" | "safestack" | "sanitize_hwaddress"
            | "sanitize_memtag" | "shadowcallstack" | "speculative_load_hardening" | "ssp"
            | "sspreq" | "sspstrong" | "uwtable" => Meaning::Request,

            "null_pointer_is_valid" | "strictfp" => Meaning::Semantic,
            _ => Meaning::Unknown,
        }
    }

    /// `name` has its `!`.
    pub fn of_metadata(name: &str) -> Meaning {
        match &name[1..] {
            // Debug information, and notes of where the code came from.
            "dbg" | "DIAssignID" | "annotation" | "heapallocsite" | "srcloc" | "llvm.dbg.cu"
            | "callgraph" | "llvm.ident" | "llvm.debugify" | "llvm.mir.debugify"
            // Profiles and advice, which only steer the choice among right translations.
            | "callsite" | "irr_loop" | "llvm.pseudo_probe_desc" | "memprof" | "nontemporal"
            | "PGOFuncName" | "PGOName" | "prof" | "section_prefix" | "unpredictable"
            // For passes that work on IR, and have run before any code generator does.
            | "alloc_token" | "coro.outside.frame" | "llvm.asan.globals" | "nosanitize" | "type"
            | "vcall_visibility" => Meaning::Hint,

            "alias.scope" | "callback" | "callees" | "captures" | "dereferenceable_or_null"
            | "fpmath" | "invariant.group" | "invariant.load" | "llvm.access.group"
            | "llvm.errno.tbaa" | "llvm.loop" | "llvm.mem.parallel_loop_access" | "mmra" | "noalias"
            | "noalias.addrspace" | "nofpclass" | "nofree" | "nofreeobj" | "tbaa"
            | "tbaa.struct" => Meaning::Promise,
            _ => Meaning::Unknown,
        }
    }
}

#[rustfmt::skip]
fn quoted(name: &str, value: &str) -> Meaning {
    match name {
        // The environment that is modelled has no traps, and rounds subnormals as IEEE 754 does.
        "no-trapping-math" => Meaning::Hint,
        "denormal-fp-math" | "denormal-fp-math-f32" => match value {
            "ieee" | "ieee,ieee" => Meaning::Hint,
            _ => Meaning::Semantic,
        },
        // They choose among right translations, or only ask for a warning.
        "function-inline-cost" | "function-inline-cost-multiplier" | "inline-remark"
        | "min-legal-vector-width" | "prefer-vector-width" | "tune-cpu" | "use-sample-profile"
        | "sample-profile-suffix-elision-policy" | "dontcall-warn" | "nooutline" | "warn-stack-size" => Meaning::Hint,

        "approx-func-fp-math" | "less-precise-fpmad" | "no-infs-fp-math" | "no-nans-fp-math"
        | "no-signed-zeros-fp-math" | "unsafe-fp-math" => match value {
            // No licence is given.
            "false" => Meaning::Hint,
            _ => Meaning::Promise,
        },
        "alloc-family" | "alloc-variant-zeroed" | "modular-format" | "reciprocal-estimates"
        | "vector-function-abi-variant" => Meaning::Promise,

        "branch-protection-pauth-lr" | "branch-target-enforcement" | "bss-section" | "data-section"
        | "disable-tail-calls" | "frame-pointer" | "guarded-control-stack" | "implicit-section-name"
        | "instrument-function-entry" | "instrument-function-entry-inlined"
        | "instrument-function-exit" | "instrument-function-exit-inlined" | "long-call"
        | "no-builtins" | "no-jump-tables" | "no-stack-arg-probe" | "nomicromips" | "nomips16"
        | "patchable-function-entry" | "patchable-function-prefix" | "probe-stack" | "relro-section"
        | "rodata-section" | "short-call" | "sign-return-address" | "sign-return-address-key"
        | "split-stack" | "stack-probe-size" | "stack-protector-buffer-size" | "stackrealign"
        | "target-abi" | "target-cpu" | "target-features" | "trap-func-name" | "use-soft-float"
        | "zero-call-used-regs" => Meaning::Request,
        _ if name.starts_with("no-builtin-") => Meaning::Request,
        _ => Meaning::Unknown,
    }
}

#[rustfmt::skip]
fn property(name: &str, value: &str) -> Meaning {
    match name {
        // To an ELF linker these are all `weak`, and a copy that is available externally is none.
        "available_externally" | "linkonce" | "linkonce_odr" | "weak_odr"
        // For passes that work on IR. Every definition is emitted.
        | "llvm.compiler.used" | "no_sanitize_address" | "no_sanitize_hwaddress"
        | "sanitize_address_dyninit"
        // It only pads the code, and promises nothing of the address.
        | "prefalign"
        // The call does what the intrinsic does, and may set `errno` as well, as llc's does.
        | Marker::INTRINSIC => Meaning::Hint,

        "personality" if crate::handlers::PERSONALITIES.contains(&value) => Meaning::Hint,

        "local_unnamed_addr" | "unnamed_addr" | Marker::IN_INITIALIZER => Meaning::Promise,

        "code_model" | "comdat" | "dllexport" | "dllimport" | "externally_initialized" | "partition"
        | "personality" | "thread_local" | Marker::USED => Meaning::Request,
        _ => Meaning::Unknown,
    }
}

#[rustfmt::skip]
fn flag(name: &str) -> Meaning {
    match name {
        // About debug information and profiles.
        "CG Profile" | "CSProfileSummary" | "DWARF64" | "Debug Info Version" | "Dwarf Version"
        | "ProfileSummary" | "debug-info-assignment-tracking"
        // Only for linking IR with IR, and for the passes that run then.
        | "EnableSplitLTOUnit" | "LTOPostLink" | "ThinLTO" | "UnifiedLTO" | "Virtual Function Elim"
        | "min_enum_size" | "openmp" | "wchar_size"
        // They tell a pass that instruments IR that it has run.
        | "EnableValueProfiling" | "nosanitize_address" | "nosanitize_memory"
        | "nosanitize_thread" => Meaning::Hint,

        "Code Model" | "Large Data Threshold" | "PIC Level" | "PIE Level" | "RtLibUseGOT"
        | "SemanticInterposition" | "branch-protection-pauth-lr" | "branch-target-enforcement"
        | "direct-access-external-data" | "executable-stack" | "frame-pointer"
        | "guarded-control-stack" | "override-stack-alignment" | "probe-stack" | "ptrauth-elf-got"
        | "ptrauth-sign-personality" | "sign-return-address" | "sign-return-address-all"
        | "sign-return-address-with-bkey" | "stack-probe-size" | "stack-protector-guard"
        | "stack-protector-guard-offset" | "stack-protector-guard-reg"
        | "stack-protector-guard-symbol" | "target-abi" | "uwtable" => Meaning::Request,
        _ => Meaning::Unknown,
    }
}
