//! What must be shown of one instance of a rule.

use super::instance::{Instance, origin};
use super::typing::{gives_float, instructions, label, parts};
use crate::Difference;
use crate::prover::{Refinement, Side, Site};
use crate::symbolic::is_misaligned;
use crate::term::{Term, Terms};
use lockstep_codegen::rules::{Guard, NodeId, NodeKind, Rule};
use lockstep_ir::mir::Opcode;
use lockstep_ir::semantics::{Format, Val, evaluate};
use lockstep_ir::vector::unpack;
use lockstep_ir::{Domain, Flags, Op};

pub(super) struct Obligations<'a> {
    pub refinement: Refinement<'a>,
    /// Holds for some input if the rule can fire.
    pub fires: Term,
    /// Choices of matched instructions that nothing else sees, but that may be made outside a loop
    /// that the root is in. A rule that needs to remake them is neither right nor wrong as it stands.
    pub doubtful_choices: Vec<Term>,
}

impl<'a> Obligations<'a> {
    pub fn new(instance: &mut Instance<'a>) -> Option<Obligations<'a>> {
        let (rule, terms) = (instance.rule, instance.terms);
        let mut refinement = Refinement::new(terms, instance.world.unknowns);
        refinement.assume(terms.all(instance.conditions.iter().copied()));
        let mut fires = refinement.premise;
        for guard in &rule.guards {
            let (excused, holds) = fact(instance, guard)?;
            refinement.assume(terms.or(excused, holds));
            fires = terms.and(fires, holds);
        }
        refinement.assume(terms.not(terms.any(instance.trace.undefined(terms).map(|it| it.1))));
        let describe = |site: Site| format!("`{}`", label(rule, site.0 as NodeId));
        refinement.require_all(instance.world, std::mem::take(&mut instance.checks), describe);
        let mut this = Obligations { refinement, fires, doubtful_choices: Vec::new() };
        this.require_results(instance)?;
        this.require_exit(instance);
        this.sort_choices(instance);
        this.name_values(instance);
        Some(this)
    }

    fn require_results(&mut self, instance: &mut Instance<'a>) -> Option<()> {
        let rule = instance.rule;
        let results = instance.results[rule.root].clone()?;
        for (index, (old, &node)) in results.iter().zip(&rule.results).enumerate() {
            let is_unused = |guard: &Guard| match *guard {
                Guard::Unused(value) => origin(rule, value) == (rule.root, index),
                _ => false,
            };
            if !rule.guards.iter().any(is_unused) {
                let subject = || match results.len() {
                    1 => "the result".into(),
                    _ => format!("result {index}"),
                };
                let (at, values) =
                    ((Site(node as u64), Term::TRUE), [*old, instance.replacement(index)?]);
                self.refinement.require_refined(at, Difference::Value, values, subject);
            }
        }
        Some(())
    }

    fn require_exit(&mut self, instance: &Instance<'a>) {
        let (rule, exits) = (instance.rule, instance.exits.each_ref());
        let (subject, name) = (|| "where it leads".into(), |place| label(rule, place as NodeId));
        self.refinement.require_same_exit(Site(rule.root as u64), exits, subject, name);
    }

    /// The old code may make a choice to suit the new only if no one else sees that choice. The
    /// matcher's `one_use` keeps a `freeze`, an `anyext` or a float in the root's block.
    fn sort_choices(&mut self, instance: &Instance<'a>) {
        let rule = instance.rule;
        let known = parts(rule, rule.guards.iter().flat_map(Guard::subjects));
        let kept = parts(rule, rule.results.iter().copied());
        let is_undef = rule.undef_nodes();
        let gives_undef = rule.results.iter().any(|&node| is_undef[node]);
        let freezes = instructions(rule).filter(|(node, inst)| {
            *node <= rule.root && (inst.opcode == Op::Freeze.into() || inst.opcode.reads_memory())
        });
        let freezes = Vec::from_iter(freezes.map(|(node, _)| (node, parts(rule, [node]))));
        let new = instance.world.choices(Side::New).into_iter().map(|it| it.1);
        self.refinement.new_choices.extend(new);
        for (site, choice) in instance.world.choices(Side::Old) {
            let node = site.0 as NodeId;
            let is_near = rule[node].kind.as_inst().is_some_and(|inst| {
                gives_float(inst) || matches!(inst.opcode, Opcode::Op(Op::Freeze | Op::AnyExt))
            });
            let is_seen =
                |node| known.contains(&node) || kept.contains(&node) || !is_private(rule, node);
            // Each use of undef has a choice of its own, which lasts only if a freeze makes it.
            let holders =
                Vec::from_iter(freezes.iter().filter(|it| it.1.contains(&node)).map(|it| it.0));
            if if is_undef[node] { holders.iter().any(|&it| is_seen(it)) } else { is_seen(node) } {
            } else if gives_undef && !holders.is_empty() {
                self.doubtful_choices.push(choice);
            } else if node == rule.root || is_near || is_undef[node] {
                self.refinement.old_choices.push(choice);
            } else {
                self.doubtful_choices.push(choice);
            }
        }
    }

    fn name_values(&mut self, instance: &Instance<'a>) {
        let (rule, terms, refinement) = (instance.rule, instance.terms, &mut self.refinement);
        let mut nodes: Vec<NodeId> = (0..rule.nodes.len()).collect();
        nodes.sort_by_key(|&node| !matches!(rule[node].kind, NodeKind::Constant));
        for node in nodes {
            let list = match rule[node].kind {
                NodeKind::Value | NodeKind::Constant => &mut refinement.inputs,
                NodeKind::Inst(_) | NodeKind::Undef if node <= rule.root => {
                    &mut refinement.old_values
                }
                NodeKind::Inst(_) | NodeKind::Undef => &mut refinement.new_values,
                _ => continue,
            };
            for (index, value) in instance.results[node].iter().flatten().enumerate() {
                let suffix = if index == 0 { String::new() } else { format!(".{index}") };
                list.push((label(rule, node) + &suffix, *value));
            }
        }
        let loaded = |&bits: &Term| ("the bytes loaded".into(), Val::defined(terms, bits));
        refinement.inputs.extend(instance.loaded.iter().map(loaded));
    }
}

/// Whether the value of a matched instruction reaches nothing but the root.
fn is_private(rule: &Rule, node: NodeId) -> bool {
    let has_one_use = rule.guards.iter().any(|it| matches!(*it, Guard::OneUse(x) if x == node));
    let has_one_result = rule[node].kind.as_inst().is_some_and(|inst| inst.results.len() == 1);
    let user = instructions(rule).find(|(_, inst)| inst.operands.contains(&node));
    node == rule.root
        || has_one_use && has_one_result && user.is_some_and(|(user, _)| is_private(rule, user))
}

/// What a guard claims of values, after the poison that excuses it.
fn fact(instance: &mut Instance<'_>, guard: &Guard) -> Option<(Term, Term)> {
    let terms = instance.terms;
    let (a, b) = match *guard {
        Guard::Zeros(a, b) | Guard::Ones(a, b) | Guard::SignBits(a, b) | Guard::Disjoint(a, b) => {
            (instance.value(a)?, instance.value(b)?)
        }
        Guard::NotPoison(a) => {
            return Some((Term::FALSE, terms.is_zero(instance.value(a)?.poison)));
        }
        Guard::NotClass(a, classes) => {
            let (a, classes) = (instance.value(a)?, instance.value(classes)?);
            let avoids = |lane: Val<Term>| {
                Format::WIDTHS.contains(&terms.width(lane.bits)).then_some(())?;
                let test = evaluate(terms, Op::IsFpClass, Flags::empty(), &[lane, classes], &[1]);
                Some(terms.or(lane.poison, terms.not(test.results[0].bits)))
            };
            let lanes = unpack(terms, &a).into_iter().map(avoids).collect::<Option<Vec<_>>>()?;
            return Some((Term::FALSE, terms.all(lanes)));
        }
        Guard::Aligned => {
            let span = instance.trace.touches.first()?.access.span;
            let align = span.bytes.next_power_of_two().into();
            let is_off = is_misaligned(terms, span.address(terms, 0), align);
            return Some((Term::FALSE, terms.not(is_off)));
        }
        _ => return Some((Term::FALSE, Term::TRUE)),
    };
    let holds = match guard {
        Guard::Ones(..) => terms.is_zero(terms.and(terms.not(a.bits), b.bits)),
        Guard::SignBits(..) => has_sign_bits(terms, a.bits, b.bits),
        _ => terms.is_zero(terms.and(a.bits, b.bits)),
    };
    Some((terms.or(terms.is_nonzero(&a.poison), terms.is_nonzero(&b.poison)), holds))
}

/// Whether at least `count` of the highest bits of `value` are equal.
pub(super) fn has_sign_bits(terms: &Terms, value: Term, count: Term) -> Term {
    let (width, count) = (terms.width(value), terms.resize(count, terms.width(count).max(16)));
    let exceeds = |bits: u32| terms.less(terms.number(terms.width(count), bits.into()), count);
    // A term for each bit suits the solver, but is slow to build where only samples are tried.
    if width > 128 {
        let spare = terms.resize(terms.sub(count, terms.number(terms.width(count), 1)), width);
        let is_kept = terms.equal(terms.ashr(&terms.shl(&value, &spare), &spare), value);
        return terms.and(terms.implies(exceeds(0), is_kept), terms.not(exceeds(width)));
    }
    let copies = (1..width).map(|below| {
        let bit = terms.extract(value, width - 1 - below, 1);
        terms.implies(exceeds(below), terms.equal(bit, terms.sign(value)))
    });
    terms.all(copies.chain([terms.not(exceeds(width))]))
}
