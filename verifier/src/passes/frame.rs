//! Imported MIR as a language of the prover, under either [`Reading`] of what LLVM leaves open.

use super::code::Code;
use super::objects::slot_name;
use super::offsets::{chain, offset};
use super::pair::{CALLEE, Pair};
use super::volatile::{Progress, SPLIT};
use super::words;
use crate::prover::{Cell, Executor, Kind, Language, Mode, Point, Program, Run, Side, Site};
use crate::prover::{State, Value};
use crate::symbolic::is_misaligned;
use crate::term::{Term, Terms};
use cranelift_entity::SecondaryMap;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{
    self, Access, AccessNote, Block, EventKind, Foreign, Inst, InstData, Opcode, Operand, Reg,
};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Domain, Flags, Op};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) type Values = SmallVec<[Value; 2]>;

/// How bytes are read or written.
pub(super) struct Accessing<'n> {
    pub inst: Inst,
    pub note: &'n AccessNote,
    pub writes: bool,
    pub start: Term,
    pub bytes: u32,
    /// The pointer that the address is an offset from, and where that points.
    pub root: Reg,
    pub root_address: Term,
    /// If the address is the end of a [`chain`], its start, which is then in the same object.
    pub chain_start: Option<Term>,
}

/// The two columns of the table of verdicts in `docs/mir.md`. What is in memory has a lane for each byte.
pub(super) trait Reading {
    fn object(&self, name: &str) -> Term;
    fn argument(&self, frame: &Frame, name: &str, width: u32) -> Value;
    fn undefined_value(&self, frame: &Frame, reg: Reg) -> Value;
    /// Sees the operands of each instruction first.
    fn prepare(&self, _: &Frame, _: &InstData, _: &mut [Value]) {}
    fn operate(&self, frame: &Frame, op: Op, data: &InstData, operands: &[Value]) -> Outcome<Term>;
    fn unknown_function(&self, frame: &Frame, name: &'static str, _: &[Value], width: u32)
    -> Value;
    /// Whether `address` is neither in nor at the end of the object that `root` points into.
    fn is_outside(&self, frame: &Frame, root: Term, address: Term) -> Term;
    /// Whether a `G_PTR_ADD` that breaks its flags gives poison.
    fn counts_wraps(&self, side: Side) -> bool;
    /// Whether offsets in a row are taken as a [`chain`], which means the same.
    fn joins_offsets(&self) -> bool;
    fn undefined_if(&self, run: &Run<'_>, condition: Term);
    /// Whether a false hint or alignment is undefined behaviour.
    fn trusts_hints(&self, side: Side) -> bool;
    fn read(&self, frame: &mut Frame, how: &Accessing) -> Value;
    fn write(&self, frame: &mut Frame, how: &Accessing, value: Value);
    /// A memory intrinsic has `note` for the address that is its operand `index`.
    fn bulk(&self, _: &Frame, _index: usize, _address: Term, _: &AccessNote, _is_expanded: bool) {}
    /// A memory intrinsic of a known length below this is its accesses, and any other an event.
    fn longest_expansion(&self, frame: &Frame) -> u64;
    /// The condition to keep for the edge that leads to `to`.
    fn edge(&self, _: &Frame, _to: Block, condition: Term) -> Term {
        condition
    }
    /// Gives the results.
    fn event(&self, frame: &Frame, inst: Inst, kind: Kind, operands: &[Value]) -> Values;
    /// The value to keep for a result.
    fn settle(&self, frame: &Frame, reg: Reg, value: Value) -> Value;
    /// As [`Language::values`].
    fn values(&self, _: Side) -> Vec<(String, Value, Term)> {
        Vec::new()
    }
}

struct Mir<'a, R> {
    pair: &'a Pair<'a>,
    side: Side,
    reading: Rc<R>,
    fixed: SecondaryMap<Reg, Option<Term>>,
}

/// One block as it runs.
pub(super) struct Frame<'r> {
    pub run: &'r Run<'r>,
    pub pair: &'r Pair<'r>,
    pub code: &'r Code<'r>,
    pub block: Block,
    pub volatile: Progress,
    reading: &'r dyn Reading,
    fixed: &'r SecondaryMap<Reg, Option<Term>>,
    state: State,
    /// The bytes of each load, in a block where intrinsics may have become accesses.
    loaded: FxHashMap<Reg, Value>,
}

fn cell(reg: Reg) -> Cell {
    Cell(reg.as_u32().into())
}

pub(super) fn inst_at(site: Site) -> Inst {
    Inst::from_u32(site.0 as u32)
}

