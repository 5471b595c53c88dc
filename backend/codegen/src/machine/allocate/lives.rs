//! Where each value is live, and the bundles of values that share a home.
//!
//! Item `n` reads at point `2n` and writes at `2n + 1`, which is also when a call overwrites
//! registers. A result in a named register is moved home afterwards, so it starts a point later. A
//! block's parameter is live from where each jump to it writes.

use crate::machine::operand::{Demand, VReg};
use crate::machine::program::{Program, ProgramBlock};
use crate::machine::registers::{Mask, bit};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// Joining a bundle that has more spans would take time in the square of the input.
const MOST_SPANS: usize = 1 << 13;
const NO_USE: u32 = u32::MAX;

/// The points from `start` up to `end`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

/// That of a bundle, if the value leads one.
pub(super) struct Life {
    /// In order, and apart. Empty for a value that is gone, or that another leads.
    pub spans: SmallVec<[Span; 2]>,
    /// About how often it is read or written.
    pub weight: f32,
    /// The registers that it is passed in, and those that it arrives in.
    pub leaves_in: Mask,
    pub arrives_in: Mask,
    pub leader: VReg,
}

pub(super) struct Lives {
    pub all: Vec<Life>,
    /// In each bank, the most registers that one item needs at once, unless it names them.
    pub most_operands: [u32; 2],
    pub named: Mask,
}

/// A use outside the block of its value's definition.
struct FarUse {
    block: u32,
    end: u32,
    /// The one before it of the same value.
    earlier: u32,
}

struct Builder<'p> {
    program: &'p Program,
    lives: Lives,
    /// For each value: its block, its span there, and its latest far use.
    origins: Vec<(u32, Span, u32)>,
    far_uses: Vec<FarUse>,
    /// Each tied result, with the value that it overwrites.
    ties: Vec<(VReg, VReg)>,
}

fn frequency(block: &ProgramBlock) -> f32 {
    const BY_DEPTH: [f32; 6] = [1.0, 5.0, 25.0, 100.0, 300.0, 900.0];
    BY_DEPTH[(block.depth as usize).min(BY_DEPTH.len() - 1)] * if block.cold { 0.5 } else { 1.0 }
}

fn span_of(block: &ProgramBlock) -> Span {
    Span { start: 2 * block.items.start, end: 2 * block.items.end }
}

impl Lives {
    /// Fails if a value may be used before it is defined.
    pub fn of(program: &Program) -> Result<Lives, String> {
        let unused = || Life {
            spans: SmallVec::new(),
            weight: 0.0,
            leaves_in: 0,
            arrives_in: 0,
            leader: VReg::NONE,
        };
        let all = std::iter::repeat_with(unused).take(program.register_count).collect();
        let mut builder = Builder {
            program,
            lives: Lives { all, most_operands: [1; 2], named: 0 },
            origins: vec![(u32::MAX, Span { start: 0, end: 0 }, NO_USE); program.register_count],
            far_uses: Vec::with_capacity(program.operands.len() / 2),
            ties: Vec::new(),
        };
        (0..).zip(&program.blocks).for_each(|(index, block)| builder.scan(index, block));
        builder.find_spans()?;
        let Builder { mut lives, ties, .. } = builder;
        lives.bundle(program, &ties);
        Ok(lives)
    }

    pub fn leader(&self, value: VReg) -> VReg {
        self.all[value.index()].leader
    }

