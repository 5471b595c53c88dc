//! Where things are: symbols, and the arguments and results of calls.

use crate::llvm::{Extension, Symbol};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SymbolRef {
    pub name: Arc<str>,
    pub offset: i64,
    pub reach: Reach,
}

/// How far away a symbol may be, which decides how its address is formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// A local symbol of this object.
    Internal,
    /// A global symbol in the same executable or shared library.
    Near,
    /// Anywhere: it goes through the global offset table.
    Far,
    /// Each thread has its own. The address is the running thread's.
    ThreadLocal,
}

impl Reach {
    pub fn of(symbol: &Symbol) -> Reach {
        match (symbol.is_internal(), symbol.is_near()) {
            _ if symbol.thread_local => Reach::ThreadLocal,
            (true, _) => Reach::Internal,
            (false, true) => Reach::Near,
            (false, false) => Reach::Far,
        }
    }
}

/// What the calling convention must know of a value besides its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Passing {
    pub extension: Extension,
    /// The address for a result in memory.
    pub sret: bool,
    /// On the first value of an array whose values all have one type: how many there are.
    pub block: u32,
    /// On a `byval` pointer or the first value of a returned aggregate: the alignment of the object.
    /// On the first value of an aggregate argument: its own, unless `alignstack` gives another.
    pub align: u32,
    /// On a result: its offset in the aggregate, for when the whole is returned in memory.
    pub offset: u32,
    /// Big-endian o32 puts such a value at the top of its register.
    pub inreg: bool,
    /// On every argument of a variadic function, the fixed ones too.
    pub variadic: bool,
    /// On a pointer: the size of the object that is passed in its stead, if one is.
    pub byval: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// A general register, by its number in the encoding.
    Register(u8),
    /// This many bytes above the stack pointer at the call. The value's own width is stored there.
    Stack(u32),
    /// A float or vector register, by its number in the encoding.
    FloatRegister(u8),
    /// For an argument of a call that is a pointer: this many bytes are copied from where it points
    /// to this offset above the stack pointer.
    Copied { offset: u32, bytes: u32 },
}
