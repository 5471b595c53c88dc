//! The relocations of MIPS o32, whose addends are in the bytes to patch.

use super::Result;
use super::fixups::{Fixup, Relocations};
use super::linker::{Linker, fits};
use super::references::Reach;
use super::targets::Part;
use object::elf::*;

const R_MIPS_PC21_S2: RelocationType = RelocationType(60);
const R_MIPS_PC26_S2: RelocationType = RelocationType(61);
const R_MIPS_PC32: RelocationType = RelocationType(248);

/// The number that the dynamic loader gives to the object.
pub const MODULE: u64 = 3;
/// What the upper half of an address selects.
const PAGE: u64 = 1 << 16;
/// `$k0`. No detour can start in a delay slot, so a `lui` becomes a load through this register.
pub const TABLE_REGISTER: u8 = 26;
const LUI: u32 = 0x0f;
const LW: u32 = 0x23;

pub const RELOCATIONS: Relocations =
    Relocations { name: |kind| NAMES_R_MIPS.name(kind), reach, aim, apply };

fn reach(kind: RelocationType) -> Option<Reach> {
    Some(match kind {
        R_MIPS_NONE | R_MIPS_JALR => Reach::Hint,
        R_MIPS_32 => Reach::Word,
        R_MIPS_26 => Reach::AbsoluteBranch,
        R_MIPS_PC16 | R_MIPS_PC21_S2 => Reach::NearBranch,
        R_MIPS_PC26_S2 => Reach::Branch,
        R_MIPS_GPREL32 | R_MIPS_GPREL16 | R_MIPS_PC32 => Reach::Relative,
        R_MIPS_HI16 => Reach::Absolute,
        R_MIPS_LO16 => Reach::Low,
        R_MIPS_GOT16 | R_MIPS_GOT_DISP | R_MIPS_GOT_HI16 | R_MIPS_GOT_LO16 => Reach::Table,
        R_MIPS_CALL16 | R_MIPS_CALL_HI16 | R_MIPS_CALL_LO16 => Reach::LazyTable,
        R_MIPS_TLS_TPREL_HI16 | R_MIPS_TLS_TPREL_LO16 => Reach::LocalExec,
        R_MIPS_TLS_DTPREL_HI16 | R_MIPS_TLS_DTPREL_LO16 => Reach::LocalDynamic,
        R_MIPS_TLS_GOTTPREL | R_MIPS_TLS_GD | R_MIPS_TLS_LDM => Reach::ThreadLocal,
        _ => return None,
    })
}

/// The upper half of an addend is here, and the lower at the next `R_MIPS_LO16` of the symbol.
fn paired_addend(linker: &mut Linker, fixups: &[Fixup]) -> Option<i32> {
    let partner =
        fixups.iter().find(|it| it.kind == R_MIPS_LO16 && it.symbol == fixups[0].symbol)?;
    let (high, low) = (linker.word(fixups[0].place), linker.word(partner.place) as i16);
    Some(((high << 16) as i32).wrapping_add(low.into()))
}

fn aim(linker: &mut Linker, fixups: &[Fixup]) -> Option<(i64, Part)> {
    let word = linker.word(fixups[0].place);
    let addend = match fixups[0].kind {
        _ if !fixups[0].is_local => 0,
        R_MIPS_32 => word as i32,
        R_MIPS_26 => (word << 6) as i32 >> 4,
        R_MIPS_GPREL16 => (word as i16).into(),
        R_MIPS_HI16 | R_MIPS_GOT16 => paired_addend(linker, fixups)?,
        R_MIPS_LO16 => 0,
        _ => return None,
    };
    let part = match fixups[0].kind {
        R_MIPS_HI16 => Part::High(fixups[0].symbol),
        R_MIPS_GOT16 if fixups[0].is_local => Part::High(fixups[0].symbol),
        R_MIPS_LO16 => Part::Low(fixups[0].symbol),
        _ => Part::Other,
    };
    Some((addend.into(), part))
}

