//! The syntax tree of a function, in either dialect.

use crate::Bits;
use crate::mir::text::{Gap, Part, Read, unmodelled};
use crate::mir::{Access, Block, Isa, Reach, SlotData, Stage, Type};
use crate::vector::Mask;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Listing<'a> {
    pub text: &'a str,
    pub name: Arc<str>,
    /// The place of the name, as a line that holds nothing.
    pub title: Line<'a>,
    /// A file may leave out successors that can be guessed, and even the return. A dump does not.
    pub is_file: bool,
    /// `None` leaves it to the body to show whether calls are lowered.
    pub stage: Option<Stage>,
    pub returns_twice: Vec<Arc<str>>,
    /// Each with the number that the text gives it.
    pub slots: Vec<(u32, SlotData)>,
    pub has_variable_slot: bool,
    pub fixed: FxHashMap<u32, FixedObject>,
    /// The banks and classes that `registers:` gives.
    pub homes: Vec<(String, Home)>,
    pub tables: FxHashMap<u32, Vec<u32>>,
    /// Each entry of the constant pool as IR, with its alignment.
    pub pool: FxHashMap<u32, (String, u64)>,
    /// The keys that a pass must leave alone: by name and owner, each value but the default.
    pub kept: BTreeMap<(String, String), String>,
    /// A [`Block`] is a place in this list.
    pub blocks: Vec<ListedBlock<'a>>,
    pub numbered_blocks: FxHashMap<u32, Block>,
    /// The first, in a function of ours.
    pub gap: Option<Gap>,
}

impl<'a> Listing<'a> {
    pub fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    pub fn block(&self, block: Block) -> &ListedBlock<'a> {
        &self.blocks[block.as_u32() as usize]
    }

    /// Puts an empty block first, so that a branch to the first of the text is one like any other.
    pub fn add_preheader(&mut self) {
        let Some(first) = self.blocks.first() else { return };
        let preheader = ListedBlock {
            number: u32::MAX,
            label: Line::at(first.label.span.clone()),
            successors: Some([first.number].into()),
            live_ins: first.live_ins.clone(),
            lines: Vec::new(),
        };
        self.blocks.insert(0, preheader);
        self.numbered_blocks.values_mut().for_each(|it| *it = Block::from_u32(it.as_u32() + 1));
    }

    /// Where control goes from the block, if its last instruction lets it go on.
    pub fn fall_through(&self, block: Block) -> Option<Block> {
        let next = block.as_u32() + 1;
        let falls = (next as usize) < self.blocks.len() && !self.block(block).is_dead_end();
        falls.then(|| Block::from_u32(next))
    }
}

/// An object at a known distance above the stack pointer on entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FixedObject {
    pub offset: i64,
    /// A dump shows none of these three.
    pub is_immutable: bool,
    pub is_aliased: bool,
    pub is_spill_slot: bool,
}

#[derive(Default)]
pub struct ListedBlock<'a> {
    pub number: u32,
    /// The place of its label, as a line that holds nothing.
    pub label: Line<'a>,
    /// As the text lists them, if it does.
    pub successors: Option<BTreeSet<u32>>,
    pub live_ins: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
}

impl ListedBlock<'_> {
    /// An empty `successors:` line is how llc says that control never leaves the block.
    pub fn is_dead_end(&self) -> bool {
        self.successors.as_ref().is_some_and(BTreeSet::is_empty)
    }
}

/// A part of a line, which remembers whether it was given a meaning.
pub struct Token<'a, T> {
    value: T,
    /// How it starts.
    pub text: &'a str,
    is_read: Cell<bool>,
}

impl<'a, T> Token<'a, T> {
    pub(super) fn new(text: &'a str, value: T) -> Self {
        Token { value, text, is_read: Cell::new(false) }
    }

    /// The caller answers for all that it means.
    pub fn take(&self) -> &T {
        self.is_read.set(true);
        &self.value
    }

