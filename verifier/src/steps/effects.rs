//! Memory, calls and traps, block by block.
//!
//! A block's window runs from the first to the last such instruction that the step changed or
//! needs, and so holds all that anything moved across. It is executed once as it was and once as it
//! is. Calls, effects and traps divide it into segments. Each starts from unknown memory, must end
//! in the same memory on both sides, and may touch only bytes that it touched before.

use super::Unmodelled;
use super::change::Side;
use super::context::{Reach, is_harmless, is_opaque};
use super::region::{Done, Region};
use super::unknowns::{Origin, Source};
use crate::Difference;
use crate::symbolic::{Memory, Touch};
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Block, Inst, InstData, Opcode};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The longest memory intrinsic that is modelled by its bytes.
const MAX_INTRINSIC_BYTES: u64 = 1024;

/// How many earlier instructions the widest context searches for accesses, and how many it takes.
const LOOK_BACK: (usize, usize) = (256, 12);

struct Window {
    block: Block,
    /// Those with effects, on either side, in order.
    insts: Vec<Inst>,
    /// Whether changed memory intrinsics pair off as calls do, and are not expanded.
    pairs_intrinsics: bool,
}

/// One side's execution of a window.
#[derive(Default)]
struct Trace {
    segments: Vec<Segment>,
    volatiles: Vec<Volatile>,
}

struct Segment {
    memory: Memory,
    touches: Vec<(Inst, Touch)>,
    /// The call or the like that ends it.
    end: Option<Inst>,
}

#[derive(Clone, Copy)]
pub(super) struct Volatile {
    pub inst: Inst,
    pub touch: Touch,
    pub segment: usize,
    /// Which of the old volatile accesses it is, or is a part of.
    pub number: usize,
}

fn has_effect(data: &InstData) -> bool {
    data.opcode.reads_memory() || data.opcode.writes_memory()
}

