//! Writes the left-hand side of a rule into the program.
//!
//! Where a pattern cannot be completed, what was written of it is still valid code.

use super::Features;
use super::builder::{Builder, Int, Trust};
use super::pattern::{Pattern, Term};
use super::pointers::Pointer;
use super::unknowns::{Hints, Unknowns, has_floats, is_float};
use super::views::{Datum, vector};
use lockstep_codegen::rules::{Guard, InstNode, NodeId, NodeKind, Rule};
use lockstep_ir::llvm::{Extension, InstKind, Type, Value};
use lockstep_ir::mir::{Opcode, Packed};
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Bits, Concrete, Flags, Op, Predicate, Shape};

/// A pattern, as far as it has been written.
struct Plant<'r> {
    pattern: Pattern<'r>,
    /// Each term's results. A truth value has one bit here, however wide the rule has it.
    written: Vec<(Term, Vec<Int>)>,
    /// While an offset is written, its values are concealed constants, which are listed here.
    concealed: Option<Vec<(Value, Bits)>>,
}

impl Plant<'_> {
    fn written(&self, term: Term) -> Option<Vec<Int>> {
        self.written.iter().find(|(known, _)| *known == term).map(|(_, results)| results.clone())
    }
}

impl<'a> Builder<'a> {
    pub fn plant(&mut self) {
        let theirs = !self.rules.users.is_empty() && self.dice.percent(60);
        let rule = self.dice.pick(if theirs { &self.rules.users } else { &self.rules.on_scalars });
        if rule.has_lanes {
            self.mix.features.contains(Features::VECTORS).then(|| self.plant_rule(rule));
        } else if !has_floats(rule) {
            self.plant_rule(rule);
        } else if self.mix.features.contains(Features::FLOATS) {
            let usual = std::mem::replace(&mut self.mix.disguises, 80);
            self.plant_rule(rule);
            self.mix.disguises = usual;
        }
    }

    pub fn plant_on_lanes(&mut self) {
        if self.rules.on_lanes.is_empty() {
            return self.vector_operation();
        }
        let rule = self.dice.pick(&self.rules.on_lanes);
        self.plant_rule(rule);
    }

    fn plant_rule(&mut self, rule: &'a Rule) {
        let usual = self.width();
        let unknowns =
            Unknowns::solve(rule, self.rules.target, usual, Hints::default(), &mut self.dice);
        let (pattern, root) = Pattern::new(self.rules, unknowns);
        let mut plant = Plant { pattern, written: Vec::new(), concealed: None };
        let results = self.results(&mut plant, root).unwrap_or_default();
        for (index, result) in results.into_iter().enumerate() {
            if !is_unused(rule, index) || self.dice.percent(10) {
                self.use_result(result);
            }
        }
        // Another user must keep a rule from firing, or must still get the old value.
        if !plant.written.is_empty() && self.dice.percent(15) {
            let (_, inner) = self.dice.pick(&plant.written);
            inner
                .into_iter()
                .filter(|int| int.value.as_int().is_none())
                .for_each(|int| self.define(int));
        }
    }

    /// A truth value is selected differently for each kind of user.
    fn use_result(&mut self, result: Int) {
        if result.width == 1 && result.trust == Trust::Exact && self.dice.percent(15) {
            return self.conditional_on(&result);
        }
        match self.native(&result) {
            Some(native) if matches!(native.ty.lane(), Type::Float(_)) => self.define_float(native),
            _ => self.define(result),
        }
    }

    fn results(&mut self, plant: &mut Plant<'a>, term: Term) -> Option<Vec<Int>> {
        let term = plant.pattern.generic(term, &mut self.dice)?;
        if let Some(results) = plant.written(term) {
            return Some(results);
        }
        let results = match plant.pattern.kind(term) {
            NodeKind::Inst(inst) => self.instruction(plant, term, inst)?,
            &NodeKind::Result(inst, index) => {
                vec![self.results(plant, term.to(inst))?.get(index)?.clone()]
            }
            NodeKind::Value => vec![self.constrained(plant, term)?],
            _ => vec![plant.pattern.constant(term)?.into()],
        };
        plant.written.push((term, results.clone()));
        Some(results)
    }

