//! What is known of a loaded object: where its symbols are, and which memory is its own.

use crate::processor::Addressing;
use crate::{Mismatch, Unmodelled};
use lockstep_ir::interpreter::Placement;
use lockstep_ir::llvm::Global;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A function that the object does not define.
pub struct Stub {
    pub address: u64,
    pub name: String,
}

/// A section that lists constructors or destructors.
pub struct Array {
    pub name: String,
    pub addresses: Range<u64>,
    /// The name of its comdat.
    pub group: Option<String>,
}

#[derive(Default)]
pub struct Image {
    pub placements: FxHashMap<Global, Placement>,
    /// For each of the module's aliases, where the object has it.
    pub aliases: Vec<Option<u64>>,
    pub arrays: Vec<Array>,
    /// By address.
    pub(super) stubs: Vec<Stub>,
    /// The functions that the object defines.
    pub(super) functions: Vec<(u64, String)>,
    /// The sections and the offset table by address, and whether code may write to them.
    pub(super) sections: Vec<(Range<u64>, bool)>,
    /// Whether some variable has no symbol, so that we cannot tell its bytes from padding.
    pub has_hidden_variables: bool,
    pub(super) has_hidden_mutable_variables: bool,
    /// Whether the module has the stack protector's canary, or defines the function that it calls.
    pub has_own_protector: bool,
    pub addressing: Addressing,
    pub global_pointer: u64,
    /// The stubs that code only calls, through an entry that the dynamic loader fills on first use.
    pub lazily_bound: FxHashSet<u64>,
    /// The weak functions that another object may replace, and that no relocation names.
    pub unnamed_weak: FxHashSet<u64>,
    /// A fault in the symbols or the data, which spoils every run.
    pub fault: Option<Mismatch>,
    /// A fault in the relocations of the function at each address.
    pub function_faults: FxHashMap<u64, Mismatch>,
    /// What keeps any run from passing.
    pub gap: Option<Unmodelled>,
}

impl Image {
    pub fn stub_at(&self, address: u64) -> Option<&Stub> {
        self.stubs
            .binary_search_by_key(&address, |stub| stub.address)
            .ok()
            .map(|at| &self.stubs[at])
    }

    /// Whether code may access a byte that is in no known variable: jump tables, constant pools
    /// and private variables have no symbols.
    pub fn allows_unnamed(&self, address: u64, writes: bool) -> bool {
        match self.section_at(address) {
            Some((_, true)) => self.has_hidden_mutable_variables,
            section => section.is_some() && !writes,
        }
    }

    /// Whether the addresses are all in one section that code may only read.
    pub fn is_constant(&self, addresses: Range<u64>) -> bool {
        self.section_at(addresses.start)
            .is_some_and(|(range, writable)| !writable && addresses.end <= range.end)
    }

    fn section_at(&self, address: u64) -> Option<&(Range<u64>, bool)> {
        let after = self.sections.partition_point(|(range, _)| range.start <= address);
        self.sections[..after].last().filter(|(range, _)| range.contains(&address))
    }

    /// The last function that starts at or before `address`.
    pub fn function_at(&self, address: u64) -> Option<&(u64, String)> {
        let before = self.functions.iter().filter(|(start, _)| *start <= address);
        before.max_by_key(|(start, _)| start)
    }

    /// An address in code, for a report.
    pub fn describe_code(&self, address: u64) -> String {
        let in_object = self.section_at(address).is_some();
        match (self.stub_at(address), self.function_at(address)) {
            (Some(stub), _) => format!("@{}", stub.name),
            (_, Some((start, name))) if in_object => format!("@{name}+{:#x}", address - start),
            _ => format!("{address:#x}"),
        }
    }
}
