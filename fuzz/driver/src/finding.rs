//! A fault that an oracle found, in the form that reports and scripts rely on.

use lockstep_codegen::{Fault, FaultKind, Target};
use lockstep_emulator::{Kind, Mismatch};
use lockstep_ir::llvm::RunLine;
use lockstep_ir::mir::Isa;
use lockstep_verifier::{Counterexample, Refutation};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    UnsoundStep,
    Miscompile,
    Abi,
    Crash,
    Hang,
    InvalidMir,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// Empty for a fault in emitting or loading the whole module.
    pub function: String,
    pub target: String,
    /// One line on what is wrong.
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// For a cycle, all its rules, with commas between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Those that llc got from the line of a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<String>,
    /// Where a proof of machine code finds that it goes wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The rest of the explanation, for people to read.
    pub details: String,
    /// The comment that makes `verify` repeat the failing run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_line: Option<String>,
    /// The file that shows the fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl Finding {
    /// The first line of `message` is the summary.
    pub fn new(kind: FindingKind, function: &str, target: &Target, message: &str) -> Finding {
        Finding::on(kind, function, target.isa(), message)
    }

    pub(crate) fn on(kind: FindingKind, function: &str, isa: &Isa, message: &str) -> Finding {
        let (summary, details) = message.split_once('\n').unwrap_or((message, ""));
        Finding {
            kind,
            function: function.into(),
            target: isa.name.into(),
            summary: summary.into(),
            pass: None,
            rule: None,
            options: None,
            instruction: None,
            inputs: None,
            expected: None,
            actual: None,
            details: details.into(),
            run_line: None,
            file: None,
        }
    }

    pub(crate) fn of_fault(fault: &Fault, function: &str, target: &Target) -> Finding {
        let kind = match fault.kind {
            FaultKind::Crash => FindingKind::Crash,
            FaultKind::Hang => FindingKind::Hang,
            FaultKind::InvalidMir => FindingKind::InvalidMir,
        };
        Finding {
            pass: Some(fault.pass.into()),
            rule: (!fault.rules.is_empty()).then(|| fault.rules.join(", ")),
            ..Finding::new(kind, function, target, &fault.message)
        }
    }

    pub(crate) fn of_counterexample(
        example: &Counterexample,
        function: &str,
        isa: &Isa,
    ) -> Finding {
        let message = format!("{}\n{example}", example.difference);
        Finding {
            inputs: Some(example.inputs.iter().map(ToString::to_string).collect()),
            expected: Some(example.expected.clone()),
            actual: Some(example.actual.clone()),
            ..Finding::on(FindingKind::UnsoundStep, function, isa, &message)
        }
    }

    pub fn of_refutation(refutation: &Refutation, target: &Target) -> Finding {
        let text = refutation.to_string();
        Finding {
            pass: Some(refutation.pass.into()),
            rule: Some(refutation.rule.clone()),
            details: text.split_once('\n').unwrap_or_default().1.into(),
            ..Finding::of_counterexample(
                &refutation.counterexample,
                &refutation.function,
                target.isa(),
            )
        }
    }

    /// For a stage that makes no steps, and so has no rule.
    pub(crate) fn of_wrong_code(refutation: &Refutation, target: &Target) -> Finding {
        let Refutation { function, pass, before, after, counterexample, .. } = refutation;
        let instruction = after.iter().chain(before).next();
        let place = instruction.map(|it| format!("at {it}\n")).unwrap_or_default();
        let finding = Finding::of_counterexample(counterexample, function, target.isa());
        Finding {
            kind: FindingKind::Miscompile,
            summary: format!("{}: {}", counterexample.difference, counterexample.subject),
            pass: Some((*pass).into()),
            instruction: instruction.cloned(),
            details: place + &finding.details,
            ..finding
        }
    }

    pub(crate) fn of_mismatch(mismatch: &Mismatch, line: &RunLine, target: &Target) -> Finding {
        let kind = match mismatch.kind {
            Kind::Miscompile => FindingKind::Miscompile,
            Kind::Abi => FindingKind::Abi,
            Kind::Hang => FindingKind::Hang,
        };
        let Mismatch { subject, expected, actual, .. } = mismatch;
        let message = format!("{subject}\n{line}\nexpected: {expected}\nactual:   {actual}");
        Finding {
            inputs: Some(line.arguments.iter().map(ToString::to_string).collect()),
            expected: Some(expected.clone()),
            actual: Some(actual.clone()),
            run_line: Some(line.to_string()),
            ..Finding::new(kind, &line.function, target, &message)
        }
    }

    /// Equal for findings that are likely to be one fault: it leaves out names and numbers that
    /// belong to the program.
    pub fn cause(&self) -> String {
        let Finding { kind, target, .. } = self;
        match (&self.pass, &self.rule) {
            (_, Some(rule)) => format!("{kind} in {rule}"),
            (Some(pass), None) => {
                format!("{kind} in {pass} on {target}: {}", without_numbers(&self.summary))
            }
            // A panic's summary is its place in our source.
            _ if *kind == FindingKind::Crash => format!("{kind}: {}", self.summary),
            _ => format!("{kind} on {target}: {}", without_numbers(&self.summary)),
        }
    }

    /// The name of its files, which is the same for every finding of its cause.
    pub fn file_stem(&self) -> String {
        self.file_stem_for(&self.cause())
    }

    pub fn file_stem_for(&self, cause: &str) -> String {
        format!("{}-{}", self.kind, &blake3::hash(cause.as_bytes()).to_hex()[..10])
    }

    /// The first line of the full text.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.place(), self.summary)
    }

    /// One line that names it from one run to the next, as a list of accepted findings does. Which
    /// input fails first, and how, depends on the seed.
    pub fn id(&self) -> String {
        let id = format!("at {}: {}", self.file.as_deref().unwrap_or("-"), self.place());
        id.replace(char::is_control, " ").trim_end().into()
    }

    fn place(&self) -> String {
        let mut line = format!("{} on {}", self.kind, self.target);
        let function = Some(&self.function).filter(|name| !name.is_empty());
        for (label, part) in
            [(" in @", function), (", pass ", self.pass.as_ref()), (", rule ", self.rule.as_ref())]
        {
            line.extend(part.map(|part| format!("{label}{part}")));
        }
        line.extend(self.options.as_ref().map(|it| format!(", with {it}")));
        line
    }
}

pub(crate) fn without_numbers(text: &str) -> String {
    let words =
        text.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '@'));
    words.collect::<Vec<_>>().join(" ")
}

/// Several lines, with no newline after the last.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.details.lines().try_for_each(|line| write!(f, "\n  {line}"))
    }
}
