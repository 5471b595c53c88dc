//! An instruction whose registers are known, and the list that emission appends to.

use super::format::{Encoding, Field, Format, Role};
use super::frame::Stage;
use super::registers::FLOAT;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Behaviour, Instr, Isa, OperandKind, Reach, SymbolRef};
use std::sync::Arc;

/// Every instruction of every target is this many bytes long.
pub(crate) const WORD_BYTES: i64 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub format: &'static Format,
    pub size: u32,
    pub purpose: Purpose,
    /// For each field: a register's number, an immediate extended with its sign, a displacement,
    /// the index of a symbol, or which value is in the implicit register.
    pub values: [i64; 6],
}

/// What later stages must know of a word besides its fields.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Own,
    /// A call or a return, with the general and the float registers that it passes values in.
    Passes([u32; 2]),
    /// The allocator's: to or from the spill slot with this index.
    Spill(u32),
    /// Part of a sequence that nothing may enter, leave or cross.
    Pinned,
    /// It brings the frame to this stage.
    Frame(Stage),
    /// Where a call returns the second time, which must follow it directly.
    Landing,
    /// No instruction, but entries of a jump table.
    Data,
}

impl Word {
    pub fn new(format: &'static Format, size: u32, given: &[i64]) -> Word {
        let mut values = [0; 6];
        values[..given.len()].copy_from_slice(given);
        Word { format, size, purpose: Purpose::Own, values }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, i64)> + use<> {
        self.format.fields.iter().map(|(_, field)| field).zip(self.values)
    }

    fn pattern(&self) -> (u32, &'static str) {
        match self.format.encoding {
            Encoding::Word(bits, text) => (bits[usize::from(self.size == 64)], text),
            _ => unreachable!("the assembler holds only real instructions"),
        }
    }

    pub fn encode(&self) -> u32 {
        self.fields().fold(self.pattern().0, |bits, (field, value)| {
            let seen = planted!("encoder-loses-bit", crate::planted::lose_bit(field, value), value);
            bits ^ (field.encode)(seen, self) << field.position
        })
    }

    /// `place` gives the text of a symbol or a displacement.
    pub fn text(&self, place: impl Fn(&Field, i64) -> String) -> String {
        let mut pieces = self.pattern().1.split(['{', '}']);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        while let (Some(name), Some(after)) = (pieces.next(), pieces.next()) {
            text += &match name.split_once('|') {
                Some((narrow, wide)) => if self.size == 64 { wide } else { narrow }.to_owned(),
                None => self.field_text(name, &place),
            };
            text += after;
        }
        text
    }

    fn field_text(&self, name: &str, place: impl Fn(&Field, i64) -> String) -> String {
        let mut names = self.format.fields.iter().map(|(name, _)| name.trim_start_matches('_'));
        let index = names.position(|own| own == name).expect("the text names a field");
        let (field, value) = (&self.format.fields[index].1, self.values[index]);
        match field.kind {
            OperandKind::Symbol | OperandKind::Block => place(field, value),
            _ => (field.print)(value, self),
        }
    }

    /// Whether it is a branch, a call or a return.
    pub fn transfers(&self) -> bool {
        self.format.behaviour == Behaviour::Branch
    }

    /// The index of the symbol that the linker completes it with.
    pub fn symbol(&self) -> Option<usize> {
        self.format.relocation?;
        self.fields()
            .find(|(it, _)| matches!(it.kind, OperandKind::Symbol))
            .map(|(_, it)| it as usize)
    }

    pub fn is_pinned(&self) -> bool {
        matches!(self.purpose, Purpose::Pinned | Purpose::Frame(Stage::Anchored))
    }

    /// The conditional branch that is taken when this one is not.
    pub fn inverted(mut self) -> Word {
        self.values[0] ^= 1;
        self
    }

    /// The index of a branch's displacement, and how far it reaches.
    pub fn displacement(&self) -> Option<(usize, i64)> {
        self.fields().enumerate().find_map(|(index, (field, _))| match field.role {
            Role::Displacement(reach) => Some((index, reach)),
            _ => None,
        })
    }
}

