//! Whether a target instruction has what its row asks for.

use crate::mir::isa::is_among;
use crate::mir::{Function, InstData, Instr, Operand, OperandKind, Reg, Type, Width, with_cpu};
use crate::{Bits, Concrete};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::hash::BuildHasher;

/// The instruction's size, if every result and operand has the right kind and width.
pub(super) fn size(function: &Function, data: &InstData, instr: &Instr) -> Option<u32> {
    let (defs, operands) = (&data.defs[..], &data.operands[..]);
    ((defs.len(), operands.len()) == (instr.defs.len(), instr.operands.len())).then_some(())?;
    let mut sizer = Sizer { function, size: None, is_float: false };
    for (kind, &reg) in instr.defs.iter().zip(defs) {
        sizer.register(kind, reg)?;
    }
    for (kind, operand) in instr.operands.iter().zip(operands) {
        sizer.operand(kind, operand)?;
    }
    let isa = function.isa;
    let size = sizer.size.unwrap_or(isa.layout.pointer_width);
    if instr.lanes.is_some() {
        return instr.size_at(isa, size);
    }
    let sizes = if sizer.is_float { isa.arithmetic_sizes } else { isa.sizes };
    is_among(sizes, size).then_some(size)
}

/// Learns what [`Width::Size`] stands for, while it tests operands.
struct Sizer<'f> {
    function: &'f Function,
    size: Option<u32>,
    /// Whether a float register has that size.
    is_float: bool,
}

impl Sizer<'_> {
    #[inline]
    fn width(&mut self, wanted: Width, width: u32) -> Option<()> {
        let wanted = match wanted {
            Width::Fixed(fixed) => fixed,
            Width::Size => *self.size.get_or_insert(width),
        };
        (wanted == width).then_some(())
    }

    #[inline]
    fn register(&mut self, kind: &OperandKind, reg: Reg) -> Option<()> {
        ((reg.as_u32() as usize) < self.function.reg_capacity()).then_some(())?;
        match (kind, self.function.ty(reg)) {
            (&OperandKind::Reg(wanted), Type::Scalar(width)) => self.width(wanted, width),
            (&OperandKind::Float(wanted), Type::Float(width)) => {
                self.is_float |= wanted == Width::Size;
                self.width(wanted, width)
            }
            (&OperandKind::Implicit(wanted), Type::Scalar(width)) => {
                (wanted == width).then_some(())
            }
            _ => None,
        }
    }

    #[inline]
    fn operand(&mut self, kind: &OperandKind, operand: &Operand) -> Option<()> {
        let fits = match (operand, kind) {
            (&Operand::Reg(reg), _) => return self.register(kind, reg),
            (Operand::Imm(bits), OperandKind::Imm(..) | OperandKind::Named(_)) => {
                return self.width(kind.width()?, bits.width());
            }
            (Operand::Block(block), OperandKind::Block) => {
                (block.as_u32() as usize) < self.function.block_capacity()
            }
            (&Operand::Slot(slot), OperandKind::Slot) => self.function.slots.is_valid(slot),
            _ => matches!((operand, kind), (Operand::Symbol(_), OperandKind::Symbol)),
        };
        fits.then_some(())
    }
}

/// All that decides whether immediates can be encoded: the row's address, the size, and their values.
type Question = (usize, u32, [u64; 3]);

/// How many answers a thread keeps. Each question has one place among them.
const PLACES: usize = 2048;

thread_local! {
    /// The tests are written for any domain, which makes them slow, and few values come up.
    static ANSWERS: RefCell<Vec<(Question, Option<u8>)>> =
        RefCell::new(vec![Default::default(); PLACES]);
}

/// The first operand that the row cannot encode, of an instruction that has this [`size`].
#[inline]
pub(super) fn unencodable(
    function: &Function,
    data: &InstData,
    instr: &Instr,
    size: u32,
) -> Option<usize> {
    let answer = || run_tests(function, data, instr, size);
    let (mut values, mut count) = ([0; 3], 0);
    for bits in data.operands.iter().filter_map(Operand::as_imm) {
        let (Some(place), Some(value)) = (values.get_mut(count), bits.to_u64()) else {
            return answer();
        };
        (*place, count) = (value, count + 1);
    }
    if count == 0 {
        return None;
    }
    let question = (std::ptr::from_ref(instr).addr(), size, values);
    ANSWERS.with_borrow_mut(|answers| {
        let kept = &mut answers[FxBuildHasher.hash_one(question) as usize % PLACES];
        if kept.0 != question {
            *kept = (question, answer().map(|index| index as u8));
        }
        kept.1.map(usize::from)
    })
}

#[cold]
fn run_tests(function: &Function, data: &InstData, instr: &Instr, size: u32) -> Option<usize> {
    let stand_in = |operand: &Operand| match operand {
        Operand::Imm(bits) => bits.clone(),
        Operand::Reg(reg) => Bits::zero(function.width(*reg)),
        _ => Bits::zero(function.isa.layout.pointer_width),
    };
    let values: SmallVec<[Bits; 6]> = data.operands.iter().map(stand_in).collect();
    (0..values.len()).find(|&index| match instr.operands[index] {
        OperandKind::Named(names) => values[index].word(0) >= names.len() as u64,
        OperandKind::Imm(_, test) => {
            !with_cpu(&Concrete, size, &values[..=index], |cpu| test(cpu, cpu.operand(index)))
                .is_one()
        }
        _ => false,
    })
}
