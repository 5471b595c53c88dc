//! Arguments that a callee finds in memory: `byval` copies, and variadic arguments.
//!
//! Clang expands `va_arg` to code that walks the target's own `va_list`. So variadic arguments are
//! laid out as the calling convention has them, by a description that the user of the interpreter
//! supplies. For the outermost function all such memory is input, and is drawn as it is read.

use super::execute::Execution;
use super::memory::{Kind, Place};
use super::pages::{Byte, Bytes};
use super::scalar::{Scalar, Scalars};
use super::{Result, SetAside};
use crate::Bits;
use crate::llvm::{DataLayout, Param, Signature, Type};

/// Describes the `va_list` of a call with this signature, if the convention covers it.
pub type VaListRules = fn(&Signature, DataLayout) -> Option<VaList>;

/// A `va_list` just after `va_start`, and the memory that it points at.
#[derive(Clone, Debug, Default)]
pub struct VaList {
    pub size: u64,
    /// Fields with these offsets and values. A field that is not listed has no value.
    pub numbers: Vec<(u64, Bits)>,
    /// Fields with these offsets, which point at an area and an offset in it.
    pub pointers: Vec<(u64, (usize, u64))>,
    /// The size and the alignment of each area.
    pub areas: Vec<(u64, u64)>,
    /// How much more the last area has in the outermost function, which may be given any arguments.
    pub spare: u64,
    /// The area and the offset of each scalar, or `byval` copy, of the variadic arguments.
    pub arguments: Vec<(usize, u64)>,
}

/// A frame's `va_list`, with the objects that are its areas.
pub struct Variadics {
    list: VaList,
    areas: Vec<usize>,
}

/// Each parameter, once for each of its scalars.
pub fn by_scalar(params: &[Param]) -> impl Iterator<Item = &Param> {
    params.iter().flat_map(|param| std::iter::repeat_n(param, param.ty.scalar_count() as usize))
}

impl Execution<'_, '_, '_> {
    /// Replaces each `byval` pointer by one to a copy in the current frame, and moves the variadic
    /// arguments of `call` from `arguments` to memory.
    pub fn receive_in_memory(&mut self, call: &Signature, arguments: &mut Scalars) -> Result<()> {
        let (layout, function) = (self.memory.layout, self.frame.plan.function);
        let mut fixed = 0;
        for (param, argument) in by_scalar(&function.signature.params).zip(arguments.iter_mut()) {
            fixed += 1;
            let Some(ty) = &param.attributes.byval else { continue };
            let (size, align) =
                (layout.size(ty), param.attributes.align.unwrap_or_else(|| layout.align(ty)));
            let object = self.argument_area(size, align)?;
            if !self.callers.is_empty() {
                self.copy(Place::start_of(object), argument, size)?;
            }
            *argument = self.memory.pointer_to(object);
        }
        let rules = self.va_list_rules.filter(|_| call.fixed.is_some());
        if let Some(mut list) = rules.and_then(|rules| rules(call, layout)) {
            if let Some((size, _)) = list.areas.last_mut().filter(|_| self.callers.is_empty()) {
                *size += list.spare;
            }
            let areas = list.areas.iter().map(|&(size, align)| self.argument_area(size, align));
            let areas = areas.collect::<Result<Vec<_>>>()?;
            let variadic = by_scalar(&call.params).zip(arguments.iter()).skip(fixed);
            for ((param, value), &(area, offset)) in variadic.zip(&list.arguments) {
                let place = Place::start_of(areas[area]).plus(offset);
                match &param.attributes.byval {
                    Some(ty) => self.copy(place, value, layout.size(ty))?,
                    None => self.memory.store(place, value)?,
                }
            }
            self.frame.variadics = Some(Variadics { list, areas }.into());
        }
        arguments.truncate(fixed);
        Ok(())
    }

    fn argument_area(&mut self, size: u64, align: u64) -> Result<usize> {
        let object = self.grow_stack(size, align)?;
        if self.callers.is_empty() {
            self.memory.objects[object].kind = Kind::Passed(self.allocas.len() - 1);
        }
        Ok(object)
    }

    /// The `size` bytes that `pointer` points at.
    pub fn read_all(&mut self, pointer: &Scalar, size: u64) -> Result<Bytes> {
        let length = self.length(&Bits::new(64, size).into())?;
        let source = self.memory.locate(pointer, size, 1)?;
        self.memory.read(source, length)
    }

    fn copy(&mut self, destination: Place, source: &Scalar, size: u64) -> Result<()> {
        let bytes = self.read_all(source, size)?;
        self.memory.write(destination, bytes.len(), |at| bytes[at])
    }

    pub fn start_va_list(&mut self, pointer: &Scalar) -> Result<()> {
        let variadics = self.frame.variadics.clone().ok_or_else(unknown_layout)?;
        let (Variadics { list, areas }, width) = (&*variadics, pointer.width());
        let place = self.memory.locate(pointer, list.size, (width / 8).into())?;
        self.memory.write(place, list.size as usize, |_| Byte::UNDEF)?;
        for (field, number) in &list.numbers {
            self.memory.store(place.plus(*field), &number.clone().into())?;
        }
        for &(field, (area, offset)) in &list.pointers {
            let start = self.memory.pointer_to(areas[area]);
            let address = Scalar { bits: &start.bits + &Bits::new(width, offset), ..start };
            self.memory.store(place.plus(field), &address)?;
        }
        Ok(())
    }

    pub fn copy_va_list(&mut self, new: &Scalar, old: &Scalar) -> Result<()> {
        let empty = Signature::new(Type::Void.into(), Vec::new(), Some(0));
        let list = self.va_list_rules.and_then(|rules| rules(&empty, self.memory.layout));
        let (size, align) = (list.ok_or_else(unknown_layout)?.size, (new.width() / 8).into());
        self.memory.locate(old, size, align)?;
        let destination = self.memory.locate(new, size, align)?;
        self.copy(destination, old, size)
    }
}

fn unknown_layout() -> SetAside {
    SetAside::Unsupported("the layout of these variadic arguments is not known".into())
}
