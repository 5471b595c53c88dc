//! MIPS's o32 convention. The arguments lie as in one struct, whose first four words are passed in
//! registers and still have their room on the stack.

use super::Architecture;
use super::assignment::*;
use lockstep_ir::interpreter::{VaList, scalars};
use lockstep_ir::llvm::{DataLayout, FloatKind, Param, Signature, Type};
use unicorn_engine::RegisterMIPS::*;
use unicorn_engine::{Arch, Mips32CpuModel, Mode};

pub static MIPS: Architecture = Architecture {
    arch: Arch::MIPS,
    mode: Mode::MIPS32,
    model: Mips32CpuModel::Model_74KF as i32,
    elf: object::Architecture::Mips,
    relocate: crate::loader::mips::relocate,
    // Allows `rdhwr` of the thread pointer.
    presets: &[(CP0_CONFIG3 as i32, 1 << 13)],
    traps: &[18, 22],
    stub: 0x0000_000d,
    // `lwl` and `lwr`.
    reads_part_of_word: |word| matches!(word >> 26, 0x22 | 0x26),
    ends_block: Some(is_branch),
    loses_faint_nans: true,
    program_counter: PC as i32,
    stack_pointer: R29 as i32,
    stack_align: 8,
    link: R31 as i32,
    entry: Some(R25 as i32),
    general: registers![
        R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R16 R17 R18 R19 R20 R21 R22
        R23 R24 R25 R26 R27 R28 R29 R30 R31
    ],
    thread_pointer: CP0_USERLOCAL as i32,
    fuses: false,
    caller_saved: registers![
        R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R24 R25 R26 R27 R28 R31 HI LO
        F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15 F16 F17 F18 F19
    ],
    // The condition codes.
    status: (FCSR as i32, 0xfe80_0000),
    callee_saved: registers![
        R16 "$s0" R17 "$s1" R18 "$s2" R19 "$s3" R20 "$s4" R21 "$s5" R22 "$s6" R23 "$s7" R30 "$fp"
        F20 "$f20" F21 "$f21" F22 "$f22" F23 "$f23" F24 "$f24" F25 "$f25" F26 "$f26" F27 "$f27"
        F28 "$f28" F29 "$f29" F30 "$f30" F31 "$f31"
    ],
    assign,
    va_list: |signature, layout| assign(signature, layout)?.va_list(layout),
};

/// The common jumps and branches, but for those that can never be taken, which QEMU drops.
fn is_branch(word: u32) -> bool {
    let (rs, rt) = (word >> 21 & 31, word >> 16 & 31);
    match word >> 26 {
        0 => matches!(word & 63, 8 | 9),
        2..=4 | 6 => true,
        5 | 7 => rs != rt && rs != 0,
        _ => false,
    }
}

const ARGUMENTS: &[i32] = registers![R4 R5 R6 R7];
const RESULTS: &[i32] = registers![R2 R3 R4 R5];
/// A double has its low half in the first of a pair.
const FLOAT_ARGUMENTS: &[&[i32]] = &[registers![F12 F13], registers![F14 F15]];
const FLOAT_RESULTS: &[&[i32]] = &[registers![F0 F1], registers![F2 F3]];

struct Cursor {
    layout: DataLayout,
    is_for_arguments: bool,
    /// The next free word of the struct.
    word: usize,
    /// The pairs of float registers that may still be taken.
    floats: &'static [&'static [i32]],
}

impl Cursor {
    fn slot(&self, word: usize) -> Slot {
        let registers = if self.is_for_arguments { ARGUMENTS } else { RESULTS };
        registers
            .get(word)
            .map_or(Slot::stack(4 * word as u64, 32), |&register| Slot::register(register, 32))
    }

    /// An argument of several words starts at an even one.
    fn words(&mut self, width: u32) -> Slots {
        let count = width.div_ceil(32) as usize;
        let first = if self.is_for_arguments && count > 1 {
            self.word.next_multiple_of(2)
        } else {
            self.word
        };
        self.word = first + count;
        let mut slots: Slots = (first..self.word).map(|word| self.slot(word)).collect();
        if self.layout.big_endian {
            slots.reverse();
        }
        slots
    }

    /// An argument has its words even if it is in float registers. A result has no other place.
    fn float(&mut self, width: u32) -> Slots {
        let words = self.is_for_arguments.then(|| self.words(width));
        let Some(pair) = self.floats.split_off_first() else {
            return words.unwrap_or_else(|| self.words(u32::BITS * (RESULTS.len() as u32 + 1)));
        };
        pair[..width as usize / 32].iter().map(|&register| Slot::register(register, 32)).collect()
    }

