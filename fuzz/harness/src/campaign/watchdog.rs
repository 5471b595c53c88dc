//! Ends a worker whose program loops or eats memory.
//!
//! It counts processor time, so a busy or suspended machine is never taken for a hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, process, thread};

/// The exit code of a worker that made no progress.
pub(super) const HUNG: i32 = 124;
const OUT_OF_MEMORY: i32 = 125;
const MAX_RESIDENT_KIB: u64 = 2 << 20;
/// How many of the times in `/proc/self/stat` are those of the process, and not of its children.
const OWN_TIMES: usize = 2;
const PERIOD: Duration = Duration::from_millis(100);

pub(super) struct Watchdog(Arc<AtomicBool>);

impl Watchdog {
    pub fn start(patience: Duration) -> Watchdog {
        let fed = Arc::new(AtomicBool::new(true));
        let watchdog = Watchdog(fed.clone());
        thread::spawn(move || {
            let mut last_fed = Duration::ZERO;
            loop {
                let now = processor_time(OWN_TIMES).unwrap_or_default();
                if fed.swap(false, Ordering::Relaxed) {
                    last_fed = now;
                } else if now.saturating_sub(last_fed) > patience {
                    give_up(HUNG, "the program made no progress");
                }
                if resident_kib().is_some_and(|used| used > MAX_RESIDENT_KIB) {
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
    process::exit(code)
}

/// The processor time of this process, and of its children that have ended.
pub(super) fn time_with_children() -> Duration {
    processor_time(2 * OWN_TIMES).unwrap_or_default()
}

/// User and system time, which Linux gives in hundredths of a second.
fn processor_time(fields: usize) -> Option<Duration> {
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    let times = status.rsplit_once(')')?.1.split_whitespace().skip(11).take(fields);
    let ticks: Option<u64> = times.map(|field| field.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(10 * ticks?))
}

fn resident_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}
