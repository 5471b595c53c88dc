//! Instructions of every row, and values for their registers: boundary cases and random ones.

use lockstep_codegen::Target;
use lockstep_ir::mir::{self, Behaviour, OperandKind, Width};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, Concrete};
use lockstep_isa::{Encoding, FLOAT, Field, Instruction, Operands, Role, Row, aarch64, mips};
use rand::RngExt;
use rand::rngs::StdRng;

const SAMPLES: usize = 120;

/// Mostly the numbers at which something changes: small ones, powers of two, runs of ones.
pub fn number(random: &mut StdRng) -> i64 {
    let run = (u64::MAX >> random.random_range(0..64)).rotate_left(random.random_range(0..64));
    let period = 1 << random.random_range(1..6);
    let magnitude = match random.random_range(0..7) {
        0 => random.random_range(0..5),
        1 => random.random_range(0..65),
        2 => (1_u64 << random.random_range(0..64))
            .wrapping_sub(random.random_range(0..2) << random.random_range(0..4)),
        3 => run,
        4 => (run & ((1 << period) - 1)) * (u64::MAX / ((1 << period) - 1)),
        5 => random.random_range(0..4096) << random.random_range(0..13),
        _ => random.random::<u64>() >> (random.random_range(0..4) * 16),
    } as i64;
    if random.random_ratio(1, 3) { magnitude.wrapping_neg() } else { magnitude }
}

/// Mostly the floats at which something changes: zeros, infinities, NaNs, subnormals, halves, and the
/// limits of integers.
fn float(width: u32, random: &mut StdRng) -> u64 {
    let format = Format::of(width);
    let (bias, greatest) = (u64::from(format.bias()), (1 << format.exponent()) - 1);
    let exponent = match random.random_range(0..7) {
        0 => random.random_range(0..2),
        1 => greatest - random.random_range(0..2),
        2 => bias + [23, 30, 31, 32, 52, 62, 63, 64, 127][random.random_range(0..9)],
        3 => bias - random.random_range(120..128),
        4 => random.random_range(0..greatest),
        _ => bias + random.random_range(0..10) - 4,
    };
    let fraction = match random.random_range(0..4) {
        0 => 0,
        1 => random.random::<u64>() << (format.fraction - random.random_range(1..5)),
        _ => number(random) as u64,
    };
    let sign = random.random_range(0..2_u64) << (width - 1);
    sign | exponent << format.fraction | fraction & ((1 << format.fraction) - 1)
}

/// A register's whole contents, of which an operand may be only the low part.
pub fn contents(field: &Field, size: u32, random: &mut StdRng) -> u128 {
    match (field.kind, field.width(size)) {
        // Half of the bytes are indices within a table.
        (OperandKind::Float(_), 128) => random.random::<u128>() & (u128::MAX / 255 * 31),
        (OperandKind::Float(_), width) if random.random_ratio(4, 5) => {
            random.random::<u128>() << width | u128::from(float(width, random))
        }
        _ => (number(random) as u64).into(),
    }
}

pub fn is_mips(target: &Target) -> bool {
    target.family() == "mips"
}

/// The register that the words of a pseudo-instruction may overwrite.
pub fn scratch(target: &Target) -> u8 {
    if is_mips(target) { 1 } else { 17 }
}

/// The zero register and the stack pointer come often, but no pseudo-instruction is given one.
fn general_register(target: &Target, row: &Row, field: &Field, random: &mut StdRng) -> u8 {
    let (zero, number) = (target.instruction_set().zero, random.random_range(0..32));
    match row.encoding {
        Encoding::Pseudo if number == zero || number == scratch(target) => 2,
        Encoding::Pseudo => number,
        _ if row.name == "JALR" && field.role == Role::Early => mips::RA,
        _ if number != zero && random.random_ratio(15, 16) => number,
        _ if !is_mips(target) && matches!(field.role, Role::NotZero | Role::Base) => aarch64::SP,
        _ => zero,
    }
}

/// Its registers may be ones that the architecture does not allow together.
fn sample(target: &Target, row: &'static Row, size: u32, random: &mut StdRng) -> Instruction {
    let is_float = matches!(row.fields, [Field { kind: OperandKind::Float(Width::Size), .. }, _]);
    let (mut values, mut inputs) = ([0; 6], Vec::new());
    for (index, field) in row.fields.iter().enumerate() {
        let bits = |value| Bits::from_i64(field.width(size), value);
        values[index] = match (field.role, field.kind) {
            (Role::Tied(def), _) => values[def],
            (Role::Displacement(reach), _) => number(random) % reach / 4 * 4,
            (_, OperandKind::Reg(_)) => general_register(target, row, field, random).into(),
            (_, OperandKind::Float(_)) => {
                i64::from(FLOAT) + (random.random_range(0..32) & !i64::from(is_mips(target)))
            }
            (_, OperandKind::Named(names)) => random.random_range(0..names.len() as i64),
            (_, OperandKind::Imm(_, test)) => loop {
                let value =
                    bits(if is_float { float(size, random) as i64 } else { number(random) });
                let known = [&inputs[..], std::slice::from_ref(&value)].concat();
                let last = inputs.len();
                if mir::with_cpu(&Concrete, size, &known, |cpu| test(cpu, cpu.operand(last)))
                    .is_one()
                {
                    break value.to_i64().unwrap();
                }
            },
            _ => 0,
        };
        inputs.extend((index >= row.defs).then(|| bits(values[index])));
    }
    Instruction { row, operands: Operands { size, values } }
}

/// Samples of each row. Those are left out whose words, if they have any, depend on a frame or on
/// where a symbol is: the tests of whole programs cover them.
pub fn by_row(target: &Target, random: &mut StdRng) -> Vec<Vec<Instruction>> {
    const LEFT_OUT: [&str; 7] = ["ADDR", "LA", "FRAME", "TRUNC", "ANYEXT", "FPOOL", "FPOOLQ"];
    let set = target.instruction_set();
    let samples = |row: &'static Row| {
        let takes_floats =
            row.fields[row.defs..].iter().any(|it| matches!(it.kind, OperandKind::Float(_)));
        let count = match row.behaviour {
            Behaviour::Constant => 20 * SAMPLES,
            Behaviour::Pure if takes_floats => 4 * SAMPLES,
            _ => SAMPLES,
        };
        let all = set
            .sizes(row)
            .iter()
            .cycle()
            .take(count)
            .map(|&size| sample(target, row, size, random));
        let valid: Vec<_> = all.filter(Instruction::is_valid).collect();
        assert!(2 * valid.len() > count, "few samples of {row:?} are valid");
        valid
    };
    set.rows.iter().filter(|row| !LEFT_OUT.contains(&row.name)).map(samples).collect()
}

pub fn decode(target: &Target, word: u32, like: &Row) -> Option<Instruction> {
    match like.relocation {
        Some(relocation) => target.instruction_set().decode_relocated(word, relocation),
        None => target.instruction_set().decode(word),
    }
}

/// What the decoder makes of `words` with a few bits flipped, where it makes anything.
pub fn neighbours(target: &Target, words: &[Instruction], random: &mut StdRng) -> Vec<Instruction> {
    let neighbour = |word: &Instruction| {
        let flipped = (0..random.random_range(0..4)).map(|_| 1 << random.random_range(0..32));
        decode(target, flipped.fold(word.encode(), |bits, bit: u32| bits ^ bit), word.row)
    };
    words.iter().filter_map(neighbour).collect()
}
