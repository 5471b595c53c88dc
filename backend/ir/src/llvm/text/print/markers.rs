//! The markers that bear on the code that a compiler makes.

use super::Printer;
use crate::llvm::text::name::Quoted;
use crate::llvm::{Global, Marker, Markers, Meaning, Signature, Syntax};
use std::fmt::{self, Write};

/// Hints that llc makes other code for, so that a fault of its may need them.
const STEERING: [&str; 4] = ["minsize", "noinline", "optnone", "optsize"];

impl Marker {
    /// Whether the printed module keeps it.
    pub fn is_printed(&self) -> bool {
        match self.meaning() {
            Meaning::Hint => STEERING.contains(&&*self.name),
            Meaning::Promise => false,
            Meaning::Request | Meaning::Semantic | Meaning::Unknown => true,
        }
    }
}

pub(super) fn flags(markers: &Markers) -> Result<String, fmt::Error> {
    let flags = markers.iter().filter(|it| it.syntax == Syntax::Flag && it.is_printed());
    let (mut nodes, mut numbers) = (String::new(), Vec::new());
    for (number, flag) in flags.enumerate() {
        let value = match flag.value.parse::<i32>() {
            Ok(value) => format!("i32 {value}"),
            Err(_) => format!("!{}", Quoted(flag.value.as_bytes())),
        };
        writeln!(nodes, "!{number} = !{{i32 1, !{}, {value}}}", Quoted(flag.name.as_bytes()))?;
        numbers.push(format!("!{number}"));
    }
    Ok(match numbers.is_empty() {
        true => nodes,
        false => format!("!llvm.module.flags = !{{{}}}\n{nodes}", numbers.join(", ")),
    })
}

impl Printer<'_> {
    pub(super) fn convention(&mut self, signature: &Signature) -> fmt::Result {
        signature.markers.convention().iter().try_for_each(|name| write!(self.out, "{name} "))
    }

    /// The attributes of a function, a call or a variable, each after a space.
    pub(super) fn attribute_markers(&mut self, markers: &Markers) -> fmt::Result {
        let is_attribute = |it: &&Marker| matches!(it.syntax, Syntax::Keyword | Syntax::Quoted);
        let mut printed = markers.iter().filter(is_attribute).filter(|it| it.is_printed());
        printed.try_for_each(|marker| write!(self.out, " {marker}"))
    }

    pub(super) fn used_symbols(&mut self) -> fmt::Result {
        let module = self.module;
        let variables = module.variables.keys().map(Global::Variable);
        let all = variables.chain(module.functions.keys().map(Global::Function));
        let used = Vec::from_iter(all.filter(|&it| module.symbol(it).markers.has(Marker::USED)));
        if used.is_empty() {
            return Ok(());
        }
        write!(self.out, "@llvm.used = appending global [{} x ptr] [", used.len())?;
        self.list(used, |this, global| {
            this.put("ptr ")?;
            this.global(global)
        })?;
        self.put("], section \"llvm.metadata\"\n")
    }
}
