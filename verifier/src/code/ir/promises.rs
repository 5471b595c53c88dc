//! What IR leaves open or promises, where the other side may rely on that.

use super::Ir;
use crate::code::accesses::Target;
use crate::program::{Action, Step, Variable};
use crate::prover::{Mode, Point, Run, State, Value};
use crate::symbolic::is_misaligned;
use crate::term::Term;
use lockstep_ir::Bits;
use lockstep_ir::llvm::Attributes;
use lockstep_ir::semantics::Val;
use lockstep_ir::vector::{pack, unpack};

/// No more of what is `dereferenceable` is taken to be read.
const MOST_READ: u64 = 256;
const WIDEST_ACCESS: u32 = 16;

impl Ir<'_> {
    pub(super) fn promise(&self, run: &Run<'_>, attributes: &Attributes, value: Value) -> Value {
        let terms = run.terms;
        let lane = |Val { bits, poison }: Value| {
            let in_range = |(low, high): &(Bits, Bits)| {
                terms.less(terms.sub(bits, terms.constant(low.clone())), terms.constant(high - low))
            };
            let is_outside = (!attributes.ranges.is_empty())
                .then(|| terms.not(terms.any(attributes.ranges.iter().map(in_range))));
            let is_off = attributes
                .align
                .filter(|_| attributes.byval.is_none())
                .map(|it| is_misaligned(terms, bits, it));
            let broken = [is_outside, is_off, attributes.nonnull.then(|| terms.is_zero(bits))];
            Val { bits, poison: terms.any(broken.into_iter().flatten().chain([poison])) }
        };
        let promised = pack(terms, &Vec::from_iter(unpack(terms, &value).into_iter().map(lane)));
        if let bytes @ 1.. = attributes.dereferenceable.min(MOST_READ) {
            Target { address: promised, align: 1, is_volatile: false }.read(
                run,
                &self.addresses,
                bytes as u32,
            );
        }
        if !attributes.noundef {
            return promised;
        }
        run.undefined_if(terms.not(terms.is_zero(promised.poison)));
        Val { poison: terms.number(terms.width(value.poison), 0), ..value }
    }

    /// How wide a value is in memory. llc pads an integer with zeros, and takes any other padding that
    /// it finds for poison.
    pub(super) fn padded(&self, width: u32, lanes: u32) -> u32 {
        if self.cuts.is_some() && lanes == 1 { width.next_multiple_of(8) } else { width }
    }

    /// Machine code may read all of an aligned block of which a load reads a part, since that cannot fault.
    pub(super) fn allow_widening(&self, run: &Run<'_>, target: Target, bytes: u32) {
        let spare = bytes.next_multiple_of(target.align.min(WIDEST_ACCESS)) - bytes;
        if spare > 0
            && !target.is_volatile
            && !run.world.hides_volatile.get()
            && self.addresses.object.is_some()
        {
            run.may_read(
                target.address.bits,
                run.access(
                    target.part(run.terms, bytes.into()).address.bits,
                    spare,
                    1,
                    Mode::Plain,
                ),
            );
        }
    }

    /// An operand that is `undef` is zero, unless the solver is to choose it or the step only shows it
    /// to others. Then any bits will do, as for poison. MIR has poison of its own, which will not do.
    pub(super) fn open_up(&self, run: &Run<'_>, step: &Step<'_>, operands: &mut [Value]) {
        for (index, (variable, value)) in step.operands.iter().zip(operands).enumerate() {
            let is_shown = match step.action {
                Action::Call { name, signature, .. } => {
                    (name.is_some() || index > 0)
                        && signature.is_some_and(|it| {
                            it.params.iter().all(|it| it.attributes.byval.is_none())
                        })
                }
                Action::Return => true,
                _ => matches!(step.action, Action::Store(_)) && index == 0,
            };
            match self.cuts.is_some() && self.source.undefs.contains(variable) {
                true if run.leaves_choices_open() || self.addresses.object.is_none() => {
                    value.bits = run.choose(run.terms.width(value.bits))
                }
                true if is_shown => {
                    value.poison = run.terms.repeat(Term::TRUE, run.terms.width(value.poison))
                }
                _ => {}
            }
        }
    }

    /// An `undef` comes to a cut as poison, so that the new side's value can stand for it there.
    pub(super) fn at_edge(
        &self,
        run: &Run<'_>,
        (source, to): (Variable, Point),
        value: Value,
    ) -> Value {
        let is_open = self.source.undefs.contains(&source)
            && self.cuts.is_some_and(|it| it.contains(&to))
            && self.addresses.object.is_some()
            && !run.leaves_choices_open();
        if is_open {
            Val { poison: run.terms.repeat(Term::TRUE, run.terms.width(value.poison)), ..value }
        } else {
            value
        }
    }

    /// Past the cut it is poison no more.
    pub(super) fn past_cut(&self, run: &Run<'_>, point: Point, state: &mut State) {
        let phis = self.source.program.blocks[point as usize].phis.iter();
        for phi in phis.filter(|it| {
            self.cuts.is_some()
                && self.addresses.object.is_some()
                && it.incoming.iter().any(|it| self.source.undefs.contains(&it.0))
        }) {
            let cell = crate::prover::Cell(phi.result as u64);
            if let Some(value) = state.get(cell) {
                state.set(
                    cell,
                    Val { poison: run.terms.number(run.terms.width(value.poison), 0), ..value },
                );
            }
        }
    }
}
