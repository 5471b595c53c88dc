//! Unicorn's `ldsmax` and `ldsmin` ignore the sign of what is narrower than 64 bits, so QEMU runs
//! those. A small program there executes one word at a time, on two registers and one cell of memory.

use super::model::{DATA, State};
use crate::support::{assemble, target};
use lockstep_ir::mir::Register::General;
use lockstep_isa::{Instruction, aarch64};
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// Reads a record of the word, `x0`, `x1` and the cell that `x2` points to, and writes it back.
const PROGRAM: &str = r#"
    .section .stepper, "awx"
    .globl _start
_start:
    ldr x19, =record
    mov x0, #0; mov x1, x19; mov x2, #32; mov x8, #63; svc #0
    cmp x0, #32; b.ne done
    ldr w9, [x19]; adr x10, slot; str w9, [x10]
    dc cvau, x10; dsb ish; ic ivau, x10; dsb ish; isb
    ldp x0, x1, [x19, #8]; add x2, x19, #24
slot:
    nop
    str x0, [x19, #8]
    mov x0, #1; mov x1, x19; mov x2, #32; mov x8, #64; svc #0
    b _start
done:
    mov x0, #0; mov x8, #93; svc #0
    .data
    .balign 4096
record:
    .zero 32
"#;

pub struct Qemu {
    child: Child,
    _folder: TempDir,
}

impl Qemu {
    pub fn start() -> Qemu {
        let folder = tempfile::tempdir().unwrap();
        let [object, program] = ["stepper.o", "stepper"].map(|name| folder.path().join(name));
        std::fs::write(&object, assemble(target("aarch64"), PROGRAM)).unwrap();
        let linked = Command::new("ld.lld-22").arg(&object).arg("-o").arg(&program).status();
        assert!(linked.expect("ld.lld-22 is missing; run ci/setup").success());
        let mut command = Command::new("qemu-aarch64");
        command.args(["-cpu", "max"]).arg(&program).stdin(Stdio::piped()).stdout(Stdio::piped());
        Qemu {
            child: command.spawn().expect("qemu-aarch64 is missing; run ci/setup"),
            _folder: folder,
        }
    }

    pub fn is_needed(sample: &Instruction) -> bool {
        matches!(sample.row.name, "LDSMAX" | "LDSMIN") && sample.operands.size < 64
    }

    /// The state after `sample`, whose first fields are a result, an operand and an address.
    pub fn run(&mut self, sample: &Instruction, before: &State) -> State {
        let register = |index: usize| General(sample.operands.values[index] as u8);
        let value = |index| {
            if register(index) == General(aarch64::ZERO) {
                0
            } else {
                before[register(index)] as u64
            }
        };
        let mut staged = *sample;
        staged.operands.values[..3].copy_from_slice(&[0, 1, 2]);
        let mut after = before.clone();
        let cell = &mut after.memory[(value(2) - DATA) as usize..][..8];
        let mut record = [staged.encode().into(), value(0), value(1), 0].map(u64::to_le_bytes);
        record[3].copy_from_slice(cell);
        self.child.stdin.as_mut().unwrap().write_all(record.as_flattened()).unwrap();
        self.child.stdout.as_mut().unwrap().read_exact(record.as_flattened_mut()).unwrap();
        cell.copy_from_slice(&record[3]);
        after[register(0)] = u64::from_le_bytes(record[1]).into();
        after
    }
}

impl Drop for Qemu {
    /// Waiting closes the program's input, at the end of which it exits.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}
