//! A function's blocks, stack objects and jump tables, and how a file gives them.

use super::fixed::FixedObject;
use super::line::{Argument, Line, Token};
use super::metadata::Metadata;
use super::{Import, Setting, unmodelled};
use crate::Diagnostic;
use crate::mir::text::annotations::{self, Home};
use crate::mir::text::documents::{Header, lines};
use crate::mir::text::keys::{Role, role};
use crate::mir::text::operands::number_after;
use crate::mir::text::yaml::{Field, items};
use crate::mir::{Isa, SlotData};
use crate::source::span_of;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// The properties of a function that is not, or no longer, generic: in a file, and in a dump.
pub(super) const NOT_GENERIC: [(&str, &str, &str); 2] = [
    ("failedISel", "FailedISel", "a function that GlobalISel gave up on"),
    ("selected", "Selected", "code after instruction selection"),
];

/// Harmless: they make debug information and profiles, and no code.
const REMARKS: [&str; 6] =
    ["DBG_VALUE", "DBG_VALUE_LIST", "DBG_LABEL", "DBG_INSTR_REF", "DBG_PHI", "PSEUDO_PROBE"];

pub(super) struct Listing<'a> {
    pub name: Arc<str>,
    pub span: Range<usize>,
    /// A file may leave out successors that can be guessed, and even the return.
    pub is_file: bool,
    pub metadata: &'a Metadata<'a>,
    pub slots: Vec<(u32, SlotData)>,
    pub has_variable_slot: bool,
    pub fixed: FxHashMap<u32, FixedObject>,
    /// The banks and classes that `registers:` gives.
    homes: Vec<(String, Home)>,
    pub tables: FxHashMap<u32, Vec<u32>>,
    pub setting: Setting,
    pub blocks: Vec<ListedBlock<'a>>,
}

