//! Executes a rule's pattern and replacement on terms, at one choice of widths.
//!
//! This mirrors the matcher: what would keep the rule from firing, such as an immediate that cannot
//! be encoded, becomes a condition. Instructions get their meaning from [`execute`].

use super::typing::{Typing, accesses_memory, instructions, is_well_typed, opcode_at, widths_of};
use crate::prover::{
    Cell, Check, Executor, Exits, Mode, Name, Run, Side, Site, Strategy, Trace, Unknowns, Value,
    World, compare_runs,
};
use crate::solver::Solver;
use crate::term::{Term, Terms};
use lockstep_codegen::rules::{
    Bindings, Guard, InstNode, NodeId, NodeKind, Rule, WidthId, adapt_resize,
};
use lockstep_ir::mir::{
    Access, Block, Counts, Function, InstData, Instr, Machine, Opcode, Operand, OperandKind,
    Packed, Stage, Type, execute, with_cpu,
};
use lockstep_ir::semantics::{Val, compare};
use lockstep_ir::vector::{pack, unpack};
use lockstep_ir::{Bits, Domain, Predicate, Shape};
use std::cell::RefCell;

/// Enough for any alignment that can make a difference to one access.
const ALIGNMENT_BITS: u32 = 8;

/// A site, a cell and an exit each have the number of their node.
pub(super) struct Instance<'a> {
    pub rule: &'a Rule,
    pub world: &'a World<'a>,
    pub terms: &'a Terms,
    typing: &'a Typing,
    /// Holds the registers that tell [`execute`] their widths.
    function: Function,
    /// How many lanes each node has, if some instruction takes it for a scalar or a vector.
    lanes: Vec<u32>,
    /// The results of each node that has been executed.
    pub results: Vec<Option<Vec<Value>>>,
    /// The nodes that are executed again at each use. `results` has their first.
    is_undef: Vec<bool>,
    /// What the replacement's run gave for each of the rule's results.
    replacements: Vec<Option<Value>>,
    /// What the constants must meet for the rule to fire.
    pub conditions: Vec<Term>,
    /// The pattern's run, and what it takes for the replacement's to refine it.
    pub trace: Trace,
    pub checks: Vec<Check>,
    pub exits: [Exits; 2],
    /// What the pattern loads.
    pub loaded: Vec<Term>,
    /// The last matched access, whose memory a built one finds too, and the address bits that it
    /// promises to be zero.
    last_access: Option<(Site, Term)>,
}

/// The accesses of one instruction.
struct Accesses {
    /// The bits of the first address that must be zero, until that is seen.
    alignment: RefCell<Option<Term>>,
    /// Whether what it stores is poison, and stays so in memory.
    stores_poison: Term,
    loaded: RefCell<Vec<Value>>,
}

impl Executor<'_, &Accesses> {
    fn place(&self, address: Term, bytes: u32, align: u32) -> crate::prover::Access {
        let (run, terms) = (self.run, self.run.terms);
        if let Some(alignment) = self.machine.alignment.take() {
            let low = terms.resize(address, ALIGNMENT_BITS);
            run.undefined_if(terms.is_nonzero(&terms.and(low, alignment)));
        }
        run.access(address, bytes, align, Mode::Plain)
    }
}

impl Machine for Executor<'_, &Accesses> {
    fn load(&self, &address: &Term, bytes: u32, align: u32) -> Term {
        let value = self.run.load(self.place(address, bytes, align));
        self.machine.loaded.borrow_mut().push(value);
        value.bits
    }

    fn store(&self, &address: &Term, &bits: &Term, align: u32) {
        let bytes = self.width(&bits) / 8;
        let poison = self.run.terms.repeat(self.machine.stores_poison, bytes);
        self.run.store(self.place(address, bytes, align), Val { bits, poison });
    }
}

