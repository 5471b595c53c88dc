//! The share of a command's input that was checked, which every form of report states.

use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// What is counted, in the singular.
    pub noun: &'static str,
    pub total: u64,
    /// Those that were proved, tested or found wrong.
    pub checked: u64,
}

impl Coverage {
    /// Rounded down to a tenth, so that 100 means all. Of no input, nothing was checked.
    pub fn percent(&self) -> f64 {
        (1000 * self.checked).checked_div(self.total).unwrap_or(0) as f64 / 10.0
    }
}

/// As in "12 of 13 functions (92.3%)".
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Coverage { noun, total, checked } = *self;
        let plural = if total == 1 { "" } else { "s" };
        write!(f, "{checked} of {total} {noun}{plural} ({}%)", self.percent())
    }
}

impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Coverage", 3)?;
        fields.serialize_field("total", &self.total)?;
        fields.serialize_field("checked", &self.checked)?;
        fields.serialize_field("percent", &self.percent())?;
        fields.end()
    }
}
