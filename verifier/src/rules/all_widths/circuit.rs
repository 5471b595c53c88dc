//! A sequential circuit, which takes one step for each position in the streams.
//!
//! A signal has a value at each position. A *truth* is a signal that has the same at all of them.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::Not;

/// A gate's output. The lowest bit says that it is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Signal(u32);

impl Signal {
    pub const FALSE: Signal = Signal(0);
    pub const TRUE: Signal = Signal(1);

    pub fn gate(self) -> usize {
        self.0 as usize >> 1
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    fn inverted_if(self, condition: bool) -> Signal {
        Signal(self.0 ^ u32::from(condition))
    }
}

impl Not for Signal {
    type Output = Signal;
    fn not(self) -> Signal {
        self.inverted_if(true)
    }
}

/// Its operands are earlier gates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    False,
    /// Any stream.
    Input,
    /// Any truth.
    Unknown,
    /// Whether the position is below this one.
    Below(u32),
    And(Signal, Signal),
    Xor(Signal, Signal),
    /// Clear at first. It then takes the first signal's value if it was set, and else the second's.
    Latch(Signal, Signal),
    /// The truth that a latch ends with, after all the streams have.
    Final(Signal),
}

pub(super) struct Circuit {
    pub gates: RefCell<Vec<Gate>>,
    known: RefCell<FxHashMap<Gate, Signal>>,
    /// Signals that are set at every position.
    pub invariants: RefCell<Vec<Signal>>,
    /// Truths that hold.
    pub facts: RefCell<Vec<Signal>>,
}

impl Circuit {
    pub fn new() -> Circuit {
        let (known, invariants, facts) = Default::default();
        Circuit { gates: RefCell::new(vec![Gate::False]), known, invariants, facts }
    }

    fn push(&self, gate: Gate) -> Signal {
        let mut gates = self.gates.borrow_mut();
        gates.push(gate);
        Signal(2 * (gates.len() as u32 - 1))
    }

    fn shared(&self, gate: Gate) -> Signal {
        *self.known.borrow_mut().entry(gate).or_insert_with(|| self.push(gate))
    }

    pub fn input(&self) -> Signal {
        self.push(Gate::Input)
    }

    pub fn unknown(&self) -> Signal {
        self.push(Gate::Unknown)
    }

    pub fn assume(&self, truth: Signal) {
        self.facts.borrow_mut().push(truth);
    }

    pub fn always(&self, signal: Signal) {
        self.invariants.borrow_mut().push(signal);
    }

    pub fn below(&self, position: u32) -> Signal {
        if position == 0 { Signal::FALSE } else { self.shared(Gate::Below(position)) }
    }

    pub fn first(&self) -> Signal {
        self.below(1)
    }

    pub fn and(&self, a: Signal, b: Signal) -> Signal {
        let (a, b) = (a.min(b), a.max(b));
        let gate = self.gates.borrow()[b.gate()];
        match gate {
            _ if a == Signal::FALSE || a == !b => Signal::FALSE,
            _ if a == Signal::TRUE || a == b => b,
            Gate::And(x, y) if !b.is_inverted() && (x == a || y == a) => b,
            _ => self.shared(Gate::And(a, b)),
        }
    }

    pub fn or(&self, a: Signal, b: Signal) -> Signal {
        !self.and(!a, !b)
    }

    pub fn xor(&self, a: Signal, b: Signal) -> Signal {
        let is_inverted = a.is_inverted() != b.is_inverted();
        let [a, b] = [a.min(b), a.max(b)].map(|it| it.inverted_if(it.is_inverted()));
        let plain = match a {
            _ if a == b => Signal::FALSE,
            Signal::FALSE => b,
            _ => self.shared(Gate::Xor(a, b)),
        };
        plain.inverted_if(is_inverted)
    }

    pub fn implies(&self, a: Signal, b: Signal) -> Signal {
        self.or(!a, b)
    }

    pub fn ite(&self, condition: Signal, then: Signal, otherwise: Signal) -> Signal {
        if then == otherwise {
            return then;
        }
        self.or(self.and(condition, then), self.and(!condition, otherwise))
    }

    /// `next` gives the latch's next value from its present one.
    pub fn latch(&self, next: impl Fn(Signal) -> Signal) -> Signal {
        match next(Signal::FALSE) {
            Signal::FALSE => Signal::FALSE,
            if_clear => self.shared(Gate::Latch(next(Signal::TRUE), if_clear)),
        }
    }

    /// `latch` must keep its value from some position on.
    pub fn finally(&self, latch: Signal) -> Signal {
        if latch == Signal::FALSE { latch } else { self.shared(Gate::Final(latch)) }
    }

    /// The stream shifted up by one.
    pub fn delay(&self, signal: Signal) -> Signal {
        self.latch(|_| signal)
    }

    /// Whether the signal was set at some earlier position.
    pub fn earlier(&self, signal: Signal) -> Signal {
        self.latch(|was| self.or(was, signal))
    }

    /// The truth that the signal is set somewhere.
    pub fn ever(&self, signal: Signal) -> Signal {
        self.finally(self.earlier(signal))
    }

    /// A latch with the signal's value at the last position so far at which `mask` was set.
    pub fn last(&self, mask: Signal, signal: Signal) -> Signal {
        self.latch(|held| self.ite(mask, signal, held))
    }

    /// Any finite number of ones, and then zeros. It has at least those of `least`.
    pub fn ones(&self, least: Signal) -> Signal {
        let goes_on = self.or(least, self.input());
        self.assume(self.ever(!goes_on));
        self.and(goes_on, !self.earlier(!goes_on))
    }
}
