//! What is worked out once about a function, for all its runs.

use super::hints::Hints;
use super::stand_in::limits_memory;
use super::{Result, SetAside};
use crate::llvm::{Body, FuncId, Function, InstId, InstKind, Landings, Module, Type, Value};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// The most scalars that all frames together may hold.
pub const MAX_SLOTS: usize = 1 << 21;

pub struct Plan<'m> {
    pub id: FuncId,
    pub function: &'m Function,
    pub body: &'m Body,
    /// Where each parameter's values start in a frame, then each instruction's, then its size.
    starts: Vec<usize>,
    /// The allocas that are dead until a `lifetime.start`.
    pub marked: FxHashSet<InstId>,
    /// See [`limits_memory`].
    pub limits_memory: bool,
    hints: OnceCell<Hints<'m>>,
    landings: OnceCell<Landings<'m>>,
}

impl<'m> Plan<'m> {
    fn new(id: FuncId, function: &'m Function) -> Result<Plan<'m>> {
        let name = &function.symbol.name;
        let body = match &function.body {
            Some(Ok(body)) => body,
            Some(Err(reason)) => return Err(SetAside::Unsupported(format!("@{name} is {reason}"))),
            None => return Err(SetAside::Unsupported(format!("@{name} has no body"))),
        };
        let params = function.signature.params.iter().map(|param| &param.ty);
        let (mut starts, mut size) = (vec![0], 0);
        for ty in params.chain(body.insts.values().map(|inst| &inst.ty)) {
            size += slot_count(ty)?;
            starts.push(size);
        }
        if size > MAX_SLOTS {
            return Err(SetAside::Limit("values"));
        }
        let markers = body.insts.values().filter(|inst| inst.kind == InstKind::LifetimeStart);
        let marked = markers.filter_map(|marker| match marker.operands[0] {
            Value::Inst(alloca) => Some(alloca),
            _ => None,
        });
        Ok(Plan {
            id,
            function,
            body,
            starts,
            marked: marked.collect(),
            limits_memory: limits_memory(function),
            hints: OnceCell::new(),
            landings: OnceCell::new(),
        })
    }

    pub fn frame_size(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    #[inline]
    pub fn argument_slots(&self, index: u32) -> Range<usize> {
        self.starts[index as usize]..self.starts[index as usize + 1]
    }

    #[inline]
    pub fn slots(&self, inst: InstId) -> Range<usize> {
        self.argument_slots(self.function.signature.params.len() as u32 + inst.as_u32())
    }

    pub fn landings(&self) -> &Landings<'m> {
        self.landings.get_or_init(|| Landings::new(self.function, self.body))
    }

    pub fn hints(&self) -> &Hints<'m> {
        self.hints.get_or_init(|| Hints::new(self.body))
    }
}

pub fn slot_count(ty: &Type) -> Result<usize> {
    let count = usize::try_from(ty.scalar_count()).ok().filter(|&count| count <= MAX_SLOTS);
    count.ok_or(SetAside::Limit("values"))
}

pub struct Plans<'m> {
    module: &'m Module,
    made: Vec<Option<Rc<Plan<'m>>>>,
}

impl<'m> Plans<'m> {
    pub fn new(module: &'m Module) -> Plans<'m> {
        Plans { module, made: vec![None; module.functions.len()] }
    }

    pub fn get(&mut self, id: FuncId) -> Result<Rc<Plan<'m>>> {
        Ok(match &mut self.made[id.as_u32() as usize] {
            Some(plan) => plan.clone(),
            empty => empty.insert(Rc::new(Plan::new(id, &self.module.functions[id])?)).clone(),
        })
    }
}
