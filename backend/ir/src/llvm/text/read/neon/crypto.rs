//! The intrinsics for checksums and ciphers: polynomials over one bit, AES, SHA-1, SHA-256 and SHA-3.

use super::super::expr::{Expr, Operand, vector};
use super::Row;
use crate::Bits;
use crate::Op::*;
use crate::llvm::{Constant, Type};

pub const ROWS: &[Row] = intrinsics! {
    "neon.pmul" [a, b] => carryless_product(a, b);
    "neon.pmull" [a, b] => carryless_product(a.zext(), b);
    "neon.pmull64" [a, b] => bytes(carryless_product(a.zext(), b));
    "crc32b" [sum, data] => crc(sum, data, 8, CRC32);
    "crc32h" [sum, data] => crc(sum, data, 16, CRC32);
    "crc32w" [sum, data] => crc(sum, data, 32, CRC32);
    "crc32x" [sum, data] => crc(sum, data, 64, CRC32);
    "crc32cb" [sum, data] => crc(sum, data, 8, CASTAGNOLI);
    "crc32ch" [sum, data] => crc(sum, data, 16, CASTAGNOLI);
    "crc32cw" [sum, data] => crc(sum, data, 32, CASTAGNOLI);
    "crc32cx" [sum, data] => crc(sum, data, 64, CASTAGNOLI);

    "crypto.aese" [state, key] => substitute(shift_rows(state ^ key, 1), substitution());
    "crypto.aesd" [state, key] => substitute(shift_rows(state ^ key, 3), inverse(substitution()));
    "crypto.aesmc" [state] => mix_columns(state, [2, 3, 1, 1]);
    "crypto.aesimc" [state] => mix_columns(state, [14, 11, 13, 9]);

    "crypto.sha1c" [hash, e, words] => sha1(hash, e, words, choice);
    "crypto.sha1m" [hash, e, words] => sha1(hash, e, words, majority);
    "crypto.sha1p" [hash, e, words] => sha1(hash, e, words, |a, b, c| a ^ b ^ c);
    "crypto.sha1h" [e] => rotate_right(e, 2);
    "crypto.sha1su0" [a, b, c] => a.shuffle(b, 2..6) ^ a ^ c;
    "crypto.sha1su1" [a, b] => sha1_schedule(a, b);
    "crypto.sha256h" [low, high, words] => sha256([low, high], words, 0);
    "crypto.sha256h2" [high, low, words] => sha256([low, high], words, 1);
    "crypto.sha256su0" [a, b] => a + small_sigma(a.shuffle(b, 1..5), [7, 18, 3]);
    "crypto.sha256su1" [a, b, c] => sha256_schedule(a + b.shuffle(c, 1..5), c);

    "crypto.eor3s" [a, b, c] => a ^ b ^ c;
    "crypto.eor3u" [a, b, c] => a ^ b ^ c;
    "crypto.bcaxs" [a, b, c] => a ^ b & !c;
    "crypto.bcaxu" [a, b, c] => a ^ b & !c;
    "crypto.rax1" [a, b] => a ^ rotate_right(b, 63);
    "crypto.xar" [a, b, by] => rotate_right(a ^ b, by.immediate(0..64)?);
};

// The polynomials, with the highest power in the lowest bit.
const CRC32: u32 = 0xedb8_8320;
const CASTAGNOLI: u32 = 0x82f6_3b78;
/// That of AES's field, without its highest power.
const RIJNDAEL: u8 = 0x1b;

/// It is cut to the width of `a`.
fn carryless_product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let term = |bit| b.bit(bit).choose(a << bit, 0);
    (1..b.width()).fold(term(0), |sum, bit| sum ^ term(bit))
}

