//! From a failing module to a minimal case, the step or stage to blame, and reports.
//!
//! [`Triage::examine`] finds the faults of a [`Subject`], and [`Triage::diagnose`] reduces and blames
//! one. A [`Batch`] does so for all, and [`program`] first finds the function in a program of
//! several modules. The same input, options and seed give the same files.

mod accepted;
mod batch;
mod bisect;
mod blame;
mod bug_report;
mod cause;
mod diagnose;
mod diagnosis;
mod divergence;
mod entry;
mod failure;
mod folder;
mod llc;
mod markdown;
mod minimize;
mod outside;
mod page;
pub mod program;
pub mod reduce;
pub mod replay;
mod shape;
mod snapshots;
mod subject;

pub use accepted::Accepted;
pub use batch::{Batch, Results};
pub use cause::Cause;
pub use diagnosis::Diagnosis;
pub use entry::{Blame, Entry, renamed};
pub use folder::{Claim, write_index};
pub use shape::Shape;
pub use subject::{Event, Subject, Triage};
