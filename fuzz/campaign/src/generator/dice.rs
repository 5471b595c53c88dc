//! Turns bytes into choices.
//!
//! The input is cut into records, one for each statement. However many choices a statement makes,
//! it reads only its own record, so changing, inserting or deleting a byte leaves the choices of
//! the other statements alone.

use arbitrary::Unstructured;
use lockstep_ir::Bits;
use lockstep_ir::semantics::Format;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

const SEPARATOR: u8 = b'\n';
const RECORD_BYTES: usize = 24;
/// Later records are ignored, which bounds a program's size.
const MAX_RECORDS: usize = 200;

/// The bytes of program `index` of the campaign with this seed.
pub fn seeded_bytes(seed: u64, index: u64) -> Vec<u8> {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..16].copy_from_slice(&index.to_le_bytes());
    let mut random = StdRng::from_seed(key);
    // Small programs show a fault plainly; the few large ones reach spills and long branches.
    let most = if random.random_ratio(1, 40) { 36 } else { 5 };
    let mut bytes = vec![0; random.random_range(4..=most + 2) * RECORD_BYTES];
    random.fill_bytes(&mut bytes);
    bytes.chunks_mut(RECORD_BYTES).for_each(|record| record[RECORD_BYTES - 1] = SEPARATOR);
    bytes
}

