//! Matches one rule's pattern and guards against an instruction.
//!
//! Each commutative instruction in a pattern is a choice of two operand orders. The choices are
//! the digits of a counter, so every combination is tried, guards included, with no recursion.

use super::lanes::Lanes;
use super::plan::{InstTest, OperandTest, Plan, Wanted};
use super::{Bindings, NodeId, NodeKind, Rule, WidthId, WidthSource};
use crate::editor::Editor;
use crate::legality::BOOLEAN;
use lockstep_ir::mir::{Function, Inst, InstData, Opcode, Operand, Packed, Reg, Stage};
use lockstep_ir::{Bits, Concrete, Op};
use lockstep_rules::MAX_RULE_WIDTH;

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
    pub plan: &'r Plan,
    pub rule: &'r Rule,
    pub lanes: Lanes,
    /// By node. The plan reads none before it has written it.
    met: &'r mut [Met],
    wide: &'r mut Vec<Bits>,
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
    wide: Vec<Bits>,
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
    #[inline]
    pub fn each(
        plan: &'r Plan,
        scratch: &'r mut Scratch,
        e: &mut Editor<'_>,
        root: Inst,
        apply: impl Fn(&Match<'r>, &mut Editor<'_>) -> Option<()>,
    ) -> Option<()> {
        let (Scratch { met, wide, widths }, rule) = (scratch, &plan.rule);
        if met.len() <= rule.root.max(plan.widths.len()) {
            met.resize(rule.root.max(plan.widths.len()) + 1, Met::Nothing);
            widths.resize(met.len(), 0);
        }
        let (met, widths) = (&mut met[..=rule.root], &mut widths[..plan.widths.len()]);
        met[rule.root] = Met::Inst(root);
        plan.unmet.iter().for_each(|&node| met[node] = Met::Nothing);
        let lanes = Lanes::of_root(rule, e, root);
        let mut state = Match { plan, rule, lanes, met, wide, widths, swaps: 0, choices: 0 };
        loop {
            state.widths.copy_from_slice(&plan.widths);
            if !state.wide.is_empty() {
                state.wide.clear();
            }
            let (function, read) = e.function_and_reads();
            if plan.insts.iter().all(|test| state.test(function, read, test).is_some())
                && state.settle(e).is_some()
                && apply(&state, e).is_some()
            {
                return Some(());
            }
            let last_unswapped =
                (0..state.choices).rev().find(|choice| state.swaps >> choice & 1 == 0)?;
            state.swaps = state.swaps & ((1 << last_unswapped) - 1) | 1 << last_unswapped;
            state.choices = 0;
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
        match self.widths[width] {
            0 => self.rule.width(&Concrete, self, width),
            bits => (bits <= MAX_RULE_WIDTH).then_some(bits),
        }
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

    /// The instruction that a node of the pattern stands for.
    #[inline]
    pub fn inst(&self, node: NodeId) -> Option<Inst> {
        if let Met::Inst(inst) = self.met[node] { Some(inst) } else { None }
    }

    /// The load or store that the pattern met.
    #[inline]
    pub fn access(&self) -> Option<Inst> {
        self.inst(self.plan.access?)
    }

    #[inline]
    fn bind_width(&mut self, width: WidthId, bits: u32) -> Option<()> {
        let earlier = std::mem::replace(&mut self.widths[width], bits);
        (earlier == 0 || earlier == bits).then_some(())
    }

    /// `read` gets each instruction that is looked at.
    #[inline]
    fn test(&mut self, function: &Function, read: &mut Vec<Inst>, test: &InstTest) -> Option<()> {
        let (inst, pattern) = (self.inst(test.node)?, &test.pattern);
        let data = &function[inst];
        let (defs, operands) = (&data.defs[..], &data.operands[..]);
        let same_shape =
            operands.len() == test.operands.len() && defs.len() == pattern.results.len();
        if !same_shape || !data.flags.contains(pattern.flags) {
            return None;
        }
        match pattern.lane {
            None => (!data.opcode.has_lanes() && self.lanes.fit(function, inst)).then_some(())?,
            Some(width) => self.bind_lane(function, data, pattern.opcode, width)?,
        }
        for (&reg, &width) in defs.iter().zip(&pattern.results) {
            self.bind_width(width, self.lanes.width(function, reg))?;
        }
        let swapped = test.commutes && self.swaps >> self.choices & 1 == 1;
        self.choices += u32::from(test.commutes);
        if let Some(test) = &test.predicate {
            let Opcode::Op(Op::ICmp(predicate)) = data.opcode.unpacked().0 else { return None };
            self.word(test, 8, if swapped { predicate.swapped() } else { predicate } as u64)?;
        }
        if let Some(test) = &test.bits {
            self.word(test, 32, u64::from(data.access?.bytes) * 8)?;
        }
        for (index, test) in test.operands.iter().enumerate() {
            let index = if swapped && index < 2 { 1 - index } else { index };
            match &operands[index] {
                &Operand::Reg(reg) => self.register(function, read, test, reg)?,
                Operand::Imm(bits) => self.bits(test, bits)?,
                Operand::Mask(mask) => self.bits(test, &Packed::mask_bits(mask))?,
                place if test.is_repeat => {
                    (self.place(function, test.node)? == place).then_some(())?
                }
                _ => self.met[test.node] = Met::Place(inst, index as u32),
            }
        }
        Some(())
    }

    #[cold]
    fn bind_lane(
        &mut self,
        function: &Function,
        data: &InstData,
        wanted: Opcode,
        width: WidthId,
    ) -> Option<()> {
        let (opcode, lane) = data.opcode.unpacked();
        (opcode == wanted || !matches!(opcode, Opcode::Vector(_))).then_some(())?;
        self.bind_width(width, lane.or_else(|| Some(Packed::of(function, data)?.lane))?)
    }

    #[inline]
    fn register(
        &mut self,
        function: &Function,
        read: &mut Vec<Inst>,
        test: &OperandTest,
        reg: Reg,
    ) -> Option<()> {
        match test.wanted {
            Wanted::Value => {
                self.bind_width(test.width, self.lanes.width(function, reg))?;
                if test.is_repeat {
                    let Met::Reg(earlier) = self.met[test.node] else { return None };
                    return function.are_equal(earlier, reg).then_some(());
                }
                self.met[test.node] = Met::Reg(reg);
                Some(())
            }
            Wanted::Result { index, key: wanted } => {
                (function.def_key(reg) == wanted).then_some(())?;
                let def = function.def(reg);
                read.push(def);
                let earlier = std::mem::replace(&mut self.met[test.node], Met::Inst(def));
                let is_it = function[def].defs.get(index) == Some(&reg);
                (is_it && (!test.is_repeat || earlier == Met::Inst(def))).then_some(())
            }
            _ if matches!(self.lanes, Lanes::Vector(_)) => {
                self.bits(test, &self.lanes.unsplat(function.constant(reg)?)?)
            }
            _ => self.bits(test, function.constant(reg)?),
        }
    }

    #[inline]
    fn bits(&mut self, test: &OperandTest, bits: &Bits) -> Option<()> {
        match (bits.to_u64(), test.wanted) {
            (Some(word), Wanted::Number | Wanted::Constant) => self.word(test, bits.width(), word),
            _ => self.wide_bits(test, bits),
        }
    }

    #[inline(always)]
    fn word(&mut self, test: &OperandTest, width: u32, word: u64) -> Option<()> {
        self.bind_width(test.width, width)?;
        match test.wanted {
            Wanted::Number => self.is_number(test.node, &Bits::new(width, word)),
            _ if test.is_repeat => (self.met[test.node] == Met::Word(word)).then_some(()),
            _ => {
                self.met[test.node] = Met::Word(word);
                Some(())
            }
        }
    }

    fn is_number(&self, node: NodeId, bits: &Bits) -> Option<()> {
        let NodeKind::Number(number) = &self.rule[node].kind else { return None };
        (number.resize_signed(bits.width()) == *bits).then_some(())
    }

    #[cold]
    fn wide_bits(&mut self, test: &OperandTest, bits: &Bits) -> Option<()> {
        self.bind_width(test.width, bits.width())?;
        match test.wanted {
            Wanted::Number => return self.is_number(test.node, bits),
            Wanted::Constant => {}
            Wanted::Splat { lane: node, is_repeat } => {
                let is_number = matches!(self.rule[node].kind, NodeKind::Number(_));
                let wanted = if is_number { Wanted::Number } else { Wanted::Constant };
                let lane = OperandTest { node, width: self.rule[node].width, is_repeat, wanted };
                self.bits(&lane, &bits.resize(self.width_of(lane.width)?))?;
            }
            _ => return None,
        }
        if test.is_repeat {
            return (self.constant(test.node)? == *bits).then_some(());
        }
        self.met[test.node] = bits.to_u64().map_or(Met::Wide(self.wide.len()), Met::Word);
        self.wide.push(bits.clone());
        Some(())
    }

    /// Checks what needs the whole match: computed widths and constants, then the guards.
    #[inline]
    fn settle(&mut self, e: &mut Editor<'_>) -> Option<()> {
        for &width in &self.plan.derived_widths {
            match self.rule.widths[width].source {
                WidthSource::Boolean => {
                    self.widths[width] = if e.stage >= Stage::Legalized { BOOLEAN } else { 1 }
                }
                WidthSource::Pointer => self.bind_width(width, e.pointer_type().width())?,
                _ => self.bind_width(width, self.rule.width(&Concrete, self, width)?)?,
            }
        }
        for &node in &self.plan.computed {
            (self.value(node)? == self.constant(node)?).then_some(())?;
        }
        self.rule.guards.iter().try_for_each(|guard| self.holds(e, guard)?.then_some(()))
    }
}
