//! Atomic accesses, as Arm's C/C++ Atomics ABI maps them for Armv8.0-A. Code that follows it can
//! share memory with any other compiler's.

use super::emit::{SCRATCH, SECOND_SCRATCH, row};
use crate::machine::emitter::AtomicAccess;
use crate::machine::word::{Assembler, word};
use lockstep_ir::{Atomic, Ordering};
use lockstep_isa::Row;
use lockstep_isa::aarch64::ZERO;

/// For accesses of 1, 2, 4 and 8 bytes: the plain rows, and then those that acquire or release.
type Accesses = [[&'static Row; 4]; 2];

static LOADS: Accesses = [
    [row!("LDRB"), row!("LDRH"), row!("LDRW"), row!("LDRX")],
    [row!("LDARB"), row!("LDARH"), row!("LDARW"), row!("LDARX")],
];
static STORES: Accesses = [
    [row!("STRB"), row!("STRH"), row!("STRW"), row!("STRX")],
    [row!("STLRB"), row!("STLRH"), row!("STLRW"), row!("STLRX")],
];
static EXCLUSIVE_LOADS: Accesses = [
    [row!("LDXRB"), row!("LDXRH"), row!("LDXRW"), row!("LDXRX")],
    [row!("LDAXRB"), row!("LDAXRH"), row!("LDAXRW"), row!("LDAXRX")],
];
static EXCLUSIVE_STORES: Accesses = [
    [row!("STXRB"), row!("STXRH"), row!("STXRW"), row!("STXRX")],
    [row!("STLXRB"), row!("STLXRH"), row!("STLXRW"), row!("STLXRX")],
];

fn pick(rows: &Accesses, is_ordered: bool, bytes: u32) -> &'static Row {
    rows[usize::from(is_ordered)][bytes.ilog2() as usize]
}

pub(super) fn access(out: &mut Assembler, access: AtomicAccess, registers: &[u8]) {
    let AtomicAccess { kind, ordering, bytes } = access;
    if bytes == 16 {
        return pair(out, kind, ordering, registers);
    }
    let size = 32.max(8 * bytes);
    out.put(match (kind, registers) {
        (Atomic::Load, &[to, address]) => {
            word!(pick(&LOADS, planted!("acquire-dropped", false, ordering.acquires()), bytes), size; to, address)
        }
        (_, &[address, from]) => {
            word!(pick(&STORES, ordering.releases(), bytes), size; from, address)
        }
        _ => {
            let registers = registers.try_into().expect("it has a result and three operands");
            return compare_exchange(out, size, bytes, ordering, registers);
        }
    });
}

/// The loop gives up as soon as the value differs, and tries again if the store is refused.
fn compare_exchange(
    out: &mut Assembler,
    size: u32,
    bytes: u32,
    ordering: Ordering,
    registers: [u8; 4],
) {
    let ([old, address, expected, new], not_zero) = (registers, 1);
    out.put(word!(pick(&EXCLUSIVE_LOADS, ordering.acquires(), bytes), size; old, address));
    out.put(word!(row!("EOR"), size; SCRATCH, old, expected));
    out.put(word!(row!("CBcc"), size; not_zero, SCRATCH, 12));
    let store =
        pick(&EXCLUSIVE_STORES, planted!("release-dropped", false, ordering.releases()), bytes);
    out.put(word!(store, size; SCRATCH, new, address));
    out.put(word!(row!("CBcc"), 32; not_zero, SCRATCH, -16));
}

/// Two words were only read as one if the store that follows succeeds. So a load stores too, and so
/// does a compare that fails: what was read.
fn pair(out: &mut Assembler, kind: Atomic, ordering: Ordering, registers: &[u8]) {
    let (start, not_zero) = (out.words.len(), 1);
    let load = if ordering.acquires() { row!("LDAXP") } else { row!("LDXP") };
    let store = if ordering.releases() { row!("STLXP") } else { row!("STXP") };
    let load = |low, high, address| word!(load, 64; low, high, address);
    let store = |out: &mut Assembler, low: u8, high: u8, address: u8| {
        out.put(word!(store, 64; SCRATCH, low, high, address));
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
            out.put(word!(row!("B"), 64; 12));
            store(out, low, high, address);
        }
    }
}
