//! Inline assembly without instructions, which programs use to hide a value or memory from the
//! compiler. It becomes barriers of at most one result each.

use super::body::BodyReader;
use super::calls::Call;
use super::expand::{poison, store};
use super::{Read, unsupported};
use crate::llvm::check::WIDEST_LAYOUT;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Function, Inst, InstKind, Type, Value};
use crate::{Effect, MAX_WIDTH, Op};

const FEATURE: &str = "inline assembly";

struct Output {
    /// Where it goes, if it is not a result.
    address: Option<Value>,
    /// The input that shares its place.
    tied: Option<Value>,
}

fn barrier(ty: Type, operands: impl IntoIterator<Item = Value>) -> Inst {
    Inst::new(InstKind::Effect(Effect::Barrier), ty, operands)
}

impl BodyReader<'_, '_> {
    /// Reads what follows `asm`, up to the arguments, and gives the constraints.
    pub fn constraints(&mut self) -> Read<String> {
        // With no instructions, the last three have nothing to apply to.
        let [has_effects, ..] = ["sideeffect", "alignstack", "inteldialect", "unwind"]
            .map(|option| self.reader.tokens.eat_word(option));
        if !self.reader.string()?.trim().is_empty() {
            return unsupported(FEATURE);
        }
        self.reader.tokens.expect(Kind::Comma)?;
        let constraints = self.reader.string()?;
        if !has_effects || !constraints.split(',').any(|it| it == "~{memory}") {
            self.reader.note_unmodelled("assembly that is less than a full barrier");
        }
        Ok(constraints)
    }

    pub fn barriers(&mut self, constraints: &str, call: &Call) -> Read<Inst> {
        let (outputs, others) = self.assign(constraints, call)?;
        let ty = &call.result.ty;
        let types = match ty {
            Type::Void => &[],
            Type::Struct(structure) => &structure.fields[..],
            _ => std::slice::from_ref(ty),
        };
        let (mut sources, mut operands) = (Vec::new(), Vec::new());
        for Output { address, tied } in outputs {
            match (address, tied) {
                (Some(address), tied) => {
                    tied.map(|value| self.emit(store(value, address.clone(), Some(1))));
                    operands.push(address);
                }
                (None, tied) => sources.push(tied),
            }
        }
        if sources.len() != types.len() {
            return Err(self.misused(call, "one result for each direct output"));
        }
        for value in others {
            operands.push(self.in_integer(value)?);
        }
        let mut results = Vec::new();
        for (source, field) in sources.into_iter().zip(types) {
            let source = source.unwrap_or_else(|| self.compute(Op::Freeze, field, [poison(field)]));
            let source = self.in_integer(source)?;
            let inst =
                barrier(self.type_of(&source), [source].into_iter().chain(operands.drain(..)));
            if inst.ty == *ty {
                return Ok(inst);
            }
            let hidden = self.emit(inst);
            results.push(self.out_of_integer(hidden, field)?);
        }
        Ok(if results.is_empty() {
            barrier(Type::Void, operands)
        } else {
            self.assemble(ty, results)
        })
    }

    /// Gives each argument to its constraint: the outputs, and the inputs that are tied to none.
    fn assign(&mut self, constraints: &str, call: &Call) -> Read<(Vec<Output>, Vec<Value>)> {
        let (mut outputs, mut others) = (Vec::<Output>::new(), Vec::new());
        let clobbers = constraints.split(',').filter_map(|it| it.strip_prefix('~'));
        for name in clobbers.map(|it| it.trim_matches(['{', '}'])) {
            match is_saved(name) {
                Some(true) => self.reader.note_unmodelled(Function::SAVED_CLOBBER),
                Some(false) => {}
                None => return unsupported(format!("{FEATURE} that clobbers `{name}`")),
            }
        }
        let miscounted = || self.misused(call, "one argument for each input");
        let mut arguments = call.arguments.iter().cloned();
        for constraint in constraints.split(',').filter(|c| !c.is_empty() && !c.starts_with('~')) {
            // A named register or a flag would be read or written for its own sake.
            if constraint.contains(['{', '!']) {
                return unsupported(FEATURE);
            }
            let mut argument = || arguments.next().ok_or_else(miscounted);
            if constraint.starts_with('=') {
                let address = constraint.contains('*').then(argument).transpose()?;
                outputs.push(Output { address, tied: None });
            } else if let Some(index) = constraint.split('|').find_map(|c| c.parse::<usize>().ok())
            {
                let missing = || self.misused(call, "an output for each tied input");
                outputs.get_mut(index).ok_or_else(missing)?.tied = Some(argument()?);
            } else {
                others.push(argument()?);
            }
        }
        if arguments.next().is_some() { Err(miscounted()) } else { Ok((outputs, others)) }
    }

    fn in_integer(&mut self, value: Value) -> Read<Value> {
        let ty = self.type_of(&value);
        let integer = carrier(&ty)?;
        Ok(if integer == ty { value } else { self.compute(Op::Bitcast, &integer, [value]) })
    }

    /// A tied input may differ in type from its output.
    fn out_of_integer(&mut self, mut value: Value, ty: &Type) -> Read<Value> {
        let (from, integer) = (self.type_of(&value), carrier(ty)?);
        value = match (from == Type::Ptr, integer == Type::Ptr) {
            (true, false) => self.compute(Op::PtrToInt, &integer, [value]),
            (false, true) => self.compute(Op::IntToPtr, &integer, [value]),
            _ => self.resize(value, &integer, [Op::ZExt, Op::Trunc]),
        };
        Ok(if integer == *ty { value } else { self.compute(Op::Bitcast, ty, [value]) })
    }
}

/// With no instructions, what is clobbered keeps its value. So a clobber shows only if it makes the
/// function save a register. `None` for a register that has a job of its own, or is not known.
fn is_saved(clobbered: &str) -> Option<bool> {
    let digits = clobbered.find(|c: char| c.is_ascii_digit()).unwrap_or(clobbered.len());
    let (bank, number) = clobbered.split_at(digits);
    match (bank, number.parse::<u8>()) {
        // clang adds the last three to all assembly for x86.
        ("memory" | "cc" | "nzcv" | "hi" | "lo" | "dirflag" | "fpsr" | "flags", _) => {
            number.is_empty().then_some(false)
        }
        // AArch64's `s0` is left out, because LLVM takes it for `$16` on MIPS.
        ("x" | "w", Ok(0..=18)) | ("v" | "q" | "d", Ok(0..=7 | 16..=31)) => Some(false),
        ("$", Ok(1..=15 | 24 | 25)) | ("$f", Ok(0..=19)) | ("$fcc", Ok(0..=7)) => Some(false),
        ("x" | "w", Ok(19..=28)) | ("v" | "q" | "d", Ok(8..=15)) => Some(true),
        ("$", Ok(16..=23)) | ("$f", Ok(20..=31)) => Some(true),
        _ => None,
    }
}

/// The type in which a value passes through a barrier.
fn carrier(ty: &Type) -> Read<Type> {
    match WIDEST_LAYOUT.width(ty) {
        _ if *ty == Type::Ptr => Ok(Type::Ptr),
        width @ 1..=MAX_WIDTH if *ty.lane() != Type::Ptr => Ok(Type::Int(width)),
        _ => unsupported(FEATURE),
    }
}
