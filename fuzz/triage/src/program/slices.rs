//! Parts of a function as functions of their own, so that a run need not find its way to them.
//!
//! What a part takes from the rest becomes its parameters. What it gives to the rest, and the way by
//! which it leaves, are stored in variables.

use lockstep_driver::bodies::{body_of, listed};
use lockstep_ir::Bits;
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::{
    Access, Block, BlockId, Body, Constant, FuncId, Function, Global, Inst, InstId, InstKind,
    Linkage, Module, Signature, Symbol, Syntax, Type, Value, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The regions of a function together have at most so many times its instructions.
const REGION_BUDGET: usize = 4;

/// Adds to the module a function for each block of `id`, and for the smaller regions that a block
/// dominates. The smallest come first.
pub(super) fn add_slices(module: &mut Module, id: FuncId) -> Vec<FuncId> {
    let function = module.functions[id].clone();
    // An edge to a landing pad cannot become a way out.
    let Some(body) = body_of(&function).filter(|_| !function.has_landing_pad()) else {
        return Vec::new();
    };
    let graph = Graph::new(body.entry(), |block| body.successors(block));
    let size = |blocks: &[BlockId]| blocks.iter().map(|&it| body.blocks[it].insts.len()).sum();
    let (order, mut sizes) = (graph.order(), FxHashMap::<BlockId, usize>::default());
    for &block in order.iter().rev() {
        let whole =
            *sizes.entry(block).and_modify(|it| *it += size(&[block])).or_insert(size(&[block]));
        if let Some(parent) = graph.immediate_dominator(block) {
            *sizes.entry(parent).or_default() += whole;
        }
    }
    let mut heads = Vec::from_iter(order[1..].iter().filter(|&&it| sizes[&it] > size(&[it])));
    heads.sort_by_key(|&it| sizes[it]);
    let mut budget = REGION_BUDGET * body.instruction_count();
    let heads = heads.into_iter().take_while(|&it| {
        budget = budget.saturating_sub(sizes[it]);
        budget > 0
    });
    let dominated =
        |&head| Vec::from_iter(order.iter().copied().filter(|&it| graph.dominates(head, it)));
    let mut regions = Vec::from_iter(order.iter().map(|&it| vec![it]).chain(heads.map(dominated)));
    regions.retain(|it| size(it) > 1);
    regions.sort_by_key(|it| size(it));
    let mut users = FxHashMap::<InstId, Vec<InstId>>::default();
    for (user, inst) in listed(body) {
        for operand in &inst.operands {
            if let Value::Inst(used) = operand {
                users.entry(*used).or_default().push(user);
            }
        }
    }
    let slice = |region: &Vec<BlockId>| {
        let (new, params, values) = Default::default();
        Slicer { module, function: &function, body, new, params, values }.slice(region, &users)
    };
    regions.iter().map(slice).collect()
}

struct Slicer<'a> {
    module: &'a mut Module,
    function: &'a Function,
    body: &'a Body,
    new: Body,
    params: Vec<Type>,
    /// By the old argument's index, or the old instruction.
    values: FxHashMap<Result<InstId, u32>, Value>,
}

