//! Prints a module so that a given version of LLVM reads it.
//!
//! What the version lacks is dropped, if it is a promise, or else spelled out. Either refines the
//! module, so llc's code must still agree with the interpreter on the original.

use crate::bodies::{body_mut, listed};
use lockstep_codegen::Target;
use lockstep_ir::llvm::{
    Attributes, Body, Constant, FloatKind, FuncId, Function, Global, Inst, InstKind, Linkage,
    Module, Param, Signature, Symbol, Type, Value,
};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Atomic, Bits, Effect, Flags, Op, Predicate};
use std::sync::Arc;

/// The first versions with the `range` attribute, with `scmp` and `ucmp`, and with lifetime markers
/// that take no size.
const RANGE_ATTRIBUTE: u32 = 19;
const THREE_WAY_COMPARE: u32 = 19;
const UNSIZED_LIFETIME: u32 = 22;
/// The first version with `f0x` literals, which deprecates the older ones.
const FLOAT_BITS: u32 = 23;
/// The first version to pass `half` on MIPS as an integer, and not as a `float`. The ABI is silent.
const HALF_AS_INTEGER: u32 = 20;

/// The intrinsics whose names came to end in `.p0`, and in which version.
const UNSUFFIXED: [(Effect, &str, u32); 4] = [
    (Effect::StackSave, "llvm.stacksave", 18),
    (Effect::StackRestore, "llvm.stackrestore", 18),
    (Effect::VaStart, "llvm.va_start", 19),
    (Effect::VaCopy, "llvm.va_copy", 19),
];

/// Why the version cannot be given this function.
pub(crate) fn lack(
    signature: &Signature,
    body: &Body,
    target: &Target,
    version: u32,
) -> Option<String> {
    let callees = listed(body).filter_map(|(_, inst)| match &inst.kind {
        InstKind::Call(callee) => Some(&**callee),
        _ => None,
    });
    let mut passed = callees.chain([signature]).flat_map(|it| it.params.iter().chain([&it.result]));
    if version < HALF_AS_INTEGER && target.family() == "mips" && passed.any(|it| has_half(&it.ty)) {
        return Some(format!("LLVM {version} passes half on MIPS otherwise than later versions"));
    }
    lacking_operation(body, version)
}

fn has_half(ty: &Type) -> bool {
    match ty {
        Type::Struct(structure) => structure.fields.iter().any(has_half),
        _ => {
            *ty == Type::Float(FloatKind::Half)
                || ty.member(0).is_some_and(has_half)
                || ty.lanes().is_some() && has_half(ty.lane())
        }
    }
}

/// One that is not spelled out.
fn lacking_operation(body: &Body, version: u32) -> Option<String> {
    listed(body).find_map(|(_, inst)| {
        let (op, since, form) = match inst.kind {
            InstKind::Op(op @ Op::IsFpClass) => (op, 15, ""),
            InstKind::Op(op @ (Op::MinimumNum | Op::MaximumNum)) => (op, 20, ""),
            InstKind::Vector(VectorOp::Reduce(op @ (Op::Minimum | Op::Maximum))) => {
                (op, 17, "reduction by ")
            }
            InstKind::Effect(Effect::Atomic(Atomic::Update(op), _)) => match op {
                Op::MinNum | Op::MaxNum => (op, 15, "atomic "),
                Op::USubSat => (op, 20, "atomic "),
                Op::Minimum | Op::Maximum => (op, 21, "atomic "),
                _ => return None,
            },
            _ => return None,
        };
        (version < since).then(|| format!("LLVM {version} has no {form}{}", op.name()))
    })
}

/// Only the functions that `is_wanted` are defined. The target is left to llc's command line.
pub fn print(module: &Module, version: u32, is_wanted: impl Fn(FuncId) -> bool) -> String {
    let mut module = Module { triple: None, data_layout: None, ..module.clone() };
    let mut declarations = Declarations { first: module.functions.len(), added: Vec::new() };
    for (id, function) in &mut module.functions {
        if !is_wanted(id) {
            function.body = None;
        }
        adapt_signature(&mut function.signature, version);
        if let Some(body) = body_mut(function) {
            body.insts.values_mut().for_each(|it| adapt_inst(it, version, &mut declarations));
            if version < THREE_WAY_COMPARE {
                spell_out_compares(body);
            }
        }
    }
    let initializers = module.variables.values_mut().flat_map(|it| &mut it.initializer);
    initializers.for_each(|constant| adapt_constant(constant, version));
    declarations.added.into_iter().for_each(|function| _ = module.functions.push(function));
    if version < FLOAT_BITS { module.to_string() } else { format!("{module:#}") }
}

