//! `lockstep reduce`.

use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::interrupt;
use crate::reports::counted;
use lockstep_driver::{InputError, Source};
use lockstep_triage::reduce::{OutsideTest, Reduced};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

const EXAMPLES: &str = "\
The output always holds the smallest case so far, so Ctrl-C loses nothing.

Examples:
  lockstep reduce big.ll --test ./still-crashes.sh -o small.ll
  lockstep reduce big.ll --test 'grep -q udiv' -o small.ll";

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
        let (latest, bar) = (Mutex::new(None), progress_bar(0, "{spinner} {elapsed} {msg}"));
        let test = OutsideTest {
            command: &self.test,
            output: &self.output,
            timeout: Duration::from_secs(self.timeout),
            stop: &interrupt::STOP,
            progress: &|reduced| {
                bar.set_message(counted(reduced.instructions, "instruction"));
                *interrupt::shared(&latest) = Some(reduced.clone());
            },
        };
        let report = |reduced: Option<&Reduced>| {
            bar.finish_and_clear();
            reduced.map_or_else(
                || interrupt::nothing_to_report(console),
                |it| self.report(it, console),
            )
        };
        let so_far = || report(interrupt::shared(&latest).as_ref());
        let reduced =
            interrupt::unless_cut(console, interrupt::GRACE, || test.reduce(&source), so_far)?;
        Ok(report(reduced.as_ref()))
    }

    fn report(&self, reduced: &Reduced, console: &Console) -> Status {
        for part in &reduced.left_out {
            console.warn(format!(
                "left out, as Lockstep cannot read it and the test passes without: {part}"
            ));
        }
        let interrupted = interrupt::is_signalled();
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
        status
    }
}
