//! Attributes and calling conventions. Each known attribute is kept, skipped as harmless, noted as
//! a promise that we do not model, or refused as a feature that we lack.

use super::{Read, Reader, Stop, note, separate, unsupported};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{Attributes, Extension};

/// What we keep of the attributes of a function or a call.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub align: Option<u64>,
    pub returns_twice: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Convention {
    #[default]
    C,
    Fast,
    Cold,
}

/// Noted where caller and callee may disagree, which is undefined behaviour.
pub(super) const OTHER_CONVENTION: &str = "another calling convention";

enum Class {
    Harmless,
    Promise,
    Lacking,
}

#[rustfmt::skip]
fn class(word: &str) -> Option<Class> {
    Some(match word {
        "allocalign" | "allocptr" | "alwaysinline" | "builtin" | "cold" | "convergent"
        | "coro_elide_safe" | "coro_only_destroy_when_complete"
        | "disable_sanitizer_instrumentation" | "fn_ret_thunk_extern" | "hot" | "hybrid_patchable"
        | "immarg" | "inlinehint" | "jumptable" | "minsize" | "nobuiltin" | "nocf_check"
        | "nodivergencesource" | "noduplicate" | "noext" | "noimplicitfloat"
        | "noinline" | "nomerge" | "nonlazybind" | "nooutline" | "noprofile" | "noredzone"
        | "nosanitize_bounds" | "nosanitize_coverage" | "nosync" | "nounwind" | "optdebug"
        | "optforfuzzing" | "optnone" | "optsize" | "safestack" | "sanitize_address"
        | "sanitize_alloc_token" | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag"
        | "sanitize_numerical_stability" | "sanitize_realtime" | "sanitize_realtime_blocking"
        | "sanitize_thread" | "sanitize_type" | "shadowcallstack" | "skipprofile"
        | "speculative_load_hardening" | "ssp" | "sspreq" | "sspstrong" | "strictfp" | "uwtable"
        | "vscale_range" | "elementtype" => Class::Harmless,

        "allockind" | "allocsize" | "argmemonly" | "captures" | "dead_on_return" | "dead_on_unwind"
        | "dereferenceable_or_null" | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly"
        | "initializes" | "memory" | "mustprogress" | "nocallback" | "nocapture"
        | "nocreateundeforpoison" | "nofpclass" | "nofree" | "norecurse" | "noreturn" | "null_pointer_is_valid"
        | "readnone" | "readonly" | "returned" | "speculatable" | "willreturn" | "writable"
        | "writeonly" => Class::Promise,

        "byref" | "inalloca" | "naked" | "nest" | "preallocated"
        | "presplitcoroutine" | "swiftasync" | "swifterror"
        | "swiftself" => Class::Lacking,
        _ => return None,
    })
}

/// Attributes in quotes that change how a function is entered or left.
const LACKING_STRINGS: [&str; 3] = ["\"interrupt\"", "\"mips16\"", "\"micromips\""];

impl Reader<'_> {
    /// The attributes of a parameter, a result, a function or a call.
    pub(super) fn attributes(&mut self) -> Read<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            // A word before a colon is the label of the next block.
            let found = match self.tokens.kind() {
                Kind::Word | Kind::String if self.tokens.peek(1) == Kind::Colon => false,
                Kind::Word => self.kept_attribute(&mut attributes)? || self.other_attribute()?,
                Kind::String => self.string_attribute()?,
                _ => false,
            };
            if !found {
                return Ok(attributes);
            }
        }
    }

    /// Those of a function or a call, which may name groups.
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
        }
    }

    fn add_traits(&mut self, traits: &mut Traits) -> Read<()> {
        while matches!(self.tokens.kind(), Kind::Word | Kind::String) {
            let attributes = self.attributes()?;
            if attributes.stack_align.is_some() {
                return unsupported("the attribute alignstack on a function");
            }
            traits.align = attributes.align.or(traits.align);
            if self.tokens.peek(1) == Kind::Colon || !self.tokens.eat_word("returns_twice") {
                break;
            }
            traits.returns_twice = true;
        }
        Ok(())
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

    fn other_attribute(&mut self) -> Read<bool> {
        let word = self.tokens.text();
        match class(word) {
            None => return Ok(false),
            Some(Class::Lacking) => return unsupported(format!("the attribute {word}")),
            Some(Class::Promise) => self.note_unmodelled(word),
            Some(Class::Harmless) => {}
        }
        self.tokens.advance();
        self.tokens.skip_arguments()?;
        Ok(true)
    }

    fn string_attribute(&mut self) -> Read<bool> {
        let key = self.tokens.text();
        if LACKING_STRINGS.contains(&key) {
            return unsupported(format!("the attribute {key}"));
        }
        self.tokens.advance();
        if self.tokens.eat(Kind::Equals) {
            self.tokens.expect(Kind::String)?;
        }
        Ok(true)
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
        Ok(*traits)
    }

    /// What follows `attributes #0`.
    pub(super) fn group_definition(&mut self) -> Read<Traits> {
        self.tokens.expect(Kind::Equals)?;
        self.tokens.expect(Kind::OpenBrace)?;
        let mut traits = Traits::default();
        self.add_traits(&mut traits)?;
        if !self.tokens.eat(Kind::CloseBrace) {
            return Err(self.tokens.expected("an attribute or `}`").into());
        }
        Ok(traits)
    }

    /// `fastcc` and `coldcc` are the C convention, in caller and callee alike.
    pub(super) fn calling_convention(&mut self) -> Read<Convention> {
        let word = self.tokens.text();
        let known =
            [("ccc", Convention::C), ("fastcc", Convention::Fast), ("coldcc", Convention::Cold)];
        if let Some(&(_, convention)) = known.iter().find(|it| it.0 == word) {
            self.tokens.advance();
            return Ok(convention);
        }
        if self.tokens.kind() == Kind::Word && is_convention(word) {
            return unsupported(format!("the calling convention {word}"));
        }
        Ok(Convention::C)
    }
}

fn is_convention(word: &str) -> bool {
    let families = ["cc", "aarch64_", "amdgpu_", "ptx_", "riscv_", "spir_"];
    word.ends_with("cc") || families.iter().any(|family| word.starts_with(family))
}
