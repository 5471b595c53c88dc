//! One function's words, decoded, with a guess at its blocks and their order.

use crate::code::object::{Object, Relocation};
use crate::prover::{Gap, Point, loop_order};
use lockstep_ir::graph::Graph;
use lockstep_ir::mir::{Behaviour, Block};
use lockstep_isa::{Instruction, InstructionSet};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const WORD: u64 = 4;

/// The rows after which the next word does not run, and those that go where a register says.
const ENDS: [&str; 10] = ["B", "Btail", "J", "RET", "RETr", "BR", "JR", "JRhint", "BRK", "BREAK"];
const INDIRECT: [&str; 2] = ["BR", "JR"];

/// A point is the index of a word.
pub(in crate::code) struct Body<'a> {
    pub name: &'a str,
    pub section: usize,
    pub start: u64,
    pub words: Vec<Word>,
    /// Where a block starts.
    pub stops: FxHashSet<Point>,
    /// The branches whose slots repeat the word before their targets. Only a hint.
    pub skips: FxHashSet<Point>,
    pub graph: Graph<Block>,
    ranks: FxHashMap<Block, usize>,
}

pub(in crate::code) struct Word {
    pub bits: u32,
    /// `None` if no row has it.
    pub instruction: Option<Instruction>,
    pub relocation: Option<Relocation>,
    /// The callee that a linker may call in place of what a register says.
    pub advice: Option<Relocation>,
}

impl Word {
    pub fn is_branch(&self) -> bool {
        self.instruction.is_some_and(|it| it.row.behaviour == Behaviour::Branch)
    }

    pub fn is_among(&self, names: &[&str]) -> bool {
        self.instruction.is_some_and(|it| names.contains(&it.row.name))
    }

    /// For a branch that states a distance, that in words.
    pub fn distance(&self) -> Option<i64> {
        let it = self.instruction.filter(|_| self.is_branch() && self.relocation.is_none())?;
        Some(it.operands.values[it.row.displacement()?.0] / WORD as i64)
    }
}

impl<'a> Body<'a> {
    /// `cuts` are points at which a block must start, and `pads` the edges from calls to landing pads.
    pub fn new(
        object: &Object<'_>,
        set: &InstructionSet,
        name: &'a str,
        cuts: &[Point],
        pads: &[[Point; 2]],
    ) -> Result<Body<'a>, Gap> {
        let (symbol, gap) =
            (object.symbol(name), |what: &'static str| Gap::Unmodelled(what.into()));
        let (section, start) = symbol.definition.ok_or(gap("a function with no symbol"))?;
        let (home, end) = (&object.sections[section], start.saturating_add(symbol.size));
        let is_code = home.is_code
            && home.is_constant
            && home.piece(start).end >= end
            && (home.align | start) % WORD == 0;
        is_code.then_some(()).ok_or(gap("a function that does not lie in aligned code"))?;
        // One that starts before the function may reach into it.
        let relocations = home.relocations_in(start.saturating_sub(2 * WORD - 1)..end);
        let is_narrow = |it: &Relocation| {
            !matches!(it.kind, elf::R_AARCH64_ABS64 | elf::R_AARCH64_PREL64 | elf::R_MIPS_64)
        };
        let are_plain = relocations.iter().all(|it| it.offset % WORD == 0 && is_narrow(it));
        are_plain.then_some(()).ok_or(gap("a relocation in code that is not on one word"))?;
        let word = |offset: u64| {
            let all = home
                .relocations_in(offset..offset + WORD)
                .iter()
                .filter(|it| it.kind != elf::R_MIPS_NONE);
            let (advice, others): (Vec<Relocation>, Vec<Relocation>) =
                all.partition(|it| it.kind == elf::R_MIPS_JALR);
            let bits = object.read(section, offset, WORD as u32).unwrap_or(0) as u32;
            let instruction = match (&others[..], advice.len()) {
                ([], ..=1) => set.decode(bits),
                ([only], 0) => set.decode_relocated(bits, only.kind),
                _ => None,
            };
            Word {
                bits,
                instruction,
                relocation: others.first().copied(),
                advice: advice.first().copied(),
            }
        };
        let words = Vec::from_iter((0..symbol.size / WORD).map(|index| word(start + WORD * index)));
        if !(0..words.len()).all(|at| super::linker::may_be_relaxed(&words, at)) {
            return Err(gap("an access to a thread-local variable that a linker would break"));
        }
        let (stops, graph) = blocks((&words, start), set.has_delay_slots.into(), cuts, pads);
        Ok(Body {
            name,
            section,
            start,
            words,
            stops,
            skips: FxHashSet::default(),
            ranks: loop_order(&graph),
            graph,
        })
    }

