//! Tells llc's faults apart, though llc says nothing of why it went wrong.
//!
//! A [`Cause`] is what triage concluded, in a form that holds from one campaign to the next. A
//! [`Shape`] is what a program needs in order to show that cause, which is quick to look for.

use crate::generator::Program;
use crate::reduce::specimen::{body_of, listed};
use crate::source::read_text;
use crate::{Finding, FindingKind, InputError};
use lockstep_codegen::{Level, Target};
use lockstep_ir::Effect;
use lockstep_ir::llvm::{
    Body, Extension, FloatKind, Inst, InstKind, Module, Signature, Type, Value,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// Parameters from this one on are on the stack for every target.
const STACK_PARAMETER: usize = 8;

/// Its text is one line, such as `miscompile on aarch64 in legalizer: fshr fshr.odd`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cause {
    /// The kind, the family of targets, the pass, and the rule if it is known.
    place: String,
    /// With no rule: the words of llc's message, or else the operations of the reduced case.
    traits: BTreeSet<String>,
}

impl Cause {
    /// `finding` has been blamed, and `module` reduced.
    pub(super) fn of(finding: &Finding, target: &Target, module: &Module) -> Cause {
        let pass = finding.pass.as_deref().unwrap_or("llc");
        let place = format!("{} on {} in {pass}", finding.kind, target.family());
        if let Some(rule) = &finding.rule {
            return Cause { place: format!("{place} rule {rule}"), traits: BTreeSet::new() };
        }
        let has_message = matches!(finding.kind, FindingKind::Crash | FindingKind::InvalidMir)
            && !finding.summary.starts_with("it ended with");
        let traits = if has_message {
            let words = finding.summary.split(|it: char| !it.is_alphanumeric() && it != '_');
            let is_plain = |word: &&str| word.len() > 2 && !word.contains(char::is_numeric);
            words.filter(is_plain).map(str::to_owned).collect()
        } else {
            Shape::operations(module).collect()
        };
        Cause { place: place.replace(": ", " "), traits }
    }

    /// A case that needs more than this one, in the same place, is taken for the same fault.
    pub fn covers(&self, other: &Cause) -> bool {
        self.place == other.place && self.traits.is_subset(&other.traits)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, if self.traits.is_empty() { "" } else { ":" })?;
        self.traits.iter().try_for_each(|word| write!(f, " {word}"))
    }
}

impl FromStr for Cause {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Cause, Self::Err> {
        let (place, traits) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
        let words = Vec::from_iter(place.split_whitespace());
        let [kind, "on", family, "in", _, ..] = words[..] else {
            return Err("expected a cause, as in `miscompile on aarch64 in legalizer: fshr`");
        };
        serde_json::from_value::<FindingKind>(kind.into())
            .map_err(|_| "no finding is of this kind")?;
        if Target::all().iter().all(|target| target.family() != family) {
            return Err("the target must be aarch64 or mips");
        }
        Ok(Cause {
            place: words.join(" "),
            traits: traits.split_whitespace().map(str::to_owned).collect(),
        })
    }
}

impl TryFrom<String> for Cause {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Cause, Self::Error> {
        line.parse()
    }
}

impl From<Cause> for String {
    fn from(cause: Cause) -> String {
        cause.to_string()
    }
}

/// The causes that the user knows of, and does not want to fail on.
#[derive(Default)]
pub struct Accepted(Vec<Cause>);

impl Accepted {
    /// Each line is a cause, empty, or a comment that starts with `#`.
    pub fn read(paths: &[PathBuf]) -> Result<Accepted, InputError> {
        let mut causes = Vec::new();
        for path in paths {
            let (name, text) = read_text(path)?;
            for line in
                text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'))
            {
                let start = line.as_ptr().addr() - text.as_ptr().addr();
                let located = |why| {
                    InputError::at(
                        &name,
                        &text,
                        &lockstep_ir::Diagnostic::new(start..start + line.len(), why),
                    )
                };
                causes.push(line.parse().map_err(located)?);
            }
        }
        Ok(Accepted(causes))
    }

    pub fn has(&self, entry: &super::Entry) -> bool {
        entry.cause.as_ref().is_some_and(|cause| self.0.iter().any(|it| it.covers(cause)))
    }
}

/// What a program is made of, and what it is compiled for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape(BTreeSet<String>);

impl Shape {
    pub fn of(module: &Module, target: &Target, level: Level) -> Shape {
        let mut features = features(module);
        features.insert(format!("{} {level:?}", target.family()));
        Shape(features)
    }

    /// That of a whole program, which is for one target of its family.
    pub fn of_program(program: &Program) -> Shape {
        let mut shape = Shape::of(&program.module, program.target, program.options.level);
        shape.0.insert(program.target.name().into());
        shape
    }

    pub fn of_operation(operation: &str, target: &str) -> Shape {
        Shape([operation, target].map(str::to_owned).into())
    }

    /// A module's features, without what feeds what.
    pub fn operations(module: &Module) -> impl Iterator<Item = String> {
        features(module).into_iter().filter(|feature| !feature.contains('('))
    }

