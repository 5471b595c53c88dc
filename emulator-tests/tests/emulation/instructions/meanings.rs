//! Each row's meaning against Unicorn: every register, memory, the next instruction, the exclusive
//! monitor and traps. A pseudo-instruction's meaning is held against the words that it expands to.

use super::hardware::Hardware;
use super::model::{self, CODE, DATA, Run, State};
use super::samples::{self, contents, is_mips, number, scratch};
use super::text;
use lockstep_codegen::Target;
use lockstep_ir::mir::{Behaviour, Register, Signal};
use lockstep_ir::{Bits, Concrete, Domain};
use lockstep_isa::{Encoding, Instruction, Operands, named};
use object::elf::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use unicorn_engine::uc_error;

/// The word at [`CODE`], completed as the ABI's table of relocations says.
fn link(target: &Target, word: &Instruction, symbol: u64) -> u32 {
    let pages = ((symbol >> 12).wrapping_sub(CODE >> 12)) as u32;
    let in_page = |bytes: u32| ((symbol as u32 & 0xfff) / bytes) << 10;
    word.encode()
        | match word.row.relocation {
            None => 0,
            Some(R_MIPS_HI16) if is_mips(target) => (symbol as u32).wrapping_add(0x8000) >> 16,
            Some(_) if is_mips(target) => symbol as u32 & 0xffff,
            Some(R_AARCH64_CALL26 | R_AARCH64_JUMP26) => {
                (symbol.wrapping_sub(CODE) >> 2) as u32 & 0x3ff_ffff
            }
            Some(
                R_AARCH64_ADR_PREL_PG_HI21
                | R_AARCH64_ADR_GOT_PAGE
                | R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
                | R_AARCH64_TLSDESC_ADR_PAGE21,
            ) => (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5,
            Some(R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_TLSDESC_ADD_LO12) => in_page(1),
            Some(R_AARCH64_LDST32_ABS_LO12_NC) => in_page(4),
            Some(
                R_AARCH64_LDST64_ABS_LO12_NC
                | R_AARCH64_LD64_GOT_LO12_NC
                | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
                | R_AARCH64_TLSDESC_LD64_LO12,
            ) => in_page(8),
            Some(R_AARCH64_LDST128_ABS_LO12_NC) => in_page(16),
            Some(R_AARCH64_TLSDESC_CALL) => 0,
            Some(other) => panic!("the test does not know {other:?}"),
        }
}

/// Whether the target, if there is one, is mapped and clear of the instruction itself.
fn is_runnable(run: &Run) -> bool {
    let is_clear =
        |target: u64| target.is_multiple_of(4) && target < DATA && target.abs_diff(CODE) >= 16;
    !run.faults && !run.is_undefined && run.target.is_none_or(is_clear)
}

struct Bench {
    target: &'static Target,
    hardware: Hardware,
    random: StdRng,
    /// What the next instruction starts from.
    state: State,
    symbol: u64,
}

impl Bench {
    fn new(target: &'static Target) -> Bench {
        let (hardware, mut random) = (Hardware::new(target), StdRng::seed_from_u64(2));
        let state = State { registers: [0; _], memory: random.random(), monitor: None };
        let mut bench = Bench { target, hardware, random, state, symbol: 0 };
        for (register, _) in bench.hardware.registers.clone() {
            let value = bench.random.random();
            bench.set(register, value);
        }
        bench
    }

    fn set(&mut self, register: Register, value: u128) {
        self.state[register] =
            value & u128::MAX >> (128 - self.target.instruction_set().width(register));
    }

    fn model(&self, sample: &Instruction, choice: bool) -> Run {
        model::run(self.target.instruction_set(), sample, self.symbol, &self.state, choice)
    }

    /// Gives the sample's registers new values. One that is only written gets junk.
    fn randomize(&mut self, sample: &Instruction) {
        self.state.memory = self.random.random();
        let distance = number(&mut self.random);
        let is_branch = sample.row.behaviour == Behaviour::Branch;
        let reachable = if is_branch { distance % (1 << 27) / 4 * 4 } else { distance % (1 << 31) };
        self.symbol = CODE.wrapping_add_signed(reachable);
        let mut last = None;
        for (index, (field, number)) in sample.fields().enumerate() {
            let Some(register) = field.register(number) else { continue };
            let value = match last {
                _ if index < sample.row.defs => self.random.random(),
                Some(same) if self.random.random_ratio(1, 6) => same,
                _ => *last.insert(contents(field, sample.operands.size, &mut self.random)),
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

    /// Before an exclusive store: runs a load that is its partner, at its address or at another.
    fn set_monitor(&mut self, store: &Instruction, address: u64) {
        let (name, before) = (store.row.name, self.state.clone());
        let name =
            if name == "SC" { "LL".into() } else { name.replace("STL", "LDA").replace("ST", "LD") };
        let row = named(self.target.instruction_set().rows, &name);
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
        self.randomize(sample);
        let Some(mut run) = self.aim(sample) else { return false };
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
            if self.state[field.register(number).unwrap()] >> 29 & 0x7f_ffff == 0 {
                return false;
            }
        }
        self.check(sample, &run);
        true
    }

    fn check(&mut self, sample: &Instruction, run: &Run) {
        let (target, symbol) = (self.target, self.symbol);
        let words = target.expand(*sample);
        let context = || {
            let inputs = sample.fields().filter_map(|(field, number)| field.register(number));
            let inputs: Vec<_> = inputs.map(|register| self.state[register]).collect();
            format!(
                "{:?} with {inputs:x?} on {target:?}",
                words.iter().map(text).collect::<Vec<_>>()
            )
        };
        let bits: Vec<u32> = words.iter().map(|word| link(target, word, symbol)).collect();
        let result = self.hardware.run(&bits, run.target, &self.state);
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
            free.registers = std::array::from_fn(|index| other[index] ^ run.state.registers[index]);
        }
        if let Encoding::Pseudo = sample.row.encoding {
            free[Register::General(scratch(target))] = u128::MAX;
        }
        if run.gives_any_nan {
            let (field, number) = sample.fields().next().unwrap();
            let (result, width) =
                (field.register(number).unwrap(), field.width(sample.operands.size));
            let is_nan = Concrete.is_nan(&Bits::from_u128(width, found[result]));
            assert!(is_nan.is_one(), "{}", context());
            free[result] |= (1 << width) - 1;
        }
        for &(register, _) in &self.hardware.registers {
            let (found, expected) = (found[register], run.state[register]);
            let agrees = (found ^ expected) & !free[register] == 0;
            assert!(agrees, "{register:?} is {found:#x}, not {expected:#x}: {}", context());
        }
    }
}

#[test]
fn meanings_agree_with_unicorn() {
    for target in Target::all() {
        let mut bench = Bench::new(target);
        for samples in samples::by_row(target, &mut bench.random) {
            let row = samples[0].row;
            // A trap takes a new emulator.
            let count = if matches!(row.name, "BRK" | "BREAK") { 2 } else { samples.len() };
            let compared = samples[..count].iter().filter(|it| bench.compare(it)).count();
            assert!(2 * compared > count, "few samples of {row:?} were compared on {target:?}");
            if let Encoding::Word(..) = row.encoding {
                for decoded in samples::neighbours(target, &samples[..count / 4], &mut bench.random)
                {
                    bench.compare(&decoded);
                }
            }
        }
    }
}
