//! The edits, and how a batch of them makes a candidate. A candidate may be ill formed: the reducer
//! checks it, which is simpler than foreseeing every way in which two edits can clash.

use super::lanes::Window;
use super::numbers::{Scalars, constant_of, scalars_of};
use super::observe::{Moment, Observation};
use super::{Reproducer, narrow, symbols, tidy};
use lockstep_driver::bare_line;
use lockstep_driver::bodies::{body_mut, body_of, listed};
use lockstep_ir::interpreter::{buffer_area, pack, unpack};
use lockstep_ir::llvm::{
    Attributes, BlockId, Body, Constant, DataLayout, FuncId, Global, Inst, InstId, InstKind,
    Linkage, RunLine, Signature, Type, Value, VarId,
};
use lockstep_ir::{Bits, Flags};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Beyond this many parameters, a function with no run shares those that it has.
const MANY_PARAMETERS: usize = 24;

#[derive(Clone)]
pub(super) enum Edit {
    DropRun(usize),
    DropBody(FuncId),
    DropSymbol(Global),
    DropAlias(usize),
    DropStructors,
    ClearInitializer(VarId),
    /// Makes a thread-local variable an ordinary one.
    Share(VarId),
    Lanes(Window),
    /// One that the body does not use.
    DropParameter(FuncId, usize),
    DropResult(FuncId),
    DropAttributes(FuncId),
    /// Runs the callee of this call in place of all other runs.
    Descend(FuncId, InstId, FuncId),
    Narrow {
        from: u32,
        to: u32,
    },
    Input {
        run: usize,
        index: usize,
        bits: Bits,
    },
    Inst(FuncId, InstId, Change),
}

#[derive(Clone)]
pub(super) enum Change {
    Replace(With),
    Jump(BlockId),
    Return,
    /// The function ends here, and gives this instruction's value.
    ReturnValue,
    DropCase(usize),
    DropPromises,
    /// An operand becomes a new parameter.
    Abstract(usize),
    Constant(usize, Constant),
}

#[derive(Clone, Copy)]
pub(super) enum With {
    /// A new parameter, which runs give the value that was seen.
    Argument(Moment),
    /// The value that was seen, or else zero.
    Seen,
    Number(u64),
    Operand(usize),
}

struct Draft<'a> {
    original: &'a Reproducer,
    seen: &'a Observation,
    layout: DataLayout,
    new: Reproducer,
    /// The symbols that code or data refers to. Such a function keeps its type.
    referenced: FxHashSet<Global>,
    replaced: BTreeMap<FuncId, BTreeMap<InstId, With>>,
    dropped: FxHashSet<Global>,
}

/// With `sweep`, all that is left unused goes too.
pub(super) fn apply(
    original: &Reproducer,
    edits: &[Edit],
    seen: &Observation,
    layout: DataLayout,
    sweep: bool,
) -> Reproducer {
    let mut draft = Draft {
        original,
        seen,
        layout,
        new: original.clone(),
        referenced: symbols::referenced(&original.module),
        replaced: BTreeMap::new(),
        dropped: FxHashSet::default(),
    };
    // Backwards, so that removing an item does not renumber those that are still to be edited.
    edits.iter().rev().for_each(|edit| draft.edit(edit));
    for (function, replaced) in std::mem::take(&mut draft.replaced) {
        draft.replace(function, &replaced);
    }
    let Draft { mut new, mut dropped, .. } = draft;
    new.module.functions.values_mut().filter_map(body_mut).for_each(|it| tidy::tidy(it, sweep));
    if sweep {
        dropped.extend(symbols::unreachable(&new));
    }
    symbols::remove(&mut new.module, &dropped);
    new
}

fn drop_attributes(signature: &mut Signature) {
    let params = signature.params.iter_mut().chain([&mut signature.result]);
    params.for_each(|param| param.attributes = Attributes::default());
}

fn returning(ty: &Type) -> Inst {
    Inst::new(
        InstKind::Return,
        Type::Void,
        (*ty != Type::Void).then(|| Value::Constant(Constant::zero(ty))),
    )
}

