//! What the target allows, as a step asks it.

use super::{Build, Editor};
use crate::legality::{Action, Query};
use lockstep_ir::mir::{Access, Inst, InstData, Opcode, Type};

impl Editor<'_> {
    /// The width of a general register.
    pub fn word(&self) -> u32 {
        self.isa.layout.pointer_width
    }

    #[inline]
    pub fn query(&self, inst: Inst) -> Query<'_> {
        Query { function: self, data: &self[inst], strict_align: self.requests.strict_align }
    }

    #[inline]
    pub fn action(&self, inst: Inst) -> Action {
        self.settings.legality.action(&self.query(inst))
    }

    /// Whether the legalizer would leave `data`, which need not be in the function, as it is.
    pub fn is_legal(&self, data: &InstData) -> bool {
        let query = Query { function: self, data, strict_align: self.requests.strict_align };
        self.settings.legality.action(&query) == Action::Legal
    }

    /// Whether the target makes `access` in one go.
    pub fn is_one_access(&mut self, access: Access) -> bool {
        let (value, address) =
            (self.new_reg(Type::Scalar(self.word())), self.new_reg(self.pointer_type()));
        let probe = InstData {
            access: Some(access),
            ..InstData::new(Opcode::Store, &[], [value.into(), address.into()])
        };
        access.bytes * 8 <= self.word() && access.bytes.is_power_of_two() && self.is_legal(&probe)
    }
}
