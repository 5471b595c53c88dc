//! Advanced SIMD on integers whose results are twice or half as wide as their operands.

use super::fields::*;
use super::integer::REDUCIBLE;
use super::lanes::*;
use crate::arrangement::Arrangement;
use crate::field::Field;
use crate::meaning::{binary, unary};
use crate::row::{Row, join, row_count, rows};
use lockstep_ir::Op::*;
use lockstep_ir::mir::{Cpu, Expr};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[
    LONG,
    ACCUMULATING,
    BY_ELEMENT,
    ACCUMULATING_BY_ELEMENT,
    WIDE,
    HIGH_HALVES,
    NARROW,
    PAIRS,
    ACCUMULATING_PAIRS,
    OTHERS,
];

const LONG: &[Row] = family! { cpu;
    ".long" (d: WIDE_D; n: FN, m: FM) integers "{|2} {d}, {n}, {m}" => long [half(n), half(m)] |[a, b]|;
    "saddl" 0x0e20_0000 BHS => sext(a) + sext(b);
    "uaddl" 0x2e20_0000 BHS => zext(a) + zext(b);
    "ssubl" 0x0e20_2000 BHS => sext(a) - sext(b);
    "usubl" 0x2e20_2000 BHS => zext(a) - zext(b);
    "sabdl" 0x0e20_7000 BHS => unary(cpu, Abs, sext(a) - sext(b));
    "uabdl" 0x2e20_7000 BHS => unary(cpu, Abs, zext(a) - zext(b));
    "smull" 0x0e20_c000 BHS => sext(a) * sext(b);
    "umull" 0x2e20_c000 BHS => zext(a) * zext(b);
    "sqdmull" 0x0e20_d000 HS => doubled_product(cpu, a, b);
    "pmull" 0x0e20_e000 B => carryless_product(zext(a), b);
};

const ACCUMULATING: &[Row] = family! { cpu;
    ".long" (d: WIDE_D; old: WIDE_OLD, n: FN, m: FM) integers "{|2} {d}, {n}, {m}" => long [old, half(n), half(m)] |[sum, a, b]|;
    "sabal" 0x0e20_5000 BHS => sum + unary(cpu, Abs, sext(a) - sext(b));
    "uabal" 0x2e20_5000 BHS => sum + unary(cpu, Abs, zext(a) - zext(b));
    "smlal" 0x0e20_8000 BHS => sum + sext(a) * sext(b);
    "umlal" 0x2e20_8000 BHS => sum + zext(a) * zext(b);
    "smlsl" 0x0e20_a000 BHS => sum - sext(a) * sext(b);
    "umlsl" 0x2e20_a000 BHS => sum - zext(a) * zext(b);
    "sqdmlal" 0x0e20_9000 HS => binary(cpu, SAddSat, sum, doubled_product(cpu, a, b));
    "sqdmlsl" 0x0e20_b000 HS => binary(cpu, SSubSat, sum, doubled_product(cpu, a, b));
};

const BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: WIDE_D; n: FN, m: ELEMENT, i: ELEMENT_INDEX) integers "{|2} {d}, {n}, {m}[{i}]" => long [half(n)] |[a]|;
    "smull" 0x0f00_a000 HS => sext(a) * sext(element(cpu, m, i));
    "umull" 0x2f00_a000 HS => zext(a) * zext(element(cpu, m, i));
    "sqdmull" 0x0f00_b000 HS => doubled_product(cpu, a, element(cpu, m, i));
};

const ACCUMULATING_BY_ELEMENT: &[Row] = family! { cpu;
    ".element" (d: WIDE_D; old: WIDE_OLD, n: FN, m: ELEMENT, i: ELEMENT_INDEX) integers "{|2} {d}, {n}, {m}[{i}]" => long [old, half(n)] |[sum, a]|;
    "smlal" 0x0f00_2000 HS => sum + sext(a) * sext(element(cpu, m, i));
    "umlal" 0x2f00_2000 HS => sum + zext(a) * zext(element(cpu, m, i));
    "smlsl" 0x0f00_6000 HS => sum - sext(a) * sext(element(cpu, m, i));
    "umlsl" 0x2f00_6000 HS => sum - zext(a) * zext(element(cpu, m, i));
    "sqdmlal" 0x0f00_3000 HS => binary(cpu, SAddSat, sum, doubled_product(cpu, a, element(cpu, m, i)));
    "sqdmlsl" 0x0f00_7000 HS => binary(cpu, SSubSat, sum, doubled_product(cpu, a, element(cpu, m, i)));
};

