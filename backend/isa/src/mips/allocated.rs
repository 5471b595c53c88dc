//! The instructions of MIPS32 that only occur once registers are allocated: moves, the parts of
//! pseudo-instructions, atomics, calls, and those that the linker completes.

use super::fields::*;
use super::float::typed;
use crate::meaning::EXCLUSIVE;
use crate::row::{Row, by_size, fixed, join, row_count, rows};
use lockstep_ir::mir::Behaviour::{Branch, Load, Store};
use lockstep_ir::mir::Register::{General, Implicit, ProgramCounter, ThreadPointer};
use lockstep_ir::mir::{Cpu, Expr, Signal, Transfer};
use object::elf::*;

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[MOVES, MEMORY, CONTROL, RELOCATED];

const MOVES: &[Row] = rows! { cpu;
    "NOP" (;) fixed(0, "nop") => ();
    "MOVE" (d: RD; s: RS) fixed(0x0000_0025, "move {d}, {s}") => s;
    "FMOVE" (d: FD; s: FS) typed(6, "mov.{s|d} {d}, {s}") => s;
    "LUI" (t: RT; i: UNSIGNED) fixed(0x3c00_0000, "lui {t}, {i}") => i << 16;
    "MTHI" (out: HILO; s: RS) fixed(0x0000_0011, "mthi {s}") => s.above(cpu.read(Implicit(64)).resize(32));
    "MTLO" (out: HILO; s: RS, old: HILO) fixed(0x0000_0013, "mtlo {s}") => old.extract(32, 32).above(s);
    "MTHC1" (d: DOUBLE.at(11); t: RT, old: DOUBLE.tied(0)) fixed(0x44e0_0000, "mthc1 {t}, {d}") => t.above(old.resize(32));
    "RDHWR" (t: RT;) fixed(0x7c00_e83b, "rdhwr {t}, $29") => cpu.read(ThreadPointer);
};

const MEMORY: &[Row] = rows! { cpu;
    "LWL" (t: RT; s: RS, i: SIGNED, old: RT.tied(0)) fixed(0x8800_0000, "lwl {t}, {i}({s})").is(Load) => load_part(cpu, End::Left, s + i, old);
    "LWR" (t: RT; s: RS, i: SIGNED, old: RT.tied(0)) fixed(0x9800_0000, "lwr {t}, {i}({s})").is(Load) => load_part(cpu, End::Right, s + i, old);
    "SWL" (; t: RT, s: RS, i: SIGNED) fixed(0xa800_0000, "swl {t}, {i}({s})").is(Store) => store_part(cpu, End::Left, s + i, t);
    "SWR" (; t: RT, s: RS, i: SIGNED) fixed(0xb800_0000, "swr {t}, {i}({s})").is(Store) => store_part(cpu, End::Right, s + i, t);
    "LL" (t: RT; s: RS) fixed(0xc000_0000, "ll {t}, 0({s})").is(Load) => cpu.load_atomic(s, 4, EXCLUSIVE);
    "SC" (stored: RT; t: RT.tied(0), s: RS) fixed(0xe000_0000, "sc {t}, 0({s})").is(Store) => cpu.store_atomic(s, t, EXCLUSIVE).resize(32);
    "SYNC" (;) fixed(0x0000_000f, "sync").is(Store) => cpu.signal(Signal::Barrier);
};

const CONTROL: &[Row] = rows! { cpu;
    "B" (; to: TARGET) fixed(0x1000_0000, "b {to}").is(Branch) => cpu.transfer(Transfer::Jump, to);
    "JR" (; s: RS) fixed(0x0000_0008, "jr {s}").is(Branch) => cpu.transfer(Transfer::Jump, s);
    "BAL" (; to: TARGET) fixed(0x0411_0000, "bal {to}").is(Branch) => cpu.write(General(RA), call(cpu, to));
    "JALR" (link: LINK; s: RS) fixed(0x0000_f809, "jalr {s}").is(Branch) => call(cpu, s);
    "BREAK" (;) fixed(0x0000_000d, "break").is(Store) => cpu.signal(Signal::Trap);
};

