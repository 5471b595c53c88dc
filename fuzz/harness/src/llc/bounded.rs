//! Runs a program with bounds on its processor time, memory and output, and leaves nothing behind.
//!
//! The kernel enforces the bounds, so they hold for what a wrapper script starts, and a busy machine
//! is never taken for a hang. The clock only ends a program that waits for ever.

use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// For a program that catches the signal at its limit, to say where it was.
const GRACE_SECONDS: u64 = 2;
/// How many times its processor time a program may take by the clock.
const CLOCK_FACTOR: u64 = 30;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub seconds: u64,
    /// Of address space.
    pub bytes: Option<u64>,
}

pub(super) struct Finished {
    pub status: ExitStatus,
    pub is_overdue: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub(super) fn run(mut command: Command, input: &str, bounds: Bounds) -> io::Result<Finished> {
    // Files, unlike pipes, need no thread to drain them and come under the limit on size.
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    confine(&mut command, bounds);
    let patience = Duration::from_secs(bounds.seconds.saturating_mul(CLOCK_FACTOR));
    let (status, is_overdue) = wait(command.spawn()?, patience)?;
    let stderr = String::from_utf8(contents(stderr)?)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Ok(Finished { status, is_overdue, stdout: contents(stdout)?, stderr })
}

#[expect(unsafe_code, reason = "limits must be set between `fork` and `exec`")]
fn confine(command: &mut Command, bounds: Bounds) {
    let lower = |resource, soft: u64, hard: u64| {
        let old = process::getrlimit(resource);
        let least = |old: Option<u64>, new: u64| Some(old.map_or(new, |old| old.min(new)));
        let new = Rlimit { current: least(old.current, soft), maximum: least(old.maximum, hard) };
        process::setrlimit(resource, new)
    };
    let prepare = move || {
        lower(Resource::Cpu, bounds.seconds, bounds.seconds.saturating_add(GRACE_SECONDS))?;
        lower(Resource::Fsize, MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES)?;
        lower(Resource::Core, 0, 0)?;
        bounds.bytes.map_or(Ok(()), |bytes| lower(Resource::As, bytes, bytes))?;
        Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
    };
    // SAFETY: `prepare` only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.process_group(0).pre_exec(prepare) };
}

/// The flag says that `patience` ran out.
fn wait(mut child: Child, patience: Duration) -> io::Result<(ExitStatus, bool)> {
    let group = Pid::from_child(&child);
    let (done, wakened) = mpsc::channel::<()>();
    let is_overdue = std::thread::scope(|scope| {
        // The child is not reaped yet, so its number cannot pass to another process.
        scope.spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(group), options)).ok();
            drop(done);
        });
        let is_overdue = wakened.recv_timeout(patience) == Err(RecvTimeoutError::Timeout);
        // This fails only if nothing is left to end.
        process::kill_process_group(group, Signal::KILL).ok();
        is_overdue
    });
    Ok((child.wait()?, is_overdue))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
