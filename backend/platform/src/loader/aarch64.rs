//! The relocations of ELF for AArch64.

use super::Result;
use super::fixups::{Fixup, Relocations};
use super::linker::{Linker, fits};
use super::references::Reach;
use super::targets::Part;
use object::elf::*;

const PAGE: u64 = 1 << 12;
/// What a descriptor calls: `cmp x0, x30`, since it may change the flags, and `ldr x0, [x0, 8]`.
const RESOLVER: [u64; 2] = [0xeb1e_001f, 0xf940_0400];
const RETURN: u64 = 0xd65f_03c0;

/// A veneer may change `x16` and `x17`, so ours does: `movz` of junk to each.
const CLOBBER_SCRATCH: [u64; 2] = [0xd2e0_0010 | 0xdead << 5, 0xd2e0_0011 | 0xbeef << 5];
const MOVZ: u64 = 0xd280_0000;
const MOVK: u64 = 0xf280_0000;

pub const RELOCATIONS: Relocations =
    Relocations { name: |kind| NAMES_R_AARCH64.name(kind), reach, aim, apply };

fn reach(kind: RelocationType) -> Option<Reach> {
    Some(match kind {
        R_AARCH64_NONE => Reach::Hint,
        R_AARCH64_ABS64 => Reach::Word,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14
        | R_AARCH64_PLT32 => Reach::Branch,
        // The low bits go with an `adrp`.
        R_AARCH64_PREL64
        | R_AARCH64_PREL32
        | R_AARCH64_LD_PREL_LO19
        | R_AARCH64_ADR_PREL_LO21
        | R_AARCH64_ADR_PREL_PG_HI21
        | R_AARCH64_ADD_ABS_LO12_NC
        | R_AARCH64_LDST8_ABS_LO12_NC
        | R_AARCH64_LDST16_ABS_LO12_NC
        | R_AARCH64_LDST32_ABS_LO12_NC
        | R_AARCH64_LDST64_ABS_LO12_NC
        | R_AARCH64_LDST128_ABS_LO12_NC => Reach::Relative,
        R_AARCH64_MOVW_UABS_G0_NC
        | R_AARCH64_MOVW_UABS_G1_NC
        | R_AARCH64_MOVW_UABS_G2_NC
        | R_AARCH64_MOVW_UABS_G3 => Reach::Absolute,
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_GOT_LD_PREL19 => {
            Reach::Table
        }
        R_AARCH64_TLSLE_ADD_TPREL_HI12 | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => Reach::LocalExec,
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
        | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
        | R_AARCH64_TLSDESC_ADR_PAGE21
        | R_AARCH64_TLSDESC_LD64_LO12
        | R_AARCH64_TLSDESC_ADD_LO12
        | R_AARCH64_TLSDESC_CALL => Reach::ThreadLocal,
        _ => return None,
    })
}

fn aim(_: &mut Linker, fixups: &[Fixup]) -> Option<(i64, Part)> {
    Some((fixups[0].addend, part(&fixups[0])))
}

fn part(fixup: &Fixup) -> Part {
    match fixup.kind {
        R_AARCH64_ADR_PREL_PG_HI21 => Part::Page,
        R_AARCH64_ADD_ABS_LO12_NC
        | R_AARCH64_LDST8_ABS_LO12_NC
        | R_AARCH64_LDST16_ABS_LO12_NC
        | R_AARCH64_LDST32_ABS_LO12_NC
        | R_AARCH64_LDST64_ABS_LO12_NC
        | R_AARCH64_LDST128_ABS_LO12_NC => Part::Offset(fixup.align.min(PAGE)),
        _ => Part::Other,
    }
}

