//! What the IR of a function says of the code for it, and its instructions in MIR do not.
//!
//! Translation and the reader of `.mir` files both take it from the IR, so MIR has no text for it.
//! It is only gathered here. The code generator decides what each part asks for.

use crate::graph::reverse_postorder;
use crate::llvm::{
    Body, Constant, DataLayout, FuncId, Function, Global, InstId, InstKind, Marker, Markers,
    Meaning, Module, Syntax, Type, Value,
};
use crate::{Effect, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub triple: Option<String>,
    pub module: Markers,
    pub symbol: Markers,
    /// Its calling convention and its function attributes.
    pub attributes: Markers,
    /// The markers of its parameters, of its calls and of their callees, but for promises.
    pub interfaces: Vec<Marker>,
    /// Whether it has `memcpy.inline` or `memset.inline`.
    pub inlines_memory: bool,
    /// Each thread-local variable that it names, with any model of access that it states.
    pub thread_models: FxHashMap<Arc<str>, Arc<str>>,
    /// One for each of the first slots, if it has an attribute that asks for a stack protector.
    pub locals: Vec<Local>,
    pub has_dynamic_alloca: bool,
    /// The words for its assembly, if that clobbers a register which a callee must save.
    pub saved_clobber: Option<&'static str>,
    /// How many its body has.
    pub instructions: usize,
}

/// What a stack protector must know of an `alloca`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Local {
    /// The bytes of the largest array in it, and of the largest buffer: an array of characters, or
    /// an `alloca` with a count.
    pub array: Option<u64>,
    pub buffer: Option<u64>,
    /// Whether its address is used for anything but accesses that stay inside it.
    pub is_address_taken: bool,
}

impl Origin {
    /// For a function that the IR does not have.
    pub fn of_module(module: &Module) -> Origin {
        Origin {
            triple: module.triple.clone(),
            module: module.markers.clone(),
            ..Origin::default()
        }
    }

    pub fn of(module: &Module, id: FuncId, layout: DataLayout) -> Origin {
        let function = &module.functions[id];
        let mut origin = Origin {
            symbol: function.symbol.markers.clone(),
            attributes: function.signature.markers.clone(),
            ..Origin::of_module(module)
        };
        function.signature.all_markers().skip(1).for_each(|it| origin.note_interface(it));
        let Some(Ok(body)) = &function.body else { return origin };
        origin.instructions = body.insts.len();
        let has_note = |note: &&str| function.unmodelled.iter().any(|it| **it == **note);
        origin.saved_clobber = Some(Function::SAVED_CLOBBER).filter(has_note);
        if has_note(&Function::NO_TAIL) {
            origin.interfaces.push(Marker::new(Syntax::Tail, "notail", ""));
        }
        let (mut callees, mut signatures) = (FxHashSet::default(), FxHashSet::default());
        for inst in body.blocks.values().flat_map(|it| &it.insts).map(|&it| &body.insts[it]) {
            match &inst.kind {
                InstKind::Memory { inline, .. } => origin.inlines_memory |= inline,
                InstKind::DynamicAlloca { .. } => origin.has_dynamic_alloca = true,
                InstKind::Call(signature) => {
                    if signatures.insert(Arc::as_ptr(signature)) {
                        signature.all_markers().for_each(|it| origin.note_interface(it));
                    }
                    if let Value::Constant(Constant::Global(Global::Function(id))) =
                        inst.operands[0]
                        && callees.insert(id)
                    {
                        let own = module.functions[id].signature.all_markers();
                        own.for_each(|it| origin.note_interface(it));
                    }
                }
                _ => {}
            }
            for operand in &inst.operands {
                if let Value::Constant(constant) = operand
                    && !matches!(constant, Constant::Int(_))
                {
                    origin.note_thread_locals(module, constant);
                }
            }
        }
        if origin.attributes.iter().any(|marker| marker.name.starts_with("ssp")) {
            origin.locals = locals(function, body, layout);
        }
        origin
    }

    fn note_interface(&mut self, markers: &Markers) {
        /// A function's calls repeat a few markers, and a repeat that is kept does no harm.
        const RECENT: usize = 16;
        for marker in markers.iter() {
            // Those of one attribute group share their text.
            let is_it = |it: &Marker| Arc::ptr_eq(&it.name, &marker.name) && it == marker;
            let recent = || self.interfaces.iter().rev().take(RECENT);
            if !recent().any(is_it)
                && marker.meaning() != Meaning::Promise
                && !recent().any(|it| it == marker)
            {
                self.interfaces.push(marker.clone());
            }
        }
    }

