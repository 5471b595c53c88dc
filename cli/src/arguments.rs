//! The options that several commands share. A name that means nothing is a usage error.

use crate::console::Console;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Level, Options, Target};
use lockstep_driver::llc::Llvm;
use lockstep_driver::{InputError, Source, read_rules};
use lockstep_verifier::{Cache, Config};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Args, Clone)]
#[command(next_help_heading = "Compilation")]
pub struct BackendArguments {
    /// aarch64, mips (big-endian), mipsel, or a triple [default: the module's, or else all three]
    #[arg(long, value_name = "T", value_parser = target)]
    pub target: Option<&'static Target>,
    /// -O0 or -O2; -O1, -O3, -Os and -Oz mean -O2 [default: -O2; fuzz draws both]
    #[arg(short = 'O', value_name = "LEVEL", hide_possible_values = true, value_parser = level())]
    pub level: Option<Level>,
    /// Add your own rules; one with a built-in rule's name replaces it
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Leave a rule out
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_rule: Vec<String>,
    /// Stop optional rewriting after N steps in each function
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// Leave constants on the side where the input has them
    #[arg(long)]
    no_canonicalize: bool,
    /// Visit instructions in an order drawn from SEED
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Allocate from only N registers, or the fewest that the target can work with
    #[arg(long, value_name = "N")]
    registers: Option<u8>,
    /// Treat a branch over more than BYTES as out of range
    #[arg(long, value_name = "BYTES")]
    branch_range: Option<u32>,
    /// Check the code after every pass, and the register allocation; only compile may do without
    #[arg(long)]
    check: bool,
    /// Also confirm that a combiner leaves nothing that a rule applies to
    #[arg(long)]
    check_fixed_point: bool,
}

pub fn target(name: &str) -> Result<&'static Target, String> {
    Target::requested(name)
        .ok_or_else(|| format!("the targets are {}", Target::all().map(Target::name).join(", ")))
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["0", "1", "2", "3", "s", "z"])
        .map(|level| if level == "0" { Level::O0 } else { Level::O2 })
}

pub fn pass() -> PossibleValuesParser {
    PossibleValuesParser::new(lockstep_codegen::pass_names())
}

/// The built-in rules, or a set with the user's.
pub struct Rules(Option<RuleSet>);

impl Deref for Rules {
    type Target = RuleSet;

    fn deref(&self) -> &RuleSet {
        self.0.as_ref().unwrap_or_else(|| RuleSet::builtin())
    }
}

impl BackendArguments {
    /// Takes from `other` each option that is not given.
    pub fn or(mut self, other: BackendArguments) -> BackendArguments {
        (self.target, self.level) = (self.target.or(other.target), self.level.or(other.level));
        if self.rules.is_empty() {
            self.rules = other.rules;
        }
        self.disable_rule.extend(other.disable_rule);
        self.step_limit = self.step_limit.or(other.step_limit);
        self.shuffle = self.shuffle.or(other.shuffle);
        self.registers = self.registers.or(other.registers);
        self.branch_range = self.branch_range.or(other.branch_range);
        self.no_canonicalize |= other.no_canonicalize;
        self.check_fixed_point |= other.check_fixed_point;
        self
    }

    /// `checked` turns on the backend's own checks, whatever the user said.
    pub fn load(&self, checked: bool) -> Result<(Rules, Options), InputError> {
        let rules =
            Rules(if self.rules.is_empty() { None } else { Some(read_rules(&self.rules)?) });
        if let Some(unknown) =
            self.disable_rule.iter().find(|name| !rules.step_names().contains(name))
        {
            return Err(InputError::usage(format!(
                "--disable-rule: there is no rule named `{unknown}`"
            )));
        }
        let mut options = Options::default();
        options.level = self.level.unwrap_or_default();
        options.canonicalize = !self.no_canonicalize;
        options.disabled_rules.clone_from(&self.disable_rule);
        options.step_limit = self.step_limit;
        options.shuffle = self.shuffle;
        options.registers = self.registers;
        options.branch_range = self.branch_range;
        options.check = checked || self.check || self.check_fixed_point;
        options.check_fixed_point = self.check_fixed_point;
        Ok((rules, options))
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "LLVM")]
pub struct LlcArguments {
    /// Test this llc in place of our backend, as in 'llc-22 -global-isel'; no shell is used
    #[arg(long, value_name = "CMD", conflicts_with_all = OUR_OPTIONS)]
    pub llc: Option<String>,
    /// Fail only on findings that this llc does not share, and count what it compiles differently
    #[arg(long, value_name = "CMD", requires = "llc")]
    baseline_llc: Option<String>,
    /// Call it a hang after this much processor time, and more for a large module
    #[arg(long, value_name = "SECONDS", requires = "llc", default_value_t = Llvm::DEFAULT_SECONDS, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    llc_timeout: u64,
}

