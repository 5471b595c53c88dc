//! AArch64's own intrinsics, read as the operations that Arm's manual gives for their instructions.
//!
//! So the interpreter, the provers and the compiler need know none of them. A lane of a result is
//! poison if a lane that it depends on is, and a NaN is an arbitrary one, as everywhere. The flag
//! that records saturation is not modelled, and the intrinsic that reads it is refused.

/// A table of intrinsics. Each row has a name, a pattern for the arguments, and the result.
macro_rules! intrinsics {
    ($($name:literal $arguments:pat => $result:expr;)*) => {
        &[$(($name, |arguments| {
            let $arguments = *arguments else { return None };
            Some($result)
        }),)*]
    };
}

mod crypto;
mod estimates;
mod floats;
mod integers;
mod structures;

use super::body::BodyReader;
use super::calls::Call;
use super::expr::{Builder, Expr};
use super::{Read, unsupported};
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::{Inst, Type};

/// A name without `llvm.aarch64.`, and a meaning, which is `None` for arguments of another form.
type Row = (&'static str, for<'a> fn(&[Expr<'a>]) -> Option<Expr<'a>>);

const TABLES: [&[Row]; 5] =
    [integers::ROWS, floats::ROWS, estimates::ROWS, structures::ROWS, crypto::ROWS];

/// An intrinsic, by its place in the tables.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Neon(usize);

fn rows() -> impl Iterator<Item = &'static Row> {
    TABLES.into_iter().flatten()
}

pub(super) fn named(stem: &str) -> Option<Neon> {
    let name = stem.strip_prefix("aarch64.")?;
    rows().position(|row| row.0 == name).map(Neon)
}

/// The name of each intrinsic that is read, without `llvm.aarch64.` and the types.
pub fn aarch64_intrinsics() -> impl Iterator<Item = &'static str> {
    rows().map(|row| row.0)
}

fn fits_register(ty: &Type) -> bool {
    matches!(WIDEST_LAYOUT.width(ty.lane()), 8 | 16 | 32 | 64)
        && matches!(WIDEST_LAYOUT.width(ty), 8 | 16 | 32 | 64 | 128)
}

impl BodyReader<'_, '_> {
    pub fn neon(&mut self, Neon(index): Neon, call: &Call) -> Read<Inst> {
        let (name, meaning) = rows().nth(index).expect("it was found there");
        let results = WIDEST_LAYOUT.leaves(&call.result.ty).into_iter().map(|it| it.1);
        let only_moves = structures::ROWS.iter().any(|it| it.0 == *name);
        let mut types = call.params.iter().map(|it| &it.ty).chain(results);
        let fits = types.all(|it| fits_register(it) && (only_moves || !it.is_bfloat()));
        let builder = Builder::new(self.body.insts.len(), call.result.ty.clone());
        let arguments = call.arguments.iter().zip(&call.params);
        let arguments =
            Vec::from_iter(arguments.map(|(it, param)| builder.value(it.clone(), &param.ty)));
        let Some(result) = fits.then(|| meaning(&arguments)).flatten() else {
            return unsupported(format!("this form of the intrinsic llvm.aarch64.{name}"));
        };
        let (steps, last) = builder.finish(result);
        steps.into_iter().for_each(|it| _ = self.emit(it));
        Ok(last)
    }
}
