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

#[derive(clap::Subcommand)]
pub enum Command {
    Verify(verify::Verify),
    Compile(compile::Compile),
    Run(run::Run),
    Check(check::Check),
    Lit(lit::Lit),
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
        use Command::{Compile, Completions, Generate};
        if !matches!(self, Compile(_) | Completions(_) | Generate(_)) {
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