fn apply(linker: &mut Linker, fixups: &[Fixup]) -> Result<()> {
    let fixup @ &Fixup { kind, place, .. } = &fixups[0];
    let error = |problem| fixup.error(NAMES_R_MIPS.name(kind), problem);
    let (gp, word) = (linker.global_pointer(), linker.word(place));
    let symbol = match fixup.name {
        // The distance from the `lui` of the pair, which the `addiu` follows at once.
        "_gp_disp" => gp.wrapping_sub(place).wrapping_add(if kind == R_MIPS_LO16 { 4 } else { 0 }),
        "__gnu_local_gp" | "_gp" => gp,
        _ => fixup.symbol,
    };
    let plus = |addend: i32| symbol.wrapping_add_signed(addend.into());
    let low = i32::from(word as i16);
    let paired = |linker: &mut Linker| {
        paired_addend(linker, fixups).map(plus).ok_or_else(|| error("has no R_MIPS_LO16 after it"))
    };
    let signed = |value: u64, scale| {
        fits(value, 16, scale).then_some(value >> scale).ok_or_else(|| error("is out of range"))
    };
    // It lies above the block, so that the low part is negative.
    let own_upper = |linker: &Linker, target: u64| {
        let (start, distance) = linker.shift.block(target, fixup.align)?;
        (fixup.name != "_gp_disp").then(|| start.wrapping_add(distance))
    };
    let half = match kind {
        R_MIPS_32 => return linker.write(place, 4, plus(word as i32)),
        R_MIPS_GPREL32 => return linker.write(place, 4, plus(word as i32).wrapping_sub(gp)),
        R_MIPS_PC32 => return linker.write(place, 4, plus(word as i32).wrapping_sub(place)),
        R_MIPS_26 => {
            let target = plus((word << 6) as i32 >> 4);
            let reaches = target >> 28 == (place + 4) >> 28 && target.is_multiple_of(4);
            return if reaches {
                linker.patch(place, 0, 26, target >> 2)
            } else {
                Err(error("is out of range"))
            };
        }
        R_MIPS_PC21_S2 | R_MIPS_PC26_S2 => {
            let width = if kind == R_MIPS_PC21_S2 { 21 } else { 26 };
            let distance = plus((word << (32 - width)) as i32 >> (30 - width)).wrapping_sub(place);
            fits(distance, width, 2).then_some(()).ok_or_else(|| error("is out of range"))?;
            return linker.patch(place, 0, width, distance >> 2);
        }
        R_MIPS_PC16 => signed(plus(low << 2).wrapping_sub(place), 2)?,
        R_MIPS_HI16 => {
            let target = paired(linker)?;
            match own_upper(linker, target) {
                None => high(target),
                Some(_) if word >> 26 != LUI => return Err(error("is not on a `lui`")),
                Some(upper) => {
                    linker.patch(place, 21, 11, u64::from(LW << 5) | u64::from(TABLE_REGISTER))?;
                    signed(linker.entry((upper, None))?.wrapping_sub(gp), 0)?
                }
            }
        }
        R_MIPS_LO16 => plus(low).wrapping_sub(own_upper(linker, plus(low)).unwrap_or(0)),
        R_MIPS_GPREL16 => signed(plus(low).wrapping_sub(gp), 0)?,
        // A local symbol's entry holds the 64 KiB page nearest to it.
        R_MIPS_GOT16 if fixup.is_local => {
            let target = paired(linker)?;
            let page = own_upper(linker, target).unwrap_or(high(target) << 16);
            signed(linker.entry((page, None))?.wrapping_sub(gp), 0)?
        }
        R_MIPS_GOT16 | R_MIPS_CALL16 | R_MIPS_GOT_DISP => {
            signed(linker.entry((symbol, None))?.wrapping_sub(gp), 0)?
        }
        R_MIPS_GOT_HI16 | R_MIPS_CALL_HI16 => {
            high(linker.paged_entry((symbol, None), PAGE)?.wrapping_sub(gp))
        }
        R_MIPS_GOT_LO16 | R_MIPS_CALL_LO16 => {
            linker.paged_entry((symbol, None), PAGE)?.wrapping_sub(gp)
        }
        R_MIPS_TLS_GOTTPREL => {
            let offset = linker.thread_offset(symbol);
            signed(linker.entry((offset, None))?.wrapping_sub(gp), 0)?
        }
        R_MIPS_TLS_GD | R_MIPS_TLS_LDM => {
            let offset = if kind == R_MIPS_TLS_GD { linker.dynamic_offset(symbol) } else { 0 };
            signed(linker.entry((MODULE, Some(offset)))?.wrapping_sub(gp), 0)?
        }
        R_MIPS_TLS_TPREL_HI16 => high(linker.thread_offset(plus(low))),
        R_MIPS_TLS_TPREL_LO16 => linker.thread_offset(plus(low)),
        R_MIPS_TLS_DTPREL_HI16 => high(linker.dynamic_offset(plus(low))),
        R_MIPS_TLS_DTPREL_LO16 => linker.dynamic_offset(plus(low)),
        _ => return Err(error("is not supported")),
    };
    linker.patch(place, 0, 16, half)
}

/// The upper half that gives `value` when the lower is added with its sign.
fn high(value: u64) -> u64 {
    value.wrapping_add(0x8000) >> 16 & 0xffff
}