pub(super) struct ListedBlock<'a> {
    pub number: u32,
    pub span: Range<usize>,
    /// As the text lists them, if it does.
    successors: Option<BTreeSet<u32>>,
    pub live_ins: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(name: Arc<str>, span: Range<usize>, is_file: bool, metadata: &'a Metadata) -> Self {
        let (slots, fixed, homes, tables, setting, blocks) = Default::default();
        let has_variable_slot = false;
        Listing {
            name,
            span,
            is_file,
            metadata,
            slots,
            has_variable_slot,
            fixed,
            homes,
            tables,
            setting,
            blocks,
        }
    }

    pub fn from_document(
        text: &'a str,
        header: &Header,
        metadata: &'a Metadata,
        isa: &Isa,
    ) -> Import<Listing<'a>> {
        let fields = &header.fields[..];
        for (key, _, what) in NOT_GENERIC {
            if fields.iter().any(|it| it.path == key && it.value != "false") {
                return unmodelled(what);
            }
        }
        let mut listing =
            Listing::new(header.name.clone(), header.name_span.clone(), true, metadata);
        listing.slots = header.slots.clone();
        // llc numbers fixed objects anew each time that it reads them.
        let mut owners = FxHashMap::default();
        for item in items(fields, "fixedStack") {
            let offset = item.number("offset")?.unwrap_or(0);
            let has = |key, value| item.all(key).any(|it| it.value == value);
            let is_set = |key| item.all(key).any(|it| it.value != "false");
            let object = FixedObject {
                offset,
                is_immutable: is_set("isImmutable"),
                is_aliased: is_set("isAliased"),
                is_spill_slot: has("type", "spill-slot"),
            };
            if listing.fixed.insert(item.required("id", "stack object")?, object).is_some() {
                return Err(item.error("this stack object is defined twice").into());
            }
            owners.insert(item.0[0].item, format!("{offset} {:?}", item.number::<u64>("size")?));
        }
        for item in ["stack", "constants", "liveins"].into_iter().flat_map(|it| items(fields, it)) {
            let owner = item.all("id").chain(item.all("reg")).map(|it| &*it.value);
            owners.insert(item.0[0].item, owner.collect());
        }
        for item in items(fields, "registers") {
            let name = format!("%{}", item.required::<u32>("id", "register")?);
            let home = item.all("class").find_map(|it| Home::named(&it.value));
            listing.homes.extend(home.map(|home| (name, home)));
        }
        for item in items(fields, "jumpTable.entries") {
            let block = |field: &Field| {
                number_after("%bb.", &field.value)
                    .ok_or_else(|| Diagnostic::new(field.span.clone(), "expected a block"))
            };
            let blocks = item.all("blocks").filter(|it| !it.value.is_empty()).map(block);
            let blocks = blocks.collect::<Result<_, _>>()?;
            if listing.tables.insert(item.required("id", "jump table")?, blocks).is_some() {
                return Err(item.error("this jump table is defined twice").into());
            }
        }
        for field @ Field { path, value, item, .. } in fields {
            listing.has_variable_slot |= path == "stack.type" && value == "variable-sized";
            match role(field) {
                Role::Read if path == "registers.class" && Home::named(value).is_none() => {
                    return unmodelled(format!("`{value}` as a register's bank or class"));
                }
                Role::Read | Role::Llcs | Role::Harmless => {}
                Role::Kept => listing.keep(path, owners.get(item).map_or("", |it| it), value),
                Role::Ours | Role::Unknown => return unmodelled(format!("the key `{path}`")),
            }
        }
        listing.read_blocks(text, header.body.clone(), isa)?;
        if listing.blocks.is_empty() {
            return unmodelled("a function that is not translated yet");
        }
        Ok(listing)
    }

    pub fn keep(&mut self, key: &str, owner: &str, value: &str) {
        *self.setting.kept.entry((key.into(), owner.into())).or_default() += &format!("{value}\n");
    }

    pub fn read_blocks(&mut self, text: &'a str, body: Range<usize>, isa: &Isa) -> Import<()> {
        for span in lines(text, body) {
            let line = text[span].trim_start();
            let (span, first) = (span_of(text, line), line.split(' ').next().unwrap_or_default());
            if line.is_empty() || line.starts_with([';', '#']) || REMARKS.contains(&first) {
                continue;
            }
            if line.starts_with("bb.") {
                let (number, attributes) = annotations::label(text, line)?;
                attributes?;
                let successors = (!self.is_file).then(BTreeSet::new);
                let (live_ins, lines) = Default::default();
                self.blocks.push(ListedBlock { number, span, successors, live_ins, lines });
                continue;
            }
            let Some(block) = self.blocks.last_mut() else {
                return Err(
                    Diagnostic::new(span, "expected a block's label, such as `bb.0:`").into()
                );
            };
            if let Some(list) = line.strip_prefix("successors:") {
                block
                    .successors
                    .get_or_insert_default()
                    .extend(annotations::successors(text, list)?);
            } else if let Some(list) = line.strip_prefix("liveins:") {
                block.live_ins.extend(annotations::live_ins(text, list)?);
            } else if line.starts_with("INLINEASM") {
                return unmodelled("inline assembly");
            } else {
                block.lines.push(Line::read(text, span, isa)?);
            }
        }
        Ok(())
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    /// For each register that has a class, the width of the narrowest.
    pub fn rooms(&self) -> FxHashMap<&str, u32> {
        let registers =
            self.lines().flat_map(|it| it.defs.iter().map(Token::peek).chain(it.uses()));
        let inline = registers.filter_map(|it| Some((it.name, it.home?)));
        let mut rooms = FxHashMap::default();
        for (name, home) in self.homes.iter().map(|it| (&*it.0, it.1)).chain(inline) {
            if let Home::Class(width) = home {
                let room = rooms.entry(name).or_insert(width);
                *room = width.min(*room);
            }
        }
        rooms
    }

    /// Whether control leaves the block for the next one, if its last instruction lets it.
    pub fn falls_through(&self, index: usize) -> bool {
        index + 1 < self.blocks.len()
            && self.blocks[index].successors.as_ref().is_none_or(|it| !it.is_empty())
    }

    /// The numbers of the blocks that the one at `index` may go to.
    pub fn successors(&self, index: usize) -> Vec<u32> {
        let block = &self.blocks[index];
        let mut targets = Vec::new();
        for line in block.lines.iter().filter(|line| line.opcode.starts_with("G_BR")) {
            for argument in &line.arguments {
                match argument.peek() {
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
        if self.falls_through(index) && !leaves {
            targets.push(self.blocks[index + 1].number);
        }
        targets
    }

    /// llc's passes go by the list, and the machine by the branches.
    pub fn check_successors(&self, index: usize) -> Import<()> {
        match &self.blocks[index].successors {
            Some(listed) if *listed != BTreeSet::from_iter(self.successors(index)) => {
                unmodelled("a list of successors that differs from the block's branches")
            }
            _ => Ok(()),
        }
    }
}
