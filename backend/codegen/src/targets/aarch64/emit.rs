//! AArch64's code sequences: frames, calls, atomics and long jumps.

use super::constants::{load_constant, load_word};
use super::fields::*;
use super::float::typed;
use super::instrs::{TABLE, sized};
use crate::machine::emitter::{AtomicAccess, Bank, Description, Emitter, ObjectFormat};
use crate::machine::format::{Field, SYMBOL, fixed, forms, named};
use crate::machine::frame::{Frame, Stage};
use crate::machine::registers::{floats, is_float};
use crate::machine::word::{Assembler, Purpose, Word, word};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::{Atomic, Ordering};
use object::elf;

/// The two registers that a linker's veneers may overwrite too.
const SECOND_SCRATCH: u8 = 16;
pub(super) const SCRATCH: u8 = 17;

static DESCRIPTION: Description = Description {
    general: Bank {
        temporaries: &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18],
        preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30],
        preserved_bytes: 8,
        loads: &[named(&TABLE, "LDRW"), named(&TABLE, "LDRX")],
        stores: &[named(&TABLE, "STRW"), named(&TABLE, "STRX")],
        dwarf_number: 0,
        dwarf_bytes: 8,
    },
    float: Bank {
        // From `v16` round to `v7`.
        temporaries: &floats::<24>(16, 1),
        preserved: &floats::<8>(8, 1),
        preserved_bytes: 8,
        loads: &[named(&TABLE, "FLDRS"), named(&TABLE, "FLDRD"), named(&TABLE, "FLDRQ")],
        stores: &[named(&TABLE, "FSTRS"), named(&TABLE, "FSTRD"), named(&TABLE, "FSTRQ")],
        dwarf_number: 64,
        dwarf_bytes: 8,
    },
    link: 30,
    zero: ZERO,
    stack_pointer: SP,
    frame_pointer: 29,
    scratch: SCRATCH,
    spare: SECOND_SCRATCH,
    callee: 9,
    arguments: [0, 1, 2],
    global_pointer: None,
    stack_align: 16,
    argument_area: 0,
    one_step_frame: 0,
    constant: named(&TABLE, "MOVi"),
    copy_word: [named(&TABLE, "LDRX"), named(&TABLE, "STRX")],
    copy_byte: [named(&TABLE, "LDRB"), named(&TABLE, "STRB")],
    save_implicit: &[named(&TABLE, "MRS")],
    restore_implicit: named(&TABLE, "MSR"),
    table_units: [4, 4, 1],
    table_uses_link: false,
    delay_filler: None,
    object: ObjectFormat {
        machine: elf::EM_AARCH64,
        flags: 0,
        absolute: elf::R_AARCH64_ABS64,
        relative: elf::R_AARCH64_PREL32,
        notes: &[],
        directives: "",
    },
};

/// The distance in bytes of `adr`, which is a whole number of words here.
const NEARBY: Field = target::<19>(5);

/// The size of an atomic access, as a power of two, and whether it acquires, or releases.
const BYTES: Field =
    Field::number(ANY.kind, 30).printed(|power, _| ["b", "h", "", ""][power as usize].into());
const ACQUIRES: Field = BYTES.at(15).printed(|does, _| ["", "a"][does as usize].into());
const RELEASES: Field = ACQUIRES.printed(|does, _| ["", "l"][does as usize].into());

