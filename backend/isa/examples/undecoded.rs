//! For `ci/rows`: prints how many words of code some ELF objects have, and then each that no row
//! decodes, as its bytes and the number of its relocation, if it has one.

use lockstep_isa::{InstructionSet, aarch64, mips};
use object::{Architecture, File, Object, ObjectSection, RelocationFlags, SectionKind};
use std::collections::HashMap;
use std::error::Error;

fn instruction_set(file: &File<'_>) -> Result<&'static InstructionSet, Box<dyn Error>> {
    match file.architecture() {
        Architecture::Aarch64 => Ok(&aarch64::SET),
        Architecture::Mips => {
            let flags = file.section_by_name(".MIPS.abiflags").map(|it| it.data()).transpose()?;
            Ok(mips::for_object(!file.is_little_endian(), flags.unwrap_or_default()))
        }
        other => Err(format!("{other:?} has no rows").into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut total, mut lines) = (0, String::new());
    for path in std::env::args_os().skip(1) {
        let bytes = std::fs::read(path)?;
        let file = File::parse(&*bytes)?;
        let set = instruction_set(&file)?;
        let read = if file.is_little_endian() { u32::from_le_bytes } else { u32::from_be_bytes };
        for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
            let kinds = section.relocations().filter_map(|(offset, it)| match it.flags() {
                RelocationFlags::Elf { r_type } => Some((offset, r_type)),
                _ => None,
            });
            let kinds: HashMap<_, _> = kinds.collect();
            let mut last = None;
            for (offset, &word) in (0..).step_by(4).zip(section.data()?.as_chunks().0) {
                // Megabytes of filling, as tests of long branches have, would swamp the count.
                if last.replace(word) == Some([0; 4]) && word == [0; 4] {
                    continue;
                }
                let (found, note) = match kinds.get(&offset) {
                    Some(&kind) => (set.decode_relocated(read(word), kind), kind.0.to_string()),
                    None => (set.decode(read(word)), String::new()),
                };
                total += 1;
                if found.is_none() {
                    lines += &format!("{} {note}\n", word.map(|byte| byte.to_string()).join(","));
                }
            }
        }
    }
    print!("{total}\n{lines}");
    Ok(())
}
