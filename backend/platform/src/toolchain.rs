//! Who made an object, and what that compiler was asked for: the processor, its features, and the
//! settings that change what code may do.

use crate::abi::{Abi, Assignment, TAIL_FAST};
use lockstep_ir::Effect;
use lockstep_ir::llvm::{DataLayout, FuncId, Function, InstKind, Module, Signature, Type};

/// Attributes and module flags that make code expect surroundings which a run does not set up.
const OTHER_SURROUNDINGS: [&str; 10] = [
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "override-stack-alignment",
    "ptrauth-elf-got",
    "safestack",
    "sanitize_hwaddress",
    "sanitize_memtag",
    "shadowcallstack",
    "split-stack",
    "stack-protector-guard-reg",
];
const PRIVATE_CONVENTIONS: [&str; 4] = ["coldcc", "fastcc", "preserve_nonecc", "tailcc"];
/// The features that do so, by the starts of their names.
const OTHER_ABIS: [&str; 3] = ["+tpidr", "+call-saved-", "+tagged-globals"];
/// The starts of the names of AArch64's processors that have LSE2, and of those that do not.
#[rustfmt::skip]
const WITH_LSE2: [&str; 18] = [
    "ampere", "apple-a13", "apple-a14", "apple-a15", "apple-a16", "apple-a17", "apple-a18",
    "apple-m", "cortex-a510", "cortex-a520", "cortex-a710", "cortex-a715", "cortex-a72", "grace",
    "neoverse-512", "neoverse-n2", "neoverse-n3", "neoverse-v",
];
const WITHOUT_LSE2: [&str; 9] = [
    "generic",
    "cortex-a35",
    "cortex-a53",
    "cortex-a55",
    "cortex-a57",
    "cortex-a72",
    "cortex-a73",
    "cortex-a76",
    "neoverse-n1",
];

/// By default, our own backend.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// Each option of llc without its dashes, and its value.
    llc: Option<Vec<(String, String)>>,
}

