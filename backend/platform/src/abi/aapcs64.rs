//! AArch64's procedure call standard, as on Linux.

use super::Abi;
use super::assignment::*;
use super::vector_parts::Parts;
use crate::Register::{
    self, Flags, Float as V, FloatControl, FloatLow as D, General as X, ThreadPointer,
};
use lockstep_ir::Bits;
use lockstep_ir::interpreter::VaList;
use lockstep_ir::llvm::{DataLayout, Extension, Param, Signature, Type};

#[rustfmt::skip]
pub static AAPCS64: Abi = Abi {
    stack_pointer: X(31),
    stack_align: 16,
    link: X(30),
    entry: None,
    caller_saved: &[
        X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
        X(14), X(15), X(16), X(17), X(18), X(30), V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7),
        V(8), V(9), V(10), V(11), V(12), V(13), V(14), V(15), V(16), V(17), V(18), V(19), V(20),
        V(21), V(22), V(23), V(24), V(25), V(26), V(27), V(28), V(29), V(30), V(31),
    ],
    status: (Flags, 0xf000_0000),
    callee_saved: &[
        (X(19), "x19"), (X(20), "x20"), (X(21), "x21"), (X(22), "x22"), (X(23), "x23"),
        (X(24), "x24"), (X(25), "x25"), (X(26), "x26"), (X(27), "x27"), (X(28), "x28"),
        (X(29), "x29"), (D(8), "d8"), (D(9), "d9"), (D(10), "d10"), (D(11), "d11"), (D(12), "d12"),
        (D(13), "d13"), (D(14), "d14"), (D(15), "d15"),
    ],
    exception: [X(0), X(1)],
    controls: &[(FloatControl, "fpcr", 0xffff_ffff), (ThreadPointer, "tpidr_el0", u64::MAX)],
    reserved: 0,
    global_pointer: None,
    assign,
    assign_other: super::aapcs64_variants::assign,
    va_list: |signature, layout| assign(signature, layout)?.va_list(layout),
};

/// The registers of one kind that carry arguments, and their width.
const FILES: [(&[Register], u32); 2] = [
    (&[X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)], 64),
    (&[V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7)], 128),
];
const GENERAL: usize = 0;
const VECTOR: usize = 1;
const IN_REGISTERS: usize = 8;
const INDIRECT_RESULT: Slot = Slot::register(X(8), 64);

/// The next free register of each file, and the next free byte of the stack.
#[derive(Clone, Copy)]
struct Cursor {
    layout: DataLayout,
    is_for_arguments: bool,
    general: &'static [Register],
    next: [usize; 2],
    stack: u64,
}

impl Cursor {
    fn take(&mut self, file: usize, width: u32, stack_align: u64) -> Slot {
        let (registers, register_width) = FILES[file];
        let registers = if file == GENERAL { self.general } else { registers };
        if let Some(&register) = registers.get(self.next[file]) {
            self.next[file] += 1;
            return Slot::register(register, register_width);
        }
        // What is narrower than its doubleword lies at the less significant end.
        let size = u64::from(width / 8);
        let padding = if self.layout.big_endian { stack_align.saturating_sub(size) } else { 0 };
        self.stack = self.stack.next_multiple_of(stack_align) + padding + size;
        Slot::stack(self.stack - size, width)
    }

    /// Gives the places of the scalars in `param` to `out`.
    fn place(&mut self, param: &Param, out: &mut impl FnMut(Passing)) -> Option<()> {
        let (leaves, stack) = (self.layout.leaves(&param.ty), self.stack);
        let is_block = matches!(param.ty, Type::Array(..)) && self.start_block(param, &leaves)?;
        for (_, ty) in leaves {
            match Parts::of(ty, self.layout) {
                Parts::Vectors { count, width, lanes, lane_width } => {
                    let own = self.layout.width(ty.lane());
                    for _ in 0..count {
                        let slots = [self.float(width, is_block)][..].into();
                        let room = Type::Vector(width / lane_width, Type::Int(lane_width).into());
                        let places = Passing::lanes(slots, &room, self.layout).take(lanes as usize);
                        places.for_each(|it| out(Passing { width: own, extended: own, ..it }));
                    }
                }
                Parts::Scalars => {
                    let width = self.layout.width(ty.lane());
                    let lanes = ty.lanes().unwrap_or(1);
                    if !is_block && width > 32 && lanes * width > 64 && !is_float(ty) {
                        self.start_pair();
                    }
                    for _ in 0..lanes {
                        out(match is_float(ty) {
                            true => Passing::plain([self.float(width, is_block)][..].into(), width),
                            false => self.integer(param, width),
                        });
                    }
                }
            }
        }
        self.stack = self.stack.next_multiple_of(8);
        // LLVM pads the members of an aggregate at one end or the other, by their kinds.
        (!self.layout.big_endian || !param.ty.is_aggregate() || self.stack == stack).then_some(())
    }

