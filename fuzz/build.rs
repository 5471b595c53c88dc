//! Lets the fuzz targets find Z3 when they are run without cargo.

fn main() {
    let runpath = std::env::var("DEP_LOCKSTEP_Z3_RUNPATH").expect("the verifier's build sets it");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{runpath}");
}
