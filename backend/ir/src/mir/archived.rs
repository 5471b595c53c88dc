//! A function that is put by for later, in a tenth of the memory.

use super::arenas::Arenas;
use super::{Access, Block, Function, InstData, Opcode, Operand, Position, Reg, Type};
use crate::Flags;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// What an instruction is apart from its operands, and how many results and operands it has.
type Form = (Opcode, Flags, Option<Access>, [u32; 2]);

/// Gives back the same instructions in the same order. Its blocks keep their numbers, and nothing
/// else does.
pub struct Archived {
    empty: Function,
    registers: Vec<Type>,
    forms: Vec<Form>,
    /// The operands that are no registers.
    others: Vec<Operand>,
    /// Each block, with the number of its instructions.
    blocks: Vec<(Block, u32)>,
    /// For each instruction: its form, its results, its operands. Twice the number of a register
    /// stands for that, and an odd number for one of `others`.
    numbers: Vec<u32>,
}

/// Numbers items in the order that they are first met.
struct Numbering<T>(FxHashMap<T, u32>, Vec<T>);

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Numbering<T> {
        Numbering(FxHashMap::default(), Vec::new())
    }

    fn of(&mut self, item: T) -> u32 {
        *self.0.entry(item).or_insert_with_key(|item| {
            self.1.push(item.clone());
            self.1.len() as u32 - 1
        })
    }
}

impl Archived {
    pub fn new(function: &Function) -> Archived {
        let (mut forms, mut others) = (Numbering::new(), Numbering::new());
        let (mut registers, mut numbers) = (Vec::new(), Vec::new());
        let mut renamed = SecondaryMap::<Reg, Option<u32>>::new();
        renamed.resize(function.reg_capacity());
        let mut register = |reg: Reg| {
            2 * *renamed[reg].get_or_insert_with(|| {
                registers.push(function.ty(reg));
                registers.len() as u32 - 1
            })
        };
        for inst in function.all_insts() {
            let InstData { opcode, flags, defs, operands, access } = &function[inst];
            let counts = [defs.len(), operands.len()].map(|it| it as u32);
            numbers.push(forms.of((*opcode, *flags, *access, counts)));
            numbers.extend(defs.iter().copied().map(&mut register));
            numbers.extend(operands.iter().map(|operand| match operand {
                &Operand::Reg(reg) => register(reg),
                other => 2 * others.of(other) + 1,
            }));
        }
        numbers.shrink_to_fit();
        Archived {
            empty: function.emptied(Arenas::default()),
            registers,
            forms: forms.1,
            others: others.1.into_iter().cloned().collect(),
            blocks: function.blocks().map(|it| (it, function.insts(it).count() as u32)).collect(),
            numbers,
        }
    }

    pub fn restore(&self) -> Function {
        let (mut function, mut rest) = (self.empty.emptied(Arenas::new()), &self.numbers[..]);
        function.reserve(self.blocks.iter().map(|it| it.1 as usize).sum());
        self.registers.iter().for_each(|&ty| _ = function.new_reg(ty));
        let mut take = |count: u32| rest.split_off(..count as usize).expect("all were written");
        let register = |number: &u32| Reg::from_u32(number / 2);
        let operand = |number: &u32| match number % 2 {
            0 => register(number).into(),
            _ => self.others[*number as usize / 2].clone(),
        };
        for &(block, count) in &self.blocks {
            for _ in 0..count {
                let (opcode, flags, access, [defs, operands]) = self.forms[take(1)[0] as usize];
                let defs = take(defs).iter().map(register).collect();
                let data = InstData::new(opcode, &[], take(operands).iter().map(operand));
                function.insert(Position::End(block), InstData { flags, access, defs, ..data });
            }
        }
        function
    }
}
