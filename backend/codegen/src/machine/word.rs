//! An instruction whose registers are known, and the list that emission appends to.

use super::format::{Encoding, Field, Format, Role};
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
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Own,
    /// A call or a return, with the set of registers that it passes values in.
    Passes(u32),
    /// The allocator's: from the second field's register to the first's.
    Move,
    /// The allocator's: between the first field's register and the spill slot with this index.
    Spill(u32),
    Reload(u32),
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
            bits ^ (field.encode)(value, self) << field.position
        })
    }

    /// `place` gives the text of a symbol or a displacement.
    pub fn text(&self, place: impl Fn(&Field, i64) -> String) -> String {
        let mut pieces = self.pattern().1.split(['{', '}']);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        while let (Some(name), Some(after)) = (pieces.next(), pieces.next()) {
            let mut names = self.format.fields.iter().map(|(name, _)| name.trim_start_matches('_'));
            let index = names.position(|own| own == name).expect("the text names a field");
            let (field, value) = (&self.format.fields[index].1, self.values[index]);
            text += &match field.kind {
                OperandKind::Symbol | OperandKind::Block => place(field, value),
                _ => (field.print)(value, self),
            };
            text += after;
        }
        text
    }

    /// Whether it is a branch, a call or a return.
    pub fn transfers(&self) -> bool {
        self.format.behaviour == Behaviour::Branch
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
    pub big_endian: bool,
}

impl Assembler {
    pub fn new(big_endian: bool) -> Assembler {
        Assembler { words: Vec::new(), symbols: Vec::new(), big_endian }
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

    pub fn symbol(&self, value: i64) -> Arc<SymbolRef> {
        self.symbols[value as usize].clone()
    }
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
            (_, OperandKind::Slot | OperandKind::Symbol) => return None,
            _ => values[index],
        };
    }
    let mut out = Assembler::new(isa.layout.big_endian);
    out.put(Word::new(format, size, values));
    let written = |word: &Word| (word.encode(), word.text(|_, bytes| format!(".{bytes:+}")));
    (!matches!(format.encoding, Encoding::Alias)).then(|| out.words.iter().map(written).collect())
}
