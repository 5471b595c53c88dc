//! A processor on numbers, with a few bytes of memory, that rows' meanings run on.

use lockstep_ir::mir::{
    Atomicity, Authentication, Machine, Processor, Register, Signal, Transfer, Update, UpdateOrder,
};
use lockstep_ir::semantics::{Format, Val, evaluate};
use lockstep_ir::{Bits, Domain, Flags, Numbers};
use lockstep_isa::{Instruction, InstructionSet};
use std::cell::RefCell;
use std::ops::{Index, IndexMut};

/// With room for the longest branch on either side.
pub const CODE: u64 = 0x900_0000;
pub const END: u64 = 0x1200_0000;
/// Within reach of a literal load.
pub const DATA: u64 = CODE + 0x8_0000;
pub const DATA_BYTES: usize = 96;

#[derive(Clone)]
pub struct State {
    pub registers: [u128; 99],
    pub memory: [u8; DATA_BYTES],
    /// The address that the exclusive monitor is set to.
    pub monitor: Option<u64>,
}

fn slot(register: Register) -> usize {
    match register {
        Register::General(number) => number.into(),
        Register::Float(number) => 64 + usize::from(number),
        Register::Implicit(width) => 96 + usize::from(width == 64),
        Register::ThreadPointer => 98,
        Register::ProgramCounter => panic!("no instruction writes the program counter"),
    }
}

impl Index<Register> for State {
    type Output = u128;
    fn index(&self, register: Register) -> &u128 {
        &self.registers[slot(register)]
    }
}

impl IndexMut<Register> for State {
    fn index_mut(&mut self, register: Register) -> &mut u128 {
        &mut self.registers[slot(register)]
    }
}

/// What one instruction did.
pub struct Run {
    pub state: State,
    pub is_undefined: bool,
    /// The general registers that it read.
    pub read: Vec<Register>,
    /// The address of its first access, and the alignment that that needs.
    pub first_access: Option<(u64, u32)>,
    /// Whether some access was misaligned or outside the memory.
    pub faults: bool,
    pub atomicity: Option<Atomicity>,
    pub update: Option<(Update<Bits>, UpdateOrder)>,
    /// Where it went, if not on to the next instruction.
    pub target: Option<u64>,
    pub signals: Vec<Signal>,
    pub makes_choice: bool,
    /// Whether it made a NaN that may have any bits. That is the plainest one, or all ones.
    pub gives_any_nan: bool,
}

struct Model {
    set: &'static InstructionSet,
    /// Every bit of an arbitrary choice.
    choice: bool,
    run: RefCell<Run>,
}

/// Runs `instruction` at [`CODE`].
pub fn run(
    set: &'static InstructionSet,
    instruction: &Instruction,
    symbol: u64,
    state: &State,
    choice: bool,
) -> Run {
    let run = Run {
        state: state.clone(),
        is_undefined: false,
        read: Vec::new(),
        first_access: None,
        faults: false,
        atomicity: None,
        update: None,
        target: None,
        signals: Vec::new(),
        makes_choice: false,
        gives_any_nan: false,
    };
    let model = Model { set, choice, run: run.into() };
    let symbol = Bits::new(set.isa.layout.pointer_width, symbol);
    let is_undefined = set.execute(&model, instruction, Some(&symbol)).is_one();
    Run { is_undefined, ..model.run.into_inner() }
}

impl Model {
    /// The offsets of an access's bytes, from the least significant; none if it faults.
    fn offsets(&self, address: &Bits, bytes: u32, align: u32) -> Vec<usize> {
        let (mut run, address) = (self.run.borrow_mut(), address.word(0));
        run.first_access.get_or_insert((address, align));
        let start = address.wrapping_sub(DATA) as usize;
        if start > DATA_BYTES - bytes as usize || address % u64::from(align) != 0 {
            run.faults = true;
            return Vec::new();
        }
        let offsets = start..start + bytes as usize;
        if self.is_big_endian() { offsets.rev().collect() } else { offsets.collect() }
    }
}

