//! Whether a relocation may refer to its symbol in the way that it does.

use super::linkage::is_preemptible;
use super::sections::Loaded;
use lockstep_ir::llvm::Symbol;

/// How a relocation reaches its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It only advises the linker.
    Hint,
    /// A call or a jump, which the linker may send through code of its own.
    Branch,
    /// One that it may not, by a distance or by an address.
    NearBranch,
    AbsoluteBranch,
    /// By its distance from the place, or from `$gp`.
    Relative,
    /// Part of its address, in an instruction.
    Absolute,
    /// The low half of its address, which goes with the upper or with an entry of the offset table.
    Low,
    /// Its whole address, in data.
    Word,
    /// Through the offset table.
    Table,
    /// So too, and only to call it, so that the dynamic loader may bind it on the first call.
    LazyTable,
    ThreadLocal,
    /// At a distance from the start of this library's thread-local variables.
    LocalDynamic,
    /// At a distance from the thread pointer that only a program's own variables have.
    LocalExec,
}

pub struct Reference<'a> {
    pub reach: Reach,
    pub from: Loaded,
    /// What the module says of the symbol, if it names it.
    pub meant: Option<&'a Symbol>,
    pub is_thread_local: bool,
    pub is_position_independent: bool,
    /// Whether it must suit a shared library, and not only a program.
    pub is_library: bool,
    /// Whether the symbol is a number, which is the same wherever the object is loaded.
    pub is_number: bool,
    /// The model of access that the module states for a thread-local variable.
    pub model: Option<&'a str>,
}

impl Reference<'_> {
    /// What was expected, if a linker would refuse it or the program would go wrong.
    pub fn fault(&self) -> Option<&'static str> {
        let may_be_elsewhere = self.is_position_independent
            && self.from.is_code
            && self.meant.is_some_and(is_preemptible);
        match self.reach {
            Reach::Hint => None,
            Reach::ThreadLocal | Reach::LocalDynamic | Reach::LocalExec
                if !self.is_thread_local =>
            {
                Some("one for a symbol that threads share")
            }
            Reach::LocalExec if self.model == Some("localexec") => None,
            Reach::LocalDynamic if matches!(self.model, Some("localdynamic" | "localexec")) => None,
            Reach::LocalDynamic | Reach::LocalExec if may_be_elsewhere => {
                Some("one that reaches another library")
            }
            Reach::LocalExec if self.is_library => Some("one that a shared library may have"),
            Reach::ThreadLocal | Reach::LocalDynamic | Reach::LocalExec => None,
            _ if self.is_thread_local => Some("one for a thread-local variable"),
            Reach::Relative | Reach::Absolute | Reach::Low | Reach::NearBranch
                if may_be_elsewhere =>
            {
                Some("one that reaches another library")
            }
            Reach::Absolute | Reach::AbsoluteBranch
                if self.is_position_independent && !self.is_number =>
            {
                Some("one that is position-independent")
            }
            Reach::Word if self.is_position_independent && !self.from.is_relocatable => {
                Some("none in a section that the dynamic loader cannot write")
            }
            Reach::Branch
            | Reach::NearBranch
            | Reach::AbsoluteBranch
            | Reach::Low
            | Reach::Relative
            | Reach::Absolute
            | Reach::Word
            | Reach::Table
            | Reach::LazyTable => None,
        }
    }
}
