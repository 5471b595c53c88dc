//! A module's symbols: functions, variables, their attributes, and constants.

use super::{Body, DataLayout, InstKind, Markers, Type};
use crate::{Bits, Flags, Unsupported};
use cranelift_entity::{PrimaryMap, entity_impl};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(u32);
entity_impl!(VarId, "variable");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Global {
    Function(FuncId),
    Variable(VarId),
}

/// Intrinsics are instructions here, so their declarations are not among the functions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub triple: Option<String>,
    pub data_layout: Option<String>,
    pub variables: PrimaryMap<VarId, Variable>,
    pub functions: PrimaryMap<FuncId, Function>,
    pub aliases: Vec<Alias>,
    /// What runs before `main`, and after it.
    pub constructors: Vec<Structor>,
    pub destructors: Vec<Structor>,
    /// Its flags and named metadata.
    pub markers: Markers,
    /// What the module needs outside any one symbol, such as module-level assembly.
    pub unsupported: Vec<Unsupported>,
}

/// Another symbol for a place in a definition. A use of it is read as a use of that place; if it is
/// weak, and so may be replaced, as a use of a declaration with its name.
#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub symbol: Symbol,
    /// The type of what it names; `None` for a function.
    pub ty: Option<Type>,
    pub target: Constant,
}

impl Alias {
    /// The symbol that it points into, if its target is that, or that with constant indices.
    pub fn base(&self) -> Option<Global> {
        let operands = match &self.target {
            Constant::Expr(address) if matches!(address.kind, InstKind::GetElementPtr(_)) => {
                &address.operands[..]
            }
            other => std::slice::from_ref(other),
        };
        let [Constant::Global(base), indices @ ..] = operands else { return None };
        indices.iter().all(|index| matches!(index, Constant::Int(_))).then_some(*base)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structor {
    /// 65,535 is the default.
    pub priority: u32,
    pub function: FuncId,
    /// The entry goes with this symbol's comdat, and is left out if the module does not define it.
    pub key: Option<Global>,
}

impl Module {
    /// The feature of a module whose symbols could not all keep their names.
    pub const UNFAITHFUL_NAMES: &str =
        "symbol names that are not UTF-8, or that differ only by \\01";

    pub fn symbol(&self, global: Global) -> &Symbol {
        match global {
            Global::Function(id) => &self.functions[id].symbol,
            Global::Variable(id) => &self.variables[id].symbol,
        }
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, function)| &*function.symbol.name == name).map(|(id, _)| id)
    }

    /// The functions that the text defines, supported or not.
    pub fn definitions(&self) -> impl Iterator<Item = FuncId> + '_ {
        self.functions.iter().filter(|(_, function)| function.body.is_some()).map(|(id, _)| id)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbol {
    pub name: Arc<str>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub thread_local: bool,
    /// The name of its group, of which the linker keeps one copy.
    pub comdat: Option<Arc<str>>,
    pub section: Option<String>,
    pub align: Option<u64>,
    /// Its other properties and its metadata, and for a variable its attributes.
    pub markers: Markers,
}

impl Symbol {
    pub fn new(name: &str, linkage: Linkage) -> Symbol {
        Symbol { name: name.into(), linkage, ..Symbol::default() }
    }

    /// Whether no other object can refer to it.
    pub fn is_internal(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }

    /// Whether it is weak and not ODR, so that the definition which a linker picks may differ.
    pub fn is_weak_non_odr(&self) -> bool {
        self.linkage == Linkage::Weak
            && !["weak_odr", "linkonce_odr"].iter().any(|it| self.markers.has(it))
    }

