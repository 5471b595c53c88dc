//! Volatile accesses, in a proof. The lanes of a vector are one access. A pass may split one only where
//! the target has none so wide, as the legalizer then must.

use super::frame::{Accessing, Frame, inst_at};
use crate::prover::{Kind, Mode, Side, Value};

pub(super) const UNLIKE: &str = "the volatile accesses were not shown to be the same";
pub(super) const SPLIT: &str =
    "a volatile access is split further than the target needs, or is less aligned";

#[derive(Default)]
pub(super) struct Progress {
    /// All that a load gave, or the lanes that a store has so far.
    lanes: Vec<Value>,
    /// How many [pieces](lockstep_ir::mir::AccessNote::pieces) have gone to an access that is half made.
    pub pieces: [u32; 2],
}

impl Frame<'_> {
    /// Makes one lane's part of the access.
    pub fn volatile(&mut self, how: &Accessing, stored: Option<Value>) -> Value {
        let (run, memories, imported) = (self.run, &self.run.world.memories, self.code.imported);
        let (function, mode) = (&imported.function, Mode::Volatile { may_split: true });
        let later = std::iter::successors(function.next(how.inst), |&it| function.next(it));
        let later = later.filter_map(|it| imported.accesses.get(&it));
        let rest = how.bytes * later.take_while(|it| it[0].continues).count() as u32;
        if !how.note.continues {
            self.volatile.lanes.clear();
        }
        let Some(value) = stored else {
            if !how.note.continues {
                let access = run.access(how.start, how.bytes + rest, 1, mode);
                let whole = self.in_pieces(how, || run.load(access));
                self.volatile.lanes.push(whole);
            }
            let whole = &self.volatile.lanes[0];
            return memories.slice(
                whole,
                run.terms.width(whole.poison) - rest - how.bytes,
                how.bytes,
            );
        };
        self.volatile.lanes.push(value);
        if rest == 0 {
            let whole = memories.join(self.volatile.lanes.drain(..));
            let bytes = run.terms.width(whole.poison);
            let start = run.terms.sub(how.start, run.world.word((bytes - how.bytes).into()));
            self.in_pieces(how, || run.store(run.access(start, bytes, 1, mode), whole));
        }
        value
    }

    fn in_pieces<T>(&mut self, how: &Accessing, access: impl FnOnce() -> T) -> T {
        let (run, before) = (self.run, self.run.path());
        let pieces = [0, 1].map(|it| self.volatile.pieces[it] + how.note.pieces[it]);
        let olds = run.next_events().filter(|it| matches!(it.kind, Kind::Load(_) | Kind::Store(_)));
        let mut olds = Vec::from_iter(olds);
        if olds.iter().any(|it| it.at.when == before.when) {
            olds.retain(|it| it.at.when == before.when);
        } else if olds.is_empty() && run.side() == Side::New {
            run.breach(UNLIKE);
        }
        for old in olds {
            let allowed = self.pair.old.accesses[&inst_at(old.at.site)][0].pieces;
            if pieces[0] > allowed[0] || pieces[1] > allowed[1] {
                run.breach_if(old.at.when, || SPLIT.into());
            }
        }
        let done = access();
        self.volatile.pieces = if run.path().events == before.events { pieces } else { [0; 2] };
        done
    }
}
