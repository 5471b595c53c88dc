//! Rule text to syntax trees. Nothing here knows an opcode or a width.
//!
//! An item (a section header, a definition or a rule) starts in the first column, and indented
//! lines continue it. Alternatives in braces are expanded before a rule is parsed.

use lockstep_ir::Diagnostic;
use logos::Logos;
use std::ops::Range;

pub(super) type Span = Range<usize>;

/// How deep an expression may nest, definitions expanded.
pub(super) const MAX_DEPTH: usize = 64;
const MAX_TOKENS: usize = 2000;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\u{a0}]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
enum Kind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"[0-9][A-Za-z0-9_]*")]
    #[regex(r"[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")]
    Number,
    #[regex(r"=>|==|!=|<=|>=|<<|>>|&&|\|\||[-+*/%&|^~!<>=()\[\]{},;:.@]")]
    Sign,
}

#[derive(Clone, Debug)]
struct Token<'t> {
    kind: Kind,
    text: &'t str,
    span: Span,
}

pub(super) enum Item<'t> {
    Section(Vec<(&'t str, Span)>),
    Definition(&'t str, Definition<'t>),
    Rule(RuleText<'t>),
}

pub(super) struct Definition<'t> {
    pub parameters: Vec<&'t str>,
    pub body: Tree<'t>,
}

pub(super) struct RuleText<'t> {
    pub name: String,
    pub per_use: bool,
    pub span: Span,
    pub pattern: Tree<'t>,
    pub guards: Vec<Tree<'t>>,
    pub lets: Vec<(&'t str, Tree<'t>)>,
    pub results: Vec<Tree<'t>>,
}

#[derive(Clone, Debug)]
pub(super) struct Tree<'t> {
    pub form: Form<'t>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Form<'t> {
    Word(&'t str),
    Number(&'t str),
    /// `name.flag[bits](arguments)`
    Call {
        name: &'t str,
        flags: Vec<&'t str>,
        bits: Option<Box<Tree<'t>>>,
        arguments: Vec<Tree<'t>>,
    },
    /// An operator with one or two operands.
    Operator(&'t str, Vec<Tree<'t>>),
    /// `name@tree`
    Named(&'t str, Box<Tree<'t>>),
    /// `tree:width`
    Sized(Box<Tree<'t>>, Box<Tree<'t>>),
    /// `tree.1`
    Result(Box<Tree<'t>>, usize),
}

/// From the loosest binding to the tightest.
pub(super) const OPERATORS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// The sign's place in [`OPERATORS`], if it has one.
fn binding(sign: &str) -> Option<usize> {
    // What most often follows a value.
    if matches!(sign, "," | ")" | "=>" | "") {
        return None;
    }
    OPERATORS.iter().position(|signs| signs.contains(&sign))
}

pub(super) fn parse(text: &str) -> Result<Vec<Item<'_>>, Diagnostic> {
    let mut groups: Vec<Vec<Token<'_>>> = Vec::new();
    for (kind, span) in Kind::lexer(text).spanned() {
        let kind = kind.map_err(|()| {
            Diagnostic::new(span.clone(), "this character has no meaning in a rule")
        })?;
        let starts_item =
            span.start == 0 || matches!(text.as_bytes()[span.start - 1], b'\n' | b'\r');
        let token = Token { kind, text: &text[span.clone()], span };
        match groups.last_mut() {
            Some(group) if group.len() == MAX_TOKENS => {
                return Err(Diagnostic::new(
                    token.span,
                    format!("a rule may have {MAX_TOKENS} words and signs at most"),
                ));
            }
            Some(group) if !starts_item => group.push(token),
            _ => groups.push(vec![token]),
        }
    }
    let mut items = Vec::new();
    for group in &groups {
        let span = group[0].span.start..group[group.len() - 1].span.end;
        for tokens in expand(group)? {
            items.push(Parser { tokens: &tokens, next: 0, depth: 0, span: span.clone() }.item()?);
        }
    }
    Ok(items)
}

/// One copy of the tokens for each alternative: the nth copy takes the nth of every `{a, b}`.
fn expand<'t>(tokens: &[Token<'t>]) -> Result<Vec<Vec<Token<'t>>>, Diagnostic> {
    let mut copies = vec![Vec::new()];
    let mut rest = tokens;
    while let Some(open) = rest.iter().position(|token| token.text == "{") {
        let fail = |message: &str| Diagnostic::new(rest[open].span.clone(), message);
        let length = rest[open..]
            .iter()
            .position(|token| token.text == "}")
            .ok_or_else(|| fail("`{` is never closed"))?;
        let mut depth = 0;
        let top_level_comma = |token: &Token<'_>| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth == 0 && token.text == ","
        };
        let choices: Vec<&[Token<'t>]> =
            rest[open + 1..open + length].split(top_level_comma).collect();
        if rest.len() == tokens.len() {
            copies.resize(choices.len(), Vec::new());
        } else if choices.len() != copies.len() {
            return Err(fail(&format!(
                "{} alternatives here, but {} before",
                choices.len(),
                copies.len()
            )));
        }
        for (copy, choice) in copies.iter_mut().zip(choices) {
            copy.extend(rest[..open].iter().chain(choice).cloned());
        }
        rest = &rest[open + length + 1..];
    }
    copies.iter_mut().for_each(|copy| copy.extend_from_slice(rest));
    Ok(copies)
}

