//! Errors in the user's text, with their place, and valid input that we do not support.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

pub(crate) const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// The most bytes of a message that are shown, and of a line that are underlined.
const MAX_MESSAGE: usize = 600;
const MAX_MARKED: usize = 100;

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
        let line_ends = before.matches(LINE_ENDS).count() - before.matches("\r\n").count();
        (line_ends + 1, last_line(before).chars().count() + 1)
    }

    /// The message with `path:line:column` and the offending line. Whatever the input, it is a few
    /// short lines, and safe to write to a terminal.
    pub fn render(&self, path: &str, text: &str) -> String {
        let (before, rest) = text.split_at(text.floor_char_boundary(self.span.start));
        let rest = rest.split(LINE_ENDS).next().unwrap_or(rest);
        let (marked, after) =
            rest.split_at(rest.ceil_char_boundary(self.span.len().min(MAX_MARKED)));
        let [before, marked, after] = [last_line(before), marked, after].map(printable);
        let snippet = Snippet::source(format!("{before}{marked}{after}"))
            .line_start(self.position(text).0)
            .path(printable(path))
            .annotation(AnnotationKind::Primary.span(before.len()..before.len() + marked.len()));
        let title = Level::ERROR.primary_title(printable(&abridged(&self.message)));
        Renderer::plain().render(&[title.element(snippet)])
    }
}

fn last_line(text: &str) -> &str {
    text.rsplit(LINE_ENDS).next().unwrap_or(text).trim_start_matches('\u{FEFF}')
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', "\u{FFFD}")
}

/// A message may spell out a type of any size. Its start and its end say the most.
fn abridged(message: &str) -> String {
    if message.len() <= MAX_MESSAGE {
        return message.to_owned();
    }
    let head = &message[..message.floor_char_boundary(MAX_MESSAGE / 2)];
    let tail = &message[message.ceil_char_boundary(message.len() - MAX_MESSAGE / 2)..];
    format!("{head} ... {tail}")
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
