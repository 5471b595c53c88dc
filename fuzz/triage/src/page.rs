//! The HTML pages. Each is one file with no script, and its policy forbids any, so a name from the
//! input could not act even if it escaped [`Text`].

use crate::bug_report::BugReport;
use crate::diagnosis::Diagnosis;
use crate::entry::{Entry, Groups, file_name};
use crate::snapshots::{Change, Snapshot};
use lockstep_codegen::pass_names;
use lockstep_verifier::{Named, Refutation};
use similar::{ChangeTag, TextDiff};
use std::fmt::{self, Display, Write};

const DIFF_CONTEXT: usize = 8;

/// Shows a string as text, in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            '\n' | '\t' => f.write_char(character),
            _ if character.is_control() => character.escape_default().fmt(f),
            _ => f.write_char(character),
        })
    }
}

fn document(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{0}</title>\n<style>\n{1}</style>\n<h1>{0}</h1>\n{body}</html>\n",
        Text(title),
        include_str!("page.css"),
    )
}

/// A line of code, with a note beside it.
fn row(code: &str, note: &str, is_marked: bool) -> String {
    let class = if is_marked { " class=\"marked\"" } else { "" };
    format!("<tr{class}><td>{}<td class=\"note\">{}\n", Text(code), Text(note))
}

fn column(title: &str, is_wrong: bool, rows: impl IntoIterator<Item = String>) -> String {
    let (class, rows) = (if is_wrong { " class=\"wrong\"" } else { "" }, String::from_iter(rows));
    format!(
        "<section{class}><h3>{}</h3><table class=\"code\">\n{rows}</table></section>\n",
        Text(title)
    )
}

/// Columns side by side, which either `wrap` or `scroll`.
fn strip(title: &str, class: &str, columns: &str) -> String {
    format!("<h2>{title}</h2>\n<div class=\"strip {class}\">\n{columns}</div>\n")
}

fn plain(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| row(line, "", false))
}

/// The values of the registers that a line defines.
fn values_of(line: &str, values: &[Named]) -> String {
    let results = line.split_once(" = ").map_or("", |(results, _)| results);
    let names: Vec<_> = results.split(", ").filter_map(|result| result.split(':').next()).collect();
    let defined = values.iter().filter(|value| names.contains(&&*value.name));
    defined.map(|named| &*named.value).collect::<Vec<_>>().join(", ")
}

fn wrong_step(refutation: &Refutation) -> String {
    let Refutation { before, after, counterexample: example, .. } = refutation;
    let side = |title, lines: &[String], others: &[String], values| {
        let rows = lines.iter().map(|it| row(it, &values_of(it, values), !others.contains(it)));
        column(title, false, rows)
    };
    let inputs = example.inputs.iter().map(|input| row(&input.name, &input.value, false));
    let outcome = [
        row(&example.subject, "", false),
        row("expected", &example.expected, false),
        row("actual", &example.actual, true),
    ];
    let columns = [
        if example.inputs.is_empty() { String::new() } else { column("inputs", false, inputs) },
        side("before", before, after, &example.old_values),
        side("after", after, before, &example.new_values),
        column(&example.difference.to_string(), true, outcome),
    ];
    strip("The wrong step", "wrap", &columns.concat())
}

/// A unified diff, with a few lines around each change.
fn diff(Change { before, after, .. }: &Change) -> Vec<String> {
    let (diff, mut rows) = (TextDiff::from_lines(before, after), Vec::new());
    for hunk in diff.unified_diff().context_radius(DIFF_CONTEXT).iter_hunks() {
        rows.push(row("", &hunk.header().to_string(), false));
        for line in hunk.iter_changes() {
            let class = match line.tag() {
                ChangeTag::Equal => "",
                ChangeTag::Delete => " class=\"removed\"",
                ChangeTag::Insert => " class=\"added\"",
            };
            let code = Text(line.value().trim_end());
            rows.push(format!("<tr{class}><td colspan=\"2\">{}{code}\n", line.tag()));
        }
    }
    rows
}

fn changes(diagnosis: &Diagnosis) -> String {
    let is_blamed = diagnosis.entry.blame.range.is_empty();
    let title =
        if is_blamed { "What the failing step changed" } else { "What each suspect changed" };
    let columns = diagnosis.changes.iter().map(|it| column(&it.step, is_blamed, diff(it)));
    if diagnosis.changes.is_empty() {
        String::new()
    } else {
        strip(title, "wrap", &String::from_iter(columns))
    }
}

