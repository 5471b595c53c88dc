//! Types, and the definitions of the named structs that a module uses.

use super::{Printer, UniqueNames};
use crate::llvm::text::keywords::{FLOATS, keyword};
use crate::llvm::text::name::Spelled;
use crate::llvm::{StructType, Type};
use rustc_hash::FxHashMap;
use std::fmt::{self, Write};
use std::sync::Arc;

/// The named structs met so far. Different structs with one name get different names.
#[derive(Default)]
pub(super) struct StructNames {
    names: UniqueNames,
    by_name: FxHashMap<Arc<str>, Vec<usize>>,
    met: Vec<(Arc<StructType>, String)>,
}

impl StructNames {
    fn spelling(&mut self, name: &Arc<str>, structure: &Arc<StructType>) -> &str {
        let namesakes = self.by_name.entry(name.clone()).or_default();
        let known = namesakes.iter().copied().find(|&index| self.met[index].0 == *structure);
        let index = known.unwrap_or_else(|| {
            namesakes.push(self.met.len());
            self.met.push((structure.clone(), self.names.claim(name)));
            self.met.len() - 1
        });
        &self.met[index].1
    }

    pub fn definitions(&mut self) -> Result<String, fmt::Error> {
        let mut out = String::new();
        // Printing one definition may meet more.
        let mut index = 0;
        while let Some((structure, name)) = self.met.get(index).cloned() {
            write!(out, "%{name} = type ")?;
            write_fields(&mut out, &structure, Some(self))?;
            out.push('\n');
            index += 1;
        }
        Ok(out)
    }
}

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: &Type) -> fmt::Result {
        write_type(&mut self.out, ty, Some(&mut self.structs))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_type(f, self, None)
    }
}

fn write_type(out: &mut dyn Write, ty: &Type, names: Option<&mut StructNames>) -> fmt::Result {
    match ty {
        Type::Void => out.write_str("void"),
        Type::Int(width) => write!(out, "i{width}"),
        Type::Ptr => out.write_str("ptr"),
        Type::Float(kind) => out.write_str(keyword(&FLOATS, *kind).unwrap_or_default()),
        Type::Vector(lanes, lane) => write!(out, "<{lanes} x {lane}>"),
        Type::Array(length, element) => {
            write!(out, "[{length} x ")?;
            write_type(out, element, names)?;
            out.write_char(']')
        }
        Type::Struct(structure) => match (&structure.name, names) {
            (Some(name), Some(names)) => write!(out, "%{}", names.spelling(name, structure)),
            (Some(name), None) => write!(out, "%{}", Spelled(name)),
            (None, names) => write_fields(out, structure, names),
        },
    }
}

fn write_fields(
    out: &mut dyn Write,
    structure: &StructType,
    mut names: Option<&mut StructNames>,
) -> fmt::Result {
    let (open, close) = braces(structure);
    out.write_str(open)?;
    for (index, field) in structure.fields.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write_type(out, field, names.as_deref_mut())?;
    }
    out.write_str(close)
}

/// What a struct's type or constant stands between.
pub(super) fn braces(structure: &StructType) -> (&'static str, &'static str) {
    match (structure.packed, structure.fields.is_empty()) {
        (false, false) => ("{ ", " }"),
        (false, true) => ("{", "}"),
        (true, false) => ("<{ ", " }>"),
        (true, true) => ("<{", "}>"),
    }
}
