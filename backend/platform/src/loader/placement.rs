//! The section that the module asks for a definition, and whether the object's is such a one.

use super::linkage::{Checked, Role, require};
use super::sections::Loaded;
use crate::Toolchain;
use lockstep_ir::llvm::{Constant, Marker, Symbol, Variable};

/// The section that a symbol is defined in.
pub struct Home<'a> {
    pub loaded: Loaded,
    pub name: &'a str,
    pub size: u64,
    pub group: Option<&'a str>,
}

/// All that is asked of it. A section may allow more than its symbols need.
pub struct Wanted<'a> {
    name: Option<&'a str>,
    group: Option<&'a str>,
    is_thread_local: bool,
    is_code: bool,
    is_writable: bool,
    is_constant: bool,
    may_be_merged: bool,
    is_retained: bool,
}

fn all_leaves(constant: &Constant, holds: fn(&Constant) -> bool) -> bool {
    match constant {
        Constant::Aggregate(_, members) => members.iter().all(|it| all_leaves(it, holds)),
        leaf => holds(leaf),
    }
}

fn is_zero(leaf: &Constant) -> bool {
    match leaf {
        Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => true,
        Constant::Int(bits) | Constant::Float(_, bits) => bits.is_zero(),
        Constant::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        Constant::Aggregate(..) | Constant::Global(_) | Constant::Expr(_) => false,
    }
}

/// The section that `#pragma clang section` gives to variables of its kind. Whether an address needs
/// the dynamic loader is the compiler's to say.
fn pragma<'a>(variable: &'a Variable, home: &Home) -> Option<&'a str> {
    let (symbol, initializer) = (&variable.symbol, variable.initializer.as_ref()?);
    let is_number = |leaf: &Constant| !matches!(leaf, Constant::Global(_) | Constant::Expr(_));
    let markers = &symbol.markers;
    if symbol.thread_local
        || markers.has("externally_initialized")
        || !markers.iter().any(|it| it.name.ends_with("-section"))
    {
        return None;
    }
    markers.get(match variable.constant {
        true if home.loaded.is_relocatable && !all_leaves(initializer, is_number) => {
            "relro-section"
        }
        true => "rodata-section",
        false if all_leaves(initializer, is_zero) => "bss-section",
        false => "data-section",
    })
}

impl<'a> Wanted<'a> {
    /// `None` for a symbol that takes no room of its own.
    pub fn of(
        symbol: &'a Symbol,
        role: Role<'a>,
        home: &Home,
        toolchain: &Toolchain,
    ) -> Option<Wanted<'a>> {
        let (variable, implied) = match role {
            Role::Variable(variable) => (Some(variable), pragma(variable, home)),
            // llc no longer reads this attribute.
            Role::Function(it) => (
                None,
                it.signature.markers.get("implicit-section-name").filter(|_| !toolchain.is_llc()),
            ),
            Role::Alias(_) | Role::Declaration => return None,
        };
        let is_unnamed =
            ["unnamed_addr", "local_unnamed_addr"].iter().any(|it| symbol.markers.has(it));
        Some(Wanted {
            name: [symbol.section.as_deref(), implied]
                .into_iter()
                .flatten()
                .find(|it| !it.is_empty()),
            // The marker is that of a group which keeps every copy.
            group: symbol.comdat.as_deref().filter(|_| !symbol.markers.has("comdat")),
            is_thread_local: symbol.thread_local,
            is_code: variable.is_none(),
            is_writable: variable.is_some_and(|it| !it.constant),
            is_constant: variable.is_some_and(|it| it.constant),
            may_be_merged: is_unnamed && variable.is_some_and(|it| it.constant),
            is_retained: symbol.markers.has(Marker::USED),
        })
    }

    pub fn check(self, home: &Home) -> Checked {
        let Wanted {
            name,
            group,
            is_thread_local,
            is_code,
            is_writable,
            is_constant,
            may_be_merged,
            is_retained,
        } = self;
        let (actual, expect) =
            (home.loaded, |holds, expected| require(holds, "the section", expected, home.name));
        let kind = if is_thread_local { "a thread-local one" } else { "one that threads share" };
        expect(actual.is_thread_local == is_thread_local, kind)?;
        name.map_or(Ok(()), |name| expect(name == home.name, name))?;
        expect(!is_code || actual.is_code, "one that can be executed")?;
        // A module may name a section that the dynamic loader seals.
        let can_be_written =
            if name.is_some() { actual.is_relocatable } else { actual.is_writable };
        expect(!is_writable || can_be_written, "one that can be written")?;
        let has_no_choice = name.is_some() || is_thread_local || actual.is_small;
        expect(!is_constant || !actual.is_writable || has_no_choice, "one that cannot be written")?;
        expect(may_be_merged || !actual.is_mergeable, "one that is not merged")?;
        expect(!is_retained || actual.is_retained, "one that the linker keeps")?;
        let is_right = group.map(|it| it.trim_start_matches('\u{1}'))
            == home.group.map(|it| it.trim_start_matches('\u{1}'));
        require(is_right, "the comdat", group.unwrap_or("none"), home.group.unwrap_or("none"))
    }
}
