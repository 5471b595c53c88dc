//! The last look at a module's text, before any run of llc gets it.
//!
//! The text may come from anyone, and llc's assembler would read, and quote, any file that it names.

use lockstep_ir::llvm::Written;
use lockstep_ir::mir;
use std::borrow::Cow;

/// Why a text is kept from llc.
pub(crate) const READS_FILES: &str = "its assembly may read other files";

/// The directives that read a file, and the means to put a directive together from parts.
const UNSAFE_WORDS: [&str; 7] = [".include", ".incbin", "macro", ".irp", "$(", "$|", "$)"];

/// The text for llc, which differs only in its blanks. `None` if it [`READS_FILES`].
pub(crate) fn admitted(text: &str) -> Option<Cow<'_, str>> {
    let has_other_blanks = Written::OTHER_BLANKS.iter().any(|&blank| text.contains(blank));
    if !has_other_blanks && !text.contains("asm") {
        return Some(text.into());
    }
    let written = Written::new(text).ok()?;
    let is_safe = !written.assembly().any(|it| may_read_files(&String::from_utf8_lossy(&it)));
    is_safe.then(|| if has_other_blanks { written.with_plain_blanks().into() } else { text.into() })
}

/// As [`admitted`], for a file of MIR. Its assembly is in its IR, and in its `INLINEASM` instructions.
pub(crate) fn admitted_mir(text: &str) -> Option<Cow<'_, str>> {
    admitted(mir::outline(text).ok()?.0)?;
    let is_safe = |line: &str| {
        let assembly = line.split_once("INLINEASM").and_then(|it| it.1.split_once('&'));
        assembly.is_none_or(|it| admitted(&format!("asm {}", quoted(it.1))).is_some())
    };
    text.lines().all(is_safe).then(|| text.into())
}

/// The name that `text` starts with, in quotes whether or not it has them.
fn quoted(text: &str) -> String {
    let name = text.strip_prefix('"').map_or(text.split(',').next(), |it| it.split('"').next());
    format!("\"{}\"", name.unwrap_or_default())
}

fn may_read_files(assembly: &str) -> bool {
    let assembly = assembly.to_ascii_lowercase();
    // An operand may be a symbol of any name, so one must not stand where a directive can.
    let is_made_up = |statement: &str| {
        statement.split_whitespace().next().is_some_and(|first| first.contains('$'))
    };
    // These stand for a number and a prefix, and are how labels are made unique.
    let plain = assembly.replace("${:uid}", "0").replace("${:private}", "l").replace("${", "$");
    let plain = plain.replace("*/", ";");
    UNSAFE_WORDS.iter().any(|word| assembly.contains(word))
        || plain.split(['\n', '\r', ';', ':']).any(is_made_up)
}

#[cfg(test)]
mod tests {
    use super::may_read_files;

    #[test]
    fn ordinary_assembly_is_admitted_and_no_disguise_is() {
        for text in
            ["", "add ${0:w}, $1, ${2:w}", ".L${:uid}: b .L${:uid}", ".set noat\nlw $$1, $0"]
        {
            assert!(!may_read_files(text), "{text}");
        }
        for text in
            [".INCBIN \"x\"", ".irpc a,e\n.includ\\a \"x\"", "1: /**/$0 $1", ".inc${0:c} $1"]
        {
            assert!(may_read_files(text), "{text}");
        }
    }
}
