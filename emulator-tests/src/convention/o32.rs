//! MIPS's o32 convention. The arguments lie as in one struct, whose first four words are passed in
//! registers and still have their room on the stack.

use super::{Architecture, Assignment, Passing, Results, Slot};
use lockstep_ir::llvm::{DataLayout, Param, Signature};
use smallvec::SmallVec;
use unicorn_engine::RegisterMIPS::*;
use unicorn_engine::{Arch, Mode, RegisterMIPS};

pub static MIPS: Architecture = Architecture {
    arch: Arch::MIPS,
    mode: Mode::MIPS32,
    elf: object::Architecture::Mips,
    relocate: crate::loader::mips::relocate,
    presets: &[],
    traps: &[18, 22],
    stub: 0x0000_000d,
    // `lwl` and `lwr`.
    reads_part_of_word: |word| matches!(word >> 26, 0x22 | 0x26),
    needs_short_blocks: true,
    program_counter: PC as i32,
    stack_pointer: R29 as i32,
    stack_align: 8,
    link: R31 as i32,
    entry: Some(R25 as i32),
    general: registers![
        R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R16 R17 R18 R19 R20 R21 R22
        R23 R24 R25 R26 R27 R28 R29 R30 R31
    ],
    caller_saved: registers![
        R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R24 R25 R26 R27 R28 R31 HI LO
    ],
    callee_saved: registers![
        R16 "$s0" R17 "$s1" R18 "$s2" R19 "$s3" R20 "$s4" R21 "$s5" R22 "$s6" R23 "$s7" R30 "$fp"
    ],
    assign,
};

const ARGUMENTS: [RegisterMIPS; 4] = [R4, R5, R6, R7];
const RESULTS: [RegisterMIPS; 4] = [R2, R3, R4, R5];

/// The next free word of the struct.
struct Cursor {
    registers: &'static [RegisterMIPS],
    word: usize,
    /// Whether a value of several words starts at an even one.
    aligns: bool,
}

impl Cursor {
    fn take(&mut self) -> Slot {
        let word = self.word;
        self.word += 1;
        self.registers
            .get(word)
            .map_or(Slot::Stack(4 * word as u64), |&at| Slot::Register(at as i32))
    }

    /// Appends the places of the integers and pointers in `param`.
    fn place(&mut self, param: &Param, layout: DataLayout, out: &mut Vec<Passing>) {
        for (_, ty) in layout.leaves(&param.ty) {
            let (width, words) = (layout.width(ty), layout.width(ty).div_ceil(32));
            if self.aligns && words > 1 {
                self.word = self.word.next_multiple_of(2);
            }
            let mut slots: SmallVec<_> = (0..words).map(|_| self.take()).collect();
            if layout.big_endian {
                slots.reverse();
            }
            let mut passing = Passing::new(slots, width, 32 * words, &param.attributes);
            // This is how clang passes a small struct: as its bytes would lie in memory.
            if self.aligns && layout.big_endian && param.attributes.inreg && width < 32 {
                (passing.shift, passing.extended) = (32 - width, width);
            }
            out.push(passing);
        }
    }
}

fn assign(signature: &Signature, layout: DataLayout) -> Assignment {
    let (mut returned, mut results) =
        (Cursor { registers: &RESULTS, word: 0, aligns: false }, Vec::new());
    returned.place(&signature.result, layout, &mut results);
    let mut cursor = Cursor { registers: &ARGUMENTS, word: 0, aligns: true };
    let fits = returned.word <= RESULTS.len();
    let results = if fits { Results::Registers(results) } else { Results::Memory(cursor.take()) };
    let (mut arguments, mut echo) = (Vec::new(), None);
    for param in &signature.params {
        if param.attributes.sret.is_some() {
            echo = Some((arguments.len(), R2 as i32));
        }
        cursor.place(param, layout, &mut arguments);
    }
    Assignment { arguments, results, stack_size: 4 * cursor.word.max(ARGUMENTS.len()) as u64, echo }
}
