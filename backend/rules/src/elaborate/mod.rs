//! Syntax trees to [`super::Rule`] nodes: resolves names, expands definitions and infers widths.

mod amounts;
mod constants;
mod guards;
mod instructions;
mod literals;
mod reserved;
mod warnings;

use super::signature::Slot;
use super::syntax::{Definition, Form, MAX_DEPTH, RuleText, Span, Tree, too_deep};
use super::widths::Classes;
use super::{Guard, MAX_RULE_WIDTH, Node, NodeId, NodeKind, WidthId, WidthSource};
use crate::opcodes::opcode_named;
use lockstep_ir::mir::Isa;
use lockstep_ir::{Bits, Diagnostic};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

type Outcome<T> = Result<T, Diagnostic>;
pub(super) type Definitions<'t> = FxHashMap<&'t str, (Arc<Definition<'t>>, bool)>;

const MAX_WORK: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// New names are bound, and calls match instructions.
    Pattern,
    /// Calls build instructions, unless their operands are all constants.
    Replacement,
    /// Only constants and what the pattern bound.
    Constant,
}

/// A rule whose widths are inferred but not yet numbered or checked.
pub(super) struct Draft<'d, 't> {
    definitions: &'d Definitions<'t>,
    isa: Option<&'static Isa>,
    pub nodes: Vec<Node>,
    pub spans: Vec<Span>,
    pub classes: Classes,
    /// Words that are not bound, and so must be a predicate, a condition or a width named later.
    pub loose_words: Vec<NodeId>,
    pub width_names: FxHashMap<&'t str, WidthId>,
    values: FxHashMap<&'t str, NodeId>,
    /// The arguments of each definition being expanded, innermost last.
    frames: Vec<FxHashMap<&'t str, Tree<'t>>>,
    /// While a built-in definition is expanded, the place in the user's text to blame.
    site: Option<Span>,
    /// The file's own definitions that were used.
    pub expanded: BTreeSet<&'t str>,
    /// The named constants that stand where a value could not.
    computed_with: BTreeSet<NodeId>,
    /// The widths of what is shifted and of its amount, where those are meant to be apart.
    apart: Vec<[WidthId; 2]>,
    remarks: Vec<String>,
    depth: usize,
    work: usize,
    pub root: NodeId,
    pub guards: Vec<Guard>,
    pub results: Vec<NodeId>,
}

impl<'d, 't> Draft<'d, 't> {
    pub fn new(
        text: &RuleText<'t>,
        definitions: &'d Definitions<'t>,
        isa: Option<&'static Isa>,
    ) -> Outcome<Self> {
        let mut draft = Draft {
            definitions,
            isa,
            nodes: Vec::with_capacity(16),
            spans: Vec::with_capacity(16),
            classes: Classes::default(),
            loose_words: Vec::new(),
            width_names: FxHashMap::default(),
            values: FxHashMap::default(),
            frames: Vec::new(),
            site: None,
            expanded: BTreeSet::new(),
            computed_with: BTreeSet::new(),
            apart: Vec::new(),
            remarks: Vec::new(),
            depth: 0,
            work: 0,
            root: 0,
            guards: Vec::new(),
            results: Vec::new(),
        };
        draft.root = draft.node(&text.pattern, Context::Pattern, None)?;
        let root = draft.nodes[draft.root].kind.as_inst().cloned();
        let root =
            root.ok_or_else(|| draft.error(&text.pattern, "a pattern starts with an instruction"))?;
        text.guards.iter().try_for_each(|guard| draft.guard(guard))?;
        for (name, tree) in &text.lets {
            let node = draft.node(tree, Context::Replacement, None)?;
            draft.bind(name, node, tree)?;
        }
        draft.replacement(&text.results, &root.results)?;
        Ok(draft)
    }

    fn error(&self, tree: &Tree<'_>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.site.clone().unwrap_or(tree.span.clone()), message)
    }

    /// Definitions can multiply a short text into any amount of work.
    fn spend(&mut self, tree: &Tree<'_>) -> Outcome<()> {
        self.work += 1;
        if self.depth > 2 * MAX_DEPTH {
            return Err(too_deep(self.error(tree, "").span));
        }
        if self.work > MAX_WORK { Err(self.error(tree, "this rule is too large")) } else { Ok(()) }
    }

    fn unify(&mut self, a: WidthId, b: WidthId, tree: &Tree<'_>) -> Outcome<()> {
        self.classes.unify(a, b).map_err(|message| self.error(tree, message))
    }

    fn push(&mut self, kind: NodeKind, width: WidthId, tree: &Tree<'_>) -> NodeId {
        self.spans.push(self.site.clone().unwrap_or(tree.span.clone()));
        self.nodes.push(Node { kind, width, name: String::new() });
        self.nodes.len() - 1
    }

