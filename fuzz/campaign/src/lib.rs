//! Fuzzing: a [`generator`] of programs, and two engines that check them in numbers.
//!
//! A [`Campaign`] needs no instrumentation: its programs are seeded, and are checked and triaged in
//! worker processes. It never compiles or runs a program itself, so it outlives any crash or hang.
//! With a number of programs as its limit, its summary is the same for any number of workers.
//! [`libfuzzer`] is what the cargo-fuzz targets call.

pub mod artifact;
mod bucketing;
mod causes;
mod coordinator;
mod fuzzer;
pub mod generator;
mod ledger;
pub mod libfuzzer;
mod plan;
mod pool;
mod program;
mod refusals;
mod schedule;
mod seeds;
mod summary;
mod watchdog;
mod worker;

pub use coordinator::Campaign;
pub use fuzzer::{Fuzzer, Oracle};
pub use ledger::Group;
pub use plan::{Plan, Sequence};
pub use seeds::Seeds;
pub use summary::{Conclusion, Summary};
pub use worker::{Tally, serve};
