//! Values in the implicit register: the condition flags, or HI and LO. A float unit's condition
//! counts as the same register, which errs on the safe side.
//!
//! MIR treats them as ordinary values, but the machine holds one at a time, and we let none cross a
//! call or the start of a block. A value that is needed after it was lost is computed again if a short
//! chain of instructions made it, and is otherwise kept in general registers. [`check`] confirms
//! the outcome on the final code, with no trust in how it came about.

use super::emitter::Description;
use super::word::Word;
use crate::{Fault, FaultKind};
use lockstep_ir::mir::{Function, InstData, Opcode, OperandKind, Reg};
use lockstep_ir::{Atomic, Effect};
use lockstep_isa::Row;

/// The most instructions that are run again to get a value back.
const LONGEST_REPEATED: usize = 4;

#[inline]
fn position(kinds: &[OperandKind]) -> Option<usize> {
    kinds.iter().position(|kind| matches!(kind, OperandKind::Implicit(_)))
}

#[inline]
pub(super) fn written(data: &InstData) -> Option<Reg> {
    let Opcode::Target(instr) = data.opcode else { return None };
    position(instr.defs).map(|index| data.defs[index])
}

#[inline]
fn read(data: &InstData) -> Option<Reg> {
    let Opcode::Target(instr) = data.opcode else { return None };
    position(instr.operands).map(|index| data.reg(index))
}

#[inline]
pub(crate) fn overwrites(data: &InstData) -> bool {
    match data.opcode {
        Opcode::Target(instr) => {
            Row::of(instr).clobbers.is_some() || position(instr.defs).is_some()
        }
        Opcode::Effect(Effect::Atomic(Atomic::CompareExchange, _)) => true,
        // A pair of registers is loaded and stored by a loop too.
        Opcode::Effect(Effect::Atomic(..)) => data.defs.len() + data.operands.len() > 2,
        opcode => opcode.is_call(),
    }
}

/// Stands for `value` in the implicit field of a [`Word`]. It is never zero.
pub(super) fn tag(value: Reg) -> i64 {
    i64::from(value.as_u32()) + 1
}

/// The values that must be kept in general registers, some more than once.
pub(super) fn to_save(function: &Function) -> Result<impl Iterator<Item = Reg>, Fault> {
    let mut values = Vec::new();
    for block in function.blocks() {
        let mut current = None;
        for data in function.insts(block).map(|inst| &function[inst]) {
            if let Some(value) = read(data).filter(|&value| current != Some(value)) {
                if written(&function[function.def(value)]) != Some(value) {
                    return Err(misused(value));
                }
                let mut chain =
                    std::iter::successors(Some(value), |&it| read(&function[function.def(it)]));
                values.extend(chain.nth(LONGEST_REPEATED).map(|_| value));
                current = Some(value);
            }
            if !overwrites(data) {
                continue;
            }
            current = written(data);
            let is_misused = |&value: &Reg| {
                function.uses(value).iter().any(|site| read(&function[site.inst]) != Some(value))
            };
            if let Some(value) = current.filter(is_misused) {
                return Err(misused(value));
            }
        }
    }
    Ok(values.into_iter())
}

fn misused(value: Reg) -> Fault {
    let message = format!("{value} is used both as an implicit value and in a general register");
    Fault::new(FaultKind::InvalidMir, "allocate", message)
}

/// Checks that each reader finds its own value. `starts` are the blocks' first words, in order.
pub(super) fn check(words: &[Word], starts: &[usize], target: &Description) -> Result<(), Fault> {
    let delay = usize::from(target.delay_filler.is_some());
    let (mut current, mut starts) = (None, starts.iter().peekable());
    for (index, word) in words.iter().enumerate() {
        if std::iter::from_fn(|| starts.next_if(|&&start| start == index)).count() > 0
            || index > delay && words[index - delay - 1].transfers()
        {
            current = None;
        }
        if word.row.clobbers.is_none() && !word.fields().any(|(field, _)| field.is_implicit()) {
            continue;
        }
        let tags = || word.fields().map(|(field, tag)| field.is_implicit().then_some(tag));
        if tags().skip(word.row.defs).flatten().any(|tag| current != Some(tag)) {
            let text = word.text(|_, _| "...".into());
            let message =
                format!("`{text}`, instruction {index}, reads an overwritten implicit value");
            return Err(Fault::new(FaultKind::InvalidMir, "allocate", message));
        }
        let written = tags().take(word.row.defs).flatten().next();
        if written.is_some() || word.row.clobbers.is_some() {
            current = written;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    #[test]
    fn the_check_finds_a_lost_value() {
        let target = Target::named("mips").unwrap();
        let word = |name, values: &[i64]| {
            Word::new(Row::of(target.isa().instr_named(name).unwrap()), 32, values)
        };
        let (writer, reader) = (word("MULT", &[1, 4, 5]), word("MFHI", &[2, 1]));
        let passes = |between: &[Word], starts: &[usize]| {
            check(&[&[writer], between, &[reader]].concat(), starts, target.emitter.description())
                .is_ok()
        };
        let harmless = word("ADDU", &[2, 4, 5]);
        assert!(passes(&[harmless], &[0]));
        assert!(!passes(&[harmless], &[0, 1]));
        assert!(!passes(&[word("MUL", &[2, 4, 5])], &[0]));
        assert!(!passes(&[word("MULT", &[2, 4, 5])], &[0]));
        assert!(!passes(&[word("Bcc", &[]), harmless], &[0]));
    }
}
