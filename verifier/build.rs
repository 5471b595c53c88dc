//! Finds the Z3 to link with, and takes the fingerprint of the source that gives proofs their meaning.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const OLDEST_Z3: &str = "4.13.3";
const LIBRARY: &str = "libz3.so";
/// Names the one library to take.
const VARIABLE: &str = "LOCKSTEP_Z3";

fn main() -> io::Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let mut hasher = DefaultHasher::new();
    for folder in ["verifier/src", "backend/ir/src"] {
        println!("cargo::rerun-if-changed={}", checkout.join(folder).display());
        hash_files(&checkout.join(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={:016x}", hasher.finish());
    println!("cargo::rustc-env=OLDEST_Z3={OLDEST_Z3}");
    link_z3(&checkout)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<PathBuf>>>()?;
    paths.sort();
    Ok(paths)
}

fn hash_files(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    for path in entries(folder)? {
        if path.is_dir() {
            hash_files(&path, hasher)?;
        } else if path.extension().is_some_and(|it| it == "rs") {
            fs::read(&path)?.hash(hasher);
        }
    }
    Ok(())
}

/// The library under the name that the linker asks for, and under that which the loader does.
fn libraries(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut files = entries(folder).ok()?;
    files.retain(|it| it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(LIBRARY)));
    (files.len() > 1 && folder.join(LIBRARY).exists()).then_some(files)
}

fn link_z3(checkout: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let own = dirs::data_dir().unwrap_or_default().join("lockstep");
    let named = env::var_os(VARIABLE).filter(|it| !it.is_empty());
    let places = match &named {
        Some(file) => vec![Path::new(file).with_file_name("")],
        None => vec![checkout.join(".deps/lib"), own.join("z3/lib")],
    };
    let mut system = pkg_config::Config::new();
    system.atleast_version(OLDEST_Z3).cargo_metadata(false);
    let mut files = places.iter().find_map(|it| libraries(it));
    if let Some(files) = &files {
        // Cargo shows the tests that it runs only the libraries that are under its own folder.
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
        for file in files {
            println!("cargo::rerun-if-changed={}", file.display());
            let link = out.join(file.file_name().unwrap_or_default());
            _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(file, link)?;
        }
        println!("cargo::rustc-link-search=native={}", out.display());
    } else if named.is_none() && system.probe("z3").is_ok() {
        let folder = pkg_config::get_variable("z3", "libdir").ok();
        files = folder.and_then(|it| libraries(Path::new(&it)));
    } else {
        let tried = Vec::from_iter(places.iter().map(|it| it.display().to_string())).join(", ");
        println!(
            "cargo::error=Z3 {OLDEST_Z3} or later is not in {tried}. Install it with \
             `python3 -m pip install --upgrade --target '{}' z3-solver`, or set {VARIABLE} to the \
             path of a {LIBRARY}.",
            own.display()
        );
    }
    // In order of name, the loader's comes just after the linker's.
    let loaded = files.as_ref().and_then(|it| it[1].file_name()?.to_str());
    println!("cargo::metadata=file={}", loaded.unwrap_or(LIBRARY));
    // For the build scripts of binaries. An archive has the library beside the binary.
    let folders = places.iter().map(|it| format!(":{}", it.display()));
    println!("cargo::metadata=runpath=$ORIGIN{}", String::from_iter(folders));
    Ok(())
}
