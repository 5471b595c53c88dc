//! The flags and metadata that an operation of ours does not model, as notes on its value.

use super::values::Importer;
use super::{Promise, ValueNote};
use crate::mir::Reg;
use crate::mir::text::syntax::Argument;
use crate::{Flags, Op};

const LICENCES: [&str; 5] = ["nsz", "arcp", "contract", "afn", "reassoc"];

impl Importer<'_, '_> {
    /// The flags that LLVM defines, and that nothing has taken. The caller hands them to `flagged`.
    pub fn other_flags(&self) -> Vec<Promise> {
        let is_known = |word| LICENCES.contains(&word) || Flags::from_keyword(word).is_some();
        let left = self.line.flags.iter().filter(|it| !it.is_read() && is_known(*it.peek()));
        left.map(|it| Promise::plain(it.take())).collect()
    }

    /// `value`, which the line computes from `operands`, under `flags`.
    pub fn flagged(&mut self, value: Reg, operands: &[Reg], flags: &[Promise]) -> Reg {
        let words = self.line.arguments.iter().filter_map(|it| match it.peek() {
            Argument::Word(_, word) => Some(*word),
            _ => None,
        });
        if flags.is_empty() {
            return value;
        }
        let opcode = String::from_iter([self.line.opcode].into_iter().chain(words));
        self.noted(value, &opcode, operands, flags)
    }

    pub fn noted(&mut self, value: Reg, opcode: &str, operands: &[Reg], flags: &[Promise]) -> Reg {
        let (licences, promises): (Vec<_>, _) =
            flags.iter().cloned().partition(|it| LICENCES.contains(&&*it.name));
        let licences = licences.into_iter().map(|it| it.name).collect();
        let note =
            ValueNote { opcode: opcode.into(), operands: operands.to_vec(), promises, licences };
        let copy = self.apply(Op::Copy, &[value]);
        self.state.out.promises.insert(copy, note);
        copy
    }
}
