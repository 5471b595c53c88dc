//! A function's landing pads, and the numbers that it gives to the types which they catch.

use super::{
    BlockId, Body, Constant, Function, Global, Inst, InstKind, Marker, Module, Signature, Type,
    Value,
};
use crate::handlers::{Clause, Handlers};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How a `landingpad` groups its operands, which are symbols, or null to catch every type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pad {
    pub is_cleanup: bool,
    /// `None` for a catch, which has one operand. A filter says how many it has.
    pub clauses: Vec<Option<u32>>,
}

impl Pad {
    /// The routine that `resume` is a call of.
    pub const RESUME: &str = "_Unwind_Resume";

    /// That of its result: the exception and the selector.
    pub fn ty() -> Type {
        Type::structure(vec![Type::Ptr, Type::Int(32)])
    }

    /// Each clause's operands, and whether it is a filter.
    pub(crate) fn split<'v>(
        &self,
        mut operands: &'v [Value],
    ) -> impl Iterator<Item = (&'v [Value], bool)> {
        self.clauses.iter().map_while(move |count| {
            Some((operands.split_off(..count.unwrap_or(1) as usize)?, count.is_some()))
        })
    }
}

fn symbol(ty: &Value) -> Option<Global> {
    if let Value::Constant(Constant::Global(global)) = ty { Some(*global) } else { None }
}

impl Body {
    /// The `landingpad` that a block starts with, after its phis.
    pub fn pad(&self, block: BlockId) -> Option<(&Pad, &Inst)> {
        let mut insts = self.blocks[block].insts.iter().map(|&id| &self.insts[id]);
        let first = insts.find(|it| !matches!(it.kind, InstKind::Phi(_)))?;
        if let InstKind::LandingPad(pad) = &first.kind { Some((pad, first)) } else { None }
    }

    /// If the block ends in an `invoke`, where that goes on, and where it unwinds to.
    pub fn invoked(&self, block: BlockId) -> Option<[BlockId; 2]> {
        let last = &self.insts[*self.blocks[block].insts.last()?];
        if let InstKind::Unwind(blocks) = last.kind { Some(blocks) } else { None }
    }
}

impl Function {
    pub fn personality(&self) -> Option<&str> {
        self.symbol.markers.get("personality")
    }

    pub fn has_landing_pad(&self) -> bool {
        let has_one = |body: &Body| body.blocks.keys().any(|it| body.invoked(it).is_some());
        self.personality().is_some() && self.body.iter().flatten().any(has_one)
    }
}

impl Module {
    /// Whether an exception may come out of one of the function's calls, and be caught or go on.
    pub fn may_unwind(&self, function: &Function) -> bool {
        let is_barred =
            |it: &Signature| it.markers.has("nounwind") || it.markers.has(Marker::INTRINSIC);
        let unwinds = |inst: &Inst| match (&inst.kind, inst.operands.first().and_then(symbol)) {
            (InstKind::Call(_), Some(Global::Function(id)))
                if is_barred(&self.functions[id].signature) =>
            {
                false
            }
            (kind, _) => matches!(kind, InstKind::Call(call) if !is_barred(call)),
        };
        let mut insts = function.body.iter().flatten().flat_map(|it| it.insts.values());
        function.has_landing_pad() || !is_barred(&function.signature) && insts.any(unwinds)
    }
}

/// Any numbering is right. This one counts from 1, in the order of the text.
pub struct Landings<'m> {
    body: &'m Body,
    personality: Option<&'m str>,
    selectors: FxHashMap<Option<Global>, u32>,
}

impl<'m> Landings<'m> {
    pub fn new(function: &'m Function, body: &'m Body) -> Landings<'m> {
        let mut selectors = FxHashMap::default();
        let insts = body.blocks.values().flat_map(|it| &it.insts).map(|&id| &body.insts[id]);
        let naming =
            insts.filter(|it| matches!(it.kind, InstKind::LandingPad(_) | InstKind::TypeId));
        for ty in naming.flat_map(|it| &it.operands) {
            let next = selectors.len() as u32 + 1;
            selectors.entry(symbol(ty)).or_insert(next);
        }
        Landings { body, personality: function.personality(), selectors }
    }

    /// For an operand of a `landingpad` or of `llvm.eh.typeid.for`.
    pub fn selector(&self, ty: &Value) -> u32 {
        self.selectors[&symbol(ty)]
    }

    /// Those of a block that an `invoke` unwinds to.
    pub fn clauses(&self, block: BlockId) -> Vec<Clause<Global>> {
        let (pad, inst) = self.body.pad(block).expect("an invoke unwinds to a landing pad");
        let clause = |(types, is_filter): (&[Value], bool)| match is_filter {
            true => Clause::Filter(types.iter().filter_map(symbol).collect()),
            false => Clause::Catch(self.selector(&types[0]), symbol(&types[0])),
        };
        let cleanup = pad.is_cleanup.then_some(Clause::Cleanup);
        pad.split(&inst.operands).map(clause).chain(cleanup).collect()
    }

    /// The same by name.
    pub fn handlers(&self, module: &Module, block: BlockId) -> Handlers<Arc<str>> {
        let name = |it: &Global| module.symbol(*it).name.clone();
        Handlers {
            personality: self.personality.expect("a landing pad needs a personality").into(),
            clauses: self.clauses(block).iter().map(|it| it.map(name)).collect(),
        }
    }
}
