//! Follows the stack protector's canary through a run's accesses to the stack.

use crate::space::Space;
use lockstep_platform::protector::CANARY;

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