impl Toolchain {
    /// The llc that was run with these words.
    pub fn llc(words: &[impl AsRef<str>]) -> Toolchain {
        let (mut words, mut options) = (words.iter().map(AsRef::as_ref).peekable(), Vec::new());
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix('-') else { continue };
            let option = option.trim_start_matches('-');
            let (name, value) = option.split_once('=').unwrap_or_else(|| {
                let is_value = |next: &&str| option == "mattr" || !next.starts_with('-');
                (option, words.next_if(is_value).unwrap_or(""))
            });
            options.push((name.to_owned(), value.to_owned()));
        }
        Toolchain { llc: Some(options) }
    }

    pub fn is_llc(&self) -> bool {
        self.llc.is_some()
    }

    fn values<'a>(&'a self, name: &'static str) -> impl Iterator<Item = &'a str> {
        self.llc.iter().flatten().filter(move |it| it.0 == name).map(|it| &*it.1)
    }

    pub(crate) fn option(&self, name: &str) -> Option<&str> {
        self.llc.iter().flatten().rfind(|it| it.0 == name).map(|it| &*it.1)
    }

    fn triple<'a>(&'a self, module: &'a Module) -> &'a str {
        self.option("mtriple").or(module.triple.as_deref()).unwrap_or("")
    }

    fn is_for_darwin(&self) -> bool {
        self.option("mtriple").is_some_and(is_darwin)
    }

    /// Whether an option or an attribute gives `name` as that of a function to call.
    pub fn asks_to_call(&self, module: &Module, name: &str) -> bool {
        let markers = module.functions.values().flat_map(|it| it.signature.markers.iter());
        self.llc.iter().flatten().any(|it| it.1 == name)
            || markers
                .chain(module.markers.iter())
                .any(|it| it.value.trim_start_matches('\u{1}') == name)
    }

    /// As in llc, the function's own comes first.
    pub(crate) fn cpu<'a>(&'a self, function: &'a Function) -> Option<&'a str> {
        function.signature.markers.get("target-cpu").or(self.option("mcpu"))
    }

    /// With their signs. Of two with one name, the later counts.
    pub(crate) fn features<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a str> {
        let own = function.signature.markers.get("target-features");
        let lists = own.into_iter().chain(self.values("mattr"));
        lists.flat_map(|list| list.split(',')).filter(|it| !it.is_empty())
    }

    pub fn feature(&self, function: &Function, name: &str) -> Option<bool> {
        let stated = self.features(function).filter(|it| it.trim_start_matches(['+', '-']) == name);
        stated.last().map(|it| !it.starts_with('-'))
    }

    pub fn is_strict(&self, function: &Function) -> bool {
        self.feature(function, "strict-align") == Some(true)
    }

    /// Whether position-independent code must suit a shared library. Without the module's flags, llc
    /// takes it that it must, and our backend that it need not.
    pub(crate) fn makes_library(&self, module: &Module) -> bool {
        let is_set = |name| module.markers.get(name).is_some_and(|value| value != "0");
        !is_set("PIE Level") && (self.is_llc() || is_set("PIC Level"))
    }

    /// Whether an aligned `ldp` or `stp` is atomic. `None` for a processor that we do not know.
    pub fn has_lse2(&self, function: &Function) -> Option<bool> {
        let implies = |it: &str| it.starts_with("+v9") || ("+v8.4a"..="+v8.9a").contains(&it);
        let cpu = self.cpu(function).unwrap_or("generic");
        let by_cpu = match WITHOUT_LSE2.contains(&cpu) {
            true => Some(false),
            false => WITH_LSE2.iter().any(|it| cpu.starts_with(it)).then_some(true),
        };
        let by_version = self.features(function).any(implies).then_some(true);
        self.feature(function, "lse2").or(by_version).or(by_cpu)
    }

    /// The general registers, as bits by their numbers, that the function must leave alone.
    pub fn reserved(&self, module: &Module, function: &Function) -> u32 {
        let triple = self.triple(module);
        let is_android = triple.starts_with("aarch64") && triple.contains("android");
        let mut reserved = u32::from(is_android || self.is_for_darwin()) << 18;
        for feature in self.features(function) {
            // The lower ones carry results even if they are reserved, and the higher are saved.
            if let Some((sign, number)) = feature.split_once("reserve-x")
                && let Ok(number @ (9..=15 | 18)) = number.parse::<u32>()
            {
                reserved = reserved & !(1 << number) | u32::from(sign != "-") << number;
            }
        }
        if function.signature.markers.has("shadowcallstack") { 0 } else { reserved }
    }

    /// The calling convention, if it is not C's. Our backend has only that.
    fn convention<'a>(&self, signature: &'a Signature) -> Option<&'a str> {
        signature.markers.convention().filter(|_| self.is_llc())
    }

    /// The calling convention, if no document says where its arguments lie.
    pub fn private_convention<'a>(&self, signature: &'a Signature) -> Option<&'a str> {
        self.convention(signature).filter(|it| PRIVATE_CONVENTIONS.contains(it))
    }

    /// Where the values of a call lie. For a private convention this is a guess.
    pub fn assign(
        &self,
        abi: &Abi,
        layout: DataLayout,
        signature: &Signature,
    ) -> Option<Assignment> {
        let is_on = |it: &str| !matches!(it, "0" | "false" | "False" | "FALSE");
        let assignment = match self.convention(signature) {
            None => (abi.assign)(signature, layout),
            Some("fastcc") if self.option("tailcallopt").is_some_and(is_on) => {
                (abi.assign_other)(signature, layout, TAIL_FAST)
            }
            Some(name) => (abi.assign_other)(signature, layout, name),
        };
        let is_as_on_linux = |it: &Assignment| it.stack_size == 0 && !differs_on_darwin(signature);
        assignment.filter(|it| !self.is_for_darwin() || is_as_on_linux(it))
    }

    /// A setting under which llc's code for these functions expects what a run does not give it.
    pub fn other_surroundings(&self, module: &Module, functions: &[FuncId]) -> Option<String> {
        let of_function = |function: &Function| {
            let has =
                |name: &&str| function.signature.markers.has(name) || module.markers.has(name);
            let is_other_abi = |it: &&str| OTHER_ABIS.iter().any(|start| it.starts_with(start));
            // Only GNU's and musl's C libraries are sure to keep the canary in a variable.
            let has_own_canary =
                ["android", "fuchsia", "openbsd"].iter().any(|it| self.triple(module).contains(it));
            let protector = ["ssp", "sspstrong", "sspreq"].into_iter().find(has);
            // Then vectors are passed lane by lane.
            let lacks_neon =
                self.feature(function, "neon") == Some(false) && passes_vectors(function);
            // On MIPS it takes two words off its caller's stack.
            let has_profiler = module.function_named("_mcount").is_some();
            let named = (OTHER_SURROUNDINGS.into_iter().find(has))
                .or(self.features(function).find(is_other_abi))
                .or(protector.filter(|_| has_own_canary))
                .or(has_profiler.then_some("_mcount"))
                .or(lacks_neon.then_some("-neon"))
                .or((self.is_for_darwin() && has_list(function)).then_some("Darwin's va_list"));
            named.map(|name| format!("`{name}`"))
        };
        functions
            .iter()
            .filter(|_| self.is_llc())
            .find_map(|&id| of_function(&module.functions[id]))
    }
}

/// Whether it, or a call that it makes, takes or gives a vector.
fn passes_vectors(function: &Function) -> bool {
    fn has_vector(ty: &Type) -> bool {
        match ty {
            Type::Struct(structure) => structure.fields.iter().any(has_vector),
            _ => ty.lanes().is_some() || ty.member(0).is_some_and(has_vector),
        }
    }
    let insts = function.body.iter().flatten().flat_map(|body| body.insts.values());
    let calls =
        insts.filter_map(|it| if let InstKind::Call(it) = &it.kind { Some(&**it) } else { None });
    let signatures = calls.chain([&function.signature]);
    signatures.flat_map(|it| it.params.iter().chain([&it.result])).any(|it| has_vector(&it.ty))
}

pub fn is_darwin(triple: &str) -> bool {
    ["apple", "darwin", "macos", "ios", "tvos", "watchos"].iter().any(|it| triple.contains(it))
}

/// There, variadic arguments go on the stack, and a wide integer starts at any register.
fn differs_on_darwin(signature: &Signature) -> bool {
    fn is_split(ty: &Type) -> bool {
        match ty {
            Type::Struct(structure) => structure.fields.iter().any(is_split),
            Type::Vector(lanes, lane) => !lanes.is_power_of_two() || is_split(lane),
            _ => matches!(ty, Type::Int(65..)) || ty.member(0).is_some_and(is_split),
        }
    }
    signature.fixed.is_some() || signature.params.iter().any(|it| is_split(&it.ty))
}

fn has_list(function: &Function) -> bool {
    let mut insts = function.body.iter().flatten().flat_map(|body| body.insts.values());
    insts.any(|it| matches!(it.kind, InstKind::Effect(Effect::VaStart | Effect::VaCopy)))
}
