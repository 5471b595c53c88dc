//! AArch64, little-endian, with the AAPCS64 calling convention.

mod accesses;
mod atomics;
mod compare;
mod constants;
mod convention;
mod emit;
mod features;
mod legality;
mod reuse;
mod shuffles;
mod vectors;

use super::Target;
use crate::rules::Family;
use std::sync::OnceLock;

pub(crate) static TARGET: Target = Target {
    name: "aarch64",
    aliases: &["arm64"],
    family: &FAMILY,
    triple: "aarch64-unknown-linux-gnu",
    given_triple: None,
    data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    instruction_set: &lockstep_isa::aarch64::SET,
    canonicalizes: true,
    convention: &convention::CONVENTION,
    clauses: legality::CLAUSES,
    legality: OnceLock::new(),
    features: &features::FEATURES,
    emitter: &emit::EMITTER,
};

/// Only another compiler's code is checked for it.
pub(crate) static BIG: Target = Target {
    name: "aarch64_be",
    aliases: &[],
    triple: "aarch64_be-unknown-linux-gnu",
    data_layout: "E-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    instruction_set: &lockstep_isa::aarch64::BIG,
    legality: OnceLock::new(),
    ..TARGET
};

pub(crate) static FAMILY: Family = Family {
    name: "aarch64",
    isa: &lockstep_isa::aarch64::SET.isa,
    natives: &[
        compare::STEP,
        accesses::PAIR,
        accesses::MOVE_BASE,
        accesses::SHARE_BASE,
        reuse::MERGE_COMPARE,
        reuse::TEST_RESULT,
        shuffles::BY_PATTERN,
        shuffles::LENGTHEN,
        shuffles::BY_INSERTION,
        shuffles::BY_TABLE,
    ],
};
