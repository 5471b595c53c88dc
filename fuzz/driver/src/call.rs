//! One call of a function, on arguments that the user wrote.

use crate::{Case, Compilation, InputError, Inputs, Oracles, Report, Source};
use lockstep_codegen::Target;
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::{pack, unpack};
use lockstep_ir::llvm::{FuncId, Param};

pub struct Call<'a> {
    source: &'a Source,
    name: &'a str,
    function: FuncId,
    /// A number for each scalar among the parameters.
    arguments: &'a [String],
}

impl<'a> Call<'a> {
    pub fn new(
        source: &'a Source,
        name: &'a str,
        arguments: &'a [String],
    ) -> Result<Call<'a>, InputError> {
        Ok(Call { source, name, function: source.definition(name)?, arguments })
    }

    /// Compiles for `target` and makes the call. The run is missing if there is no code to call.
    pub fn run(
        &self,
        compilation: Compilation<'_>,
        target: &'static Target,
    ) -> Result<(Report, Option<Run>), InputError> {
        let values = self.values(target)?;
        let machine_functions = self.source.machine_functions(target.isa())?;
        let case = Case {
            function: Some(self.name),
            ..compilation.case(self.source, target, &machine_functions)
        };
        let (report, run) = Oracles::emulation(Inputs::NONE).call(&case, self.function, &values);
        Ok((report.in_file(&self.source.name), run))
    }

    fn values(&self, target: &Target) -> Result<Vec<Bits>, InputError> {
        let (name, layout) = (self.name, target.layout());
        let signature = &self.source.module.functions[self.function].signature;
        let wanted =
            signature.params.iter().map(|param| param.ty.leaf_count()).fold(0, u64::saturating_add);
        if wanted != self.arguments.len() as u64 {
            let (noun, given) =
                (if wanted == 1 { "argument" } else { "arguments" }, self.arguments.len());
            return Err(InputError::usage(format!("@{name} takes {wanted} {noun}, not {given}")));
        }
        let mut texts = self.arguments.iter();
        let value = |param: &Param| {
            let mut parts = Vec::new();
            for ((_, ty), text) in layout.leaves(&param.ty).into_iter().zip(&mut texts) {
                let unfit =
                    || InputError::usage(format!("`{text}` is not a number that fits {ty}"));
                let leaf = Bits::parse(layout.width(ty).clamp(1, lockstep_ir::MAX_WIDTH), text);
                parts.extend(unpack(ty, &leaf.ok_or_else(unfit)?, layout));
            }
            Ok(pack(&param.ty, &mut parts.into_iter(), layout))
        };
        signature.params.iter().map(value).collect()
    }
}
