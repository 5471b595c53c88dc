//! AArch64's jumps, calls and returns, and the instructions that protect them.

use super::fields::*;
use crate::field::SYMBOL;
use crate::row::{Row, fixed, rows};
use lockstep_ir::mir::Authentication::{self, *};
use lockstep_ir::mir::Behaviour::{Branch, Store};
use lockstep_ir::mir::Register::{self, General, ProgramCounter};
use lockstep_ir::mir::{Cpu, Expr, Signal, Transfer};
use object::elf::{R_AARCH64_CALL26, R_AARCH64_JUMP26, R_AARCH64_TLSDESC_CALL};

const LINK: Register = General(30);

pub(super) const ROWS: &[Row] = rows! { cpu;
    "B" (; to: target::<26>(0)) fixed(0x1400_0000, "b {to}").is(Branch) => cpu.transfer(Transfer::Jump, to);
    "Btail" (; s: SYMBOL) fixed(0x1400_0000, "b {s}").is(Branch).relocated(R_AARCH64_JUMP26) => cpu.transfer(Transfer::Jump, s);
    "BR" (; n: XN) fixed(0xd61f_0000, "br {n}").is(Branch) => cpu.transfer(Transfer::Jump, n);
    "BL" (; s: SYMBOL) fixed(0x9400_0000, "bl {s}").is(Branch).relocated(R_AARCH64_CALL26) => call(cpu, s);
    "BLR" (; n: XN) fixed(0xd63f_0000, "blr {n}").is(Branch) => call(cpu, n);
    "BLRdesc" (; _s: SYMBOL) fixed(0xd63f_0020, ".tlsdesccall {s}\n\tblr x1").is(Branch).relocated(R_AARCH64_TLSDESC_CALL) => call(cpu, cpu.read(General(1)));
    "RET" (;) fixed(0xd65f_03c0, "ret").is(Branch) => cpu.transfer(Transfer::Return, cpu.read(LINK));
    "BRK" (; _i: HALF) fixed(0xd420_0000, "brk #{i}").is(Store) => cpu.signal(Signal::Trap);
    "NOP" (;) fixed(0xd503_201f, "nop") => ();
    "BTIc" (;) fixed(0xd503_245f, "bti c") => cpu.signal(Signal::CallPad);
    "BTIj" (;) fixed(0xd503_249f, "bti j") => cpu.signal(Signal::JumpPad);
    "PACIASP" (;) fixed(0xd503_233f, "paciasp") => { cpu.signal(Signal::CallPad); protect(cpu, SignA) };
    "PACIBSP" (;) fixed(0xd503_237f, "pacibsp") => { cpu.signal(Signal::CallPad); protect(cpu, SignB) };
    "AUTIASP" (;) fixed(0xd503_23bf, "autiasp") => protect(cpu, AuthenticateA);
    "AUTIBSP" (;) fixed(0xd503_23ff, "autibsp") => protect(cpu, AuthenticateB);
};

pub(super) const FOREIGN: &[Row] = rows! { cpu;
    "BLnear" (; to: target::<26>(0)) fixed(0x9400_0000, "bl {to}").is(Branch) => call(cpu, to);
    "RETr" (; n: XN) fixed(0xd65f_0000, "ret {n}").is(Branch) => cpu.transfer(Transfer::Return, n);
    "BTIjc" (;) fixed(0xd503_24df, "bti jc") => { cpu.signal(Signal::CallPad); cpu.signal(Signal::JumpPad) };
};

fn call<'a>(cpu: &Cpu<'a>, target: Expr<'a>) {
    cpu.write(LINK, cpu.read(ProgramCounter) + 4);
    cpu.transfer(Transfer::Call, target);
}

fn protect(cpu: &Cpu<'_>, how: Authentication) {
    cpu.write(LINK, cpu.authenticate(how, cpu.read(LINK), cpu.read(General(SP))));
}
