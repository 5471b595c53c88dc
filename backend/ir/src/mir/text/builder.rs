//! Makes a function from its syntax tree: all that the two dialects do alike.
//!
//! That is the blocks and how each ends, the stack objects, the names of registers, the means to read a
//! line's operands, and the check of the result. LLVM's `G_BRCOND`, with the `G_BR` or the fall-through
//! after it, becomes one branch.

use super::syntax::{Argument, Line, Listing};
use super::{Gap, Read, Refusal, unmodelled};
use crate::mir::check::find_flaw;
use crate::mir::{
    Block, Function, Inst, InstData, Isa, Opcode, Operand, Position, Reg, Slot, Stage,
};
use crate::op::float_predicate_named;
use crate::source::span_of;
use crate::{Bits, Diagnostic, Flags, Op, Predicate};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::ops::Range;

/// The registers that hold one of the text. In llc's dialect, a vector has one for each lane.
pub type Lanes = Vec<Reg>;

pub struct Builder<'l, 'a, State> {
    pub listing: &'l Listing<'a>,
    pub function: Function,
    pub block: Block,
    pub line: &'l Line<'a>,
    pub values: FxHashMap<&'a str, Lanes>,
    pub spans: SecondaryMap<Inst, Range<usize>>,
    slots: FxHashMap<u32, Slot>,
    /// What only one dialect needs.
    pub state: State,
}

/// What a builder leaves to its dialect.
pub trait Lower {
    /// Whether `line` is a branch of the target's. If so, which operand is its block, and whether it
    /// has a condition.
    fn selected_branch(_line: &Line) -> Option<(usize, bool)> {
        None
    }
    /// Builds the current line, which is no branch.
    fn instruction(&mut self) -> Read<()>;
    /// What the current line, a branch, tests.
    fn condition(&mut self) -> Read<Reg>;
    /// Called before a branch is made.
    fn close_block(&mut self) -> Read<()>;
    /// Ends a block that has no terminator and does not fall through.
    fn dead_end(&mut self) -> Read<()>;
}

impl<'l, 'a, State> Builder<'l, 'a, State> {
    pub fn new(listing: &'l Listing<'a>, isa: &'static Isa, state: State) -> Self {
        let mut function = Function::new(listing.name.clone(), isa, Stage::Translated);
        listing.blocks.iter().for_each(|_| _ = function.new_block());
        let slots = listing.slots.iter().map(|&(number, data)| (number, function.slots.push(data)));
        let (slots, block, line) = (slots.collect(), function.entry(), &listing.title);
        let (values, spans) = Default::default();
        Builder { listing, function, block, line, values, spans, slots, state }
    }

    pub fn fill(&mut self, block: Block) -> Read<()>
    where
        Self: Lower,
    {
        let (listed, mut branch) = (self.listing.block(block), None);
        (self.block, self.line) = (block, &listed.label);
        for line in &listed.lines {
            self.line = line;
            match (line.opcode, &branch) {
                _ if let Some((block, is_conditional)) = Self::selected_branch(line) => {
                    let to = self.target(block)?;
                    match is_conditional {
                        true => branch = Some((line, self.either(branch, to)?, to)),
                        false => self.jump(branch.take(), to)?,
                    }
                }
                ("G_BR", _) => self.jump(branch.take(), self.target(0)?)?,
                (_, Some(_)) => return unmodelled(Gap::SeveralBranches),
                // Outside a whole function, our printer names both blocks on this line.
                ("G_BRCOND", _) if line.arguments.len() != 3 => {
                    branch = Some((line, self.condition()?, self.target(1)?))
                }
                _ => self.instruction()?,
            }
            line.finish()?;
        }
        let last = self.function.last(block).filter(|_| branch.is_none());
        match self.listing.fall_through(block) {
            _ if last.is_some_and(|it| self.function[it].opcode.is_terminator()) => Ok(()),
            Some(next) => self.jump(branch, next),
            None if branch.is_some() => unmodelled(Gap::NoFallThrough),
            None => self.dead_end(),
        }
    }

    /// The line's condition, or that of an `earlier` branch to the same block.
    fn either(&mut self, earlier: Option<(&'l Line<'a>, Reg, Block)>, to: Block) -> Read<Reg>
    where
        Self: Lower,
    {
        let condition = self.condition()?;
        match earlier {
            None => Ok(condition),
            Some((_, other, block)) if block == to => {
                let either = self.function.new_reg(self.function.ty(condition));
                let data = InstData::new(Op::Or, &[either], [other.into(), condition.into()]);
                self.insert(Position::End(self.block), data);
                Ok(either)
            }
            Some(_) => unmodelled(Gap::SeveralBranches),
        }
    }

