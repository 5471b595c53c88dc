//! Loads Z3 when a command first needs it. Loading it at every start would add half to the time of
//! compiling a small file.
//!
//! The binary itself defines each function of Z3's that the `z3` crate calls, as a call of the
//! library's. So the linker finds no need for the library. If this list lacks one, the library is
//! linked as usual, which a test notices.

#![expect(unsafe_code, reason = "it calls the system's loader, and Z3")]

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::sync::{LazyLock, OnceLock};
use z3_sys::*;

/// Looks where the loader would at the start. An error is in its words.
pub fn load() -> Result<(), String> {
    static LOADED: OnceLock<Result<(), String>> = OnceLock::new();
    let open = || {
        let name = concat!(env!("Z3_FILE"), "\0").as_ptr().cast();
        // SAFETY: the name ends in a zero, and so does the text that `dlerror` has after a failure.
        unsafe {
            if !libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
                return Ok(());
            }
            Err(format!("cannot load Z3: {}", CStr::from_ptr(libc::dlerror()).to_string_lossy()))
        }
    };
    LOADED.get_or_init(open).clone()
}

/// `name` ends in a zero. It is the next definition after ours, so `LD_PRELOAD` works as ever.
fn address_of(name: &str) -> *mut c_void {
    load().unwrap_or_else(|why| panic!("{why}"));
    // SAFETY: the name ends in a zero.
    let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
    assert!(!address.is_null(), "this Z3 has no {}", name.trim_end_matches('\0'));
    address
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) $(-> $result)? {
            type Function = unsafe extern "C" fn($($ty),*) $(-> $result)?;
            const _: Function = z3_sys::$name;
            static REAL: LazyLock<Function> = LazyLock::new(|| {
                let address = address_of(concat!(stringify!($name), "\0"));
                // SAFETY: the constant above shows that `z3_sys` declares it with this type.
                unsafe { std::mem::transmute::<*mut c_void, Function>(address) }
            });
            // SAFETY: our caller has met its conditions.
            unsafe { REAL($($argument),*) }
        }
    )*};
}

forward! {
    Z3_ast_to_string(c: Z3_context, a: Z3_ast) -> Z3_string;
    Z3_dec_ref(c: Z3_context, a: Z3_ast);
    Z3_del_config(c: Z3_config);
    Z3_del_context(c: Z3_context);
    Z3_get_ast_id(c: Z3_context, t: Z3_ast) -> c_uint;
    Z3_get_bool_value(c: Z3_context, a: Z3_ast) -> Z3_lbool;
    Z3_get_error_code(c: Z3_context) -> Z3_error_code;
    Z3_get_error_msg(c: Z3_context, err: Z3_error_code) -> Z3_string;
    Z3_get_full_version() -> Z3_string;
    Z3_inc_ref(c: Z3_context, a: Z3_ast);
    Z3_mk_bool_sort(c: Z3_context) -> Option<Z3_sort>;
    Z3_mk_bv2int(c: Z3_context, t1: Z3_ast, is_signed: bool) -> Option<Z3_ast>;
    Z3_mk_bv_sort(c: Z3_context, sz: c_uint) -> Option<Z3_sort>;
    Z3_mk_config() -> Option<Z3_config>;
    Z3_mk_const(c: Z3_context, s: Z3_symbol, ty: Z3_sort) -> Option<Z3_ast>;
    Z3_mk_context_rc(c: Z3_config) -> Option<Z3_context>;
    Z3_mk_int_sort(c: Z3_context) -> Option<Z3_sort>;
    Z3_mk_int_symbol(c: Z3_context, i: c_int) -> Option<Z3_symbol>;
    Z3_mk_params(c: Z3_context) -> Option<Z3_params>;
    Z3_mk_solver_from_tactic(c: Z3_context, t: Z3_tactic) -> Option<Z3_solver>;
    Z3_mk_string_symbol(c: Z3_context, s: Z3_string) -> Option<Z3_symbol>;
    Z3_mk_tactic(c: Z3_context, name: Z3_string) -> Option<Z3_tactic>;
    Z3_model_dec_ref(c: Z3_context, m: Z3_model);
    Z3_model_eval(c: Z3_context, m: Z3_model, t: Z3_ast, model_completion: bool, v: *mut Z3_ast) -> bool;
    Z3_model_inc_ref(c: Z3_context, m: Z3_model);
    Z3_params_dec_ref(c: Z3_context, p: Z3_params);
    Z3_params_inc_ref(c: Z3_context, p: Z3_params);
    Z3_params_set_bool(c: Z3_context, p: Z3_params, k: Z3_symbol, v: bool);
    Z3_params_set_uint(c: Z3_context, p: Z3_params, k: Z3_symbol, v: c_uint);
    Z3_set_error_handler(c: Z3_context, h: Z3_error_handler);
    Z3_solver_check(c: Z3_context, s: Z3_solver) -> Z3_lbool;
    Z3_solver_dec_ref(c: Z3_context, s: Z3_solver);
    Z3_solver_from_string(c: Z3_context, s: Z3_solver, str_: Z3_string);
    Z3_solver_get_model(c: Z3_context, s: Z3_solver) -> Option<Z3_model>;
    Z3_solver_get_reason_unknown(c: Z3_context, s: Z3_solver) -> Z3_string;
    Z3_solver_inc_ref(c: Z3_context, s: Z3_solver);
    Z3_solver_set_params(c: Z3_context, s: Z3_solver, p: Z3_params);
    Z3_sort_to_ast(c: Z3_context, s: Z3_sort) -> Option<Z3_ast>;
    Z3_tactic_and_then(c: Z3_context, t1: Z3_tactic, t2: Z3_tactic) -> Option<Z3_tactic>;
    Z3_tactic_dec_ref(c: Z3_context, g: Z3_tactic);
    Z3_tactic_inc_ref(c: Z3_context, t: Z3_tactic);
}
