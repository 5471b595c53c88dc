//! The user's lists of causes that are known, and so do not fail a command.

use crate::cause::Cause;
use crate::entry::Entry;
use lockstep_driver::{InputError, read_text};
use lockstep_ir::Diagnostic;
use std::path::PathBuf;

/// The causes that the user knows of, and does not want to fail on.
#[derive(Default)]
pub struct Accepted(Vec<Cause>);

impl Accepted {
    /// Each line is a cause, empty, or a comment that starts with `#`.
    pub fn read(paths: &[PathBuf]) -> Result<Accepted, InputError> {
        let mut causes = Vec::new();
        for path in paths {
            let (name, text) = read_text(path)?;
            for line in
                text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'))
            {
                let start = line.as_ptr().addr() - text.as_ptr().addr();
                let located = |why| {
                    InputError::at(&name, &text, &Diagnostic::new(start..start + line.len(), why))
                };
                causes.push(line.parse().map_err(located)?);
            }
        }
        Ok(Accepted(causes))
    }

    pub fn has(&self, entry: &Entry) -> bool {
        entry.cause.as_ref().is_some_and(|cause| self.0.iter().any(|it| it.covers(cause)))
    }
}