    pub fn rank(&self, point: Point) -> usize {
        self.ranks.get(&Block::from_u32(point)).map_or(self.ranks.len() + point as usize, |&it| it)
            + 1
    }

    /// Whether the first branch after `at` goes where a register says.
    pub fn leads_to_indirect_jump(&self, at: Point) -> bool {
        self.words[at as usize..]
            .iter()
            .find(|it| it.is_branch())
            .is_some_and(|it| it.is_among(&INDIRECT))
    }

    pub fn describe(&self, object: &Object<'_>, at: Point) -> String {
        let place = format!("@{}+{:#x}", self.name, WORD * u64::from(at));
        let Some(word) = self.words.get(at as usize) else {
            return format!("the end of @{}", self.name);
        };
        let Some(instruction) = word.instruction else {
            return format!("the word {:#010x} at {place}", word.bits);
        };
        let text = instruction.text(|_, distance| match word.relocation {
            None => format!("@{}+{:#x}", self.name, WORD as i64 * i64::from(at) + distance),
            Some(it) => {
                let symbol = object.symbols.get(it.symbol).copied().unwrap_or_default();
                let section = symbol
                    .definition
                    .filter(|_| symbol.is_section)
                    .map(|it| object.sections[it.0].name);
                let addend = it.addend.filter(|&it| it != 0).map(|it| format!("{it:+}"));
                format!("{}{}", section.unwrap_or(symbol.name), addend.unwrap_or_default())
            }
        });
        format!("`{}` at {place}", text.replace("\n\t", "; "))
    }
}

/// An indirect jump is taken to lead to each block that nothing else leads to.
fn blocks(
    (words, start): (&[Word], u64),
    slots: u32,
    cuts: &[Point],
    pads: &[[Point; 2]],
) -> (FxHashSet<Point>, Graph<Block>) {
    let count = words.len() as Point;
    let target = |at: Point| {
        let word = &words[at as usize];
        let absolute = || {
            Some(
                (word.relocation.filter(|_| word.is_among(&["J"]))?.addend? - start as i64)
                    / WORD as i64,
            )
            .filter(|&it| it > 0)
        };
        let to = word.distance().map(|it| i64::from(at) + it).or_else(absolute)?;
        Point::try_from(to)
            .ok()
            .filter(|&to| to < count && !words[at as usize].is_among(&["BAL", "BLnear"]))
    };
    let ends = Vec::from_iter(
        (0..count).filter(|&at| target(at).is_some() || words[at as usize].is_among(&ENDS)),
    );
    let after = |at: Point| at + 1 + if words[at as usize].is_branch() { slots } else { 0 };
    let starts = ends.iter().flat_map(|&at| target(at).into_iter().chain([after(at)]));
    let mut starts = Vec::from_iter(
        starts
            .chain(cuts.iter().copied())
            .chain(pads.iter().map(|it| it[1]))
            .chain([0])
            .filter(|&it| it < count),
    );
    starts.sort_unstable();
    starts.dedup();
    let (mut successors, mut indirect) = (FxHashMap::<Point, Vec<Point>>::default(), Vec::new());
    for (index, &start) in starts.iter().enumerate() {
        let next = starts.get(index + 1).copied();
        let end = ends
            .get(ends.partition_point(|&it| it < start))
            .filter(|&&it| next.is_none_or(|next| it < next));
        let goes_on = end.is_none_or(|&it| !words[it as usize].is_among(&ENDS));
        successors.insert(
            start,
            end.and_then(|&it| target(it)).into_iter().chain(next.filter(|_| goes_on)).collect(),
        );
        indirect
            .extend(end.is_some_and(|&it| words[it as usize].is_among(&INDIRECT)).then_some(start));
    }
    for &[call, pad] in pads.iter().filter(|it| it[1] < count) {
        let from = starts[starts.partition_point(|&it| it <= call) - 1];
        successors.entry(from).or_default().push(pad);
    }
    let reached = FxHashSet::from_iter(successors.values().flatten().copied());
    for orphan in starts.iter().copied().filter(|it| *it > 0 && !reached.contains(it)) {
        let before =
            indirect[..indirect.partition_point(|&it| it < orphan)].last().or(indirect.first());
        before.into_iter().for_each(|from| successors.entry(*from).or_default().push(orphan));
    }
    let edges = |it: Block| {
        successors.get(&it.as_u32()).into_iter().flatten().copied().map(Block::from_u32)
    };
    (starts.into_iter().collect(), Graph::new(Block::from_u32(0), edges))
}