pub(crate) struct Dice<'a> {
    records: std::vec::IntoIter<&'a [u8]>,
    record: Unstructured<'a>,
    /// A stream seeded by the record, for the choices that come after its last byte.
    overflow: u64,
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Dice<'a> {
        let lines = bytes.split(|&byte| byte == SEPARATOR);
        let records: Vec<_> =
            lines.flat_map(|line| line.chunks(RECORD_BYTES)).take(MAX_RECORDS).collect();
        Dice { records: records.into_iter(), record: Unstructured::new(&[]), overflow: 0 }
    }

    /// Moves to the next record, if there is one. Choices can be made either way.
    pub fn next_record(&mut self) -> bool {
        let Some(record) = self.records.next() else { return false };
        self.record = Unstructured::new(record);
        self.overflow = record.iter().fold(0, |hash, &byte| scramble(hash ^ u64::from(byte)));
        true
    }

    fn byte(&mut self) -> u8 {
        if let Ok(&[byte]) = self.record.bytes(1) {
            return byte;
        }
        self.overflow = self.overflow.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.overflow) as u8
    }

    pub fn below(&mut self, limit: usize) -> usize {
        let low = usize::from(self.byte());
        (if limit <= 32 { low } else { low | usize::from(self.byte()) << 8 }) % limit
    }

    /// Both ends are included.
    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below((high - low + 1) as usize) as u32
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        u32::from(!self.byte()) * 100 < chance * 256
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// An index, in proportion to the weights. They must not all be zero.
    pub fn weighted(&mut self, weights: impl Iterator<Item = u32> + Clone) -> usize {
        let mut rest = self.below(weights.clone().sum::<u32>() as usize) as u32;
        weights
            .take_while(|&weight| rest.checked_sub(weight).map(|left| rest = left).is_some())
            .count()
    }

    pub fn random_bits(&mut self, width: u32) -> Bits {
        if width <= 64 {
            let value =
                (0..width.div_ceil(8)).fold(0, |high, _| high << 8 | u64::from(self.byte()));
            return Bits::new(width, value);
        }
        let bytes: Vec<u8> = (0..width.div_ceil(8)).map(|_| self.byte()).collect();
        Bits::from_le_bytes(width, &bytes)
    }

    /// A constant, most often one at a limit of arithmetic or of an instruction's immediate field.
    pub fn constant(&mut self, width: u32) -> Bits {
        let number = |value: i64| Bits::from_i64(width, value);
        let place = self.between(0, width - 1);
        match self.below(16) {
            0 | 1 => number(self.pick(&[0, 1, -1, 2])),
            2 | 3 => number(i64::from(self.between(0, 24)) - 8),
            4 => &Bits::signed_min(width) + &number(self.pick(&[0, -1, 1, -2])),
            5 => Bits::power_of_two(width, place),
            6 => Bits::low_mask(width, place + 1),
            7 => Bits::high_mask(width, place + 1),
            8 => Bits::low_mask(width, self.between(1, width)).shl(place),
            9 => &Bits::power_of_two(width, place) + &number(self.pick(&[1, -1, 2])),
            10 => number(i64::from(width) + self.pick(&[-1, 0, 1])),
            11 => {
                let limit = 1 << self.pick(&[7, 8, 12, 15, 16, 24, 31, 32]);
                number((limit + self.pick(&[-1, 0, 1])) * self.pick(&[1, -1]))
            }
            12 => {
                let field =
                    self.random_bits(12).resize(width).shl(self.pick(&[0, 4, 12, 16, 32, 48]));
                if self.percent(30) { !&field } else { field }
            }
            13 => {
                let period = self.pick(&[2, 4, 8, 16, 32]);
                let unit = Bits::low_mask(period, self.between(1, period - 1)).resize(width);
                let copies = (0..width).step_by(period as usize).map(|shift| unit.shl(shift));
                copies
                    .fold(Bits::zero(width), |all, copy| &all | &copy)
                    .shl(self.pick(&[0, 0, 1, 4]))
            }
            _ => self.random_bits(width),
        }
    }

    /// A float's bits, most often at a limit of its format, of an integer's range, of rounding, or of
    /// an instruction's immediate field.
    pub fn float(&mut self, width: u32) -> Bits {
        let (format, one) = (Format::of(width), Bits::new(width, 1));
        let power = |exponent: i32| format.power_of_two(exponent.min(format.bias() as i32));
        let fraction = format.fraction as i32;
        let size = match self.below(16) {
            0 | 1 => Bits::zero(width),
            2 | 3 => power(self.pick(&[0, 0, 1, -1])),
            4 => format.infinity(),
            5 => self.pick(&[format.nan(), &format.infinity() | &one, Bits::signed_max(width)]),
            6 => {
                let least_normal = one.shl(format.fraction);
                self.pick(&[&least_normal - &one, least_normal, &format.infinity() - &one, one])
            }
            7..10 => {
                let limit = power(self.pick(&[
                    -1,
                    0,
                    7,
                    8,
                    15,
                    16,
                    31,
                    32,
                    63,
                    64,
                    fraction,
                    fraction + 1,
                ]));
                &limit + &Bits::from_i64(width, self.pick(&[-1, 0, 0, 1]))
            }
            10..14 => {
                let (exponent, digits) = (self.between(0, 10) as i32 - 4, self.pick(&[1, 2, 4, 5]));
                &power(exponent)
                    | &self.random_bits(digits).resize(width).shl(format.fraction - digits)
            }
            14 => {
                &power(self.between(0, 24) as i32 - 12)
                    | &self.random_bits(format.fraction).resize(width)
            }
            _ => self.random_bits(width),
        };
        if self.percent(30) { &size ^ &Bits::signed_min(width) } else { size }
    }

    /// A float's width, most often one that the hardware has.
    pub fn float_width(&mut self) -> u32 {
        [16, 32, 64, 128][self.weighted([2, 13, 13, 3].into_iter())]
    }

    /// A width, most often one that is cheap to compile and run.
    pub fn width(&mut self) -> u32 {
        const CLASSES: [(u32, u32, u32); 11] = [
            (300, 32, 32),
            (250, 64, 64),
            (100, 8, 8),
            (90, 16, 16),
            (30, 1, 1),
            (50, 2, 7),
            (100, 9, 63),
            (25, 128, 128),
            (20, 65, 127),
            (4, 129, 256),
            (1, 257, lockstep_ir::MAX_WIDTH),
        ];
        let (_, low, high) = CLASSES[self.weighted(CLASSES.iter().map(|class| class.0))];
        self.between(low, high)
    }
}

/// SplitMix64's finalizer.
fn scramble(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
