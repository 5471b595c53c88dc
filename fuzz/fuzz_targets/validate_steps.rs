//! The validator on every step of generated programs, for all targets.

#![no_main]

use lockstep_campaign::libfuzzer::ProgramChecker;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lockstep_fuzz::check_program(bytes, ProgramChecker::validating);
});
