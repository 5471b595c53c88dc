//! Every row of the instruction sets, tested from the row itself on boundary and random operands:
//! decoding after encoding, its text and bits against llvm-mc, and its meaning against Unicorn.
//!
//! `LOCKSTEP_ROWS=ADD,.shift` keeps to the rows whose names hold one of these.

mod hardware;
mod meanings;
mod model;
mod qemu;
mod relocations;
mod samples;
mod substitutes;

use crate::support::{assemble, llc, options, programs, repository, section, target};
use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Level, NoObserver, Target};
use lockstep_ir::mir::{self, OperandKind};
use lockstep_ir::{Bits, Concrete, llvm};
use lockstep_isa::{Encoding, FloatRegisters, Instruction, mips};
use object::elf::RelocationType;
use object::{Object, ObjectSection, RelocationFlags, SectionKind};
use rand::SeedableRng;
use rand::rngs::StdRng;
use samples::{Subject, is_mips};
use std::collections::{BTreeMap, HashSet};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

fn bytes(target: &Target, word: u32) -> [u8; 4] {
    if target.layout().big_endian { word.to_be_bytes() } else { word.to_le_bytes() }
}

fn text(word: &Instruction) -> String {
    word.text(|field, bytes| match field.kind {
        OperandKind::Symbol => "symbol".into(),
        _ => format!(".{bytes:+}"),
    })
}

/// The words of every sample, and then what words near to those decode to.
fn words(subject: Subject) -> Vec<Instruction> {
    let random = &mut StdRng::seed_from_u64(1);
    let samples = subject.by_row(random).concat();
    let own: Vec<_> = samples.into_iter().flat_map(|it| subject.target.expand(it)).collect();
    let near = subject.neighbours(&own, random);
    [own, near].concat()
}

fn source(subject: Subject, words: &[Instruction]) -> String {
    const MIPS: &str = ".option pic0\n.set noreorder\n.set nomacro\n.set noat\n";
    let header = match subject.set.float_registers {
        FloatRegisters::Cleared => ".arch armv8-a+lse+cssc\n".to_owned(),
        FloatRegisters::Even => format!(".module fp=xx\n{MIPS}"),
        FloatRegisters::Paired => format!(".module fp=32\n{MIPS}"),
    };
    words.iter().fold(header, |all, word| all + &text(word) + "\n")
}

/// Fails with the first complaint about each row.
fn assert_none<'a>(subject: Subject, complaints: impl Iterator<Item = (&'a Instruction, String)>) {
    let mut by_row = BTreeMap::new();
    for (word, complaint) in complaints {
        by_row.entry(word.row.name).or_insert(complaint);
    }
    assert!(by_row.is_empty(), "on {subject:?}: {by_row:#?}");
}

/// By the index of the word that each completes.
fn relocations(section: &object::Section<'_, '_>) -> BTreeMap<usize, RelocationType> {
    let entry = |(offset, relocation): (u64, object::Relocation)| match relocation.flags() {
        RelocationFlags::Elf { r_type } => (offset as usize / 4, r_type),
        other => panic!("{other:?} is not ELF"),
    };
    section.relocations().map(entry).collect()
}

#[test]
fn no_two_rows_share_a_name() {
    for target in Target::all() {
        let mut names = HashSet::new();
        for row in target.instruction_set().rows {
            assert!(names.insert(row.name), "{row:?} on {target:?}");
        }
    }
}

#[test]
fn decoding_undoes_encoding() {
    for subject in Subject::all() {
        for sample in subject.by_row(&mut StdRng::seed_from_u64(3)).concat() {
            if let Encoding::Word(..) = sample.row.encoding {
                // Several conditions name the same flags in `ccmp`, so the text is what must come back.
                let found = sample.row.decode(sample.encode(), sample.operands.size);
                assert_eq!(found.as_ref().map(text), Some(text(&sample)));
            }
            for word in subject.target.expand(sample) {
                let found = subject.decode(word.encode(), word.row);
                assert_eq!(found.map(|it| it.encode()), Some(word.encode()), "{word:?}");
            }
        }
    }
}

