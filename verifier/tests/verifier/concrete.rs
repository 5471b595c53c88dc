//! Runs a MIR function of one block and no memory on plain numbers, as an oracle for verdicts.

use lockstep_ir::mir::{self, Function, Machine, Opcode, Operand};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, Domain, Numbers};
use std::collections::HashMap;

struct Chooser<'a>(&'a dyn Fn(u32) -> u64);

impl Numbers for Chooser<'_> {
    fn choose(&self, width: u32) -> Bits {
        Bits::new(width, self.0(width))
    }
}

impl Machine for Chooser<'_> {
    fn load(&self, _: &Bits, _: u32, _: u32) -> Bits {
        unreachable!("the functions have no memory")
    }
    fn store(&self, _: &Bits, _: &Bits, _: u32) {
        unreachable!("the functions have no memory")
    }
}

/// The results, or `None` for undefined behaviour. `choose` gives the bits of each choice, by its width.
pub fn run(
    function: &Function,
    arguments: &[Val<Bits>],
    choose: &dyn Fn(u32) -> u64,
) -> Option<Vec<Val<Bits>>> {
    let chooser = &Chooser(choose);
    let (mut values, mut is_defined) = (HashMap::new(), true);
    for data in function.all_insts().map(|inst| &function[inst]) {
        let value = |operand: &Operand| match operand {
            Operand::Reg(reg) => values.get(reg).cloned().or_else(|| {
                let poison = Bits::zero(function.ty(*reg).lanes());
                Some(Val { bits: chooser.arbitrary(function.width(*reg)), poison })
            }),
            Operand::Mask(_) => Some(Val::defined(chooser, Bits::zero(1))),
            _ => operand.as_imm().map(|bits| Val::defined(chooser, bits.clone())),
        };
        let operands: Vec<Val<Bits>> = data.operands.iter().filter_map(value).collect();
        match (data.opcode, mir::execute(chooser, function, data, &operands)) {
            (Opcode::Return, _) => return is_defined.then_some(operands),
            (Opcode::Entry, _) => values.extend(data.defs.iter().copied().zip(arguments.to_vec())),
            (_, Some(done)) => {
                is_defined &= done.undefined.is_zero();
                values.extend(data.defs.iter().copied().zip(done.results));
            }
            (_, None) => {}
        }
    }
    unreachable!("the function returns")
}
