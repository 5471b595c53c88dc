//! The tests that a guard is put together from, simplest first.
//!
//! Each is written as text and read as part of the rule, so it means what it would if a user typed
//! it. Those that are ill-typed there drop out.

use super::super::typing::{Typing, free_widths, instructions, width_names};
use super::examples::Case;
use super::variant;
use lockstep_codegen::rules::{Bindings, Guard, NodeId, NodeKind, Rule, WidthId, WidthSource};
use lockstep_ir::mir::Opcode;
use lockstep_ir::semantics::{Format, Val, evaluate};
use lockstep_ir::vector::unpack;
use lockstep_ir::{Bits, Concrete, Flags, Op};
use std::collections::BTreeSet;

const MAX_ATOMS: usize = 4000;
/// Of constants, widths or values, only so many are combined with each other.
const MAX_NAMES: usize = 4;
const USUAL_WIDTHS: [u32; 9] = [1, 2, 3, 4, 8, 16, 32, 64, 128];

pub(super) struct Atom {
    pub text: String,
    /// The text of its negation, if that can be written.
    pub opposite: Option<String>,
    /// The rule with it as the last guard.
    rule: Rule,
}

/// A test, and its negation.
type Texts = Vec<(String, Option<String>)>;

pub(super) fn all(rule: &Rule, given: &[String]) -> Vec<Atom> {
    let (names, mut texts) = (Names::of(rule, given), Texts::new());
    names.on_widths(&mut texts);
    names.on_predicates(&mut texts);
    let classes = BTreeSet::from_iter(names.constants.iter().map(|&it| rule[it].width));
    classes.iter().for_each(|&class| names.on_constants(class, &mut texts));
    names.on_values(&mut texts);
    classes.iter().for_each(|&class| names.on_expressions(class, &mut texts));
    read(rule, given, texts)
}

/// Tests for the widths at which a rule has failed.
pub(super) fn at_widths(rule: &Rule, given: &[String], typing: &Typing) -> Vec<Atom> {
    let mut texts = Texts::new();
    for (name, bits) in width_names(rule).iter().zip(typing.combination(&free_widths(rule))) {
        if bits > 8 {
            compare(name, &bits.to_string(), &mut texts);
        }
    }
    read(rule, given, texts)
}

fn read(rule: &Rule, given: &[String], texts: Texts) -> Vec<Atom> {
    let mut seen = BTreeSet::new();
    let atom = |(text, opposite): (String, Option<String>)| {
        let guarded = variant(rule, &[given, std::slice::from_ref(&text)].concat())?;
        (guarded.guards.len() == rule.guards.len() + 1).then_some(Atom {
            text,
            opposite,
            rule: guarded,
        })
    };
    let new = texts.into_iter().filter(|(text, _)| seen.insert(text.clone()));
    new.take(2 * MAX_ATOMS).filter_map(atom).take(MAX_ATOMS).collect()
}

fn compare(a: &str, b: &str, texts: &mut Texts) {
    for [sign, opposite] in [["==", "!="], ["<", ">="], ["<=", ">"]].into_iter().filter(|_| a != b)
    {
        texts.push((format!("{a} {sign} {b}"), Some(format!("{a} {opposite} {b}"))));
    }
}

fn test(call: String, texts: &mut Texts) {
    texts.push((call.clone(), Some(format!("!{call}"))));
}

/// In parentheses, if it has an operator outside of any.
fn grouped(text: &str) -> String {
    let mut depth = 0;
    let is_loose = text.chars().any(|it| {
        depth += i32::from(it == '(') - i32::from(it == ')');
        depth == 0 && it == ' '
    });
    if is_loose { format!("({text})") } else { text.into() }
}

fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}

/// What a guard of the rule can speak of.
struct Names<'r> {
    rule: &'r Rule,
    widths: Vec<String>,
    constants: Vec<NodeId>,
    values: Vec<NodeId>,
    /// The constants that the rule computes.
    expressions: Vec<String>,
    numbers: BTreeSet<u32>,
    has_floats: bool,
}

