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
    #[inline]
    pub fn width(&self, ty: &Type) -> u32 {
        match ty {
            Type::Int(width) => *width,
            Type::Ptr => self.pointer_width,
            Type::Float(kind) => kind.width(),
            Type::Vector(lanes, lane) => self.vector_width(*lanes, lane),
            Type::Void | Type::Array(..) | Type::Struct(_) => 0,
        }
    }

    #[inline(never)]
    fn vector_width(&self, lanes: u32, lane: &Type) -> u32 {
        lanes.saturating_mul(self.width(lane))
    }

    /// The bytes that a load or store of the type touches.
    #[inline]
    pub fn store_size(&self, ty: &Type) -> u64 {
        if ty.is_aggregate() { self.size(ty) } else { self.width(ty).div_ceil(8).into() }
    }

    /// The distance between neighbours in an array.
    #[inline]
    pub fn size(&self, ty: &Type) -> u64 {
        self.size_and_align(ty).0
    }

    #[inline]
    pub fn align(&self, ty: &Type) -> u64 {
        self.size_and_align(ty).1
    }

    #[inline]
    fn size_and_align(&self, ty: &Type) -> (u64, u64) {
        let most = match ty {
            Type::Array(..) | Type::Struct(_) => return self.of_aggregate(ty),
            Type::Int(_) => self.max_int_align,
            _ => u64::MAX,
        };
        let bytes = u64::from(self.width(ty).div_ceil(8));
        let align = bytes.next_power_of_two().min(most);
        (round_up(bytes, align), align)
    }

    fn of_aggregate(&self, ty: &Type) -> (u64, u64) {
        match ty {
            Type::Array(length, element) => {
                let (size, align) = self.size_and_align(element);
                (length.saturating_mul(size), align)
            }
            Type::Struct(structure) => {
                let (end, align) = structure.fields.iter().fold((0, 1), |(end, most), field| {
                    let (size, align) = self.of_field(structure, field);
                    (round_up(end, align).saturating_add(size), align.max(most))
                });
                (round_up(end, align), align)
            }
            _ => self.size_and_align(ty),
        }
    }

    #[inline]
    fn of_field(&self, structure: &StructType, field: &Type) -> (u64, u64) {
        let (size, align) = self.size_and_align(field);
        (size, if structure.packed { 1 } else { align })
    }

    /// Each field's offset and size.
    pub fn fields<'a>(
        &'a self,
        structure: &'a StructType,
    ) -> impl Iterator<Item = (u64, u64)> + 'a {
        structure.fields.iter().scan(0, |end: &mut u64, field| {
            let (size, align) = self.of_field(structure, field);
            let offset = round_up(*end, align);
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

/// `align` is a power of two.
#[inline]
fn round_up(size: u64, align: u64) -> u64 {
    size.checked_add(align - 1).map_or(u64::MAX, |it| it & !(align - 1))
}
