//! Attributes and calling conventions. Each attribute has a field, is kept as a [`Marker`], or is
//! refused as a feature that we lack.

use super::{Read, Reader, Stop, note, separate, unsupported};
use crate::llvm::text::keywords::meaning;
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Attributes, Extension, Marker, Markers, Meaning, Syntax};

/// The attributes of a function, a call or a variable.
#[derive(Clone, Default)]
pub(super) struct Traits {
    pub align: Option<u64>,
    pub returns_twice: bool,
    pub markers: Markers,
}

/// Noted where caller and callee disagree, which is undefined behaviour.
pub(super) const OTHER_CONVENTION: &str = "another calling convention";

/// Attributes that change how a function is entered or left.
#[rustfmt::skip]
const LACKING: [&str; 12] = [
    "byref", "inalloca", "naked", "nest", "preallocated", "presplitcoroutine", "swiftasync",
    "swifterror", "swiftself", "\"interrupt\"", "\"mips16\"", "\"micromips\"",
];

/// The attributes that are kept as markers and may have something in parentheses.
#[rustfmt::skip]
const WITH_ARGUMENTS: [&str; 11] = [
    "allockind", "allocsize", "captures", "dead_on_return", "dereferenceable_or_null",
    "elementtype", "initializes", "memory", "nofpclass", "uwtable", "vscale_range",
];

/// Each mode of `denormal_fpenv`, with its older name.
const DENORMAL_MODES: [(&str, &str); 4] = [
    ("ieee", "ieee"),
    ("preservesign", "preserve-sign"),
    ("positivezero", "positive-zero"),
    ("dynamic", "dynamic"),
];

