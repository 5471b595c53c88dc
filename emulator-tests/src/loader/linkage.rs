//! Holds the object's symbol table to the module: what other objects may name, replace or write.
//!
//! A function's size and the names of local symbols are harmless: only tools read them.

use super::sections::Loaded;
use super::{LoadError, Result};
use crate::{Kind, Mismatch, Unmodelled};
use lockstep_ir::llvm::{self, DataLayout, Linkage, Module, Variable, Visibility};
use object::elf::{self, SymbolBind, SymbolType, SymbolVisibility};
use object::{
    File, Object, ObjectComdat, ObjectSection, ObjectSymbol, SectionIndex, Symbol, SymbolFlags,
    SymbolSection,
};
use rustc_hash::FxHashMap;

/// What the module says that a name is.
#[derive(Clone, Copy)]
pub struct Meant<'a> {
    pub symbol: &'a llvm::Symbol,
    role: Role<'a>,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Declaration,
    Function,
    Variable(&'a Variable),
    Alias,
}

pub type Names<'a> = FxHashMap<&'a str, Meant<'a>>;

/// A leading byte 1 asks for the rest of the name as it is.
pub fn name_in_object(symbol: &llvm::Symbol) -> &str {
    symbol.name.trim_start_matches('\u{1}')
}

pub fn names(module: &Module) -> Names<'_> {
    let or_declared = |role: Option<_>| role.unwrap_or(Role::Declaration);
    let variables = (module.variables.values())
        .map(|it| (&it.symbol, or_declared(it.initializer.as_ref().map(|_| Role::Variable(it)))));
    let functions = (module.functions.values())
        .map(|it| (&it.symbol, or_declared(it.body.as_ref().map(|_| Role::Function))));
    // A weak alias replaces the declaration that stands for it.
    let aliases = module.aliases.iter().map(|it| (&it.symbol, Role::Alias));
    let all = variables.chain(functions).chain(aliases);
    all.map(|(symbol, role)| (name_in_object(symbol), Meant { symbol, role })).collect()
}

/// Whether another library may supply the symbol.
pub fn is_preemptible(symbol: &llvm::Symbol) -> bool {
    !symbol.is_internal() && !symbol.dso_local && symbol.visibility == Visibility::Default
}

/// A symbol's binding, type and visibility.
#[derive(Clone, Copy)]
pub struct Info {
    binding: SymbolBind,
    pub kind: SymbolType,
    visibility: SymbolVisibility,
}

impl Info {
    pub fn of(symbol: &Symbol) -> Result<Info> {
        /// It keeps the dynamic loader from changing any register, which is more than we rely on.
        const VARIANT_PCS: u8 = 0x80;
        let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else {
            return Err(LoadError::Invalid("it is not an ELF file".into()));
        };
        let (binding, kind) = (st_info.st_bind(), st_info.st_type());
        let what = match symbol.section() {
            _ if binding.0 > elf::STB_WEAK.0 => format!("the binding {}", binding.0),
            _ if kind.0 > elf::STT_TLS.0 => format!("the type {}", kind.0),
            _ if st_other.0 & !3 & !VARIANT_PCS != 0 => format!("the flags {:#x}", st_other.0),
            SymbolSection::Unknown => "the special section".into(),
            _ => return Ok(Info { binding, kind, visibility: st_other.visibility() }),
        };
        Err(LoadError::Unmodelled(format!("{what} of the symbol `{}`", symbol.name()?)))
    }

    fn binding(self) -> &'static str {
        ["local", "global", "weak"][usize::from(self.binding.0)]
    }

    fn visibility(self) -> &'static str {
        ["default", "internal", "hidden", "protected"][usize::from(self.visibility.0)]
    }
}

/// The first fault in the symbol table, and the first symbol that the module does not explain.
#[derive(Default)]
pub struct Findings {
    pub fault: Option<Mismatch>,
    pub gap: Option<Unmodelled>,
}

