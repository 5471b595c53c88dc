//! `lockstep fuzz`.

use crate::arguments::{BackendArguments, SolverArguments};
use crate::console::{Console, Status, progress_bar, stop_on_interrupt};
use crate::findings;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::reports::{self, counted};
use lockstep_harness::InputError;
use lockstep_harness::campaign::{self, Campaign, Fuzzer, Group, Oracle, Sequence, Summary};
use lockstep_harness::generator::Generator;
use serde_json::json;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

const EXAMPLES: &str = "\
With no limit it runs until Ctrl-C, which prints the summary.

Examples:
  lockstep fuzz --seconds 60
  lockstep fuzz --programs 100000 --seed 7 --target mips -O0
  lockstep fuzz --rules mine.rules --seconds 600 --shard 2/8 --out findings";

/// Check generated programs, and write each fault found as a file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Fuzz {
    /// Stop after N seconds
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
    worker: bool,
    #[command(flatten)]
    backend: BackendArguments,
    #[command(flatten)]
    solver: SolverArguments,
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
        if let Some(path) = self
            .backend
            .rules
            .iter()
            .find(|path| path.as_os_str() == "-" || path.exists() && !path.is_file())
        {
            return Err(InputError::in_file(
                path.display(),
                "fuzz needs its rules in a plain file, which each worker reads",
            ));
        }
        let (rules, options) = self.backend.load(true)?;
        let generator = Generator::new(&rules, self.backend.target, self.backend.level, options);
        let (config, cache) = self.solver.load(false)?;
        if self.worker {
            let mut fuzzer = Fuzzer::new(generator, config, cache);
            fuzzer.only = self.only;
            campaign::serve(fuzzer, self.hang_after).map_err(InputError::usage)?;
            return Ok(Status::Shown);
        }
        let summary = self.campaign(&generator)?;
        let groups: Vec<&Group> = summary.groups.values().collect();
        let entries = if self.no_triage {
            vec![None; groups.len()]
        } else {
            findings::triage(&groups, &self.out)?
        };
        let findings = findings::report(&groups, &entries, console);
        Ok(self.report(&summary, findings, &generator, console))
    }

    fn campaign(&self, generator: &Generator<'_>) -> Result<Summary, InputError> {
        let stop = stop_on_interrupt()?;
        // Better now than after an hour, with a finding in hand.
        let usable =
            std::fs::create_dir_all(&self.out).and_then(|()| tempfile::tempfile_in(&self.out));
        usable.map_err(|error| {
            InputError::in_file(self.out.display(), format!("cannot write findings here: {error}"))
        })?;
        let campaign = Campaign {
            generator,
            sequence: Sequence { seed: self.seed, shard: self.shard.0, shards: self.shard.1 },
            programs: self.programs,
            time: self.seconds,
            workers: rayon::current_num_threads(),
            worker: &|| {
                // This name still leads to the running binary after a rebuild has replaced it.
                let mut command = Command::new("/proc/self/exe");
                command.args(std::env::args_os().skip(1)).args(["--worker", "--jobs", "1"]);
                command
            },
            folder: &self.out,
            rule_files: &self.backend.rules,
            stop,
        };
        let (bar, total) =
            (progress_bar(0, "{spinner} {elapsed} {wide_msg}"), generator.rule_count());
        campaign.run(|summary, new| {
            if let Some(Group { finding, .. }) = new {
                stop.fetch_or(self.fail_fast, Ordering::Relaxed);
                let file = finding.file.as_deref().unwrap_or_default();
                bar.suspend(|| {
                    Console::new(false)
                        .on_stderr()
                        .announce(Status::Fault, format!("{file}: {}", finding.headline()))
                });
            }
            let (fired, findings) =
                (summary.report.firings.len(), counted(summary.groups.len(), "finding"));
            bar.set_message(format!(
                "{} programs, {:.0} a second, {fired} of {total} rules, {findings}",
                summary.programs,
                rate(summary)
            ));
        })
    }

    fn report(
        &self,
        summary: &Summary,
        findings: Vec<serde_json::Value>,
        generator: &Generator<'_>,
        console: &Console,
    ) -> Status {
        let Summary {
            programs,
            instructions,
            compared,
            unsupported,
            validated,
            report,
            groups,
            ..
        } = summary;
        let mut fields = reports::fields(console, report, self.stats.then_some(generator.rules()));
        let never_fired = generator.never_fired(&report.firings);
        let (fired, total) = (generator.rule_count() - never_fired.len(), generator.rule_count());
        if !never_fired.is_empty() {
            console.say(format!("never fired: {}", never_fired.join(" ")));
        }
        let (seconds, mean) =
            (summary.elapsed.as_secs_f64(), *instructions as f64 / (*programs).max(1) as f64);
        console.say(format!(
            "programs   {programs} in {seconds:.1} s, {:.0} a second, {mean:.1} instructions each",
            rate(summary)
        ));
        console.say(format!("           {compared} compared, {validated} with every step validated, {unsupported} unsupported"));
        reports::totals(console, report);
        console.say(format!("rules      {total} total, {fired} fired"));
        let object = fields.as_object_mut().expect("a report is an object");
        object.remove("gaps");
        let more = json!({
            "programs": programs,
            "instructions": instructions,
            "seconds": seconds,
            "seed": self.seed,
            "compared": compared,
            "validated": validated,
            "unsupported": unsupported,
            "rules": { "total": total, "fired": fired, "never_fired": never_fired },
            "findings": findings,
        });
        object.extend(more.as_object().cloned().unwrap_or_default());
        console.object(fields);
        let (status, verdict) = match groups.len() {
            0 if *compared > 0 && 2 * compared >= *programs => {
                (Status::Shown, "no fault was found".into())
            }
            0 => {
                (Status::Incomplete, "incomplete: under half of the programs were compared".into())
            }
            count => (
                Status::Fault,
                format!("failed: {} in {}", counted(count, "finding"), self.out.display()),
            ),
        };
        console.announce(status, verdict);
        status
    }
}

fn rate(summary: &Summary) -> f64 {
    summary.programs as f64 / summary.elapsed.as_secs_f64().max(1e-3)
}
