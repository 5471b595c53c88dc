//! `lockstep completions`.

use crate::console::{Console, write_stdout};
use crate::exit::Status;
use clap_complete::Shell;
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  lockstep completions bash > ~/.local/share/bash-completion/completions/lockstep
  lockstep completions zsh > ~/.zfunc/_lockstep
  lockstep completions fish > ~/.config/fish/completions/lockstep.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub fn execute(&self, console: &Console, mut grammar: clap::Command) -> Status {
        // Written straight to a closed pipe, it would panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "lockstep", &mut script);
        if !console.json {
            write_stdout(&script);
        }
        console.object(json!({ "output": String::from_utf8_lossy(&script) }));
        Status::Shown
    }
}
