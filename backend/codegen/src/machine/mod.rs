//! From selected MIR to bytes: allocation, frames, branches and ELF.

pub(crate) mod emitter;
pub(crate) mod format;
pub(crate) mod frame;
pub(crate) mod word;
