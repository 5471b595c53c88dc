//! Runs a program with bounds on its time, memory, output and processes, and leaves nothing behind.
//!
//! The kernel bounds each process. We bound their sum, by a look at them several times a second.
//! Time is processor time and time asleep, so a busy machine is never taken for a hang.

use crate::children::{Group, strays};
use crate::files::{temporary_error, temporary_file};
use crate::processes::Process;
use rustc_hash::FxHashSet;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// What a program may write whatever its input, and for each byte of that.
const OUTPUT_BYTES: u64 = 128 << 20;
const OUTPUT_FACTOR: u64 = 200;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// As much as is read of what a program said before it failed.
const LAST_WORDS_BYTES: u64 = 16 << 20;
const MAX_PROCESSES: usize = 64;
/// For a program that catches the signal at its limit, to say where it was.
const GRACE_SECONDS: u64 = 2;
/// How many times its time a program may take by the clock.
const CLOCK_FACTOR: u32 = 30;
const TICK: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub seconds: u64,
    /// Of address space.
    pub bytes: Option<u64>,
    /// Of output, beyond what the size of the input accounts for.
    pub data_bytes: u64,
}

/// The bound at which a program was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("it ran out of time")]
    Time,
    #[error("it slept for more than {0} s")]
    Sleep(u64),
    #[error("it ran out of memory")]
    Memory,
    #[error("it wrote more than {} MiB", .0 >> 20)]
    Output(u64),
    #[error("it started more than {MAX_PROCESSES} processes")]
    Processes,
}

pub(crate) struct Finished {
    pub status: ExitStatus,
    pub excess: Option<Excess>,
    /// Empty unless it succeeded.
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub(crate) fn run(mut command: Command, input: &[u8], bounds: Bounds) -> io::Result<Finished> {
    // Files, unlike pipes, need no thread to drain them and come under the limit on size.
    let (mut stdin, stdout, stderr) = (temporary_file()?, temporary_file()?, temporary_file()?);
    stdin.write_all(input).and_then(|()| stdin.rewind()).map_err(temporary_error)?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let output = (OUTPUT_BYTES + OUTPUT_FACTOR * input.len() as u64).min(MAX_OUTPUT_BYTES);
    let output = output.saturating_add(bounds.data_bytes);
    confine(&mut command, bounds, output);
    let group = Group::spawn(&mut command, Signal::KILL)?;
    let meter = Meter { group: group.id, seconds: bounds.seconds, output, ..Meter::START };
    let (status, mut excess) = wait(group, meter)?;
    if stdout.metadata()?.len().max(stderr.metadata()?.len()) >= output {
        excess = Some(Excess::Output(output));
    }
    let (stdout, stderr) = match status.success() && excess.is_none() {
        true => (last_bytes(stdout, output)?, last_bytes(stderr, output)?),
        false if excess.is_none() => (Vec::new(), last_bytes(stderr, output)?),
        false => (Vec::new(), last_bytes(stderr, LAST_WORDS_BYTES)?),
    };
    let stderr = String::from_utf8(stderr)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let is_too_large = ended_by(status) == Some(Signal::XFSZ.as_raw());
    let excess = excess.or(is_too_large.then_some(Excess::Output(output)));
    Ok(Finished { status, excess, stdout, stderr })
}

/// The signal. A shell that wraps a program exits with 128 more than that.
pub(crate) fn ended_by(status: ExitStatus) -> Option<i32> {
    let wrapped = status.code().filter(|&code| code > 128).map(|code| code - 128);
    std::os::unix::process::ExitStatusExt::signal(&status).or(wrapped)
}

#[expect(unsafe_code, reason = "limits must be set between `fork` and `exec`")]
fn confine(command: &mut Command, bounds: Bounds, output: u64) {
    let lower = |resource, soft: u64, hard: u64| {
        let old = process::getrlimit(resource);
        let least = |old: Option<u64>, new: u64| Some(old.map_or(new, |old| old.min(new)));
        let new = Rlimit { current: least(old.current, soft), maximum: least(old.maximum, hard) };
        process::setrlimit(resource, new)
    };
    let prepare = move || {
        lower(Resource::Cpu, bounds.seconds, bounds.seconds.saturating_add(GRACE_SECONDS))?;
        lower(Resource::Fsize, output, output)?;
        lower(Resource::Core, 0, 0)?;
        Ok(bounds.bytes.map_or(Ok(()), |bytes| lower(Resource::As, bytes, bytes))?)
    };
    // SAFETY: `prepare` only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// What a group and its descendants have used. It counts ticks and not the clock, which goes on
/// while we are suspended.
struct Meter {
    group: Pid,
    seconds: u64,
    output: u64,
    elapsed: Duration,
    asleep: Duration,
    used: Duration,
}

impl Meter {
    const START: Meter = Meter {
        group: Pid::INIT,
        seconds: 0,
        output: 0,
        elapsed: Duration::ZERO,
        asleep: Duration::ZERO,
        used: Duration::ZERO,
    };

    fn members(&self, all: Vec<Process>) -> Vec<Process> {
        let (mut members, mut rest): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.id == self.group || it.group == Some(self.group));
        loop {
            let known = FxHashSet::from_iter(members.iter().map(|it| Some(it.id)));
            members.extend(rest.extract_if(.., |it| known.contains(&it.parent)));
            if members.len() == known.len() {
                return members;
            }
        }
    }

    fn tick(&mut self) -> Option<Excess> {
        let all = Process::all();
        // Nothing tells whose they are, so they count against each program that is running.
        let strays = strays(&all);
        let (members, limit) = (self.members(all), Duration::from_secs(self.seconds));
        let used: Duration = members.iter().map(Process::total_time).sum();
        let has_worked = used.saturating_sub(self.used) >= TICK / 4;
        if !has_worked && !members.is_empty() && members.iter().all(|it| !it.is_active) {
            self.asleep += TICK;
        }
        (self.elapsed, self.used) = (self.elapsed + TICK, used);
        let is_late = used > limit.saturating_add(Duration::from_secs(GRACE_SECONDS))
            || self.elapsed > limit.saturating_mul(CLOCK_FACTOR);
        // A wrapper may copy the input and the output on their way.
        let written = members.iter().filter_map(Process::bytes_written).sum::<u64>() / 4;
        let bounds = [
            (members.len() + strays > MAX_PROCESSES, Excess::Processes),
            (written > self.output, Excess::Output(self.output)),
            (self.asleep > limit, Excess::Sleep(self.seconds)),
            (is_late, Excess::Time),
        ];
        bounds.into_iter().find_map(|(is_passed, excess)| is_passed.then_some(excess))
    }
}

fn wait(mut group: Group, mut meter: Meter) -> io::Result<(ExitStatus, Option<Excess>)> {
    let (id, (done, wakened)) = (group.id, mpsc::channel::<()>());
    let excess = std::thread::scope(|scope| {
        // The child is not reaped yet, so its number cannot pass to another process.
        scope.spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(id), options)).ok();
            drop(done);
        });
        while wakened.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if let Some(excess) = meter.tick() {
                group.signal(Signal::KILL);
                group.leader.kill().ok();
                return Some(excess);
            }
        }
        None
    });
    let status = group.leader.wait()?;
    // A wrapper's filter may still be passing the output on.
    group.linger(Instant::now() + TICK);
    Ok((status, excess))
}

fn last_bytes(mut file: File, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