/// The subject of a fault without its symbol, what was expected, and what is there.
type Difference = (&'static str, String, String);
type Checked = std::result::Result<(), Difference>;

fn require(holds: bool, subject: &'static str, expected: &str, actual: &str) -> Checked {
    if holds { Ok(()) } else { Err((subject, expected.into(), actual.into())) }
}

/// The section that a symbol is defined in.
struct Home<'a> {
    loaded: Loaded,
    name: &'a str,
    size: u64,
    align: u64,
    group: Option<&'a str>,
}

pub fn check(
    file: &File,
    names: &Names,
    sections: &[Option<Loaded>],
    layout: DataLayout,
) -> Result<Findings> {
    let mut groups: FxHashMap<SectionIndex, &str> = FxHashMap::default();
    for comdat in file.comdats() {
        let name = comdat.name()?;
        groups.extend(comdat.sections().map(|index| (index, name)));
    }
    let mut findings = Findings::default();
    for symbol in file.symbols() {
        let (info, name) = (Info::of(&symbol)?, symbol.name()?);
        if [elf::STT_FILE, elf::STT_SECTION].contains(&info.kind) {
            continue;
        }
        let checked = match (names.get(name), symbol.is_undefined()) {
            (None, true) => continue,
            (Some(meant), true) => check_reference(meant, info),
            (None | Some(Meant { role: Role::Declaration, .. }), false) => {
                // A compiler's own helpers, such as thunks, are weak and hidden.
                let is_helper = info.binding == elf::STB_WEAK && info.visibility == elf::STV_HIDDEN;
                let is_private = symbol.is_local() || is_helper;
                if !is_private || names.contains_key(name) {
                    findings.gap.get_or_insert_with(|| Unmodelled::Definition(name.into()));
                }
                continue;
            }
            (Some(meant), false) => {
                let mut home = None;
                if let Some(index) = symbol.section_index()
                    && let Some(&Some(loaded)) = sections.get(index.0)
                {
                    let (section, group) = (file.section_by_index(index)?, groups.get(&index));
                    let (name, size, align) = (section.name()?, section.size(), section.align());
                    home = Some(Home { loaded, name, size, align, group: group.copied() });
                }
                check_definition(meant, &symbol, info, home, layout)
            }
        };
        if let Err((subject, expected, actual)) = checked {
            let subject = format!("{subject} of @{name}");
            findings.fault.get_or_insert(Kind::Miscompile.mismatch(subject, expected, actual));
        }
    }
    Ok(findings)
}

fn visibility(symbol: &llvm::Symbol) -> &'static str {
    match symbol.visibility {
        Visibility::Default => "default",
        Visibility::Hidden => "hidden",
        Visibility::Protected => "protected",
    }
}

fn check_reference(&Meant { symbol, role }: &Meant, info: Info) -> Checked {
    match role {
        Role::Declaration => {}
        Role::Variable(_) => return require(false, "the symbol", "a definition", "a reference"),
        // An object may lack a function that was not compiled, and so its aliases.
        Role::Function | Role::Alias => return Ok(()),
    }
    // The copy in another object may have any binding.
    if symbol.markers.has("available_externally") {
        return Ok(());
    }
    let binding = if symbol.linkage == Linkage::ExternWeak { "weak" } else { "global" };
    require(info.binding() == binding, "the binding", binding, info.binding())?;
    let is_right = ["default", visibility(symbol)].contains(&info.visibility());
    require(is_right, "the visibility", visibility(symbol), info.visibility())
}

