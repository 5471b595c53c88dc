//! The `RUN:` lines of a test, as far as they run llc. Nothing here is executed: the words of a line
//! are only looked at, to learn which options llc gets and whether its input is the test itself.

/// What stands for the test's own path.
const SOURCE: &str = "%s";

/// One mention of llc in a `RUN:` line.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Invocation {
    /// Where the `RUN:` line starts, from 1.
    pub line: usize,
    /// Without its input and its redirections.
    pub words: Result<Vec<String>, Skip>,
}

/// Why an invocation is not repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Skip {
    #[error("the RUN line expects llc to fail")]
    ExpectsFailure,
    #[error("llc's input is not the test itself, but made by another command")]
    OtherInput,
    #[error("the RUN line has an open quote, a condition, a variable or a wrapper around llc")]
    Unreadable,
}

/// A command, as the shell's operators cut it out of a line.
#[derive(Default)]
struct Command {
    text: String,
    /// Whether a pipe leads to it.
    is_piped: bool,
}

pub(super) fn invocations(text: &str) -> Vec<Invocation> {
    let mut all = Vec::new();
    for (line, script) in run_lines(text) {
        let mut gives_source = false;
        for Command { text, is_piped } in commands(&script) {
            let words = shlex::split(&text);
            let words = words.as_ref().map(|it| Vec::from_iter(it.iter().map(String::as_str)));
            let found = match &words {
                Some(words) => llc_words(words, is_piped, gives_source),
                None => text.split(' ').any(is_llc).then_some(Err(Skip::Unreadable)),
            };
            all.extend(found.map(|words| Invocation { line, words }));
            gives_source = words.is_some_and(|it| it == ["cat", SOURCE]);
        }
    }
    all
}

/// Each with its continuations joined, and with what `DEFINE:` has defined put in.
fn run_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut definitions) = (Vec::new(), Vec::<(String, String)>::new());
    let mut open: Option<(usize, String)> = None;
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim_start_matches([';', '#', ' ']).trim_end() == "END." {
            break;
        }
        let directive = |word| Some((word, line.split_once(word)?.1.trim()));
        let Some((keyword, rest)) = directive("RUN:").or_else(|| directive("DEFINE:")) else {
            continue;
        };
        let (start, mut script) = open.take().unwrap_or((number, String::new()));
        script += rest.strip_suffix('\\').unwrap_or(rest);
        if rest.ends_with('\\') {
            open = Some((start, script + " "));
        } else if keyword == "RUN:" {
            lines.push((start, substituted(script, &definitions)));
        } else if let Some((name, value)) = script.split_once('=') {
            let (name, value) = (name.trim().to_owned(), value.trim().to_owned());
            match definitions.iter_mut().find(|it| it.0 == name) {
                Some(earlier) => earlier.1 = value,
                None => definitions.extend(name.starts_with("%{").then_some((name, value))),
            }
        }
    }
    lines.extend(open);
    lines
}

/// A definition may use those before it, so the last goes in first.
fn substituted(script: String, definitions: &[(String, String)]) -> String {
    const LONGEST: usize = 1 << 16;
    definitions.iter().rev().fold(script, |script, (name, value)| {
        let length = script.len() + script.matches(name).count() * value.len();
        if length > LONGEST { script } else { script.replace(name, value) }
    })
}

/// Cuts at `|`, `||`, `&&` and `;`, and puts spaces around each redirection, unless they are quoted.
fn commands(script: &str) -> Vec<Command> {
    let (mut all, mut current) = (Vec::new(), Command::default());
    let (mut letters, mut quote) = (script.chars().peekable(), None);
    while let Some(letter) = letters.next() {
        let text = &mut current.text;
        match (quote, letter) {
            (None | Some('"'), '\\') => text.extend([letter].into_iter().chain(letters.next())),
            (None, '|' | ';' | '&') if letter != '&' || letters.peek() != Some(&'>') => {
                let is_piped = letters.next_if_eq(&letter).is_none() && letter == '|';
                all.push(std::mem::replace(
                    &mut current,
                    Command { is_piped, text: String::new() },
                ));
            }
            (None, '<') => *text += " < ",
            (None, '>' | '&') => {
                // The number of a stream belongs to the operator, as in `2>&1`.
                if text.ends_with(" 1") || text.ends_with(" 2") {
                    text.pop();
                }
                while letters.next_if(|it| matches!(it, '>' | '&')).is_some() {}
                *text += " > ";
            }
            (None, '\'' | '"') => (quote, _) = (Some(letter), text.push(letter)),
            _ => (quote, _) = (quote.filter(|&it| it != letter), text.push(letter)),
        }
    }
    all.push(current);
    all
}