impl<'r> Names<'r> {
    fn of(rule: &'r Rule, given: &[String]) -> Names<'r> {
        let named = (0..=rule.root).filter(|&it| !rule[it].name.is_empty());
        let constants = named.clone().filter(|&it| rule[it].kind == NodeKind::Constant);
        let is_value = |&it: &NodeId| !rule[it].kind.is_constant() && it != rule.root;
        let is_constant = |text: &String| {
            let guards = [given, &[format!("{text} != 0")]].concat();
            text.contains(char::is_uppercase) && variant(rule, &guards).is_some()
        };
        let mut widths = width_names(rule);
        let pointer =
            named.clone().find(|&it| rule.widths[rule[it].width].source == WidthSource::Pointer);
        widths.extend(pointer.map(|it| format!("width({})", rule[it].name)));
        widths.retain(|name| variant(rule, &[format!("{name} != 0")]).is_some());
        widths.truncate(MAX_NAMES);
        let numbers = super::super::constants::numbers(rule).into_iter();
        let is_float = |opcode| matches!(opcode, Opcode::Op(op) if op.is_float());
        Names {
            rule,
            widths,
            constants: constants.take(2 * MAX_NAMES).collect(),
            values: named.filter(is_value).take(2 * MAX_NAMES).collect(),
            expressions: rule
                .outline
                .expressions()
                .into_iter()
                .filter(is_constant)
                .take(12)
                .collect(),
            numbers: numbers
                .filter(|it| !it.is_negative())
                .filter_map(|it| it.to_u64()?.try_into().ok())
                .take(8)
                .collect(),
            has_floats: instructions(rule).any(|(_, inst)| is_float(inst.opcode)),
        }
    }

    /// The constants as numbers of this width: its own, and then the others.
    fn numbers_in(&self, class: WidthId) -> Vec<String> {
        let rule = self.rule;
        let plain =
            self.constants.iter().filter(|&&it| rule.widths[rule[it].width].names.is_none());
        let (own, others): (Vec<NodeId>, Vec<_>) = plain.partition(|&&it| rule[it].width == class);
        let others = others.iter().map(|&it| format!("zext({})", rule[it].name));
        own.iter().map(|&it| rule[it].name.clone()).chain(others).take(MAX_NAMES).collect()
    }

    /// The free widths, and this one if it is fixed.
    fn widths_in(&self, class: WidthId) -> Vec<String> {
        let fixed = match self.rule.widths[class].source {
            WidthSource::Fixed(bits) => Some(bits.to_string()),
            _ => None,
        };
        fixed.into_iter().chain(self.widths.iter().cloned()).collect()
    }

    fn on_widths(&self, texts: &mut Texts) {
        let numbers = BTreeSet::from_iter(USUAL_WIDTHS.iter().chain(&self.numbers));
        for (index, width) in self.widths.iter().enumerate() {
            // `W > 1` reads better than `W != 1` or `W >= 2`.
            for bits in &numbers {
                texts.push((format!("{width} <= {bits}"), Some(format!("{width} > {bits}"))));
            }
            numbers.iter().for_each(|bits| compare(width, &bits.to_string(), texts));
            test(format!("pow2({width})"), texts);
            for unit in [2, 8, 16] {
                texts.push((
                    format!("{width} % {unit} == 0"),
                    Some(format!("{width} % {unit} != 0")),
                ));
            }
            for other in &self.widths[..index] {
                compare(other, width, texts);
                compare(other, &format!("2 * {width}"), texts);
                compare(width, &format!("2 * {other}"), texts);
            }
        }
    }

    fn on_predicates(&self, texts: &mut Texts) {
        for &node in &self.constants {
            let name = &self.rule[node].name;
            let Some(values) = self.rule.widths[self.rule[node].width].names else { continue };
            test(format!("equality({name})"), texts);
            test(format!("signed({name})"), texts);
            values.iter().for_each(|value| compare(name, value, texts));
        }
    }

    /// What a number of this width is compared with.
    fn bounds(&self, class: WidthId) -> Vec<String> {
        let widths = self.widths_in(class);
        let below = widths.iter().map(|width| format!("{width} - 1"));
        let limits = strings(["0", "1", "-1"]).into_iter().chain(self.numbers_in(class));
        limits.chain(widths.iter().cloned()).chain(below).collect()
    }

    fn on_constants(&self, class: WidthId, texts: &mut Texts) {
        let rule = self.rule;
        let own = self.constants.iter().filter(|&&it| rule[it].width == class);
        for name in own.filter(|_| rule.widths[class].names.is_none()).map(|&it| &rule[it].name) {
            if self.has_floats {
                for value in ["0.0", "-0.0", "1.0", "-1.0", "2.0"] {
                    texts.push((format!("{name} == {value}"), Some(format!("{name} != {value}"))));
                }
                texts.extend(["not_nan", "not_inf"].map(|it| (format!("{it}({name})"), None)));
            }
            ["pow2", "negative", "is_mask"]
                .iter()
                .for_each(|it| test(format!("{it}({name})"), texts));
            for bits in [8, 16, 32, 64] {
                compare(&format!("{name} >> {bits}"), "0", texts);
                texts.extend(rule.has_lanes.then(|| (format!("is_splat({name}, {bits})"), None)));
            }
            let numbers = self.numbers.iter().chain(&USUAL_WIDTHS).map(u32::to_string);
            let bounds = self.bounds(class).into_iter().chain(strings(["signbit", "~signbit"]));
            bounds.chain(numbers).for_each(|bound| compare(name, &bound, texts));
            for other in self.numbers_in(class).iter().filter(|&it| it != name) {
                texts.push((
                    format!("icmp(slt, {name}, {other})"),
                    Some(format!("icmp(sge, {name}, {other})")),
                ));
            }
        }
    }

    /// One operation on the constants of this width, or on the widths.
    fn terms(&self, class: WidthId) -> Vec<String> {
        let (constants, widths) = (self.numbers_in(class), self.widths_in(class));
        let mut terms = self.expressions.clone();
        for (index, a) in constants.iter().enumerate() {
            for b in &constants[index + 1..] {
                terms.extend(["&", "+", "|", "^"].map(|sign| format!("{a} {sign} {b}")));
            }
            for b in constants.iter().filter(|&b| b != a) {
                terms.extend([format!("{a} & ~{b}"), format!("{a} - {b}"), format!("{a} >> {b}")]);
                terms.extend([format!("{a} << {b}"), format!("{a} % {b}")]);
            }
            terms.extend([
                format!("{a} - 1"),
                format!("{a} + 1"),
                format!("-{a}"),
                format!("~{a}"),
            ]);
            for width in &widths {
                terms.extend([
                    format!("{a} % {width}"),
                    format!("{width} - {a}"),
                    format!("{a} + {width}"),
                ]);
                terms.extend([format!("{a} >> {width}"), format!("{a} & ({width} - 1)")]);
            }
        }
        terms
    }

    fn on_expressions(&self, class: WidthId, texts: &mut Texts) {
        if self.rule.widths[class].names.is_some() {
            return;
        }
        let (terms, bounds) = (self.terms(class), self.bounds(class));
        for term in &terms {
            compare(term, "0", texts);
            ["pow2", "is_mask", "negative"]
                .iter()
                .for_each(|it| test(format!("{it}({term})"), texts));
        }
        for (a, b) in self.widths.iter().flat_map(|a| self.widths.iter().map(move |b| (a, b))) {
            for constant in self.numbers_in(class).iter().filter(|_| a != b) {
                compare(constant, &format!("{a} - {b}"), texts);
            }
        }
        for bound in &bounds {
            terms.iter().for_each(|term| compare(term, bound, texts));
        }
    }

    fn on_values(&self, texts: &mut Texts) {
        let rule = self.rule;
        for (index, &node) in self.values.iter().enumerate() {
            let (name, class) = (&rule[node].name, rule[node].width);
            let mut facts = vec![format!("not_poison({name})")];
            if self.has_floats {
                facts.extend([format!("not_nan({name})"), format!("not_inf({name})")]);
                let zeros_and_signs = ["0x20", "0x40", "0x60", "0x3c", "0x1"];
                facts.extend(zeros_and_signs.map(|it| format!("not_fpclass({name}, {it})")));
            }
            for other in &self.values[..index] {
                facts.push(format!("disjoint({}, {name})", rule[*other].name));
            }
            for mask in self.masks(class) {
                facts.extend([format!("zeros({name}, {mask})"), format!("ones({name}, {mask})")]);
            }
            let widths = self.widths_in(class);
            let amounts = [self.numbers_in(class), widths.clone()].concat();
            let mut counts = [strings(["2"]), amounts.clone()].concat();
            for amount in &amounts {
                counts.push(format!("{amount} + 1"));
                let wider = widths.iter().filter(|&it| it != amount);
                counts.extend(wider.map(|width| format!("{width} - {amount} + 1")));
            }
            facts.extend(counts.iter().map(|count| format!("sign_bits({name}, {count})")));
            texts.extend(facts.into_iter().map(|fact| (fact, None)));
        }
    }

    fn masks(&self, class: WidthId) -> Vec<String> {
        let constants = self.numbers_in(class);
        let mut masks = [strings(["signbit", "1"]), constants.clone()].concat();
        let numbers = self.numbers.iter().filter(|&&it| it > 1).map(u32::to_string);
        let below = self.numbers.iter().filter(|&&it| it > 2).map(|it| (it - 1).to_string());
        masks.extend(numbers.clone().chain(below));
        for amount in constants.iter().cloned().chain(self.widths.clone()).chain(numbers) {
            masks.extend([format!("mask({amount})"), format!("-1 >> {amount}")]);
        }
        for (index, a) in constants.iter().enumerate() {
            masks.extend([format!("{a} - 1"), format!("-1 >> 1 >> ctlz({a})")]);
            masks.extend(constants[index + 1..].iter().map(|b| format!("{a} & {b}")));
        }
        masks.extend(self.expressions.iter().cloned());
        let both = masks.into_iter().flat_map(|mask| [format!("~{}", grouped(&mask)), mask]);
        both.chain(strings(["-1"])).collect()
    }
}

/// A case, as a variant of its rule sees it. The two number the pattern's nodes and widths alike.
struct Seen<'a>(&'a Rule, &'a Case);

impl Bindings<Concrete> for Seen<'_> {
    fn constant(&self, node: NodeId) -> Option<Bits> {
        self.1.pins.iter().find(|(at, _)| *at == node).map(|(_, value)| value.clone())
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        match self.0.widths[width].source {
            WidthSource::Boolean => Some(1),
            WidthSource::Pointer => Some(self.1.typing.target.layout().pointer_width),
            _ => self.1.typing.widths.get(width).copied(),
        }
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

impl Atom {
    /// Whether it speaks of constants alone, so that `||` can join it to another.
    pub fn is_constant(&self) -> bool {
        matches!(self.rule.guards.last(), Some(Guard::Holds(_)))
    }

    /// The points of a case at which it holds. `None` where it has no value, and stops the rule.
    pub fn holds(&self, case: &Case) -> Option<u32> {
        let constant = |node| self.rule.evaluate(&Concrete, &Seen(&self.rule, case), node);
        let guard = self.rule.guards.last()?;
        let bound = match *guard {
            Guard::Holds(node) => {
                return Some(if constant(node)?.is_zero() { 0 } else { u32::MAX });
            }
            Guard::Zeros(_, it)
            | Guard::Ones(_, it)
            | Guard::SignBits(_, it)
            | Guard::NotClass(_, it) => constant(it)?,
            _ => Bits::zero(1),
        };
        let subject = *guard.subjects().first()?;
        let holds = |point: &[Option<Val<Bits>>]| {
            let value @ Val { bits, poison } = point[subject].as_ref()?;
            Some(match *guard {
                Guard::NotPoison(_) => poison.is_zero(),
                Guard::NotClass(..) => unpack(&Concrete, value).iter().all(|it| avoids(it, &bound)),
                _ if !poison.is_zero() => true,
                Guard::Zeros(..) => (bits & &bound).is_zero(),
                Guard::Ones(..) => (&!bits & &bound).is_zero(),
                Guard::Disjoint(_, other) => {
                    let other = point[other].as_ref()?;
                    !other.poison.is_zero() || (bits & &other.bits).is_zero()
                }
                _ => bound.saturating_u32() <= bits.sign_bits(),
            })
        };
        (0..)
            .zip(&case.points)
            .try_fold(0, |set, (at, point)| Some(set | u32::from(holds(point)?) << at))
    }
}

fn avoids(lane: &Val<Bits>, classes: &Bits) -> bool {
    let operands = [lane.clone(), Val::defined(&Concrete, classes.clone())];
    let is_in = || {
        evaluate(&Concrete, Op::IsFpClass, Flags::empty(), &operands, &[1]).results[0].bits.is_one()
    };
    Format::WIDTHS.contains(&lane.bits.width()) && (lane.poison.is_one() || !is_in())
}