/// The old side, and the new.
pub(super) fn programs<'a, R: Reading + 'a>(
    pair: &'a Pair<'a>,
    terms: &Terms,
    reading: &Rc<R>,
) -> [Program<'a>; 2] {
    [Side::Old, Side::New].map(|side| {
        let Code { imported, is_fixed, graph, .. } = &pair.codes[side as usize];
        let (function, mut fixed) = (&imported.function, SecondaryMap::new());
        let all = graph.order().iter().flat_map(|&it| function.insts(it)).map(|it| &function[it]);
        for data in all.filter(|it| it.defs.first().is_some_and(|&it| is_fixed[it])) {
            fixed[data.defs[0]] = match &data.operands[0] {
                Operand::Reg(reg) => fixed[*reg],
                Operand::Slot(slot) => Some(reading.object(&slot_name(imported, *slot))),
                Operand::Symbol(symbol) => {
                    let base = reading.object(&format!("@{}", symbol.name));
                    Some(terms.add(base, terms.number(terms.width(base), symbol.offset as u64)))
                }
                other => other.as_imm().map(|it| terms.constant(it.clone())),
            };
        }
        let language = Box::new(Mir { pair, side, reading: reading.clone(), fixed });
        Program { language, entry: function.entry().as_u32() }
    })
}

impl<R: Reading> Language for Mir<'_, R> {
    fn block(&self, run: &Run<'_>, point: Point, state: State) {
        let Mir { pair, fixed, .. } = self;
        let (code, block) = (&pair.codes[self.side as usize], Block::from_u32(point));
        let (reading, function) = (&*self.reading, &code.imported.function);
        let (volatile, loaded) = Default::default();
        let mut frame = Frame { run, pair, code, block, volatile, reading, fixed, state, loaded };
        for inst in function.insts(block).filter(|&it| function[it].opcode != Opcode::Phi) {
            if !run.step(Site(inst.as_u32().into())) {
                return;
            }
            frame.step(inst);
        }
    }

    fn rank(&self, point: Point) -> usize {
        self.pair.codes[self.side as usize].ranks[&Block::from_u32(point)]
    }

    fn describe(&self, site: Site) -> String {
        let (mir::Imported { function, labels, .. }, inst) =
            (self.pair.codes[self.side as usize].imported, inst_at(site));
        format!("{} in bb.{}", function[inst].opcode.name(), labels[function.block_of(inst)])
    }

    fn name(&self, cell: Cell) -> String {
        self.pair.place(cell).into()
    }

    fn values(&self) -> Vec<(String, Value, Term)> {
        self.reading.values(self.side)
    }
}

impl<'r> Frame<'r> {
    pub fn known(&self, reg: Reg) -> Option<Value> {
        let fixed = self.fixed[reg].map(|bits| Val { bits, poison: Term::FALSE });
        fixed.or_else(|| self.state.get(cell(reg)))
    }

    /// What the prover has left out may be anything.
    pub fn value(&self, reg: Reg) -> Value {
        let width = self.code.imported.function.width(reg);
        self.known(reg)
            .unwrap_or_else(|| Val { bits: self.run.junk(width), poison: self.run.junk(1) })
    }

    /// What `op` gives by itself.
    pub fn evaluate(&self, op: Op, flags: Flags, defs: &[Reg], values: &[Value]) -> Outcome<Term> {
        let widths = defs.iter().map(|&it| self.code.imported.function.width(it));
        let executor = Executor { run: self.run, machine: Mode::Plain };
        semantics::evaluate(&executor, op, flags, values, &SmallVec::<[u32; 2]>::from_iter(widths))
    }

    /// What an event passes. With `is_sure`, only the leftovers that a pass must keep.
    pub fn passed(&self, inst: Inst, operands: &[Value], is_sure: bool) -> State {
        let (pair, terms, imported) = (self.pair, self.run.terms, self.code.imported);
        let opcode = imported.function[inst].opcode;
        let given = imported.events.get(&inst).map(|it| it.places.given()).unwrap_or_default();
        let places = (opcode == Opcode::Call).then_some(CALLEE).into_iter().chain(given);
        let operands = places.chain(std::iter::repeat("")).zip(operands.iter().copied());
        let leftovers = pair.leftovers.iter().flatten().filter(|_| opcode == Opcode::Return);
        let leftovers = leftovers.filter(|it| it.is_sure || !is_sure).map(|leftover| {
            let lanes = leftover.lanes[self.run.side() as usize].iter().map(|&it| self.value(it));
            let (bits, poison): (Vec<_>, Vec<_>) = lanes.map(|it| (it.bits, it.poison)).unzip();
            let value = Val { bits: terms.join(bits), poison: terms.any(poison) };
            (leftover.name, self.shown(value, false))
        });
        let all = operands.chain(leftovers).enumerate();
        all.map(|(index, (place, value))| (pair.cell(index, place), value)).collect()
    }

