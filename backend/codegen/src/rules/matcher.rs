//! Matches one rule's pattern and guards against an instruction.
//!
//! Each commutative instruction in a pattern is a choice of two operand orders. The choices are
//! the digits of a counter, so every combination is tried, guards included, with no recursion.

use super::facts;
use super::lanes::Lanes;
use super::{Bindings, Guard, InstNode, NodeId, NodeKind, Rule, WidthId, WidthSource};
use crate::analysis::transfer::Known;
use crate::editor::Editor;
use crate::legality::BOOLEAN;
use lockstep_ir::mir::{Function, Inst, Opcode, Operand, Packed, Reg, Stage};
use lockstep_ir::{Bits, Concrete, Op};
use lockstep_rules::opcodes::key;

/// What a node of the pattern met. It is plain data, so that a match costs little to start and to
/// give up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Met {
    Nothing,
    Inst(Inst),
    Reg(Reg),
    /// A constant that fits a word. Its width is the node's.
    Word(u64),
    /// Any other constant, by its index in [`Match::wide`].
    Wide(usize),
    /// This operand of an instruction.
    Place(Inst, u32),
}

pub(super) struct Match<'r> {
    pub rule: &'r Rule,
    pub lanes: Lanes,
    /// By node.
    met: &'r mut [Met],
    wide: Vec<Bits>,
    /// Zero while unknown.
    widths: &'r mut [u32],
    /// Bit n: whether the nth commutative instruction met has its operands exchanged.
    swaps: u32,
    choices: u32,
}

/// Room for one match at a time.
#[derive(Default)]
pub(super) struct Scratch {
    met: Vec<Met>,
    widths: Vec<u32>,
}

impl Bindings<Concrete> for Match<'_> {
    #[inline]
    fn constant(&self, node: NodeId) -> Option<Bits> {
        match *self.met.get(node)? {
            Met::Word(word) => Some(Bits::new(self.widths[self.rule[node].width], word)),
            Met::Wide(index) => Some(self.wide[index].clone()),
            _ => None,
        }
    }

    #[inline]
    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.widths[width])
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

impl<'r> Match<'r> {
    /// Calls `apply` on each way that the rule matches `root`, until one gives `Some`.
    pub fn each(
        rule: &'r Rule,
        scratch: &'r mut Scratch,
        e: &mut Editor<'_>,
        root: Inst,
        apply: impl Fn(&Match<'r>, &mut Editor<'_>) -> Option<()>,
    ) -> Option<()> {
        let Scratch { met, widths } = scratch;
        met.clear();
        met.resize(rule.root + 1, Met::Nothing);
        widths.clear();
        widths.resize(rule.widths.len(), 0);
        let lanes = Lanes::of_root(rule, e, &e[root]);
        let mut state = Match { rule, lanes, met, wide: Vec::new(), widths, swaps: 0, choices: 0 };
        loop {
            let (function, read) = e.function_and_reads();
            if state.inst(function, read, rule.root, root).is_some()
                && state.settle(e).is_some()
                && apply(&state, e).is_some()
            {
                return Some(());
            }
            let last_unswapped =
                (0..state.choices).rev().find(|choice| state.swaps >> choice & 1 == 0)?;
            state.swaps = state.swaps & ((1 << last_unswapped) - 1) | 1 << last_unswapped;
            state.choices = 0;
            state.met.fill(Met::Nothing);
            state.widths.fill(0);
        }
    }

    #[inline]
    pub fn value(&self, node: NodeId) -> Option<Bits> {
        match self.rule[node].kind {
            NodeKind::Constant => self.constant(node),
            _ => self.rule.evaluate(&Concrete, self, node),
        }
    }

    #[inline]
    pub fn width_of(&self, width: WidthId) -> Option<u32> {
        self.rule.width(&Concrete, self, width)
    }

    /// The register that a node of the pattern, or a result of one, stands for.
    #[inline]
    pub fn reg(&self, function: &Function, node: NodeId) -> Option<Reg> {
        let (node, index) = self.rule.result_of(node);
        match *self.met.get(node)? {
            Met::Reg(reg) => Some(reg),
            Met::Inst(inst) => Some(function[inst].defs[index]),
            _ => None,
        }
    }

