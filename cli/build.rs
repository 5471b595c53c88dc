//! Tells `lockstep` where Z3 is, and links it at a fixed address. Unicorn's tables hold tens of
//! thousands of addresses, and relocating them at each start would take longer than compiling a
//! small file does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let runpath = std::env::var("DEP_LOCKSTEP_Z3_RUNPATH").expect("the verifier's build sets it");
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{runpath}");
    let file = std::env::var("DEP_LOCKSTEP_Z3_FILE").expect("the verifier's build sets it");
    println!("cargo::rustc-env=Z3_FILE={file}");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
