//! Many short lists of instructions in one allocation, which lasts as long as a pass.

use lockstep_ir::mir::Inst;

/// A list, by the place of its latest link, counted from one. The default is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain(u32);

pub(super) struct Chains(Vec<(Inst, Chain)>);

impl Chains {
    pub fn with_capacity(links: usize) -> Chains {
        Chains(Vec::with_capacity(links))
    }

    /// Does nothing if `inst` is the latest already.
    #[inline]
    pub fn push(&mut self, chain: &mut Chain, inst: Inst) {
        if self.iter(*chain).next() != Some(inst) {
            self.0.push((inst, *chain));
            *chain = Chain(self.0.len() as u32);
        }
    }

    /// Latest first.
    #[inline]
    pub fn iter(&self, chain: Chain) -> impl Iterator<Item = Inst> + '_ {
        let mut rest = chain;
        std::iter::from_fn(move || {
            let inst;
            (inst, rest) = self.0[rest.0.checked_sub(1)? as usize];
            Some(inst)
        })
    }
}
