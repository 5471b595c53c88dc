//! What a run of llc that did not succeed says of where it was, and whether that is a fault.

use super::Outcome;
use crate::{Finding, FindingKind};
use lockstep_ir::mir::Isa;

impl Outcome {
    /// What llc complains of, without the place.
    pub(crate) fn error(&self) -> String {
        let message = self.to_string();
        message.rsplit("error: ").next().unwrap_or(&message).into()
    }

    /// Whether llc gave up on purpose, and not because its verifier objected.
    pub(crate) fn is_fatal_error(&self) -> bool {
        self.stderr().contains("LLVM ERROR: ") && self.bad_code().is_none()
    }

    fn bad_code(&self) -> Option<&str> {
        let line = self.stderr().lines().find_map(|it| it.strip_prefix("*** Bad machine code: "));
        line.map(|why| why.trim_end_matches(" ***"))
    }

    /// The innermost pass of llc's stack dump, and its function if it has one.
    pub(crate) fn place(&self) -> Option<(&str, Option<&str>)> {
        let line = self.stderr().lines().rev().find_map(|it| it.split_once("Running pass '"))?.1;
        let (pass, unit) = line.split_once("' on ")?;
        let function = unit.strip_prefix("function '@").and_then(|it| it.strip_suffix('\''));
        Some((pass, function.map(|name| name.trim_matches('"'))))
    }

    /// `None` if llc has only declined its input, or reported an error in it.
    pub(crate) fn finding(&self, function: &str, target: &Isa) -> Option<Finding> {
        let (kind, message) = match (self, self.bad_code()) {
            (Outcome::Done { .. } | Outcome::Declined { .. }, _) => return None,
            (Outcome::Rejected { stderr, .. }, _) if !stderr.contains("LLVM ERROR: ") => {
                return None;
            }
            // A pass that never ends may use up either first.
            (Outcome::Stopped { .. }, _) => {
                (FindingKind::Hang, format!("llc does not finish\n{self}"))
            }
            (_, Some(why)) => (FindingKind::InvalidMir, why.to_owned()),
            (_, None) => (FindingKind::Crash, without_addresses(&self.to_string())),
        };
        let pass = self.place().map(|(pass, _)| pass.to_lowercase());
        Some(Finding { pass, ..Finding::on(kind, function, target, &message) })
    }
}

/// A release build names SelectionDAG's nodes by their addresses, which differ from run to run.
fn without_addresses(message: &str) -> String {
    let is_address = |word: &str| word.starts_with("0x") && word.len() > 12;
    Vec::from_iter(message.split(' ').filter(|word| !is_address(word))).join(" ")
}