    fn note_thread_locals(&mut self, module: &Module, constant: &Constant) {
        let parts = match constant {
            Constant::Global(Global::Variable(id)) => {
                let symbol = &module.variables[*id].symbol;
                if symbol.thread_local {
                    let model = symbol.markers.get("thread_local").unwrap_or_default();
                    self.thread_models.insert(symbol.name.clone(), model.into());
                }
                return;
            }
            Constant::Expr(expression) => &expression.operands[..],
            Constant::Aggregate(_, members) => members,
            _ => return,
        };
        parts.iter().for_each(|part| self.note_thread_locals(module, part));
    }
}

fn locals(function: &Function, body: &Body, layout: DataLayout) -> Vec<Local> {
    let mut locals = Vec::<Local>::new();
    // For each pointer into a local: which, and how many of its bytes lie from there on.
    let mut pointers = FxHashMap::<InstId, (usize, u64)>::default();
    let order = reverse_postorder(body.entry(), |block| body.successors(block));
    let insts = || order.iter().flat_map(|&block| &body.blocks[block].insts);
    let pointer = |pointers: &FxHashMap<_, _>, value: &Value| match value {
        Value::Inst(id) => pointers.get(id).copied(),
        _ => None,
    };
    for &id in insts() {
        let inst = &body.insts[id];
        let base = || pointer(&pointers, &inst.operands[0]);
        let place = match &inst.kind {
            InstKind::Alloca { ty, count, .. } => {
                let (size, mut local) = (layout.size(ty).saturating_mul(*count), Local::default());
                local.note_arrays(ty, layout, &mut FxHashSet::default());
                if *count != 1 {
                    (local.array, local.buffer) = (Some(size), Some(size));
                }
                locals.push(local);
                Some((locals.len() - 1, size))
            }
            InstKind::Op(Op::Copy) => base(),
            InstKind::GetElementPtr(ty) => base().and_then(|(local, left): (usize, u64)| {
                Some((local, left.checked_sub(offset(ty, &inst.operands[1..], layout)?)?))
            }),
            _ => None,
        };
        pointers.extend(place.map(|place| (id, place)));
    }
    for &id in insts() {
        let inst = &body.insts[id];
        let bytes = |value| layout.store_size(&body.type_of(&function.signature, value));
        for (index, operand) in inst.operands.iter().enumerate() {
            let Some((local, left)) = pointer(&pointers, operand) else { continue };
            let stays_inside = match (&inst.kind, index) {
                (InstKind::Load(_), _) => layout.store_size(&inst.ty) <= left,
                (InstKind::Store(_), 1) => bytes(&inst.operands[0]) <= left,
                (InstKind::Effect(Effect::Atomic(..)), 0) => {
                    inst.operands.get(1).map_or(layout.store_size(&inst.ty), bytes) <= left
                }
                (InstKind::LifetimeStart | InstKind::LifetimeEnd, _) => true,
                _ => pointers.contains_key(&id),
            };
            locals[local].is_address_taken |= !stays_inside;
        }
    }
    locals
}

impl Local {
    /// A struct may be named many times over, and is looked into once.
    fn note_arrays(&mut self, ty: &Type, layout: DataLayout, seen: &mut FxHashSet<usize>) {
        match ty {
            Type::Array(_, element) => {
                let size = Some(layout.size(ty));
                self.array = self.array.max(size);
                if **element == Type::Int(8) {
                    self.buffer = self.buffer.max(size);
                }
                self.note_arrays(element, layout, seen);
            }
            Type::Struct(structure) if seen.insert(Arc::as_ptr(structure).addr()) => {
                structure.fields.iter().for_each(|field| self.note_arrays(field, layout, seen));
            }
            _ => {}
        }
    }
}

/// What a `getelementptr` adds, if its indices are constants and none is negative.
fn offset(mut ty: &Type, indices: &[Value], layout: DataLayout) -> Option<u64> {
    let mut total = 0_u64;
    for (depth, index) in indices.iter().enumerate() {
        let (index, step) = (u64::try_from(index.as_int()?.to_i64()?).ok()?, ty);
        if depth > 0 {
            ty = ty.member(if matches!(ty, Type::Struct(_)) { index } else { 0 })?;
        }
        total = total.checked_add(match step {
            Type::Struct(structure) if depth > 0 => layout.field_offset(structure, index as usize),
            _ => index.checked_mul(layout.size(ty))?,
        })?;
    }
    Some(total)
}
