//! The registers that an instruction defines, in twelve bytes. It reads as a slice.

use super::Reg;
use std::fmt;
use std::ops::{Deref, DerefMut};
use thin_vec::ThinVec;

#[derive(Clone, Default)]
pub struct Defs(Repr);

#[derive(Clone)]
enum Repr {
    Few(Count, [Reg; 2]),
    Many(Spilled),
}

/// An enum, so that slicing by it needs no check.
#[derive(Clone, Copy)]
enum Count {
    None,
    One,
    Two,
}

impl Default for Repr {
    #[inline]
    fn default() -> Repr {
        Repr::Few(Count::None, [Reg::from_u32(0); 2])
    }
}

/// Packed, so that the pointer needs no padding after the tag.
#[repr(Rust, packed(4))]
struct Spilled(Box<ThinVec<Reg>>);

impl Clone for Spilled {
    fn clone(&self) -> Spilled {
        Spilled(Box::new((*self.0).clone()))
    }
}

impl Defs {
    #[inline]
    pub fn push(&mut self, reg: Reg) {
        match &mut self.0 {
            Repr::Few(Count::None, _) => self.0 = Repr::Few(Count::One, [reg; 2]),
            Repr::Few(Count::One, [first, _]) => self.0 = Repr::Few(Count::Two, [*first, reg]),
            Repr::Few(Count::Two, [first, second]) => {
                *self = Defs::from(&[*first, *second, reg][..])
            }
            Repr::Many(spilled) => ThinVec::push(&mut *spilled.0, reg),
        }
    }
}

impl From<&[Reg]> for Defs {
    #[inline]
    fn from(regs: &[Reg]) -> Defs {
        Defs(match *regs {
            [] => Repr::default(),
            [only] => Repr::Few(Count::One, [only; 2]),
            [first, second] => Repr::Few(Count::Two, [first, second]),
            _ => Repr::Many(Spilled(Box::new(regs.into()))),
        })
    }
}

impl FromIterator<Reg> for Defs {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Defs {
        let mut defs = Defs::default();
        regs.into_iter().for_each(|reg| defs.push(reg));
        defs
    }
}

impl Deref for Defs {
    type Target = [Reg];
    #[inline]
    fn deref(&self) -> &[Reg] {
        match &self.0 {
            Repr::Few(count, regs) => &regs[..*count as usize],
            Repr::Many(spilled) => ThinVec::as_slice(&*spilled.0),
        }
    }
}

impl DerefMut for Defs {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Reg] {
        match &mut self.0 {
            Repr::Few(count, regs) => &mut regs[..*count as usize],
            Repr::Many(spilled) => ThinVec::as_mut_slice(&mut *spilled.0),
        }
    }
}

impl<'a> IntoIterator for &'a Defs {
    type Item = &'a Reg;
    type IntoIter = std::slice::Iter<'a, Reg>;
    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut Defs {
    type Item = &'a mut Reg;
    type IntoIter = std::slice::IterMut<'a, Reg>;
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl IntoIterator for Defs {
    type Item = Reg;
    type IntoIter = smallvec::IntoIter<[Reg; 4]>;
    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        smallvec::SmallVec::from_slice(&self).into_iter()
    }
}

impl PartialEq for Defs {
    fn eq(&self, other: &Defs) -> bool {
        **self == **other
    }
}

impl Eq for Defs {}

impl fmt::Debug for Defs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