/// `word!(format, size; values...)`, where a value is anything that converts to `i64`.
macro_rules! word {
    ($format:expr, $size:expr; $($value:expr),*) => {
        $crate::machine::word::Word::new($format, $size, &[$(i64::from($value)),*])
    };
}

pub(crate) use word;

pub(crate) struct Assembler {
    pub words: Vec<Word>,
    pub symbols: Vec<Arc<SymbolRef>>,
    /// The constants that are read from memory, some more than once.
    pub pool: Vec<Bits>,
    pub big_endian: bool,
    /// Whether calls must avoid the stubs that bind a symbol on its first use.
    pub binds_now: bool,
}

impl Assembler {
    pub fn new(big_endian: bool) -> Assembler {
        let (words, symbols, pool) = Default::default();
        Assembler { words, symbols, pool, big_endian, binds_now: false }
    }

    /// Appends the real instructions that `word` stands for.
    pub fn put(&mut self, word: Word) {
        match word.format.encoding {
            Encoding::Expansion(expand) => expand(self, &word),
            _ => self.words.push(word),
        }
    }

    /// The value of a field that refers to `name` plus `offset`.
    pub fn refer(&mut self, name: Arc<str>, offset: i64, reach: Reach) -> i64 {
        self.symbols.push(Arc::new(SymbolRef { name, offset, reach }));
        self.symbols.len() as i64 - 1
    }

    /// The value of a field that refers to `constant` in the pool.
    pub fn refer_to_pool(&mut self, constant: &Bits) -> i64 {
        self.pool.push(constant.clone());
        self.refer(pool_name(constant).into(), 0, Reach::Internal)
    }

    /// Emits a sequence, and gives its last word, if it has one, this purpose.
    pub fn ending_in(&mut self, purpose: Purpose, emit: impl FnOnce(&mut Assembler)) {
        let start = self.words.len();
        emit(self);
        self.words[start..].last_mut().into_iter().for_each(|word| word.purpose = purpose);
    }

    pub fn pinned(&mut self, emit: impl FnOnce(&mut Assembler)) {
        let start = self.words.len();
        emit(self);
        self.words[start..].iter_mut().for_each(|word| word.purpose = Purpose::Pinned);
    }

    pub fn symbol(&self, value: i64) -> Arc<SymbolRef> {
        self.symbols[value as usize].clone()
    }
}

pub(super) fn pool_name(constant: &Bits) -> String {
    let bytes = (0..constant.width() as usize / 8).rev();
    bytes.fold(".Lpool.".into(), |name, index| name + &format!("{:02x}", constant.byte(index)))
}

/// For the tests of the tables: the bits and text of a row with these results and operands, or
/// `None` if it has no code of its own. A tied operand is set to its result's register, and a
/// displacement is brought within reach.
#[doc(hidden)]
pub fn encode_row(
    isa: &Isa,
    instr: &'static Instr,
    size: u32,
    values: &mut [i64],
) -> Option<Vec<(u32, String)>> {
    let format = Format::of(instr);
    for (index, (_, field)) in format.fields.iter().enumerate() {
        values[index] = match (field.role, field.kind) {
            (Role::Tied(def), _) => values[def],
            (Role::Displacement(reach), _) => values[index] % reach / WORD_BYTES * WORD_BYTES,
            (Role::Pooled, _) | (_, OperandKind::Slot | OperandKind::Symbol) => return None,
            _ => values[index],
        };
    }
    let mut out = Assembler::new(isa.layout.big_endian);
    let mut word = Word::new(format, size, values);
    for ((_, field), value) in format.fields.iter().zip(&mut word.values) {
        *value += if let OperandKind::Float(_) = field.kind { FLOAT.into() } else { 0 };
    }
    out.put(word);
    let written = |word: &Word| (word.encode(), word.text(|_, bytes| format!(".{bytes:+}")));
    (!matches!(format.encoding, Encoding::Alias)).then(|| out.words.iter().map(written).collect())
}