/// The least significant comes first, whatever the target's byte order.
fn bytes(whole: Expr<'_>) -> Expr<'_> {
    let parts = (0..16_u32).map(|index| (whole >> (8 * index)).resize(Trunc, 8));
    whole.assemble(&vector(16, &Type::Int(8)), parts)
}

fn crc<'a>(sum: Expr<'a>, data: Expr<'a>, count: u32, polynomial: u32) -> Expr<'a> {
    (0..count).fold(sum, |sum, bit| {
        sum >> 1 ^ (sum.bit(0) ^ data.bit(bit)).choose(polynomial.like(sum), 0)
    })
}

/// AES's S-box: an affine map of each byte's inverse in the field.
fn substitution() -> [u8; 256] {
    let times_three = |x: &u8| Some(x ^ x << 1 ^ ((x >> 7) * RIJNDAEL));
    let powers = Vec::from_iter(std::iter::successors(Some(1), times_three).take(256));
    let mut table = [0x63; 256];
    for (&byte, inverse) in powers.iter().zip(powers.iter().rev()) {
        table[usize::from(byte)] = (0..5).fold(0x63, |sum, by| sum ^ inverse.rotate_left(by));
    }
    table
}

fn inverse(table: [u8; 256]) -> [u8; 256] {
    let mut inverse = [0; 256];
    (0..=u8::MAX).zip(table).for_each(|(from, to)| inverse[usize::from(to)] = from);
    inverse
}

fn substitute(state: Expr<'_>, table: [u8; 256]) -> Expr<'_> {
    let lanes = table.map(|it| Constant::Int(Bits::new(8, it.into())));
    state.look_up(state.constant(Constant::Aggregate(vector(256, &Type::Int(8)), lanes.into())))
}

/// Each row turns by its number times `step`.
fn shift_rows(state: Expr<'_>, step: u32) -> Expr<'_> {
    state.pick((0..16).map(|it| (it + 4 * step * (it % 4)) % 16))
}

fn mix_columns<'a>(state: Expr<'a>, factors: [u32; 4]) -> Expr<'a> {
    let doubled = |x: Expr<'a>| x << 1 ^ x.ashr(7) & u32::from(RIJNDAEL);
    let turned = [0, 1, 2, 3].map(|by| state.pick((0..16).map(|it| it / 4 * 4 + (it + by) % 4)));
    (0..4).rev().fold(0.like(state), |sum, bit| {
        let terms = turned.into_iter().zip(factors).filter(|it| it.1 >> bit & 1 == 1);
        terms.fold(doubled(sum), |sum, (term, _)| sum ^ term)
    })
}

fn rotate_right(a: Expr<'_>, by: u32) -> Expr<'_> {
    a.ternary(FShr, a, by)
}

fn choice<'a>(a: Expr<'a>, b: Expr<'a>, c: Expr<'a>) -> Expr<'a> {
    (b ^ c) & a ^ c
}

fn majority<'a>(a: Expr<'a>, b: Expr<'a>, c: Expr<'a>) -> Expr<'a> {
    a & b | (a | b) & c
}

fn words(a: Expr<'_>) -> [Expr<'_>; 4] {
    [0, 1, 2, 3].map(|it| a.lane(it))
}

/// Four rounds.
fn sha1<'a>(
    hash: Expr<'a>,
    e: Expr<'a>,
    schedule: Expr<'a>,
    mix: fn(Expr<'a>, Expr<'a>, Expr<'a>) -> Expr<'a>,
) -> Expr<'a> {
    let round = |([a, b, c, d], e): ([Expr<'a>; 4], Expr<'a>), word: Expr<'a>| {
        ([e + rotate_right(a, 27) + mix(b, c, d) + word, a, rotate_right(b, 2), c], d)
    };
    hash.assemble(&hash.ty(), words(schedule).into_iter().fold((words(hash), e), round).0)
}

fn sha1_schedule<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let next = rotate_right(a ^ b.shuffle(0.like(b), 1..5), 31);
    next.with_lane(3, next.lane(3) ^ rotate_right(next.lane(0), 31))
}

fn big_sigma(a: Expr<'_>, [x, y, z]: [u32; 3]) -> Expr<'_> {
    rotate_right(a, x) ^ rotate_right(a, y) ^ rotate_right(a, z)
}

fn small_sigma(a: Expr<'_>, [x, y, z]: [u32; 3]) -> Expr<'_> {
    rotate_right(a, x) ^ rotate_right(a, y) ^ a >> z
}

/// One half of the hash after four rounds.
fn sha256<'a>(hash: [Expr<'a>; 2], schedule: Expr<'a>, half: usize) -> Expr<'a> {
    let round = |[[a, b, c, d], [e, f, g, h]]: [[Expr<'a>; 4]; 2], word: Expr<'a>| {
        let sum = h + big_sigma(e, [6, 11, 25]) + choice(e, f, g) + word;
        [[sum + big_sigma(a, [2, 13, 22]) + majority(a, b, c), a, b, c], [sum + d, e, f, g]]
    };
    let after = words(schedule).into_iter().fold(hash.map(words), round);
    schedule.assemble(&hash[half].ty(), after[half])
}

/// Each word adds a function of the one that is two before it.
fn sha256_schedule<'a>(sums: Expr<'a>, before: Expr<'a>) -> Expr<'a> {
    let low = sums.pick(0..2) + small_sigma(before.pick(2..4), [17, 19, 10]);
    low.concat(sums.pick(2..4) + small_sigma(low, [17, 19, 10]))
}
