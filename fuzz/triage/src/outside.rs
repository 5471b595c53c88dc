//! A test that is another program, which exits with 0 to say yes.

use lockstep_driver::InputError;
use lockstep_driver::children::Group;
use rustix::process::Signal;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub(crate) struct Outside<'a> {
    words: Vec<String>,
    timeout: Duration,
    stop: &'a AtomicBool,
}

impl<'a> Outside<'a> {
    /// `command` is split into words as a shell would, but no shell runs it.
    pub fn new(
        command: &str,
        timeout: Duration,
        stop: &'a AtomicBool,
    ) -> Result<Outside<'a>, InputError> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words =
            words.ok_or_else(|| InputError::usage("--test: no command, or an open quote"))?;
        Ok(Outside { words, timeout, stop })
    }

    /// The inner error says how it said no. One that runs out of time does.
    pub fn run(&self, files: &[PathBuf]) -> Result<Result<(), String>, InputError> {
        let failed = |error| InputError::usage(format!("cannot run `{}`: {error}", self.words[0]));
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(files);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut group = Group::spawn(&mut command, Signal::KILL).map_err(failed)?;
        let start = Instant::now();
        loop {
            if let Some(status) = group.leader.try_wait().map_err(failed)? {
                return Ok(status.success().then_some(()).ok_or(format!("it ended with {status}")));
            }
            if start.elapsed() > self.timeout || self.stop.load(Ordering::Relaxed) {
                return Ok(Err(format!("it was stopped after {:.1?}", start.elapsed())));
            }
            // Waiting adds at most a sixteenth to the test's own time.
            std::thread::sleep((start.elapsed() / 16).min(Duration::from_millis(50)));
        }
    }
}
