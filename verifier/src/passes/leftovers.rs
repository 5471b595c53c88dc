//! The results of a function with no return. The physical registers that it writes are those of an event.
//! The virtual ones that it leaves unused are compared here, though a pass may also delete them.

use super::frame::{join, refines};
use super::oracle::Claim;
use super::proof::Proof;
use lockstep_ir::mir::{EventNote, Imported, Opcode, Reg};

const UNPAIRED: &str = "the two sides have no return, and leave different registers unused";
const UNUSED: &str = "a register that is left unused was not shown to be the same";
const NO_RESULT: &str = "the function has no return, and no result to compare";

fn has_effect(Imported { function, events, .. }: &Imported) -> bool {
    function.all_insts().any(|inst| match function[inst].opcode {
        Opcode::Return => {
            events.get(&inst).is_some_and(|EventNote { places, .. }| !places.given().is_empty())
        }
        Opcode::Entry => false,
        opcode => !opcode.is_terminator() && !function[inst].is_removable(),
    })
}

impl Proof<'_> {
    pub(super) fn compare_leftovers(&mut self) -> Result<(), &'static str> {
        let (terms, old, new) = (self.shared.terms, self.shared.pair.old, self.shared.pair.new);
        let (Some(olds), Some(news)) = (&old.leftovers, &new.leftovers) else { return Ok(()) };
        let width =
            |side: &Imported, lanes: &[Reg]| lanes.len() as u32 * side.function.width(lanes[0]);
        let fit = |(a, b): &(&Vec<Reg>, &Vec<Reg>)| width(old, a) == width(new, b);
        let mut pairs = Vec::from_iter(olds.iter().zip(news));
        if !pairs.is_empty() && (olds.len() != news.len() || !pairs.iter().all(fit)) {
            let namesake =
                |lanes: &Vec<Reg>| olds.iter().find(|it| old.names[it[0]] == new.names[lanes[0]]);
            let named = news.iter().map(|lanes| Some((namesake(lanes)?, lanes)).filter(fit));
            pairs = named.collect::<Option<_>>().ok_or(UNPAIRED)?;
        }
        if pairs.is_empty() && !has_effect(old) {
            return Err(NO_RESULT);
        }
        for (olds, news) in pairs {
            let block = new.function.block_of(new.function.def(news[0]));
            let olds = Vec::from_iter(olds.iter().map(|&it| self.old.value(it)));
            let news = Vec::from_iter(news.iter().map(|&it| self.new.value(it)));
            let lanes = match olds.len() == news.len() {
                true => Vec::from_iter(olds.into_iter().zip(news)),
                false => vec![(join(terms, &olds), join(terms, &news))],
            };
            for (old, new) in lanes {
                let claim = Claim::about(refines(terms, &old, &new), &old, &new);
                self.demand(block, self.premises[block], (UNUSED.into(), claim));
            }
        }
        Ok(())
    }
}
