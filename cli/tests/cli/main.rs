//! The `lockstep` binary, used as its users use it.

mod abi;
mod as_written;
mod bad_input;
mod c_programs;
mod check;
mod comforts;
mod commands;
mod confirm;
mod corpus;
mod fuzz;
mod guides;
mod install;
mod limits;
mod llc;
mod llc_mir;
mod mutation;
mod nothing_lost;
mod passes;
mod prove;
mod reduce;
mod requests;
mod signatures;
mod stored;
mod support;
mod triage;
mod wrong_rules;
