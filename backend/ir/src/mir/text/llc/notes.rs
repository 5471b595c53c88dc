//! What llc's text says that an instruction of ours cannot.

use crate::mir::{Access, Gap, Register};
use crate::{Bits, llvm};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// Of a call, a trap or a return. A proof needs the same note on both sides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventNote {
    pub kind: EventKind,
    pub places: Places,
    pub convention: Convention,
    /// A callee that is named: `@f`, or `&f` if a pass has called it as a library routine.
    pub callee: Option<Arc<str>>,
    /// The offsets from the stack pointer at which a call's frame may hold arguments.
    pub stack_arguments: Range<u64>,
}

/// Where the values of an event are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Places {
    #[default]
    None,
    /// The physical registers that it passes values in, and those that a call gives results in.
    Registers { given: Vec<String>, taken: Vec<String> },
    /// What a call of an unknown function stands for, with the widths of its values.
    Opaque { what: Opaque, given: Vec<u32>, taken: Vec<u32> },
}

impl Places {
    /// A name for each value that the event passes.
    pub fn given(&self) -> Vec<&str> {
        match self {
            Places::None => Vec::new(),
            Places::Registers { given, .. } => given.iter().map(|it| &**it).collect(),
            Places::Opaque { given, .. } => vec!["an operand"; given.len()],
        }
    }
}

/// The operands of `ADJCALLSTACKDOWN` or `ADJCALLSTACKUP`.
pub type FrameAmounts = [u32; 2];

/// Something that a pass must keep, and whose meaning is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    /// An atomic access, a fence or `G_VASTART`, with all that its line says but the registers.
    Instruction {
        opcode: String,
        numbers: Vec<Bits>,
        accesses: Vec<DescribedAccess>,
    },
    /// In the call frame that is open, if one is.
    ReadStackPointer(Option<FrameAmounts>),
    WriteStackPointer(Option<FrameAmounts>),
    /// A copy to this physical register that nothing passes on.
    Write(String),
    /// The start and the end of a call frame that has no call.
    EmptyFrame(FrameAmounts, FrameAmounts),
    Lifetime,
}

/// What llc reads of an event besides its values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    None,
    /// With the kind of check that failed.
    Trap(Option<u32>),
    /// With the registers that it uses besides the results.
    Return(Vec<String>),
    /// The end of a function that has no return.
    OpenEnd,
    Call {
        opcode: String,
        /// The registers that it uses besides its values, and those that it defines.
        linkage: [Vec<String>; 2],
        /// The words of its register mask.
        preserved: Vec<String>,
        /// For a tail call, how far it moves the stack pointer.
        tail: Option<u64>,
        frame: Option<FrameAmounts>,
        /// Only the last call in a frame has it.
        frame_end: Option<FrameAmounts>,
    },
}

/// All that a memory operand says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DescribedAccess {
    /// Whether it loads, and whether it stores.
    pub(super) kind: (bool, bool),
    pub(super) atomicity: Vec<String>,
    /// Absent if the size is unknown.
    pub(super) width: Option<u32>,
    pub(super) access: Access,
    /// An offset, and the alignment that the address less that offset has.
    pub(super) base: Option<(i64, u32)>,
    pub(super) range: Option<Promise>,
    pub(super) note: AccessNote,
}

/// What an instruction with [`crate::mir::Opcode::Foreign`] computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// What this word of machine code does, with a register for each operand and each result. The
    /// program counter stands for whether it branches.
    Word { word: u32, operands: Vec<Register>, results: Vec<Register> },
    /// An unknown function of the mathematical library.
    Function(&'static str),
}

/// Something that a function may take in several forms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Viewed {
    Register { is_float: bool, number: u32 },
    Symbol(Arc<str>),
}

pub(super) fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&it| it.into()).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EventKind {
    #[default]
    Visible,
    /// It has no results and may have no effect, so only a proof looks at it.
    Marker,
    /// The start or end of the life of the stack object with this number.
    Lifetime { slot: u32, starts: bool },
}

/// Something that later passes take to be true: its name, and what its metadata holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Promise {
    pub name: Arc<str>,
    pub content: Arc<str>,
}

impl Promise {
    pub const TAIL_CALL: &str = "tail call";
    pub const INVARIANT: &str = "invariant";
    /// That an access lies in the object or IR value which the content names.
    pub const POINTEE: &str = "from/into";

    pub(super) fn plain(name: &str) -> Promise {
        Promise { name: name.into(), content: Arc::default() }
    }

