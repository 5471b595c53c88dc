//! Starts other programs so that nothing that they start outlives us.
//!
//! Each child leads a process group, which is killed as a whole. What leaves its group comes back to
//! us as an orphan, once [`adopt_orphans`] has been called, and is killed when no child is running.

use crate::processes::Process;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(2);

struct Registry {
    running: Vec<Pid>,
    /// Once we adopt orphans: the groups of the children that we had before we started any, such as
    /// a shell's process substitutions.
    inherited: Option<Vec<Option<Pid>>>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { running: Vec::new(), inherited: None });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a program that starts children in no other way.
pub fn adopt_orphans() {
    let own = Some(process::getpgrp());
    registry().inherited = Some(children().iter().map(|it| it.group).chain([own]).collect());
    // Where this is refused, groups are still killed.
    process::set_child_subreaper(Some(process::getpid())).ok();
}

/// For the end of the process. Kills every child, and makes a thread that would start one, or learn
/// how one ended, wait for ever. So a child that we killed is never taken for a fault.
pub fn kill_all() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let registry = registry();
        registry.running.iter().for_each(|&group| signal(group, Signal::KILL));
        registry.kill_orphans();
        std::mem::forget(registry);
    });
}

/// How many of these have left their groups and come back to us.
pub(crate) fn strays(all: &[Process]) -> usize {
    let (registry, own) = (registry(), Some(process::getpid()));
    let Some(inherited) = &registry.inherited else { return 0 };
    let is_known =
        |group| inherited.contains(&group) || registry.running.iter().any(|&it| Some(it) == group);
    all.iter().filter(|it| it.parent == own && !is_known(it.group)).count()
}

fn signal(group: Pid, signal: Signal) {
    // This fails only if nothing is left to end.
    process::kill_process_group(group, signal).ok();
}

fn children() -> Vec<Process> {
    let only_ask = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if process::waitid(WaitId::All, only_ask).is_err() {
        return Vec::new();
    }
    let own = Some(process::getpid());
    Process::all().into_iter().filter(|it| it.parent == own).collect()
}

impl Registry {
    /// Each that dies leaves us its own children.
    fn kill_orphans(&self) {
        let Some(inherited) = &self.inherited else { return };
        loop {
            let mut orphans = children();
            orphans.retain(|it| {
                !inherited.contains(&it.group) && process::kill_process(it.id, Signal::KILL).is_ok()
            });
            if orphans.is_empty() {
                return;
            }
            orphans.iter().for_each(|it| _ = process::waitpid(Some(it.id), WaitOptions::empty()));
        }
    }
}

/// A child and what it starts. All are killed when this is dropped.
pub struct Group {
    pub leader: Child,
    pub id: Pid,
}

impl Group {
    /// The child gets `if_orphaned` if we are killed with no chance to act.
    #[expect(unsafe_code, reason = "the signal must be asked for between `fork` and `exec`")]
    pub fn spawn(command: &mut Command, if_orphaned: Signal) -> io::Result<Group> {
        let prepare = move || Ok(process::set_parent_process_death_signal(Some(if_orphaned))?);
        // SAFETY: `prepare` only makes a system call. It takes no lock and allocates nothing.
        unsafe { command.process_group(0).pre_exec(prepare) };
        let mut registry = registry();
        let leader = command.spawn()?;
        let id = Pid::from_child(&leader);
        registry.running.push(id);
        Ok(Group { leader, id })
    }

    pub fn signal(&self, which: Signal) {
        signal(self.id, which);
    }

    /// Waits at most until `limit` for those of the group that are our children to end.
    pub fn linger(&mut self, limit: Instant) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
        while Instant::now() < limit {
            let is_led = matches!(self.leader.try_wait(), Ok(None));
            match (!is_led).then(|| process::waitid(WaitId::Pgid(Some(self.id)), options)) {
                None | Some(Ok(None)) => std::thread::sleep(POLL),
                Some(Ok(Some(_))) => {}
                Some(Err(_)) => return,
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut registry = registry();
        self.signal(Signal::KILL);
        // The leader may have left its group.
        self.leader.kill().and_then(|()| self.leader.wait()).ok();
        while process::waitid(WaitId::Pgid(Some(self.id)), WaitIdOptions::EXITED).is_ok() {}
        registry.running.retain(|&id| id != self.id);
        if registry.running.is_empty() {
            registry.kill_orphans();
        }
    }
}
