//! What `!tbaa` and `!llvm.loop` say. A node in any other form is no error, since compiling ignores both.

use super::Reader;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{AliasNode, AliasTag, Annotation};
use std::sync::Arc;

const MAX_DEPTH: u32 = 32;
const MAX_TAG_BYTES: usize = 1 << 13;

/// The properties of a loop that promise nothing. Those for the vectorizer let it reorder floats.
const ADVICE: [&str; 10] = [
    "llvm.licm.disable",
    "llvm.loop.disable_nonforced",
    "llvm.loop.estimated_trip_count",
    "llvm.loop.isvectorized",
    "llvm.loop.peeled.count",
    "llvm.loop.unroll.count",
    "llvm.loop.unroll.disable",
    "llvm.loop.unroll.enable",
    "llvm.loop.unroll.full",
    "llvm.loop.unroll.runtime.disable",
];

impl Reader<'_> {
    pub(super) fn annotate(&mut self, kind: &str, node: usize) {
        let annotation = match kind {
            "!tbaa" => self.alias_tag(node),
            "!llvm.loop" => match self.must_progress(node) {
                Some(false) => return,
                Some(true) => Annotation::MustProgress,
                None => Annotation::Unknown,
            },
            _ => return,
        };
        self.annotations.push(annotation);
    }

    fn alias_tag(&mut self, node: usize) -> Annotation {
        let tag = self.alias_node(node, MAX_DEPTH);
        if tag.is_none() {
            self.alias_tags.insert(node, None);
        }
        tag.map_or(Annotation::Unknown, Annotation::AliasTag)
    }

    /// The positions of the tokens in a list that has no other list inside it.
    fn members(&self, node: usize) -> Option<std::ops::Range<usize>> {
        let kind = |at: usize| self.tokens.kind_at(at);
        (kind(node) == Kind::Bang && kind(node + 1) == Kind::OpenBrace).then_some(())?;
        let is_member = |&at: &usize| {
            use Kind::{Bang, Comma, DebugNode, Metadata, Number, String, Word};
            matches!(kind(at), Bang | Comma | DebugNode | Metadata | Number | String | Word)
        };
        let end = (node + 2..).find(|at| !is_member(at))?;
        (kind(end) == Kind::CloseBrace).then_some(node + 2..end)
    }

    /// `None` past the limits, and for a distinct node, which equals no other.
    fn alias_node(&mut self, node: usize, most_levels: u32) -> Option<AliasTag> {
        if let Some(known) = self.alias_tags.get(&node) {
            return known.clone().filter(|it| it.depth <= most_levels);
        }
        let members = self.members(node)?;
        let words = String::with_capacity(4 * members.len().min(MAX_TAG_BYTES) + 16);
        let mut made = AliasNode { words, children: Vec::new(), depth: 0, size: 0 };
        for at in members {
            match self.tokens.kind_at(at) {
                Kind::Metadata => {
                    let child = self.outline.node(&self.tokens, at)?;
                    let child = self.alias_node(child, most_levels.checked_sub(1)?)?;
                    (made.depth, made.size) =
                        (made.depth.max(child.depth + 1), made.size + child.size);
                    made.children.push(child);
                    made.words.push_str("{}");
                }
                Kind::DebugNode => return None,
                Kind::Comma => made.words.push(','),
                _ => made.words.push_str(self.tokens.text_at(at)),
            }
            made.words.push(' ');
            (made.size + made.words.len() <= MAX_TAG_BYTES).then_some(())?;
        }
        made.size += made.words.len();
        self.alias_tags.entry(node).or_insert(Some(Arc::new(made))).clone()
    }

    fn without_distinct(&self, node: usize) -> usize {
        node + usize::from(self.tokens.text_at(node) == "distinct")
    }

    fn must_progress(&self, node: usize) -> Option<bool> {
        let mut must_progress = false;
        for at in self.members(self.without_distinct(node))? {
            let property = match self.tokens.kind_at(at) {
                Kind::Comma | Kind::DebugNode => continue,
                Kind::Metadata => self.outline.node(&self.tokens, at)?,
                _ => return None,
            };
            if property != node
                && self.tokens.kind_at(self.without_distinct(property)) != Kind::DebugNode
            {
                let name = self.tokens.text_at(self.members(property)?.nth(1)?).trim_matches('"');
                must_progress |= name == "llvm.loop.mustprogress";
                (name == "llvm.loop.mustprogress" || ADVICE.contains(&name)).then_some(())?;
            }
        }
        Some(must_progress)
    }
}
