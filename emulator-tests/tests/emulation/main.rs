//! The emulator against objects that LLVM made: it must agree with right code, and catch wrong code.

mod agreement;
mod conventions;
mod faults;
mod instructions;
mod linking;
mod machine;
mod operations;
mod support;