    /// An array of equal members that fill registers lies wholly in them or wholly in memory. Gives
    /// whether these are such, or `None` where LLVM's two selectors disagree.
    fn start_block(&mut self, param: &Param, leaves: &[(u64, &Type)]) -> Option<bool> {
        let Some(&(_, first)) = leaves.first() else { return Some(false) };
        let kind = |ty: &Type| match ty.lane() {
            Type::Ptr => ty.with_lane(Type::Int(64)),
            _ => ty.clone(),
        };
        let lanes = first.lanes().unwrap_or(1);
        let (file, each) = match (Parts::of(first, self.layout), kind(first.lane())) {
            _ if leaves.iter().any(|(_, ty)| kind(ty) != kind(first)) => return Some(false),
            (Parts::Vectors { count, .. }, _) => (VECTOR, count),
            (_, Type::Int(..=32)) => return Some(false),
            (_, Type::Int(width)) => (GENERAL, lanes * width.div_ceil(64)),
            _ => (VECTOR, lanes),
        };
        if self.next[file] + leaves.len() * each as usize > IN_REGISTERS {
            let is_by_lanes = first.lanes().is_some() && each > 1 && each >= lanes;
            if is_by_lanes && self.is_for_arguments {
                return None;
            }
            self.next[file] = IN_REGISTERS;
            let align = param.attributes.stack_align.unwrap_or_else(|| self.layout.align(first));
            self.stack = self.stack.next_multiple_of(align.min(16));
        }
        Some(true)
    }

    /// A float or a short vector.
    fn float(&mut self, width: u32, is_block: bool) -> Slot {
        self.take(VECTOR, width, if is_block { 1 } else { u64::from(width / 8).max(8) })
    }

    /// An argument in several doublewords starts at an even one.
    fn start_pair(&mut self) {
        if self.is_for_arguments {
            self.next[GENERAL] = self.next[GENERAL].next_multiple_of(2);
            if self.next[GENERAL] == IN_REGISTERS {
                self.stack = self.stack.next_multiple_of(16);
            }
        }
    }

    fn integer(&mut self, param: &Param, width: u32) -> Passing {
        let mut slots: Slots = (0..width.div_ceil(64)).map(|_| self.take(GENERAL, 64, 8)).collect();
        if self.layout.big_endian {
            slots.reverse();
        }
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
                // That asks for Windows's way, with the address in `x0` or `x1`.
                (!attributes.inreg).then_some(())?;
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

fn is_float(ty: &Type) -> bool {
    matches!(ty.lane(), Type::Float(_))
}

pub(super) fn assign(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    assign_in(FILES[GENERAL].0, signature, layout)
}

/// With these general registers for the arguments.
pub(super) fn assign_in(
    general: &'static [Register],
    signature: &Signature,
    layout: DataLayout,
) -> Option<Assignment> {
    let start = Cursor {
        layout,
        is_for_arguments: true,
        general: FILES[GENERAL].0,
        next: [0, 0],
        stack: 0,
    };
    let (mut returned, mut results) = (Cursor { is_for_arguments: false, ..start }, Vec::new());
    returned.place(&signature.result, &mut |passing| results.push(passing))?;
    let is_packed =
        |(_, ty): &(u64, &Type)| ty.lanes().is_some() && !layout.width(ty.lane()).is_multiple_of(8);
    let results = if returned.stack == 0 {
        Results::Registers(results)
    } else if layout.leaves(&signature.result.ty).iter().any(is_packed) {
        // Such lanes have no address of their own.
        return None;
    } else {
        Results::Memory(INDIRECT_RESULT)
    };
    let (fixed, further) = signature.params.split_at(signature.fixed.unwrap_or(0));
    let (mut cursor, mut arguments) = (Cursor { general, ..start }, Vec::new());
    cursor.arguments(fixed, &mut arguments)?;
    let (past_fixed, fixed) = (cursor, arguments.len());
    cursor.arguments(further, &mut arguments)?;
    let variadic = signature.fixed.map(|_| past_fixed.variadic(fixed, cursor.stack));
    let (stack_size, duties) = (cursor.stack, Duties::default());
    Some(Assignment { arguments, results, stack_size, echo: None, variadic, duties })
}
