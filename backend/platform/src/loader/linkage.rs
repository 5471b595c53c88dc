//! Holds the object's symbol table to the module: what other objects may name, replace or write.
//!
//! A function's size and the names of local symbols are harmless: only tools read them.

use super::placement::{Home, Wanted};
use super::sections::Loaded;
use super::{LoadError, Result, float_unit};
use crate::{Defect, Toolchain};
use lockstep_ir::llvm::{
    self, Alias, DataLayout, Function, Global, Linkage, Module, Variable, Visibility,
};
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
    /// `None` for an alias.
    pub global: Option<Global>,
    role: Role<'a>,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Declaration,
    Function(&'a Function),
    Variable(&'a Variable),
    Alias(&'a Alias),
}

pub type Names<'a> = FxHashMap<&'a str, Meant<'a>>;

/// A leading byte 1 asks for the rest of the name as it is.
pub fn name_in_object(symbol: &llvm::Symbol) -> &str {
    symbol.name.trim_start_matches('\u{1}')
}

pub fn names(module: &Module) -> Names<'_> {
    let or_declared = |role: Option<_>| role.unwrap_or(Role::Declaration);
    let variables = module.variables.iter().map(|(id, it)| {
        let role = or_declared(it.initializer.as_ref().map(|_| Role::Variable(it)));
        Meant { symbol: &it.symbol, global: Some(Global::Variable(id)), role }
    });
    let functions = module.functions.iter().map(|(id, it)| {
        let role = or_declared(it.body.as_ref().map(|_| Role::Function(it)));
        Meant { symbol: &it.symbol, global: Some(Global::Function(id)), role }
    });
    // A weak alias replaces the declaration that stands for it.
    let aliases = module.aliases.iter().map(|it| Meant {
        symbol: &it.symbol,
        global: None,
        role: Role::Alias(it),
    });
    variables.chain(functions).chain(aliases).map(|it| (name_in_object(it.symbol), it)).collect()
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
    pub defect: Option<Defect>,
    pub unexplained: Option<String>,
}

/// The subject of a fault without its symbol, what was expected, and what is there.
type Difference = (&'static str, String, String);
pub type Checked = std::result::Result<(), Difference>;

pub fn require(holds: bool, subject: &'static str, expected: &str, actual: &str) -> Checked {
    if holds { Ok(()) } else { Err((subject, expected.into(), actual.into())) }
}

/// The name of the comdat of each section that has one.
pub type Groups<'a> = FxHashMap<SectionIndex, &'a str>;

pub fn groups<'a>(file: &File<'a>) -> Result<Groups<'a>> {
    let mut groups = Groups::default();
    for comdat in file.comdats() {
        // A group that has the name of a section is known by that section's symbol.
        let name = match (comdat.name()?, file.symbol_by_index(comdat.symbol())?.section_index()) {
            ("", Some(index)) => file.section_by_index(index)?.name()?,
            (name, _) => name,
        };
        groups.extend(comdat.sections().map(|index| (index, name)));
    }
    Ok(groups)
}

pub fn check(
    file: &File,
    module: &Module,
    names: &Names,
    (sections, groups): (&[Option<Loaded>], &Groups),
    layout: DataLayout,
    toolchain: &Toolchain,
) -> Result<Findings> {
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
                    findings.unexplained.get_or_insert_with(|| name.into());
                }
                continue;
            }
            (Some(meant), false) => {
                if let (Role::Function(function), None) = (meant.role, &findings.defect) {
                    findings.defect = float_unit::check(file, &symbol, function, toolchain)?;
                }
                let mut home = None;
                if let Some(index) = symbol.section_index()
                    && let Some(&Some(loaded)) = sections.get(index.0)
                {
                    let (section, group) = (file.section_by_index(index)?, groups.get(&index));
                    let (name, size) = (section.name()?, section.size());
                    home = Some(Home { loaded, name, size, group: group.copied() });
                }
                check_definition(module, meant, &symbol, info, home.as_ref(), layout).and_then(
                    |()| {
                        let Some(home) = home else { return Ok(()) };
                        Wanted::of(meant.symbol, meant.role, &home, toolchain)
                            .map_or(Ok(()), |it| it.check(&home))
                    },
                )
            }
        };
        if let Err((subject, expected, actual)) = checked {
            let subject = format!("{subject} of @{name}");
            findings.defect.get_or_insert(Defect::new(subject, expected, actual));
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

fn check_reference(&Meant { symbol, role, .. }: &Meant, info: Info) -> Checked {
    match role {
        Role::Declaration => {}
        Role::Variable(_) => return require(false, "the symbol", "a definition", "a reference"),
        // An object may lack a function that was not compiled, and so its aliases.
        Role::Function(_) | Role::Alias(_) => return Ok(()),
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
    module: &Module,
    &Meant { symbol, role, .. }: &Meant,
    entry: &Symbol,
    info: Info,
    home: Option<&Home>,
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
            Role::Function(_) => (elf::STT_FUNC, "a function"),
            Role::Variable(_) => (elf::STT_OBJECT, "an object"),
            Role::Alias(alias) => match (&alias.ty, alias.base()) {
                (None, Some(Global::Function(_))) => (elf::STT_FUNC, "a function"),
                (Some(_), Some(Global::Variable(_))) => (elf::STT_OBJECT, "an object"),
                _ => (info.kind, ""),
            },
            Role::Declaration => (info.kind, ""),
        };
        require(info.kind == kind, "the symbol's type", name, "another")?;
    }
    let (mut size, mut align) = (0, symbol.align.unwrap_or(1));
    if let Role::Variable(variable) = role {
        size = layout.size(&variable.ty);
        align = symbol.align.unwrap_or_else(|| layout.align(&variable.ty).min(8));
    }
    let sizes = match role {
        Role::Variable(_) => Some([size; 2]),
        // llc leaves an alias the size of what it points into.
        Role::Alias(alias) => match (&alias.ty, alias.base()) {
            (Some(ty), Some(Global::Variable(id))) => {
                Some([ty, &module.variables[id].ty].map(|it| layout.size(it)))
            }
            _ => None,
        },
        _ => None,
    };
    // An empty variable may get a byte, to keep its address its own.
    if let Some([usual, other]) = sizes.filter(|_| !symbol.is_internal() || entry.is_common())
        && ![usual, other, other.max(1)].contains(&entry.size())
    {
        return Err(("the size", usual.to_string(), entry.size().to_string()));
    }
    let start_align = match home {
        Some(home) => home.loaded.align,
        None if entry.is_common() => {
            let may_be_common = symbol.linkage == Linkage::Common && !symbol.thread_local;
            require(may_be_common, "the section", "one of its own", "that of common symbols")?;
            0
        }
        // An alias may name a fixed address.
        None if matches!(role, Role::Alias(_)) => return Ok(()),
        None => return require(false, "the section", "one that is loaded", "none such"),
    };
    // The value of a common symbol is its alignment.
    let assured = start_align | entry.address();
    if !assured.is_multiple_of(align) {
        let actual = format!("a multiple of {}", 1u64 << assured.trailing_zeros());
        return Err(("the address", format!("a multiple of {align}"), actual));
    }
    let Some(home) = home.filter(|_| !matches!(role, Role::Alias(_))) else { return Ok(()) };
    let fits = entry.address().saturating_add(size) <= home.size;
    require(fits, "the end", "one within its section", "one beyond it")
}
