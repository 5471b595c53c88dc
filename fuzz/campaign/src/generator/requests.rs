//! What a program asks of its compiler: attributes, subtarget features, calling conventions and tail
//! calls. None changes what it computes, so they are drawn apart from its statements.

use super::Features;
use super::builder::Builder;
use lockstep_ir::llvm::{
    Block, Body, Constant, FuncId, Function, Global, Inst, InstKind, Linkage, Marker, Signature,
    Symbol, Syntax, Type, Value,
};
use std::sync::Arc;

/// The family that has it, or none for all; what it needs; its name; and its value if it is quoted.
type Row = (&'static str, Features, &'static str, Option<&'static str>);

const ANY: Features = Features::REQUESTS;
const LLC: Features = Features::REQUESTS.union(Features::BEYOND_BACKEND);

const ATTRIBUTES: [Row; 10] = [
    ("", ANY, "optsize", None),
    ("", ANY, "minsize", None),
    ("", ANY, "noinline", None),
    ("", ANY, "sspstrong", None),
    ("", ANY, "frame-pointer", Some("all")),
    ("", ANY, "no-jump-tables", Some("true")),
    ("", ANY, "disable-tail-calls", Some("true")),
    ("aarch64", ANY, "sign-return-address", Some("all")),
    ("aarch64", ANY, "probe-stack", Some("inline-asm")),
    ("", LLC, "stackrealign", Some("")),
];

/// One serves all the functions of a program. The emulator has each of their instructions.
const SUBTARGETS: [Row; 10] = [
    ("aarch64", ANY, "target-features", Some("+strict-align")),
    ("aarch64", ANY, "target-features", Some("+reserve-x18")),
    ("aarch64", ANY, "target-cpu", Some("cortex-a53")),
    ("aarch64", LLC, "target-features", Some("+lse")),
    ("aarch64", LLC, "target-features", Some("+fullfp16")),
    ("aarch64", LLC, "target-features", Some("+outline-atomics")),
    ("aarch64", LLC, "target-features", Some("+v8.2a,+dotprod,+rcpc")),
    ("aarch64", LLC, "target-cpu", Some("cortex-a57")),
    ("mips", ANY, "target-cpu", Some("mips32r2")),
    ("mips", LLC, "target-features", Some("+mips32r2,+nooddspreg")),
];

const CONVENTIONS: [Row; 5] = [
    ("", ANY, "fastcc", None),
    // llc 22 stops at it on AArch64.
    ("mips", ANY, "coldcc", None),
    ("aarch64", LLC, "tailcc", None),
    ("aarch64", LLC, "preserve_mostcc", None),
    ("aarch64", LLC, "aarch64_vector_pcs", None),
];

impl Builder<'_> {
    fn sometimes(&mut self, percent: u64) -> bool {
        self.mix.features.contains(ANY) && self.requests.below(100) < percent
    }

    fn request(&mut self, percent: u64, rows: &[Row], bare: Syntax) -> Option<Marker> {
        self.sometimes(percent).then_some(())?;
        let suits = |(family, needs, ..): &&Row| {
            ["", self.rules.target.family()].contains(family) && self.mix.features.contains(*needs)
        };
        let rows = Vec::from_iter(rows.iter().filter(suits));
        let &(.., name, value) = rows[self.requests.below(rows.len() as u64) as usize];
        Some(Marker::new(value.map_or(bare, |_| Syntax::Quoted), name, value.unwrap_or_default()))
    }

    /// For a function that the module defines.
    pub fn convention(&mut self) -> Option<Marker> {
        self.request(30, &CONVENTIONS, Syntax::Convention)
    }

    pub fn add_attributes(&mut self) {
        let subtarget = self.request(10, &SUBTARGETS, Syntax::Quoted);
        for id in Vec::from_iter(self.module.definitions()) {
            let attribute = self.request(12, &ATTRIBUTES, Syntax::Keyword);
            let markers = &mut self.module.functions[id].signature.markers;
            attribute.into_iter().chain(subtarget.clone()).for_each(|it| markers.insert(it));
        }
    }

    /// At times, puts a function in the way of a call.
    pub fn forward(&mut self, signature: &mut Signature, operands: &mut [Value]) {
        let Value::Constant(Constant::Global(Global::Function(callee))) = operands[0] else {
            return;
        };
        if can_forward(signature) && self.sometimes(30) {
            let name = format!("forward{}", self.module.functions.len());
            let id = self.forwarder(callee, Symbol::new(&name, Linkage::Internal));
            *signature = self.module.functions[id].signature.clone();
            operands[0] = Value::Constant(Constant::Global(Global::Function(id)));
            operands[1..].reverse();
        }
    }

    /// At times, has the program's last function called by another, which takes its name.
    pub fn enclose(&mut self, last: FuncId) {
        if can_forward(&self.module.functions[last].signature) && self.sometimes(10) {
            let convention = self.request(70, &CONVENTIONS, Syntax::Convention);
            let Function { symbol, signature, .. } = &mut self.module.functions[last];
            convention.into_iter().for_each(|it| signature.markers.insert(it));
            let inner = Symbol {
                markers: std::mem::take(&mut symbol.markers),
                ..Symbol::new("enclosed", Linkage::Internal)
            };
            let symbol = std::mem::replace(symbol, inner);
            let id = self.forwarder(last, symbol);
            self.module.functions[id].signature.markers = Default::default();
        }
    }

    /// A function that takes the callee's arguments in the reverse order, and makes a tail call with them.
    fn forwarder(&mut self, callee: FuncId, symbol: Symbol) -> FuncId {
        let mut signature = self.module.functions[callee].signature.clone();
        let mut onward = signature.clone();
        onward.markers.insert(Marker::new(Syntax::Tail, "tail", ""));
        let (mut body, ty) = (Body::default(), signature.result.ty.clone());
        let arguments = (0..signature.params.len() as u32).rev().map(Value::Argument);
        let all = [Value::Constant(Constant::Global(Global::Function(callee)))]
            .into_iter()
            .chain(arguments);
        let block = body.blocks.push(Block::default());
        let call = body.append(block, Inst::new(InstKind::Call(Arc::new(onward)), ty.clone(), all));
        let result = (ty != Type::Void).then_some(Value::Inst(call));
        body.append(block, Inst::new(InstKind::Return, Type::Void, result));
        signature.params.reverse();
        let (body, unmodelled) = (Some(Ok(body)), Vec::new());
        self.module.functions.push(Function { symbol, signature, body, unmodelled })
    }
}

fn can_forward(signature: &Signature) -> bool {
    signature.fixed.is_none() && signature.params.iter().all(|it| it.attributes.byval.is_none())
}
