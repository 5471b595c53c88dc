//! One `GICombineRule` to the rules that together cover it.

use super::Case;
use super::code::{Test, tests};
use super::patterns::{Gap, Instruction, MAX_WAYS, Patterns, Reader};
use super::records::{Dag, Record, Records, record_name};
use super::spelling::{Spelling, Text, Undef, operation};
use lockstep_codegen::rules::{Rule, RuleSet};
use lockstep_ir::{Flags, Op};

/// The cases that can be stated, and the reason if there are others.
pub(super) fn cases(
    records: &Records,
    name: &str,
    record: &Record,
    inherits_flags: bool,
) -> (Vec<Case>, Option<Gap>) {
    let (mut cases, mut gap) = (Vec::<Case>::new(), None);
    let ways = match ways(records, record) {
        Ok(ways) => ways,
        Err(gap) => return (cases, Some(gap)),
    };
    for way in ways {
        match way.cases(name, inherits_flags) {
            Ok(more) => cases.extend(more),
            Err(why) => gap = gap.or(Some(why)),
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    cases.retain(|case| seen.insert((case.text.clone(), case.unknown_guard.clone())));
    let gap = gap.or_else(|| cases.is_empty().then(|| "it matches nothing".into()));
    (cases, gap)
}

/// A combine with one choice of its fragments' alternatives.
#[derive(Clone)]
pub(super) struct Way {
    pub matched: Patterns,
    pub built: Patterns,
    /// The place of the root in `matched`.
    pub root: usize,
    pub tests: Vec<Test>,
}

fn ways(records: &Records, record: &Record) -> Result<Vec<Way>, Gap> {
    let action = |new, old| Dag::of(new).or(Dag::of(old)).ok_or("it has no `match` and `apply`");
    let (matching, applying) =
        (action(&record.action0, &record.r#match)?, action(&record.action1, &record.apply)?);
    if (matching.operator, applying.operator) != ("match", "apply") {
        return Err("it matches and rewrites in one piece of C++".into());
    }
    if applying.arguments.iter().any(|(value, _)| value.is_string()) {
        return Err("what it builds is written in C++".into());
    }
    let defs = Dag::of(&record.defs).map(|it| it.arguments).unwrap_or_default();
    let root = defs.iter().find(|(kind, _)| record_name(kind) == Some("root"));
    let root = root.and_then(|it| it.1).ok_or("it names no root")?;
    let features = record.predicates.as_array().into_iter().flatten().filter_map(record_name);
    let features = Vec::from_iter(features.map(|it| Test::Unknown(it.into())));
    let mut reader = Reader::new(records);
    let (all, built) = (reader.read(&matching)?, reader.read(&applying)?);
    let [built] = &built[..] else { return Err("it has a fragment in its `apply`".into()) };
    let way = |matched: Patterns| {
        let is_labelled = |it: &Instruction| it.label.as_deref() == Some(root);
        let defines = |it: &Instruction| {
            let count = operation(it).map_or(1, |it| it.results);
            it.operands.iter().take(count).any(|name| name == root)
        };
        let all = || matched.instructions.iter();
        let root = all().position(is_labelled).or_else(|| all().position(defines));
        let root = root.ok_or("no instruction of its `match` is its root")?;
        let tests = matched.code.iter().flat_map(|code| tests(code)).chain(features.clone());
        Ok(Way { tests: tests.collect(), matched, built: built.clone(), root })
    };
    all.into_iter().map(way).collect()
}

impl Way {
    fn cases(&self, name: &str, inherits_flags: bool) -> Result<Vec<Case>, Gap> {
        let mut cases = Vec::new();
        for way in self.with_copied_flags(inherits_flags)? {
            let text = Spelling::of(&way, None)?;
            cases.push(way.case(name, &text)?);
            // Our values are never undef, but LLVM's may be. That shows only where a value gains a
            // use or loses a freeze.
            for value in &text.exposed {
                for undef in [Undef::Wholly(value), Undef::Partly(value)] {
                    cases.push(way.case(name, &Spelling::of(&way, Some(undef))?)?);
                }
            }
        }
        Ok(cases)
    }

    /// The way once for each set of flags that a built instruction may get from a matched one.
    fn with_copied_flags(&self, inherits: bool) -> Result<Vec<Way>, Gap> {
        let allowed = |it: &Instruction| {
            operation(it).ok().and_then(|it| it.op).map_or(Flags::empty(), Op::allowed_flags)
        };
        let labels = Vec::from_iter(self.matched.instructions.iter().map(|it| it.label.as_ref()));
        let mut copied = self.built.instructions.iter().flat_map(|it| &it.copies);
        if let Some(label) = copied.find(|&it| !labels.contains(&Some(it))) {
            return Err(format!("it copies the flags of `${label}`, which it does not match"));
        }
        let mut ways = vec![self.clone()];
        for (index, source) in self.matched.instructions.iter().enumerate() {
            for (flag, word) in
                Flags::KEYWORDS.into_iter().filter(|it| allowed(source).contains(it.0))
            {
                let takes = |it: &Instruction| {
                    let is_copied =
                        source.label.as_ref().is_some_and(|own| it.copies.contains(own));
                    allowed(it).contains(flag)
                        && (inherits && index == self.root
                            || is_copied && !it.without.contains(&word))
                };
                if source.without.contains(&word) || !self.built.instructions.iter().any(takes) {
                    continue;
                }
                let mut flagged = ways.clone();
                for way in &mut flagged {
                    let built = way.built.instructions.iter_mut().filter(|it| takes(it));
                    built
                        .chain([&mut way.matched.instructions[index]])
                        .for_each(|it| it.flags.push(word));
                }
                ways.retain(|_| !source.flags.contains(&word));
                ways.extend(flagged);
                if ways.len() > MAX_WAYS {
                    return Err("it copies too many flags".into());
                }
            }
        }
        Ok(ways)
    }

    fn case(&self, name: &str, text: &Text) -> Result<Case, Gap> {
        let read = |replacement: &str| {
            let text = format!("{} => {replacement}", text.head);
            let rules = RuleSet::builtin().read(name, &format!("rule: {text}"));
            let rule = rules.map_err(|why| format!("`{text}` is no rule: {why}"))?.swap_remove(0);
            Ok::<_, Gap>((Rule { name: name.into(), warnings: Vec::new(), ..rule }, text))
        };
        let (rule, whole) = read(&text.replacement)?;
        let is_unmerge = rule.root_inst().opcode == Op::Unmerge.into();
        let any = ["poison", if is_unmerge { "poison" } else { "poison:1" }];
        let (matched, _) = read(&any[..rule.results.len()].join(", "))?;
        let unknown =
            |test: &Test| if let Test::Unknown(code) = test { Some(code.clone()) } else { None };
        // A pattern of ours cannot ask that a flag is absent.
        let absent = self.matched.instructions.iter().find_map(|it| it.without.first());
        Ok(Case {
            text: whole,
            unknown_guard: self
                .tests
                .iter()
                .find_map(unknown)
                .or(absent.map(|it| format!("not {it}"))),
            shortfall: text.shortfall.clone().or_else(|| self.shortfall(&rule, &matched)),
            rule,
        })
    }
}
