//! The description of one form of instruction, and the macro that tables are written with.
//!
//! A row names a [`Field`] for each result and operand. The field alone knows the operand's kind,
//! its place in the encoding and its text, so nothing else matches on instructions.

use crate::field::{Field, Role};
use lockstep_ir::mir::{Behaviour, Cpu, Expr, Instr, OperandKind};
use object::elf::RelocationType;
use std::any::Any;
use std::fmt;

#[derive(Clone, Copy)]
pub enum Encoding {
    /// One word: its pattern at sizes 32 and 64, and its text. Braces hold a field's name, or a
    /// piece for each size with a bar between.
    Word([u32; 2], &'static str),
    /// A pseudo-instruction: words of other rows, which the code generator chooses once registers
    /// are known.
    Pseudo,
    /// No code: the result is the operand's register.
    Alias,
    /// The address of a slot, which the frame decides.
    SlotAddress,
}

/// The sizes of a row that has others than the instruction set's usual two.
#[derive(Clone, Copy)]
pub(crate) struct Shapes {
    pub sizes: &'static [u32],
    /// What a size adds to the row's pattern.
    pub bits: fn(u32) -> u32,
}

/// Rows live in statics and are compared by address.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// The results, then the operands.
    pub fields: &'static [Field],
    /// How many of them are results.
    pub defs: usize,
    /// Their names in the text, each followed by a space.
    pub(crate) field_names: &'static str,
    /// Their kinds alone, as MIR wants them.
    pub(crate) kinds: &'static [OperandKind],
    /// The bits of the word that they may flip.
    pub(crate) field_bits: u32,
    pub encoding: Encoding,
    pub(crate) shapes: Option<Shapes>,
    pub(crate) semantics: for<'a> fn(&Cpu<'a>),
    /// What the word may be moved across. A conditional branch's first operand is a condition, whose
    /// lowest bit inverts it.
    pub behaviour: Behaviour,
    pub(crate) commutative: bool,
    pub(crate) is_split: bool,
    /// A store whose result may share a register with an operand.
    pub(crate) reads_first: bool,
    pub(crate) immediate_form: Option<&'static str>,
    /// How the linker completes the word with its symbol.
    pub relocation: Option<RelocationType>,
    /// Leaves junk in the implicit register of this width.
    pub clobbers: Option<u32>,
    /// Only clears the rest of a register, which most instructions have done already.
    pub clears_high_half: bool,
}

impl Row {
    pub(crate) const fn new(encoding: Encoding) -> Row {
        Row {
            name: "",
            fields: &[],
            defs: 0,
            field_names: "",
            kinds: &[],
            field_bits: 0,
            encoding,
            shapes: None,
            semantics: |_| {},
            behaviour: Behaviour::Pure,
            commutative: false,
            is_split: false,
            reads_first: false,
            immediate_form: None,
            relocation: None,
            clobbers: None,
            clears_high_half: false,
        }
    }

