//! Stands in for a signal, which may come between any two instructions. Its handler overwrites the
//! stack below the pointer, and counts on the reserved registers.
//!
//! The hook on each block releases the stack. A hook on each instruction would be too slow, so
//! within a block only two kinds get one: an instruction that may take back stack which the block has
//! released, and one that may restore a reserved register. Compiled code has few of either.

use crate::model::{Model, StackMove};
use crate::monitor::{Monitor, Stop};
use lockstep_platform::Register;
use unicorn_engine::{UcHookId, Unicorn};

/// Unicorn searches its list of hooks for each instruction, so more places than this share hooks.
const MOST_HOOKS: usize = 128;

#[derive(Default)]
pub struct Signals {
    hooks: Vec<UcHookId>,
}

impl Signals {
    /// Hooks the object that is loaded. `stack_pointer` is Unicorn's number for it.
    pub fn update(
        &mut self,
        cpu: &mut Unicorn<'static, Monitor>,
        model: &'static Model,
        stack_pointer: i32,
    ) {
        self.hooks.drain(..).for_each(|hook| cpu.remove_hook(hook).expect("it was added"));
        let places = places(cpu.get_data_mut(), model);
        for group in places.chunks(places.len().div_ceil(MOST_HOOKS).max(1)) {
            let hook = cpu.add_code_hook(group[0], group[group.len() - 1], move |cpu, _, _| {
                deliver(cpu, model, stack_pointer)
            });
            self.hooks.push(hook.expect("Unicorn takes the hook"));
        }
    }
}

/// The instructions before which a signal could do harm that one before a block could not.
fn places(monitor: &mut Monitor, model: &Model) -> Vec<u64> {
    let (mut places, mut has_released, mut next_block) = (Vec::new(), false, 0);
    for address in monitor.text.clone().step_by(4) {
        let Some(word) = monitor.word(address) else { break };
        has_released &= address != next_block;
        let moves = (model.moves_stack)(word);
        if has_released && matches!(moves, Some(StackMove::Down | StackMove::Either))
            || (model.may_write)(word) & monitor.ever_reserved != 0
        {
            places.push(address);
        }
        has_released = moves.map_or(has_released, |it| it != StackMove::Down);
        if let Some(length) = (model.jump_length)(word) {
            next_block = address + length;
        }
    }
    places
}

fn deliver(cpu: &mut Unicorn<'_, Monitor>, model: &Model, stack_pointer: i32) {
    let read = |register| cpu.reg_read(register).expect("the register exists");
    let sp = read(stack_pointer);
    let changed = cpu.get_data().reserved.iter().find_map(|&(number, expected)| {
        let actual = read((model.number)(Register::General(number)));
        (actual != expected).then_some(Stop::Reserved { number, expected, actual })
    });
    cpu.get_data_mut().space.release_stack(sp);
    if let Some(reason) = changed {
        cpu.get_data_mut().stop.get_or_insert(reason);
        cpu.emu_stop().expect("the engine is running");
    }
}