    fn planted(&mut self, plant: &mut Plant<'a>, term: Term) -> Option<Int> {
        let int = self.results(plant, term)?.into_iter().next()?;
        Some(self.convert_constant(&int, plant.pattern.width(term)?))
    }

    fn planted_truth(&mut self, plant: &mut Plant<'a>, term: Term) -> Option<Int> {
        let term = plant.pattern.generic(term, &mut self.dice)?;
        if matches!(plant.pattern.kind(term), NodeKind::Value) && plant.written(term).is_none() {
            plant.written.push((term, vec![self.condition()]));
        }
        let int = self.results(plant, term)?.into_iter().next()?;
        Some(if int.width == 1 {
            int
        } else {
            self.with_number(Op::ICmp(Predicate::Ne), &int, 0u8)
        })
    }

    /// A value of which the backend can see what the rule's guards ask, or all but one bit of that.
    fn constrained(&mut self, plant: &mut Plant<'a>, term: Term) -> Option<Int> {
        let (pattern, width) = (&plant.pattern, plant.pattern.width(term)?);
        let mut int = match &mut plant.concealed {
            Some(known) => {
                let bits = self.dice.constant(width);
                let value = self.concealed(Value::int(bits.clone()), Type::Int(width));
                known.push((value.clone(), bits));
                Int::exact(value, width)
            }
            None if is_float(pattern.rule(term), term.node) => {
                let float = self.fresh_datum(&self.float_type(width)?);
                self.bits_of(float)
            }
            // An operand with a history would often be rewritten before the rule could see it.
            None if self.dice.percent(65) => self.new_argument_or_old(width),
            None => self.exact(width),
        };
        let miss =
            Bits::new(width, self.dice.percent(12).into()).shl(self.dice.between(0, width - 1));
        let mask = |mask: NodeId| Some(&pattern.constant(term.to(mask))?.resize(width) & &!&miss);
        let low_half = Bits::low_mask(width, width / 2);
        for guard in &pattern.rule(term).guards {
            let (op, constant) = match *guard {
                Guard::Zeros(value, bits) if value == term.node => (Op::And, !&mask(bits)?),
                Guard::Ones(value, bits) if value == term.node => (Op::Or, mask(bits)?),
                Guard::Disjoint(value, _) if value == term.node => (Op::And, &low_half | &miss),
                Guard::Disjoint(_, value) if value == term.node => (Op::And, !&low_half),
                Guard::SignBits(value, count) if value == term.node => {
                    let count = pattern.constant(term.to(count))?.saturating_u32().clamp(1, width);
                    (
                        Op::AShr,
                        Bits::new(width, (count - 1).saturating_sub(miss.count_ones()).into()),
                    )
                }
                _ => continue,
            };
            int = self.binary(op, &int, &constant.into());
        }
        let guards = &pattern.rule(term).guards;
        if guards.iter().any(|it| matches!(*it, Guard::NotClass(value, _) if value == term.node)) {
            int = self.floats_by_bits(Op::UIToFP, Flags::empty(), vec![int], width, None)?;
        }
        if guards.contains(&Guard::NotPoison(term.node)) {
            int = self.plain(Op::Freeze, &[&int], width);
        }
        Some(int)
    }

