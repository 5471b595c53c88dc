//! Keeps Unicorn's MIPS translator away from long blocks.
//!
//! It leaks a temporary for each instruction, and overruns their array in a block of some 380. A
//! hook on each instruction makes it end blocks well before that, but is several times slower to
//! translate and to run. So only long stretches with no branch get one, and so do the zeros past the
//! object's last page, which are `nop`s, and the segments through which a wild jump can reach either.

use crate::monitor::Monitor;
use lockstep_platform::memory::PAGE;
use std::ops::Range;
use unicorn_engine::{UcHookId, Unicorn};

/// The bytes of code that are safe in one block.
const LONGEST: u64 = 4 * 256;
/// `kseg0` and `kseg1`, which show the same memory at other addresses.
const KERNEL_SEGMENTS: Range<u64> = 0x8000_0000..0xc000_0000;

#[derive(Default)]
pub struct Guards {
    ranges: Vec<Range<u64>>,
    hooks: Vec<UcHookId>,
}

impl Guards {
    /// Guards the object that is loaded. `trap` ends a block, as does a word for which `ends_block` holds.
    pub fn update(
        &mut self,
        cpu: &mut Unicorn<'static, Monitor>,
        trap: [u8; 4],
        ends_block: impl Fn([u8; 4]) -> bool,
    ) {
        let Monitor { space, text, .. } = cpu.get_data_mut();
        let (end, unused) = (text.end.next_multiple_of(4), (text.end + 1).next_multiple_of(PAGE));
        space
            .memory
            .install(end, unused - end)
            .expect("the stubs follow the text")
            .as_chunks_mut()
            .0
            .fill(trap);
        let code = space.bytes(text.start, end - text.start).expect("it is mapped").as_chunks().0;
        let ends = (text.start..).step_by(4).zip(code).filter(|(_, word)| ends_block(**word));
        let (mut start, mut ranges) = (text.start, Vec::new());
        for end in ends.map(|(address, _)| address).chain([end]) {
            ranges.extend((end - start > LONGEST).then_some(start..end));
            start = end;
        }
        ranges.extend([unused..space.memory.map.stubs.end, KERNEL_SEGMENTS]);
        if ranges != self.ranges {
            self.hooks.drain(..).for_each(|hook| cpu.remove_hook(hook).expect("it was added"));
            let hooks =
                ranges.iter().map(|range| cpu.add_code_hook(range.start, range.end, |_, _, _| {}));
            *self = Guards {
                hooks: hooks.collect::<Result<_, _>>().expect("Unicorn takes the hook"),
                ranges,
            };
        }
    }
}
