//! What a frame does with an exception that leaves one of its calls. IR, MIR and the tables of an
//! object each say so in their own way, and name a type by a `T` of their own.

/// Those of C, C++ and Rust. They do nothing for a call with no landing pad, and what they do for
/// one that has a pad is modelled.
pub const PERSONALITIES: [&str; 3] =
    ["__gcc_personality_v0", "__gxx_personality_v0", "rust_eh_personality"];

/// Tried in order. The first catch or filter that takes an exception decides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause<T> {
    /// Takes this type, or any, and gives the landing pad this selector, which is positive.
    Catch(u32, Option<T>),
    /// Takes every type but these, and gives some negative selector.
    Filter(Vec<T>),
    /// Comes last. It stops no exception, but has the pad run with a selector of zero.
    Cleanup,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handlers<T> {
    /// The routine that an unwinder asks what the clauses mean.
    pub personality: T,
    pub clauses: Vec<Clause<T>>,
}

/// The highest selector, and so the most types that one function may catch.
pub const MAX_SELECTOR: u32 = 1 << 16;

impl<T: PartialEq> Clause<T> {
    /// Whether the pad runs for an exception of this type. `None` is one that no clause names.
    pub fn takes(&self, thrown: Option<&T>) -> bool {
        match self {
            Clause::Catch(_, Some(caught)) => thrown == Some(caught),
            Clause::Filter(allowed) => !thrown.is_some_and(|it| allowed.contains(it)),
            Clause::Catch(_, None) | Clause::Cleanup => true,
        }
    }

    pub fn types(&self) -> &[T] {
        match self {
            Clause::Catch(_, caught) => caught.as_slice(),
            Clause::Filter(allowed) => allowed,
            Clause::Cleanup => &[],
        }
    }

    pub fn map<U>(&self, rename: impl FnMut(&T) -> U) -> Clause<U> {
        match self {
            Clause::Catch(selector, caught) => {
                Clause::Catch(*selector, caught.as_ref().map(rename))
            }
            Clause::Filter(allowed) => Clause::Filter(allowed.iter().map(rename).collect()),
            Clause::Cleanup => Clause::Cleanup,
        }
    }
}