fn is_llc(word: &str) -> bool {
    matches!(word.trim_start_matches(['(', '{', '$', '`', '%']), "llc" | "llc_dwarf")
}

/// `None` if the command is not llc. `gives_source` says that the command before it prints the test.
fn llc_words(
    words: &[&str],
    is_piped: bool,
    gives_source: bool,
) -> Option<Result<Vec<String>, Skip>> {
    let (before, rest) = words.split_at(words.iter().position(|it| it.split(' ').any(is_llc))?);
    match before {
        [] if matches!(rest[0], "llc" | "%llc" | "%llc_dwarf") => {}
        ["not"] | ["not", "--crash"] => return Some(Err(Skip::ExpectsFailure)),
        ["echo" | "grep" | "FileCheck", ..] => return None,
        _ => return Some(Err(Skip::Unreadable)),
    }
    let (mut kept, mut rest) = (Vec::<String>::new(), rest[1..].iter().copied());
    let mut reads_source = is_piped && gives_source;
    while let Some(word) = rest.next() {
        let follows_option = kept.last().is_some_and(|it| it.starts_with('-') && !it.contains('='));
        match word {
            ">" => _ = rest.next(),
            "<" => reads_source = rest.next() == Some(SOURCE),
            _ if kept.last().is_some_and(|it| matches!(&**it, "-o" | "--o")) => {
                kept.push(word.into())
            }
            SOURCE => reads_source = true,
            // The standard input.
            "-" => {}
            _ if word.starts_with('-') || follows_option => kept.push(word.into()),
            _ => return Some(Err(Skip::OtherInput)),
        }
    }
    Some(if reads_source { Ok(kept) } else { Err(Skip::OtherInput) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_line_gives_the_words_of_each_llc_on_the_test() {
        let table: &[(&str, &[Result<&str, Skip>])] = &[
            ("; RUN: llc -O0 < %s | FileCheck %s", &[Ok("-O0")]),
            ("# RUN: llc -a \\\n# RUN:   -b c %s -o - 2>&1|FileCheck", &[Ok("-a -b c -o -")]),
            ("; RUN: llc <%s -a='x | y;' 2>%t &>/dev/null", &[Ok("-a=x | y;")]),
            ("; RUN: cat %s | llc -a && llc -b %s >> %t; rm -r x", &[Ok("-a"), Ok("-b")]),
            ("; RUN: llc -o %s < %t", &[Err(Skip::OtherInput)]),
            ("; RUN: opt %s | llc -a", &[Err(Skip::OtherInput)]),
            ("; RUN: llc -a=b %S/other.ll %s", &[Err(Skip::OtherInput)]),
            ("; RUN: not --crash llc %s", &[Err(Skip::ExpectsFailure)]),
            ("; RUN: llc \"%s", &[Err(Skip::Unreadable)]),
            ("; RUN: timeout 9 llc %s; (llc %s)", &[Err(Skip::Unreadable), Err(Skip::Unreadable)]),
            ("; RUN: %if x %{llc %s %}", &[Err(Skip::Unreadable)]),
            ("; RUN: sh -c 'llc -O0 < %s'", &[Err(Skip::Unreadable)]),
            ("; RUN: %llc_dwarf -a %s", &[Ok("-a")]),
            ("; RUN: echo llc %s\n; END.\n; RUN: llc %s", &[]),
            (
                "; DEFINE: %{o} = -a\n; DEFINE: %{c} = llc %{o} %s\n; RUN: %{c}\n\
                 ; REDEFINE: %{o} = -b\n; RUN: %{c}",
                &[Ok("-a"), Ok("-b")],
            ),
        ];
        for (text, expected) in table {
            let found = invocations(text).into_iter().map(|it| it.words.map(|it| it.join(" ")));
            let expected = expected.iter().map(|it| it.map(String::from));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{text}");
        }
    }
}
