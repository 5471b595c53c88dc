//! Calls of library routines. Division wider than the hardware's is a call of the C runtime's routine for two words, and of a
//! helper of ours for more. A helper is local to each object that needs it, and takes its
//! arguments and gives its results on the stack.

use crate::calls::{self, Value, with_locations};
use crate::editor::{Build, Cursor, Editor, Regs};
use crate::machine::Code;
use crate::rules::{Native, RuleSet, Table};
use crate::{Compiler, Error, NoObserver, Options, Passes, Target};
use lockstep_ir::mir::{
    Function, Inst, InstData, Location, Opcode, Operand, Position, Reach, Reg, Stage, SymbolRef,
    Type,
};
use lockstep_ir::{Bits, Op, Predicate};
use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

pub(super) const STEPS: &[Native] =
    &[Native::new("call-division-routine", &[Table::Routine], "udiv sdiv urem srem", divide)];

const RUNTIME: [(Op, &str); 4] =
    [(Op::UDiv, "udiv"), (Op::SDiv, "div"), (Op::URem, "umod"), (Op::SRem, "mod")];
const HELPER_PREFIX: &str = "__lockstep.";

/// The helpers' locations, past any area that a callee may use as its own.
fn stack_words(word: u32) -> impl Iterator<Item = Location> {
    (4..).map(move |index| Location::Stack(index * word / 8))
}

fn divide(e: &mut Editor<'_>, inst: Inst) -> Option<()> {
    let (op, width, word) = (e[inst].op()?, e.query(inst).width(), e.word());
    if width == 2 * word {
        let stem = RUNTIME.iter().find(|(known, _)| *known == op)?.1;
        return call_routine(e, inst, format!("__{stem}{}i3", if width == 64 { 'd' } else { 't' }));
    }
    let parts = e.split(e[inst].reg(0)).into_iter().chain(e.split(e[inst].reg(1)));
    let uses: Vec<_> = parts.zip(stack_words(word)).collect();
    let results = stack_words(word).take(uses.len() / 2);
    let defs: Vec<_> = results.map(|location| (e.new_reg(Type::Scalar(word)), location)).collect();
    let helper = callee(format!("{HELPER_PREFIX}{}.{width}", op.name()), Reach::Internal);
    let call = e.insert(with_locations(Opcode::Routine(op), helper, &uses, &defs));
    e.finish_merged(inst, &e[call].defs.clone())
}

fn callee(name: String, reach: Reach) -> Option<Operand> {
    Some(Operand::Symbol(Arc::new(SymbolRef { name: name.into(), offset: 0, reach })))
}

/// Ends a step: a call of the C function `name` replaces the operation `inst`.
pub(super) fn call_routine(e: &mut Editor<'_>, inst: Inst, name: String) -> Option<()> {
    let (data, convention) = (e[inst].clone(), e.target.convention);
    let operands: Regs = data.uses().collect();
    let arguments: Vec<Value> = operands.iter().map(|&reg| Value::plain(e.ty(reg))).collect();
    let result = [Value::plain(e.ty(data.defs[0]))];
    let placed = (convention.results)(&result)?;
    let uses = calls::send(e, &operands, &arguments, &(convention.arguments)(&arguments));
    let defs = calls::expect(e, &result, &placed);
    e.insert(with_locations(Opcode::Routine(data.op()?), callee(name, Reach::Far), &uses, &defs));
    let results = calls::receive(e, &result, &placed, &defs);
    e.finish(inst, &results)
}

