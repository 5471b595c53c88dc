//! IR types. They are compared by structure and are cheap to clone.

use std::sync::Arc;

#[derive(Clone, Debug, Eq, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "it is the derived equality, in two parts")]
pub enum Type {
    Void,
    Int(u32),
    /// Any pointer in address space 0; the typed pointers of older LLVM become this.
    Ptr,
    Float(FloatKind),
    Vector(u32, Arc<Type>),
    Array(u64, Arc<Type>),
    Struct(Arc<StructType>),
}

/// The part for scalars does not recur, so it can be inlined.
impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Int(a), Type::Int(b)) => a == b,
            (Type::Ptr, Type::Ptr) | (Type::Void, Type::Void) => true,
            (Type::Int(_) | Type::Ptr | Type::Void, _) | (_, Type::Ptr | Type::Void) => false,
            _ => self.is_like(other),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    Float,
    Double,
    Fp128,
    /// It is only moved. The reader spells out what is computed with it.
    BFloat,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// `None` for a literal struct.
    pub name: Option<Arc<str>>,
    pub fields: Vec<Type>,
    pub packed: bool,
}

impl FloatKind {
    pub fn width(self) -> u32 {
        if self == FloatKind::BFloat { 16 } else { 16 << self as u32 }
    }
}

impl Type {
    pub const BOOL: Type = Type::Int(1);

    #[inline(never)]
    fn is_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Float(a), Type::Float(b)) => a == b,
            (Type::Vector(m, a), Type::Vector(n, b)) => m == n && a == b,
            (Type::Array(m, a), Type::Array(n, b)) => m == n && a == b,
            (Type::Struct(a), Type::Struct(b)) => a == b,
            _ => false,
        }
    }

    pub fn array(length: u64, element: Type) -> Type {
        Type::Array(length, Arc::new(element))
    }

    /// A literal struct that is not packed.
    pub fn structure(fields: Vec<Type>) -> Type {
        Type::Struct(Arc::new(StructType { name: None, fields, packed: false }))
    }

    pub fn int_width(&self) -> Option<u32> {
        if let Type::Int(width) = self { Some(*width) } else { None }
    }

    /// The type of a vector's lanes; any other type is its own.
    pub fn lane(&self) -> &Type {
        if let Type::Vector(_, lane) = self { lane } else { self }
    }

    /// `None` for what is not a vector.
    pub fn lanes(&self) -> Option<u32> {
        if let Type::Vector(lanes, _) = self { Some(*lanes) } else { None }
    }

    /// `lane`, or a vector of it if this is a vector.
    pub fn with_lane(&self, lane: Type) -> Type {
        match self {
            Type::Vector(lanes, _) => Type::Vector(*lanes, Arc::new(lane)),
            _ => lane,
        }
    }

    /// Whether it is a `bfloat`, or a vector of them.
    pub fn is_bfloat(&self) -> bool {
        matches!(self.lane(), Type::Float(FloatKind::BFloat))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Struct(_))
    }

    /// An aggregate's field or element.
    pub fn member(&self, index: u64) -> Option<&Type> {
        match self {
            Type::Array(length, element) => (index < *length).then_some(element),
            Type::Struct(structure) => structure.fields.get(usize::try_from(index).ok()?),
            _ => None,
        }
    }

    /// How many values that are not aggregates it holds, at any depth.
    pub fn leaf_count(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Array(length, element) => length.saturating_mul(element.leaf_count()),
            Type::Struct(structure) => {
                structure.fields.iter().map(Type::leaf_count).fold(0, u64::saturating_add)
            }
            _ => 1,
        }
    }

    /// As [`Type::leaf_count`], but a vector counts once for each lane.
    pub fn scalar_count(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Vector(lanes, _) => (*lanes).into(),
            Type::Array(length, element) => length.saturating_mul(element.scalar_count()),
            Type::Struct(structure) => {
                structure.fields.iter().map(Type::scalar_count).fold(0, u64::saturating_add)
            }
            _ => 1,
        }
    }
}
