//! Instructions of every row, and values for their registers: boundary cases and random ones.

use lockstep_codegen::Target;
use lockstep_ir::mir::{self, Behaviour, OperandKind, Width};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, Concrete};
use lockstep_isa::{
    Arrangement, Encoding, FLOAT, Field, FloatRegisters, Instruction, InstructionSet, Operands,
    Role, Row, aarch64, mips,
};
use rand::RngExt;
use rand::rngs::StdRng;
use std::fmt;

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
        3 if width > 16 => bias - random.random_range(120..128),
        5 if random.random() => bias + random.random_range(0..32) - 15,
        4 => random.random_range(0..greatest),
        _ => bias + random.random_range(0..10) - 4,
    };
    let fraction = match random.random_range(0..4) {
        0 => 0,
        1 => random.random::<u64>() << (format.fraction - random.random_range(1..5)),
        _ => number(random) as u64,
    };
    let sign = random.random_range(0..2_u64) << (width - 1);
    sign | (exponent & greatest) << format.fraction | fraction & ((1 << format.fraction) - 1)
}

/// Mostly the integers at which a lane wraps or saturates, in its own width or in half of that.
pub fn integer(width: u32, random: &mut StdRng) -> u64 {
    let near = random.random_range(-2..2_i64);
    let value = match random.random_range(0..7) {
        0 => near,
        1 => (1_i64 << (width - 1)).wrapping_add(near),
        2 => (random.random_range(-2..3) << (width / 2 - 1)) + near,
        3 => random.random_range(-2..3) * i64::from(width / 2) + near,
        4 => random.random(),
        _ => number(random),
    };
    value as u64 & u64::MAX >> (64 - width)
}

/// Lanes of this width, which are mostly floats if `of_floats`.
fn vector(lane: u32, of_floats: bool, random: &mut StdRng) -> u128 {
    (0..128 / lane).fold(0, |high, _| {
        let is_float = of_floats && random.random_ratio(9, 10);
        high << lane
            | u128::from(if is_float { float(lane, random) } else { integer(lane, random) })
    })
}

