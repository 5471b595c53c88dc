//! How a register is divided into lanes. It is packed into an instruction's size, so that one row
//! serves every vector type and the scalar forms too.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrangement {
    /// How many lanes a vector has. A scalar has none, and so its size is its width.
    pub count: u32,
    /// The width of a lane, or of the scalar.
    pub lane: u32,
}

impl Arrangement {
    #[inline]
    pub const fn of(size: u32) -> Arrangement {
        Arrangement { count: size >> 8, lane: size & 0xff }
    }

    pub const fn size(self) -> u32 {
        self.count << 8 | self.lane
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.count.max(1) * self.lane
    }

    /// Whether it is the longer of its kind's two usual lengths.
    pub(crate) fn is_wide(self) -> bool {
        self.width() == if self.count == 0 { 64 } else { 128 }
    }
}
