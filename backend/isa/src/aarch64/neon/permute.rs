//! Advanced SIMD that only moves lanes: between registers, within one, or by a table.

use super::fields::*;
use super::lanes::*;
use super::structures::{LIST, listed};
use crate::field::Field;
use crate::meaning::pick;
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::mir::OperandKind::{Imm, Named};
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[COPIES, SHUFFLES, REVERSALS, OTHERS];

/// The index of a lane stands above the one bit that gives its width.
const COPIED_INDEX: Field = LANE_INDEX
    .at(17)
    .masked(15)
    .encoded(|index, inst| (index as u32) << lane_power(inst.size))
    .decoded(|bits, inst| Some((bits >> lane_power(inst.size)).into()));

/// A copy to each lane of its arrangement.
const fn duplicate(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| length(size) | 1 << (16 + lane_power(size)))
}

/// A copy of one lane, whose width is the size.
const fn copy(bits: u32, sizes: &'static [u32], text: &'static str) -> Row {
    fixed(bits, text).shaped(sizes, |size| 1 << (16 + lane_power(size)))
}

const COPIES: &[Row] = rows! { cpu;
    "dup.lane" (d: FD; n: INDEXED_N, i: COPIED_INDEX) duplicate(0x0e00_0400, BHSD_BHSD, "dup {d}, {n}[{i}]") => splat(cpu, element(cpu, n, i));
    "dup.general" (d: FD; n: WN) duplicate(0x0e00_0c00, BHS, "dup {d}, {n}") => splat(cpu, n.resize(lane_width(cpu.size())));
    "umov.w" (d: WD; n: INDEXED_N, i: COPIED_INDEX) copy(0x0e00_3c00, &[8, 16, 32], "umov {d}, {n}[{i}]") => element(cpu, n, i).resize(32);
    "umov.x" (d: XD; n: INDEXED_N, i: COPIED_INDEX) copy(0x4e00_3c00, &[64], "umov {d}, {n}[{i}]") => element(cpu, n, i);
    "smov.w" (d: WD; n: INDEXED_N, i: COPIED_INDEX) copy(0x0e00_2c00, &[8, 16], "smov {d}, {n}[{i}]") => element(cpu, n, i).resize_signed(32);
    "smov.x" (d: XD; n: INDEXED_N, i: COPIED_INDEX) copy(0x4e00_2c00, &[8, 16, 32], "smov {d}, {n}[{i}]") => element(cpu, n, i).resize_signed(64);
    "ins.w" (d: INDEXED_D; old: QD.tied(0), i: COPIED_INDEX, n: WN) copy(0x4e00_1c00, &[8, 16, 32], "ins {d}[{i}], {n}") => with_element(cpu, old, i, n);
    "ins.x" (d: INDEXED_D; old: QD.tied(0), i: COPIED_INDEX, n: XN) copy(0x4e00_1c00, &[64], "ins {d}[{i}], {n}") => with_element(cpu, old, i, n);
    "ins.lane" (d: INDEXED_D; old: QD.tied(0), i: COPIED_INDEX, n: INDEXED_N, j: COPIED_INDEX.at(11)) copy(0x6e00_0400, SCALARS, "ins {d}[{i}], {n}[{j}]") => with_element(cpu, old, i, element(cpu, n, j));
};

/// Each gives the source of lane `i`, as the mask of a `shufflevector` would.
const SHUFFLES: &[Row] = family! { cpu;
    ".permute" (d: FD; n: FN, m: FM) integers " {d}, {n}, {m}" => shuffle [n, m] |i|;
    "uzp1" 0x0e00_1800 BHSD => 2 * i;
    "uzp2" 0x0e00_5800 BHSD => 2 * i + 1;
    "trn1" 0x0e00_2800 BHSD => i % 2 * lane_count(cpu) + i / 2 * 2;
    "trn2" 0x0e00_6800 BHSD => i % 2 * lane_count(cpu) + i / 2 * 2 + 1;
    "zip1" 0x0e00_3800 BHSD => i % 2 * lane_count(cpu) + i / 2;
    "zip2" 0x0e00_7800 BHSD => i % 2 * lane_count(cpu) + (lane_count(cpu) + i) / 2;
};

const REVERSALS: &[Row] = family! { cpu;
    ".permute" (d: FD; n: FN) integers " {d}, {n}" => shuffle [n] |i|;
    "rev16" 0x0e20_1800 B => i ^ 1;
    "rev32" 0x2e20_0800 BH => i ^ (32 / lane_width(cpu.size()) - 1);
    "rev64" 0x0e20_0800 BHS => i ^ (64 / lane_width(cpu.size()) - 1);
};

const FIRST_BYTE: Field =
    Field::number(Imm(Fixed(32), |cpu, first| first.ult(u64::from(lane_count(cpu)))), 11, 4);

/// One less than the number of registers in a table. It is the second field, and the table's first
/// register the third.
const TABLE_LENGTH: Field = Field::number(Named(&["1", "2", "3", "4"]), 13, 2);
const TABLE: Field = LIST.at(5).printed(|first, inst| {
    let names = (first..=first + inst.values[1]).map(|number| format!("v{}.16b", number % 32));
    format!("{{ {} }}", names.collect::<Vec<_>>().join(", "))
});

const OTHERS: &[Row] = rows! { cpu;
    "ext.permute" (d: FD; n: FN, m: FM, first: FIRST_BYTE) by_length(0x2e00_0000, B, "ext {d}, {n}, {m}, #{first}") => window(cpu, m.above(n), first);
    "tbl.table" (d: FD; more: TABLE_LENGTH, table: TABLE, m: FM) by_length(0x0e00_0000, B, "tbl {d}, {table}, {m}") => look_up(cpu, cpu.number(m.width(), 0), table, more, m);
    "tbx.table" (d: FD; more: TABLE_LENGTH, table: TABLE, m: FM, old: OLD) by_length(0x0e00_1000, B, "tbx {d}, {table}, {m}") => look_up(cpu, old, table, more, m);
};

fn shuffle<'a, const N: usize>(
    cpu: &Cpu<'a>,
    operands: [Expr<'a>; N],
    source: impl Fn(u32) -> u32,
) -> Expr<'a> {
    let (lanes, count) = (operands.map(|operand| lanes(cpu, operand)).concat(), lane_count(cpu));
    vector((0..count).map(|index| lanes[source(index) as usize]))
}

/// Half of `both`, from the byte that `first` names.
fn window<'a>(cpu: &Cpu<'a>, both: Expr<'a>, first: Expr<'a>) -> Expr<'a> {
    let windows = (0..lane_count(cpu)).map(|byte| both.extract(8 * byte, both.width() / 2));
    pick(first, &Vec::from_iter(windows))
}

/// Past the table's end, the byte of `fallback` stays.
fn look_up<'a>(
    cpu: &Cpu<'a>,
    fallback: Expr<'a>,
    first: Expr<'a>,
    more: Expr<'a>,
    indices: Expr<'a>,
) -> Expr<'a> {
    let registers = listed(cpu, first, cpu.literal(more) + 1);
    let table: Vec<_> = registers.flat_map(|register| lanes(cpu, cpu.read(register))).collect();
    each(cpu, [fallback, indices], |[fallback, index]| {
        (0..).zip(&table).fold(fallback, |other, (at, &byte)| index.equals(at).choose(byte, other))
    })
}
