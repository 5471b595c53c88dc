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
use super::sight::Sight;
use super::{Ending, Result, SetAside, Thrown};
use crate::llvm::{Function, InstId, Marker, Param, Signature, Type};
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
    /// The stores before the call that the callee can see.
    pub sight: Sight,
    /// What the stand-in does to memory, in order.
    pub touches: Vec<Touch>,
    /// The scalars of the result, all exact. `None` if the call does not return.
    pub results: Option<Vec<Scalar>>,
    /// What it throws in place of that.
    pub thrown: Option<Thrown>,
    /// Whether it has no effect but its results, so that it may be merged or moved. Two
    /// such calls that look the same to the callee have the same results.
    pub is_removable: bool,
    /// Whether it promises to return. Otherwise one of its like must stay.
    pub will_return: bool,
}

/// A byte that a stand-in reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// What a stand-in does to the memory that it can see.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// It reads it, and changes a little.
    Any,
    /// It only fills the bytes of allocas that have no value.
    Fills,
    Reads,
    None,
}

/// What a call that changes no memory does to it. `None` if it may change some.
fn use_if_removable(call: &Signature, declared: Option<&Function>) -> Option<Use> {
    if call.markers.has(Marker::INTRINSIC) {
        return Some(Use::Fills);
    }
    let signatures = || std::iter::once(call).chain(declared.map(|it| &it.signature));
    let says = |name| signatures().any(|it| it.markers.has(name));
    let effects = || signatures().filter_map(|it| it.markers.get("memory"));
    if !says("readnone") && !says("readonly") && effects().all(|it| it.contains("write")) {
        return None;
    }
    let reads = |effects: &str| match effects.split(',').find(|it| it.contains("argmem")) {
        Some(own) => own.contains("read"),
        None => effects.starts_with("read"),
    };
    let is_blind = says("readnone")
        || says("inaccessiblememonly")
        || !effects().all(reads)
        || signatures().flat_map(|it| &it.params).any(|it| it.attributes.markers.has("readnone"));
    Some(if is_blind { Use::None } else { Use::Reads })
}

impl Call {
    /// Whether machine code could not tell the two apart.
    pub fn looks_like(&self, other: &Call) -> bool {
        let is_same = |(a, b): (&Scalar, &Scalar)| {
            a.width() == b.width() && a.untrusted == b.untrusted && a.bits == b.bits
        };
        self.callee == other.callee
            && self.signature.result == other.signature.result
            && self.arguments.len() == other.arguments.len()
            && self.arguments.iter().zip(&other.arguments).all(is_same)
            && self.touches == other.touches
    }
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
        let returns = self.may_return();
        let removable =
            use_if_removable(signature, declared).filter(|_| returns && signature.fixed.is_none());
        self.kept_calls += usize::from(removable.is_none());
        let mut call = Call {
            callee: callee.clone(),
            signature: signature.clone(),
            arguments: arguments.into_vec(),
            sight: Sight::default(),
            touches: Vec::new(),
            results: None,
            thrown: None,
            is_removable: removable.is_some(),
            will_return: signature.markers.has("willreturn")
                || declared.is_some_and(|it| it.signature.markers.has("willreturn")),
        };
        let mut random = Random::new(self.memory.seed).fork(self.calls.len() as u64);
        let unlimited = !self.frame.limits_memory && !declared.is_some_and(limits_memory);
        let usage = removable.unwrap_or(if unlimited { Use::Any } else { Use::Fills });
        call.sight = self.sight(&call, declared)?;
        self.touch_memory(&mut call, &mut random, usage)?;
        if let Some(thrown) = self.throws(id, &call, declared, random.fork(u64::MAX))? {
            self.calls.push(Call { thrown: Some(thrown.clone()), ..call });
            return self.unwind(&thrown);
        } else if !returns {
            self.calls.push(call);
            return Ok(Next::End(Ending::Left));
        }
        let earlier = if call.is_removable { &self.calls[..] } else { &[] };
        let twin = earlier.iter().rfind(|it| it.is_removable && it.looks_like(&call));
        let results = match twin.and_then(|twin| twin.results.as_deref()) {
            Some(results) => results.into(),
            None => self.stand_in_results(id, declared, &call, random.next_u64())?,
        };
        if signature.result.attributes.noalias
            || declared.is_some_and(|it| it.signature.result.attributes.noalias)
        {
            self.memory.exposure.fresh.extend(results.iter().filter_map(|it| it.origin.object()));
        }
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
        let is_returned = |param: &Param| param.attributes.markers.has("returned");
        let mut signatures =
            std::iter::once(&*call.signature).chain(declared.map(|it| &it.signature));
        if let Some(index) = signatures.find_map(|it| it.params.iter().position(is_returned))
            && call.signature.params.get(index).is_some_and(|param| param.ty == result.ty)
            && let Some(argument) =
                call.arguments.get(index).filter(|value| value.exact().is_some())
            && call.signature.params[..=index].iter().all(|param| param.ty.scalar_count() == 1)
        {
            return Ok(smallvec::smallvec![argument.clone()]);
        }
        let leaves = (0..).zip(scalars(&result.ty, self.memory.layout));
        leaves.map(|(label, (_, ty))| self.draw(id, seed, label, ty, &result.attributes)).collect()
    }

    fn touch_memory(&mut self, call: &mut Call, random: &mut Random, usage: Use) -> Result<()> {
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
                self.touch(call, random, (Some(index), 0), place, size.min(MAX_WINDOW), usage)?;
            }
            index += param.ty.scalar_count() as usize;
        }
        if let Some(place) = self.last_exported.filter(|_| usage == Use::Any)
            && let Some(address) = self.memory.objects[place.object].address()
        {
            let place = Place { scope: 0, ..place };
            self.touch(call, random, (None, address + place.offset), place, 8, usage)?;
        }
        Ok(())
    }

    /// As far as `usage` allows, fills the bytes of an alloca that have no value, as for a result,
    /// reads the other bytes, and changes the first if that is a number's.
    fn touch(
        &mut self,
        call: &mut Call,
        random: &mut Random,
        (base, start): (Option<usize>, u64),
        place: Place,
        size: u64,
        usage: Use,
    ) -> Result<()> {
        let object = &self.memory.objects[place.object];
        let (size, in_stack) =
            (size.min(object.extent.end - place.offset), object.kind == Kind::Stack);
        // Were it to touch what a `noalias` parameter guards, the run would be undefined.
        let reads =
            matches!(usage, Use::Any | Use::Reads) && !self.memory.scopes.guard(place.object);
        let fills = in_stack && matches!(usage, Use::Any | Use::Fills);
        let clobbers = reads
            && usage == Use::Any
            && self.settings.clobber
            && !self.memory.is_constant(place.object);
        self.spend(size / 8)?;
        for (at, byte) in (0..).zip(self.memory.peek(place, size as usize)?) {
            let mut record = |byte: &Byte, writes| {
                call.touches.push(Touch {
                    base,
                    byte: ExpectedByte::new(start + at, byte),
                    writes,
                });
            };
            if reads && byte.untrusted != 0xff {
                record(&byte, false);
            }
            let unset = fills && byte.state == State::Undef && byte.untrusted == 0xff;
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
