//! One query's Z3 context, behind safe calls.
//!
//! Z3's search follows the numbering of its terms, so each query gets a context with no past. Its
//! terms last as long as it does; its other objects are counted, and released with it.

#![allow(unsafe_code, reason = "these are the calls into Z3")]

use super::library::{Api, Handle};
use super::z3::Sort;
use lockstep_ir::Bits;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;

type Counter = unsafe extern "C" fn(Handle, Handle);

pub(super) struct Context {
    api: &'static Api,
    context: Handle,
    /// Each with the function that releases it.
    held: Vec<(Handle, Counter)>,
    solver: Handle,
    model: Handle,
}

/// Calls Z3 on the context. It is `None` if Z3 reports an error, so no null handle is ever passed on.
macro_rules! call {
    ($self:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: the context is live and used by this thread alone. Every handle is its own and is
        // held until it is dropped, and text ends in a zero and outlives the call.
        let (result, error) = unsafe {
            (($self.api.$function)($self.context, $($argument),*), ($self.api.get_error_code)($self.context))
        };
        (error == 0).then_some(result)
    }};
}

impl Context {
    /// With a solver that runs `tactics` in turn, does at most `limit` units of work, and has the
    /// options named in `off` turned off.
    pub fn new(api: &'static Api, tactics: &[&str], limit: u32, off: &[&str]) -> Option<Context> {
        // SAFETY: a null configuration is the default one.
        let context = Some(unsafe { (api.mk_context)(null_mut()) }).filter(|it| !it.is_null())?;
        let mut this =
            Context { api, context, held: Vec::new(), solver: null_mut(), model: null_mut() };
        // With a handler, an error would end the process.
        call!(this.set_error_handler(null_mut()))?;

        let mut chain = None;
        for name in tactics {
            let name = CString::new(*name).ok()?;
            let next = this.hold(
                call!(this.mk_tactic(name.as_ptr()))?,
                api.tactic_inc_ref,
                api.tactic_dec_ref,
            );
            let both =
                chain.map_or(Some(next), |first| call!(this.tactic_and_then(first, next)))?;
            chain = Some(this.hold(both, api.tactic_inc_ref, api.tactic_dec_ref));
        }
        let chain = chain?;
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
        Some(this)
    }

    fn hold(&mut self, object: Handle, retain: Counter, release: Counter) -> Handle {
        // SAFETY: the object was just made in this context, and `retain` is the one for its kind.
        unsafe { retain(self.context, object) };
        self.held.push((object, release));
        object
    }

    fn symbol(&self, name: &str) -> Option<Handle> {
        let name = CString::new(name).ok()?;
        call!(self.mk_string_symbol(name.as_ptr()))
    }

    /// Whether the assertions of `script` can all hold; `None` if Z3 cannot tell.
    pub fn is_satisfiable(&mut self, script: &str) -> Option<bool> {
        let script = CString::new(script).ok()?;
        call!(self.solver_from_string(self.solver, script.as_ptr()))?;
        let answer = truth(call!(self.solver_check(self.solver))?)?;
        if answer {
            let model = call!(self.solver_get_model(self.solver)).filter(|it| !it.is_null())?;
            self.model = self.hold(model, self.api.model_inc_ref, self.api.model_dec_ref);
        }
        Some(answer)
    }

    /// The value of an unknown, once the assertions were found satisfiable.
    pub fn value(&self, name: &str, sort: Sort, width: u32) -> Option<Bits> {
        let (model, name) = (Some(self.model).filter(|it| !it.is_null())?, self.symbol(name)?);
        let own_sort = match sort {
            Sort::Bool => call!(self.mk_bool_sort()),
            Sort::BitVector => call!(self.mk_bv_sort(width)),
            Sort::Natural => call!(self.mk_int_sort()),
        }?;
        let (unknown, mut value) = (call!(self.mk_const(name, own_sort))?, null_mut());
        call!(self.model_eval(model, unknown, true, &mut value)).filter(|&done| done)?;
        if let Sort::Bool = sort {
            return truth(call!(self.get_bool_value(value))?).map(Bits::from_bool);
        }
        let digits = call!(self.get_numeral_string(value))?;
        // SAFETY: Z3 gave text that ends in a zero, and keeps it until the next call.
        Bits::parse(width, unsafe { CStr::from_ptr(digits) }.to_str().ok()?)
    }
}

/// Reads a `Z3_lbool`.
fn truth(value: i32) -> Option<bool> {
    (value != 0).then_some(value > 0)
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