const WIDE: &[Row] = family! { cpu;
    ".wide" (d: WIDE_D; n: WIDE_N, m: FM) integers "{|2} {d}, {n}, {m}" => long [n, half(m)] |[a, b]|;
    "saddw" 0x0e20_1000 BHS => a + sext(b);
    "uaddw" 0x2e20_1000 BHS => a + zext(b);
    "ssubw" 0x0e20_3000 BHS => a - sext(b);
    "usubw" 0x2e20_3000 BHS => a - zext(b);
};

const HIGH_HALVES: &[Row] = family! { cpu;
    ".narrow" (d: FD; n: WIDE_N, m: WIDE_M) integers "{|2} {d}, {n}, {m}" => narrow [n, m] |[a, b]|;
    "addhn" 0x0e20_4000 BHS => high_half(a + b);
    "subhn" 0x0e20_6000 BHS => high_half(a - b);
    "raddhn" 0x2e20_4000 BHS => rounded_high_half(a + b);
    "rsubhn" 0x2e20_6000 BHS => rounded_high_half(a - b);
};

const NARROW: &[Row] = family! { cpu;
    ".narrow" (d: FD; n: WIDE_N) integers "{|2} {d}, {n}" => narrow [n] |[a]|;
    "xtn" 0x0e21_2800 BHS => low_half(a);
    "sqxtn" 0x0e21_4800 BHS => saturate_signed(cpu, a);
    "uqxtn" 0x2e21_4800 BHS => saturate_unsigned(cpu, a);
    "sqxtun" 0x2e21_2800 BHS => saturate_to_unsigned(cpu, a);
};

/// A vector with a lane for each two of the arrangement's.
const PAIRS_D: Field = FD.printed(|number, inst| {
    let Arrangement { count, lane } = Arrangement::of(inst.size);
    float_name(number, Arrangement { count: count / 2, lane: 2 * lane })
});

const PAIRS: &[Row] = family! { cpu;
    ".pairs" (d: PAIRS_D; n: FN) integers " {d}, {n}" => pairwise [n] |[a, b]|;
    "saddlp" 0x0e20_2800 BHS => sext(a) + sext(b);
    "uaddlp" 0x2e20_2800 BHS => zext(a) + zext(b);
};

const ACCUMULATING_PAIRS: &[Row] = family! { cpu;
    ".pairs" (d: PAIRS_D; old: OLD, n: FN) integers " {d}, {n}" => add_pairs [old, n] |[a, b]|;
    "sadalp" 0x0e20_6800 BHS => sext(a) + sext(b);
    "uadalp" 0x2e20_6800 BHS => zext(a) + zext(b);
};

const SUM_D: Field =
    QD.printed(|number, inst| float_name(number, Arrangement::of(2 * lane_width(inst.size))));
const LANE_WIDTH: Field = BY_SIZE.printed(|_, inst| lane_width(inst.size).to_string());

const OTHERS: &[Row] = rows! { cpu;
    "saddlv.across" (d: SUM_D; n: FN) integers(0x0e30_3800, REDUCIBLE, "saddlv {d}, {n}") => total(cpu, n, sext);
    "uaddlv.across" (d: SUM_D; n: FN) integers(0x2e30_3800, REDUCIBLE, "uaddlv {d}, {n}") => total(cpu, n, zext);
    "shll.long" (d: WIDE_D; n: FN, _by: LANE_WIDTH) integers(0x2e21_3800, BHS, "shll{|2} {d}, {n}, #{by}") => long(cpu, [half(n)], |[a]| zext(a) << u64::from(a.width()));
};

fn doubled_product<'a>(cpu: &Cpu<'a>, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let product = sext(a) * sext(b);
    binary(cpu, SAddSat, product, product)
}

fn rounded_high_half(lane: Expr<'_>) -> Expr<'_> {
    high_half(lane + (1 << (lane.width() / 2 - 1)))
}

fn add_pairs<'a>(
    cpu: &Cpu<'a>,
    [sums, operand]: [Expr<'a>; 2],
    meaning: impl Fn([Expr<'a>; 2]) -> Expr<'a>,
) -> Expr<'a> {
    let (sums, lanes) = (split(sums, 2 * lane_width(cpu.size())), lanes(cpu, operand));
    vector(sums.into_iter().zip(lanes.as_chunks().0).map(|(sum, &pair)| sum + meaning(pair)))
}

fn total<'a>(cpu: &Cpu<'a>, operand: Expr<'a>, extend: fn(Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    lanes(cpu, operand).into_iter().map(extend).reduce(|a, b| a + b).expect("a vector has a lane")
}
