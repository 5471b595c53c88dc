//! What `!tbaa` and `!llvm.loop` say. A node in any other form is no error, since compiling ignores both.

use super::Reader;
use crate::llvm::Annotation;
use crate::llvm::text::lexer::Kind;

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
        if let Some(known) = self.alias_tags.get(&node) {
            return known.clone();
        }
        let mut text = String::new();
        let spelled = self.spell(node, MAX_DEPTH, &mut text);
        let tag = spelled.map_or(Annotation::Unknown, |()| Annotation::AliasTag(text.into()));
        self.alias_tags.insert(node, tag.clone());
        tag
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

    /// A distinct node has no spelling, since it equals no other.
    fn spell(&self, node: usize, depth: u32, text: &mut String) -> Option<()> {
        text.push('{');
        for at in self.members(node)? {
            match (self.tokens.kind_at(at), self.tokens.text_at(at)) {
                (Kind::Metadata, name) => {
                    self.spell(self.outline.node(name)?, depth.checked_sub(1)?, text)?
                }
                (Kind::DebugNode, _) => return None,
                (_, word) => text.extend([word, " "]),
            }
            (text.len() <= MAX_TAG_BYTES).then_some(())?;
        }
        text.push('}');
        Some(())
    }

    fn without_distinct(&self, node: usize) -> usize {
        node + usize::from(self.tokens.text_at(node) == "distinct")
    }

    fn must_progress(&self, node: usize) -> Option<bool> {
        let mut must_progress = false;
        for at in self.members(self.without_distinct(node))? {
            let property = match self.tokens.kind_at(at) {
                Kind::Comma | Kind::DebugNode => continue,
                Kind::Metadata => self.outline.node(self.tokens.text_at(at))?,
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
