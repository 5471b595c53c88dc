//! A formula as SMT-LIB over bit vectors and floats, which Z3 decides by bit-blasting.

use super::z3::{self, Sort, Theory};
use super::{Answer, Decision, Effort, floats};
use crate::term::{Formula, Kind, Node, Term};
use lockstep_ir::semantics::{Arithmetic, Format};
use std::collections::BTreeSet;
use std::fmt::Write;

/// Z3 uses memory for a circuit faster than it counts work, so a larger one is not attempted.
const MAX_GATES: usize = 1_500_000;

pub(super) fn decide(formula: &Formula, bound: &[usize], effort: Effort) -> Decision {
    if formula.nodes.iter().map(|node| gates(formula, node)).sum::<usize>()
        > effort.scale(MAX_GATES)
    {
        return Answer::gave_up();
    }
    let theory = match bound {
        [] if floats::has_floats(formula) => Theory::Floats,
        [] => Theory::BitVectors,
        _ => Theory::Quantified,
    };
    let unknown = |(place, width)| {
        (format!("t{place}"), if width == 1 { Sort::Bool } else { Sort::BitVector }, width)
    };
    let unknowns: Vec<_> = formula.variables().map(unknown).collect();
    match (z3::check(theory, &script(formula, bound), &unknowns, effort), theory) {
        // This theory approximates nothing.
        (Answer::Satisfiable(values), Theory::BitVectors)
            if formula.evaluate(&values).is_zero() =>
        {
            z3::failed("its model is false of the formula")
        }
        (answer, _) => answer,
    }
}

fn gates(formula: &Formula, node: &Node) -> usize {
    let rows = match node.kind {
        Kind::Constant(_) | Kind::Extract(_) | Kind::Concat | Kind::Repeat | Kind::Not => 0,
        Kind::Mul | Kind::UDiv | Kind::URem => 5 * node.width,
        Kind::Float(Arithmetic::Add | Arithmetic::Rem) => 100,
        Kind::Float(_) => 20 * node.width,
        Kind::Shl | Kind::LShr | Kind::AShr => node.width.ilog2() + 1,
        Kind::Sum => {
            let adders = node.addends().map(|(factor, _)| {
                formula.value(factor).map_or(node.width, |bits| bits.abs().count_ones())
            });
            5 * adders.sum::<u32>()
        }
        _ => 1,
    };
    rows as usize * node.width as usize
}

/// The standard logic that [`script`] keeps to.
pub(super) fn logic(formula: &Formula, bound: &[usize]) -> &'static str {
    match bound {
        _ if floats::has_floats(formula) => "ALL",
        [] => "QF_BV",
        _ => "BV",
    }
}

/// Declarations and one assertion. Node `n` is named `tn`, and is a `Bool` if it has one bit.
///
/// SMT-LIB has no way from a float to its bits, so the result of arithmetic is an unknown with a
/// definition. Under a quantifier it is bound too, and its definition becomes a premise.
pub(super) fn script(formula: &Formula, bound: &[usize]) -> String {
    let (mut text, mut quantified, mut body) = (String::new(), String::new(), String::new());
    let is_remainder = |node: &&Node| node.kind == Kind::Float(Arithmetic::Rem);
    for width in BTreeSet::from_iter(formula.nodes.iter().filter(is_remainder).map(|it| it.width)) {
        let (format, bits) = (float_sizes(width), format!("(_ BitVec {width})"));
        _ = writeln!(text, "(declare-fun fmod{width} ({bits} {bits}) (_ FloatingPoint {format}))");
    }
    let mut open = 1;
    for (place, node) in formula.nodes.iter().enumerate() {
        let is_bound = match node.kind {
            Kind::Variable => bound.contains(&place),
            Kind::Float(op) => {
                let connective = if bound.is_empty() { "and" } else { "=>" };
                _ = writeln!(body, "({connective} {}", definition(place, op, node));
                open += 1;
                !bound.is_empty()
            }
            _ => {
                _ = writeln!(body, "(let ((t{place} {}))", expression(formula, node));
                open += 1;
                continue;
            }
        };
        let width = node.width;
        let sort = if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") };
        _ = match is_bound {
            true => write!(quantified, "(t{place} {sort})"),
            false => writeln!(text, "(declare-const t{place} {sort})"),
        };
    }
    text.push_str("(assert\n");
    if !bound.is_empty() {
        _ = writeln!(text, "(forall ({quantified})");
        open += 1;
    }
    _ = writeln!(text, "{body}t{}{}", formula.nodes.len() - 1, ")".repeat(open));
    text
}

/// What makes the unknown at `place` the result of `node`. `fmod` is an unknown function, since
/// SMT-LIB's remainder is another one.
fn definition(place: usize, op: Arithmetic, node: &Node) -> String {
    let width = node.width;
    let floats = Vec::from_iter(node.operands.iter().map(|&term| as_float(term, width)));
    let rounded = |name: &str| format!("(fp.{name} RNE {})", floats.join(" "));
    let exact = match op {
        Arithmetic::Add => rounded("add"),
        Arithmetic::Mul => rounded("mul"),
        Arithmetic::Div => rounded("div"),
        Arithmetic::Sqrt => rounded("sqrt"),
        Arithmetic::Fma => rounded("fma"),
        Arithmetic::Rem => format!("(fmod{width} {} {})", name(node[0]), name(node[1])),
    };
    let (result, nan) =
        (format!("((_ to_fp {}) t{place})", float_sizes(width)), plainest_nan(width));
    format!("(and (= {result} {exact}) (=> (fp.isNaN {result}) (= t{place} {nan})))")
}

fn float_sizes(width: u32) -> String {
    format!("{} {}", Format::of(width).exponent(), Format::of(width).fraction + 1)
}

fn as_float(term: Term, width: u32) -> String {
    format!("((_ to_fp {}) {})", float_sizes(width), name(term))
}

fn plainest_nan(width: u32) -> String {
    format!("(_ bv{} {width})", Format::of(width).nan())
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
        Kind::Variable | Kind::Float(_) => unreachable!("it is declared"),
        Kind::AnyNan => {
            let is_nan = |term| format!("(fp.isNaN {})", as_float(term, node.width));
            let [float, chosen] = [node[0], node[1]].map(name);
            let nan = format!("(ite {} {chosen} {})", is_nan(node[1]), plainest_nan(node.width));
            format!("(ite {} {nan} {float})", is_nan(node[0]))
        }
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
            match formula.value(factor) {
                Some(bits) if bits.is_one() => format!("(bvadd {sum} {})", vector(term)),
                Some(bits) if bits.is_ones() => format!("(bvsub {sum} {})", vector(term)),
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
