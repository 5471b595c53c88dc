//! What is known of a loaded object: where its symbols are, and which memory is its own.

use crate::{Addressing, Defect};
use lockstep_ir::interpreter::Placement;
use lockstep_ir::llvm::{FuncId, Global, Module, Symbol};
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
    /// The sections `.eh_frame`. Those of llc are loaded only if the module has a landing pad.
    pub(crate) unwind_tables: Vec<Range<u64>>,
    /// The code, with the linker's veneers.
    pub text: Range<u64>,
    /// The size in bytes.
    pub largest_function: u64,
    /// Where there is a `$gp`, the functions for which another library's may run, and leave its own.
    pub replaceable: FxHashSet<u64>,
    /// The module's definitions of routines that a code generator may call by itself.
    pub own_routines: Vec<(u64, FuncId)>,
    /// Where each of the file's sections starts, if it is loaded.
    pub(super) starts: Vec<Option<u64>>,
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
    /// A reserved register that must hold `global_pointer`, for code that the linker has put in.
    pub table_register: Option<u8>,
    /// The stubs that code only calls, through an entry that the dynamic loader fills on first use.
    pub lazily_bound: FxHashSet<u64>,
    /// The weak functions that another object may replace, and that no relocation names.
    pub(super) unnamed_weak: FxHashSet<u64>,
    /// The first in the symbols or the data, which spoils every function.
    pub defect: Option<Defect>,
    /// The first in the relocations of the function at each address.
    pub(super) function_defects: FxHashMap<u64, Defect>,
    /// A symbol that the object defines and the module does not, so that no function can pass.
    pub unexplained: Option<String>,
}

impl Image {
    /// A defect in the object as a whole, or in these functions, of which the
    /// first calls the rest.
    pub fn defect_in(&self, module: &Module, functions: &[FuncId]) -> Option<Defect> {
        let of_function = |&id: &FuncId| match self.placements[&Global::Function(id)] {
            Placement::At(entry) if id != functions[0] && self.unnamed_weak.contains(&entry) => {
                let subject = format!("the call to the weak @{}", module.functions[id].symbol.name);
                Some(Defect::new(subject, "one that a linker can redirect", "no relocation"))
            }
            Placement::At(entry) => self.function_defects.get(&entry).cloned(),
            Placement::Missing if matches!(module.functions[id].body, Some(Ok(_))) => {
                may_be_missing(&module.functions[id].symbol).err()
            }
            Placement::Missing | Placement::Hidden => None,
        };
        self.defect.clone().or_else(|| functions.iter().find_map(of_function))
    }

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

    pub fn section_start(&self, index: usize) -> Option<u64> {
        self.starts.get(index).copied().flatten()
    }

    /// How many bytes of its section there are from `address` on.
    pub(crate) fn rest_of_section(&self, address: u64) -> Option<u64> {
        self.section_at(address).map(|(range, _)| range.end - address)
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

/// Only if no other module can name it.
pub(crate) fn may_be_missing(symbol: &Symbol) -> Result<(), Defect> {
    let missing = || Defect::new(format!("@{}", symbol.name), "a definition", "none");
    symbol.is_internal().then_some(()).ok_or_else(missing)
}