impl Region<'_> {
    pub fn check_effects(&mut self) -> Result<(), Unmodelled> {
        let (change, function) = (self.change, self.function);
        let mut blocks = BTreeMap::<Block, Vec<Inst>>::new();
        for inst in change.changed().filter(|&inst| has_effect(&function[inst])) {
            blocks.entry(function.block_of(inst)).or_default().push(inst);
        }
        let is_elsewhere = |&inst: &Inst| {
            has_effect(&function[inst]) && !blocks.contains_key(&function.block_of(inst))
        };
        if blocks.len() > 1 || !blocks.is_empty() && change.step.read.iter().any(is_elsewhere) {
            self.doubt = Some("memory is not followed from block to block");
        }
        for (&block, changed) in &blocks {
            if change.is_new(block) {
                return Err("a new block has effects");
            }
            let window = self.window(block, changed)?;
            let mut touches = FxHashMap::default();
            let old = self.trace(&window, None, &mut touches)?;
            let new = self.trace(&window, Some(&old), &mut touches)?;
            self.compare(&window, &old, &new);
            if self.context.reach == Reach::Wide {
                self.doubt_symbols(&old, changed);
            }
        }

        Ok(())
    }

    /// The extents of global objects, and what constant ones hold, are not known here.
    fn doubt_symbols(&mut self, old: &Trace, changed: &[Inst]) {
        let touches = old.segments.iter().flat_map(|segment| &segment.touches);
        let addresses: Vec<Term> = touches.map(|(_, touch)| touch.address).collect();
        let bases = self.terms.variables(&addresses);
        let origins: Vec<_> =
            bases.into_iter().filter_map(|base| self.unknowns.origin(base)).collect();
        let symbols = origins.iter().filter(|origin| matches!(origin, Origin::Symbol(_))).count();
        let has_slot = origins.iter().any(|origin| matches!(origin, Origin::Slot(_)));
        let only_erases = changed.iter().all(|&inst| self.change.side(inst) == Side::Old);
        if symbols > 1 || symbols == 1 && (has_slot || only_erases) {
            self.doubt = Some("the extents and contents of global objects are not modelled");
        }
    }

    fn window(&mut self, block: Block, changed: &[Inst]) -> Result<Window, Unmodelled> {
        let (change, function) = (self.change, self.function);
        let is_here =
            |inst: &Inst| function.block_of(*inst) == block && has_effect(&function[*inst]);
        let hints = if self.context.reach == Reach::Bare { &[] } else { change.step.read };
        let hints =
            hints.iter().copied().filter(|&inst| !function.is_retired(inst)).filter(is_here);
        let needed = changed.iter().copied().chain(hints);
        let (mut first, mut last) = (changed[0], changed[0]);
        for inst in needed {
            first = std::cmp::min_by_key(first, inst, |&inst| function.sequence(inst));
            last = std::cmp::max_by_key(last, inst, |&inst| function.sequence(inst));
        }
        let changes_calls = changed.iter().any(|&inst| is_opaque(&function[inst]));
        if self.context.reach == Reach::Wide && !changes_calls {
            let earlier =
                std::iter::successors(function.previous(first), |&inst| function.previous(inst));
            let earlier = earlier.take(LOOK_BACK.0).filter(is_here).take(LOOK_BACK.1);
            first =
                earlier.take_while(|&inst| !is_call_like(&function[inst])).last().unwrap_or(first);
        }
        let mut insts = Vec::new();
        for inst in
            std::iter::successors(Some(first), |&inst| function.next(inst).filter(|_| inst != last))
        {
            let (data, side) = (&function[inst], change.side(inst));
            let may_be_undefined = !is_harmless(data) && !is_opaque(data);
            if changes_calls && may_be_undefined {
                return Err("a call changed among instructions that may be undefined");
            }
            if has_effect(data) && (side != Side::Both || !function.is_retired(inst)) {
                insts.push(inst);
            }
        }
        let intrinsics = |side| {
            let is_intrinsic = |inst: Inst| matches!(function[inst].opcode, Opcode::Memory(_));
            changed.iter().filter(|&&inst| is_intrinsic(inst) && change.side(inst) == side).count()
        };
        let has_accesses = changed.iter().any(|&inst| !is_call_like(&function[inst]));
        let pairs_intrinsics = intrinsics(Side::Old) == intrinsics(Side::New) && !has_accesses;
        Ok(Window { block, insts, pairs_intrinsics })
    }

    /// Executes the new side if given the `old` trace. `surviving` keeps the accesses of surviving
    /// instructions from the first execution for the second.
    fn trace(
        &mut self,
        window: &Window,
        old: Option<&Trace>,
        surviving: &mut FxHashMap<Inst, Vec<Touch>>,
    ) -> Result<Trace, Unmodelled> {
        let (change, side) = (self.change, if old.is_some() { Side::New } else { Side::Old });
        let start = |region: &Self, index| Segment {
            memory: region.memory(Source::Segment(window.block, index)),
            touches: Vec::new(),
            end: None,
        };
        let (mut trace, mut segment) = (Trace::default(), start(self, 0));
        for inst in window.insts.iter().copied().filter(|&inst| change.is_on(inst, side)) {
            let index = trace.segments.len();
            if self.is_barrier(window, inst)? {
                if let Some(earlier) = old.and_then(|old| old.segments.get(index)?.end) {
                    self.compare_calls(earlier, inst)?;
                }
                let ended = std::mem::replace(&mut segment, start(self, index + 1));
                trace.segments.push(Segment { end: Some(inst), ..ended });
                continue;
            }
            let number = self.function[inst].is_volatile().then(|| trace.next_volatile(old));
            let touches = match surviving.remove(&inst) {
                Some(touches) => self.repeat(inst, touches, &segment.memory),
                None => {
                    let noise =
                        number.map(|number| self.memory(Source::Volatile(window.block, number)));
                    self.access(inst, &segment.memory, noise.as_ref())?
                }
            };
            for &touch in &touches {
                if touch.writes {
                    segment.memory.store(self.terms, touch.address, touch.value);
                }
                segment.touches.push((inst, touch));
                trace.volatiles.extend(number.map(|number| Volatile {
                    inst,
                    touch,
                    segment: index,
                    number,
                }));
            }
            if change.side(inst) == Side::Both && side == Side::Old {
                surviving.insert(inst, touches);
            }
        }
        trace.segments.push(segment);
        Ok(trace)
    }

    fn is_barrier(&mut self, window: &Window, inst: Inst) -> Result<bool, Unmodelled> {
        let data = &self.function[inst];
        if !matches!(data.opcode, Opcode::Memory(_)) {
            return Ok(is_call_like(data));
        }
        let survives = self.change.side(inst) == Side::Both;
        if !survives && window.pairs_intrinsics {
            return Ok(true);
        }
        match self.intrinsic_length(inst)? {
            Some(_) => Ok(false),
            None if survives => {
                self.doubt = Some("an access moved near a memory intrinsic of unknown extent");
                Ok(true)
            }
            None => Err("a memory intrinsic that is long, volatile or of unknown length changed"),
        }
    }

    /// The length of an intrinsic that can be modelled by its bytes.
    fn intrinsic_length(&mut self, inst: Inst) -> Result<Option<u32>, Unmodelled> {
        let length = self.operand(inst, 2)?.bits;
        let length = self.terms.value(length).and_then(|bits| bits.to_u64());
        let is_plain = !self.function[inst].is_volatile();
        Ok(length
            .filter(|&length| length <= MAX_INTRINSIC_BYTES && is_plain)
            .map(|length| length as u32))
    }

    fn access(
        &mut self,
        inst: Inst,
        memory: &Memory,
        noise: Option<&Memory>,
    ) -> Result<Vec<Touch>, Unmodelled> {
        let done = match self.function[inst].opcode {
            Opcode::Memory(op) => self.intrinsic(inst, op, memory)?,
            _ => self.execute(inst, Some(memory), noise)?,
        };
        self.note_hazards(inst, &done);
        Ok(done.touches)
    }

    fn intrinsic(&mut self, inst: Inst, op: MemoryOp, memory: &Memory) -> Result<Done, Unmodelled> {
        let (terms, operands) = (self.terms, self.operands(inst)?);
        let (to, from) = (&operands[0], &operands[1]);
        let mut done =
            Done { undefined: operands[2].poison, touches: Vec::new(), edges: Vec::new() };
        let Some(bytes @ 1..) = self.intrinsic_length(inst)? else { return Ok(done) };
        let align = self.function[inst].access.map_or(1, |access| access.align);
        let touch = |address, value, writes| Touch { address, value, bytes, align, writes };
        let mut hazards = vec![done.undefined, to.poison];
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.bits, from.bits);
            let number = |value: u32| terms.number(terms.width(distance), value.into());
            let is_near = terms.less(terms.add(distance, number(bytes - 1)), number(2 * bytes - 1));
            hazards.push(terms.and(is_near, terms.not(terms.is_zero(distance))));
            if self.change.side(inst) != Side::New {
                memory.initial.assume_no_overlap(terms, to.bits, from.bits, bytes);
            }
        }
        let value = if op == MemoryOp::Set {
            let filled =
                terms.join(std::iter::repeat_n(terms.resize(from.bits, 8), bytes as usize));
            terms.ite(from.poison, self.choose(inst, 0, 8 * bytes), filled)
        } else {
            hazards.push(from.poison);
            let value = memory.load(terms, from.bits, bytes);
            done.touches.push(touch(from.bits, value, false));
            value
        };
        done.touches.push(touch(to.bits, value, true));
        Ok(Done { undefined: terms.any(hazards), ..done })
    }

    /// A surviving instruction must read what it read before.
    fn repeat(&mut self, inst: Inst, touches: Vec<Touch>, memory: &Memory) -> Vec<Touch> {
        for touch in touches.iter().filter(|touch| !touch.writes) {
            let now = memory.load(self.terms, touch.address, touch.bytes);
            self.require_same_bytes(inst, (touch.value, now), |region| {
                format!("what `{}` reads", region.text(inst))
            });
        }
        touches
    }

    pub fn require_same_bytes(
        &mut self,
        at: Inst,
        (old, new): (Term, Term),
        subject: impl FnOnce(&Self) -> String,
    ) {
        self.pairs.push((old, new));
        self.require(at, Difference::Memory, self.terms.equal(old, new), |region| {
            [subject(region), region.show(old), region.show(new)]
        });
    }

    fn compare(&mut self, window: &Window, old: &Trace, new: &Trace) {
        let (terms, last) = (self.terms, window.insts[window.insts.len() - 1]);
        for (before, after) in old.segments.iter().zip(&new.segments) {
            if before.end.is_some() != after.end.is_some() {
                return self.require_same_call(before.end, after.end);
            }
            for &(inst, touch) in &after.touches {
                self.require_within(inst, touch, &before.touches);
            }
            let differences = before.memory.differences(terms, &after.memory);
            self.pairs.extend(differences.iter().map(|&[_, old, new]| (old, new)));
            let holds = terms.all(differences.iter().map(|&[_, old, new]| terms.equal(old, new)));
            self.require(before.end.unwrap_or(last), Difference::Memory, holds, |region| {
                let [address, old, new] = differences[0].map(|term| region.show(term));
                [format!("the byte at {address}"), old, new]
            });
        }
        self.compare_volatiles(&old.volatiles, &new.volatiles);
    }

    /// What was only read may be read-only, or being read by another thread.
    fn require_within(&mut self, inst: Inst, touch: Touch, old: &[(Inst, Touch)]) {
        if old.iter().any(|(earlier, _)| *earlier == inst) {
            return;
        }
        let allowed = old.iter().map(|(_, old)| *old).filter(|old| old.writes || !touch.writes);
        let holds = touch.is_within(self.terms, &allowed.collect::<Vec<_>>());
        self.require(inst, Difference::UndefinedBehaviour, holds, |region| {
            let verb = if touch.writes { "writes" } else { "reads" };
            let actual = format!("{verb} {} bytes at {}", touch.bytes, region.show(touch.address));
            [region.text(inst), "only bytes that the old code surely accesses".into(), actual]
        });
    }
}

impl Trace {
    /// The number of the old volatile access that the next one here is a part of.
    fn next_volatile(&self, old: Option<&Trace>) -> usize {
        let Some(old) = old else { return self.volatiles.len() };
        let done: u32 = self.volatiles.iter().map(|part| part.touch.bytes).sum();
        let mut total = 0;
        let is_done = |whole: &&Volatile| {
            total += whole.touch.bytes;
            total <= done
        };
        old.volatiles.iter().take_while(is_done).count()
    }
}

fn is_call_like(data: &InstData) -> bool {
    is_opaque(data) || matches!(data.opcode, Opcode::Memory(_))
}
