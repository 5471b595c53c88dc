//! `"target-cpu"`, `"target-features"` and the system in the triple, against what a target knows.

use super::Requests;
use lockstep_ir::Unsupported;
use rustc_hash::FxHashSet;
use std::sync::OnceLock;

/// The first API level whose dynamic linker has thread-local storage.
const ANDROID_WITH_ELF_TLS: u32 = 29;

/// Each list is of names with spaces between. What is in none is refused.
pub(crate) struct Features {
    /// The processors that run all of our code.
    pub processors: &'static str,
    /// What may be on or off: it only permits instructions that we do not use, or tunes a choice
    /// among right ones, or asks for what we always do.
    pub optional: &'static str,
    /// What our code uses, so that it may only be on.
    pub needed: &'static str,
    /// What our code does not keep to, so that it may only be off.
    pub lacking: &'static str,
    /// The processors and features that have less than we use. Each is harmless beside one that is
    /// both a processor and a feature of ours, since features add up.
    pub older: &'static str,
    /// Notes a feature that we honour as on or off, and says whether it is one.
    pub honour: fn(&mut Requests, &str, bool) -> bool,
    /// The value of `"target-abi"` that names our convention.
    pub abi: &'static str,
    pub has_branch_protection: bool,
    /// The general registers that Android keeps for itself.
    pub kept_by_android: u32,
    /// [`Features::optional`] and [`Features::processors`], for every function to look names up in.
    pub sets: OnceLock<[FxHashSet<&'static str>; 2]>,
}

fn has(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == name)
}

impl Features {
    pub(super) fn apply(
        &self,
        requests: &mut Requests,
        processor: &str,
        features: &str,
    ) -> Result<(), Unsupported> {
        let [optional, processors] = self.sets.get_or_init(|| {
            [self.optional, self.processors].map(|list| list.split_ascii_whitespace().collect())
        });
        let entries = || features.split(',').filter(|entry| !entry.is_empty());
        let is_ours = |name| name != "generic" && processors.contains(name);
        let is_outdone = |name| {
            let mut added = entries().filter_map(|entry| entry.strip_prefix('+'));
            has(self.older, name) && (is_ours(processor) || added.any(is_ours))
        };
        if !(processor.is_empty() || processors.contains(processor) || is_outdone(processor)) {
            return Err(Unsupported::new(format!("the processor {processor:?}")));
        }
        // Of the entries for one feature, the last counts.
        let mut decided = Vec::new();
        for entry in entries().rev() {
            let (is_on, name) = match entry.split_at_checked(1) {
                Some(("+", name)) => (true, name),
                Some(("-", name)) => (false, name),
                _ => (true, ""),
            };
            if optional.contains(name) || decided.contains(&name) {
                continue;
            }
            decided.push(name);
            let is_met = has(if is_on { self.needed } else { self.lacking }, name)
                || (self.honour)(requests, name, is_on)
                || is_on && is_outdone(name);
            if !is_met {
                return Err(Unsupported::new(format!("the target feature {entry:?}")));
            }
        }
        Ok(())
    }

    /// Other systems have rules of their own for registers, the guard or thread-local storage.
    pub(crate) fn apply_system(
        &self,
        requests: &mut Requests,
        triple: &str,
    ) -> Result<(), Unsupported> {
        const KNOWN: &str = "unknown pc none elf linux freebsd netbsd gnu musl uclibc";
        let is_linux = triple.split('-').nth(2) == Some("linux");
        // Before `linux` stands a vendor, whose name changes nothing.
        for part in triple.split('-').skip(1 + usize::from(is_linux)) {
            let name = part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            match name {
                "android" => {
                    let level = part[name.len()..].split('.').next().and_then(|it| it.parse().ok());
                    requests.reserved |= self.kept_by_android;
                    requests.emulates_thread_locals = level < Some(ANDROID_WITH_ELF_TLS);
                }
                name if name.is_empty() || has(KNOWN, name) => {}
                _ => return Err(Unsupported::new(format!("the system {part:?} of the triple"))),
            }
        }
        Ok(())
    }
}
