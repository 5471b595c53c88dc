//! Each row's meaning against Unicorn: every register, memory, the next instruction, the exclusive
//! monitor and traps. A pseudo-instruction's meaning is held against the words that it expands to.

use super::hardware::Hardware;
use super::model::{self, CODE, DATA, END, Run, State};
use super::qemu::Qemu;
use super::relocations::{self, link};
use super::samples::{Subject, contents, integer, scratch};
use super::substitutes::Substitutes;
use super::text;
use lockstep_ir::mir::{Behaviour, Register, Signal, Update, UpdateOrder};
use lockstep_ir::semantics::Format;
use lockstep_ir::{Bits, Concrete, Domain};
use lockstep_isa::{Encoding, Field, FloatRegisters, Instruction, Operands, named};
use object::elf::R_MIPS_JALR;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::panic::{AssertUnwindSafe, catch_unwind};
use unicorn_engine::uc_error;

/// Whether the target, if there is one, is mapped and clear of the data and the instruction itself.
fn is_runnable(run: &Run) -> bool {
    let is_clear = |target: u64| {
        target.is_multiple_of(4)
            && target < END - 8
            && target.abs_diff(CODE) >= 16
            && target.abs_diff(DATA) > 0x1000
    };
    !run.faults && !run.is_undefined && run.target.is_none_or(is_clear)
}

/// The bits that differ between the model's two choices. All but the sign of a lane may, if that is
/// an arbitrary NaN, and what was `found` there must then be some NaN.
fn free_bits([zeros, ones]: [u128; 2], found: u128) -> u128 {
    let lanes =
        [16, 32, 64].map(|width| (0..128).step_by(width).map(move |low| (low, width as u32)));
    lanes.into_iter().flatten().fold(zeros ^ ones, |free, (low, width)| {
        let mask = (1 << (width - 1)) - 1;
        let magnitude = |value: u128| Bits::from_u128(width, value >> low & mask);
        if ones >> low & mask != mask || magnitude(zeros) != Format::of(width).nan() {
            free
        } else if Concrete.is_nan(&magnitude(found)).is_one() {
            free | mask << low
        } else {
            free & !(mask << low)
        }
    })
}

/// One processor cannot show an ordering, so that is held against the text.
fn order_in_text(sample: &Instruction) -> UpdateOrder {
    let text = text(sample);
    let words: Vec<_> = text.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let letters = &words[0][sample.row.name.len()..];
    let result = if sample.row.name.starts_with("CAS") { words[1] } else { words[2] };
    let is_load = !result.ends_with("zr");
    UpdateOrder {
        acquires: letters.contains('a') && is_load,
        releases: letters.contains('l'),
        is_load,
    }
}

struct Bench {
    subject: Subject,
    hardware: Hardware,
    substitutes: Substitutes,
    /// Started when it is first needed.
    qemu: Option<Qemu>,
    random: StdRng,
    /// What the next instruction starts from.
    state: State,
    symbol: u64,
}

impl Bench {
    fn new(subject: Subject) -> Bench {
        let (hardware, mut random) = (Hardware::new(subject.target), StdRng::seed_from_u64(2));
        let state = State { registers: [0; _], memory: random.random(), monitor: None };
        let substitutes = Substitutes::new(subject.target);
        let mut bench =
            Bench { subject, hardware, substitutes, qemu: None, random, state, symbol: 0 };
        for (register, _) in bench.hardware.registers.clone() {
            let value = bench.random.random();
            bench.set(register, value);
        }
        bench
    }

    fn set(&mut self, register: Register, value: u128) {
        self.state[register] = value & u128::MAX >> (128 - self.subject.set.width(register));
    }

    /// The register that holds a field's value.
    fn holder(&self, field: &Field, number: i64) -> Option<Register> {
        let is_paired = self.subject.set.float_registers == FloatRegisters::Paired;
        match field.register(number)? {
            Register::Float(number) if is_paired => Some(Register::Float(number & !1)),
            register => Some(register),
        }
    }

    fn model(&self, sample: &Instruction, choice: bool) -> Run {
        model::run(self.subject.set, sample, self.symbol, &self.state, choice)
    }

