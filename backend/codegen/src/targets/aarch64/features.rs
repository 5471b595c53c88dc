//! The processors and features of LLVM 14 to 22, by what each means for our Armv8.0-A code.

use crate::requests::{Features, Requests};
use std::sync::OnceLock;

pub(super) static FEATURES: Features = Features {
    processors: "\
        a64fx ampere1 ampere1a ampere1b ampere1c apple-a10 apple-a11 apple-a12 apple-a13 \
        apple-a14 apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 apple-a7 apple-a8 apple-a9 \
        apple-latest apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 apple-s10 apple-s4 apple-s5 \
        apple-s6 apple-s7 apple-s8 apple-s9 c1-nano c1-premium c1-pro c1-ultra carmel cobalt-100 \
        cortex-a320 cortex-a34 cortex-a35 cortex-a510 cortex-a520 cortex-a520ae cortex-a53 \
        cortex-a55 cortex-a57 cortex-a65 cortex-a65ae cortex-a710 cortex-a715 cortex-a72 \
        cortex-a720 cortex-a720ae cortex-a725 cortex-a73 cortex-a75 cortex-a76 cortex-a76ae \
        cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-r82 cortex-r82ae cortex-x1 \
        cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925 cyclone exynos-m3 exynos-m4 \
        exynos-m5 falkor fujitsu-monaka gb10 generic grace kryo neoverse-512tvb neoverse-e1 \
        neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 neoverse-v3ae \
        olympus oryon-1 saphira thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 \
        thunderxt88 tsv110",
    // With `outline-atomics` and `lse` other code uses other sequences, which the ABI makes
    // interoperate with ours.
    optional: "\
        CONTEXTIDREL2 a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae \
        a73 a75 a76 a77 a78 a78ae a78c addr-lsl-fast addr-lsl-slow-14 aes aggressive-fma \
        aggressive-interleaving all alternate-sextload-cvt-f32-pattern altnzcv alu-lsl-fast am \
        ampere1 ampere1a ampere1b ampere1c amvs apple-a10 apple-a11 apple-a12 apple-a13 \
        apple-a14 apple-a15 apple-a16 apple-a17 apple-a7 apple-a7-sysreg apple-m4 apple-m5 \
        arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur b16b16 \
        balance-fp-ops bf16 brbe bti btie c1-nano c1-premium c1-pro c1-ultra carmel ccdp ccidx \
        ccpp chk clrbhb cmh cmp-bcc-fusion cmpbr complxnum cortex-a725 cortex-r82 cortex-r82ae \
        cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 cpa crc crypto cssc \
        custom-cheap-as-move d128 disable-fast-inc-vl disable-latency-sched-heuristic \
        disable-maximize-scalable-bandwidth disable-unpredicated-ld-st-lower dit dotprod ecv \
        el2vmsa el3 enable-select-opt ete exynos-cheap-as-move exynosm3 exynosm4 f16f32dot \
        f16f32mm f16mm f32mm f64mm f8f16mm f8f32mm falkor faminmax fgt flagm fmv fp16fml fp8 \
        fp8dot2 fp8dot4 fp8fma fpac fprcvt fptoint fujitsu-monaka fullfp16 fuse-address \
        fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes fuse-arith-logic fuse-crypto-eor \
        fuse-csel fuse-cset fuse-literals gcie gcs hbc hcx i8mm ite jsconv kryo ldapr lor ls64 \
        lscp lse lse128 lse2 lsfe lsl-fast lsui lut max-interleave-factor-4 mec mops mops-go \
        mpam mpamv2 mte mtetc neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 \
        neoversev1 neoversev2 neoversev3 neoversev3AE nmi no-bti-at-return-twice \
        no-neg-immediates no-sve-fp-ld1r no-zcz-fp no-zcz-fpr64 nv occmo olympus oryon-1 \
        outline-atomics pan pan-rwv pauth pauth-lr pcdphint perfmon poe2 pops \
        predictable-select-expensive predres prfm-slc-target rand ras rasv2 rcpc rcpc-immo rcpc3 \
        rdm rme saphira sb sel2 sha2 sha3 slow-misaligned-128store slow-paired-128 \
        slow-strqro-store sm4 sme sme-b16b16 sme-f16f16 sme-f64 sme-f64f64 sme-f8f16 sme-f8f32 \
        sme-fa64 sme-i16i64 sme-i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3 spe \
        spe-eef specres2 specrestrict ssbs ssbs2 ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 \
        ssve-fp8dot4 ssve-fp8fma store-pair-suppress streaming-sve sve sve-aes sve-aes2 \
        sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 sve-sm4 sve2 sve2-aes \
        sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 tev the thunderx thunderx2t99 \
        thunderx3t110 thunderxt81 thunderxt83 thunderxt88 tlb-rmi tlbid tlbiw tme tracev8.4 trbe \
        tsv110 uaops use-experimental-zeroing-pseudos use-fixed-over-scalable-if-equal-cost \
        use-postra-scheduler use-reciprocal-square-root use-scalar-inc-vl use-wzr-to-vec-move \
        v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8a v8r v9.1a v9.2a v9.3a v9.4a \
        v9.5a v9.6a v9.7a v9a vh wfxt xs zcm zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 \
        zcz zcz-fp zcz-fp-workaround zcz-fpr128 zcz-gp zcz-gpr32 zcz-gpr64",
    needed: "fp-armv8 neon",
    lacking: "\
        call-saved-x10 call-saved-x11 call-saved-x12 call-saved-x13 call-saved-x14 \
        call-saved-x15 call-saved-x18 call-saved-x8 call-saved-x9 disable-ldp disable-stp \
        execute-only force-32bit-jump-tables harden-sls-blr \
        harden-sls-nocomdat harden-sls-retbr ldp-aligned-only stp-aligned-only tagged-globals \
        tpidr-el1 tpidr-el2 tpidr-el3 tpidrro-el0",
    older: "",
    honour,
    abi: "aapcs",
    has_branch_protection: true,
    kept_by_android: 1 << 18,
    sets: OnceLock::new(),
};

fn honour(requests: &mut Requests, name: &str, is_on: bool) -> bool {
    let register = match name {
        "strict-align" => {
            requests.strict_align = is_on;
            return true;
        }
        "fix-cortex-a53-835769" => {
            requests.avoids_errata = is_on;
            return true;
        }
        "reserve-lr-for-ra" => Some(30),
        _ => name.strip_prefix("reserve-x").and_then(|number| number.parse().ok()),
    };
    let Some(register @ (1..=7 | 9..=15 | 18 | 20..=28 | 30)) = register else { return false };
    requests.reserved |= u32::from(is_on) << register;
    true
}