    /// Only floats that nothing else precedes are passed in float registers.
    fn pass_other(&mut self) {
        if self.is_for_arguments {
            self.floats = &[];
        }
    }

    /// Gives the places of the scalars in `param` to `out`.
    fn place(&mut self, param: &Param, out: &mut impl FnMut(Passing)) -> Option<()> {
        let layout = self.layout;
        for (_, ty) in layout.leaves(&param.ty) {
            let width = layout.width(ty);
            match ty {
                Type::Float(FloatKind::Float | FloatKind::Double) => {
                    out(Passing::plain(self.float(width), width));
                    continue;
                }
                Type::Float(FloatKind::Fp128) => return None,
                Type::Vector(_, lane) => {
                    (is_short_vector(ty, layout, &[32, 64, 128])
                        && !matches!(**lane, Type::Float(_)))
                    .then_some(())?;
                    Passing::lanes(self.words(width), ty, layout).for_each(&mut *out);
                }
                _ => out(self.integer(param, width)),
            }
            self.pass_other();
        }
        Some(())
    }

    fn integer(&mut self, param: &Param, width: u32) -> Passing {
        let slots = self.words(width);
        // This is how clang passes a small struct: as its bytes would lie in memory.
        if self.is_for_arguments && self.layout.big_endian && param.attributes.inreg && width < 32 {
            return Passing { shift: 32 - width, ..Passing::plain(slots, width) };
        }
        Passing::integer(slots, width, width.next_multiple_of(32), &param.attributes)
    }

    fn block(&self, first: usize, size: u64, align: u64) -> Block {
        let in_registers = first..ARGUMENTS.len().min(first + size.div_ceil(4) as usize);
        let stack = 4 * first.max(in_registers.end) as u64;
        Block { registers: in_registers.map(|word| self.slot(word)).collect(), stack, size, align }
    }

    fn arguments(&mut self, params: &[Param], out: &mut Vec<Argument>) -> Option<()> {
        for param @ Param { attributes, .. } in params {
            let Some(ty) = &attributes.byval else {
                self.place(param, &mut |passing| out.push(Argument::Value(passing)))?;
                continue;
            };
            let align = attributes
                .stack_align
                .or(attributes.align)
                .unwrap_or_else(|| self.layout.align(ty))
                .clamp(4, 8);
            let (first, size) =
                (self.word.next_multiple_of(align as usize / 4), self.layout.size(ty));
            out.push(Argument::Copy(self.block(first, size, align)));
            self.word = first + size.div_ceil(4) as usize;
            self.pass_other();
        }
        Some(())
    }
}

fn assign(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let mut returned = Cursor { layout, is_for_arguments: false, word: 0, floats: FLOAT_RESULTS };
    let mut results = Vec::new();
    returned.place(&signature.result, &mut |passing| results.push(passing))?;
    let fits = returned.word <= RESULTS.len();
    let floats = if fits && signature.fixed.is_none() { FLOAT_ARGUMENTS } else { &[] };
    let mut cursor = Cursor { layout, is_for_arguments: true, word: 0, floats };
    let results =
        if fits { Results::Registers(results) } else { Results::Memory(cursor.words(32)[0]) };

    let (fixed, further) = signature.params.split_at(signature.fixed.unwrap_or(0));
    let mut arguments = Vec::new();
    cursor.arguments(fixed, &mut arguments)?;
    let (next, fixed) = (4 * cursor.word as u64, arguments.len());
    cursor.arguments(further, &mut arguments)?;
    let stack_size = 4 * cursor.word.max(ARGUMENTS.len()) as u64;
    // A `va_list` is a pointer into the struct.
    let variadic = signature.fixed.map(|_| Variadic {
        fixed,
        areas: vec![cursor.block(0, stack_size + SPARE_ARGUMENTS, 8)],
        list: VaList { size: 4, pointers: vec![(0, (0, next))], ..VaList::default() },
    });
    let mut scalars = signature
        .params
        .iter()
        .flat_map(|param| scalars(&param.ty, layout).into_iter().map(move |_| param));
    let echo =
        scalars.position(|param| param.attributes.sret.is_some()).map(|index| (index, R2 as i32));
    Some(Assignment { arguments, results, stack_size, echo, variadic })
}
