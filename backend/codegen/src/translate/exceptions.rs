//! The edges of an `invoke`. Each gives the exception and the selector, and a `landingpad` is their phi.

use super::Translator;
use crate::editor::Build;
use lockstep_ir::Effect;
use lockstep_ir::llvm::{BlockId, InstId, Landings};
use lockstep_ir::mir::{InstData, Opcode, Position, Type};

impl<'a> Translator<'a> {
    pub(super) fn landings(&self) -> &Landings<'a> {
        self.landings.get_or_init(|| Landings::new(self.source, self.body))
    }

    pub(super) fn unwind(&mut self, [next, pad]: [BlockId; 2]) {
        let types = [
            Type::Scalar(self.layout.pointer_width),
            self.at.function.pointer_type(),
            Type::Scalar(32),
        ];
        let results @ [way, exception, selector] = types.map(|ty| self.at.new_reg(ty));
        let handlers = self.landings().handlers(self.module, pad);
        self.at.put(InstData::new(Effect::Unwound, &results, handlers.operands()));
        self.put(Opcode::JumpTable, [way.into(), self.block(next).into(), self.block(pad).into()]);
        if let Position::End(from) = self.at.position {
            self.landed[pad].push((from, [exception, selector]));
        }
    }

    pub(super) fn landing_phis(
        &self,
        block: BlockId,
        pad: InstId,
    ) -> impl Iterator<Item = InstData> {
        self.values[pad].iter().enumerate().map(move |(index, &reg)| {
            let incoming = self.landed[block]
                .iter()
                .flat_map(|(from, all)| [all[index].into(), (*from).into()]);
            InstData::new(Opcode::Phi, &[reg], incoming)
        })
    }
}
