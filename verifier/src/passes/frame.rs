//! Executes the instructions of an imported function on terms, in a [`World`] that a proof or a
//! replay provides.

use super::objects::slot_name;
use super::offsets::{Chain, offset};
use crate::symbolic::{Executor, is_misaligned};
use crate::term::{Term, Terms};
use cranelift_entity::SecondaryMap;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{
    self, Access, AccessNote, Block, EventNote, Imported, Inst, InstData, Opcode, Operand, Reg,
    ValueNote,
};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Domain, Flags, Op};

pub(super) type Value = Val<Term>;

/// Something that others see, together with memory.
pub(super) struct Event {
    pub opcode: Opcode,
    pub note: EventNote,
    /// A call's first is its callee.
    pub values: Vec<Value>,
}

/// How bytes are read or written.
pub(super) struct Accessing<'n> {
    pub volatile: bool,
    pub note: &'n AccessNote,
    /// The pointer that the address is an offset from, and where that points.
    pub root: Reg,
    pub root_address: Term,
    /// The lowest address.
    pub start: Term,
    /// If that is the end of a [`Chain`], its start, which is then in the same object.
    pub chain_start: Option<Term>,
}

pub(super) trait World {
    fn object(&mut self, name: &str) -> Term;
    /// What `ENTRY` gives.
    fn argument(&mut self, name: &str, width: u32) -> Term;
    /// An argument or the result of a call, which has these bits unless it is poison.
    fn foreign(&mut self, bits: Term) -> Value;
    /// The bits of `reg` where its instruction leaves them open.
    fn choose(&mut self, reg: Reg, operand: Option<&Value>) -> Term;
    fn undefined_value(&mut self, reg: Reg) -> Value;
    fn operate(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Value],
        widths: &[u32],
    ) -> Outcome<Term>;
    /// What becomes of `value` under flags that no operation models.
    fn under(&mut self, note: &ValueNote, operands: Vec<Term>, value: &Value) -> Value;
    /// Whether `address` is neither in nor at the end of the object that `root` points into.
    fn is_outside(&mut self, root: Term, address: Term) -> Term;
    /// Whether a `G_PTR_ADD` that breaks its flags gives poison.
    fn counts_wraps(&self) -> bool;
    /// Whether offsets in a row are taken as a [`Chain`], which means the same.
    fn joins_offsets(&self) -> bool;
    /// No object reaches the end of memory, as one that is accessed would if `condition` held.
    fn wraps_if(&mut self, condition: Term);
    fn undefined_if(&mut self, condition: Term);
    /// A hint or an alignment is false if `condition` holds. Says whether that may be ruled out.
    fn broken_if(&mut self, condition: Term) -> bool;
    fn read(&mut self, addresses: &[Term], how: &Accessing) -> Vec<Value>;
    fn write(&mut self, bytes: &[(Term, Value)], how: &Accessing);
    /// A memory intrinsic has `note` for the address that is its operand `index`.
    fn bulk(&mut self, index: usize, address: Term, note: &AccessNote, is_expanded: bool);
    /// Whether a value that is only moved from memory to memory keeps its poison byte by byte.
    fn copies_bytes(&self) -> bool;
    /// A memory intrinsic of a known length below this is its accesses, and any other an event.
    fn longest_expansion(&self) -> u64;
    fn event(&mut self, event: Event, results: &[Reg]) -> Vec<Term>;
    /// The value to keep for a result, which is of no account where `undefined` holds.
    fn settle(&mut self, reg: Reg, value: Value, undefined: Term) -> Value;
}

pub(super) struct Frame<'a> {
    terms: &'a Terms,
    pub imported: &'a Imported,
    pub values: SecondaryMap<Reg, Option<Value>>,
    /// For a pointer that is an offset from another or a copy of it, the first of that chain.
    roots: SecondaryMap<Reg, Option<Reg>>,
    chains: SecondaryMap<Reg, Option<Chain>>,
    /// The bytes of each load, least significant first.
    loaded: SecondaryMap<Reg, Vec<Value>>,
}

