//! From the bytes of a file to text, with advice for the files that are not text.

use crate::Diagnostic;
use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const BITCODE: &str = "this is LLVM bitcode; turn it into text with llvm-dis";
const UTF_16: &str = "this is UTF-16 or UTF-32 text; convert it to UTF-8, for example with iconv";

const SIGNATURES: [(&[u8], &str); 5] = [
    (b"BC\xC0\xDE", BITCODE),
    (b"\xDE\xC0\x17\x0B", BITCODE),
    (b"\x7FELF", "this is an object file; make LLVM IR with clang -S -emit-llvm"),
    (b"\xFF\xFE", UTF_16),
    (b"\xFE\xFF", UTF_16),
];

/// The text of a file, without its byte-order mark.
///
/// An error's span is valid in `String::from_utf8_lossy` of the same bytes.
pub fn decode(bytes: Vec<u8>) -> Result<String, Diagnostic> {
    if let Some((_, advice)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(Diagnostic::new(0..0, *advice));
    }
    if matches!(bytes[..], [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]) {
        return Err(Diagnostic::new(0..0, UTF_16));
    }
    let marked = bytes.starts_with(BYTE_ORDER_MARK);
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        let byte = error.as_bytes()[at];
        Diagnostic::new(at..at + 1, format!("the byte {byte:#04x} is not valid UTF-8"))
    })?;
    if marked {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

/// The place in `text` of a slice of it.
pub(crate) fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
