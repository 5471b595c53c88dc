//! What a linker does with each section. A type or a flag that is not listed here is a gap.

use super::{LoadError, Result};
use lockstep_ir::llvm::Module;
use object::elf::{self, SectionFlags, SectionType};
use object::{ObjectSection, Section};

const LOADED: [SectionType; 7] = [
    elf::SHT_PROGBITS,
    elf::SHT_NOBITS,
    elf::SHT_NOTE,
    elf::SHT_INIT_ARRAY,
    elf::SHT_FINI_ARRAY,
    elf::SHT_MIPS_REGINFO,
    SHT_MIPS_ABIFLAGS,
];
const SHT_MIPS_ABIFLAGS: SectionType = SectionType(0x7000_002a);

/// These are for the linker and for tools, and are in no program's memory.
const NOT_LOADED: [SectionType; 13] = [
    elf::SHT_PROGBITS,
    elf::SHT_NOBITS,
    elf::SHT_NOTE,
    elf::SHT_SYMTAB,
    elf::SHT_SYMTAB_SHNDX,
    elf::SHT_STRTAB,
    elf::SHT_REL,
    elf::SHT_RELA,
    elf::SHT_CREL,
    elf::SHT_GROUP,
    elf::SHT_GNU_ATTRIBUTES,
    elf::SHT_AARCH64_ATTRIBUTES,
    elf::SHT_MIPS_DWARF,
];
/// So are LLVM's own: profiles, maps of blocks, and lists of symbols whose addresses matter.
const OF_LLVM: std::ops::RangeInclusive<u32> = 0x6fff_4c00..=0x6fff_4c0f;

const MODELLED_FLAGS: [SectionFlags; 8] = [
    elf::SHF_ALLOC,
    elf::SHF_WRITE,
    elf::SHF_EXECINSTR,
    elf::SHF_TLS,
    elf::SHF_MERGE,
    elf::SHF_GROUP,
    elf::SHF_EXCLUDE,
    elf::SHF_GNU_RETAIN,
];
/// They decide only where a section goes.
const HARMLESS_FLAGS: [SectionFlags; 4] =
    [elf::SHF_STRINGS, elf::SHF_LINK_ORDER, elf::SHF_MIPS_GPREL, elf::SHF_MIPS_NOSTRIP];

/// The C library runs these by itself, and no part of a module stands for them.
const RUN_AT_START: [&str; 3] = [".init", ".fini", ".preinit_array"];

/// A section that is in the program's memory.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub address: u64,
    pub is_code: bool,
    /// Whether the dynamic loader can write to it, and whether the program then can.
    pub is_relocatable: bool,
    pub is_writable: bool,
    pub is_thread_local: bool,
    pub is_mergeable: bool,
    /// Whether a linker keeps it though nothing uses it.
    pub is_retained: bool,
    pub align: u64,
    /// Whether it must lie within reach of `$gp`.
    pub is_small: bool,
}

/// `None` for a section that no run can reach. The address is left to the caller.
pub fn classify(section: &Section, module: &Module) -> Result<Option<Loaded>> {
    let (object::SectionFlags::Elf { sh_type, sh_flags }, name) =
        (section.flags(), section.name()?)
    else {
        return Err(LoadError::Invalid("it is not an ELF file".into()));
    };
    let unmodelled = |what: &str| Err(LoadError::Unmodelled(format!("{what} `{name}`")));
    let has = |flag| sh_flags.contains(flag);
    let is_asked_for = || {
        let variables = module.variables.values().map(|it| &it.symbol);
        let mut symbols = variables.chain(module.functions.values().map(|it| &it.symbol));
        symbols.any(|it| it.section.as_deref() == Some(name))
    };
    let is_run = RUN_AT_START.contains(&name) || sh_type == elf::SHT_PREINIT_ARRAY;
    if is_run && !is_asked_for() {
        return unmodelled("the start-up code in the section");
    }
    if name == ".note.GNU-stack" && has(elf::SHF_EXECINSTR) {
        return unmodelled("the executable stack of the section");
    }
    let is_known = match has(elf::SHF_ALLOC) {
        true => LOADED.contains(&sh_type) || is_run,
        false => NOT_LOADED.contains(&sh_type) || OF_LLVM.contains(&sh_type.0),
    };
    if !is_known {
        return unmodelled(&format!("the type {:#x} of the section", sh_type.0));
    }
    if !has(elf::SHF_ALLOC) || has(elf::SHF_EXCLUDE) {
        return Ok(None);
    }
    let known = MODELLED_FLAGS.iter().chain(&HARMLESS_FLAGS);
    let unknown = known.fold(sh_flags.0, |left, flag| left & !flag.0);
    if unknown != 0 {
        return unmodelled(&format!("the flag {unknown:#x} of the section"));
    }
    if has(elf::SHF_EXECINSTR) && (has(elf::SHF_WRITE) || has(elf::SHF_TLS)) {
        return unmodelled("code that can be written, in the section");
    }
    // A linker gathers sections by name, and will not mix these two sorts.
    let is_for_threads = [".tdata", ".tbss"].iter().any(|it| name.starts_with(it));
    if has(elf::SHF_TLS) != is_for_threads && !is_asked_for() {
        return unmodelled("a thread-local flag that is at odds with the name of the section");
    }
    let is_sealed = [".data.rel.ro", ".bss.rel.ro"].iter().any(|it| name.starts_with(it));
    Ok(Some(Loaded {
        address: 0,
        is_code: has(elf::SHF_EXECINSTR),
        is_relocatable: has(elf::SHF_WRITE),
        is_writable: has(elf::SHF_WRITE) && !is_sealed,
        is_thread_local: has(elf::SHF_TLS),
        is_mergeable: has(elf::SHF_MERGE),
        is_retained: has(elf::SHF_GNU_RETAIN),
        align: section.align().max(1),
        is_small: has(elf::SHF_MIPS_GPREL)
            || [".sdata", ".sbss"].iter().any(|it| name.starts_with(it)),
    }))
}
