//! What a function compares its inputs with. Drawing those values gets a run past the checks at
//! the top of real functions, and onto both sides of each boundary.

use crate::llvm::{Body, Constant, FloatKind, InstId, InstKind, Type, Value};
use crate::semantics::Format;
use crate::{Atomic, Bits, Effect, Op};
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
    /// The bits of `against`, if it is a constant number.
    pub fn constant(&self) -> Option<&Bits> {
        match &self.against {
            Value::Constant(Constant::Int(bits) | Constant::Float(_, bits)) => Some(bits),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.against, Value::Constant(Constant::Zero(_)))
    }
}

#[derive(Default)]
pub struct Hints<'m> {
    compared: FxHashMap<Source, Vec<Hint<'m>>>,
    /// The inputs whose bits become floats, with the format of those.
    floats: FxHashMap<Source, Format>,
    /// Every integer constant in the function.
    pub constants: Vec<&'m Bits>,
}

impl<'m> Hints<'m> {
    pub fn new(body: &'m Body) -> Hints<'m> {
        let mut hints = Hints::default();
        for &id in body.blocks.values().flat_map(|block| &block.insts) {
            let inst = &body.insts[id];
            hints.constants.extend(inst.operands.iter().filter_map(Value::as_int));
            match (&inst.kind, inst.operands.as_slice()) {
                (InstKind::Op(Op::ICmp(predicate)), [a, b]) => {
                    hints.add(body, a, b.clone(), predicate.is_equality());
                    hints.add(body, b, a.clone(), predicate.is_equality());
                }
                (InstKind::Op(Op::FCmp), [a, b, _]) => {
                    hints.add(body, a, b.clone(), false);
                    hints.add(body, b, a.clone(), false);
                }
                (InstKind::Op(Op::Bitcast), [bits]) => {
                    if let (Type::Float(kind), Some((source, _))) = (&inst.ty, trace(body, bits)) {
                        hints.floats.insert(source, format_of(*kind));
                    }
                }
                (
                    InstKind::Effect(Effect::Atomic(Atomic::CompareExchange, _)),
                    [_, expected, _],
                ) => {
                    hints.add(body, &Value::Inst(id), expected.clone(), true);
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

    fn add(&mut self, body: &'m Body, value: &Value, against: Value, equality: bool) {
        if let Some((source, addend)) = trace(body, value) {
            self.compared.entry(source).or_default().push(Hint { against, addend, equality });
        }
    }

    pub fn of(&self, source: Source) -> &[Hint<'m>] {
        self.compared.get(&source).map_or(&[], Vec::as_slice)
    }

    /// The format of an input of type `ty`, if it is a float or is used as one.
    pub fn float_format(&self, source: Source, ty: &Type) -> Option<Format> {
        match ty {
            Type::Float(kind) => Some(format_of(*kind)),
            _ => self.floats.get(&source).copied().filter(|it| ty.int_width() == Some(it.width)),
        }
    }
}

fn format_of(kind: FloatKind) -> Format {
    match kind {
        FloatKind::BFloat => Format { width: 16, fraction: 7 },
        _ => Format::of(kind.width()),
    }
}

/// The input that `value` comes from, and a constant that was added on the way.
fn trace<'m>(body: &'m Body, value: &Value) -> Option<(Source, Option<&'m Bits>)> {
    let (mut value, mut addend) = (value, None);
    for _ in 0..=REACH {
        let id = match *value {
            Value::Constant(_) => return None,
            Value::Argument(index) => return Some((Source::Argument(index), addend)),
            Value::Inst(id) => id,
        };
        match (&body.insts[id].kind, body.insts[id].operands.as_slice()) {
            (InstKind::Load(_) | InstKind::Call(_) | InstKind::Effect(_), _) => {
                return Some((Source::Inst(id), addend));
            }
            (InstKind::Op(Op::Add), [first, second]) => {
                (value, addend) = (first, addend.or(second.as_int()))
            }
            (InstKind::Op(_) | InstKind::Phi(_), [first, ..]) => value = first,
            _ => return None,
        }
    }
    None
}
