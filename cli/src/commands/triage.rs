//! `lockstep triage`.

use crate::arguments::{self, BackendArguments, LlcArguments, SolverArguments};
use crate::console::{Console, Status, progress_bar, stop_on_interrupt};
use crate::reports::{self, counted};
use clap::Parser;
use lockstep_codegen::Target;
use lockstep_harness::campaign::replay_words;
use lockstep_harness::generator::Generator;
use lockstep_harness::reduce::Specimen;
use lockstep_harness::triage::{self, Accepted, Entry, Subject};
use lockstep_harness::{InputError, Report, Source, read_bytes};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

const EXAMPLES: &str = "\
A finding's `; replay:` line gives the options that you do not. Ctrl-C reports the smallest case so far.

Examples:
  lockstep triage findings/miscompile-3fa2c81b07.ll --out report
  lockstep triage inflate.ll --rules mine.rules
  lockstep triage fuzz/artifacts/execute_mips/crash-77c0
  lockstep triage test.ll --llc 'llc-14 -global-isel' --target aarch64";

/// The starts of the names that libFuzzer gives its artifacts.
const ARTIFACTS: [&str; 5] = ["crash-", "timeout-", "oom-", "slow-unit-", "minimized-from-"];

/// Reproduce a failure, make it minimal, name the step to blame, and write reports
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Triage {
    /// A finding, a libFuzzer artifact, any file of IR, or - for standard input
    file: PathBuf,
    /// Where the reports go
    #[arg(long, short, value_name = "DIR", default_value = "triage")]
    out: PathBuf,
    /// Look for faults only in this function
    #[arg(long, value_name = "NAME", value_parser = arguments::function_name)]
    function: Option<String>,
    /// Take the file as a libFuzzer artifact, whatever its name
    #[arg(long)]
    artifact: bool,
    /// Stop reducing after N seconds
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
    /// The seed of the generated inputs [default: 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Do not fail on the causes that FILE lists, as a campaign's causes.txt does
    #[arg(long, value_name = "FILE", requires = "llc")]
    accept: Vec<PathBuf>,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    llc: LlcArguments,
    #[command(flatten)]
    solver: SolverArguments,
}

/// What a `; replay:` line may say. It cannot make us write or run anything, so its llc is only named.
#[derive(Parser)]
struct Replay {
    file: PathBuf,
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    llc: LlcArguments,
}

