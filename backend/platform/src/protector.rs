//! What code with a stack protector expects of the C library.

use lockstep_ir::llvm::{Function, Module};

pub const CANARY: u64 = 0x9e37_79b9_7f4a_7c00;
pub const FAILURE: &str = "__stack_chk_fail";

pub fn is_asked_for(function: &Function) -> bool {
    function.signature.markers.iter().any(|it| matches!(&*it.name, "ssp" | "sspstrong" | "sspreq"))
}

/// The name of the variable that holds the canary.
pub fn guard(module: &Module) -> &str {
    module.markers.get("stack-protector-guard-symbol").unwrap_or("__stack_chk_guard")
}