    fn bundle(&mut self, program: &Program, ties: &[(VReg, VReg)]) {
        for &(result, operand) in ties {
            if !self.join(result, operand) {
                // The operand is copied to the result's register first.
                self.all[result.index()].spans[0].start -= 1;
            }
        }
        let mut jumps = Vec::from_iter(program.blocks.iter().filter(|it| !it.arguments.is_empty()));
        for &block in &jumps {
            let end = span_of(block).end;
            for parameter in &program.blocks[block.successors[0] as usize].parameters {
                let leader = self.find(*parameter);
                self.all[leader.index()].add(Span { start: end - 1, end });
            }
        }
        jumps.sort_by_key(|block| (Reverse(block.depth), block.cold));
        for block in &jumps {
            let parameters = &program.blocks[block.successors[0] as usize].parameters;
            for (&argument, &parameter) in block.arguments.iter().zip(parameters) {
                self.join(parameter, argument);
            }
        }
        if !jumps.is_empty() || !ties.is_empty() {
            for index in 0..self.all.len() {
                if self.all[index].leader != VReg::NONE {
                    self.all[index].leader = self.find(self.all[index].leader);
                }
            }
        }
    }

    #[inline]
    fn find(&mut self, mut value: VReg) -> VReg {
        while self.leader(value) != value {
            let above = self.leader(self.leader(value));
            (self.all[value.index()].leader, value) = (above, above);
        }
        value
    }

    /// Says whether the two now share a bundle.
    fn join(&mut self, a: VReg, b: VReg) -> bool {
        let mut leaders = [self.find(a), self.find(b)];
        leaders.sort_by_key(|it| self.all[it.index()].spans.len());
        let Ok([small, large]) = self.all.get_disjoint_mut(leaders.map(VReg::index)) else {
            return true;
        };
        if large.spans.len() > MOST_SPANS || small.spans.iter().any(|&span| large.meets(span)) {
            return false;
        }
        std::mem::take(&mut small.spans).into_iter().for_each(|span| large.add(span));
        large.weight += small.weight;
        large.leaves_in |= small.leaves_in;
        large.arrives_in |= small.arrives_in;
        small.leader = large.leader;
        true
    }
}

impl Life {
    fn meets(&self, span: Span) -> bool {
        let next = self.spans.partition_point(|it| it.end <= span.start);
        self.spans.get(next).is_some_and(|it| it.start < span.end)
    }

    /// `span` meets none of its own.
    fn add(&mut self, span: Span) {
        let at = self.spans.partition_point(|it| it.end < span.start);
        match &mut self.spans[at..] {
            [before, after, ..] if before.end == span.start && after.start == span.end => {
                before.end = after.end;
                self.spans.remove(at + 1);
            }
            [before, ..] if before.end == span.start => before.end = span.end,
            [after, ..] if after.start == span.end => after.start = span.start,
            _ => self.spans.insert(at, span),
        }
    }

    pub fn length(&self) -> u32 {
        self.spans.iter().map(|span| span.end - span.start).sum()
    }
}

