//! A rule as text that stands alone, so that it can be read again with other guards.

use crate::print;
use crate::syntax::{Form, Item, RuleText, Tree, parse};

/// How tightly an operand of `&&` must bind to need no parentheses.
const CONJUNCT: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    /// The section's header, and the definitions that the rule needs.
    pub(crate) context: String,
    pub(crate) name: String,
    pub pattern: String,
    /// They can be joined with `&&` as they stand.
    pub guards: Vec<String>,
    pub replacement: String,
}

impl Outline {
    pub(crate) fn new(context: String, rule: &RuleText<'_>) -> Outline {
        let mut guards = Vec::new();
        rule.guards.iter().for_each(|guard| add_conjuncts(guard, &mut guards));
        Outline {
            context,
            name: format!("{}{}", rule.name, if rule.per_use { " [per_use]" } else { "" }),
            pattern: print::tree(&rule.pattern, 0),
            guards,
            replacement: print::replacement(rule),
        }
    }

    /// A file with this rule alone, and with `guards` in place of its own.
    pub fn with_guards(&self, guards: &[String]) -> String {
        let Outline { context, name, pattern, replacement, .. } = self;
        let word = if guards.is_empty() { "" } else { " if " };
        format!("{context}{name}: {pattern}{word}{} => {replacement}\n", guards.join(" && "))
    }

    /// Each operator and call in the pattern and the replacement, innermost first.
    pub fn expressions(&self) -> Vec<String> {
        let (text, mut found) = (self.with_guards(&[]), Vec::new());
        if let Some(Item::Rule(rule)) = parse(&text).unwrap_or_default().last() {
            let trees = [&rule.pattern].into_iter().chain(rule.lets.iter().map(|it| &it.1));
            trees.chain(&rule.results).for_each(|tree| add_expressions(tree, &mut found));
        }
        found
    }
}

fn add_conjuncts(tree: &Tree<'_>, found: &mut Vec<String>) {
    match &tree.form {
        Form::Operator("&&", sides) => sides.iter().for_each(|side| add_conjuncts(side, found)),
        _ => found.push(print::tree(tree, CONJUNCT)),
    }
}

fn add_expressions(tree: &Tree<'_>, found: &mut Vec<String>) {
    match &tree.form {
        Form::Word(_) | Form::Number(_) => {}
        Form::Operator(_, parts) | Form::Call { arguments: parts, .. } => {
            parts.iter().for_each(|part| add_expressions(part, found));
            found.push(print::tree(tree, 0));
        }
        Form::Named(_, inner) | Form::Sized(inner, _) | Form::Result(inner, _) => {
            add_expressions(inner, found)
        }
    }
}
