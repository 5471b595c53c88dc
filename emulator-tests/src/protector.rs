//! Checks the stack protector. A run that returns, and has put the canary in its stack, is made
//! again with that copy overwritten. It must then call `__stack_chk_fail`.

use crate::call::{MachineCall, Step};
use crate::space::Space;
use crate::{Kind, Mismatch, Unmodelled};
use lockstep_ir::llvm::{FuncId, Function, Module};
use lockstep_ir::mir::Origin;

pub const CANARY: u64 = 0x9e37_79b9_7f4a_7c00;
pub const FAILURE: &str = "__stack_chk_fail";
const DEFAULT_BUFFER_SIZE: u64 = 8;

/// How far a run has come with the first copy of the canary in its stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Canary {
    /// No function of the run asks for a protector.
    #[default]
    Ignored,
    Awaited,
    Stored,
    /// These three are those of the second run.
    ToOverwrite,
    At(u64),
    Overwritten,
}

impl Canary {
    /// Sees an access to the stack that is about to be made.
    pub fn see(&mut self, space: &mut Space, address: u64, size: u64, stored: Option<u64>) {
        let is_copy =
            size >= 4 && stored.is_some_and(|it| (it ^ CANARY) << (64 - 8 * size.min(8)) == 0);
        *self = match *self {
            Canary::Awaited if is_copy => Canary::Stored,
            Canary::ToOverwrite if is_copy => Canary::At(address),
            Canary::At(slot) if slot == address && stored.is_none() => {
                space.change(slot, 1).into_iter().for_each(|bytes| bytes[0] ^= 0x41);
                Canary::Overwritten
            }
            same => same,
        };
    }
}

pub fn is_asked_for(function: &Function) -> bool {
    function.signature.markers.iter().any(|it| matches!(&*it.name, "ssp" | "sspstrong" | "sspreq"))
}

/// The name of the variable that holds the canary.
pub fn guard(module: &Module) -> &str {
    module.markers.get("stack-protector-guard-symbol").unwrap_or("__stack_chk_guard")
}

/// For a second run that did not end in the call.
pub fn unnoticed() -> Mismatch {
    Kind::Miscompile.mismatch(
        "a run whose canary is overwritten",
        format!("a call to @{FAILURE}"),
        "none",
    )
}

impl MachineCall<'_> {
    /// For a run that has returned and stored no canary.
    pub fn check_needs_no_canary(&self) -> Step<()> {
        let entered = || self.outcome.entered.iter().copied();
        let has = |id: FuncId, name| self.module.functions[id].signature.markers.has(name);
        let mut anchors = self.outcome.calls.iter().flat_map(|call| {
            call.sight.anchors.iter().filter(|_| call.sight.complete_except.is_some())
        });
        let leaks_a_local = entered().all(|id| has(id, "sspstrong"))
            && anchors.any(|it| self.footprint.is_alloca(it.object));
        let subject = |id: FuncId| {
            format!("the stack protector of @{}", self.module.functions[id].symbol.name)
        };
        if let Some(id) = entered().find(|&id| leaks_a_local || has(id, "sspreq")) {
            return Err(Kind::Miscompile
                .mismatch(subject(id), "a canary in the stack", "none")
                .into());
        }
        // A compiler may have done away with the array.
        let has_array = |&id: &FuncId| {
            let size =
                self.module.functions[id].signature.markers.get("stack-protector-buffer-size");
            let size = size.and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_BUFFER_SIZE);
            let origin = Origin::of(self.module, id, self.engine.layout);
            origin.has_dynamic_alloca
                || origin
                    .locals
                    .iter()
                    .any(|it| it.buffer >= Some(size) || it.array.is_some() && has(id, "sspstrong"))
        };
        let mut protected = entered().filter(|&id| is_asked_for(&self.module.functions[id]));
        protected.find(has_array).map_or(Ok(()), |id| Err(Unmodelled::Request(subject(id)).into()))
    }
}
