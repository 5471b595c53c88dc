//! What a `RUN:` line asks of llc, and which of its options llc may be given.
//!
//! A test may come from anyone. So an option that takes free text, which could name a file, a plugin or
//! a program, is refused unless it is listed here. llc itself says which options those are.

use super::passes::is_checked;
use std::collections::BTreeSet;

/// They only choose what llc prints, in which form, and where. A `*` stands for any ending.
const DROPPED: &str = "o filetype x simplify-mir asm-* show-mc-* aarch64-neon-syntax no-integrated-as \
    debug debug-only debug-pass* stats* save-stats time-* info-output-file pass-remarks* remarks-section print-* \
    filter-print-funcs view-* dot-* split-dwarf-output ir-dump-directory";
/// They take text, which names no file.
const TEXTUAL: &str = "mtriple march mcpu mattr target-abi run-pass passes start-before start-after \
    stop-before stop-after trap-func binutils-version reserve-regs-for-regalloc mips32-function-mask \
    bbsections-cold-text-prefix break-anti-dependencies sve-tail-folding";
/// An option or a pass with one of these in its name may touch a file, whatever llc says of it.
const SUSPECT_WORDS: &str = "file filename files dir directory path output plugin exec dot view dump \
    export import reproducer polly save gcov profile profiling";
const STOPS: [&str; 2] = ["stop-after", "stop-before"];
const STARTS: [&str; 2] = ["start-after", "start-before"];

/// Why llc is not given an option.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("llc's option -{0} is refused: it may read or write a file, or load code")]
pub(super) struct Refused(String);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Request {
    /// Each name, with its value if it has one.
    options: Vec<(String, Option<String>)>,
}

fn is_listed(list: &str, name: &str) -> bool {
    let is_it = |it: &str| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it));
    list.split(' ').any(is_it)
}

fn is_suspect(name: &str) -> bool {
    let mut words = name.split(|it: char| !it.is_ascii_alphanumeric());
    name == "load" || words.any(|it| is_listed(SUSPECT_WORDS, it))
}

/// A list of a combiner's rules, or one of [`TEXTUAL`].
fn is_harmless_text(name: &str) -> bool {
    is_listed(TEXTUAL, name) || name.ends_with("-rule")
}

fn is_safe(name: &str, value: Option<&str>, takes_text: &BTreeSet<String>) -> bool {
    let is_path = |text: &str| text.contains(['/', '\\', '%', '@', '$', '`']);
    let is_section_list = name == "basic-block-sections" && matches!(value, Some("all" | "none"));
    // The new pass manager has all of LLVM's passes, and some write where the module tells them to.
    let is_plain = |pass: &str| is_checked(pass) && !pass.contains(['(', '<']);
    let runs_suspect = value.is_some_and(|list| match name {
        "passes" => is_suspect(list) || !list.split(',').all(is_plain),
        _ => name == "run-pass" && is_suspect(list),
    });
    (!takes_text.contains(name) || is_harmless_text(name) || is_section_list)
        && !(is_suspect(name) || runs_suspect || is_path(name) || value.is_some_and(is_path))
}

impl Request {
    /// `takes_text` has the options of llc that take free text. The names of those that are left out are
    /// added to `dropped`.
    pub fn new(
        words: &[String],
        takes_text: &BTreeSet<String>,
        dropped: &mut BTreeSet<String>,
    ) -> Result<Request, Refused> {
        let (mut request, mut words) = (Request::default(), words.iter().peekable());
        while let Some(word) = words.next() {
            let word = word.trim_start_matches('-');
            // A value is joined to its name, so that llc can never take it for a file.
            let (name, value) =
                word.split_once('=').map(|it| (it.0, Some(it.1))).unwrap_or_else(|| {
                    let needs_one = word == "o" || is_harmless_text(word);
                    (
                        word,
                        words.next_if(|it| needs_one || !it.starts_with('-')).map(String::as_str),
                    )
                });
            if is_listed(DROPPED, name) {
                dropped.insert(format!("-{name}"));
            } else if name.is_empty() || !is_safe(name, value, takes_text) {
                return Err(Refused(name.into()));
            } else {
                request.options.push((name.into(), value.map(Into::into)));
            }
        }
        Ok(request)
    }

    fn values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let named = self.options.iter().filter(|it| names.contains(&&*it.0));
        named.filter_map(|it| it.1.as_deref())
    }

    pub fn value<'a>(&'a self, name: &str) -> Option<&'a str> {
        self.options.iter().rfind(|it| it.0 == name)?.1.as_deref()
    }

    pub fn with(mut self, name: &str, value: &str) -> Request {
        self.options.retain(|it| it.0 != name);
        self.options.push((name.into(), Some(value.into())));
        self
    }

    /// The passes that it runs by themselves.
    pub fn passes(&self) -> Vec<&str> {
        self.values(&["run-pass", "passes"]).flat_map(|it| it.split(',')).collect()
    }

    pub fn start(&self) -> Option<&str> {
        self.values(&STARTS).last()
    }

    pub fn stop(&self) -> Option<&str> {
        self.values(&STOPS).last()
    }

    /// The same, but that llc goes on to the end.
    pub fn without_stop(&self) -> Request {
        self.without(&STOPS)
    }

    /// The same, but that llc only reads the MIR and prints it.
    pub fn without_passes(&self) -> Request {
        self.without(&[STARTS, STOPS, ["run-pass", "passes"]].concat()).with("run-pass", "none")
    }

    fn without(&self, names: &[&str]) -> Request {
        let kept = self.options.iter().filter(|it| !names.contains(&&*it.0));
        Request { options: kept.cloned().collect() }
    }

    pub fn words(&self) -> Vec<String> {
        let word = |(name, value): &(String, Option<String>)| match value {
            Some(value) => format!("-{name}={value}"),
            None => format!("-{name}"),
        };
        self.options.iter().map(word).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_kept_dropped_or_refused_by_name() {
        let takes_text = BTreeSet::from(["mattr", "as-secure-log"].map(String::from));
        let table = [
            ("--mtriple mips -mattr -fp64 -O0", Ok("-mtriple=mips -mattr=-fp64 -O0")),
            (
                "-o %t -filetype=obj -pass-remarks-output=%t -hoist-const-loads",
                Ok("-hoist-const-loads"),
            ),
            ("-o - -relocation-model pic", Ok("-relocation-model=pic")),
            ("-load plugin.so", Err("load")),
            ("--load-pass-plugin=x", Err("load-pass-plugin")),
            ("-exec-on-ir-change=true", Err("exec-on-ir-change")),
            ("-as-secure-log=1", Err("as-secure-log")),
            ("-unheard-of=../x", Err("unheard-of")),
            ("-O2 @options", Err("O2")),
            ("-run-pass=dot-machine-cfg", Err("run-pass")),
            ("-passes=insert-gcov-profiling", Err("passes")),
            ("-passes=legalizer,asan", Err("passes")),
            ("-save-stats -passes=legalizer", Ok("-passes=legalizer")),
        ];
        for (line, expected) in table {
            let words = Vec::from_iter(line.split(' ').map(String::from));
            let found = Request::new(&words, &takes_text, &mut BTreeSet::new());
            let expected = expected.map(String::from).map_err(|it| Refused(it.into()));
            assert_eq!(found.map(|it| it.words().join(" ")), expected, "{line}");
        }
    }
}
