//! The target for which llc's MIR is read.

use lockstep_codegen::Target;
use lockstep_ir::mir::Isa;

/// With these, pointers are not as wide as the architecture's name says.
const OTHER_POINTERS: [&str; 4] = ["ilp32", "x32", "abin32", "abi64"];

/// MIR spells out its calling convention, so the system does not matter.
pub(crate) fn isa_of_mir(triple: &str) -> Option<&'static Isa> {
    let (architecture, system) = triple.split_once('-').unwrap_or((triple, ""));
    let own = Target::named(if architecture == "arm64e" { "arm64" } else { architecture });
    let isa = own.map(Target::isa).or(Isa::without_rows(architecture));
    isa.filter(|_| !OTHER_POINTERS.iter().any(|it| system.contains(it)))
}
