//! Stand-ins for the functions that a module does not define.
//!
//! A stand-in records its arguments, looks at the memory that it could see, changes a little of
//! it, and returns a value that keeps its promises. Replaying the record against machine code
//! shows a store that sank below the call, a load that rose above it, or a wrong pointer.

use super::execute::{Execution, Next};
use super::footprint::ExpectedByte;
use super::memory::{Kind, Place};
use super::packing::scalars;
use super::pages::{Byte, Part};
use super::random::Random;
use super::scalar::{Scalar, Scalars, State};
use super::{Ending, Result, SetAside};
use crate::llvm::{Function, InstId, InstKind, Signature, Type};
use std::sync::Arc;

/// How many bytes a stand-in looks at from each pointer, unless the parameter promises more.
const WINDOW: u64 = 64;
const MAX_WINDOW: u64 = 4096;
const MAX_CALLS: usize = 10_000;

/// One call to a stand-in.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Scalar,
    pub signature: Arc<Signature>,
    /// The scalars of the arguments, in order. A `byval` pointer stands for the copy's address, of
    /// which nothing is known.
    pub arguments: Vec<Scalar>,
    /// What the stand-in does to memory, in order.
    pub touches: Vec<Touch>,
    /// The scalars of the result, all exact. `None` if the call does not return.
    pub results: Option<Vec<Scalar>>,
}

/// A byte that a stand-in reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// The argument that the byte's address is relative to, if it is not absolute.
    pub base: Option<usize>,
    pub byte: ExpectedByte,
    pub writes: bool,
}

/// Whether `function` has an attribute, of those that we do not model, on how memory is used.
pub fn limits_memory(function: &Function) -> bool {
    const LIMITS: [&str; 6] =
        ["memory", "memonly", "readnone", "readonly", "writeonly", "invariant"];
    function.unmodelled.iter().any(|name| LIMITS.iter().any(|limit| name.contains(limit)))
}

impl Execution<'_, '_, '_> {
    pub fn stand_in(
        &mut self,
        id: InstId,
        callee: &Scalar,
        declared: Option<&Function>,
        signature: &Arc<Signature>,
        arguments: Scalars,
    ) -> Result<Next> {
        if self.calls.len() == MAX_CALLS {
            return Err(SetAside::Limit("calls to undefined functions"));
        }
        let mut call = Call {
            callee: callee.clone(),
            signature: signature.clone(),
            arguments: arguments.into_vec(),
            touches: Vec::new(),
            results: None,
        };
        let mut random = Random::new(self.memory.seed).fork(self.calls.len() as u64);
        let unlimited = !self.frame.limits_memory && !declared.is_some_and(limits_memory);
        self.touch_memory(&mut call, &mut random, unlimited)?;
        let body = self.frame.plan.body;
        let following = body.blocks[self.frame.block].insts[self.frame.position + 1];
        if body.insts[following].kind == InstKind::Unreachable {
            self.calls.push(call);
            return Ok(Next::End(Ending::Left));
        }
        let results = self.stand_in_results(id, declared, &call, random.next_u64())?;
        call.results = Some(results.to_vec());
        self.calls.push(call);
        self.returned(results)
    }

    fn stand_in_results(
        &mut self,
        id: InstId,
        declared: Option<&Function>,
        call: &Call,
        seed: u64,
    ) -> Result<Scalars> {
        let result = &call.signature.result;
        // The module does not record which parameter is `returned`, but its type mostly tells.
        if declared.is_some_and(|callee| callee.unmodelled.iter().any(|name| &**name == "returned"))
            && let Some(index) =
                call.signature.params.iter().position(|param| param.ty == result.ty)
            && let Some(argument) =
                call.arguments.get(index).filter(|value| value.exact().is_some())
            && call.signature.params[..=index].iter().all(|param| param.ty.scalar_count() == 1)
        {
            return Ok(smallvec::smallvec![argument.clone()]);
        }
        let leaves = (0..).zip(scalars(&result.ty, self.memory.layout));
        leaves.map(|(label, (_, ty))| self.draw(id, seed, label, ty, &result.attributes)).collect()
    }

    fn touch_memory(
        &mut self,
        call: &mut Call,
        random: &mut Random,
        unlimited: bool,
    ) -> Result<()> {
        let (layout, signature) = (self.memory.layout, call.signature.clone());
        let mut index = 0;
        for param in &signature.params {
            if let Some(ty) = &param.attributes.byval {
                let unknown = Scalar::undef(layout.pointer_width);
                let source = std::mem::replace(&mut call.arguments[index], unknown);
                let bytes = (0..).zip(self.read_all(&source, layout.size(ty))?);
                let bytes = bytes.map(|(at, byte)| ExpectedByte::new(at, &byte));
                call.touches.extend(bytes.map(|byte| Touch {
                    base: Some(index),
                    byte,
                    writes: false,
                }));
            } else if param.ty == Type::Ptr
                && let Ok(place) = self.memory.locate(&call.arguments[index], 0, 1)
            {
                let result_size = param.attributes.sret.as_ref().map(|ty| layout.size(ty));
                let size = result_size.unwrap_or(param.attributes.dereferenceable.max(WINDOW));
                self.touch(call, random, (Some(index), 0), place, size.min(MAX_WINDOW), unlimited)?;
            }
            index += param.ty.scalar_count() as usize;
        }
        if let Some(place) = self.last_exported.filter(|_| unlimited)
            && let Some(address) = self.memory.objects[place.object].address()
        {
            let place = Place { scope: 0, ..place };
            self.touch(call, random, (None, address + place.offset), place, 8, true)?;
        }
        Ok(())
    }

    /// Fills the bytes of an alloca that have no value, as for a result. If no attribute limits
    /// the stand-in, it also reads the other bytes, and changes the first if that is a number's.
    fn touch(
        &mut self,
        call: &mut Call,
        random: &mut Random,
        (base, start): (Option<usize>, u64),
        place: Place,
        size: u64,
        unlimited: bool,
    ) -> Result<()> {
        let object = &self.memory.objects[place.object];
        let (size, in_stack) =
            (size.min(object.extent.end - place.offset), object.kind == Kind::Stack);
        // Were it to touch what a `noalias` parameter guards, the run would be undefined.
        let unlimited = unlimited && !self.memory.scopes.guard(place.object);
        let clobbers = unlimited && self.settings.clobber && !self.memory.is_constant(place.object);
        self.spend(size / 8)?;
        for (at, byte) in (0..).zip(self.memory.peek(place, size as usize)?) {
            let mut record = |byte: &Byte, writes| {
                call.touches.push(Touch {
                    base,
                    byte: ExpectedByte::new(start + at, byte),
                    writes,
                });
            };
            if unlimited && byte.untrusted != 0xff {
                record(&byte, false);
            }
            let unset = in_stack && byte.state == State::Undef && byte.untrusted == 0xff;
            let fresh = match at {
                _ if unset => Byte::plain(random.next_u64() as u8),
                // One bit, so that a `bool` stays one.
                0 if clobbers && byte.part == Part::Plain && byte.untrusted == 0 => {
                    Byte::plain(byte.value ^ 1)
                }
                _ => continue,
            };
            record(&fresh, true);
            self.memory.write(place.plus(at), 1, |_| fresh)?;
        }
        Ok(())
    }
}
