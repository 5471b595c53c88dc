//! Chooses the processor and the variant of the convention, from the object's header and from what
//! its compiler was asked for.

use crate::abi::{AAPCS64, Abi, O32, O32_FP64};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Armv8,
    /// With any extensions.
    LaterArm,
    /// With `fp64`, each float register has 64 bits.
    Mips32r2 {
        fp64: bool,
    },
    /// From here on, NaNs are those of IEEE 754-2008.
    Mips32r5 {
        fp64: bool,
    },
    Mips32r6,
}

impl Processor {
    pub fn abi(self) -> &'static Abi {
        match self {
            Processor::Armv8 | Processor::LaterArm => &AAPCS64,
            Processor::Mips32r2 { fp64: false } | Processor::Mips32r5 { fp64: false } => &O32,
            Processor::Mips32r2 { .. } | Processor::Mips32r5 { .. } | Processor::Mips32r6 => {
                &O32_FP64
            }
        }
    }

    pub(crate) fn is_arm(self) -> bool {
        matches!(self, Processor::Armv8 | Processor::LaterArm)
    }

    /// An instruction that traps: `brk` or `break`.
    pub fn trap(self) -> u32 {
        if self.is_arm() { 0xd420_0000 } else { 0x0000_000d }
    }
}

/// What an object's code expects to run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub processor: Processor,
    pub addressing: Addressing,
    /// Whether the compiler was allowed no instruction beyond Armv8.0 or MIPS32r2, so that any
    /// other is a fault.
    pub is_baseline: bool,
    /// Where the linker puts it.
    pub arrangement: Arrangement,
}

/// One of the linker's two layouts, which together hide no wrong address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    First,
    Second,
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

impl Platform {
    pub fn of(file: &File, module: &Module, toolchain: &Toolchain) -> Result<Platform, LoadError> {
        let FileFlags::Elf { os_abi, abi_version, e_flags } = file.flags() else {
            return Err(LoadError::Invalid("it is not an ELF file".into()));
        };
        let systems = [elf::ELFOSABI_NONE, elf::ELFOSABI_GNU, elf::ELFOSABI_FREEBSD];
        // Version 1 is that of MIPS code which is not position-independent.
        if !systems.contains(&os_abi) || abi_version > 1 {
            return Err(LoadError::Unmodelled(format!(
                "the system ABI {}.{abi_version}",
                os_abi.0
            )));
        }
        let functions = Vec::from_iter(module.functions.values().filter(|it| it.body.is_some()));
        let is_baseline = functions.iter().all(|function| {
            let is_had = |it: &str| {
                let name = it.trim_start_matches('+');
                it.starts_with('-')
                    || name.starts_with("reserve-")
                    || BASELINE_FEATURES.contains(&name)
            };
            toolchain.cpu(function).is_none_or(|cpu| BASELINE_PROCESSORS.contains(&cpu))
                && toolchain.features(function).all(is_had)
        });
        if file.architecture() != object::Architecture::Aarch64 {
            let platform = mips(file, e_flags.0, &functions, toolchain)?;
            return Ok(Platform { is_baseline: is_baseline && platform.is_baseline, ..platform });
        }
        if e_flags.0 != 0 {
            return Err(unknown_flags(e_flags.0));
        }
        let is_fixed = toolchain.is_llc() && toolchain.option("relocation-model") != Some("pic");
        Ok(Platform {
            processor: if is_baseline { Processor::Armv8 } else { Processor::LaterArm },
            addressing: if is_fixed { Addressing::Fixed } else { Addressing::PositionIndependent },
            is_baseline,
            arrangement: Arrangement::First,
        })
    }
}

fn unknown_flags(flags: u32) -> LoadError {
    LoadError::Unmodelled(format!("the header flag {flags:#x}"))
}

fn mips(
    file: &File,
    flags: u32,
    functions: &[&Function],
    toolchain: &Toolchain,
) -> Result<Platform, LoadError> {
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
            _ if is_r6.unwrap_or(flags & LEVEL >= RELEASE_6) => Processor::Mips32r6,
            (true, fp64) => Processor::Mips32r5 { fp64 },
            (false, fp64) => Processor::Mips32r2 { fp64 },
        }
    };
    let mut variants = functions.iter().filter(|_| toolchain.is_llc()).map(|it| variant(Some(it)));
    let processor = variants.next().unwrap_or_else(|| variant(None));
    if variants.any(|other| other != processor) {
        return Err(LoadError::Unmodelled("an object with code for different processors".into()));
    }
    let is_bare = |function: &&Function| toolchain.feature(function, "noabicalls") == Some(true);
    let addressing = match (has(elf::EF_MIPS_PIC), has(elf::EF_MIPS_CPIC)) {
        (true, _) => Addressing::PositionIndependent,
        _ if toolchain.option("relocation-model") == Some("pic") => Addressing::PositionIndependent,
        (false, true) if !functions.iter().any(is_bare) => Addressing::Fixed,
        (false, _) => Addressing::FixedGlobalPointer,
    };
    Ok(Platform {
        processor,
        addressing,
        is_baseline: processor == Processor::Mips32r2 { fp64: false },
        arrangement: Arrangement::First,
    })
}
