//! The entry, the calls and the returns of IR, with each value where the platform puts it.

use super::Ir;
use super::source::UNPLACED;
use crate::code::accesses::{Target, transfer};
use crate::code::convention::MAX_COPIED;
use crate::code::places::{CALLEE, Holder, exchange, scatter};
use crate::program::{Leaf, Step};
use crate::prover::{Cell, Kind, Name, Run, State, Value};
use crate::term::{Term, Terms};
use lockstep_ir::llvm::{Attributes, MemoryOp, Signature};
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{pack, unpack};
use lockstep_platform::abi::{Argument, Assignment, Block, Passing, Results, Slot, Variadic};

type Cells = Vec<(Cell, Value)>;

fn whole(slot: Slot) -> Passing {
    Passing::plain([slot].into_iter().collect(), slot.width)
}

fn scalars(terms: &Terms, values: &[Value]) -> Vec<Value> {
    values.iter().flat_map(|it| unpack(terms, it)).collect()
}

fn regroup(terms: &Terms, leaves: impl Iterator<Item = Leaf>, mut scalars: &[Value]) -> Vec<Value> {
    leaves.map_while(|leaf| Some(pack(terms, scalars.split_off(..leaf.lanes as usize)?))).collect()
}

/// Those of its parameter, for each scalar.
fn attributes(signature: &Signature) -> impl Iterator<Item = &Attributes> {
    signature
        .params
        .iter()
        .flat_map(|it| std::iter::repeat_n(&it.attributes, it.ty.scalar_count() as usize))
}