forms! {
    FMOV (d: FD; n: FN) typed(0x1e20_4000, "fmov {d}, {n}");
    MOV_VECTOR (d: VD; n: VN.encoded(|n, _| (n as u32 & 31) * (1 << 11 | 1))) fixed(0x4ea0_1c00, "mov {d}.16b, {n}.16b");
    LDAR (t: RD; n: XN, size: BYTES) fixed(0x08df_fc00, "ldar{size} {t}, [{n}]").is(Load);
    STLR (; t: RD, n: XN, size: BYTES) fixed(0x089f_fc00, "stlr{size} {t}, [{n}]").is(Store);
    LDXR (t: RD; n: XN, size: BYTES, order: ACQUIRES) fixed(0x085f_7c00, "ld{order}xr{size} {t}, [{n}]").is(Load);
    STXR (failed: WM; t: RD, n: XN, size: BYTES, order: RELEASES) fixed(0x0800_7c00, "st{order}xr{size} {failed}, {t}, [{n}]").is(Store);
    DMB (;) fixed(0xd503_3bbf, "dmb ish").is(Store);
    DMB_LOADS (;) fixed(0xd503_39bf, "dmb ishld").is(Store);
    PUSH_FLOATS (; t: FD, u: FA, i: PAIR_OFFSET) fixed(0x6d80_03e0, "stp {t}, {u}, [sp, #{i}]!").is(Store);
    POP_FLOATS (t: FD, u: FA; i: PAIR_OFFSET) fixed(0x6cc0_03e0, "ldp {t}, {u}, [sp], #{i}").is(Load);
    MOV (d: RD; m: RM) sized(0x2a00_03e0, "mov {d}, {m}");
    ADD_TO_SP (d: XD; n: XN, m: XM) fixed(0x8b20_6000, "add {d}, {n}, {m}, uxtx");
    ADR (d: XD; to: NEARBY) fixed(0x1000_0000, "adr {d}, {to}");
    PUSH_PAIR (; t: XD, u: XA, i: PAIR_OFFSET) fixed(0xa980_03e0, "stp {t}, {u}, [sp, #{i}]!").is(Store);
    POP_PAIR (t: XD, u: XA; i: PAIR_OFFSET) fixed(0xa8c0_03e0, "ldp {t}, {u}, [sp], #{i}").is(Load);
    JUMP (; to: target::<26>(0)) fixed(0x1400_0000, "b {to}").is(Branch);
    CALL (; s: SYMBOL) fixed(0x9400_0000, "bl {s}").is(Branch).relocated(elf::R_AARCH64_CALL26);
    TAIL_CALL (; s: SYMBOL) fixed(0x1400_0000, "b {s}").is(Branch).relocated(elf::R_AARCH64_JUMP26);
    BLR (; n: XN) fixed(0xd63f_0000, "blr {n}").is(Branch);
    BR (; n: XN) fixed(0xd61f_0000, "br {n}").is(Branch);
    RET (;) fixed(0xd65f_03c0, "ret").is(Branch);
    BRK (;) fixed(0xd420_0020, "brk #1").is(Store);
}

macro_rules! row {
    ($name:literal) => {
        $crate::machine::format::Format::of(const {
            $crate::machine::format::named(&$crate::targets::aarch64::instrs::TABLE, $name)
        })
    };
}

pub(super) use row;

/// Either register may be the stack pointer.
pub(super) fn add_constant(out: &mut Assembler, to: u8, mut from: u8, value: i64) {
    if value.unsigned_abs() >= 1 << 24 {
        load_constant(out, SCRATCH, 64, value);
        return out.put(word!(&ADD_TO_SP, 64; to, from, SCRATCH));
    }
    let (high, low) = (value - value % 4096, value % 4096);
    if high != 0 {
        let between = if to == SP && low != 0 { SCRATCH } else { to };
        out.put(word!(row!("ADDi"), 64; between, from, high));
        from = between;
    }
    if low != 0 || from != to {
        out.put(word!(row!("ADDi"), 64; to, from, low));
    }
}