#[test]
fn a_word_decodes_to_its_most_specific_row_or_to_none() {
    for (name, word, expected) in [
        ("aarch64", 0xeb01_001f, Some("cmp x0, x1")),
        ("aarch64", 0xf100_1420, Some("subs x0, x1, #5")),
        ("aarch64", 0x9100_43ff, Some("add sp, sp, #16")),
        ("aarch64", 0, None),
        ("aarch64", 0x9400_0002, Some("bl .+8")),
        ("aarch64", 0x4e62_8420, Some("add v0.8h, v1.8h, v2.8h")),
        ("aarch64", 0x5ee2_8420, Some("add d0, d1, d2")),
        ("aarch64", 0xf820_0020, Some("ldadd x0, x0, [x1]")),
        // `svc #0`, `ldp x0, x0, [x1]`, and an `add` of vectors with one lane.
        ("aarch64", 0xd400_0001, None),
        ("aarch64", 0xa940_0020, None),
        ("aarch64", 0x0ee2_8420, None),
        ("mips", 0, Some("nop")),
        ("mips", 0x1000_0003, Some("b .+16")),
        // `syscall`, and `mov.s $f1, $f0`.
        ("mips", 0x0000_000c, None),
        ("mips", 0x4600_0046, None),
    ] {
        let found = target(name).instruction_set().decode(word);
        assert_eq!(found.as_ref().map(text).as_deref(), expected, "{word:#x} on {name}");
    }
}

/// `mov.s $f1, $f0` needs registers of 32 bits, and `mov.d $f1, $f0` is wrong with those.
#[test]
fn an_odd_float_register_decodes_only_where_the_object_fixes_its_place() {
    for (fp_abi, has_odd_singles) in [(1, true), (5, false), (6, false), (7, false)] {
        for big_endian in [true, false] {
            let set = mips::for_object(big_endian, &[0, 0, 32, 2, 1, 1, 0, fp_abi]);
            assert_eq!(set.isa.layout.big_endian, big_endian);
            assert_eq!(set.decode(0x4600_0046).is_some(), has_odd_singles);
            assert_eq!(set.decode(0x4620_0046), None);
        }
    }
    assert_eq!(mips::for_object(true, &[]).decode(0x4600_0046), None);
}

#[test]
fn text_assembles_to_the_same_bits_and_relocations() {
    for subject in Subject::all() {
        let words = words(subject);
        let object = assemble(subject.target, &source(subject, &words));
        let file = object::File::parse(&*object).unwrap();
        let relocations = relocations(&file.section_by_name(".text").unwrap());
        let theirs = section(&object, ".text");
        assert_eq!(theirs.len(), 4 * words.len());
        let pairs = words.iter().zip(theirs.chunks(4)).enumerate();
        let complaints = pairs.filter_map(|(index, (word, theirs))| {
            let ours = (&bytes(subject.target, word.encode())[..], word.row.relocation.as_ref());
            let theirs = (theirs, relocations.get(&index));
            (ours != theirs)
                .then(|| (word, format!("`{}` is {theirs:x?}, not {ours:x?}", text(word))))
        });
        assert_none(subject, complaints);
    }
}

/// The instructions that llvm-mc prints. A warning, as of an unpredictable word, is an error.
fn listing(target: &Target, action: &[&str], input: &str) -> Vec<String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let cpu = if is_mips(target) { "-mcpu=mips32r2" } else { "-mattr=+lse,+cssc" };
    let output = Command::new("llvm-mc-22")
        .args(action)
        .args(["-triple", target.triple(), cpu])
        .stdin(file)
        .output();
    let output = output.expect("llvm-mc-22 is missing; run ci/setup");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{errors}");
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    let code = lines.map(|line| line.split("//").next().unwrap().trim());
    code.filter(|line| line.starts_with(char::is_lowercase)).map(str::to_owned).collect()
}

/// LLVM has its own choice of aliases, so our text is compared as LLVM prints it back.
#[test]
fn bits_disassemble_to_the_same_text() {
    for subject in Subject::all() {
        let (target, words) = (subject.target, words(subject));
        let line = |word: &Instruction| {
            bytes(target, word.encode()).map(|byte| format!("{byte} ")).concat() + "\n"
        };
        let theirs =
            listing(target, &["--disassemble"], &words.iter().map(line).collect::<String>());
        // The assembler warns of a division by the zero register.
        let ours = listing(target, &["--assemble", "--no-warn"], &source(subject, &words));
        assert_eq!((ours.len(), theirs.len()), (words.len(), words.len()));
        let complaints =
            words.iter().zip(&ours).zip(&theirs).filter_map(|((word, ours), theirs)| {
                // The disassembler sees a symbol as zero, and prints a displacement in its own way.
                let [ours, theirs] = [ours, theirs].map(|line| match word.row.displacement() {
                    _ if word.row.relocation.is_some() => "",
                    Some(_) => line.trim_end_matches(|it| !matches!(it, ' ' | '\t')),
                    None => line,
                });
                // Only the disassembler names the shifts of nothing that are hints to a MIPS processor.
                let is_hint = ours.starts_with("sll\t$zero, $zero,")
                    && ["ssnop", "ehb", "pause"].contains(&theirs);
                (ours != theirs && !is_hint).then(|| (word, format!("`{ours}` is `{theirs}`")))
            });
        assert_none(subject, complaints);
    }
}

