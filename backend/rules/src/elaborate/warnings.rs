//! What is well-formed, but likely to cover less than its author thinks.

use super::Draft;
use crate::{Node, NodeKind};

impl Draft<'_, '_> {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.remarks.clone();
        if self.apart.iter().any(|&[a, b]| self.classes.find(a) == self.classes.find(b)) {
            warnings.push(
                "an amount is given a width of its own, but another use ties it to the width of \
                 what it shifts; resize it there with `zext`"
                    .into(),
            );
        }
        let is_unintended = |&(id, node): &(usize, &Node)| {
            let has_twin = self.values.contains_key(&*node.name.to_lowercase());
            node.kind == NodeKind::Constant
                && node.name.starts_with(char::is_uppercase)
                && !self.computed_with.contains(&id)
                && (has_twin || !is_usual_for_constant(&node.name))
        };
        for (_, Node { name, .. }) in self.nodes.iter().enumerate().filter(is_unintended) {
            warnings.push(format!(
                "`{name}` starts with a capital, so it matches only constants; for any value, \
                 write `{}`",
                name.to_lowercase()
            ));
        }
        warnings.dedup();
        warnings
    }
}

/// `C`, `K` or `N`, perhaps with a number.
fn is_usual_for_constant(name: &str) -> bool {
    name.strip_prefix(['C', 'K', 'N'])
        .is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
}
