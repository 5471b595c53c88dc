//! One `GICombineRule` to the rules that together cover it.

use super::Case;
use super::code::{Test, tests};
use super::patterns::{Gap, Instruction, MAX_WAYS, Patterns, Reader};
use super::records::{Dag, Record, Records, record_name};
use super::spelling::{Spelling, Text, operation};
use lockstep_codegen::rules::{Bindings, Guard, NodeId, Rule, RuleSet, WidthId, WidthSource};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Concrete, Flags, Op, Shape};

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
                cases.push(way.case(name, &Spelling::of(&way, Some(value))?)?);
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
        // `GIReplaceReg` itself asks for equal types. What is built is not checked.
        let builds = self.built.instructions.iter().any(|it| !it.opcode.starts_with("GI"));
        let is_ill_typed = builds
            && (free_widths(&rule).len() < free_widths(&matched).len() || may_not_resize(&rule));
        let unknown =
            |test: &Test| if let Test::Unknown(code) = test { Some(code.clone()) } else { None };
        // A pattern of ours cannot ask that a flag is absent.
        let absent = self.matched.instructions.iter().find_map(|it| it.without.first());
        Ok(Case {
            text: whole,
            rule,
            unknown_guard: self
                .tests
                .iter()
                .find_map(unknown)
                .or(absent.map(|it| format!("not {it}"))),
            shortfall: is_ill_typed
                .then(|| "what it builds is ill-typed for some types that it matches".into())
                .or_else(|| self.other_types()),
        })
    }

    /// Types that generic MIR allows, and that the rule would say nothing of.
    fn other_types(&self) -> Option<String> {
        const TWO_TYPES: [&str; 4] = ["G_CTLZ", "G_CTTZ", "G_CTPOP", "G_FCOPYSIGN"];
        const REGROUPING: [&str; 3] = ["G_BITCAST", "G_MERGE_VALUES", "G_UNMERGE_VALUES"];
        let (matched, built) = (&self.matched, &self.built);
        let width = |name: &String| matched.widths.iter().find(|it| it.0 == *name).map(|it| it.1);
        let is_stated = |inst: &&Instruction| inst.operands.iter().all(|it| width(it).is_some());
        let is_tied = |inst: &&Instruction| {
            let ends = [&inst.operands[0], &inst.operands[inst.operands.len() - 1]];
            let tested = self
                .tests
                .iter()
                .filter_map(|it| if let Test::SameType(a, b) = it { Some([a, b]) } else { None });
            tested
                .chain(matched.same_types.iter().map(|it| it.each_ref()))
                .any(|[a, b]| ends == [a, b] || ends == [b, a])
        };
        let open = || matched.instructions.iter().filter(|it| !is_stated(it));
        if let Some(inst) = open()
            .find(|it| TWO_TYPES.iter().any(|name| it.opcode.starts_with(name)) && !is_tied(it))
        {
            return Some(format!(
                "it is proved only where the two types of `{}` are the same",
                inst.opcode
            ));
        }
        let regroups = |inst: &&Instruction| REGROUPING.contains(&&*inst.opcode);
        let moves = |inst: &Instruction| {
            regroups(&inst) || ["COPY", "GIReplaceReg", "G_IMPLICIT_DEF"].contains(&&*inst.opcode)
        };
        let computes = !matched.instructions.iter().chain(&built.instructions).all(moves);
        let inst = open().chain(&built.instructions).find(regroups).filter(|_| computes)?;
        Some(format!("it is proved only for scalars, and `{}` may regroup lanes", inst.opcode))
    }
}

fn free_widths(rule: &Rule) -> Vec<WidthId> {
    (0..rule.widths.len()).filter(|&it| rule.widths[it].source == WidthSource::Matched).collect()
}

/// A value for each width.
struct Widths(Vec<u32>);

impl Bindings<Concrete> for Widths {
    fn constant(&self, _: NodeId) -> Option<Bits> {
        None
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.0[width])
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

/// Whether the pattern allows widths at which a built extension or truncation does not go its way.
/// Ours then adapt or do not fire, but LLVM's would be invalid.
fn may_not_resize(rule: &Rule) -> bool {
    const SIZES: [u32; 6] = [1, 8, 16, 32, 64, 128];
    let free = free_widths(rule);
    let goes_its_way = |widths: &Widths, node: NodeId| {
        let inst = rule[node].kind.as_inst()?;
        let Opcode::Op(op) = inst.opcode else { return None };
        let [from, to] =
            [inst.operands[0], node].map(|it| rule.width(&Concrete, widths, rule[it].width));
        match op.shape() {
            Shape::Extend | Shape::FloatExtend => Some(from < to),
            Shape::Truncate | Shape::FloatTruncate => Some(from > to),
            _ => None,
        }
    };
    let is_wrong = |choice: usize| {
        let mut widths = Widths(vec![64; rule.widths.len()]);
        for (place, &width) in (0..).zip(&free) {
            widths.0[width] = SIZES[choice / SIZES.len().pow(place) % SIZES.len()];
        }
        let is_met = |guard: &Guard| !matches!(*guard, Guard::Holds(it) if rule.evaluate(&Concrete, &widths, it).is_some_and(|it| it.is_zero()));
        let fails = |node| goes_its_way(&widths, node) == Some(false);
        (rule.root + 1..rule.nodes.len()).any(fails)
            && !(0..=rule.root).any(fails)
            && rule.guards.iter().all(is_met)
    };
    free.len() > 6 || (0..SIZES.len().pow(free.len() as u32)).any(is_wrong)
}
