//! The amount of a shift, which has the width of what it shifts unless the rule says otherwise.

use super::{Context, Draft, Outcome};
use crate::signature::Slot;
use crate::syntax::{Form, Tree};
use crate::{NodeId, WidthSource};

impl<'t> Draft<'_, 't> {
    /// Changes `slot` if the amount has a width of its own.
    pub(super) fn amount(
        &mut self,
        slot: &mut Slot,
        tree: &Tree<'t>,
        context: Context,
    ) -> Outcome<NodeId> {
        let Slot::Reg(shifted) = *slot else { unreachable!("an amount is in a register") };
        let marked = match &tree.form {
            Form::Call { name: "amount", flags, bits: None, arguments }
                if flags.is_empty() && !self.definitions.contains_key("amount") =>
            {
                arguments.first().filter(|_| arguments.len() == 1)
            }
            _ => None,
        };
        let node = self.node(marked.unwrap_or(tree), context, Some(*slot))?;
        let width = self.nodes[node].width;
        let [whole, own] = [shifted, width].map(|it| self.classes.get(it).clone());
        let are_unequal = matches!(
            (whole.stated, own.stated),
            (Some(WidthSource::Fixed(a)), Some(WidthSource::Fixed(b))) if a != b
        );
        if marked.is_some() || own.is_amount || are_unequal {
            self.classes.get(width).is_amount = true;
            if context == Context::Pattern && self.classes.find(shifted) != self.classes.find(width)
            {
                self.apart.push([shifted, width]);
            }
            *slot = Slot::Reg(width);
        } else if !whole.name.is_empty()
            && whole.name != own.name
            && (!own.name.is_empty() || own.stated.is_some() && whole.stated.is_none())
        {
            self.remarks.push(format!(
                "an amount has the width of what it shifts, here `{}`; for a width of its own, \
                 write `amount(...)` around it",
                whole.name
            ));
        }
        Ok(node)
    }
}