impl Ir<'_> {
    /// Gives the arguments.
    pub(super) fn enter(&self, run: &Run<'_>) -> Vec<Value> {
        let (terms, source, mut answers) = (run.terms, self.source, Cells::new());
        let input = |cell, width| run.world.variable(Name::Input(cell), width);
        let mut receive =
            |passing: &Passing| self.convention.receive(run, passing, input, &mut answers);
        // What arrives in registers, though the function sees it in memory.
        let mut stores = Vec::new();
        let mut scalars = Vec::new();
        for (argument, attributes) in
            source.assignment.arguments.iter().zip(attributes(source.signature))
        {
            scalars.push(match argument {
                Argument::Value(passing) => receive(passing),
                Argument::Copy(block) => {
                    if attributes.align.unwrap_or(1).max(block.align)
                        > self.convention.abi.stack_align
                    {
                        run.unmodelled(
                            "an argument passed `byval` that is aligned more than the stack",
                        );
                    }
                    stores.push((self.in_place(block), block, 0));
                    Val::defined(terms, self.in_place(block))
                }
            });
        }
        if let Results::Memory(slot) = source.assignment.results {
            self.result_address.get_or_init(|| receive(&whole(slot)).bits);
        }
        for (index, area) in self.variadic().iter().flat_map(|it| it.areas.iter().enumerate()) {
            let is_last = self.variadic().is_some_and(|it| index + 1 == it.areas.len());
            let pointers = self.variadic().into_iter().flat_map(|it| &it.list.pointers);
            let first = pointers.filter(|it| is_last && it.1.0 == index).map(|it| it.1.1).min();
            stores.push((self.area(index), area, first.unwrap_or(0)));
        }
        let stores = Vec::from_iter(stores.into_iter().flat_map(|(address, block, first)| {
            let places =
                block.registers.iter().zip(0..).map(|(&slot, index)| (slot, index * slot.size()));
            places
                .filter(move |it| it.1 >= first)
                .map(move |(slot, offset)| (address, slot, offset))
        }));
        let stores = Vec::from_iter(stores.into_iter().map(|it| (it, receive(&whole(it.1)))));
        exchange(run, (Kind::Entry, 0), State::default(), || answers.into_iter().collect());
        for ((address, slot, offset), value) in stores {
            let target = Target::plain(terms, address, 1).part(terms, offset);
            self.addresses.note_access(run, target.address.bits, Some(value.bits));
            target.store(run, value, slot.width / 8);
        }
        regroup(
            terms,
            source.program.parameters.iter().map(|&it| source.program.leaves[it]),
            &scalars,
        )
    }

    /// Where a block lies among the arguments, with the part that came in registers just below the rest.
    fn in_place(&self, block: &Block) -> Term {
        self.addresses
            .plus(self.addresses.stack, block.stack as i64 - block.size_in_registers() as i64)
    }

    fn variadic(&self) -> Option<&Variadic> {
        self.source.areas.and(self.source.assignment.variadic.as_ref())
    }

    fn area(&self, index: usize) -> Term {
        let (first, Variadic { areas, .. }) =
            self.source.areas.zip(self.variadic()).expect("the function is variadic");
        if index + 1 == areas.len() {
            self.in_place(&areas[index])
        } else {
            self.locals[first + index]
        }
    }

    /// A field that the platform gives no value is poison.
    pub(super) fn start_list(&self, run: &Run<'_>, address: Value) {
        let Some(Variadic { list, .. }) = self.variadic() else {
            return run.unmodelled("`va_start` in a function that is not variadic");
        };
        let (terms, word) = (run.terms, run.world.layout.pointer_width / 8);
        let (target, mut offset) = (Target { address, align: word, is_volatile: false }, 0);
        while offset < list.size {
            let number = list
                .numbers
                .iter()
                .find(|it| it.0 == offset)
                .map(|it| terms.constant(it.1.clone()));
            let pointer = list.pointers.iter().find(|it| it.0 == offset);
            let known = number.or(pointer
                .map(|&(_, (area, within))| self.addresses.plus(self.area(area), within as i64)));
            let value = known.map_or(Val { bits: run.world.word(0), poison: Term::TRUE }, |it| {
                Val::defined(terms, it)
            });
            let bytes = terms.width(value.bits) / 8;
            target.part(terms, offset).store(run, value, bytes);
            offset += u64::from(bytes);
        }
    }

    pub(super) fn copy_list(&self, run: &Run<'_>, ends: [Value; 2]) {
        let any = Signature { fixed: Some(0), params: Vec::new(), ..self.source.signature.clone() };
        let Some(Variadic { list, .. }) = self.convention.assign(&any).and_then(|it| it.variadic)
        else {
            return run.unmodelled(UNPLACED);
        };
        let ends = ends.map(|address| Target {
            address,
            align: run.world.layout.pointer_width / 8,
            is_volatile: false,
        });
        transfer(run, &self.addresses, MemoryOp::Copy, ends, list.size as u32);
    }

    pub(super) fn call(
        &self,
        run: &Run<'_>,
        step: &Step<'_>,
        (name, signature): (Option<&str>, &Signature),
        operands: &[Value],
    ) -> Vec<Value> {
        let (terms, convention, layout) = (run.terms, self.convention, run.world.layout);
        let Some(Assignment { arguments, results, stack_size, echo, .. }) =
            convention.assign(signature)
        else {
            run.unmodelled(UNPLACED);
            return Vec::new();
        };
        let callee =
            name.map_or_else(|| operands[0], |it| Val::defined(terms, self.addresses.of_name(it)));
        run.undefined_if(callee.poison);
        let (given, mut values) =
            (scalars(terms, &operands[usize::from(name.is_none())..]), vec![(CALLEE, callee)]);
        for ((argument, attributes), &value) in
            arguments.iter().zip(attributes(signature)).zip(&given)
        {
            match argument {
                Argument::Value(passing) => values.extend(convention.pass(terms, passing, value)),
                Argument::Copy(block) => {
                    values.extend(self.copy_out(run, block, attributes, value))
                }
            }
        }
        let (mut answers, mut received, mut room) = (Cells::new(), Vec::new(), None);
        match results {
            Results::Registers(all) => {
                let answer = |cell, width| run.answer(cell, width);
                received
                    .extend(all.iter().map(|it| convention.receive(run, it, answer, &mut answers)));
            }
            Results::Memory(slot) => {
                let address = self.locals[self.source.homes[&step.results[0]]];
                let target =
                    room.insert(Target::plain(terms, address, layout.align(&signature.result.ty)));
                values.extend(convention.pass(terms, &whole(slot), target.address));
            }
        }
        if let Some((index, register)) = echo.filter(|_| received.is_empty()) {
            let passing = whole(Slot::register(register, layout.pointer_width));
            answers.extend(convention.pass(
                terms,
                &passing,
                Val::defined(terms, given[index].bits),
            ));
        }
        let values = State::from_iter(values);
        self.handlers.announce(run);
        self.addresses.note_call(run, &values);
        exchange(run, (Kind::Call, stack_size), values, || answers.into_iter().collect());
        let Some(room) = room else {
            return regroup(terms, self.leaves(step).into_iter(), &received);
        };
        let members = layout.leaves(&signature.result.ty).into_iter().zip(self.leaves(step));
        members
            .map(|((offset, _), leaf)| {
                room.part(terms, offset).load(run, &self.addresses, [leaf.width, leaf.lanes])
            })
            .collect()
    }

    fn copy_out(
        &self,
        run: &Run<'_>,
        block: &Block,
        attributes: &Attributes,
        address: Value,
    ) -> Cells {
        let (terms, layout) = (run.terms, run.world.layout);
        if block.size > MAX_COPIED.into() {
            run.unmodelled("so large an argument passed `byval`");
        }
        if !(1..=MAX_COPIED.into()).contains(&block.size) {
            return Cells::new();
        }
        let align =
            attributes.align.or(attributes.byval.as_ref().map(|it| layout.align(it))).unwrap_or(1);
        let bytes = Target { address, ..Target::plain(terms, address.bits, align) }.read(
            run,
            &self.addresses,
            block.size as u32,
        );
        let byte = |offset: u64| {
            self.convention.pass(
                terms,
                &block.byte(offset, layout),
                run.world.memories.slice(&bytes, offset as u32, 1),
            )
        };
        (0..block.size).flat_map(byte).collect()
    }

    pub(super) fn leave(&self, run: &Run<'_>, operands: &[Value]) {
        let (terms, layout, source) = (run.terms, run.world.layout, self.source);
        let mut values = Cells::new();
        if let Results::Registers(all) = &source.assignment.results {
            values.extend(
                all.iter()
                    .zip(scalars(terms, operands))
                    .flat_map(|(passing, it)| self.convention.pass(terms, passing, it)),
            );
        } else if let Some(&address) = self.result_address.get() {
            let ty = &source.signature.result.ty;
            let room = Target::plain(terms, address, layout.align(ty));
            for ((offset, _), &value) in layout.leaves(ty).into_iter().zip(operands) {
                room.part(terms, offset).store(run, value, terms.width(value.bits).div_ceil(8));
            }
        }
        if let Some((index, register)) = source.assignment.echo {
            let arguments = Vec::from_iter(
                source.program.parameters.iter().filter_map(|&it| self.fixed.borrow()[it]),
            );
            let holder = Holder::of_slot(Slot::register(register, layout.pointer_width), layout);
            values.extend(scatter(
                terms,
                holder.pieces(layout, 0, holder.width),
                scalars(terms, &arguments)[index],
            ));
        }
        exchange(run, (Kind::Return, 0), values.into_iter().collect(), State::default);
    }
}
