//! Steps that need a loop, and so are written in Rust. They are named and validated like any rule.

use super::Table;
use crate::editor::Editor;
use lockstep_ir::mir::Inst;
use lockstep_rules::traits::Traits;

/// A step that is tried on an instruction, as a rule would be.
pub(crate) struct Native {
    pub name: &'static str,
    pub tables: &'static [Table],
    /// The opcodes to try it on, as [`crate::keys::keys_named`] reads them.
    pub roots: &'static str,
    /// What an instruction must have for the step to be tried.
    pub needs: Traits,
    pub run: fn(&mut Editor<'_>, Inst) -> Option<()>,
}

impl Native {
    pub const fn new(
        name: &'static str,
        tables: &'static [Table],
        roots: &'static str,
        run: fn(&mut Editor<'_>, Inst) -> Option<()>,
    ) -> Native {
        Native { name, tables, roots, needs: 0, run }
    }

    pub const fn needing(self, needs: Traits) -> Native {
        Native { needs, ..self }
    }
}
