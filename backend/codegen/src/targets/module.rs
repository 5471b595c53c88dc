//! Whether a module was written for a layout that a target has.

use super::Target;
use lockstep_ir::llvm::{self, Type};

impl Target {
    /// Says why, if the module's data layout contradicts the target's.
    pub fn check_module(&self, module: &llvm::Module) -> Result<(), String> {
        let Some(stated) = module.data_layout.as_deref().filter(|stated| !stated.is_empty()) else {
            return Ok(());
        };
        let own = self.layout();
        let differ = |what: &str, theirs: String, ours: String| {
            if theirs == ours {
                return Ok(());
            }
            Err(format!(
                "the module's data layout has {what} {theirs}, but {} has {ours}",
                self.name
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
        let (pointer, byte) = (own.align(&Type::Ptr), 1);
        let integers = [8, 16, 32, 64, 128].map(|it| (format!("i{it}"), own.align(&Type::Int(it))));
        // Floats and vectors are aligned to their size.
        let natural = [("f", 16), ("f", 32), ("f", 64), ("f", 128), ("v", 64), ("v", 128)];
        let natural = natural.map(|(kind, width)| (format!("{kind}{width}"), width / 8));
        let scalars =
            integers.into_iter().chain(natural).map(|(name, it)| (field(&[&name], 1), name, it));
        let others = [
            (field(&["p", "p0"], 2), "pointers".to_owned(), pointer),
            (field(&["a", "a0"], 1).filter(|it| it != "0"), "aggregates".to_owned(), byte),
        ];
        for (stated, name, align) in scalars.chain(others) {
            if let Some(stated) = stated {
                differ(&format!("{name} aligned to"), bits(&stated), bits(&(8 * align)))?;
            }
        }
        Ok(())
    }
}
