//! The parts of a report on an llc that only LLVM's tracker needs.

/// What LLVM's tracker asks for, beyond the finding.
pub(crate) struct BugReport {
    pub version: String,
    pub command: String,
    /// As this version of llc reads it.
    pub module: String,
    pub before: String,
    pub after: String,
    pub assembly: String,
}

impl BugReport {
    /// The listings that it has, each with its title and language.
    pub fn listings(&self) -> impl Iterator<Item = (&'static str, &'static str, &str)> {
        let all = [
            ("Before the pass", "text", &*self.before),
            ("After the pass", "text", &self.after),
            ("Assembly", "asm", &self.assembly),
        ];
        all.into_iter().filter(|(.., text)| !text.is_empty())
    }
}
