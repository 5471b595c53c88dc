//! The number and the name of each kind of step, for those who make steps and do not know the rules.

/// Spelling out every name is slow, so it waits until someone asks.
pub(crate) trait StepNames {
    fn name(&self, step: RuleId) -> &str;
}

/// An index into `RuleSet::step_names`.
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
