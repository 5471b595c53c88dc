//! Bit-vector terms that are shared and simplified as they are built.
//!
//! [`Terms`] is the symbolic [`Domain`]. Most steps give the same term before and after, so their
//! obligation is the constant true and no solver is asked. A truth value has one bit.
//!
//! Every constructor keeps the meaning of the primitive that it stands for. Normal forms are only
//! an aim, and no reader of terms may depend on them: rewriting stops at a fixed depth, so that no
//! term can exhaust the stack.

mod compare;
mod floats;
mod formula;
mod logic;
#[cfg(test)]
pub(crate) mod random;
mod slices;
mod sums;
#[cfg(test)]
mod tests;

pub(crate) use floats::{commutes, spell_any_nan};
pub(crate) use formula::{Formula, Model, apply};

use hashbrown::HashTable;
use lockstep_ir::semantics::Arithmetic;
use lockstep_ir::{Binary, Bits, Domain};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Index;

/// A node of one [`Terms`], or of one [`Formula`]. Its operands have smaller numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(Bits),
    /// Equal to no other node.
    Variable,
    /// The operand's bits from this one up.
    Extract(u32),
    /// Copies of one bit.
    Repeat,
    Not,
    /// Least significant first.
    Concat,
    /// The conjunction of truth values.
    All,
    /// A constant, then pairs of a constant factor and a term.
    Sum,
    Ite,
    Mul,
    UDiv,
    URem,
    And,
    Xor,
    Shl,
    LShr,
    AShr,
    Equal,
    /// Unsigned.
    Less,
    Float(Arithmetic),
    /// A float, and a choice of what stands in for it if it is a NaN. See [`Terms::choose_nan`].
    AnyNan,
}

type List = SmallVec<[Term; 5]>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub kind: Kind,
    pub width: u32,
    pub operands: List,
}

/// A list's own `clone` goes item by item.
impl Clone for Node {
    #[inline]
    fn clone(&self) -> Node {
        Node { kind: self.kind.clone(), width: self.width, operands: list(&self.operands) }
    }
}

/// As `List::from_slice`, with no call of `memcpy` for the usual lengths.
#[inline]
fn list(terms: &[Term]) -> List {
    let none = Term::FALSE;
    match *terms {
        [] => List::new(),
        [a] => List::from_buf_and_len([a, none, none, none, none], 1),
        [a, b] => List::from_buf_and_len([a, b, none, none, none], 2),
        [a, b, c] => List::from_buf_and_len([a, b, c, none, none], 3),
        _ => List::from_slice(terms),
    }
}

impl Index<usize> for Node {
    type Output = Term;
    fn index(&self, index: usize) -> &Term {
        &self.operands[index]
    }
}

impl Node {
    /// The factors and terms of a sum.
    pub fn addends(&self) -> impl Iterator<Item = (Term, Term)> + '_ {
        self.operands[1..].chunks(2).map(|pair| (pair[0], pair[1]))
    }
}

/// How far a rewrite may reach into its operands.
const MAX_DEPTH: u32 = 48;

/// In a problem of fewer nodes, as most steps are, little is built twice.
const FEW_NODES: usize = 56;

