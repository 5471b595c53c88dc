//! States a rule as a circuit, with the truth that it fails.
//!
//! It assumes no more than an instance at fixed widths does, and grants the pattern no more choices.

use super::circuit::{Circuit, Signal};
use super::operations::{Value, apply};
use super::words::{Size, Word, Words};
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Rule, WidthId, WidthSource,
};
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Bits, Concrete, Flags, Op, Predicate, Shape};

pub(super) struct Claim {
    pub circuit: Circuit,
    pub fails: Signal,
    /// Those of the widths that were asked for.
    pub masks: Vec<Signal>,
}

/// `None` if the pattern or the replacement has something that cannot be stated.
pub(super) fn state(rule: &Rule, pins: &[(NodeId, Bits)], widths: &[WidthId]) -> Option<Claim> {
    let circuit = Circuit::new();
    let mut statement = Statement {
        rule,
        pins,
        w: &Words::new(&circuit),
        sizes: vec![None; rule.widths.len()],
        values: vec![None; rule.nodes.len()],
        undefined: [Signal::FALSE; 2],
    };
    let masks = widths.iter().map(|&width| statement.size(width).mask).collect();
    let fails = statement.failure()?;
    Some(Claim { circuit, fails, masks })
}

struct Statement<'a> {
    rule: &'a Rule,
    pins: &'a [(NodeId, Bits)],
    w: &'a Words<'a>,
    sizes: Vec<Option<Size>>,
    values: Vec<Option<Vec<Value>>>,
    /// Whether the pattern has undefined behaviour, and whether the replacement has.
    undefined: [Signal; 2],
}

/// Gives the constants that are the same at all widths.
impl Bindings<Concrete> for Statement<'_> {
    fn constant(&self, node: NodeId) -> Option<Bits> {
        self.pins.iter().find(|(pinned, _)| *pinned == node).map(|(_, bits)| bits.clone())
    }

    fn width(&self, _: WidthId) -> Option<u32> {
        None
    }

    fn known(&self, value: &Bits) -> Option<Bits> {
        Some(value.clone())
    }
}

