//! Follows the stack protector's canary through a run's accesses to the stack.

use crate::space::Space;
use lockstep_platform::protector::CANARY;

/// How far a run has come with the copies of the canary in its stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Canary {
    /// No function of the run asks for a protector.
    #[default]
    Ignored,
    /// With the blocks that have stored a copy, in the order of their first.
    Awaited(Vec<u64>),
    /// These three are those of a repeated run, for the first copy that this block stores.
    ToOverwrite(u64),
    At(u64),
    Overwritten,
}

impl Canary {
    /// Sees an access to the stack that `block` is about to make.
    pub fn see(
        &mut self,
        space: &mut Space,
        block: u64,
        address: u64,
        size: u64,
        stored: Option<u64>,
    ) {
        let is_copy =
            size >= 4 && stored.is_some_and(|it| (it ^ CANARY) << (64 - 8 * size.min(8)) == 0);
        match self {
            Canary::Awaited(blocks) if is_copy && !blocks.contains(&block) => blocks.push(block),
            Canary::ToOverwrite(wanted) if is_copy && *wanted == block => {
                *self = Canary::At(address)
            }
            Canary::At(slot) if *slot == address && stored.is_none() => {
                space.change(address, 1).into_iter().for_each(|bytes| bytes[0] ^= 0x41);
                *self = Canary::Overwritten;
            }
            _ => {}
        }
    }

    pub fn storing_blocks(self) -> Vec<u64> {
        if let Canary::Awaited(blocks) = self { blocks } else { Vec::new() }
    }
}