    /// The row of a target instruction in MIR.
    #[inline]
    pub fn of(instr: &'static Instr) -> &'static Row {
        (instr.row as &dyn Any).downcast_ref().expect("every instruction is made from a row")
    }

    /// The index of the field with [`Role::Base`].
    #[inline]
    pub fn base(&self) -> Option<usize> {
        self.fields.iter().position(|field| field.role == Role::Base)
    }

    /// The index of a branch's displacement, and how far it reaches.
    #[inline]
    pub fn displacement(&self) -> Option<(usize, i64)> {
        self.fields.iter().enumerate().find_map(|(index, field)| match field.role {
            Role::Displacement(reach) => Some((index, reach)),
            _ => None,
        })
    }

    pub(crate) const fn is(self, behaviour: Behaviour) -> Row {
        Row { behaviour, ..self }
    }

    pub(crate) const fn commutes(self) -> Row {
        Row { commutative: true, ..self }
    }

    pub(crate) const fn split(self) -> Row {
        Row { is_split: true, ..self }
    }

    pub(crate) const fn reading_first(self) -> Row {
        Row { reads_first: true, ..self }
    }

    pub(crate) const fn shaped(self, sizes: &'static [u32], bits: fn(u32) -> u32) -> Row {
        Row { shapes: Some(Shapes { sizes, bits }), ..self }
    }

    pub(crate) const fn immediate(self, row: &'static str) -> Row {
        Row { immediate_form: Some(row), ..self }
    }

    pub(crate) const fn relocated(self, relocation: RelocationType) -> Row {
        Row { relocation: Some(relocation), ..self }
    }

    pub(crate) const fn clobbering(self, implicit: Field) -> Row {
        let OperandKind::Implicit(width) = implicit.kind else { panic!("it is not implicit") };
        Row { clobbers: Some(width), ..self }
    }

    pub(crate) const fn clearing_high_half(self) -> Row {
        Row { clears_high_half: true, ..self }
    }
}

impl PartialEq for Row {
    #[inline]
    fn eq(&self, other: &Row) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Row {}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An instruction with the same bits at every size.
pub(crate) const fn fixed(bits: u32, text: &'static str) -> Row {
    by_size([bits; 2], text)
}

/// An instruction with these bits at sizes 32 and 64.
pub(crate) const fn by_size(bits: [u32; 2], text: &'static str) -> Row {
    Row::new(Encoding::Word(bits, text))
}

pub(crate) const PSEUDO: Row = Row::new(Encoding::Pseudo);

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

/// Lines of the form `"NAME" (results; operands) encoding => meaning;`, as a slice of [`Row`].
macro_rules! rows {
    ($cpu:ident; $(
        $name:literal $(+ $suffix:literal)?
        ($($def:ident: $def_field:expr),*; $($operand:ident: $field:expr),*)
        $encoding:expr => $meaning:expr;
    )*) => {
        &[$({
            const FIELDS: &[$crate::field::Field] = &[$($def_field,)* $($field,)*];
            $crate::row::Row {
                name: concat!($name $(, $suffix)?),
                fields: FIELDS,
                defs: <[&str]>::len(&[$(stringify!($def)),*]),
                field_names: concat!($(stringify!($def), " ",)* $(stringify!($operand), " ",)*),
                kinds: &[$($def_field.kind,)* $($field.kind,)*],
                field_bits: $crate::row::field_bits(FIELDS),
                semantics: |$cpu| {
                    let [$($operand),*] = std::array::from_fn(|index| $cpu.operand(index));
                    $crate::row::Results::define($meaning, $cpu)
                },
                ..$encoding
            }
        }),*]
    };
}

pub(crate) use rows;

/// Four bytes of data among the code. It is in no table, so no word decodes to it.
pub static DATA: &Row = {
    const ONLY: &[Row] = rows! { cpu;
        "DATA" (; _bits: Field::number(OperandKind::Named(&[]), 0, 32)) fixed(0, ".long {bits}") => cpu.undefined_if(cpu.number(1, 1));
    };
    &ONLY[0]
};

pub(crate) const fn field_bits(fields: &[Field]) -> u32 {
    match fields {
        [] => 0,
        [field, rest @ ..] => field.mask << field.position | field_bits(rest),
    }
}

pub(crate) const fn row_count(groups: &[&[Row]]) -> usize {
    match groups {
        [] => 0,
        [group, rest @ ..] => group.len() + row_count(rest),
    }
}

/// The groups as one table of [`row_count`] rows.
pub(crate) const fn join<const COUNT: usize>(mut groups: &[&[Row]]) -> [Row; COUNT] {
    let (mut table, mut count) = ([PSEUDO; COUNT], 0);
    while let [group, rest @ ..] = groups {
        table.split_at_mut(count).1.split_at_mut(group.len()).0.copy_from_slice(group);
        (count, groups) = (count + group.len(), rest);
    }
    table
}

/// A row as MIR and rules see it.
pub(crate) const fn instr(row: &'static Row) -> Instr {
    let Row { name, behaviour, commutative, is_split, immediate_form, semantics, .. } = *row;
    let (defs, operands) = row.kinds.split_at(row.defs);
    Instr {
        name,
        defs,
        operands,
        behaviour,
        commutative,
        is_split,
        immediate_form,
        lanes: None,
        first: 0,
        semantics,
        row,
    }
}

/// The first rows, and then all of `more`.
pub(crate) const fn instrs<const COUNT: usize>(
    rows: &'static [Row],
    more: &[Instr],
) -> [Instr; COUNT] {
    let (mut table, mut index) = ([const { instr(&PSEUDO) }; COUNT], 0);
    while index < COUNT {
        table[index] = match (index + more.len()).checked_sub(COUNT) {
            Some(place) => Instr { ..more[place] },
            None => instr(&rows[index]),
        };
        let rank = if let Some(form) = table[index].lanes { form.rank() } else { 0 };
        table[index].first = (index - rank) as u16;
        index += 1;
    }
    table
}

/// Finds a row while the compiler is being compiled, so a wrong name does not build.
pub const fn named(mut table: &'static [Row], name: &str) -> &'static Row {
    while let [row, rest @ ..] = table {
        if row.name.len() == name.len() && same(row.name.as_bytes(), name.as_bytes()) {
            return row;
        }
        table = rest;
    }
    panic!("no row has this name")
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same(a, b),
        _ => true,
    }
}