impl Reader<'_> {
    /// The attributes of a parameter or a result.
    pub(super) fn attributes(&mut self) -> Read<Attributes> {
        let mut attributes = Attributes::default();
        if !matches!(self.tokens.kind(), Kind::Word | Kind::String) {
            return Ok(attributes);
        }
        let markers = self.attribute_list(&mut attributes)?;
        if !markers.is_empty() {
            let kept = markers.into_iter().filter(|it| it.meaning() != Meaning::Hint);
            attributes.markers = kept.collect();
        }
        Ok(attributes)
    }

    /// Those after a parameter's type. In a call, a word that we do not know may also start a constant.
    pub(super) fn parameter_attributes(&mut self, is_declared: bool) -> Read<Attributes> {
        let attributes = self.attributes()?;
        let tokens = &self.tokens;
        let after = |&at: &usize| match tokens.kind_at(at) {
            Kind::Word | Kind::Number | Kind::OpenParen => tokens.after_group(at),
            _ => None,
        };
        let end = || std::iter::successors(Some(tokens.position()), after).last();
        match tokens.kind() == Kind::Word
            && (is_declared || end().is_some_and(|at| tokens.kind_at(at) == Kind::Local))
        {
            true => self.unknown_attribute(),
            false => Ok(attributes),
        }
    }

    /// For a word where only an attribute can be, which may be one of a later LLVM.
    fn unknown_attribute<T>(&self) -> Read<T> {
        let word = self.tokens.text();
        unsupported(format!("the attribute {}", &word[..word.floor_char_boundary(60)]))
    }

    /// Gives those that have no field in `attributes`.
    fn attribute_list(&mut self, attributes: &mut Attributes) -> Read<Vec<Marker>> {
        let mut markers = Vec::new();
        // A word before a colon is the label of the next block.
        while matches!(self.tokens.kind(), Kind::Word | Kind::String)
            && self.tokens.peek(1) != Kind::Colon
        {
            if self.tokens.eat_word("denormal_fpenv") {
                markers.extend(self.denormal_modes()?);
            } else if !self.kept_attribute(attributes)? {
                let Some(marker) = self.marker()? else { break };
                markers.push(marker);
            }
        }
        Ok(markers)
    }

    /// Those of a function, a call or a variable, which may name groups.
    pub(super) fn function_attributes(&mut self) -> Read<Traits> {
        let mut traits = Traits::default();
        loop {
            self.add_traits(&mut traits)?;
            if self.tokens.kind() != Kind::Hash {
                return Ok(traits);
            }
            let group = self.group_reference()?;
            traits.align = group.align.or(traits.align);
            traits.returns_twice |= group.returns_twice;
            traits.markers.merge(&group.markers);
        }
    }

    fn add_traits(&mut self, traits: &mut Traits) -> Read<()> {
        while matches!(self.tokens.kind(), Kind::Word | Kind::String) {
            let (at, mut attributes) = (self.tokens.position(), Attributes::default());
            let markers = self.attribute_list(&mut attributes)?;
            if attributes.stack_align.is_some() {
                return unsupported("the attribute alignstack on a function");
            }
            traits.align = attributes.align.take().or(traits.align);
            if attributes != Attributes::default() {
                let message = "one of these attributes belongs on a parameter or a result";
                return Err(self.tokens.error_at(at, message).into());
            }
            traits.markers.merge(&markers.into_iter().collect());
            if self.tokens.peek(1) == Kind::Colon || !self.tokens.eat_word("returns_twice") {
                break;
            }
            traits.returns_twice = true;
        }
        Ok(())
    }

    /// What follows `denormal_fpenv`, as the two attributes that said the same before LLVM 23.
    fn denormal_modes(&mut self) -> Read<Vec<Marker>> {
        self.tokens.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |this| {
            let is_single = this.tokens.eat_word("float");
            if is_single {
                this.tokens.expect(Kind::Colon)?;
            }
            let output = this.denormal_mode()?;
            let input = if this.tokens.eat(Kind::Bar) { this.denormal_mode()? } else { output };
            let name = if is_single { "denormal-fp-math-f32" } else { "denormal-fp-math" };
            Ok(Marker::new(Syntax::Quoted, name, &format!("{output},{input}")))
        })
    }

    fn denormal_mode(&mut self) -> Read<&'static str> {
        let mode = self.tokens.eat_with(|word| meaning(&DENORMAL_MODES, word));
        Ok(mode.ok_or_else(|| self.tokens.expected("a mode such as `ieee` or `preservesign`"))?)
    }

    /// `(8)`, `8`, or in a group `=8`.
    fn alignment_argument(&mut self) -> Read<Option<u64>> {
        if self.tokens.kind() == Kind::OpenParen {
            return self.parenthesized(|this| Ok(Some(this.tokens.alignment()?)));
        }
        self.tokens.eat(Kind::Equals);
        Ok(Some(self.tokens.alignment()?))
    }

    fn kept_attribute(&mut self, attributes: &mut Attributes) -> Read<bool> {
        let at = self.tokens.advance();
        match self.tokens.text_at(at) {
            "noundef" => attributes.noundef = true,
            "nonnull" => attributes.nonnull = true,
            "noalias" => attributes.noalias = true,
            "inreg" => attributes.inreg = true,
            "zeroext" | "signext" if attributes.extension != Extension::None => {
                return Err(self.tokens.complain(at, "follows another extension").into());
            }
            "zeroext" => attributes.extension = Extension::Zero,
            "signext" => attributes.extension = Extension::Sign,
            "align" => attributes.align = self.alignment_argument()?,
            "alignstack" => attributes.stack_align = self.alignment_argument()?,
            "byval" => attributes.byval = Some(self.parenthesized(Self::ty)?),
            "dereferenceable" => {
                attributes.dereferenceable =
                    self.parenthesized(|this| Ok(this.tokens.number("a count of bytes")?))?;
            }
            "sret" => attributes.sret = Some(self.parenthesized(Self::ty)?),
            "range" => self.parenthesized(|this| this.range(attributes))?,
            _ => {
                self.tokens.seek(at);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn range(&mut self, attributes: &mut Attributes) -> Read<()> {
        let at = self.tokens.position();
        let width = self.ty()?.int_width();
        let width = width.ok_or_else(|| self.tokens.complain(at, "is not an integer type"))?;
        let low = self.tokens.bits(width)?;
        self.tokens.expect(Kind::Comma)?;
        let high = self.tokens.bits(width)?;
        if low.is_zero() && high.is_zero() {
            self.note_unmodelled("range");
        } else {
            attributes.ranges = vec![(low, high)];
        }
        Ok(())
    }

    /// Gives `None` at a word that is no attribute.
    fn marker(&mut self) -> Read<Option<Marker>> {
        let word = self.tokens.text();
        let marker = if self.tokens.kind() == Kind::String {
            let name = self.string()?;
            let value = if self.tokens.eat(Kind::Equals) { self.string()? } else { String::new() };
            Marker::new(Syntax::Quoted, &name, &value)
        } else if Meaning::of_keyword(word) != Meaning::Unknown || LACKING.contains(&word) {
            self.tokens.advance();
            let has_arguments = WITH_ARGUMENTS.contains(&word);
            let value = if has_arguments { self.arguments()? } else { String::new() };
            Marker::new(Syntax::Keyword, word, &value)
        } else {
            return Ok(None);
        };
        if LACKING.contains(&word) {
            return unsupported(format!("the attribute {word}"));
        }
        if marker.meaning() == Meaning::Promise {
            self.note_unmodelled(word);
        }
        Ok(Some(marker))
    }

    /// As in LLVM, a group that is not defined is empty.
    fn group_reference(&mut self) -> Read<Traits> {
        let name = self.tokens.text();
        self.tokens.advance();
        let Some(&definition) = self.outline.groups.get(name) else { return Ok(Traits::default()) };
        if !self.groups.contains_key(name) {
            let outer = std::mem::take(&mut self.unmodelled);
            let result = separate(self.elsewhere(definition, Self::group_definition))?;
            let promises = std::mem::replace(&mut self.unmodelled, outer);
            self.groups.insert(name, result.map(|traits| (traits, promises)));
        }
        let (traits, promises) =
            self.groups[name].as_ref().map_err(|f| Stop::Unsupported(f.clone()))?;
        promises.iter().for_each(|promise| note(&mut self.unmodelled, promise));
        Ok(traits.clone())
    }

    /// What follows `attributes #0`.
    pub(super) fn group_definition(&mut self) -> Read<Traits> {
        self.tokens.expect(Kind::Equals)?;
        self.tokens.expect(Kind::OpenBrace)?;
        let mut traits = Traits::default();
        self.add_traits(&mut traits)?;
        if self.tokens.kind() == Kind::Word
            && !self.outline.starts.contains(&self.tokens.position())
        {
            return self.unknown_attribute();
        }
        if !self.tokens.eat(Kind::CloseBrace) {
            return Err(self.tokens.expected("an attribute or `}`").into());
        }
        Ok(traits)
    }

    /// Gives `None` for the convention of C.
    pub(super) fn calling_convention(&mut self) -> Read<Option<Marker>> {
        let word = self.tokens.text();
        if CONVENTIONS.contains(&word) {
            self.tokens.advance();
            return Ok((word != "ccc").then(|| Marker::new(Syntax::Convention, word, "")));
        }
        if self.tokens.kind() == Kind::Word && is_convention(word) {
            return unsupported(format!("the calling convention {word}"));
        }
        Ok(None)
    }
}

/// Those that clang and rustc emit for our targets, but for that of the scalable vectors.
#[rustfmt::skip]
const CONVENTIONS: [&str; 11] = [
    "ccc", "fastcc", "coldcc", "tailcc", "preserve_mostcc", "preserve_allcc", "preserve_nonecc",
    "aarch64_vector_pcs", "swiftcc", "swifttailcc", "win64cc",
];

fn is_convention(word: &str) -> bool {
    let families = ["cc", "aarch64_", "amdgpu_", "ptx_", "riscv_", "spir_"];
    word.ends_with("cc") || families.iter().any(|family| word.starts_with(family))
}
