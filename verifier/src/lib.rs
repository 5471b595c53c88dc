//! Proves the code generator's steps and rules with Z3.
