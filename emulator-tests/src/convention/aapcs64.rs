//! AArch64's procedure call standard, as on Linux.

use super::{Architecture, Assignment, Passing, Results, Slot};
use lockstep_ir::llvm::{DataLayout, Extension, Param, Signature, Type};
use unicorn_engine::RegisterARM64::{self, *};
use unicorn_engine::{Arch, Mode};

pub static AARCH64: Architecture = Architecture {
    arch: Arch::ARM64,
    mode: Mode::ARM,
    elf: object::Architecture::Aarch64,
    relocate: crate::loader::aarch64::relocate,
    // Allows the vector unit, which llc uses for integer code too.
    presets: &[(CPACR_EL1 as i32, 3 << 20)],
    traps: &[7],
    stub: 0xd420_0000,
    reads_part_of_word: |_| false,
    needs_short_blocks: false,
    program_counter: PC as i32,
    stack_pointer: SP as i32,
    stack_align: 16,
    link: X30 as i32,
    entry: None,
    general: registers![
        X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17 X18 X19 X20 X21 X22
        X23 X24 X25 X26 X27 X28 X29 X30 SP
    ],
    caller_saved: registers![
        X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17 X18 X30 NZCV
    ],
    callee_saved: registers![
        X19 "x19" X20 "x20" X21 "x21" X22 "x22" X23 "x23" X24 "x24" X25 "x25" X26 "x26" X27 "x27"
        X28 "x28" X29 "x29"
    ],
    assign,
};

const ARGUMENTS: [RegisterARM64; 8] = [X0, X1, X2, X3, X4, X5, X6, X7];
const INDIRECT_RESULT: Slot = Slot::Register(X8 as i32);

/// The next free register and the next free byte of the stack.
#[derive(Default)]
struct Cursor {
    register: usize,
    stack: u64,
}

impl Cursor {
    fn take(&mut self) -> Slot {
        if let Some(&register) = ARGUMENTS.get(self.register) {
            self.register += 1;
            return Slot::Register(register as i32);
        }
        self.stack += 8;
        Slot::Stack(self.stack - 8)
    }

    /// Appends the places of the integers and pointers in `param`.
    fn place(
        &mut self,
        param: &Param,
        layout: DataLayout,
        is_argument: bool,
        out: &mut Vec<Passing>,
    ) {
        let leaves = layout.leaves(&param.ty);
        let words = |ty: &Type| layout.width(ty).div_ceil(64);
        // An array of equal members that fill registers lies wholly in them or wholly in memory.
        let first = leaves.first().map_or(0, |(_, ty)| layout.width(ty));
        let is_block = matches!(param.ty, Type::Array(..))
            && first > 32
            && leaves.iter().all(|(_, ty)| layout.width(ty) == first);
        if is_block && self.register + leaves.len() * words(leaves[0].1) as usize > ARGUMENTS.len()
        {
            self.register = ARGUMENTS.len();
            self.stack = self.stack.next_multiple_of(layout.align(leaves[0].1));
        }
        for (_, ty) in leaves {
            let width = layout.width(ty);
            if is_argument && !is_block && width > 64 {
                self.register = self.register.next_multiple_of(2);
                if self.register == ARGUMENTS.len() {
                    self.stack = self.stack.next_multiple_of(16);
                }
            }
            let slots: smallvec::SmallVec<_> = (0..words(ty)).map(|_| self.take()).collect();
            let promoted = match (slots[0], width) {
                // A caller stores only the bytes of these types.
                (Slot::Stack(_), 1 | 8 | 16) if !param.ty.is_aggregate() => width.max(8),
                (_, ..=32) => 32,
                _ => 64 * words(ty),
            };
            let mut passing = Passing::new(slots, width, promoted, &param.attributes);
            // A truth value is passed as a byte, but not as a member of an aggregate.
            if is_argument
                && param.ty == Type::BOOL
                && param.attributes.extension == Extension::None
            {
                passing.extended = 8;
            }
            out.push(passing);
        }
    }
}

fn assign(signature: &Signature, layout: DataLayout) -> Assignment {
    let (mut cursor, mut results) = (Cursor::default(), Vec::new());
    cursor.place(&signature.result, layout, false, &mut results);
    let results = if cursor.stack == 0 {
        Results::Registers(results)
    } else {
        Results::Memory(INDIRECT_RESULT)
    };
    let (mut cursor, mut arguments) = (Cursor::default(), Vec::new());
    for param in &signature.params {
        match param.attributes.sret {
            Some(_) => {
                arguments.push(Passing::new(
                    [INDIRECT_RESULT][..].into(),
                    64,
                    64,
                    &param.attributes,
                ));
            }
            None => cursor.place(param, layout, true, &mut arguments),
        }
    }
    Assignment { arguments, results, stack_size: cursor.stack, echo: None }
}
