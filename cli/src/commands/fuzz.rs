//! `lockstep fuzz`.

use crate::arguments::{BackendArguments, LlcArguments, SolverArguments};
use crate::ci::{CiArguments, Record};
use crate::console::{Console, progress_bar};
use crate::exit::Status;
use crate::findings;
use crate::interrupt;
use crate::marked::{self, Marked};
use crate::reports::{self, counted};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lockstep_campaign::generator::{Features, Generator};
use lockstep_campaign::{
    Campaign, Conclusion, Fuzzer, Group, Oracle, Plan, Seeds, Sequence, Summary, Tally,
};
use lockstep_driver::InputError;
use lockstep_triage::Accepted;
use serde_json::json;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

/// For a campaign to end its workers and write its index, once it is cut short.
const WIND_UP: Duration = Duration::from_millis(1400);

type Snapshot = (Summary, Vec<Group>);

const EXAMPLES: &str = "\
With no limit it runs until Ctrl-C, which prints the summary.

Examples:
  lockstep fuzz --seconds 60
  lockstep fuzz --programs 100000 --seed 7 --target mips -O0
  lockstep fuzz --rules mine.rules --seconds 600 --shard 2/8 --out findings
  lockstep fuzz --llc 'llc-22 -global-isel' --target aarch64 --accept known.txt
  lockstep fuzz --llc build/bin/llc --baseline-llc llc-22 --seeds llvm/test/CodeGen/Mips";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Fuzz {
    /// End after N seconds, triage included
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,
    /// Stop after N programs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// The same seed gives the same programs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Take part I of N parts that share no program; count I from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = shard)]
    shard: (u64, u64),
    /// Where findings go
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Call it a hang after this much processor time without progress
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    hang_after: Duration,
    /// Mutate the functions of the .ll files in DIR, in place of generating programs
    #[arg(long, value_name = "DIR")]
    seeds: Vec<PathBuf>,
    /// Do not fail on the causes that FILE lists, as a campaign's causes.txt does
    #[arg(long, value_name = "FILE", requires = "llc", conflicts_with = "no_triage")]
    accept: Vec<PathBuf>,
    /// Stop at the first finding
    #[arg(long)]
    fail_fast: bool,
    /// Leave the findings as they are found
    #[arg(long)]
    no_triage: bool,
    /// Use one oracle alone: the validator on every step, or the emulator with no solver
    #[arg(long, value_name = "ORACLE", value_parser = oracle())]
    only: Option<Oracle>,
    /// Count how often each rule fired
    #[arg(long)]
    stats: bool,
    /// Answer a campaign's jobs
    #[arg(long, hide = true)]
    pub worker: bool,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    llc: LlcArguments,
    #[command(flatten)]
    solver: SolverArguments,
    #[command(flatten)]
    pub ci: CiArguments,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0")
}

fn oracle() -> impl TypedValueParser<Value = Oracle> {
    PossibleValuesParser::new(["steps", "runs"])
        .map(|name| if name == "steps" { Oracle::Steps } else { Oracle::Runs })
}

fn shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    let (part, parts): (u64, u64) = numbers.ok_or("expected two numbers, as in 2/8")?;
    if parts == 0 || part > parts {
        Err("N must be at least 1, and I at most N")
    } else {
        Ok((part % parts, parts))
    }
}

impl Fuzz {
    pub fn execute(&self, console: &Console) -> Result<Status, InputError> {
        let is_stream =
            |it: &&PathBuf| it.as_os_str() == "-" || it.exists() && !it.is_file() && !it.is_dir();
        if let Some(path) = self.backend.rules.iter().chain(&self.seeds).find(is_stream) {
            let reason = "fuzz needs its rules and seeds in plain files, which each worker reads";
            return Err(InputError::in_file(path.display(), reason));
        }
        if let Some(time) = self.seconds.filter(|_| !self.worker) {
            // The campaign ends by itself just after its time, unless it is still getting ready.
            interrupt::set_deadline(*console, time);
        }
        let mut backend = self.backend.clone();
        let llvm = self.llc.load(&mut backend)?;
        let (rules, options) = backend.load(true)?;
        let mut generator = Generator::new(&rules, backend.target, backend.level, options);
        generator.features.set(Features::BEYOND_BACKEND, llvm.is_some());
        let (config, cache) = self.solver.load(false)?;
        let plan = Plan {
            generator: &generator,
            seeds: &Seeds::read(&self.seeds)?,
            llvm: llvm.as_ref(),
            sequence: Sequence { seed: self.seed, shard: self.shard.0, shards: self.shard.1 },
            folder: &self.out,
            rule_files: &backend.rules,
        };
        if self.worker {
            let mut fuzzer = Fuzzer::new(&rules, config, cache.cache);
            fuzzer.only = self.only;
            lockstep_campaign::serve(plan, fuzzer, self.hang_after).map_err(InputError::usage)?;
            return Ok(Status::Shown);
        }
        if let [first, ..] = &plan.seeds.skipped[..] {
            let files = counted(plan.seeds.skipped.len(), "file");
            console.warn(format!("--seeds: {files} cannot be used. The first:\n{first}"));
        }
        let report = |(summary, groups): &Snapshot| {
            findings::print(groups, console);
            let mut marked = Vec::from_iter(Marked::shared(&summary.report));
            marked.iter().for_each(|it| it.print_if_accepted(console));
            marked.extend(groups.iter().map(findings::of_group));
            self.report(summary, &marked, plan, console);
            self.conclude(summary, groups, &marked, console)
        };
        let latest = Mutex::default();
        let (work, so_far) =
            (|| self.campaign(plan, &latest), || report(&interrupt::shared(&latest)));
        Ok(report(&interrupt::unless_cut(console, WIND_UP, work, so_far)?))
    }

