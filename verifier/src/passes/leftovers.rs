//! The results of a function with no return. The physical registers that it writes are those of an event.
//! The virtual ones that it leaves unused are paired here, though a pass may also delete them.

use lockstep_ir::mir::{EventNote, Imported, Opcode, Reg};

const UNPAIRED: &str = "the two sides have no return, and leave different registers unused";
const NO_RESULT: &str = "the function has no return, and no result to compare";

/// One more value that the function returns.
pub(super) struct Leftover<'a> {
    pub name: &'a str,
    /// For each side, its parts.
    pub lanes: [Vec<Reg>; 2],
    /// Whether both sides leave the same registers. If not, a pass may have replaced this one.
    pub is_sure: bool,
}

fn has_effect(Imported { function, events, .. }: &Imported) -> bool {
    function.all_insts().any(|inst| match function[inst].opcode {
        Opcode::Return => {
            events.get(&inst).is_some_and(|EventNote { places, .. }| !places.given().is_empty())
        }
        Opcode::Entry => false,
        opcode => !opcode.is_terminator() && !function[inst].is_removable(),
    })
}

pub(super) fn leftovers<'a>(
    old: &'a Imported,
    new: &'a Imported,
) -> Result<Vec<Leftover<'a>>, &'static str> {
    let (Some(olds), Some(news)) = (&old.leftovers, &new.leftovers) else { return Ok(Vec::new()) };
    // What selection leaves unused is a by-product, such as the difference that a compare computes.
    let news = if new.is_selected && !old.is_selected { &[][..] } else { news };
    let width = |side: &Imported, lanes: &[Reg]| lanes.len() as u32 * side.function.width(lanes[0]);
    let fit = |(a, b): &(&Vec<Reg>, &Vec<Reg>)| width(old, a) == width(new, b);
    let mut pairs = Vec::from_iter(olds.iter().zip(news));
    if !pairs.is_empty() && (olds.len() != news.len() || !pairs.iter().all(fit)) {
        let namesake =
            |lanes: &Vec<Reg>| olds.iter().find(|it| old.names[it[0]] == new.names[lanes[0]]);
        let named = news.iter().map(|lanes| Some((namesake(lanes)?, lanes)).filter(fit));
        pairs = named.collect::<Option<_>>().ok_or(UNPAIRED)?;
    }
    let ends = old.function.all_insts().any(|it| old.function[it].opcode == Opcode::Return);
    if (pairs.is_empty() || !ends) && !has_effect(old) {
        return Err(NO_RESULT);
    }
    let names = olds.iter().flatten().map(|&it| &old.names[it]);
    let is_sure = names.eq(news.iter().flatten().map(|&it| &new.names[it]));
    let mut all = Vec::new();
    for (olds, news) in pairs {
        let sizes = if olds.len() == news.len() { [1, 1] } else { [olds.len(), news.len()] };
        all.extend(olds.chunks(sizes[0]).zip(news.chunks(sizes[1])).map(|(olds, news)| {
            let name = old.names[olds[0]].as_deref().unwrap_or_default();
            Leftover { name, lanes: [olds.to_vec(), news.to_vec()], is_sure }
        }));
    }
    Ok(all)
}