    fn instruction(
        &mut self,
        plant: &mut Plant<'a>,
        term: Term,
        inst: &InstNode,
    ) -> Option<Vec<Int>> {
        let accessed = inst.bits.and_then(|bits| plant.pattern.constant(term.to(bits)));
        let size = accessed.map_or(4, |bits| bits.saturating_u32().clamp(8, 256) / 8);
        let operand = |index: usize| term.to(inst.operands[index]);
        match inst.opcode {
            _ if inst.lane.is_some() => Some(vec![self.planted_on_lanes(plant, term, inst)?]),
            Opcode::Op(Op::PtrAdd) | Opcode::FrameIndex | Opcode::GlobalValue => {
                let pointer = self.address(plant, term, size)?;
                Some(vec![self.load_from(&pointer, 8 * size)])
            }
            Opcode::Op(Op::TableLookup) => {
                self.mix.features.contains(Features::VECTORS).then(|| self.shuffle_chain());
                None
            }
            Opcode::Op(op) => self.planted_operation(plant, term, inst, op),
            Opcode::Constant | Opcode::PoolLoad => self.results(plant, operand(0)),
            Opcode::Load(extension) => {
                let pointer = self.address(plant, operand(0), size)?;
                let loaded = self.load_from(&pointer, 8 * size);
                let op = if extension == Extension::Sign { Op::SExt } else { Op::ZExt };
                Some(vec![self.convert(op, &loaded, plant.pattern.width(term)?)])
            }
            Opcode::Store => {
                let value = self.planted(plant, operand(0))?;
                let value = self.convert_constant(&value, 8 * size);
                let exact = value.trust == Trust::Exact;
                let place = if exact {
                    self.address(plant, operand(1), size)?
                } else {
                    self.output_slot(size)
                };
                self.store_to(&place, &value);
                Some(Vec::new())
            }
            Opcode::Branch => {
                let condition = self
                    .planted_truth(plant, operand(0))
                    .filter(|int| int.trust == Trust::Exact)?;
                self.conditional_on(&condition);
                Some(Vec::new())
            }
            _ => None,
        }
    }

    fn planted_operation(
        &mut self,
        plant: &mut Plant<'a>,
        term: Term,
        inst: &InstNode,
        mut op: Op,
    ) -> Option<Vec<Int>> {
        let mut operands = Vec::new();
        for (index, &node) in inst.operands.iter().enumerate() {
            let is_truth = matches!((op.shape(), index), (Shape::Select, 0) | (Shape::Carry, 2));
            operands.push(if is_truth {
                self.planted_truth(plant, term.to(node))
            } else {
                self.planted(plant, term.to(node))
            }?);
        }
        let (from, mut width) = (operands[0].width, plant.pattern.width(term)?);
        if let Some(predicate) = inst.predicate {
            (op, width) = (plant.pattern.comparison(term.to(predicate))?, 1);
        }
        let well_typed = match op.shape() {
            Shape::Extend | Shape::FloatExtend => from < width,
            Shape::Truncate | Shape::FloatTruncate => from > width,
            Shape::Merge => from * operands.len() as u32 == width,
            Shape::Unmerge => from >= width,
            _ => true,
        };
        if let Some(commuted) = op.commuted().filter(|_| self.dice.percent(25)) {
            op = commuted;
            operands.swap(0, 1);
        }
        let flags = self.planted_flags(inst, op);
        if well_typed && op.is_float() {
            return Some(vec![self.floats_by_bits(op, flags, operands, width, None)?]);
        }
        well_typed.then(|| self.apply(op, flags, &operands, width))
    }

    fn planted_flags(&mut self, inst: &InstNode, op: Op) -> Flags {
        if self.dice.percent(75) { inst.flags & op.allowed_flags() } else { self.flags(op) }
    }

    fn planted_on_lanes(
        &mut self,
        plant: &mut Plant<'a>,
        term: Term,
        inst: &InstNode,
    ) -> Option<Int> {
        let opcode = match inst.predicate {
            Some(predicate) => plant.pattern.comparison(term.to(predicate))?.into(),
            None => inst.opcode,
        };
        let packed = Packed::new(opcode, plant.pattern.lane(term)?)?;
        let terms = Vec::from_iter(inst.operands.iter().map(|&node| term.to(node)));
        let widths = [term].into_iter().chain(terms.iter().copied());
        let widths = widths.map(|it| plant.pattern.width(it)).collect::<Option<Vec<_>>>()?;
        let counts = packed.counts(&widths)?;
        let mut operands = Vec::new();
        for ((&term, &width), &count) in terms.iter().zip(&widths[1..]).zip(&counts[1..]) {
            operands.push(match count {
                1 => self.planted(plant, term)?.into(),
                _ => self.planted_vector(plant, term, count, width)?,
            });
        }
        let flags = match opcode {
            Opcode::Op(op) => self.planted_flags(inst, op),
            _ => Flags::empty(),
        };
        self.packed(packed, flags, &operands, widths[0])
    }

