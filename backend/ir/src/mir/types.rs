//! The types of MIR's registers.

use std::fmt;

/// A size, and the kind of register that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// An integer; in LLVM's own MIR, a float too.
    Scalar(u32),
    Pointer(u32),
    /// From [`super::Stage::Plain`] on, anything in a float or vector register.
    Float(u32),
    Vector {
        lanes: u16,
        lane_width: u16,
        kind: LaneKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneKind {
    Scalar,
    Pointer,
    Float,
}

impl Type {
    /// `lane` is not a vector.
    pub fn vector(lanes: u32, lane: Type) -> Type {
        let kind = match lane {
            Type::Pointer(_) => LaneKind::Pointer,
            Type::Float(_) => LaneKind::Float,
            _ => LaneKind::Scalar,
        };
        Type::Vector { lanes: lanes as u16, lane_width: lane.width() as u16, kind }
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Type::Scalar(width) | Type::Pointer(width) | Type::Float(width) => width,
            Type::Vector { lanes, lane_width, .. } => u32::from(lanes) * u32::from(lane_width),
        }
    }

    /// One for what is not a vector.
    #[inline]
    pub fn lanes(self) -> u32 {
        if let Type::Vector { lanes, .. } = self { lanes.into() } else { 1 }
    }

    /// The type of a vector's lanes; any other type is its own.
    #[inline]
    pub fn lane(self) -> Type {
        let Type::Vector { lane_width, kind, .. } = self else { return self };
        [Type::Scalar, Type::Pointer, Type::Float][kind as usize](lane_width.into())
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::Float(_))
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector { .. })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(width) => write!(f, "s{width}"),
            Type::Pointer(_) => f.write_str("p0"),
            Type::Float(width) => write!(f, "f{width}"),
            Type::Vector { lanes, .. } => write!(f, "<{lanes} x {}>", self.lane()),
        }
    }
}
