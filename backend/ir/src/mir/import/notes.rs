//! What llc's text says that an instruction of ours cannot.

use crate::llvm;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// Of a call, a trap or a return. A proof needs the same note on both sides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventNote {
    pub kind: EventKind,
    /// The physical registers of its values.
    pub places: String,
    /// The rest that llc reads: the opcode, the register mask, the call frame and the like.
    pub convention: String,
    /// A callee that is named: `@f`, or `&f` if a pass has called it as a library routine.
    pub callee: Option<Arc<str>>,
    /// The offsets from the stack pointer at which a call's frame may hold arguments.
    pub stack_arguments: Range<u64>,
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

#[derive(Clone, Debug, Default)]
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
        let all = [(may_call, "call in place of G_MEMCPY_INLINE"), (may_be_tail, "tail call")];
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
    /// The argument registers that it reads and does not list as live.
    pub(super) undeclared: BTreeSet<String>,
    /// If an access refers to the file's IR: the text of that, and this function in it.
    pub(super) ir: Option<(Arc<str>, Option<llvm::Function>)>,
}

impl Setting {
    /// Names a change since `old` that may make llc compile the same instructions in another way.
    pub fn change_since(&self, old: &Setting) -> Option<String> {
        let Setting { kept, undeclared, ir } = self;
        let mut keys = kept.keys().chain(old.kept.keys());
        if let Some((key, _)) = keys.find(|key| kept.get(key) != old.kept.get(key)) {
            return Some(format!("a change of `{key}`"));
        }
        if !undeclared.is_subset(&old.undeclared) {
            return Some("an argument register that is missing from `liveins`".into());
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
        (!is_same).then(|| "a change of the IR that memory accesses refer to".into())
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
