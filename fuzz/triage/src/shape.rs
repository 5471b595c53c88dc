//! The features of a program, as a set of words.
//!
//! The [`Shape`] of a reduced case is what a program needs in order to show the same fault of llc.
//! Looking for it is far quicker than triage, so a campaign groups and steers its programs by it.

use lockstep_codegen::{Level, Target};
use lockstep_driver::bodies::{body_of, listed};
use lockstep_ir::llvm::{
    Body, Extension, FloatKind, Inst, InstKind, Module, Param, Signature, Type, Value,
};
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Atomic, Effect};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Parameters from this one on are on the stack for every target.
const STACK_PARAMETER: usize = 8;

/// What a program is made of, and what it is compiled for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape(BTreeSet<String>);

impl Shape {
    pub fn of(module: &Module, target: &Target, level: Level) -> Shape {
        let mut features = features(module);
        let level = match level {
            Level::O0 => "O0",
            Level::O2 => "O2",
        };
        features.insert(format!("{} {level}", target.family()));
        Shape(features)
    }

    /// That of a whole program, which is for one target of its family.
    pub fn of_program(module: &Module, target: &Target, level: Level) -> Shape {
        let mut shape = Shape::of(module, target, level);
        shape.0.insert(target.name().into());
        shape
    }

    pub fn of_operation(operation: &str, target: &str) -> Shape {
        Shape([operation, target].map(str::to_owned).into())
    }

    /// A module's features, without what feeds what.
    pub fn operations(module: &Module) -> impl Iterator<Item = String> {
        features(module).into_iter().filter(|feature| !feature.contains('('))
    }

    pub fn is_in(&self, program: &Shape) -> bool {
        self.0.is_subset(&program.0)
    }

    pub fn feature_count(&self) -> usize {
        self.0.len()
    }
}

/// Each operation, such as `and`; its unusual types, `and.odd`; its flags; and what its operands
/// come from, `and(or)`.
fn features(module: &Module) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    if module.variables.values().any(|variable| variable.symbol.thread_local) {
        features.insert("thread-local".to_owned());
    }
    for function in module.functions.values() {
        add_signature(&function.signature, &mut features);
        let Some(body) = body_of(function) else { continue };
        for (_, inst) in listed(body) {
            add_inst(inst, body, &function.signature, &mut features);
        }
    }
    // With no feature at all, a case would stand for every other.
    if features.is_empty() {
        features.insert("return".to_owned());
    }
    features
}

/// A reduced case makes parameters of its values, so their mere types say nothing of a fault.
fn add_signature(signature: &Signature, features: &mut BTreeSet<String>) {
    let is_extended = |param: &Param| param.attributes.extension != Extension::None;
    let params = || signature.params.iter().chain([&signature.result]);
    let held = [
        ("stack-parameter", signature.params.len() > STACK_PARAMETER),
        ("variadic", signature.fixed.is_some()),
        ("extension", params().any(is_extended)),
        ("byval", params().any(|param| param.attributes.byval.is_some())),
        ("aggregate", params().any(|param| param.ty.is_aggregate())),
    ];
    features.extend(held.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()));
}

fn add_inst(inst: &Inst, body: &Body, signature: &Signature, features: &mut BTreeSet<String>) {
    let name = operation(inst);
    let types = inst.operands.iter().map(|operand| body.type_of(signature, operand));
    let classes = BTreeSet::from_iter(types.chain([inst.ty.clone()]).filter_map(|ty| class(&ty)));
    if inst.kind == InstKind::Return {
        // What is returned has its own features, unless it is a parameter.
        let is_computed = matches!(inst.operands.first(), Some(Value::Inst(_)));
        return features
            .extend(classes.iter().filter(|_| !is_computed).map(|it| format!("{name}.{it}")));
    }
    if let InstKind::Call(callee) = &inst.kind {
        add_signature(callee, features);
    }
    features.extend(classes.iter().map(|class| format!("{name}.{class}")));
    features.extend(inst.flags.keywords().map(str::to_owned));
    features.extend(inst.operands.iter().filter_map(|operand| match operand {
        Value::Inst(id) => Some(format!("{name}({})", operation(&body.insts[*id]))),
        Value::Constant(_) => Some(format!("{name}(constant)")),
        Value::Argument(_) => None,
    }));
    features.insert(name);
}

