//! The options of llc, and the attributes like them, that change what its code must do.
//!
//! Any other option only chooses among right translations.

use super::Llc;
use lockstep_ir::llvm::Marker;

/// With these llc gives no object for the whole module on its standard output.
const REFUSED: [&str; 8] = [
    "o",
    "filetype",
    "stop-after",
    "stop-before",
    "start-after",
    "start-before",
    "run-pass",
    "passes",
];

/// Each lets llc give code that the module alone does not allow, or that needs another run-time
/// system. A mismatch counts only if it also shows without the option.
const LICENCES: [&str; 19] = [
    "aarch64-authenticated-lr-check-method",
    "aarch64-redzone",
    "aarch64-use-tbi",
    "emulated-tls",
    "enable-approx-func-fp-math",
    "enable-double-float-shrink",
    "enable-ipra",
    "enable-no-infs-fp-math",
    "enable-no-nans-fp-math",
    "enable-no-signed-zeros-fp-math",
    "enable-unsafe-fp-math",
    "fp-contract",
    "limit-float-precision",
    "mips-fix-global-base-reg",
    "skip-mips-long-branch",
    "thread-model",
    "trap-func",
    "use-ctors",
    "vector-library",
];
/// The values with which one of those gives no licence.
const NO_LICENCE: [&str; 7] = ["0", "false", "off", "on", "posix", "none", "FALSE"];

/// What a setting that is not modelled bears on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The functions that have floats or vectors.
    Floats,
    All,
}

/// For a setting, of the command or of the module, with which no run shows anything either way.
fn scope(name: &str, value: &str) -> Option<Scope> {
    match name {
        "float-abi" => (value == "soft").then_some(Scope::Floats),
        "use-soft-float" => (value == "true").then_some(Scope::Floats),
        "denormal-fp-math" | "denormal-fp-math-f32" => {
            value.split(',').any(|mode| mode != "ieee").then_some(Scope::Floats)
        }
        "target-abi" => (!matches!(value, "" | "o32" | "aapcs")).then_some(Scope::All),
        "stack-alignment" | "override-stack-alignment" => (value != "0").then_some(Scope::All),
        "mips-os16" | "mips-mixed-16-32" => Some(Scope::All),
        "mattr" | "target-features" => features(value),
        _ => None,
    }
}

fn features(list: &str) -> Option<Scope> {
    let named = list.split(',').map(|it| (!it.starts_with('-'), it.trim_start_matches(['+', '-'])));
    let all = Vec::from_iter(named);
    // The last word on a feature counts.
    let is =
        |on: bool, name: &str| all.iter().rfind(|it| it.1 == name).is_some_and(|it| it.0 == on);
    let saves_more = all.iter().any(|&(on, name)| on && name.starts_with("call-saved-"));
    if saves_more || ["mips16", "micromips", "tagged-globals"].iter().any(|it| is(true, it)) {
        return Some(Scope::All);
    }
    let has_other_floats = ["soft-float", "single-float"].iter().any(|it| is(true, it));
    (has_other_floats || is(false, "fp-armv8")).then_some(Scope::Floats)
}

/// For a marker whose effect llc has, and the emulator does not follow.
pub(crate) fn scope_of(marker: &Marker) -> Option<Scope> {
    scope(&marker.name, &marker.value)
}

impl Llc {
    /// Why the command cannot be tested, as far as its words tell.
    pub(crate) fn refusal(&self) -> Option<String> {
        if let Some(word) = self.words[1..].iter().find(|word| word.starts_with('@')) {
            return Some(format!("write out the options of `{word}`, which Lockstep must see"));
        }
        let name = REFUSED.iter().find(|name| self.option(name).is_some())?;
        Some(format!("leave out `-{name}`: Lockstep sets the output, and needs the whole pipeline"))
    }

    /// The names of the command's options that give a licence.
    pub(crate) fn relaxations(&self) -> Vec<&'static str> {
        let is_given = |name: &&str| self.option(name).is_some_and(|it| !NO_LICENCE.contains(&it));
        LICENCES.into_iter().filter(is_given).collect()
    }

    /// The command's options that are not modelled, each as it is written.
    pub(crate) fn unmodelled(&self) -> impl Iterator<Item = (Scope, String)> {
        let words = self.words.iter().enumerate().filter(|(_, word)| word.starts_with('-'));
        words.filter_map(|(index, word)| {
            let (word, next) = (word.trim_start_matches('-'), self.words.get(index + 1));
            let (name, value) = word.split_once('=').unwrap_or((word, next.map_or("", |it| it)));
            Some((scope(name, value)?, format!("llc's option -{name}={value}")))
        })
    }
}
