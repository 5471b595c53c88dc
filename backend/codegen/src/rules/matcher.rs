//! Matches one rule's pattern and guards against an instruction.
//!
//! Each commutative instruction in a pattern is a choice of two operand orders. The choices are
//! the digits of a counter, so every combination is tried, guards included, with no recursion.

use super::{Bindings, Guard, InstNode, NodeId, NodeKind, Rule, WidthId, WidthSource};
use crate::editor::Editor;
use lockstep_ir::mir::{Inst, Opcode, Operand, Reg, Stage};
use lockstep_ir::{Bits, Concrete, Op};
use smallvec::{SmallVec, smallvec};

pub(super) struct Match<'r> {
    pub rule: &'r Rule,
    /// What each node of the pattern met. A constant is held as an immediate.
    operands: SmallVec<[Option<Operand>; 12]>,
    insts: SmallVec<[Option<Inst>; 12]>,
    /// Zero while unknown.
    widths: SmallVec<[u32; 8]>,
    /// Bit n: whether the nth commutative instruction met has its operands exchanged.
    swaps: u32,
    choices: u32,
}

impl Bindings<Concrete> for Match<'_> {
    fn constant(&self, node: NodeId) -> Option<Bits> {
        self.operands.get(node)?.as_ref()?.as_imm().cloned()
    }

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
        e: &mut Editor<'_>,
        root: Inst,
        apply: impl Fn(&Match<'r>, &mut Editor<'_>) -> Option<()>,
    ) -> Option<()> {
        let count = rule.root + 1;
        let widths = smallvec![0; rule.widths.len()];
        let mut state = Match {
            rule,
            operands: smallvec![None; count],
            insts: smallvec![None; count],
            widths,
            swaps: 0,
            choices: 0,
        };
        loop {
            if state.inst(e, rule.root, root).is_some()
                && state.settle(e).is_some()
                && apply(&state, e).is_some()
            {
                return Some(());
            }
            let last_unswapped =
                (0..state.choices).rev().find(|choice| state.swaps >> choice & 1 == 0)?;
            state.swaps = state.swaps & ((1 << last_unswapped) - 1) | 1 << last_unswapped;
            state.choices = 0;
            state.operands.fill(None);
            state.insts.fill(None);
            state.widths.fill(0);
        }
    }

    pub fn value(&self, node: NodeId) -> Option<Bits> {
        self.rule.evaluate(&Concrete, self, node)
    }

    pub fn width_of(&self, width: WidthId) -> Option<u32> {
        self.rule.width(&Concrete, self, width)
    }

    /// What a node of the pattern, or a result of one, stands for.
    pub fn operand(&self, e: &Editor<'_>, node: NodeId) -> Option<Operand> {
        match self.rule[node].kind {
            NodeKind::Inst(_) => Some(e[(*self.insts.get(node)?)?].defs[0].into()),
            NodeKind::Result(inst, index) => Some(e[(*self.insts.get(inst)?)?].defs[index].into()),
            _ => self.operands.get(node)?.clone(),
        }
    }

    /// The load or store that the pattern met.
    pub fn access(&self, e: &Editor<'_>) -> Option<Inst> {
        self.insts.iter().flatten().copied().find(|&inst| e[inst].access.is_some())
    }

    fn bind_width(&mut self, width: WidthId, bits: u32) -> Option<()> {
        let earlier = std::mem::replace(&mut self.widths[width], bits);
        let fits = match self.rule.widths[width].source {
            WidthSource::Fixed(fixed) => fixed == bits,
            _ => earlier == 0 || earlier == bits,
        };
        fits.then_some(())
    }

    fn inst(&mut self, e: &mut Editor<'_>, node: NodeId, inst: Inst) -> Option<()> {
        if let Some(earlier) = self.insts[node].replace(inst) {
            return (earlier == inst).then_some(());
        }
        let pattern: &InstNode = self.rule[node].kind.as_inst()?;
        let data = &e[inst];
        let same_shape = data.operands.len() == pattern.operands.len()
            && data.defs.len() == pattern.results.len();
        // Rules speak of scalars.
        if !same_shape || !data.flags.contains(pattern.flags) || e.has_vector(data) {
            return None;
        }
        for (&reg, &width) in data.defs.iter().zip(&pattern.results) {
            self.bind_width(width, e.width(reg))?;
        }
        let commutes = match data.opcode {
            Opcode::Op(op) => op.commuted().is_some(),
            Opcode::Target(instr) => instr.commutative,
            _ => false,
        };
        let swapped = commutes && self.swaps >> self.choices & 1 == 1;
        self.choices += u32::from(commutes);
        if let (Some(node), Some(Op::ICmp(predicate))) = (pattern.predicate, data.op()) {
            self.constant_operand(
                node,
                &Bits::new(8, if swapped { predicate.swapped() } else { predicate } as u64),
            )?;
        }
        if let Some((node, access)) = pattern.bits.zip(data.access) {
            self.constant_operand(node, &Bits::new(32, u64::from(access.bytes) * 8))?;
        }
        for (index, &node) in pattern.operands.iter().enumerate() {
            match &e[inst].operands[if swapped && index < 2 { 1 - index } else { index }] {
                &Operand::Reg(reg) => self.register(e, node, reg)?,
                Operand::Imm(bits) => self.constant_operand(node, bits)?,
                place => self.bind(node, place.clone())?,
            }
        }
        Some(())
    }

    fn register(&mut self, e: &mut Editor<'_>, node: NodeId, reg: Reg) -> Option<()> {
        let (inst, index) = match self.rule[node].kind {
            NodeKind::Value => {
                self.bind_width(self.rule[node].width, e.width(reg))?;
                return e
                    .same(self.operands[node].get_or_insert(reg.into()), &reg.into())
                    .then_some(());
            }
            NodeKind::Inst(_) => (node, 0),
            NodeKind::Result(inst, index) => (inst, index),
            _ => return self.constant_operand(node, e.constant(reg)?),
        };
        let (def, wanted) = (e.def(reg), self.rule[inst].kind.as_inst()?.opcode);
        let compares =
            matches!((e[def].op(), wanted), (Some(Op::ICmp(_)), Opcode::Op(Op::ICmp(_))));
        if !(compares || e[def].opcode == wanted) || e.look(reg).defs.get(index) != Some(&reg) {
            return None;
        }
        self.inst(e, inst, def)
    }

    fn constant_operand(&mut self, node: NodeId, bits: &Bits) -> Option<()> {
        self.bind_width(self.rule[node].width, bits.width())?;
        match &self.rule[node].kind {
            NodeKind::Number(number) => (number.resize_signed(bits.width()) == *bits).then_some(()),
            _ => self.bind(node, bits.clone().into()),
        }
    }

    fn bind(&mut self, node: NodeId, operand: Operand) -> Option<()> {
        match &self.operands[node] {
            Some(earlier) if *earlier != operand => return None,
            _ => self.operands[node] = Some(operand),
        }
        Some(())
    }

    /// Checks what needs the whole match: computed widths and constants, then the guards.
    fn settle(&mut self, e: &mut Editor<'_>) -> Option<()> {
        for (width, class) in self.rule.widths.iter().enumerate() {
            match class.source {
                WidthSource::Boolean => {
                    self.widths[width] = if e.stage >= Stage::Legalized { 32 } else { 1 }
                }
                WidthSource::Pointer => self.bind_width(width, e.pointer_type().width())?,
                _ => {}
            }
        }
        for (width, class) in self.rule.widths.iter().enumerate() {
            if matches!(class.source, WidthSource::Computed(_))
                && ![0, self.width_of(width)?].contains(&self.widths[width])
            {
                return None;
            }
        }
        for (node, operand) in self.operands.iter().enumerate() {
            if let Some(Operand::Imm(met)) = operand
                && !matches!(self.rule[node].kind, NodeKind::Constant)
                && self.value(node)? != *met
            {
                return None;
            }
        }
        self.rule.guards.iter().try_for_each(|guard| self.holds(e, guard)?.then_some(()))
    }

    fn holds(&self, e: &mut Editor<'_>, guard: &Guard) -> Option<bool> {
        let reg = |e: &Editor<'_>, node: NodeId| self.operand(e, node)?.as_reg();
        Some(match *guard {
            Guard::Holds(condition) => !self.value(condition)?.is_zero(),
            Guard::Zeros(_, mask) if self.value(mask)?.is_zero() => true,
            Guard::Zeros(node, mask) => {
                (&self.value(mask)? & &!&e.known_bits(reg(e, node)?).zeros).is_zero()
            }
            Guard::Ones(node, mask) => {
                (&self.value(mask)? & &!&e.known_bits(reg(e, node)?).ones).is_zero()
            }
            Guard::SignBits(node, count) => {
                self.value(count)?.saturating_u32() <= e.sign_bits(reg(e, node)?)
            }
            Guard::Disjoint(a, b) => {
                (&e.known_bits(reg(e, a)?).zeros | &e.known_bits(reg(e, b)?).zeros).is_ones()
            }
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
                let (reg, root) = (reg(e, node)?, self.insts[self.rule.root]?);
                let chooses = matches!(e[e.def(reg)].op(), Some(Op::Freeze | Op::AnyExt));
                e.has_one_use(reg) && (!chooses || e.block_of(e.def(reg)) == e.block_of(root))
            }
            Guard::Variable(node) => e.constant(reg(e, node)?).is_none(),
            Guard::Float(node) => e.ty(reg(e, node)?).is_float(),
            Guard::Reach(node, reach) => {
                matches!(self.operand(e, node)?, Operand::Symbol(symbol) if symbol.reach == reach)
            }
            // Only known once the replacement is built.
            Guard::Legal => true,
        })
    }
}