/// But for `hi` and `lo`, the symbol stands for the distance from `$gp` to its entry in the global
/// offset table.
const RELOCATED: &[Row] = rows! { cpu;
    "LUIhi" (t: RT; x: SYMBOL) fixed(0x3c00_0000, "lui {t}, %hi({x})").relocated(R_MIPS_HI16) => x - low(x);
    "ADDIUlo" (t: RT; s: RS, x: SYMBOL) fixed(0x2400_0000, "addiu {t}, {s}, %lo({x})").relocated(R_MIPS_LO16) => s + low(x);
    "FLOADlo" (t: FT; s: RS, x: SYMBOL) by_size([0xc400_0000, 0xd400_0000], "l{w|d}c1 {t}, %lo({x})({s})").is(Load).relocated(R_MIPS_LO16) => cpu.load(s + low(x), cpu.size() / 8, cpu.size() / 8);
    "LWgot" (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %got({x})({s})").relocated(R_MIPS_GOT16) => cpu.load(s + low(x), 4, 4);
    "LWcall" (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %call16({x})({s})").relocated(R_MIPS_CALL16) => cpu.load(s + low(x), 4, 4);
    "LWie" (t: RT; s: RS, x: SYMBOL) fixed(0x8c00_0000, "lw {t}, %gottprel({x})({s})").relocated(R_MIPS_TLS_GOTTPREL) => cpu.load(s + low(x), 4, 4);
    "ADDIUgd" (t: RT; s: RS, x: SYMBOL) fixed(0x2400_0000, "addiu {t}, {s}, %tlsgd({x})").relocated(R_MIPS_TLS_GD) => s + low(x);
};

pub(super) fn low(value: Expr<'_>) -> Expr<'_> {
    value.resize(16).resize_signed(32)
}

/// Gives the return address, which is past the delay slot.
pub(super) fn call<'a>(cpu: &Cpu<'a>, target: Expr<'a>) -> Expr<'a> {
    cpu.transfer(Transfer::Call, target);
    cpu.read(ProgramCounter) + 8
}

/// The byte of an unaligned word that an address names: the most significant, or the least.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Left,
    Right,
}

/// For each byte of the word, from `end` on: its lowest bit in the register, whether it lies in the
/// same aligned word as `start`, and its address. One that does not is given `start` for an address,
/// so that no byte is touched that the hardware leaves alone.
fn part<'a>(cpu: &Cpu<'a>, end: End, start: Expr<'a>) -> [(u32, Expr<'a>, Expr<'a>); 4] {
    let ascends = cpu.is_big_endian() == (end == End::Left);
    [0, 1, 2, 3].map(|index: u32| {
        let address = if ascends { start + u64::from(index) } else { start - u64::from(index) };
        let is_inside = (address ^ start).ult(4);
        let low = 8 * if end == End::Left { 3 - index } else { index };
        (low, is_inside, is_inside.choose(address, start))
    })
}

pub(super) fn load_part<'a>(cpu: &Cpu<'a>, end: End, start: Expr<'a>, old: Expr<'a>) -> Expr<'a> {
    part(cpu, end, start).into_iter().fold(old, |word, (low, is_inside, address)| {
        let byte = cpu.load(address, 1, 1).resize(32) << u64::from(low);
        is_inside.choose(word & !(0xff << low) | byte, word)
    })
}

pub(super) fn store_part<'a>(cpu: &Cpu<'a>, end: End, start: Expr<'a>, value: Expr<'a>) {
    let bytes = part(cpu, end, start);
    let first = value.extract(bytes[0].0, 8);
    for (low, is_inside, address) in bytes {
        cpu.store(address, is_inside.choose(value.extract(low, 8), first), 1);
    }
}
