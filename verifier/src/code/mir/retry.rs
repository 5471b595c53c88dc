//! An atomic update that is written as a loop around a compare-and-exchange.
//!
//! A turn whose comparison fails stores nothing, and leaves nothing behind but the loop's one phi. So
//! only the last turn counts, and in that the phi is what memory holds. That the loop ends is assumed,
//! as it is of one around an exclusive store.

use super::Mir;
use crate::code::ssa::Values;
use crate::prover::{Run, Side};
use lockstep_ir::mir::{Block, Opcode};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Atomic, Effect};

impl Mir<'_> {
    /// If `block` is such a loop, gives its phi the value of the last turn.
    pub(super) fn skip_failed_attempts(&self, run: &Run<'_>, block: Block, values: &mut Values) {
        let function = self.function;
        if run.side() == Side::Old || !function.successors(block).any(|it| it == block) {
            return;
        }
        if let [phi] = Vec::from_iter(function.phis(block))[..]
            && let (reg, width) = (function[phi].defs[0], function.width(function[phi].defs[0]))
            && width % 8 == 0
            && self.is_retry(run, block, values.clone()).is_some()
        {
            values.set(reg.as_u32(), Val::defined(run.terms, run.loaded(width / 8).bits));
        }
    }

    /// Tries a turn with any guess and any value in memory.
    fn is_retry(&self, run: &Run<'_>, block: Block, mut values: Values) -> Option<()> {
        let (terms, function) = (run.terms, self.function);
        let phi = function[function.first(block)?].defs[0];
        let [guess, seen] = [(); 2].map(|()| terms.variable(function.width(phi)));
        values.set(phi.as_u32(), Val::defined(terms, guess));
        let mut exchanges = 0;
        for data in function.insts(block).skip(1).map(|it| &function[it]) {
            match data.opcode {
                Opcode::Effect(Effect::Atomic(Atomic::CompareExchange, _)) => {
                    let operands = self.operands(run, data, &values)?;
                    let is_steady = function.block_of(function.def(data.reg(0))) != block;
                    (is_steady
                        && self.atomic_values(run, data, &operands)[0]
                            == Val::defined(terms, guess))
                    .then_some(())?;
                    let results =
                        self.divide(run, data, terms.resize(seen, terms.width(seen).max(64)));
                    data.defs
                        .iter()
                        .zip(results)
                        .for_each(|(reg, value)| values.set(reg.as_u32(), value));
                    exchanges += 1;
                }
                Opcode::Op(op) if !op.is_division() => _ = self.execute(run, data, &mut values),
                Opcode::Constant => _ = self.execute(run, data, &mut values),
                Opcode::Branch => {
                    let key = self.operands(run, data, &values)?[0];
                    let [_, again] = Vec::from_iter(data.blocks())[..] else { return None };
                    let leaves_if_stored = key == Val::defined(terms, terms.equal(seen, guess));
                    return (exchanges == 1 && again == block && leaves_if_stored).then_some(());
                }
                _ => return None,
            }
        }
        None
    }
}