/// `code`, and after it the helpers that it calls.
pub(crate) fn with_helpers<'c>(
    target: &'static Target,
    code: &'c [Code],
) -> Result<Cow<'c, [Code]>, Error> {
    static COMPILED: Mutex<BTreeMap<(&str, Op, u32), Code>> = Mutex::new(BTreeMap::new());
    let parse = |name: &'c str| {
        let (op, width) = name.strip_prefix(HELPER_PREFIX)?.split_once('.')?;
        let width = width.parse().ok().filter(|width| {
            (96..=2048).contains(width) && width % target.layout().pointer_width == 0
        })?;
        Some((name, RUNTIME.iter().find(|(known, _)| known.name() == op)?.0, width))
    };
    let mut all = Cow::Borrowed(code);
    for (name, op, width) in
        code.iter().flat_map(Code::symbols).filter_map(parse).collect::<BTreeSet<_>>()
    {
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Entry::Vacant(entry) = compiled.entry((target.name(), op, width)) {
            let compiler = Compiler::new(target, RuleSet::builtin(), Options::default());
            let mut function = helper(target, name, op, width);
            compiler.run_passes(&mut function, Passes::All, &mut NoObserver)?;
            entry.insert(compiler.finish(&function)?);
        }
        all.to_mut().push(compiled[&(target.name(), op, width)].clone());
    }
    Ok(all)
}

/// Restoring division of the magnitudes, one bit of the quotient in each round.
fn helper(target: &Target, name: &str, op: Op, width: u32) -> Function {
    let word = target.layout().pointer_width;
    let mut function = Function::new(name.into(), target.isa(), Stage::Generic);
    let [entry, round, exit] = [(); 3].map(|()| function.new_block());
    let at = &mut Cursor { function: &mut function, position: Position::End(entry) };
    let (count, signed) = ((width / word) as usize, matches!(op, Op::SDiv | Op::SRem));

    let parts: Regs = (0..2 * count).map(|_| at.new_reg(Type::Scalar(word))).collect();
    at.put(with_locations(
        Opcode::Entry,
        None,
        &[],
        &parts.iter().copied().zip(stack_words(word)).collect::<Vec<_>>(),
    ));
    let (a, b) = (at.merge(&parts[..count]), at.merge(&parts[count..]));
    let [dividend, divisor] =
        [a, b].map(|value| if signed { at.unary(Op::Abs, value) } else { value });
    let start = [dividend, at.number(width, 0), at.number(32, width.into())];
    at.put(InstData::new(Opcode::Jump, &[], [round.into()]));

    // The quotient's bits come in at the bottom as the dividend's leave at the top.
    at.position = Position::End(round);
    let state = start.map(|value| at.new_reg(at.function.ty(value)));
    let [bits, remainder, rounds] = state;
    let one = at.number(width, 1);
    let doubled = at.op(Op::FShl, Type::Scalar(width), &[remainder, bits, one]);
    let [reduced, too_small] = at.overflowing(Op::USubO, 1, &[doubled, divisor]);
    let fits = at.with_number(Op::Xor, too_small, 1);
    let (raised, digit) =
        (at.shift(Op::Shl, bits, 1), at.op(Op::ZExt, Type::Scalar(width), &[fits]));
    let next = [
        at.binary(Op::Or, raised, digit),
        at.select(too_small, doubled, reduced),
        at.with_number(Op::Sub, rounds, 1),
    ];
    let again = at.compare_with(1, Predicate::Ne, next[2], Bits::zero(32));
    at.put(InstData::new(Opcode::Branch, &[], [again.into(), round.into(), exit.into()]));
    at.position = Position::Before(at.function.def(one));
    for ((phi, first), next) in state.into_iter().zip(start).zip(next) {
        at.put(InstData::new(
            Opcode::Phi,
            &[phi],
            [first.into(), entry.into(), next.into(), round.into()],
        ));
    }

    at.position = Position::End(exit);
    let result: Reg = match op {
        Op::UDiv => next[0],
        Op::URem => next[1],
        _ => {
            let (magnitude, sign) =
                if op == Op::SDiv { (next[0], at.binary(Op::Xor, a, b)) } else { (next[1], a) };
            let sign = at.shift(Op::AShr, sign, width - 1);
            let flipped = at.binary(Op::Xor, magnitude, sign);
            at.binary(Op::Sub, flipped, sign)
        }
    };
    let results: Vec<_> = at.unmerge(result, word).into_iter().zip(stack_words(word)).collect();
    at.put(with_locations(Opcode::Return, None, &results, &[]));
    function
}