    pub fn peek(&self) -> &T {
        &self.value
    }

    pub fn is_read(&self) -> bool {
        self.is_read.get()
    }
}

#[derive(Default)]
pub struct Line<'a> {
    pub span: Range<usize>,
    pub defs: Vec<Token<'a, Register<'a>>>,
    pub flags: Vec<Token<'a, &'a str>>,
    pub opcode: &'a str,
    pub arguments: Vec<Token<'a, Argument<'a>>>,
    /// Those of each symbol that has some, sorted.
    pub target_flags: Vec<Token<'a, Vec<&'a str>>>,
    pub implicit_uses: Vec<Token<'a, Register<'a>>>,
    pub implicit_defs: Vec<Token<'a, Register<'a>>>,
    pub accesses: Vec<Token<'a, MemoryOperand<'a>>>,
}

impl<'a> Line<'a> {
    pub(super) fn at(span: Range<usize>) -> Line<'a> {
        Line { span, ..Line::default() }
    }

    /// Fails on the first part that was given no meaning.
    pub fn finish(&self) -> Read<()> {
        fn unread<'t, 'a, T>(tokens: &'t [Token<'a, T>]) -> Option<&'t Token<'a, T>> {
            tokens.iter().find(|it| !it.is_read())
        }
        let Line {
            span: _,
            defs,
            flags,
            opcode,
            arguments,
            target_flags,
            implicit_uses,
            implicit_defs,
            accesses,
        } = self;
        let implicit = unread(implicit_uses).or(unread(implicit_defs));
        let part = (unread(flags).map(|it| Part::Flag(it.text.into())))
            .or(unread(target_flags).map(|it| Part::TargetFlags(it.peek().join(", "))))
            .or(implicit.map(|it| Part::Implicit(it.text.into())))
            .or(unread(arguments).map(|_| Part::Operand))
            .or(unread(defs).map(|_| Part::Result))
            .or(unread(accesses).map(|_| Part::Access));
        part.map_or(Ok(()), |part| unmodelled(Gap::Unread((*opcode).into(), part)))
    }

    /// Each register that it reads.
    pub fn uses(&self) -> impl Iterator<Item = &Register<'a>> {
        let explicit = self.arguments.iter().filter_map(|it| match it.peek() {
            Argument::Register(register) => Some(register),
            _ => None,
        });
        explicit.chain(self.implicit_uses.iter().map(Token::peek))
    }

    /// Each register that it writes or reads, but for those that it only clobbers.
    pub fn registers(&self) -> impl Iterator<Item = &Register<'a>> {
        self.defs.iter().map(Token::peek).chain(self.uses())
    }

    /// The name of its first result, or nothing.
    pub fn result(&self) -> &'a str {
        self.defs.first().map_or("", |def| def.peek().name)
    }
}

#[derive(Clone, Copy)]
pub struct Register<'a> {
    /// Virtual or physical, with its sigil.
    pub name: &'a str,
    pub ty: Option<Type>,
    /// Whether `ty` stands for `bf16` or a vector of it, for which we have no type.
    pub is_bfloat: bool,
    /// The address space of `ty`, if that is a pointer.
    pub space: u32,
    pub home: Option<Home>,
    /// `killed` or `dead`: nothing reads this value later.
    pub is_last: bool,
}

/// A register's bank or class. It says where a value lives, and changes none that fits there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Bank,
    /// With the width of its registers.
    Class(u32, Bank),
    /// A bank, or a class with its width, that has one value for all of a GPU's threads.
    Uniform(Option<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    General,
    Float,
    /// Two float registers of 64 bits.
    DoublePair,
    /// HI and LO.
    Accumulator,
}

impl Home {
    pub fn room(self) -> Option<u32> {
        match self {
            Home::Bank => None,
            Home::Class(width, _) => Some(width),
            Home::Uniform(width) => width,
        }
    }

