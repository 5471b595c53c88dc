//! One query's Z3 context, behind safe calls.
//!
//! Z3's search follows the numbering of its terms, so each query gets a context with no past. Its
//! terms last as long as it does; its other objects are counted, and released with it.

#![allow(unsafe_code, reason = "these are the calls into Z3")]

use super::library::{Api, Handle};
use super::z3::Sort;
use lockstep_ir::Bits;
use std::ffi::{CStr, CString, c_char, c_uint};
use std::ptr::null_mut;

/// The error is why Z3 stopped, in its words.
type Outcome<T> = Result<T, String>;
type Counter = unsafe extern "C" fn(Handle, Handle);

pub(super) struct Context {
    api: &'static Api,
    context: Handle,
    /// Each with the function that releases it.
    held: Vec<(Handle, Counter)>,
    solver: Handle,
    model: Handle,
}

/// Calls Z3 on the context. An error that Z3 reports comes back, so no null handle is passed on.
macro_rules! call {
    ($self:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: the context is live and used by this thread alone. Every handle is its own and is
        // held until it is dropped, and text ends in a zero and outlives the call.
        let (result, error) = unsafe {
            (($self.api.$function)($self.context, $($argument),*), ($self.api.get_error_code)($self.context))
        };
        if error == 0 { Ok(result) } else { Err($self.message(error)) }
    }};
}

impl Context {
    /// With a solver that runs `tactics` in turn, does at most `limit` units of work, and has the
    /// options named in `off` turned off.
    pub fn new(api: &'static Api, tactics: &[&str], limit: u32, off: &[&str]) -> Outcome<Context> {
        // SAFETY: a null configuration is the default one.
        let context = present(unsafe { (api.mk_context)(null_mut()) }, "memory for a context")?;
        let mut this =
            Context { api, context, held: Vec::new(), solver: null_mut(), model: null_mut() };
        // With a handler, an error would end the process.
        call!(this.set_error_handler(null_mut()))?;

        let mut chain = None;
        for name in tactics {
            let name = c_text(name);
            let next = this.hold(
                call!(this.mk_tactic(name.as_ptr()))?,
                api.tactic_inc_ref,
                api.tactic_dec_ref,
            );
            let both = chain.map_or(Ok(next), |first| call!(this.tactic_and_then(first, next)))?;
            chain = Some(this.hold(both, api.tactic_inc_ref, api.tactic_dec_ref));
        }
        let chain = chain.expect("a theory has a tactic");
        let solver = call!(this.mk_solver_from_tactic(chain))?;
        this.solver = this.hold(solver, api.solver_inc_ref, api.solver_dec_ref);

        let params = this.hold(call!(this.mk_params())?, api.params_inc_ref, api.params_dec_ref);
        let name = this.symbol("rlimit")?;
        call!(this.params_set_uint(params, name, limit))?;
        for name in off {
            let name = this.symbol(name)?;
            call!(this.params_set_bool(params, name, false))?;
        }
        call!(this.solver_set_params(solver, params))?;
        Ok(this)
    }

    fn hold(&mut self, object: Handle, retain: Counter, release: Counter) -> Handle {
        // SAFETY: the object was just made in this context, and `retain` is the one for its kind.
        unsafe { retain(self.context, object) };
        self.held.push((object, release));
        object
    }

    fn symbol(&self, name: &str) -> Outcome<Handle> {
        let name = c_text(name);
        call!(self.mk_string_symbol(name.as_ptr()))
    }

    fn message(&self, code: c_uint) -> String {
        // SAFETY: the context is live, and the code is one that it gave.
        copied(unsafe { (self.api.get_error_msg)(self.context, code) })
    }

    /// Whether the assertions of `script` can all hold.
    pub fn is_satisfiable(&mut self, script: &str) -> Outcome<bool> {
        let script = c_text(script);
        call!(self.solver_from_string(self.solver, script.as_ptr()))?;
        let Some(answer) = truth(call!(self.solver_check(self.solver))?)? else {
            return Err(copied(call!(self.solver_get_reason_unknown(self.solver))?));
        };
        if answer {
            let model = present(call!(self.solver_get_model(self.solver))?, "model")?;
            self.model = self.hold(model, self.api.model_inc_ref, self.api.model_dec_ref);
        }
        Ok(answer)
    }

    /// The value of an unknown, once the assertions were found satisfiable.
    pub fn value(&self, name: &str, sort: Sort, width: u32) -> Outcome<Bits> {
        let (model, symbol) = (present(self.model, "model")?, self.symbol(name)?);
        let own_sort = match sort {
            Sort::Bool => call!(self.mk_bool_sort()),
            Sort::BitVector => call!(self.mk_bv_sort(width)),
            Sort::Natural => call!(self.mk_int_sort()),
        }?;
        let (unknown, mut value) = (call!(self.mk_const(symbol, own_sort))?, null_mut());
        call!(self.model_eval(model, unknown, true, &mut value))?;
        let value = present(value, "value in its model")?;
        let bits = match sort {
            Sort::Bool => truth(call!(self.get_bool_value(value))?)?.map(Bits::from_bool),
            _ => Bits::parse(width, &copied(call!(self.get_numeral_string(value))?)),
        };
        bits.ok_or_else(|| format!("its model has no number of {width} bits for {name}"))
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text).expect("our names and scripts have no zero byte")
}

/// Text that Z3 just gave.
fn copied(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: Z3's text ends in a zero, and is kept until the next call.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn present(object: Handle, what: &str) -> Outcome<Handle> {
    if object.is_null() { Err(format!("it has no {what}")) } else { Ok(object) }
}

/// Reads a `Z3_lbool`.
fn truth(value: i32) -> Outcome<Option<bool>> {
    match value {
        -1..=1 => Ok((value != 0).then_some(value > 0)),
        _ => Err(format!("it answered {value}, which is no truth value")),
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: each object is released once, before its context, and nothing uses them again.
        unsafe {
            self.held.iter().rev().for_each(|&(object, release)| release(self.context, object));
            (self.api.del_context)(self.context);
        }
    }
}
