//! Chooses the processor and the variant of the convention, from the object's header and from what
//! its compiler was asked for.

use crate::convention::{Architecture, aapcs64, o32};
use crate::{LoadError, Toolchain};
use lockstep_ir::llvm::{Function, Module};
use object::{File, FileFlags, Object, ObjectSection, elf};

/// The processors and the features that bring no instruction beyond Armv8.0 or MIPS32r2.
#[rustfmt::skip]
const BASELINE_PROCESSORS: [&str; 10] = [
    "generic", "cortex-a35", "cortex-a53", "cortex-a57", "cortex-a72", "cortex-a73", "mips1",
    "mips2", "mips32", "mips32r2",
];
#[rustfmt::skip]
const BASELINE_FEATURES: [&str; 16] = [
    "v8a", "neon", "fp-armv8", "crc", "aes", "sha2", "outline-atomics", "strict-align", "fmv",
    "mips32", "mips32r2", "fpxx", "nooddspreg", "noabicalls", "xgot", "long-calls",
];

/// The values of `fp_abi` in `.MIPS.abiflags` for registers of 64 bits.
const FP_64: [u8; 2] = [6, 7];

pub struct Processor {
    pub architecture: &'static Architecture,
    pub addressing: Addressing,
    /// Whether the emulator has every instruction that the compiler was allowed, so that one which
    /// it lacks is a fault.
    pub is_complete: bool,
}

/// How code finds its data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// At addresses that the linker fixes.
    #[default]
    Fixed,
    /// So too, and `$gp` is the same all through the program: MIPS without `abicalls`.
    FixedGlobalPointer,
    PositionIndependent,
}

pub fn choose(file: &File, module: &Module, toolchain: &Toolchain) -> Result<Processor, LoadError> {
    let FileFlags::Elf { os_abi, abi_version, e_flags } = file.flags() else {
        return Err(LoadError::Invalid("it is not an ELF file".into()));
    };
    let systems = [elf::ELFOSABI_NONE, elf::ELFOSABI_GNU, elf::ELFOSABI_FREEBSD];
    // Version 1 is that of MIPS code which is not position-independent.
    if !systems.contains(&os_abi) || abi_version > 1 {
        return Err(LoadError::Unmodelled(format!("the system ABI {}.{abi_version}", os_abi.0)));
    }
    let functions = Vec::from_iter(module.functions.values().filter(|it| it.body.is_some()));
    let is_complete = functions.iter().all(|function| {
        let is_had = |it: &str| {
            let name = it.trim_start_matches('+');
            it.starts_with('-') || name.starts_with("reserve-") || BASELINE_FEATURES.contains(&name)
        };
        toolchain.cpu(function).is_none_or(|cpu| BASELINE_PROCESSORS.contains(&cpu))
            && toolchain.features(function).all(is_had)
    });
    if file.architecture() != object::Architecture::Aarch64 {
        let processor = mips(file, e_flags.0, &functions, toolchain)?;
        return Ok(Processor { is_complete: is_complete && processor.is_complete, ..processor });
    }
    if e_flags.0 != 0 {
        return Err(unknown_flags(e_flags.0));
    }
    let is_fixed = toolchain.is_llc() && toolchain.option("relocation-model") != Some("pic");
    Ok(Processor {
        architecture: if is_complete { &aapcs64::ARMV8 } else { &aapcs64::NEWEST },
        addressing: if is_fixed { Addressing::Fixed } else { Addressing::PositionIndependent },
        is_complete,
    })
}

fn unknown_flags(flags: u32) -> LoadError {
    LoadError::Unmodelled(format!("the header flag {flags:#x}"))
}

fn mips(
    file: &File,
    flags: u32,
    functions: &[&Function],
    toolchain: &Toolchain,
) -> Result<Processor, LoadError> {
    const LEVEL: u32 = 0xf000_0000;
    const RELEASE_6: u32 = 0x9000_0000;
    const COMPRESSED: u32 = 0x0600_0000;
    /// It says that a 64-bit processor runs o32.
    const MODE_32: u32 = 0x100;
    let has = |flag: elf::FileFlags| flags & flag.0 != 0;
    // The first only tells of the assembler.
    let known = [
        elf::EF_MIPS_NOREORDER,
        elf::EF_MIPS_PIC,
        elf::EF_MIPS_CPIC,
        elf::EF_MIPS_FP64,
        elf::EF_MIPS_NAN2008,
        elf::EF_MIPS_ABI_O32,
    ];
    match known.iter().fold(flags & !LEVEL & !MODE_32, |left, flag| left & !flag.0) {
        0 => {}
        left if left & COMPRESSED != 0 => {
            return Err(LoadError::Unmodelled("microMIPS or MIPS16 code".into()));
        }
        left => return Err(unknown_flags(left)),
    }
    let abi = file.section_by_name(".MIPS.abiflags").and_then(|it| it.data().ok()?.get(7).copied());
    let is_wide = has(elf::EF_MIPS_FP64) || abi.is_some_and(|it| FP_64.contains(&it));
    // An object has one header, but llc compiles each function for what that asks for.
    let variant = |function: Option<&Function>| {
        let asks = |name| function.and_then(|it| toolchain.feature(it, name));
        let cpu = function.and_then(|it| toolchain.cpu(it));
        let by_cpu = cpu.map(|it| it.ends_with("r6") || matches!(it, "i6400" | "i6500"));
        let is_r6 = asks("mips32r6").filter(|&it| it).or(by_cpu);
        let nan2008 = asks("nan2008").unwrap_or(has(elf::EF_MIPS_NAN2008));
        match (nan2008, asks("fp64").unwrap_or(is_wide)) {
            _ if is_r6.unwrap_or(flags & LEVEL >= RELEASE_6) => &o32::RELEASE_6,
            (true, true) => &o32::RELEASE_5_WIDE,
            (true, false) => &o32::RELEASE_5,
            (false, true) => &o32::RELEASE_2_WIDE,
            (false, false) => &o32::RELEASE_2,
        }
    };
    let mut variants = functions.iter().filter(|_| toolchain.is_llc()).map(|it| variant(Some(it)));
    let architecture = variants.next().unwrap_or_else(|| variant(None));
    if variants.any(|other| !std::ptr::eq(other, architecture)) {
        return Err(LoadError::Unmodelled("an object with code for different processors".into()));
    }
    let is_bare = |function: &&Function| toolchain.feature(function, "noabicalls") == Some(true);
    let addressing = match (has(elf::EF_MIPS_PIC), has(elf::EF_MIPS_CPIC)) {
        (true, _) => Addressing::PositionIndependent,
        _ if toolchain.option("relocation-model") == Some("pic") => Addressing::PositionIndependent,
        (false, true) if !functions.iter().any(is_bare) => Addressing::Fixed,
        (false, _) => Addressing::FixedGlobalPointer,
    };
    Ok(Processor {
        architecture,
        addressing,
        is_complete: std::ptr::eq(architecture, &o32::RELEASE_2),
    })
}
