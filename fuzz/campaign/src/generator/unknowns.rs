//! Chooses widths and constants for a rule's pattern: ones that meet its guards, or just miss.
//!
//! It is a short local search that knows no rule. Candidates are boundary values, small changes to
//! the other constants, and what the rule's own expressions evaluate to, which solves equations.

use super::dice::Dice;
use lockstep_codegen::Target;
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Phase, Rule, WidthId, WidthSource,
};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Isa, Opcode, OperandKind, Packed};
use lockstep_ir::semantics::Format;
use lockstep_ir::vector::VectorOp;
use lockstep_ir::{Bits, Concrete, MAX_WIDTH, Op, Shape};
use std::rc::Rc;

const ATTEMPTS: usize = 80;
const FLOAT_WIDTHS: [u32; 10] = [32, 32, 32, 32, 64, 64, 64, 64, 16, 128];
/// In a rule that states its lanes: those of vectors, and of the masks and scalars beside them.
const VECTOR_WIDTHS: [u32; 11] = [128, 128, 128, 64, 64, 64, 32, 32, 16, 8, 4];

#[derive(Clone)]
pub(super) struct Unknowns<'r> {
    pub rule: &'r Rule,
    isa: &'static Isa,
    widths: Vec<u32>,
    /// Each is resized to its node's width when it is read.
    constants: Vec<Option<Bits>>,
    wanted: Rc<[(NodeId, Bits)]>,
}

/// What some of a rule's widths, and of its symbolic or computed constants, should come out as.
#[derive(Default)]
pub(super) struct Hints {
    pub widths: Vec<(WidthId, u32)>,
    pub constants: Vec<(NodeId, Bits)>,
}

impl Bindings<Concrete> for Unknowns<'_> {
    fn constant(&self, node: NodeId) -> Option<Bits> {
        let width = match self.rule.widths[self.rule[node].width].source {
            WidthSource::Fixed(width) => width,
            _ => self.widths[self.rule[node].width],
        };
        Some(self.constants.get(node)?.as_ref()?.resize_signed(width))
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.widths[width])
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

#[derive(Clone, Copy)]
enum Unknown {
    Width(WidthId),
    Constant(NodeId),
}

