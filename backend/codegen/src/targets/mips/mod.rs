//! MIPS32 release 2, in both byte orders, with the o32 calling convention.

mod constants;
mod convention;
mod emit;
mod features;
mod legality;
mod products;

use super::Target;
use crate::rules::Family;
use std::sync::OnceLock;

pub(crate) static FAMILY: Family = Family {
    name: "mips",
    isa: &lockstep_isa::mips::BIG.isa,
    natives: &[products::SHARE_DIVISION, products::LOW_HALF, products::KEEP_SUM],
};

pub(crate) static BIG: Target = Target {
    name: "mips",
    aliases: &["mipseb", "mipsisa32r2"],
    family: &FAMILY,
    triple: "mips-unknown-linux-gnu",
    given_triple: None,
    data_layout: "E-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
    instruction_set: &lockstep_isa::mips::BIG,
    canonicalizes: true,
    convention: &convention::BIG,
    clauses: legality::CLAUSES,
    legality: OnceLock::new(),
    features: &features::FEATURES,
    emitter: &emit::EMITTER,
};

pub(crate) static LITTLE: Target = Target {
    name: "mipsel",
    aliases: &["mipsisa32r2el"],
    triple: "mipsel-unknown-linux-gnu",
    data_layout: "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
    instruction_set: &lockstep_isa::mips::LITTLE,
    convention: &convention::LITTLE,
    legality: OnceLock::new(),
    ..BIG
};
