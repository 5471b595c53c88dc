//! Standard output and standard error.
//!
//! With `--json`, standard output gets one object and no text. A reader that goes away early changes
//! neither the work nor the exit code.

use crate::exit::{LOST, Status, exit};
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use lockstep_driver::InputError;
use lockstep_verifier::solver_error;
use serde_json::{Value, json};
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

impl Status {
    fn style(self) -> Style {
        let colour = match self {
            Status::Shown => AnsiColor::Green,
            Status::Fault | Status::Invalid => AnsiColor::Red,
            Status::Incomplete => AnsiColor::Yellow,
        };
        colour.on_default().bold()
    }
}

#[derive(Clone, Copy)]
pub struct Console {
    pub json: bool,
    /// Set while standard output carries a command's product.
    text_on_stderr: bool,
}

impl Console {
    pub fn new(json: bool) -> Console {
        Console { json, text_on_stderr: false }
    }

    pub fn on_stderr(self) -> Console {
        Console { text_on_stderr: true, ..self }
    }

    /// Prints a line of the report, unless the report is JSON.
    pub fn say(&self, text: impl Display) {
        self.styled(Style::new(), text);
    }

    /// As [`Console::say`], with the first line in the colour of `status`.
    pub fn announce(&self, status: Status, text: impl Display) {
        self.styled(status.style(), text);
    }

    fn styled(&self, style: Style, text: impl Display) {
        if self.json {
            return;
        }
        let choice = if self.text_on_stderr {
            AutoStream::choice(&io::stderr())
        } else {
            AutoStream::choice(&io::stdout())
        };
        let style = if choice == ColorChoice::Never { Style::new() } else { style };
        let text = printable(&text.to_string());
        let (first, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
        let line = format!("{style}{first}{style:#}{rest}");
        if self.text_on_stderr {
            to_stderr(&line)
        } else {
            write_stdout(format!("{line}\n").as_bytes())
        }
    }

    /// Prints the command's object, if the report is JSON.
    pub fn object(&self, mut fields: Value) {
        if self.json {
            fields["schema"] = json!(1);
            let error = LOST.get().map(|it| json!(it));
            let error = error.or_else(|| Some(json!(InputError::usage(solver_error()?))));
            if let (Some(error), None) = (error, fields.get("error")) {
                fields["error"] = error;
            }
            write_stdout(format!("{fields:#}\n").as_bytes());
        }
    }

    pub fn warn(&self, text: impl Display) {
        to_stderr(&printable(&format!("warning: {text}")));
    }

    /// Lets the report go on, but not the command succeed.
    pub fn lose(&self, error: InputError) {
        Console::new(false).on_stderr().announce(Status::Invalid, &error);
        LOST.get_or_init(|| error);
    }

    /// After a solver error, a command has shown nothing but the faults that it found.
    pub fn with_solver_error(&self, status: Status) -> Status {
        let Some(error) = solver_error() else { return status };
        Console::new(false).on_stderr().announce(Status::Invalid, InputError::usage(error));
        if status == Status::Fault { status } else { Status::Invalid }
    }

    pub fn fail(&self, error: &InputError) -> Status {
        Console::new(false).on_stderr().announce(Status::Invalid, error);
        self.object(json!({ "error": error }));
        Status::Invalid
    }
}

/// Shows only on a terminal. `template` is indicatif's.
pub fn progress_bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let bar =
        ProgressBar::new(length).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.tick();
        // One query or one llc may take long, and the clock must not seem to have stopped.
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Shows that `work` is under way, for work that has no count of its own.
pub fn with_spinner<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    let _bar = progress_bar(0, &format!("{{spinner}} {{elapsed}} {doing}"));
    work()
}

pub fn write_stdout(bytes: &[u8]) {
    require_stdout();
    let mut stdout = io::stdout().lock();
    exit_if_lost(stdout.write_all(bytes).and_then(|()| stdout.flush()));
}

/// Ends the process if what goes to standard output would be lost.
pub fn require_stdout() {
    exit_if_lost(crate::stdout::check_writable());
}

fn exit_if_lost(written: io::Result<()>) {
    if let Some(error) = failure(written) {
        to_stderr(&format!("error: cannot write to standard output: {error}"));
        exit(Status::Invalid);
    }
}

fn to_stderr(line: &str) {
    check_write(writeln!(io::stderr(), "{line}"));
}

/// For a write whose failure only the exit code can tell of.
pub fn check_write(result: io::Result<()>) {
    if let Some(error) = failure(result) {
        LOST.get_or_init(|| InputError::usage(format!("cannot write a message: {error}")));
    }
}

fn failure(result: io::Result<()>) -> Option<io::Error> {
    result.err().filter(|error| error.kind() != ErrorKind::BrokenPipe)
}

/// Names from the input must not act on the terminal, nor hold what XML forbids.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_control = character.is_control() && !matches!(character, '\n' | '\t');
        if is_control || matches!(character, '\u{FFFE}' | '\u{FFFF}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
