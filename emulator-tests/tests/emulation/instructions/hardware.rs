//! Unicorn, set to a whole state and run for one instruction.

use super::bytes;
use super::model::{CODE, DATA, END, State};
use super::samples::is_mips;
use lockstep_codegen::Target;
use lockstep_ir::mir::Register;
use lockstep_isa::aarch64::SP;
use unicorn_engine::{
    Arch, Arm64CpuModel, Mode, Prot, RegisterARM64, RegisterMIPS, Unicorn, uc_error,
};

/// Unicorn's registers for one of ours, from its lowest part up, each with the bit at which the part
/// starts there, and the part's width.
type Parts = Vec<(i32, u32, u32)>;

pub struct Hardware {
    target: &'static Target,
    /// Its data is the address of the last instruction that ran.
    cpu: Unicorn<'static, u64>,
    pub registers: Vec<(Register, Parts)>,
}

fn aarch64_registers() -> Vec<(Register, Parts)> {
    use RegisterARM64::{NZCV, Q0, TPIDR_EL0, X0, X29};
    let whole = |register: i32| vec![(register, 0, 64)];
    let general = |number: u8| match i32::from(number) {
        index @ ..29 => (Register::General(number), whole(X0 as i32 + index)),
        index => (Register::General(number), whole(X29 as i32 + index - 29)),
    };
    let float =
        |number: u8| (Register::Float(number), vec![(Q0 as i32 + i32::from(number), 0, 128)]);
    let others = [
        (Register::General(SP), whole(RegisterARM64::SP as i32)),
        (Register::Implicit(4), vec![(NZCV as i32, 28, 4)]),
        (Register::ThreadPointer, whole(TPIDR_EL0 as i32)),
    ];
    (0..31).map(general).chain((0..32).map(float)).chain(others).collect()
}

fn mips_registers() -> Vec<(Register, Parts)> {
    use RegisterMIPS::{CP0_USERLOCAL, F0, FCSR, HI, LO};
    let word = |first: RegisterMIPS, number: u8| (first as i32 + i32::from(number), 0, 32);
    let general = |number| (Register::General(number), vec![word(RegisterMIPS::ZERO, number)]);
    let float = |number| (Register::Float(number), vec![word(F0, number), word(F0, number + 1)]);
    let others = [
        (Register::Implicit(1), vec![(FCSR as i32, 23, 1)]),
        (Register::Implicit(64), vec![word(LO, 0), word(HI, 0)]),
        (Register::ThreadPointer, vec![word(CP0_USERLOCAL, 0)]),
    ];
    (1..32).map(general).chain((0..32).step_by(2).map(float)).chain(others).collect()
}

impl Hardware {
    pub fn new(target: &'static Target) -> Hardware {
        let order = if target.layout().big_endian { Mode::BIG_ENDIAN } else { Mode::LITTLE_ENDIAN };
        let (arch, mode, registers) = if is_mips(target) {
            (Arch::MIPS, Mode::MIPS32, mips_registers())
        } else {
            (Arch::ARM64, Mode::ARM, aarch64_registers())
        };
        let mut cpu = Unicorn::new_with_data(arch, mode | order, 0).unwrap();
        if !is_mips(target) {
            cpu.ctl_set_cpu_model(Arm64CpuModel::MAX as i32).unwrap();
        }
        cpu.add_code_hook(1, 0, |cpu, address, _| *cpu.get_data_mut() = address).unwrap();
        cpu.mem_map(0, END, Prot::ALL).unwrap();
        if is_mips(target) {
            // The bit that says that there is a thread pointer.
            cpu.reg_write(RegisterMIPS::CP0_CONFIG3, 1 << 13).unwrap();
        }
        Hardware { target, cpu, registers }
    }

    /// Runs `words` at [`CODE`], and then a no-op, which is expected at `target` if there is one.
    /// Gives the state, and whether that no-op was reached.
    pub fn run(
        &mut self,
        words: &[u32],
        target: Option<u64>,
        before: &State,
    ) -> Result<(State, bool), uc_error> {
        self.write(before);
        let no_op = bytes(self.target, if is_mips(self.target) { 0 } else { 0xd503_201f });
        let mut code: Vec<u8> = words.iter().flat_map(|&word| bytes(self.target, word)).collect();
        if self.target.instruction_set().has_delay_slots {
            code.extend(no_op);
        }
        let end = target.unwrap_or(CODE + code.len() as u64);
        for (address, bytes) in [(end, &no_op[..]), (CODE, &code)] {
            self.cpu.mem_write(address, bytes).unwrap();
            self.cpu.ctl_remove_cache(address, address + bytes.len() as u64).unwrap();
        }
        if let Err(error) = self.cpu.emu_start(CODE, end + 4, 0, code.len() / 4 + 1) {
            // An exception changes more than the state that we set.
            *self = Hardware::new(self.target);
            return Err(error);
        }
        Ok((self.read(before.clone()), *self.cpu.get_data() == end))
    }

    fn write(&mut self, state: &State) {
        self.cpu.mem_write(DATA, &state.memory).unwrap();
        for (register, parts) in &self.registers {
            let mut value = state[*register];
            for &(theirs, low, width) in parts {
                if width == 128 {
                    self.cpu.reg_write_long(theirs, &value.to_le_bytes()).unwrap();
                } else {
                    self.cpu
                        .reg_write(theirs, (value as u64 & u64::MAX >> (64 - width)) << low)
                        .unwrap();
                    value >>= width;
                }
            }
        }
    }

    fn read(&self, mut state: State) -> State {
        self.cpu.mem_read(DATA, &mut state.memory).unwrap();
        for (register, parts) in &self.registers {
            state[*register] = parts.iter().rev().fold(0, |high, &(theirs, low, width)| {
                if width == 128 {
                    let bytes = self.cpu.reg_read_long(theirs).unwrap();
                    return u128::from_le_bytes(bytes[..].try_into().unwrap());
                }
                let part = self.cpu.reg_read(theirs).unwrap() >> low & u64::MAX >> (64 - width);
                high << width | u128::from(part)
            });
        }
        state
    }
}
