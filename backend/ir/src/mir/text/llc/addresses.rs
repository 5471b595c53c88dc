//! The addresses of symbols, stack objects and jump tables, with the target flags that say how each is
//! formed.

use super::selected_memory::pool_name;
use super::values::Importer;
use super::{Imported, Viewed};
use crate::Op;
use crate::mir::text::syntax::Argument;
use crate::mir::text::{Form, Read};
use crate::mir::{Opcode, Operand, Reach, Reg, SymbolRef};
use std::sync::Arc;

/// How a target splits an address into a page and the bits that a later instruction adds.
pub(super) struct Low {
    /// The target flags of those bits, and of the page.
    pub flags: &'static [&'static str],
    page_flags: &'static [&'static str],
    /// How they are taken from the address, and how many there are.
    extension: Op,
    width: u32,
}

impl Low {
    pub const AARCH64: Low = Low {
        flags: &["aarch64-nc", "aarch64-pageoff"],
        page_flags: &["aarch64-page"],
        extension: Op::ZExtInReg,
        width: 12,
    };
    const MIPS: Low = Low {
        flags: &["mips-abs-lo"],
        page_flags: &["mips-abs-hi"],
        extension: Op::SExtInReg,
        width: 16,
    };
}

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
            ("ADRP", Argument::Global(..) | Argument::Pool(_)) => self.page(0)?,
            ("ADD_LOW", Argument::Global(..)) => {
                self.scalar(0).and_then(|page| self.with_low_bits(page, 1))?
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
            ("FRAME_INDEX", _) => self.frame_address(0)?,
            _ => return self.lack(Form::Object),
        })
    }

    pub fn frame_address(&mut self, index: usize) -> Read<Reg> {
        Ok(match self.argument(index)? {
            Argument::Stack(_) => self.object(Opcode::FrameIndex, Operand::Slot(self.slot(index)?)),
            Argument::FixedStack(number) => {
                let offset = self.fixed_object(*number)?.offset;
                let base = self.input(Imported::STACK_POINTERS[1], self.word());
                self.apply_number(Op::Add, base, offset)
            }
            _ => return self.lack(Form::Object),
        })
    }

    fn low(&self) -> Low {
        if self.is_aarch64() { Low::AARCH64 } else { Low::MIPS }
    }

    fn low_bits(&mut self, address: Reg) -> Reg {
        self.in_register(self.low().extension, address, self.low().width)
    }

    /// The address of the symbol at `index`, less its low bits.
    pub fn page(&mut self, index: usize) -> Read<Reg> {
        let address = self.direct_symbol(index, self.low().page_flags)?;
        let low = self.low_bits(address);
        let page = self.apply(Op::Sub, &[address, low]);
        self.state.pages.insert(page, address);
        Ok(page)
    }

    /// `page` plus the low bits of the symbol at `index`.
    pub fn with_low_bits(&mut self, page: Reg, index: usize) -> Read<Reg> {
        let address = self.direct_symbol(index, self.low().flags)?;
        let whole = self.state.pages.get(&page);
        if whole.is_some_and(|&whole| self.symbol_of(whole) == self.symbol_of(address)) {
            return Ok(address);
        }
        let low = self.low_bits(address);
        Ok(self.apply(Op::Add, &[page, low]))
    }

    /// Reads the next symbol's target flags, if they are these.
    pub fn has_target_flags(&self, wanted: &[&str]) -> bool {
        let next = self.line.target_flags.iter().find(|it| !it.is_read());
        next.filter(|it| it.peek() == wanted).map(|it| it.take()).is_some()
    }

    /// With any other flags, it is the address of something else, such as an entry of the GOT.
    fn direct_symbol(&mut self, index: usize, flags: &[&str]) -> Read<Reg> {
        if !self.has_target_flags(flags) && self.line.target_flags.iter().all(|it| it.is_read()) {
            return self.lack(Form::NoTargetFlags);
        }
        let (name, offset) = match self.argument(index)? {
            Argument::Global(name, offset, _) => (name.clone(), *offset),
            Argument::Pool(number) => return Ok(self.symbol(pool_name(*number).into(), 0)),
            _ => return self.lack(Form::Object),
        };
        // The address that MIPS forms is absolute, so the symbol may lie anywhere.
        let (is_near, out) = (self.is_aarch64(), &mut self.state.out);
        if is_near { &mut out.near_symbols } else { &mut out.callless_symbols }
            .insert(name.clone());
        Ok(self.symbol(name, offset))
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
