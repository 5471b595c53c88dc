//! `lockstep triage`.

use crate::arguments::{self, BackendArguments, LlcArguments, SolverArguments};
use crate::console::{Console, Status, progress_bar};
use crate::ending::{self, shared};
use crate::reports::{self, counted};
use clap::Parser;
use lockstep_campaign::generator::Generator;
use lockstep_codegen::Target;
use lockstep_driver::{Finding, InputError, Report, Source, read_bytes};
use lockstep_triage::reduce::Specimen;
use lockstep_triage::replay::{replay_rules, replay_words};
use lockstep_triage::{Accepted, Diagnosis, Entry, News, Subject};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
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
    /// End after N seconds, with the smallest case so far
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

/// What a `; replay:` line may say. It cannot make us write or run anything, so its llc is only
/// named, nor read outside its folder.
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

/// What triage has shown so far.
#[derive(Default)]
struct Known {
    /// With no findings.
    report: Report,
    entries: Vec<Entry>,
    /// The findings that have no entry yet. The first is being reduced, in its `file`.
    waiting: Vec<Finding>,
    is_reducing: bool,
}

impl Triage {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        if let Some(time) = self.seconds.map(|seconds| Duration::from_secs(seconds.into())) {
            // The rest is for the blame and the reports.
            ending::ask_to_stop_at(time - (time / 5).min(Duration::from_secs(10)));
            ending::set_deadline(*console, time.max(Duration::from_millis(300)));
        }
        let mut backend = self.backend.clone();
        let (llvm, accepted) = (self.llc.load(&mut backend)?, Accepted::read(&self.accept)?);
        let (rules, subjects) = if self.is_artifact() {
            self.read_artifact(&backend)?
        } else {
            self.read_source(backend)?
        };
        let (config, cache) = self.solver.load(false)?;
        let (known, bar) =
            (Mutex::<Known>::default(), progress_bar(0, "{spinner} {elapsed} {msg}"));
        let progress = &|news: News<'_>| match (news, &mut *shared(&known)) {
            (News::Found(findings), known) if !known.is_reducing => {
                known.waiting.extend_from_slice(findings)
            }
            (News::Found(_), _) => {}
            (News::Saved(path, size), known) => {
                known.waiting[0].file = Some(path.display().to_string());
                bar.set_message(counted(size, "instruction"));
            }
        };
        let triage = lockstep_triage::Triage {
            rules: &rules,
            llvm: llvm.as_ref(),
            config: &config,
            cache: &cache,
            folder: &self.out,
            stop: &ending::STOP,
            progress,
        };
        let show = |diagnosis: &Diagnosis| {
            bar.suspend(|| match accepted.has(&diagnosis.entry) {
                true => console.say(format!("accepted: {}", diagnosis.entry.heading())),
                false => console.announce(Status::Fault, format!("{diagnosis}\n")),
            })
        };
        let conclude = |is_finished| {
            bar.finish_and_clear();
            self.conclude(&shared(&known), &accepted, is_finished, console)
        };
        let work = || self.work(triage, &subjects, &known, &show);
        let so_far = || conclude(false).unwrap_or_else(|error| console.fail(&error));
        ending::unless_cut(console, ending::GRACE, work, so_far)?;
        arguments::save(&cache, console);
        conclude(true)
    }

    fn work(
        &self,
        triage: lockstep_triage::Triage<'_>,
        subjects: &[Subject],
        known: &Mutex<Known>,
        show: &dyn Fn(&Diagnosis),
    ) -> Result<(), InputError> {
        let defined = |it: &Subject| {
            self.function.as_ref().map_or(it.specimen.module.definitions().count(), |_| 1)
        };
        let (total, mut causes) =
            (subjects.iter().map(defined).sum::<usize>() as u64, BTreeSet::new());
        shared(known).report.functions.total = total;
        for subject in subjects {
            let mut found = triage.examine(subject, self.function.as_deref());
            let mut findings = std::mem::take(&mut found.findings);
            findings.retain(|it| causes.insert(triage.likely_cause(it)));
            let mut so_far = shared(known);
            so_far.report += found;
            so_far.report.functions.total = total;
            (so_far.waiting, so_far.is_reducing) = (findings.clone(), true);
            drop(so_far);
            for finding in &findings {
                let diagnosis = triage.diagnose(subject, finding)?;
                let mut so_far = shared(known);
                show(&diagnosis);
                so_far.waiting.remove(0);
                so_far.entries.push(diagnosis.entry);
            }
            shared(known).is_reducing = false;
        }
        Ok(())
    }

    fn conclude(
        &self,
        Known { report, entries, waiting, .. }: &Known,
        accepted: &Accepted,
        is_finished: bool,
        console: &Console,
    ) -> Result<Status, InputError> {
        if !entries.is_empty() || waiting.iter().any(|it| it.file.is_some()) {
            lockstep_triage::write_index(&self.out)?;
        }
        let interrupted = !is_finished || ending::STOP.load(Ordering::Relaxed);
        let (old, new): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|it| accepted.has(it));
        console.object(json!({
            "findings": new,
            "accepted": old,
            "untriaged": waiting,
            "functions": reports::functions(&report.functions),
            "gaps": report.gaps,
            "interrupted": interrupted,
        }));
        let count = new.len() + waiting.len();
        let open = Report { findings: waiting.clone(), ..report.clone() };
        if new.is_empty() || !waiting.is_empty() {
            reports::problems(console, &open);
        }
        let status = match count {
            0 if is_finished => Status::of(&open, false),
            0 => Status::Incomplete,
            _ => Status::Fault,
        };
        let part = if status == Status::Shown { "" } else { " in what could be checked" };
        let verdict = if count > 0 {
            let cut = if interrupted { "; reduction was cut short" } else { "" };
            format!("failed: {} in {}{cut}", counted(count, "finding"), self.out.display())
        } else if !is_finished {
            "interrupted: no new fault was found so far".into()
        } else if entries.is_empty() {
            reports::totals(console, report);
            format!("{} does not fail{part}, so there is nothing to triage", self.file.display())
        } else {
            format!("no new fault was found{part}")
        };
        reports::last_line(console, status, &verdict, &report.functions, self.llc.llc.is_some());
        Ok(status)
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
            text: None,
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
        let mut replay = replay.map_err(|error| {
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
        if let Some(named) = replay.as_mut().map(|it| &mut it.backend.rules) {
            *named = match given.rules.is_empty() && self.llc.llc.is_none() {
                true => replay_rules(&self.file, &source.text, named)
                    .map_err(|reason| InputError::in_file(&source.name, reason))?,
                false => Vec::new(),
            };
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
        let text = self.llc.llc.as_ref().map(|_| Arc::from(&*source.text));
        let subject = |target: &'static Target| {
            let mut runs = source.run_lines.clone();
            runs.retain(|run| run.big_endian.is_none_or(|big| big == target.layout().big_endian));
            let specimen = Specimen { module: source.module.clone(), runs };
            Subject { specimen, text: text.clone(), target, options: options.clone(), seed }
        };
        Ok((rules, source.targets(backend.target)?.into_iter().map(subject).collect()))
    }
}
