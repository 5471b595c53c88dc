//! How an instruction is written, as text and as bits, and the macros that tables are made with.
//!
//! A row names a [`Field`] for each result and operand. The field alone knows the operand's kind,
//! its place in the encoding and its text, so nothing else matches on instructions.

use super::word::{Assembler, Word};
use lockstep_ir::mir::{Behaviour, Cpu, Expr, Instr, OperandKind, Width, with_cpu};
use lockstep_ir::{Bits, Concrete};
use object::elf::RelocationType;
use std::any::Any;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub kind: OperandKind,
    pub role: Role,
    /// How far `encode`'s result is shifted before it flips bits of the instruction's pattern.
    pub position: u32,
    pub encode: fn(i64, &Word) -> u32,
    pub print: fn(i64, &Word) -> String,
}

/// What the allocator and the frame must know of a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// The zero register's number means something else here.
    NotZero,
    /// A register that may be the stack pointer. The next field is an offset from it.
    Base,
    /// An operand in the same register as the result with this index.
    Tied(usize),
    /// A result that is written before the operands are all read.
    Early,
    /// An immediate that goes in the constant pool. The word holds its symbol.
    Pooled,
    /// A branch's displacement from its own address, which must be below this many bytes.
    Displacement(i64),
}

impl Field {
    /// A field that leaves no trace in text or bits.
    pub const fn unwritten(kind: OperandKind) -> Field {
        Field {
            kind,
            role: Role::Plain,
            position: 0,
            encode: |_, _| 0,
            print: |_, _| String::new(),
        }
    }

    /// A field that holds its value as it is, and prints it in decimal.
    pub const fn number(kind: OperandKind, position: u32) -> Field {
        let role = Role::Plain;
        Field { kind, role, position, encode: |value, _| value as u32, print: |v, _| v.to_string() }
    }

    pub const fn at(self, position: u32) -> Field {
        Field { position, ..self }
    }

    pub const fn role(self, role: Role) -> Field {
        Field { role, ..self }
    }

    pub const fn encoded(self, encode: fn(i64, &Word) -> u32) -> Field {
        Field { encode, ..self }
    }

    pub const fn printed(self, print: fn(i64, &Word) -> String) -> Field {
        Field { print, ..self }
    }

    /// This register as an operand that the result with index `def` overwrites.
    pub const fn tied(self, def: usize) -> Field {
        self.role(Role::Tied(def)).encoded(|_, _| 0)
    }

    /// Whether this immediate, whose test looks at no other operand, can hold `value`.
    pub fn holds(&self, size: u32, value: i64) -> bool {
        let OperandKind::Imm(width, test) = self.kind else { return false };
        let bits =
            Bits::from_i64(if let Width::Fixed(width) = width { width } else { size }, value);
        with_cpu(&Concrete, size, &[bits], |cpu| test(cpu, cpu.operand(0))).is_one()
    }

    pub fn is_register(&self) -> bool {
        matches!(self.kind, OperandKind::Reg(_) | OperandKind::Float(_))
    }

    pub fn is_implicit(&self) -> bool {
        matches!(self.kind, OperandKind::Implicit(_))
    }
}

pub(crate) const SLOT: Field = Field::unwritten(OperandKind::Slot);
pub(crate) const SYMBOL: Field = Field::unwritten(OperandKind::Symbol);
/// A constant of this width that is read from the pool.
pub(crate) const fn pooled(width: Width) -> Field {
    Field::unwritten(OperandKind::Imm(width, |cpu, _| cpu.number(1, 1))).role(Role::Pooled)
}

/// A branch's second block, which the layout deals with.
pub(crate) const OTHERWISE: Field = Field::unwritten(OperandKind::Block);

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// One word: its pattern at sizes 32 and 64, and its text. Braces hold a field's name, or a
    /// piece for each size with a bar between.
    Word([u32; 2], &'static str),
    /// Any number of words, chosen once registers are known.
    Expansion(fn(&mut Assembler, &Word)),
    /// No code: the result is the operand's register.
    Alias,
    /// The address of a slot, which the frame decides.
    SlotAddress,
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// The results, then the operands, each with its name in the text.
    pub fields: &'static [(&'static str, Field)],
    pub defs: usize,
    pub encoding: Encoding,
    /// A branch's first operand is a condition, whose lowest bit inverts it.
    pub behaviour: Behaviour,
    pub commutative: bool,
    pub immediate_form: Option<&'static str>,
    pub relocation: Option<RelocationType>,
    /// Leaves junk in the implicit register.
    pub clobbers: bool,
    /// Only clears the high half of a register, which most instructions have done already.
    pub clears_high_half: bool,
}

impl Format {
    pub const fn new(encoding: Encoding) -> Format {
        Format {
            fields: &[],
            defs: 0,
            encoding,
            behaviour: Behaviour::Pure,
            commutative: false,
            immediate_form: None,
            relocation: None,
            clobbers: false,
            clears_high_half: false,
        }
    }

