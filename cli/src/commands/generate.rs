//! `lockstep generate`.

use crate::arguments::BackendArguments;
use crate::console::{Console, write_stdout};
use crate::exit::Status;
use lockstep_campaign::generator::{Generator, seeded_bytes};
use lockstep_driver::files::write_atomically;
use lockstep_driver::{InputError, read_bytes};
use serde_json::json;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
An artifact of execute_aarch64, execute_mips or execute_mipsel needs that target's --target.

Examples:
  lockstep generate fuzz/artifacts/validate_steps/crash-1f3a -o crash.ll
  lockstep generate fuzz/artifacts/execute_mips/crash-77c0 --target mips -o crash.ll
  lockstep generate --seed 7 --program 1234";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Generate {
    /// Any bytes, or - for standard input
    #[arg(value_name = "ARTIFACT", required_unless_present = "program", conflicts_with_all = ["program", "seed"])]
    artifact: Option<PathBuf>,
    /// Program N of a campaign, counted from 0
    #[arg(long, value_name = "N")]
    program: Option<u64>,
    /// The campaign's seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Where to write [default: standard output]
    #[arg(long, short, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    backend: BackendArguments,
}

impl Generate {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let (rules, options) = self.backend.load(true)?;
        let bytes = match &self.artifact {
            Some(path) => read_bytes(path)?.1,
            None => seeded_bytes(self.seed, self.program.unwrap_or_default()),
        };
        let program = Generator::new(&rules, self.backend.target, self.backend.level, options)
            .generate(&bytes);
        let replay = program.replay_command(&self.output, &self.backend.rules, None);
        let text = program.file(&replay, None);
        if self.output != Path::new("-") {
            write_atomically(&self.output, text.as_bytes())?;
            console.say(&replay);
        } else if !console.json {
            write_stdout(text.as_bytes());
        }
        console.object(json!({ "replay": replay, "output": text }));
        Ok(Status::Shown)
    }
}
