//! Exceptions. A stand-in throws one at times, if a landing pad is waiting. Whatever called the
//! outermost function is taken to catch it, so cleanups always run.

use super::calls::Frame;
use super::execute::{Execution, Next};
use super::random::Random;
use super::scalar::{Scalar, Scalars, State};
use super::{Call, Ending, Result, SetAside};
use crate::Bits;
use crate::handlers::Clause;
use crate::llvm::Constant;
use crate::llvm::{
    Attributes, BlockId, FuncId, Function, Global, InstId, InstKind, Marker, Pad, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// The selector that some machine code has for each type in each function. `None` is every type.
pub type Selectors = FxHashMap<(FuncId, Option<Global>), u32>;

/// What a stand-in throws.
#[derive(Clone, Debug)]
pub struct Thrown {
    pub exception: Scalar,
    /// `None` for a type that no clause names.
    pub ty: Option<Global>,
    /// Whether a catch or a filter has taken it. In a [`Call`], at the first pad that it came to.
    pub is_caught: bool,
}

impl Frame<'_> {
    /// Where its current call unwinds to.
    fn pad(&self) -> Option<BlockId> {
        let is_last = self.position + 2 == self.plan.body.blocks[self.block].insts.len();
        is_last.then(|| Some(self.plan.body.invoked(self.block)?[1])).flatten()
    }

    fn call_may_unwind(&self) -> bool {
        let kind = &self.plan.body.insts[self.current()].kind;
        !matches!(kind, InstKind::Call(call) if call.markers.has("nounwind") || call.returns_twice)
    }

    fn may_unwind(&self) -> bool {
        !self.plan.function.signature.markers.has("nounwind")
    }
}

impl Execution<'_, '_, '_> {
    /// What the stand-in for `call` throws, if it does.
    pub fn throws(
        &mut self,
        id: InstId,
        call: &Call,
        declared: Option<&Function>,
        mut random: Random,
    ) -> Result<Option<Thrown>> {
        if declared.is_some_and(|it| &*it.symbol.name == Pad::RESUME) {
            let thrown =
                self.thrown.iter().rfind(|it| call.arguments.first() == Some(&it.exception));
            if thrown.is_none_or(|it| it.is_caught) {
                return Err(SetAside::Undefined("a resume of an exception that no cleanup has"));
            }
            return Ok(thrown.cloned());
        }
        let is_barred = call.is_removable
            || call.signature.markers.has(Marker::INTRINSIC)
            || declared.is_some_and(|it| it.signature.markers.has("nounwind"));
        if is_barred || !self.has_pads && !self.has_other_pads {
            return Ok(None);
        }
        let (mut types, mut is_awaited) = (Vec::new(), false);
        let frames = std::iter::once(&self.frame).chain(self.callers.iter().rev());
        for (depth, frame) in frames.take(MOST_FRAMES).enumerate() {
            if !frame.call_may_unwind() {
                break;
            }
            for clause in frame.pad().into_iter().flat_map(|it| frame.plan.landings().clauses(it)) {
                types.extend_from_slice(clause.types());
                is_awaited = true;
            }
            if !frame.may_unwind() {
                break;
            }
            is_awaited |= self.has_other_pads && depth == self.callers.len();
        }
        if !is_awaited || self.may_return() && !random.one_in(3) {
            return Ok(None);
        }
        let ty = random.pick(&types).copied().filter(|_| !random.one_in(4));
        let exception = self.draw(
            id,
            random.next_u64(),
            0,
            &Type::Ptr,
            &Attributes { nonnull: true, noalias: true, ..Attributes::default() },
        )?;
        Ok(Some(self.thrown.push_mut(Thrown { exception, ty, is_caught: false }).clone()))
    }

    /// Whether anything but `unreachable` follows the current call.
    pub fn may_return(&self) -> bool {
        let (body, block) = (self.frame.plan.body, self.frame.block);
        let following = match body.insts[body.blocks[block].insts[self.frame.position + 1]].kind {
            InstKind::Unwind([next, _]) => &body.insts[body.blocks[next].insts[0]].kind,
            ref other => other,
        };
        *following != InstKind::Unreachable
    }

    /// Leaves the current call, and every frame that has no clause for the exception.
    pub fn unwind(&mut self, thrown: &Thrown) -> Result<Next> {
        loop {
            let frame = &self.frame;
            if !frame.call_may_unwind() {
                return Err(SetAside::Undefined("an exception leaves a nounwind call"));
            }
            if let Some(pad) = frame.pad()
                && let Some(clause) = frame
                    .plan
                    .landings()
                    .clauses(pad)
                    .iter()
                    .find(|it| it.takes(thrown.ty.as_ref()))
            {
                return self.land(pad, clause, thrown);
            } else if !frame.may_unwind() {
                return Err(SetAside::Undefined("an exception leaves a nounwind function"));
            } else if !self.pop_frame() {
                return Ok(Next::End(Ending::Unwound));
            }
        }
    }

    fn land(&mut self, pad: BlockId, clause: &Clause<Global>, thrown: &Thrown) -> Result<Next> {
        let selector = match clause {
            &Clause::Catch(own, ty) => self.selector(own, ty),
            Clause::Filter(_) => {
                Scalar::partly(Bits::ones(32), Bits::signed_max(32), State::Defined)
            }
            Clause::Cleanup => Bits::zero(32).into(),
        };
        let last = self.calls.last_mut().and_then(|it| it.thrown.as_mut());
        let same = self.thrown.iter_mut().chain(last).filter(|it| it.exception == thrown.exception);
        same.for_each(|it| it.is_caught = *clause != Clause::Cleanup);
        self.landed = smallvec![thrown.exception.clone(), selector];
        self.frame.position += 1;
        self.jump(pad)
    }

    /// A type that the machine code lacks gets a number that it has for no other.
    fn selector(&self, own: u32, ty: Option<Global>) -> Scalar {
        let of_machine = |all: &Selectors| {
            all.get(&(self.frame.plan.id, ty)).copied().unwrap_or(own + (1 << 30))
        };
        Bits::new(32, self.selectors.map_or(own, of_machine).into()).into()
    }

    pub fn type_id(&self, operand: &Value) -> Result<Scalars> {
        let (plan, ty) = (
            &self.frame.plan,
            if let Value::Constant(Constant::Global(it)) = operand { Some(*it) } else { None },
        );
        let is_caught =
            |block| plan.body.pad(block).is_some_and(|it| it.1.operands.contains(operand));
        let is_known = |all: &Selectors| all.contains_key(&(plan.id, ty));
        if !self.selectors.is_none_or(is_known) && !plan.body.blocks.keys().any(is_caught) {
            return Err(SetAside::Untrusted("the number of a type that is not caught"));
        }
        Ok(smallvec![self.selector(plan.landings().selector(operand), ty)])
    }
}

/// How far a stand-in looks for a landing pad.
const MOST_FRAMES: usize = 16;
