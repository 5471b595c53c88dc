//! Calls, call frames, traps and returns. Stack arguments stay what they are: accesses to memory.

use super::builder::Builder;
use super::line::{Argument, Register, Token};
use super::{EventNote, Import, Imported, unmodelled};
use crate::Op;
use crate::mir::{Inst, InstData, Opcode, Operand, Reg};

const CALLS: [&str; 7] = ["BL", "BLR", "BLRNoIP", "BLR_BTI", "JAL", "JALR", "JALRPseudo"];
const RETURNS: [&str; 2] = ["RET_ReallyLR", "RetRA"];
const TAIL_CALLS: [&str; 7] = [
    "TCRETURNdi",
    "TCRETURNri",
    "TCRETURNriALL",
    "TCRETURNriBTI",
    "TCRETURNrix16x17",
    "TCRETURNrix17",
    "TCRETURNrinotx16",
];
/// What a call uses and defines besides its arguments and results.
const LINKAGE: [&str; 4] = ["$sp", "$lr", "$ra", "$gp"];

/// From `ADJCALLSTACKDOWN` to `ADJCALLSTACKUP`.
pub(super) struct CallFrame {
    pub amounts: [u32; 2],
    /// The last call in it that is an event.
    event: Option<Inst>,
    pub has_routine: bool,
}

/// All of a call but its callee.
pub(super) struct Call<'l, 'a> {
    pub given: Vec<&'a str>,
    pub taken: Vec<&'a str>,
    /// The registers of [`LINKAGE`] that it uses, and those that it defines.
    pub linkage: [Vec<&'a str>; 2],
    pub preserved: &'l [&'a str],
    /// For a tail call, how far it moves the stack pointer.
    pub tail: Option<u64>,
}

pub(super) fn leaves_function(opcode: &str) -> bool {
    RETURNS.contains(&opcode) || is_tail_call(opcode)
}

pub(super) fn is_tail_call(opcode: &str) -> bool {
    TAIL_CALLS.contains(&opcode)
}

pub(super) fn plain(count: usize) -> impl Iterator<Item = Operand> {
    std::iter::repeat_n(Operand::Passing(Box::default()), count)
}

