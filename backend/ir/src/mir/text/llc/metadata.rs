//! What a reference such as `!5` stands for, in a form that two files can be compared by.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;

pub(super) struct Metadata<'a> {
    nodes: FxHashMap<&'a str, &'a str>,
    contents: RefCell<FxHashMap<String, Arc<str>>>,
}

impl<'a> Metadata<'a> {
    /// Takes each definition, which is the text from `!5 =` up to the next.
    pub fn new(ir: &'a str) -> Metadata<'a> {
        let starts = ir.match_indices('!').filter_map(|(at, _)| {
            let name = reference(&ir[at..])?;
            let rest = ir[at + name.len()..].trim_start().strip_prefix('=')?;
            let line = &ir[ir[..at].rfind('\n').map_or(0, |it| it + 1)..at];
            (!line.contains(';')).then_some((at, name, ir.len() - rest.len()))
        });
        let starts = Vec::from_iter(starts);
        let ends = starts.iter().skip(1).map(|it| it.0).chain([ir.len()]);
        let nodes =
            starts.iter().zip(ends).map(|(&(_, name, start), end)| (name, ir[start..end].trim()));
        Metadata { nodes: nodes.collect(), contents: RefCell::default() }
    }

    /// The node and all that it refers to, numbered in the order that they are met. A node that is
    /// known by its identity keeps its number, as does one with no definition: a dump has none, and
    /// numbers them alike after every pass.
    pub fn content(&self, root: &str) -> Arc<str> {
        if let Some(known) = self.contents.borrow().get(root) {
            return known.clone();
        }
        let (mut met, mut content, mut next) = (vec![root], String::new(), 0);
        let mut numbers = FxHashMap::from_iter([(root, 0)]);
        while let Some(&name) = met.get(next) {
            next += 1;
            let mut rest = self.nodes.get(name).copied().unwrap_or_default();
            if rest.is_empty() || rest.starts_with("distinct") {
                content += name;
            }
            while let Some(first) = rest.chars().next() {
                let mut length = first.len_utf8();
                if let Some(other) = reference(rest) {
                    let number = *numbers.entry(other).or_insert_with(|| {
                        met.push(other);
                        met.len() - 1
                    });
                    content += &format!("#{number}");
                    length = other.len();
                } else {
                    if first == '"' {
                        length = rest[1..].find('"').map_or(rest.len(), |end| end + 2);
                    }
                    content += &rest[..length];
                }
                rest = &rest[length..];
            }
            content.push('\n');
        }
        let content = Arc::<str>::from(content);
        self.contents.borrow_mut().insert(root.into(), content.clone());
        content
    }
}

/// The `!5` that `text` starts with.
fn reference(text: &str) -> Option<&str> {
    let digits = text.strip_prefix('!')?.bytes().take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| &text[..=digits])
}
