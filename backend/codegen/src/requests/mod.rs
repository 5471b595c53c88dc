//! What a module asks of its code besides results: frame pointers, hardening, a processor.
//!
//! Every marker is honoured, harmless or refused by name: `table.rs` decides, with each target's
//! [`Features`]. What is honoured arrives here as [`Requests`], which is all that the passes and the
//! machine layer see.

mod features;
mod table;

pub(crate) use features::Features;
pub(crate) use table::{check_flags, check_symbol, check_thread_local};

use cranelift_entity::EntityRef;
use lockstep_ir::Unsupported;
use lockstep_ir::mir::{Origin, Reach, Slot, SymbolRef};

/// The C library's part of the stack protector.
pub(crate) const GUARD: &str = "__stack_chk_guard";
pub(crate) const GUARD_FAILURE: &str = "__stack_chk_fail";

/// What requests are decided against.
#[derive(Clone, Copy)]
pub(crate) struct System {
    pub features: &'static Features,
    /// It sets the rules for a module that names no triple.
    pub triple: &'static str,
}

/// What one function asks for. The default asks for nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Requests {
    /// Which functions set the frame pointer.
    pub frame_pointer: Scope,
    /// Whether the others must leave it alone.
    pub reserves_frame_pointer: bool,
    protector: Protector,
    /// The fewest bytes of an array that counts as large.
    buffer_size: u64,
    /// The most bytes between two accesses to a growing stack: a power of two.
    pub probe_interval: Option<u32>,
    /// Which functions sign their return address, and with what.
    pub signing: Scope,
    pub key: Key,
    /// Whether indirect branches may only land on instructions that admit them.
    pub landing_pads: bool,
    /// A bit for each general register that is not ours to use.
    pub reserved: u32,
    pub strict_align: bool,
    /// Whether float registers are only for what the IR does with floats and vectors.
    pub no_floats: bool,
    pub no_jump_tables: bool,
    pub no_tail_calls: bool,
    /// Whether each call must keep an address of its own.
    pub no_merging: bool,
    /// Whether a callee in another module is bound when the program is loaded, and needs no stub.
    pub binds_now: bool,
    /// Whether to keep apart the pairs of instructions that some processors get wrong.
    pub avoids_errata: bool,
    /// Whether the system keeps thread-local variables in a library, which we do not call.
    emulates_thread_locals: bool,
    /// Whether the code may be loaded after threads have started.
    is_shared_library: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    #[default]
    None,
    NonLeaf,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    #[default]
    A,
    B,
}

/// `ssp`, `sspstrong` and `sspreq`, each of which overrides those before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Protector {
    #[default]
    None,
    Buffers,
    Strong,
    Always,
}

/// How likely a local is to be overrun. The likeliest lie next to the guard.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Danger {
    None,
    AddressTaken,
    SmallArray,
    LargeArray,
}

impl Scope {
    pub fn covers(self, is_non_leaf: bool) -> bool {
        self == Scope::All || self == Scope::NonLeaf && is_non_leaf
    }
}

impl Requests {
    pub fn of(system: System, origin: &Origin) -> Result<Requests, Unsupported> {
        table::requests(system, origin)
    }

    /// For a helper of ours, which must keep to what any of its callers does. It has no arrays.
    pub fn for_helper<'a>(callers: impl Iterator<Item = &'a Requests>) -> Requests {
        callers.fold(Requests::default(), |all, it| Requests {
            frame_pointer: all.frame_pointer.max(it.frame_pointer),
            reserves_frame_pointer: all.reserves_frame_pointer || it.reserves_frame_pointer,
            probe_interval: all.probe_interval.into_iter().chain(it.probe_interval).min(),
            signing: all.signing.max(it.signing),
            key: all.key.max(it.key),
            landing_pads: all.landing_pads || it.landing_pads,
            reserved: all.reserved | it.reserved,
            strict_align: all.strict_align || it.strict_align,
            no_floats: all.no_floats || it.no_floats,
            avoids_errata: all.avoids_errata || it.avoids_errata,
            ..all
        })
    }

    /// Whether the function gets a stack protector, by the heuristics of the language reference.
    pub fn protects(&self, origin: &Origin) -> bool {
        let is_dangerous = |index| self.danger(origin, Slot::new(index)) > Danger::None;
        match self.protector {
            Protector::None => false,
            Protector::Always => true,
            _ => origin.has_dynamic_alloca || (0..origin.locals.len()).any(is_dangerous),
        }
    }

    pub fn danger(&self, origin: &Origin, slot: Slot) -> Danger {
        let Some(local) = origin.locals.get(slot.index()) else { return Danger::None };
        let is_large = |bytes: Option<u64>| bytes.is_some_and(|bytes| bytes >= self.buffer_size);
        match self.protector {
            Protector::Buffers if is_large(local.buffer) => Danger::LargeArray,
            Protector::None | Protector::Buffers => Danger::None,
            _ if is_large(local.array) => Danger::LargeArray,
            _ if local.array.is_some() => Danger::SmallArray,
            _ if local.is_address_taken => Danger::AddressTaken,
            _ => Danger::None,
        }
    }

    /// Whether `symbol` is thread-local, and needs the general-dynamic model. That may stand for
    /// local-dynamic, and initial-exec for local-exec and for any model in an executable.
    pub fn finds_dynamically(&self, origin: &Origin, symbol: &SymbolRef) -> bool {
        self.is_shared_library
            && symbol.reach == Reach::ThreadLocal
            && origin
                .thread_models
                .get(&symbol.name)
                .is_none_or(|model| matches!(&**model, "" | "localdynamic"))
    }
}
