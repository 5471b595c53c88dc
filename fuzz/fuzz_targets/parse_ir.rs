//! The IR reader, on any bytes.

#![no_main]

use lockstep_campaign::libfuzzer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lockstep_fuzz::require(libfuzzer::parse_ir(bytes));
});
