//! One file for each command.

mod check;
mod compile;
mod completions;
mod fuzz;
mod generate;
mod lit;
mod prove;
mod reduce;
mod run;
mod triage;
mod verify;

use crate::console::Console;
use crate::exit::Status;
use lockstep_driver::InputError;
use lockstep_verifier::solver_version;

// Only the options of the command that is given are set up.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Compile, prove the machine code, and run it against the interpreter
    Verify(verify::Verify),
    /// Compile to an object file, assembly or MIR, and prove nothing
    Compile(compile::Compile),
    /// Make one call in the interpreter and in the emulator, side by side
    Run(run::Run),
    /// Decide whether the module TGT refines SRC
    Check(check::Check),
    /// Check LLVM's own tests, as their RUN lines run llc
    Lit(lit::Lit),
    /// Prove rules ahead of time, for all constants and widths
    Prove(prove::Prove),
    /// Check generated programs, and write each fault found as a file
    Fuzz(fuzz::Fuzz),
    /// Reproduce a failure, make it minimal, name the step to blame, and write reports
    Triage(triage::Triage),
    /// Make a file of IR as small as an outside test allows
    Reduce(reduce::Reduce),
    /// Write the program that a libFuzzer artifact or a seed stands for, with its replay command
    Generate(generate::Generate),
    /// Write a script that completes commands and options in a shell
    Completions(completions::Completions),
}

impl Command {
    /// `grammar` gives the whole command line, for completions.
    pub fn execute(
        &self,
        console: &Console,
        grammar: fn() -> clap::Command,
    ) -> Result<Status, InputError> {
        use Command::{Check, Fuzz, Lit, Prove, Triage, Verify};
        if matches!(self, Verify(_) | Check(_) | Lit(_) | Prove(_) | Fuzz(_) | Triage(_)) {
            crate::solver::load().map_err(InputError::usage)?;
            solver_version().map_err(|missing| InputError::usage(missing.to_string()))?;
        }
        match self {
            Command::Verify(it) => it.ci.around("verify", || it.execute(console)),
            Command::Check(it) => it.ci.around("check", || it.execute(console)),
            Command::Compile(command) => command.execute(console),
            Command::Completions(command) => Ok(command.execute(console, grammar())),
            Command::Fuzz(it) if it.worker => it.execute(console),
            Command::Fuzz(it) => it.ci.around("fuzz", || it.execute(console)),
            Command::Generate(command) => command.execute(console),
            Command::Lit(it) => it.ci.around("lit", || it.execute(console)),
            Command::Reduce(command) => command.execute(console),
            Command::Triage(it) => it.ci.around("triage", || it.execute(console)),
            Command::Prove(it) => it.ci.around("prove", || it.execute(console)),
            Command::Run(command) => command.execute(console),
        }
    }
}
