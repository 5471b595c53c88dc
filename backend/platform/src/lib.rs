//! What machine code may expect of its surroundings, and what it owes them: the calling
//! conventions, the linker and dynamic loader, and the run-time libraries.
//!
//! [`loader::parse`] reads an object, [`Platform::of`] says what it is for, and [`loader::load`] links
//! it into plain [`memory`]. [`Contents`] holds its data to the module. The processor's [`abi`] then
//! says where the values of a call lie, and which registers must survive it, and [`unwind`] what an
//! exception does in each frame.
//!
//! Nothing here runs code, so an emulator and a prover can share it. It is written from the ABI
//! documents and takes nothing from the backend, so that a mistake there is not repeated here.

pub mod abi;
mod contents;
mod error;
pub mod library;
pub mod loader;
pub mod memory;
mod processor;
pub mod protector;
mod register;
pub mod runtime;
mod toolchain;
pub mod unwind;

pub use contents::Contents;
pub use error::{Defect, LoadError};
pub use processor::{Addressing, Arrangement, Platform, Processor};
pub use register::Register;
pub use toolchain::{Toolchain, is_darwin};
