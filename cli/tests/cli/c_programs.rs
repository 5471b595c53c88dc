//! Real C programs: our build behaves as clang's does under qemu, and `verify` vouches for it.

use crate::support::{Folder, LEVELS, Outcome, checkout, finish, for_each_target, number};

struct Library {
    /// That of its driver in `corpus/programs`.
    name: &'static str,
    folder: &'static str,
    files: &'static [&'static str],
}

const ZLIB: Library = Library {
    name: "zlib",
    folder: "libz-sys/src/zlib",
    files: &["adler32", "crc32", "deflate", "inffast", "inflate", "inftrees", "trees", "zutil"],
};
const LZ4: Library = Library { name: "lz4", folder: "lz4-sys/liblz4/lib", files: &["lz4"] };

impl Library {
    fn sources(&self) -> String {
        checkout(&format!(".deps/c-sources/{}", self.folder))
    }

    fn files_with(&self, extension: &str) -> String {
        self.files.iter().map(|file| format!("{file}.{extension} ")).collect()
    }

    fn write_ir(&self, folder: &Folder, target: &str) {
        for file in self.files {
            folder.clang(
                target,
                &format!("-S -emit-llvm '{}/{file}.c' -o {file}.ll", self.sources()),
            );
        }
    }

    fn compare_with_clang(&self, folder: &Folder, target: &str) {
        let driver = checkout(&format!("corpus/programs/{}.c", self.name));
        folder.clang(target, &format!("-I '{}' -c '{driver}' -o driver.o", self.sources()));
        let objects = format!("driver.o {}", self.files_with("o"));
        folder.clang(target, &format!("-Xclang -disable-llvm-passes -c {}", self.files_with("ll")));
        let expected = folder.link_and_run(target, &objects);
        assert!(expected.len() > 10_000);
        for level in LEVELS {
            for file in self.files {
                folder.lockstep(&format!("compile {file}.ll {level} --check -o {file}.o")).exits(0);
            }
            assert!(
                folder.link_and_run(target, &objects) == expected,
                "{} differs at {level}",
                self.name
            );
        }
    }
}

for_each_target!(zlib_and_lz4_run_and_verify, |target| {
    let folder = Folder::new();
    for library in [ZLIB, LZ4] {
        library.write_ir(&folder, target);
        library.compare_with_clang(&folder, target);
        let arguments = format!("verify {} --allow-undecided --json", library.files_with("ll"));
        let report = folder.lockstep(&arguments).exits(0).json();
        let count = |pointer| number(&report, pointer);
        assert_eq!(count("/functions/compiled"), count("/functions/total"));
        assert_eq!(count("/steps/refuted"), 0);
        assert!(count("/steps/total") > 1000);
        assert!(100 * count("/steps/proved") >= 99 * count("/steps/total"), "{}", report["steps"]);
        assert!(
            10 * count("/functions/compared") >= 9 * count("/functions/total"),
            "{}",
            report["functions"]
        );
    }
});

/// A part of `ci/programs`, narrowed by `settings`.
fn script(part: &str, settings: &[(&str, &str)]) -> Outcome {
    let folder = Folder::new();
    let mut command = folder.program(&checkout("ci/programs"));
    command.arg(part).envs(settings.iter().copied()).env("JOBS", "1");
    command
        .env("LOCKSTEP", env!("CARGO_BIN_EXE_lockstep"))
        .env("PROGRAMS", folder.path("programs"));
    finish(command.spawn().unwrap()).exits(0)
}

#[test]
fn lua_prints_what_clangs_build_prints() {
    script("run", &[("NAMES", "lua"), ("TARGETS", "aarch64 mips")])
        .says("lua on mips at -O2 prints");
}

#[test]
fn secp256k1_signs_its_known_vectors() {
    script("run", &[("NAMES", "secp256k1"), ("TARGETS", "mipsel")]).says("prints clang's 10 lines");
}

#[test]
fn csmith_programs_print_clangs_checksum() {
    script("csmith", &[("COUNT", "3")]).says("3 same");
}

#[test]
fn stress_modules_compile() {
    script("stress", &[("COUNT", "15")]).says("90 compiled");
}
