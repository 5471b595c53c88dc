//! An object is linked into plain memory, with no emulator and no compiler.

use lockstep_ir::interpreter::Placement;
use lockstep_ir::llvm::{self, DataLayout, Global};
use lockstep_platform::memory::Memory;
use lockstep_platform::{LoadError, Platform, Processor, Toolchain, loader};
use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};

const LAYOUT: DataLayout = DataLayout { big_endian: false, pointer_width: 64, max_int_align: 16 };
const MODULE: &str = "declare void @g()
define void @f() {
  call void @g()
  ret void
}";
const BRANCH: u32 = 0x1400_0000;

/// `f` is one branch to `g`.
fn object(weak: bool) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::Aarch64, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    let symbol = |name: &str, weak| Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    };
    let [f, g] = [symbol("f", weak), symbol("g", false)].map(|it| object.add_symbol(it));
    let offset = object.add_symbol_data(f, text, &BRANCH.to_le_bytes(), 4);
    let flags = RelocationFlags::Elf { r_type: elf::R_AARCH64_JUMP26 };
    object.add_relocation(text, Relocation { offset, symbol: g, addend: 0, flags }).unwrap();
    object.write().unwrap()
}

fn load(object: &[u8], memory: &mut Memory) -> loader::Image {
    let (module, toolchain) = (llvm::parse(MODULE).unwrap(), Toolchain::default());
    let file = loader::parse("aarch64", LAYOUT, object).unwrap();
    let platform = Platform::of(&file, &module, &toolchain).unwrap();
    assert_eq!(platform.processor, Processor::Armv8);
    loader::load(memory, LAYOUT, &module, &file, platform, &toolchain, 0).unwrap()
}

#[test]
fn a_branch_out_of_the_object_leads_to_a_stub() {
    let mut memory = Memory::new(LAYOUT);
    let image = load(&object(false), &mut memory);
    assert_eq!(image.defect, None);
    let f = llvm::parse(MODULE).unwrap().function_named("f").unwrap();
    let Placement::At(entry) = image.placements[&Global::Function(f)] else { panic!("no @f") };
    let mut word = |address| memory.load(address, 32).unwrap().word(0);
    let stub = entry + 4 * (word(entry) ^ u64::from(BRANCH));
    assert_eq!(image.describe_code(stub), "@g");
    assert_eq!(word(stub), Processor::Armv8.trap().into());
}

#[test]
fn a_symbol_that_is_not_as_the_module_says_is_a_defect() {
    let defect = load(&object(true), &mut Memory::new(LAYOUT)).defect.unwrap();
    assert_eq!(
        [defect.subject, defect.expected, defect.actual],
        ["the binding of @f", "global", "weak"]
    );
}

#[test]
fn an_object_for_another_target_is_refused() {
    assert!(matches!(loader::parse("mips", LAYOUT, &object(false)), Err(LoadError::Invalid(_))));
}
