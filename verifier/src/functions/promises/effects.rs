//! What `memory(...)` and its older spellings allow a function to do to memory.

use lockstep_ir::llvm::{Marker, Syntax};

const READ: u8 = 1;
const WRITE: u8 = 2;

pub(super) const ARGUMENTS: &str = "argmem";
const INACCESSIBLE: &str = "inaccessiblemem";

/// The accesses that are allowed to each kind of memory.
pub(super) struct Effects<'a> {
    named: Vec<(&'a str, u8)>,
    others: u8,
}

impl<'a> Effects<'a> {
    /// `None` if it is no such attribute. On a parameter, it speaks of that pointer alone.
    pub fn of(marker: &'a Marker) -> Option<Effects<'a>> {
        let everywhere = |others| Effects { named: Vec::new(), others };
        let only = |kinds: &[&'a str]| Effects {
            named: kinds.iter().map(|&kind| (kind, READ | WRITE)).collect(),
            others: 0,
        };
        Some(match (marker.syntax == Syntax::Keyword).then_some(&*marker.name)? {
            "readnone" => everywhere(0),
            "readonly" => everywhere(READ),
            "writeonly" => everywhere(WRITE),
            "argmemonly" => only(&[ARGUMENTS]),
            "inaccessiblememonly" => only(&[INACCESSIBLE]),
            "inaccessiblemem_or_argmemonly" => only(&[ARGUMENTS, INACCESSIBLE]),
            "memory" => {
                let mut effects = everywhere(0);
                for part in marker.value.split(',') {
                    match part.split_once(':') {
                        Some((kind, rest)) => effects.named.push((kind.trim(), accesses(rest)?)),
                        None => effects.others = accesses(part)?,
                    }
                }
                effects
            }
            _ => return None,
        })
    }

    fn allowed(&self, kind: &str) -> u8 {
        self.named.iter().rfind(|it| it.0 == kind).map_or(self.others, |it| it.1)
    }

    fn all(&self) -> impl Iterator<Item = u8> {
        self.named.iter().map(|it| it.1).chain([self.others])
    }

    pub fn allows_through_arguments(&self, writes: bool) -> bool {
        self.allowed(ARGUMENTS) & bit(writes) != 0
    }

    /// Any other address may be that of `errno`.
    pub fn allows_elsewhere(&self, writes: bool) -> bool {
        self.others & self.allowed("errnomem") & bit(writes) != 0
    }

    /// Whether `other` allows all that this does, for one and the same function.
    pub fn is_within(&self, other: &Effects<'_>) -> bool {
        let mut kinds = self.named.iter().chain(&other.named).map(|it| it.0);
        self.others & !other.others == 0
            && kinds.all(|kind| self.allowed(kind) & !other.allowed(kind) == 0)
    }

    /// The same where `other` is a caller's, whose arguments are others.
    pub fn is_within_everywhere(&self, other: &Effects<'_>) -> bool {
        self.all().all(|ours| other.all().all(|theirs| ours & !theirs == 0))
    }
}

fn bit(writes: bool) -> u8 {
    if writes { WRITE } else { READ }
}

fn accesses(word: &str) -> Option<u8> {
    let words = ["none", "read", "write", "readwrite"];
    (0..).zip(words).find(|it| it.1 == word.trim()).map(|it| it.0)
}
