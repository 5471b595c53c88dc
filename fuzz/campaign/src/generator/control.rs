//! Branches, switches and cycles, each a region with one entry and one exit.
//!
//! Values leave an arm only through phis. Every cycle counts its trips, so every program ends.

use super::builder::{Builder, Int};
use super::views::Datum;
use lockstep_ir::llvm::{Block, BlockId, Inst, InstId, InstKind, Type, Value};
use lockstep_ir::{Bits, Op, Predicate};

/// No cycle starts in a block that may run this often.
pub(super) const MAX_REPEATS: u32 = 12;

/// A block with a phi for each value that its region carries.
pub(super) struct Join {
    pub block: BlockId,
    phis: Vec<InstId>,
    pub values: Vec<Int>,
}

impl Builder<'_> {
    pub fn new_block(&mut self) -> BlockId {
        self.frame.body.blocks.push(Block::default())
    }

    pub fn new_join(&mut self, carried: &[Int]) -> Join {
        self.new_join_with(carried, |_| {})
    }

    /// `first` emits what must follow the phis directly.
    pub fn new_join_with(&mut self, carried: &[Int], first: fn(&mut Self)) -> Join {
        let types = carried.iter().map(|int| self.native(int).map_or(int.ty(), |native| native.ty));
        self.new_join_as(&Vec::from_iter(types), first)
    }

    pub fn new_join_as(&mut self, types: &[Type], first: fn(&mut Self)) -> Join {
        let block = self.new_block();
        let phi = |ty: &Type| {
            self.frame.body.append(block, Inst::new(InstKind::Phi(Vec::new()), ty.clone(), []))
        };
        let phis: Vec<InstId> = types.iter().map(phi).collect();
        let current = std::mem::replace(&mut self.frame.block, block);
        first(self);
        let value = |&phi| {
            self.bits_of(Datum::exact(Value::Inst(phi), self.frame.body.insts[phi].ty.clone()))
        };
        let values = phis.iter().map(value).collect();
        self.frame.block = current;
        Join { block, phis, values }
    }

    /// Ends the block, and gives `values` to the phis of each join that it leads to.
    pub fn terminate(
        &mut self,
        kind: InstKind,
        operand: Option<&Int>,
        joins: &[&Join],
        values: &[Int],
    ) {
        let successors = kind.successors();
        for join in joins.iter().filter(|join| successors.contains(&join.block)) {
            let edges = successors.iter().filter(|&&block| block == join.block).count();
            for (&phi, int) in join.phis.iter().zip(values) {
                let value = self.view(int, &self.frame.body.insts[phi].ty.clone()).value;
                let phi = &mut self.frame.body.insts[phi];
                phi.operands.extend(vec![value; edges]);
                if let InstKind::Phi(sources) = &mut phi.kind {
                    sources.extend(vec![self.frame.block; edges]);
                }
            }
        }
        self.emit(kind, Type::Void, operand.map(|int| int.value.clone()));
    }

    pub fn branch(
        &mut self,
        condition: &Int,
        blocks: [BlockId; 2],
        joins: &[&Join],
        values: &[Int],
    ) {
        self.terminate(InstKind::Branch(blocks), Some(condition), joins, values);
    }

    pub fn enter(&mut self, join: &Join) {
        self.frame.block = join.block;
        join.values.iter().for_each(|int| self.define(int.clone()));
    }

    /// The values that a region starts with.
    pub fn carried(&mut self, most: u32) -> Vec<Int> {
        let mut width = self.width();
        let draw = |_| {
            if let Some(ty) = self.favourite() {
                let datum = self.exact_datum_or_constant(&ty);
                return self.bits_of(datum);
            }
            if self.dice.percent(25) {
                width = self.width();
            }
            self.exact_or_constant(width)
        };
        (0..most).map(draw).collect()
    }

    /// Fills the current block with statements, and gives what the region carries after them. What
    /// they define goes out of scope.
    pub fn arm(&mut self, incoming: &[Int]) -> Vec<Int> {
        let (live, pointers) = (self.frame.live.len(), self.frame.pointers.len());
        let mut outgoing = incoming.to_vec();
        // Phis that trade places need their copies made in parallel.
        for index in 1..outgoing.len() {
            if outgoing[index].width == outgoing[index - 1].width && self.dice.percent(70) {
                outgoing.swap(index, index - 1);
            }
        }
        let count = self.dice.pick(&[0, 1, 1, 1, 2, 3]);
        incoming.iter().for_each(|int| self.offer(int.clone(), true));
        self.nested_statements(count);
        if let Some(first) = outgoing.first_mut() {
            let summary = self.summary(live, Some(first.width));
            let change = summary.unwrap_or_else(|| self.dice.constant(first.width).into());
            let is_replaced = self.dice.percent(40) || self.native(&change).is_some();
            *first = if is_replaced { change } else { self.binary(Op::Add, first, &change) };
        }
        self.frame.live.truncate(live);
        self.frame.pointers.truncate(pointers);
        outgoing
    }

    /// A triangle or a diamond.
    pub fn conditional(&mut self) {
        let condition = self.condition();
        self.conditional_on(&condition);
    }

    pub fn conditional_on(&mut self, condition: &Int) {
        let count = self.dice.pick(&[1, 1, 1, 2, 3]);
        let carried = self.carried(count);
        let arms: Vec<BlockId> = (0..self.dice.between(1, 2)).map(|_| self.new_block()).collect();
        let exit = self.new_join(&carried);
        let mut targets = [arms[0], arms.get(1).copied().unwrap_or(exit.block)];
        targets.rotate_left(self.dice.below(2));
        self.branch(condition, targets, &[&exit], &carried);
        for arm in arms {
            self.frame.block = arm;
            let values = self.arm(&carried);
            self.terminate(InstKind::Jump(exit.block), None, &[&exit], &values);
        }
        self.enter(&exit);
    }

    /// A division of exact values that only a branch keeps from a bad divisor, so it must not move
    /// above that.
    pub fn guarded_division(&mut self, op: Op, dividend: &Int, divisor: &Int) -> Int {
        let predicate =
            if matches!(op, Op::SDiv | Op::SRem) { Predicate::Sgt } else { Predicate::Ne };
        let safe = self.with_number(Op::ICmp(predicate), divisor, 0u8);
        let fallback = [self.dice.constant(divisor.width).into()];
        let (arm, exit) = (self.new_block(), self.new_join(&fallback));
        self.branch(&safe, [arm, exit.block], &[&exit], &fallback);
        self.frame.block = arm;
        let quotient = self.binary(op, dividend, divisor);
        self.terminate(InstKind::Jump(exit.block), None, &[&exit], &[quotient]);
        self.frame.block = exit.block;
        exit.values[0].clone()
    }

    /// A key, and distinct case values that it often equals.
    fn switch_key(&mut self) -> (Int, Vec<Bits>) {
        let width = self.width();
        let mut key = self.exact(width);
        let base =
            if self.dice.percent(50) { Bits::zero(width) } else { self.dice.constant(width) };
        if self.dice.percent(70) {
            // A high bit stays, for a range check that looks at too few bits to get wrong.
            let high = Bits::power_of_two(width, self.dice.between(width / 2, width - 1));
            let mask = &Bits::new(width, self.dice.pick(&[3, 7, 15])) | &high;
            key = self.binary(Op::And, &key, &mask.into());
            key = self.binary(Op::Add, &key, &base.clone().into());
        }
        let (mut values, mut next) = (Vec::new(), base);
        let widest_gap = self.dice.pick(&[1, 1, 2, 5, 40]);
        for _ in 0..self.dice.pick(&[0, 1, 2, 3, 4, 5, 6, 8, 12, 20]) {
            let value = if self.dice.percent(6) { self.dice.constant(width) } else { next.clone() };
            if !values.contains(&value) {
                values.push(value);
            }
            next = &next + &Bits::new(width, self.dice.between(1, widest_gap).into());
        }
        (key, values)
    }

    pub fn switch(&mut self) {
        let (key, values) = self.switch_key();
        let carried = self.carried(1);
        // The last is the exit; each of the others may fall through to the next.
        let count = self.dice.between(1, 5).min(values.len() as u32 + 1);
        let joins: Vec<Join> = (0..=count).map(|_| self.new_join(&carried)).collect();
        let joins: Vec<&Join> = joins.iter().collect();
        let mut targets: Vec<BlockId> = (0..=values.len())
            .map(|case| if case < count as usize { joins[case] } else { self.dice.pick(&joins) }.block)
            .collect();
        let default = targets.swap_remove(self.dice.below(targets.len()));
        let cases = values.into_iter().zip(targets).collect();
        self.terminate(InstKind::Switch { default, cases }, Some(&key), &joins, &carried);
        let exit = joins[count as usize];
        for pair in joins.windows(2) {
            self.frame.block = pair[0].block;
            let next = if self.dice.percent(20) { pair[1] } else { exit };
            let values = self.arm(&pair[0].values);
            self.terminate(InstKind::Jump(next.block), None, &[next], &values);
        }
        self.enter(exit);
    }

    /// A ring of blocks. With more than one it has two entries, which makes it irreducible.
    pub fn cycle(&mut self) {
        if self.frame.repeats >= MAX_REPEATS {
            return self.conditional();
        }
        let count = self.dice.pick(&[1, 1, 2, 2, 3, 4, 6, 10]);
        let mut carried = self.carried(count);
        let width = self.dice.pick(&[32, 32, 64, 8, 3]);
        let trips = if self.dice.percent(50) {
            let value = self.exact(width);
            self.with_number(Op::And, &value, 3u8)
        } else {
            Int::number(width, self.dice.between(0, 3))
        };
        carried.push(Int::number(width, 0u8));
        let ring: Vec<Join> =
            (0..self.dice.pick(&[1, 1, 1, 2, 3])).map(|_| self.new_join(&carried)).collect();
        let exit = self.new_join(&carried[..count as usize]);
        let joins: Vec<&Join> = ring.iter().chain([&exit]).collect();
        if ring.len() == 1 && self.dice.percent(60) {
            self.terminate(InstKind::Jump(ring[0].block), None, &joins, &carried);
        } else {
            let condition = self.condition();
            self.branch(&condition, [joins[0].block, joins[1].block], &joins, &carried);
        }
        self.frame.repeats *= 4;
        for (index, node) in ring.iter().enumerate() {
            self.frame.block = node.block;
            let next = ring[(index + 1) % ring.len()].block;
            self.trip(&node.values, &trips, [next, exit.block], &joins);
        }
        self.frame.repeats /= 4;
        self.enter(&exit);
    }

    /// One block of a ring. The last of its phis is the counter.
    fn trip(&mut self, phis: &[Int], trips: &Int, mut targets: [BlockId; 2], joins: &[&Join]) {
        let (counter, carried) = phis.split_last().expect("a cycle has a counter");
        let mut values = self.arm(carried);
        values.push(self.with_number(Op::Add, counter, 1u8));
        let mut predicate = self.dice.pick(&[Predicate::Ult, Predicate::Slt, Predicate::Ne]);
        if self.dice.percent(50) {
            predicate = predicate.inverted();
            targets.reverse();
        }
        let condition = self.binary(Op::ICmp(predicate), counter, trips);
        self.branch(&condition, targets, joins, &values);
    }

    /// A second `ret`, or a path that is never taken to a trap or to `unreachable`.
    pub fn early_exit(&mut self) {
        let returns = self.dice.percent(65);
        let stays = if returns { self.condition() } else { self.tautology() };
        let (rest, side) = (self.new_block(), self.new_block());
        self.branch(&stays, [rest, side], &[], &[]);
        self.frame.block = side;
        if returns {
            let observed: Vec<bool> = self.frame.live.iter().map(|live| live.observed).collect();
            self.return_results(0);
            self.frame.live.iter_mut().zip(observed).for_each(|(live, was)| live.observed = was);
        } else {
            if self.dice.percent(50) {
                self.emit(InstKind::Trap(None), Type::Void, []);
            }
            self.emit(InstKind::Unreachable, Type::Void, []);
        }
        self.frame.block = rest;
    }
}
