//! Measures what the emulator costs a fuzzer: loading a small object, and running it on 8 inputs.
//!
//! Usage: `throughput TARGET FILE.ll FILE.o PROGRAMS`. Each load discards the translated code, so
//! one object stands for many. The last function of the file is run.

use lockstep_codegen::Target;
use lockstep_emulator::{Emulator, Verdict};
use lockstep_ir::llvm;
use std::error::Error;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [target, text, object, programs] = arguments.as_slice() else {
        return Err("usage: throughput TARGET FILE.ll FILE.o PROGRAMS".into());
    };
    let target = Target::named(target).ok_or("unknown target")?;
    let mut emulator = Emulator::new(target.family(), target.layout());
    let (module, object) = (llvm::parse(&std::fs::read_to_string(text)?)?, std::fs::read(object)?);
    let function = module.definitions().last().ok_or("the file defines no function")?;
    let (programs, start, mut agreed) = (programs.parse::<u32>()?, Instant::now(), 0u64);
    for seed in 0..programs {
        let mut program = emulator.load(&module, &object)?;
        for inputs in program.inputs(function, seed.into(), 8) {
            agreed += u64::from(program.run(function, &inputs).verdict == Verdict::Agreed);
        }
    }
    let each = start.elapsed() / programs.max(1);
    println!(
        "{} µs a program; {agreed} of {} runs agreed",
        each.as_micros(),
        8 * u64::from(programs)
    );
    Ok(())
}
