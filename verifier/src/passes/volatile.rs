//! Volatile accesses. Both functions must make the same ones, in order and with the same bytes.
//!
//! A volatile store need not return, so what the old code does after one excuses nothing before it.

use super::frame::Value;
use super::segments::{Demand, Progress, refinement};
use crate::term::{Term, Terms};

const UNLIKE: &str = "the volatile accesses were not shown to be the same";
const SPLIT: &str = "a volatile access is split further than the target needs, or is less aligned";

pub(super) struct Volatile {
    pub writes: bool,
    /// The address of each byte, and what is written there. For a read, what the stores before it left.
    pub bytes: Vec<(Term, Value)>,
    /// As [`lockstep_ir::mir::AccessNote::pieces`].
    pub pieces: [u32; 2],
    /// Of the segment, when the access is done.
    pub end: Progress,
}

/// Where a part of the old and of the new segment ends, and what it takes for one to refine the other.
pub(super) type Stage = ([Progress; 2], Vec<Demand>);

/// A stage for each old access. One may be split only where the target has none so wide, as the
/// legalizer then must.
pub(super) fn pair_up(
    terms: &Terms,
    old: &[Volatile],
    new: &[Volatile],
) -> Result<Vec<Stage>, &'static str> {
    let (mut parts, mut pairs) = (new.iter(), Vec::new());
    for whole in old {
        let (mut bytes, mut allowed, mut end) = (Vec::new(), whole.pieces, Progress::default());
        while bytes.len() < whole.bytes.len() {
            let part = parts.next().filter(|it| it.writes == whole.writes).ok_or(UNLIKE)?;
            bytes.extend_from_slice(&part.bytes);
            (bytes.len() <= whole.bytes.len()).then_some(()).ok_or(UNLIKE)?;
            for (left, taken) in allowed.iter_mut().zip(part.pieces) {
                *left = left.checked_sub(taken).ok_or(SPLIT)?;
            }
            end = part.end;
        }
        let demand = |(address, old): &(Term, Value)| {
            let (_, new) = bytes.iter().find(|byte| byte.0 == *address)?;
            Some(refinement(terms, UNLIKE, old, new))
        };
        let demands = whole.bytes.iter().map(demand).collect::<Option<_>>().ok_or(UNLIKE)?;
        pairs.push(([whole.end, end], demands));
    }
    parts.next().is_none().then_some(pairs).ok_or(UNLIKE)
}
