//! No damage to a file makes the reader panic, and whatever it accepts prints and reads back.

use crate::support::{files, reprint, round_trip};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::path::Path;

const MUTANTS: usize = 5000;

fn survives(path: &Path, text: &str) -> bool {
    match reprint(path, text) {
        Ok(printed) => !round_trip(path, &printed).is_empty(),
        Err(error) => {
            assert!(text.get(error.span.clone()).is_some(), "{error}: {:?}", error.span);
            assert!(error.render("", text).starts_with("error"));
            false
        }
    }
}

#[test]
fn every_truncation_is_read_or_refused() {
    for (path, text) in files("text") {
        let accepted = text.char_indices().filter(|&(end, _)| survives(&path, &text[..end]));
        assert!(accepted.count() < text.len() / 2, "{}", path.display());
    }
}

#[test]
fn mutants_are_read_or_refused() {
    let mut random = StdRng::seed_from_u64(1);
    for (path, text) in files("text") {
        let pieces: Vec<_> = text.split_inclusive(|c| " \n(),".contains(c)).collect();
        let mut accepted = 0;
        for _ in 0..MUTANTS {
            let mut mutant = pieces.clone();
            for _ in 0..random.random_range(1..3) {
                let [at, from] =
                    [mutant.len(), pieces.len()].map(|end| random.random_range(0..end));
                match random.random_range(0..4) {
                    0 => drop(mutant.remove(at)),
                    1 => mutant.insert(at, pieces[from]),
                    _ => mutant[at] = alike(&pieces, mutant[at], from),
                }
            }
            accepted += usize::from(survives(&path, &mutant.concat()));
        }
        assert!((1..MUTANTS).contains(&accepted), "{}", path.display());
    }
}

/// Another piece that starts and ends as `piece` does, so that the mutant often gets past the syntax.
fn alike<'a>(pieces: &[&'a str], piece: &'a str, from: usize) -> &'a str {
    let ends = |piece: &str| (piece.chars().next(), piece.chars().last());
    let mut others = pieces[from..].iter().chain(pieces);
    others.find(|other| **other != piece && ends(other) == ends(piece)).unwrap_or(&piece)
}
