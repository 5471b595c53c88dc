//! A row with its operands: to bits, from bits, and to text.
//!
//! A word decodes only to operands that are valid and that encode to that same word. So a fault in a
//! field's decoder can lose an instruction, but cannot give a wrong one.

use crate::arrangement::Arrangement;
use crate::field::{Field, Operands, Role, with_sign};
use crate::row::{Encoding, Row};
use lockstep_ir::mir::{Behaviour, OperandKind, with_cpu};
use lockstep_ir::{Bits, Concrete};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub row: &'static Row,
    pub operands: Operands,
}

impl Row {
    #[inline]
    pub(crate) fn pattern(&self, size: u32) -> Option<(u32, &'static str)> {
        let Encoding::Word(bits, text) = self.encoding else { return None };
        let shape = self.shapes.map_or(0, |shapes| (shapes.bits)(size));
        Some((bits[usize::from(size == 64)] | shape, text))
    }

    /// `word` as an instance of this row at this size. A symbol's field is zero, whatever addend the
    /// word has there.
    pub fn decode(&'static self, word: u32, size: u32) -> Option<Instruction> {
        let flipped = word ^ self.pattern(size)?.0;
        let (mut operands, mut addend) = (Operands { size, values: [0; 6] }, 0);
        for (index, field) in self.fields.iter().enumerate() {
            let value = (field.decode)(flipped >> field.position & field.mask, &operands)?;
            operands.values[index] = match (field.role, field.kind) {
                (Role::Tied(def), _) => operands.values[def],
                (_, OperandKind::Imm(..)) => with_sign(value, field.width(size)),
                _ => value,
            };
            if let OperandKind::Symbol = field.kind {
                addend = field.mask << field.position;
            }
        }
        let found = Instruction { row: self, operands };
        (found.is_valid() && found.encode() == word & !addend).then_some(found)
    }
}

impl Instruction {
    /// Each field with its value: the results, then the operands.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, i64)> + use<> {
        self.row.fields.iter().zip(self.operands.values)
    }

    #[inline]
    fn pattern(&self) -> (u32, &'static str) {
        self.row.pattern(self.operands.size).expect("the row is one word")
    }

    /// The row must be one word, and the instruction valid. A symbol's bits are left zero.
    #[inline]
    pub fn encode(&self) -> u32 {
        self.fields().fold(self.pattern().0, |bits, (field, value)| {
            bits ^ (field.encode)(value, &self.operands) << field.position
        })
    }

    /// How many bits the operands change in the row's pattern.
    pub(crate) fn flipped_bits(&self) -> u32 {
        (self.encode() ^ self.pattern().0).count_ones()
    }

    /// As an assembler takes it. `place` gives the text of a symbol or a displacement.
    pub fn text(&self, place: impl Fn(&Field, i64) -> String) -> String {
        let mut pieces = self.pattern().1.split(['{', '}']);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        while let (Some(name), Some(after)) = (pieces.next(), pieces.next()) {
            text += &match name.split_once('|') {
                Some((_, wide)) if Arrangement::of(self.operands.size).is_wide() => wide.to_owned(),
                Some((narrow, _)) => narrow.to_owned(),
                None => self.field_text(name, &place),
            };
            text += after;
        }
        text
    }

    fn field_text(&self, name: &str, place: impl Fn(&Field, i64) -> String) -> String {
        let mut names = self.row.field_names.split(' ').map(|own| own.trim_start_matches('_'));
        let index = names.position(|own| own == name).expect("the text names a field");
        let (field, value) = (&self.row.fields[index], self.operands.values[index]);
        match field.kind {
            OperandKind::Symbol | OperandKind::Block => place(field, value),
            _ => (field.print)(value, &self.operands),
        }
    }

    /// Whether the fields accept their immediates, and the architecture says what it does.
    pub fn is_valid(&self) -> bool {
        self.immediates_fit() && !self.is_unpredictable()
    }

    fn immediates_fit(&self) -> bool {
        let size = self.operands.size;
        let inputs = || self.fields().skip(self.row.defs);
        let bits: Vec<Bits> =
            inputs().map(|(field, value)| Bits::from_i64(field.width(size), value)).collect();
        inputs().enumerate().all(|(index, (field, value))| match field.kind {
            OperandKind::Imm(_, test) => {
                with_cpu(&Concrete, size, &bits, |cpu| test(cpu, cpu.operand(index))).is_one()
            }
            OperandKind::Named(names) => (0..names.len() as i64).contains(&value),
            _ => true,
        })
    }

    /// Whether two results share a register, or an operand shares that of a result that may be
    /// written before it is read: an early one, or any of a store.
    fn is_unpredictable(&self) -> bool {
        let Row { defs, behaviour, reads_first, .. } = *self.row;
        let registers = || self.fields().enumerate().filter(|(_, (field, _))| field.is_register());
        registers().take_while(|(index, _)| *index < defs).any(|(own, (result, number))| {
            let is_early =
                result.role == Role::Early || behaviour == Behaviour::Store && !reads_first;
            registers().any(|(index, (field, other))| {
                let is_tied = field.role == Role::Tied(own);
                index > own && other == number && (index < defs || is_early && !is_tied)
            })
        })
    }
}