/// The options that mean nothing to an llc.
const OUR_OPTIONS: [&str; 7] = [
    "disable_rule",
    "step_limit",
    "no_canonicalize",
    "shuffle",
    "registers",
    "branch_range",
    "check_fixed_point",
];

impl LlcArguments {
    /// Gives `backend` the target and the level that llc's command states.
    pub fn load(&self, backend: &mut BackendArguments) -> Result<Option<Llvm>, InputError> {
        let Some(command) = &self.llc else { return Ok(None) };
        let llvm = Llvm::new(command, self.baseline_llc.as_deref(), self.llc_timeout)?;
        (backend.target, backend.level) =
            (llvm.target(backend.target)?, llvm.level().or(backend.level));
        Ok(Some(llvm))
    }

    pub fn has_baseline(&self) -> bool {
        self.baseline_llc.is_some()
    }

    /// An llc is given only IR.
    pub fn read(&self, path: &Path) -> Result<Source, InputError> {
        let source = Source::read_for(path, self.llc.as_deref())?;
        if self.llc.is_some() { source.of_ir() } else { Ok(source) }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Solver")]
pub struct SolverArguments {
    /// Give each query N times the usual work; 0 is for a quick look [default: 1; 0 for fuzz and lit]
    #[arg(long, value_name = "N")]
    solver_limit: Option<u32>,
    /// Where proofs and runs that agreed are kept [default: lockstep in your cache folder; none for fuzz and lit]
    #[arg(long, value_name = "DIR", overrides_with = "no_cache")]
    cache: Option<PathBuf>,
    /// Neither read nor keep proofs and runs
    #[arg(long)]
    no_cache: bool,
    /// Write each query to DIR as SMT-LIB; kept proofs are not used
    #[arg(long, value_name = "DIR")]
    dump_smt: Option<PathBuf>,
}

impl SolverArguments {
    /// Unless `thorough`, the defaults are a quick look at each step, and no proofs kept.
    pub fn load(&self, thorough: bool) -> Result<(Config, Proofs), InputError> {
        if let Some(folder) = &self.dump_smt {
            std::fs::create_dir_all(folder)
                .map_err(|error| InputError::in_file(folder.display(), error))?;
        }
        let cache =
            self.cache_folder(thorough).map_or_else(Cache::in_memory, |it| Cache::open(&it));
        let cache = Proofs { cache: cache.into(), named: self.cache.clone() };
        crate::interrupt::keep(&cache.cache);
        let solver_limit = self.solver_limit.unwrap_or(thorough.into());
        Ok((Config { solver_limit, dump_smt: self.dump_smt.clone() }, cache))
    }

    pub fn cache_folder(&self, thorough: bool) -> Option<PathBuf> {
        let usual = || Some(dirs::cache_dir().filter(|_| thorough)?.join("lockstep"));
        self.cache.clone().or_else(usual).filter(|_| !self.no_cache && self.dump_smt.is_none())
    }
}

/// A cache that is saved if the command is interrupted.
pub struct Proofs {
    pub cache: Arc<Cache>,
    /// Its folder, if the user chose one.
    named: Option<PathBuf>,
}

impl Deref for Proofs {
    type Target = Cache;

    fn deref(&self) -> &Cache {
        &self.cache
    }
}

/// Proofs that nobody asked to keep cost only time if they cannot be.
pub fn save(proofs: &Proofs, console: &Console) {
    let Err(error) = proofs.cache.save() else { return };
    let message = format!("the proofs were not kept: {error}");
    match &proofs.named {
        Some(folder) => console.lose(InputError::in_file(folder.display(), message)),
        None => console.warn(message),
    }
}

/// A function's name, with or without IR's `@`.
pub fn function_name(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.strip_prefix('@').unwrap_or(text).into())
}
