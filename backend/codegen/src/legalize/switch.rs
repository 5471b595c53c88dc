//! Lowers a switch, in one step, to a search tree whose leaves are jump tables, bit tests or a few
//! compares. Range checks see the whole key, however wide it is.

use crate::editor::{Build, Editor};
use crate::legality::BOOLEAN;
use crate::rules::{Native, Table};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Block, Inst, InstData, Opcode, Operand, Position, Reg};
use lockstep_ir::{Bits, Op, Predicate};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

pub(super) const STEPS: &[Native] =
    &[Native::new("lower-switch", &[Table::Lower], "switch", lower)];

/// Up to this many runs are compared one by one.
const COMPARED: usize = 3;
/// A jump table has at most this many entries for each run.
const SPARSENESS: u64 = 8;

/// Consecutive keys with one destination.
struct Run {
    low: Bits,
    high: Bits,
    target: Block,
}

struct Lowering<'e, 'a> {
    e: &'e mut Editor<'a>,
    key: Reg,
    default: Block,
    /// The block being filled.
    current: Block,
    /// For each block that is branched to, the blocks that do.
    sources: BTreeMap<Block, BTreeSet<Block>>,
}

fn lower(e: &mut Editor<'_>, switch: Inst) -> Option<()> {
    let data = e[switch].clone();
    let (default, origin, width) =
        (data.operands[1].as_block()?, e.block_of(switch), e.rounded(data.reg(0)));
    let key = e.extend(data.reg(0), width, Extension::Zero);
    let case = |pair: &[Operand]| {
        Some((
            pair[0].as_imm()?.resize(width),
            pair[1].as_block().filter(|&block| block != default)?,
        ))
    };
    let mut runs: Vec<Run> = Vec::new();
    for (key, target) in data.operands[2..].chunks(2).filter_map(case).collect::<BTreeMap<_, _>>() {
        match runs.last_mut() {
            Some(run) if run.target == target && (&key - &run.high).is_one() => run.high = key,
            _ => runs.push(Run { low: key.clone(), high: key, target }),
        }
    }
    let mut lowering = Lowering { e, key, default, current: origin, sources: BTreeMap::new() };
    lowering.search(&runs);
    let sources = lowering.sources;
    e.erase(switch);
    for target in data.blocks().collect::<BTreeSet<_>>() {
        let from: Vec<Block> = sources.get(&target).into_iter().flatten().copied().collect();
        if from != [origin] {
            e.redirect_phis(target, &FxHashMap::from_iter([(origin, from)]));
        }
    }
    Some(())
}

/// How many keys there are from the first run to the last, if that can be counted.
fn span(runs: &[Run]) -> Option<u64> {
    (&runs.last()?.high - &runs.first()?.low).to_u64()?.checked_add(1)
}

fn is_dense(runs: &[Run]) -> bool {
    runs.len() > COMPARED && span(runs).is_some_and(|span| span <= SPARSENESS * runs.len() as u64)
}

/// Where to divide: at the widest gap if that sets a table free, else at the widest near the middle.
fn pivot(runs: &[Run]) -> usize {
    let widest = |range: std::ops::Range<usize>| {
        let by_gap = |&index: &usize| {
            (
                &runs[index].low - &runs[index - 1].high,
                std::cmp::Reverse(index.abs_diff(runs.len() / 2)),
            )
        };
        range.max_by_key(by_gap).unwrap_or(1)
    };
    let anywhere = widest(1..runs.len());
    let larger = if 2 * anywhere < runs.len() { &runs[anywhere..] } else { &runs[..anywhere] };
    if is_dense(larger) { anywhere } else { widest(runs.len().div_ceil(4)..runs.len() * 3 / 4 + 1) }
}

impl Lowering<'_, '_> {
    fn end_block(&mut self, opcode: Opcode, value: Option<Reg>, targets: &[Block]) {
        self.e.insert(InstData::new(
            opcode,
            &[],
            value.map(Operand::Reg).into_iter().chain(targets.iter().map(|&block| block.into())),
        ));
        for &target in targets {
            self.sources.entry(target).or_default().insert(self.current);
        }
    }

