//! The oracles applied to files and to generated programs.

pub mod generator;
