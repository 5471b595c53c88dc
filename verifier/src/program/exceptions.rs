//! The steps for `invoke` and `landingpad`. Each edge to a pad brings its own exception to a phi.

use super::lower::Lowering;
use super::{Action, Leaf, Phi};
use lockstep_ir::llvm::{BlockId, InstId, Pad, Value};
use lockstep_ir::{Bits, Effect};

impl Lowering<'_> {
    /// Before the call of an `invoke`, if `call` is one.
    pub(super) fn announce(&mut self, block: BlockId, call: InstId) {
        let is_last = self.body.blocks[block].insts.iter().nth_back(1) == Some(&call);
        if let Some([_, pad]) = self.body.invoked(block).filter(|_| is_last) {
            self.put(Action::Handlers(self.landings.handlers(self.module, pad)), &[], &[]);
        }
    }

    pub(super) fn unwind(&mut self, block: BlockId, pad: BlockId) {
        let word = self.layout.pointer_width;
        let (way, landed) = (self.program.variable(Leaf::integer(word)), self.fresh(&Pad::ty()));
        let action = self.program.effect(Effect::Unwound, None);
        self.put(action, &[], &[&[way], &landed[..]].concat());
        self.put(Action::Switch(vec![Bits::new(word, 1)]), &[way], &[]);
        self.program.has_exceptions = true;
        self.landed.entry(pad).or_default().push((landed, block.as_u32() as usize));
    }

    pub(super) fn land(&mut self, block: BlockId, pad: InstId) {
        let phis = self.values[&pad].iter().enumerate().map(|(index, &result)| Phi {
            result,
            incoming: self.landed[&block].iter().map(|(all, from)| (all[index], *from)).collect(),
        });
        self.program.blocks[block.as_u32() as usize].phis.extend(phis);
    }

    /// Only the compiler of a function knows the number.
    pub(super) fn type_id(&mut self, ty: &Value) -> usize {
        (self.program.obstacle, self.program.has_exceptions) = (Some(super::LANDING_PAD), true);
        self.program.number(Bits::new(32, self.landings.selector(ty).into()))
    }
}
