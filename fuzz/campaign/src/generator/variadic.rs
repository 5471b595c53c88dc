//! Reads variadic arguments by walking the target's `va_list`, as clang's expansion of `va_arg` does.

use super::builder::{Builder, Int};
use super::views::width_of;
use lockstep_ir::llvm::{Access, InstKind, Type, Value};
use lockstep_ir::{Effect, Op, Predicate};

const PLAIN: Access = Access { align: None, volatile: false };

impl Builder<'_> {
    /// The types that C's promotions leave.
    pub fn promoted_types(&mut self, most: u32) -> Vec<Type> {
        let double = self.float_type(64).unwrap_or(Type::Int(64));
        let types = [Type::Int(32), Type::Int(64), double];
        (0..self.dice.between(0, most)).map(|_| self.dice.pick(&types)).collect()
    }

    /// Offers each of the arguments to later statements. Part way, it may go on with a copy.
    pub fn read_variadic(&mut self, types: &[Type]) {
        let new_list = |this: &mut Self| {
            this.in_prologue(|this| this.alloca(Type::array(4, Type::Int(64)), 8))
        };
        let mut list = new_list(self);
        self.effect(Effect::VaStart, Type::Void, [list.clone()]);
        for ty in types {
            if self.dice.percent(10) {
                let copy = new_list(self);
                let old = std::mem::replace(&mut list, copy.clone());
                self.effect(Effect::VaCopy, Type::Void, [copy, old]);
            }
            let address = match self.rules.target.family() {
                "aarch64" => self.next_in_aapcs64(&list, ty),
                _ => self.next_in_o32(&list, ty),
            };
            let value = self.emit(InstKind::Load(PLAIN), ty.clone(), [address]);
            self.define_members(&value, ty);
        }
    }

    fn after(&mut self, base: &Value, offset: u32) -> Value {
        self.byte_offset(base.clone(), Int::number(32, offset).value)
    }

    fn next_in_o32(&mut self, list: &Value, ty: &Type) -> Value {
        let mut address = self.emit(InstKind::Load(PLAIN), Type::Ptr, [list.clone()]);
        if width_of(ty) == 64 {
            let number = self.emit(InstKind::Op(Op::PtrToInt), Type::Int(32), [address.clone()]);
            let padding = self.with_number(Op::And, &Int::exact(number, 32), 4u8);
            address = self.byte_offset(address, padding.value);
        }
        let next = self.after(&address, width_of(ty) / 8);
        self.emit(InstKind::Store(PLAIN), Type::Void, [next, list.clone()]);
        address
    }

    /// The list has the next place on the stack, the ends of the two areas of saved registers, and
    /// the offsets from those, which are negative while registers are left.
    fn next_in_aapcs64(&mut self, list: &Value, ty: &Type) -> Value {
        let (end, offset, step) = if let Type::Float(_) = ty { (16, 28, 16u8) } else { (8, 24, 8) };
        let (end, field) = (self.after(list, end), self.after(list, offset));
        let [stack, end] =
            [list.clone(), end].map(|it| self.emit(InstKind::Load(PLAIN), Type::Ptr, [it]));
        let offset =
            Int::exact(self.emit(InstKind::Load(PLAIN), Type::Int(32), [field.clone()]), 32);
        let is_saved = self.with_number(Op::ICmp(Predicate::Slt), &offset, 0u8).value;
        let next_offset = self.with_number(Op::Add, &offset, step).value;
        self.emit(InstKind::Store(PLAIN), Type::Void, [next_offset, field]);
        let operands = [is_saved.clone(), stack.clone(), self.after(&stack, 8)];
        let next_stack = self.emit(InstKind::Op(Op::Select), Type::Ptr, operands);
        self.emit(InstKind::Store(PLAIN), Type::Void, [next_stack, list.clone()]);
        let saved = self.byte_offset(end, offset.value);
        self.emit(InstKind::Op(Op::Select), Type::Ptr, [is_saved, saved, stack])
    }
}
