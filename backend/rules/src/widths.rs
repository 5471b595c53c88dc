//! Width inference for one rule: classes of nodes that must have the same width.

use super::{Width, WidthId, WidthSource};

pub(super) struct Classes {
    parent: Vec<WidthId>,
    classes: Vec<Class>,
}

#[derive(Clone, Default)]
pub(super) struct Class {
    /// What the rule, or an instruction's type, says the width is.
    pub stated: Option<WidthSource>,
    /// Something in the pattern has this width, so a match will tell it.
    pub matched: bool,
    /// What it is if nothing else says.
    pub fallback: Option<WidthSource>,
    /// It is that of an amount that was given a width of its own.
    pub is_amount: bool,
    pub name: String,
    pub names: Option<&'static [&'static str]>,
}

impl Default for Classes {
    fn default() -> Classes {
        Classes { parent: Vec::with_capacity(32), classes: Vec::with_capacity(32) }
    }
}

impl Classes {
    pub fn fresh(&mut self) -> WidthId {
        self.parent.push(self.parent.len());
        self.classes.push(Class::default());
        self.parent.len() - 1
    }

    pub fn stated(&mut self, source: WidthSource) -> WidthId {
        let id = self.fresh();
        self.classes[id].stated = Some(source);
        id
    }

    pub fn fixed(&mut self, width: u32) -> WidthId {
        self.stated(WidthSource::Fixed(width))
    }

    pub fn with_fallback(&mut self, source: WidthSource) -> WidthId {
        let id = self.fresh();
        self.classes[id].fallback = Some(source);
        id
    }

    pub fn named(&mut self, width: u32, names: &'static [&'static str]) -> WidthId {
        let id = self.fixed(width);
        self.classes[id].names = Some(names);
        id
    }

    pub fn find(&self, mut id: WidthId) -> WidthId {
        while self.parent[id] != id {
            id = self.parent[id];
        }
        id
    }

    pub fn get(&mut self, id: WidthId) -> &mut Class {
        let root = self.find(id);
        &mut self.classes[root]
    }

    /// Makes two classes one, or says why they cannot be.
    pub fn unify(&mut self, a: WidthId, b: WidthId) -> Result<(), String> {
        let (a, b) = (self.find(a), self.find(b));
        let (kept, gone) = (a.min(b), a.max(b));
        if kept == gone {
            return Ok(());
        }
        let other = std::mem::take(&mut self.classes[gone]);
        let class = &mut self.classes[kept];
        match (class.stated, other.stated) {
            (Some(WidthSource::Fixed(x)), Some(WidthSource::Fixed(y))) if x != y => {
                return Err(format!(
                    "a value of {x} bits and one of {y} bits must have the same width here"
                ));
            }
            (Some(x), Some(y)) if x != y => {
                return Err("this width is given in two ways; give it once".to_owned());
            }
            _ => {}
        }
        if class.names.zip(other.names).is_some_and(|(x, y)| x != y) {
            return Err("a predicate or condition of another kind is needed here".to_owned());
        }
        class.stated = class.stated.or(other.stated);
        class.fallback = class.fallback.or(other.fallback);
        class.names = class.names.or(other.names);
        class.matched |= other.matched;
        class.is_amount |= other.is_amount;
        if class.name.is_empty() {
            class.name = other.name;
        }
        self.parent[gone] = kept;
        Ok(())
    }

    /// `None` if nothing determines it.
    pub fn resolve(&self, id: WidthId) -> Option<Width> {
        let class = &self.classes[self.find(id)];
        let source =
            class.stated.or(class.matched.then_some(WidthSource::Matched)).or(class.fallback)?;
        Some(Width { source, name: class.name.clone(), names: class.names })
    }
}