impl Builder<'_> {
    fn scan(&mut self, index: u32, block: &ProgramBlock) {
        let (program, weight, whole) = (self.program, frequency(block), span_of(block));
        for &parameter in &block.parameters {
            self.define(parameter, index, whole.start, whole.start + 1);
        }
        for item in block.items.clone() {
            let (reads, mut needed, mut results) = (2 * item, [0; 2], [0; 2]);
            let operands = program.operands_of(item);
            for operand in operands {
                let (value, bank) = (operand.value, operand.value.bank());
                self.lives.all[value.index()].weight += weight;
                match operand.demand {
                    Demand::Use => {
                        self.read(value, index, reads + 1);
                        needed[bank] += 1;
                    }
                    Demand::Def => {
                        self.define(value, index, reads + 1, reads + 2);
                        results[bank] += 1;
                    }
                    Demand::EarlyDef => {
                        self.define(value, index, reads, reads + 2);
                        (needed[bank], results[bank]) = (needed[bank] + 1, results[bank] + 1);
                    }
                    Demand::TiedDef(operand) => {
                        self.define(value, index, reads + 1, reads + 2);
                        self.ties.push((value, operands[usize::from(operand)].value));
                        results[bank] += 1;
                    }
                    Demand::UseIn(register) => {
                        self.read(value, index, reads + 1);
                        self.lives.all[value.index()].leaves_in |= bit(register);
                        self.lives.named |= bit(register);
                    }
                    Demand::DefIn(register) => self.receive(value, register, index, reads + 2),
                }
            }
            for (bank, most) in self.lives.most_operands.iter_mut().enumerate() {
                *most = (*most).max(needed[bank]).max(results[bank]);
            }
        }
        for &argument in &block.arguments {
            self.read(argument, index, whole.end - 1);
        }
    }

    #[inline]
    fn define(&mut self, value: VReg, block: u32, start: u32, end: u32) {
        let origin = &mut self.origins[value.index()];
        (origin.0, origin.1) = (block, Span { start, end });
        self.lives.all[value.index()].leader = value;
    }

    /// The results of a call that ends its block are moved home in each successor.
    fn receive(&mut self, value: VReg, register: u8, block: u32, start: u32) {
        let (blocks, own) = (&self.program.blocks, &self.program.blocks[block as usize]);
        self.define(value, block, start, span_of(own).end.min(start + 1));
        self.lives.all[value.index()].arrives_in |= bit(register);
        self.lives.named |= bit(register);
        for &next in own.successors.iter().filter(|_| start == span_of(own).end) {
            self.read(value, next, span_of(&blocks[next as usize]).start + 1);
        }
    }

    #[inline]
    fn read(&mut self, value: VReg, block: u32, end: u32) {
        let (home, span, latest) = &mut self.origins[value.index()];
        if *home == block {
            span.end = span.end.max(end);
        } else {
            let earlier = std::mem::replace(latest, self.far_uses.len() as u32);
            self.far_uses.push(FarUse { block, end, earlier });
        }
    }

    /// Walks back from each far use to the definition, so the work is that of the answer's size.
    fn find_spans(&mut self) -> Result<(), String> {
        let blocks = &self.program.blocks;
        let wholes = Vec::from_iter(blocks.iter().map(span_of));
        // A long life visits many blocks, and these take less of the cache than the blocks do.
        let sources = Vec::from_iter(blocks.iter().map(|block| &block.predecessors[..]));
        // For each block, the end of the value's span there, or zero.
        let (mut ends, mut entered) = (vec![0; blocks.len()], Vec::<u32>::new());
        for (index, &(home, mut own, latest)) in self.origins.iter().enumerate() {
            let spans = &mut self.lives.all[index].spans;
            let mut far_use = self.far_uses.get(latest as usize);
            if far_use.is_none() {
                *spans = SmallVec::from_buf_and_len([own; 2], usize::from(own.start < own.end));
                continue;
            }
            entered.clear();
            while let Some(&FarUse { block, end, earlier }) = far_use {
                if ends[block as usize] == 0 {
                    entered.push(block);
                }
                ends[block as usize] = end.max(ends[block as usize]);
                far_use = self.far_uses.get(earlier as usize);
            }
            let mut done = 0;
            while let Some(&block) = entered.get(done) {
                if block <= home {
                    return Err(format!("v{index} may be used before it is defined"));
                }
                for &from in sources[block as usize] {
                    let end = wholes[from as usize].end;
                    if from == home {
                        own.end = end;
                    } else if std::mem::replace(&mut ends[from as usize], end) == 0 {
                        entered.push(from);
                    }
                }
                done += 1;
            }
            let last = entered.iter().copied().max().unwrap_or(home);
            if last - home <= 8 * entered.len() as u32 {
                entered.clear();
                entered.extend((home..=last).filter(|&block| ends[block as usize] != 0));
            } else {
                entered.sort_unstable();
            }
            for &block in &entered {
                let (start, end) = (wholes[block as usize].start, ends[block as usize]);
                if own.end != start {
                    if own.start < own.end {
                        spans.push(own);
                    }
                    own.start = start;
                }
                (own.end, ends[block as usize]) = (end, 0);
            }
            spans.push(own);
        }
        Ok(())
    }
}