    fn jump(&mut self, branch: Option<(&'l Line<'a>, Reg, Block)>, to: Block) -> Read<()>
    where
        Self: Lower,
    {
        self.close_block()?;
        let data = match branch {
            Some((line, condition, taken)) => {
                self.line = line;
                InstData::new(Opcode::Branch, &[], [condition.into(), taken.into(), to.into()])
            }
            None => InstData::new(Opcode::Jump, &[], [to.into()]),
        };
        self.insert(Position::End(self.block), data);
        Ok(())
    }

    pub fn insert(&mut self, position: Position, data: InstData) -> Inst {
        let inst = self.function.insert(position, data);
        self.spans[inst] = self.line.span.clone();
        inst
    }

    /// That the finished function is well-formed.
    pub fn check(&self) -> Result<(), Diagnostic> {
        find_flaw(&self.function).map_err(|(inst, message)| {
            let span = inst.map_or(&self.listing.title.span, |inst| &self.spans[inst]);
            Diagnostic::new(span.clone(), message)
        })
    }

    pub fn invalid(&self, message: impl Into<String>) -> Refusal {
        Diagnostic::new(self.line.span.clone(), message).into()
    }

    /// `word` is a slice of the text.
    pub fn complain(&self, word: &str, complaint: impl Display) -> Refusal {
        Diagnostic::new(span_of(self.listing.text, word), format!("`{word}` {complaint}")).into()
    }

    /// `found` is a slice of the text.
    pub fn expected(&self, what: impl Display, found: &str) -> Refusal {
        let message = format!("expected {what}, found `{found}`");
        Diagnostic::new(span_of(self.listing.text, found), message).into()
    }

    /// For an operand that the line has.
    pub fn wrong_operand(&self, index: usize, what: impl Display) -> Refusal {
        self.expected(what, self.line.arguments[index].text)
    }

    pub fn argument(&self, index: usize) -> Read<&'l Argument<'a>> {
        let missing = || self.invalid(format!("{} has too few operands", self.line.opcode));
        Ok(self.line.arguments.get(index).ok_or_else(missing)?.take())
    }

    /// One that is written with no type has `width`.
    pub fn number(&self, index: usize, width: u32) -> Read<Bits> {
        match self.argument(index)? {
            Argument::Number(bits) => Ok(bits.clone()),
            Argument::Digits(digits) => Bits::parse(width, digits)
                .ok_or_else(|| self.expected(format!("a number that fits i{width}"), digits)),
            _ => Err(self.wrong_operand(index, "a number")),
        }
    }

    pub fn target(&self, index: usize) -> Read<Block> {
        let Argument::Block(number) = self.argument(index)? else {
            return Err(self.wrong_operand(index, "a block"));
        };
        self.defined(self.line.arguments[index].text, self.listing.numbered_blocks.get(number))
            .copied()
    }

    pub fn slot(&self, index: usize) -> Read<Slot> {
        let Argument::Stack(number) = self.argument(index)? else {
            return Err(self.wrong_operand(index, "a stack object"));
        };
        self.defined(self.line.arguments[index].text, self.slots.get(number)).copied()
    }

    pub fn value(&self, name: &str) -> Read<&Lanes> {
        self.defined(name, self.values.get(name))
    }

    fn defined<T>(&self, name: &str, found: Option<T>) -> Read<T> {
        found.ok_or_else(|| self.complain(name, "is not defined"))
    }

    pub fn bind(&mut self, name: &'a str, lanes: Lanes) -> Read<()> {
        match self.values.insert(name, lanes) {
            Some(_) => Err(self.complain(name, "is defined twice")),
            None => Ok(()),
        }
    }

    /// Those of `wanted` that the line has. The caller models them.
    pub fn take_flags(&self, wanted: Flags) -> Flags {
        let found = self.line.flags.iter().filter_map(|token| {
            let flag = Flags::from_keyword(token.peek()).filter(|&it| wanted.contains(it))?;
            token.take();
            Some(flag)
        });
        found.collect()
    }

    /// The operation of a `G_ICMP` or `G_FCMP`. The latter has its predicate as its last operand.
    pub fn comparison(&self) -> Read<(Op, Option<Operand>)> {
        match (self.line.opcode, self.argument(0)?) {
            ("G_ICMP", Argument::Word("intpred", name)) => Predicate::from_name(name)
                .map(|it| (Op::ICmp(it), None))
                .ok_or_else(|| self.expected("a predicate such as `eq`", name)),
            ("G_FCMP", Argument::Word("floatpred", name)) => float_predicate_named(name)
                .map(|it| (Op::FCmp, Some(it.into())))
                .ok_or_else(|| self.expected("a predicate such as `oeq`", name)),
            ("G_ICMP", _) => Err(self.wrong_operand(0, "`intpred`")),
            _ => Err(self.wrong_operand(0, "`floatpred`")),
        }
    }
}
