//! What can be learnt of a function without changing it.

mod loops;
pub mod transfer;

pub(crate) use loops::Loops;
