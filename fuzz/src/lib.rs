//! The link between our oracles and libFuzzer, which learns of a fault only through a panic.

use lockstep_campaign::libfuzzer::ProgramChecker;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU8, Ordering};

const COUNTERS: usize = 4096;

/// Rules are data that one matcher runs, so code coverage cannot tell them apart. libFuzzer reads
/// this section as more coverage, and clears it before each input.
#[expect(unsafe_code, reason = "libFuzzer finds the counters by their section")]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
#[used]
static FIRINGS: [AtomicU8; COUNTERS] = [const { AtomicU8::new(0) }; COUNTERS];

pub fn require<T>(outcome: Result<T, String>) -> T {
    outcome.unwrap_or_else(|fault| panic!("{fault}"))
}

/// `make` is called for the first input only.
pub fn check_program(bytes: &[u8], make: fn() -> ProgramChecker) {
    thread_local! {
        static CHECKER: RefCell<Option<ProgramChecker>> = const { RefCell::new(None) };
    }
    let outcome = CHECKER.with_borrow_mut(|checker| checker.get_or_insert_with(make).check(bytes));
    for (rule, count) in require(outcome) {
        FIRINGS[rule % COUNTERS].store(count.min(4) as u8, Ordering::Relaxed);
    }
}