impl<'r> Unknowns<'r> {
    /// `usual` is the width that the program favours here.
    pub fn solve(
        rule: &'r Rule,
        target: &Target,
        usual: u32,
        hints: Hints,
        dice: &mut Dice<'_>,
    ) -> Unknowns<'r> {
        let isa = target.isa();
        let (widths, constants) = (vec![32; rule.widths.len()], vec![None; rule.root + 1]);
        let mut best = Unknowns { rule, isa, widths, constants, wanted: hints.constants.into() };
        let sizes = isa.sizes;
        let usual = if is_late(rule) && !sizes.contains(&usual) { dice.pick(sizes) } else { usual };
        let mut free = Vec::new();
        for (id, width) in rule.widths.iter().enumerate() {
            let hinted =
                hints.widths.iter().find(|(hinted, _)| *hinted == id).map(|(_, width)| *width);
            best.widths[id] = match (width.source, hinted) {
                (WidthSource::Pointer, _) => target.layout().pointer_width,
                (WidthSource::Boolean, _) => 1,
                (WidthSource::Matched, Some(width)) => width,
                (WidthSource::Matched, None) => {
                    free.push(Unknown::Width(id));
                    let truth = if is_late(rule) { 32 } else { 1 };
                    match best.is_float_width(id) {
                        _ if rule.has_lanes => best.width_beside_lanes(id, dice),
                        true => dice.pick(&FLOAT_WIDTHS[..if is_late(rule) { 8 } else { 10 }]),
                        false if best.is_truth(id) => truth,
                        false => usual,
                    }
                }
                _ => usual,
            };
        }
        for node in (0..=rule.root).filter(|&node| matches!(rule[node].kind, NodeKind::Constant)) {
            let wanted = best
                .wanted
                .iter()
                .find(|(wanted, _)| *wanted == node)
                .map(|(_, bits)| bits.clone());
            if wanted.is_none() {
                free.push(Unknown::Constant(node));
            }
            best.constants[node] = Some(wanted.unwrap_or_else(|| best.candidate(node, dice)));
        }
        if !free.is_empty() {
            best.search(&free, dice);
        }
        best
    }

    fn search(&mut self, free: &[Unknown], dice: &mut Dice<'_>) {
        let mut faults = self.faults();
        for _ in 0..ATTEMPTS {
            if faults == 0 {
                break;
            }
            let mut next = self.clone();
            next.change(dice.pick(free), dice);
            let next_faults = next.faults();
            if next_faults <= faults {
                (*self, faults) = (next, next_faults);
            }
        }
        if self.wanted.is_empty() && dice.percent(25) {
            self.nudge(dice.pick(free), dice);
        }
    }

    /// The smallest change, which lands on either side of a guard's edge.
    fn nudge(&mut self, unknown: Unknown, dice: &mut Dice<'_>) {
        let Unknown::Constant(node) = unknown else { return };
        let Some(old) = self.constant(node) else { return };
        let width = old.width();
        self.constants[node] = Some(match dice.below(3) {
            0 => &old ^ &Bits::power_of_two(width, dice.between(0, width - 1)),
            _ => &old + &Bits::from_i64(width, dice.pick(&[1, -1])),
        });
    }

    fn change(&mut self, unknown: Unknown, dice: &mut Dice<'_>) {
        match unknown {
            Unknown::Width(id) => {
                let other = dice.pick(&self.widths);
                self.widths[id] = match dice.below(6) {
                    _ if self.rule.has_lanes => self.width_beside_lanes(id, dice),
                    _ if self.is_float_width(id) => dice.pick(&FLOAT_WIDTHS),
                    _ if is_late(self.rule) => dice.pick(self.isa.sizes),
                    0 => other,
                    1 => (2 * other).min(MAX_WIDTH),
                    2 => other.div_ceil(2),
                    3 => dice.pick(&[1, 2, 8, 16, 32, 64]),
                    _ => dice.width(),
                };
            }
            Unknown::Constant(node) => self.constants[node] = Some(self.candidate(node, dice)),
        }
    }

    fn width_beside_lanes(&self, id: WidthId, dice: &mut Dice<'_>) -> u32 {
        let mut all = self.rule.nodes.iter().filter_map(|node| node.kind.as_inst());
        match all.any(|inst| inst.lane == Some(id)) {
            true => dice.pick(&[8, 16, 32, 32, 64]),
            false => dice.pick(&VECTOR_WIDTHS),
        }
    }

    /// A vector is most often a splat, and an index or a mask stays near the lanes that there are.
    fn candidate(&self, node: NodeId, dice: &mut Dice<'_>) -> Bits {
        let width = self.width_of(self.rule[node].width).unwrap_or(32);
        let user = self.instructions().find(|it| it.lane.is_some() && it.operands.contains(&node));
        let lane = user.and_then(|user| self.width_of(user.lane?)).filter(|&lane| lane > 0);
        let (Some(user), Some(lane)) = (user, lane) else {
            return self.scalar_candidate(node, width, dice);
        };
        let is_last = user.operands.last() == Some(&node);
        match user.opcode {
            Opcode::Vector(VectorOp::Shuffle) if is_last => {
                let count = width.div_ceil(8);
                let (start, step) = (dice.between(0, count), dice.between(0, 2));
                let mask = Vec::from_iter((0..count).map(|index| Some(start + step * index)));
                Packed::mask_bits(&mask).resize(width)
            }
            Opcode::Vector(_) | Opcode::Target(_) if is_last && dice.percent(70) => {
                let bound = dice.pick(&[2, (128 / lane).max(1), lane]);
                Bits::new(width, dice.between(0, bound - 1).into())
            }
            Opcode::Op(op) if is_last && op.shape().has_immediate() => {
                self.scalar_candidate(node, lane, dice).resize(width)
            }
            _ if dice.percent(85) => {
                let one = self.scalar_candidate(node, lane, dice);
                (1..width / lane).fold(one.clone(), |low, _| one.concat(&low)).resize(width)
            }
            _ => self.scalar_candidate(node, width, dice),
        }
    }

    fn scalar_candidate(&self, node: NodeId, width: u32, dice: &mut Dice<'_>) -> Bits {
        let rule = self.rule;
        if let Some(names) = rule.widths[rule[node].width].names {
            return Bits::new(width, dice.below(names.len()) as u64);
        }
        if self.instructions().any(|inst| inst.bits == Some(node)) {
            return Bits::new(width, dice.pick(&[8, 16, 32, 64]));
        }
        if is_float(rule, node) && Format::WIDTHS.contains(&width) {
            return dice.float(width);
        }
        let users = || self.instructions().filter(|inst| inst.operands.contains(&node));
        let is_amount =
            users().any(|inst| is_shift(inst.opcode) && inst.operands.last() == Some(&node));
        let is_immediate = users().any(|inst| matches!(inst.opcode, Opcode::Target(_)));
        let other = match self.wanted.first() {
            Some(_) if dice.percent(50) => Some(dice.pick(&self.wanted).1),
            _ => self.value(dice.below(rule.nodes.len())),
        };
        let other = other.map(|bits| bits.resize_signed(width));
        let number = |value: u32| Bits::new(width, value.into());
        match (dice.below(8), other) {
            (0..3, Some(other)) => match dice.below(10) {
                0 => !&other,
                1 => -&other,
                2 => &number(width) - &other,
                3 => &other + &Bits::from_i64(width, dice.pick(&[1, -1])),
                4 => Bits::low_mask(width, other.saturating_u32().min(width)),
                5 => number(other.trailing_zeros()),
                _ => other,
            },
            (3, _) => number(dice.pick(&[1, 2, 3, 4, 8, 16, 24, 32, width - 1, width / 2])),
            (4 | 5, _) if is_immediate => number(dice.between(0, width - 1)),
            (6, _) if is_immediate => Bits::low_mask(width, dice.between(1, width)),
            _ if is_amount => number(dice.between(0, width - 1)),
            _ => dice.constant(width),
        }
    }

    pub fn value(&self, node: NodeId) -> Option<Bits> {
        self.rule.evaluate(&Concrete, self, node)
    }

    /// `None` for a width that IR cannot have.
    pub fn width_of(&self, width: WidthId) -> Option<u32> {
        self.rule.width(&Concrete, self, width).filter(|&bits| bits <= MAX_WIDTH)
    }

    fn instructions(&self) -> impl Iterator<Item = &'r InstNode> {
        self.rule.nodes[..=self.rule.root].iter().filter_map(|node| node.kind.as_inst())
    }

    fn is_float_width(&self, width: WidthId) -> bool {
        (0..=self.rule.root).any(|node| self.rule[node].width == width && is_float(self.rule, node))
    }

    fn is_truth(&self, width: WidthId) -> bool {
        self.instructions().any(|inst| {
            let operand = |index: usize| self.rule[inst.operands[index]].width;
            match inst.opcode {
                Opcode::Op(Op::ICmp(_) | Op::FCmp | Op::IsFpClass) => inst.results[0] == width,
                Opcode::Op(Op::Select) | Opcode::Branch => operand(0) == width,
                Opcode::Op(op) if op.shape() == Shape::Carry => {
                    inst.results[1] == width || operand(2) == width
                }
                Opcode::Op(op) => op.shape() == Shape::Overflow && inst.results[1] == width,
                _ => false,
            }
        })
    }

    /// How many guards and hints fail, and how many instructions would be ill-typed or give poison.
    fn faults(&self) -> usize {
        let holds = |guard: &&Guard| match **guard {
            Guard::Holds(condition) => self.value(condition).is_some_and(|truth| !truth.is_zero()),
            _ => true,
        };
        let guards = self.rule.guards.len() - self.rule.guards.iter().filter(holds).count();
        let is_met = |(node, bits): &(NodeId, Bits)| {
            self.value(*node).is_some_and(|value| value.resize_signed(bits.width()) == *bits)
        };
        let hints = self.wanted.iter().filter(|hint| !is_met(hint)).count();
        guards
            + hints
            + self.instructions().filter(|inst| self.is_sensible(inst) != Some(true)).count()
    }

    fn is_sensible(&self, inst: &InstNode) -> Option<bool> {
        if let Some(lane) = inst.lane {
            return self.fits_lanes(inst, self.width_of(lane)?);
        }
        let operand = || self.width_of(self.rule[*inst.operands.first()?].width);
        let result = || self.width_of(*inst.results.first()?);
        let last = || self.value(*inst.operands.last()?).map(|bits| bits.saturating_u32());
        let accessed = || {
            Some(self.value(inst.bits?)?.saturating_u32())
                .filter(|bits| bits.is_multiple_of(8) && *bits > 0)
        };
        Some(match inst.opcode {
            Opcode::Load(Extension::None) => accessed()? <= result()?,
            Opcode::Load(_) => accessed()? < result()?,
            Opcode::Store => accessed()? <= operand()?,
            Opcode::Op(Op::BSwap) => result()?.is_multiple_of(16),
            Opcode::Op(Op::SCmp | Op::UCmp) => result()? > 1,
            Opcode::Op(op) => match op.shape() {
                Shape::Extend | Shape::FloatExtend => operand()? < result()?,
                Shape::Truncate | Shape::FloatTruncate => operand()? > result()?,
                Shape::Merge => operand()? * inst.operands.len() as u32 == result()?,
                Shape::Unmerge => operand()? == 2 * result()?,
                Shape::InRegister => (1..result()?).contains(&last()?),
                Shape::Shift => last().unwrap_or(0) < result()?,
                _ => true,
            },
            _ => true,
        })
    }

    fn fits_lanes(&self, inst: &InstNode, lane: u32) -> Option<bool> {
        let operands = inst.operands.iter().map(|&node| &self.rule[node].width);
        let widths = inst.results.iter().chain(operands).map(|&id| self.width_of(id));
        let widths = widths.collect::<Option<Vec<_>>>()?;
        Some(match inst.opcode.with_lane(self.isa, lane)? {
            Opcode::Packed(packed) if is_late(self.rule) => packed.is_held(self.isa, &widths),
            Opcode::Packed(packed) => packed.counts(&widths).is_some(),
            Opcode::Target(instr) => {
                let kinds = instr.operands.iter().zip(&widths[inst.results.len()..]);
                let mut vectors = kinds.filter(|(kind, _)| matches!(kind, OperandKind::Float(_)));
                vectors.all(|(_, width)| self.isa.vector_sizes.contains(width))
            }
            _ => false,
        })
    }
}

