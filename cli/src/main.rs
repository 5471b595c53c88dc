//! The `lockstep` binary: arguments and reports. The work is done in the other crates.

mod arguments;
mod ci;
mod commands;
mod console;
mod exit;
mod findings;
mod interrupt;
mod marked;
mod memory;
mod reports;
mod solver;
mod stdout;

use clap::{CommandFactory, Parser};
use commands::Command;
use console::Console;
use exit::Status;
use lockstep_driver::InputError;
use std::io::Write;
use std::num::NonZeroUsize;

/// As much as a main thread usually has, so that nothing depends on which thread does the work.
const STACK_BYTES: usize = 8 << 20;
const MAX_JOBS: usize = 1024;

const AFTER_HELP: &str = "\
Examples:
  lockstep verify program.ll
  lockstep compile program.ll --target aarch64 -o program.o
  lockstep run program.ll f 309 0x405
  lockstep fuzz --seconds 60

Exit codes:
  0  everything asked for was shown
  1  a fault was found
  2  wrong usage, or invalid input
  3  no fault was found, but something was unsupported, undecided or not compared";

/// A compiler backend for AArch64 and MIPS32 that proves its own work.
#[derive(Parser)]
#[command(name = "lockstep", version, args_override_self = true, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output, and nothing else there
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Threads to use; the output does not depend on it [default: all cores]
    #[arg(long, short, global = true, value_name = "N", help_heading = "General")]
    jobs: Option<NonZeroUsize>,
}

fn main() -> ! {
    let status = match Arguments::try_parse() {
        Ok(arguments) => {
            let console = Console::new(arguments.json);
            execute(&arguments, &console).unwrap_or_else(|error| console.fail(&error))
        }
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let text = error.to_string();
            Console::new(true)
                .fail(&InputError::usage(text.trim_start_matches("error: ").trim_end()))
        }
        Err(error) => {
            if !error.use_stderr() {
                console::require_stdout();
            }
            console::check_write(error.print());
            if error.use_stderr() { Status::Invalid } else { Status::Shown }
        }
    };
    console::check_write(std::io::stdout().flush());
    exit::exit(status)
}

fn execute(arguments: &Arguments, console: &Console) -> Result<Status, InputError> {
    interrupt::watch(*console)?;
    let jobs = arguments.jobs.or_else(|| std::thread::available_parallelism().ok());
    let jobs = jobs.map_or(1, NonZeroUsize::get);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(jobs.min(MAX_JOBS)).stack_size(STACK_BYTES);
    // Compiling needs little stack, and may take little longer than starting a thread does.
    let is_brief = matches!(arguments.command, Command::Compile(_));
    let pool = if is_brief { pool.use_current_thread() } else { pool }.build();
    let pool =
        pool.map_err(|error| InputError::usage(format!("cannot start {jobs} threads: {error}")))?;
    pool.install(|| arguments.command.execute(console, Arguments::command))
        .map(|it| console.with_solver_error(it))
}
