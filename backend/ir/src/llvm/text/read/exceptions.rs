//! `invoke`, `landingpad` and `resume`. The first becomes two instructions, and the last a call.

use super::body::BodyReader;
use super::{Read, unsupported};
use crate::handlers::MAX_SELECTOR;
use crate::llvm::check::names_type;
use crate::llvm::{Constant, Inst, InstKind, Pad, Type, Value};

const OTHER_TYPE: &str = "an exception's type that is not a symbol";

impl BodyReader<'_, '_> {
    /// Gives the call, and leaves its edges for after it.
    pub fn invoke(&mut self) -> Read<Inst> {
        let emitted = self.body.blocks[self.block].insts.len();
        let call = self.call(None)?.filter(|it| matches!(it.kind, InstKind::Call(_)));
        let Some(call) = call.filter(|_| self.body.blocks[self.block].insts.len() == emitted)
        else {
            return unsupported("an invoke of an intrinsic or of assembly");
        };
        let mut label = |word| {
            self.reader.tokens.expect_word(word)?;
            self.reader.tokens.expect_word("label")?;
            self.label()
        };
        self.unwinding = Some([label("to")?, label("unwind")?]);
        if self.attachments()?.is_some() {
            self.reader.note_unmodelled("metadata on an invoke");
        }
        Ok(call)
    }

    pub fn landing_pad(&mut self, at: usize) -> Read<Inst> {
        if self.reader.module.functions[self.function].personality().is_none() {
            return Err(self
                .reader
                .tokens
                .complain(at, "needs a function with a personality")
                .into());
        }
        let ty = self.value_type()?;
        if ty != Pad::ty() {
            return unsupported("a landingpad that gives other than { ptr, i32 }");
        }
        let (is_cleanup, mut operands) = (self.reader.tokens.eat_word("cleanup"), Vec::new());
        let mut pad = Pad { is_cleanup, ..Pad::default() };
        let is_clause = |word| matches!(word, "catch" | "filter").then_some(word == "filter");
        while let Some(is_filter) = self.reader.tokens.eat_with(is_clause) {
            let types = match (is_filter, self.typed_value()?) {
                (false, (_, only)) => vec![only],
                (true, (Type::Array(0, _), _)) => Vec::new(),
                (true, (Type::Array(..), Value::Constant(Constant::Aggregate(_, all)))) => {
                    all.iter().cloned().map(Value::Constant).collect()
                }
                _ => return unsupported(OTHER_TYPE),
            };
            pad.clauses.push(is_filter.then_some(types.len() as u32));
            types.iter().try_for_each(|it| self.name_type(it, is_filter))?;
            operands.extend(types);
        }
        Ok(Inst::new(InstKind::LandingPad(pad), ty, operands))
    }

    /// Accounts for a type that a clause or `llvm.eh.typeid.for` names.
    pub fn name_type(&mut self, ty: &Value, is_filter: bool) -> Read<()> {
        if let Value::Constant(Constant::Global(symbol)) = ty {
            self.exception_types.insert(*symbol);
        }
        match names_type(ty, is_filter) {
            false => unsupported(OTHER_TYPE),
            _ if self.exception_types.len() >= MAX_SELECTOR as usize => {
                unsupported("so many types of exception in one function")
            }
            true => Ok(()),
        }
    }

    pub fn resume(&mut self) -> Read<Inst> {
        let (ty, landed) = self.typed_value()?;
        if ty != Pad::ty() {
            return unsupported("a resume of other than { ptr, i32 }");
        }
        self.reader.change_shared()?;
        let first = InstKind::ExtractValue([0][..].into());
        let exception = self.emit(Inst::new(first, Type::Ptr, [landed]));
        self.call_routine(Pad::RESUME, &Type::Void, &[exception], None);
        Ok(Inst::new(InstKind::Unreachable, Type::Void, []))
    }
}
