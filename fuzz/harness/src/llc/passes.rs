//! The MIR around each of GlobalISel's passes, from the translator's output to the selector's input,
//! and the verdict on each pass.

use super::{Llc, Outcome};
use lockstep_codegen::{Level, Target};
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{Imported, Refusal};
use lockstep_verifier::{Cache, Config, Counterexample, Verdict, check_pass};
use std::sync::Arc;

const FIRST_PASS: &str = "irtranslator";
const LAST_OPTIONS: [&str; 2] = ["-stop-before=instruction-select", "-filetype=null"];
const BANNER: &str = "# *** IR Dump After ";
const TITLE: &str = "# Machine code for function ";
const END: &str = "\n# End machine code for function ";

/// What one pass did to one function.
#[derive(Clone, Debug)]
pub struct PassRun {
    pub function: String,
    /// As `-stop-after` takes it.
    pub pass: String,
    pub before: Arc<str>,
    pub after: Arc<str>,
}

/// Every pass over every function of `module`, in the order that they ran. A function that GlobalISel
/// declines is left out from the pass that declines it.
pub fn record(
    llc: &Llc,
    target: &Target,
    level: Level,
    module: &str,
) -> Result<Vec<PassRun>, Outcome> {
    if !llc.uses_global_isel(target, level) {
        return Ok(Vec::new());
    }
    let goes_on = llc.option("global-isel-abort").is_none().then_some("-global-isel-abort=0");
    let stderr = |option: &str, input| {
        let options = Vec::from_iter(LAST_OPTIONS.into_iter().chain(goes_on).chain([option]));
        match llc.run(target, level, &options, input) {
            Outcome::Done { stderr, .. } => Ok(stderr),
            failure => Err(failure),
        }
    };
    // Asking llc for its pipeline covers every version, and a pass that the user has added.
    let pipeline = stderr("-debug-pass=Arguments", "")?;
    let names = pipeline.split_whitespace().filter_map(|word| word.strip_prefix('-'));
    let names = Vec::from_iter(names.skip_while(|name| *name != FIRST_PASS));
    Ok(runs(&stderr(&format!("-print-after={}", names.join(",")), module)?))
}

fn runs(dumps: &str) -> Vec<PassRun> {
    let (mut runs, mut previous) = (Vec::new(), None::<Arc<str>>);
    for (pass, function, text) in dumps.split(BANNER).skip(1).filter_map(dump) {
        let has_failed = text.lines().next().is_some_and(|title| title.contains(", FailedISel"));
        let after = (!has_failed).then(|| Arc::<str>::from(text));
        let before = std::mem::replace(&mut previous, after.clone()).filter(|_| pass != FIRST_PASS);
        // Analyses that follow the last pass are printed too.
        if let Some((before, after)) = before.zip(after).filter(|_| pass != "stack-frame-layout") {
            runs.push(PassRun { function: function.into(), pass: pass.into(), before, after });
        }
    }
    runs
}

/// The pass, the function and its text, from what follows a banner's start.
fn dump(text: &str) -> Option<(&str, &str, &str)> {
    let (banner, rest) = text.split_once('\n')?;
    let pass = banner.rsplit_once('(')?.1.split_once(')')?.0;
    let function = rest.strip_prefix(TITLE)?.lines().next()?.rsplit_once(':')?.0;
    Some((pass, function, &rest[..rest.find(END)?]))
}

impl PassRun {
    /// `None` if the pass changed nothing. The reason for an undecided pass names no register or
    /// number, so that it can be counted. `module` gives the sizes and alignments of variables.
    pub fn validate(
        &self,
        target: &'static Target,
        module: &Module,
        config: &Config,
        cache: &Cache,
    ) -> Option<Verdict<Counterexample>> {
        let [before, after] = [&self.before, &self.after].map(|text| text.lines().skip(1));
        if before.eq(after) {
            return None;
        }
        Some(
            match [&self.before, &self.after].map(|text| Imported::from_dump(text, target.isa())) {
                [Ok(old), Ok(new)] => check_pass(module, [&old, &new], config, cache),
                [Err(refusal), _] | [_, Err(refusal)] => Verdict::Undecided(match refusal {
                    Refusal::Unmodelled(reason) => reason,
                    Refusal::Invalid(flaw) => {
                        format!("llc's MIR could not be read: {}", flaw.message)
                    }
                }),
            },
        )
    }
}