    /// The cell and the width of each result of an event.
    pub fn taken(&self, inst: Inst) -> impl Iterator<Item = (Cell, u32)> + use<'r> {
        let (pair, mir::Imported { function, names, .. }) = (self.pair, self.code.imported);
        function[inst].defs.iter().enumerate().map(move |(index, &reg)| {
            // A pass may rename a virtual register.
            let place = names[reg].as_deref().filter(|it| it.starts_with('$'));
            (pair.cell(index, place.unwrap_or_default()), function.width(reg))
        })
    }

    fn broken_if(&self, condition: Term) {
        if self.reading.trusts_hints(self.run.side()) {
            self.reading.undefined_if(self.run, condition);
        }
    }

    fn step(&mut self, inst: Inst) {
        let (run, reading, imported) = (self.run, self.reading, self.code.imported);
        let (terms, function) = (run.terms, &imported.function);
        let data = &function[inst];
        let operand = |operand: &Operand| match operand {
            Operand::Reg(reg) => Some(self.value(*reg)),
            Operand::Imm(bits) => Some(Val::defined(terms, terms.constant(bits.clone()))),
            Operand::Symbol(it) => {
                Some(Val::defined(terms, reading.object(&format!("@{}", it.name))))
            }
            _ => None,
        };
        if let Some(&reg) = data.defs.first().filter(|&&it| self.fixed[it].is_some()) {
            reading.settle(self, reg, self.value(reg));
            return;
        }
        let mut operands =
            SmallVec::<[Value; 4]>::from_iter(data.operands.iter().filter_map(operand));
        reading.prepare(self, data, &mut operands);
        let is_marker =
            || imported.events.get(&inst).is_some_and(|it| it.kind != EventKind::Visible);
        let shown = match data.opcode {
            _ if !self.pair.is_inverted => &mut [],
            Opcode::Store | Opcode::Branch | Opcode::JumpTable | Opcode::Memory(_) => {
                &mut operands[..1]
            }
            Opcode::Call if is_marker() => &mut operands[1..],
            Opcode::Call | Opcode::Return => &mut operands[..],
            _ => &mut [],
        };
        for value in shown {
            *value = self.shown(*value, data.opcode == Opcode::Branch);
        }
        let results = match data.opcode {
            Opcode::Op(op) => self.operation(op, data, &operands),
            Opcode::Foreign => self.foreign(data, &operands[1..]),
            Opcode::ImplicitDef => smallvec![reading.undefined_value(self, data.defs[0])],
            Opcode::Entry => {
                // One that a path does not compute may be anything.
                for &reg in &self.code.leftovers {
                    let bits = run.favouring(|| run.choose(function.width(reg)));
                    self.state.set(
                        cell(reg),
                        Val { bits, poison: terms.boolean(run.side() == Side::Old) },
                    );
                }
                let name = |reg: Reg| imported.names[reg].as_deref().unwrap_or_default();
                data.defs
                    .iter()
                    .map(|&it| reading.argument(self, name(it), function.width(it)))
                    .collect()
            }
            Opcode::Load(_) | Opcode::Store => self.access(inst, &operands),
            Opcode::Memory(op) if self.expand(op, inst, &operands) => Values::new(),
            Opcode::Memory(_) | Opcode::Call => reading.event(self, inst, Kind::Call, &operands),
            Opcode::Trap => reading.event(self, inst, Kind::Trap(None), &operands),
            Opcode::Return => reading.event(self, inst, Kind::Return, &operands),
            _ => return self.leave(data, &operands),
        };
        // To selected code, poison that comes from outside is bits like any others.
        let is_plain = imported.is_selected
            && run.side() == Side::New
            && matches!(data.opcode, Opcode::Entry | Opcode::Load(_) | Opcode::Call);
        for (&reg, value) in data.defs.iter().zip(results) {
            let value = if is_plain { Val::defined(terms, value.bits) } else { value };
            let value = reading.settle(self, reg, value);
            self.state.set(cell(reg), value);
        }
    }

    /// What the other side gets to see of a value, or of a truth. See [`Pair::is_inverted`].
    fn shown(&self, value: Value, is_truth: bool) -> Value {
        let (terms, bits) = (self.run.terms, value.bits);
        match self.pair.is_inverted && self.run.side() == Side::New {
            true if is_truth => {
                Val { bits: terms.resize(terms.is_zero(bits), terms.width(bits)), ..value }
            }
            true => Val { bits: terms.not(bits), ..value },
            false => value,
        }
    }

    fn foreign(&self, data: &InstData, values: &[Value]) -> Values {
        let (run, imported) = (self.run, self.code.imported);
        let width = |reg: &Reg| imported.function.width(*reg);
        match &imported.foreign[data.imm(0).saturating_u32() as usize] {
            Foreign::Function(name) => {
                smallvec![self.reading.unknown_function(self, name, values, width(&data.defs[0]))]
            }
            Foreign::Word { word, operands, results } => {
                let operands = operands.iter().copied().zip(values.iter().copied());
                let results = results.iter().copied().zip(data.defs.iter().map(width));
                let subject = values.first().map_or(Term::FALSE, |it| it.bits);
                let Outcome { results, undefined } =
                    run.choosing_for(subject, || words::execute(run, *word, operands, results));
                self.reading.undefined_if(run, undefined);
                results
            }
        }
    }

    /// The pointer that `reg` is an offset from, and its bits less any offset from a symbol.
    fn root(&self, reg: Reg) -> (Reg, Term) {
        let (function, terms) = (&self.code.imported.function, self.run.terms);
        let root = self.code.origins[reg].as_ref().map_or(reg, |it| it.root);
        let (bits, data) = (self.value(root).bits, &function[function.def(root)]);
        match data.operands.first() {
            Some(Operand::Symbol(symbol)) if data.opcode == Opcode::GlobalValue => {
                (root, terms.sub(bits, self.run.world.word(symbol.offset)))
            }
            _ => (root, bits),
        }
    }

    /// The start and the distances of the chain that `reg` ends.
    fn chain(&self, reg: Reg) -> impl Iterator<Item = Value> {
        let origin = self.code.origins[reg].as_ref().filter(|_| self.reading.joins_offsets());
        origin.into_iter().flat_map(|it| &it.chain).map(|&it| self.value(it))
    }

    fn operation(&self, op: Op, data: &InstData, operands: &[Value]) -> Values {
        let (terms, reading, side) = (self.run.terms, self.reading, self.run.side());
        let (first, reg) = (&operands[0], data.defs[0]);
        smallvec![match (op, self.code.imported.offsets.get(&reg)) {
            (Op::AssertZExt | Op::AssertSExt, _) if !reading.trusts_hints(side) => *first,
            // Giving the extended value, which is the same in any run that counts, shows its known bits.
            (Op::AssertZExt | Op::AssertSExt, _) => {
                let extension = if op == Op::AssertZExt { Op::ZExtInReg } else { Op::SExtInReg };
                let extended =
                    self.evaluate(extension, data.flags, &data.defs, operands).results[0];
                let holds = terms.or(first.poison, terms.equal(first.bits, extended.bits));
                self.broken_if(terms.not(holds));
                extended
            }
            (Op::Add, Some(&flags)) if reading.counts_wraps(side) => {
                let root = self.root(reg).1;
                let is_outside = |address| reading.is_outside(self, root, address);
                match Vec::from_iter(self.chain(reg)).split_first() {
                    Some((start, steps)) => chain(terms, start, steps, is_outside),
                    None => offset(terms, [first, &operands[1]], flags, is_outside),
                }
            }
            _ => {
                let Outcome { results, undefined } = reading.operate(self, op, data, operands);
                reading.undefined_if(self.run, undefined);
                return results;
            }
        }]
    }

    /// How `inst` accesses the address that is its operand `operand`, and has the note `index`.
    fn accessing(&self, inst: Inst, [operand, index]: [usize; 2], bytes: u32) -> Accessing<'r> {
        let data = &self.code.imported.function[inst];
        let (reg, note) = (data.reg(operand), &self.code.imported.accesses[&inst][index]);
        let ((root, root_address), Val { bits: start, poison }) = (self.root(reg), self.value(reg));
        self.reading.undefined_if(self.run, poison);
        let chain_start = self.chain(reg).next().map(|it| it.bits);
        let writes = index == 0 && !matches!(data.opcode, Opcode::Load(_));
        Accessing { inst, note, writes, start, bytes, root, root_address, chain_start }
    }

    /// The bytes that a load gave, if the low `count` bytes of `reg` are those. LLVM makes loads and
    /// stores of `memcpy`, which is right only if a value that is just moved keeps each byte's poison.
    fn as_loaded(&self, mut reg: Reg, count: u32) -> Option<Term> {
        let mir::Imported { function, promises, .. } = self.code.imported;
        while function.width(reg) >= 8 * count && !promises.contains_key(&reg) {
            let data = &function[function.def(reg)];
            if !matches!(data.op(), Some(Op::Copy | Op::AnyExt | Op::Trunc)) {
                return self.loaded.get(&reg).map(|it| self.run.terms.extract(it.poison, 0, count));
            }
            reg = data.reg(0);
        }
        None
    }

    /// The importer makes each access exactly as wide as its value.
    fn access(&mut self, inst: Inst, operands: &[Value]) -> Values {
        let (terms, reading, data) =
            (self.run.terms, self.reading, &self.code.imported.function[inst]);
        let Access { bytes, align, .. } = data.access.expect("a load or store has an access");
        let how = self.accessing(inst, [operands.len() - 1, 0], bytes);
        self.broken_if(is_misaligned(terms, how.start, align.into()));
        if how.writes {
            let poison = self.as_loaded(data.reg(0), bytes);
            let poison = poison.unwrap_or_else(|| terms.repeat(operands[0].poison, bytes));
            reading.write(self, &how, Val { poison, ..operands[0] });
            return Values::new();
        }
        let value = reading.read(self, &how);
        if self.code.expanding.contains(&self.block) {
            self.loaded.insert(data.defs[0], value);
        }
        let poison = terms.any((0..bytes).map(|it| terms.extract(value.poison, it, 1)));
        smallvec![Val { poison, ..value }]
    }

    /// Whether the memory intrinsic was short enough to be done as accesses.
    fn expand(&mut self, op: MemoryOp, inst: Inst, operands: &[Value]) -> bool {
        let (terms, reading, [to, source, length]) = (self.run.terms, self.reading, operands)
        else {
            return false;
        };
        let count = terms.value(length.bits).and_then(|bits| bits.to_u64());
        let count = count.filter(|&count| count < reading.longest_expansion(self));
        for (index, note) in self.code.imported.accesses[&inst].iter().enumerate() {
            reading.bulk(self, index, operands[index].bits, note, count.is_some());
        }
        let Some(count) = count.map(|it| it as u32) else { return false };
        reading.undefined_if(self.run, length.poison);
        if count == 0 {
            return true;
        }
        let value = if op == MemoryOp::Set {
            let bits = terms.join(std::iter::repeat_n(source.bits, count as usize));
            Val { bits, poison: terms.repeat(source.poison, count) }
        } else {
            reading.read(self, &self.accessing(inst, [1, 1], count))
        };
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.bits, source.bits);
            let is_near =
                terms.any([distance, terms.neg(&distance)].map(|it| terms.less(it, length.bits)));
            self.broken_if(terms.and(is_near, terms.is_nonzero(&distance)));
        }
        reading.write(self, &self.accessing(inst, [0, 0], count), value);
        true
    }

    fn leave(&self, data: &InstData, operands: &[Value]) {
        let (run, code, function) = (self.run, self.code, &self.code.imported.function);
        let done = mir::execute(&Executor { run, machine: Mode::Plain }, function, data, operands);
        let Some(done) = done else { return run.unmodelled(data.opcode.name()) };
        self.reading.undefined_if(run, done.undefined);
        run.breach_if(run.terms.boolean(self.volatile.pieces != [0; 2]), || SPLIT.into());
        let mut edges = BTreeMap::<Block, Vec<Term>>::new();
        done.edges.into_iter().for_each(|(when, to)| edges.entry(to).or_default().push(when));
        let path = run.path();
        for (to, conditions) in edges {
            run.resume(path, Term::TRUE);
            if !run.resume(path, self.reading.edge(self, to, run.terms.any(conditions))) {
                continue;
            }
            let phis = function.phis(to).map(|phi| {
                let (reg, mut sources) = (function[phi].defs[0], function[phi].incoming());
                let source = sources.find(|it| it.1 == self.block);
                let value = self.value(source.expect("a phi has a value for each edge").0);
                (cell(reg), self.reading.settle(self, reg, value))
            });
            let kept = code.live[to].iter().chain(&code.leftovers).map(|&it| cell(it));
            run.go_to(
                to.as_u32(),
                phis.chain(kept.filter_map(|it| Some((it, self.state.get(it)?)))).collect(),
            );
        }
    }
}

/// `value` with `change` applied to each byte, which is also given its address.
pub(super) fn map_bytes(
    run: &Run<'_>,
    how: &Accessing,
    value: &Value,
    mut change: impl FnMut(Term, Value) -> Value,
) -> Value {
    let memories = &run.world.memories;
    memories.join((0..how.bytes).map(|index| {
        change(
            run.terms.add(how.start, run.world.word(index.into())),
            memories.slice(value, index, 1),
        )
    }))
}
