//! The library routines that a code generator calls by itself. They have their real meanings, and
//! are not part of the sequence of calls.

mod atomics;

use crate::Kind;
use crate::call::{MachineCall, Step};
use crate::monitor::Access;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Binary, Bits, Concrete, Flags, Op};
use lockstep_platform::loader::MODULE;
use lockstep_platform::runtime::Routine;

/// Its arbitrary choices are zero.
fn apply(op: Op, operands: &[Bits], width: u32) -> Val<Bits> {
    let operands: Vec<_> =
        operands.iter().map(|bits| Val::defined(&Concrete, bits.clone())).collect();
    evaluate(&Concrete, op, Flags::empty(), &operands, &[width]).results.swap_remove(0)
}

/// Which of equal, greater, less and unordered holds.
fn order(a: &Bits, b: &Bits) -> usize {
    let holds = |index: &usize| {
        apply(Op::FCmp, &[a.clone(), b.clone(), Bits::new(4, 1 << index)], 1).bits.is_one()
    };
    (0..3).find(holds).unwrap_or(3)
}

impl MachineCall<'_> {
    /// Answers a call to the routine at `pc`, and gives where the caller goes on.
    pub fn routine(&mut self, routine: Routine, pc: u64) -> Step<u64> {
        let signature = routine.signature(self.engine.layout);
        let arrival = self.arrive(&signature, pc)?;
        let arguments = arrival.arguments.as_slice();
        let (a, b) = (&arguments[0], arguments.get(1).unwrap_or(&arguments[0]));
        let last = arguments[arguments.len() - 1].word(0);
        let result = match routine {
            Routine::Memory(op) => {
                self.move_memory(op, [a.word(0), b.word(0)], last, pc)?;
                a.clone()
            }
            Routine::CopyToEnd => {
                self.move_memory(MemoryOp::Copy, [a.word(0), b.word(0)], last, pc)?;
                a + &arguments[2]
            }
            Routine::Compare => {
                let order = self.read(a.word(0), last, pc)?.cmp(&self.read(b.word(0), last, pc)?);
                Bits::from_i64(32, order as i64)
            }
            Routine::Arithmetic(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem, _)
                if b.is_zero() =>
            {
                let subject = format!("the divisor of {}", self.image.describe_code(pc));
                return Err(Kind::Miscompile.mismatch(subject, "not zero", "0").into());
            }
            Routine::Arithmetic(op, width) => op.apply(a, &b.resize(width)),
            Routine::CheckedProduct(width) => {
                let product = &a.resize_signed(2 * width) * &b.resize_signed(2 * width);
                self.store(last, &Bits::new(32, (product.sign_bits() <= width).into()), pc)?;
                product.resize(width)
            }
            // As in the C library, these do not order the two zeros.
            Routine::Float(Op::MinNum | Op::MaxNum, ..) if order(a, b) == 0 => a.clone(),
            Routine::Float(op, _, width) => match apply(op, arguments, width) {
                Val { bits, poison } if poison.is_zero() => bits,
                _ => self.junk.bits(width),
            },
            Routine::FloatOrder(_, results) => Bits::from_i64(32, results[order(a, b)].into()),
            Routine::Atomic(routine) => self.atomic(routine, arguments, pc)?,
            Routine::ThreadLocal => self.thread_local(last, pc)?,
        };
        self.depart(&arrival, &signature, &[result])
    }

    /// The address of the variable whose module and offset are at `index`.
    fn thread_local(&mut self, index: u64, pc: u64) -> Step<Bits> {
        let width = self.engine.layout.pointer_width;
        let module = self.load(index, width, pc)?.word(0);
        if module != MODULE {
            let subject = "the module that `__tls_get_addr` is given";
            return Err(Kind::Miscompile.mismatch(subject, MODULE, module).into());
        }
        let offset = self.load(index + u64::from(width / 8), width, pc)?;
        Ok(&offset + &Bits::new(width, self.engine.space().memory.map.dynamic_thread_base()))
    }

    fn read(&mut self, address: u64, size: u64, pc: u64) -> Step<Vec<u8>> {
        self.check_bulk(Access::by(pc, address, size, false))?;
        Ok(self.engine.space().bytes(address, size).map_or(Vec::new(), |bytes| bytes.to_vec()))
    }

    fn check_bulk(&mut self, access: Access) -> Step<()> {
        self.check_access(access)?;
        if let Some(log) = &mut self.engine.monitor().log {
            log.bulk(access.address, access.size, access.writes);
        }
        if self.engine.monitor().spend(access.size / 8) { Ok(()) } else { Err(self.hang().into()) }
    }

    fn move_memory(&mut self, op: MemoryOp, [to, from]: [u64; 2], size: u64, pc: u64) -> Step<()> {
        self.check_bulk(Access::by(pc, to, size, true))?;
        if op == MemoryOp::Copy && (1..size).contains(&to.abs_diff(from)) {
            let actual = format!("{size} bytes from {from:#x} to {to:#x}");
            return Err(Kind::Miscompile
                .mismatch("the call to memcpy", "no overlap", actual)
                .into());
        }
        let bytes = match op {
            MemoryOp::Set => vec![from as u8; size as usize],
            MemoryOp::Copy | MemoryOp::Move => self.read(from, size, pc)?,
        };
        if let Some(destination) = self.engine.space().change(to, bytes.len() as u64) {
            destination.copy_from_slice(&bytes);
        }
        Ok(())
    }
}
