//! What the reader of llc's MIR must know of each target: its registers, its returns and calls, and what
//! it takes for true. Generic opcodes mean the same on all.
//!
//! Of the targets that we have no rows for, only generic MIR is read.

use super::syntax::{Bank, Home};
use crate::llvm::DataLayout;
use crate::mir::Isa;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Architecture {
    AArch64,
    Mips,
    RiscV,
    X86,
    AmdGpu,
}

use Architecture::*;

/// What all names of one register share: whether it is a float register, and its number.
pub(super) type Unit = (bool, u32);

#[derive(Clone, Copy)]
pub(super) struct Description {
    pub unit: Unit,
    pub width: u32,
    /// How many units it takes, from its own on.
    pub span: u32,
}

impl Description {
    pub fn units(self) -> impl Iterator<Item = Unit> {
        (0..self.span).map(move |it| (self.unit.0, self.unit.1 + it))
    }

    pub fn overlaps(self, other: Description) -> bool {
        self.units().any(|unit| other.units().any(|it| it == unit))
    }
}

const fn without_rows(name: &'static str, pointer_width: u32, max_int_align: u64) -> Isa {
    Isa {
        name,
        layout: DataLayout { big_endian: false, pointer_width, max_int_align },
        registers: &[],
        float_registers: &[],
        float_sizes: &[],
        arithmetic_sizes: &[],
        vector_sizes: &[],
        sizes: &[],
        instrs: &[],
        encode_selected: |_, _| None,
    }
}

static WITHOUT_ROWS: [Isa; 5] = [
    without_rows("riscv32", 32, 8),
    without_rows("riscv64", 64, 16),
    without_rows("i386", 32, 4),
    without_rows("x86_64", 64, 16),
    without_rows("amdgcn", 64, 8),
];

impl Isa {
    /// For the first part of a triple, if only that target's generic MIR can be read.
    pub fn without_rows(architecture: &str) -> Option<&'static Isa> {
        let name = match architecture {
            "x86" | "i486" | "i586" | "i686" => "i386",
            "amd64" | "x86-64" | "x86_64h" => "x86_64",
            other => other,
        };
        WITHOUT_ROWS.iter().find(|it| it.name == name)
    }

    pub fn has_rows(&self) -> bool {
        !self.instrs.is_empty()
    }

    pub(super) fn architecture(&self) -> Architecture {
        match self.name {
            "riscv32" | "riscv64" => RiscV,
            "i386" | "x86_64" => X86,
            "amdgcn" => AmdGpu,
            _ if self.layout.pointer_width == 64 => AArch64,
            _ => Mips,
        }
    }

    /// `None` for flags, control registers and all else that holds no plain value.
    pub(super) fn describe(&self, name: &str) -> Option<Description> {
        let (name, word) = (name.strip_prefix('$')?, self.layout.pointer_width);
        let (is_float, number, width) = match (self.architecture(), name) {
            (AArch64, _) => of_aarch64(name)?,
            (Mips, _) => of_mips(name, self.registers)?,
            (RiscV | X86, "sp") => (false, 32, word),
            (RiscV, _) => of_riscv(name, word)?,
            (X86, _) => of_x86(name)?,
            (AmdGpu, _) => return of_amdgpu(name),
        };
        Some(Description { unit: (is_float, number), width, span: 1 })
    }

    /// The width of a pointer into an address space other than 0, if it is a plain number.
    pub(super) fn pointer_width_in(&self, space: u32) -> Option<u32> {
        match (self.architecture(), space) {
            // The two that are left out are Windows's pointers of 32 bits.
            (AArch64, ..270 | 272..) | (AmdGpu, 1 | 4) => Some(64),
            (AmdGpu, 2 | 3 | 5 | 6) => Some(32),
            _ => None,
        }
    }
}

impl Architecture {
    /// The registers that the reader treats apart have one name on all targets.
    pub fn common_name(self, name: &str) -> &str {
        match (self, name) {
            (RiscV, "$x0") => "$zero",
            (RiscV, "$x1") => "$ra",
            (RiscV, "$x2") | (X86, "$rsp" | "$esp") => "$sp",
            // That is the low half of x86's stack pointer.
            (X86, "$sp") => "$sp of 16 bits",
            _ => name,
        }
    }

    /// Whether each bit of a true lane is set, and not only the lowest.
    pub fn fills_true_lanes(self) -> bool {
        !matches!(self, RiscV | AmdGpu)
    }

