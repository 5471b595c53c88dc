//! The user's lists of faults that are known, and so do not fail a command.

use crate::cause::Cause;
use crate::entry::Entry;
use lockstep_codegen::Target;
use lockstep_driver::{Finding, InputError, read_text};
use lockstep_ir::Diagnostic;
use lockstep_ir::llvm::Module;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The faults that the user knows of, and does not want to fail on.
#[derive(Default)]
pub struct Accepted {
    causes: Vec<Cause>,
    /// As [`Finding::id`] gives them.
    ids: BTreeSet<String>,
}

impl Accepted {
    /// Each line is a cause, a finding's id, empty, or a comment that starts with `#`.
    pub fn read(paths: &[PathBuf]) -> Result<Accepted, InputError> {
        let mut accepted = Accepted::default();
        for path in paths {
            let (name, text) = read_text(path)?;
            for line in
                text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'))
            {
                let start = line.as_ptr().addr() - text.as_ptr().addr();
                let located = |why| {
                    InputError::at(&name, &text, &Diagnostic::new(start..start + line.len(), why))
                };
                if line.starts_with("at ") {
                    accepted.ids.insert(line.into());
                } else {
                    accepted.causes.push(line.parse().map_err(located)?);
                }
            }
        }
        Ok(accepted)
    }

    pub fn has(&self, entry: &Entry) -> bool {
        entry.cause.as_ref().is_some_and(|cause| self.covers(cause))
    }

    /// For a finding that has not been triaged. A cause can cover one only if it names its pass,
    /// and the operations are then those of its function in `module`.
    pub fn has_finding(&self, finding: &Finding, module: Option<&Module>) -> bool {
        let cause = || {
            let target = Target::requested(&finding.target).filter(|_| finding.pass.is_some())?;
            let function = module
                .and_then(|it| Some(it.functions[it.function_named(&finding.function)?].clone()));
            let alone = Module { functions: function.into_iter().collect(), ..Module::default() };
            Some(Cause::of(finding, target, &alone))
        };
        self.ids.contains(&finding.id())
            || !self.causes.is_empty() && cause().is_some_and(|it| self.covers(&it))
    }

    fn covers(&self, cause: &Cause) -> bool {
        self.causes.iter().any(|it| it.covers(cause))
    }
}
