//! Links `lockstep` at a fixed address. Unicorn's tables hold tens of thousands of addresses, and
//! relocating them at each start would take longer than compiling a small file does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
