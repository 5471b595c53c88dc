//! AArch64's large system extensions: an atomic read and write of memory in one instruction. The
//! size is that of the access, or of half of a pair.

use super::fields::*;
use crate::field::{Field, index_in};
use crate::row::{Row, fixed, join, row_count, rows};
use lockstep_ir::Op::*;
use lockstep_ir::mir::Behaviour::Store;
use lockstep_ir::mir::OperandKind::{Imm, Named};
use lockstep_ir::mir::Register::General;
use lockstep_ir::mir::Update::{self, *};
use lockstep_ir::mir::Width::Fixed;
use lockstep_ir::mir::{Cpu, Expr, UpdateOrder};

pub(super) const ROWS: [Row; row_count(GROUPS)] = join(GROUPS);

const GROUPS: &[&[Row]] = &[UPDATES, COMPARES];

/// The low bit of the index releases, and the high one acquires.
const ORDERS: [&str; 4] = ["", "l", "a", "al"];
const ORDER: Field =
    Field::number(Named(&ORDERS), 22, 2).printed(|order, _| ORDERS[order as usize].into());
const COMPARE_ORDER_CODES: [u32; 4] = [0, 1, 0x80, 0x81];
const COMPARE_ORDER: Field = ORDER
    .at(15)
    .masked(0x81)
    .encoded(|order, _| COMPARE_ORDER_CODES[order as usize])
    .decoded(|bits, _| index_in(&COMPARE_ORDER_CODES, bits));

/// The number of an even register, which stands with the next one. No compiler pairs the link
/// register with the zero register.
const PAIR: Field = Field::number(Imm(Fixed(8), |_, first| first.ult(30) & !first.bit(0)), 0, 5)
    .printed(|first, inst| [first, first + 1].map(|it| register_name(it, inst.size)).join(", "));

const fn atomic(bits: u32, text: &'static str) -> Row {
    fixed(bits, text).shaped(&[8, 16, 32, 64], access_size).is(Store).reading_first()
}

macro_rules! updates {
    ($operand:ident; $($name:literal $text:literal $bits:literal => $update:expr;)*) => {
        rows! { cpu; $(
            $name (t: RD; $operand: RM, n: XN_SP, order: ORDER, _size: ACCESS_LETTER) atomic($bits, concat!($text, "{order}{size} {s}, {t}, [{n}]")) => update(cpu, n, $update, order);
        )* }
    };
}

const UPDATES: &[Row] = updates! { s;
    "LDADD" "ldadd" 0x3820_0000 => Combine(Add, s);
    "LDCLR" "ldclr" 0x3820_1000 => Combine(And, !s);
    "LDEOR" "ldeor" 0x3820_2000 => Combine(Xor, s);
    "LDSET" "ldset" 0x3820_3000 => Combine(Or, s);
    "LDSMAX" "ldsmax" 0x3820_4000 => Combine(SMax, s);
    "LDSMIN" "ldsmin" 0x3820_5000 => Combine(SMin, s);
    "LDUMAX" "ldumax" 0x3820_6000 => Combine(UMax, s);
    "LDUMIN" "ldumin" 0x3820_7000 => Combine(UMin, s);
    "SWP" "swp" 0x3820_8000 => Exchange(s);
};

const COMPARES: &[Row] = rows! { cpu;
    "CAS" (s: RM; expected: RM.tied(0), new: RD, n: XN_SP, order: COMPARE_ORDER, _size: ACCESS_LETTER) atomic(0x08a0_7c00, "cas{order}{size} {s}, {new}, [{n}]") => update(cpu, n, CompareExchange { expected, new }, order);
    "CASP" (; s: PAIR.at(16), t: PAIR, n: XN_SP, order: COMPARE_ORDER) atomic(0x0820_7c00, "casp{order} {s}, {t}, [{n}]").shaped(&[32, 64], |size| (size / 64) << 30) => compare_pair(cpu, n, [s, t], order);
};

fn ordering<'a>(cpu: &Cpu<'a>, order: Expr<'a>, is_load: bool) -> UpdateOrder {
    let order = cpu.literal(order);
    UpdateOrder { acquires: order & 2 != 0 && is_load, releases: order & 1 != 0, is_load }
}

fn update<'a>(
    cpu: &Cpu<'a>,
    address: Expr<'a>,
    how: Update<Expr<'a>>,
    order: Expr<'a>,
) -> Expr<'a> {
    cpu.update_atomic(address, how, ordering(cpu, order, cpu.destination() != u32::from(ZERO)))
}

/// The first of `pairs` has what is expected, and is given what was there.
fn compare_pair<'a>(cpu: &Cpu<'a>, address: Expr<'a>, pairs: [Expr<'a>; 2], order: Expr<'a>) {
    let (size, firsts) = (cpu.size(), pairs.map(|pair| cpu.literal(pair) as u8));
    let read = |number| cpu.read(General(number)).resize(size);
    let [expected, new] = firsts.map(|first| read(first + 1).above(read(first)));
    let old =
        cpu.update_atomic(address, CompareExchange { expected, new }, ordering(cpu, order, true));
    cpu.write(General(firsts[0]), old.extract(0, size).resize(64));
    cpu.write(General(firsts[0] + 1), old.extract(size, size).resize(64));
}