    /// Gives the sample's registers new values. One that is only written gets junk. So do some others,
    /// since a sample may name them by a list.
    fn randomize(&mut self, sample: &Instruction) {
        self.state.memory = self.random.random();
        self.symbol = relocations::symbol(self.subject.target, sample.row, &mut self.random);
        let others = self.hardware.registers.iter().map(|it| it.0);
        for register in others.filter(|_| self.random.random_ratio(1, 8)).collect::<Vec<_>>() {
            let value = self.random.random();
            self.set(register, value);
        }
        let mut last = None;
        for (index, (field, number)) in sample.fields().enumerate() {
            let Some(register) = self.holder(field, number) else { continue };
            let value = match last {
                _ if index < sample.row.defs => self.random.random(),
                _ if sample.row.relocation == Some(R_MIPS_JALR) => self.symbol.into(),
                Some(same) if self.random.random_ratio(1, 6) => same,
                _ => *last.insert(contents(sample, field, &mut self.random)),
            };
            self.set(register, value);
        }
    }

    /// Moves one register that the sample reads, so that its access or its jump goes somewhere that
    /// exists. Gives the run, if that worked.
    fn aim(&mut self, sample: &Instruction) -> Option<Run> {
        let run = self.model(sample, false);
        let (found, wanted) = match (run.first_access, run.target) {
            (Some((address, align)), _) => (
                address,
                DATA + (16 + self.random.random_range(0..16)) / u64::from(align) * u64::from(align),
            ),
            (_, Some(target)) if !is_runnable(&run) => {
                (target, CODE + 4 * self.random.random_range(4..1000))
            }
            _ => return is_runnable(&run).then_some(run),
        };
        if run.read.is_empty() {
            return is_runnable(&run).then_some(run);
        }
        run.read.into_iter().find_map(|register| {
            let old = self.state[register];
            self.set(register, old.wrapping_add(wanted.into()).wrapping_sub(found.into()));
            let run = Some(self.model(sample, false)).filter(is_runnable);
            if run.is_none() {
                self.set(register, old);
            }
            run
        })
    }

    /// Gives what an update reads a value at an edge. Mostly, what is compared is as expected or nearly.
    fn prepare_update(&mut self, update: &Update<Bits>, address: u64) {
        let value = match update {
            Update::CompareExchange { expected, .. } => {
                let (width, wrong) =
                    (expected.width(), self.random.random_range(0..2 * expected.width()));
                expected ^ &Bits::new(width, 1).shl(wrong)
            }
            Update::Exchange(operand) | Update::Combine(_, operand) => {
                Bits::new(operand.width(), integer(operand.width(), &mut self.random))
            }
        };
        for index in 0..value.width() as usize / 8 {
            self.state.memory[(address - DATA) as usize + index] = value.byte(index);
        }
    }

    /// Before an exclusive store: runs a load that is its partner, at its address or at another.
    fn set_monitor(&mut self, store: &Instruction, address: u64) {
        let (name, before) = (store.row.name, self.state.clone());
        let name =
            if name == "SC" { "LL".into() } else { name.replace("STL", "LDA").replace("ST", "LD") };
        let row = named(self.subject.set.rows, &name);
        let load = Instruction {
            row,
            operands: Operands { values: [2, 3, 4, 0, 0, 0], ..store.operands },
        };
        let address = address + 16 * self.random.random_range(0..2);
        self.set(Register::General(2 + row.defs as u8), address.into());
        let run = self.model(&load, false);
        self.check(&load, &run);
        self.state = State { monitor: run.state.monitor, ..before };
    }

