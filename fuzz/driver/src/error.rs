//! The error for what the user got wrong, as opposed to a fault that we found.

use lockstep_ir::Diagnostic;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// Wrong usage, or invalid input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputError {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    /// The full text, where that quotes the input.
    #[serde(skip)]
    rendered: Option<String>,
}

impl Display for InputError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.rendered, &self.file) {
            (Some(rendered), _) => f.write_str(rendered),
            (None, Some(file)) => write!(f, "error: {file}: {}", self.message),
            (None, None) => write!(f, "error: {}", self.message),
        }
    }
}

impl std::error::Error for InputError {}

impl InputError {
    pub fn usage(message: impl Display) -> InputError {
        InputError { message: message.to_string(), ..InputError::default() }
    }

    pub fn in_file(file: impl Display, message: impl Display) -> InputError {
        InputError { file: Some(file.to_string()), ..InputError::usage(message) }
    }

    pub fn unknown_function(name: &str) -> InputError {
        InputError::usage(format!("no function named `{name}` is defined"))
    }

    pub fn at(file: &str, text: &str, diagnostic: &Diagnostic) -> InputError {
        let (line, column) = diagnostic.position(text);
        InputError {
            line: Some(line),
            column: Some(column),
            rendered: Some(diagnostic.render(file, text)),
            ..InputError::in_file(file, diagnostic)
        }
    }
}
