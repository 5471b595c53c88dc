//! A record of every instruction that machine code executes, to find where it went wrong.

use crate::model::Model;
use lockstep_platform::Register;
use lockstep_platform::abi::Abi;
use unicorn_engine::Unicorn;

/// A trace keeps this many states, from the start of the run.
pub const MAX_STATES: usize = 1 << 16;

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
    pub(crate) fn of<D>(cpu: &Unicorn<'_, D>, model: &Model, abi: &Abi, address: u64) -> State {
        let read = |register| cpu.reg_read((model.number)(register)).expect("the register exists");
        let registers = (0..32).map(Register::General).map(read).collect();
        State { place: None, address, stack_pointer: read(abi.stack_pointer), registers }
    }
}
