//! Reads a function's body, one instruction to a line.
//!
//! A first pass makes the blocks and the registers, so that the second knows the type of every
//! operand. LLVM's `G_BRCOND`, with the `G_BR` or the fall-through after it, becomes one branch.

use super::annotations::{self, Home, Unread};
use super::documents::{Header, lines};
use super::operands::{Names, OperandReader, register_type};
use super::routines;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::llvm::{Extension, MemoryOp};
use crate::mir::check::find_flaw;
use crate::mir::{
    Block, Function, Inst, InstData, Isa, Opcode, Operand, Position, Reach, Reg, Stage,
};
use crate::vector::VectorOp;
use crate::{Atomic, Diagnostic, Effect, Flags, Ordering};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;

/// What the functions of one file share.
pub(super) struct Context<'a> {
    pub text: &'a str,
    isa: &'static Isa,
    opcodes: FxHashMap<&'static str, Opcode>,
    pub reaches: FxHashMap<&'a str, Reach>,
    /// The first in the function that is being read.
    gap: RefCell<Option<String>>,
}

impl<'a> Context<'a> {
    pub fn new(text: &'a str, isa: &'static Isa, reaches: FxHashMap<&'a str, Reach>) -> Self {
        use Opcode::*;
        // Of the opcodes that share a name, one stands for all until its modifiers are read.
        let routines = crate::Op::ALL.iter().filter(|op| op.routine_operands().is_some());
        let vectors = [VectorOp::Build, VectorOp::Extract, VectorOp::Insert, VectorOp::Shuffle];
        let reductions = VectorOp::REDUCTIONS.map(|row| VectorOp::Reduce(row.0));
        let opcodes =
            [Constant, ImplicitDef, FrameIndex, GlobalValue, Store, Phi, Entry, Call, Trap]
                .into_iter()
                .chain([Jump, Branch, Switch, JumpTable, Return, Unreachable, PoolLoad])
                .chain(vectors.into_iter().chain(reductions).map(Vector))
                .chain(effects().map(Effect))
                .chain([Extension::None, Extension::Zero, Extension::Sign].map(Load))
                .chain(MemoryOp::ALL.map(Memory))
                .chain(crate::Op::ALL.iter().copied().map(Opcode::from))
                .chain(routines.copied().map(Routine))
                .chain(isa.instrs.iter().map(Target));
        let opcodes = opcodes.map(|opcode| (opcode.name(), opcode));
        let opcodes = opcodes.chain([("G_FCONSTANT", Constant)]).collect();
        Context { text, isa, opcodes, reaches, gap: RefCell::default() }
    }

    pub fn note_gap(&self, what: String) {
        self.gap.borrow_mut().get_or_insert(what);
    }

    /// `None` if the text has no meaning here, which is then the function's gap.
    pub fn known<T>(&self, read: Result<T, Unread>) -> Result<Option<T>, Diagnostic> {
        match read {
            Ok(value) => return Ok(Some(value)),
            Err(Unread::Malformed(diagnostic)) => return Err(diagnostic),
            Err(Unread::Unknown(what)) => self.note_gap(what),
        }
        Ok(None)
    }
}

fn effects() -> impl Iterator<Item = Effect> {
    use Effect::{Allocate, Barrier, Fence, StackRestore, StackSave, VaCopy, VaStart};
    let any = Ordering::Relaxed;
    let atomics = [Atomic::Load, Atomic::Store, Atomic::CompareExchange, Atomic::Exchange];
    let atomics = atomics.map(|atomic| Effect::Atomic(atomic, any)).into_iter();
    atomics.chain([Fence(any), Barrier, Allocate(0), StackSave, StackRestore, VaStart, VaCopy])
}

/// An instruction whose results have been read.
struct Statement<'a> {
    tokens: Cursor<'a>,
    defs: SmallVec<[Reg; 2]>,
    span: Range<usize>,
}

struct Listing<'a> {
    block: Block,
    label: Range<usize>,
    /// An empty `successors:` line is how llc says that control never leaves the block.
    is_dead_end: bool,
    statements: Vec<Statement<'a>>,
}

struct BodyReader<'c, 'a> {
    context: &'c Context<'a>,
    function: Function,
    names: Names<'a>,
    spans: SecondaryMap<Inst, Range<usize>>,
}

pub(super) fn read(context: &Context, header: Header) -> Result<Function, Diagnostic> {
    let mut function = Function::new(header.name, context.isa, Stage::Translated);
    function.returns_twice = header.returns_twice;
    let mut names = Names::default();
    names
        .slots
        .extend(header.slots.iter().map(|&(number, slot)| (number, function.slots.push(slot))));
    let mut reader = BodyReader { context, function, names, spans: SecondaryMap::new() };
    let mut listings = reader.listings(header.body)?.into_iter().peekable();
    while let Some(listing) = listings.next() {
        reader.fill(listing, listings.peek().map(|next| next.block))?;
    }

    let BodyReader { mut function, spans, .. } = reader;
    let is_location = |operand: &Operand| matches!(operand, Operand::Location(_));
    let is_lowered =
        function.all_insts().any(|inst| function[inst].operands.iter().any(is_location));
    function.stage =
        header.stage.unwrap_or(if is_lowered { Stage::Generic } else { Stage::Translated });
    if let Err((inst, message)) = find_flaw(&function) {
        let span = inst.map_or(header.name_span, |inst| spans[inst].clone());
        return Err(Diagnostic::new(span, message));
    }
    for inst in function.all_insts() {
        if let Opcode::Routine(op) = function[inst].opcode {
            context
                .known(routines::check(&function, op, &function[inst]).map_err(Unread::Unknown))?;
        }
    }
    function.gap = context.gap.take().map(Into::into);
    Ok(function)
}

