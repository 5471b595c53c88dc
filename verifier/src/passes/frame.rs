//! Executes the instructions of an imported function on terms, in a [`World`] that a proof or a
//! replay provides.

use super::objects::slot_name;
use crate::symbolic::{Executor, is_misaligned};
use crate::term::{Term, Terms};
use cranelift_entity::SecondaryMap;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{self, Access, Block, Imported, Inst, InstData, Opcode, Operand, Reg};
use lockstep_ir::semantics::{self, Outcome, Val};
use lockstep_ir::{Bits, Domain, Flags, Op};

pub(super) type Value = Val<Term>;

/// Something that others see, together with memory.
pub(super) struct Event {
    pub opcode: Opcode,
    pub places: String,
    /// A call's first is its callee.
    pub values: Vec<Value>,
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
    /// Whether a `G_PTR_ADD` that wraps against its flags gives poison.
    fn counts_wraps(&self) -> bool;
    /// No object reaches the end of memory, as one that is accessed would if `condition` held.
    fn wraps_if(&mut self, condition: Term);
    fn undefined_if(&mut self, condition: Term);
    /// A hint or an alignment is false if `condition` holds. Says whether that may be ruled out.
    fn broken_if(&mut self, condition: Term) -> bool;
    fn read(&mut self, addresses: &[Term], volatile: bool) -> Vec<Value>;
    fn write(&mut self, bytes: &[(Term, Value)], volatile: bool);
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

/// A `G_PTR_ADD`, with what its flags say of numbers. `inbounds` implies `nusw`.
fn offset(terms: &Terms, base: &Value, distance: &Value, flags: Flags) -> Value {
    let bits = terms.add(base.bits, distance.bits);
    let carries = terms.less(bits, base.bits);
    let is_negative = terms.extract(distance.bits, terms.width(bits) - 1, 1);
    let broken = |promises: Flags, when| terms.and(terms.boolean(flags.intersects(promises)), when);
    let unsigned = broken(Flags::NUW, carries);
    let signed = broken(Flags::NUSW | Flags::INBOUNDS, terms.xor(carries, is_negative));
    Val { bits, poison: terms.any([base.poison, distance.poison, unsigned, signed]) }
}

impl<'a> Frame<'a> {
    pub fn new(terms: &'a Terms, imported: &'a Imported) -> Frame<'a> {
        Frame { terms, imported, values: SecondaryMap::new() }
    }

    pub fn value(&self, reg: Reg) -> Value {
        self.values[reg].clone().expect("a definition dominates its uses")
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
            Opcode::Load(_) | Opcode::Store => self.access(data, &operands, world),
            Opcode::Memory(op) if self.expand(op, &operands, world) => Vec::new(),
            Opcode::Memory(_) | Opcode::Call | Opcode::Trap | Opcode::Return => {
                let places = self.imported.places.get(&inst).cloned().unwrap_or_default();
                let event = Event { opcode: data.opcode, places, values: operands };
                world.event(event, &data.defs).into_iter().map(|bits| world.foreign(bits)).collect()
            }
            _ => return self.leave(data, &operands, world),
        };
        for (&reg, value) in data.defs.iter().zip(results) {
            self.values[reg] = Some(world.settle(reg, value, undefined));
        }
        Vec::new()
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
            Op::Freeze if first.poison == Term::FALSE => first.clone(),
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
                if is_trusted { extended } else { first.clone() }
            }
            Op::Add if world.counts_wraps() && self.imported.offsets.contains_key(&reg) => {
                offset(terms, first, &operands[1], self.imported.offsets[&reg])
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

    /// The importer makes each access exactly as wide as its value.
    fn access(&self, data: &InstData, operands: &[Value], world: &mut impl World) -> Vec<Value> {
        let (terms, pointer) = (self.terms, &operands[operands.len() - 1]);
        let Access { bytes, align, volatile } = data.access.expect("a load or store has an access");
        let mut addresses = self.addresses(pointer, bytes.into(), world);
        world.broken_if(is_misaligned(terms, pointer.bits, align.into()));
        if self.imported.function.isa.layout.big_endian {
            addresses.reverse();
        }
        if data.opcode != Opcode::Store {
            return vec![join(terms, &world.read(&addresses, volatile))];
        }
        let values = (0..bytes).map(|index| slice(terms, &operands[0], 8 * index, 8));
        world.write(&Vec::from_iter(addresses.into_iter().zip(values)), volatile);
        Vec::new()
    }

    /// Whether the memory intrinsic was short enough to be done byte by byte.
    fn expand(&self, op: MemoryOp, operands: &[Value], world: &mut impl World) -> bool {
        let (terms, [to, source, length]) = (self.terms, operands) else { return false };
        let count = terms.value(length.bits).and_then(|bits| bits.to_u64());
        let Some(count) = count.filter(|&count| count < world.longest_expansion()) else {
            return false;
        };
        world.undefined_if(length.poison);
        let values = if op == MemoryOp::Set {
            vec![source.clone(); count as usize]
        } else {
            let addresses = self.addresses(source, count, world);
            world.read(&addresses, false)
        };
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.bits, source.bits);
            let is_near =
                terms.any([distance, terms.neg(&distance)].map(|it| terms.less(it, length.bits)));
            world.broken_if(terms.and(is_near, terms.is_nonzero(&distance)));
        }
        let addresses = self.addresses(to, count, world);
        world.write(&Vec::from_iter(addresses.into_iter().zip(values)), false);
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
