//! Memory, calls and traps, block by block.
//!
//! A block's window runs from the first to the last such instruction that the step changed or
//! needs, and so holds all that anything moved across. It is executed once as it was and once as it
//! is, from the same unknown memory, and the prover compares the two runs.

use super::Unmodelled;
use super::change::Side;
use super::context::{Reach, is_harmless, is_opaque};
use super::region::{Region, inst_at, reg_in, site, start};
use crate::Difference;
use crate::prover::{self, Mode, Name, Run, Trace, Value, compare_runs};
use crate::term::Term;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Access, Block, Inst, InstData, Opcode, Reg};
use lockstep_ir::semantics::Val;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The longest memory intrinsic that is modelled by its bytes.
const MAX_INTRINSIC_BYTES: u64 = 1024;

/// How many earlier instructions the widest context searches for accesses, and how many it takes.
const LOOK_BACK: (usize, usize) = (256, 12);

struct Window {
    /// Those with effects, on either side, in order.
    insts: Vec<Inst>,
    /// Whether changed memory intrinsics pair off as calls do, and are not expanded.
    pairs_intrinsics: bool,
}

fn has_effect(data: &InstData) -> bool {
    data.opcode.reads_memory() || data.opcode.writes_memory()
}

impl Region<'_> {
    pub fn check_windows(&mut self) -> Result<(), Unmodelled> {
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
            self.accessing.push(block);
            let old = self.compare(&window)?;
            if self.context.reach == Reach::Wide {
                self.doubt_symbols(&old, changed);
            }
        }
        if self.world.memories.has_slack.get() {
            self.doubt = Some("too many accesses may alias");
        }
        Ok(())
    }

    pub fn compare_returns(&mut self, old: Inst, new: Inst) -> Result<(), Unmodelled> {
        self.compare(&Window { insts: vec![old, new], pairs_intrinsics: false }).map(drop)
    }

    /// The extents of global objects, and what constant ones hold, are not known here.
    fn doubt_symbols(&mut self, old: &Trace, changed: &[Inst]) {
        let bases = Vec::from_iter(old.touches.iter().map(|touch| touch.access.span.base));
        let (bases, names) = (self.terms.variables(&bases), self.world.unknowns.names());
        let names = || bases.iter().filter_map(|base| names.get(base));
        let symbols = names().filter(|name| matches!(name, Name::Address(_))).count();
        let has_slot = names().any(|name| matches!(*name, Name::Input(it) if reg_in(it).is_none()));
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
        Ok(Window { insts, pairs_intrinsics })
    }

    /// Gives the old side's trace.
    fn compare(&mut self, window: &Window) -> Result<Trace, Unmodelled> {
        let (change, world, mut loaded) = (self.change, self.world, FxHashMap::default());
        let (old, checks) = compare_runs(world, |run| {
            let side = if run.side() == prover::Side::Old { Side::Old } else { Side::New };
            for &inst in window.insts.iter().filter(|&&inst| change.is_on(inst, side)) {
                match self.function[inst].opcode {
                    _ if self.is_barrier(window, inst)? => self.call(run, inst)?,
                    Opcode::Memory(op) => self.intrinsic(run, inst, op)?,
                    _ => self.access(run, inst, &mut loaded)?,
                }
            }
            run.step(site(window.insts[window.insts.len() - 1]));
            Ok::<(), Unmodelled>(())
        })?;
        self.refinement.require_all(world, checks, |at| format!("`{}`", change.text(inst_at(at))));
        old.undefined(world.terms).for_each(|(at, it)| self.note_hazard(inst_at(at), it));
        Ok(old)
    }

    fn is_barrier(&mut self, window: &Window, inst: Inst) -> Result<bool, Unmodelled> {
        let data = &self.function[inst];
        if !matches!(data.opcode, Opcode::Memory(_)) {
            return Ok(is_opaque(data) || data.opcode == Opcode::Return);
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

    /// A surviving load must give what it gave on the old side, which `loaded` keeps.
    fn access(
        &mut self,
        run: &Run<'_>,
        inst: Inst,
        loaded: &mut FxHashMap<Reg, Value>,
    ) -> Result<(), Unmodelled> {
        let (change, data) = (self.change, &self.function[inst]);
        let mode = match data.access {
            // One that no instruction can make may be in parts.
            Some(Access { bytes, align, volatile: true }) => {
                let is_wide = 8 * bytes > self.world.layout.pointer_width;
                Mode::Volatile { may_split: !bytes.is_power_of_two() || is_wide || align < bytes }
            }
            _ => Mode::Plain,
        };
        let done = self.execute(run, inst, mode)?;
        run.undefined_if(done.undefined);
        for (&reg, now) in data.defs.iter().zip(done.results) {
            let Some(before) = loaded.insert(reg, now) else {
                self.define(reg, now);
                continue;
            };
            let (at, subject) = (site(inst), || format!("what `{}` reads", change.text(inst)));
            let values = [before, now];
            self.refinement.require_refined((at, Term::TRUE), Difference::Memory, values, subject);
        }
        Ok(())
    }

    fn intrinsic(&mut self, run: &Run<'_>, inst: Inst, op: MemoryOp) -> Result<(), Unmodelled> {
        let (terms, operands, side) = (self.terms, self.operands(inst)?, self.change.side(inst));
        let (to, from) = (operands[0], operands[1]);
        start(run, site(inst), side);
        run.undefined_if(operands[2].poison);
        let Some(bytes @ 1..) = self.intrinsic_length(inst)? else { return Ok(()) };
        let align = self.function[inst].access.map_or(1, |access| access.align);
        run.undefined_if(to.poison);
        if op == MemoryOp::Copy {
            let distance = terms.sub(to.bits, from.bits);
            let number = |value: u32| terms.number(terms.width(distance), value.into());
            let is_near = terms.less(terms.add(distance, number(bytes - 1)), number(2 * bytes - 1));
            run.undefined_if(terms.and(is_near, terms.not(terms.is_zero(distance))));
            if run.side() == prover::Side::Old {
                let memory = run.path().memory;
                self.world.memories.assume_no_overlap(memory, [to.bits, from.bits], bytes);
            }
        }
        let value = if op == MemoryOp::Set {
            let filled = std::iter::repeat_n(terms.resize(from.bits, 8), bytes as usize);
            let bits = terms.ite(from.poison, run.choose(8 * bytes), terms.join(filled));
            Val { bits, poison: terms.number(bytes, 0) }
        } else {
            run.undefined_if(from.poison);
            run.load(run.access(from.bits, bytes, align, Mode::Plain))
        };
        run.store(run.access(to.bits, bytes, align, Mode::Plain), value);
        Ok(())
    }
}

fn is_call_like(data: &InstData) -> bool {
    is_opaque(data) || matches!(data.opcode, Opcode::Memory(_))
}