impl<'a> BodyReader<'_, 'a> {
    fn listings(&mut self, body: Range<usize>) -> Result<Vec<Listing<'a>>, Diagnostic> {
        let text = self.context.text;
        let mut listings: Vec<Listing> = Vec::new();
        for span in lines(text, body) {
            let line = text[span.clone()].trim_start();
            let span = span.end - line.len()..span.end;
            if line.is_empty() || line.starts_with([';', '#']) {
                continue;
            }
            if line.starts_with("bb.") {
                let (number, attributes) = annotations::label(text, line)?;
                self.context.known(attributes)?;
                listings.push(self.listing(number, span)?);
                continue;
            }
            let Some(listing) = listings.last_mut() else {
                return Err(Diagnostic::new(span, "expected a block's label, such as `bb.0:`"));
            };
            // The terminators and `ENTRY` say all that these two lists do, and no pass reads them.
            if let Some(list) = line.strip_prefix("successors:") {
                listing.is_dead_end = annotations::successors(text, list)?.is_empty();
            } else if let Some(list) = line.strip_prefix("liveins:") {
                annotations::live_ins(text, list)?;
            } else {
                listing.statements.push(self.statement(span)?);
            }
        }
        Ok(listings)
    }

    fn listing(&mut self, number: u32, span: Range<usize>) -> Result<Listing<'a>, Diagnostic> {
        let block = self.function.new_block();
        if self.names.blocks.insert(number, block).is_some() {
            return Err(Diagnostic::new(span, "this block is defined twice"));
        }
        Ok(Listing { block, label: span, is_dead_end: false, statements: Vec::new() })
    }

    fn statement(&mut self, span: Range<usize>) -> Result<Statement<'a>, Diagnostic> {
        let mut tokens = Cursor::new(self.context.text, span.clone(), "line")?;
        let mut defs = SmallVec::new();
        if matches!(tokens.kind(), Kind::Local | Kind::Dollar) || tokens.text() == "dead" {
            while tokens.next_item(defs.is_empty(), Kind::Equals)? {
                defs.push(self.definition(&mut tokens)?);
            }
        }
        Ok(Statement { tokens, defs, span })
    }

    fn definition(&mut self, tokens: &mut Cursor<'a>) -> Result<Reg, Diagnostic> {
        tokens.eat_word("dead");
        if tokens.kind() == Kind::Dollar {
            let complaint = "cannot be written: only ENTRY, CALL and RET name physical registers";
            return Err(tokens.complain(tokens.position(), complaint));
        }
        let at = tokens.expect(Kind::Local)?;
        self.context.known(Home::read(tokens))?;
        let reg = self.function.new_reg(register_type(tokens, self.context.isa)?);
        match self.names.regs.insert(tokens.name_at(at), reg) {
            Some(_) => Err(tokens.complain(at, "is defined twice")),
            None => Ok(reg),
        }
    }

    fn fill(&mut self, listing: Listing<'a>, next: Option<Block>) -> Result<(), Diagnostic> {
        let mut insts = Vec::new();
        for mut statement in listing.statements {
            insts.push((self.instruction(&mut statement)?, statement.span));
        }
        let (last, span) = match insts.last() {
            Some((data, span)) => (Some(data), span.clone()),
            None => (None, listing.label),
        };
        if last.is_none_or(|data| !data.opcode.is_terminator() || is_half_branch(data)) {
            let ending = match next {
                _ if listing.is_dead_end => InstData::new(Opcode::Unreachable, &[], []),
                Some(next) => InstData::new(Opcode::Jump, &[], [next.into()]),
                None => return Err(Diagnostic::new(span, "the last block has no terminator")),
            };
            insts.push((ending, span));
        }
        if let [.., (branch, _), (jump, _)] = &mut insts[..]
            && is_half_branch(branch)
            && (jump.opcode, jump.operands.len(), jump.defs.len()) == (Opcode::Jump, 1, 0)
        {
            branch.operands.append(&mut jump.operands);
            insts.pop();
        }
        for (data, span) in insts {
            self.spans[self.function.insert(Position::End(listing.block), data)] = span;
        }
        Ok(())
    }

    fn instruction(&self, statement: &mut Statement<'a>) -> Result<InstData, Diagnostic> {
        let tokens = &mut statement.tokens;
        let flags: Flags = std::iter::from_fn(|| tokens.eat_with(Flags::from_keyword)).collect();
        let opcode = tokens.eat_with(|name| self.context.opcodes.get(name).copied());
        let what = format_args!("a generic opcode or one of {}", self.context.isa.name);
        let opcode = opcode.ok_or_else(|| tokens.expected(what))?;
        let data = InstData { flags, ..InstData::new(opcode, &statement.defs, []) };
        let Self { context, function, names, .. } = self;
        OperandReader { tokens, context, function, names, data }.read()
    }
}

fn is_half_branch(data: &InstData) -> bool {
    data.opcode == Opcode::Branch && data.operands.len() == 2
}