pub(super) fn slice(terms: &Terms, value: &Value, low: u32, width: u32) -> Value {
    Val { bits: terms.extract(value.bits, low, width), poison: value.poison }
}

/// Least significant first.
pub(super) fn join(terms: &Terms, parts: &[Value]) -> Value {
    let bits = terms.join(parts.iter().map(|part| part.bits));
    Val { bits, poison: terms.any(parts.iter().map(|part| part.poison)) }
}

/// Whether `new` may stand for `old`.
pub(super) fn refines(terms: &Terms, old: &Value, new: &Value) -> Term {
    if old == new {
        return Term::TRUE;
    }
    terms.or(old.poison, terms.and(terms.not(new.poison), terms.equal(old.bits, new.bits)))
}

impl<'a> Frame<'a> {
    pub fn new(terms: &'a Terms, imported: &'a Imported) -> Frame<'a> {
        Frame {
            terms,
            imported,
            values: SecondaryMap::new(),
            roots: SecondaryMap::new(),
            chains: SecondaryMap::new(),
            loaded: SecondaryMap::new(),
        }
    }

    pub fn value(&self, reg: Reg) -> Value {
        self.values[reg].expect("a definition dominates its uses")
    }

    /// What `phi` takes from the block with this label.
    pub fn incoming(&self, phi: Inst, label: u32) -> Value {
        let mut sources = self.imported.function[phi].incoming();
        let source = sources.find(|&(_, from)| self.imported.labels[from] == label);
        self.value(source.expect("a phi has a value for each predecessor").0)
    }

    /// Executes anything but a phi. For a branch, gives the condition of each edge.
    pub fn step(&mut self, inst: Inst, world: &mut impl World) -> Vec<(Term, Block)> {
        let function = &self.imported.function;
        let data = &function[inst];
        let operands: Vec<Value> =
            data.operands.iter().filter_map(|it| self.operand(it, world)).collect();
        let mut undefined = Term::FALSE;
        if let [def] = data.defs[..]
            && (matches!(data.op(), Some(Op::Copy | Op::PtrToInt | Op::IntToPtr))
                || self.imported.offsets.contains_key(&def))
        {
            self.roots[def] = Some(self.root(data.reg(0)).0);
            if world.joins_offsets() {
                self.chains[def] = self.chain(data, &operands);
            }
        }
        let results = match data.opcode {
            Opcode::Op(op) => {
                let outcome = self.operation(op, data, &operands, world);
                undefined = outcome.undefined;
                world.undefined_if(undefined);
                outcome.results.into_vec()
            }
            Opcode::Constant | Opcode::FrameIndex | Opcode::GlobalValue => operands,
            Opcode::ImplicitDef => vec![world.undefined_value(data.defs[0])],
            Opcode::Entry => {
                let name = |reg: Reg| self.imported.names[reg].as_deref().unwrap_or_default();
                data.defs
                    .iter()
                    .map(|&it| {
                        let bits = world.argument(name(it), function.width(it));
                        world.foreign(bits)
                    })
                    .collect()
            }
            Opcode::Load(_) | Opcode::Store => self.access(inst, &operands, world),
            Opcode::Memory(op) if self.expand(op, inst, &operands, world) => Vec::new(),
            Opcode::Memory(_) | Opcode::Call | Opcode::Trap | Opcode::Return => {
                let note = self.imported.events.get(&inst).cloned().unwrap_or_default();
                let event = Event { opcode: data.opcode, note, values: operands };
                world.event(event, &data.defs).into_iter().map(|bits| world.foreign(bits)).collect()
            }
            _ => return self.leave(data, &operands, world),
        };
        for (&reg, value) in data.defs.iter().zip(results) {
            self.values[reg] = Some(world.settle(reg, value, undefined));
        }
        Vec::new()
    }

    /// The chain that a copy or an offset is the end of.
    fn chain(&self, data: &InstData, operands: &[Value]) -> Option<Chain> {
        let (terms, def, before) = (self.terms, data.defs[0], self.chains[data.reg(0)].clone());
        match self.imported.offsets.get(&def) {
            None => before.filter(|_| !self.imported.promises.contains_key(&def)),
            Some(flags) => flags.contains(Chain::FLAGS).then(|| {
                let before = before.unwrap_or_else(|| Chain::new(terms, &operands[0]));
                before.extended(terms, &operands[1])
            }),
        }
    }

    /// The pointer that `reg` is an offset from, and its bits less any offset from a symbol.
    fn root(&self, reg: Reg) -> (Reg, Term) {
        let (function, root) = (&self.imported.function, self.roots[reg].unwrap_or(reg));
        let bits = self.value(root).bits;
        match function[function.def(root)].operands.first() {
            Some(Operand::Symbol(symbol))
                if function[function.def(root)].opcode == Opcode::GlobalValue =>
            {
                let offset = Bits::from_i64(self.terms.width(bits), symbol.offset);
                (root, self.terms.sub(bits, self.terms.constant(offset)))
            }
            _ => (root, bits),
        }
    }

    fn operand(&self, operand: &Operand, world: &mut impl World) -> Option<Value> {
        let terms = self.terms;
        let bits = match operand {
            Operand::Reg(reg) => return Some(self.value(*reg)),
            Operand::Imm(bits) => terms.constant(bits.clone()),
            Operand::Slot(slot) => world.object(&slot_name(self.imported, *slot)),
            Operand::Symbol(symbol) => {
                let base = world.object(&format!("@{}", symbol.name));
                terms.add(base, terms.constant(Bits::from_i64(terms.width(base), symbol.offset)))
            }
            _ => return None,
        };
        Some(Val::defined(terms, bits))
    }

    fn operation(
        &self,
        op: Op,
        data: &InstData,
        operands: &[Value],
        world: &mut impl World,
    ) -> Outcome<Term> {
        let (terms, first, reg) = (self.terms, &operands[0], data.defs[0]);
        let widths = Vec::from_iter(data.defs.iter().map(|&reg| self.imported.function.width(reg)));
        let result = match op {
            Op::AnyExt => {
                Val { bits: terms.insert(world.choose(reg, None), 0, first.bits), ..*first }
            }
            Op::Freeze if first.poison == Term::FALSE => *first,
            Op::Freeze => Val::defined(
                terms,
                terms.ite(first.poison, world.choose(reg, Some(first)), first.bits),
            ),
            // Giving the extended value, which is the same in any run that counts, shows its known bits.
            Op::AssertZExt | Op::AssertSExt => {
                let extension = if op == Op::AssertZExt { Op::ZExtInReg } else { Op::SExtInReg };
                let extended = semantics::evaluate(terms, extension, data.flags, operands, &widths)
                    .results
                    .remove(0);
                let is_trusted = world.broken_if(terms.not(refines(
                    terms,
                    first,
                    &Val::defined(terms, extended.bits),
                )));
                if is_trusted { extended } else { *first }
            }
            Op::Add if world.counts_wraps() && self.imported.offsets.contains_key(&reg) => {
                let root = self.root(reg).1;
                let is_outside = |address| world.is_outside(root, address);
                match &self.chains[reg] {
                    Some(chain) => chain.end(terms, is_outside),
                    None => offset(
                        terms,
                        [first, &operands[1]],
                        self.imported.offsets[&reg],
                        is_outside,
                    ),
                }
            }
            Op::Copy if self.imported.promises.contains_key(&reg) => {
                let note = &self.imported.promises[&reg];
                world.under(
                    note,
                    note.operands.iter().map(|&it| self.value(it).bits).collect(),
                    first,
                )
            }
            _ => return world.operate(op, data.flags, operands, &widths),
        };
        Outcome { results: [result].into_iter().collect(), undefined: Term::FALSE }
    }

    /// The addresses of `count` bytes, lowest first.
    fn addresses(&self, pointer: &Value, count: u64, world: &mut impl World) -> Vec<Term> {
        let terms = self.terms;
        world.undefined_if(terms.and(pointer.poison, terms.boolean(count > 0)));
        let word = terms.width(pointer.bits);
        let at = |offset| terms.add(pointer.bits, terms.number(word, offset));
        if world.counts_wraps() {
            world.wraps_if(terms.less(at(count), pointer.bits));
        }
        (0..count).map(at).collect()
    }

    /// How `inst` accesses the address that is its operand `operand`, and has the note `index`.
    fn accessing(&self, inst: Inst, operand: usize, index: usize) -> Accessing<'a> {
        let data = &self.imported.function[inst];
        let ((root, root_address), start) =
            (self.root(data.reg(operand)), self.value(data.reg(operand)).bits);
        let note = &self.imported.accesses[&inst][index];
        let chain_start = self.chains[data.reg(operand)].as_ref().map(|it| it.start);
        Accessing { volatile: data.is_volatile(), note, root, root_address, start, chain_start }
    }

    /// The bytes that a load gave, if the low `count` bytes of `reg` are those.
    fn as_loaded(&self, mut reg: Reg, count: u32) -> Option<&[Value]> {
        let function = &self.imported.function;
        while function.width(reg) >= 8 * count && !self.imported.promises.contains_key(&reg) {
            let data = &function[function.def(reg)];
            match data.opcode {
                Opcode::Op(Op::Copy | Op::AnyExt | Op::Trunc) => reg = data.reg(0),
                _ => return self.loaded[reg].get(..count as usize),
            }
        }
        None
    }

    /// The importer makes each access exactly as wide as its value.
    fn access(&mut self, inst: Inst, operands: &[Value], world: &mut impl World) -> Vec<Value> {
        let (terms, pointer) = (self.terms, &operands[operands.len() - 1]);
        let (data, how) =
            (&self.imported.function[inst], self.accessing(inst, operands.len() - 1, 0));
        let Access { bytes, align, .. } = data.access.expect("a load or store has an access");
        let mut addresses = self.addresses(pointer, bytes.into(), world);
        world.broken_if(is_misaligned(terms, pointer.bits, align.into()));
        if self.imported.function.isa.layout.big_endian {
            addresses.reverse();
        }
        if data.opcode != Opcode::Store {
            self.loaded[data.defs[0]] = world.read(&addresses, &how);
            return vec![join(terms, &self.loaded[data.defs[0]])];
        }
        let values = match self.as_loaded(data.reg(0), bytes).filter(|_| world.copies_bytes()) {
            Some(loaded) => loaded.to_vec(),
            None => (0..bytes).map(|index| slice(terms, &operands[0], 8 * index, 8)).collect(),
        };
        world.write(&Vec::from_iter(addresses.into_iter().zip(values)), &how);
        Vec::new()
    }

    /// Whether the memory intrinsic was short enough to be done byte by byte.
    fn expand(&self, op: MemoryOp, inst: Inst, operands: &[Value], world: &mut impl World) -> bool {
        let (terms, [to, source, length]) = (self.terms, operands) else { return false };
        let count = terms.value(length.bits).and_then(|bits| bits.to_u64());
        let count = count.filter(|&count| count < world.longest_expansion());
        for (index, note) in self.imported.accesses[&inst].iter().enumerate() {
            world.bulk(index, operands[index].bits, note, count.is_some());
        }
        let Some(count) = count else { return false };
        world.undefined_if(length.poison);
        let values = if op == MemoryOp::Set {
            vec![*source; count as usize]
        } else {
            let addresses = self.addresses(source, count, world);
            world.read(&addresses, &self.accessing(inst, 1, 1))
        };
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.bits, source.bits);
            let is_near =
                terms.any([distance, terms.neg(&distance)].map(|it| terms.less(it, length.bits)));
            world.broken_if(terms.and(is_near, terms.is_nonzero(&distance)));
        }
        let addresses = self.addresses(to, count, world);
        world
            .write(&Vec::from_iter(addresses.into_iter().zip(values)), &self.accessing(inst, 0, 0));
        true
    }

    fn leave(
        &self,
        data: &InstData,
        operands: &[Value],
        world: &mut impl World,
    ) -> Vec<(Term, Block)> {
        let terms = self.terms;
        let machine = Executor::pure(terms, &|_| unreachable!("a branch chooses nothing"));
        let done = mir::execute(&machine, &self.imported.function, data, operands);
        let done = done.expect("the importer makes no other instruction");
        world.undefined_if(done.undefined);
        done.edges
    }
}
