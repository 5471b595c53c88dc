//! Cuts the work short, at a signal or at a deadline.
//!
//! Much of the work, such as a query to the solver, cannot be called off. So the work is only asked
//! to stop, and if it does not, another thread keeps the proofs, reports what is known, and ends
//! the process. Whichever way it ends, the children are killed first.

use crate::console::Console;
use crate::exit::{Status, exit};
use lockstep_driver::{InputError, children};
use lockstep_verifier::Cache;
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

/// For work that heeds [`STOP`] to wind up by itself.
pub const GRACE: Duration = Duration::from_millis(1200);
/// After this the process ends, even if its report is stuck in a pipe.
const LAST_MOMENT: Duration = Duration::from_millis(1800);
const POLL: Duration = Duration::from_millis(20);

/// Asks the work to wind up.
pub static STOP: AtomicBool = AtomicBool::new(false);
static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
/// When the first signal or the deadline came.
static CUT: OnceLock<Instant> = OnceLock::new();
static IS_SIGNALLED: AtomicBool = AtomicBool::new(false);
/// Set once it is settled who reports.
static HAS_REPORTER: AtomicBool = AtomicBool::new(false);
static PROOFS: OnceLock<Weak<Cache>> = OnceLock::new();

/// Call it once, before any child is started.
pub fn watch(console: Console) -> Result<(), InputError> {
    LazyLock::force(&STARTED);
    children::adopt_orphans();
    // While SIGXFSZ is caught, a write past the limit on a file's size is an error like any other.
    let wanted = [SIGINT, SIGQUIT, SIGTERM, SIGXFSZ]
        .into_iter()
        .chain((!is_under_nohup()).then_some(SIGHUP));
    let mut signals = Signals::new(wanted).map_err(InputError::usage)?;
    let listen = move || {
        signals.forever().find(|&signal| signal != SIGXFSZ);
        IS_SIGNALLED.store(true, Ordering::Relaxed);
        STOP.store(true, Ordering::Relaxed);
        cut(console)
    };
    thread::Builder::new().spawn(listen).map(drop).map_err(InputError::usage)
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}

pub fn is_signalled() -> bool {
    IS_SIGNALLED.load(Ordering::Relaxed)
}

/// What is left of `time`, counted from the start of the process.
pub fn left_of(time: Duration) -> Duration {
    time.saturating_sub(STARTED.elapsed())
}

/// Sets [`STOP`] at this time from the start of the process.
pub fn ask_to_stop_at(time: Duration) {
    thread::spawn(move || {
        thread::sleep(left_of(time));
        STOP.store(true, Ordering::Relaxed);
    });
}

/// At this time from the start, acts as a signal does, but leaves [`STOP`] alone.
pub fn set_deadline(console: Console, time: Duration) {
    thread::spawn(move || {
        thread::sleep(left_of(time));
        cut(console)
    });
}

/// The proofs are saved if the work is cut short.
pub fn keep(cache: &Arc<Cache>) {
    PROOFS.get_or_init(|| Arc::downgrade(cache));
}

fn cut(console: Console) -> ! {
    CUT.get_or_init(Instant::now);
    if !HAS_REPORTER.swap(true, Ordering::SeqCst) {
        thread::spawn(move || abandon(&console, || nothing_to_report(&console)));
    }
    thread::sleep(LAST_MOMENT);
    children::kill_all();
    signal_hook::low_level::exit(Status::Incomplete as i32)
}

pub fn nothing_to_report(console: &Console) -> Status {
    console.object(json!({ "interrupted": true }));
    console.on_stderr().announce(Status::Incomplete, "interrupted: the work was not finished");
    Status::Incomplete
}

fn abandon(console: &Console, report: impl FnOnce() -> Status) -> ! {
    children::kill_all();
    if let Some(Err(error)) = PROOFS.get().and_then(Weak::upgrade).map(|cache| cache.save()) {
        console.warn(format!("the proofs were not kept: {error}"));
    }
    exit(report())
}

/// Gives the result of `work`, unless that is still under way `grace` after a signal or the
/// deadline. Then the process ends with `report`, which must say what is known so far.
pub fn unless_cut<T>(
    console: &Console,
    grace: Duration,
    work: impl FnOnce() -> T,
    report: impl FnOnce() -> Status + Send,
) -> T {
    while HAS_REPORTER.swap(true, Ordering::SeqCst) {
        // The process is ending.
        thread::park();
    }
    let (done, ended) = channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if CUT.get().is_some_and(|cut| cut.elapsed() >= grace) {
                    abandon(console, report);
                }
            }
        });
        let _done = done;
        work()
    })
}

/// What the work keeps for the `report` of [`unless_cut`].
pub fn shared<T>(known: &Mutex<T>) -> MutexGuard<'_, T> {
    known.lock().unwrap_or_else(PoisonError::into_inner)
}
