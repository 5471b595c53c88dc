//! What llc prints before and after each pass of its whole pipeline, for a report.

use super::Llc;
use super::names::{in_banner, is_same};
use lockstep_codegen::{Level, Target};

/// One pass on one function.
pub struct Dump {
    /// As stack dumps and `-opt-bisect-limit` have it.
    pub title: String,
    /// As `-stop-after` takes it.
    pub pass: String,
    pub before: String,
    /// `None` if llc stopped in the pass.
    pub after: Option<String>,
}

impl Dump {
    pub fn is_change(&self) -> bool {
        self.after.as_ref() != Some(&self.before)
    }
}

pub fn take(llc: &Llc, target: &Target, level: Level, module: &str) -> Vec<Dump> {
    let pipeline = llc.pipeline(target, level);
    let llc = llc.with_options(&["-print-before-all", "-print-after-all"]);
    let outcome = llc.run(target, level, &["-filetype=null"], module);
    let mut dumps: Vec<Dump> = Vec::new();
    for section in outcome.stderr().split("*** IR Dump ").skip(1) {
        let (heading, text) = section.split_once(" ***").unwrap_or((section, ""));
        match (heading.strip_prefix("Before "), dumps.last_mut()) {
            (Some(heading), _) => {
                let (title, pass) = names(heading, target, &pipeline);
                dumps.push(Dump { title, pass, before: code(text), after: None });
            }
            (None, Some(last)) => last.after = Some(code(text)),
            (None, None) => {}
        }
    }
    // Some passes print nothing after them.
    let finished = dumps.len()
        - usize::from(!dumps.is_empty() && !matches!(outcome, super::Outcome::Done { .. }));
    dumps[..finished]
        .iter_mut()
        .for_each(|it| _ = it.after.get_or_insert_with(|| it.before.clone()));
    dumps
}

/// The name of the pass that holds SelectionDAG and FastISel.
pub fn dag_selector(target: &Target) -> String {
    format!("{}-isel", target.family())
}

fn names(heading: &str, target: &Target, pipeline: &[String]) -> (String, String) {
    let (title, pass) = in_banner(heading);
    let pass = pipeline.iter().find(|it| is_same(it, pass)).map_or(pass, |it| it);
    // Before LLVM 16, every target's selector goes by the name of the first that was registered.
    let is_selector = title.ends_with("Instruction Selection") || title == "SelectionDAGISelPass";
    (title.to_owned(), if is_selector { dag_selector(target) } else { pass.to_owned() })
}

/// Without the comments around it, and what llc says as it stops.
fn code(text: &str) -> String {
    let is_end = |line: &&str| {
        ["# End machine code", "LLVM ERROR", "PLEASE submit", "Stack dump"]
            .iter()
            .any(|end| line.starts_with(end))
    };
    let lines = text.lines().skip(1).take_while(|line| !is_end(line));
    lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n").trim().to_owned()
}
