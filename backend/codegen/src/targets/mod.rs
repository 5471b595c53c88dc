//! The targets. Each is one folder and one record; no shared pass asks which it serves.

use lockstep_ir::llvm::DataLayout;

pub struct Target {
    name: &'static str,
    triple: &'static str,
    layout: DataLayout,
}

static AARCH64: Target = Target {
    name: "aarch64",
    triple: "aarch64-unknown-linux-gnu",
    layout: DataLayout { big_endian: false, pointer_width: 64, max_int_align: 16 },
};
static MIPS: Target = Target {
    name: "mips",
    triple: "mips-unknown-linux-gnu",
    layout: DataLayout { big_endian: true, pointer_width: 32, max_int_align: 8 },
};
static MIPSEL: Target = Target {
    name: "mipsel",
    triple: "mipsel-unknown-linux-gnu",
    layout: DataLayout { big_endian: false, pointer_width: 32, max_int_align: 8 },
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
        self.layout
    }
}
