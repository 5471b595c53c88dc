//! Runs ELF objects in Unicorn against the IR interpreter.