/// The architecture defines 1,302 of 32 bits and 5,334 of 64, all of them rotated runs of ones.
#[test]
fn every_logical_immediate_is_accepted() {
    let kind = target("aarch64").isa().instr_named("ANDi").unwrap().operands[1];
    let OperandKind::Imm(_, test) = kind else { panic!("ANDi takes an immediate") };
    for (size, expected) in [(32, 1302), (64, 5334)] {
        let mut accepted = HashSet::new();
        for (period, ones) in [2, 4, 8, 16, 32, 64]
            .into_iter()
            .flat_map(|period| (0..=period).map(move |ones| (period, ones)))
        {
            let pattern =
                (0..64).filter(|bit| bit % period < ones).fold(0_u64, |all, bit| all | 1 << bit);
            let rotations = (0..period).map(|by| Bits::new(size, pattern.rotate_left(by)));
            accepted.extend(rotations.filter(|bits| {
                mir::with_cpu(&Concrete, size, std::slice::from_ref(bits), |cpu| {
                    test(cpu, cpu.operand(0))
                })
                .is_one()
            }));
        }
        assert_eq!(accepted.len(), expected);
    }
}

/// Asserts that every word of the code of `source` decodes, and gives how many there are: none, if
/// it is a test of what is refused.
fn decode_program(compiler: &Compiler<'_>, name: &str, source: &str) -> usize {
    let target = compiler.target();
    let module = llvm::parse(source).ok().filter(|module| target.check_module(module).is_ok());
    let Some(module) = module else { return 0 };
    let supported = |id| compiler.compile(&module, id, &mut NoObserver).ok();
    let code: Vec<_> = module.definitions().filter_map(supported).collect();
    let Ok(object) = compiler.object(&module, &code) else { return 0 };
    let listed = code.iter().flat_map(|code| code.instructions());
    let tables: HashSet<u32> =
        listed.filter(|it| it.text.starts_with(".long")).map(|it| it.bits).collect();
    decode_object(target, name, &object, &tables)
}

/// Asserts that every word of code but those of `tables` decodes, and gives how many there are.
fn decode_object(target: &Target, name: &str, object: &[u8], tables: &HashSet<u32>) -> usize {
    let file = object::File::parse(object).unwrap();
    let set = match file.section_by_name(".MIPS.abiflags") {
        Some(flags) => mips::for_object(target.layout().big_endian, flags.data().unwrap()),
        None => target.instruction_set(),
    };
    let mut count = 0;
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let relocations = relocations(&section);
        for (index, &word) in section.data().unwrap().as_chunks().0.iter().enumerate() {
            let word = if target.layout().big_endian {
                u32::from_be_bytes(word)
            } else {
                u32::from_le_bytes(word)
            };
            let found = match relocations.get(&index) {
                Some(&relocation) => set.decode_relocated(word, relocation),
                None => set.decode(word),
            };
            // Zeros pad a function to its alignment.
            let is_data = tables.contains(&word) || word == 0;
            assert!(found.is_some() || is_data, "{word:#010x} in {name} on {target:?}");
            count += 1;
        }
    }
    count
}

#[test]
fn every_word_of_the_corpus_decodes() {
    let entries = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries(repository().join("corpus")).filter(|it| it.is_dir()).flat_map(entries);
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|it| it == "ll")).collect();
    for target in Target::all() {
        for mut options in [options(Level::O2, None, None), options(Level::O0, None, Some(8))] {
            options.check = false;
            let compiler = Compiler::new(target, RuleSet::builtin(), options);
            let count = |path: &PathBuf| {
                decode_program(
                    &compiler,
                    &path.to_string_lossy(),
                    &std::fs::read_to_string(path).unwrap(),
                )
            };
            let total: usize = files.iter().map(count).sum();
            assert!(total > 3000, "only {total} words were compiled for {target:?}");
        }
    }
}

#[test]
fn every_word_that_llc_makes_of_some_programs_decodes() {
    for target in Target::all() {
        // GlobalISel for MIPS crashes on some of the programs.
        let selector = if is_mips(target) { "-global-isel=0" } else { "-global-isel" };
        for options in [
            &["-O2"][..],
            &["-O0", "-global-isel=0", "-relocation-model=static"],
            &["-O2", selector, "-global-isel-abort=0", "-relocation-model=static"],
        ] {
            let count = |text: &String| {
                decode_object(
                    target,
                    &options.join(" "),
                    &llc(target, options, text),
                    &HashSet::new(),
                )
            };
            let total: usize = programs().iter().map(count).sum();
            assert!(total > 300, "only {total} words were compiled for {target:?}");
        }
    }
}
