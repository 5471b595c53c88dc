//! A formula as SMT-LIB over bit vectors, which Z3 decides by bit-blasting.

use super::z3::{self, Sort, Theory};
use super::{Answer, Decision, Effort};
use crate::term::{Formula, Kind, Node, Term};
use std::fmt::Write;

/// Z3 uses memory for a circuit faster than it counts work, so a larger one is not attempted.
const MAX_GATES: usize = 1_500_000;

pub(super) fn decide(formula: &Formula, bound: &[usize], effort: Effort) -> Decision {
    if formula.nodes.iter().map(|node| gates(formula, node)).sum::<usize>()
        > effort.scale(MAX_GATES)
    {
        return Answer::Unknown("the circuit is too large for bit-blasting".into());
    }
    let theory = if bound.is_empty() { Theory::BitVectors } else { Theory::QuantifiedBitVectors };
    let unknown = |(place, width)| {
        (format!("t{place}"), if width == 1 { Sort::Bool } else { Sort::BitVector }, width)
    };
    let unknowns: Vec<_> = formula.variables().map(unknown).collect();
    z3::check(theory, &script(formula, bound), &unknowns, effort)
}

fn gates(formula: &Formula, node: &Node) -> usize {
    let rows = match node.kind {
        Kind::Constant(_) | Kind::Extract(_) | Kind::Concat | Kind::Repeat | Kind::Not => 0,
        Kind::Mul | Kind::UDiv | Kind::URem => 5 * node.width,
        Kind::Shl | Kind::LShr | Kind::AShr => node.width.ilog2() + 1,
        Kind::Sum => {
            let adders = node.addends().map(|(factor, _)| match &formula.node(factor).kind {
                Kind::Constant(bits) => bits.abs().count_ones(),
                _ => node.width,
            });
            5 * adders.sum::<u32>()
        }
        _ => 1,
    };
    rows as usize * node.width as usize
}

/// Declarations and one assertion. Node `n` is named `tn`, and is a `Bool` if it has one bit.
pub(super) fn script(formula: &Formula, bound: &[usize]) -> String {
    let (mut text, mut quantified) = (String::new(), String::new());
    for (place, width) in formula.variables() {
        let sort = if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") };
        _ = match bound.contains(&place) {
            true => write!(quantified, "(t{place} {sort})"),
            false => writeln!(text, "(declare-const t{place} {sort})"),
        };
    }
    text.push_str("(assert\n");
    let mut open = 1;
    if !bound.is_empty() {
        _ = writeln!(text, "(forall ({quantified})");
        open += 1;
    }
    for (place, node) in formula.nodes.iter().enumerate() {
        if node.kind != Kind::Variable {
            _ = writeln!(text, "(let ((t{place} {}))", expression(formula, node));
            open += 1;
        }
    }
    _ = writeln!(text, "t{}{}", formula.nodes.len() - 1, ")".repeat(open));
    text
}

fn name(term: Term) -> String {
    format!("t{}", term.index())
}

fn expression(formula: &Formula, node: &Node) -> String {
    let vector = |term: Term| match formula.node(term).width {
        1 => format!("(ite {} #b1 #b0)", name(term)),
        _ => name(term),
    };
    let on_names = |op: &str| {
        let names: Vec<String> = node.operands.iter().map(|&term| name(term)).collect();
        format!("({op} {})", names.join(" "))
    };
    let binary = |op: &str| format!("({op} {} {})", vector(node[0]), vector(node[1]));
    let truth = node.width == 1;
    let value = match &node.kind {
        Kind::Constant(bits) if truth => return bits.is_one().to_string(),
        Kind::Not if truth => return on_names("not"),
        Kind::Xor if truth => return on_names("xor"),
        Kind::All => return on_names("and"),
        Kind::Ite => return on_names("ite"),
        Kind::Equal => return on_names("="),
        Kind::Less => return binary("bvult"),
        Kind::Variable => unreachable!("a variable is declared"),
        Kind::Constant(bits) => format!("(_ bv{bits} {})", node.width),
        Kind::Extract(low) => {
            format!("((_ extract {} {low}) {})", low + node.width - 1, name(node[0]))
        }
        Kind::Repeat => format!("((_ repeat {}) {})", node.width, vector(node[0])),
        Kind::Not => on_names("bvnot"),
        Kind::Concat => {
            let (top, rest) = node.operands.split_last().expect("a concatenation has pieces");
            let lower: String =
                rest.iter().rev().map(|&low| format!(" {})", vector(low))).collect();
            format!("{}{}{lower}", "(concat ".repeat(rest.len()), vector(*top))
        }
        Kind::Sum => node.addends().fold(vector(node[0]), |sum, (factor, term)| {
            match &formula.node(factor).kind {
                Kind::Constant(bits) if bits.is_one() => format!("(bvadd {sum} {})", vector(term)),
                Kind::Constant(bits) if bits.is_ones() => format!("(bvsub {sum} {})", vector(term)),
                _ => format!("(bvadd {sum} (bvmul {} {}))", vector(factor), vector(term)),
            }
        }),
        Kind::Mul => binary("bvmul"),
        Kind::UDiv => binary("bvudiv"),
        Kind::URem => binary("bvurem"),
        Kind::And => binary("bvand"),
        Kind::Xor => binary("bvxor"),
        Kind::Shl => binary("bvshl"),
        Kind::LShr => binary("bvlshr"),
        Kind::AShr => binary("bvashr"),
    };
    if truth { format!("(= {value} #b1)") } else { value }
}
