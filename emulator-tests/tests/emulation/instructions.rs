//! Every row of the instruction tables against two outside oracles, on boundary and random operands:
//! llvm-mc for its text and bits, and Unicorn for its meaning.

use crate::support::{assemble, section, target};
use lockstep_codegen::Target;
use lockstep_codegen::machine::encode_row;
use lockstep_ir::mir::{self, Behaviour, Function, InstData, Instr, Opcode, OperandKind, Width};
use lockstep_ir::semantics::{Format, Val};
use lockstep_ir::{Bits, Concrete, Domain, Numbers};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use std::cell::{Cell, RefCell};
use unicorn_engine::{Arch, Mode, Prot, RegisterARM64, RegisterMIPS, Unicorn};

const SAMPLES: usize = 150;
/// With room for the longest conditional branch on either side.
const CODE: u64 = 0x30_0000;
const DATA: u64 = 0x80_0000;
const DATA_BYTES: usize = 48;

struct Sample {
    instr: &'static Instr,
    size: u32,
    /// For each result and operand: a register's number, an immediate or a displacement.
    values: Vec<i64>,
    words: Vec<(u32, String)>,
}

/// Mostly the numbers at which something changes: small ones, powers of two, runs of ones.
fn number(random: &mut StdRng) -> i64 {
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
fn contents(kind: &OperandKind, size: u32, random: &mut StdRng) -> u128 {
    match (kind, width(kind, size)) {
        // Half of the bytes are indices within a table.
        (OperandKind::Float(_), 128) => random.random::<u128>() & (u128::MAX / 255 * 31),
        (OperandKind::Float(_), width) if random.random_ratio(4, 5) => {
            random.random::<u128>() << width | u128::from(float(width, random))
        }
        _ => (number(random) as u64).into(),
    }
}

fn bits(width: u32, value: u128) -> Bits {
    Bits::from_le_bytes(128, &value.to_le_bytes()).resize(width)
}

fn width(kind: &OperandKind, size: u32) -> u32 {
    if let Some(Width::Fixed(width)) = kind.width() { width } else { size }
}

fn sample(
    target: &Target,
    instr: &'static Instr,
    size: u32,
    random: &mut StdRng,
) -> Option<Sample> {
    let mut registers: Vec<i64> = (1..target.isa().registers.len() as i64).collect();
    registers.shuffle(random);
    let stride = if target.name() == "aarch64" { 1 } else { 2 };
    let mut floats: Vec<i64> = (0..32).step_by(stride).collect();
    floats.shuffle(random);
    let mut register = |kind: &OperandKind| {
        if let OperandKind::Float(_) = kind { floats.pop() } else { registers.pop() }
    };
    let mut values: Vec<i64> = instr.defs.iter().map(&mut register).collect::<Option<_>>()?;
    let is_float_constant = matches!(
        (instr.behaviour, instr.defs),
        (Behaviour::Constant, [OperandKind::Float(Width::Size)])
    );
    let mut operands = Vec::new();
    for kind in instr.operands {
        let bits = |value| Bits::from_i64(width(kind, size), value);
        let value = match kind {
            OperandKind::Imm(_, test) => loop {
                let candidate = bits(if is_float_constant {
                    float(size, random) as i64
                } else {
                    number(random)
                });
                let known = [&operands[..], std::slice::from_ref(&candidate)].concat();
                if mir::with_cpu(&Concrete, size, &known, |cpu| {
                    test(cpu, cpu.operand(operands.len()))
                })
                .is_one()
                {
                    break candidate.to_i64()?;
                }
            },
            OperandKind::Named(names) => random.random_range(0..names.len() as i64),
            OperandKind::Block => number(random) & !15 | 16,
            _ => register(kind)?,
        };
        operands.push(bits(value));
        values.push(value);
    }
    let words = encode_row(target.isa(), instr, size, &mut values)?;
    Some(Sample { instr, size, values, words })
}

fn samples(target: &Target, random: &mut StdRng) -> Vec<Sample> {
    let (mut all, mut without_code) = (Vec::new(), Vec::new());
    for instr in target.isa().instrs {
        let is_sized =
            instr.defs.iter().chain(instr.operands).any(|it| it.width() == Some(Width::Size));
        let sizes =
            if is_sized { instr.sizes(target.isa()) } else { &[target.layout().pointer_width] };
        let count = match instr.behaviour {
            Behaviour::Constant => 20 * SAMPLES,
            Behaviour::Pure
                if instr.operands.iter().any(|it| matches!(it, OperandKind::Float(_))) =>
            {
                4 * SAMPLES
            }
            _ => SAMPLES,
        };
        let before = all.len();
        all.extend(
            (0..count)
                .filter_map(|index| sample(target, instr, sizes[index % sizes.len()], random)),
        );
        without_code.extend((all.len() == before).then_some(instr.name));
    }
    let expected = ["ADDR", "LA", "FRAME", "TRUNC", "ANYEXT", "FPOOL", "FPOOLQ"];
    assert!(without_code.iter().all(|name| expected.contains(name)), "{without_code:?}");
    all
}

fn bytes(target: &Target, word: u32) -> [u8; 4] {
    if target.layout().big_endian { word.to_be_bytes() } else { word.to_le_bytes() }
}

#[test]
fn encodings_agree_with_llvm_mc() {
    for target in Target::all() {
        let samples = samples(target, &mut StdRng::seed_from_u64(1));
        let words = || samples.iter().flat_map(|sample| &sample.words);
        let header = if target.name() == "aarch64" {
            ""
        } else {
            ".module fp=xx\n.set noreorder\n.set nomacro\n.set noat\n"
        };
        let text = words().fold(header.to_owned(), |text, (_, line)| text + line + "\n");
        let theirs = section(&assemble(target, &text), ".text");
        assert_eq!(theirs.len(), 4 * words().count());
        for ((word, line), theirs) in words().zip(theirs.chunks(4)) {
            assert_eq!(bytes(target, *word), theirs, "`{line}` on {}", target.name());
        }
    }
}

/// The architecture defines 1,302 of 32 bits and 5,334 of 64, all of them rotated runs of ones.
#[test]
fn every_logical_immediate_is_accepted() {
    let kind = target("aarch64").isa().instr_named("ANDi").unwrap().operands[1];
    let OperandKind::Imm(_, test) = kind else { panic!("ANDi takes an immediate") };
    for (size, expected) in [(32, 1302), (64, 5334)] {
        let mut accepted = std::collections::HashSet::new();
        for (period, ones) in [2, 4, 8, 16, 32, 64]
            .into_iter()
            .flat_map(|period| (0..=period).map(move |ones| (period, ones)))
        {
            let pattern =
                (0..64).filter(|bit| bit % period < ones).fold(0_u64, |all, bit| all | 1 << bit);
            let rotations = (0..period).map(|by| Bits::new(size, pattern.rotate_left(by)));
            accepted.extend(rotations.filter(|bits| {
                mir::with_cpu(&Concrete, size, std::slice::from_ref(bits), |cpu| {
                    test(cpu, cpu.operand(0))
                })
                .is_one()
            }));
        }
        assert_eq!(accepted.len(), expected);
    }
}

/// Numbers, with a few bytes of memory. The memory lies wherever the first access goes.
struct Model {
    big_endian: bool,
    memory: RefCell<[u8; DATA_BYTES]>,
    /// Its address, and the alignment that it needs.
    first_access: RefCell<Option<(u64, u32)>>,
    /// Whether the result is a NaN that may have any bits.
    gives_any_nan: Cell<bool>,
}

impl Model {
    /// The offsets of an access's bytes, from the least significant.
    fn offsets(&self, address: &Bits, bytes: u32, align: u32) -> Vec<usize> {
        let (first, _) = *self.first_access.borrow_mut().get_or_insert((address.word(0), align));
        let start = (first % 8 + address.word(0).wrapping_sub(first)) as usize;
        let offsets = start..start + bytes as usize;
        if self.big_endian { offsets.rev().collect() } else { offsets.collect() }
    }
}

impl Numbers for Model {
    fn choose(&self, _: u32) -> Bits {
        panic!("no row with code of its own makes an arbitrary choice")
    }

    fn choose_nan(&self, float: &Bits) -> Bits {
        self.gives_any_nan.set(self.is_nan(float).is_one());
        float.clone()
    }
}

impl mir::Machine for Model {
    fn load(&self, address: &Bits, bytes: u32, align: u32) -> Bits {
        let read: Vec<u8> = self
            .offsets(address, bytes, align)
            .iter()
            .map(|&at| self.memory.borrow()[at])
            .collect();
        Bits::from_le_bytes(8 * bytes, &read)
    }

    fn store(&self, address: &Bits, value: &Bits, align: u32) {
        for (index, at) in self.offsets(address, value.width() / 8, align).into_iter().enumerate() {
            self.memory.borrow_mut()[at] = value.byte(index);
        }
    }
}

fn execute(
    target: &Target,
    sample: &Sample,
    inputs: &[u128],
    memory: [u8; DATA_BYTES],
) -> (mir::Executed<Bits>, Model) {
    let mut function = Function::new("test".into(), target.isa(), mir::Stage::Selected);
    let block = function.new_block();
    let mut register = |kind| function.new_reg(mir::Type::Scalar(width(kind, sample.size)));
    let defs: Vec<_> = sample.instr.defs.iter().map(&mut register).collect();
    let kinds = sample.instr.operands.iter();
    let operands = kinds.clone().map(|kind| {
        if let OperandKind::Block = kind { block.into() } else { register(kind).into() }
    });
    let data = InstData::new(Opcode::Target(sample.instr), &defs, operands);
    let inputs: Vec<_> = kinds
        .zip(inputs)
        .map(|(kind, &it)| Val::defined(&Concrete, bits(width(kind, sample.size), it)))
        .collect();
    let model = Model {
        big_endian: target.layout().big_endian,
        memory: memory.into(),
        first_access: None.into(),
        gives_any_nan: false.into(),
    };
    (mir::execute(&model, &function, &data, &inputs).unwrap(), model)
}

struct Hardware {
    /// Its data is the address of the last instruction that ran.
    cpu: Unicorn<'static, u64>,
    is_mips: bool,
}

impl Hardware {
    fn new(target: &Target) -> Hardware {
        let is_mips = target.name() != "aarch64";
        let order = if target.layout().big_endian { Mode::BIG_ENDIAN } else { Mode::LITTLE_ENDIAN };
        let (arch, mode) =
            if is_mips { (Arch::MIPS, Mode::MIPS32) } else { (Arch::ARM64, Mode::ARM) };
        let mut cpu = Unicorn::new_with_data(arch, mode | order, 0).unwrap();
        cpu.add_code_hook(1, 0, |cpu, address, _| *cpu.get_data_mut() = address).unwrap();
        cpu.mem_map(0, 2 * DATA, Prot::ALL).unwrap();
        Hardware { cpu, is_mips }
    }

    /// Unicorn's registers for an operand, from its lowest part up, each with the bit at which the
    /// part starts in the register, and the part's width.
    fn places(&self, kind: &OperandKind, number: i64, size: u32) -> Vec<(i32, u32, u32)> {
        let number = number as i32;
        let words = |first: i32, count: i32| (0..count).map(|it| (first + it, 0, 32)).collect();
        match (kind, self.is_mips) {
            (OperandKind::Reg(_), true) => words(RegisterMIPS::ZERO as i32 + number, 1),
            (OperandKind::Float(_), true) => {
                words(RegisterMIPS::F0 as i32 + number, width(kind, size) as i32 / 32)
            }
            (OperandKind::Implicit(1), true) => vec![(RegisterMIPS::FCSR as i32, 23, 1)],
            (OperandKind::Implicit(_), true) => {
                vec![(RegisterMIPS::LO as i32, 0, 32), (RegisterMIPS::HI as i32, 0, 32)]
            }
            (OperandKind::Reg(_), false) if number < 29 => {
                vec![(RegisterARM64::X0 as i32 + number, 0, 64)]
            }
            (OperandKind::Reg(_), false) => vec![(RegisterARM64::X29 as i32 + number - 29, 0, 64)],
            (OperandKind::Float(_), false) => vec![(RegisterARM64::Q0 as i32 + number, 0, 128)],
            (OperandKind::Implicit(_), false) => vec![(RegisterARM64::NZCV as i32, 28, 4)],
            _ => Vec::new(),
        }
    }

    fn write(&mut self, kind: &OperandKind, number: i64, size: u32, mut value: u128) {
        for (register, low, width) in self.places(kind, number, size) {
            if width == 128 {
                return self.cpu.reg_write_long(register, &value.to_le_bytes()).unwrap();
            }
            self.cpu.reg_write(register, bits(width, value).word(0) << low).unwrap();
            value >>= width;
        }
    }

    fn read(&self, kind: &OperandKind, number: i64, size: u32) -> Bits {
        let part = |(register, low, width)| match width {
            128 => Bits::from_le_bytes(128, &self.cpu.reg_read_long(register).unwrap()),
            _ => Bits::new(width, self.cpu.reg_read(register).unwrap() >> low),
        };
        let parts = self.places(kind, number, size).into_iter().map(part);
        parts.reduce(|low, high| Concrete.concat(&high, &low)).unwrap()
    }
}

/// Whether the sample was compared; one with undefined behaviour is not.
fn compare(target: &Target, hardware: &mut Hardware, sample: &Sample, random: &mut StdRng) -> bool {
    let (instr, size) = (sample.instr, sample.size);
    let (defs, fields) = sample.values.split_at(instr.defs.len());
    let mut inputs: Vec<u128> = Vec::new();
    for (kind, &value) in instr.operands.iter().zip(fields) {
        let is_register =
            matches!(kind, OperandKind::Reg(_) | OperandKind::Float(_) | OperandKind::Implicit(_));
        inputs.push(match inputs.last() {
            _ if !is_register => value as u128,
            Some(&same) if random.random_ratio(1, 6) => same,
            _ => contents(kind, size, random),
        });
    }
    let memory: [u8; DATA_BYTES] = random.random();
    if let Some((address, align)) = execute(target, sample, &inputs, memory).1.first_access.take() {
        // The base follows the values that are stored.
        let base = if instr.behaviour == Behaviour::Load {
            0
        } else {
            1 + usize::from(instr.name.contains("STP"))
        };
        let wanted = DATA + random.random_range(0..8) / u64::from(align) * u64::from(align);
        inputs[base] = inputs[base].wrapping_add(wanted.into()).wrapping_sub(address.into());
    }
    let (expected, model) = execute(target, sample, &inputs, memory);
    // Unicorn makes an infinity of a quiet NaN whose payload is all cut off; MIPS gives a NaN.
    let loses_payload =
        instr.name == "CVTS" && model.gives_any_nan.get() && inputs[0] >> 29 & 0x7f_ffff == 0;
    if expected.undefined.is_one() || loses_payload {
        return false;
    }
    for ((kind, &number), &value) in instr.operands.iter().zip(fields).zip(&inputs) {
        hardware.write(kind, number, size, value);
    }
    let mut code: Vec<u8> =
        sample.words.iter().flat_map(|(word, _)| bytes(target, *word)).collect();
    if hardware.is_mips {
        code.extend([0; 4]);
    }
    let taken = expected.edges.first().is_some_and(|(condition, _)| condition.is_one());
    let end =
        CODE.wrapping_add(if taken { fields[fields.len() - 2] as u64 } else { code.len() as u64 });
    let context = format!("{:?} with {inputs:x?} on {}", sample.words, target.name());
    let cpu = &mut hardware.cpu;
    cpu.mem_write(DATA, &memory).unwrap();
    // Only a run that goes the expected way ends with the no-op at `end`.
    let no_op = bytes(target, if hardware.is_mips { 0 } else { 0xd503_201f });
    for (address, bytes) in [(end, &no_op[..]), (CODE, &code)] {
        cpu.mem_write(address, bytes).unwrap();
        cpu.ctl_remove_cache(address, address + bytes.len() as u64).unwrap();
    }
    cpu.emu_start(CODE, end + 4, 0, code.len() / 4 + 1).expect(&context);
    assert_eq!(*cpu.get_data(), end, "{context}");
    assert_eq!(
        cpu.mem_read_as_vec(DATA, DATA_BYTES).unwrap(),
        model.memory.into_inner(),
        "{context}"
    );
    // The whole register is compared: a zero extension is left out where the high half is clear.
    for ((kind, &number), result) in instr.defs.iter().zip(defs).zip(&expected.results) {
        let found = hardware.read(kind, number, size);
        if model.gives_any_nan.get() {
            assert!(Concrete.is_nan(&found.resize(result.bits.width())).is_one(), "{context}");
        } else {
            assert_eq!(found, result.bits.resize(found.width()), "{context}");
        }
    }
    true
}

#[test]
fn meanings_agree_with_unicorn() {
    for target in Target::all() {
        let (mut hardware, random) = (Hardware::new(target), &mut StdRng::seed_from_u64(2));
        let samples = samples(target, random);
        let compared =
            samples.iter().filter(|sample| compare(target, &mut hardware, sample, random));
        assert!(compared.count() > samples.len() - SAMPLES);
    }
}