/// The flags that the version does not take on such an instruction.
fn unknown_flags(kind: &InstKind, version: u32) -> Flags {
    let wrap = Flags::NUW | Flags::NSW;
    let (since, flags) = match kind {
        InstKind::Op(Op::Or) => (18, Flags::DISJOINT),
        InstKind::Op(Op::ZExt) => (18, Flags::NNEG),
        InstKind::Op(Op::UIToFP) => (19, Flags::NNEG),
        InstKind::Op(Op::Trunc) => (19, wrap),
        InstKind::GetElementPtr(_) => (19, wrap | Flags::NUSW),
        InstKind::Op(Op::ICmp(_) | Op::FPExt | Op::FPTrunc) => (20, Flags::all()),
        _ => return Flags::empty(),
    };
    if version < since { flags } else { Flags::empty() }
}

fn adapt_attributes(attributes: &mut Attributes, version: u32) {
    if version < RANGE_ATTRIBUTE {
        attributes.ranges.clear();
    }
}

fn adapt_signature(signature: &mut Signature, version: u32) {
    let params = signature.params.iter_mut().chain([&mut signature.result]);
    params.for_each(|param| adapt_attributes(&mut param.attributes, version));
}

fn adapt_constant(constant: &mut Constant, version: u32) {
    let parts = match constant {
        Constant::Aggregate(_, members) => Arc::make_mut(members),
        Constant::Expr(expression) => {
            let expression = Arc::make_mut(expression);
            expression.flags -= unknown_flags(&expression.kind, version);
            &mut expression.operands
        }
        _ => return,
    };
    parts.iter_mut().for_each(|part| adapt_constant(part, version));
}

fn adapt_inst(inst: &mut Inst, version: u32, declarations: &mut Declarations) {
    inst.flags -= unknown_flags(&inst.kind, version);
    for operand in &mut inst.operands {
        if let Value::Constant(constant) = operand {
            adapt_constant(constant, version);
        }
    }
    match &mut inst.kind {
        // A load's promises are metadata, which every version reads.
        InstKind::Load(_) => {}
        InstKind::Call(signature) => adapt_signature(Arc::make_mut(signature), version),
        InstKind::LifetimeStart | InstKind::LifetimeEnd if version < UNSIZED_LIFETIME => {
            let event = if inst.kind == InstKind::LifetimeStart { "start" } else { "end" };
            // The size of the whole object.
            inst.operands.insert(0, Value::int(Bits::ones(64)));
            let name = format!("llvm.lifetime.{event}.p0");
            declarations.call(inst, &name, &[Type::Int(64), Type::Ptr]);
        }
        InstKind::Effect(effect) => {
            let renamed = UNSUFFIXED.iter().find(|(it, _, since)| it == effect && version < *since);
            if let Some((_, name, _)) = renamed {
                declarations.call(inst, name, &vec![Type::Ptr; inst.operands.len()]);
            }
        }
        _ => inst.promises.iter_mut().for_each(|promises| adapt_attributes(promises, version)),
    }
}

/// Intrinsics in forms that the printer does not know, as plain functions after the module's own.
struct Declarations {
    first: usize,
    added: Vec<Function>,
}

impl Declarations {
    /// Makes the instruction a call of `name` on its operands.
    fn call(&mut self, inst: &mut Inst, name: &str, params: &[Type]) {
        let params = params.iter().cloned().map(Param::from).collect();
        let signature = Signature::new(inst.ty.clone().into(), params, None);
        let known = self.added.iter().position(|function| *function.symbol.name == *name);
        let index = known.unwrap_or_else(|| {
            let (symbol, signature) = (Symbol::new(name, Linkage::External), signature.clone());
            self.added.push(Function { symbol, signature, body: None, unmodelled: Vec::new() });
            self.added.len() - 1
        });
        let callee = Global::Function(cranelift_entity::EntityRef::new(self.first + index));
        inst.operands.insert(0, Value::Constant(Constant::Global(callee)));
        inst.kind = InstKind::Call(Arc::new(signature));
    }
}

/// A three-way compare becomes `zext(a > b) - zext(a < b)`.
fn spell_out_compares(Body { blocks, insts, .. }: &mut Body) {
    for block in blocks.values_mut() {
        for id in std::mem::take(&mut block.insts) {
            let predicates = match insts[id].kind {
                InstKind::Op(Op::SCmp) => Some([Predicate::Sgt, Predicate::Slt]),
                InstKind::Op(Op::UCmp) => Some([Predicate::Ugt, Predicate::Ult]),
                _ => None,
            };
            if let Some(predicates) = predicates {
                let Inst { ty, operands, .. } = insts[id].clone();
                let truth = match ty {
                    Type::Vector(lanes, _) => Type::Vector(lanes, Arc::new(Type::BOOL)),
                    _ => Type::BOOL,
                };
                let sides = predicates.map(|predicate| {
                    let compare = InstKind::Op(Op::ICmp(predicate));
                    let holds = insts.push(Inst::new(compare, truth.clone(), operands.clone()));
                    let wide = Inst::new(InstKind::Op(Op::ZExt), ty.clone(), [Value::Inst(holds)]);
                    let wide = insts.push(wide);
                    block.insts.extend([holds, wide]);
                    Value::Inst(wide)
                });
                insts[id] = Inst::new(InstKind::Op(Op::Sub), ty, sides);
            }
            block.insts.push(id);
        }
    }
}
