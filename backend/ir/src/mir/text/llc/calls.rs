//! Calls, call frames, traps and returns. Stack arguments stay what they are: accesses to memory.

use super::masks::Preserved;
use super::values::Importer;
use super::{Convention, EventNote, FrameAmounts, Imported, Opaque, Places, owned};
use crate::Op;
use crate::mir::text::builder::Lower;
use crate::mir::text::syntax::{Argument, Register, Token};
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{Inst, InstData, Opcode, Operand, Reg};

#[rustfmt::skip]
const CALLS: [&str; 13] = [
    "BL", "BLR", "BLRNoIP", "BLR_BTI", "JAL", "JALR", "JALRPseudo", "PseudoCALL",
    "PseudoCALLIndirect", "CALL64pcrel32", "CALLpcrel32", "CALL64r", "CALL32r",
];
const RETURNS: [&str; 2] = ["RET_ReallyLR", "RetRA"];
/// Those of the targets with no rows. A number after one is kept as a part of it.
#[rustfmt::skip]
const OTHER_RETURNS: [&str; 7] = [
    "PseudoRET", "RET", "RET32", "RET64", "SI_RETURN", "SI_RETURN_TO_EPILOG", "S_ENDPGM",
];
/// Harmless on a call and its frame: x86's flags and shadow stack, which nothing modelled reads.
const UNREAD: [&str; 2] = ["$eflags", "$ssp"];
const TAIL_CALLS: [&str; 7] = [
    "TCRETURNdi",
    "TCRETURNri",
    "TCRETURNriALL",
    "TCRETURNriBTI",
    "TCRETURNrix16x17",
    "TCRETURNrix17",
    "TCRETURNrinotx16",
];
/// A return whose results are its operands, as some of LLVM's tests have.
const EXPLICIT_RETURN: &str = "PATCHABLE_RET";
/// What a call uses and defines besides its arguments and results.
const LINKAGE: [&str; 4] = ["$sp", "$lr", "$ra", "$gp"];

/// From `ADJCALLSTACKDOWN` to `ADJCALLSTACKUP`.
pub(super) struct CallFrame {
    pub amounts: FrameAmounts,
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
    [&RETURNS[..], &OTHER_RETURNS, &[EXPLICIT_RETURN]].iter().any(|it| it.contains(&opcode))
        || is_tail_call(opcode)
}

pub(super) fn is_call(opcode: &str) -> bool {
    CALLS.contains(&opcode)
}

pub(super) fn is_tail_call(opcode: &str) -> bool {
    TAIL_CALLS.contains(&opcode)
}

fn is_virtual(register: &Token<Register>) -> bool {
    register.peek().name.starts_with('%')
}

pub(super) fn plain(count: usize) -> impl Iterator<Item = Operand> {
    std::iter::repeat_n(Operand::Passing(Box::default()), count)
}

