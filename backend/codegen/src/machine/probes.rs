//! Stack probes: accesses that keep the stack pointer from stepping over the guard below the stack.
//!
//! No two accesses in a row are further apart than the interval. At a call the stack pointer is at
//! most 1 KiB below the last access, which is the rule that AAPCS64 gives, so a callee may make a
//! small frame or save its registers with no probe.

use super::emitter::Emitter;
use super::word::{Assembler, word};

const MOST_UNPROBED: u32 = 1024;
/// More steps than this are a loop.
const MOST_UNROLLED: i64 = 4;

/// Whether a frame with so many bytes below its saved registers needs probes.
pub(super) fn are_needed(bytes: u128, interval: u32) -> bool {
    bytes > MOST_UNPROBED.min(interval / 2).into()
}

/// Lowers the stack pointer from where registers were just saved.
pub(super) fn lower_by(emitter: &dyn Emitter, out: &mut Assembler, bytes: i64, interval: u32) {
    let (target, step) = (emitter.description(), i64::from(interval));
    let sp = target.stack_pointer;
    if bytes > MOST_UNROLLED * step {
        emitter.add(out, target.spare, sp, -bytes);
        return lower_to(emitter, out, target.spare, interval);
    }
    for done in (0..bytes).step_by(interval as usize) {
        emitter.add(out, sp, sp, -step.min(bytes - done));
        let width = 8 * target.general.preserved_bytes;
        out.put(word!(target.general.store(width), width; target.zero, sp, 0));
    }
}

/// Lowers the stack pointer to the address in `to`.
pub(super) fn lower_to(emitter: &dyn Emitter, out: &mut Assembler, to: u8, interval: u32) {
    emitter.descend(out, to, interval);
    emitter.add(out, emitter.description().stack_pointer, to, 0);
    touch(emitter, out);
}

/// A load, since the stack pointer may not have moved, and then points at live data.
pub(super) fn touch(emitter: &dyn Emitter, out: &mut Assembler) {
    let target = emitter.description();
    let width = 8 * target.general.preserved_bytes;
    out.put(word!(target.general.load(width), width; target.scratch, target.stack_pointer, 0));
}
