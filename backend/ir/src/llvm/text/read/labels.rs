//! Addresses of blocks. All that a program may do with one is to keep it, compare it and jump to it
//! within its function, so it is read as a small number, and `indirectbr` as a switch.

use super::body::BodyReader;
use super::{Read, Reader};
use crate::llvm::text::lexer::Kind;
use crate::llvm::text::name::Name;
use crate::llvm::{Constant, ConstantExpr, Function, Global, Inst, InstKind, Type};
use crate::{Bits, Diagnostic, Flags, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The numbers of one function's blocks, from 1.
#[derive(Clone, Default)]
pub(super) struct BlockNumbers<'a> {
    numbers: FxHashMap<Name<'a>, Bits>,
    count: u64,
    /// Each name in a `blockaddress` that is yet to be checked, with the error for no such block.
    mentions: Vec<(Name<'a>, Diagnostic)>,
    /// The names of blocks that are not UTF-8, and that the body so does not keep.
    pub unkept: FxHashSet<Name<'a>>,
}

impl<'a> BlockNumbers<'a> {
    pub fn check_mentions(
        &mut self,
        is_block: impl Fn(&Name<'a>) -> bool,
    ) -> Result<(), Diagnostic> {
        self.mentions.drain(..).find(|(name, _)| !is_block(name)).map_or(Ok(()), |it| Err(it.1))
    }

    fn fresh(&mut self) -> Bits {
        self.count += 1;
        Bits::new(32, self.count)
    }

    fn number(&mut self, name: Name<'a>) -> Bits {
        if let Some(number) = self.numbers.get(&name) {
            return number.clone();
        }
        let number = self.fresh();
        self.numbers.insert(name, number.clone());
        number
    }
}

impl Reader<'_> {
    /// Those of a function that was read before them, or that has no body. As in LLVM, they must
    /// name the block, and not give its number.
    pub(super) fn check_late_block_addresses(&mut self) -> Result<(), Diagnostic> {
        for (id, numbers) in self.block_numbers.iter_mut().filter(|it| !it.1.mentions.is_empty()) {
            let names: FxHashSet<&str> = match &self.module.functions[id].body {
                Some(Ok(body)) => {
                    body.blocks.values().filter_map(|it| it.name.as_deref()).collect()
                }
                Some(Err(_)) => continue,
                None => FxHashSet::default(),
            };
            let unkept = std::mem::take(&mut numbers.unkept);
            numbers.check_mentions(|name| {
                name.kept().map_or_else(|| unkept.contains(name), |it| names.contains(&*it))
            })?;
        }
        Ok(())
    }

    /// What is between the parentheses of `blockaddress`.
    pub(super) fn block_address(&mut self) -> Read<Constant> {
        self.change_shared()?;
        self.note_unmodelled(Function::BLOCK_ADDRESS);
        let at = self.tokens.expect(Kind::Global)?;
        let Some(&Global::Function(function)) = self.outline.globals.get(&self.tokens.name_at(at))
        else {
            return Err(self.tokens.complain(at, "is not a function").into());
        };
        self.tokens.expect(Kind::Comma)?;
        let label = self.tokens.expect(Kind::Local)?;
        let number = self.block_numbers[function].number(self.tokens.name_at(label));
        let (name, error) = (
            self.tokens.name_at(label),
            self.tokens.complain(label, "is not a block of that function"),
        );
        self.block_numbers[function].mentions.push((name, error));
        let (kind, operands) = (InstKind::Op(Op::IntToPtr), vec![Constant::Int(number)]);
        let address = ConstantExpr { kind, flags: Flags::empty(), ty: Type::Ptr, operands };
        Ok(Constant::Expr(Arc::new(address)))
    }
}

impl BodyReader<'_, '_> {
    pub fn indirect_branch(&mut self) -> Read<Inst> {
        self.reader.change_shared()?;
        self.reader.note_unmodelled(Function::BLOCK_ADDRESS);
        let (_, address) = self.typed_value()?;
        self.comma()?;
        self.reader.tokens.expect(Kind::OpenBracket)?;
        let (mut cases, mut listed) = (Vec::new(), FxHashSet::default());
        while self.reader.tokens.next_item(cases.is_empty(), Kind::CloseBracket)? {
            self.reader.tokens.expect_word("label")?;
            let at = self.reader.tokens.position();
            let (label, name) = (self.label()?, self.reader.tokens.name_at(at));
            let numbers = &mut self.reader.block_numbers[self.function];
            // A block that is listed twice has two edges, which its phis count.
            let number = if listed.insert(label) { numbers.number(name) } else { numbers.fresh() };
            cases.push((number, label));
        }
        // The highest number is the default, which keeps the others dense.
        cases.sort_by_key(|(number, _)| number.word(0));
        let Some((_, default)) = cases.pop() else {
            return Ok(Inst::new(InstKind::Unreachable, Type::Void, []));
        };
        let key = self.compute(Op::PtrToInt, &Type::Int(32), [address]);
        Ok(Inst::new(InstKind::Switch { default, cases }, Type::Void, [key]))
    }
}
