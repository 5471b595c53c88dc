//! What each cargo-fuzz target does with its bytes. The tests replay the seeds through it too.

use crate::fuzzer::{Fuzzer, Validation};
use crate::generator::Generator;
use lockstep_codegen::rules::{RuleSet, reprint};
use lockstep_codegen::{Level, Options, Target};
use lockstep_driver::{Case, Finding, Format, Gap, GapKind};
use lockstep_ir::{Diagnostic, llvm, mir};
use lockstep_verifier::{Cache, Config};
use std::collections::BTreeMap;
use std::fmt::Display;

/// Checks the program of each input, on one thread.
pub struct ProgramChecker {
    generator: Generator<'static>,
    fuzzer: Fuzzer<'static>,
    validation: Validation<'static>,
}

impl ProgramChecker {
    /// The interpreter against the emulator, on the target of this name.
    pub fn executing(target: &str) -> ProgramChecker {
        ProgramChecker::new(
            Some(Target::named(target).expect("the target exists")),
            Validation::None,
        )
    }

    /// Every oracle, on a target that the input draws.
    pub fn validating() -> ProgramChecker {
        ProgramChecker::new(None, Validation::All)
    }

    fn new(target: Option<&'static Target>, validation: Validation<'static>) -> ProgramChecker {
        let generator = Generator::new(RuleSet::builtin(), target, None, Options::default());
        ProgramChecker {
            generator,
            fuzzer: Fuzzer::new(
                RuleSet::builtin(),
                Config { solver_limit: 0, ..Config::default() },
                Cache::in_memory().into(),
            ),
            validation,
        }
    }

    /// How often each rule fired, by its index in the step names; or else the first finding.
    pub fn check(&mut self, bytes: &[u8]) -> Result<BTreeMap<usize, u64>, String> {
        let program = self.generator.generate(bytes);
        let report = self.fuzzer.check(&[program], None, self.validation, &|_| {}).remove(0);
        // The backend accepts all that the generator makes.
        let refusal = report.gaps.iter().find(|gap| gap.kind == GapKind::Unsupported);
        let fault = report.findings.first().map(Finding::to_string).or(refusal.map(Gap::to_string));
        fault.map_or(Ok(report.firings), Err)
    }
}

/// IR is refused with a place, or prints as text that reads back and prints the same.
pub fn parse_ir(bytes: &[u8]) -> Result<(), String> {
    let Ok(text) = lockstep_ir::decode(bytes.to_vec()) else { return Ok(()) };
    let Some(module) = accepted(&text, llvm::parse(&text)) else { return Ok(()) };
    accepted(&text, llvm::run_lines(&text, &module));
    round_trip(&module, llvm::parse)
}

/// The same for MIR, read for each target. As llc's MIR, it is read or refused.
pub fn parse_mir(bytes: &[u8]) -> Result<(), String> {
    let text = String::from_utf8_lossy(bytes);
    Target::all().into_iter().try_for_each(|target| {
        accepted(&text, mir::Imported::from_file(&text, target.isa()));
        let parse = |text: &str| mir::parse(text, target.isa());
        accepted(&text, parse(&text)).map_or(Ok(()), |module| round_trip(&module, parse))
    })
}

/// Rules are refused with a place, or print as text that means the same, and can be planted and
/// applied. They may be wrong, so the only fault in applying them is a panic.
pub fn parse_rules(bytes: &[u8]) -> Result<(), String> {
    let text = String::from_utf8_lossy(bytes);
    let parsed =
        RuleSet::with_files(&[("input.rules", &text)]).map_err(|(_, diagnostic)| diagnostic);
    let Some(rules) = accepted(&text, parsed) else { return Ok(()) };
    rules_round_trip(&text, &rules)?;
    let generator = Generator::new(&rules, None, Some(Level::O2), Options::default());
    let program = generator.generate(&bytes[..bytes.len().min(128)]);
    let case = Case::new(&program.module, program.target, &rules, &program.options);
    let findings = case.emit(Format::Object, false).report.findings;
    findings
        .iter()
        .find(|finding| finding.pass.is_none())
        .map_or(Ok(()), |panic| Err(panic.to_string()))
}

fn rules_round_trip(text: &str, rules: &RuleSet) -> Result<(), String> {
    let printed = reprint(text).map_err(|refusal| refusal.render("input", text))?;
    round_trip(&printed, reprint)?;
    let again = RuleSet::with_files(&[("input.rules", &printed)]);
    let again = again.map_err(|(_, refusal)| refusal.render("printed", &printed))?;
    fn meaning(set: &RuleSet) -> impl PartialEq {
        let users = set.rules().iter().filter(|rule| !rule.builtin);
        Vec::from_iter(users.map(|it| (&it.name, &it.nodes, &it.guards, &it.results)))
    }
    if meaning(&again) == meaning(rules) {
        Ok(())
    } else {
        Err(format!("these differ from the input:\n{printed}"))
    }
}

/// Renders a refusal, since that must not panic either.
fn accepted<T>(text: &str, parsed: Result<T, Diagnostic>) -> Option<T> {
    parsed.map_err(|diagnostic| (diagnostic.position(text), diagnostic.render("input", text))).ok()
}

fn round_trip<T: Display>(
    parsed: &T,
    parse: impl Fn(&str) -> Result<T, Diagnostic>,
) -> Result<(), String> {
    let printed = parsed.to_string();
    let again = parse(&printed).map_err(|refusal| refusal.render("printed", &printed))?.to_string();
    if again == printed {
        Ok(())
    } else {
        Err(format!("printed once:\n{printed}\nprinted twice:\n{again}"))
    }
}
