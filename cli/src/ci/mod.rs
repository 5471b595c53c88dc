//! The reports that a CI service reads: JUnit's XML and SARIF.
//!
//! Both are made from one [`Record`]. From the start of a command each file says that it has not
//! finished, so that neither a crash nor an error leaves an earlier run's pass behind.

mod junit;
mod sarif;

use crate::console::Console;
use crate::exit::Status;
use crate::marked::Marked;
use lockstep_driver::files::write_atomically;
use lockstep_driver::{Coverage, Gap, GapKind, InputError, Passed, Report};
use lockstep_verifier::solver_error;
use std::path::PathBuf;

/// A file with one of these is an input, named where the report's name was forgotten.
const INPUT_EXTENSIONS: [&str; 6] = ["ll", "mir", "bc", "o", "rules", "td"];

#[derive(clap::Args)]
#[command(next_help_heading = "Reports for CI")]
pub struct CiArguments {
    /// Write the results to FILE as JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the findings to FILE as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

/// What a command has shown.
pub struct Record<'a> {
    pub command: &'static str,
    pub status: Status,
    pub is_finished: bool,
    /// As the last line of the text has it.
    pub verdict: &'a str,
    pub coverage: Coverage,
    pub findings: &'a [Marked],
    pub gaps: &'a [Gap],
    pub passed: &'a [Passed],
}

impl<'a> Record<'a> {
    /// For a command that has run to its end.
    pub fn of(
        command: &'static str,
        (status, verdict): (Status, &'a str),
        report: &'a Report,
        findings: &'a [Marked],
    ) -> Record<'a> {
        let (Report { gaps, passed, .. }, coverage) = (report, report.functions.coverage());
        Record { command, status, is_finished: true, verdict, coverage, findings, gaps, passed }
    }

    fn open_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|it| it.kind != GapKind::OnlyTested)
    }
}

type Format = fn(&Record<'_>) -> String;

impl CiArguments {
    fn files(&self) -> impl Iterator<Item = (&PathBuf, Format)> {
        let all = [(&self.junit, junit::render as Format), (&self.sarif, sarif::render)];
        all.into_iter().filter_map(|(path, format)| Some((path.as_ref()?, format)))
    }

    /// Runs `work`, which calls [`CiArguments::write`] unless it ends in an error.
    pub fn around(
        &self,
        command: &'static str,
        work: impl FnOnce() -> Result<Status, InputError>,
    ) -> Result<Status, InputError> {
        if self.junit.is_some() && self.junit == self.sarif {
            return Err(InputError::usage("--junit and --sarif name the same file"));
        }
        for (path, _) in self.files() {
            let extension = path.extension().unwrap_or_default();
            if INPUT_EXTENSIONS.iter().any(|it| extension == *it) || path.as_os_str() == "-" {
                let reason = "this names an input, and cannot take a report for CI";
                return Err(InputError::in_file(path.display(), reason));
            }
        }
        let nothing = Report::default();
        let conclusion = (Status::Incomplete, "the work was not finished");
        let unfinished =
            Record { is_finished: false, ..Record::of(command, conclusion, &nothing, &[]) };
        // A pipe takes only one document.
        for (path, format) in
            self.files().filter(|it| it.0.is_file() || it.0.is_dir() || !it.0.exists())
        {
            write_atomically(path, format(&unfinished).as_bytes())?;
        }
        work().inspect_err(|error| {
            let message = error.to_string();
            let record = Record { status: Status::Invalid, verdict: &message, ..unfinished };
            // The command's own error is the one to report.
            self.files().for_each(|(path, it)| _ = write_atomically(path, it(&record).as_bytes()));
        })
    }

    pub fn write(&self, console: &Console, mut record: Record<'_>) {
        record.is_finished &= solver_error().is_none();
        for (path, format) in self.files() {
            if let Err(error) = write_atomically(path, format(&record).as_bytes()) {
                console.lose(error);
            }
        }
    }
}
