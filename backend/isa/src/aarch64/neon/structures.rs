//! Advanced SIMD's loads and stores of one to four consecutive registers: whole, interleaved, one
//! lane of each, or one element to all lanes. With `post`, the base then moves.
//!
//! A row's first two operands are the number of registers and the first of them.

use super::fields::*;
use super::lanes::*;
use crate::arrangement::Arrangement;
use crate::field::{Field, Operands, index_in};
use crate::meaning::unsigned;
use crate::row::{Row, fixed, rows};
use lockstep_ir::mir::Behaviour::{Load, Store};
use lockstep_ir::mir::OperandKind::Imm;
use lockstep_ir::mir::Register::{self, Float};
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr};

const WHOLE_CODES: [u32; 4] = [7, 10, 6, 2];
const WHOLE: Field = Field::number(Imm(Fixed(8), |_, count| (count - 1).ult(4)), 12, 4)
    .encoded(|count, _| WHOLE_CODES[count as usize - 1])
    .decoded(|bits, _| Some(index_in(&WHOLE_CODES, bits)? + 1));
const INTERLEAVED: Field = Field::number(Imm(Fixed(8), |_, count| (count - 2).ult(3)), 14, 2)
    .encoded(|count, _| 4 - count as u32)
    .decoded(|bits, _| Some(4 - i64::from(bits)));
const SINGLE: Field = WHOLE
    .at(13)
    .masked(1 << 8 | 1)
    .encoded(|count, _| ((count as u32 - 1) & 1) << 8 | (count as u32 - 1) >> 1)
    .decoded(|bits, _| Some(i64::from((bits & 1) << 1 | bits >> 8) + 1));

/// The number of a list's first register. The meaning reads and writes them by their numbers.
pub(super) const LIST: Field = Field::number(Imm(Fixed(8), unsigned::<5>), 0, 5);

/// The list in a row with `DEFS` results. A scalar size stands for one lane of each register.
const fn list<const DEFS: usize>() -> Field {
    LIST.printed(|first, inst| {
        let name = |number: i64| match Arrangement::of(inst.size) {
            Arrangement { count: 0, lane } => format!("v{}.{}", number % 32, letter(lane)),
            vector => float_name(number, vector),
        };
        format!(
            "{{ {} }}",
            (first..first + inst.values[DEFS]).map(name).collect::<Vec<_>>().join(", ")
        )
    })
}

/// The bits `Q:S:size` count bytes.
const LANE: Field = LANE_INDEX
    .at(10)
    .masked(1 << 20 | 7)
    .encoded(|index, inst| {
        let byte = (index as u32) << lane_power(inst.size);
        (byte >> 3) << 20 | byte & 7
    })
    .decoded(|bits, inst| Some(((bits >> 20 << 3 | bits & 7) >> lane_power(inst.size)).into()));
/// Where a row has no index.
const NO_LANE: Field = BY_SIZE;

/// What the base moves by. The zero register's number stands for the bytes that were accessed.
const PAST_VECTORS: Field =
    XM.printed(|number, inst| step_text(number, inst, Arrangement::of(inst.size).width()));
const PAST_LANES: Field = XM.printed(|number, inst| step_text(number, inst, lane_width(inst.size)));

fn step_text(number: i64, inst: &Operands, width: u32) -> String {
    match number as u8 {
        ZERO => format!("#{}", inst.values[1] * i64::from(width / 8)),
        _ => register_name(number, 64),
    }
}

const fn vectors(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| length(size) | lane_power(size) << 10)
}

const fn single(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| [0, 0x4000, 0x8000, 0x8400][lane_power(size) as usize])
}

const EVERY: &[u32] = &[B8, B16, H4, H8, S2, S4, D1, D2];

macro_rules! accesses {
    ($($name:literal $text:literal $encoding:ident $bits:literal $sizes:ident $count:ident $lane:ident $step:ident $behaviour:ident $meaning:ident;)*) => {
        rows! { cpu; $(
            $name (; count: $count, first: list::<0>(), i: $lane, n: XN_SP) $encoding($bits, $sizes, concat!($text, ", [{n}]")).is($behaviour) => _ = $meaning(&Access::new(cpu, count, first, i, n));
            $name + "post" (moved: XN_SP; count: $count, first: list::<1>(), i: $lane, n: XN.tied(0), m: $step) $encoding($bits | 1 << 23, $sizes, concat!($text, ", [{n}], {m}")).is($behaviour).reading_first() => n + step(cpu, m, $meaning(&Access::new(cpu, count, first, i, n)));
        )* }
    };
}

