//! One file for each command.

mod check;
mod compile;
mod completions;
mod fuzz;
mod generate;
mod prove;
mod reduce;
mod run;
mod triage;
mod verify;

use crate::console::Console;
use crate::exit::Status;
use lockstep_driver::InputError;
use lockstep_verifier::solver_version;

#[derive(clap::Subcommand)]
pub enum Command {
    Verify(verify::Verify),
    Compile(compile::Compile),
    Run(run::Run),
    Check(check::Check),
    Prove(prove::Prove),
    Fuzz(fuzz::Fuzz),
    Triage(triage::Triage),
    Reduce(reduce::Reduce),
    Generate(generate::Generate),
    Completions(completions::Completions),
}

impl Command {
    /// `grammar` gives the whole command line, for completions.
    pub fn execute(
        &self,
        console: &Console,
        grammar: fn() -> clap::Command,
    ) -> Result<Status, InputError> {
        use Command::{Check, Fuzz, Prove, Triage, Verify};
        if matches!(self, Verify(_) | Check(_) | Prove(_) | Fuzz(_) | Triage(_)) {
            solver_version().map_err(|missing| InputError::usage(missing.to_string()))?;
        }
        match self {
            Command::Verify(command) => command.execute(console),
            Command::Check(command) => command.execute(console),
            Command::Compile(command) => command.execute(console),
            Command::Completions(command) => Ok(command.execute(console, grammar())),
            Command::Fuzz(command) => command.execute(console),
            Command::Generate(command) => command.execute(console),
            Command::Reduce(command) => command.execute(console),
            Command::Triage(command) => command.execute(console),
            Command::Prove(command) => command.execute(console),
            Command::Run(command) => command.execute(console),
        }
    }
}
