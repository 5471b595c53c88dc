//! Errors in the user's text, with their place, and valid input that we do not support.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

/// Invalid input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub message: String,
    /// Byte offsets into the text that was parsed.
    pub span: Range<usize>,
}

impl Diagnostic {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), span }
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, text: &str) -> (usize, usize) {
        let before = &text[..text.floor_char_boundary(self.span.start)];
        let line = before.rsplit('\n').next().unwrap_or(before);
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    /// The message with `path:line:column` and the offending line.
    pub fn render(&self, path: &str, text: &str) -> String {
        let start = text.floor_char_boundary(self.span.start);
        let end = text.ceil_char_boundary(self.span.end).max(start);
        let snippet =
            Snippet::source(text).path(path).annotation(AnnotationKind::Primary.span(start..end));
        Renderer::plain().render(&[Level::ERROR.primary_title(&self.message).element(snippet)])
    }
}

/// Valid input that needs a feature we do not have. Other functions go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsupported: {feature}")]
pub struct Unsupported {
    pub feature: String,
}

impl Unsupported {
    pub fn new(feature: impl Into<String>) -> Unsupported {
        Unsupported { feature: feature.into() }
    }
}
