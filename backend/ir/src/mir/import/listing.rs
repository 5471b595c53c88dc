//! A function's blocks, stack objects and jump tables, from either of llc's two forms of text.

use super::line::{Argument, Line};
use super::{Import, unmodelled};
use crate::Diagnostic;
use crate::mir::text::documents::{Document, Header, field, items, lines};
use crate::mir::text::operands::number_after;
use crate::mir::{Isa, SlotData};
use crate::source::span_of;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// The properties of a function that is not, or no longer, generic.
const NOT_GENERIC: [(&str, &str, &str); 2] = [
    ("failedISel", "FailedISel", "a function that GlobalISel gave up on"),
    ("selected", "Selected", "code after instruction selection"),
];

/// Lines that have no meaning for values.
const IGNORED: [&str; 6] = [";", "#", "liveins:", "DBG_", "LIFETIME_", "PSEUDO_PROBE"];

#[derive(Default)]
pub(super) struct Listing<'a> {
    pub name: Arc<str>,
    pub span: Range<usize>,
    pub slots: Vec<(u32, SlotData)>,
    /// How far each fixed object lies above the stack pointer on entry.
    pub fixed: FxHashMap<u32, i64>,
    pub tables: FxHashMap<u32, Vec<u32>>,
    pub blocks: Vec<ListedBlock<'a>>,
}

pub(super) struct ListedBlock<'a> {
    pub number: u32,
    pub span: Range<usize>,
    /// Whether control leaves it for the next block, if its last instruction lets it.
    pub falls_through: bool,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Listing<'a> {
    pub fn from_document(
        text: &'a str,
        document: &Document,
        header: &Header,
        isa: &Isa,
    ) -> Import<Listing<'a>> {
        for (key, _, what) in NOT_GENERIC {
            if document.value(text, key)? == Some("true") {
                return unmodelled(what);
            }
        }
        let (name, span, slots) =
            (header.name.clone(), header.name_span.clone(), header.slots.clone());
        let mut listing = Listing { name, span, slots, ..Listing::default() };
        for item in items(text, document.value(text, "fixedStack")?.unwrap_or("[]"))? {
            let offset = field(text, item, "offset", Some(0))?;
            listing.fixed.insert(field(text, item, "id", None)?, offset);
        }
        for table in document.value(text, "jumpTable")?.unwrap_or_default().split("- id:").skip(1) {
            let number = table.split_whitespace().next().and_then(|number| number.parse().ok());
            listing.tables.extend(number.map(|number| (number, block_numbers(table))));
        }
        listing.read_blocks(text, header.body.clone(), true, isa)?;
        if listing.blocks.is_empty() {
            return unmodelled("a function that is not translated yet");
        }
        Ok(listing)
    }

    pub fn from_dump(text: &'a str, isa: &Isa) -> Import<Listing<'a>> {
        let (head, _) = text.split_once("\nbb.").unwrap_or((text, ""));
        let title = head.lines().next().unwrap_or_default();
        let parts =
            title.strip_prefix("# Machine code for function ").and_then(|it| it.rsplit_once(':'));
        let (name, properties) =
            parts.ok_or_else(|| Diagnostic::new(0..title.len(), "expected a function's title"))?;
        for (_, property, what) in NOT_GENERIC {
            if properties.split(',').any(|written| written.trim() == property) {
                return unmodelled(what);
            }
        }
        let mut listing = Listing { name: name.into(), span: 0..title.len(), ..Listing::default() };
        for line in head.lines().map(str::trim) {
            if let Some(object) = line.strip_prefix("fi#") {
                let malformed = || Diagnostic::new(span_of(text, line), "expected a stack object");
                listing.read_object(object).ok_or_else(malformed)?;
            } else if let Some((table, blocks)) = line.split_once(':') {
                listing.tables.extend(
                    number_after("%jump-table.", table).map(|it| (it, block_numbers(blocks))),
                );
            }
        }
        listing.read_blocks(text, head.len()..text.len(), false, isa)?;
        Ok(listing)
    }

    /// Such as `-1: size=4, align=8, fixed, at location [SP+16]`. The fixed ones come first.
    fn read_object(&mut self, object: &str) -> Option<()> {
        let (number, facts) = object.split_once(':')?;
        let after = |mark| facts.split_once(mark)?.1.split([',', ']']).next();
        if number.starts_with('-') {
            let offset = after("[SP").filter(|it| !it.is_empty()).unwrap_or("0");
            self.fixed.insert(self.fixed.len() as u32, offset.parse().ok()?);
        } else if let (Some(size), Some(align)) = (after("size="), after("align=")) {
            self.slots.push((
                number.parse().ok()?,
                SlotData::local(size.parse().ok()?, align.parse().ok()?),
            ));
        }
        Some(())
    }

    /// A file may leave out successors that can be guessed, but a dump lists them all.
    fn read_blocks(
        &mut self,
        text: &'a str,
        body: Range<usize>,
        guesses: bool,
        isa: &Isa,
    ) -> Import<()> {
        for span in lines(text, body) {
            let line = text[span].trim_start();
            let span = span_of(text, line);
            if line.is_empty() || IGNORED.iter().any(|start| line.starts_with(start)) {
                continue;
            }
            if let Some(number) =
                line.split([' ', ':']).next().and_then(|it| number_after("bb.", it))
            {
                self.blocks.push(ListedBlock {
                    number,
                    span,
                    falls_through: guesses,
                    lines: Vec::new(),
                });
                continue;
            }
            let Some(block) = self.blocks.last_mut() else {
                return Err(
                    Diagnostic::new(span, "expected a block's label, such as `bb.0:`").into()
                );
            };
            match line.strip_prefix("successors:") {
                Some(successors) => block.falls_through = !successors.is_empty(),
                None if line.starts_with("INLINEASM") => return unmodelled("inline assembly"),
                None => block.lines.push(Line::read(text, span, isa)?),
            }
        }
        if let Some(last) = self.blocks.last_mut() {
            last.falls_through = false;
        }
        Ok(())
    }

    /// The numbers of the blocks that the one at `index` may go to.
    pub fn successors(&self, index: usize) -> Vec<u32> {
        let block = &self.blocks[index];
        let mut targets = Vec::new();
        for line in block.lines.iter().filter(|line| line.opcode.starts_with("G_BR")) {
            for argument in &line.arguments {
                match argument {
                    Argument::Block(number) => targets.push(*number),
                    Argument::JumpTable(table) => {
                        targets.extend(self.tables.get(table).into_iter().flatten())
                    }
                    _ => {}
                }
            }
        }
        let leaves = block.lines.last().is_some_and(|line| {
            matches!(line.opcode, "G_BR" | "G_BRJT") || super::calls::leaves_function(line.opcode)
        });
        if block.falls_through && !leaves {
            targets.push(self.blocks[index + 1].number);
        }
        targets
    }
}

fn block_numbers(text: &str) -> Vec<u32> {
    let words =
        text.split(|character: char| character.is_whitespace() || ",'[]".contains(character));
    words.filter_map(|word| number_after("%bb.", word)).collect()
}
