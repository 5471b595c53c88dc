//! Puts a replayed counterexample in the words of the two functions, and asks the interpreter too.

use super::calls::Answer;
use super::decide::Attempt;
use super::language::Slot;
use crate::prover::{Name, Wrong};
use crate::symbolic::{show, show_value};
use crate::term::{Model, Terms};
use crate::{Counterexample, Difference, Named};
use lockstep_ir::interpreter::{Ending, Interpreter, Settings};
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, llvm};

/// A value with a bit of poison for each lane, if it may have any.
fn text(bits: &Bits, poison: Option<&Bits>) -> String {
    let terms = &Terms::new();
    let [bits, poison] =
        [bits, poison.unwrap_or(&Bits::zero(1))].map(|it| terms.constant(it.clone()));
    show_value(terms, &Val { bits, poison }, &Model::default())
}

impl Attempt<'_> {
    /// `None` if the interpreter denies it.
    pub fn confirm(
        &self,
        Wrong { mut counterexample, values, bytes, .. }: Wrong,
    ) -> Option<Counterexample> {
        let source = &self.bodies[0].activations[0].program;
        let (mut inputs, mut arguments) = (Vec::new(), Vec::new());
        for (index, &parameter) in source.parameters.iter().enumerate() {
            let cell = Slot::Bits(index).cell();
            let (bits, poison) = (values.get(&Name::Input(cell))?, values.get(&Name::Poison(cell)));
            let is_undef =
                values.get(&Name::Input(Slot::Varies(index).cell())).is_some_and(Bits::is_one);
            let mut value = text(bits, poison);
            if is_undef && value != "poison" {
                // What is computed from undef has no one value to show.
                (counterexample.old_values, counterexample.new_values) = (Vec::new(), Vec::new());
                value = "undef".into();
            }
            arguments.push((!is_undef && poison.is_none_or(Bits::is_zero)).then(|| bits.clone()));
            inputs.push(Named { name: source.names[parameter].clone(), value });
        }
        let is_outside = |name: &Name| match name {
            Name::Address(name) => name.starts_with('@'),
            name => matches!(name, Name::Answer { .. } | Name::Choice { .. }),
        };
        let is_closed = bytes.is_empty()
            && counterexample.difference == Difference::Value
            && !values.keys().any(is_outside);
        let arguments = arguments.into_iter().collect::<Option<Vec<_>>>().filter(|_| is_closed);
        if arguments.is_some_and(|it| self.interpreter_denies(&it)) {
            return None;
        }
        let word = self.comparison.layout.pointer_width;
        inputs.extend(values.iter().filter_map(|(name, bits)| match *name {
            Name::Address(ref name) if name.starts_with('@') => {
                let address = bits.resize(word).shl(word - bits.width());
                Some(Named { name: name.to_string(), value: show(&address) })
            }
            Name::Answer { region, event, cell } => {
                let index = Answer::result(cell)?;
                let poison =
                    values.get(&Name::Answer { region, event, cell: Answer::Poison.cell(index) });
                let poison = poison.filter(|it| bits.width().is_multiple_of(it.width()));
                Some(Named {
                    name: format!("result {index} of event {event}"),
                    value: text(bits, poison),
                })
            }
            _ => None,
        }));
        inputs.extend(bytes);
        Some(Counterexample { inputs, ..counterexample })
    }

    /// Whether the interpreter, where it can make the same run, sees both sides return the same.
    fn interpreter_denies(&self, arguments: &[Bits]) -> bool {
        let result = |side: usize| {
            let (unit, name) =
                (self.comparison.sides[side], self.bodies[side].activations[0].program.name);
            let id =
                unit.module.function_named(name).filter(|_| unit.machine_functions.is_empty())?;
            let params = &unit.module.functions[id].signature.params;
            params.iter().all(|it| matches!(it.ty, llvm::Type::Int(_))).then_some(())?;
            let mut interpreter = Interpreter::new(unit.module, self.comparison.layout);
            let Ending::Returned(leaves) =
                interpreter.run(id, arguments, Settings::default(), None).ok()?.ending
            else {
                return None;
            };
            leaves.iter().map(|leaf| leaf.exact().cloned()).collect::<Option<Vec<Bits>>>()
        };
        result(0).is_some_and(|old| Some(old) == result(1))
    }
}
