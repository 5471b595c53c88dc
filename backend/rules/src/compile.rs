//! Turns the built-in rules into a table, when the code generator is built.
//!
//! The table is Rust source. It has each rule's name and heading in the open, so that an index needs
//! nothing else. The rest is one string of bytes, which costs the Rust compiler far less than a tree
//! of statics would, and is decoded when the rule is first tried.

use crate::encoding::{decode, encode};
use crate::{Family, Heading, Rule, read};
use lockstep_ir::Diagnostic;
use lockstep_ir::mir::{Instr, Isa, OperandKind};
use rustc_hash::FxHashSet;

/// A built-in rule, as the table has it.
pub struct Compiled {
    pub name: &'static str,
    pub heading: Heading,
    pub bytes: &'static [u8],
}

impl Compiled {
    /// `isa` is that of the rule's family. Any will do for a rule that has none.
    pub fn rule(&self, isa: &'static Isa) -> Rule {
        decode(isa, self.name, &self.heading, self.bytes)
    }
}

/// An expression of type `&[Compiled]` for `files`, each a path and its text. It needs `Compiled`,
/// `Heading` and `Phase` in scope. An error is rendered with its place.
pub fn compile(families: &[Family], files: &[(String, String)]) -> Result<String, String> {
    let (mut table, mut names) = (String::new(), FxHashSet::default());
    for (path, text) in files {
        for rule in read(families, path, text).map_err(|error| error.render(path, text))? {
            let name = &rule.name;
            if !names.insert(name.clone()) {
                let error = Diagnostic::new(rule.span, format!("the name `{name}` is taken"));
                return Err(error.render(path, text));
            }
            let isa = Family::isa_for(families, rule.family);
            table += &entry(name, Heading::of(&rule), &encode(isa, &rule));
        }
    }
    Ok(format!("&[\n{table}]\n"))
}

fn entry(name: &str, heading: Heading, bytes: &[u8]) -> String {
    let Heading { phase, family, root, needs, is_lanewise } = heading;
    let heading = format!(
        "Heading {{ phase: Phase::{phase:?}, family: {family:?}, root: {root}, needs: {needs:#x}, \
         is_lanewise: {is_lanewise} }}"
    );
    let bytes = bytes.escape_ascii();
    format!("Compiled {{ name: {name:?}, heading: {heading}, bytes: b\"{bytes}\" }},\n")
}

/// The text of one rule for each pair of a register form and an immediate form.
pub fn derived(family: &Family) -> String {
    let rule = |instr: &Instr| {
        let operand = |(index, kind): (usize, &OperandKind)| {
            let constant =
                index == 1 || matches!(kind, OperandKind::Imm(..) | OperandKind::Named(_));
            format!("{}{index}", if constant { "C" } else { "x" })
        };
        let operands =
            instr.operands.iter().enumerate().map(operand).collect::<Vec<_>>().join(", ");
        let (family, from, to) = (family.name, instr.name, instr.immediate_form?);
        Some(format!(
            "{family}-{}-immediate: {from}({operands}) => {to}({operands})\n",
            from.to_lowercase()
        ))
    };
    format!(
        "[select {}]\n{}",
        family.name,
        family.isa.instrs.iter().filter_map(rule).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_rule_is_refused_with_its_place() {
        let mips = Family { name: "mips", isa: &lockstep_isa::mips::BIG.isa };
        for (text, message) in [
            ("a: add(x, 0) => x\nb: add(x, 0) => y\n", "`y` is unknown"),
            ("a: add(x, 0) => x\nb: add(x, => x\n", "expected"),
            ("a: add(x, 0) => x\na: sub(x, 0) => x\n", "is taken"),
        ] {
            let error = compile(&[mips], &[("own.rules".into(), text.into())]).unwrap_err();
            assert!(error.contains("own.rules:2:") && error.contains(message), "{error}");
        }
    }
}
