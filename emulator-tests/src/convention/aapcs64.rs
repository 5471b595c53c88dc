//! AArch64's procedure call standard, as on Linux.

use super::Architecture;
use super::assignment::*;
use lockstep_ir::Bits;
use lockstep_ir::interpreter::VaList;
use lockstep_ir::llvm::{DataLayout, Extension, Param, Signature, Type};
use std::ops::Range;
use unicorn_engine::RegisterARM64::*;
use unicorn_engine::{Arch, Arm64CpuModel, Mode};

pub static ARMV8: Architecture = BASE;
/// Most of Armv8.5, without the scalable vectors.
pub static NEWEST: Architecture = Architecture { model: Arm64CpuModel::MAX as i32, ..BASE };

const BASE: Architecture = Architecture {
    arch: Arch::ARM64,
    mode: Mode::ARM,
    model: Arm64CpuModel::A72 as i32,
    relocations: crate::loader::aarch64::RELOCATIONS,
    // Allows the instructions on floats and vectors.
    presets: &[(CPACR_EL1 as i32, 3 << 20)],
    traps: &[7],
    refusals: &[1],
    // `udf`.
    is_never_defined: |word| word >> 16 == 0,
    pushes,
    marks: crate::events::marks::of_aarch64,
    has_ordered_accesses: true,
    allows_misaligned: true,
    vector_sizes: &[8, 16],
    stub: 0xd420_0000,
    reads_part_of_word: |_| false,
    ends_block: None,
    loses_faint_nans: false,
    program_counter: PC as i32,
    stack_pointer: SP as i32,
    stack_align: 16,
    link: X30 as i32,
    entry: None,
    general: registers![
        X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17 X18 X19 X20 X21 X22
        X23 X24 X25 X26 X27 X28 X29 X30 SP
    ],
    thread_pointer: TPIDR_EL0 as i32,
    fuses: true,
    caller_saved: registers![
        X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17 X18 X30
        V0 V1 V2 V3 V4 V5 V6 V7 V8 V9 V10 V11 V12 V13 V14 V15 V16 V17 V18 V19 V20 V21 V22 V23 V24
        V25 V26 V27 V28 V29 V30 V31
    ],
    status: (NZCV as i32, 0xf000_0000),
    callee_saved: registers![
        X19 "x19" X20 "x20" X21 "x21" X22 "x22" X23 "x23" X24 "x24" X25 "x25" X26 "x26" X27 "x27"
        X28 "x28" X29 "x29" D8 "d8" D9 "d9" D10 "d10" D11 "d11" D12 "d12" D13 "d13" D14 "d14"
        D15 "d15"
    ],
    controls: &[(FPCR as i32, "fpcr", 0xffff_ffff), (TPIDR_EL0 as i32, "tpidr_el0", u64::MAX)],
    reserved: 0,
    global_pointer: None,
    assign,
    assign_fast: assign,
    va_list: |signature, layout| assign(signature, layout)?.va_list(layout),
};

/// `stp` and `str` with `sp` as a base that is moved first.
fn pushes(word: u32) -> Option<Range<i64>> {
    let signed =
        |low: u32, width: u32| i64::from((word << (32 - low - width)) as i32 >> (32 - width));
    let is_vector = word >> 26 & 1 == 1;
    let (start, size) = if word & 0x3bc0_03e0 == 0x2980_03e0 {
        let scale = 2 + (word >> if is_vector { 30 } else { 31 });
        (signed(15, 7) << scale, 2 << scale)
    } else if word & 0x3b60_0fe0 == 0x3800_0fe0 {
        (signed(12, 9), if is_vector && word >> 23 & 1 == 1 { 16 } else { 1 << (word >> 30) })
    } else {
        return None;
    };
    Some(start..start + size)
}

/// The registers of one kind that carry arguments, and their width.
const FILES: [(&[i32], u32); 2] =
    [(registers![X0 X1 X2 X3 X4 X5 X6 X7], 64), (registers![V0 V1 V2 V3 V4 V5 V6 V7], 128)];
const GENERAL: usize = 0;
const VECTOR: usize = 1;
const IN_REGISTERS: usize = 8;
const INDIRECT_RESULT: Slot = Slot::register(X8 as i32, 64);

/// The next free register of each file, and the next free byte of the stack.
#[derive(Clone, Copy)]
struct Cursor {
    layout: DataLayout,
    is_for_arguments: bool,
    next: [usize; 2],
    stack: u64,
}

impl Cursor {
    fn take(&mut self, file: usize, width: u32, stack_align: u64) -> Slot {
        let (registers, register_width) = FILES[file];
        if let Some(&register) = registers.get(self.next[file]) {
            self.next[file] += 1;
            return Slot::register(register, register_width);
        }
        let slot = Slot::stack(self.stack.next_multiple_of(stack_align), width);
        self.stack = self.stack.next_multiple_of(stack_align) + slot.size();
        slot
    }

    /// Gives the places of the scalars in `param` to `out`.
    fn place(&mut self, param: &Param, out: &mut impl FnMut(Passing)) -> Option<()> {
        let (layout, leaves) = (self.layout, self.layout.leaves(&param.ty));
        let is_block = matches!(param.ty, Type::Array(..)) && self.start_block(param, &leaves);
        for (_, ty) in leaves {
            let size = layout.store_size(ty);
            match ty {
                Type::Vector(..) if !is_short_vector(ty, layout, &[64, 128]) => return None,
                Type::Vector(..) | Type::Float(_) => {
                    let slot =
                        self.take(VECTOR, layout.width(ty), if is_block { 1 } else { size.max(8) });
                    Passing::lanes([slot][..].into(), ty, layout).for_each(&mut *out);
                }
                _ => out(self.integer(param, layout.width(ty), is_block)),
            }
        }
        self.stack = self.stack.next_multiple_of(8);
        Some(())
    }

