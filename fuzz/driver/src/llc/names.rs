//! The names of llc's passes, which vary with its version and its pass manager.
//!
//! The translator is `irtranslator` up to LLVM 23 and `ir-translator` after it, and the new pass
//! manager's dumps call it `IRTranslatorPass`.

use std::sync::Arc;

/// Whether two spellings name one pass.
pub fn is_same(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let stem = name.strip_suffix("Pass").unwrap_or(name).trim_start_matches("llvm::");
        stem.chars().filter(|&it| it != '-').map(|it| it.to_ascii_lowercase())
    }
    letters(first).eq(letters(second))
}

pub(super) fn is_among(name: &str, all: &[&str]) -> bool {
    all.iter().any(|it| is_same(name, it))
}

/// The title and the name of a pass, from what follows `IR Dump After ` in a banner. That is
/// `Legalizer (legalizer)`, or with the new pass manager `LegalizerPass on f`.
pub(super) fn in_banner(heading: &str) -> (&str, &str) {
    match heading.split_once(' ') {
        Some((class, rest)) if rest.starts_with("on ") => (class, class),
        _ => {
            let parts = heading.strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
            parts.unwrap_or((heading, heading))
        }
    }
}

/// The passes of a pipeline as the new pass manager prints it, without their parameters and without
/// what only wraps passes or asks for an analysis.
pub(super) fn listed(pipeline: &str) -> Arc<[String]> {
    let items = pipeline.split_inclusive([',', '(', ')']).filter(|it| !it.ends_with('('));
    let names = items.filter_map(|it| it.trim().split([',', ')', '<']).next());
    let names = names.filter(|it| !matches!(*it, "" | "require" | "invalidate" | "verify"));
    names.map(str::to_owned).collect()
}
