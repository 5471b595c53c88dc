//! Ends a worker whose program loops or eats memory.
//!
//! It counts processor time, so a busy or suspended machine is never taken for a hang.

use lockstep_driver::processes::Process;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{process, thread};

/// The exit code of a worker that made no progress.
pub(crate) const HUNG: i32 = 124;
const OUT_OF_MEMORY: i32 = 125;
const MAX_RESIDENT_KIB: u64 = 2 << 20;
const PERIOD: Duration = Duration::from_millis(100);

pub(crate) struct Watchdog(Arc<AtomicBool>);

impl Watchdog {
    pub fn start(hang_after: Duration) -> Watchdog {
        let fed = Arc::new(AtomicBool::new(true));
        let watchdog = Watchdog(fed.clone());
        thread::spawn(move || {
            let mut last_fed = Duration::ZERO;
            loop {
                let own = Process::own();
                let now = own.as_ref().map_or(last_fed, |it| it.own_time);
                if fed.swap(false, Ordering::Relaxed) {
                    last_fed = now;
                } else if now.saturating_sub(last_fed) > hang_after {
                    give_up(HUNG, "the program made no progress");
                }
                if own.and_then(|it| it.resident_kib()) > Some(MAX_RESIDENT_KIB) {
                    give_up(OUT_OF_MEMORY, "the program took more than 2 GiB of memory");
                }
                thread::sleep(PERIOD);
            }
        });
        watchdog
    }

    pub fn feed(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn give_up(code: i32, reason: &str) -> ! {
    eprintln!("{reason}");
    lockstep_driver::children::kill_all();
    process::exit(code)
}

/// The processor time of this process, and of its children that have ended.
pub(crate) fn time_with_children() -> Duration {
    Process::own().map(|it| it.total_time()).unwrap_or_default()
}
