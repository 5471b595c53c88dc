//! The registers that must be as they were on entry at each call and on return: the floating-point
//! control register, the thread pointer, reserved registers, and `$gp` where it is the program's.

use crate::Kind;
use crate::call::{MachineCall, Step};
use crate::processor::Addressing;

#[derive(Clone, Copy)]
pub struct Fixed {
    register: i32,
    name: Name,
    mask: u64,
    value: u64,
}

#[derive(Clone, Copy)]
enum Name {
    Control(&'static str),
    General(usize),
}

impl MachineCall<'_> {
    /// Call it once the registers are ready for the function's entry.
    pub fn fix_registers(&mut self) {
        let (engine, architecture) = (&*self.engine, self.engine.architecture);
        let fix = |register, name, mask| Fixed {
            register,
            name,
            mask,
            value: engine.register(register) & mask,
        };
        let controls = architecture.controls.iter();
        self.fixed = controls.map(|&(at, name, mask)| fix(at, Name::Control(name), mask)).collect();
        let functions = self.outcome.entered.iter().map(|&id| &self.module.functions[id]);
        let reserved =
            functions.fold(u32::MAX, |all, it| all & self.toolchain.reserved(self.module, it));
        let reserved = reserved | architecture.reserved;
        let numbers = (0..32).filter(|number| reserved >> number & 1 == 1);
        self.fixed
            .extend(numbers.map(|it| fix(architecture.general[it], Name::General(it), u64::MAX)));
        if let Some(number) = architecture.global_pointer
            && self.image.addressing == Addressing::FixedGlobalPointer
        {
            let fixed = fix(architecture.general[number], Name::General(number), u64::MAX);
            self.fixed.push(Fixed { value: self.image.global_pointer, ..fixed });
        }
        self.restore_fixed_registers();
    }

    /// Undoes the junk that a callee was taken to leave in them.
    pub fn restore_fixed_registers(&mut self) {
        for fixed in self.fixed.iter().filter(|it| matches!(it.name, Name::General(_))) {
            self.engine.set_register(fixed.register, fixed.value);
        }
    }

    pub fn check_fixed_registers(&self, when: impl Fn() -> String) -> Step<()> {
        for &Fixed { register, name, mask, value } in &self.fixed {
            let actual = self.engine.register(register) & mask;
            if actual != value {
                let subject = match name {
                    Name::Control(name) => format!("{name} {}", when()),
                    Name::General(number) => format!("the reserved register {number} {}", when()),
                };
                let [value, actual] = [value, actual].map(|it| format!("{it:#x}"));
                return Err(Kind::Abi.mismatch(subject, value, actual).into());
            }
        }
        Ok(())
    }
}