    /// Whether it says which accesses this one cannot overlap.
    pub fn is_about_aliasing(&self) -> bool {
        self.name.starts_with('!')
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessNote {
    /// They hold for each byte. The new code may make only those that the old code makes.
    pub promises: Vec<Promise>,
    /// The address is that of this object or IR value, plus this offset.
    pub pointee: Option<(Arc<str>, i64)>,
    /// What a memory intrinsic may become, such as a tail call. The new code may not gain one.
    pub licences: Vec<Promise>,
    /// Whether it is a later lane of the access before it.
    pub continues: bool,
    /// How many of the target's instructions the whole access takes: by default, and if each must be
    /// aligned.
    pub pieces: [u32; 2],
    /// Whether an operand depends on a `G_IMPLICIT_DEF` that nothing has frozen.
    pub varies: bool,
}

impl AccessNote {
    /// For the destination of a memory intrinsic.
    pub(super) fn licensed(may_call: bool, may_be_tail: bool) -> AccessNote {
        let all =
            [(may_call, "call in place of G_MEMCPY_INLINE"), (may_be_tail, Promise::TAIL_CALL)];
        let licences = all.iter().filter(|it| it.0).map(|it| Promise::plain(it.1)).collect();
        AccessNote { licences, ..AccessNote::default() }
    }
}

/// Flags and metadata on a value that have no meaning in `function`. Each depends only on the opcode,
/// the operands and the value, so it holds in the new code if the old has it on the same ones.
#[derive(Clone, Debug)]
pub struct ValueNote {
    pub opcode: Arc<str>,
    pub operands: Vec<crate::mir::Reg>,
    /// The value is poison if one of these is broken.
    pub promises: Vec<Promise>,
    /// These let the value be another one, as `nsz` and `reassoc` do.
    pub licences: BTreeSet<Arc<str>>,
}

/// Each use of `G_IMPLICIT_DEF` is a definition of its own in `function`. Past these, uses may still
/// differ, so a proof must also hold if they are poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unstable {
    /// Its one use leads to a phi.
    OnEdge,
    /// A lane that a vector does not have.
    OutOfRange,
}

/// What surrounds the instructions.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// The keys that a pass must leave alone: by name and owner, each value but the default.
    pub(super) kept: BTreeMap<(String, String), String>,
    /// The accesses of each `LOAD_STACK_GUARD`, which say where llc is to find the guard.
    pub(super) guards: FxHashSet<Vec<DescribedAccess>>,
    /// The argument registers that it reads and does not list as live.
    pub(super) undeclared: BTreeSet<String>,
    /// If an access refers to the file's IR: the text of that, and this function in it.
    pub(super) ir: Option<(Arc<str>, Option<llvm::Function>)>,
}

impl Setting {
    /// Names a change since `old` that may make llc compile the same instructions in another way.
    pub fn change_since(&self, old: &Setting) -> Option<Gap> {
        let Setting { kept, guards, undeclared, ir } = self;
        let mut keys = kept.keys().chain(old.kept.keys());
        if let Some((key, _)) = keys.find(|key| kept.get(key) != old.kept.get(key)) {
            return Some(Gap::Change(key.clone()));
        }
        if *guards != old.guards {
            return Some(Gap::Change("LOAD_STACK_GUARD".into()));
        }
        if !undeclared.is_subset(&old.undeclared) {
            return Some(Gap::MissingLiveIn);
        }
        let ((text, function), (old_text, old_function)) = ir.as_ref().zip(old.ir.as_ref())?;
        let is_same = |(new, old): (&llvm::Function, &llvm::Function)| {
            matches!(new.body, Some(Ok(_)))
                && new.body == old.body
                && new.signature.params.iter().map(outline).eq(old
                    .signature
                    .params
                    .iter()
                    .map(outline))
        };
        let is_same =
            text == old_text || function.as_ref().zip(old_function.as_ref()).is_some_and(is_same);
        (!is_same).then_some(Gap::ChangeOfIr)
    }
}

/// A parameter, but for `nocapture`, which llc prints in another way and which is about the caller.
fn outline(param: &llvm::Param) -> (llvm::Param, Vec<&llvm::Marker>) {
    let markers = param.attributes.markers.iter();
    let markers = markers.filter(|it| !matches!(&*it.name, "nocapture" | "captures"));
    let mut bare = param.clone();
    bare.attributes.markers = llvm::Markers::default();
    (bare, markers.collect())
}
