//! The pipeline: one table that drives running, checking and dumping.

use crate::editor::{Build, Editor, Settings, has_constant_on_left};
use crate::legality::{Action, Query};
use crate::rules::Rewriter;
use crate::step_names::RuleId;
use crate::{Error, Fault, FaultKind, Level, calls, combine, flow, legalize, select};
use lockstep_ir::mir::{self, Function, Inst, InstData, Opcode, Operand, Stage, Type};
use lockstep_ir::{Bits, Op, Unsupported};

struct Pass {
    name: &'static str,
    /// The stage that it works on.
    stage: Stage,
    /// The stage that it brings the function to. A pass that keeps the stage can be left out.
    gives: Stage,
    level: Level,
    run: fn(&mut Rewriter<'_>) -> Result<(), Fault>,
}

const MAX_ARGUMENT_BYTES: u64 = 1 << 30;

pub(crate) const TRANSLATE: &str = "translate";

#[rustfmt::skip]
const PASSES: &[Pass] = {
    use {Level::*, Stage::*};
    &[
        Pass { name: "canonicalize",    stage: Translated, gives: Translated, level: O0, run: |e| canonicalize(e) },
        Pass { name: "lower-calls",     stage: Translated, gives: Generic,    level: O0, run: |e| calls::lower(e) },
        Pass { name: "combine",         stage: Generic,    gives: Generic,    level: O2, run: combine::early },
        Pass { name: "merge-accesses",  stage: Generic,    gives: Generic,    level: O2, run: combine::memory },
        Pass { name: "fold-branches",   stage: Generic,    gives: Generic,    level: O2, run: |e| flow::simplify(e) },
        Pass { name: "legalize",        stage: Generic,    gives: Legalized,  level: O0, run: legalize::run },
        Pass { name: "combine-late",    stage: Legalized,  gives: Legalized,  level: O2, run: combine::late },
        Pass { name: "forget-poison",   stage: Legalized,  gives: Plain,      level: O0, run: |e| select::forget_poison(e) },
        Pass { name: "combine-plain",   stage: Plain,      gives: Plain,      level: O2, run: combine::plain },
        Pass { name: "select",          stage: Plain,      gives: Selected,   level: O0, run: select::run },
        Pass { name: "peephole",        stage: Selected,   gives: Selected,   level: O2, run: combine::peephole },
        Pass { name: "fuse",            stage: Selected,   gives: Selected,   level: O2, run: combine::fuse },
        Pass { name: "share-constants", stage: Selected,   gives: Selected,   level: O2, run: |e| select::share_constants(e) },
    ]
};

/// Which passes to run. A name must be one of [`pass_names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes<'a> {
    All,
    /// Up to and with this one.
    Until(&'a str),
    /// This one at any level, after only those that bring the function to its stage.
    Only(&'a str),
}

/// In the order that they run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    std::iter::once(TRANSLATE).chain(PASSES.iter().map(|pass| pass.name))
}

pub(crate) fn run(e: &mut Rewriter<'_>, which: Passes<'_>) -> Result<(), Error> {
    let count = match which {
        Passes::All => PASSES.len(),
        Passes::Until(name) | Passes::Only(name) => {
            let unknown = || Unsupported::new(format!("the pass `{name}`"));
            pass_names().position(|known| known == name).ok_or_else(unknown)?
        }
    };
    let (mut prepared, mut checked, mut checker) = (false, None, mir::Checker::default());
    for (number, pass) in PASSES[..count].iter().enumerate() {
        let required = pass.gives > pass.stage;
        let wanted = match which {
            Passes::Only(_) => required || number + 1 == count,
            _ => pass.level == Level::O0 || e.settings.options.level == Level::O2,
        };
        if !wanted || if required { e.stage >= pass.gives } else { e.stage != pass.stage } {
            continue;
        }
        e.begin_pass(pass.name);
        if !std::mem::replace(&mut prepared, true) {
            prepare(e)?;
        }
        (pass.run)(e)?;
        e.set_stage(pass.gives);
        e.end_pass();
        if checked.replace(e.revision()) != Some(e.revision()) {
            check(e.settings, pass.name, e, &mut checker)?;
        }
    }
    Ok(())
}

/// Establishes what every pass assumes, since MIR may come from a file: no unreachable block, no
/// value that differs from use to use, no type that the target lacks, and canonical form.
fn prepare(e: &mut Editor<'_>) -> Result<(), Unsupported> {
    flow::erase_unreachable(e);
    crate::limits::check(e)?;
    let insts: Vec<Inst> = e.all_insts().collect();
    if e.types().any(|ty| ty.is_vector() || ty.width() == 128) {
        insts.iter().try_for_each(|&inst| is_supported(e, &e[inst]))?;
    }
    insts.iter().try_for_each(|&inst| has_room_for_arguments(&e[inst]))?;
    let is_canonicalizing = e.pass() == PASSES[0].name;
    for inst in insts {
        if matches!(e[inst].opcode, Opcode::ImplicitDef) && !e.is_retired(inst) {
            e.step(RuleId::DEFINE_UNDEF, inst, |e| {
                let ty = e.ty(e[inst].defs[0]);
                let zero = e.typed_bits(ty, Bits::zero(ty.width()));
                e.finish(inst, &[zero])
            });
        }
        if !is_canonicalizing {
            e.canonicalize(inst);
        }
    }
    Ok(())
}

fn is_supported(e: &Editor<'_>, data: &InstData) -> Result<(), Unsupported> {
    let mut types = data.defs.iter().copied().chain(data.uses()).map(|reg| e.ty(reg));
    let is_passed = matches!(data.opcode, Opcode::Entry | Opcode::Call | Opcode::Return);
    // LLVM's MIR keeps floats in scalars.
    let is_quad = |is_float: bool, reg| is_float && e.ty(reg).lane().width() == 128;
    let has_quad = data.op().map(Op::shape).is_some_and(|shape| {
        is_quad(shape.gives_float(), data.defs[0]) || is_quad(shape.takes_floats(), data.reg(0))
    });
    types.try_for_each(|ty| match ty.lane() {
        lane if (has_quad || lane == Type::Float(128)) && !e.isa.holds(Type::Float(128)) => {
            Err(Unsupported::new("fp128"))
        }
        _ if is_passed && ty.is_vector() && !(e.settings.convention.passes_vector)(ty) => {
            Err(Unsupported::new(format!("vector arguments and results of type {ty}")))
        }
        _ => Ok(()),
    })
}

/// Conventions count the bytes of the stack in 32 bits.
fn has_room_for_arguments(data: &InstData) -> Result<(), Unsupported> {
    let copied = data.operands.iter().filter_map(|operand| match operand {
        Operand::Passing(passing) => Some(u64::from(passing.byval?) + u64::from(passing.align)),
        _ => None,
    });
    let is_passing = matches!(data.opcode, Opcode::Entry | Opcode::Call);
    if is_passing && copied.sum::<u64>() >= MAX_ARGUMENT_BYTES {
        return Err(Unsupported::new("byval arguments of 1 GiB or more"));
    }
    Ok(())
}

fn canonicalize(e: &mut Editor<'_>) -> Result<(), Fault> {
    let misplaced: Vec<Inst> =
        e.all_insts().filter(|&inst| has_constant_on_left(e, &e[inst])).collect();
    misplaced.into_iter().for_each(|inst| e.canonicalize(inst));
    Ok(())
}

/// What must hold after `pass`, if the options ask for checks.
pub(crate) fn check(
    settings: Settings<'_>,
    pass: &'static str,
    function: &Function,
    checker: &mut mir::Checker,
) -> Result<(), Fault> {
    if !settings.options.check {
        return Ok(());
    }
    let fail = |message: String| Fault::new(FaultKind::InvalidMir, pass, message);
    checker.check(function).map_err(fail)?;
    let canonical = pass != TRANSLATE && settings.canonicalizes && function.stage < Stage::Plain;
    for data in function.all_insts().map(|inst| &function[inst]) {
        if canonical && has_constant_on_left(function, data) {
            return Err(fail(format!("a constant is on the left in `{}`", function.display(data))));
        }
        let query = Query { function, data, strict_align: false };
        if function.stage == Stage::Legalized && settings.legality.action(&query) != Action::Legal {
            return Err(fail(format!("`{}` is not legal", function.display(data))));
        }
    }
    Ok(())
}