fn passes(diagnosis: &Diagnosis) -> String {
    let order = |pass: &str| pass_names().position(|known| known == pass);
    let blamed = diagnosis.entry.finding.pass.as_deref().and_then(order);
    let wrong =
        blamed.and_then(|at| diagnosis.passes.iter().position(|it| order(&it.pass) >= Some(at)));
    let show = |(index, Snapshot { pass, lines }): (usize, &Snapshot)| {
        let step =
            diagnosis.refutation.as_ref().and_then(|it| match wrong?.checked_sub(index)? {
                0 => Some((&it.after, &it.before, &it.counterexample.new_values)),
                1 => Some((&it.before, &it.after, &it.counterexample.old_values)),
                _ => None,
            });
        let rows = lines.iter().map(|line| match step {
            Some((own, others, values)) if own.contains(line) => {
                row(line, &values_of(line, values), !others.contains(line))
            }
            _ => row(line, "", false),
        });
        column(pass, diagnosis.entry.finding.pass.as_ref() == Some(pass), rows)
    };
    let columns: String = diagnosis.passes.iter().enumerate().map(show).collect();
    strip("After each pass that changed the function", "scroll", &columns)
}

fn disassembly(diagnosis: &Diagnosis) -> String {
    let function = &diagnosis.entry.finding.function;
    let divergence = diagnosis.divergence.as_ref().filter(|it| it.function == *function);
    let rows = diagnosis.code.iter().zip((0..).step_by(4)).map(|(instruction, offset)| {
        let effect = divergence.filter(|it| it.offset == offset).map(|it| &*it.effect);
        let line = format!("{offset:4x}  {:08x}  {}", instruction.bits, instruction.text);
        row(&line, effect.unwrap_or_default(), effect.is_some())
    });
    let none = diagnosis.code.is_empty().then(|| row("No code was made.", "", false));
    column("disassembly", divergence.is_some(), rows.chain(none))
}

fn assembly(bug_report: &BugReport) -> String {
    let assembly = Some(&bug_report.assembly).filter(|it| !it.is_empty());
    assembly.map(|it| column("Assembly", false, plain(it))).unwrap_or_default()
}

pub(crate) fn report(diagnosis: &Diagnosis) -> String {
    let bug_report = diagnosis.bug_report.as_ref();
    let of_llc =
        bug_report.map(|it| [("version", it.version.clone()), ("command", it.command.clone())]);
    let facts = diagnosis.entry.facts().into_iter().chain(of_llc.into_iter().flatten());
    let facts: String =
        facts.map(|(label, text)| format!("<dt>{label}<dd>{}\n", Text(&text))).collect();
    let run = diagnosis
        .mismatch
        .as_ref()
        .or(diagnosis.refutation.is_none().then_some(&diagnosis.entry.finding));
    let case = [
        column("IR", false, plain(&diagnosis.regression).skip(1)),
        run.map(|it| column(&it.summary, true, plain(&it.details))).unwrap_or_default(),
        bug_report.map_or_else(|| disassembly(diagnosis), assembly),
    ];
    let sections = [
        format!("<dl>\n{facts}</dl>\n"),
        diagnosis.refutation.as_ref().map(wrong_step).unwrap_or_default(),
        strip("The reduced case", "wrap", &case.concat()),
        changes(diagnosis),
        passes(diagnosis),
    ];
    document(&diagnosis.entry.finding.headline(), &sections.concat())
}

pub(crate) fn index(extent: &str, groups: &Groups<'_>, untriaged: &[String]) -> String {
    let item = |entry: &&Entry| {
        format!(
            "<li><a href=\"./{}\">{}</a> <a class=\"note\" href=\"./{}\">{} instructions</a>\n",
            Text(file_name(&entry.page)),
            Text(&entry.finding.headline()),
            Text(file_name(&entry.reduced)),
            entry.instructions,
        )
    };
    let list =
        |title: &str, items: String| format!("<h2>{}</h2>\n<ul>\n{items}</ul>\n", Text(title));
    let mut body = format!("<p>{}\n", Text(extent));
    body.extend(groups.iter().map(|(culprit, all)| list(culprit, all.iter().map(item).collect())));
    if !untriaged.is_empty() {
        let items = untriaged.iter().map(|it| format!("<li>{}\n", Text(it)));
        body += &list("Not triaged", items.collect());
    }
    document("Lockstep findings", &body)
}
