//! Checks the stack protector. A run that returns, and has put the canary in its stack, is made
//! again with that copy overwritten. It must then call `__stack_chk_fail`.

use crate::call::{MachineCall, Step};
use crate::{Kind, Mismatch, Unmodelled};
use lockstep_ir::llvm::FuncId;
use lockstep_ir::mir::Origin;
use lockstep_platform::protector::{FAILURE, is_asked_for};

const DEFAULT_BUFFER_SIZE: u64 = 8;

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