    /// For a target that has no rows. Its classes are for selected code, but for those of arguments.
    pub fn home(self, name: &str) -> Option<Home> {
        let width = || name.rsplit('_').next()?.parse().ok();
        Some(match (self, name) {
            (_, "_") | (RiscV, "gprb" | "fprb") | (X86, "gpr" | "vecr") => Home::Bank,
            (AmdGpu, "vgpr") => Home::Bank,
            (AmdGpu, "vcc") => Home::Class(1, Bank::General),
            (AmdGpu, "sgpr") => Home::Uniform(None),
            (AmdGpu, "vgpr_32") => Home::Class(32, Bank::Float),
            (AmdGpu, _) if name.starts_with("sgpr_") || name.starts_with("sreg_") => {
                Home::Uniform(Some(width()?))
            }
            _ => return None,
        })
    }
}

fn number(digits: &str, count: u32) -> Option<u32> {
    digits.parse().ok().filter(|it: &u32| *it < count && it.to_string() == digits)
}

/// Whether it is a float register, its number, and its width.
type Plain = (bool, u32, u32);

fn of_aarch64(name: &str) -> Option<Plain> {
    Some(match name.split_at_checked(1)? {
        ("f", "p") => (false, 29, 64),
        ("l", "r") => (false, 30, 64),
        ("s", "p") => (false, 31, 64),
        ("w", "zr") => (false, 32, 32),
        ("x", "zr") => (false, 32, 64),
        ("w", digits) => (false, number(digits, 31)?, 32),
        ("x", digits) => (false, number(digits, 29)?, 64),
        (letter, digits) => (true, number(digits, 32)?, 8 << "bhsdq".find(letter)?),
    })
}

/// A double may be a pair of singles, so each pair is one unit.
fn of_mips(name: &str, general: &[&str]) -> Option<Plain> {
    Some(match name.split_at_checked(1)? {
        ("f", digits) if digits != "p" => (true, number(digits, 32)? / 2, 32),
        ("d", digits) => match digits.strip_suffix("_64") {
            Some(digits) => (true, number(digits, 32)? / 2, 64),
            None => (true, number(digits, 16)?, 64),
        },
        _ => (false, general.iter().position(|it| *it == name)? as u32, 32),
    })
}

fn of_riscv(name: &str, word: u32) -> Option<Plain> {
    Some(match (name, name.split_at_checked(1)?) {
        ("zero", _) => (false, 0, word),
        ("ra", _) => (false, 1, word),
        (_, ("x", digits)) => (false, number(digits, 32).filter(|&it| it > 2)?, word),
        (_, ("f", rest)) => {
            let (digits, size) = rest.split_once('_')?;
            (
                true,
                number(digits, 32)?,
                16 << ["h", "f", "d", "q"].iter().position(|it| *it == size)?,
            )
        }
        _ => return None,
    })
}

fn of_x86(name: &str) -> Option<Plain> {
    const FIRST: [[&str; 4]; 6] = [
        ["al", "ax", "eax", "rax"],
        ["bl", "bx", "ebx", "rbx"],
        ["cl", "cx", "ecx", "rcx"],
        ["dl", "dx", "edx", "rdx"],
        ["sil", "si", "esi", "rsi"],
        ["dil", "di", "edi", "rdi"],
    ];
    let named = (0..).zip(FIRST).find_map(|(number, names)| {
        Some((false, number, 8 << names.iter().position(|it| *it == name)?))
    });
    let numbered =
        [("b", 8), ("w", 16), ("d", 32), ("", 64)].into_iter().find_map(|(end, width)| {
            let number = number(name.strip_prefix('r')?.strip_suffix(end)?, 16)?;
            (number >= 8).then_some((false, number, width))
        });
    let vector = [("xmm", 128), ("ymm", 256), ("zmm", 512)]
        .into_iter()
        .find_map(|(start, width)| Some((true, number(name.strip_prefix(start)?, 32)?, width)));
    named.or(numbered).or(vector)
}

/// `vgpr0_vgpr1` is two registers.
fn of_amdgpu(name: &str) -> Option<Description> {
    let is_vector = name.starts_with("vgpr");
    let one = |it: &str| number(it.strip_prefix(if is_vector { "vgpr" } else { "sgpr" })?, 1024);
    let numbers = name.split('_').map(one).collect::<Option<Vec<u32>>>()?;
    let span = numbers.len() as u32;
    (span <= 32 && numbers.windows(2).all(|it| it[1] == it[0] + 1)).then_some(Description {
        unit: (is_vector, numbers[0]),
        width: 32 * span,
        span,
    })
}
