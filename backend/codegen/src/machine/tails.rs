//! Keeps one copy of the instructions that several blocks end with on their way to the same place.
//!
//! The ends are kept in a trie, last word first, so each block is read once. A block that finds its
//! end there jumps into the block that put it there.

use super::blocks::{Block, Branch};
use super::emitter::Description;
use super::liveness::Effects;
use super::registers::{IMPLICIT, set};
use super::word::{Assembler, Purpose, Word};
use lockstep_ir::mir::SymbolRef;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The most words of a block that are looked at.
const LONGEST: usize = 40;

/// A block, and the index of one of its words.
type Place = (usize, usize);

/// Where the trie has got to: a block to jump to, the end of the function, or a word before one of
/// those.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Jump(usize),
    Stop,
    Word(Place),
}

type Key<'a> = (Node, u32, Purpose, Option<&'a SymbolRef>);

/// No block falls through yet. `flows` says how often each block's branches are taken.
pub(super) fn merge(
    blocks: &mut Vec<Block>,
    flows: &mut Vec<[f64; 2]>,
    out: &Assembler,
    target: &Description,
) {
    let shared = find(blocks, flows, out, target);
    let mut tails: BTreeMap<Place, usize> = shared.iter().map(|&(_, kept)| (kept, 0)).collect();
    let (count, mut next) = (blocks.len(), blocks.len());
    for (&(block, start), tail) in tails.iter_mut().rev() {
        *tail = if start == 0 { block } else { next };
        next += usize::from(start > 0);
        blocks[block].origin.take_if(|_| start == 0);
    }
    // A block's own jump is set first, so that the last of its pieces has it.
    for &((block, start), kept) in &shared {
        blocks[block].words.truncate(start);
        jump(&mut blocks[block], tails[&kept]);
    }
    for (&(block, start), &tail) in tails.iter().rev().filter(|&(_, &tail)| tail >= count) {
        let head = &mut blocks[block];
        let (words, branches) = (head.words.split_off(start), head.branches.clone());
        let piece = Block { words, branches, table: None, origin: None, ..*head };
        jump(head, tail);
        blocks.push(piece);
        flows.push(flows[block]);
    }
}

fn jump(block: &mut Block, to: usize) {
    (block.branches, block.stops) = ([Branch::new(None, to)].into_iter().collect(), false);
}

/// Each end that can go, and the one that stands for it.
fn find(
    blocks: &[Block],
    flows: &[[f64; 2]],
    out: &Assembler,
    target: &Description,
) -> Vec<(Place, Place)> {
    let root = |block: &Block| match block.branches[..] {
        _ if block.pad.is_some() => None,
        [jump] => Some(Node::Jump(jump.target)),
        _ => block.stops.then_some(Node::Stop),
    };
    let mut rivals = FxHashMap::<Node, u32>::default();
    let mut candidates: Vec<usize> =
        (1..blocks.len()).filter(|&it| !blocks[it].words.is_empty()).collect();
    candidates
        .iter()
        .filter_map(|&it| root(&blocks[it]))
        .for_each(|it| *rivals.entry(it).or_default() += 1);
    candidates.retain(|&it| root(&blocks[it]).is_some_and(|root| rivals[&root] > 1));
    // The block that runs most often keeps its end, and so its fallthrough.
    candidates.sort_by(|&a, &b| flows[b][0].total_cmp(&flows[a][0]));
    let (mut trie, mut shared) = (FxHashMap::<Key<'_>, Place>::default(), Vec::new());
    for index in candidates {
        let (block, mut best) = (&blocks[index], None);
        let mut node = root(block).expect("a candidate has a root");
        for (start, word, may_cut) in cuts(&block.words, target).take(LONGEST) {
            let key = (
                node,
                word.encode(),
                word.purpose,
                planted!("tails-ignore-symbols", None, word.symbol()).map(|it| &*out.symbols[it]),
            );
            let kept = *trie.entry(key).or_insert((index, start));
            let fits = may_cut && kept.0 != index && can_enter(&blocks[kept.0].words, kept.1);
            if fits && pays(block, start) {
                best = Some(((index, start), kept));
            }
            node = Node::Word(kept);
        }
        shared.extend(best);
    }
    shared
}

/// The words from the last, each with whether a jump may come before it. None may while a value is
/// in the implicit register, or in one that a long jump overwrites.
fn cuts<'a>(
    words: &'a [Word],
    target: &Description,
) -> impl Iterator<Item = (usize, &'a Word, bool)> + use<'a> {
    let (fragile, mut live) = (IMPLICIT | set(&[target.scratch, target.spare]), 0);
    words.iter().enumerate().rev().map(move |(start, word)| {
        live = Effects::of(word).live_before(live);
        (start, word, live & fragile == 0 && can_enter(words, start))
    })
}

/// Not within a pinned sequence, a pair of relocated words or an epilogue, or before a landing.
fn can_enter(words: &[Word], start: usize) -> bool {
    let Some(before) = words[..start].last() else { return true };
    let is_pair = before.row.relocation.is_some() && words[start].row.relocation.is_some();
    let mut earlier = words[..start].iter().rev().take(LONGEST);
    !before.is_pinned()
        && !is_pair
        && words[start].purpose != Purpose::Landing
        && !earlier.any(|word| matches!(word.purpose, Purpose::Frame(_)))
}

/// Whether the words that go are worth one more jump, which they may cost.
fn pays(block: &Block, start: usize) -> bool {
    let length = block.words.len() - start;
    match (block.stops, block.depth) {
        (true, _) => length >= 4,
        (_, 0) => start == 0 || length >= 2,
        _ => start == 0 || length >= 4,
    }
}
