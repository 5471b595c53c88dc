//! Runs `lockstep` and the outside tools, each test in a folder of its own.

use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const TARGETS: [&str; 3] = ["aarch64", "mips", "mipsel"];
pub const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// A path in the repository.
pub fn checkout(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The files in a folder of the repository, which must have some.
pub fn files(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(checkout(folder)).unwrap();
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    paths
}

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Outcome {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "`{text}` is not in:\n{all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let object: Value = serde_json::from_str(&self.stdout).expect("the output is one object");
        assert_eq!(object["schema"], 1);
        object
    }
}

#[track_caller]
pub fn number(object: &Value, pointer: &str) -> u64 {
    object
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or_else(|| panic!("no {pointer} in {object}"))
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let folder = Folder::new();
        folder.write(name, contents);
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn script(&self, name: &str, lines: &str) {
        use std::os::unix::fs::PermissionsExt;
        self.write(name, format!("#!/usr/bin/env bash\n{lines}\n"));
        std::fs::set_permissions(self.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes `./llc`, which is llc 22 with these commands of `sed` applied to its assembly.
    pub fn edited_llc(&self, triple: &str, edits: &str) {
        let assembler = format!("llvm-mc-22 -triple={triple} -filetype=obj");
        let script = format!(
            "[[ \" $* \" == *' -filetype=obj '* ]] || exec llc-22 \"$@\"
             set -o pipefail
             llc-22 \"${{@/#-filetype=obj/-filetype=asm}}\" | sed -E '{edits}' | {assembler}"
        );
        self.script("llc", &script);
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// `lockstep` with these arguments, quoted as in a shell, and with a cache of its own.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_lockstep"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);
        command.env("XDG_CACHE_HOME", self.path(".cache")).env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn lockstep(&self, arguments: &str) -> Outcome {
        self.lockstep_with_input(arguments, "")
    }

    pub fn lockstep_with_input(&self, arguments: &str, input: &str) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        finish(child)
    }

    /// Runs a tool that must succeed, and gives its output.
    #[track_caller]
    pub fn tool(&self, line: &str) -> Vec<u8> {
        let words = shlex::split(line).unwrap();
        let output = Command::new(&words[0]).args(&words[1..]).current_dir(&self.0).output();
        let output =
            output.unwrap_or_else(|error| panic!("{}: {error}; ci/setup installs it", words[0]));
        assert!(
            output.status.success(),
            "{line}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    #[track_caller]
    pub fn clang(&self, target: &str, arguments: &str) {
        self.tool(&format!("clang-22 --target={target}-linux-gnu -w -O2 -fno-vectorize -fno-slp-vectorize {arguments}"));
    }

    /// Links the inputs, runs the program under qemu, and gives its output.
    #[track_caller]
    pub fn link_and_run(&self, target: &str, inputs: &str) -> Vec<u8> {
        self.clang(target, &format!("-fuse-ld=lld -Wl,-z,execstack -pie {inputs} -o program"));
        self.tool(&format!("timeout 300 qemu-{target} -L /usr/{target}-linux-gnu program"))
    }
}

/// The lines that start with `own`, or with neither mark.
pub fn one_side(lines: &str, own: char, other: char) -> String {
    let lines = lines.lines().filter(|line| !line.starts_with(other));
    Vec::from_iter(lines.map(|line| line.trim_start_matches(own))).join("\n")
}

pub fn finish(child: std::process::Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let code = output.status.code().unwrap_or_else(|| panic!("{}:\n{stderr}", output.status));
    Outcome { code, stdout, stderr }
}

/// One test for each target, so that they run side by side.
macro_rules! for_each_target {
    ($name:ident, $check:expr) => {
        mod $name {
            use super::*;
            for_each_target!(@tests $check, aarch64 mips mipsel);
        }
    };
    (@tests $check:expr, $($target:ident)*) => {$(
        #[test]
        fn $target() {
            $check(stringify!($target));
        }
    )*};
}
pub(crate) use for_each_target;
