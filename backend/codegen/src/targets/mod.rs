//! The targets. Each is one folder and one record; no shared pass asks which it serves.

mod aarch64;
mod meaning;
mod mips;

use crate::machine::emitter::Emitter;
use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::Isa;

pub struct Target {
    name: &'static str,
    triple: &'static str,
    isa: &'static Isa,
    pub(crate) emitter: &'static dyn Emitter,
}

static AARCH64: Target = Target {
    name: "aarch64",
    triple: "aarch64-unknown-linux-gnu",
    isa: &aarch64::instrs::ISA,
    emitter: &aarch64::emit::EMITTER,
};
static MIPS: Target = Target {
    name: "mips",
    triple: "mips-unknown-linux-gnu",
    isa: &mips::instrs::BIG,
    emitter: &mips::emit::EMITTER,
};
static MIPSEL: Target = Target {
    name: "mipsel",
    triple: "mipsel-unknown-linux-gnu",
    isa: &mips::instrs::LITTLE,
    emitter: &mips::emit::EMITTER,
};

impl Target {
    pub fn all() -> [&'static Target; 3] {
        [&AARCH64, &MIPS, &MIPSEL]
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn triple(&self) -> &'static str {
        self.triple
    }

    pub fn layout(&self) -> DataLayout {
        self.isa.layout
    }

    pub fn isa(&self) -> &'static Isa {
        self.isa
    }
}
