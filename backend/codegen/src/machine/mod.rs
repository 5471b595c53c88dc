//! From selected MIR to bytes: allocation, frames, branches and ELF.
