//! Machine code against outside oracles. The emulator must agree with LLVM's code and catch wrong
//! code; our instruction tables, objects and assembly must agree with Unicorn, LLVM's tools and qemu.

mod agreement;
mod assembly;
mod conventions;
mod edits;
mod faults;
mod instructions;
mod linking;
mod machine;
mod operations;
mod support;
