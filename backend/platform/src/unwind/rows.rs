//! Reads `.eh_frame`.

use super::actions::Reader;
use super::{Entry, Obstacle, Result};
use crate::Register;
use crate::abi::Abi;
use crate::loader::Image;
use crate::memory::Memory;
use gimli::{BaseAddresses, CfaRule, CieOrFde, EhFrame, Endianity, RegisterRule, RunTimeEndian};
use gimli::{UnwindContext, UnwindSection, UnwindTableRow, Vendor};
use lockstep_ir::llvm::DataLayout;

/// How to get the caller's registers back.
#[derive(Clone, Debug)]
pub struct Row {
    /// The caller's stack pointer is this register plus this number.
    pub base: (Register, i64),
    /// The words that lie at these distances from there. Any other register keeps its value.
    pub saved: Vec<(Register, i64)>,
    /// If the return address is signed, whether that is with the B key.
    pub signature: Option<bool>,
}

const SIGN_STATE: gimli::Register = gimli::AArch64::RA_SIGN_STATE;

/// gimli knows no letter for the B key. The one for a signal's frame has no data either, so it stands in.
fn respell_keys(mut bytes: &mut [u8], endian: RunTimeEndian) -> Result<()> {
    const AUGMENTATION: usize = 9;
    while bytes.len() > AUGMENTATION {
        let length = (endian.read_u32(bytes) as usize).saturating_add(4);
        let entry =
            bytes.split_off_mut(..length).ok_or(Obstacle::Wrong("an entry that is cut short"))?;
        if entry.len() > AUGMENTATION && entry[4..8] == [0; 4] {
            for letter in entry[AUGMENTATION..].iter_mut().take_while(|it| **it != 0) {
                match *letter {
                    b'B' => *letter = b'S',
                    b'S' => {
                        return Err(Obstacle::Unmodelled(
                            "the unwind table of a signal's frame".into(),
                        ));
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

pub(super) fn entries(
    memory: &mut Memory,
    layout: DataLayout,
    abi: &Abi,
    image: &Image,
) -> Result<Vec<Entry>> {
    let endian = if layout.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let (mut entries, mut context) = (Vec::new(), UnwindContext::new());
    for place in &image.unwind_tables {
        let mut bytes =
            memory.bytes(place.start, place.end - place.start).unwrap_or_default().to_vec();
        respell_keys(&mut bytes, endian)?;
        let (mut section, bases) =
            (EhFrame::new(&bytes, endian), BaseAddresses::default().set_eh_frame(place.start));
        section.set_address_size((layout.pointer_width / 8) as u8);
        section.set_vendor(if layout.pointer_width == 64 {
            Vendor::AArch64
        } else {
            Vendor::Default
        });
        let mut all = section.entries(&bases);
        while let Some(next) = all.next()? {
            let CieOrFde::Fde(partial) = next else { continue };
            let entry = partial.parse(EhFrame::cie_from_offset)?;
            if register(entry.cie().return_address_register(), layout) != Some(abi.link) {
                return Err(Obstacle::Unmodelled(
                    "a return address that is not in the link register".into(),
                ));
            }
            let (mut table, mut rows) = (entry.rows(&section, &bases, &mut context)?, Vec::new());
            while let Some(next) = table.next_row()? {
                let read = row(next, layout, entry.is_signal_trampoline());
                rows.push((
                    next.start_address(),
                    read.ok_or_else(|| {
                        Obstacle::Unmodelled("this kind of row of an unwind table".into())
                    }),
                ));
            }
            let code = entry.initial_address()..entry.end_address();
            let mut reader = Reader { memory, layout, image, endian };
            let personality = entry.personality().map(|it| reader.follow(it));
            let pointers = personality.clone().zip(entry.lsda().filter(|it| it.pointer() != 0));
            let sites =
                pointers.map(|(personality, table)| reader.sites(code.start, personality?, table));
            entries.push(Entry { code, rows, personality, sites });
        }
    }
    Ok(entries)
}

fn register(gimli::Register(number): gimli::Register, layout: DataLayout) -> Option<Register> {
    match (number, layout.pointer_width) {
        (..32, _) => Some(Register::General(number as u8)),
        (32..64, 32) => Some(Register::Float(number as u8 - 32)),
        (64..96, 64) => Some(Register::FloatLow(number as u8 - 64)),
        _ => None,
    }
}

fn row(read: &UnwindTableRow<usize>, layout: DataLayout, has_b_key: bool) -> Option<Row> {
    let &CfaRule::RegisterAndOffset { register: base, offset } = read.cfa() else { return None };
    let mut row =
        Row { base: (register(base, layout)?, offset), saved: Vec::new(), signature: None };
    for (number, rule) in read.registers() {
        match *rule {
            RegisterRule::Offset(offset) => row.saved.push((register(*number, layout)?, offset)),
            RegisterRule::Constant(state) if *number == SIGN_STATE => {
                row.signature = (state == 1).then_some(has_b_key)
            }
            RegisterRule::SameValue => {}
            _ => return None,
        }
    }
    (read.saved_args_size() == 0).then_some(row)
}