/// The saved registers, in pairs of one kind as far as they go.
fn saved_pairs(frame: &Frame) -> impl DoubleEndedIterator<Item = &[(u8, i64)]> {
    frame.saved.chunk_by(|a, b| is_float(a.0) == is_float(b.0)).flat_map(|kind| kind.chunks(2))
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

pub(super) struct Aarch64;

pub(super) static EMITTER: Aarch64 = Aarch64;

impl Emitter for Aarch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn copy(&self, out: &mut Assembler, to: u8, from: u8, width: u32) {
        let format = match is_float(to) {
            false => &MOV,
            true if width > 64 => &MOV_VECTOR,
            true => &FMOV,
        };
        out.put(word!(format, width; to, from));
    }

    fn add(&self, out: &mut Assembler, to: u8, from: u8, value: i64) {
        add_constant(out, to, from, value);
    }

    fn subtract(&self, out: &mut Assembler, register: u8, amount: u8) {
        out.put(word!(row!("SUB"), 64; register, register, amount));
    }

    fn round_down(&self, out: &mut Assembler, register: u8, align: u64) {
        out.put(word!(row!("ANDi"), 64; register, register, -(align as i64)));
    }

    fn open_frame(&self, out: &mut Assembler, frame: &Frame) {
        for pair in saved_pairs(frame) {
            let ((first, offset), step) = (pair[0], -frame.first_step);
            let either = |general, float| if is_float(first) { float } else { general };
            let word = match (offset, pair.get(1)) {
                (0, Some(&(second, _))) => {
                    word!(either(&PUSH_PAIR, &PUSH_FLOATS), 64; first, second, step)
                }
                (0, None) => {
                    word!(either(row!("STRXpre"), row!("FSTRDpre")), 64; SP, first, SP, step)
                }
                (_, Some(&(second, _))) => {
                    word!(either(row!("STP"), row!("FSTP")), 64; first, second, SP, offset)
                }
                (_, None) => word!(either(row!("STRX"), row!("FSTRD")), 64; first, SP, offset),
            };
            let purpose = if offset == 0 { Purpose::Frame(Stage::Opened) } else { Purpose::Own };
            out.put(Word { purpose, ..word });
        }
    }

    fn close_frame(&self, out: &mut Assembler, frame: &Frame) {
        for pair in saved_pairs(frame).rev() {
            let ((first, offset), step) = (pair[0], frame.first_step);
            let either = |general, float| if is_float(first) { float } else { general };
            out.put(match (offset, pair.get(1)) {
                (0, Some(&(second, _))) => {
                    word!(either(&POP_PAIR, &POP_FLOATS), 64; first, second, step)
                }
                (0, None) => {
                    word!(either(row!("LDRXpost"), row!("FLDRDpost")), 64; first, SP, SP, step)
                }
                (_, Some(&(second, _))) => {
                    word!(either(row!("LDP"), row!("FLDP")), 64; first, second, SP, offset)
                }
                (_, None) => word!(either(row!("LDRX"), row!("FLDRD")), 64; first, SP, offset),
            });
        }
    }

    fn atomic(&self, out: &mut Assembler, access: AtomicAccess, registers: &[u8]) {
        let AtomicAccess { kind, ordering, bytes } = access;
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

    fn fence(&self, out: &mut Assembler, ordering: Ordering) {
        out.put(word!(if ordering.releases() { &DMB } else { &DMB_LOADS }, 64;));
    }

    fn call(&self, out: &mut Assembler, symbol: Option<i64>, tail: bool) {
        out.put(match symbol {
            Some(symbol) => word!(if tail { &TAIL_CALL } else { &CALL }, 64; symbol),
            None => word!(if tail { &BR } else { &BLR }, 64; DESCRIPTION.callee),
        });
    }

    fn ret(&self, out: &mut Assembler) {
        out.put(word!(&RET, 64;));
    }

    fn trap(&self, out: &mut Assembler) {
        out.put(word!(&BRK, 64;));
    }

    fn jump(&self) -> Word {
        word!(&JUMP, 64;)
    }

    fn far_jump(&self, out: &mut Assembler, distance: i64) {
        out.put(word!(&ADR, 64; SECOND_SCRATCH, 0));
        load_word(out, SCRATCH, distance);
        out.put(word!(row!("ADDx"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH, SIGNED_WORD, 0));
        out.put(word!(&BR, 64; SCRATCH));
    }

    fn dispatch(&self, out: &mut Assembler, index: u8, size: u8) -> i64 {
        out.put(word!(&ADR, 64; SECOND_SCRATCH, 16));
        let load = [row!("LDRSBr"), row!("LDRSHr"), row!("LDRSWr")][usize::from(size)];
        let (left, shift) = (0, DESCRIPTION.table_units[usize::from(size)].ilog2());
        out.put(word!(load, 64; SCRATCH, SECOND_SCRATCH, index, size));
        out.put(word!(row!("ADDs"), 64; SCRATCH, SECOND_SCRATCH, SCRATCH, left, shift));
        out.put(word!(&BR, 64; SCRATCH));
        0
    }
}
