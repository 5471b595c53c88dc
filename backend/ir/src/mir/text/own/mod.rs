//! Our own dialect, in which each line is one instruction of the function, with the types that it states.
//!
//! Values come in and go out by `ENTRY`, `CALL` and `RET`, which alone name physical registers.

mod operands;
mod routines;

pub(super) use operands::implied_width;

use super::builder::{Builder, Lower};
use super::syntax::{File, Listing};
use super::{Dialect, Module, Read, Refusal};
use crate::llvm::text::read::parse_range;
use crate::llvm::{Extension, MemoryOp};
use crate::mir::{Block, InstData, Isa, Opcode, Operand, Origin, Position, Reach, Reg, Stage};
use crate::vector::VectorOp;
use crate::{Atomic, Diagnostic, Effect, Ordering};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What the functions of one file share.
struct Names<'m> {
    opcodes: FxHashMap<&'static str, Opcode>,
    reaches: FxHashMap<&'m str, Reach>,
}

type OwnBuilder<'l, 'a> = Builder<'l, 'a, &'l Names<'l>>;

/// Reads a `.mir` file in our own dialect. Each function has passed [`crate::mir::check`], and may have
/// a [`crate::mir::Function::gap`].
pub fn parse(text: &str, isa: &'static Isa) -> Result<Module, Diagnostic> {
    let file = File::read(text)?;
    let ir = parse_range(text, file.ir)?;
    let symbols = ir.variables.values().map(|variable| &variable.symbol);
    let symbols = symbols.chain(ir.functions.values().map(|function| &function.symbol));
    let reaches = symbols.map(|symbol| (&*symbol.name, Reach::of(symbol))).collect();
    let names = Names { opcodes: opcodes(isa), reaches };
    let sources = FxHashMap::from_iter(ir.functions.iter().map(|(id, it)| (&it.symbol.name, id)));
    let mut functions = Vec::new();
    for document in &file.functions {
        let listing = Listing::from_document(text, document, Dialect::Own, isa);
        let listing = listing.map_err(|refusal| mistake(refusal, &document.name_span))?;
        let mut builder = Builder::new(&listing, isa, &names);
        builder.build().map_err(|refusal| mistake(refusal, &builder.line.span))?;
        let mut function = builder.function;
        function.origin = match sources.get(&function.name) {
            Some(&id) => Origin::of(&ir, id, isa.layout),
            None => Origin::of_module(&ir),
        };
        functions.push(function);
    }
    Ok(Module { ir, functions })
}

fn mistake(refusal: Refusal, span: &Range<usize>) -> Diagnostic {
    match refusal {
        Refusal::Invalid(diagnostic) => diagnostic,
        Refusal::Unmodelled(gap) => Diagnostic::new(span.clone(), format!("{gap} is not allowed")),
    }
}

/// Of the opcodes that share a name, one stands for all until its first operand is read.
fn opcodes(isa: &'static Isa) -> FxHashMap<&'static str, Opcode> {
    use Opcode::*;
    let routines = crate::Op::ALL.iter().filter(|op| op.routine_operands().is_some());
    let vectors = [VectorOp::Build, VectorOp::Extract, VectorOp::Insert, VectorOp::Shuffle];
    let reductions = VectorOp::REDUCTIONS.map(|row| VectorOp::Reduce(row.0));
    let opcodes = [Constant, ImplicitDef, FrameIndex, GlobalValue, Store, Phi, Entry, Call, Trap]
        .into_iter()
        .chain([Branch, Switch, JumpTable, Return, Unreachable, PoolLoad])
        .chain(vectors.into_iter().chain(reductions).map(Vector))
        .chain(effects().map(Effect))
        .chain([Extension::None, Extension::Zero, Extension::Sign].map(Load))
        .chain(MemoryOp::ALL.map(Memory))
        .chain(crate::Op::ALL.iter().copied().map(Opcode::from))
        .chain(routines.copied().map(Routine))
        .chain(isa.instrs.iter().map(Target));
    opcodes.map(|opcode| (opcode.name(), opcode)).chain([("G_FCONSTANT", Constant)]).collect()
}

fn effects() -> impl Iterator<Item = Effect> {
    use Effect::{Allocate, Barrier, Fence, StackRestore, StackSave, VaCopy, VaStart};
    let any = Ordering::Relaxed;
    let atomics = [Atomic::Load, Atomic::Store, Atomic::CompareExchange, Atomic::Exchange];
    let atomics = atomics.map(|atomic| Effect::Atomic(atomic, any)).into_iter();
    atomics
        .chain([Fence(any), Barrier, Allocate(0), StackSave, StackRestore, VaStart, VaCopy])
        .chain([Effect::ReturnAddress, Effect::Unwound])
}

impl OwnBuilder<'_, '_> {
    fn build(&mut self) -> Read<()> {
        let listing = self.listing;
        // Registers come first, so that the type of every operand is known.
        for def in listing.lines().flat_map(|line| &line.defs).map(|it| it.peek()) {
            let Some(ty) = def.ty.filter(|_| def.name.starts_with('%')) else {
                return Err(self.physical(def.name, "written"));
            };
            let reg = self.function.new_reg(ty);
            self.bind(def.name, vec![reg])?;
        }
        (0..listing.blocks.len() as u32).try_for_each(|it| self.fill(Block::from_u32(it)))?;

        let function = &mut self.function;
        let is_location = |operand: &Operand| matches!(operand, Operand::Location(_));
        let is_lowered =
            function.all_insts().any(|inst| function[inst].operands.iter().any(is_location));
        function.stage =
            listing.stage.unwrap_or(if is_lowered { Stage::Generic } else { Stage::Translated });
        function.returns_twice = listing.returns_twice.clone();
        self.check()?;
        let function = &self.function;
        let routine = function.all_insts().find_map(|inst| match function[inst].opcode {
            Opcode::Routine(op) => routines::check(function, op, &function[inst]).err(),
            _ => None,
        });
        self.function.gap = listing.gap.clone().or(routine);
        Ok(())
    }

    fn physical(&self, name: &str, verb: &str) -> Refusal {
        let reason = "only ENTRY, CALL and RET name physical registers";
        self.complain(name, format!("cannot be {verb}: {reason}"))
    }
}

impl Lower for OwnBuilder<'_, '_> {
    fn instruction(&mut self) -> Read<()> {
        let Some(&opcode) = self.state.opcodes.get(self.line.opcode) else {
            let what = format!("a generic opcode or one of {}", self.function.isa.name);
            return Err(self.expected(what, self.line.opcode));
        };
        let data = self.data(opcode)?;
        self.insert(Position::End(self.block), data);
        Ok(())
    }

    fn condition(&mut self) -> Read<Reg> {
        let operand = self.operand(&InstData::new(Opcode::Branch, &[], []), &[], 0)?;
        operand.as_reg().ok_or_else(|| self.wrong_operand(0, "a register"))
    }

    fn close_block(&mut self) -> Read<()> {
        Ok(())
    }

    fn dead_end(&mut self) -> Read<()> {
        if !self.listing.block(self.block).is_dead_end() {
            return Err(self.invalid("the last block has no terminator"));
        }
        self.insert(Position::End(self.block), InstData::new(Opcode::Unreachable, &[], []));
        Ok(())
    }
}
