//! Unwind tables, from the marks on the words that make and remove a frame.
//!
//! They hold at every instruction, so that a debugger or a signal handler can walk the stack from
//! anywhere.

use super::Code;
use super::emitter::Description;
use super::exceptions::{INDIRECT, reference_name, table_name};
use super::frame::{Frame, Stage};
use super::word::{Purpose, WORD_BYTES, Word};
use gimli::write::{Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec};
use gimli::write::{FrameDescriptionEntry, FrameTable, RelocateWriter, Relocation};
use gimli::write::{RelocationTarget, Writer};
use gimli::{DwEhPe, Register, RunTimeEndian};
use lockstep_ir::llvm::DataLayout;
use lockstep_isa::FLOAT;
use std::collections::BTreeMap;

/// In a common entry: after its length, its identifier and its version.
const AUGMENTATION_OFFSET: usize = 9;

/// How an entry refers to its function and to its exception table.
pub(super) const RELATIVE: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);

/// Each instruction, with the index of the first word for which it holds.
pub(super) type Table = Vec<(u32, CallFrameInstruction)>;

fn dwarf(register: u8, target: &Description) -> Register {
    Register(target.bank_of(register).dwarf_number + u16::from(register % FLOAT % 32))
}

pub(super) fn describe(
    words: &[Word],
    frame: &Frame,
    target: &Description,
    big_endian: bool,
) -> Table {
    if frame.size == 0 && frame.key.is_none() {
        return Table::new();
    }
    if i32::try_from(frame.size).is_err() {
        // No offset says where the caller is, so a walk ends here.
        return vec![(0, CallFrameInstruction::Undefined(dwarf(target.link, target)))];
    }
    let (delay, saved) =
        (usize::from(target.delay_filler.is_some()), saved(frame, target, big_endian));
    let (mut table, mut stage) = (Table::new(), Stage::Absent);
    // Within an epilogue, the stage to go back to after it.
    let mut body = None;
    for (index, word) in words.iter().enumerate() {
        let is_in_slot = delay > 0 && index > 0 && words[index - 1].transfers();
        match word.purpose {
            // Nothing of this function runs after an epilogue's word in a delay slot.
            Purpose::Frame(next) if next > stage || !is_in_slot => {
                // A branch and its slot run as one, and a callee's return address lies in the slot.
                let at = (index + usize::from(!is_in_slot)) as u32;
                if next < stage && body.is_none() {
                    body = Some(stage);
                    table.push((at, CallFrameInstruction::RememberState));
                }
                table.extend(change(stage, next, frame, &saved, target).map(|it| (at, it)));
                stage = next;
            }
            _ => {}
        }
        let has_left = if delay > 0 { is_in_slot } else { word.transfers() };
        if let Some(earlier) = body.take_if(|_| has_left && index + 1 < words.len()) {
            table.push((index as u32 + 1, CallFrameInstruction::RestoreState));
            stage = earlier;
        }
    }
    table
}

/// The saved registers as the tables know them, which may be in parts, each with its offset from
/// the caller's stack pointer.
fn saved(frame: &Frame, target: &Description, big_endian: bool) -> Vec<(Register, i32)> {
    let parts = |&(register, offset): &(u8, i64)| {
        let (bank, Register(first)) = (target.bank_of(register), dwarf(register, target));
        let count = bank.preserved_bytes / bank.dwarf_bytes;
        (0..count).map(move |part| {
            let within = bank.dwarf_bytes * if big_endian { count - 1 - part } else { part };
            let offset = planted!(
                "unwind-slot-wrong",
                offset ^ (8 * i64::from(register != target.link)),
                offset
            );
            (Register(first + part as u16), (offset - frame.first_step) as i32 + within as i32)
        })
    };
    frame.saved.iter().flat_map(parts).collect()
}

fn change<'a>(
    from: Stage,
    to: Stage,
    frame: &Frame,
    saved: &'a [(Register, i32)],
    target: &Description,
) -> impl Iterator<Item = CallFrameInstruction> + use<'a> {
    let caller = |stage| match stage {
        Stage::Absent | Stage::Signed => (target.stack_pointer, 0),
        Stage::Opened | Stage::Saved => (target.stack_pointer, frame.first_step as i32),
        Stage::Whole => (target.stack_pointer, frame.size as i32),
        Stage::Anchored => (target.frame_pointer, (frame.size - frame.anchor()) as i32),
    };
    let ((old_base, old_offset), (base, offset)) = (caller(from), caller(to));
    let moved = if base != old_base {
        Some(CallFrameInstruction::CfaRegister(dwarf(base, target)))
    } else {
        (offset != old_offset).then_some(CallFrameInstruction::CfaOffset(offset))
    };
    let is_saved = to >= Stage::Saved;
    let changed = if is_saved == (from >= Stage::Saved) { &[] } else { saved };
    let signs = frame.key.is_some() && (from == Stage::Absent) != (to == Stage::Absent);
    let signed = signs.then_some(CallFrameInstruction::NegateRaState);
    signed.into_iter().chain(moved).chain(changed.iter().map(move |&(register, offset)| {
        if is_saved {
            CallFrameInstruction::Offset(register, offset)
        } else {
            CallFrameInstruction::Restore(register)
        }
    }))
}

