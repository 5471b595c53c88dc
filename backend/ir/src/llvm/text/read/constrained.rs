//! The constrained intrinsics on floats, read as the operations that give the same values when
//! rounding is to nearest. The exceptions that they raise are not modelled, so no proof covers them.

use super::body::BodyReader;
use super::calls::Call;
use super::expand::operation;
use super::math::{self, Math};
use super::{Read, unsupported};
use crate::Op;
use crate::llvm::text::keywords;
use crate::llvm::{Function, Inst, InstKind, Value};
use crate::op::float_predicate_named;

pub(super) const STRICT: &str = "strictfp";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Constrained {
    Op(Op),
    Math(Math),
}

pub(super) fn named(stem: &str) -> Option<Constrained> {
    let stem = stem.strip_prefix("experimental.constrained.")?;
    let stem = if stem == "fcmps" { "fcmp" } else { stem };
    let op = keywords::intrinsic(stem).or_else(|| keywords::instruction(stem));
    let op = op.filter(|it| it.is_float()).map(Constrained::Op);
    op.or_else(|| math::named(stem).map(Constrained::Math))
}

impl BodyReader<'_, '_> {
    pub fn constrained(&mut self, constrained: Constrained, call: &Call) -> Read<Inst> {
        if !self.reader.module.functions[self.function].signature.markers.has(STRICT) {
            return unsupported("a constrained intrinsic in a function that is not strictfp");
        }
        self.reader.note_unmodelled(Function::FLOAT_EXCEPTIONS);
        let is_compare = constrained == Constrained::Op(Op::FCmp);
        let mut settings = call.settings.iter().map(String::as_str);
        let predicate = is_compare.then(|| settings.next().and_then(float_predicate_named));
        let is_usual = |it: &&str| {
            it.starts_with("fpexcept.") || matches!(*it, "round.tonearest" | "round.dynamic")
        };
        if let Some(other) = settings.find(|it| !is_usual(it)) {
            return unsupported(format!("a constrained intrinsic with `{other}`"));
        }
        let ty = &call.result.ty;
        Ok(match (constrained, predicate) {
            (_, Some(None)) => return Err(self.misused(call, "a predicate")),
            (_, Some(Some(predicate))) => {
                let [left, right] = self.exactly(call)?;
                operation(Op::FCmp, ty, [left, right, Value::int(predicate)])
            }
            (Constrained::Op(op), _) => {
                Inst::new(InstKind::Op(op), ty.clone(), call.arguments.clone())
            }
            (Constrained::Math(math), _) => self.math(math, call)?,
        })
    }
}
