//! The entry, the calls and the returns of MIR, with each value at the location that it states.

use super::{Mir, Several};
use crate::code::accesses::Target;
use crate::code::convention::{MAX_COPIED, operate};
use crate::code::places::{CALLEE, Holder, Place, by_position, exchange, gather, scatter};
use crate::prover::{Cell, Kind, Name, Run, State, Value};
use crate::term::Term;
use lockstep_ir::mir::{Inst, InstData, Location, Opcode, Operand, Reg, Stage};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Effect, Op};
use lockstep_platform::runtime::Routine;

impl Mir<'_> {
    /// A register that arrives is taken whole.
    fn holder(&self, reg: Reg, location: Location, arrives: bool) -> Holder {
        let (place, width) = match location {
            Location::Register(number) if arrives => (Place::General(number), self.kept_width(reg)),
            Location::Register(number) => (Place::General(number), self.function.width(reg)),
            Location::FloatRegister(number) => (Place::Float(number), self.function.width(reg)),
            Location::Stack(offset) => (Place::Stack(offset.into()), self.function.width(reg)),
            Location::Copied { offset, bytes } => {
                (Place::Stack(offset.into()), bytes.saturating_mul(8))
            }
        };
        Holder { place, low: 0, width }
    }

    /// Names the handlers of a call that has some.
    pub(super) fn announce(&self, run: &Run<'_>, inst: Inst) {
        let function = self.function;
        match function[inst].opcode {
            Opcode::Call => {
                let handlers = function.unwound(inst).and_then(|it| function[it].handlers());
                self.handlers.set(handlers);
                if function.stage == Stage::Translated {
                    self.handlers.announce(run);
                }
            }
            Opcode::Effect(Effect::Unwound) if function.invoked(inst).is_none() => {
                run.unmodelled("an UNWOUND that is not between a call and its branch");
            }
            _ => {}
        }
    }

    /// The results of an instruction that is only an event until calls are lowered.
    pub(super) fn by_position(
        &self,
        run: &Run<'_>,
        data: &InstData,
        operands: &[Value],
    ) -> Option<Several> {
        let kind = match data.opcode {
            _ if self.function.stage > Stage::Translated => return None,
            Opcode::Effect(Effect::Unwound | Effect::ReturnAddress) => return None,
            Opcode::Entry => Kind::Entry,
            Opcode::Call => Kind::Call,
            Opcode::Return => Kind::Return,
            Opcode::Effect(effect) => Kind::Effect(effect, data.access.map_or(0, |it| it.bytes)),
            _ => return None,
        };
        let callee = (kind == Kind::Call).then(|| operands[0]);
        let given = data
            .operands
            .iter()
            .zip(operands)
            .skip(callee.iter().len())
            .filter(|it| it.0.as_reg().is_some());
        let shapes = Vec::from_iter(
            data.defs.iter().map(|&it| self.function.ty(it)).map(|it| [it.width(), it.lanes()]),
        );
        Some(
            by_position(run, kind, (callee, &Vec::from_iter(given.map(|it| *it.1))), &shapes)
                .into(),
        )
    }

    /// Gives the results.
    pub(super) fn exchange(&self, run: &Run<'_>, data: &InstData, operands: &[Value]) -> Several {
        let (terms, layout, is_call) = (run.terms, run.world.layout, data.opcode == Opcode::Call);
        let mut locations = data
            .operands
            .iter()
            .filter_map(|it| if let Operand::Location(it) = it { Some(*it) } else { None });
        let given = data.operands.iter().zip(operands).skip(is_call.into());
        let (mut values, mut room) =
            (Vec::from_iter(is_call.then(|| (CALLEE, operands[0]))), self.convention.least_room());
        for (reg, &value) in given.filter_map(|(operand, value)| Some((operand.as_reg()?, value))) {
            let Some(location) = locations.next() else { break };
            let holder = self.holder(reg, location, false);
            if let Place::Stack(offset) = holder.place {
                room = room.max(
                    (offset + u64::from(holder.width.div_ceil(8)))
                        .next_multiple_of((layout.pointer_width / 8).into()),
                );
            }
            let value = match location {
                Location::Copied { bytes: 0, .. } => continue,
                Location::Copied { bytes: ..=MAX_COPIED, offset } => {
                    let bytes = Target { address: value, align: 1, is_volatile: false }.read(
                        run,
                        &self.addresses,
                        holder.width / 8,
                    );
                    let byte = |index: u32| {
                        (
                            Place::Stack((offset + index).into()).cell(0),
                            run.world.memories.slice(&bytes, index, 1),
                        )
                    };
                    values.extend((0..holder.width / 8).map(byte));
                    continue;
                }
                Location::Copied { .. } => {
                    run.unmodelled("so large an argument passed `byval`");
                    continue;
                }
                _ => Val { poison: terms.not(terms.is_zero(value.poison)), ..value },
            };
            values.extend(scatter(terms, holder.pieces(layout, 0, holder.width), value));
        }
        // Of two values in one place, the later is stored over the earlier.
        let values = State::from_iter(values.into_iter().rev());
        if is_call {
            run.undefined_if(operands[0].poison);
            self.handlers.announce(run);
        }
        let holders = Vec::from_iter(
            data.defs.iter().zip(locations).map(|(&reg, it)| self.holder(reg, it, true)),
        );
        let asks = || {
            let unknown = |cell: Cell, width| {
                if is_call {
                    run.answer(cell, width)
                } else {
                    run.world.variable(Name::Input(cell), width)
                }
            };
            let cells = holders.iter().flat_map(|it| {
                scatter(
                    terms,
                    it.pieces(layout, 0, it.width),
                    Val::defined(terms, unknown(it.place.cell(0), it.width)),
                )
            });
            cells.collect()
        };
        let event = match data.opcode {
            Opcode::Call => (Kind::Call, room),
            Opcode::Entry => (Kind::Entry, 0),
            _ => (Kind::Return, 0),
        };
        let answers = exchange(run, event, values, asks);
        let result = |(holder, &reg): (&Holder, &Reg)| {
            let pieces = holder
                .pieces(layout, 0, holder.width)
                .into_iter()
                .filter_map(|(cell, _, count)| Some((Place::of(cell)?.0, count)));
            let pieces = Vec::from_iter(pieces);
            let bits = Vec::from_iter(
                pieces.iter().map(|&(place, count)| gather(run, &answers, place, count)),
            );
            let poison = terms.any(pieces.iter().flat_map(|&(place, count)| {
                place.within(&answers).filter(move |it| it.0 < count).map(|it| it.1.poison)
            }));
            Val {
                bits: terms.join(bits),
                poison: terms.repeat(poison, self.function.ty(reg).lanes()),
            }
        };
        holders.iter().zip(&data.defs).map(result).collect()
    }

    /// Only the operation counts. What the callee does is for the other side to show.
    pub(super) fn routine(
        &self,
        run: &Run<'_>,
        op: Op,
        data: &InstData,
        operands: &[Value],
    ) -> Several {
        let terms = run.terms;
        let is_helper =
            |name: &str| self.addresses.object.is_some_and(|it| it.helpers.contains_key(name));
        let is_known = matches!(&data.operands[0], Operand::Symbol(it) if is_helper(&it.name) || Routine::named(&it.name, run.world.layout).is_some());
        if !is_known || !self.is_to_machine {
            run.unmodelled("a call of a helper that is not proved");
            return Several::new();
        }
        let all = terms.join(operands[1..=data.uses().count()].iter().map(|it| it.bits));
        let count = op.routine_operands().unwrap_or(1);
        let each = terms.width(all) / count;
        let whole: Vec<Term> =
            (0..count).map(|index| terms.extract(all, index * each, each)).collect();
        self.divide(
            run,
            data,
            operate(run, op, &whole, data.defs.iter().map(|&it| self.function.width(it)).sum()),
        )
    }
}