    fn planted_vector(
        &mut self,
        plant: &mut Plant<'a>,
        term: Term,
        count: u32,
        width: u32,
    ) -> Option<Datum> {
        let term = plant.pattern.generic(term, &mut self.dice)?;
        if matches!(plant.pattern.kind(term), NodeKind::Value) && plant.written(term).is_none() {
            let ty = vector(count, Type::Int(width / count));
            let mut value = self.fresh_datum(&ty);
            if plant.pattern.rule(term).guards.contains(&Guard::NotPoison(term.node)) {
                value = self.derive(InstKind::Op(Op::Freeze), &ty, &[&value]);
            }
            plant.written.push((term, vec![self.bits_of(value)]));
        }
        let int = self.results(plant, term)?.into_iter().next()?;
        self.as_lanes(&int, count, width)
    }

    /// A valid address with the shape of `term`. Its offsets are worked out here and first taken
    /// away from the base, out of the backend's sight, so they may have any value.
    fn address(&mut self, plant: &mut Plant<'a>, mut term: Term, size: u32) -> Option<Pointer> {
        let (mut offsets, mut total) = (Vec::new(), Bits::zero(64));
        let base_is_symbolic = loop {
            term = plant.pattern.generic(term, &mut self.dice)?;
            match plant.pattern.kind(term).as_inst() {
                Some(InstNode { opcode: Opcode::Op(Op::PtrAdd | Op::Add), operands, .. }) => {
                    plant.concealed = Some(Vec::new());
                    let offset = self.planted(plant, term.to(operands[1]))?.value;
                    total = &total
                        + &self.work_out(&offset, &plant.concealed.take()?)?.resize_signed(64);
                    offsets.push(offset);
                    term = term.to(operands[0]);
                }
                other => break other.is_some(),
            }
        };
        let mut pointer = self.pointer(size);
        if !offsets.is_empty() && (!base_is_symbolic || self.dice.percent(30)) {
            let base = self.byte_offset(pointer.value, Value::int(-&total));
            let base = self.concealed(base, Type::Ptr);
            pointer.value =
                offsets.into_iter().rev().fold(base, |base, offset| self.byte_offset(base, offset));
        }
        Some(pointer)
    }

    /// The number that `value` is, if it is made from constants and these values, and is not poison.
    fn work_out(&self, value: &Value, known: &[(Value, Bits)]) -> Option<Bits> {
        let Value::Inst(id) = value else { return value.as_int().cloned() };
        let inst = &self.frame.body.insts[*id];
        let (InstKind::Op(op), Type::Int(width)) = (&inst.kind, &inst.ty) else {
            return known
                .iter()
                .find(|(concealed, _)| concealed == value)
                .map(|(_, bits)| bits.clone());
        };
        let operand = |value| Some(Val::defined(&Concrete, self.work_out(value, known)?));
        let operands = inst.operands.iter().map(operand).collect::<Option<Vec<_>>>()?;
        let result = evaluate(&Concrete, *op, inst.flags, &operands, &[*width]).results.remove(0);
        result.poison.is_zero().then_some(result.bits)
    }
}

fn is_unused(rule: &Rule, result: usize) -> bool {
    let names_it = |node: NodeId| match rule[node].kind {
        NodeKind::Result(inst, index) => inst == rule.root && index == result,
        _ => node == rule.root && result == 0,
    };
    rule.guards.iter().any(|guard| matches!(*guard, Guard::Unused(node) if names_it(node)))
}
