//! What a function compares its inputs with. Drawing those values gets a run past the checks at
//! the top of real functions, and onto both sides of each boundary.

use crate::llvm::{Body, Constant, InstId, InstKind, Value};
use crate::{Bits, Op};
use rustc_hash::FxHashMap;

/// How many operations may lie between an input and its comparison.
const REACH: usize = 4;

/// Where a value comes into a function: as an argument, or from a load or a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Argument(u32),
    Inst(InstId),
}

/// The input plus `addend` is compared with `against`.
pub struct Hint<'m> {
    pub against: Value,
    pub addend: Option<&'m Bits>,
    pub equality: bool,
}

impl Hint<'_> {
    pub fn is_null(&self) -> bool {
        matches!(self.against, Value::Constant(Constant::Zero(_)))
    }
}

#[derive(Default)]
pub struct Hints<'m> {
    compared: FxHashMap<Source, Vec<Hint<'m>>>,
    /// Every integer constant in the function.
    pub constants: Vec<&'m Bits>,
}

impl<'m> Hints<'m> {
    pub fn new(body: &'m Body) -> Hints<'m> {
        let mut hints = Hints::default();
        for inst in body.blocks.values().flat_map(|block| &block.insts).map(|&id| &body.insts[id]) {
            hints.constants.extend(inst.operands.iter().filter_map(Value::as_int));
            match (&inst.kind, inst.operands.as_slice()) {
                (InstKind::Op(Op::ICmp(predicate)), [a, b]) => {
                    hints.add(body, a, b.clone(), predicate.is_equality());
                    hints.add(body, b, a.clone(), predicate.is_equality());
                }
                (InstKind::Switch { cases, .. }, [key]) => {
                    for (case, _) in cases {
                        hints.add(body, key, Value::int(case.clone()), true);
                    }
                }
                _ => {}
            }
        }
        hints
    }

    fn add(&mut self, body: &'m Body, mut value: &'m Value, against: Value, equality: bool) {
        let mut addend = None;
        for _ in 0..=REACH {
            let source = match *value {
                Value::Constant(_) => return,
                Value::Argument(index) => Source::Argument(index),
                Value::Inst(id) => match (&body.insts[id].kind, body.insts[id].operands.as_slice())
                {
                    (InstKind::Load(_) | InstKind::Call(_), _) => Source::Inst(id),
                    (InstKind::Op(Op::Add), [first, second]) => {
                        (value, addend) = (first, addend.or(second.as_int()));
                        continue;
                    }
                    (InstKind::Op(_) | InstKind::Phi(_), [first, ..]) => {
                        value = first;
                        continue;
                    }
                    _ => return,
                },
            };
            return self.compared.entry(source).or_default().push(Hint {
                against,
                addend,
                equality,
            });
        }
    }

    pub fn of(&self, source: Source) -> &[Hint<'m>] {
        self.compared.get(&source).map_or(&[], Vec::as_slice)
    }
}
