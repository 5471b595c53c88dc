//! MIPS's o32 convention. The arguments lie as in one struct, whose first four words are passed in
//! registers and still have their room on the stack.

use super::Architecture;
use super::assignment::*;
use lockstep_ir::interpreter::{VaList, scalars};
use lockstep_ir::llvm::{DataLayout, FloatKind, Param, Signature, Type};
use unicorn_engine::RegisterMIPS::*;
use unicorn_engine::{Arch, Mips32CpuModel, Mode};

pub static RELEASE_2: Architecture = PAIRED;
pub static RELEASE_2_WIDE: Architecture = WIDE;
/// These have the NaNs of IEEE 754-2008.
pub static RELEASE_5: Architecture = Architecture { model: P5600, presets: &[RDHWR], ..PAIRED };
pub static RELEASE_5_WIDE: Architecture =
    Architecture { model: P5600, presets: &[RDHWR, WIDE_FLOATS], ..WIDE };
pub static RELEASE_6: Architecture = Architecture {
    model: Mips32CpuModel::MIPS32R6_GENERIC as i32,
    presets: &[RDHWR],
    // The opcodes of `lwl` and `lwr` are free.
    reads_part_of_word: |_| false,
    ..WIDE
};

const P5600: i32 = Mips32CpuModel::P5600 as i32;
/// Allows `rdhwr` of the thread pointer.
const RDHWR: (i32, u64) = (CP0_CONFIG3 as i32, 1 << 13);
const DSP: (i32, u64) = (CP0_STATUS as i32, 1 << 24);
const WIDE_FLOATS: (i32, u64) = (CP0_STATUS as i32, 1 << 26);

/// With float registers of 64 bits, of which a callee saves only the even ones.
const WIDE: Architecture = Architecture {
    presets: &[RDHWR, DSP, WIDE_FLOATS],
    caller_saved: registers![
        R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R24 R25 R26 R27 R28 R31 HI LO
        F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15 F16 F17 F18 F19
        F21 F23 F25 F27 F29 F31
    ],
    callee_saved: registers![
        R16 "$s0" R17 "$s1" R18 "$s2" R19 "$s3" R20 "$s4" R21 "$s5" R22 "$s6" R23 "$s7" R30 "$fp"
        F20 "$f20" F22 "$f22" F24 "$f24" F26 "$f26" F28 "$f28" F30 "$f30"
    ],
    assign: assign::<true>,
    assign_fast: assign_fast::<true>,
    ..PAIRED
};

/// With a double in two float registers.
const PAIRED: Architecture = Architecture {
    arch: Arch::MIPS,
    mode: Mode::MIPS32,
    model: Mips32CpuModel::Model_74KF as i32,
    relocations: crate::loader::mips::RELOCATIONS,
    presets: &[RDHWR, DSP],
    traps: &[18, 22],
    refusals: &[19, 20, 30, 33, 34],
    is_never_defined: |_| false,
    pushes: |_| None,
    marks: crate::events::marks::of_mips,
    has_ordered_accesses: false,
    allows_misaligned: false,
    vector_sizes: &[],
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
    controls: &[
        // The rounding mode, the traps that are enabled, and flushing to zero.
        (FCSR as i32, "the modes in $fcsr", 0x0100_0f83),
    ],
    // `$k0` and `$k1`.
    reserved: 3 << 26,
    global_pointer: Some(28),
    assign: assign::<false>,
    assign_fast: assign_fast::<false>,
    va_list: |signature, layout| assign::<false>(signature, layout)?.va_list(layout),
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

fn float_slots(pair: &[i32], width: u32, has_wide_floats: bool) -> Slots {
    let each = if has_wide_floats { width } else { 32 };
    pair[..(width / each) as usize].iter().map(|&it| Slot::register(it, each)).collect()
}

struct Cursor {
    layout: DataLayout,
    is_for_arguments: bool,
    has_wide_floats: bool,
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
        float_slots(pair, width, self.has_wide_floats)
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

fn assign<const WIDE: bool>(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let mut returned = Cursor {
        layout,
        is_for_arguments: false,
        has_wide_floats: WIDE,
        word: 0,
        floats: FLOAT_RESULTS,
    };
    let mut results = Vec::new();
    returned.place(&signature.result, &mut |passing| results.push(passing))?;
    let fits = returned.word <= RESULTS.len();
    let floats = if fits && signature.fixed.is_none() { FLOAT_ARGUMENTS } else { &[] };
    let mut cursor = Cursor { is_for_arguments: true, word: 0, floats, ..returned };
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

/// The arguments take registers one after another, and have no room on the stack. Only scalars
/// that all fit are covered.
fn assign_fast<const WIDE: bool>(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let mut words: &[i32] = registers![R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R24];
    let mut floats: &[i32] = registers![F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15];
    let as_in_c = assign::<WIDE>(signature, layout)?;
    (signature.fixed.is_none() && matches!(as_in_c.results, Results::Registers(_))).then_some(())?;
    let mut place = |Param { ty, attributes }: &Param| match ty {
        Type::Float(kind @ (FloatKind::Float | FloatKind::Double)) => {
            let slots = float_slots(floats.split_off(..2)?, kind.width(), WIDE);
            Some(Passing::plain(slots, kind.width()))
        }
        Type::Int(_) | Type::Ptr if attributes.byval.is_none() => {
            let width = layout.width(ty);
            let taken = words.split_off(..width.div_ceil(32) as usize)?;
            let mut slots: Slots = taken.iter().map(|&it| Slot::register(it, 32)).collect();
            if layout.big_endian {
                slots.reverse();
            }
            Some(Passing::integer(slots, width, width.next_multiple_of(32), attributes))
        }
        _ => None,
    };
    let arguments = signature.params.iter().map(|param| place(param).map(Argument::Value));
    Some(Assignment { arguments: arguments.collect::<Option<_>>()?, stack_size: 0, ..as_in_c })
}
