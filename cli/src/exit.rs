//! The exit code, and what must be done before the process ends, whichever thread ends it.

use lockstep_driver::files::finish_writing;
use lockstep_driver::{InputError, Report, children};
use std::sync::OnceLock;

/// The first write that failed without ending the work.
pub static LOST: OnceLock<InputError> = OnceLock::new();

/// The exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Everything that was asked for was shown.
    Shown = 0,
    Fault = 1,
    /// Wrong usage, or invalid input.
    Invalid = 2,
    /// No fault was found, but something was left open.
    Incomplete = 3,
}

impl Status {
    pub fn of(report: &Report, allow_undecided: bool) -> Status {
        if !report.findings.is_empty() {
            Status::Fault
        } else if report.open_gaps() == 0 || allow_undecided {
            Status::Shown
        } else {
            Status::Incomplete
        }
    }

    /// Output that was wanted and lost must not pass unnoticed.
    pub fn unless_output_was_lost(self) -> Status {
        if LOST.get().is_some() { Status::Invalid } else { self }
    }
}

/// Runs no destructor of the solver's library, which other threads may still be in, nor the
/// allocator's, which gives back page by page what the system is about to take.
pub fn exit(status: Status) -> ! {
    leave_nothing();
    signal_hook::low_level::exit(status.unless_output_was_lost() as i32)
}

fn leave_nothing() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        children::kill_all();
        finish_writing();
    });
}