    pub fn of(instr: &'static Instr) -> &'static Format {
        (instr.format as &dyn Any).downcast_ref().expect("every row is made by `rows!`")
    }

    /// The index of the field with [`Role::Base`].
    pub fn base(&self) -> Option<usize> {
        self.fields.iter().position(|(_, field)| field.role == Role::Base)
    }

    pub const fn is(self, behaviour: Behaviour) -> Format {
        Format { behaviour, ..self }
    }

    pub const fn commutes(self) -> Format {
        Format { commutative: true, ..self }
    }

    pub const fn immediate(self, row: &'static str) -> Format {
        Format { immediate_form: Some(row), ..self }
    }

    pub const fn relocated(self, relocation: RelocationType) -> Format {
        Format { relocation: Some(relocation), ..self }
    }

    pub const fn clobbering(self) -> Format {
        Format { clobbers: true, ..self }
    }

    pub const fn clearing_high_half(self) -> Format {
        Format { clears_high_half: true, ..self }
    }
}

/// An instruction with the same bits at every size.
pub(crate) const fn fixed(bits: u32, text: &'static str) -> Format {
    Format::new(Encoding::Word([bits; 2], text))
}

pub(crate) const fn expanded(expand: fn(&mut Assembler, &Word)) -> Format {
    Format::new(Encoding::Expansion(expand))
}

/// What a row's meaning evaluates to: its results, or nothing.
pub(crate) trait Results<'a> {
    fn define(self, cpu: &Cpu<'a>);
}

impl<'a> Results<'a> for () {
    fn define(self, _: &Cpu<'a>) {}
}

impl<'a> Results<'a> for Expr<'a> {
    fn define(self, cpu: &Cpu<'a>) {
        cpu.define(self);
    }
}

impl<'a, First: Results<'a>> Results<'a> for (First, Expr<'a>) {
    fn define(self, cpu: &Cpu<'a>) {
        self.0.define(cpu);
        cpu.define(self.1);
    }
}

/// `(results; operands) format`, as a [`Format`].
macro_rules! form {
    (($($def:ident: $def_field:expr),*; $($operand:ident: $field:expr),*) $format:expr) => {
        $crate::machine::format::Format {
            fields: &[$((stringify!($def), $def_field),)* $((stringify!($operand), $field),)*],
            defs: <[&str]>::len(&[$(stringify!($def)),*]),
            ..$format
        }
    };
}

/// Rows of the form `"NAME" (results; operands) format => meaning;`, as a slice of [`Instr`].
macro_rules! rows {
    ($cpu:ident; $(
        $name:literal $(+ $suffix:literal)?
        ($($def:ident: $def_field:expr),*; $($operand:ident: $field:expr),*)
        $format:expr => $meaning:expr;
    )*) => {
        &[$({
            const FORMAT: $crate::machine::format::Format = $crate::machine::format::form!(
                ($($def: $def_field),*; $($operand: $field),*) $format
            );
            lockstep_ir::mir::Instr {
                name: concat!($name $(, $suffix)?),
                defs: &[$($def_field.kind),*],
                operands: &[$($field.kind),*],
                behaviour: FORMAT.behaviour,
                commutative: FORMAT.commutative,
                immediate_form: FORMAT.immediate_form,
                semantics: |$cpu| {
                    let [$($operand),*] = std::array::from_fn(|index| $cpu.operand(index));
                    $crate::machine::format::Results::define($meaning, $cpu)
                },
                format: &FORMAT,
            }
        }),*]
    };
}

/// Instructions of the form `NAME (results; operands) format;` that only emission uses.
macro_rules! forms {
    ($($visibility:vis $name:ident $fields:tt $format:expr;)*) => {$(
        $visibility static $name: $crate::machine::format::Format =
            $crate::machine::format::form!($fields $format);
    )*};
}

pub(crate) use {form, forms, rows};

pub(crate) const fn row_count(mut groups: &[&[Instr]]) -> usize {
    let mut count = 0;
    while let [group, rest @ ..] = groups {
        (count, groups) = (count + group.len(), rest);
    }
    count
}

/// The groups as one table of [`row_count`] rows.
pub(crate) const fn join<const COUNT: usize>(mut groups: &[&[Instr]]) -> [Instr; COUNT] {
    let (mut table, mut count) = ([BLANK; COUNT], 0);
    while let [group, rest @ ..] = groups {
        let mut rows = *group;
        while let [row, rest @ ..] = rows {
            table[count] = Instr { ..*row };
            (count, rows) = (count + 1, rest);
        }
        groups = rest;
    }
    table
}

const BLANK: Instr = Instr {
    name: "",
    defs: &[],
    operands: &[],
    behaviour: Behaviour::Pure,
    commutative: false,
    immediate_form: None,
    semantics: |_| {},
    format: &(),
};

/// Finds a row while the compiler is being compiled, so a wrong name does not build.
pub(crate) const fn named(mut table: &'static [Instr], name: &str) -> &'static Instr {
    while let [row, rest @ ..] = table {
        if same(row.name.as_bytes(), name.as_bytes()) {
            return row;
        }
        table = rest;
    }
    panic!("no row has this name")
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same(a, b),
        _ => a.is_empty() && b.is_empty(),
    }
}