    fn campaign(&self, plan: Plan<'_>, latest: &Mutex<Snapshot>) -> Result<Snapshot, InputError> {
        let accepted = &Accepted::read(&self.accept)?;
        plan.prepare_folder()?;
        let campaign = Campaign {
            plan,
            programs: self.programs,
            time: self.seconds.map(interrupt::left_of),
            fail_fast: self.fail_fast,
            triage: !self.no_triage,
            accepted,
            workers: rayon::current_num_threads(),
            worker: &|| {
                // This name still leads to the running binary after a rebuild has replaced it.
                let mut command = Command::new("/proc/self/exe");
                command.args(std::env::args_os().skip(1)).args(["--worker", "--jobs", "1"]);
                command
            },
            stop: &interrupt::STOP,
        };
        let (bar, total) =
            (progress_bar(0, "{spinner} {elapsed} {wide_msg}"), plan.generator.rule_count());
        campaign.run(|summary, groups, new_groups| {
            for Group { finding, entry, .. } in new_groups.iter().filter(|it| !it.is_accepted) {
                let file = finding.file.as_deref().unwrap_or_default();
                let headline = entry.as_ref().map_or(finding, |it| &it.finding).headline();
                let console = Console::new(false).on_stderr();
                bar.suspend(|| console.announce(Status::Fault, format!("{file}: {headline}")));
            }
            let reach = match plan.llvm {
                Some(_) => format!("{} avoided", counted(summary.avoided, "shape")),
                None => format!("{} of {total} rules", summary.report.firings.len()),
            };
            let (programs, findings) = (summary.tally.programs, counted(groups.len(), "finding"));
            bar.set_message(format!(
                "{programs} programs, {:.0} a second, {reach}, {findings}",
                summary.programs_per_second()
            ));
            *interrupt::shared(latest) = (summary.clone(), groups);
        })
    }

    fn report(&self, summary: &Summary, marked: &[Marked], plan: Plan<'_>, console: &Console) {
        let (Summary { tally, report, .. }, generator) = (summary, plan.generator);
        let mut fields = reports::fields(console, report, self.stats.then_some(generator.rules()));
        let (never_fired, total) = match plan.llvm {
            Some(_) => (Vec::new(), 0),
            None => (generator.never_fired(&report.firings), generator.rule_count()),
        };
        if !never_fired.is_empty() {
            console.say(format!("never fired: {}", never_fired.join(" ")));
        }
        self.print_totals(summary, console);
        let fired = total - never_fired.len();
        console.say(match plan.llvm {
            Some(_) => {
                format!("steering   {} of known faults avoided", counted(summary.avoided, "shape"))
            }
            None => format!("rules      {total} total, {fired} fired"),
        });
        reports::baseline(console, &self.llc, report, "program", &mut fields);
        marked::add_lists(&mut fields, marked);
        let more = json!({
            "seconds": summary.elapsed.as_secs_f64(),
            "seed": self.seed,
            "interrupted": interrupt::is_signalled(),
            "rules": { "total": total, "fired": fired, "never_fired": never_fired },
            "avoided": summary.avoided,
        });
        let object = fields.as_object_mut().expect("a report is an object");
        object.remove("gaps");
        for part in [json!(tally), more] {
            object.extend(part.as_object().cloned().unwrap_or_default());
        }
        console.object(fields);
    }

    fn print_totals(&self, summary: &Summary, console: &Console) {
        let Tally { programs, instructions, compared, unsupported, validated, declined, fell_back } =
            summary.tally;
        let (seconds, mean) =
            (summary.elapsed.as_secs_f64(), instructions as f64 / programs.max(1) as f64);
        console.say(format!(
            "programs   {programs} in {seconds:.1} s, {:.0} a second, {mean:.1} instructions each",
            summary.programs_per_second()
        ));
        let given_up = reports::given_up(&self.llc, declined, fell_back);
        console.say(format!("           {compared} compared, {validated} with every step validated, {unsupported} unsupported{given_up}"));
        reports::totals(console, &summary.report);
    }

    fn conclude(
        &self,
        summary: &Summary,
        groups: &[Group],
        marked: &[Marked],
        console: &Console,
    ) -> Status {
        let is_cut =
            interrupt::is_signalled() && (self.seconds.is_some() || self.programs.is_some());
        let incomplete = |why| (Status::Incomplete, format!("incomplete: {why}"));
        let (status, verdict) = match summary.conclusion(groups, self.only) {
            Conclusion::Failed(count) => (
                Status::Fault,
                format!("failed: {} in {}", counted(count, "finding"), self.out.display()),
            ),
            Conclusion::FewStepsDecided => incomplete("under half of the steps were decided"),
            Conclusion::FewProgramsCompared => {
                incomplete("under half of the programs were compared")
            }
            Conclusion::NoStepDecided => incomplete("no step was decided"),
            _ if is_cut => {
                (Status::Incomplete, "interrupted before the limit: no new fault was found".into())
            }
            Conclusion::NoNewFault => (Status::Shown, "no new fault was found".into()),
            Conclusion::NoFault => (Status::Shown, "no fault was found".into()),
        };
        reports::last_line(console, status, &verdict, &summary.report, self.llc.llc.is_some());
        let record = Record::of("fuzz", (status, &verdict), &summary.report, marked);
        self.ci.write(console, Record { is_finished: !is_cut, ..record });
        status
    }
}
