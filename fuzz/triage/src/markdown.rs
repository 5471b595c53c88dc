//! Reports for a tracker and for a CI job's summary. Text from the input stands only inside code
//! spans and fences that it cannot close.

use crate::diagnosis::Diagnosis;
use crate::entry::{Groups, file_name};

fn ticks(text: &str, fewest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}

fn span(text: &str) -> String {
    let ticks = ticks(text, 1);
    format!("{ticks} {} {ticks}", text.replace(char::is_control, " "))
}

fn fence(language: &str, text: &str) -> String {
    let ticks = ticks(text, 3);
    format!("{ticks}{language}\n{}\n{ticks}\n", text.trim_end())
}

pub(crate) fn report(diagnosis: &Diagnosis) -> String {
    let entry = &diagnosis.entry;
    let facts = entry.facts().into_iter();
    let facts: String =
        facts.map(|(label, text)| format!("- {label}: {}\n", span(&text))).collect();
    let (headline, details) =
        (span(&entry.finding.headline()), fence("text", &diagnosis.details()));
    let Some(bug_report) = &diagnosis.bug_report else {
        return format!(
            "### {headline}\n\n{facts}\n{}\n{details}",
            fence("llvm", &diagnosis.regression)
        );
    };
    let listings = bug_report
        .listings()
        .map(|(title, language, text)| format!("\n#### {title}\n\n{}", fence(language, text)));
    format!(
        "### {headline}\n\n- version: {}\n- command: {}\n{facts}\n#### reduced.ll\n\n{}\n#### What goes wrong\n\n{details}{}",
        span(&bug_report.version),
        span(&bug_report.command),
        fence("llvm", &bug_report.module),
        String::from_iter(listings),
    )
}

pub(crate) fn summary(extent: &str, groups: &Groups<'_>, untriaged: &[String]) -> String {
    let mut text = format!("## Lockstep findings\n\n{extent}\n");
    for (culprit, entries) in groups {
        text += &format!("\n### {}\n\n", span(culprit));
        for entry in entries {
            let (headline, file) =
                (span(&entry.finding.headline()), span(file_name(&entry.reduced)));
            text += &format!("- {headline}: {} instructions in {file}\n", entry.instructions);
        }
    }
    if !untriaged.is_empty() {
        text += "\n### Not triaged\n\n";
        text.extend(untriaged.iter().map(|line| format!("- {}\n", span(line))));
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_close_its_code() {
        assert_eq!(super::span("a``b\n# c"), "``` a``b # c ```");
        assert_eq!(super::fence("text", "````\n"), "`````text\n````\n`````\n");
    }
}