fn check_definition(
    &Meant { symbol, role }: &Meant,
    entry: &Symbol,
    info: Info,
    home: Option<Home>,
    layout: DataLayout,
) -> Checked {
    let binding = match symbol.linkage {
        Linkage::Internal | Linkage::Private => "local",
        Linkage::External => "global",
        Linkage::Common if entry.is_common() => "global",
        Linkage::Weak | Linkage::ExternWeak | Linkage::Common => "weak",
    };
    require(info.binding() == binding, "the binding", binding, info.binding())?;
    if !symbol.is_internal() {
        let wanted = visibility(symbol);
        require(info.visibility() == wanted, "the visibility", wanted, info.visibility())?;
        // The dynamic loader goes by the type, and copies as much of a variable as its size says.
        let (kind, name) = match role {
            _ if symbol.thread_local => (elf::STT_TLS, "thread-local"),
            Role::Function => (elf::STT_FUNC, "a function"),
            Role::Variable(_) => (elf::STT_OBJECT, "an object"),
            Role::Alias | Role::Declaration => (info.kind, ""),
        };
        require(info.kind == kind, "the symbol's type", name, "another")?;
    }
    let (mut size, mut align) = (0, symbol.align.unwrap_or(1));
    if let Role::Variable(variable) = role {
        size = layout.size(&variable.ty);
        align = symbol.align.unwrap_or_else(|| layout.align(&variable.ty).min(8));
        if entry.size() < size && (!symbol.is_internal() || entry.is_common()) {
            return Err(("the size", size.to_string(), entry.size().to_string()));
        }
    }
    let start_align = match &home {
        Some(home) => home.align.max(1),
        None if entry.is_common() => {
            let may_be_common = symbol.linkage == Linkage::Common && !symbol.thread_local;
            require(may_be_common, "the section", "one of its own", "that of common symbols")?;
            0
        }
        // An alias may name a fixed address.
        None if matches!(role, Role::Alias) => return Ok(()),
        None => return require(false, "the section", "one that is loaded", "none such"),
    };
    // The value of a common symbol is its alignment.
    let assured = start_align | entry.address();
    if !assured.is_multiple_of(align) {
        let actual = format!("a multiple of {}", 1u64 << assured.trailing_zeros());
        return Err(("the address", format!("a multiple of {align}"), actual));
    }
    let Some(home) = home.filter(|_| !matches!(role, Role::Alias)) else { return Ok(()) };
    let fits = entry.address().saturating_add(size) <= home.size;
    require(fits, "the end", "one within its section", "one beyond it")?;
    check_section(symbol, role, &home)
}

fn check_section(symbol: &llvm::Symbol, role: Role, home: &Home) -> Checked {
    let Loaded { is_code, is_writable, is_thread_local, is_mergeable, .. } = home.loaded;
    let expect = |holds, expected| require(holds, "the section", expected, home.name);
    let kind = if symbol.thread_local { "a thread-local one" } else { "one that threads share" };
    expect(is_thread_local == symbol.thread_local, kind)?;
    match (&symbol.section, role) {
        (Some(name), Role::Variable(_)) => expect(name == home.name, name)?,
        (Some(name), _) => expect(name == home.name && is_code, name)?,
        (None, Role::Variable(variable)) => {
            expect(variable.constant || is_writable, "one that can be written")?;
            let has_no_identity = variable.constant
                && ["unnamed_addr", "local_unnamed_addr"].iter().any(|it| symbol.markers.has(it));
            expect(has_no_identity || !is_mergeable, "one that is not merged")?;
        }
        (None, _) => expect(is_code, "one that can be executed")?,
    }
    // The marker is that of a group which keeps every copy.
    let wanted = symbol.comdat.as_deref().filter(|_| !symbol.markers.has("comdat"));
    let is_right = match (wanted, home.group) {
        // A group that has the name of its section is known by that section's symbol.
        (Some(wanted), Some(group)) => {
            group.ends_with(wanted.trim_start_matches('\u{1}')) || group.is_empty()
        }
        (None, Some(_)) => symbol.comdat.is_some(),
        (wanted, None) => wanted.is_none(),
    };
    require(is_right, "the comdat", wanted.unwrap_or("none"), home.group.unwrap_or("none"))
}
