//! The type and flags of a section: what its contents need, and what its name implies to linkers
//! and assemblers. A name that belongs to the linker, or to a table of ours, is refused.

use lockstep_ir::Unsupported;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Type {
    Bits,
    /// It takes no room in the file.
    Zeros,
    Note,
    Constructors,
    Destructors,
    EarlyConstructors,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub ty: Type,
    pub is_writable: bool,
    pub is_code: bool,
    pub is_thread_local: bool,
    /// Whether the linker keeps it though nothing refers to it.
    pub is_retained: bool,
    /// It holds constants of this size, of which the linker keeps one of each.
    pub entry_size: Option<u64>,
}

impl Kind {
    pub const READ_ONLY: Kind = Kind {
        ty: Type::Bits,
        is_writable: false,
        is_code: false,
        is_thread_local: false,
        is_retained: false,
        entry_size: None,
    };
    pub const TEXT: Kind = Kind { is_code: true, ..Kind::READ_ONLY };
    pub const DATA: Kind = Kind { is_writable: true, ..Kind::READ_ONLY };
    pub const ZEROS: Kind = Kind { ty: Type::Zeros, ..Kind::DATA };
    pub const THREAD_DATA: Kind = Kind { is_thread_local: true, ..Kind::DATA };
    pub const THREAD_ZEROS: Kind = Kind { is_thread_local: true, ..Kind::ZEROS };
    pub const NOTE: Kind = Kind { ty: Type::Note, ..Kind::READ_ONLY };
    pub const CONSTRUCTORS: Kind = Kind { ty: Type::Constructors, ..Kind::DATA };
    pub const DESTRUCTORS: Kind = Kind { ty: Type::Destructors, ..Kind::DATA };

    /// For a section that holds what both do.
    pub fn with(self, other: Kind) -> Kind {
        Kind {
            ty: if self.ty == Type::Zeros { other.ty } else { self.ty },
            is_writable: self.is_writable || other.is_writable,
            is_code: self.is_code || other.is_code,
            ..self
        }
    }
}

/// Each name stands for those that go on after a dot too.
#[rustfmt::skip]
const IMPLIED: &[(&[&str], Kind)] = &[
    (&[".text", ".init", ".fini"], Kind::TEXT),
    (&[".rodata", ".rodata1"], Kind::READ_ONLY),
    (&[".data", ".data1"], Kind::DATA),
    (&[".bss", ".sbss", ".gnu.linkonce.b", ".gnu.linkonce.sb", ".llvm.linkonce.b", ".llvm.linkonce.sb"], Kind::ZEROS),
    (&[".tdata", ".gnu.linkonce.td", ".llvm.linkonce.td"], Kind::THREAD_DATA),
    (&[".tbss", ".gnu.linkonce.tb", ".llvm.linkonce.tb"], Kind::THREAD_ZEROS),
    (&[".init_array"], Kind::CONSTRUCTORS),
    (&[".fini_array"], Kind::DESTRUCTORS),
    (&[".preinit_array"], Kind { ty: Type::EarlyConstructors, ..Kind::DATA }),
];

#[rustfmt::skip]
const REFUSED: &[&str] = &[
    // The structure of an object, and what a linker makes.
    ".group", ".rel", ".rela", ".relr", ".crel", ".shstrtab", ".strtab", ".symtab", ".symtab_shndx",
    ".dynamic", ".dynstr", ".dynsym", ".got", ".gnu.hash", ".gnu.version", ".gnu.version_d",
    ".gnu.version_r", ".hash", ".plt",
    // Tables that a linker reads.
    ".eh_frame", ".eh_frame_hdr", ".sframe", ".note.GNU-stack", ".note.GNU-split-stack",
    ".note.GNU-no-split-stack", ".gnu.attributes", ".ARM.attributes", ".MIPS", ".reginfo",
    // LLVM gives these types of their own, or keeps them out of memory.
    ".deplibs", ".linker-options", ".llvm.offloading", ".llvm.lto", ".llvm.call-graph-profile",
    ".llvm_addrsig", ".llvmbc", ".llvmcmd",
];

fn is_among(name: &str, stems: &[&str]) -> bool {
    let is_stem =
        |stem| name.strip_prefix(stem).is_some_and(|it| it.is_empty() || it.starts_with('.'));
    stems.iter().any(|&stem| is_stem(stem))
}

pub(super) fn implied_by(name: &str) -> Option<Kind> {
    let listed = IMPLIED.iter().find(|(stems, _)| is_among(name, stems)).map(|&(_, kind)| kind);
    // Only the whole of these two names is special.
    let is_whole = !name.starts_with(".init.") && !name.starts_with(".fini.");
    listed.filter(|_| is_whole).or(name.starts_with(".note").then_some(Kind::NOTE))
}

/// The kind of the section `name` that `symbol` asked for, whose contents need `own`.
pub(super) fn named(
    name: &str,
    symbol: &str,
    own: Kind,
    is_zero: bool,
) -> Result<Kind, Unsupported> {
    let refuse =
        |what: &str| Err(Unsupported::new(format!("{what}the section {name:?} (@{symbol})")));
    if is_among(name, REFUSED) || name.contains(['\0', '\n']) {
        return refuse("");
    }
    match implied_by(name) {
        None => Ok(own),
        Some(implied) if implied.is_thread_local != own.is_thread_local => {
            refuse(if own.is_thread_local {
                "a thread-local variable in "
            } else {
                "what is not thread-local in "
            })
        }
        Some(Kind { ty: Type::Zeros, .. }) if !is_zero => refuse("what is not zero in "),
        Some(implied) => Ok(Kind { ty: implied.ty, ..implied.with(own) }),
    }
}
