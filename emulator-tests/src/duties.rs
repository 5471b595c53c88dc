//! The registers that a convention other than C's has a callee preserve besides.

use crate::engine::Engine;
use crate::{Kind, Mismatch};
use lockstep_platform::Register;
use lockstep_platform::abi::Duties;

/// Each with the value that it had when the call began.
pub struct Kept(Vec<(Register, u128)>);

impl Kept {
    pub fn new(engine: &Engine, duties: &Duties) -> Kept {
        Kept(duties.keeps.iter().map(|&it| (it, engine.wide_register(it))).collect())
    }

    pub fn restore(&self, engine: &mut Engine) {
        self.0.iter().for_each(|&(register, value)| engine.set_register(register, value));
    }

    pub fn check(&self, engine: &Engine) -> Result<(), Mismatch> {
        let mut changed = self.0.iter().filter(|it| engine.wide_register(it.0) != it.1);
        let Some(&(register, expected)) = changed.next() else { return Ok(()) };
        let name = match register {
            Register::General(number) => format!("x{number}"),
            Register::Float(number) => format!("q{number}"),
            _ => unreachable!("no convention keeps another kind"),
        };
        let [expected, actual] =
            [expected, engine.wide_register(register)].map(|it| format!("{it:#x}"));
        Err(Kind::Abi.mismatch(format!("{name} on return"), expected, actual))
    }
}
