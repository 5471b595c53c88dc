//! The registers that must be as they were on entry at each call and on return: the floating-point
//! control register, the thread pointer, reserved registers, and `$gp` where it is the program's.

use crate::engine::Engine;
use crate::{Kind, Mismatch};
use lockstep_platform::loader::Image;
use lockstep_platform::{Addressing, Register};
use smallvec::SmallVec;

#[derive(Default)]
pub struct FixedRegisters(SmallVec<[Fixed; 4]>);

#[derive(Clone, Copy)]
struct Fixed {
    register: Register,
    name: Name,
    mask: u64,
    value: u64,
}

#[derive(Clone, Copy)]
enum Name {
    Control(&'static str),
    General(u8),
}

impl FixedRegisters {
    /// Call it once the registers are ready for the function's entry. `reserved` has a bit for each
    /// general register that the compiler was told to leave alone.
    pub fn new(engine: &mut Engine, image: &Image, reserved: u32) -> FixedRegisters {
        let abi = engine.abi;
        let fix = |register, name, mask| Fixed {
            register,
            name,
            mask,
            value: engine.register(register) & mask,
        };
        let general = |number| fix(Register::General(number), Name::General(number), u64::MAX);
        let controls =
            abi.controls.iter().map(|&(at, name, mask)| fix(at, Name::Control(name), mask));
        let mut all = FixedRegisters(controls.collect());
        let reserved = reserved | abi.reserved;
        all.0.extend((0..32).filter(|number| reserved >> number & 1 == 1).map(general));
        if let Some(number) = abi.global_pointer
            && image.addressing == Addressing::FixedGlobalPointer
        {
            all.0.push(Fixed { value: image.global_pointer, ..general(number) });
        }
        all.restore(engine);
        let generals = all.0.iter().filter_map(|it| match it.name {
            Name::General(number) => Some((number, it.value)),
            Name::Control(_) => None,
        });
        engine.monitor().reserved.clear();
        engine.monitor().reserved.extend(generals);
        all
    }

    /// Undoes the junk that a callee was taken to leave in them.
    pub fn restore(&self, engine: &mut Engine) {
        for fixed in self.0.iter().filter(|it| matches!(it.name, Name::General(_))) {
            engine.set_register(fixed.register, fixed.value);
        }
    }

    pub fn check(&self, engine: &Engine, when: impl Fn() -> String) -> Result<(), Mismatch> {
        for &Fixed { register, name, mask, value } in &self.0 {
            let actual = engine.register(register) & mask;
            if actual != value {
                let subject = match name {
                    Name::Control(name) => format!("{name} {}", when()),
                    Name::General(number) => format!("the reserved register {number} {}", when()),
                };
                let [value, actual] = [value, actual].map(|it| format!("{it:#x}"));
                return Err(Kind::Abi.mismatch(subject, value, actual));
            }
        }
        Ok(())
    }
}
