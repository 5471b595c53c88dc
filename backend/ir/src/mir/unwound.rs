//! The operands of `UNWOUND`: the personality, and then for each clause a number and its types. The
//! number is a catch's selector, -1 for a filter, and 0 for a cleanup.

use super::{Function, Inst, InstData, Opcode, Operand, Reach, SymbolRef};
use crate::handlers::{Clause, Handlers, MAX_SELECTOR};
use crate::{Bits, Effect};
use std::sync::Arc;

impl Handlers<Arc<str>> {
    pub fn operands(&self) -> Vec<Operand> {
        let symbol = |name: &Arc<str>| {
            Operand::Symbol(Arc::new(SymbolRef {
                name: name.clone(),
                offset: 0,
                reach: Reach::Far,
            }))
        };
        let mut operands = vec![symbol(&self.personality)];
        for clause in &self.clauses {
            let number = match clause {
                Clause::Catch(selector, _) => i64::from(*selector),
                Clause::Filter(_) => -1,
                Clause::Cleanup => 0,
            };
            operands.push(Bits::from_i64(32, number).into());
            operands.extend(clause.types().iter().map(symbol));
        }
        operands
    }
}

impl InstData {
    /// `None` unless it is a well-formed `UNWOUND`.
    pub fn handlers(&self) -> Option<Handlers<Arc<str>>> {
        let name = |operand: &Operand| match operand {
            Operand::Symbol(symbol) if symbol.offset == 0 => Some(symbol.name.clone()),
            _ => None,
        };
        let (personality, rest) =
            self.operands.split_first().filter(|_| self.opcode == Effect::Unwound.into())?;
        let clause = |operands: &[Operand]| {
            let mut types = operands[1..].iter().map(name).collect::<Option<Vec<_>>>()?;
            match (operands[0].as_imm()?.to_i64()?, types.len()) {
                (-1, _) => Some(Clause::Filter(types)),
                (0, 0) => Some(Clause::Cleanup),
                (number @ 1.., ..=1) if number <= MAX_SELECTOR.into() => {
                    Some(Clause::Catch(number as u32, types.pop()))
                }
                _ => None,
            }
        };
        let clauses = rest
            .chunk_by(|_, next| next.as_imm().is_none())
            .map(clause)
            .collect::<Option<Vec<_>>>()?;
        let is_in_order = !clauses.split_last()?.1.contains(&Clause::Cleanup);
        is_in_order.then_some(Handlers { personality: name(personality)?, clauses })
    }
}

impl Function {
    /// If `call` may unwind to a pad of this function, the `UNWOUND` that says so.
    pub fn unwound(&self, call: Inst) -> Option<Inst> {
        let mut later = std::iter::successors(self.next(call), |&it| self.next(it));
        let next = later.find(|&it| matches!(self[it].opcode, Opcode::Call | Opcode::Effect(_)))?;
        (self[next].opcode == Effect::Unwound.into()).then_some(next)
    }

    /// The call that an `UNWOUND` is about, if both are where they belong.
    pub fn invoked(&self, unwound: Inst) -> Option<Inst> {
        let mut earlier = std::iter::successors(self.previous(unwound), |&it| self.previous(it));
        let call = earlier.find(|&it| self[it].opcode == Opcode::Call)?;
        let mut later = std::iter::successors(self.next(call), |&it| self.next(it));
        let has_effect = |it: &Inst| *it != unwound && self[*it].opcode.writes_memory();
        let last = self.terminator(self.block_of(unwound))?;
        let blocks = Vec::from_iter(self[last].blocks());
        let is_table =
            self[last].opcode == Opcode::JumpTable && matches!(blocks[..], [a, b] if a != b);
        let is_only_user =
            matches!(self.uses(*self[unwound].defs.first()?), [only] if only.inst == last);
        (is_table && is_only_user && !later.any(|it| has_effect(&it))).then_some(call)
    }
}
