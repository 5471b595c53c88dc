//! Tells llc's faults apart, though llc says nothing of why it went wrong.
//!
//! A [`Cause`] is what triage concluded, in a form that holds from one campaign to the next, so a
//! user can list the ones that are [`crate::Accepted`].

use crate::shape::Shape;
use lockstep_codegen::Target;
use lockstep_driver::{Finding, FindingKind};
use lockstep_ir::llvm::Module;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// Its text is one line, such as `miscompile on aarch64 in legalizer: fshr fshr.odd`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cause {
    /// The kind, the family of targets, the pass, and the rule if it is known.
    place: String,
    /// With no rule: the words of llc's message, or else the operations of the reduced case.
    traits: BTreeSet<String>,
}

impl Cause {
    /// `finding` has been blamed, and `module` reduced.
    pub(crate) fn of(finding: &Finding, target: &Target, module: &Module) -> Cause {
        let pass = finding.pass.as_deref().unwrap_or("llc");
        let place = format!("{} on {} in {pass}", finding.kind, target.family());
        if let Some(rule) = &finding.rule {
            return Cause { place: format!("{place} rule {rule}"), traits: BTreeSet::new() };
        }
        let has_message = matches!(finding.kind, FindingKind::Crash | FindingKind::InvalidMir)
            && !finding.summary.starts_with("it ended with");
        let traits = if has_message {
            let words = finding.summary.split(|it: char| !it.is_alphanumeric() && it != '_');
            let is_plain = |word: &&str| word.len() > 2 && !word.contains(char::is_numeric);
            words.filter(is_plain).map(str::to_owned).collect()
        } else {
            Shape::operations(module).collect()
        };
        Cause { place: place.replace(": ", " "), traits }
    }

    /// A case that needs more than this one, in the same place, is taken for the same fault.
    pub fn covers(&self, other: &Cause) -> bool {
        self.place == other.place && self.traits.is_subset(&other.traits)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, if self.traits.is_empty() { "" } else { ":" })?;
        self.traits.iter().try_for_each(|word| write!(f, " {word}"))
    }
}

impl FromStr for Cause {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Cause, Self::Err> {
        let (place, traits) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
        let words = Vec::from_iter(place.split_whitespace());
        let [kind, "on", family, "in", _, ..] = words[..] else {
            return Err("expected a cause, as in `miscompile on aarch64 in legalizer: fshr`");
        };
        serde_json::from_value::<FindingKind>(kind.into())
            .map_err(|_| "no finding is of this kind")?;
        if Target::all().iter().all(|target| target.family() != family) {
            return Err("the target must be aarch64 or mips");
        }
        Ok(Cause {
            place: words.join(" "),
            traits: traits.split_whitespace().map(str::to_owned).collect(),
        })
    }
}

impl TryFrom<String> for Cause {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Cause, Self::Error> {
        line.parse()
    }
}

impl From<Cause> for String {
    fn from(cause: Cause) -> String {
        cause.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn a_cause_covers_those_that_need_more_in_its_place() {
        let cause = |line: &str| line.parse::<Cause>().unwrap();
        let line = "miscompile on aarch64 in legalizer: fshr fshr.odd";
        assert_eq!(cause(line).to_string(), line);
        assert!(cause("miscompile on aarch64 in legalizer: fshr").covers(&cause(line)));
        assert!(!cause(line).covers(&cause("miscompile on aarch64 in legalizer: fshr")));
        assert!(!cause("crash on aarch64 in legalizer").covers(&cause(line)));
        assert!("miscompile on x86 in legalizer".parse::<Cause>().is_err());
    }
}