/// An arena of terms. Make one for each problem: numbering decides the order of operands, and so
/// must not depend on what was asked before.
pub(crate) struct Terms {
    nodes: RefCell<Vec<Node>>,
    /// Each node but the variables, with its hash.
    numbers: RefCell<HashTable<(u32, Term)>>,
    /// The results of rewrites that descend, which would otherwise revisit shared operands.
    rewritten: RefCell<FxHashMap<Rewrite, Term>>,
    /// Where the pieces end, for each long concatenation that was sliced.
    ends: RefCell<FxHashMap<Term, Vec<u32>>>,
    depth: Cell<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rewrite {
    Extract { term: Term, low: u32, width: u32 },
    Extend(Term, u32),
    Equal(Term, Term),
    Binary(Binary, Term, Term),
}

/// The table looks at the highest bits and at the lowest.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

type Tables = (Vec<Node>, HashTable<(u32, Term)>, FxHashMap<Rewrite, Term>);

/// Larger tables take too long to clear for each small problem.
const LARGEST_KEPT: usize = 1 << 10;

thread_local! {
    /// Those of the last problem, emptied. They are likely to be in the processor's cache.
    static SPARE: Cell<Option<Tables>> = const { Cell::new(None) };
}

impl Drop for Terms {
    fn drop(&mut self) {
        let mut tables: Tables = (self.nodes.take(), self.numbers.take(), self.rewritten.take());
        if tables.1.capacity().max(tables.2.capacity()) <= LARGEST_KEPT {
            tables.0.clear();
            tables.1.clear();
            tables.2.clear();
            _ = SPARE.try_with(|spare| spare.set(Some(tables)));
        }
    }
}

impl Terms {
    pub fn new() -> Terms {
        let truth = |value| Node {
            kind: Kind::Constant(Bits::from_bool(value)),
            width: 1,
            operands: List::new(),
        };
        let (mut nodes, numbers, rewritten) = SPARE.take().unwrap_or_else(|| {
            (
                Vec::with_capacity(FEW_NODES),
                HashTable::with_capacity(FEW_NODES),
                FxHashMap::default(),
            )
        });
        nodes.extend([truth(false), truth(true)]);
        Terms {
            nodes: RefCell::new(nodes),
            numbers: RefCell::new(numbers),
            rewritten: RefCell::new(rewritten),
            ends: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    /// For a problem of about so many nodes.
    pub fn with_capacity(count: usize) -> Terms {
        let terms = Terms::new();
        terms.nodes.borrow_mut().reserve(count);
        terms.numbers.borrow_mut().reserve(count, |it| spread(it.0));
        terms.rewritten.borrow_mut().reserve(count / 2);
        terms
    }

    #[inline]
    pub fn node(&self, term: Term) -> Node {
        self.nodes.borrow()[term.index()].clone()
    }

    /// Looks at a node where it is. `look` must build nothing.
    #[inline]
    fn peek<T>(&self, term: Term, look: impl FnOnce(&Node) -> T) -> T {
        look(&self.nodes.borrow()[term.index()])
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    #[inline]
    pub fn width(&self, term: Term) -> u32 {
        self.nodes.borrow()[term.index()].width
    }

    /// The term's value, if it is a constant.
    #[inline]
    pub fn value(&self, term: Term) -> Option<Bits> {
        match &self.nodes.borrow()[term.index()].kind {
            Kind::Constant(bits) => Some(bits.clone()),
            _ => None,
        }
    }

    #[inline(always)]
    fn is(&self, term: Term, kind: &Kind) -> bool {
        self.nodes.borrow()[term.index()].kind == *kind
    }

    /// The first operand, if the term is of this kind.
    #[inline(always)]
    fn inside(&self, term: Term, kind: &Kind) -> Option<Term> {
        let node = &self.nodes.borrow()[term.index()];
        (node.kind == *kind).then(|| node[0])
    }

    pub fn variable(&self, width: u32) -> Term {
        self.push(Node { kind: Kind::Variable, width, operands: List::new() })
    }

    #[inline]
    pub fn constant(&self, bits: Bits) -> Term {
        match bits.width() {
            1 => Term(bits.is_one().into()),
            _ => self.long_constant(bits),
        }
    }

    fn long_constant(&self, bits: Bits) -> Term {
        let width = bits.width();
        let hash = match bits.to_u64() {
            Some(word) => FxBuildHasher.hash_one((width, word)),
            None => FxBuildHasher.hash_one(&bits),
        };
        let is_it = |node: &Node| matches!(&node.kind, Kind::Constant(own) if *own == bits);
        self.find(hash, is_it).unwrap_or_else(|| {
            self.add_node(hash, Node { kind: Kind::Constant(bits), width, operands: List::new() })
        })
    }

    #[inline]
    pub fn number(&self, width: u32, value: u64) -> Term {
        self.constant(Bits::new(width, value))
    }

    #[inline]
    fn push(&self, node: Node) -> Term {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(node);
        Term(nodes.len() as u32 - 1)
    }

    /// The node as it stands, with no rewriting. It is no constant.
    #[inline]
    fn make(&self, kind: Kind, width: u32, operands: &[Term]) -> Term {
        let mut hasher = FxBuildHasher.build_hasher();
        (&kind, width).hash(&mut hasher);
        operands.iter().for_each(|it| it.hash(&mut hasher));
        let is_it = |node: &Node| {
            node.width == width && node.kind == kind && node.operands.iter().eq(operands)
        };
        self.find(hasher.finish(), is_it).unwrap_or_else(|| {
            self.add_node(hasher.finish(), Node { kind, width, operands: list(operands) })
        })
    }

    #[inline]
    fn find(&self, hash: u64, is_it: impl Fn(&Node) -> bool) -> Option<Term> {
        let (nodes, hash) = (self.nodes.borrow(), hash as u32);
        let is_it = |&(own, term): &(u32, Term)| own == hash && is_it(&nodes[term.index()]);
        self.numbers.borrow().find(spread(hash), is_it).map(|it| it.1)
    }

    fn add_node(&self, hash: u64, node: Node) -> Term {
        let (hash, term) = (hash as u32, self.push(node));
        self.numbers.borrow_mut().insert_unique(spread(hash), (hash, term), |it| spread(it.0));
        term
    }

    fn make_commutative(&self, kind: Kind, width: u32, a: Term, b: Term) -> Term {
        self.make(kind, width, &[a.min(b), a.max(b)])
    }

    /// Tries a rewrite that calls constructors on operands, unless too many are under way.
    fn descend(&self, rewrite: impl FnOnce() -> Option<Term>) -> Option<Term> {
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return None;
        }
        self.depth.set(depth + 1);
        let result = rewrite();
        self.depth.set(depth);
        result
    }

    fn remember(&self, key: Rewrite, build: impl FnOnce() -> Term) -> Term {
        if let Some(&known) = self.rewritten.borrow().get(&key) {
            return known;
        }
        let term = build();
        self.rewritten.borrow_mut().insert(key, term);
        term
    }

    /// The two sides of a large problem mostly do the same, and do it again for each guess.
    fn operate_once(&self, op: Binary, a: Term, b: Term) -> Term {
        match self.count() < FEW_NODES {
            true => self.operate(op, a, b),
            false => self.remember(Rewrite::Binary(op, a, b), || self.operate(op, a, b)),
        }
    }

    fn operate(&self, op: Binary, a: Term, b: Term) -> Term {
        if let Some(a) = self.value(a)
            && let Some(b) = self.value(b)
        {
            return self.constant(op.apply(&a, &b));
        }
        match op {
            Binary::Add => self.add(a, b),
            Binary::Sub => self.sub(a, b),
            Binary::Mul => self.mul(a, b),
            Binary::UDiv => self.divide(Kind::UDiv, a, b),
            Binary::URem => self.divide(Kind::URem, a, b),
            Binary::SDiv => self.divide_signed(Kind::UDiv, a, b),
            Binary::SRem => self.divide_signed(Kind::URem, a, b),
            Binary::And => self.and(a, b),
            Binary::Or => self.or(a, b),
            Binary::Xor => self.xor(a, b),
            Binary::Shl => self.shift(Kind::Shl, a, b),
            Binary::LShr => self.shift(Kind::LShr, a, b),
            Binary::AShr => self.shift(Kind::AShr, a, b),
            Binary::Eq => self.equal(a, b),
            Binary::Ult => self.less(a, b),
            Binary::Slt => self.less_signed(a, b),
            Binary::Concat => self.join([b, a]),
        }
    }

    /// A node of the same kind as `node`, on other operands.
    fn rebuild(&self, node: &Node, operands: &[Term]) -> Term {
        let binary = |op| Domain::binary(self, op, &operands[0], &operands[1]);
        match node.kind {
            Kind::Constant(_) | Kind::Variable => unreachable!("a leaf has no operands"),
            Kind::Extract(low) => self.extract(operands[0], low, node.width),
            Kind::Repeat => self.repeat(operands[0], node.width),
            Kind::Not => self.not(operands[0]),
            Kind::Concat => self.join(operands.iter().copied()),
            Kind::All => self.all(operands.iter().copied()),
            Kind::Sum => self.rebuild_sum(operands, node.width),
            Kind::Ite => self.ite(operands[0], operands[1], operands[2]),
            Kind::Mul => binary(Binary::Mul),
            Kind::UDiv => binary(Binary::UDiv),
            Kind::URem => binary(Binary::URem),
            Kind::And => binary(Binary::And),
            Kind::Xor => binary(Binary::Xor),
            Kind::Shl => binary(Binary::Shl),
            Kind::LShr => binary(Binary::LShr),
            Kind::AShr => binary(Binary::AShr),
            Kind::Equal => binary(Binary::Eq),
            Kind::Less => binary(Binary::Ult),
            Kind::Float(op) => self.arithmetic(op, operands),
            Kind::AnyNan => self.choose_nan(operands[0], operands[1]),
        }
    }
}

impl Domain for Terms {
    type Value = Term;

    fn width(&self, value: &Term) -> u32 {
        self.width(*value)
    }

    fn constant(&self, bits: Bits) -> Term {
        self.constant(bits)
    }

    fn as_number(&self, value: &Term) -> Option<Bits> {
        self.value(*value)
    }

    fn arbitrary(&self, width: u32) -> Term {
        self.variable(width)
    }

    #[inline]
    fn binary(&self, op: Binary, &a: &Term, &b: &Term) -> Term {
        match (op, a, b) {
            // Poison and undefined behaviour are mostly absent.
            (Binary::Or, Term::FALSE, other) | (Binary::Or, other, Term::FALSE) => other,
            _ => self.operate_once(op, a, b),
        }
    }

    fn extract(&self, value: &Term, low: u32, width: u32) -> Term {
        self.extract(*value, low, width)
    }

    fn sext(&self, value: &Term, width: u32) -> Term {
        self.join([*value, self.repeat(self.sign(*value), width - self.width(*value))])
    }

    fn ite(&self, condition: &Term, then: &Term, otherwise: &Term) -> Term {
        self.ite(*condition, *then, *otherwise)
    }

    fn not(&self, value: &Term) -> Term {
        self.not(*value)
    }

    fn float(&self, op: Arithmetic, operands: &[Term]) -> Term {
        self.arithmetic(op, operands)
    }

    fn is_nan(&self, float: &Term) -> Term {
        self.tests_nan(*float)
    }

    fn any_nan(&self, float: &Term) -> Term {
        self.choose_nan(*float, self.variable(self.width(*float)))
    }
}
