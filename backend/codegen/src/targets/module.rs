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
        for width in [8, 16, 32, 64, 128] {
            if let Some(align) = field(&[&format!("i{width}")], 1) {
                differ(
                    &format!("i{width} aligned to"),
                    bits(&align),
                    bits(&(8 * own.align(&Type::Int(width)))),
                )?;
            }
        }
        Ok(())
    }
}