    /// The block, slot or symbol that a node of the pattern stands for.
    pub fn place<'f>(&self, function: &'f Function, node: NodeId) -> Option<&'f Operand> {
        let Met::Place(inst, index) = *self.met.get(node)? else { return None };
        Some(&function[inst].operands[index as usize])
    }

    /// The load or store that the pattern met.
    pub fn access(&self, function: &Function) -> Option<Inst> {
        self.met.iter().find_map(|met| match *met {
            Met::Inst(inst) if function[inst].access.is_some() => Some(inst),
            _ => None,
        })
    }

    #[inline]
    fn bind_width(&mut self, width: WidthId, bits: u32) -> Option<()> {
        let earlier = std::mem::replace(&mut self.widths[width], bits);
        let fits = match self.rule.widths[width].source {
            WidthSource::Fixed(fixed) => fixed == bits,
            _ => earlier == 0 || earlier == bits,
        };
        fits.then_some(())
    }

    /// `read` gets each instruction that is looked at.
    fn inst(
        &mut self,
        function: &Function,
        read: &mut Vec<Inst>,
        node: NodeId,
        inst: Inst,
    ) -> Option<()> {
        if let Met::Inst(earlier) = std::mem::replace(&mut self.met[node], Met::Inst(inst)) {
            return (earlier == inst).then_some(());
        }
        let pattern: &InstNode = self.rule[node].kind.as_inst()?;
        let data = &function[inst];
        let (defs, operands) = (&data.defs[..], &data.operands[..]);
        let same_shape =
            operands.len() == pattern.operands.len() && defs.len() == pattern.results.len();
        if !same_shape || !data.flags.contains(pattern.flags) {
            return None;
        }
        let (opcode, lane) = data.opcode.unpacked();
        match pattern.lane {
            None => (lane.is_none() && self.lanes.fit(function, data)).then_some(())?,
            Some(width) => {
                (opcode == pattern.opcode || !matches!(opcode, Opcode::Vector(_))).then_some(())?;
                self.bind_width(width, lane.or_else(|| Some(Packed::of(function, data)?.lane))?)?
            }
        }
        for (&reg, &width) in defs.iter().zip(&pattern.results) {
            self.bind_width(width, self.lanes.width(function, reg))?;
        }
        let commutes = match opcode {
            Opcode::Op(op) => op.commuted().is_some(),
            Opcode::Target(instr) => instr.commutative,
            _ => false,
        };
        let swapped = commutes && self.swaps >> self.choices & 1 == 1;
        self.choices += u32::from(commutes);
        if let (Some(node), Opcode::Op(Op::ICmp(predicate))) = (pattern.predicate, opcode) {
            let predicate = if swapped { predicate.swapped() } else { predicate };
            self.constant_operand(node, &Bits::new(8, predicate as u64))?;
        }
        if let Some((node, access)) = pattern.bits.zip(data.access) {
            self.constant_operand(node, &Bits::new(32, u64::from(access.bytes) * 8))?;
        }
        for (index, &node) in pattern.operands.iter().enumerate() {
            let index = if swapped && index < 2 { 1 - index } else { index };
            match &operands[index] {
                &Operand::Reg(reg) => self.register(function, read, node, reg)?,
                Operand::Imm(bits) => self.constant_operand(node, bits)?,
                Operand::Mask(mask) => self.constant_operand(node, &Packed::mask_bits(mask))?,
                place if self.place(function, node).is_some_and(|met| met != place) => return None,
                _ => self.met[node] = Met::Place(inst, index as u32),
            }
        }
        Some(())
    }

    #[inline]
    fn register(
        &mut self,
        function: &Function,
        read: &mut Vec<Inst>,
        node: NodeId,
        reg: Reg,
    ) -> Option<()> {
        let (inst, index) = self.rule.result_of(node);
        let wanted = match &self.rule[inst].kind {
            NodeKind::Value => {
                self.bind_width(self.rule[node].width, self.lanes.width(function, reg))?;
                if let Met::Reg(earlier) = self.met[node] {
                    return function.are_equal(earlier, reg).then_some(());
                }
                self.met[node] = Met::Reg(reg);
                return Some(());
            }
            NodeKind::Inst(wanted) => wanted.opcode,
            // Each has become zero before any rule runs.
            NodeKind::Undef | NodeKind::Poison => return None,
            _ if self.lanes == Lanes::Scalar => {
                return self.constant_operand(node, function.constant(reg)?);
            }
            _ => return self.constant_operand(node, &self.lanes.unsplat(function.constant(reg)?)?),
        };
        let def = function.def(reg);
        if key(function[def].opcode) != key(wanted) {
            return None;
        }
        read.push(def);
        (function[def].defs.get(index) == Some(&reg)).then_some(())?;
        self.inst(function, read, inst, def)
    }

    fn constant_operand(&mut self, node: NodeId, bits: &Bits) -> Option<()> {
        self.bind_width(self.rule[node].width, bits.width())?;
        if let NodeKind::Number(number) = &self.rule[node].kind {
            return (number.resize_signed(bits.width()) == *bits).then_some(());
        }
        if let NodeKind::Splat(lane) = self.rule[node].kind {
            self.constant_operand(lane, &bits.resize(self.width_of(self.rule[lane].width)?))?;
        }
        if self.met[node] != Met::Nothing {
            return (self.constant(node)? == *bits).then_some(());
        }
        self.met[node] = bits.to_u64().map_or(Met::Wide(self.wide.len()), Met::Word);
        if let Met::Wide(_) = self.met[node] {
            self.wide.push(bits.clone());
        }
        Some(())
    }

    /// Checks what needs the whole match: computed widths and constants, then the guards.
    fn settle(&mut self, e: &mut Editor<'_>) -> Option<()> {
        let mut has_computed = false;
        for (width, class) in self.rule.widths.iter().enumerate() {
            match class.source {
                WidthSource::Boolean => {
                    self.widths[width] = if e.stage >= Stage::Legalized { BOOLEAN } else { 1 }
                }
                WidthSource::Pointer => self.bind_width(width, e.pointer_type().width())?,
                source => has_computed |= matches!(source, WidthSource::Computed(_)),
            }
        }
        for (width, class) in self.rule.widths.iter().enumerate().take_while(|_| has_computed) {
            if matches!(class.source, WidthSource::Computed(_))
                && ![0, self.width_of(width)?].contains(&self.widths[width])
            {
                return None;
            }
        }
        for (node, met) in self.met.iter().enumerate() {
            if matches!(met, Met::Word(_) | Met::Wide(_))
                && !matches!(self.rule[node].kind, NodeKind::Constant)
                && self.value(node)? != self.constant(node)?
            {
                return None;
            }
        }
        self.rule.guards.iter().try_for_each(|guard| self.holds(e, guard)?.then_some(()))
    }

    /// The analysis is of whole registers, so nothing is known of a lane.
    fn known_bits(&self, e: &mut Editor<'_>, node: NodeId) -> Option<Known<Bits>> {
        let reg = self.reg(e, node)?;
        Some(match e.ty(reg).is_vector() {
            false => e.known_bits(reg),
            true => Known::nothing(&Concrete, self.lanes.width(e, reg)),
        })
    }

    fn sign_bits(&self, e: &mut Editor<'_>, node: NodeId) -> Option<u32> {
        let reg = self.reg(e, node)?;
        Some(if e.ty(reg).is_vector() { 1 } else { e.sign_bits(reg) })
    }

    fn holds(&self, e: &mut Editor<'_>, guard: &Guard) -> Option<bool> {
        let reg = |e: &Editor<'_>, node: NodeId| self.reg(e, node);
        Some(match *guard {
            Guard::Holds(condition) => !self.value(condition)?.is_zero(),
            Guard::Zeros(node, mask) => {
                let mask = self.value(mask)?;
                mask.is_zero() || (&mask & &!&self.known_bits(e, node)?.zeros).is_zero()
            }
            Guard::Ones(node, mask) => {
                (&self.value(mask)? & &!&self.known_bits(e, node)?.ones).is_zero()
            }
            Guard::SignBits(node, count) => {
                self.value(count)?.saturating_u32() <= self.sign_bits(e, node)?
            }
            Guard::Disjoint(a, b) => {
                (&self.known_bits(e, a)?.zeros | &self.known_bits(e, b)?.zeros).is_ones()
            }
            Guard::NotPoison(node) => facts::is_not_poison(e, reg(e, node)?),
            Guard::NotClass(node, classes) => {
                let excluded = facts::excluded_classes(e, reg(e, node)?);
                self.value(classes)?.saturating_u32() & !excluded == 0
            }
            // No instruction of ours keeps such a flag.
            Guard::Licence(_) => false,
            Guard::Aligned => {
                e[self.access(e)?].access.is_some_and(|access| access.align >= access.bytes)
            }
            Guard::Unused(node) => {
                let reg = reg(e, node)?;
                e.look(reg);
                e.uses(reg).is_empty()
            }
            Guard::OneUse(node) => {
                // A rule may remake a choice that only it sees, but not on every turn of a loop.
                let (reg, Met::Inst(root)) = (reg(e, node)?, self.met[self.rule.root]) else {
                    return None;
                };
                let chooses = e.ty(reg).lane().is_float()
                    || matches!(e[e.def(reg)].op(), Some(Op::Freeze | Op::AnyExt));
                e.has_one_use(reg) && (!chooses || e.block_of(e.def(reg)) == e.block_of(root))
            }
            Guard::Variable(node) => e.constant(reg(e, node)?).is_none(),
            Guard::Float(node) => e.ty(reg(e, node)?).lane().is_float(),
            Guard::Reach(node, reach) => {
                matches!(self.place(e, node)?, Operand::Symbol(symbol) if symbol.reach == reach)
            }
            // Only known once the replacement is built.
            Guard::Legal => true,
        })
    }
}
