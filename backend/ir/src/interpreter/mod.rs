//! The reference interpreter for LLVM IR.
//!
//! It says what every correct compilation of a function must do on given arguments, and no more:
//! a bit that depends on an arbitrary choice or on where the stack lies is marked untrusted, and
//! a run with undefined behaviour is set aside. It supplies the function's surroundings too. Input
//! memory is drawn as it is first read, and undefined functions get stand-ins, all from the
//! argument values alone. Every run is bounded in time and memory, and calls use no native stack.

mod access;
mod address;
mod arguments;
mod calls;
mod constants;
mod effects;
mod events;
mod execute;
mod floats;
mod footprint;
mod hints;
mod input;
mod lanes;
mod memory;
mod noalias;
mod packing;
mod pages;
mod partial;
mod plan;
mod random;
mod routines;
mod scalar;
mod sight;
mod stand_in;
mod unwind;
mod variadic;

pub use events::{Event, EventKind, History, PlainAccess, Shape};
pub use floats::Choices;
pub use footprint::{ExpectedByte, Footprint};
pub use memory::{Placement, buffer_area, weak_bit};
pub use packing::{pack, scalars, unpack};
pub use random::Random;
pub use routines::math_routine;
pub use scalar::Scalar;
pub use sight::{Anchor, Holder, Location, Sight, Stored};
pub use stand_in::{Call, Touch};
pub use unwind::{Selectors, Thrown};
pub use variadic::{VaList, VaListRules};

use crate::Bits;
use crate::llvm::{DataLayout, FuncId, Function, Global, InstId, Module};
use execute::Execution;
use memory::Memory;
use plan::Plans;
use std::fmt;

/// Runs the functions of one module. Each run starts from the module's initial state.
pub struct Interpreter<'m> {
    memory: Memory<'m>,
    plans: Plans<'m>,
    /// Kept between runs for its capacity.
    values: Vec<Scalar>,
    va_list_rules: Option<VaListRules>,
    selectors: Option<Selectors>,
    has_pads: bool,
    has_other_pads: bool,
    /// By the last run, even if it was set aside.
    fuel_spent: u64,
}

/// The bounds of a run, and how its stand-ins behave.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// How many instructions may run. Moving memory in bulk counts by the word.
    pub fuel: u64,
    /// Whether stand-ins change memory that already has a value.
    pub clobber: bool,
    /// Without them, the bits in which the allowed results of an operation differ are untrusted.
    pub choices: Option<Choices>,
    /// The [`weak_bit`]s of the `extern_weak` symbols that are null.
    pub absent: u64,
    /// The word that `freeze` repeats in place of poison. Without one its bits are untrusted.
    pub frozen: Option<u64>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { fuel: 100_000, clobber: true, choices: None, absent: 0, frozen: None }
    }
}

/// Sees each instruction that completes, with the scalars of its result.
pub type Observer<'a> = dyn FnMut(FuncId, InstId, &[Scalar]) + 'a;

/// A run that ended with no undefined behaviour.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// The calls to stand-ins, in order.
    pub calls: Vec<Call>,
    /// The functions that ran.
    pub entered: Vec<FuncId>,
    /// The operations on 32-bit words that the run amounts to, roughly.
    pub work: u64,
    /// How many decisions [`Settings::choices`] made.
    pub decisions: u64,
    /// Whether it may have made a `float` of a `double` NaN whose payload is all in the bits that are
    /// dropped.
    pub narrowed_faint_nan: bool,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With the [`scalars`] of the result, in order.
    Returned(Vec<Scalar>),
    Trapped,
    /// In a call to a stand-in that must not return.
    Left,
    /// By an exception that it did not catch.
    Unwound,
}

/// Why a run says nothing about the machine code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetAside {
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
    #[error("{0} depends on an arbitrary choice or on an address in the stack")]
    Untrusted(&'static str),
    #[error("the run exceeds the limit on {0}")]
    Limit(&'static str),
    #[error("the result is poison or arbitrary, and there is nothing else to compare")]
    NothingToCompare,
    #[error("@{0} has no storage")]
    NoStorage(String),
    #[error("{0}")]
    Unsupported(String),
}

type Result<T> = std::result::Result<T, SetAside>;

impl<'m> Interpreter<'m> {
    /// An interpreter that trusts the address of no global. `module` must be well formed.
    pub fn new(module: &'m Module, layout: DataLayout) -> Interpreter<'m> {
        Interpreter::placed(module, layout, |_| Placement::Hidden)
    }

    /// An interpreter that shares the addresses of globals with some machine code. None may lie
    /// in [`buffer_area`].
    pub fn placed(
        module: &'m Module,
        layout: DataLayout,
        place: impl Fn(Global) -> Placement,
    ) -> Interpreter<'m> {
        let memory = Memory::new(module, layout, place);
        Interpreter {
            memory,
            plans: Plans::new(module),
            values: Vec::new(),
            va_list_rules: None,
            selectors: None,
            has_pads: module.functions.values().any(Function::has_landing_pad),
            has_other_pads: false,
            fuel_spent: 0,
        }
    }

    /// Lets functions read their variadic arguments. Otherwise such a run is set aside.
    pub fn with_va_lists(self, rules: VaListRules) -> Interpreter<'m> {
        Interpreter { va_list_rules: Some(rules), ..self }
    }

    /// Numbers the types of exceptions as some machine code does, and not as our backend would.
    pub fn with_selectors(self, selectors: Selectors) -> Interpreter<'m> {
        Interpreter { selectors: Some(selectors), ..self }
    }

    /// Has stand-ins throw with no landing pad in sight, for machine code that has pads of its own.
    pub fn with_other_pads(self, has_other_pads: bool) -> Interpreter<'m> {
        Interpreter { has_other_pads, ..self }
    }

    /// Calls `function` with a value for each parameter, as [`unpack`] reads it. A pointer into
    /// [`buffer_area`] points at input memory, and its value seeds the contents.
    pub fn run(
        &mut self,
        function: FuncId,
        arguments: &[Bits],
        settings: Settings,
        observer: Option<&mut Observer<'_>>,
    ) -> Result<Outcome> {
        self.memory.frozen = settings.frozen;
        Execution::run(self, function, arguments, settings, observer)
    }

    /// The memory of the last run.
    pub fn footprint(&self) -> Footprint<'_> {
        Footprint(&self.memory)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Returned(leaves) => match leaves.as_slice() {
                [] => f.write_str("void"),
                [only] => only.fmt(f),
                _ => {
                    let leaves: Vec<_> = leaves.iter().map(Scalar::to_string).collect();
                    write!(f, "{{{}}}", leaves.join(", "))
                }
            },
            Ending::Trapped => f.write_str("a trap"),
            Ending::Left => f.write_str("a call that does not return"),
            Ending::Unwound => f.write_str("an exception"),
        }
    }
}