/// The world for one instance.
pub(super) fn world<'a>(
    (terms, unknowns): (&'a Terms, &'a Unknowns),
    solver: Solver<'a>,
    typing: &Typing,
) -> World<'a> {
    World::new((terms, unknowns), solver, typing.target.isa().layout, Strategy::EXACT)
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
        world: &'a World<'a>,
    ) -> Option<Instance<'a>> {
        let terms = world.terms;
        // This backend keeps no poison in memory, but LLVM does.
        world.memories.has_poison.set(!rule.builtin && !rule.phase.is_plain());
        let stage = if rule.phase.is_plain() { Stage::Plain } else { Stage::Generic };
        let mut this = Instance {
            rule,
            world,
            terms,
            typing,
            function: Function::new("".into(), typing.target.isa(), stage),
            lanes: vec![0; rule.nodes.len()],
            results: vec![None; rule.nodes.len()],
            is_undef: rule.undef_nodes(),
            replacements: Vec::new(),
            conditions: Vec::new(),
            trace: Trace::default(),
            checks: Vec::new(),
            exits: Default::default(),
            loaded: Vec::new(),
            last_access: None,
        };
        for &(node, term) in given {
            this.results[node] = Some(vec![Val::defined(terms, term)]);
        }
        for node in (0..rule.root).filter(|&node| matches!(rule[node].kind, NodeKind::Constant)) {
            this.value(node)?;
        }
        for guard in &rule.guards {
            if let Guard::Holds(node) = *guard {
                let condition = this.value(node)?.bits;
                this.demand(terms.is_nonzero(&condition))?;
            }
        }
        is_well_typed(rule, typing.target, |width| this.bits_of(width)).then_some(())?;
        if rule.has_lanes && !rule.phase.is_plain() {
            this.count_lanes()?;
        }
        let execute = |run: &Run<'_>| match run.side() {
            Side::Old => this.run(run, rule.root).map(drop).ok_or(()),
            Side::New => {
                this.find_memory(run);
                let results =
                    rule.results.iter().map(|&node| Some(this.run(run, node)?.first().copied()));
                this.replacements = results.collect::<Option<_>>().ok_or(())?;
                Ok(())
            }
        };
        (this.trace, this.checks) = compare_runs(world, execute).ok()?;
        Some(this)
    }

    /// The instruction with its lanes, and how many its result and each operand have.
    fn packed(&self, inst: &InstNode) -> Option<(Packed, Counts)> {
        let packed = Packed::new(inst.opcode, self.bits_of(inst.lane?)?)?;
        let widths = widths_of(self.rule, inst).map(|it| self.bits_of(it));
        Some((packed, packed.counts(&widths.collect::<Option<Counts>>()?)?))
    }

    /// Until poison is forgotten a value has one type, so `None` if its users disagree on its lanes.
    fn count_lanes(&mut self) -> Option<()> {
        let rule = self.rule;
        let agree =
            |known: &mut u32, count: u32| [0, count].contains(&std::mem::replace(known, count));
        for (node, inst) in instructions(rule) {
            let counts = self.packed(inst).map(|it| it.1);
            for (place, &it) in [node].iter().chain(&inst.operands).enumerate() {
                let count = counts.as_ref().map_or(1, |counts| counts[place]);
                (rule[it].kind.is_constant() || agree(&mut self.lanes[it], count)).then_some(())?;
            }
        }
        let (wanted, result) = (self.lanes[rule.root], rule.results[0]);
        agree(&mut self.lanes[result], wanted).then_some(())
    }

    /// What replaces a result of the root, with a bit of poison for each of that one's lanes.
    pub fn replacement(&self, index: usize) -> Option<Value> {
        let Val { bits, poison } = self.replacements[index]?;
        Some(Val {
            bits,
            poison: self.terms.resize_signed(&poison, self.lanes[self.rule.root].max(1)),
        })
    }

    pub fn bits_of(&self, width: WidthId) -> Option<u32> {
        self.rule.width(self.terms, self, width)
    }

    /// For a node that has been executed, or that is no instruction.
    pub fn value(&mut self, node: NodeId) -> Option<Value> {
        if let Some(known) = &self.results[node] {
            return known.first().copied();
        }
        let run = Run::alone(self.world, Side::New, self.world.memory(0));
        self.run(&run, node)?.into_iter().next()
    }

    fn demand(&mut self, condition: Term) -> Option<()> {
        self.conditions.push(condition);
        (condition != Term::FALSE).then_some(())
    }

    fn demand_below(&mut self, term: Term, limit: usize) -> Option<()> {
        let terms = self.terms;
        self.demand(terms.less(term, terms.number(terms.width(term), limit as u64)))
    }

    fn run(&mut self, run: &Run<'_>, node: NodeId) -> Option<Vec<Value>> {
        if let Some(known) = self.results[node].as_ref().filter(|_| !self.is_undef[node]) {
            return Some(known.clone());
        }
        let (rule, terms) = (self.rule, self.terms);
        let (world, cell) = (self.world, Cell(node as u64));
        let unknown = || Some(world.variable(Name::Input(cell), self.bits_of(rule[node].width)?));
        let results = match &rule[node].kind {
            NodeKind::Value if !rule.phase.is_plain() => {
                let poison = world.variable(Name::Poison(cell), self.lanes[node].max(1));
                vec![Val { bits: unknown()?, poison }]
            }
            NodeKind::Value | NodeKind::Constant | NodeKind::Place => {
                vec![Val::defined(terms, unknown()?)]
            }
            NodeKind::Undef | NodeKind::Poison => {
                run.step(Site(node as u64));
                let (width, lanes) = (self.bits_of(rule[node].width)?, self.lanes[node].max(1));
                vec![match rule[node].kind {
                    NodeKind::Undef => {
                        Val { bits: run.choose(width), poison: terms.number(lanes, 0) }
                    }
                    _ => Val {
                        bits: terms.number(width, 0),
                        poison: terms.constant(Bits::ones(lanes)),
                    },
                }]
            }
            NodeKind::Inst(inst) => self.instruction(run, node, inst)?,
            NodeKind::Result(inst, index) => vec![self.run(run, *inst)?.swap_remove(*index)],
            _ => vec![Val::defined(terms, rule.evaluate(terms, self, node)?)],
        };
        self.results[node].get_or_insert_with(|| results.clone());
        Some(results)
    }

    fn instruction(&mut self, run: &Run<'_>, node: NodeId, inst: &InstNode) -> Option<Vec<Value>> {
        let terms = self.terms;
        let operands = inst.operands.iter().map(|&it| self.run(run, it)?.into_iter().next());
        let operands = operands.collect::<Option<Vec<_>>>()?;
        let mut data = self.data(inst, &operands)?;
        let shape = if let Opcode::Op(op) = inst.opcode { Some(op.shape()) } else { None };
        match (data.opcode, shape) {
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
        let mut results = self.execute(run, node, &data, &operands)?;
        if let Some(predicate) = inst.predicate {
            let count = self.packed(inst).map_or(1, |it| it.1[0]);
            let lanes =
                |value: &Value| unpack(terms, &Val { poison: terms.number(count, 0), ..*value });
            let (width, mut outcomes) = (terms.width(results[0].bits) / count, Vec::new());
            for (a, b) in lanes(&operands[0]).into_iter().zip(lanes(&operands[1])) {
                let outcome = self.compare(predicate, a.bits, b.bits)?;
                outcomes.push(Val::defined(terms, terms.resize(outcome, width)));
            }
            results[0].bits = pack(terms, &outcomes).bits;
        }
        Some(results)
    }

    fn data(&mut self, inst: &InstNode, values: &[Value]) -> Option<InstData> {
        let opcode = opcode_at(self.function.isa, inst, |it| self.bits_of(it))??;
        let mut data = InstData { flags: inst.flags, ..InstData::new(opcode, &[], []) };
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

    fn demand_encodable(&mut self, row: &Instr, data: &InstData, all: &[Value]) -> Option<()> {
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
            let exponent = self.world.variable(Name::Input(Cell(node as u64)), 3);
            let ones = terms.constant(Bits::ones(ALIGNMENT_BITS));
            let alignment = terms.not(terms.shl(&ones, &terms.resize(exponent, ALIGNMENT_BITS)));
            self.last_access = Some((Site(node as u64), alignment));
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

    /// Anything may be stored between two matched accesses.
    fn find_memory(&self, run: &Run<'_>) {
        if let Some((site, _)) = self.last_access {
            let mut path = run.path();
            path.memory = self.world.memories.unknown(Name::Unrelated(site));
            run.resume(path, Term::TRUE);
        }
    }

    fn execute(
        &mut self,
        run: &Run<'_>,
        node: NodeId,
        data: &InstData,
        all: &[Value],
    ) -> Option<Vec<Value>> {
        let (terms, is_matched) = (self.terms, node <= self.rule.root);
        if is_matched && data.access.is_some() {
            self.find_memory(run);
        }
        let keeps_poison = data.access.is_some() && self.world.memories.has_poison.get();
        let accesses = Accesses {
            alignment: RefCell::new(self.last_access.map(|it| it.1)),
            stores_poison: if keeps_poison { all[0].poison } else { Term::FALSE },
            loaded: RefCell::default(),
        };
        run.step(Site(node as u64));
        let mut done = execute(&Executor { run, machine: &accesses }, &self.function, data, all)?;
        run.undefined_if(done.undefined);
        for bytes in accesses.loaded.take() {
            self.loaded.extend(is_matched.then_some(bytes.bits));
            for result in &mut done.results {
                result.poison = terms.or(result.poison, terms.is_nonzero(&bytes.poison));
            }
        }
        for (taken, block) in done.edges {
            let when = self.exits[run.side() as usize].entry(block.as_u32()).or_insert(Term::FALSE);
            *when = terms.or(*when, taken);
        }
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
