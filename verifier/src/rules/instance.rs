//! Executes a rule's pattern and replacement on terms, at one choice of widths.
//!
//! This mirrors the matcher: what would keep the rule from firing, such as an immediate that cannot
//! be encoded, becomes a condition. Instructions get their meaning from [`execute`].

use super::typing::{Typing, accesses_memory, instructions, is_well_typed};
use crate::symbolic::{Executor, Memory, Supply, Touch};
use crate::term::{Term, Terms};
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Rule, WidthId, adapt_resize,
};
use lockstep_ir::mir::{
    Access, Block, Function, InstData, Instr, Opcode, Operand, OperandKind, Stage, Type, execute,
    with_cpu,
};
use lockstep_ir::semantics::{Val, compare};
use lockstep_ir::{Bits, Domain, Op, Predicate, Shape};
use std::cell::RefCell;

/// Enough for any alignment that can make a difference to one access.
const ALIGNMENT_BITS: u32 = 8;

/// What the pattern, or the replacement, does besides giving values.
#[derive(Default)]
pub(super) struct Effects {
    pub undefined: Vec<Term>,
    pub touches: Vec<Touch>,
    /// For each of them that writes, whether the value is poison.
    pub stored_poison: Vec<Term>,
    /// A block's number is that of its node.
    pub edges: Vec<(Term, Block)>,
}

pub(super) struct Instance<'a> {
    pub rule: &'a Rule,
    pub terms: &'a Terms,
    typing: &'a Typing,
    supply: &'a Supply,
    /// Holds the registers that tell [`execute`] their widths.
    function: Function,
    /// The results of each node that has been executed.
    pub results: Vec<Option<Vec<Val<Term>>>>,
    /// What the constants must meet for the rule to fire.
    pub conditions: Vec<Term>,
    pub old: Effects,
    pub new: Effects,
    /// Each arbitrary choice, with the instruction that makes it.
    pub choices: Vec<(NodeId, Term)>,
    /// What the last matched access finds, and so what a built one does.
    pub memory: Option<Memory>,
    /// For a user's rule on code that has poison, which of those bytes are: all but the zeros here.
    /// This backend keeps none in memory, but LLVM does.
    pub poison: Option<Memory>,
    /// The address bits that the last matched access promises to be zero.
    pub alignment: Term,
}

impl Bindings<Terms> for Instance<'_> {
    fn constant(&self, node: NodeId) -> Option<Term> {
        Some(self.results[node].as_ref()?[0].bits)
    }

    fn width(&self, width: WidthId) -> Option<u32> {
        Some(self.typing.widths[width])
    }

    fn known(&self, value: &Term) -> Option<Bits> {
        self.terms.value(*value)
    }
}

