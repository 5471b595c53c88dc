//! Holds a function that is built for no floating-point unit, as a kernel's is, to using none.

use super::Result;
use crate::{Defect, Toolchain};
use lockstep_ir::llvm::Function;
use object::{Architecture, File, Object, ObjectSection, ObjectSymbol, Symbol};

/// MIPS's major opcodes `cop1`, `cop1x`, `lwc1`, `ldc1`, `swc1` and `sdc1`.
const OF_COPROCESSOR: [u32; 6] = [0x11, 0x13, 0x31, 0x35, 0x39, 0x3d];

pub fn check(
    file: &File,
    symbol: &Symbol,
    function: &Function,
    toolchain: &Toolchain,
) -> Result<Option<Defect>> {
    let is_aarch64 = file.architecture() == Architecture::Aarch64;
    let has_unit = match is_aarch64 {
        true => toolchain.feature(function, "fp-armv8") != Some(false),
        false => {
            toolchain.feature(function, "soft-float") != Some(true)
                && function.signature.markers.get("use-soft-float") != Some("true")
        }
    };
    let Some(index) = symbol.section_index().filter(|_| !has_unit) else { return Ok(None) };
    let section = file.section_by_index(index)?;
    let code = section.data_range(symbol.address(), symbol.size())?.unwrap_or_default();
    let is_little = is_aarch64 || file.is_little_endian();
    let decode = if is_little { u32::from_le_bytes } else { u32::from_be_bytes };
    let uses_unit = |word: &u32| match is_aarch64 {
        // Both the operations and the accesses of SIMD and floats have bits 26 and 27.
        true => word >> 26 & 3 == 3,
        false => OF_COPROCESSOR.contains(&(word >> 26)),
    };
    let found = code.as_chunks().0.iter().copied().map(decode).find(uses_unit);
    Ok(found.map(|word| {
        let subject = format!("an instruction of @{}", function.symbol.name);
        Defect::new(subject, "none for floats or vectors", format!("{word:#010x}"))
    }))
}