/// Whether a node of the pattern is a float, by what makes it, what takes it, or a guard.
pub(super) fn is_float(rule: &Rule, node: NodeId) -> bool {
    let takes = |inst: &InstNode, index: usize| match inst.opcode {
        Opcode::Op(op) => {
            op.shape().takes_floats()
                && !(op.shape().has_immediate() && index + 1 == inst.operands.len())
        }
        Opcode::Target(instr) => matches!(instr.operands[index], OperandKind::Float(_)),
        Opcode::PoolLoad => true,
        _ => false,
    };
    let is_user = |inst: &InstNode| {
        (0..).zip(&inst.operands).any(|(index, &it)| it == node && takes(inst, index))
    };
    matches!(rule[node].kind.as_inst(), Some(InstNode { opcode: Opcode::Op(op), .. }) if op.shape().gives_float())
        || rule.guards.iter().any(|guard| matches!(*guard, Guard::Float(value) if value == node))
        || rule.nodes.iter().filter_map(|it| it.kind.as_inst()).any(is_user)
}

pub(super) fn has_floats(rule: &Rule) -> bool {
    (0..=rule.root).any(|node| is_float(rule, node))
}

/// Whether the rule sees only legal types.
fn is_late(rule: &Rule) -> bool {
    rule.phase == Phase::CombineLate || rule.phase.is_plain()
}

fn is_shift(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Op(op) if matches!(op.shape(), Shape::Shift | Shape::InRegister | Shape::Ternary))
}
