//! What bars a verdict without being a fault, where a condition holds.
//!
//! | | Bars a proof | Bars a refutation |
//! |---|---|---|
//! | A *doubt*: the run leaves the model | Yes | Yes |
//! | A *proviso*: the new side may promise too much | Yes | No |
//! | *Slack*: the model allows more than can happen | No | Yes |

use super::compare::Subject;
use super::trace::{Cause, Gap, Hazard};
use super::{Run, World};
use crate::term::Term;
use std::borrow::Cow;

impl Run<'_> {
    pub fn doubt_if(&self, condition: Term, reason: &'static str) {
        self.hazard(condition, || Cause::Gap(Gap::Doubt(reason.into())));
    }

    /// The run goes on.
    pub fn proviso_if(&self, condition: Term, reason: impl Into<Cow<'static, str>>) {
        let (at, cause) = (self.moment(), Cause::Gap(Gap::Proviso(reason.into())));
        if condition != Term::FALSE && at.when != Term::FALSE {
            self.trace.borrow_mut().hazards.push(Hazard { at, condition, cause });
        }
    }

    pub fn loosen(&self, condition: Term, reason: impl Into<Cow<'static, str>>) {
        self.world.loosen(self.terms.and(self.path().when, condition), reason);
    }
}

impl World<'_> {
    /// Slack on every path.
    pub fn loosen(&self, condition: Term, reason: impl Into<Cow<'static, str>>) {
        self.slack
            .borrow_mut()
            .extend((condition != Term::FALSE).then(|| (condition, reason.into())));
    }
}

impl Gap {
    pub(super) fn is_proviso(&self) -> bool {
        matches!(self, Gap::Proviso(_))
    }
}

impl Subject {
    /// On either side.
    pub fn gap(&self) -> Option<&Gap> {
        match self {
            Subject::OldGap(gap) | Subject::Hazard(Cause::Gap(gap)) => Some(gap),
            _ => None,
        }
    }
}
