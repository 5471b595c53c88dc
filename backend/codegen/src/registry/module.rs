//! Whether a module was written for a target: its triple and its data layout.

use crate::requests::Requests;
use crate::targets::Target;
use lockstep_ir::llvm::{self, Type};

impl Target {
    /// Says why, if the module's triple or data layout contradicts the target's.
    pub fn check_module(&self, module: &llvm::Module) -> Result<(), String> {
        let layout = module.data_layout.as_deref().filter(|stated| !stated.is_empty());
        layout.map_or(Ok(()), |stated| self.check_layout(stated))?;
        let is_other = |triple: &&str| {
            // One that names no architecture may still name a system.
            let named = match triple.strip_prefix("unknown") {
                Some(rest) => Target::named(&format!("{}{rest}", self.name())),
                None => Target::named(triple),
            };
            named.is_none_or(|named| named.name() != self.name())
                || self.given_triple.is_some_and(|system| !self.has_same_rules(system, triple))
        };
        module.triple.as_deref().filter(is_other).map_or(Ok(()), |triple| {
            Err(format!(
                "the module is for {triple:?}, not for {}; compile its source for {}",
                self.given_triple.unwrap_or(self.name()),
                self.given_triple.unwrap_or(self.triple())
            ))
        })
    }

    /// Whether the systems of two triples keep the same registers, or are refused alike.
    pub(super) fn has_same_rules(&self, first: &str, second: &str) -> bool {
        let rules = |triple| {
            let mut requests = Requests::default();
            self.features.apply_system(&mut requests, triple).ok().map(|()| requests.reserved)
        };
        rules(first) == rules(second)
    }

    /// What a layout leaves out is taken to be the target's, but for byte order and pointers.
    fn check_layout(&self, stated: &str) -> Result<(), String> {
        let own = self.layout();
        let differ = |what: &str, theirs: String, ours: String| {
            if theirs == ours {
                return Ok(());
            }
            Err(format!(
                "the module's data layout has {what} {theirs}, but {} has {ours}",
                self.name()
            ))
        };
        let order = |big: bool| if big { "big-endian" } else { "little-endian" }.to_owned();
        differ(
            "byte order",
            order(stated.split('-').any(|item| item == "E")),
            order(own.big_endian),
        )?;
        let field = |names: &[&str], index: usize| {
            let items = stated.split('-').map(|item| item.split(':').collect::<Vec<_>>());
            items
                .filter(|item| names.contains(&item[0]))
                .find_map(|item| item.get(index).map(|&bits| bits.to_owned()))
        };
        let bits = |count: &dyn std::fmt::Display| format!("{count} bits");
        differ(
            "pointers of",
            bits(&field(&["p", "p0"], 1).unwrap_or("64".to_owned())),
            bits(&own.pointer_width),
        )?;
        for item in stated.split('-') {
            let (name, rest) = item.split_once(':').unwrap_or((item, ""));
            let (kind, size) =
                name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
            let (size, numbers) = (size.parse().unwrap_or(0), Vec::from_iter(rest.split(':')));
            // A preferred alignment may follow, which binds no compiler.
            let aligned = |what: &str, index: usize, bytes: u64| {
                let stated = numbers.get(index).copied().unwrap_or_default();
                differ(&format!("{what} aligned to"), bits(&stated), bits(&(8 * bytes)))
            };
            match (kind, size) {
                ("e" | "E", _) | ("A" | "G" | "P" | "S", 0) => {}
                ("p", 0) => {
                    aligned("pointers", 1, own.align(&Type::Ptr))?;
                    let index = numbers.get(3).unwrap_or(&numbers[0]);
                    differ("indices of", bits(index), bits(&own.pointer_width))?;
                }
                // Other address spaces, and x86's long floats, are refused where they are used.
                ("p" | "ni", _) | ("f", 80) => {}
                ("i", 1..) => aligned(name, 0, own.align(&Type::Int(size)))?,
                // Floats and vectors are aligned to their size.
                ("f" | "v", 1..) => {
                    aligned(name, 0, u64::from(size.div_ceil(8)).next_power_of_two())?
                }
                ("a", _) if matches!(numbers[0], "" | "0") => {}
                ("a", _) => aligned("aggregates", 0, 1)?,
                // Every function is aligned to its own alignment, and to that of an instruction.
                ("Fi" | "Fn", ..=32) => {}
                _ => {
                    let mut ours = self.data_layout().split('-');
                    let ours = ours.find(|ours| item.get(..1) == ours.get(..1));
                    let what = match kind {
                        "m" => "the mangling",
                        "n" => "the native integers",
                        "S" => "the stack alignment",
                        _ => "the field",
                    };
                    differ(
                        what,
                        format!("{item:?}"),
                        ours.map_or("none".into(), |it| format!("{it:?}")),
                    )?;
                }
            }
        }
        Ok(())
    }
}
