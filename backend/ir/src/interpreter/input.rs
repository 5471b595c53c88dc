//! Draws the values that come into a run from outside: input memory, when it is first read, and
//! the results of stand-ins.
//!
//! Waiting for the first read tells us the type that is wanted there and what it will be compared
//! with, so a structure of pointers to structures takes shape with no description of it.

use super::address::is_in_ranges;
use super::execute::Execution;
use super::hints::{Hint, Source};
use super::memory::{BUFFER_SIZE, BUFFERS, Place, buffer_area};
use super::pages::{Byte, Part, decode, encode};
use super::random::Random;
use super::scalar::{Origin, Scalar};
use super::{Result, SetAside};
use crate::Bits;
use crate::llvm::{Attributes, InstId, Type, Value};
use crate::semantics::Format;

/// The style of the values in one buffer and in all that are reached from it. Small numbers make
/// sense as lengths and indices; the others find faults in arithmetic.
#[derive(Clone, Copy)]
pub struct Profile {
    /// Integers with no hint are below this, if it is set.
    bound: Option<u64>,
    /// One value in this many ignores its hints, and one pointer is null if the code tests that.
    stray: u64,
}

const PROFILES: [Profile; 8] = [
    Profile { bound: None, stray: 2 },
    Profile { bound: None, stray: 2 },
    Profile { bound: None, stray: 4 },
    Profile { bound: None, stray: 16 },
    Profile { bound: Some(3), stray: 16 },
    Profile { bound: Some(16), stray: 16 },
    Profile { bound: Some(16), stray: 4 },
    Profile { bound: Some(300), stray: 8 },
];

impl Profile {
    pub fn of(seed: u64) -> Profile {
        PROFILES[seed as usize % PROFILES.len()]
    }

    /// An integer that keeps its promises. `hint` comes with the value that it is compared with.
    pub fn integer(
        self,
        random: &mut Random,
        width: u32,
        hint: Option<(&Hint, &Bits)>,
        attributes: &Attributes,
    ) -> Bits {
        let hinted = hint.filter(|_| !random.one_in(self.stray));
        let hinted = hinted.and_then(|(hint, against)| follow(random, hint, against));
        let value = match (hinted, self.bound) {
            (Some(value), _) => value.resize_signed(width),
            (None, Some(bound)) => Bits::new(width, random.below(bound)),
            (None, None) => random.interesting(width),
        };
        keep_in_ranges(value, random, attributes)
    }
}

/// A float that keeps the promises of an integer with its bits. `against` is compared with it.
pub fn draw_float(
    random: &mut Random,
    format: Format,
    against: Option<&Bits>,
    attributes: &Attributes,
) -> Bits {
    let value = match against.filter(|it| it.width() == format.width && random.one_in(4)) {
        Some(against) => random.beside(against),
        None => random.float(format),
    };
    keep_in_ranges(value, random, attributes)
}

fn follow(random: &mut Random, hint: &Hint, against: &Bits) -> Option<Bits> {
    let value = match (hint.equality, random.below(4)) {
        // A test for zero mostly guards a way out.
        (true, 1..) if against.is_zero() && hint.addend.is_none() => return None,
        (true, _) => against.clone(),
        (false, 0) => against + &Bits::new(against.width(), random.below(32)),
        (false, 1) => against - &Bits::new(against.width(), random.below(32)),
        (false, _) => random.beside(against),
    };
    Some(hint.addend.map_or(value.clone(), |addend| &value - &addend.resize_signed(value.width())))
}

pub fn keep_in_ranges(value: Bits, random: &mut Random, attributes: &Attributes) -> Bits {
    match random.pick(&attributes.ranges) {
        Some((low, high)) if !is_in_ranges(&value, &attributes.ranges) => match random.below(4) {
            0 => low.clone(),
            1 => high - &Bits::new(high.width(), 1),
            _ => low + &value.urem(&(high - low)),
        },
        _ => value,
    }
}

/// An offset for a pointer into a new buffer, with room on both sides.
pub fn buffer_offset(random: &mut Random, align: u64) -> u64 {
    (BUFFER_SIZE / 4 + random.below(BUFFER_SIZE / 4)) & !(align - 1)
}

