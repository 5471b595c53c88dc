//! The interpreter against the emulator, on generated programs for big-endian MIPS32.

#![no_main]

use lockstep_campaign::libfuzzer::ProgramChecker;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lockstep_fuzz::check_program(bytes, || ProgramChecker::executing("mips"));
});
