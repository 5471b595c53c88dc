//! Structs and arrays, as values and as typed memory.
//!
//! Typed memory is only accessed at the types of its members, so it can hold odd widths, and the
//! program means the same under every data layout.

use super::builder::{Builder, Int, Trust};
use super::views::Datum;
use lockstep_ir::llvm::{Access, Constant, InstKind, StructType, Type, Value};
use std::sync::Arc;

/// Packed structs leave no member a known alignment.
const UNALIGNED: Access = Access { align: Some(1), volatile: false };

/// The indices that lead to each leaf of a type, with the leaf's type.
fn paths(ty: &Type) -> Vec<(Vec<u32>, Type)> {
    if let Type::Int(_) | Type::Float(_) | Type::Vector(..) = ty {
        return vec![(Vec::new(), ty.clone())];
    }
    let members = (0..).map_while(|index| Some((index, ty.member(index.into())?)));
    let below = |(index, member)| {
        paths(member).into_iter().map(move |(path, leaf)| ([vec![index], path].concat(), leaf))
    };
    members.flat_map(below).collect()
}

fn has_packed(ty: &Type) -> bool {
    match ty {
        Type::Array(_, element) => has_packed(element),
        Type::Struct(structure) => structure.packed || structure.fields.iter().any(has_packed),
        _ => false,
    }
}

impl Builder<'_> {
    pub fn aggregate_type(&mut self, depth: u32) -> Type {
        let count = self.dice.between(1, if self.mix.floats.is_empty() { 3 } else { 5 });
        let member = |this: &mut Self| {
            if depth > 0 && this.dice.percent(20) {
                return this.aggregate_type(depth - 1);
            }
            let width = if this.dice.percent(50) { this.width() } else { this.dice.width() };
            this.passable_type(width)
        };
        if self.dice.percent(35) {
            return Type::array(count.into(), member(self));
        }
        let fields = (0..count).map(|_| member(self)).collect();
        Type::Struct(Arc::new(StructType { name: None, fields, packed: self.dice.percent(20) }))
    }

    fn constant_of(&mut self, ty: &Type) -> Constant {
        match ty {
            _ if !ty.is_aggregate() => self.constant_of_type(ty),
            // Text has a spelling of its own for arrays of bytes.
            Type::Array(_, element) if **element == Type::Int(8) => Constant::Zero(ty.clone()),
            _ if self.dice.percent(15) => Constant::Zero(ty.clone()),
            _ => {
                let members = (0..).map_while(|index| ty.member(index));
                Constant::Aggregate(
                    ty.clone(),
                    members.map(|member| self.constant_of(member)).collect(),
                )
            }
        }
    }

    /// An aggregate whose members are all exact.
    pub fn build_aggregate(&mut self, ty: &Type) -> Value {
        let from_poison = self.dice.percent(60);
        let start = if from_poison { Constant::Poison(ty.clone()) } else { self.constant_of(ty) };
        let mut aggregate = Value::Constant(start);
        for (path, leaf) in paths(ty) {
            if from_poison || self.dice.percent(50) {
                let member = self.datum(&leaf, Trust::Exact).value;
                aggregate =
                    self.emit(InstKind::InsertValue(path.into()), ty.clone(), [aggregate, member]);
            }
        }
        aggregate
    }

    /// Offers each member of an exact value to later statements.
    pub fn define_members(&mut self, value: &Value, ty: &Type) {
        for (path, leaf) in paths(ty) {
            let member = if path.is_empty() {
                value.clone()
            } else {
                self.emit(InstKind::ExtractValue(path.into()), leaf.clone(), [value.clone()])
            };
            self.define_datum(Datum::exact(member, leaf));
        }
    }

    pub fn aggregate_value(&mut self) {
        let ty = self.aggregate_type(1);
        let mut value = self.build_aggregate(&ty);
        match self.dice.below(4) {
            0 => {
                let other = self.add_parameter(ty.clone().into());
                let operands = [self.condition().value, value, other];
                value = self.emit(InstKind::Op(lockstep_ir::Op::Select), ty.clone(), operands);
            }
            1 => value = self.emit(InstKind::Op(lockstep_ir::Op::Freeze), ty.clone(), [value]),
            _ => {
                let slot = self.in_prologue(|this| this.alloca(ty.clone(), 16));
                let access = Access { align: None, volatile: false };
                self.emit(InstKind::Store(access), Type::Void, [value, slot.clone()]);
                value = self.emit(InstKind::Load(access), ty.clone(), [slot]);
            }
        }
        self.define_members(&value, &ty);
    }

    /// Stores to and loads from members of a new array of aggregates, at indices that may be equal.
    pub fn typed_access(&mut self) {
        let element = self.aggregate_type(1);
        let ty = Type::array(2, element.clone());
        let initializer = self.constant_of(&ty);
        let base = Value::Constant(self.global(initializer, false, None));
        let access =
            if has_packed(&ty) { UNALIGNED } else { Access { align: None, volatile: false } };
        let (path, leaf) = self.dice.pick(&paths(&element));
        let [first, second] = [(); 2].map(|()| {
            let row = if self.dice.percent(50) { self.index(1) } else { Int::number(64, 1u8) };
            let fields = path.iter().map(|&index| Int::number(32, index).value);
            let start = [base.clone(), Int::number(32, 0u8).value, row.value];
            self.element(ty.clone(), start.into_iter().chain(fields))
        });
        let stored = self.exact_datum_or_constant(&leaf).value;
        self.emit(InstKind::Store(access), Type::Void, [stored, first]);
        let loaded = self.emit(InstKind::Load(access), leaf.clone(), [second]);
        self.define_datum(Datum::exact(loaded, leaf));
    }
}
