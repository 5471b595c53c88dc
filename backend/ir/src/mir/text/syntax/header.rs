//! What a file's keys say of a function: its stage, stack objects, registers and jump tables.

use super::keys::{Role, role};
use super::yaml::{Document, Field, single};
use super::{FixedObject, Home, Line, Listing, Reader, number_after};
use crate::Diagnostic;
use crate::llvm::text::keywords::meaning;
use crate::mir::text::{Dialect, Gap, Read, STAGES, unmodelled};
use crate::mir::{Isa, SlotData, Stage};
use rustc_hash::{FxHashMap, FxHashSet};

impl<'a> Listing<'a> {
    pub(in crate::mir::text) fn from_document(
        text: &'a str,
        document: &Document,
        dialect: Dialect,
        isa: &'static Isa,
    ) -> Read<Listing<'a>> {
        let callees = document.fields.iter().filter(|it| it.path == "returnsTwice");
        let callees = callees.filter(|it| !it.value.is_empty());
        let mut listing = Listing {
            text,
            name: (*document.name).into(),
            title: Line::at(document.name_span.clone()),
            is_file: true,
            stage: stage(&document.fields)?,
            returns_twice: callees.map(|it| (*it.value).into()).collect(),
            ..Listing::default()
        };
        listing.read_lists(document, isa)?;
        let mut reader = Reader { dialect, isa, listing };
        reader.judge_keys(document)?;
        reader.body(document.body.clone())?;
        Ok(reader.listing)
    }

    fn read_lists(&mut self, document: &Document, isa: &Isa) -> Result<(), Diagnostic> {
        const OBJECT: &str = "stack object";
        let mut numbers = FxHashSet::default();
        for item in document.items("stack") {
            let number = item.required("id", OBJECT)?;
            if !numbers.insert(number) {
                return Err(item.error("this stack object is defined twice"));
            }
            let size = match item.has("type", "variable-sized") {
                true => item.number("size")?.unwrap_or(0),
                false => item.required("size", OBJECT)?,
            };
            self.has_variable_slot |= item.has("type", "variable-sized");
            let align = item.number("alignment")?.unwrap_or(1);
            self.slots.push((number, SlotData { size, align, incoming: item.number("incoming")? }));
        }
        for item in document.items("fixedStack") {
            let is_set = |key| item.all(key).any(|it| it.value != "false");
            let object = FixedObject {
                offset: item.number("offset")?.unwrap_or(0),
                is_immutable: is_set("isImmutable"),
                is_aliased: is_set("isAliased"),
                is_spill_slot: item.has("type", "spill-slot"),
            };
            if self.fixed.insert(item.required("id", OBJECT)?, object).is_some() {
                return Err(item.error("this stack object is defined twice"));
            }
        }
        for item in document.items("registers") {
            let name = format!("%{}", item.required::<u32>("id", "register")?);
            let home = item.all("class").find_map(|it| Home::named(&it.value, isa));
            self.homes.extend(home.map(|home| (name, home)));
        }
        for item in document.items("constants") {
            let value = item.all("value").filter(|_| !item.has("isTargetSpecific", "true"));
            let entry =
                (value.map(|it| &*it.value).collect(), item.number("alignment")?.unwrap_or(1));
            if self.pool.insert(item.required("id", "constant")?, entry).is_some() {
                return Err(item.error("this constant is defined twice"));
            }
        }
        for item in document.items("jumpTable.entries") {
            let block =
                |it: &Field| number_after("%bb.", &it.value).ok_or_else(|| it.expected("a block"));
            let blocks = item.all("blocks").filter(|it| !it.value.is_empty()).map(block);
            let blocks = blocks.collect::<Result<_, _>>()?;
            if self.tables.insert(item.required("id", "jump table")?, blocks).is_some() {
                return Err(item.error("this jump table is defined twice"));
            }
        }
        Ok(())
    }

    pub(super) fn keep(&mut self, key: &str, owner: &str, value: &str) {
        *self.kept.entry((key.into(), owner.into())).or_default() += &format!("{value}\n");
    }
}

impl Reader<'_> {
    fn judge_keys(&mut self, document: &Document) -> Read<()> {
        let has_failed = |it: &Field| it.path == "failedISel" && it.value != "false";
        if !self.is_own() && document.fields.iter().any(has_failed) {
            return unmodelled(Gap::FailedSelection);
        }
        let mut owners = FxHashMap::<_, String>::default();
        // llc numbers fixed objects anew each time that it reads them.
        for item in document.items("fixedStack") {
            let offset = item.number::<i64>("offset")?.unwrap_or(0);
            let size = item.number::<u64>("size")?.unwrap_or(0);
            owners.insert(item.0[0].item, format!("{offset} {size}"));
        }
        for item in ["stack", "constants", "liveins"].into_iter().flat_map(|it| document.items(it))
        {
            let owner = item.all("id").chain(item.all("reg")).map(|it| &*it.value);
            owners.insert(item.0[0].item, owner.collect());
        }
        for field @ Field { path, value, item, .. } in &document.fields {
            match (role(field), self.dialect, &**path, &**value) {
                (.., "registers.class", class) if Home::named(class, self.isa).is_none() => {
                    self.lack(Gap::RegisterClass(class.into()))?
                }
                (Role::Read | Role::Harmless, ..) => {}
                // Of a target's own settings, only the flushing of denormals bears on generic opcodes.
                (Role::Unknown, ..)
                    if !self.isa.has_rows()
                        && path.starts_with("machineFunctionInfo.")
                        && (!path.ends_with("denormals") || value == "true") =>
                {
                    self.listing.keep(path, "", value)
                }
                (Role::Ours, Dialect::Own, ..) | (Role::Llcs, Dialect::Llc, ..) => {}
                (Role::Kept, Dialect::Llc, ..) => {
                    self.listing.keep(path, owners.get(item).map_or("", |it| it), value)
                }
                // Every instruction is aligned so far, and no pass of ours looks at an object's name.
                (Role::Kept, _, "alignment", "2" | "4") | (Role::Kept, _, "stack.name", _) => {}
                (Role::Kept, _, "stack.type", "variable-sized") => {}
                (Role::Ours | Role::Llcs | Role::Kept | Role::Unknown, ..) => {
                    self.lack(Gap::Key(path.clone()))?
                }
            }
        }
        Ok(())
    }
}

fn stage(fields: &[Field]) -> Result<Option<Stage>, Diagnostic> {
    if let Some(field) = single(fields, "stage")? {
        let names = "`translated`, `generic`, `legalized`, `plain` or `selected`";
        return meaning(&STAGES, &field.value).map(Some).ok_or_else(|| field.expected(names));
    }
    for (key, stage) in [("selected", Stage::Selected), ("legalized", Stage::Legalized)] {
        match single(fields, key)? {
            Some(field) if field.value == "true" => return Ok(Some(stage)),
            Some(field) if field.value != "false" => {
                return Err(field.expected("`true` or `false`"));
            }
            _ => {}
        }
    }
    Ok(None)
}
