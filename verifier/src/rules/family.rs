//! The values that constants take where they cannot be left unknown.

use super::typing::{Typing, instructions, label, parts};
use crate::term::{Kind, Term, Terms};
use lockstep_codegen::rules::{NodeId, NodeKind, Rule, WidthSource};
use lockstep_ir::{Bits, MAX_WIDTH};

/// Up to this width a family holds every value.
const EXHAUSTIVE_WIDTH: u32 = 6;
/// The most choices for several constants together.
const MAX_CHOICES: usize = 256;
const NUMBERS: [i64; 19] = [1, 3, 7, -1, 0, 2, 5, 6, 9, 10, 11, 12, 14, 100, 641, 1000, -2, -3, -7];
/// Multiplying or dividing unknowns that are wider than this is slow.
const EASY_WIDTH: u32 = 6;
/// And so is shifting by several unknown amounts.
const EASY_SHIFT: u32 = 33;

pub(super) type Pins = Vec<(NodeId, Bits)>;

/// For each of some constants, the values to try.
pub(super) struct Choices {
    pub lists: Vec<Vec<(NodeId, Bits)>>,
    /// The constants that can have other values too.
    pub restricted: Vec<NodeId>,
}

impl Choices {
    /// For the constants that a loop, a width or the size of an access is computed from.
    pub fn required(rule: &Rule, typing: &Typing) -> Choices {
        let sizes = || instructions(rule).filter_map(|(node, inst)| Some((node, inst.bits?)));
        let loops = rule.nodes.iter().filter_map(|node| match node.kind {
            NodeKind::Magic(_, argument) => Some(argument),
            _ => None,
        });
        let widths = rule.widths.iter().filter_map(|width| match width.source {
            WidthSource::Computed(node) => Some(node),
            _ => None,
        });
        let mut needed = parts(rule, loops.chain(widths).chain(sizes().map(|(_, bits)| bits)));
        needed.retain(|&node| matches!(rule[node].kind, NodeKind::Constant));
        let (accessed, others): (Vec<NodeId>, Vec<NodeId>) = needed
            .iter()
            .partition(|&&it| sizes().any(|(node, bits)| node <= rule.root && bits == it));
        let width = |node: NodeId| typing.resolve(rule, rule[node].width).unwrap_or(MAX_WIDTH);
        let others: Vec<_> = others.into_iter().map(|node| (node, width(node))).collect();
        let mut choices = Choices::family(rule, &others);
        let bytes = (0..=rule.root).map(width).max().unwrap_or(0).div_ceil(8);
        let each_size =
            |node| (1..=bytes).map(|n| (node, Bits::new(32, 8 * u64::from(n)))).collect();
        choices.lists.extend(accessed.into_iter().map(each_size));
        choices
    }

    /// The stated family, for constants of these widths.
    pub fn family(rule: &Rule, constants: &[(NodeId, u32)]) -> Choices {
        let fits = |length: &usize| length.saturating_pow(constants.len() as u32) <= MAX_CHOICES;
        let most = (1..=MAX_CHOICES).rfind(fits).unwrap_or(1);
        let mut choices = Choices { lists: Vec::new(), restricted: Vec::new() };
        for &(node, width) in constants {
            let mut values = members(rule, width);
            values.truncate(most);
            values.sort_by_cached_key(Bits::to_big);
            if width > EXHAUSTIVE_WIDTH || values.len() < 1 << width {
                choices.restricted.push(node);
            }
            choices.lists.push(values.into_iter().map(|bits| (node, bits)).collect());
        }
        choices
    }

    pub fn describe(&self, rule: &Rule) -> String {
        let names: Vec<String> = self.restricted.iter().map(|&node| label(rule, node)).collect();
        let numbers = NUMBERS.map(|number| number.to_string()).join(", ");
        let extent = if names.len() > 1 { "the first few of " } else { "" };
        format!(
            "{} in {extent}{numbers}, and within 1 of 2^(W/2), 2^(W-2), 2^(W-1) or a number in the rule",
            names.join(" and ")
        )
    }
}

fn members(rule: &Rule, width: u32) -> Vec<Bits> {
    let mut all: Vec<Bits> = NUMBERS.iter().map(|&number| Bits::from_i64(width, number)).collect();
    let powers = [width / 2, width.saturating_sub(2), width - 1];
    let named = rule.nodes.iter().filter_map(|node| match &node.kind {
        NodeKind::Number(bits) => Some(bits.resize_signed(width)),
        _ => None,
    });
    let centres = powers.into_iter().map(|bit| Bits::power_of_two(width, bit)).chain(named);
    all.extend(centres.flat_map(neighbours));
    if width <= EXHAUSTIVE_WIDTH {
        all.extend((0..1 << width).map(|value| Bits::new(width, value)));
    }
    without_repeats(all)
}

fn neighbours(centre: Bits) -> [Bits; 3] {
    [0, -1, 1].map(|offset| &centre + &Bits::from_i64(centre.width(), offset))
}

fn without_repeats(mut values: Vec<Bits>) -> Vec<Bits> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.retain(|bits| seen.insert(bits.clone()));
    values
}

/// All that many guards allow: shift amounts, and what is within 1 of a power of two or its negation.
pub(super) fn special_values(width: u32) -> Vec<Bits> {
    let powers = (0..width).map(|bit| Bits::power_of_two(width, bit));
    let near = powers.flat_map(|power| [-&power, power]).flat_map(neighbours);
    without_repeats(near.chain((0..=width).map(|it| Bits::new(width, it.into()))).collect())
}

/// Those of `constants` that make `checks` hard: the ones in a wide product or quotient, or else the
/// first of several in the amounts of wide shifts. The solver splits on one amount by itself.
pub(super) fn hard_constants(
    terms: &Terms,
    checks: &[Term],
    constants: &[(NodeId, Term)],
) -> Vec<(NodeId, Term)> {
    let (mut factors, mut amounts) = (Vec::new(), Vec::new());
    for node in terms.walk(checks).into_iter().map(|term| terms.node(term)) {
        match node.kind {
            Kind::Mul | Kind::UDiv | Kind::URem if node.width > EASY_WIDTH => {
                factors.extend(node.operands)
            }
            Kind::Shl | Kind::LShr | Kind::AShr if node.width > EASY_SHIFT => amounts.push(node[1]),
            _ => {}
        }
    }
    let [factors, amounts] = [factors, amounts].map(|operands| {
        let variables = terms.variables(&operands);
        Vec::from_iter(constants.iter().copied().filter(|(_, term)| variables.contains(term)))
    });
    if let ([], [first, _, ..]) = (&factors[..], &amounts[..]) { vec![*first] } else { factors }
}
