//! The oracles applied to files and to generated programs.
