//! `lockstep reduce`.

use crate::console::{Console, Status, progress_bar, stop_on_interrupt};
use crate::reports::counted;
use lockstep_harness::reduce::OutsideTest;
use lockstep_harness::{InputError, Source};
use serde_json::json;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

const EXAMPLES: &str = "\
The output always holds the smallest case so far, so Ctrl-C loses nothing.

Examples:
  lockstep reduce big.ll --test ./still-crashes.sh -o small.ll
  lockstep reduce big.ll --test 'grep -q udiv' -o small.ll";

/// Make a file of IR as small as an outside test allows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Reduce {
    /// A file of IR, or - for standard input
    file: PathBuf,
    /// Gets a candidate's path as its last word, and exits with 0 to keep it; no shell is used
    #[arg(long, value_name = "CMD")]
    test: String,
    /// Where the smallest case goes
    #[arg(short, long, value_name = "OUT", default_value = "reduced.ll")]
    output: PathBuf,
    /// Refuse a candidate whose test takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

impl Reduce {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let source = Source::read(&self.file)?.of_ir()?;
        let (stop, bar) = (stop_on_interrupt()?, progress_bar(0, "{spinner} {elapsed} {msg}"));
        let test = OutsideTest {
            command: &self.test,
            output: &self.output,
            timeout: Duration::from_secs(self.timeout),
            stop,
            progress: &|size| bar.set_message(counted(size, "instruction")),
        };
        let reduced = test.reduce(&source)?;
        bar.finish_and_clear();
        for part in &reduced.left_out {
            console.warn(format!(
                "left out, as Lockstep cannot read it and the test passes without: {part}"
            ));
        }
        let interrupted = stop.load(Ordering::Relaxed);
        let status = if interrupted { Status::Incomplete } else { Status::Shown };
        let summary = format!(
            "{}: {} of {} left after {}, in {}",
            if interrupted { "interrupted" } else { "reduced" },
            reduced.instructions,
            counted(reduced.instructions_before, "instruction"),
            counted(reduced.tests, "test"),
            self.output.display(),
        );
        console.announce(status, summary);
        let mut fields = json!(reduced);
        fields["reduced"] = json!(self.output.to_string_lossy());
        fields["interrupted"] = json!(interrupted);
        console.object(fields);
        Ok(status)
    }
}
