//! Sizes, alignments and offsets of IR types on a target, in bytes.

use super::{StructType, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub big_endian: bool,
    pub pointer_width: u32,
    /// An integer is aligned to its size, rounded up to a power of two, but to no more than this.
    pub max_int_align: u64,
}

impl DataLayout {
    /// AArch64's instructions are little-endian whatever its data is.
    pub fn has_big_endian_code(&self) -> bool {
        self.big_endian && self.pointer_width == 32
    }

    /// The width in bits of a type that is not an aggregate; zero for `void` and aggregates.
    pub fn width(&self, ty: &Type) -> u32 {
        match ty {
            Type::Int(width) => *width,
            Type::Ptr => self.pointer_width,
            Type::Float(kind) => kind.width(),
            Type::Vector(lanes, lane) => lanes.saturating_mul(self.width(lane)),
            Type::Void | Type::Array(..) | Type::Struct(_) => 0,
        }
    }

    /// The bytes that a load or store of the type touches.
    pub fn store_size(&self, ty: &Type) -> u64 {
        if ty.is_aggregate() { self.size(ty) } else { self.width(ty).div_ceil(8).into() }
    }

    /// The distance between neighbours in an array.
    pub fn size(&self, ty: &Type) -> u64 {
        match ty {
            Type::Array(length, element) => length.saturating_mul(self.size(element)),
            Type::Struct(structure) => {
                let end = self
                    .fields(structure)
                    .last()
                    .map_or(0, |(offset, size)| offset.saturating_add(size));
                round_up(end, self.align(ty))
            }
            _ => round_up(self.store_size(ty), self.align(ty)),
        }
    }

    pub fn align(&self, ty: &Type) -> u64 {
        match ty {
            Type::Array(_, element) => self.align(element),
            Type::Struct(structure) if structure.packed => 1,
            Type::Struct(structure) => {
                structure.fields.iter().map(|field| self.align(field)).max().unwrap_or(1)
            }
            Type::Int(_) => self.store_size(ty).next_power_of_two().min(self.max_int_align),
            _ => self.store_size(ty).next_power_of_two(),
        }
    }

    /// Each field's offset and size.
    pub fn fields<'a>(
        &'a self,
        structure: &'a StructType,
    ) -> impl Iterator<Item = (u64, u64)> + 'a {
        structure.fields.iter().scan(0, |end: &mut u64, field| {
            let offset = if structure.packed { *end } else { round_up(*end, self.align(field)) };
            let size = self.size(field);
            *end = offset.saturating_add(size);
            Some((offset, size))
        })
    }

    /// The offset of a field that exists.
    pub fn field_offset(&self, structure: &StructType, index: usize) -> u64 {
        self.fields(structure).nth(index).expect("the field exists").0
    }

    /// The values in `ty` that are not aggregates, in order, each with its offset.
    pub fn leaves<'a>(&self, ty: &'a Type) -> Vec<(u64, &'a Type)> {
        let mut leaves = Vec::new();
        self.collect_leaves(ty, 0, &mut leaves);
        leaves
    }

    fn collect_leaves<'a>(&self, ty: &'a Type, offset: u64, leaves: &mut Vec<(u64, &'a Type)>) {
        match ty {
            _ if ty.leaf_count() == 0 => {}
            Type::Array(length, element) => {
                let stride = self.size(element);
                (0..*length).for_each(|index| {
                    self.collect_leaves(element, offset + index * stride, leaves)
                });
            }
            Type::Struct(structure) => {
                for (field, (start, _)) in structure.fields.iter().zip(self.fields(structure)) {
                    self.collect_leaves(field, offset + start, leaves);
                }
            }
            _ => leaves.push((offset, ty)),
        }
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