/// A register's whole contents, of which an operand may be only the low part.
pub fn contents(sample: &Instruction, field: &Field, random: &mut StdRng) -> u128 {
    let (name, size) = (sample.row.name, sample.operands.size);
    match (field.kind, field.width(size)) {
        // Half of the bytes are indices within a table.
        (OperandKind::Float(_), _) if name.ends_with(".table") => {
            random.random::<u128>() & (u128::MAX / 255 * [31, 127][random.random_range(0..2)])
        }
        (OperandKind::Float(_), _) if name.contains('.') => {
            let lane = Arrangement::of(size).lane;
            let is_wide = matches!(field.kind, OperandKind::Float(Width::Fixed(_)))
                && lane < 64
                && (!name.ends_with(".element") || field.position == 0);
            vector(lane << u32::from(is_wide), name.starts_with('f'), random)
        }
        (OperandKind::Float(_), 128) => random.random::<u128>() & (u128::MAX / 255 * 31),
        (OperandKind::Float(_), width @ 16..) if random.random_ratio(4, 5) => {
            vector(width, true, random)
        }
        (OperandKind::Reg(_), width) if random.random_ratio(1, 3) => {
            random.random::<u128>() << width | u128::from(integer(width, random))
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
        _ if row.behaviour == Behaviour::Branch && field.role == Role::Early => mips::RA,
        _ if number != zero && random.random_ratio(15, 16) => number,
        _ if !is_mips(target) && matches!(field.role, Role::NotZero | Role::Base) => aarch64::SP,
        _ => zero,
    }
}

fn float_register(
    subject: Subject,
    row: &Row,
    field: &Field,
    size: u32,
    random: &mut StdRng,
) -> i64 {
    let is_element = row.name.ends_with(".element") && field.position == 16;
    random.random_range(0..32)
        & match subject.set.float_registers {
            FloatRegisters::Cleared if is_element && Arrangement::of(size).lane == 16 => 15,
            FloatRegisters::Cleared => 31,
            FloatRegisters::Paired if field.width(size) == 32 => 31,
            FloatRegisters::Paired | FloatRegisters::Even => 30,
        }
}

/// Its registers may be ones that the architecture does not allow together.
fn sample(subject: Subject, row: &'static Row, size: u32, random: &mut StdRng) -> Instruction {
    let is_float = matches!(
        row.fields,
        [
            Field { kind: OperandKind::Float(Width::Size), .. },
            Field { kind: OperandKind::Imm(Width::Size, _), .. }
        ]
    );
    let (mut values, mut inputs) = ([0; 6], Vec::new());
    for (index, field) in row.fields.iter().enumerate() {
        let bits = |value| Bits::from_i64(field.width(size), value);
        values[index] = match (field.role, field.kind) {
            (Role::Tied(def), _) => values[def],
            (Role::Displacement(reach), _) => number(random) % reach / 4 * 4,
            (_, OperandKind::Reg(_)) => general_register(subject.target, row, field, random).into(),
            (_, OperandKind::Float(_)) => {
                i64::from(FLOAT) + float_register(subject, row, field, size, random)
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

/// An instruction set, with the target that runs it.
#[derive(Clone, Copy)]
pub struct Subject {
    pub target: &'static Target,
    pub set: &'static InstructionSet,
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({:?})", self.target, self.set.float_registers)
    }
}

fn is_wanted(row: &Row) -> bool {
    let wanted = std::env::var("LOCKSTEP_ROWS").unwrap_or_default();
    wanted.split(',').any(|part| row.name.contains(part))
}

fn has_float(fields: &[Field]) -> bool {
    fields.iter().any(|field| matches!(field.kind, OperandKind::Float(_)))
}

impl Subject {
    pub fn all() -> Vec<Subject> {
        let own = Target::all()
            .into_iter()
            .map(|target| Subject { target, set: target.instruction_set() });
        let paired = [&mips::BIG_PAIRED, &mips::LITTLE_PAIRED]
            .map(|set| Subject { target: crate::support::target(set.isa.name), set });
        let all: Vec<_> = own.chain(paired).filter(|it| it.rows().next().is_some()).collect();
        assert!(!all.is_empty(), "LOCKSTEP_ROWS names no row");
        all
    }

    /// Those are left out whose words, if they have any, depend on a frame or on where a symbol is:
    /// the tests of whole programs cover them.
    fn rows(self) -> impl Iterator<Item = &'static Row> {
        const LEFT_OUT: [&str; 9] =
            ["ADDR", "LA", "FRAME", "TRUNC", "ANYEXT", "FLOWQ", "FLOWD", "FPOOL", "FPOOLQ"];
        // Paired registers change only the words that name one.
        let differs = move |row: &&Row| {
            self.set.float_registers != FloatRegisters::Paired
                || has_float(row.fields) && matches!(row.encoding, Encoding::Word(..))
        };
        self.set
            .rows
            .iter()
            .filter(|row| is_wanted(row) && !LEFT_OUT.contains(&row.name))
            .filter(differs)
    }

    /// Samples of each row.
    pub fn by_row(self, random: &mut StdRng) -> Vec<Vec<Instruction>> {
        let samples = |row: &'static Row| {
            let sizes = self.set.sizes(row);
            let count = match row.behaviour {
                Behaviour::Constant => 20 * SAMPLES,
                // A sample has many lanes.
                _ if sizes.len() > 2 => SAMPLES / 2 * sizes.len(),
                Behaviour::Pure if has_float(&row.fields[row.defs..]) => 4 * SAMPLES,
                _ => SAMPLES,
            };
            let all = sizes.iter().cycle().take(count).map(|&size| sample(self, row, size, random));
            let valid: Vec<_> = all.filter(Instruction::is_valid).collect();
            assert!(2 * valid.len() > count, "few samples of {row:?} are valid");
            valid
        };
        self.rows().map(samples).collect()
    }

    pub fn decode(self, word: u32, like: &Row) -> Option<Instruction> {
        match like.relocation {
            Some(relocation) => self.set.decode_relocated(word, relocation),
            None => self.set.decode(word),
        }
    }

    /// What the decoder makes of `words` with a few bits flipped, where it makes anything.
    pub fn neighbours(self, words: &[Instruction], random: &mut StdRng) -> Vec<Instruction> {
        let neighbour = |word: &Instruction| {
            let flipped = (0..random.random_range(0..4)).map(|_| 1 << random.random_range(0..32));
            self.decode(flipped.fold(word.encode(), |bits, bit: u32| bits ^ bit), word.row)
        };
        words.iter().filter_map(neighbour).collect()
    }
}
