//! The addresses of symbols, stack objects and jump tables, with the target flags that say how each is
//! formed.

use super::values::Importer;
use super::{Imported, Viewed};
use crate::Op;
use crate::mir::text::syntax::Argument;
use crate::mir::text::{Form, Read};
use crate::mir::{Opcode, Operand, Reach, Reg, SymbolRef};
use std::sync::Arc;

/// The bits of an address that `G_ADD_LOW` adds to the result of `ADRP`.
const IN_PAGE: i64 = 0xfff;

impl Importer<'_, '_> {
    /// The guard never changes, so it is one more argument.
    pub fn stack_guard(&mut self) -> Read<()> {
        let accesses = self.all_described()?;
        self.state.out.setting.guards.insert(accesses);
        let guard = self.input("the stack guard", self.word());
        self.define(0, vec![guard])
    }

    pub fn address(&mut self, kind: &str) -> Read<Reg> {
        Ok(match (kind, self.argument(usize::from(kind == "ADD_LOW"))?) {
            ("ADRP", Argument::Global(name, offset, _)) => {
                let address = self.near_symbol(name, *offset, &["aarch64-page"])?;
                let page = self.apply_number(Op::And, address, !IN_PAGE);
                self.state.pages.insert(page, address);
                page
            }
            ("ADD_LOW", Argument::Global(name, offset, _)) => {
                let page = self.scalar(0)?;
                let address =
                    self.near_symbol(name, *offset, &["aarch64-nc", "aarch64-pageoff"])?;
                let whole = self.state.pages.get(&page);
                if whole.is_some_and(|&whole| self.symbol_of(whole) == self.symbol_of(address)) {
                    return Ok(address);
                }
                let low = self.apply_number(Op::And, address, IN_PAGE);
                self.apply(Op::Add, &[page, low])
            }
            ("GLOBAL_VALUE", Argument::Global(name, 0, _)) => {
                // That entry of the table may lead to a stub, which is good only for a call.
                let is_stub = self.has_target_flags(&["mips-got-call"]);
                let view =
                    if is_stub { format!("{name} (mips-got-call)").into() } else { name.clone() };
                self.state.out.views.insert((Viewed::Symbol(name.clone()), view.to_string()));
                self.state.physical.symbols.push(name.clone());
                self.symbol(view, 0)
            }
            // An entry of the global offset table cannot have an offset.
            ("GLOBAL_VALUE", Argument::Global(name, offset, _)) if self.is_aarch64() => {
                self.state.out.near_symbols.insert(name.clone());
                self.symbol(name.clone(), *offset)
            }
            ("JUMP_TABLE", Argument::JumpTable(number)) => {
                self.symbol(format!("%jump-table.{number}").into(), 0)
            }
            ("FRAME_INDEX", Argument::Stack(_)) => {
                self.object(Opcode::FrameIndex, Operand::Slot(self.slot(0)?))
            }
            ("FRAME_INDEX", Argument::FixedStack(number)) => {
                let offset = self.fixed_object(*number)?.offset;
                let base = self.input(Imported::STACK_POINTERS[1], self.word());
                self.apply_number(Op::Add, base, offset)
            }
            _ => return self.lack(Form::Object),
        })
    }

    /// Reads the symbol's target flags, if they are these.
    fn has_target_flags(&self, wanted: &[&str]) -> bool {
        let found = self.line.target_flags.first().filter(|it| it.peek() == wanted);
        found.map(|it| it.take()).is_some()
    }

    /// With any other flags, it is the address of something else, such as an entry of the GOT.
    fn near_symbol(&mut self, name: &Arc<str>, offset: i64, flags: &[&str]) -> Read<Reg> {
        if !self.has_target_flags(flags) && self.line.target_flags.is_empty() {
            return self.lack(Form::NoTargetFlags);
        }
        self.state.out.near_symbols.insert(name.clone());
        Ok(self.symbol(name.clone(), offset))
    }

    /// The operand that a result of [`Self::object`], or a copy of one, was made from.
    pub fn symbol_of(&self, mut address: Reg) -> Option<&Operand> {
        loop {
            let data = &self.function[self.function.try_def(address)?];
            match data.opcode {
                Opcode::Op(Op::Copy | Op::PtrToInt) => address = data.reg(0),
                Opcode::GlobalValue => return data.operands.first(),
                _ => return None,
            }
        }
    }

    pub fn symbol(&mut self, name: Arc<str>, offset: i64) -> Reg {
        let symbol = SymbolRef { name, offset, reach: Reach::Far };
        self.object(Opcode::GlobalValue, Operand::Symbol(Arc::new(symbol)))
    }

    /// The address that an operand names, as a number.
    fn object(&mut self, opcode: Opcode, operand: Operand) -> Reg {
        let pointer = self.make(opcode, self.function.pointer_type(), [operand]);
        self.convert(Op::PtrToInt, self.word(), &[pointer])
    }

    pub fn pointer(&mut self, address: Reg) -> Operand {
        self.make(Op::IntToPtr, self.function.pointer_type(), [address.into()]).into()
    }
}
