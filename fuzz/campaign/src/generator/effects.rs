//! Atomics, barriers, and stack space that is taken as the program runs.

use super::builder::{Builder, Int, Trust};
use super::pointers::Pointer;
use super::views::{Datum, width_of};
use lockstep_ir::llvm::{InstKind, MemoryOp, Type, Value};
use lockstep_ir::{Atomic, Effect, Op, Ordering};

impl Builder<'_> {
    pub fn effect(
        &mut self,
        effect: Effect,
        ty: Type,
        operands: impl IntoIterator<Item = Value>,
    ) -> Value {
        self.emit(InstKind::Effect(effect), ty, operands)
    }

    fn ordering(&mut self, is_allowed: fn(Ordering) -> bool) -> Ordering {
        let ordering = self.dice.pick(&Ordering::KEYWORDS).0;
        if is_allowed(ordering) { ordering } else { Ordering::Sequential }
    }

    pub fn atomic(&mut self) {
        let widest = self.rules.target.layout().pointer_width;
        let width = self.dice.pick(&[8, 16, 32, widest]);
        let address = self.aligned_pointer(width / 8, width / 8);
        let ty = self.float_type(width).filter(|_| self.dice.percent(self.mix.disguises));
        let ty = ty.unwrap_or(Type::Int(width));
        let result = match self.dice.below(10) {
            0 => {
                let ordering = self.ordering(|it| it != Ordering::Relaxed);
                return drop(self.effect(Effect::Fence(ordering), Type::Void, []));
            }
            1 => {
                let (ordering, value) =
                    (self.ordering(|it| !it.acquires()), self.exact_datum_or_constant(&ty));
                return drop(self.effect(
                    Effect::Atomic(Atomic::Store, ordering),
                    Type::Void,
                    [address, value.value],
                ));
            }
            2 => {
                let ordering = self.ordering(|it| !it.releases());
                self.effect(Effect::Atomic(Atomic::Load, ordering), ty.clone(), [address])
            }
            3..6 => return self.compare_exchange(address, width),
            _ => return self.atomic_update(address, &ty),
        };
        self.define_members(&result, &ty);
    }

    fn compare_exchange(&mut self, address: Value, width: u32) {
        let expected = if self.dice.percent(60) {
            let present =
                self.load_from(&Pointer::new(address.clone(), width / 8, width / 8), width);
            let differs = self.condition();
            let other = self.exact_or_constant(width);
            self.select(&differs, &other, &present)
        } else {
            self.exact_or_constant(width)
        };
        let operands = [address, expected.value, self.exact_or_constant(width).value];
        let effect = Effect::Atomic(Atomic::CompareExchange, self.ordering(|_| true));
        let ty = Type::structure(vec![Type::Int(width), Type::BOOL]);
        let pair = self.effect(effect, ty.clone(), operands);
        self.define_members(&pair, &ty);
    }

    fn atomic_update(&mut self, mut address: Value, ty: &Type) {
        let is_float = matches!(ty, Type::Float(_));
        let fits = |atomic: &Atomic| match atomic {
            Atomic::Update(op) => op.is_float() == is_float,
            _ => *atomic == Atomic::Exchange || !is_float,
        };
        let atomic =
            self.dice.pick(&Vec::from_iter(Atomic::UPDATES.iter().map(|it| it.0).filter(fits)));
        let mut trust = Trust::Exact;
        // A buffer holds only what is exact.
        if is_float {
            let (size, start) = (width_of(ty) / 8, self.constant_of_type(ty));
            (address, trust) =
                (Value::Constant(self.global(start, false, Some(size))), Trust::Arbitrary);
        }
        let operands = [address, self.exact_datum_or_constant(ty).value];
        let effect = Effect::Atomic(atomic, self.ordering(|_| true));
        let value = self.effect(effect, ty.clone(), operands);
        self.define_datum(Datum { value, ty: ty.clone(), trust });
    }

    /// Empty assembly, with a value that passes through it or with none.
    pub fn barrier(&mut self) {
        let widest = self.rules.target.layout().pointer_width;
        let width = self.dice.pick(&[8, 16, 32, widest]);
        let mut operands = vec![self.exact(width).value];
        if self.dice.percent(30) {
            operands.push(self.pointer(1).value);
        }
        let ty = if self.dice.percent(70) { Type::Int(width) } else { Type::Void };
        let result = self.effect(Effect::Barrier, ty.clone(), operands);
        self.define_members(&result, &ty);
    }

    /// An array whose length depends on the inputs. It lives over the next statements, and is most
    /// often freed after them.
    pub fn dynamic_array(&mut self) {
        let saved = self.dice.percent(70).then(|| self.effect(Effect::StackSave, Type::Ptr, []));
        let (stride, least) = (self.dice.pick(&[1, 3, 4, 8, 24]), self.dice.between(1, 4));
        let more = self.index(15);
        let count = self.with_number(Op::Add, &more, least);
        let (size, align) = (stride * least, self.dice.pick(&[1, 4, 8, 16, 16, 64]));
        let kind = InstKind::DynamicAlloca {
            ty: Type::array(stride.into(), Type::Int(8)),
            align: align.into(),
        };
        let array = Pointer::new(self.emit(kind, Type::Ptr, [count.value.clone()]), size, align);
        let count = self.convert(Op::ZExt, &count, 32);
        let (length, filling) =
            (self.with_number(Op::Mul, &count, stride), self.exact_or_constant(8));
        self.copy(MemoryOp::Set, &array, &Pointer::new(filling.value, size, 1), length);

        let pointers = self.frame.pointers.len();
        self.frame.pointers.push(array.clone());
        let statements = self.dice.between(0, 2);
        self.nested_statements(statements);
        self.frame.pointers.truncate(pointers);
        let slot = self.output_slot(size);
        self.copy(MemoryOp::Copy, &slot, &array, Int::number(32, size));
        saved.map(|saved| self.effect(Effect::StackRestore, Type::Void, [saved]));
    }
}
