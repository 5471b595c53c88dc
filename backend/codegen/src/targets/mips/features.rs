//! The processors and features of LLVM 14 to 22, by what each means for our code: release 2, with
//! abicalls, FPXX and the legacy NaN encoding. Release 6 took away instructions that we use.

use crate::requests::Features;
use std::sync::OnceLock;

pub(super) static FEATURES: Features = Features {
    processors: "generic mips32r2 mips32r3 mips32r5 mips64r2 mips64r3 mips64r5 octeon octeon+ p5600",
    // We never use `abs.fmt`, `madd.fmt` or an odd float register, no access is misaligned, and
    // every call goes through a register. FPXX code is right with 32-bit float registers too.
    optional: "\
        abs2008 cnmips cnmipsp crc dsp dspr2 dspr3 eva fpxx ginv long-calls mips32r3 mips32r5 \
        mips3d mips64r2 mips64r3 mips64r5 mt nomadd4 nooddspreg p5600 strict-align sym32 \
        use-tcc-in-div virt",
    needed: "mips32r2",
    lacking: "\
        fp64 gp64 micromips mips16 mips32r6 mips64r6 msa nan2008 noabicalls ptr64 single-float \
        soft-float use-compact-branches use-indirect-jump-hazard vfpu xgot",
    older: "mips1 mips2 mips3 mips32 mips3_32 mips3_32r2 mips4 mips4_32 mips4_32r2 mips5 mips5_32r2 mips64",
    honour: |_, _, _| false,
    abi: "o32",
    has_branch_protection: false,
    kept_by_android: 0,
    sets: OnceLock::new(),
};
