//! Whole terms: walking, substituting and evaluating them, and cutting one out as a [`Formula`].

use super::{Kind, List, Node, Term, Terms, spell_any_nan};
use lockstep_ir::{Binary, Bits, Concrete};
use rustc_hash::{FxHashMap, FxHashSet};

/// Values for variables. One that is left out is zero.
pub(crate) type Model = FxHashMap<Term, Bits>;

/// One term alone, numbered by its shape and not by its history. Problems that differ only in the
/// names of their variables give equal formulas, and all that is done to a formula depends on
/// nothing else.
#[derive(Clone)]
pub(crate) struct Formula {
    /// The last is the root.
    pub nodes: Vec<Node>,
}

impl Terms {
    /// What `roots` are made of, operands first.
    pub fn walk(&self, roots: &[Term]) -> Vec<Term> {
        let nodes = self.nodes.borrow();
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((term, finished)) = stack.pop() {
            if finished {
                order.push(term);
            } else if seen.insert(term) {
                stack.push((term, true));
                stack.extend(nodes[term.index()].operands.iter().rev().map(|&next| (next, false)));
            }
        }
        order
    }

    /// The variables of `roots`. For one root, they are in the order of its formula's.
    pub fn variables(&self, roots: &[Term]) -> Vec<Term> {
        let mut terms = self.walk(roots);
        terms.retain(|&term| self.is(term, &Kind::Variable));
        terms
    }

    /// Each root with terms replaced, and simplified again. Replacements are not looked into.
    pub fn substitute(&self, roots: &[Term], replacements: &[(Term, Term)]) -> Vec<Term> {
        let mut changed: FxHashMap<Term, Term> = replacements.iter().copied().collect();
        let image = |changed: &FxHashMap<_, _>, term: &Term| *changed.get(term).unwrap_or(term);
        for term in self.walk(roots) {
            let node = self.node(term);
            let operands: List = node.operands.iter().map(|term| image(&changed, term)).collect();
            if operands != node.operands && !changed.contains_key(&term) {
                changed.insert(term, self.rebuild(&node, &operands));
            }
        }
        roots.iter().map(|root| image(&changed, root)).collect()
    }

    pub fn evaluate(&self, term: Term, model: &Model) -> Bits {
        let (formula, variables) = self.formula(term);
        let value = |variable: &Term| {
            model.get(variable).cloned().unwrap_or_else(|| Bits::zero(self.width(*variable)))
        };
        formula.evaluate(&variables.iter().map(value).collect::<Vec<_>>())
    }

    /// The term for each node of `formula`, with fresh variables and some nodes replaced.
    pub fn load(&self, formula: &Formula, replacements: &FxHashMap<Term, Term>) -> Vec<Term> {
        self.load_with(formula, |term, _, _| replacements.get(&term).copied())
    }

    /// `replace` is given each node with its number and the terms for its operands.
    pub fn load_with(
        &self,
        formula: &Formula,
        mut replace: impl FnMut(Term, &Node, &[Term]) -> Option<Term>,
    ) -> Vec<Term> {
        let mut loaded: Vec<Term> = Vec::with_capacity(formula.nodes.len());
        for node in &formula.nodes {
            let operands: List = node.operands.iter().map(|term| loaded[term.index()]).collect();
            loaded.push(match (replace(Term(loaded.len() as u32), node, &operands), &node.kind) {
                (Some(term), _) => term,
                (_, Kind::Constant(bits)) => self.constant(bits.clone()),
                (_, Kind::Variable) => self.variable(node.width),
                _ => self.rebuild(node, &operands),
            });
        }
        loaded
    }

    /// The formula of `root`, and the terms that its variables stand for.
    pub fn formula(&self, root: Term) -> (Formula, Vec<Term>) {
        let mut order = self.walk(&[root]);
        let numbers: FxHashMap<Term, Term> = order.iter().copied().zip((0..).map(Term)).collect();
        let renumbered = |&term: &Term| {
            let mut node = self.node(term);
            node.operands.iter_mut().for_each(|operand| *operand = numbers[operand]);
            node
        };
        let nodes = order.iter().map(renumbered).collect();
        order.retain(|&term| self.is(term, &Kind::Variable));
        (Formula { nodes }, order)
    }
}