    fn enter(&mut self, block: Block) {
        self.current = block;
        self.e.position = Position::End(block);
    }

    /// Leaves for `target` if `condition` holds. Otherwise goes on, or after the last test to the
    /// default.
    fn leave_if(&mut self, condition: Reg, target: Block, last: bool) {
        let next = if last { self.default } else { self.e.new_block() };
        self.end_block(Opcode::Branch, Some(condition), &[target, next]);
        if !last {
            self.enter(next);
        }
    }

    fn search(&mut self, runs: &[Run]) {
        let few_targets = || {
            runs.iter().map(|run| run.target).collect::<BTreeSet<_>>().len() * 2 < runs.len().min(7)
        };
        if runs.len() > 2
            && span(runs).is_some_and(|span| span <= self.e.word().into())
            && few_targets()
        {
            self.bit_tests(runs);
        } else if is_dense(runs) && !self.e.requests.no_jump_tables {
            self.table(runs);
        } else if runs.len() <= COMPARED {
            self.compares(runs);
        } else {
            let (below, above) = runs.split_at(pivot(runs));
            let (low, high) = (self.e.new_block(), self.e.new_block());
            let is_below =
                self.e.compare_with(BOOLEAN, Predicate::Ult, self.key, above[0].low.clone());
            self.end_block(Opcode::Branch, Some(is_below), &[low, high]);
            for (block, runs) in [(low, below), (high, above)] {
                self.enter(block);
                self.search(runs);
            }
        }
    }

    fn compares(&mut self, runs: &[Run]) {
        if runs.is_empty() {
            self.end_block(Opcode::Jump, None, &[self.default]);
        }
        for (index, run) in runs.iter().enumerate() {
            let matches = if run.low == run.high {
                self.e.compare_with(BOOLEAN, Predicate::Eq, self.key, run.low.clone())
            } else {
                let distance = self.distance(&run.low);
                self.e.compare_with(BOOLEAN, Predicate::Ule, distance, &run.high - &run.low)
            };
            self.leave_if(matches, run.target, index + 1 == runs.len());
        }
    }

    fn distance(&mut self, from: &Bits) -> Reg {
        if from.is_zero() { self.key } else { self.e.with_bits(Op::Add, self.key, -from) }
    }

    /// Leaves for the default unless the key is among `runs` or between them. Gives its distance from
    /// the first, as a word, and the destination for each distance.
    fn index(&mut self, runs: &[Run]) -> (Reg, Vec<Block>) {
        let (low, high) = (&runs[0].low, &runs[runs.len() - 1].high);
        let distance = self.distance(low);
        let checked = planted!(
            "switch-wide-range-check",
            self.e.resize(distance, self.e.word(), Extension::Zero),
            distance
        );
        let last = (high - low).resize(self.e.width(checked));
        let outside = self.e.compare_with(BOOLEAN, Predicate::Ugt, checked, last);
        self.leave_if(outside, self.default, false);
        let mut targets = Vec::new();
        for run in runs {
            targets.resize((&run.low - low).word(0) as usize, self.default);
            targets.resize((&run.high - low).word(0) as usize + 1, run.target);
        }
        (self.e.resize(distance, self.e.word(), Extension::Zero), targets)
    }

    fn table(&mut self, runs: &[Run]) {
        let (index, targets) = self.index(runs);
        self.end_block(Opcode::JumpTable, Some(index), &targets);
    }

    fn bit_tests(&mut self, runs: &[Run]) {
        let (word, (index, targets)) = (self.e.word(), self.index(runs));
        let mut masks = BTreeMap::<Block, u64>::new();
        for (bit, target) in
            targets.into_iter().enumerate().filter(|&(_, target)| target != self.default)
        {
            *masks.entry(target).or_default() |= 1 << bit;
        }
        while let Some((target, mask)) = masks.pop_first() {
            let mask = self.e.number(word, mask);
            let shifted = self.e.binary(Op::LShr, mask, index);
            let bit = self.e.with_number(Op::And, shifted, 1);
            let is_set = self.e.compare_with(BOOLEAN, Predicate::Ne, bit, Bits::zero(word));
            self.leave_if(is_set, target, masks.is_empty());
        }
    }
}