    pub(super) fn named(name: &str, isa: &Isa) -> Option<Home> {
        if !isa.has_rows() {
            return isa.architecture().home(name);
        }
        let (width, bank) = match name {
            "_" | "gpr" | "fpr" | "gprb" | "fprb" => return Some(Home::Bank),
            "gpr32" | "gpr32all" | "gpr32common" | "gpr32sp" => (32, Bank::General),
            "gpr64" | "gpr64all" | "gpr64common" | "gpr64sp" | "gpr64noip" | "gpr64arg"
            | "tcgpr64" | "rtcgpr64" | "tcgprx16x17" | "tcgprx17" | "tcgprnotx16" => {
                (64, Bank::General)
            }
            "fpr8" => (8, Bank::Float),
            "fpr16" | "fpr16_lo" => (16, Bank::Float),
            "fpr32" | "fgr32" => (32, Bank::Float),
            "fpr64" | "fpr64_lo" | "afgr64" | "fgr64" => (64, Bank::Float),
            "fpr128" | "fpr128_lo" => (128, Bank::Float),
            "qq" => (256, Bank::Float),
            "dd" => (128, Bank::DoublePair),
            "acc64" => (64, Bank::Accumulator),
            _ => return None,
        };
        Some(Home::Class(width, bank))
    }
}

pub enum Argument<'a> {
    Register(Register<'a>),
    /// A number with its type.
    Number(Bits),
    /// A number whose width depends on the instruction.
    Digits(&'a str),
    Block(u32),
    Stack(u32),
    FixedStack(u32),
    JumpTable(u32),
    /// An entry of the constant pool.
    Pool(u32),
    /// As an operand of its own, or after the register that a `COPY` takes it from.
    Subregister(&'a str),
    /// With its offset. Only our dialect states a reach.
    Global(Arc<str>, i64, Option<Reach>),
    /// A symbol that the IR need not have, such as a library routine that a pass has called.
    External(Arc<str>, i64, Option<Reach>),
    /// `intpred`, `floatpred` or `intrinsic`, and what it has in its parentheses.
    Word(&'a str, &'a str),
    /// In our dialect, such as `add acquire` or `sret align(8)`.
    Words(Vec<Keyword<'a>>),
    Mask(Mask),
    /// The words of a register mask: its name in a file, and in a dump its registers.
    Preserved(Vec<&'a str>),
}

/// A word, and what it has in parentheses.
pub type Keyword<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
pub struct MemoryOperand<'a> {
    pub volatile: bool,
    /// Such as `invariant`.
    pub promises: Vec<&'a str>,
    /// The word that stands where `load` or `store` does.
    pub kind: &'a str,
    pub loads: bool,
    pub stores: bool,
    /// The scope and the orderings of an atomic access.
    pub atomicity: Vec<&'a str>,
    /// Absent if the size is unknown.
    pub ty: Option<Type>,
    /// What the address points into, as it is written. The address is that plus `offset`.
    pub pointee: Option<&'a str>,
    pub offset: i64,
    pub space: u32,
    pub align: Option<u32>,
    /// The alignment of the address less `offset`.
    pub base_align: Option<u32>,
    /// Such as `!tbaa`, with its node.
    pub metadata: Vec<(&'a str, &'a str)>,
}

impl MemoryOperand<'_> {
    pub const RANGE: &'static str = "!range";

    /// As llc's reader does, we take a lone `align` for that of the base, if the offset allows.
    pub fn access(&self) -> Access {
        let bytes = self.ty.map_or(1, |ty| ty.width().div_ceil(8));
        let at_offset = |align: u32| 1 << (align | self.offset as u32).trailing_zeros();
        let align = self.align.max(self.base_align.map(at_offset));
        let align = align.unwrap_or(at_offset(bytes.next_power_of_two()));
        Access { bytes, align, volatile: self.volatile }
    }
}