impl Formula {
    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    /// The node's value, if it is a constant.
    pub fn value(&self, term: Term) -> Option<&Bits> {
        match &self.node(term).kind {
            Kind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is_constant(&self, term: Term) -> bool {
        self.value(term).is_some()
    }

    /// Truth values that all hold just when the root does.
    pub fn conjuncts(&self) -> List {
        let root = Term(self.nodes.len() as u32 - 1);
        match self.node(root) {
            Node { kind: Kind::All, operands, .. } => operands.clone(),
            _ => List::from_slice(&[root]),
        }
    }

    /// Each variable's place among the nodes, and its width.
    pub fn variables(&self) -> impl Iterator<Item = (usize, u32)> + '_ {
        let variables =
            self.nodes.iter().enumerate().filter(|(_, node)| node.kind == Kind::Variable);
        variables.map(|(index, node)| (index, node.width))
    }

    /// The root's value, given one for each variable.
    pub fn evaluate(&self, inputs: &[Bits]) -> Bits {
        let mut inputs = inputs.iter();
        let mut values: Vec<Bits> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let value = match node.kind {
                Kind::Variable => inputs.next().expect("each variable has a value").clone(),
                _ => apply(node, |term| &values[term.index()]),
            };
            values.push(value);
        }
        values.pop().expect("a formula has a root")
    }

    /// Bytes that no other formula gives.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(24 * self.nodes.len());
        for node in &self.nodes {
            let header = [tag(&node.kind), node.width, node.operands.len() as u32];
            let words = header.into_iter().chain(node.operands.iter().map(|term| term.0));
            words.for_each(|word| bytes.extend(word.to_le_bytes()));
            match &node.kind {
                Kind::Extract(low) => bytes.extend(low.to_le_bytes()),
                Kind::Float(op) => bytes.push(*op as u8),
                Kind::Constant(bits) => (0..node.width.div_ceil(64) as usize)
                    .for_each(|index| bytes.extend(bits.word(index).to_le_bytes())),
                _ => {}
            }
        }
        bytes
    }
}

fn tag(kind: &Kind) -> u32 {
    use Kind::*;
    const PLAIN: [Kind; 18] = [
        Variable, Repeat, Not, Concat, All, Sum, Ite, Mul, UDiv, URem, And, Xor, Shl, LShr, AShr,
        Equal, Less, AnyNan,
    ];
    match kind {
        Constant(_) => 0,
        Extract(_) => 1,
        Float(_) => 2,
        _ => 3 + PLAIN.iter().position(|plain| plain == kind).expect("each kind is listed") as u32,
    }
}

/// The meaning of every node but a variable.
pub(crate) fn apply<'a>(node: &Node, value: impl Fn(Term) -> &'a Bits) -> Bits {
    let operand = |index: usize| value(node[index]);
    let fold = |op: Binary| {
        node.operands[1..]
            .iter()
            .fold(operand(0).clone(), |rest, &next| op.apply(value(next), &rest))
    };
    let binary = |op: Binary| op.apply(operand(0), operand(1));
    match &node.kind {
        Kind::Constant(bits) => bits.clone(),
        Kind::Variable => unreachable!("a variable's value is given"),
        Kind::Extract(low) => operand(0).extract(*low, node.width),
        Kind::Repeat => operand(0).resize_signed(node.width),
        Kind::Not => !operand(0),
        Kind::Concat => fold(Binary::Concat),
        Kind::All | Kind::And => fold(Binary::And),
        Kind::Sum => node
            .addends()
            .fold(operand(0).clone(), |sum, (factor, term)| &sum + &(value(factor) * value(term))),
        Kind::Ite => operand(if operand(0).is_one() { 1 } else { 2 }).clone(),
        Kind::Mul => binary(Binary::Mul),
        Kind::UDiv => binary(Binary::UDiv),
        Kind::URem => binary(Binary::URem),
        Kind::Xor => binary(Binary::Xor),
        Kind::Shl => binary(Binary::Shl),
        Kind::LShr => binary(Binary::LShr),
        Kind::AShr => binary(Binary::AShr),
        Kind::Equal => binary(Binary::Eq),
        Kind::Less => binary(Binary::Ult),
        Kind::Float(op) => {
            op.apply(&Vec::from_iter(node.operands.iter().map(|&term| value(term).clone())))
        }
        Kind::AnyNan => spell_any_nan(&Concrete, operand(0), operand(1)),
    }
}
