//! One file of LLVM's tests, and what the check of one of its `RUN:` lines works with and gives.

use super::request::Request;
use super::results::Outcome;
use crate::llc::{self, Llc, Llvm};
use crate::{Finding, Oracles};
use lockstep_codegen::{Level, Target};
use lockstep_ir::llvm::Written;
use lockstep_ir::mir;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Test {
    pub name: String,
    pub text: String,
    pub is_mir: bool,
    /// The names of its functions, or why they are not known.
    pub functions: Result<Vec<String>, String>,
}

impl Test {
    pub fn new(name: String, bytes: &[u8]) -> Test {
        // A comment may hold any bytes.
        let text = String::from_utf8_lossy(bytes).into_owned();
        let is_mir = name.ends_with(".mir") || !name.ends_with(".ll") && text.contains("\n---");
        let functions = match is_mir {
            true => mir::outline(&text).map(|it| it.1),
            false => Written::new(&text).map(|it| it.definitions().map(Into::into).collect()),
        };
        let functions = functions.map_err(|it| format!("the file cannot be read: {}", it.message));
        let functions = functions.and_then(|names: Vec<String>| {
            let are_distinct = BTreeSet::from_iter(&names).len() == names.len();
            are_distinct.then_some(names).ok_or("two of its functions have one name".into())
        });
        Test { name, text, is_mir, functions }
    }

    pub fn functions(&self) -> &[String] {
        self.functions.as_deref().unwrap_or_default()
    }

    /// The triple that llc compiles it for, given these options. A command's `-march` names another
    /// architecture on the same system.
    pub fn triple<'a>(&'a self, option: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        let own =
            self.text.lines().rev().find_map(|line| {
                line.trim_start().strip_prefix("target triple")?.split('"').nth(1)
            });
        let triple = option("mtriple").or(own).filter(|it| !it.is_empty());
        let Some(architecture) = option("march") else { return triple.map(Into::into) };
        let system =
            triple.and_then(|it| it.split_once('-')).map_or("unknown-linux-gnu", |it| it.1);
        Some(format!("{architecture}-{system}"))
    }
}

/// One `RUN:` line.
pub(super) struct Job<'a> {
    pub test: &'a Test,
    /// It names the triple.
    pub request: &'a Request,
    pub triple: &'a str,
    pub llvm: &'a Llvm,
    pub oracles: &'a Oracles<'a>,
}

impl Job<'_> {
    pub fn llc(&self, request: &Request) -> Llc {
        self.llvm.llc.for_test(&request.words())
    }

    /// Runs llc on the test as it is written.
    pub fn run(&self, request: &Request, extra: &[&str]) -> llc::Outcome {
        let llc =
            self.llc(request).with_seconds(self.llvm.seconds_for(self.test.text.lines().count()));
        // The request has its own triple, and this level is llc's default.
        let (target, level) = (Target::all()[0], Level::O2);
        match self.test.is_mir {
            true => llc.run_on_mir(target, level, extra, &self.test.text),
            false => llc.run(target, level, extra, &self.test.text),
        }
    }
}

/// What one `RUN:` line has shown.
#[derive(Default)]
pub(super) struct Checked {
    /// Whether llc takes the line's options and the test.
    pub is_accepted: bool,
    /// By function. An error says why it is unchecked.
    pub outcomes: BTreeMap<String, Result<Outcome, String>>,
    /// Why the proof failed, for each function that was only tested.
    pub unproved: BTreeMap<String, String>,
    /// What was left unchecked of the line as a whole. It is the reason for a function with no outcome.
    pub gap: Option<String>,
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn unchecked(is_accepted: bool, reason: impl ToString) -> Checked {
        Checked { is_accepted, gap: Some(reason.to_string()), ..Checked::default() }
    }

    pub fn rejected(failure: &llc::Outcome) -> Checked {
        Checked::unchecked(false, format!("llc does not accept the RUN line: {}", failure.error()))
    }
}