impl Statement<'_> {
    fn failure(&mut self) -> Option<Signal> {
        let (rule, c) = (self.rule, self.w.c);
        let results = self.results(rule.root)?;
        for guard in &rule.guards {
            self.guard(guard).inspect(|&holds| c.assume(holds));
        }
        let mut differs = Signal::FALSE;
        for (index, (old, &node)) in results.iter().zip(&rule.results).enumerate() {
            let new = self.value(node)?;
            let is_unused = |guard: &Guard| matches!(*guard, Guard::Unused(it) if rule.result_of(it) == (rule.root, index));
            if !rule.guards.iter().any(is_unused) {
                let bits = c.and(c.xor(old.word.bits, new.word.bits), self.settled_bits()?);
                differs = c.or(differs, c.and(!old.poison, c.or(new.poison, c.ever(bits))));
            }
        }
        Some(c.and(!self.undefined[0], c.or(self.undefined[1], differs)))
    }

    /// An `anyext` at the root may choose its high bits to suit, unless a guard speaks of them.
    fn settled_bits(&mut self) -> Option<Signal> {
        let (rule, root) = (self.rule, self.rule.root_inst());
        let is_known = rule.guards.iter().any(|guard| guard.subjects().contains(&rule.root));
        Some(match root.opcode == Op::AnyExt.into() && !is_known {
            true => self.value(root.operands[0])?.word.size.mask,
            false => Signal::TRUE,
        })
    }

    /// Any width that is not fixed may be anything.
    fn size(&mut self, width: WidthId) -> Size {
        let source = self.rule.widths[width].source;
        let fixed = if let WidthSource::Fixed(bits) = source { Some(bits) } else { None };
        *self.sizes[width].get_or_insert_with(|| self.w.size(fixed))
    }

    /// `None` for one that is not assumed.
    fn guard(&mut self, guard: &Guard) -> Option<Signal> {
        let (w, c) = (self.w, self.w.c);
        let (a, b) = match *guard {
            Guard::Holds(node) => return Some(w.is_nonzero(&self.value(node)?.word)),
            Guard::NotPoison(node) => return Some(!self.value(node)?.poison),
            Guard::Zeros(a, b)
            | Guard::Ones(a, b)
            | Guard::Disjoint(a, b)
            | Guard::SignBits(a, b) => (self.value(a)?, self.value(b)?),
            _ => return None,
        };
        let (bits, mask) = (a.word.bits, a.word.size.mask);
        let holds = match guard {
            Guard::Ones(..) => !c.ever(c.and(!bits, b.word.bits)),
            // All that is used of it is what it says when the count is the whole width.
            Guard::SignBits(..) => {
                let is_mixed = c.and(c.ever(bits), !w.same(bits, mask));
                !c.and(w.same(w.tally(&b.word), mask), is_mixed)
            }
            _ => !c.ever(c.and(bits, b.word.bits)),
        };
        Some(c.or(c.or(a.poison, b.poison), holds))
    }

    fn value(&mut self, node: NodeId) -> Option<Value> {
        self.results(node)?.into_iter().next()
    }

    fn values(&mut self, nodes: &[NodeId]) -> Option<Vec<Value>> {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    fn results(&mut self, node: NodeId) -> Option<Vec<Value>> {
        if let Some(known) = &self.values[node] {
            return Some(known.clone());
        }
        let (rule, w, size) = (self.rule, self.w, self.size(self.rule[node].width));
        let results = match &rule[node].kind {
            NodeKind::Value => {
                let poison = if rule.phase.is_plain() { Signal::FALSE } else { w.c.unknown() };
                vec![Value { word: w.any(size), poison }]
            }
            NodeKind::Poison => vec![Value { word: w.number(size, 0), poison: Signal::TRUE }],
            NodeKind::Inst(inst) => self.instruction(node, inst)?,
            &NodeKind::Result(inst, index) => vec![self.results(inst)?.swap_remove(index)],
            _ => vec![Value { word: self.constant_word(node, size)?, poison: Signal::FALSE }],
        };
        self.values[node] = Some(results.clone());
        Some(results)
    }

    fn known_index(&self, node: NodeId) -> Option<usize> {
        Some(self.rule.evaluate(&Concrete, self, node)?.saturating_u32() as usize)
    }

    fn constant_word(&mut self, node: NodeId, size: Size) -> Option<Word> {
        let (rule, w) = (self.rule, self.w);
        if let Some(bits) = rule.evaluate(&Concrete, self, node) {
            return Some(w.numeral(size, &bits.resize(bits.width() + 1)));
        }
        Some(match &rule[node].kind {
            NodeKind::Constant => w.any(size),
            NodeKind::Number(bits) => w.numeral(size, bits),
            &NodeKind::WidthOf(of) => w.width(size, self.size(of)),
            NodeKind::Pick(index, choices) => {
                self.value(choices[self.known_index(*index)?.min(choices.len() - 1)])?.word
            }
            NodeKind::Fold(op, operands) => {
                // Where an instruction would be ill-typed or poison, a constant still has bits.
                let is_resized = |&it: &NodeId| rule[it].width != rule[node].width;
                let is_odd = match op.shape() {
                    Shape::InRegister => true,
                    Shape::Shift => operands.iter().any(is_resized),
                    _ => false,
                };
                let operands = self.values(operands).filter(|_| !is_odd)?;
                apply(w, (*op, Flags::empty()), &operands, &[size])?.results.swap_remove(0).word
            }
            _ => return None,
        })
    }

    fn instruction(&mut self, node: NodeId, inst: &InstNode) -> Option<Vec<Value>> {
        let (w, c, is_built) = (self.w, self.w.c, node > self.rule.root);
        let op = match (inst.opcode, inst.predicate) {
            (Opcode::Constant, _) => Op::Copy,
            (_, Some(predicate)) => Op::ICmp(*Predicate::ALL.get(self.known_index(predicate)?)?),
            (Opcode::Op(op), _) => op,
            _ => return None,
        };
        let operands = self.values(&inst.operands)?;
        let sizes = Vec::from_iter(inst.results.iter().map(|&width| self.size(width)));
        let (from, to) = (operands[0].word.size, sizes[0]);
        c.assume(match op.shape() {
            Shape::Extend if !is_built => w.is_narrower(from, to),
            Shape::Truncate if is_built => !w.is_narrower(from, to),
            Shape::Truncate => w.is_narrower(to, from),
            Shape::Compare if inst.predicate.is_none() => c.ever(c.and(to.mask, !c.first())),
            Shape::InRegister => {
                let low = w.tally(&operands[1].word);
                c.and(c.ever(low), c.ever(c.and(to.mask, !low)))
            }
            _ => Signal::TRUE,
        });
        let outcome = apply(w, (op, inst.flags), &operands, &sizes)?;
        let undefined = &mut self.undefined[usize::from(is_built)];
        *undefined = c.or(*undefined, outcome.undefined);
        // On plain bits, what would give poison gives an arbitrary value.
        let is_stated = |it: &Value| !self.rule.phase.is_plain() || it.poison == Signal::FALSE;
        outcome.results.iter().all(is_stated).then_some(outcome.results)
    }
}
