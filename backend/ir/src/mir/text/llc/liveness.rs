//! Checks that `killed` and `dead` are true, since llc may reuse a register after either.

use super::Imported;
use crate::mir::Isa;
use crate::mir::text::syntax::{Listing, Token};
use crate::mir::text::{Gap, Read, unmodelled};
use rustc_hash::{FxHashMap, FxHashSet};

const NEVER_SPENT: [&str; 4] = [Imported::STACK_POINTERS[0], "$wzr", "$xzr", "$zero"];

impl Listing<'_> {
    pub fn check_liveness(&self, isa: &Isa) -> Read<()> {
        let unit = |name| isa.describe(name).map(|it| it.unit);
        // A virtual register with either flag must stay in one block.
        let (mut homes, mut flagged, mut spread) =
            (FxHashMap::default(), Vec::new(), FxHashSet::default());
        for (index, block) in self.blocks.iter().enumerate() {
            let mut spent = FxHashSet::default();
            for line in &block.lines {
                let key = |name| unit(name).ok_or(name);
                if line.uses().any(|it| spent.contains(&key(it.name))) {
                    return unmodelled(Gap::ReadAfterLastUse);
                }
                let defs = line.defs.iter().chain(&line.implicit_defs).map(Token::peek);
                let all = line.uses().map(|it| (it, false)).chain(defs.map(|it| (it, true)));
                for (register, is_def) in all.filter(|it| !NEVER_SPENT.contains(&it.0.name)) {
                    let name = register.name;
                    if register.is_last {
                        spent.insert(key(name));
                        flagged.push(name);
                    } else if is_def {
                        spent.remove(&key(name));
                    }
                    if name.starts_with('%')
                        && (*homes.entry(name).or_insert(index) != index
                            || matches!(line.opcode, "G_PHI" | "PHI") && !is_def)
                    {
                        spread.insert(name);
                    }
                }
            }
        }
        if flagged.iter().any(|name| spread.contains(name)) {
            unmodelled(Gap::ReadAfterLastUse)
        } else {
            Ok(())
        }
    }
}