    /// An array of equal members that fill registers lies wholly in them or wholly in memory. Gives
    /// whether these are such.
    fn start_block(&mut self, param: &Param, leaves: &[(u64, &Type)]) -> bool {
        let Some(&(_, first)) = leaves.first() else { return false };
        let kind = |ty: &Type| if *ty == Type::Ptr { Type::Int(64) } else { ty.clone() };
        let (file, each) = match kind(first) {
            _ if leaves.iter().any(|(_, ty)| kind(ty) != kind(first)) => return false,
            Type::Int(..=32) => return false,
            Type::Int(width) => (GENERAL, width.div_ceil(64) as usize),
            _ => (VECTOR, 1),
        };
        if self.next[file] + leaves.len() * each > IN_REGISTERS {
            self.next[file] = IN_REGISTERS;
            let align = param.attributes.stack_align.unwrap_or_else(|| self.layout.align(first));
            self.stack = self.stack.next_multiple_of(align.min(16));
        }
        true
    }

    fn integer(&mut self, param: &Param, width: u32, is_block: bool) -> Passing {
        if self.is_for_arguments && !is_block && width > 64 {
            self.next[GENERAL] = self.next[GENERAL].next_multiple_of(2);
            if self.next[GENERAL] == IN_REGISTERS {
                self.stack = self.stack.next_multiple_of(16);
            }
        }
        let slots: Slots = (0..width.div_ceil(64)).map(|_| self.take(GENERAL, 64, 8)).collect();
        let promoted = match (slots[0].location, width) {
            // A caller stores only the bytes of these types.
            (Location::Stack(_), 1 | 8 | 16) if !param.ty.is_aggregate() => width.max(8),
            (_, ..=32) => 32,
            _ => width.next_multiple_of(64),
        };
        let mut passing = Passing::integer(slots, width, promoted, &param.attributes);
        // A truth value is passed as a byte, but not as a member of an aggregate.
        if self.is_for_arguments
            && param.ty == Type::BOOL
            && param.attributes.extension == Extension::None
        {
            passing.extended = 8;
        }
        passing
    }

    fn arguments(&mut self, params: &[Param], out: &mut Vec<Argument>) -> Option<()> {
        for param @ Param { attributes, .. } in params {
            if attributes.sret.is_some() {
                out.push(Argument::Value(Passing::plain([INDIRECT_RESULT][..].into(), 64)));
            } else if let Some(ty) = &attributes.byval {
                let align = attributes
                    .stack_align
                    .or(attributes.align)
                    .unwrap_or_else(|| self.layout.align(ty));
                let (stack, size) = (self.stack.next_multiple_of(align), self.layout.size(ty));
                out.push(Argument::Copy(Block {
                    registers: Default::default(),
                    stack,
                    size,
                    align,
                }));
                self.stack = stack + size.max(1).next_multiple_of(8);
            } else {
                self.place(param, &mut |passing| out.push(Argument::Value(passing)))?;
            }
        }
        Some(())
    }

    /// `self` is past the fixed arguments. A `va_list` has a pointer into the stack, then the end of
    /// each file's area, then the negated size of each.
    fn variadic(self, fixed: usize, stack_size: u64) -> Variadic {
        let mut list =
            VaList { size: 32, pointers: vec![(0, (2, self.stack))], ..VaList::default() };
        let mut areas = Vec::new();
        for (file, (registers, width)) in FILES.into_iter().enumerate() {
            let free = registers[self.next[file]..]
                .iter()
                .map(|&register| Slot::register(register, width));
            let (registers, align) =
                (free.collect::<smallvec::SmallVec<_>>(), u64::from(width / 8));
            let size = registers.len() as u64 * align;
            list.pointers.extend((size > 0).then_some((8 + 8 * file as u64, (file, size))));
            list.numbers.push((24 + 4 * file as u64, Bits::from_i64(32, -(size as i64))));
            areas.push(Block { registers, stack: 0, size, align });
        }
        areas.push(Block {
            registers: Default::default(),
            stack: 0,
            size: stack_size + SPARE_ARGUMENTS,
            align: 16,
        });
        Variadic { fixed, areas, list }
    }
}

fn assign(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let start = Cursor { layout, is_for_arguments: true, next: [0, 0], stack: 0 };
    let (mut returned, mut results) = (Cursor { is_for_arguments: false, ..start }, Vec::new());
    returned.place(&signature.result, &mut |passing| results.push(passing))?;
    let results = if returned.stack == 0 {
        Results::Registers(results)
    } else {
        Results::Memory(INDIRECT_RESULT)
    };
    let (fixed, further) = signature.params.split_at(signature.fixed.unwrap_or(0));
    let (mut cursor, mut arguments) = (start, Vec::new());
    cursor.arguments(fixed, &mut arguments)?;
    let (past_fixed, fixed) = (cursor, arguments.len());
    cursor.arguments(further, &mut arguments)?;
    let variadic = signature.fixed.map(|_| past_fixed.variadic(fixed, cursor.stack));
    Some(Assignment { arguments, results, stack_size: cursor.stack, echo: None, variadic })
}
