//! Programs that are mutants of the user's own functions.
//!
//! A mutant is well formed, but unlike a generated program it may have undefined behaviour. The
//! interpreter then sets its runs aside.

use crate::generator::Dice;
use lockstep_driver::bodies::{body_mut, body_of, listed};
use lockstep_driver::files::{files_of, inside};
use lockstep_driver::symbols::{redirect, references};
use lockstep_driver::{InputError, Source};
use lockstep_ir::Op;
use lockstep_ir::llvm::{
    self, Body, FuncId, Global, InstId, InstKind, Linkage, Module, Signature, Value,
};
use lockstep_ir::{Flags, Predicate};
use lockstep_triage::reduce::{Reproducer, narrow};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// A mutant takes along this many of the functions that it reaches. The rest are only declared.
const DEFINITIONS: usize = 4;
const MOST_MUTATIONS: u32 = 4;
/// Many mutations do not apply where they are tried.
const ATTEMPTS: usize = 40;

type Mutation = fn(&mut Site<'_, '_>) -> Option<()>;

const MUTATIONS: [Mutation; 7] = [
    |site| site.constant(),
    |site| site.constant(),
    |site| site.operand(),
    |site| site.swap(),
    |site| site.operation(),
    |site| site.operation(),
    |site| site.flag(),
];

#[derive(Default)]
pub struct Seeds {
    modules: Vec<Module>,
    functions: Vec<(usize, FuncId)>,
    /// Why each file that cannot be used was left out.
    pub skipped: Vec<InputError>,
}

impl Seeds {
    /// A suite of tests has files that are wrong on purpose, so only having none that is right is an error.
    pub fn read(paths: &[PathBuf]) -> Result<Seeds, InputError> {
        let mut seeds = Seeds::default();
        let files = paths.iter().map(|path| Ok((path, files_of(path)?)));
        let files: Vec<_> = files.collect::<Result<_, InputError>>()?;
        for (given, file) in
            files.iter().flat_map(|(path, all)| all.iter().map(move |it| (path, it)))
        {
            match read_seed(given, file) {
                Ok(Source { module, .. }) => {
                    let usable =
                        module.definitions().filter(|&id| body_of(&module.functions[id]).is_some());
                    seeds.functions.extend(usable.map(|id| (seeds.modules.len(), id)));
                    seeds.modules.push(module);
                }
                Err(error) => seeds.skipped.push(error),
            }
        }
        if paths.is_empty() || !seeds.functions.is_empty() {
            return Ok(seeds);
        }
        let none = InputError::usage("--seeds: no file has a function that Lockstep can read");
        Err(seeds.skipped.into_iter().next().unwrap_or(none))
    }

    /// `None` if there are no seeds.
    pub(crate) fn mutant(&self, bytes: &[u8]) -> Option<Module> {
        let mut dice = Dice::new(bytes);
        // The first record has drawn the options.
        dice.next_record();
        dice.next_record();
        let draw = dice.random_bits(32).word(0) as usize;
        let (module, function) = self.functions[draw.checked_rem(self.functions.len())?];
        let mut module = extract(&self.modules[module], function);
        let mut wanted = dice.between(1, MOST_MUTATIONS);
        for _ in 0..ATTEMPTS {
            let mutant = mutate(module.clone(), &mut dice);
            if let Some(mutant) = mutant.filter(|it| *it != module && llvm::check(it).is_ok()) {
                (module, wanted) = (mutant, wanted - 1);
            }
            if wanted == 0 {
                break;
            }
        }
        Some(module)
    }
}

/// Parts of a seed end up in findings, so a folder must not lead us to a file outside it.
fn read_seed(given: &Path, file: &Path) -> Result<Source, InputError> {
    if file != given && inside(given, file).is_none() {
        let reason = "this leads to no plain file inside the folder; give it its own --seeds";
        return Err(InputError::in_file(file.display(), reason));
    }
    Source::read(file)?.of_ir()
}

