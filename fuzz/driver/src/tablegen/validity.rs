//! What a proof of a combine's rule leaves out. Generic MIR has pointers, vectors and flags where
//! the rule sees only numbers, and LLVM builds an instruction without asking whether it is valid.

use super::code::Test;
use super::patterns::{Gap, Instruction};
use super::spelling::operation;
use super::translate::Way;
use lockstep_codegen::rules::{Bindings, Guard, NodeId, Rule, WidthId, WidthSource};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Concrete, Op, Shape};
use std::collections::BTreeSet;

impl Way {
    /// `matched` is the rule's pattern alone.
    pub fn shortfall(&self, rule: &Rule, matched: &Rule) -> Option<Gap> {
        // `GIReplaceReg` itself asks for equal types.
        let builds = self.built.instructions.iter().any(|it| !it.opcode.starts_with("GI"));
        let narrows = || free_widths(rule).len() < free_widths(matched).len() || may_not_fit(rule);
        (builds && (narrows() || self.mixes_pointers() || self.computes_with_condition()))
            .then(|| "what it builds is ill-typed for some types that it matches".into())
            .or_else(|| self.second_type())
            .or_else(|| self.regrouping())
            .or_else(|| self.other_flags())
    }

    fn is_stated(&self, name: &str) -> bool {
        self.matched.widths.iter().any(|it| it.0 == name)
    }

    /// The matched instructions with an operand whose type is not stated.
    fn open(&self) -> impl Iterator<Item = &Instruction> {
        self.matched
            .instructions
            .iter()
            .filter(|it| !it.operands.iter().all(|it| self.is_stated(it)))
    }

    fn same_types(&self) -> impl Iterator<Item = [&String; 2]> {
        let tested = self.tests.iter().filter_map(|test| match test {
            Test::SameType(a, b) => Some([a, b]),
            _ => None,
        });
        tested.chain(self.matched.same_types.iter().map(|it| it.each_ref()))
    }

    fn second_type(&self) -> Option<Gap> {
        const TWO_TYPES: [&str; 4] = ["G_CTLZ", "G_CTTZ", "G_CTPOP", "G_FCOPYSIGN"];
        let is_loose = |inst: &&Instruction| {
            let ends = [&inst.operands[0], &inst.operands[inst.operands.len() - 1]];
            TWO_TYPES.iter().any(|name| inst.opcode.starts_with(name))
                && !self.same_types().any(|[a, b]| ends == [a, b] || ends == [b, a])
        };
        let opcode = &self.open().find(is_loose)?.opcode;
        Some(format!("it is proved only where the two types of `{opcode}` are the same"))
    }

    fn regrouping(&self) -> Option<Gap> {
        const REGROUPING: [&str; 3] = ["G_BITCAST", "G_MERGE_VALUES", "G_UNMERGE_VALUES"];
        let regroups = |inst: &&Instruction| REGROUPING.contains(&&*inst.opcode);
        let moves = |inst: &Instruction| {
            regroups(&inst) || ["COPY", "GIReplaceReg", "G_IMPLICIT_DEF"].contains(&&*inst.opcode)
        };
        let built = &self.built.instructions;
        let computes = !self.matched.instructions.iter().chain(built).all(moves);
        let opcode = &self.open().chain(built).find(regroups).filter(|_| computes)?.opcode;
        Some(format!("it is proved only for scalars, and `{opcode}` may regroup lanes"))
    }

    fn other_flags(&self) -> Option<Gap> {
        let copying = self.built.instructions.iter().filter(|it| !it.copies.is_empty());
        let is_copied = |inst: &&Instruction| {
            copying.clone().any(|it| inst.label.as_ref().is_some_and(|own| it.copies.contains(own)))
        };
        let mut both = self.matched.instructions.iter().filter(is_copied).chain(copying.clone());
        let opcode = &both.find(|it| ["G_SELECT", "G_PTR_ADD"].contains(&&*it.opcode))?.opcode;
        Some(format!("it copies flags, and those of `{opcode}` are not modelled"))
    }

