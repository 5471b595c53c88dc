//! What an instruction can do once it has real registers and an address.
//!
//! An instruction in MIR has only its operands and memory. A word of machine code may also name a
//! register by itself, go to an address, order accesses and trap. Its meaning says so through
//! [`Cpu`], and a [`Processor`] decides what comes of it.

use super::handles::Handles;
use super::{Cpu, Expr, Machine};
use crate::{Domain, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    General(u8),
    Float(u8),
    /// The condition flags, or HI above LO. A target has at most one of each width.
    Implicit(u32),
    /// The address of the instruction that is running. Only a [`Transfer`] changes it.
    ProgramCounter,
    ThreadPointer,
}

/// What an instruction that changes the program counter says of itself. MIPS returns by a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Jump,
    Call,
    Return,
}

/// How an atomic access, which must be aligned to its size, differs from a plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomicity {
    /// A load acquires, and a store releases.
    pub is_ordered: bool,
    /// A load sets the exclusive monitor to its address. A store clears the monitor, and fails if it
    /// was not so set; it may fail anyway.
    pub is_exclusive: bool,
}

/// What one instruction, which reads and writes memory with nothing between, stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update<V> {
    Exchange(V),
    /// The operation on what it read and this.
    Combine(Op, V),
    /// Stores nothing unless it read `expected`.
    CompareExchange {
        expected: V,
        new: V,
    },
}

impl<V> Update<V> {
    fn map<W>(self, f: impl Fn(V) -> W) -> Update<W> {
        match self {
            Update::Exchange(new) => Update::Exchange(f(new)),
            Update::Combine(op, operand) => Update::Combine(op, f(operand)),
            Update::CompareExchange { expected, new } => {
                Update::CompareExchange { expected: f(expected), new: f(new) }
            }
        }
    }
}

/// What an [`Update`] orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UpdateOrder {
    pub acquires: bool,
    pub releases: bool,
    /// One whose result goes to the zero register is no load: it never acquires, and a
    /// [`Signal::LoadBarrier`] does not wait for it.
    pub is_load: bool,
}

/// An effect on neither registers nor memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Every earlier access comes before every later one.
    Barrier,
    /// Every earlier load comes before every later access.
    LoadBarrier,
    /// Clears the exclusive monitor.
    ClearMonitor,
    /// An indirect call may land on this instruction.
    CallPad,
    /// An indirect jump may.
    JumpPad,
    Trap,
}

/// Pointer authentication, with the key that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authentication {
    SignA,
    SignB,
    /// Undoes the signing with the same key and modifier, and spoils any other pointer.
    AuthenticateA,
    AuthenticateB,
}

/// The state that machine code has besides memory.
pub trait Processor: Domain {
    fn is_big_endian(&self) -> bool;
    /// A register is read and written whole.
    fn read(&self, register: Register) -> Self::Value;
    fn write(&self, register: Register, value: &Self::Value);
    /// If `taken` holds, `target` runs next, or after the delay slot where there is one.
    fn transfer(&self, kind: Transfer, taken: &Self::Value, target: &Self::Value);
    fn load_atomic(&self, address: &Self::Value, bytes: u32, how: Atomicity) -> Self::Value;
    /// Gives whether it stored.
    fn store_atomic(
        &self,
        address: &Self::Value,
        value: &Self::Value,
        how: Atomicity,
    ) -> Self::Value;
    /// Gives what it read, which is as wide as the update's values and aligned to its size.
    fn update_atomic(
        &self,
        address: &Self::Value,
        update: Update<Self::Value>,
        order: UpdateOrder,
    ) -> Self::Value;
    /// A processor without the feature gives `pointer` as it is.
    fn authenticate(
        &self,
        how: Authentication,
        pointer: &Self::Value,
        modifier: &Self::Value,
    ) -> Self::Value;
    fn signal(&self, signal: Signal);
}

/// What a row's meaning gives, besides what it does to the processor.
pub struct RowOutcome<V> {
    pub results: Vec<V>,
    /// A conditional branch's condition.
    pub taken: Option<V>,
    pub undefined: V,
}

