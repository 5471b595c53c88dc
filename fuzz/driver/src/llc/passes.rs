//! The code around each of GlobalISel's passes, from the translator's input to the selector's,
//! and the verdict on each pass.
//!
//! A function's dumps count only if they have every pass that llc lists, and end in what the selector
//! was given. So no change escapes between them.

use super::names::{in_banner, is_among, is_same};
use super::{Llc, Outcome};
use lockstep_codegen::{Level, Target};
use lockstep_ir::llvm::Module;
use lockstep_ir::mir::{self, Imported, Refusal};
use lockstep_platform::Toolchain;
use lockstep_verifier::{Cache, Config, Counterexample, Verdict, check_pass, check_translator};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub const TRANSLATOR: &str = "irtranslator";
pub(crate) const SELECTOR: &str = "instruction-select";
/// Every pipeline of GlobalISel has these, in this order.
const CORE: [&str; 4] = [TRANSLATOR, "legalizer", "regbankselect", SELECTOR];
/// These change nothing, and llc need not print after them.
const ANALYSES: [&str; 19] = [
    "aa",
    "basic-aa",
    "branch-prob",
    "cseinfo",
    "domtree",
    "gisel-known-bits",
    "gisel-value-tracking",
    "lazy-block-freq",
    "lazy-branch-prob",
    "lazy-machine-block-freq",
    "loops",
    "machine-block-freq",
    "machine-branch-prob",
    "machine-loops",
    "machine-opt-remark-emitter",
    "machinedomtree",
    "machineverifier",
    "postdomtree",
    "stack-frame-layout",
];
/// Prints enough of a register mask to tell whether it is the standard one.
const SHOW_MASKS: &str = "-print-regmask-num-regs=48";
const BANNER: &str = " *** IR Dump ";
const TITLE: &str = "# Machine code for function ";
const END: &str = "\n# End machine code for function ";

/// What one pass did to one function.
#[derive(Clone, Debug)]
pub struct PassRun {
    pub function: String,
    /// As `-stop-after` takes it.
    pub pass: String,
    before: Input,
    after: Arc<str>,
}

#[derive(Clone, Debug)]
enum Input {
    /// As llc's passes on IR have left it, or why that is not known.
    Ir(Result<Arc<Module>, String>),
    Mir(Arc<str>),
}

impl Llc {
    /// Whether GlobalISel selects. Its options may not tell, as when a wrapper adds one.
    pub fn uses_global_isel(&self, target: &Target, level: Level) -> bool {
        self.asks_for_global_isel(target, level)
            || self.pipeline(target, level).iter().any(|pass| is_among(pass, &CORE))
    }
}

/// For each of the named functions of `module`, its passes in the order that they ran, or why they
/// are not known.
pub(crate) fn record(
    llc: &Llc,
    target: &Target,
    level: Level,
    module: &str,
    functions: &[&str],
) -> Vec<Result<Vec<PassRun>, String>> {
    let pipeline = llc.pipeline(target, level);
    let printed = generic_passes(&pipeline).and_then(|passes| {
        let after = format!("-print-after={}", passes.join(","));
        let (before, stop) =
            (format!("-print-before={SELECTOR}"), format!("-stop-after={SELECTOR}"));
        let llc = llc.with_options(&["-global-isel-abort=0"]);
        match llc.run(target, level, &[&after, &before, &stop, SHOW_MASKS], module) {
            Outcome::Done { output, stderr } => Ok((passes, stderr, translated_ir(&output))),
            failure => Err(format!("llc did not print its passes: {failure}")),
        }
    });
    let (passes, text, ir) = match &printed {
        Ok(printed) => printed,
        Err(reason) => return vec![Err(reason.clone()); functions.len()],
    };
    let mut dumps = FxHashMap::<&str, Vec<_>>::default();
    for (pass, function, text) in text.split(BANNER).skip(1).filter_map(dump) {
        dumps.entry(function).or_default().push((pass, text));
    }
    let of = |name: &&str| runs(name, passes, ir, dumps.get(name).map_or(&[], |it| it));
    functions.iter().map(of).collect()
}

/// The first document of the file that llc writes when it is stopped.
fn translated_ir(output: &[u8]) -> Input {
    let text = String::from_utf8_lossy(output);
    let module = mir::embedded_ir(text.split_inclusive("\n...\n").next().unwrap_or_default());
    Input::Ir(
        module.map(Arc::new).map_err(|it| format!("llc's IR could not be read: {}", it.message)),
    )
}

