//! Steps that need a loop, and so are written in Rust. They are named and validated like any rule.

use super::Table;
use crate::editor::Editor;
use crate::{Target, combine, legalize};
use lockstep_ir::mir::Inst;

/// A step that is tried on an instruction, as a rule would be.
pub(crate) struct Native {
    pub name: &'static str,
    pub tables: &'static [Table],
    /// The opcodes to try it on, as [`super::keys_named`] reads them.
    pub roots: &'static str,
    pub run: fn(&mut Editor<'_>, Inst) -> Option<()>,
}

impl Native {
    pub const fn new(
        name: &'static str,
        tables: &'static [Table],
        roots: &'static str,
        run: fn(&mut Editor<'_>, Inst) -> Option<()>,
    ) -> Native {
        Native { name, tables, roots, run }
    }
}

/// Every one, with the family of targets that it is for.
pub(super) fn all() -> impl Iterator<Item = (&'static Native, Option<&'static str>)> {
    let shared = legalize::STEPS
        .iter()
        .chain(combine::STEPS)
        .flat_map(|list| list.iter())
        .map(|native| (native, None));
    let own = |target: &'static Target| {
        target.natives.iter().map(|native| (native, Some(target.family())))
    };
    shared.chain(Target::families().flat_map(own))
}

/// An index into [`super::RuleSet::step_names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RuleId(pub usize);

macro_rules! own_steps {
    ($($constant:ident $name:literal)*) => { own_steps!(@number 0; $($constant)*); impl RuleId { pub const NAMES: &[&str] = &[$($name),*]; } };
    (@number $number:expr;) => {};
    (@number $number:expr; $first:ident $($rest:ident)*) => {
        impl RuleId { pub const $first: RuleId = RuleId($number); }
        own_steps!(@number $number + 1; $($rest)*);
    };
}

// The steps that a pass makes by itself.
own_steps! {
    CANONICALIZE "constant-to-the-right"
    DEAD_CODE "dead-code"
    DEFINE_UNDEF "define-undef"
    CSE "cse"
    DEAD_CYCLES "dead-cycles"
    UNREACHABLE "unreachable-blocks"
    FOLD_BRANCH "fold-branch"
    FORWARD_COPY "forward-copy"
    HOIST_CONSTANT "hoist-constant"
    SHARE_CONSTANT "share-constant"
    EXPAND_INLINE "expand-inline"
}
