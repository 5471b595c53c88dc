//! What Linux says of running processes, through `/proc`.

use rustix::process::Pid;
use std::fs;
use std::time::Duration;

pub struct Process {
    pub id: Pid,
    pub parent: Option<Pid>,
    pub group: Option<Pid>,
    /// Whether it runs, or waits only for a processor or a disk.
    pub is_active: bool,
    pub own_time: Duration,
    /// The processor time of its children that have ended.
    pub children_time: Duration,
}

impl Process {
    pub fn own() -> Option<Process> {
        Process::read(rustix::process::getpid())
    }

    pub fn all() -> Vec<Process> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        ids.filter_map(Process::read).collect()
    }

    fn read(id: Pid) -> Option<Process> {
        let status = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        let status = String::from_utf8_lossy(&status);
        let fields = Vec::from_iter(status.rsplit_once(')')?.1.split_whitespace());
        let number = |index: usize| fields.get(index)?.parse::<u32>().ok().map(u64::from);
        let pid = |index| Pid::from_raw(number(index)?.try_into().ok()?);
        // User and system time, in hundredths of a second.
        let time = |index| Some(Duration::from_millis(10 * (number(index)? + number(index + 1)?)));
        Some(Process {
            id,
            parent: pid(1),
            group: pid(2),
            is_active: matches!(*fields.first()?, "R" | "D"),
            own_time: time(11)?,
            children_time: time(13)?,
        })
    }

    pub fn total_time(&self) -> Duration {
        self.own_time + self.children_time
    }

    pub fn resident_kib(&self) -> Option<u64> {
        self.figure("status", "VmRSS:")
    }

    /// To files and pipes, with what its children that have ended wrote.
    pub fn bytes_written(&self) -> Option<u64> {
        self.figure("io", "wchar:")
    }

    fn figure(&self, file: &str, label: &str) -> Option<u64> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.id.as_raw_pid())).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    }
}