    /// Whether its address is at a fixed distance from our code after linking.
    pub fn is_near(&self) -> bool {
        self.linkage != Linkage::ExternWeak
            && (self.is_internal() || self.dso_local || self.visibility != Visibility::Default)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Internal,
    Private,
    /// `weak`, `weak_odr`, `linkonce` and `linkonce_odr`.
    Weak,
    ExternWeak,
    Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub symbol: Symbol,
    pub ty: Type,
    pub constant: bool,
    /// `None` for a declaration.
    pub initializer: Option<Constant>,
    /// Set when we cannot emit or address it, as in another address space.
    pub unsupported: Option<Unsupported>,
}

impl Variable {
    /// The bytes that a run may access. An array that is declared with no length gets 4 KiB.
    pub fn extent(&self, layout: DataLayout) -> u64 {
        match layout.size(&self.ty) {
            0 if self.initializer.is_none() => 4096,
            size => size,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub symbol: Symbol,
    pub signature: Signature,
    /// `None` for a declaration.
    pub body: Option<Result<Body, Unsupported>>,
    /// The names of attributes and metadata, on it or in its body, that promise something we do not
    /// model. Compiling may ignore them, but a proof that it is a correct target may not.
    pub unmodelled: Vec<Arc<str>>,
}

impl Function {
    pub(crate) const VOLATILE_ATOMIC: &str = "volatile on an atomic access";
    pub(crate) const ATOMIC_ALIGNMENT: &str = "an unusual alignment of an atomic access";
    /// The reader numbers the blocks of each function, so those of two may seem equal.
    pub(crate) const BLOCK_ADDRESS: &str = "the address of a block";
    pub(crate) const NO_TAIL: &str = "notail on an intrinsic";
    /// Its lanes are read in order, though any order, and one access to them all, are right too.
    pub(crate) const ELEMENTWISE: &str = "an elementwise atomic access";
    /// The function must then save a register that it does not use.
    pub(crate) const SAVED_CLOBBER: &str = "inline assembly that clobbers a saved register";
    pub(crate) const FLOAT_EXCEPTIONS: &str = "the exceptions of a constrained float operation";
    /// A compiler may give null for any frame but the function's own.
    pub const RETURN_ADDRESS: &str = "llvm.returnaddress";
    /// A value of the byte type that may be unlike an integer, though not to a back end.
    pub const BYTES: &str = "the byte type";
    /// The one note of a function whose first line was not read to its end.
    pub const UNREAD: &str = "an unsupported feature in a function's first line";
    /// Those of [`Function::unmodelled`] that ask more of a compiler, and not less. Neither a proof
    /// nor a refutation may ignore them, on either side.
    pub const DEMANDS: [&str; 10] = [
        Function::RETURN_ADDRESS,
        Function::FLOAT_EXCEPTIONS,
        Function::VOLATILE_ATOMIC,
        Function::ATOMIC_ALIGNMENT,
        "llvm.canonicalize",
        "llvm.sideeffect",
        Function::BLOCK_ADDRESS,
        Function::NO_TAIL,
        Function::ELEMENTWISE,
        Function::SAVED_CLOBBER,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub result: Param,
    pub params: Vec<Param>,
    /// For a variadic function, how many of `params` are fixed. A call lists the others too.
    pub fixed: Option<usize>,
    /// As `setjmp` does.
    pub returns_twice: bool,
    /// Its calling convention and other function attributes, and for a call `tail` or `notail`. A
    /// call has only those that are written on it, and not its callee's.
    pub markers: Markers,
}

impl Signature {
    /// With no attribute but those of its parameters and its result.
    pub fn new(result: Param, params: Vec<Param>, fixed: Option<usize>) -> Signature {
        Signature { result, params, fixed, returns_twice: false, markers: Markers::default() }
    }

    /// Its own markers, then those of its result and of each parameter.
    pub fn all_markers(&self) -> impl Iterator<Item = &Markers> {
        let params = std::iter::once(&self.result).chain(&self.params);
        std::iter::once(&self.markers).chain(params.map(|param| &param.attributes.markers))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub ty: Type,
    pub attributes: Attributes,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        Param { ty, attributes: Attributes::default() }
    }
}

/// What a parameter, a result or a loaded value promises, and how it is passed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub extension: Extension,
    pub inreg: bool,
    pub noundef: bool,
    pub nonnull: bool,
    pub noalias: bool,
    pub align: Option<u64>,
    pub dereferenceable: u64,
    /// Half-open ranges that may wrap. If there are any, a value outside them all is poison.
    pub ranges: Vec<(Bits, Bits)>,
    pub sret: Option<Type>,
    /// The callee gets a copy of the object, of this type, that the pointer points at.
    pub byval: Option<Type>,
    /// `alignstack`: its alignment if it is passed on the stack.
    pub stack_align: Option<u64>,
    /// The others, but for hints. A call has only those that are written on it.
    pub markers: Markers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(Bits),
    /// `zeroinitializer` or `null`; never of an integer type.
    Zero(Type),
    Undef(Type),
    Poison(Type),
    /// A float's bit pattern.
    Float(super::FloatKind, Bits),
    /// An array of `i8`.
    Bytes(Arc<[u8]>),
    /// A struct, an array or a vector.
    Aggregate(Type, Arc<[Constant]>),
    Global(Global),
    Expr(Arc<ConstantExpr>),
}

/// An [`InstKind::Op`] or an [`InstKind::GetElementPtr`] on constants.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstantExpr {
    pub kind: InstKind,
    pub flags: Flags,
    pub ty: Type,
    pub operands: Vec<Constant>,
}

impl Constant {
    /// Zero of any type, in the form that the reader gives it.
    pub fn zero(ty: &Type) -> Constant {
        match ty {
            Type::Int(width) => Constant::Int(Bits::zero(*width)),
            Type::Float(kind) => Constant::Float(*kind, Bits::zero(kind.width())),
            _ => Constant::Zero(ty.clone()),
        }
    }

    /// The integer that it is, or that all its lanes are.
    pub(crate) fn uniform_int(&self) -> Option<Bits> {
        match self {
            Constant::Int(bits) => Some(bits.clone()),
            Constant::Zero(Type::Vector(_, lane)) => lane.int_width().map(Bits::zero),
            Constant::Aggregate(Type::Vector(..), lanes) => {
                lanes.first().filter(|&first| lanes.iter().all(|lane| lane == first))?.uniform_int()
            }
            _ => None,
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Constant::Int(bits) => Type::Int(bits.width()),
            Constant::Zero(ty)
            | Constant::Undef(ty)
            | Constant::Poison(ty)
            | Constant::Aggregate(ty, _) => ty.clone(),
            Constant::Float(kind, _) => Type::Float(*kind),
            Constant::Bytes(bytes) => Type::array(bytes.len() as u64, Type::Int(8)),
            Constant::Global(_) => Type::Ptr,
            Constant::Expr(expression) => expression.ty.clone(),
        }
    }
}