pub(super) const ROWS: &[Row] = accesses! {
    "ld1.whole" "ld1 {first}" vectors 0x0c40_0000 EVERY WHOLE NO_LANE PAST_VECTORS Load load_whole;
    "st1.whole" "st1 {first}" vectors 0x0c00_0000 EVERY WHOLE NO_LANE PAST_VECTORS Store store_whole;
    "ld.interleaved" "ld{count} {first}" vectors 0x0c40_0000 BHSD INTERLEAVED NO_LANE PAST_VECTORS Load load_interleaved;
    "st.interleaved" "st{count} {first}" vectors 0x0c00_0000 BHSD INTERLEAVED NO_LANE PAST_VECTORS Store store_interleaved;
    "ld.lane" "ld{count} {first}[{i}]" single 0x0d40_0000 SCALARS SINGLE LANE PAST_LANES Load load_lanes;
    "st.lane" "st{count} {first}[{i}]" single 0x0d00_0000 SCALARS SINGLE LANE PAST_LANES Store store_lanes;
    "ld.replicated" "ld{count}r {first}" vectors 0x0d40_c000 EVERY SINGLE NO_LANE PAST_LANES Load load_replicated;
};

/// The registers of a list, which wraps around.
pub(super) fn listed<'a>(
    cpu: &Cpu<'a>,
    first: Expr<'a>,
    count: u32,
) -> impl Iterator<Item = Register> + use<> {
    let first = cpu.literal(first);
    (first..first + count).map(|number| Float(number as u8 % 32))
}

fn step<'a>(cpu: &Cpu<'a>, register: Expr<'a>, accessed: u32) -> Expr<'a> {
    if cpu.literal(register) == u32::from(ZERO) {
        cpu.number(64, accessed.into())
    } else {
        register
    }
}

struct Access<'c, 'a> {
    cpu: &'c Cpu<'a>,
    registers: Vec<Register>,
    index: Expr<'a>,
    base: Expr<'a>,
    shape: Arrangement,
}

impl<'c, 'a> Access<'c, 'a> {
    fn new(
        cpu: &'c Cpu<'a>,
        count: Expr<'a>,
        first: Expr<'a>,
        index: Expr<'a>,
        base: Expr<'a>,
    ) -> Self {
        let registers = listed(cpu, first, cpu.literal(count)).collect();
        Access { cpu, registers, index, base, shape: Arrangement::of(cpu.size()) }
    }

    /// A piece of this width for each register, from consecutive addresses.
    fn load(&self, width: u32) -> Vec<Expr<'a>> {
        let offsets = (0..self.registers.len() as u64).map(|index| index * u64::from(width / 8));
        offsets.map(|offset| self.cpu.load(self.base + offset, width / 8, 1)).collect()
    }

    /// Gives how many bytes that is, as each of the meanings below does.
    fn store(&self, pieces: impl IntoIterator<Item = Expr<'a>>) -> u32 {
        pieces.into_iter().fold(0, |offset, piece| {
            self.cpu.store(self.base + u64::from(offset), piece, 1);
            offset + piece.width() / 8
        })
    }

    fn read(&self, width: u32) -> Vec<Expr<'a>> {
        self.registers.iter().map(|&register| self.cpu.read(register).resize(width)).collect()
    }

    /// `loaded` is the width of the piece of memory that each register took.
    fn write(&self, values: impl IntoIterator<Item = Expr<'a>>, loaded: u32) -> u32 {
        for (&register, value) in self.registers.iter().zip(values) {
            self.cpu.write(register, value.resize(128));
        }
        self.registers.len() as u32 * loaded / 8
    }
}

fn load_whole(access: &Access<'_, '_>) -> u32 {
    access.write(access.load(access.shape.width()), access.shape.width())
}

fn store_whole(access: &Access<'_, '_>) -> u32 {
    access.store(access.read(access.shape.width()))
}

fn load_interleaved(access: &Access<'_, '_>) -> u32 {
    let (width, count) = (access.shape.width(), access.registers.len());
    let all: Vec<_> = access.load(width).into_iter().flat_map(|it| lanes(access.cpu, it)).collect();
    access.write((0..count).map(|first| vector(all[first..].iter().copied().step_by(count))), width)
}

fn store_interleaved(access: &Access<'_, '_>) -> u32 {
    let registers = access.read(access.shape.width());
    let sources: Vec<_> = registers.into_iter().map(|it| lanes(access.cpu, it)).collect();
    let count = access.shape.count as usize;
    let all: Vec<_> = (0..count).flat_map(|lane| sources.iter().map(move |it| it[lane])).collect();
    access.store(all.chunks(count).map(|lanes| vector(lanes.iter().copied())))
}

fn load_lanes(access: &Access<'_, '_>) -> u32 {
    let pairs = access.read(128).into_iter().zip(access.load(access.shape.lane));
    let values = pairs.map(|(old, lane)| with_element(access.cpu, old, access.index, lane));
    access.write(values, access.shape.lane)
}

fn store_lanes(access: &Access<'_, '_>) -> u32 {
    access.store(access.read(128).into_iter().map(|it| element(access.cpu, it, access.index)))
}

fn load_replicated(access: &Access<'_, '_>) -> u32 {
    let values = access.load(access.shape.lane).into_iter().map(|lane| splat(access.cpu, lane));
    access.write(values, access.shape.lane)
}
