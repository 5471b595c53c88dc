//! The built-in rules, each read when a compilation first meets an instruction that it may match.
//!
//! Reading them all takes longer than compiling a small file. So at first the files are only split
//! at their unindented lines, which tells how many rules each item gives and where they apply.

use super::elaborate::Definitions;
use super::load::{self, Reader, Section};
use super::syntax::Span;
use super::{Catalogue, Family, Rule, RuleFile, skim};
use lockstep_ir::Diagnostic;
use lockstep_ir::mir::{Instr, Isa, Opcode, OperandKind};
use std::sync::{Arc, OnceLock};

/// Rules that are read together: those that one item's alternatives give.
pub(super) struct Group {
    pub section: Section,
    pub count: usize,
    /// The file, the bytes and the line, unless the rules were given.
    source: Option<(Arc<File>, Span, usize)>,
    rules: OnceLock<Vec<Arc<Rule>>>,
}

struct File {
    path: &'static str,
    text: &'static str,
    defining: Vec<Span>,
    definitions: OnceLock<Definitions<'static>>,
}

impl Group {
    pub fn of(catalogue: &Catalogue, rule: Rule) -> Group {
        let section = Section {
            phase: rule.phase,
            family: rule.family.and_then(|name| catalogue.family(name)),
        };
        Group { section, count: 1, source: None, rules: vec![Arc::new(rule)].into() }
    }

    pub fn rules(&self) -> &[Arc<Rule>] {
        self.rules.get_or_init(|| {
            let (file, span, line) = self.source.as_ref().expect("a group has rules or a source");
            let reader = Reader { path: file.path.into(), builtin: true, section: self.section };
            let rules =
                file.checked(reader.item(file.text, span.clone(), *line, file.definitions()));
            assert_eq!(rules.len(), self.count, "a built-in rule's name lists its alternatives");
            rules.into_iter().map(Arc::new).collect()
        })
    }

    /// The opcode at the root of each rule, perhaps without repeats.
    pub fn roots(&self) -> Vec<Opcode> {
        let read = || self.rules().iter().map(|rule| rule.root_inst().opcode).collect();
        self.pattern().and_then(|it| skim::roots(it, self.isa())).unwrap_or_else(read)
    }

    /// If there are any, each rule needs one of these opcodes to define an operand of its root.
    pub fn feeders(&self) -> Vec<Opcode> {
        self.pattern().and_then(|it| skim::feeders(it, self.isa())).unwrap_or_default()
    }

    fn isa(&self) -> Option<&'static Isa> {
        self.section.family.map(|family| family.isa)
    }

    /// The text from the start of the pattern on.
    fn pattern(&self) -> Option<&'static str> {
        let (file, span, _) = self.source.as_ref()?;
        Some(file.text[span.clone()].split_once(':')?.1)
    }
}

impl File {
    fn checked<T>(&self, result: Result<T, Diagnostic>) -> T {
        result.unwrap_or_else(|error| panic!("{}", error.render(self.path, self.text)))
    }

    fn definitions(&self) -> &Definitions<'static> {
        self.definitions.get_or_init(|| self.checked(load::definitions(self.text, &self.defining)))
    }
}

pub(super) fn groups(catalogue: &Catalogue) -> Vec<Group> {
    let mut groups = Vec::new();
    files(catalogue).for_each(|file| add_groups(catalogue, file, &mut groups));
    groups
}

/// A target's own rules come first, so that they can override the shared ones.
fn files(catalogue: &Catalogue) -> impl Iterator<Item = RuleFile> {
    let own = |family: &&'static Family| {
        let path = format!("{}/derived", family.name);
        std::iter::once((&*path.leak(), &*derived(family).leak()))
            .chain(family.rule_files.iter().copied())
    };
    let shared = catalogue.rule_files.iter().copied().flatten().copied();
    catalogue.families.iter().flat_map(own).chain(shared)
}

fn add_groups(catalogue: &Catalogue, (path, text): RuleFile, groups: &mut Vec<Group>) {
    let (defining, others): (Vec<_>, Vec<_>) =
        items(text).into_iter().partition(|(span, _)| text[span.clone()].starts_with("define "));
    let defining = defining.into_iter().map(|(span, _)| span).collect();
    let file = Arc::new(File { path, text, defining, definitions: OnceLock::new() });
    let mut section = Section::default();
    for (span, line) in others {
        let item = &text[span.clone()];
        if item.starts_with('[') {
            section = file.checked(Section::parse(catalogue, text, span));
        } else {
            let name = item.bytes().take_while(|&byte| byte != b':' && byte != b'}');
            let count = 1 + name.filter(|&byte| byte == b',').count();
            groups.push(Group {
                section,
                count,
                source: Some((file.clone(), span, line)),
                rules: OnceLock::new(),
            });
        }
    }
}

/// The bytes of each item, with the comments after it, and its line.
fn items(text: &str) -> Vec<(Span, usize)> {
    let (mut items, mut end) = (Vec::<(Span, usize)>::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let start = end;
        end += line.len();
        if !line.starts_with([' ', '#', '\r', '\n']) {
            items.push((start..end, number));
        } else if let Some((span, _)) = items.last_mut() {
            span.end = end;
        }
    }
    items
}

/// One rule for each pair of a register form and an immediate form.
fn derived(family: &Family) -> String {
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
    fn reading_by_items_gives_what_reading_whole_files_does() {
        let catalogue = crate::rules::RuleSet::builtin().catalogue;
        let whole = files(catalogue)
            .flat_map(|(path, text)| load::file(catalogue, path, text, true).unwrap());
        let groups = groups(catalogue);
        let by_items: Vec<_> =
            groups.iter().flat_map(Group::rules).map(|rule| format!("{rule:?}")).collect();
        assert_eq!(by_items, whole.map(|rule| format!("{rule:?}")).collect::<Vec<_>>());
        for group in &groups {
            let (roots, feeders) = (group.roots(), group.feeders());
            for rule in group.rules() {
                assert!(roots.contains(&rule.root_inst().opcode), "the root of {}", rule.name);
                let mut operands = rule.root_inst().operands.iter().map(|&it| rule.result_of(it).0);
                let feeds =
                    |node| rule[node].kind.as_inst().is_some_and(|it| feeders.contains(&it.opcode));
                assert!(feeders.is_empty() || operands.any(feeds), "the operands of {}", rule.name);
            }
        }
    }
}