/// Lists of accepted causes hold these words, so they must not change.
fn operation(inst: &Inst) -> String {
    let word = match &inst.kind {
        InstKind::Op(op) => op.name(),
        InstKind::Memory { op, .. } => op.routine(),
        InstKind::Effect(effect) => effect_word(effect),
        InstKind::Vector(VectorOp::Reduce(op)) => return format!("vector-reduce-{}", op.name()),
        InstKind::Vector(VectorOp::Build) => "vector-build",
        InstKind::Vector(VectorOp::Split) => "vector-split",
        InstKind::Vector(VectorOp::Extract) => "vector-extract",
        InstKind::Vector(VectorOp::Insert) => "vector-insert",
        InstKind::Vector(VectorOp::Shuffle) => "vector-shuffle",
        InstKind::Shuffle(_) => "shuffle",
        InstKind::GetElementPtr(_) => "getelementptr",
        InstKind::Alloca { .. } => "alloca",
        InstKind::DynamicAlloca { .. } => "dynamicalloca",
        InstKind::Load(_) => "load",
        InstKind::Store(_) => "store",
        InstKind::ExtractValue(_) => "extractvalue",
        InstKind::InsertValue(_) => "insertvalue",
        InstKind::Phi(_) => "phi",
        InstKind::Call(_) => "call",
        InstKind::Unwind(_) => "invoke",
        InstKind::LandingPad(_) => "landingpad",
        InstKind::TypeId => "typeid",
        InstKind::Assume => "assume",
        InstKind::LifetimeStart => "lifetimestart",
        InstKind::LifetimeEnd => "lifetimeend",
        InstKind::Trap(_) => "trap",
        InstKind::Jump(_) => "jump",
        InstKind::Branch(_) => "branch",
        InstKind::Switch { .. } => "switch",
        InstKind::Return => "return",
        InstKind::Unreachable => "unreachable",
    };
    word.to_owned()
}

fn effect_word(effect: &Effect) -> &'static str {
    match effect {
        Effect::Atomic(Atomic::Load, _) => "atomic-load",
        Effect::Atomic(Atomic::Store, _) => "atomic-store",
        Effect::Atomic(Atomic::CompareExchange, _) => "atomic-compareexchange",
        Effect::Atomic(Atomic::Exchange, _) => "atomic-exchange",
        Effect::Atomic(Atomic::Update(_), _) => "atomic-update",
        Effect::Atomic(Atomic::Nand, _) => "atomic-nand",
        Effect::Fence(_) => "fence",
        Effect::Barrier => "barrier",
        Effect::Allocate(_) => "allocate",
        Effect::StackSave => "stacksave",
        Effect::StackRestore => "stackrestore",
        Effect::VaStart => "vastart",
        Effect::VaCopy => "vacopy",
        Effect::ReturnAddress => "returnaddress",
        Effect::Unwound => "unwound",
    }
}

/// `None` for a type that every target takes as it is, or nearly so.
fn class(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Int(1 | 8 | 16 | 32 | 64) => None,
        Type::Int(..64) => Some("odd"),
        Type::Int(_) => Some("wide"),
        Type::Float(FloatKind::Half) => Some("half"),
        Type::Float(FloatKind::Fp128) => Some("quad"),
        Type::Float(_) => Some("float"),
        Type::Vector(lanes, lane) => {
            let width =
                if let Type::Float(kind) = **lane { Some(kind.width()) } else { lane.int_width() };
            let fills_register =
                matches!(width.map(|it| (it, it.saturating_mul(*lanes))), Some((8..=64, 64 | 128)));
            Some(if fills_register && *lanes > 1 { "vector" } else { "odd-vector" })
        }
        Type::Struct(pair) => class(pair.fields.first()?),
        _ => None,
    }
}