impl<'l, 'a> Builder<'l, 'a> {
    /// Whether the line was a part of a call or of a return.
    pub fn call_sequence(&mut self) -> Import<bool> {
        let line = self.line;
        match line.opcode {
            "ADJCALLSTACKDOWN" => self.call_frame(true)?,
            "ADJCALLSTACKUP" => self.call_frame(false)?,
            "COPY" if line.result().starts_with('$') => {
                let (name, value) = (line.defs[0].take().name, self.whole(0)?);
                let value = self.resize(value, self.describe(name)?.width, Op::AnyExt);
                self.hold(name, value, true)?;
            }
            "G_TRAP" | "TRAP" => self.trap(None),
            "G_UBSANTRAP" => self.trap(Some(self.immediate(0)?)),
            "G_INTRINSIC_W_SIDE_EFFECTS" if self.is_intrinsic("@llvm.trap") => self.trap(None),
            "G_INTRINSIC_W_SIDE_EFFECTS" if self.is_intrinsic("@llvm.ubsantrap") => {
                self.trap(Some(self.immediate(1)?))
            }
            opcode if RETURNS.contains(&opcode) => {
                let (names, linkage) = self.implicit(&line.implicit_uses)?;
                self.leave(&names, linkage.join(" "))?
            }
            opcode if CALLS.contains(&opcode) => drop(self.call(false)?),
            opcode if TAIL_CALLS.contains(&opcode) => {
                let results = self.call(true)?;
                self.leave(&results, String::new())?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn event(&mut self, data: InstData, note: EventNote) -> Inst {
        let inst = self.put(data);
        self.out.events.insert(inst, note);
        inst
    }

    fn trap(&mut self, code: Option<u32>) {
        let note = EventNote { convention: format!("{code:?}"), ..EventNote::default() };
        self.event(InstData::new(Opcode::Trap, &[], []), note);
    }

    fn call_frame(&mut self, opens: bool) -> Import<()> {
        let amounts = [self.immediate(0)?, self.immediate(1)?];
        for register in self.line.implicit_uses.iter().chain(&self.line.implicit_defs) {
            if register.peek().name == Imported::STACK_POINTERS[0] {
                register.take();
            }
        }
        match (self.frame.take(), opens) {
            (None, true) => {
                self.frame = Some(CallFrame { amounts, event: None, has_routine: false })
            }
            (Some(frame), false) => match frame.event.and_then(|it| self.out.events.get_mut(&it)) {
                _ if frame.has_routine && (amounts != frame.amounts || amounts[1] != 0) => {
                    return unmodelled("a library routine with an uneven call frame");
                }
                Some(note) => note.convention += &format!(" then {amounts:?}"),
                None if frame.has_routine => {}
                None => self.marker(&format!("call frame {:?} {amounts:?}", frame.amounts), &[]),
            },
            _ => return unmodelled(format!("an unpaired {}", self.line.opcode)),
        }
        Ok(())
    }

    /// Before the block's terminator.
    pub fn close_block(&mut self) -> Import<()> {
        self.mark_pending();
        if self.frame.is_some() {
            unmodelled("a call frame that outlasts its block")
        } else {
            Ok(())
        }
    }

    /// The registers that carry values and the others, in an order that does not depend on the text's.
    fn implicit(&self, tokens: &[Token<Register<'a>>]) -> Import<(Vec<&'a str>, Vec<&'a str>)> {
        let names = tokens.iter().map(|it| it.take().name);
        let sorted = self.in_order(names)?;
        Ok(sorted.into_iter().partition(|it| !LINKAGE.contains(it)))
    }

    fn in_order(&self, names: impl Iterator<Item = &'a str>) -> Import<Vec<&'a str>> {
        let units = names.map(|name| Ok((self.describe(name)?.unit, name)));
        let mut units = units.collect::<Import<Vec<_>>>()?;
        units.sort_unstable();
        Ok(units.into_iter().map(|it| it.1).collect())
    }

    fn leave(&mut self, names: &[&'a str], convention: String) -> Import<()> {
        let values = self.pass(names)?.into_iter().map(Operand::from);
        self.close_block()?;
        let note = EventNote { places: names.join(", "), convention, ..EventNote::default() };
        self.event(InstData::new(Opcode::Return, &[], values.chain(plain(names.len()))), note);
        Ok(())
    }

    /// The end of a function with no return, as LLVM's tests have. Its results are the physical
    /// registers that it has written.
    pub fn open_end(&mut self) -> Import<()> {
        let results = self.physical.results();
        let names = self.in_order(results.into_iter())?;
        self.leave(&names, "no return".into())
    }

    /// Gives the registers that hold its results. Those of a tail call are known only for a routine.
    fn call(&mut self, is_tail: bool) -> Import<Vec<&'a str>> {
        let line = self.line;
        let (given, used) = self.implicit(&line.implicit_uses)?;
        let (taken, defined) = self.implicit(&line.implicit_defs)?;
        let tail = match is_tail.then(|| self.argument(1)).transpose()? {
            Some(Argument::Number(bits)) => Some(bits.word(0)),
            Some(_) => return Err(self.wrong_operand(1, "a number")),
            None => None,
        };
        let preserved = line.arguments.iter().find_map(|token| match token.peek() {
            Argument::Preserved(words) => Some((token.take(), &words[..]).1),
            _ => None,
        });
        let preserved = preserved.unwrap_or_default();
        let mut call = Call { given, taken, linkage: [used, defined], preserved, tail };
        let arguments = self.pass(&call.given)?;
        let routine = match self.argument(0)? {
            Argument::External(name) => self.routine(name, &mut call, &arguments)?,
            _ => None,
        };
        let results = match routine {
            Some(results) => results,
            None => self.unknown_callee(&call, arguments)?,
        };
        self.physical.enter(false);
        call.taken
            .iter()
            .zip(results)
            .try_for_each(|(name, value)| self.hold(name, value, false))?;
        Ok(call.taken)
    }

    fn unknown_callee(&mut self, call: &Call<'l, 'a>, arguments: Vec<Reg>) -> Import<Vec<Reg>> {
        let Call { given, taken, linkage, preserved, tail } = call;
        let (address, callee) = match self.argument(0)? {
            Argument::Register(_) => (self.scalar(0)?, None),
            // The linker's name for `@f` need not be `f`: a private one has a prefix. No global's
            // name here starts with `%`.
            Argument::External(name) => {
                (self.symbol(format!("%external.{name}").into(), 0), Some(format!("&{name}")))
            }
            Argument::Global(name, offset) => {
                (self.symbol(name.clone(), *offset), Some(format!("@{name}")))
            }
            _ => return Err(self.wrong_operand(0, "a symbol or a register")),
        };
        let results = taken.iter().map(|it| Ok(self.named(it, self.describe(it)?.width)));
        let results = results.collect::<Import<Vec<_>>>()?;
        let values =
            [self.pointer(address)].into_iter().chain(arguments.into_iter().map(Operand::from));
        let (opcode, frame) = (self.line.opcode, self.frame.as_ref().map(|it| it.amounts));
        let note = EventNote {
            places: format!("{} -> {}", given.join(", "), taken.join(", ")),
            convention: format!("{opcode} {linkage:?} {} {tail:?} {frame:?}", preserved.join(" ")),
            callee: callee.map(Into::into),
            stack_arguments: self.convention().least_frame.into()
                ..frame.map_or(0, |it| it[0].into()),
            ..EventNote::default()
        };
        let operands = values.chain(plain(given.len() + taken.len()));
        let inst = self.event(InstData::new(Opcode::Call, &results, operands), note);
        if let Some(frame) = &mut self.frame {
            frame.event = Some(inst);
        }
        Ok(results)
    }
}
