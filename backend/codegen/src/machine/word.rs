//! An instruction whose registers are known, and the list that emission appends to.

use super::frame::Stage;
use lockstep_ir::Bits;
use lockstep_ir::mir::{Behaviour, OperandKind, Reach, SymbolRef};
use lockstep_isa::{Encoding, Field, Instruction, Operands, Row};
use std::sync::Arc;

/// Every instruction of every target is this many bytes long.
pub(crate) const WORD_BYTES: i64 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub row: &'static Row,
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
    pub fn new(row: &'static Row, size: u32, given: &[i64]) -> Word {
        let mut values = [0; 6];
        values[..given.len()].copy_from_slice(given);
        Word { row, size, purpose: Purpose::Own, values }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, i64)> + use<> {
        self.row.fields.iter().zip(self.values)
    }

    pub fn instruction(&self) -> Instruction {
        Instruction { row: self.row, operands: Operands { size: self.size, values: self.values } }
    }

    pub fn encode(&self) -> u32 {
        let own = self.instruction();
        let bits = planted!("encoder-loses-bit", crate::planted::lose_bit(own), own).encode();
        planted!("register-bit-flipped", bits ^ u32::from(self.row.name == "XOR") << 16, bits)
    }

    /// `place` gives the text of a symbol or a displacement.
    pub fn text(&self, place: impl Fn(&Field, i64) -> String) -> String {
        self.instruction().text(place)
    }

    /// Whether it is a branch, a call or a return.
    pub fn transfers(&self) -> bool {
        self.row.behaviour == Behaviour::Branch
    }

    /// The index of the symbol that the linker completes it with.
    pub fn symbol(&self) -> Option<usize> {
        self.row.relocation?;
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
}

/// `word!(row, size; values...)`, where a value is anything that converts to `i64`.
macro_rules! word {
    ($row:expr, $size:expr; $($value:expr),*) => {
        $crate::machine::word::Word::new($row, $size, &[$(i64::from($value)),*])
    };
}

pub(crate) use word;

/// A pseudo-instruction, and what appends the words that it stands for.
pub(crate) type Expansion = (&'static Row, fn(&mut Assembler, &Word));

pub(crate) struct Assembler {
    expansions: &'static [Expansion],
    pub words: Vec<Word>,
    pub symbols: Vec<Arc<SymbolRef>>,
    /// The constants that are read from memory, some more than once.
    pub pool: Vec<Bits>,
    pub big_endian: bool,
    /// Whether calls must avoid the stubs that bind a symbol on its first use.
    pub binds_now: bool,
}

impl Assembler {
    pub fn new(expansions: &'static [Expansion], big_endian: bool) -> Assembler {
        let (words, symbols, pool) = Default::default();
        Assembler { expansions, words, symbols, pool, big_endian, binds_now: false }
    }

    /// Appends the real instructions that `word` stands for.
    pub fn put(&mut self, word: Word) {
        match word.row.encoding {
            Encoding::Pseudo => {
                let found = self.expansions.iter().find(|(row, _)| *row == word.row);
                found.expect("the target expands each pseudo-instruction").1(self, &word)
            }
            _ => self.words.push(word),
        }
    }

    /// The value of a field that refers to `name` plus `offset`.
    pub fn refer(&mut self, name: Arc<str>, offset: i64, reach: Reach) -> i64 {
        self.symbols.push(Arc::new(SymbolRef { name, offset, reach }));
        self.symbols.len() as i64 - 1
    }

    pub fn refer_to(&mut self, symbol: &Arc<SymbolRef>) -> i64 {
        self.symbols.push(symbol.clone());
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