    /// Whether the sample was compared; one with undefined behaviour, or a wild address, is not.
    fn compare(&mut self, sample: &Instruction) -> bool {
        let mut sample = *sample;
        if let (Behaviour::Load, Some((index, _))) =
            (sample.row.behaviour, sample.row.displacement())
        {
            sample.operands.values[index] =
                (DATA - CODE) as i64 + 4 * self.random.random_range(0..8);
        }
        let sample = &sample;
        self.randomize(sample);
        if sample.row.name == "TEQ" && self.model(sample, false).is_undefined {
            let result = self.hardware.run(&[sample.encode()], None, &self.state);
            assert_eq!(result.err(), Some(uc_error::EXCEPTION), "{sample:?}");
            return true;
        }
        let Some(mut run) = self.aim(sample) else { return false };
        if let Some(((update, order), (address, _))) = run.update.clone().zip(run.first_access) {
            assert_eq!(order, order_in_text(sample), "{}", text(sample));
            self.prepare_update(&update, address);
            run = self.model(sample, false);
        }
        if let Some((how, (address, _))) = run.atomicity.zip(run.first_access) {
            // One processor cannot show an ordering, so that is held against the mnemonic.
            assert_eq!(how.is_ordered, ["lda", "stl"].contains(&&text(sample)[..3]), "{sample:?}");
            if how.is_exclusive && sample.row.behaviour == Behaviour::Store {
                self.set_monitor(sample, address);
                run = self.model(sample, false);
            }
        }
        // Unicorn makes an infinity of a quiet NaN whose payload is all cut off; MIPS gives a NaN.
        if sample.row.name == "CVTS" && run.gives_any_nan {
            let (field, number) = sample.fields().last().unwrap();
            if self.state[self.holder(field, number).unwrap()] >> 29 & 0x7f_ffff == 0 {
                return false;
            }
        }
        self.check(sample, &run);
        true
    }

    fn check(&mut self, sample: &Instruction, run: &Run) {
        let (target, symbol) = (self.subject.target, self.symbol);
        let words = target.expand(*sample);
        let inputs = sample.fields().filter_map(|(field, number)| self.holder(field, number));
        let inputs: Vec<_> = inputs.map(|register| self.state[register]).collect();
        let context = || {
            format!(
                "{:?} with {inputs:x?} on {target:?}",
                words.iter().map(text).collect::<Vec<_>>()
            )
        };
        let bits: Vec<u32> = words.iter().map(|word| link(target, word, symbol)).collect();
        let result = match self.substitutes.run(&mut self.hardware, sample, &self.state) {
            Some(state) => Ok((state, true)),
            None if Qemu::is_needed(sample) => {
                Ok((self.qemu.get_or_insert_with(Qemu::start).run(sample, &self.state), true))
            }
            None => self.hardware.run(&bits, run.target, &self.state),
        };
        if run.signals.contains(&Signal::Trap) {
            return assert_eq!(result.err(), Some(uc_error::EXCEPTION), "{}", context());
        }
        let (found, arrived) = result.unwrap_or_else(|error| panic!("{error}: {}", context()));
        assert!(arrived, "{}", context());
        assert_eq!(found.memory, run.state.memory, "{}", context());

        // The bits that may be anything.
        let mut free = State { registers: [0; _], ..found.clone() };
        if run.makes_choice {
            let other = self.model(sample, true).state.registers;
            free.registers = std::array::from_fn(|index| {
                free_bits([run.state.registers[index], other[index]], found.registers[index])
            });
        }
        if let Encoding::Pseudo = sample.row.encoding {
            free[Register::General(scratch(target))] = u128::MAX;
        }
        for &(register, _) in &self.hardware.registers {
            let (found, expected) = (found[register], run.state[register]);
            let agrees = (found ^ expected) & !free[register] == 0;
            assert!(agrees, "{register:?} is {found:#x}, not {expected:#x}: {}", context());
        }
    }

    fn compare_row(&mut self, samples: &[Instruction]) {
        let row = samples[0].row;
        // A trap takes a new emulator.
        let count = if matches!(row.name, "BRK" | "BREAK" | "BREAKi") { 2 } else { samples.len() };
        for &size in self.subject.set.sizes(row) {
            let sized: Vec<_> =
                samples[..count].iter().filter(|it| it.operands.size == size).collect();
            let compared = sized.iter().filter(|it| self.compare(it)).count();
            assert!(
                2 * compared > sized.len() || count == 2 && sized.is_empty(),
                "few samples of {row:?} were compared at size {size}"
            );
        }
        if let Encoding::Word(..) = row.encoding {
            for decoded in self.subject.neighbours(&samples[..count / 4], &mut self.random) {
                self.compare(&decoded);
            }
        }
    }
}

/// Goes on after a row fails, so that one run shows them all.
#[test]
fn meanings_agree_with_unicorn() {
    let mut failed = Vec::new();
    for subject in Subject::all() {
        let mut bench = Bench::new(subject);
        for samples in subject.by_row(&mut bench.random) {
            if catch_unwind(AssertUnwindSafe(|| bench.compare_row(&samples))).is_err() {
                failed.push((subject, samples[0].row));
            }
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}