impl<'l, 'a> Importer<'l, 'a> {
    /// Whether the line was a part of a call or of a return.
    pub fn call_sequence(&mut self) -> Read<bool> {
        let line = self.line;
        match line.opcode {
            "ADJCALLSTACKDOWN" | "ADJCALLSTACKDOWN32" | "ADJCALLSTACKDOWN64" => {
                self.call_frame(true)?
            }
            "ADJCALLSTACKUP" | "ADJCALLSTACKUP32" | "ADJCALLSTACKUP64" => self.call_frame(false)?,
            "COPY" if line.result().starts_with('$') => {
                let (name, value) = (line.defs[0].take().name, self.copied()?);
                let value = self.resize(value, self.describe(name)?.width, Op::AnyExt);
                self.hold(name, value, true)?;
            }
            "G_TRAP" | "TRAP" => self.trap(None),
            "G_UBSANTRAP" => self.trap(Some(self.immediate(0)?)),
            "G_INTRINSIC_W_SIDE_EFFECTS" if self.is_intrinsic("@llvm.trap") => self.trap(None),
            "G_INTRINSIC_W_SIDE_EFFECTS" if self.is_intrinsic("@llvm.ubsantrap") => {
                self.trap(Some(self.immediate(1)?))
            }
            EXPLICIT_RETURN => {
                let values =
                    (0..line.arguments.len()).map(|it| self.whole(it)).collect::<Read<_>>()?;
                line.defs.iter().filter(|it| it.text == "$noreg").for_each(|it| _ = it.take());
                self.return_values(values, Convention::OpenEnd)?
            }
            opcode if RETURNS.contains(&opcode) && line.implicit_uses.iter().any(is_virtual) => {
                let values = self.virtual_results()?;
                self.return_values(values, Convention::OpenEnd)?
            }
            opcode if OTHER_RETURNS.contains(&opcode) && !self.function.isa.has_rows() => {
                self.other_return()?
            }
            opcode if RETURNS.contains(&opcode) => {
                let (names, linkage) = self.implicit(&line.implicit_uses)?;
                self.leave(&names, Convention::Return(owned(&linkage)))?
            }
            opcode if CALLS.contains(&opcode) => drop(self.call(false)?),
            opcode if TAIL_CALLS.contains(&opcode) => {
                let results = self.call(true)?;
                self.leave(&results, Convention::Return(Vec::new()))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn virtual_results(&mut self) -> Read<Vec<Reg>> {
        let (line, mut values) = (self.line, Vec::new());
        for register in line.implicit_uses.iter().filter(|it| is_virtual(it)) {
            let lanes = self.value(register.take().name)?.clone();
            let lanes = self.seen(values.len(), lanes)?;
            values.push(self.joined(&lanes)?);
        }
        Ok(values)
    }

    fn other_return(&mut self) -> Read<()> {
        let (line, mut form, mut names) = (self.line, vec![self.line.opcode], Vec::new());
        for argument in &line.arguments {
            match argument.take() {
                Argument::Digits(digits) => form.push(digits),
                Argument::Register(register) => names.push(register.name),
                _ => return self.lack(Form::Operand),
            }
        }
        if names.is_empty() && line.implicit_uses.iter().any(is_virtual) {
            let values = self.virtual_results()?;
            return self.return_values(values, Convention::Return(owned(&form)));
        }
        let (implicit, linkage) = self.implicit(&line.implicit_uses)?;
        let names = self.in_order(names.into_iter().chain(implicit))?;
        self.leave(&names, Convention::Return(owned(&[form, linkage].concat())))
    }

    pub fn event(&mut self, data: InstData, note: EventNote) -> Inst {
        let inst = self.put(data);
        self.state.out.events.insert(inst, note);
        inst
    }

    pub fn trap(&mut self, code: Option<u32>) {
        let note = EventNote { convention: Convention::Trap(code), ..EventNote::default() };
        self.event(InstData::new(Opcode::Trap, &[], []), note);
    }

    fn call_frame(&mut self, opens: bool) -> Read<()> {
        let amounts = [self.immediate(0)?, self.immediate(1)?];
        for register in self.line.implicit_uses.iter().chain(&self.line.implicit_defs) {
            let name = register.peek().name;
            if name == Imported::STACK_POINTERS[0] || UNREAD.contains(&name) {
                register.take();
            }
        }
        // On x86 a third number counts the bytes that are pushed already.
        if self.line.arguments.len() == 3 && self.immediate(2)? != 0 {
            return self.lack(Form::Number);
        }
        match (self.state.frame.take(), opens) {
            (None, true) => {
                self.state.frame = Some(CallFrame { amounts, event: None, has_routine: false })
            }
            (Some(frame), false) => {
                match frame.event.and_then(|it| self.state.out.events.get_mut(&it)) {
                    _ if frame.has_routine && (amounts != frame.amounts || amounts[1] != 0) => {
                        return unmodelled(Gap::UnevenCallFrame);
                    }
                    Some(EventNote { convention: Convention::Call { frame_end, .. }, .. }) => {
                        *frame_end = Some(amounts)
                    }
                    _ if frame.has_routine => {}
                    _ => self.marker(Opaque::EmptyFrame(frame.amounts, amounts), &[]),
                }
            }
            _ => return unmodelled(Gap::Unpaired(self.line.opcode.into())),
        }
        Ok(())
    }

    /// The registers that carry values and the others, in an order that does not depend on the text's.
    fn implicit(&self, tokens: &[Token<Register<'a>>]) -> Read<(Vec<&'a str>, Vec<&'a str>)> {
        let names = tokens.iter().map(|it| it.take().name).filter(|it| !UNREAD.contains(it));
        let sorted = self.in_order(names)?;
        Ok(sorted.into_iter().partition(|it| !LINKAGE.contains(it)))
    }

    fn in_order(&self, names: impl Iterator<Item = &'a str>) -> Read<Vec<&'a str>> {
        let units = names.map(|name| Ok((self.describe(name)?.unit, name)));
        let mut units = units.collect::<Read<Vec<_>>>()?;
        units.sort_unstable();
        Ok(units.into_iter().map(|it| it.1).collect())
    }

    fn leave(&mut self, names: &[&'a str], convention: Convention) -> Read<()> {
        let values = self.pass(names)?.into_iter().map(Operand::from);
        self.close_block()?;
        let places = Places::Registers { given: owned(names), taken: Vec::new() };
        let note = EventNote { places, convention, ..EventNote::default() };
        self.event(InstData::new(Opcode::Return, &[], values.chain(plain(names.len()))), note);
        Ok(())
    }

    /// A return of values that are in no physical register.
    fn return_values(&mut self, results: Vec<Reg>, convention: Convention) -> Read<()> {
        let (mut values, mut given) = (Vec::new(), Vec::new());
        for value in results {
            // Selection puts a narrow value in a register of 32 bits.
            let width = self.width(value).max(32);
            values.push(Operand::from(self.resize(value, width, Op::AnyExt)));
            given.push(format!("the result of {width} bits"));
        }
        self.close_block()?;
        let operands = values.into_iter().chain(plain(given.len()));
        let places = Places::Registers { given, taken: Vec::new() };
        let note = EventNote { places, convention, ..EventNote::default() };
        self.event(InstData::new(Opcode::Return, &[], operands), note);
        Ok(())
    }

    /// The end of a function with no return, as LLVM's tests have. Its results are the physical
    /// registers that it has written.
    pub fn open_end(&mut self) -> Read<()> {
        let results = self.state.physical.results();
        let names = self.in_order(results.into_iter())?;
        self.leave(&names, Convention::OpenEnd)
    }

    /// Gives the registers that hold its results. Those of a tail call are known only for a routine.
    fn call(&mut self, is_tail: bool) -> Read<Vec<&'a str>> {
        let line = self.line;
        let (given, used) = self.implicit(&line.implicit_uses)?;
        let (taken, defined) = self.implicit(&line.implicit_defs)?;
        let tail = is_tail.then(|| self.number(1, 64)).transpose()?.map(|it| it.word(0));
        let preserved = line.arguments.iter().find_map(|token| match token.peek() {
            Argument::Preserved(words) => Some((token.take(), &words[..]).1),
            _ => None,
        });
        let preserved = preserved.unwrap_or_default();
        let mut call = Call { given, taken, linkage: [used, defined], preserved, tail };
        let arguments = self.pass(&call.given)?;
        let routine = match self.argument(0)? {
            Argument::External(name, ..) => self.routine(name, &mut call, &arguments)?,
            _ => None,
        };
        let results = match routine {
            Some(results) => results,
            None => self.unknown_callee(&call, arguments)?,
        };
        self.state.physical.enter(false);
        self.state.flags = None;
        call.taken
            .iter()
            .zip(results)
            .try_for_each(|(name, value)| self.hold(name, value, false))?;
        Ok(call.taken)
    }

    fn unknown_callee(&mut self, call: &Call<'l, 'a>, arguments: Vec<Reg>) -> Read<Vec<Reg>> {
        let Call { given, taken, linkage, preserved, tail } = call;
        // It only says that the symbol is called, as the opcode does.
        self.has_target_flags(&["riscv-call"]);
        let (address, callee) = match self.argument(0)? {
            Argument::Register(_) => (self.scalar(0)?, None),
            // The linker's name for `@f` need not be `f`: a private one has a prefix. No global's
            // name here starts with `%`.
            Argument::External(name, ..) => {
                (self.symbol(format!("%external.{name}").into(), 0), Some(format!("&{name}")))
            }
            Argument::Global(name, offset, _) => {
                (self.symbol(name.clone(), *offset), Some(format!("@{name}")))
            }
            _ => return Err(self.wrong_operand(0, "a symbol or a register")),
        };
        self.state.out.has_unusual_mask |= self.preserved(preserved, false) == Preserved::Never;
        let results = taken.iter().map(|it| Ok(self.named(it, self.describe(it)?.width)));
        let results = results.collect::<Read<Vec<_>>>()?;
        let values =
            [self.pointer(address)].into_iter().chain(arguments.into_iter().map(Operand::from));
        let frame = self.state.frame.as_ref().map(|it| it.amounts);
        let note = EventNote {
            places: Places::Registers { given: owned(given), taken: owned(taken) },
            convention: Convention::Call {
                opcode: self.line.opcode.into(),
                linkage: linkage.each_ref().map(|it| owned(it)),
                preserved: owned(preserved),
                tail: *tail,
                frame,
                frame_end: None,
            },
            callee: callee.map(Into::into),
            stack_arguments: self.least_frame().into()..frame.map_or(0, |it| it[0].into()),
            ..EventNote::default()
        };
        let operands = values.chain(plain(given.len() + taken.len()));
        let inst = self.event(InstData::new(Opcode::Call, &results, operands), note);
        if let Some(frame) = &mut self.state.frame {
            frame.event = Some(inst);
        }
        Ok(results)
    }
}