    pub fn is_in(&self, program: &Shape) -> bool {
        self.0.is_subset(&program.0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// Each operation, such as `and`; its unusual types, `and.odd`; its flags; and what its operands
/// come from, `and(or)`.
fn features(module: &Module) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    if module.variables.values().any(|variable| variable.symbol.thread_local) {
        features.insert("thread-local".to_owned());
    }
    for function in module.functions.values() {
        add_signature(&function.signature, &mut features);
        let Some(body) = body_of(function) else { continue };
        for (_, inst) in listed(body) {
            add_inst(inst, body, &function.signature, &mut features);
        }
    }
    // With no feature at all, a case would stand for every other.
    if features.is_empty() {
        features.insert("return".to_owned());
    }
    features
}

/// A reduced case makes parameters of its values, so their mere types say nothing of a fault.
fn add_signature(signature: &Signature, features: &mut BTreeSet<String>) {
    let is_extended =
        |param: &lockstep_ir::llvm::Param| param.attributes.extension != Extension::None;
    let params = || signature.params.iter().chain([&signature.result]);
    let held = [
        ("stack-parameter", signature.params.len() > STACK_PARAMETER),
        ("variadic", signature.fixed.is_some()),
        ("extension", params().any(is_extended)),
        ("byval", params().any(|param| param.attributes.byval.is_some())),
        ("aggregate", params().any(|param| param.ty.is_aggregate())),
    ];
    features.extend(held.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()));
}

fn add_inst(inst: &Inst, body: &Body, signature: &Signature, features: &mut BTreeSet<String>) {
    let name = operation(inst);
    let types = inst.operands.iter().map(|operand| body.type_of(signature, operand));
    let classes = BTreeSet::from_iter(types.chain([inst.ty.clone()]).filter_map(|ty| class(&ty)));
    if inst.kind == InstKind::Return {
        // What is returned has its own features, unless it is a parameter.
        let is_computed = matches!(inst.operands.first(), Some(Value::Inst(_)));
        return features
            .extend(classes.iter().filter(|_| !is_computed).map(|it| format!("{name}.{it}")));
    }
    if let InstKind::Call(callee) = &inst.kind {
        add_signature(callee, features);
    }
    features.extend(classes.iter().map(|class| format!("{name}.{class}")));
    features.extend(inst.flags.keywords().map(str::to_owned));
    features.extend(inst.operands.iter().filter_map(|operand| match operand {
        Value::Inst(id) => Some(format!("{name}({})", operation(&body.insts[*id]))),
        Value::Constant(_) => Some(format!("{name}(constant)")),
        Value::Argument(_) => None,
    }));
    features.insert(name);
}

fn operation(inst: &Inst) -> String {
    match &inst.kind {
        InstKind::Op(op) => op.name().to_owned(),
        InstKind::Memory { op, .. } => op.routine().to_owned(),
        InstKind::GetElementPtr(_) => "getelementptr".to_owned(),
        InstKind::Call(_) => "call".to_owned(),
        InstKind::Load(_) => "load".to_owned(),
        InstKind::Store(_) => "store".to_owned(),
        InstKind::Effect(Effect::Atomic(atomic, _)) => words_of(atomic, "atomic")[..2].join("-"),
        InstKind::Effect(effect) => words_of(effect, "").swap_remove(0),
        InstKind::Vector(op) => words_of(op, "vector").join("-"),
        other => words_of(other, "").swap_remove(0),
    }
}

/// The names of a variant and of those that it holds, after a prefix that may be empty.
fn words_of(variant: &dyn fmt::Debug, prefix: &str) -> Vec<String> {
    let text = format!("{prefix} {variant:?}").to_lowercase();
    let words = text.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// `None` for a type that every target takes as it is, or nearly so.
fn class(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Int(1 | 8 | 16 | 32 | 64) => None,
        Type::Int(..64) => Some("odd"),
        Type::Int(_) => Some("wide"),
        Type::Float(FloatKind::Half) => Some("half"),
        Type::Float(FloatKind::Fp128) => Some("quad"),
        Type::Float(_) => Some("float"),
        Type::Vector(lanes, lane) => {
            let width =
                if let Type::Float(kind) = **lane { Some(kind.width()) } else { lane.int_width() };
            let fills_register =
                matches!(width.map(|it| (it, it.saturating_mul(*lanes))), Some((8..=64, 64 | 128)));
            Some(if fills_register && *lanes > 1 { "vector" } else { "odd-vector" })
        }
        Type::Struct(pair) => class(pair.fields.first()?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn a_cause_covers_those_that_need_more_in_its_place() {
        let cause = |line: &str| line.parse::<Cause>().unwrap();
        let line = "miscompile on aarch64 in legalizer: fshr fshr.odd";
        assert_eq!(cause(line).to_string(), line);
        assert!(cause("miscompile on aarch64 in legalizer: fshr").covers(&cause(line)));
        assert!(!cause(line).covers(&cause("miscompile on aarch64 in legalizer: fshr")));
        assert!(!cause("crash on aarch64 in legalizer").covers(&cause(line)));
        assert!("miscompile on x86 in legalizer".parse::<Cause>().is_err());
    }
}
