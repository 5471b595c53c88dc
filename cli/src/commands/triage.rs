//! `lockstep triage`.

use crate::arguments::{self, BackendArguments, LlcArguments, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::findings;
use crate::interrupt;
use crate::marked::{self, Marked, Standing};
use crate::reports::{self, counted};
use clap::Parser;
use lockstep_campaign::artifact;
use lockstep_campaign::generator::Generator;
use lockstep_codegen::rules::RuleSet;
use lockstep_driver::llc::Llvm;
use lockstep_driver::{Compilation, InputError, Report, read_bytes};
use lockstep_triage::program::Program;
use lockstep_triage::replay::{replay_rules, replay_words};
use lockstep_triage::{Accepted, Batch, Diagnosis, Event, Results, Subject};
use serde_json::json;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

const EXAMPLES: &str = "\
A finding's `; replay:` line gives the options that you do not. Ctrl-C reports the smallest case so far.

Examples:
  lockstep triage findings/miscompile-3fa2c81b07.ll --out report
  lockstep triage inflate.ll --rules mine.rules
  lockstep triage fuzz/artifacts/execute_mips/crash-77c0
  lockstep triage test.ll --llc 'llc-14 -global-isel' --target aarch64
  lockstep triage main.ll table.ll --llc llc-14 --test ./prints-wrongly.sh";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Triage {
    /// A finding, a libFuzzer artifact, any file of IR, or - for standard input
    file: PathBuf,
    /// The other modules of a program, for --test
    #[arg(value_name = "MORE", requires = "test")]
    more: Vec<PathBuf>,
    /// Gets an object for each module, and exits with 0 when the failure shows; no shell is used
    #[arg(long, value_name = "CMD", requires = "llc", conflicts_with_all = ["function", "artifact"])]
    test: Option<String>,
    /// Take a test that runs longer to say that the failure does not show
    #[arg(long, value_name = "SECONDS", requires = "test", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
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
    #[command(flatten)]
    pub ci: CiArguments,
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

impl Triage {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        if let Some(time) = self.seconds.map(|seconds| Duration::from_secs(seconds.into())) {
            // The rest is for the blame and the reports.
            interrupt::ask_to_stop_at(time - (time / 5).min(Duration::from_secs(10)));
            interrupt::set_deadline(*console, time.max(Duration::from_millis(300)));
        }
        let mut backend = self.backend.clone();
        let (llvm, accepted) = (self.llc.load(&mut backend)?, Accepted::read(&self.accept)?);
        let modules = std::iter::once(&self.file).chain(&self.more).filter(|_| self.test.is_some());
        let modules = modules.map(|it| self.llc.read(it)).collect::<Result<Vec<_>, _>>()?;
        let (own_rules, options) = backend.load(false)?;
        let program = self.test.as_deref().map(|test| Program {
            sources: &modules,
            compilation: Compilation {
                target: backend.target,
                rules: RuleSet::builtin(),
                options: &options,
                llvm: llvm.as_ref(),
            },
            test,
            timeout: Duration::from_secs(self.timeout),
            seed: self.seed.unwrap_or(0),
        });
        let (rules, subjects) = if program.is_some() {
            (own_rules, Vec::new())
        } else if self.artifact || artifact::is_artifact(&self.file) {
            self.read_artifact(&backend)?
        } else {
            self.read_source(backend, llvm.as_ref())?
        };
        let (config, cache) = self.solver.load(false)?;
        let (batch, bar) = (Batch::default(), progress_bar(0, "{spinner} {elapsed} {msg}"));
        let progress = &|event: Event<'_>| {
            if let Event::Saved(_, size) = event {
                bar.set_message(counted(size, "instruction"));
            }
        };
        let triage = lockstep_triage::Triage {
            rules: &rules,
            llvm: llvm.as_ref(),
            config: &config,
            cache: &cache,
            folder: &self.out,
            stop: &interrupt::STOP,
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
            self.conclude(&batch.results(), &accepted, is_finished, console)
        };
        let work = || match &program {
            Some(program) => batch.run_program(triage, program, show),
            None => batch.run(triage, &subjects, self.function.as_deref(), show).map(|()| true),
        };
        let so_far = || conclude(false).unwrap_or_else(|error| console.fail(&error));
        let is_finished = interrupt::unless_cut(console, interrupt::GRACE, work, so_far)?;
        arguments::save(&cache, console);
        conclude(is_finished)
    }

    fn conclude(
        &self,
        results: &Results,
        accepted: &Accepted,
        is_finished: bool,
        console: &Console,
    ) -> Result<Status, InputError> {
        results.write_index(&self.out)?;
        let Results { report, entries, waiting, .. } = results;
        let interrupted = !is_finished || interrupt::STOP.load(Ordering::Relaxed);
        let mut marked = Vec::from_iter(Marked::shared(report));
        marked.iter().for_each(|it| it.print_if_accepted(console));
        marked.extend(entries.iter().map(|it| findings::of_entry(it, accepted.has(it))));
        let mut fields = json!({
            "untriaged": waiting,
            "functions": reports::functions(&report.functions),
            "coverage": report.functions.coverage(),
            "gaps": report.gaps,
            "interrupted": interrupted,
        });
        if let Some(place) = &results.place {
            let function =
                place.function.as_ref().map(|it| format!("@{it} in ")).unwrap_or_default();
            let (module, tests) = (&place.module, counted(place.tests as usize, "test"));
            console.say(format!("program: {tests} lead to {function}{module}"));
            fields["program"] = json!(place);
        }
        marked::add_lists(&mut fields, &marked);
        console.object(fields);
        marked.extend(waiting.iter().map(|it| Marked::new(it.clone(), Standing::New)));
        let count = marked.iter().filter(|it| it.is_new()).count();
        let open = Report { findings: waiting.clone(), ..report.clone() };
        if count == 0 || !waiting.is_empty() {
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
        } else if marked.is_empty() {
            reports::totals(console, report);
            format!("{} does not fail{part}, so there is nothing to triage", self.file.display())
        } else {
            format!("no new fault was found{part}")
        };
        reports::last_line(console, status, &verdict, report, self.llc.llc.is_some());
        let record = Record::of("triage", (status, &verdict), report, &marked);
        self.ci.write(console, Record { is_finished, ..record });
        Ok(status)
    }

    fn read_artifact(
        &self,
        backend: &BackendArguments,
    ) -> Result<(arguments::Rules, Vec<Subject>), InputError> {
        let (rules, options) = backend.load(true)?;
        let target = backend.target.or_else(|| artifact::target(&self.file));
        let generator = Generator::new(&rules, target, backend.level, options);
        let subject = generator.generate(&read_bytes(&self.file)?.1).into_subject();
        let seed = self.seed.unwrap_or(subject.seed);
        Ok((rules, vec![Subject { seed, ..subject }]))
    }

    fn read_source(
        &self,
        given: BackendArguments,
        llvm: Option<&Llvm>,
    ) -> Result<(arguments::Rules, Vec<Subject>), InputError> {
        let source = self.llc.read(&self.file)?.of_ir()?;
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
        let backend = replay.map_or(given.clone(), |it| given.or(it.backend));
        self.function.as_deref().map(|name| source.definition(name)).transpose()?;
        let (rules, options) = backend.load(true)?;
        let compilation =
            Compilation { target: backend.target, rules: &rules, options: &options, llvm };
        let subjects = Subject::all_of(&source, compilation, seed)?;
        Ok((rules, subjects))
    }
}
