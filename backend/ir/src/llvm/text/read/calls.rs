//! Calls. A direct call takes on what its callee's first line promises.

use super::attributes::{OTHER_CONVENTION, Traits};
use super::body::BodyReader;
use super::constrained::STRICT;
use super::intrinsics::{self, Intrinsic};
use super::{Read, Stop, note, unsupported};
use crate::llvm::text::lexer::Kind;
use crate::llvm::{
    Attributes, Constant, Extension, FuncId, Function, Global, Inst, InstKind, Marker, Markers,
    Meaning, Param, Signature, Syntax, Type, Value,
};
use crate::{Bits, Flags};
use std::sync::{Arc, LazyLock};

/// A call as it is written.
pub(super) struct Call {
    /// The position of the callee.
    pub at: usize,
    /// Its fast-math flags.
    pub flags: Flags,
    pub result: Param,
    pub params: Vec<Param>,
    pub arguments: Vec<Value>,
    /// The strings that a constrained intrinsic is given as metadata.
    pub settings: Vec<String>,
}

const TRAP_FUNCTION: &str = "trap-func-name";

/// Noted for a promise that the instructions of an intrinsic or of empty assembly do not keep.
pub(super) const INLINE_PROMISE: &str = "attributes on a call of an intrinsic";

/// Looking through more signatures of one callee would take longer than it saves.
const MOST_SHARED: usize = 8;

fn shared(known: &mut Vec<Arc<Signature>>, signature: Signature) -> Arc<Signature> {
    if let Some(same) = known.iter().find(|it| ***it == signature) {
        return Arc::clone(same);
    }
    let signature = Arc::new(signature);
    if known.len() < MOST_SHARED {
        known.push(Arc::clone(&signature));
    }
    signature
}

impl BodyReader<'_, '_> {
    /// `tail` is the word before `call`, if there is one.
    pub fn call(&mut self, tail: Option<&str>) -> Read<Option<Inst>> {
        let flags = self.reader.fast_math();
        let convention = self.reader.calling_convention()?;
        let attributes = self.reader.attributes()?;
        self.reader.address_space()?;
        let type_at = self.reader.tokens.position();
        let result = Param { attributes, ty: self.reader.result_type()? };
        self.admit(&result.ty, type_at)?;
        let has_types = self.reader.tokens.kind() == Kind::OpenParen;
        let types = has_types.then(|| self.reader.parameter_types()).transpose()?;
        let at = self.reader.tokens.position();
        let (params, arguments, settings) = Default::default();
        let mut call = Call { at, flags, result, params, arguments, settings };

        let (promises, intrinsic) =
            (self.reader.unmodelled.len(), intrinsics::named(&self.reader.tokens)?);
        let is_inline = intrinsic.is_some() || self.reader.tokens.text() == "asm";
        // With a list of types it is variadic, and hands on arguments that it does not name.
        if tail == Some("musttail") && (is_inline || has_types) {
            return unsupported("musttail on a variadic call, an intrinsic or assembly");
        }
        if let Some(intrinsic) = intrinsic {
            self.reader.tokens.advance();
            let is_constrained = matches!(intrinsic, Intrinsic::Constrained(_));
            self.call_arguments(&mut call, intrinsic.arguments_read(), is_constrained)?;
            let mut traits = self.call_suffix(&mut call, intrinsic == Intrinsic::Assume)?;
            traits.markers.retain(|it| !is_constrained || *it.name != *STRICT);
            self.settle_inline(&call, &traits, convention, promises)?;
            if tail == Some("notail") {
                self.reader.note_unmodelled(Function::NO_TAIL);
            }
            if tail == Some("tail") && intrinsic.may_access_memory() {
                self.has_doubtful_tail |= call.arguments.iter().any(|it| self.may_be_in_frame(it));
            }
            if let (Intrinsic::Trap, Some(name)) = (intrinsic, traits.markers.get(TRAP_FUNCTION)) {
                self.call_trap_function(name, &call)?;
            }
            return self.intrinsic(intrinsic, call);
        }
        self.reader.drop_fast_math(flags);
        if self.reader.tokens.eat_word("asm") {
            let constraints = self.constraints()?;
            self.call_arguments(&mut call, usize::MAX, false)?;
            let traits = self.call_suffix(&mut call, false)?;
            self.settle_inline(&call, &traits, convention, promises)?;
            self.has_doubtful_tail |= tail == Some("tail");
            return self.barriers(&constraints, &call).map(Some);
        }
        let callee = self.value(&Type::Ptr)?;
        self.call_arguments(&mut call, usize::MAX, false)?;
        let Traits { returns_twice, mut markers, align } = self.call_suffix(&mut call, false)?;
        if align.is_some() {
            return unsupported("the attribute align on a call");
        }
        // `musttail` makes the promise of `tail`, and a request besides.
        static ONLY_TAIL: LazyLock<Markers> =
            LazyLock::new(|| Markers::from_iter([Marker::new(Syntax::Tail, "tail", "")]));
        if matches!(tail, Some("tail" | "musttail")) {
            markers.merge(&ONLY_TAIL);
        }
        let request =
            tail.filter(|&word| word != "tail").map(|it| Marker::new(Syntax::Tail, it, ""));
        request.into_iter().chain(convention).for_each(|marker| markers.insert(marker));
        self.has_tail_call |= markers.has("tail");

        let fixed = self.fixed_count(&call, types)?;
        let mut signature =
            Signature { result: call.result, params: call.params, fixed, returns_twice, markers };
        let signature = match callee {
            Value::Constant(Constant::Global(Global::Function(id))) => {
                self.adopt(&mut signature, id)?;
                shared(&mut self.reader.headers[id].calls, signature)
            }
            _ => Arc::new(signature),
        };
        let ty = signature.result.ty.clone();
        let operands = std::iter::once(callee).chain(call.arguments);
        Ok(Some(Inst::new(InstKind::Call(signature), ty, operands)))
    }

