//! Compiles the built-in rules, so that a wrong one fails the build and none is parsed at start.

use lockstep_isa::{aarch64, mips};
use lockstep_rules::Family;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

/// Each family of targets, with the files in its folder in the order that their rules are tried.
static FAMILIES: [(Family, &[&str]); 2] = [
    (
        Family { name: "aarch64", isa: &aarch64::SET.isa },
        &[
            "shortcuts",
            "select",
            "splats",
            "flags",
            "arithmetic",
            "float",
            "memory",
            "vectors",
            "permutes",
            "fusions",
        ],
    ),
    (Family { name: "mips", isa: &mips::BIG.isa }, &["shortcuts", "select", "float", "peephole"]),
];

/// These come after a target's own, which can therefore override them.
const SHARED: &[&str] = &[
    "legalize/artifacts",
    "legalize/float",
    "legalize/lower",
    "combine/identities",
    "combine/carries",
    "combine/reassociate",
    "combine/shifts",
    "combine/extensions",
    "combine/compares",
    "combine/divide",
    "combine/float",
];

fn main() -> ExitCode {
    let Err(message) = build() else { return ExitCode::SUCCESS };
    eprintln!("{message}");
    ExitCode::FAILURE
}

fn build() -> Result<(), String> {
    let mut files = Vec::new();
    for (family, stems) in &FAMILIES {
        files.push((format!("{}/derived", family.name), lockstep_rules::derived(family)));
        for stem in *stems {
            files.push(file(&format!("targets/{}/{stem}", family.name))?);
        }
    }
    for stem in SHARED {
        files.push(file(stem)?);
    }
    let table = lockstep_rules::compile(&FAMILIES.map(|(family, _)| family), &files)?;
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("rules.rs"), table).map_err(|error| error.to_string())
}

/// Its path under `src`, and its text.
fn file(stem: &str) -> Result<(String, String), String> {
    let path = format!("src/{stem}.rules");
    println!("cargo::rerun-if-changed={path}");
    let text = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    Ok((format!("{stem}.rules"), text))
}