/// Runs the meaning of a row on the values of its operands. `fields` has what the word holds for
/// each result and then for each operand.
pub fn execute_row<P: Machine + Processor>(
    p: &P,
    semantics: for<'a> fn(&Cpu<'a>),
    size: u32,
    fields: &[i64],
    operands: &[P::Value],
) -> RowOutcome<P::Value> {
    let handles = Handles::new(p, Some(p), operands.iter().cloned());
    handles.run_on(Some(&handles), size, fields, |cpu| {
        semantics(cpu);
        RowOutcome {
            results: cpu.results.borrow().iter().map(|&result| handles.get(result)).collect(),
            taken: cpu.taken.get().map(|taken| handles.get(taken)),
            undefined: cpu.undefined.get().map_or_else(|| p.boolean(false), |it| handles.get(it)),
        }
    })
}

/// The notation for each method of [`Processor`].
impl<'a> Cpu<'a> {
    fn processor(&self) -> &'a dyn Processor<Value = u32> {
        self.processor.expect("a row that can be selected needs no processor")
    }

    /// What the word holds for an operand: an immediate, the index of a name, or a register's
    /// number. A row that can be selected has no word to ask.
    pub fn literal(&self, operand: Expr<'a>) -> u32 {
        self.fields[self.fields.len() - self.operands.len() + operand.handle as usize] as u32
    }

    /// The number of the register that takes the first result.
    pub fn destination(&self) -> u32 {
        self.fields[0] as u32
    }

    pub fn is_big_endian(&self) -> bool {
        self.processor().is_big_endian()
    }

    pub fn read(&self, register: Register) -> Expr<'a> {
        self.expr(self.processor().read(register))
    }

    pub fn write(&self, register: Register, value: Expr<'a>) {
        self.processor().write(register, &value.handle);
    }

    pub fn transfer(&self, kind: Transfer, target: Expr<'a>) {
        self.processor().transfer(kind, &self.number(1, 1).handle, &target.handle);
    }

    pub fn load_atomic(&self, address: Expr<'a>, bytes: u32, how: Atomicity) -> Expr<'a> {
        self.expr(self.processor().load_atomic(&address.handle, bytes, how))
    }

    pub fn store_atomic(&self, address: Expr<'a>, value: Expr<'a>, how: Atomicity) -> Expr<'a> {
        self.expr(self.processor().store_atomic(&address.handle, &value.handle, how))
    }

    pub fn update_atomic(
        &self,
        address: Expr<'a>,
        update: Update<Expr<'a>>,
        order: UpdateOrder,
    ) -> Expr<'a> {
        let update = update.map(|value| value.handle);
        self.expr(self.processor().update_atomic(&address.handle, update, order))
    }

    pub fn authenticate(
        &self,
        how: Authentication,
        pointer: Expr<'a>,
        modifier: Expr<'a>,
    ) -> Expr<'a> {
        self.expr(self.processor().authenticate(how, &pointer.handle, &modifier.handle))
    }

    pub fn signal(&self, signal: Signal) {
        self.processor().signal(signal);
    }
}

impl<P: Processor> Processor for Handles<'_, P> {
    fn is_big_endian(&self) -> bool {
        self.domain.is_big_endian()
    }

    fn read(&self, register: Register) -> u32 {
        self.put(self.domain.read(register))
    }

    fn write(&self, register: Register, value: &u32) {
        self.domain.write(register, &self.get(*value));
    }

    fn transfer(&self, kind: Transfer, taken: &u32, target: &u32) {
        self.domain.transfer(kind, &self.get(*taken), &self.get(*target));
    }

    fn load_atomic(&self, address: &u32, bytes: u32, how: Atomicity) -> u32 {
        self.put(self.domain.load_atomic(&self.get(*address), bytes, how))
    }

    fn store_atomic(&self, address: &u32, value: &u32, how: Atomicity) -> u32 {
        self.put(self.domain.store_atomic(&self.get(*address), &self.get(*value), how))
    }

    fn update_atomic(&self, address: &u32, update: Update<u32>, order: UpdateOrder) -> u32 {
        let update = update.map(|handle| self.get(handle));
        self.put(self.domain.update_atomic(&self.get(*address), update, order))
    }

    fn authenticate(&self, how: Authentication, pointer: &u32, modifier: &u32) -> u32 {
        self.put(self.domain.authenticate(how, &self.get(*pointer), &self.get(*modifier)))
    }

    fn signal(&self, signal: Signal) {
        self.domain.signal(signal);
    }
}