    /// Accounts for the markers of a call that becomes instructions. `promises` is how many the
    /// function had before it. Requests are about how a call is made, and here none is.
    fn settle_inline(
        &mut self,
        call: &Call,
        traits: &Traits,
        convention: Option<Marker>,
        promises: usize,
    ) -> Read<()> {
        let of_values = call.params.iter().chain([&call.result]).map(|it| &it.attributes.markers);
        let mut all = of_values.chain([&traits.markers]);
        if let Some(marker) = all.clone().find_map(|it| it.gap()) {
            return unsupported(marker.description());
        }
        let always_holds = |name: &str| matches!(name, "nounwind" | "nofree" | "nocallback");
        if all.any(|it| it.meaning(Meaning::Promise).any(|it| !always_holds(&it.name))) {
            self.reader.note_unmodelled(INLINE_PROMISE);
        }
        if convention.is_some() {
            self.reader.note_unmodelled(OTHER_CONVENTION);
        }
        let added = self.reader.unmodelled.split_off(promises);
        self.reader.unmodelled.extend(added.into_iter().filter(|name| !always_holds(name)));
        Ok(())
    }

    /// Whether it is a pointer that is not plainly into an argument or a constant.
    fn may_be_in_frame(&self, value: &Value) -> bool {
        const MOST_OFFSETS: usize = 16;
        let bases = std::iter::successors(Some(value), |value| match value {
            Value::Inst(id) if matches!(self.body.insts[*id].kind, InstKind::GetElementPtr(_)) => {
                self.body.insts[*id].operands.first()
            }
            _ => None,
        });
        *self.type_of(value).lane() == Type::Ptr
            && bases.take(MOST_OFFSETS).all(|it| matches!(it, Value::Inst(_)))
    }

    /// The call that takes the place of a trap. It must not return. If it does, our code traps, and
    /// llc's goes on.
    fn call_trap_function(&mut self, name: &str, call: &Call) -> Read<()> {
        self.reader.change_shared()?;
        if !name.is_empty() {
            self.call_routine(name, &Type::Void, &call.arguments, None);
            let never = Value::Constant(Constant::Int(Bits::zero(1)));
            self.emit(Inst::new(InstKind::Assume, Type::Void, [never]));
        }
        Ok(())
    }

    /// Reads up to `limit` arguments. The others are never used, so only their promises count.
    fn call_arguments(&mut self, call: &mut Call, limit: usize, has_settings: bool) -> Read<()> {
        self.reader.tokens.expect(Kind::OpenParen)?;
        let mut count = 0;
        while self.reader.tokens.next_item(count == 0, Kind::CloseParen)? {
            count += 1;
            if count > limit {
                self.unused_argument()?;
                continue;
            }
            let tokens = &mut self.reader.tokens;
            if has_settings && tokens.eat_word("metadata") {
                tokens.expect(Kind::Bang)?;
                let at = tokens.expect(Kind::String)?;
                call.settings.push(tokens.text_at(at).trim_matches('"').into());
                continue;
            }
            let param = Param {
                ty: self.value_type()?,
                attributes: self.reader.parameter_attributes(false)?,
            };
            call.arguments.push(self.value(&param.ty)?);
            call.params.push(param);
        }
        Ok(())
    }

