//! Writes an [`Image`] as assembly text, one line for each word of the object's code.

use super::Code;
use super::ObjectTarget;
use super::data::Piece;
use super::exceptions::{INDIRECT, reference_name, table_name};
use super::image::{Alias, Common, Content, Definition, Image, Section};
use super::sections::Type;
use super::unwind;
use super::word::WORD_BYTES;
use lockstep_ir::llvm::{Linkage, Symbol, Visibility};
use lockstep_ir::mir::OperandKind;
use std::fmt::{self, Display, Formatter};

pub(super) struct Listing<'a> {
    pub image: &'a Image<'a>,
    pub target: &'a ObjectTarget,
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
        f.write_str(self.target.description.object.directives)?;
        let mut numbers = 0..;
        for (index, section) in self.image.sections.iter().enumerate() {
            heading(f, index, section)?;
            let mut definitions = section.definitions.iter().zip(&mut numbers);
            definitions
                .try_for_each(|(definition, number)| self.definition(f, number, definition))?;
        }
        for Common { symbol, align, size } in &self.image.commons {
            binding(f, symbol)?;
            writeln!(f, "\t.comm {}, {size}, {align}", quoted(&symbol.name))?;
        }
        for &Alias { symbol, target, offset, size } in &self.image.aliases {
            declare(f, symbol, size.is_none(), size)?;
            writeln!(f, "\t.set {}, {}", quoted(&symbol.name), plus(target, offset))?;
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
        writeln!(f, "\n\t.balign {}, 0", definition.align)?;
        if let Some(symbol) = &definition.symbol {
            let is_code = matches!(definition.content, Content::Code(_));
            declare(f, symbol, is_code, Some(definition.size))?;
            writeln!(f, "{}:", quoted(&symbol.name))?;
        }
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
                    self.target.layout.pointer_width / 8,
                    plus(name, *addend)
                )
            }
            Piece::Distance(name, addend) => writeln!(f, "\t.4byte {}-.", plus(name, *addend)),
        }
    }
}

fn heading(f: &mut Formatter<'_>, index: usize, section: &Section<'_>) -> fmt::Result {
    let kind = section.kind;
    let section_type = match kind.ty {
        Type::Bits => "progbits",
        Type::Zeros => "nobits",
        Type::Note => "note",
        Type::Constructors => "init_array",
        Type::Destructors => "fini_array",
        Type::EarlyConstructors => "preinit_array",
    };
    let flags = [
        ('w', kind.is_writable),
        ('x', kind.is_code),
        ('M', kind.entry_size.is_some()),
        ('T', kind.is_thread_local),
        ('G', section.group.is_some()),
        ('R', kind.is_retained),
    ];
    let flags: String =
        flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect();
    write!(f, "\n\t.section {},\"a{flags}\",@{section_type}", quoted(&section.name))?;
    kind.entry_size.map_or(Ok(()), |size| write!(f, ",{size}"))?;
    section.group.map_or(Ok(()), |group| write!(f, ",{},comdat", quoted(group)))?;
    if section.is_apart { writeln!(f, ",unique,{index}") } else { writeln!(f) }
}

fn declare(
    f: &mut Formatter<'_>,
    symbol: &Symbol,
    is_code: bool,
    size: Option<u64>,
) -> fmt::Result {
    let (name, kind) = (quoted(&symbol.name), if is_code { "function" } else { "object" });
    binding(f, symbol)?;
    writeln!(f, "\t.type {name}, @{}", if symbol.thread_local { "tls_object" } else { kind })?;
    size.map_or(Ok(()), |size| writeln!(f, "\t.size {name}, {size}"))
}

fn binding(f: &mut Formatter<'_>, symbol: &Symbol) -> fmt::Result {
    let linkage = match symbol.linkage {
        Linkage::External => Some("globl"),
        Linkage::Weak | Linkage::ExternWeak => Some("weak"),
        Linkage::Common if symbol.thread_local => Some("weak"),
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
        if let Some((field, _)) = word.row.displacement() {
            labelled[target(index, word.values[field])] = true;
        }
    }
    let mut rules = code.unwind.iter().peekable();
    writeln!(f, "\t.cfi_startproc")?;
    if let Some(table) = &code.exceptions {
        writeln!(
            f,
            "\t.cfi_personality {INDIRECT}, {}",
            quoted(&reference_name(&table.personality))
        )?;
        writeln!(f, "\t.cfi_lsda {}, {}", unwind::RELATIVE.0, quoted(&table_name(&code.name)))?;
    }
    if code.has_b_key {
        writeln!(f, "\t.cfi_b_key_frame")?;
    }
    for (index, word) in code.words.iter().enumerate() {
        while let Some((_, rule)) = rules.next_if(|(at, _)| *at as usize == index) {
            writeln!(f, "\t{}", unwind::directive(rule))?;
        }
        if labelled[index] {
            writeln!(f, ".L{number}_{index}:")?;
        }
        let text = word.text(|field, value| match field.kind {
            OperandKind::Block => format!(".L{number}_{}", target(index, value)),
            _ => plus(&code.symbols[value as usize].name, code.symbols[value as usize].offset),
        });
        writeln!(f, "\t{text}")?;
    }
    writeln!(f, "\t.cfi_endproc")
}
