//! MIPS's o32 convention. The arguments lie as in one struct, whose first four words are passed in
//! registers and still have their room on the stack.

use super::assignment::*;
use super::{Abi, TAIL_FAST};
use crate::Register::{self, Float as F, FloatControl, General as R, Hi, Lo};
use lockstep_ir::interpreter::{VaList, scalars};
use lockstep_ir::llvm::{DataLayout, FloatKind, Param, Signature, Type};

/// With a double in two float registers.
#[rustfmt::skip]
pub static O32: Abi = Abi {
    stack_pointer: R(29),
    stack_align: 8,
    link: R(31),
    entry: Some(R(25)),
    caller_saved: &[
        R(1), R(2), R(3), R(4), R(5), R(6), R(7), R(8), R(9), R(10), R(11), R(12), R(13), R(14),
        R(15), R(24), R(25), R(26), R(27), R(28), R(31), Hi, Lo, F(0), F(1), F(2), F(3), F(4),
        F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), F(15), F(16), F(17),
        F(18), F(19),
    ],
    // The condition codes.
    status: (FloatControl, 0xfe80_0000),
    callee_saved: &[
        (R(16), "$s0"), (R(17), "$s1"), (R(18), "$s2"), (R(19), "$s3"), (R(20), "$s4"),
        (R(21), "$s5"), (R(22), "$s6"), (R(23), "$s7"), (R(30), "$fp"), (F(20), "$f20"),
        (F(21), "$f21"), (F(22), "$f22"), (F(23), "$f23"), (F(24), "$f24"), (F(25), "$f25"),
        (F(26), "$f26"), (F(27), "$f27"), (F(28), "$f28"), (F(29), "$f29"), (F(30), "$f30"),
        (F(31), "$f31"),
    ],
    exception: [R(4), R(5)],
    // The rounding mode, the traps that are enabled, and flushing to zero.
    controls: &[(FloatControl, "the modes in $fcsr", 0x0100_0f83)],
    // `$k0` and `$k1`.
    reserved: 3 << 26,
    global_pointer: Some(28),
    assign: assign::<false>,
    assign_other: assign_other::<false>,
    va_list: |signature, layout| assign::<false>(signature, layout)?.va_list(layout),
};

/// With float registers of 64 bits, of which a callee saves only the even ones.
#[rustfmt::skip]
pub static O32_FP64: Abi = Abi {
    caller_saved: &[
        R(1), R(2), R(3), R(4), R(5), R(6), R(7), R(8), R(9), R(10), R(11), R(12), R(13), R(14),
        R(15), R(24), R(25), R(26), R(27), R(28), R(31), Hi, Lo, F(0), F(1), F(2), F(3), F(4),
        F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), F(15), F(16), F(17),
        F(18), F(19), F(21), F(23), F(25), F(27), F(29), F(31),
    ],
    callee_saved: &[
        (R(16), "$s0"), (R(17), "$s1"), (R(18), "$s2"), (R(19), "$s3"), (R(20), "$s4"),
        (R(21), "$s5"), (R(22), "$s6"), (R(23), "$s7"), (R(30), "$fp"), (F(20), "$f20"),
        (F(22), "$f22"), (F(24), "$f24"), (F(26), "$f26"), (F(28), "$f28"), (F(30), "$f30"),
    ],
    assign: assign::<true>,
    assign_other: assign_other::<true>,
    ..O32
};

const ARGUMENTS: &[Register] = &[R(4), R(5), R(6), R(7)];
const RESULTS: &[Register] = &[R(2), R(3), R(4), R(5)];
/// A double has its low half in the first of a pair.
const FLOAT_ARGUMENTS: &[&[Register]] = &[&[F(12), F(13)], &[F(14), F(15)]];
const FLOAT_RESULTS: &[&[Register]] = &[&[F(0), F(1)], &[F(2), F(3)]];

fn float_slots(pair: &[Register], width: u32, is_fp64: bool) -> Slots {
    let each = if is_fp64 { width } else { 32 };
    pair[..(width / each) as usize].iter().map(|&it| Slot::register(it, each)).collect()
}

struct Cursor {
    layout: DataLayout,
    is_for_arguments: bool,
    is_fp64: bool,
    /// The next free word of the struct.
    word: usize,
    /// The pairs of float registers that may still be taken.
    floats: &'static [&'static [Register]],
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
        float_slots(pair, width, self.is_fp64)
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
                Type::Float(FloatKind::Fp128 | FloatKind::BFloat) => return None,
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

fn assign<const FP64: bool>(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let mut returned =
        Cursor { layout, is_for_arguments: false, is_fp64: FP64, word: 0, floats: FLOAT_RESULTS };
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
    let echo = scalars.position(|param| param.attributes.sret.is_some()).map(|index| (index, R(2)));
    Some(Assignment { arguments, results, stack_size, echo, variadic, duties: Duties::default() })
}

/// The arguments take registers one after another, and have no room on the stack. Only scalars
/// that all fit are covered.
fn assign_fast<const FP64: bool>(signature: &Signature, layout: DataLayout) -> Option<Assignment> {
    let mut words: &[Register] = &[4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24].map(R);
    let mut floats: &[Register] = &std::array::from_fn::<_, 16, _>(|number| F(number as u8));
    let as_in_c = assign::<FP64>(signature, layout)?;
    (signature.fixed.is_none() && matches!(as_in_c.results, Results::Registers(_))).then_some(())?;
    let mut place = |Param { ty, attributes }: &Param| match ty {
        Type::Float(kind @ (FloatKind::Float | FloatKind::Double)) => {
            let slots = float_slots(floats.split_off(..2)?, kind.width(), FP64);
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

/// No call is made a jump here, so `-tailcallopt` changes nothing.
fn assign_other<const FP64: bool>(
    signature: &Signature,
    layout: DataLayout,
    convention: &str,
) -> Option<Assignment> {
    match convention {
        "fastcc" | TAIL_FAST => assign_fast::<FP64>(signature, layout),
        "coldcc" => ((if FP64 { &O32_FP64 } else { &O32 }).assign)(signature, layout),
        _ => None,
    }
}