impl Triage {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let mut backend = self.backend.clone();
        let (llvm, accepted) = (self.llc.load(&mut backend)?, Accepted::read(&self.accept)?);
        let (rules, subjects) = if self.is_artifact() {
            self.read_artifact(&backend)?
        } else {
            self.read_source(backend)?
        };
        let (config, cache) = self.solver.load(false)?;
        let (stop, bar) = (stop_on_interrupt()?, progress_bar(0, "{spinner} {elapsed} {msg}"));
        if let Some(seconds) = self.seconds {
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_secs(seconds.into()));
                stop.store(true, Ordering::Relaxed);
            });
        }
        let progress = &|size| bar.set_message(counted(size, "instruction"));
        let (config, cache, folder) = (&config, &cache, &self.out);
        let triage = triage::Triage {
            rules: &rules,
            llvm: llvm.as_ref(),
            config,
            cache,
            folder,
            stop,
            progress,
        };
        let (mut report, mut entries) = (Report::default(), Vec::<Entry>::new());
        let mut causes = BTreeSet::new();
        for subject in &subjects {
            let mut found = triage.examine(subject, self.function.as_deref());
            for finding in
                found.findings.drain(..).filter(|it| causes.insert(triage.likely_cause(it)))
            {
                let diagnosis = triage.diagnose(subject, &finding, None)?;
                bar.suspend(|| match accepted.has(&diagnosis.entry) {
                    true => console.say(format!("accepted: {}", diagnosis.entry.heading())),
                    false => console.announce(Status::Fault, format!("{diagnosis}\n")),
                });
                entries.push(diagnosis.entry);
            }
            report += found;
        }
        bar.finish_and_clear();
        arguments::save(cache, console);
        let interrupted = stop.load(Ordering::Relaxed);
        let (known, new): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|it| accepted.has(it));
        console.object(json!({ "findings": new, "accepted": known, "gaps": report.gaps, "interrupted": interrupted }));
        if entries.is_empty() {
            return Ok(self.conclude_without_fault(&report, console));
        }
        triage::write_index(&self.out, &Vec::from_iter(&entries), &[])?;
        if new.is_empty() {
            console.announce(Status::Shown, "no new fault was found");
            return Ok(Status::Shown);
        }
        let cut = if interrupted { "; reduction was cut short" } else { "" };
        let (count, folder) = (counted(new.len(), "finding"), self.out.display());
        console.announce(Status::Fault, format!("failed: {count} in {folder}{cut}"));
        Ok(Status::Fault)
    }

    fn conclude_without_fault(&self, report: &Report, console: &Console) -> Status {
        reports::problems(console, report);
        reports::totals(console, report);
        let status = Status::of(report, false);
        let open = if status == Status::Shown { "" } else { " in what could be checked" };
        let file = self.file.display();
        console
            .announce(status, format!("{file} does not fail{open}, so there is nothing to triage"));
        status
    }

    fn is_artifact(&self) -> bool {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        self.artifact
            || !name.contains('.') && ARTIFACTS.iter().any(|start| name.starts_with(start))
    }

    /// Each `execute_` fuzz target fixes a machine, which the artifact's folder is named for.
    fn read_artifact(
        &self,
        backend: &BackendArguments,
    ) -> Result<(arguments::Rules, Vec<Subject>), InputError> {
        let (rules, options) = backend.load(true)?;
        let folder = std::path::absolute(&self.file).ok().and_then(|path| {
            let name = path.parent()?.file_name()?.to_str()?;
            Target::named(name.strip_prefix("execute_")?)
        });
        let generator = Generator::new(&rules, backend.target.or(folder), backend.level, options);
        let program = generator.generate(&read_bytes(&self.file)?.1);
        let subject = Subject {
            specimen: Specimen { module: program.module, runs: Vec::new() },
            target: program.target,
            options: program.options,
            seed: self.seed.unwrap_or(program.input_seed),
        };
        Ok((rules, vec![subject]))
    }

    fn read_source(
        &self,
        given: BackendArguments,
    ) -> Result<(arguments::Rules, Vec<Subject>), InputError> {
        let source = Source::read(&self.file)?.of_ir()?;
        let replay = replay_words(&source.text).map(Replay::try_parse_from).transpose();
        let replay = replay.map_err(|error| {
            let reason =
                error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
            InputError::in_file(&source.name, format!("in the replay line: {reason}"))
        })?;
        let seed = self.seed.or(replay.as_ref().and_then(|it| it.seed)).unwrap_or(0);
        if let (Some(command), None) =
            (replay.as_ref().and_then(|it| it.llc.llc.as_ref()), &self.llc.llc)
        {
            let reason = format!(
                "this is a finding of `{command}`; a file cannot make Lockstep run a command, so give it with --llc"
            );
            return Err(InputError::in_file(&source.name, reason));
        }
        let module = &source.module;
        let is_defined = |name: &str| {
            module.function_named(name).is_some_and(|id| module.functions[id].body.is_some())
        };
        let backend = replay.map_or(given.clone(), |it| given.or(it.backend));
        if let Some(name) = self.function.as_ref().filter(|name| !is_defined(name)) {
            return Err(arguments::unknown_function(name));
        }
        let (rules, options) = backend.load(true)?;
        let subject = |target: &'static Target| {
            let mut runs = source.run_lines.clone();
            runs.retain(|run| run.big_endian.is_none_or(|big| big == target.layout().big_endian));
            let specimen = Specimen { module: source.module.clone(), runs };
            Subject { specimen, target, options: options.clone(), seed }
        };
        Ok((rules, source.targets(backend.target)?.into_iter().map(subject).collect()))
    }
}
