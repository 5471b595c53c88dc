//! Cuts a module's text in two, so that two compilers can each make a part of one object.
//!
//! Both halves keep all the text. What the other defines is `available_externally`, which makes no code.

use super::Written;
use super::keywords::{LINKAGES, meaning};
use super::lexer::Kind;
use super::name::Quoted;
use crate::Diagnostic;
use crate::llvm::Linkage;
use rustc_hash::FxHashMap;

/// Each compiler has its own idea of these.
const PRIVATE_CONVENTIONS: [&str; 2] = ["fastcc", "coldcc"];

impl Written<'_> {
    /// The text in which no symbol is local. Each that was gets `suffix`, to be unlike another module's.
    pub fn with_shared_symbols(&self, suffix: &str) -> Result<String, Diagnostic> {
        let (mut edits, mut names) = (Vec::new(), FxHashMap::default());
        for (name, range) in &self.symbols {
            let at = self.linkage_at(range.start);
            if let Some(Linkage::Internal | Linkage::Private) = self.linkage(at) {
                let shared = format!("{name}.{suffix}");
                names.insert(name.clone(), format!("@{}", Quoted(shared.as_bytes())));
                let is_local = self.is_word(at + 1, "dso_local");
                edits.push((at..at + 1 + usize::from(is_local), "hidden"));
            }
        }
        for at in (0..self.tokens.end()).filter(|&at| self.tokens.kind_at(at) == Kind::Global) {
            edits.extend(names.get(&self.name_at(at)).map(|name| (at..at + 1, &**name)));
        }
        edits.sort_by_key(|(range, _)| range.start);
        let text = self.edited(edits);
        Ok(Written::new(&text)?.without(|word| PRIVATE_CONVENTIONS.contains(&word)))
    }

    /// The text that defines only the symbols which `keeps` chooses. It may have no local ones.
    pub fn defining(&self, keeps: impl Fn(&str) -> bool) -> String {
        let mut edits = Vec::new();
        for (name, range) in self.symbols.iter().filter(|it| !keeps(&it.0)) {
            let at = self.linkage_at(range.start);
            let first = format!("available_externally {}", self.tokens.text_at(at));
            match self.linkage(at) {
                Some(Linkage::ExternWeak) => continue,
                Some(Linkage::External) if !self.is_word(range.start, "define") => continue,
                Some(_) => edits.push((at..at + 1, "available_externally".to_owned())),
                None if name.starts_with("llvm.") => {
                    edits.push((range.clone(), String::new()));
                    continue;
                }
                None => edits.push((at..at + 1, first)),
            }
            if let Some(at) = range.clone().find(|&at| self.is_word(at, "comdat")) {
                let start = at - usize::from(self.tokens.kind_at(at - 1) == Kind::Comma);
                edits.push((start..self.after_arguments(at), String::new()));
            }
        }
        self.edited(edits.iter().map(|(range, new)| (range.clone(), &**new)).collect())
    }

    /// Where the symbol whose text starts there has its linkage, if it states one.
    fn linkage_at(&self, start: usize) -> usize {
        start + if self.is_word(start, "define") { 1 } else { 2 }
    }

    fn linkage(&self, at: usize) -> Option<Linkage> {
        meaning(&LINKAGES, self.tokens.text_at(at))
    }
}