/// From the translator up to the selector. Asking llc covers every version, and a pass that the user
/// has added.
fn generic_passes(pipeline: &[String]) -> Result<Vec<&str>, String> {
    let mut rest = pipeline.iter();
    if let Some(missing) = CORE.iter().find(|&&core| !rest.any(|pass| is_same(pass, core))) {
        return Err(format!("no pass was validated: llc does not list the pass {missing}"));
    }
    let passes = pipeline.iter().map(String::as_str).skip_while(|pass| !is_same(pass, TRANSLATOR));
    Ok(passes
        .take_while(|it| !is_same(it, SELECTOR))
        .filter(|it| !is_among(it, &ANALYSES))
        .collect())
}

fn runs(
    function: &str,
    passes: &[&str],
    ir: &Input,
    dumps: &[(&str, &str)],
) -> Result<Vec<PassRun>, String> {
    let mut dumps = dumps.iter().filter(|(pass, _)| !is_among(pass, &ANALYSES));
    let mut texts = Vec::<Arc<str>>::new();
    for &wanted in passes.iter().chain([&SELECTOR]) {
        let Some((_, text)) = dumps.next().filter(|(pass, _)| is_same(pass, wanted)) else {
            return Err(format!("no pass was validated: llc printed no known dump for {wanted}"));
        };
        if text.lines().next().is_some_and(|title| title.contains(", FailedISel")) {
            return Err(format!("no pass was validated: GlobalISel gave up in {wanted}"));
        }
        texts.push((*text).into());
    }
    let inputs = [ir.clone()].into_iter().chain(texts.iter().cloned().map(Input::Mir));
    let run = |((pass, before), after): ((&&str, Input), &Arc<str>)| PassRun {
        function: function.into(),
        pass: (*pass).into(),
        before,
        after: after.clone(),
    };
    let mut runs =
        Vec::from_iter(passes.iter().chain([&SELECTOR]).zip(inputs).zip(&texts).map(run));
    match runs.pop() {
        Some(unlisted) if unlisted.is_change() => {
            Err("no pass was validated: one that llc does not list changed the code".into())
        }
        _ => Ok(runs),
    }
}

/// The pass, the function and its text, from what follows a banner's start. Only the selector is
/// taken before it runs.
fn dump(text: &str) -> Option<(&str, &str, &str)> {
    let (banner, rest) = text.split_once('\n')?;
    let (moment, heading) = banner.rsplit_once(" ***")?.0.split_once(' ')?;
    let pass = in_banner(heading).1;
    (moment == if is_same(pass, SELECTOR) { "Before" } else { "After" }).then_some(())?;
    let function = rest.strip_prefix(TITLE)?.lines().next()?.rsplit_once(':')?.0;
    Some((pass, function.trim_start_matches('\x01'), &rest[..rest.find(END)?]))
}

impl PassRun {
    /// The title, which lists the function's properties, does not count.
    fn is_change(&self) -> bool {
        let Input::Mir(before) = &self.before else { return true };
        before.lines().skip(1).ne(self.after.lines().skip(1))
    }

    /// `None` if the pass changed nothing. The reason for an undecided pass names no register or
    /// number, so that it can be counted. `module` gives the sizes and alignments of variables.
    pub fn validate(
        &self,
        (target, toolchain): (&'static Target, &Toolchain),
        module: &Module,
        config: &Config,
        cache: &Cache,
    ) -> Option<Verdict<Counterexample>> {
        let read = |text: &str| {
            Imported::from_dump(text, target.isa()).map_err(|refusal| match refusal {
                Refusal::Unmodelled(gap) => format!("{gap} is not modelled"),
                Refusal::Invalid(flaw) => format!("llc's MIR could not be read: {}", flaw.message),
            })
        };
        let check = || -> Result<_, String> {
            match &self.before {
                Input::Mir(old) => {
                    Ok(check_pass(module, [&read(old)?, &read(&self.after)?], config, cache))
                }
                Input::Ir(module) => {
                    let module = module.as_ref().map_err(String::clone)?;
                    let id =
                        module.function_named(&self.function).ok_or("llc did not print its IR")?;
                    Ok(check_translator(
                        (module, id),
                        &read(&self.after)?,
                        toolchain.clone(),
                        config,
                        cache,
                    ))
                }
            }
        };
        self.is_change().then(|| check().unwrap_or_else(Verdict::open))
    }
}
