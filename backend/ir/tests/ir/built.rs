//! Modules that are built in memory can be wrong in ways that text cannot.

use crate::support::{assemble, files, is_mir};
use lockstep_ir::llvm::{self, Body, Constant, InstId, InstKind, Module, StructType, Type, Value};
use lockstep_ir::{Flags, Op, mir};
use std::collections::HashMap;
use std::sync::Arc;

const TEXT: &str = "
    @a = external global i8
    @b = external global i8
    define i8 @f(i8 %x) {
      %y = add i8 %x, 1
      %z = add i8 %y, 1
      ret i8 %z
    }";

fn edited(edit: impl FnOnce(&mut Body, InstId)) -> Module {
    let mut module = llvm::parse(TEXT).unwrap();
    let function = module.functions.values_mut().next().unwrap();
    edit(function.body.as_mut().unwrap().as_mut().unwrap(), InstId::from_u32(0));
    module
}

#[test]
fn the_check_finds_each_fault() {
    let finds = |message: &str, edit: fn(&mut Body, InstId)| {
        let error = llvm::check(&edited(edit)).unwrap_err();
        assert!(error.contains(message), "{error}");
    };
    finds("only in MIR", |body, y| body.insts[y].kind = InstKind::Op(Op::UMulH));
    finds("cannot have", |body, y| body.insts[y].flags = Flags::EXACT);
    finds("cannot take (i8)", |body, y| body.insts[y].operands.truncate(1));
    finds("argument 1 does not", |body, y| body.insts[y].operands[0] = Value::Argument(1));
    finds("an integer zero", |body, y| {
        body.insts[y].operands[1] = Value::Constant(Constant::Zero(Type::Int(8)));
    });
    finds("inst0 is in no block", |body, y| {
        body.blocks.values_mut().for_each(|b| b.insts.retain(|&id| id != y))
    });
    finds("listed twice", |body, y| body.blocks.values_mut().for_each(|b| b.insts.insert(0, y)));
    finds("terminator", |body, _| body.blocks.values_mut().for_each(|b| b.insts.truncate(2)));
    finds("block1 is empty", |body, _| _ = body.blocks.push(Default::default()));
}

#[test]
fn clashing_names_are_printed_apart() {
    let mut module =
        edited(|body, _| body.insts.values_mut().for_each(|i| i.name = Some("x".into())));
    for (variable, width) in module.variables.values_mut().zip(1..) {
        let (name, fields) = (Some("T".into()), vec![Type::Int(width)]);
        variable.ty = Type::Struct(Arc::new(StructType { name, fields, packed: false }));
        variable.symbol.name = "f".into();
    }
    let printed = module.to_string();
    assemble(&printed).unwrap();
    assert_eq!(llvm::parse(&printed).unwrap().to_string(), printed);
}

#[test]
fn a_checker_that_has_passed_a_function_finds_each_later_fault() {
    let text = "---\nname: f\nbody: |\n  bb.0:\n    %0:_(s8), %1:_(s32) = ENTRY\n    \
                %2:_(s8) = G_ADD %0, %0\n    %3:_(s8) = G_ADD %2, %0\n    RET %3\n...\n";
    let finds = |message: &str, edit: fn(&mut mir::Function, [mir::Inst; 4])| {
        let mut function = mir::parse(text, &crate::toy::ISA).unwrap().functions.remove(0);
        let mut checker = mir::Checker::default();
        checker.check(&function).unwrap();
        let insts = Vec::from_iter(function.all_insts());
        edit(&mut function, insts.try_into().unwrap());
        let error = checker.check(&function).unwrap_err();
        assert!(error.contains(message), "{error}");
    };
    finds("cannot take", |f, [entry, add, ..]| {
        f.set_use(mir::Use { inst: add, operand: 0 }, f[entry].defs[1])
    });
    finds("cannot take", |f, [entry, add, ..]| {
        _ = f.replace_uses(f[add].defs[0], f[entry].defs[1])
    });
    finds("does not dominate", |f, [_, add, next, _]| {
        f.set_use(mir::Use { inst: add, operand: 0 }, f[next].defs[0])
    });
    finds("needs a location", |f, _| f.stage = mir::Stage::Generic);
    finds("cannot take", |f, [_, add, ..]| {
        let result = f.new_reg(mir::Type::Scalar(8));
        f.insert(mir::Position::Before(add), mir::InstData::new(Op::Add, &[result], []));
    });
}

#[test]
fn an_archived_function_comes_back_the_same_but_for_the_numbers_of_its_registers() {
    let contents = |function: &mir::Function| {
        let mut order = HashMap::new();
        let mut renamed = |reg: &mut mir::Reg| {
            let (next, ty) = (mir::Reg::from_u32(order.len() as u32), function.ty(*reg));
            *reg = *order.entry(*reg).or_insert(next);
            ty
        };
        let insts = function.all_insts().map(|inst| {
            let mut data = function[inst].clone();
            let uses = data.operands.iter_mut().filter_map(|operand| match operand {
                mir::Operand::Reg(reg) => Some(reg),
                _ => None,
            });
            let types = Vec::from_iter(data.defs.iter_mut().chain(uses).map(&mut renamed));
            (function.block_of(inst), data, types)
        });
        (Vec::from_iter(insts), function.slots.clone(), function.stage)
    };
    let mut compared = 0;
    for (_, text) in files("text").into_iter().filter(|(path, _)| is_mir(path)) {
        for function in mir::parse(&text, &crate::toy::ISA).unwrap().functions {
            assert_eq!(contents(&mir::Archived::new(&function).restore()), contents(&function));
            compared += function.all_insts().count();
        }
    }
    assert!(compared > 50, "{compared}");
}