/// The function, first, with the symbols that it needs.
fn extract(source: &Module, root: FuncId) -> Module {
    let (mut module, mut moved) = (Module::default(), FxHashMap::default());
    let (mut pending, mut definitions) = (vec![Global::Function(root)], 0);
    while let Some(symbol) = pending.pop() {
        if moved.contains_key(&symbol) {
            continue;
        }
        let place = match symbol {
            Global::Variable(id) => {
                pending.extend(references(source, symbol));
                Global::Variable(module.variables.push(source.variables[id].clone()))
            }
            Global::Function(id) => {
                let mut function = source.functions[id].clone();
                if body_of(&function).is_some() && definitions < DEFINITIONS {
                    pending.extend(references(source, symbol));
                    definitions += 1;
                } else {
                    function.body = None;
                }
                (function.symbol.linkage, function.symbol.comdat) = (Linkage::External, None);
                Global::Function(module.functions.push(function))
            }
        };
        moved.insert(symbol, place);
    }
    redirect(&mut module, &moved);
    module
}

fn mutate(mut module: Module, dice: &mut Dice<'_>) -> Option<Module> {
    let function = module.functions.values_mut().next()?;
    let signature = function.signature.clone();
    let body = body_mut(function)?;
    let inst = dice.pick(&Vec::from_iter(listed(body).map(|(id, _)| id)));
    if dice.percent(15) {
        let (from, mut reproducer) =
            (body.insts[inst].ty.int_width()?, Reproducer { module, runs: Vec::new() });
        narrow::narrow(&mut reproducer, from, dice.width());
        return Some(reproducer.module);
    }
    dice.pick(&MUTATIONS)(&mut Site { body, signature: &signature, inst, dice })?;
    Some(module)
}

/// An instruction to mutate.
struct Site<'a, 'd> {
    body: &'a mut Body,
    signature: &'a Signature,
    inst: InstId,
    dice: &'a mut Dice<'d>,
}

impl Site<'_, '_> {
    fn any_operand(&mut self) -> Option<(usize, llvm::Type)> {
        let operands = &self.body.insts[self.inst].operands;
        let index = self.dice.below(operands.len().max(1));
        Some((index, self.body.type_of(self.signature, operands.get(index)?)))
    }

    fn op(&self) -> Option<Op> {
        if let InstKind::Op(op) = self.body.insts[self.inst].kind { Some(op) } else { None }
    }

    /// A constant moves by one, or any integer operand becomes a new constant.
    fn constant(&mut self) -> Option<()> {
        let (index, ty) = self.any_operand()?;
        let (width, operand) = (ty.int_width()?, &mut self.body.insts[self.inst].operands[index]);
        let step = lockstep_ir::Bits::from_i64(width, self.dice.pick(&[1, -1]));
        let near = operand.as_int().filter(|_| self.dice.percent(40)).map(|bits| bits + &step);
        *operand = Value::int(near.unwrap_or_else(|| self.dice.constant(width)));
        Some(())
    }

    /// An operand becomes a parameter, or an earlier value.
    fn operand(&mut self) -> Option<()> {
        let (index, ty) = self.any_operand()?;
        let earlier = listed(self.body).map(|(id, _)| id).take_while(|&id| id != self.inst);
        let parameters = (0..self.signature.params.len() as u32).map(Value::Argument);
        let mut values = Vec::from_iter(earlier.map(Value::Inst).chain(parameters));
        values.retain(|value| self.body.type_of(self.signature, value) == ty);
        let value = (!values.is_empty()).then(|| self.dice.pick(&values))?;
        self.body.insts[self.inst].operands[index] = value;
        Some(())
    }

    fn swap(&mut self) -> Option<()> {
        self.op()?;
        let operands = &mut self.body.insts[self.inst].operands;
        let last = operands.len() - 1;
        operands.swap(last.checked_sub(1)?, last);
        Some(())
    }

    /// The operation becomes another of its shape.
    fn operation(&mut self) -> Option<()> {
        let others: Vec<Op> = match self.op()? {
            Op::ICmp(_) => Predicate::ALL.map(Op::ICmp).to_vec(),
            op => Op::ALL.iter().copied().filter(|other| other.shape() == op.shape()).collect(),
        };
        let (op, inst) = (self.dice.pick(&others), &mut self.body.insts[self.inst]);
        (inst.kind, inst.flags) = (InstKind::Op(op), inst.flags & op.allowed_flags());
        Some(())
    }

    fn flag(&mut self) -> Option<()> {
        let flags: Vec<Flags> = self.op()?.allowed_flags().iter().collect();
        let flag = (!flags.is_empty()).then(|| self.dice.pick(&flags))?;
        self.body.insts[self.inst].flags.toggle(flag);
        Some(())
    }
}
