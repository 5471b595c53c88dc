//! A record of every instruction that machine code executes, to find where it went wrong.

use crate::convention::Architecture;
use crate::engine::Monitor;
use unicorn_engine::{Unicorn, uc_error};

/// A trace keeps this many states, from the start of the run.
const MAX_STATES: usize = 1 << 16;

/// The processor just before an instruction, or with no place, as the code stops or calls out.
#[derive(Clone, Debug)]
pub struct State {
    /// The function that the instruction is in, with its offset there.
    pub place: Option<(String, u64)>,
    pub address: u64,
    pub stack_pointer: u64,
    /// The general registers, by the numbers that instructions use.
    pub registers: Vec<u64>,
}

impl State {
    pub(crate) fn of(
        cpu: &Unicorn<'_, Monitor>,
        architecture: &Architecture,
        address: u64,
    ) -> State {
        let read = |&register: &i32| cpu.reg_read(register).expect("the register exists");
        let registers = architecture.general.iter().map(read).collect();
        State { place: None, address, stack_pointer: read(&architecture.stack_pointer), registers }
    }
}

pub(crate) fn add_hook(
    cpu: &mut Unicorn<'static, Monitor>,
    architecture: &'static Architecture,
) -> Result<(), uc_error> {
    let record = move |cpu: &mut Unicorn<'_, Monitor>, address, _| {
        let Monitor { text, trace, .. } = cpu.get_data();
        if text.contains(&address) && trace.len() < MAX_STATES {
            let state = State::of(cpu, architecture, address);
            cpu.get_data_mut().trace.push(state);
        }
    };
    cpu.add_code_hook(1, 0, record).map(drop)
}