impl Slicer<'_> {
    /// The first block dominates the others. An edge back to it leaves the slice.
    fn slice(mut self, region: &[BlockId], users: &FxHashMap<InstId, Vec<InstId>>) -> FuncId {
        let body = self.body;
        let places = region.iter().map(|&it| (it, self.new.blocks.push(Block::default())));
        let places = FxHashMap::from_iter(places);
        let is_copied = |block, id: InstId| {
            block != region[0] || !matches!(body.insts[id].kind, InstKind::Phi(_))
        };
        let all =
            region.iter().flat_map(|&it| body.blocks[it].insts.iter().map(move |&id| (it, id)));
        let all = Vec::from_iter(all.filter(|&(block, id)| is_copied(block, id)));
        let copies =
            Vec::from_iter(all.iter().map(|it| self.new.insts.push(body.insts[it.1].clone())));
        self.values
            .extend(all.iter().zip(&copies).map(|(it, &copy)| (Ok(it.1), Value::Inst(copy))));
        let inside = FxHashSet::from_iter(all.iter().map(|it| it.1));
        let mut outputs = Vec::new();
        for (&(block, id), copy) in all.iter().zip(copies) {
            let (mut inst, block) = (body.insts[id].clone(), places[&block]);
            if let InstKind::Phi(sources) = &mut inst.kind {
                let edges = sources.iter().zip(std::mem::take(&mut inst.operands));
                (*sources, inst.operands) =
                    edges.filter_map(|(from, value)| Some((*places.get(from)?, value))).unzip();
            }
            inst.operands.iter_mut().for_each(|it| *it = self.value(it));
            if inst.kind == InstKind::Return {
                outputs.extend(inst.operands.pop());
            }
            if inst.kind.is_terminator() {
                std::mem::take(&mut outputs).into_iter().for_each(|it| self.store(block, it));
            }
            let mut exits = FxHashMap::default();
            let is_last = inst.kind.is_terminator();
            for target in inst.kind.blocks_mut().into_iter().filter(|_| is_last) {
                let (old, inner) = (*target, places.get(target).filter(|_| *target != region[0]));
                *target = inner
                    .copied()
                    .unwrap_or_else(|| *exits.entry(old).or_insert_with(|| self.exit()));
            }
            let is_needed =
                users.get(&id).is_some_and(|all| all.iter().any(|it| !inside.contains(it)));
            let is_local =
                matches!(inst.kind, InstKind::Alloca { .. } | InstKind::DynamicAlloca { .. });
            outputs.extend((is_needed && !is_local).then_some(Value::Inst(copy)));
            // Its operand must be an `alloca`, and the slice may not have that.
            if !matches!(inst.kind, InstKind::LifetimeStart | InstKind::LifetimeEnd) {
                self.new.blocks[block].insts.push(copy);
            }
            self.new.insts[copy] = inst;
        }
        let name = format!("{}.slice{}", self.function.symbol.name, self.module.functions.len());
        let params = self.params.into_iter().map(Into::into).collect();
        let mut signature = Signature::new(Type::Void.into(), params, None);
        signature.markers.merge(&self.function.signature.markers);
        signature.markers.retain(|it| it.is_printed() && it.syntax != Syntax::Convention);
        self.module.functions.push(Function {
            symbol: Symbol::new(&name, Linkage::External),
            signature,
            body: Some(Ok(self.new)),
            unmodelled: Vec::new(),
        })
    }

    fn value(&mut self, old: &Value) -> Value {
        let key = match old {
            Value::Constant(_) => return old.clone(),
            Value::Inst(id) => Ok(*id),
            Value::Argument(index) => Err(*index),
        };
        let parameter = || {
            self.params.push(self.body.type_of(&self.function.signature, old));
            Value::Argument(self.params.len() as u32 - 1)
        };
        self.values.entry(key).or_insert_with(parameter).clone()
    }

    fn exit(&mut self) -> BlockId {
        let block = self.new.blocks.push(Block::default());
        self.store(block, Value::int(Bits::new(32, block.as_u32().into())));
        self.new.append(block, Inst::new(InstKind::Return, Type::Void, []));
        block
    }

    fn store(&mut self, block: BlockId, value: Value) {
        let ty = match &value {
            Value::Argument(index) => self.params[*index as usize].clone(),
            other => self.new.type_of(&self.function.signature, other),
        };
        let name = format!("slice.output{}", self.module.variables.len());
        let variable = self.module.variables.push(Variable {
            symbol: Symbol::new(&name, Linkage::External),
            initializer: Some(Constant::zero(&ty)),
            ty,
            constant: false,
            unsupported: None,
        });
        let address = Value::Constant(Constant::Global(Global::Variable(variable)));
        let store = InstKind::Store(Access { align: None, volatile: false });
        self.new.append(block, Inst::new(store, Type::Void, [value, address]));
    }
}