    /// A constant that takes the width of its surroundings.
    fn push_number(&mut self, kind: NodeKind, tree: &Tree<'_>) -> NodeId {
        let width = self.classes.with_fallback(WidthSource::Fixed(32));
        self.push(kind, width, tree)
    }

    fn bind(&mut self, name: &'t str, node: NodeId, tree: &Tree<'_>) -> Outcome<NodeId> {
        if self.values.insert(name, node).is_some() || self.width_names.contains_key(name) {
            return Err(self.error(tree, format!("`{name}` already names something else")));
        }
        name.clone_into(&mut self.nodes[node].name);
        Ok(node)
    }

    fn replacement(&mut self, trees: &[Tree<'t>], wanted: &[WidthId]) -> Outcome<()> {
        for tree in trees {
            let node = self.node(tree, Context::Replacement, None)?;
            self.results.push(node);
        }
        let (first, tree) = (self.results[0], &trees[0]);
        let given = self.nodes[first].kind.as_inst().map_or(1, |inst| inst.results.len());
        if trees.len() == 1 && given == wanted.len() {
            for index in 1..given {
                let result = self.result(first, index, tree)?;
                self.results.push(result);
            }
        } else if trees.len() != wanted.len() || given == 0 {
            return Err(self.error(
                tree,
                format!("the pattern has {} results, and so must its replacement", wanted.len()),
            ));
        }
        for (index, &width) in wanted.iter().enumerate() {
            self.fill(Slot::Reg(width), self.results[index], &trees[index.min(trees.len() - 1)])?;
        }
        Ok(())
    }

    fn constant(&mut self, tree: &Tree<'t>) -> Outcome<NodeId> {
        let node = self.node(tree, Context::Constant, None)?;
        self.fill(Slot::Imm(self.nodes[node].width), node, tree).map(|()| node)
    }

    /// Checks that `node` can stand in `slot`.
    fn fill(&mut self, slot: Slot, node: NodeId, tree: &Tree<'_>) -> Outcome<()> {
        let kind = &self.nodes[node].kind;
        let is_place = matches!(kind, NodeKind::Place);
        match slot {
            Slot::Place if is_place => Ok(()),
            Slot::Place => {
                Err(self.error(tree, "this must be a block, slot or symbol that the pattern names"))
            }
            Slot::Imm(_) if matches!(kind, NodeKind::Undef | NodeKind::Poison) => {
                Err(self.error(tree, "this must be a constant, which `undef` and `poison` are not"))
            }
            Slot::Imm(_) if !kind.is_constant() => {
                Err(self.error(tree, "this must be a constant; their names start with a capital"))
            }
            _ if is_place || kind.as_inst().is_some_and(|inst| inst.results.is_empty()) => {
                Err(self.error(tree, "this has no value"))
            }
            Slot::Reg(width) | Slot::Imm(width) => self.unify(width, self.nodes[node].width, tree),
        }
    }

    fn node(&mut self, tree: &Tree<'t>, context: Context, slot: Option<Slot>) -> Outcome<NodeId> {
        self.spend(tree)?;
        self.depth += 1;
        let node = match &tree.form {
            Form::Word(word) => self.word(word, tree, context, slot)?,
            Form::Number(digits) if digits.contains('.') => self.float(digits, tree)?,
            Form::Number(digits) => {
                let bits = Bits::parse(128, digits)
                    .or_else(|| Bits::parse(MAX_RULE_WIDTH, digits))
                    .ok_or_else(|| self.error(tree, "this is not a number"))?;
                self.push_number(NodeKind::Number(bits.resize(bits.active_bits() + 1)), tree)
            }
            Form::Operator(sign, operands) => self.operator(sign, operands, tree)?,
            Form::Named(name, inner) => {
                let node = self.node(inner, context, slot)?;
                self.bind(name, node, tree)?
            }
            Form::Sized(inner, width) => {
                let (node, width) = (self.node(inner, context, slot)?, self.width(width)?);
                self.unify(self.nodes[node].width, width, tree).map(|()| node)?
            }
            Form::Result(inner, index) => {
                let inst = self.node(inner, context, slot)?;
                self.result(inst, *index, tree)?
            }
            Form::Call { name, flags, bits, arguments } => match opcode_named(name, self.isa) {
                // A definition wins, so that a file keeps its meaning when we add an operation.
                Some(opcode) if !self.definitions.contains_key(name) => {
                    self.instruction(opcode, flags, bits.as_deref(), arguments, tree, context)?
                }
                _ if let ("splat", [], Some(lane), [value]) =
                    (*name, &flags[..], bits, &arguments[..]) =>
                {
                    self.splat(lane, value, tree, context)?
                }
                _ if flags.is_empty() && bits.is_none() => {
                    self.function(name, arguments, tree, context, slot)?
                }
                _ => return Err(self.error(tree, format!("there is no instruction `{name}`"))),
            },
        };
        self.depth -= 1;
        Ok(node)
    }

    fn word(
        &mut self,
        word: &'t str,
        tree: &Tree<'t>,
        context: Context,
        slot: Option<Slot>,
    ) -> Outcome<NodeId> {
        if let Some(argument) = self.frames.last().and_then(|frame| frame.get(word)).cloned() {
            // The argument was written outside the definition, so it is read there.
            let frame = self.frames.pop();
            let node = self.node(&argument, context, slot);
            self.frames.extend(frame);
            return node;
        }
        if let Some(&node) = self.values.get(word) {
            if context == Context::Constant || matches!(slot, Some(Slot::Imm(_))) {
                self.computed_with.insert(node);
            }
            return Ok(node);
        }
        // A new function in the prelude must not take a name that a rule gives to a value.
        if self.definitions.get(word).is_some_and(|it| !it.1 || it.0.parameters.is_empty()) {
            return self.function(word, &[], tree, context, slot);
        }
        if let Some(literal) = self.literal(word, tree, context) {
            return literal;
        }
        let capital = word.starts_with(char::is_uppercase);
        let binds = context == Context::Pattern && !self.width_names.contains_key(word);
        let kind = match slot {
            Some(Slot::Place) if binds => NodeKind::Place,
            _ if binds && (capital || word == "_" && matches!(slot, Some(Slot::Imm(_)))) => {
                NodeKind::Constant
            }
            None | Some(Slot::Reg(_)) if binds => NodeKind::Value,
            _ => {
                let node = self.push_number(NodeKind::Number(Bits::zero(1)), tree);
                word.clone_into(&mut self.nodes[node].name);
                self.loose_words.push(node);
                return Ok(node);
            }
        };
        if let Some(why) = reserved::as_variable(word) {
            return Err(self.error(tree, why));
        }
        let width = self.classes.fresh();
        self.classes.get(width).matched = true;
        let node = self.push(kind, width, tree);
        if matches!(slot, Some(Slot::Imm(_))) {
            self.computed_with.insert(node);
        }
        if word == "_" { Ok(node) } else { self.bind(word, node, tree) }
    }

    fn width(&mut self, tree: &Tree<'t>) -> Outcome<WidthId> {
        let parameter =
            |word: &str| self.frames.last().is_some_and(|frame| frame.contains_key(word));
        match tree.form {
            Form::Word(word) if !self.values.contains_key(word) && !parameter(word) => {
                if self.definitions.contains_key(word) {
                    let why = format!("`{word}` is defined; for its value, write `({word}())`");
                    return Err(self.error(tree, why));
                }
                if let Some(why) = reserved::as_width(word) {
                    return Err(self.error(tree, why));
                }
                let width = *self.width_names.entry(word).or_insert_with(|| self.classes.fresh());
                word.clone_into(&mut self.classes.get(width).name);
                Ok(width)
            }
            Form::Number(digits) => match digits.parse() {
                Ok(bits @ 1..=MAX_RULE_WIDTH) => Ok(self.classes.fixed(bits)),
                _ => Err(self.error(tree, format!("a width is from 1 to {MAX_RULE_WIDTH}"))),
            },
            _ => self.constant(tree).map(|node| self.classes.stated(WidthSource::Computed(node))),
        }
    }

    fn result(&mut self, inst: NodeId, index: usize, tree: &Tree<'_>) -> Outcome<NodeId> {
        let inst = if let NodeKind::Result(inst, _) = self.nodes[inst].kind { inst } else { inst };
        match self.nodes[inst].kind.as_inst().and_then(|node| node.results.get(index).copied()) {
            Some(_) if index == 0 => Ok(inst),
            Some(width) => Ok(self.push(NodeKind::Result(inst, index), width, tree)),
            None => Err(self.error(tree, format!("this has no result {index}; they count from 0"))),
        }
    }

    /// Reads the body of the definition `name`, with `arguments` for its parameters.
    fn expand<T>(
        &mut self,
        name: &str,
        arguments: &[Tree<'t>],
        tree: &Tree<'t>,
        read: impl FnOnce(&mut Self, &Tree<'t>) -> Outcome<T>,
    ) -> Outcome<T> {
        let (&name, (definition, builtin)) =
            self.definitions.get_key_value(name).expect("the caller has found the definition");
        self.expanded.extend((!builtin).then_some(name));
        if arguments.len() != definition.parameters.len() {
            return Err(self
                .error(tree, format!("`{name}` takes {} arguments", definition.parameters.len())));
        }
        if self.frames.len() == MAX_DEPTH {
            return Err(too_deep(self.error(tree, "").span));
        }
        let site = self.site.clone();
        self.site = site.clone().or(builtin.then(|| tree.span.clone()));
        self.frames
            .push(definition.parameters.iter().copied().zip(arguments.iter().cloned()).collect());
        let outcome = read(self, &definition.body)?;
        self.frames.pop();
        self.site = site;
        Ok(outcome)
    }
}
