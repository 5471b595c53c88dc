//! Atomic accesses and fences. Each is read as one that is at least as strong: of the whole system,
//! never failing without cause, and with one ordering.

use super::body::BodyReader;
use super::expand::number;
use super::{Read, unsupported};
use crate::llvm::check::atomic_size;
use crate::llvm::text::keywords::meaning_last;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Function, Inst, InstKind, Type, Value};
use crate::{Atomic, Effect, Ordering};

fn stronger(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, Ordering::Sequential) | (Ordering::Relaxed, _) => failure,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        _ => success,
    }
}

/// The words before the operands of an access.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub volatile: bool,
    /// Whether each lane of a vector is an access of its own.
    is_elementwise: bool,
}

impl BodyReader<'_, '_> {
    pub fn manner(&mut self, may_be_elementwise: bool) -> Manner {
        let tokens = &mut self.reader.tokens;
        let volatile = tokens.eat_word("volatile");
        Manner { volatile, is_elementwise: may_be_elementwise && tokens.eat_word("elementwise") }
    }

    fn ordering(&mut self) -> Read<Ordering> {
        if self.reader.tokens.eat_word("syncscope") {
            self.reader.note_unmodelled("syncscope");
            self.reader.tokens.skip_arguments()?;
        }
        if self.reader.tokens.text() == "unordered" {
            self.reader.note_unmodelled("unordered");
        }
        let tokens = &mut self.reader.tokens;
        let known = |word| match word {
            "unordered" => Some(Ordering::Relaxed),
            _ => meaning_last(&Ordering::KEYWORDS, word),
        };
        Ok(tokens
            .eat_with(known)
            .ok_or_else(|| tokens.expected("an ordering such as `seq_cst`"))?)
    }

    pub fn fence(&mut self) -> Read<Inst> {
        Ok(Inst::new(InstKind::Effect(Effect::Fence(self.ordering()?)), Type::Void, []))
    }

    pub fn compare_exchange(&mut self) -> Read<Inst> {
        if self.reader.tokens.eat_word("weak") {
            self.reader.note_unmodelled("cmpxchg weak");
        }
        let manner = self.manner(false);
        let (address, (ty, expected)) = (self.typed_value()?.1, self.next_value()?);
        let operands = vec![address, expected, self.next_value()?.1];
        self.atomic(Atomic::CompareExchange, manner, ty, operands)
    }

    pub fn atomic_update(&mut self) -> Read<Inst> {
        let (manner, tokens) = (self.manner(true), &mut self.reader.tokens);
        let Some(atomic) = tokens.eat_with(|word| meaning_last(&Atomic::UPDATES, word)) else {
            return match tokens.text() {
                word
                @ ("uinc_wrap" | "udec_wrap" | "usub_cond" | "fmaximumnum" | "fminimumnum") => {
                    unsupported(format!("the atomic operation {word}"))
                }
                _ => Err(tokens.expected("an operation such as `add` or `xchg`").into()),
            };
        };
        let (address, (ty, value)) = (self.typed_value()?.1, self.next_value()?);
        self.atomic(atomic, manner, ty, vec![address, value])
    }

    /// Reads what follows the operands of an access to a value of type `ty`.
    pub fn atomic(
        &mut self,
        atomic: Atomic,
        manner: Manner,
        ty: Type,
        operands: Vec<Value>,
    ) -> Read<Inst> {
        if manner.volatile {
            self.reader.note_unmodelled(Function::VOLATILE_ATOMIC);
        }
        let mut ordering = self.ordering()?;
        if atomic == Atomic::CompareExchange {
            let at = self.reader.tokens.position();
            let failure = self.ordering()?;
            if matches!(failure, Ordering::Release | Ordering::AcquireRelease) {
                return Err(self.reader.tokens.complain(at, "is no ordering for a failure").into());
            }
            if failure != ordering.on_failure() {
                self.reader.note_unmodelled("an unusual ordering for a failure");
            }
            ordering = stronger(ordering, failure);
        }
        let is_plain_access = matches!(atomic, Atomic::Load | Atomic::Store);
        if is_plain_access && self.reader.tokens.kind() != Kind::Comma {
            return Err(self.reader.tokens.expected("`, align` after an atomic access").into());
        }
        let (align, how) = (self.alignment()?, (atomic, ordering));
        match (ty.lanes(), manner.is_elementwise) {
            (None, false) => self.scalar_atomic(how, ty, align, operands),
            (Some(lanes), true) => self.elementwise(how, (&ty, lanes), align, &operands),
            (Some(_), false) => unsupported("atomic accesses to vectors"),
            (None, true) => {
                let last = self.reader.tokens.position() - 1;
                Err(self
                    .reader
                    .tokens
                    .error_at(last, "an `elementwise` access needs a vector")
                    .into())
            }
        }
    }

    fn elementwise(
        &mut self,
        how: (Atomic, Ordering),
        (ty, lanes): (&Type, u32),
        align: Option<u64>,
        operands: &[Value],
    ) -> Read<Inst> {
        self.reader.note_unmodelled(Function::ELEMENTWISE);
        let align = align.map(|it| it.min(atomic_size(&self.reader.module, ty.lane())));
        let mut results = Vec::new();
        for lane in 0..lanes {
            let kind = InstKind::GetElementPtr(ty.lane().clone());
            let address = Inst::new(kind, Type::Ptr, [operands[0].clone(), number(32, lane)]);
            let mut own = vec![self.emit(address)];
            own.extend(operands[1..].iter().map(|it| self.lane(it, lane)));
            let access = self.scalar_atomic(how, ty.lane().clone(), align, own)?;
            if how.0 == Atomic::Store && lane + 1 == lanes {
                return Ok(access);
            }
            results.push(self.emit(access));
        }
        Ok(self.assemble(ty, results))
    }

    fn scalar_atomic(
        &mut self,
        (atomic, ordering): (Atomic, Ordering),
        ty: Type,
        align: Option<u64>,
        operands: Vec<Value>,
    ) -> Read<Inst> {
        if align.is_some_and(|align| align < atomic_size(&self.reader.module, &ty)) {
            return unsupported("under-aligned atomic accesses");
        }
        // With no triple, a pointer's size is not known yet, and 8 is the alignment that suits all.
        let is_open = ty == Type::Ptr && self.reader.module.triple.is_none();
        let usual = if is_open { 8 } else { atomic_size(&self.reader.module, &ty) };
        if align.is_some_and(|align| align != usual) {
            self.reader.note_unmodelled(Function::ATOMIC_ALIGNMENT);
        }
        if atomic_size(&self.reader.module, &ty) > 16 {
            return unsupported("atomic accesses of more than 16 bytes");
        }
        let result = match atomic {
            Atomic::Store => Type::Void,
            Atomic::CompareExchange => Type::structure(vec![ty, Type::BOOL]),
            _ => ty,
        };
        Ok(Inst::new(InstKind::Effect(Effect::Atomic(atomic, ordering)), result, operands))
    }
}
