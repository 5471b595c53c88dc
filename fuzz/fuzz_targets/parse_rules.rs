//! The rule reader, on any bytes.

#![no_main]

use lockstep_harness::engine;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lockstep_fuzz::require(engine::parse_rules(bytes));
});
