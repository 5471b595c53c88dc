//! Writes an [`Image`] as assembly text, one line for each word of the object's code.

use super::Code;
use super::data::Piece;
use super::image::{Content, Definition, Image, Kind};
use super::word::WORD_BYTES;
use crate::Target;
use lockstep_ir::llvm::{Linkage, Symbol, Visibility};
use lockstep_ir::mir::OperandKind;
use std::fmt::{self, Display, Formatter};

pub(super) struct Listing<'a> {
    pub image: &'a Image<'a>,
    pub target: &'a Target,
}

/// A name, in quotes unless an assembler would take it as it is.
fn quoted(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    if name.chars().all(plain)
        && name.trim_start_matches('.').starts_with(|c: char| !c.is_ascii_digit())
    {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}

pub(super) fn plus(name: &str, addend: i64) -> String {
    if addend == 0 { quoted(name) } else { format!("{}{addend:+}", quoted(name)) }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.target.emitter.description().object.directives)?;
        let mut current = None;
        for (number, definition) in self.image.definitions.iter().enumerate() {
            writeln!(f)?;
            if !definition.is_common()
                && current.replace(definition.section) != Some(definition.section)
            {
                section(f, definition.section, self.image.kinds[definition.section])?;
            }
            self.definition(f, number, definition)?;
        }
        self.image.imports.iter().try_for_each(|symbol| binding(f, symbol))?;
        writeln!(f, "\n\t.section .note.GNU-stack,\"\",@progbits")
    }
}

impl Listing<'_> {
    fn definition(
        &self,
        f: &mut Formatter<'_>,
        number: usize,
        definition: &Definition<'_>,
    ) -> fmt::Result {
        let Definition { symbol, size, align, .. } = definition;
        let name = quoted(&symbol.name);
        binding(f, symbol)?;
        if definition.is_common() {
            return writeln!(f, "\t.comm {name}, {size}, {align}");
        }
        let kind = if let Content::Code(_) = definition.content { "function" } else { "object" };
        writeln!(
            f,
            "\t.type {name}, @{kind}\n\t.size {name}, {size}\n\t.balign {align}, 0\n{name}:"
        )?;
        match &definition.content {
            Content::Code(code) => instructions(f, number, code),
            Content::Data(pieces) => pieces.iter().try_for_each(|piece| self.piece(f, piece)),
        }
    }

    fn piece(&self, f: &mut Formatter<'_>, piece: &Piece) -> fmt::Result {
        match piece {
            Piece::Bytes(bytes) => bytes.chunks(16).try_for_each(|line| {
                let numbers: Vec<String> = line.iter().map(u8::to_string).collect();
                writeln!(f, "\t.byte {}", numbers.join(", "))
            }),
            Piece::Zeros(count) => writeln!(f, "\t.zero {count}"),
            Piece::Address(name, addend) => {
                writeln!(
                    f,
                    "\t.{}byte {}",
                    self.target.layout().pointer_width / 8,
                    plus(name, *addend)
                )
            }
            Piece::Distance(name, addend) => writeln!(f, "\t.4byte {}-.", plus(name, *addend)),
        }
    }
}

fn section(f: &mut Formatter<'_>, name: &str, kind: Kind) -> fmt::Result {
    let (flags, section_type) = match kind {
        Kind::Text => ("ax", "progbits"),
        Kind::ReadOnly => ("a", "progbits"),
        Kind::Data => ("aw", "progbits"),
        Kind::Zeros => ("aw", "nobits"),
        Kind::Constructors => ("aw", "init_array"),
        Kind::Destructors => ("aw", "fini_array"),
    };
    writeln!(f, "\t.section {},\"{flags}\",@{section_type}", quoted(name))
}

fn binding(f: &mut Formatter<'_>, symbol: &Symbol) -> fmt::Result {
    let linkage = match symbol.linkage {
        Linkage::External => Some("globl"),
        Linkage::Weak | Linkage::ExternWeak => Some("weak"),
        Linkage::Internal | Linkage::Private | Linkage::Common => None,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some("hidden"),
        Visibility::Protected => Some("protected"),
    };
    let mut directives = linkage.into_iter().chain(visibility);
    directives.try_for_each(|directive| writeln!(f, "\t.{directive} {}", quoted(&symbol.name)))
}

/// `number` keeps the labels of different functions apart.
fn instructions(f: &mut Formatter<'_>, number: usize, code: &Code) -> fmt::Result {
    let target = |index: usize, bytes: i64| (index as i64 + bytes / WORD_BYTES) as usize;
    let mut labelled = vec![false; code.words.len() + 1];
    for (index, word) in code.words.iter().enumerate() {
        if let Some((field, _)) = word.displacement() {
            labelled[target(index, word.values[field])] = true;
        }
    }
    for (index, word) in code.words.iter().enumerate() {
        if labelled[index] {
            writeln!(f, ".L{number}_{index}:")?;
        }
        let text = word.text(|field, value| match field.kind {
            OperandKind::Block => format!(".L{number}_{}", target(index, value)),
            _ => plus(&code.symbols[value as usize].name, code.symbols[value as usize].offset),
        });
        writeln!(f, "\t{text}")?;
    }
    Ok(())
}