    fn unused_argument(&mut self) -> Read<()> {
        if !self.reader.tokens.eat_word("metadata") {
            self.reader.ty()?;
            let Attributes { noundef, dereferenceable, markers, .. } = self.reader.attributes()?;
            if let Some(marker) = markers.gap() {
                return unsupported(marker.description());
            }
            // Any other promise would only make it poison.
            if noundef || dereferenceable > 0 || markers.meaning(Meaning::Promise).count() > 0 {
                self.reader.note_unmodelled(INLINE_PROMISE);
            }
        }
        while !matches!(self.reader.tokens.kind(), Kind::Comma | Kind::CloseParen | Kind::End) {
            self.reader.tokens.skip()?;
        }
        Ok(())
    }

    fn call_suffix(&mut self, call: &mut Call, may_have_bundles: bool) -> Read<Traits> {
        let traits = self.reader.function_attributes()?;
        if self.reader.tokens.kind() == Kind::OpenBracket {
            if !may_have_bundles {
                return unsupported("operand bundles");
            }
            self.reader.note_unmodelled("operand bundles");
            self.reader.tokens.skip()?;
        }
        if let Some(promises) = self.attachments()? {
            self.merge(&mut call.result.attributes, &promises);
        }
        Ok(traits)
    }

    /// Checks the arguments against the function type, if one is written.
    fn fixed_count(&self, call: &Call, types: Option<(Vec<Type>, bool)>) -> Read<Option<usize>> {
        let Some((types, is_variadic)) = types else { return Ok(None) };
        let compared = if is_variadic { types.len() } else { usize::MAX };
        if !call.params.iter().map(|param| &param.ty).take(compared).eq(&types) {
            let message = "the arguments do not match the function type before the callee";
            return Err(self.reader.tokens.error_at(call.at, message).into());
        }
        Ok(is_variadic.then_some(types.len()))
    }

    fn adopt(&mut self, signature: &mut Signature, callee: FuncId) -> Read<()> {
        if let Some(feature) = &self.reader.headers[callee].unsupported {
            return Err(Stop::Unsupported(feature.clone()));
        }
        self.adopt_promises(signature, callee);
        Ok(())
    }

    /// A call of another type than its callee's is valid, and takes on nothing of its parameters.
    pub fn adopt_promises(&mut self, signature: &mut Signature, callee: FuncId) {
        let reader = &mut *self.reader;
        reader.headers[callee]
            .unmodelled
            .iter()
            .for_each(|promise| note(&mut reader.unmodelled, promise));
        let own = &self.reader.module.functions[callee].signature;
        signature.returns_twice |= own.returns_twice;
        if own.markers.convention() != signature.markers.convention() {
            note(&mut self.reader.unmodelled, OTHER_CONVENTION);
        }
        let agrees = own.fixed == signature.fixed
            && own.result.ty == signature.result.ty
            && own.params.len() == signature.fixed.unwrap_or(signature.params.len())
            && own.params.iter().zip(&signature.params).all(|(a, b)| a.ty == b.ty);
        if agrees {
            let params = signature.params.iter_mut().zip(&own.params);
            let pairs = params.chain([(&mut signature.result, &own.result)]);
            let lost = pairs.map(|(to, from)| merge(&mut to.attributes, &from.attributes));
            if lost.filter(|&lost| lost).count() > 0 {
                self.reader.note_unmodelled("range");
            }
        }
    }

    fn merge(&mut self, to: &mut Attributes, from: &Attributes) {
        if merge(to, from) {
            self.reader.note_unmodelled("range");
        }
    }
}

/// Adds the promises of `from`, and says whether a second set of ranges had to be left out.
fn merge(to: &mut Attributes, from: &Attributes) -> bool {
    if to.extension == Extension::None {
        to.extension = from.extension;
    }
    to.noundef |= from.noundef;
    to.nonnull |= from.nonnull;
    to.noalias |= from.noalias;
    to.inreg |= from.inreg;
    to.align = to.align.max(from.align);
    to.dereferenceable = to.dereferenceable.max(from.dereferenceable);
    if to.sret.is_none() {
        to.sret.clone_from(&from.sret);
    }
    if to.byval.is_none() {
        to.byval.clone_from(&from.byval);
    }
    to.stack_align = to.stack_align.or(from.stack_align);
    if to.ranges.is_empty() {
        to.ranges.clone_from(&from.ranges);
    }
    !from.ranges.is_empty() && to.ranges != from.ranges
}
