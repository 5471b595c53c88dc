//! A target with one instruction of each kind that MIR text treats differently.

use lockstep_ir::llvm::DataLayout;
use lockstep_ir::mir::OperandKind::{Block, Imm, Named, Reg};
use lockstep_ir::mir::Width::{Fixed, Size};
use lockstep_ir::mir::{Behaviour, Instr, Isa};

pub const LAYOUT: DataLayout =
    DataLayout { big_endian: false, pointer_width: 64, max_int_align: 16 };

const ADD: Instr = Instr {
    name: "ADDi",
    defs: &[Reg(Size)],
    operands: &[Reg(Size), Imm(Size, |_, value| value.ult(4096))],
    behaviour: Behaviour::Pure,
    commutative: false,
    is_split: false,
    immediate_form: None,
    lanes: None,
    first: 0,
    semantics: |cpu| cpu.define(cpu.operand(0) + cpu.operand(1)),
    row: &(),
};

static INSTRS: [Instr; 3] = [
    ADD,
    Instr {
        name: "LDRB",
        first: 1,
        operands: &[Reg(Fixed(64))],
        behaviour: Behaviour::Load,
        semantics: |cpu| cpu.define(cpu.load(cpu.operand(0), 1, 1).resize(cpu.size())),
        ..ADD
    },
    Instr {
        name: "Bcc",
        first: 2,
        defs: &[],
        operands: &[Named(&["eq", "ne"]), Reg(Size), Block, Block],
        behaviour: Behaviour::Branch,
        semantics: |cpu| cpu.branch_if(cpu.operand(1).equals(0) ^ cpu.operand(0).bit(0)),
        ..ADD
    },
];

pub static ISA: Isa = Isa {
    encode_selected: |_, _| None,
    name: "toy",
    float_registers: &["f0", "f1"],
    float_sizes: &[32, 64],
    arithmetic_sizes: &[],
    vector_sizes: &[],
    layout: LAYOUT,
    registers: &["r0", "r1", "r2", "r3"],
    sizes: &[32, 64],
    instrs: &INSTRS,
};
