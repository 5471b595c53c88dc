//! The tests of `lockstep-ir` that go through its public interface.

mod built;
mod dominators;
mod invalid;
mod mutation;
mod support;
mod toy;
mod valid;
