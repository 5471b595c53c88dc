//! Worker processes, each started when it is first needed and again after it dies.

use crate::watchdog::HUNG;
use crate::worker::{Answer, Job};
use lockstep_driver::FindingKind;
use lockstep_driver::children::Group;
use lockstep_driver::files::temporary_file;
use rustix::process::Signal;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// The end of a dead worker's standard error that goes into the finding.
const LAST_WORDS_BYTES: u64 = 2000;
/// For the workers to keep their proofs and stop their children, before they are killed.
const LEAVE: Duration = Duration::from_millis(400);

pub(crate) struct WorkerExit {
    pub kind: FindingKind,
    pub message: String,
}

struct Worker {
    process: Group,
    /// It has been told to end, so its answer must not make it seem free for another job.
    is_dismissed: bool,
    errors: File,
}

/// A worker's slot, and a line of its output or the end of it.
type Message = (usize, Option<String>);

pub(crate) struct Pool<'a> {
    command: &'a dyn Fn() -> Command,
    workers: Vec<Option<Worker>>,
    jobs: Vec<Option<Job>>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
}

impl<'a> Pool<'a> {
    pub fn new(size: usize, command: &'a dyn Fn() -> Command) -> Pool<'a> {
        let (sender, receiver) = channel();
        Pool {
            command,
            workers: (0..size).map(|_| None).collect(),
            jobs: vec![None; size],
            sender,
            receiver,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.iter().all(Option::is_none)
    }

    pub fn has_room(&self) -> bool {
        self.jobs.iter().any(Option::is_none)
    }

    /// There must be room.
    pub fn send(&mut self, job: Job) -> io::Result<()> {
        let slot = self.jobs.iter().position(Option::is_none).expect("a worker is free");
        if self.workers[slot].is_none() {
            self.workers[slot] = Some(self.start(slot)?);
        }
        let input =
            self.workers[slot].as_mut().and_then(|worker| worker.process.leader.stdin.as_mut());
        let line = serde_json::to_string(&job)? + "\n";
        // A worker that cannot be written to has died, and its output is about to end.
        let _ = input.map(|input| input.write_all(line.as_bytes()));
        self.jobs[slot] = Some(job);
        Ok(())
    }

    /// Ends the workers with such a job, which then ends as a `WorkerExit`.
    pub fn cancel(&mut self, is_unwanted: impl Fn(&Job) -> bool) {
        for (worker, job) in self.workers.iter_mut().zip(&self.jobs) {
            if let Some(worker) = worker.as_mut().filter(|_| job.as_ref().is_some_and(&is_unwanted))
                && !std::mem::replace(&mut worker.is_dismissed, true)
            {
                worker.process.signal(Signal::TERM);
            }
        }
    }

    fn start(&self, slot: usize) -> io::Result<Worker> {
        let errors = temporary_file()?;
        let mut command = (self.command)();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        // In a group of its own, a worker does not get the terminal's Ctrl-C and pass for a crash.
        let mut process = Group::spawn(&mut command, Signal::TERM)?;
        let output = BufReader::new(process.leader.stdout.take().expect("the output is piped"));
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok).map(Some);
            lines.chain([None]).try_for_each(|line| sender.send((slot, line)))
        });
        Ok(Worker { process, is_dismissed: false, errors })
    }

    /// The next job to end, unless none does in time.
    pub fn wait(
        &mut self,
        time: Duration,
    ) -> io::Result<Option<(Job, Result<Answer, WorkerExit>)>> {
        let outcome = match self.receiver.recv_timeout(time) {
            Ok((slot, Some(_)))
                if self.workers[slot].as_ref().is_some_and(|it| it.is_dismissed) =>
            {
                None
            }
            // A library may print a line of its own.
            Ok((slot, Some(line))) => {
                serde_json::from_str(&line).ok().map(|answer| (slot, Ok(answer)))
            }
            Ok((slot, None)) => self.workers[slot]
                .take()
                .map(Worker::exit)
                .transpose()?
                .map(|exit| (slot, Err(exit))),
            Err(_) => None,
        };
        Ok(outcome.and_then(|(slot, outcome)| Some((self.jobs[slot].take()?, outcome))))
    }
}

impl Worker {
    fn exit(mut self) -> io::Result<WorkerExit> {
        let status = self.process.leader.wait()?;
        let length = self.errors.metadata()?.len();
        self.errors.seek(io::SeekFrom::Start(length.saturating_sub(LAST_WORDS_BYTES)))?;
        let mut words = Vec::new();
        self.errors.read_to_end(&mut words)?;
        let kind = if status.code() == Some(HUNG) { FindingKind::Hang } else { FindingKind::Crash };
        Ok(WorkerExit {
            kind,
            message: format!(
                "the process ended with {status}\n{}",
                String::from_utf8_lossy(&words).trim()
            ),
        })
    }
}

/// An idle worker ends by itself when its input does, and keeps its proofs.
impl Drop for Pool<'_> {
    fn drop(&mut self) {
        self.cancel(|_| true);
        let limit = Instant::now() + LEAVE;
        self.workers.iter_mut().flatten().for_each(|it| it.process.leader.stdin = None);
        self.workers.iter_mut().flatten().for_each(|it| it.process.linger(limit));
    }
}
