//! Pairs the blocks of two functions. Their numbers mean nothing, and llc changes them when it reads a
//! file, so each way to number them that gives both sides the same edges is worth a proof.

use lockstep_ir::mir::{Block, Imported};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// The labels of the blocks, each with those of its successors.
pub(super) fn shape(imported: &Imported) -> (u32, BTreeMap<u32, BTreeSet<u32>>) {
    let Imported { function, labels, .. } = imported;
    let row = |block| (labels[block], function.successors(block).map(|it| labels[it]).collect());
    (labels[function.entry()], function.blocks().map(row).collect())
}

fn as_listed(imported: &Imported) -> Vec<Block> {
    Vec::from_iter(BTreeSet::from_iter(imported.function.blocks()))
}

fn as_reached(imported: &Imported) -> Vec<Block> {
    imported.function.graph().order().to_vec()
}

/// `new` with the labels of `old`, in each way that fits. If none does, `new` as it is.
pub(super) fn relabellings<'a>(old: &Imported, new: &'a Imported) -> Vec<Cow<'a, Imported>> {
    let wanted = shape(old);
    let mut all = Vec::from_iter((shape(new) == wanted).then_some(Cow::Borrowed(new)));
    for order in [as_listed, as_reached] {
        let (olds, news) = (order(old), order(new));
        let pairs = || olds.iter().map(|&it| old.labels[it]).zip(&news);
        let is_known =
            |it: &Cow<Imported>| pairs().all(|(label, &block)| it.labels[block] == label);
        if olds.len() == news.len() && !all.iter().any(is_known) {
            let mut other = new.clone();
            pairs().for_each(|(label, &block)| other.labels[block] = label);
            all.extend((shape(&other) == wanted).then_some(Cow::Owned(other)));
        }
    }
    if all.is_empty() { vec![Cow::Borrowed(new)] } else { all }
}
