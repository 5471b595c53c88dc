//! What llc's print options show above a function's first block.

use super::{FixedObject, Line, Listing, Reader, number_after};
use crate::Diagnostic;
use crate::mir::text::{Dialect, Gap, Read, unmodelled};
use crate::mir::{Isa, SlotData};
use crate::source::span_of;

/// Harmless: they say which passes have run, or restate the body.
const PROPERTIES: [&str; 9] = [
    "",
    "IsSSA",
    "NoPHIs",
    "NoVRegs",
    "TracksLiveness",
    "Legalized",
    "RegBankSelected",
    "FailsVerification",
    "TracksDebugUserValues",
];

/// Harmless: headings, and lists that are empty.
const HEADINGS: [&str; 7] = [
    "",
    "Frame Objects:",
    "Jump Tables:",
    "Constant Pool:",
    "save/restore points:",
    "save points are empty",
    "restore points are empty",
];

impl<'a> Listing<'a> {
    pub fn from_dump(text: &'a str, isa: &'static Isa) -> Read<Listing<'a>> {
        let (head, _) = text.split_once("\nbb.").unwrap_or((text, ""));
        let title = head.lines().next().unwrap_or_default();
        let parts =
            title.strip_prefix("# Machine code for function ").and_then(|it| it.rsplit_once(':'));
        let (name, properties) =
            parts.ok_or_else(|| Diagnostic::new(0..title.len(), "expected a function's title"))?;
        if let Some(other) =
            properties.split(',').map(str::trim).find(|it| !PROPERTIES.contains(it))
        {
            return unmodelled(match other {
                "FailedISel" => Gap::FailedSelection,
                _ => Gap::Property(other.into()),
            });
        }
        let (name, title) = (name.into(), Line::at(0..title.len()));
        let mut listing = Listing { text, name, title, ..Listing::default() };
        for line in head.lines().skip(1).map(str::trim).filter(|it| !HEADINGS.contains(it)) {
            let (key, rest) = line.split_once(':').unwrap_or((line, ""));
            let malformed = |what| Diagnostic::new(span_of(text, line), format!("expected {what}"));
            if let Some(number) = key.strip_prefix("fi#") {
                listing
                    .read_object(number.parse().map_err(|_| malformed("a stack object"))?, rest)?;
            } else if let Some(table) = number_after("%jump-table.", key) {
                let blocks = rest.split_whitespace().map(|it| number_after("%bb.", it));
                let blocks = blocks.collect::<Option<_>>().ok_or_else(|| malformed("blocks"))?;
                listing.tables.insert(table, blocks);
            } else if key.starts_with("cp#") {
                listing.keep("constants", key, rest);
            } else if key == "Function Live Ins" {
                // The registers alone repeat those of the entry block.
                for (register, copy) in rest.split(',').filter_map(|it| it.split_once(" in ")) {
                    listing.keep("liveins.virtual-reg", register.trim(), copy);
                }
            } else {
                return unmodelled(Gap::Heading(key.into()));
            }
        }
        let mut reader = Reader { dialect: Dialect::Llc, isa, listing };
        reader.body(head.len()..text.len())?;
        Ok(reader.listing)
    }

    /// Such as `size=4, align=8, fixed, at location [SP+16]`. The fixed ones come first.
    fn read_object(&mut self, number: i32, facts: &str) -> Read<()> {
        let (mut size, mut align, mut offset) = (0, 1, 0);
        for fact in facts.split(',').map(str::trim) {
            let location = fact.strip_prefix("at location [SP").and_then(|it| it.strip_suffix(']'));
            let value = |key| fact.strip_prefix(key)?.parse::<u64>().ok();
            match (fact, value("size="), value("align="), location.map(str::parse)) {
                (_, Some(bytes), ..) => size = bytes,
                (_, _, Some(bytes), _) => align = bytes,
                (.., Some(Ok(bytes))) => offset = bytes,
                ("variable sized", ..) => self.has_variable_slot = true,
                ("fixed", ..) if number < 0 => {}
                ("dead", ..) if number >= 0 => return Ok(()),
                ("at location [SP]", ..) => {}
                _ => return unmodelled(Gap::StackAttribute(fact.into())),
            }
        }
        match u32::try_from(number) {
            Ok(number) => {
                self.slots.push((number, SlotData::local(size, align)));
                if offset != 0 {
                    self.keep("stack.offset", &number.to_string(), &offset.to_string());
                }
            }
            Err(_) => {
                let object = FixedObject { offset, ..FixedObject::default() };
                self.fixed.insert(self.fixed.len() as u32, object);
                self.keep("fixedStack", &offset.to_string(), facts);
            }
        }
        Ok(())
    }
}
