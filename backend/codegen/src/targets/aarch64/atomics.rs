//! Atomic accesses, as Arm's C/C++ Atomics ABI maps them for Armv8.0-A. Code that follows it can
//! share memory with any other compiler's.

use super::emit::{JUMP, SCRATCH, SECOND_SCRATCH, row};
use super::fields::*;
use crate::machine::emitter::AtomicAccess;
use crate::machine::format::{Field, fixed, forms};
use crate::machine::word::{Assembler, word};
use lockstep_ir::mir::Behaviour::{Load, Store};
use lockstep_ir::{Atomic, Ordering};

/// The size of an atomic access, as a power of two, and whether it acquires, or releases.
const BYTES: Field =
    Field::number(ANY.kind, 30).printed(|power, _| ["b", "h", "", ""][power as usize].into());
const ACQUIRES: Field = BYTES.at(15).printed(|does, _| ["", "a"][does as usize].into());
const RELEASES: Field = ACQUIRES.printed(|does, _| ["", "l"][does as usize].into());

forms! {
    LDAR (t: RD; n: XN, size: BYTES) fixed(0x08df_fc00, "ldar{size} {t}, [{n}]").is(Load);
    STLR (; t: RD, n: XN, size: BYTES) fixed(0x089f_fc00, "stlr{size} {t}, [{n}]").is(Store);
    LDXR (t: RD; n: XN, size: BYTES, order: ACQUIRES) fixed(0x085f_7c00, "ld{order}xr{size} {t}, [{n}]").is(Load);
    STXR (failed: WM; t: RD, n: XN, size: BYTES, order: RELEASES) fixed(0x0800_7c00, "st{order}xr{size} {failed}, {t}, [{n}]").is(Store);
    LDXP (t: XD, u: XA; n: XN, order: ACQUIRES) fixed(0xc87f_0000, "ld{order}xp {t}, {u}, [{n}]").is(Load);
    STXP (failed: WM; t: XD, u: XA, n: XN, order: RELEASES) fixed(0xc820_0000, "st{order}xp {failed}, {t}, {u}, [{n}]").is(Store);
}

pub(super) fn access(out: &mut Assembler, access: AtomicAccess, registers: &[u8]) {
    let AtomicAccess { kind, ordering, bytes } = access;
    if bytes == 16 {
        return pair(out, kind, ordering, registers);
    }
    let (size, power) = (32.max(8 * bytes), bytes.ilog2());
    let loads = [row!("LDRB"), row!("LDRH"), row!("LDRW"), row!("LDRX")];
    let stores = [row!("STRB"), row!("STRH"), row!("STRW"), row!("STRX")];
    out.put(match (kind, registers) {
        (Atomic::Load, &[to, address]) if ordering.acquires() => {
            word!(&LDAR, size; to, address, power)
        }
        (Atomic::Load, &[to, address]) => word!(loads[power as usize], size; to, address),
        (_, &[address, from]) if ordering.releases() => {
            word!(&STLR, size; from, address, power)
        }
        (_, &[address, from]) => word!(stores[power as usize], size; from, address),
        _ => {
            let registers = registers.try_into().expect("it has a result and three operands");
            return compare_exchange(out, size, power, ordering, registers);
        }
    });
}

/// The loop gives up as soon as the value differs, and tries again if the store is refused.
fn compare_exchange(
    out: &mut Assembler,
    size: u32,
    power: u32,
    ordering: Ordering,
    registers: [u8; 4],
) {
    let ([old, address, expected, new], not_zero) = (registers, 1);
    out.put(word!(&LDXR, size; old, address, power, ordering.acquires()));
    out.put(word!(row!("EOR"), size; SCRATCH, old, expected));
    out.put(word!(row!("CBcc"), size; not_zero, SCRATCH, 12));
    out.put(word!(&STXR, size; SCRATCH, new, address, power, ordering.releases()));
    out.put(word!(row!("CBcc"), 32; not_zero, SCRATCH, -16));
}

/// Two words were only read as one if the store that follows succeeds. So a load stores too, and so
/// does a compare that fails: what was read.
fn pair(out: &mut Assembler, kind: Atomic, ordering: Ordering, registers: &[u8]) {
    let (start, not_zero) = (out.words.len(), 1);
    let load = |low, high, address| word!(&LDXP, 64; low, high, address, ordering.acquires());
    let store = |out: &mut Assembler, low: u8, high: u8, address: u8| {
        out.put(word!(&STXP, 64; SCRATCH, low, high, address, ordering.releases()));
        let back = -4 * (out.words.len() - start) as i64;
        out.put(word!(row!("CBcc"), 32; not_zero, SCRATCH, back));
    };
    match (kind, registers) {
        (Atomic::Load, &[low, high, address]) => {
            out.put(load(low, high, address));
            store(out, low, high, address);
        }
        (_, &[address, low, high]) => {
            out.put(load(ZERO, SCRATCH, address));
            store(out, low, high, address);
        }
        _ => {
            let [low, high, address, expected_low, expected_high, new_low, new_high] =
                registers.try_into().expect("it has an address and three pairs");
            out.put(load(low, high, address));
            out.put(word!(row!("EOR"), 64; SECOND_SCRATCH, low, expected_low));
            out.put(word!(row!("EOR"), 64; SCRATCH, high, expected_high));
            out.put(word!(row!("ORR"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH));
            out.put(word!(row!("CBcc"), 64; not_zero, SCRATCH, 16));
            store(out, new_low, new_high, address);
            out.put(word!(&JUMP, 64; 12));
            store(out, low, high, address);
        }
    }
}