impl Numbers for Model {
    fn choose(&self, width: u32) -> Bits {
        self.run.borrow_mut().makes_choice = true;
        if self.choice { Bits::ones(width) } else { Bits::zero(width) }
    }

    fn choose_nan(&self, float: &Bits) -> Bits {
        if self.is_nan(float).is_zero() {
            return float.clone();
        }
        self.run.borrow_mut().gives_any_nan = true;
        &self.choose(float.width()) | &Format::of(float.width()).nan()
    }
}

impl Machine for Model {
    fn load(&self, address: &Bits, bytes: u32, align: u32) -> Bits {
        let offsets = self.offsets(address, bytes, align);
        let memory = self.run.borrow().state.memory;
        let value = offsets.iter().rev().fold(0, |high, &at| high << 8 | u128::from(memory[at]));
        Bits::from_u128(8 * bytes, value)
    }

    fn store(&self, address: &Bits, value: &Bits, align: u32) {
        for (index, at) in self.offsets(address, value.width() / 8, align).into_iter().enumerate() {
            self.run.borrow_mut().state.memory[at] = value.byte(index);
        }
    }
}

impl Processor for Model {
    fn is_big_endian(&self) -> bool {
        self.set.isa.layout.big_endian
    }

    fn read(&self, register: Register) -> Bits {
        let mut run = self.run.borrow_mut();
        run.read.extend(matches!(register, Register::General(_)).then_some(register));
        let value =
            if register == Register::ProgramCounter { CODE.into() } else { run.state[register] };
        Bits::from_u128(self.set.width(register), value)
    }

    fn write(&self, register: Register, value: &Bits) {
        assert_eq!(value.width(), self.set.width(register));
        let whole = value.resize(128);
        self.run.borrow_mut().state[register] =
            u128::from(whole.word(1)) << 64 | u128::from(whole.word(0));
    }

    fn transfer(&self, _: Transfer, taken: &Bits, target: &Bits) {
        self.run.borrow_mut().target = taken.is_one().then(|| target.word(0));
    }

    fn load_atomic(&self, address: &Bits, bytes: u32, how: Atomicity) -> Bits {
        self.run.borrow_mut().atomicity = Some(how);
        if how.is_exclusive {
            self.run.borrow_mut().state.monitor = Some(address.word(0));
        }
        self.load(address, bytes, bytes)
    }

    fn store_atomic(&self, address: &Bits, value: &Bits, how: Atomicity) -> Bits {
        let bytes = value.width() / 8;
        self.run.borrow_mut().atomicity = Some(how);
        let stores = !how.is_exclusive
            || self.run.borrow_mut().state.monitor.take() == Some(address.word(0));
        let old = self.load(address, bytes, bytes);
        self.store(address, if stores { value } else { &old }, bytes);
        Bits::from_bool(stores)
    }

    fn update_atomic(&self, address: &Bits, update: Update<Bits>, order: UpdateOrder) -> Bits {
        let (Update::Exchange(value)
        | Update::Combine(_, value)
        | Update::CompareExchange { new: value, .. }) = &update;
        let bytes = value.width() / 8;
        let old = self.load(address, bytes, bytes);
        let new = match &update {
            Update::Combine(op, _) => {
                let operands = [&old, value].map(|it| Val::defined(self, it.clone()));
                evaluate(self, *op, Flags::empty(), &operands, &[8 * bytes]).results.remove(0).bits
            }
            Update::CompareExchange { expected, .. } if *expected != old => old.clone(),
            _ => value.clone(),
        };
        self.store(address, &new, bytes);
        self.run.borrow_mut().update = Some((update, order));
        old
    }

    /// Unicorn's processor has pointer authentication turned off.
    fn authenticate(&self, _: Authentication, pointer: &Bits, _: &Bits) -> Bits {
        pointer.clone()
    }

    fn signal(&self, signal: Signal) {
        self.run.borrow_mut().signals.push(signal);
    }
}