    /// The condition of a select on vectors may be a scalar or a vector.
    fn computes_with_condition(&self) -> bool {
        let selects = self.matched.instructions.iter().filter(|it| it.opcode == "G_SELECT");
        let open = selects.filter(|it| {
            !it.operands.iter().any(|it| self.is_stated(it) && !self.is_condition(it))
        });
        let conditions = Vec::from_iter(open.filter_map(|it| it.operands.get(1)));
        self.built.instructions.iter().any(|inst| {
            let others = inst
                .operands
                .iter()
                .enumerate()
                .filter(|it| (&*inst.opcode, it.0) != ("G_SELECT", 1));
            others.into_iter().any(|it| conditions.contains(&it.1))
        })
    }

    fn is_condition(&self, name: &String) -> bool {
        self.matched
            .instructions
            .iter()
            .any(|it| it.opcode == "G_SELECT" && it.operands.get(1) == Some(name))
    }

    /// Whether what may be a pointer is used as a number, or the other way round.
    fn mixes_pointers(&self) -> bool {
        let (matched, built) = (&self.matched.instructions, &self.built.instructions);
        let tested = self.tests.iter().filter_map(|test| match test {
            Test::NotPointer(name) => Some(name),
            _ => None,
        });
        let stated = self.matched.widths.iter().map(|it| &it.0).chain(tested);
        let numbers = self.spread(stated.chain(used_as(matched, Sort::Number)).collect());
        let is_matched = |name: &&String| matched.iter().any(|it| it.operands.contains(name));
        used_as(built, Sort::Number).filter(is_matched).any(|it| !numbers.contains(it))
            || used_as(built, Sort::Pointer).any(|it| numbers.contains(it))
    }

    /// The names, with all that the pattern gives the same type.
    fn spread<'w>(&'w self, mut names: BTreeSet<&'w String>) -> BTreeSet<&'w String> {
        let shared = self
            .matched
            .instructions
            .iter()
            .map(|it| used_as(std::slice::from_ref(it), Sort::Either).collect());
        let groups: Vec<Vec<&String>> = shared.chain(self.same_types().map(Vec::from)).collect();
        for _ in &groups {
            let met = groups.iter().filter(|group| group.iter().any(|it| names.contains(it)));
            names.extend(Vec::from_iter(met.flatten().copied()));
        }
        names
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Number,
    Pointer,
    /// The same as the instruction's other such operands.
    Either,
}

fn used_as(all: &[Instruction], wanted: Sort) -> impl Iterator<Item = &String> {
    all.iter().flat_map(move |inst| {
        let sort = move |place: usize| match (&*inst.opcode, place) {
            ("G_PTR_ADD", ..2) | ("G_INTTOPTR", 0) | ("G_PTRTOINT", 1) => Sort::Pointer,
            ("COPY" | "GIReplaceReg" | "G_FREEZE" | "G_IMPLICIT_DEF", _) => Sort::Either,
            ("G_SELECT", 0 | 2..) | ("G_ICMP", 2..) | ("G_CONSTANT", 0) => Sort::Either,
            ("G_EXTRACT_VECTOR_ELT", ..2) | ("G_INSERT_VECTOR_ELT", ..3) => Sort::Either,
            _ => Sort::Number,
        };
        let known = inst
            .operands
            .iter()
            .enumerate()
            .filter(|_| operation(inst).is_ok() || inst.opcode == "GIReplaceReg");
        known.filter(move |it| sort(it.0) == wanted).map(|it| it.1)
    })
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

/// Whether the pattern allows widths at which a built instruction is invalid, such as an extension
/// that does not go its way.
/// Ours then adapt or do not fire, but LLVM's would be invalid.
fn may_not_fit(rule: &Rule) -> bool {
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
            Shape::InRegister => {
                let count = rule.evaluate(&Concrete, widths, inst.operands[1])?.saturating_u32();
                Some(count > 0 && Some(count) < to)
            }
            _ if op == Op::BSwap => Some(to? % 16 == 0),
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
