//! What stands between an opcode's name and its operands, read and printed: predicates, orderings,
//! and the operation of an update or of a library routine.

use super::operands::{Read, parenthesized};
use crate::llvm::text::keywords::{keyword_last, meaning_last};
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::mir::{InstData, Opcode, Operand};
use crate::op::float_predicate_named;
use crate::{Atomic, Bits, Effect, FLOAT_PREDICATES, Op, Ordering, Predicate};
use std::fmt::{self, Formatter};

/// Completes `opcode`. The predicate of `G_FCMP`, which is its last operand, is given apart.
pub(super) fn read(tokens: &mut Cursor, opcode: Opcode) -> Read<(Opcode, Option<Bits>)> {
    let mut last = None;
    let opcode = match opcode {
        Opcode::Op(Op::ICmp(_)) => {
            tokens.expect_word("intpred")?;
            Op::ICmp(parenthesized(tokens, "a predicate such as `eq`", Predicate::from_name)?)
                .into()
        }
        Opcode::Op(Op::FCmp) => {
            tokens.expect_word("floatpred")?;
            last = Some(parenthesized(tokens, "a predicate such as `oeq`", float_predicate_named)?);
            opcode
        }
        Opcode::Routine(op) if op.is_float() => {
            let named = |word| Op::ALL.iter().find(|op| op.is_float() && op.name() == word);
            let op = tokens.eat_with(named);
            Opcode::Routine(*op.ok_or_else(|| tokens.expected("an operation such as `fadd`"))?)
        }
        Opcode::Effect(Effect::Atomic(Atomic::Exchange, _)) => {
            let update = tokens.eat_with(|word| meaning_last(&Atomic::UPDATES, word));
            let update = update.ok_or_else(|| tokens.expected("an operation such as `xchg`"))?;
            Opcode::Effect(Effect::Atomic(update, ordering(tokens)?))
        }
        Opcode::Effect(Effect::Atomic(atomic, _)) => {
            Opcode::Effect(Effect::Atomic(atomic, ordering(tokens)?))
        }
        Opcode::Effect(Effect::Fence(_)) => {
            return Ok((Opcode::Effect(Effect::Fence(ordering(tokens)?)), None));
        }
        Opcode::Effect(Effect::Allocate(_)) => {
            tokens.expect_word("align")?;
            let power = |text: &str| text.parse::<u32>().ok().filter(|it| it.is_power_of_two());
            let align = parenthesized(tokens, "a power of two", power)?;
            Opcode::Effect(Effect::Allocate(align.ilog2() as u8))
        }
        _ => return Ok((opcode, None)),
    };
    tokens.expect(Kind::Comma)?;
    Ok((opcode, last))
}

fn ordering(tokens: &mut Cursor) -> Read<Ordering> {
    let ordering = tokens.eat_with(|word| meaning_last(&Ordering::KEYWORDS, word));
    ordering.ok_or_else(|| tokens.expected("an ordering such as `seq_cst`"))
}

/// The predicate of a well-formed `G_FCMP`.
pub(super) fn float_predicate(data: &InstData) -> Option<&'static str> {
    match (data.opcode, &data.operands[..]) {
        (Opcode::Op(Op::FCmp), [_, _, Operand::Imm(number)]) => {
            FLOAT_PREDICATES.get(number.saturating_u32() as usize).copied()
        }
        _ => None,
    }
}

pub(super) fn write(f: &mut Formatter<'_>, data: &InstData) -> fmt::Result {
    match data.opcode {
        Opcode::Op(Op::ICmp(predicate)) => write!(f, " intpred({predicate}),"),
        Opcode::Routine(op) if op.is_float() => write!(f, " {},", op.name()),
        Opcode::Effect(Effect::Atomic(atomic, ordering)) => {
            keyword_last(&Atomic::UPDATES, atomic).map_or(Ok(()), |word| write!(f, " {word}"))?;
            write!(f, " {},", ordering.keyword())
        }
        Opcode::Effect(Effect::Fence(ordering)) => write!(f, " {}", ordering.keyword()),
        Opcode::Effect(Effect::Allocate(power)) => {
            write!(f, " align({}),", 1u64.checked_shl(power.into()).unwrap_or(0))
        }
        _ => float_predicate(data).map_or(Ok(()), |name| write!(f, " floatpred({name}),")),
    }
}