impl Draft<'_> {
    fn body(&mut self, function: FuncId) -> &mut Body {
        body_mut(&mut self.new.module.functions[function]).expect("the edit is in a body")
    }

    fn runs_of(&mut self, function: FuncId) -> impl Iterator<Item = &mut RunLine> {
        let name = &self.original.module.functions[function].symbol.name;
        self.new.runs.iter_mut().filter(move |run| run.function == **name)
    }

    fn edit(&mut self, edit: &Edit) {
        let module = &mut self.new.module;
        match *edit {
            Edit::DropRun(index) => _ = self.new.runs.remove(index),
            Edit::DropBody(id) => {
                let function = &mut module.functions[id];
                (function.body, function.symbol.linkage) = (None, Linkage::External);
                self.new.runs.retain(|run| run.function != *function.symbol.name);
            }
            Edit::DropSymbol(symbol) => _ = self.dropped.insert(symbol),
            Edit::DropAlias(index) => _ = module.aliases.remove(index),
            Edit::DropStructors => (module.constructors, module.destructors) = Default::default(),
            Edit::Share(id) => module.variables[id].symbol.thread_local = false,
            Edit::Lanes(window) => window.apply(&mut self.new),
            Edit::ClearInitializer(id) => {
                module.variables[id]
                    .initializer
                    .iter_mut()
                    .for_each(|it| *it = Constant::zero(&it.ty()));
            }
            Edit::DropParameter(id, index) => self.drop_parameter(id, index),
            Edit::DropResult(id) => _ = self.set_result(id, &Type::Void),
            Edit::DropAttributes(id) => {
                module.functions[id].symbol.linkage = Linkage::External;
                drop_attributes(&mut module.functions[id].signature);
                symbols::for_each_call(module, id, |signature, _| drop_attributes(signature));
            }
            Edit::Descend(caller, call, callee) => self.descend(caller, call, callee),
            Edit::Narrow { from, to } => narrow::narrow(&mut self.new, from, to),
            Edit::Input { run, index, ref bits } => {
                self.new.runs[run].arguments[index] = bits.clone()
            }
            Edit::Inst(function, id, ref change) => self.change(function, id, change),
        }
    }

    fn change(&mut self, function: FuncId, id: InstId, change: &Change) {
        let signature = &self.original.module.functions[function].signature;
        let inst = &mut self.body(function).insts[id];
        match *change {
            Change::Replace(with) => {
                _ = self.replaced.entry(function).or_default().insert(id, with)
            }
            Change::Jump(block) => *inst = Inst::new(InstKind::Jump(block), Type::Void, []),
            Change::Return => *inst = returning(&signature.result.ty),
            Change::ReturnValue => self.return_value(function, id),
            Change::DropCase(index) => {
                if let InstKind::Switch { cases, .. } = &mut inst.kind {
                    cases.remove(index);
                }
            }
            Change::DropPromises => {
                (inst.flags, inst.promises) = (Flags::empty(), None);
                if let InstKind::Load(access) | InstKind::Store(access) = &mut inst.kind {
                    access.volatile = false;
                }
            }
            Change::Abstract(index) => {
                let old = inst.operands[index].clone();
                let ty = self.body(function).type_of(signature, &old);
                let argument = self.argument(function, &ty, &written(&old));
                self.body(function).insts[id].operands[index] = argument;
            }
            Change::Constant(index, ref constant) => {
                inst.operands[index] = Value::Constant(constant.clone())
            }
        }
    }

    fn replace(&mut self, function: FuncId, replaced: &BTreeMap<InstId, With>) {
        let body = self.body(function);
        let blocks = body.blocks.values_mut();
        blocks.for_each(|block| block.insts.retain(|id| !replaced.contains_key(id)));
        let used: FxHashSet<InstId> = listed(body).flat_map(|(_, inst)| tidy::uses(inst)).collect();
        let mut values = tidy::Substitution::default();
        for (&id, &with) in replaced {
            let Inst { ty, operands, .. } = self.body(function).insts[id].clone();
            let seen = |moment| self.seen.value(function, id, moment);
            let value = match (with, ty.int_width()) {
                (With::Operand(index), _) => operands[index].clone(),
                _ if !used.contains(&id) => continue,
                (With::Argument(moment), _) => self.argument(function, &ty, seen(moment)),
                (With::Number(number), Some(width)) => Value::int(Bits::new(width, number)),
                _ => Value::Constant(constant_of(&ty, seen(Moment::Last))),
            };
            values.insert(id, value);
        }
        tidy::substitute(self.body(function), values);
    }

    /// What a run line passes for a value. A pointer that we cannot name gets a buffer.
    fn input(&self, ty: &Type, seen: &[Bits], position: usize) -> Bits {
        const BUFFER_STRIDE: u64 = 1 << 18;
        let buffer = buffer_area(self.layout).start + (position as u64 % 64) * BUFFER_STRIDE;
        let unseen = if *ty == Type::Ptr { buffer + BUFFER_STRIDE / 2 } else { 0 };
        let unseen = std::iter::repeat(Bits::new(64, unseen));
        pack(ty, &mut seen.iter().cloned().chain(unseen), self.layout)
    }

    /// A new parameter, or a constant if the function's type cannot change.
    fn argument(&mut self, function: FuncId, ty: &Type, seen: &[Bits]) -> Value {
        if self.referenced.contains(&Global::Function(function)) {
            return Value::Constant(constant_of(ty, seen));
        }
        let Signature { params, fixed, .. } = &mut self.new.module.functions[function].signature;
        let count = params.len();
        let shared = params.iter().rposition(|param| param.ty == *ty);
        if let Some(index) = shared.filter(|_| count >= MANY_PARAMETERS && self.new.runs.is_empty())
        {
            return Value::Argument(index as u32);
        }
        params.push(ty.clone().into());
        fixed.iter_mut().for_each(|fixed| *fixed += 1);
        let input = self.input(ty, seen, count);
        self.runs_of(function).for_each(|run| run.arguments.push(input.clone()));
        Value::Argument(count as u32)
    }

    fn drop_parameter(&mut self, id: FuncId, index: usize) {
        self.runs_of(id).for_each(|run| _ = run.arguments.remove(index));
        let function = &mut self.new.module.functions[id];
        function.signature.params.remove(index);
        function.signature.fixed.iter_mut().for_each(|fixed| *fixed -= 1);
        if let Some(body) = body_mut(function) {
            if index < body.argument_names.len() {
                body.argument_names.remove(index);
            }
            for operand in body.insts.values_mut().flat_map(|inst| &mut inst.operands) {
                if let Value::Argument(number) = operand {
                    *number -= u32::from(*number as usize > index);
                }
            }
        }
        symbols::for_each_call(&mut self.new.module, id, |signature, operands| {
            if index < signature.params.len() {
                signature.params.remove(index);
                signature.fixed.iter_mut().for_each(|fixed| *fixed = fixed.saturating_sub(1));
                operands.remove(index + 1);
            }
        });
    }

    /// Makes every return give zero. Says whether the function's type could be changed.
    fn set_result(&mut self, function: FuncId, ty: &Type) -> bool {
        let result = &mut self.new.module.functions[function].signature.result;
        if result.ty != *ty {
            if self.referenced.contains(&Global::Function(function)) {
                return false;
            }
            *result = ty.clone().into();
        }
        let insts = self.body(function).insts.values_mut();
        insts.filter(|inst| inst.kind == InstKind::Return).for_each(|inst| *inst = returning(ty));
        true
    }

    fn return_value(&mut self, function: FuncId, id: InstId) {
        let ty = self.body(function).insts[id].ty.clone();
        if !self.set_result(function, &ty) {
            return;
        }
        let Body { blocks, insts, .. } = self.body(function);
        for block in blocks.values_mut() {
            if let Some(position) = block.insts.iter().position(|&other| other == id) {
                block.insts.truncate(position + 1);
                let inst = Inst::new(InstKind::Return, Type::Void, [Value::Inst(id)]);
                block.insts.push(insts.push(inst));
            }
        }
    }

    fn descend(&mut self, caller: FuncId, call: InstId, callee: FuncId) {
        let functions = &self.original.module.functions;
        let operands = &body_of(&functions[caller]).expect("it has a call").insts[call].operands;
        let run = self.runs_of(caller).next().map(|run| run.arguments.clone()).unwrap_or_default();
        let params = functions[callee].signature.params.iter().enumerate();
        let arguments = params.map(|(index, param)| {
            let seen = match operands.get(index + 1) {
                Some(Value::Inst(id)) => self.seen.value(caller, *id, Moment::Last).into(),
                Some(Value::Argument(number)) if let Some(bits) = run.get(*number as usize) => {
                    unpack(
                        &functions[caller].signature.params[*number as usize].ty,
                        bits,
                        self.layout,
                    )
                }
                other => other.map(written).unwrap_or_default(),
            };
            self.input(&param.ty, &seen, index)
        });
        self.new.runs = vec![bare_line(&functions[callee].symbol.name, arguments.collect())];
        self.new.module.functions[callee].symbol.linkage = Linkage::External;
    }
}

/// What a constant says of itself.
fn written(value: &Value) -> Scalars {
    let Value::Constant(constant) = value else { return Scalars::new() };
    scalars_of(constant).unwrap_or_default()
}