impl Execution<'_, '_, '_> {
    /// What `load` reads at `place`. Input that nothing has read is drawn first.
    pub fn load_scalar(
        &mut self,
        load: InstId,
        place: Place,
        ty: &Type,
        promises: Option<&Attributes>,
    ) -> Result<Scalar> {
        let layout = self.memory.layout;
        let (width, size) = (layout.width(ty), layout.store_size(ty) as usize);
        let is_drawn = |bytes: &&[Byte]| bytes.iter().all(|byte| byte.part != Part::Undrawn);
        let value = match self.memory.in_one_page(place, size)?.filter(is_drawn) {
            Some(bytes) => decode(bytes, width, layout),
            None => {
                if !is_drawn(&&self.memory.peek(place, size)?[..])
                    && let Some(seed) = self.memory.input_seed(place.object)
                {
                    let none = Attributes::default();
                    let value =
                        self.draw(load, seed, place.offset, ty, promises.unwrap_or(&none))?;
                    self.memory.supply(place, &encode(&value, layout))?;
                }
                decode(&self.memory.peek(place, size)?, width, layout)
            }
        };
        self.memory.scopes.access(place, size, false)?;
        self.memory.note_access(place, size, false);
        Ok(value)
    }

    /// An exact value for `inst`, decided by `seed` and `label`.
    pub fn draw(
        &mut self,
        inst: InstId,
        seed: u64,
        label: u64,
        ty: &Type,
        attributes: &Attributes,
    ) -> Result<Scalar> {
        let (plan, profile) = (self.frame.plan.clone(), Profile::of(seed));
        let mut random = Random::new(seed).fork(label);
        let hints = plan.hints().of(Source::Inst(inst));
        if *ty == Type::Ptr {
            return self.draw_pointer(&mut random, seed, hints, attributes);
        }
        let hint = random.pick(hints).and_then(|hint| Some((hint, self.known(&hint.against)?)));
        let hint = hint.as_ref().map(|(hint, against)| (*hint, &against.bits));
        let width = self.memory.layout.width(ty);
        if let Some(format) = plan.hints().float_format(Source::Inst(inst), ty) {
            return Ok(draw_float(
                &mut random,
                format,
                hint.map(|(_, against)| against),
                attributes,
            )
            .into());
        }
        Ok(profile.integer(&mut random, width, hint, attributes).into())
    }

    /// The value or its first lane, if that has been computed and is exact.
    fn known(&mut self, value: &Value) -> Option<Scalar> {
        let first = self.leaves(std::slice::from_ref(value)).ok()?.into_iter().next();
        first.filter(|value| value.exact().is_some())
    }

    fn draw_pointer(
        &mut self,
        random: &mut Random,
        seed: u64,
        hints: &[Hint],
        attributes: &Attributes,
    ) -> Result<Scalar> {
        let (layout, stray) = (self.memory.layout, Profile::of(seed).stray);
        let unpromised = !attributes.nonnull && attributes.dereferenceable == 0;
        if unpromised && hints.iter().any(Hint::is_null) && random.one_in(2 * stray) {
            return Ok(Bits::zero(layout.pointer_width).into());
        }
        let others: Vec<_> = hints.iter().filter(|hint| !hint.is_null()).collect();
        if let Some(hint) = random.pick(&others).filter(|_| !attributes.noalias)
            && let Some(other) = self.known(&hint.against)
            && let Some(object) = other.origin.object()
            && !random.one_in(stray)
        {
            let distance = if hint.equality { 0 } else { 16 * (random.below(9) as i64 - 4) };
            let address = &other.bits + &Bits::from_i64(other.width(), distance);
            return Ok(Scalar::from(address).with_origin(Origin::of(object)));
        }
        // Arguments take the buffers from the first up, so these take them from the last down.
        let area = buffer_area(layout).start;
        let unused = (0..BUFFERS - (self.drawn_buffers).min(BUFFERS)).rev();
        let mut starts = unused.map(|index| area + index * BUFFER_SIZE);
        let start = starts.find(|&start| self.memory.object_at(start).is_none());
        let start = start.ok_or(SetAside::Limit("the number of buffers"))?;
        self.drawn_buffers += 1;
        let offset = buffer_offset(random, attributes.align.unwrap_or(1).max(16));
        let count = PROFILES.len() as u64;
        let same_profile = random.next_u64() / count * count + seed % count;
        Ok(self.memory.input_pointer(start + offset, same_profile))
    }
}