fn apply(linker: &mut Linker, fixups: &[Fixup]) -> Result<()> {
    let fixup @ &Fixup { kind, place, .. } = &fixups[0];
    let error = |problem| fixup.error(NAMES_R_AARCH64.name(kind), problem);
    let mut target = fixup.symbol.wrapping_add_signed(fixup.addend);
    let is_initial_exec =
        matches!(kind, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC);
    let from_thread = linker.thread_offset(target);
    if is_initial_exec {
        target = linker.paged_entry((from_thread, None), PAGE)?;
    } else if reach(kind) == Some(Reach::ThreadLocal) {
        // A linker that rewrites the sequence finds its call by this mark.
        let is_mark = |it: &Fixup| it.kind == R_AARCH64_TLSDESC_CALL && it.symbol == fixup.symbol;
        if !fixups.iter().any(is_mark) {
            return Err(error("has no R_AARCH64_TLSDESC_CALL after it"));
        }
        let resolver = linker.veneer(u64::MAX, &RESOLVER, |_| RETURN)?;
        target = linker.paged_entry((resolver, Some(from_thread)), PAGE)?;
    } else if reach(kind) == Some(Reach::Table) {
        target = linker.paged_entry((target, None), PAGE)?;
    } else if matches!(kind, R_AARCH64_CALL26 | R_AARCH64_JUMP26) && fixup.allows_veneer {
        target = linker.veneer(target, &CLOBBER_SCRATCH, branch)?;
    }
    let own_page = own_page(linker, fixup, target);
    let (distance, pages) = (target.wrapping_sub(place), (target >> 12).wrapping_sub(place >> 12));
    let signed = |value: u64, width, scale| {
        fits(value, width, scale).then_some(value >> scale).ok_or_else(|| error("is out of range"))
    };
    let offset = |scale: u32| {
        let aligned = target.trailing_zeros() >= scale;
        let low = own_page.map_or(target % PAGE, |page| target.wrapping_sub(page));
        aligned.then_some(low >> scale).ok_or_else(|| error("is misaligned"))
    };
    if let (R_AARCH64_ADR_PREL_PG_HI21, Some(page)) = (kind, own_page) {
        let word = u64::from(linker.word(place));
        (word & 0x9f00_0000 == 0x9000_0000)
            .then_some(())
            .ok_or_else(|| error("is not on an `adrp`"))?;
        let moves = [MOVZ, MOVK, MOVK, MOVK].into_iter().zip(0..);
        let moves =
            moves.map(|(op, at)| op | at << 21 | (page >> (16 * at) & 0xffff) << 5 | word & 31);
        let detour = linker.detour(place + 4, &Vec::from_iter(moves), branch)?;
        return linker.write_code(place, branch(detour.wrapping_sub(place)));
    }
    match kind {
        R_AARCH64_ABS64 => linker.write(place, 8, target),
        R_AARCH64_PREL64 => linker.write(place, 8, distance),
        R_AARCH64_PREL32 | R_AARCH64_PLT32 => linker.write(place, 4, signed(distance, 32, 0)?),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => linker.patch(place, 0, 26, signed(distance, 26, 2)?),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 | R_AARCH64_GOT_LD_PREL19 => {
            linker.patch(place, 5, 19, signed(distance, 19, 2)?)
        }
        R_AARCH64_TSTBR14 => linker.patch(place, 5, 14, signed(distance, 14, 2)?),
        R_AARCH64_ADR_PREL_LO21 => patch_address(linker, place, signed(distance, 21, 0)?),
        R_AARCH64_ADR_PREL_PG_HI21
        | R_AARCH64_ADR_GOT_PAGE
        | R_AARCH64_TLSDESC_ADR_PAGE21
        | R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => {
            patch_address(linker, place, signed(pages, 21, 0)?)
        }
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC | R_AARCH64_TLSDESC_ADD_LO12 => {
            linker.patch(place, 10, 12, offset(0)?)
        }
        R_AARCH64_LDST16_ABS_LO12_NC => linker.patch(place, 10, 12, offset(1)?),
        R_AARCH64_LDST32_ABS_LO12_NC => linker.patch(place, 10, 12, offset(2)?),
        R_AARCH64_LDST64_ABS_LO12_NC
        | R_AARCH64_LD64_GOT_LO12_NC
        | R_AARCH64_TLSDESC_LD64_LO12
        | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => linker.patch(place, 10, 12, offset(3)?),
        R_AARCH64_LDST128_ABS_LO12_NC => linker.patch(place, 10, 12, offset(4)?),
        R_AARCH64_MOVW_UABS_G0_NC => linker.patch(place, 5, 16, target),
        R_AARCH64_MOVW_UABS_G1_NC => linker.patch(place, 5, 16, target >> 16),
        R_AARCH64_MOVW_UABS_G2_NC => linker.patch(place, 5, 16, target >> 32),
        R_AARCH64_MOVW_UABS_G3 => linker.patch(place, 5, 16, target >> 48),
        R_AARCH64_TLSLE_ADD_TPREL_HI12 => {
            linker.patch(place, 10, 12, signed(from_thread, 25, 0)? >> 12)
        }
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => linker.patch(place, 10, 12, from_thread),
        R_AARCH64_TLSDESC_CALL => {
            let is_call = linker.word(place) & 0xffff_fc1f == 0xd63f_0000;
            is_call.then_some(()).ok_or_else(|| error("is not on a `blr`"))
        }
        _ => Err(error("is not supported")),
    }
}

fn branch(distance: u64) -> u64 {
    0x1400_0000 | distance >> 2 & 0x03ff_ffff
}

/// The "page" of the target's block alone, if it has one. A detour from the `adrp` forms it.
fn own_page(linker: &Linker, fixup: &Fixup, target: u64) -> Option<u64> {
    let (start, distance) = linker.shift.block(target, fixup.align)?;
    (part(fixup) != Part::Other).then(|| start.wrapping_sub(distance))
}

/// The immediate of `adr` and `adrp`, which is in two pieces.
fn patch_address(linker: &mut Linker, place: u64, value: u64) -> Result<()> {
    linker.patch(place, 29, 2, value)?;
    linker.patch(place, 5, 19, value >> 2)
}