impl<'a> Instance<'a> {
    /// `given` has terms for some constants; the rest are unknown. `None` if the rule cannot fire.
    pub fn build(
        rule: &'a Rule,
        typing: &'a Typing,
        given: &[(NodeId, Term)],
        terms: &'a Terms,
        supply: &'a Supply,
    ) -> Option<Instance<'a>> {
        let stage = if rule.phase.is_plain() { Stage::Plain } else { Stage::Generic };
        let mut this = Instance {
            rule,
            terms,
            typing,
            supply,
            function: Function::new("".into(), typing.target.isa(), stage),
            results: vec![None; rule.nodes.len()],
            conditions: Vec::new(),
            old: Effects::default(),
            new: Effects::default(),
            choices: Vec::new(),
            memory: None,
            poison: None,
            alignment: terms.number(ALIGNMENT_BITS, 0),
        };
        for &(node, term) in given {
            this.results[node] = Some(vec![Val::defined(terms, term)]);
        }
        for node in (0..rule.root).filter(|&node| matches!(rule[node].kind, NodeKind::Constant)) {
            this.run(node)?;
        }
        for guard in &rule.guards {
            if let Guard::Holds(node) = *guard {
                let condition = this.value(node)?.bits;
                this.demand(terms.is_nonzero(&condition))?;
            }
        }
        is_well_typed(rule, typing.target, |width| this.bits_of(width)).then_some(())?;
        this.run(rule.root)?;
        rule.results.iter().try_for_each(|&node| this.run(node).map(drop))?;
        Some(this)
    }

    pub fn bits_of(&self, width: WidthId) -> Option<u32> {
        self.rule.width(self.terms, self, width)
    }

    pub fn value(&mut self, node: NodeId) -> Option<Val<Term>> {
        self.run(node)?.into_iter().next()
    }

    fn demand(&mut self, condition: Term) -> Option<()> {
        self.conditions.push(condition);
        (condition != Term::FALSE).then_some(())
    }

    fn demand_below(&mut self, term: Term, limit: usize) -> Option<()> {
        let terms = self.terms;
        self.demand(terms.less(term, terms.number(terms.width(term), limit as u64)))
    }

    fn run(&mut self, node: NodeId) -> Option<Vec<Val<Term>>> {
        if let Some(known) = &self.results[node] {
            return Some(known.clone());
        }
        let (rule, terms) = (self.rule, self.terms);
        let unknown = || Some(self.supply.value(terms, self.bits_of(rule[node].width)?));
        let results = match &rule[node].kind {
            NodeKind::Value if !rule.phase.is_plain() => {
                vec![Val { bits: unknown()?, poison: self.supply.value(terms, 1) }]
            }
            NodeKind::Value | NodeKind::Constant | NodeKind::Place => {
                vec![Val::defined(terms, unknown()?)]
            }
            NodeKind::Inst(inst) => self.instruction(node, inst)?,
            NodeKind::Result(inst, index) => vec![self.run(*inst)?.swap_remove(*index)],
            _ => vec![Val::defined(terms, rule.evaluate(terms, self, node)?)],
        };
        self.results[node] = Some(results.clone());
        Some(results)
    }

    fn instruction(&mut self, node: NodeId, inst: &InstNode) -> Option<Vec<Val<Term>>> {
        let terms = self.terms;
        let operands: Option<Vec<_>> = inst.operands.iter().map(|&it| self.value(it)).collect();
        let operands = operands?;
        let mut data = self.data(inst, &operands)?;
        match (inst.opcode, data.op().map(Op::shape)) {
            (Opcode::Op(op), Some(Shape::Extend | Shape::Truncate)) => {
                let (from, to) = (terms.width(operands[0].bits), self.function.width(data.defs[0]));
                let Some(adapted) = adapt_resize(op, from, to) else { return Some(operands) };
                (data.opcode, data.flags) = (adapted.into(), data.flags & adapted.allowed_flags());
            }
            (_, Some(Shape::InRegister)) => {
                let count = operands[1].bits;
                self.demand(terms.is_nonzero(&count))?;
                self.demand_below(count, terms.width(count) as usize)?;
            }
            (Opcode::Target(instr), _) => self.demand_encodable(instr, &data, &operands)?,
            _ => {}
        }
        if accesses_memory(inst) {
            data.access = Some(self.access(node, inst)?);
        }
        let mut results = self.execute(node, &data, &operands)?;
        if let Some(predicate) = inst.predicate {
            let outcome = self.compare(predicate, operands[0].bits, operands[1].bits)?;
            results[0].bits = terms.resize(outcome, terms.width(results[0].bits));
        }
        Some(results)
    }

    fn data(&mut self, inst: &InstNode, values: &[Val<Term>]) -> Option<InstData> {
        let mut data = InstData { flags: inst.flags, ..InstData::new(inst.opcode, &[], []) };
        for &width in &inst.results {
            let ty = Type::Scalar(self.bits_of(width)?);
            data.defs.push(self.function.new_reg(ty));
        }
        for (&node, value) in inst.operands.iter().zip(values) {
            data.operands.push(match self.rule[node].kind {
                NodeKind::Place => Block::from_u32(node as u32).into(),
                _ => {
                    Operand::Reg(self.function.new_reg(Type::Scalar(self.terms.width(value.bits))))
                }
            });
        }
        Some(data)
    }

    fn compare(&mut self, predicate: NodeId, a: Term, b: Term) -> Option<Term> {
        let (terms, predicate) = (self.terms, self.value(predicate)?.bits);
        self.demand_below(predicate, Predicate::ALL.len())?;
        Some(Predicate::ALL.into_iter().fold(Term::FALSE, |rest, each| {
            match terms.equal(predicate, terms.number(8, each as u64)) {
                Term::FALSE => rest,
                chosen => terms.ite(chosen, compare(terms, each, &a, &b), rest),
            }
        }))
    }

    fn demand_encodable(&mut self, row: &Instr, data: &InstData, all: &[Val<Term>]) -> Option<()> {
        let (terms, size) = (self.terms, row.size(&self.function, data));
        let mut seen = Vec::new();
        for (index, (kind, value)) in row.operands.iter().zip(all).enumerate() {
            let is_immediate = matches!(kind, OperandKind::Imm(..) | OperandKind::Named(_));
            seen.push(if is_immediate {
                value.bits
            } else {
                terms.number(terms.width(value.bits), 0)
            });
            match kind {
                OperandKind::Named(names) => self.demand_below(value.bits, names.len())?,
                OperandKind::Imm(_, test) => {
                    self.demand(with_cpu(terms, size, &seen, |cpu| test(cpu, cpu.operand(index))))?
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Its alignment is unknown, so [`Instance::execute`] applies that.
    fn access(&mut self, node: NodeId, inst: &InstNode) -> Option<Access> {
        let (rule, terms, is_matched) = (self.rule, self.terms, node <= self.rule.root);
        if is_matched {
            // Anything may be stored between two matched accesses.
            let big_endian = self.typing.target.layout().big_endian;
            self.memory = Some(Memory::new(self.supply.memory(terms), big_endian));
            self.poison = (!rule.builtin && !rule.phase.is_plain())
                .then(|| Memory::new(self.supply.memory(terms), big_endian));
            let exponent = terms.resize(self.supply.value(terms, 3), ALIGNMENT_BITS);
            let ones = terms.constant(Bits::ones(ALIGNMENT_BITS));
            self.alignment = terms.not(terms.shl(&ones, &exponent));
        }
        let Some(bits) = inst.bits else {
            return Some(Access { bytes: 1, align: 1, volatile: false });
        };
        let bits = terms.value(self.value(bits)?.bits)?.saturating_u32();
        let accessed = inst.results.first().unwrap_or(&rule[inst.operands[0]].width);
        let (bytes, most) = (bits.div_ceil(8), self.bits_of(*accessed)?.div_ceil(8));
        let fits = (1..=most).contains(&bytes) && (bits % 8 == 0 || !is_matched);
        fits.then_some(Access { bytes, align: 1, volatile: false })
    }

    fn execute(
        &mut self,
        node: NodeId,
        data: &InstData,
        all: &[Val<Term>],
    ) -> Option<Vec<Val<Term>>> {
        let (terms, choices) = (self.terms, RefCell::new(&mut self.choices));
        let choose = |width| {
            let choice = self.supply.value(terms, width);
            choices.borrow_mut().push((node, choice));
            choice
        };
        let machine = Executor { memory: self.memory.as_ref(), ..Executor::pure(terms, &choose) };
        let mut done = execute(&machine, &self.function, data, all)?;
        let touches = machine.touches.into_inner();
        let effects = if node <= self.rule.root { &mut self.old } else { &mut self.new };
        effects.undefined.push(done.undefined);
        effects.undefined.extend(touches.iter().map(|touch| touch.is_misaligned(terms)));
        if let Some(first) = touches.first() {
            let low = terms.resize(first.address, ALIGNMENT_BITS);
            effects.undefined.push(terms.is_nonzero(&terms.and(low, self.alignment)));
        }
        for touch in &touches {
            if touch.writes {
                effects.stored_poison.push(all[0].poison);
            } else if let (Some(poison), [result]) = (&self.poison, &mut done.results[..]) {
                let bytes = poison.load(terms, touch.address, touch.bytes);
                result.poison = terms.or(result.poison, terms.is_nonzero(&bytes));
            }
        }
        effects.edges.extend(done.edges);
        effects.touches.extend(touches);
        Some(done.results.into_vec())
    }

    /// The constants that are still unknown, with their terms.
    pub fn unknown_constants(&self) -> Vec<(NodeId, Term)> {
        let symbolic = |&node: &NodeId| matches!(self.rule[node].kind, NodeKind::Constant);
        let all = (0..self.rule.root).filter(symbolic);
        let all = all.filter_map(|node| Some((node, self.constant(node)?)));
        all.filter(|&(_, term)| self.terms.value(term).is_none()).collect()
    }
}

/// How many operands of the pattern's instructions are this result of `inst`, or this value.
pub(super) fn uses_in_pattern(rule: &Rule, value: NodeId) -> usize {
    let matched = instructions(rule).filter(|&(node, _)| node <= rule.root);
    let operands = matched.flat_map(|(_, inst)| &inst.operands);
    operands.filter(|&&operand| origin(rule, operand) == origin(rule, value)).count()
}

/// The node that gives a value, and which of its results that is.
pub(super) fn origin(rule: &Rule, node: NodeId) -> (NodeId, usize) {
    if let NodeKind::Result(inst, index) = rule[node].kind { (inst, index) } else { (node, 0) }
}