/// As an assembler takes it.
pub(super) fn directive(instruction: &CallFrameInstruction) -> String {
    use CallFrameInstruction::{
        CfaOffset, CfaRegister, NegateRaState, Offset, RememberState, Restore, RestoreState,
        Undefined,
    };
    match *instruction {
        CfaRegister(Register(base)) => format!(".cfi_def_cfa_register {base}"),
        CfaOffset(offset) => format!(".cfi_def_cfa_offset {offset}"),
        Offset(Register(saved), offset) => format!(".cfi_offset {saved}, {offset}"),
        Restore(Register(saved)) => format!(".cfi_restore {saved}"),
        Undefined(Register(link)) => format!(".cfi_undefined {link}"),
        NegateRaState => ".cfi_negate_ra_state".into(),
        RememberState => ".cfi_remember_state".into(),
        RestoreState => ".cfi_restore_state".into(),
        _ => unreachable!("`describe` makes no other"),
    }
}

/// The contents of `.eh_frame`.
pub(super) struct Section {
    pub bytes: EndianVec<RunTimeEndian>,
    /// The index of each target, and where the distance to it goes. The functions come first.
    pub distances: Vec<(usize, u64)>,
    /// The other targets.
    pub names: Vec<String>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        if let RelocationTarget::Symbol(function) = relocation.target {
            self.distances.push((function, relocation.offset as u64));
        }
    }
}

pub(super) fn section<'a>(
    functions: impl Iterator<Item = &'a Code> + Clone,
    layout: DataLayout,
    target: &Description,
) -> gimli::write::Result<Section> {
    let address_size = (layout.pointer_width / 8) as u8;
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size };
    let link = dwarf(target.link, target);
    let mut common = CommonInformationEntry::new(encoding, WORD_BYTES as u8, -4, link);
    common.fde_address_encoding = RELATIVE;
    common.add_instruction(CallFrameInstruction::Cfa(dwarf(target.stack_pointer, target), 0));
    let endian = if layout.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let mut section = EhFrame(Section {
        bytes: EndianVec::new(endian),
        distances: Vec::new(),
        names: Vec::new(),
    });
    let (mut groups, count) = (BTreeMap::<_, Vec<_>>::new(), functions.clone().count());
    for (symbol, code) in functions.enumerate() {
        let personality = code.exceptions.as_ref().map(|it| &it.personality);
        groups.entry((code.has_b_key, personality)).or_default().push((symbol, code));
    }
    for ((has_b_key, personality), members) in groups {
        let mut named = |name: String| {
            section.0.names.push(name);
            Address::Symbol { symbol: count + section.0.names.len() - 1, addend: 0 }
        };
        // gimli cannot write the letter for the B key, so another that has no data keeps its place.
        common.signal_trampoline = has_b_key;
        common.personality = personality.map(|it| (DwEhPe(INDIRECT), named(reference_name(it))));
        common.lsda_encoding = personality.map(|_| RELATIVE);
        let mut table = FrameTable::default();
        let id = table.add_cie(common.clone());
        for (symbol, code) in members {
            let bytes = |words: u32| words * WORD_BYTES as u32;
            let mut entry = FrameDescriptionEntry::new(
                Address::Symbol { symbol, addend: 0 },
                bytes(code.words.len() as u32),
            );
            entry.lsda = personality.map(|_| named(table_name(&code.name)));
            code.unwind.iter().for_each(|(at, it)| entry.add_instruction(bytes(*at), it.clone()));
            table.add_fde(id, entry);
        }
        let start = section.0.bytes.len();
        table.write_eh_frame(&mut section)?;
        if has_b_key {
            let before = personality.map_or("zR", |_| "zLPR").len();
            section.0.bytes.write_at(start + AUGMENTATION_OFFSET + before, b"B")?;
        }
    }
    Ok(section.0)
}
