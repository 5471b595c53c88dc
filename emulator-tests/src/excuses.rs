//! Withdraws a mismatch that something which is not modelled may explain.

use crate::call::MachineCall;
use crate::{Kind, Unmodelled, Verdict};
use lockstep_ir::interpreter::SetAside;
use lockstep_ir::llvm::Signature;

impl MachineCall<'_> {
    /// The verdict on a run that failed with `verdict`. `signature` is that of its function.
    pub fn excuse(&mut self, verdict: Verdict, signature: &Signature) -> Verdict {
        let Verdict::Mismatch(mismatch) = &verdict else { return verdict };
        let (outcome, toolchain) = (self.outcome, self.toolchain);
        if outcome.narrowed_faint_nan && self.engine.model.loses_faint_nans {
            let reason = "Unicorn may have narrowed a NaN to an infinity";
            return Verdict::SetAside(SetAside::Unsupported(reason.into()));
        }
        if self.engine.monitor().has_lost_sign {
            let reason = "Unicorn took a signed atomic maximum or minimum as unsigned";
            return Verdict::SetAside(SetAside::Unsupported(reason.into()));
        }
        // A compiler may call the module's own `memcpy` for an intrinsic, with all that it does besides.
        let mut routines = self.engine.monitor().own_routines.iter();
        let routine =
            routines.find(|(_, id, is_entered)| *is_entered && !outcome.entered.contains(id));
        if let Some(&(_, id, _)) = routine.filter(|_| mismatch.kind != Kind::Abi) {
            let name = self.module.functions[id].symbol.name.to_string();
            return Verdict::Undecided(Unmodelled::OwnRoutine(name));
        }
        // Between two of the object's own functions, any convention must give the right result.
        let mut signatures = outcome.calls.iter().map(|it| &*it.signature).chain([signature]);
        let convention = signatures.find_map(|it| toolchain.private_convention(it));
        // Our own backend knows no library.
        let library =
            self.doubtful_call().filter(|_| toolchain.is_llc() && mismatch.kind != Kind::Abi);
        let excuse = (convention.map(|name| Unmodelled::Convention(name.into())))
            .or(library.map(|name| Unmodelled::LibraryCall(name.into())))
            .or(toolchain
                .other_surroundings(self.module, &outcome.entered)
                .map(Unmodelled::Setting));
        excuse.map_or(verdict, Verdict::Undecided)
    }
}