struct Parser<'p, 't> {
    tokens: &'p [Token<'t>],
    next: usize,
    depth: usize,
    span: Span,
}

impl<'t> Parser<'_, 't> {
    #[inline]
    fn peek(&self, ahead: usize) -> &'t str {
        self.tokens.get(self.next + ahead).map_or("", |token| token.text)
    }

    fn here(&self) -> Span {
        self.tokens.get(self.next).map_or(self.span.end..self.span.end, |token| token.span.clone())
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = if self.peek(0).is_empty() {
            "the end of the rule".to_owned()
        } else {
            format!("`{}`", self.peek(0))
        };
        Diagnostic::new(self.here(), format!("expected {what}, found {found}"))
    }

    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn take(&mut self, kind: Kind) -> Option<&'t str> {
        let text = self.tokens.get(self.next).filter(|token| token.kind == kind)?.text;
        self.next += 1;
        Some(text)
    }

    fn word(&mut self) -> Result<&'t str, Diagnostic> {
        self.take(Kind::Word).ok_or_else(|| self.expected("a name"))
    }

    fn list<T>(
        &mut self,
        element: impl Fn(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut elements = vec![element(self)?];
        while self.eat(",") {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn item(&mut self) -> Result<Item<'t>, Diagnostic> {
        let item = if self.eat("[") {
            let mut words = Vec::new();
            while words.is_empty() || !self.eat("]") {
                let span = self.here();
                words.push((self.word()?, span));
            }
            Item::Section(words)
        } else if !matches!(self.peek(1), "-" | ":" | "[") && self.eat("define") {
            self.definition()?
        } else {
            Item::Rule(self.rule()?)
        };
        if self.next < self.tokens.len() {
            Err(self.expected("a new rule in the first column"))
        } else {
            Ok(item)
        }
    }

    fn definition(&mut self) -> Result<Item<'t>, Diagnostic> {
        let name = self.word()?;
        let mut parameters = Vec::new();
        if self.eat("(") {
            parameters = self.list(Self::word)?;
            if (1..parameters.len()).any(|at| parameters[..at].contains(&parameters[at])) {
                return Err(Diagnostic::new(self.here(), "two parameters have the same name"));
            }
            self.expect(")")?;
        }
        self.expect("=")?;
        Ok(Item::Definition(name, Definition { parameters, body: self.expression()? }))
    }

    fn rule(&mut self) -> Result<RuleText<'t>, Diagnostic> {
        let mut name = String::new();
        while let Some(piece) = self
            .take(Kind::Word)
            .or_else(|| self.take(Kind::Number))
            .or_else(|| self.eat("-").then_some("-"))
        {
            name.push_str(piece);
        }
        let per_use = self.eat("[");
        if per_use {
            self.expect("per_use")?;
            self.expect("]")?;
        }
        if name.is_empty() || !self.eat(":") {
            return Err(self.expected("a rule's name and `:`"));
        }
        let pattern = self.expression()?;
        let guards = if self.eat("if") { self.list(Self::expression)? } else { Vec::new() };
        self.expect("=>")?;
        let mut lets = Vec::new();
        while self.eat("let") {
            let name = self.word()?;
            self.expect("=")?;
            lets.push((name, self.expression()?));
            self.expect(";")?;
        }
        Ok(RuleText {
            name,
            per_use,
            span: self.span.clone(),
            pattern,
            guards,
            lets,
            results: self.list(Self::expression)?,
        })
    }

    fn tree(&self, start: usize, form: Form<'t>) -> Tree<'t> {
        Tree { form, span: start..self.tokens[self.next - 1].span.end.max(start) }
    }

    fn expression(&mut self) -> Result<Tree<'t>, Diagnostic> {
        self.operators(0)
    }

    fn operators(&mut self, loosest: usize) -> Result<Tree<'t>, Diagnostic> {
        let outer = self.depth;
        let mut left = self.prefixed()?;
        while let Some(level) = binding(self.peek(0)).filter(|&level| level >= loosest) {
            let sign = self.peek(0);
            self.next += 1;
            let right = self.operators(level + 1)?;
            left = self.tree(left.span.start, Form::Operator(sign, vec![left, right]));
            self.deepen()?;
        }
        self.depth = outer;
        Ok(left)
    }

    fn deepen(&mut self) -> Result<(), Diagnostic> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(too_deep(self.here())) } else { Ok(()) }
    }

    fn prefixed(&mut self) -> Result<Tree<'t>, Diagnostic> {
        self.deepen()?;
        let (start, first) = (self.here().start, self.peek(0));
        let form = if self.eat("-") || self.eat("~") || self.eat("!") {
            Form::Operator(first, vec![self.prefixed()?])
        } else if self.peek(1) == "@" {
            let name = self.word()?;
            self.next += 1;
            Form::Named(name, Box::new(self.prefixed()?))
        } else {
            return self.suffixed();
        };
        Ok(self.tree(start, form))
    }

    fn suffixed(&mut self) -> Result<Tree<'t>, Diagnostic> {
        let start = self.here().start;
        let mut tree = self.primary(true)?;
        if self.eat(".") {
            let index = self.take(Kind::Number).and_then(|digits| digits.parse().ok());
            let index = index.ok_or_else(|| self.expected("the number of a result"))?;
            tree = self.tree(start, Form::Result(Box::new(tree), index));
        }
        if self.eat(":") {
            let width = self.primary(false)?;
            tree = self.tree(start, Form::Sized(Box::new(tree), Box::new(width)));
        }
        Ok(tree)
    }

    fn primary(&mut self, may_call: bool) -> Result<Tree<'t>, Diagnostic> {
        let start = self.here().start;
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if let Some(digits) = self.take(Kind::Number) {
            return Ok(self.tree(start, Form::Number(digits)));
        }
        let name = self.take(Kind::Word).ok_or_else(|| self.expected("a value"))?;
        let mut flags = Vec::new();
        while self.peek(1).starts_with(char::is_alphabetic) && self.eat(".") {
            flags.push(self.word()?);
        }
        if !may_call || flags.is_empty() && !matches!(self.peek(0), "(" | "[") {
            return Ok(self.tree(start, Form::Word(name)));
        }
        let mut bits = None;
        if self.eat("[") {
            bits = Some(Box::new(self.expression()?));
            self.expect("]")?;
        }
        self.expect("(")?;
        let arguments = if self.peek(0) == ")" { Vec::new() } else { self.list(Self::expression)? };
        self.expect(")")?;
        Ok(self.tree(start, Form::Call { name, flags, bits, arguments }))
    }
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("a rule may nest {MAX_DEPTH} deep at most"))
}
