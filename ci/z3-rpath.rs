//! The build script of every package that links Z3. It lets binaries and tests find the shared
//! library with no environment set: beside the binary, or where it was at build time.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=HOST_PKG_CONFIG_PATH");
    println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN");

    let mut query = Command::new("pkg-config");
    if let Some(path) = env::var_os("HOST_PKG_CONFIG_PATH") {
        query.env("PKG_CONFIG_PATH", path);
    }
    match query.args(["--variable=libdir", "z3 >= 4.13.3"]).output() {
        Ok(answer) if answer.status.success() => {
            let folder = String::from_utf8_lossy(&answer.stdout).trim().replace("\\ ", " ");
            println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
        }
        _ => println!("cargo::error=Z3 4.13.3 or later was not found; run ci/setup to install it"),
    }
}
