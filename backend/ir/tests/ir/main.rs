//! The tests of `lockstep-ir` that go through its public interface.

mod built;
mod dominators;
mod folding;
mod interpreter;
mod invalid;
mod mutation;
mod numbers;
mod support;
mod toy;
mod valid;
