//! What a module asks of its code is done, as a linker and a processor see it, or is refused by name.

use crate::support::{Folder, LEVELS, checkout, finish, for_each_target, number};
use std::collections::BTreeSet;

const HARDENING: &str = "-fstack-protector-strong -fno-omit-frame-pointer -funwind-tables";

/// A program of `corpus/requests`, with its IR in `ours.ll`.
struct Program {
    folder: Folder,
    target: &'static str,
    source: String,
}

impl Program {
    fn new(target: &'static str, name: &str, flags: &str) -> Program {
        let (folder, source) = (Folder::new(), checkout(&format!("corpus/requests/{name}")));
        folder.clang(target, &format!("{flags} -S -emit-llvm '{source}' -o ours.ll"));
        Program { folder, target, source }
    }

    fn with_peer(self, flags: &str) -> Program {
        self.folder.clang(self.target, &format!("{flags} -DPEER -c '{}' -o peer.o", self.source));
        self
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.folder.read(name)).unwrap()
    }

    fn tool(&self, line: &str) -> String {
        String::from_utf8(self.folder.tool(line)).unwrap()
    }

    /// Makes `ours.o`. At `-O0` it goes by way of MIR and of assembly, which must lose nothing.
    fn compile(&self, options: &str) {
        let Program { folder, target, .. } = self;
        if !options.contains("-O0") {
            folder.lockstep(&format!("compile ours.ll {options} --check -o ours.o")).exits(0);
            return;
        }
        folder.lockstep("compile ours.ll --stop-after translate -o ours.mir").exits(0);
        folder
            .lockstep(&format!("compile ours.mir {options} --check --emit asm -o ours.s"))
            .exits(0);
        folder.clang(target, "-c ours.s -o ours.o");
    }

    /// It checks itself.
    fn passes(&self, libraries: &str) {
        for level in LEVELS {
            self.compile(level);
            self.folder.link_and_run(self.target, &format!("ours.o peer.o {libraries}"));
        }
    }

    /// The name, type and flags of each section that is loaded and holds something of the program.
    fn sections(&self, object: &str) -> BTreeSet<[String; 3]> {
        let row = |line: &str| match line.split_once("] ")?.1.split_whitespace().collect::<Vec<_>>()
            [..]
        {
            [name, ty, _, _, size, _, flags, _, _, _]
                if flags.contains('A') && size != "000000" =>
            {
                Some([name, ty, flags].map(str::to_owned))
            }
            _ => None,
        };
        let rows = self.tool(&format!("llvm-readelf-22 -SW {object}"));
        let is_own = |[name, ..]: &[String; 3]| ![".eh_frame", ".reginfo"].contains(&&**name);
        rows.lines().filter_map(row).filter(is_own).collect()
    }
}

for_each_target!(a_smashed_stack_is_noticed, |target| {
    for (level, flag) in (1..).zip(["", "-strong", "-all"]) {
        Program::new(target, "protector.c", &format!("-fstack-protector{flag}"))
            .with_peer(&format!("-DLEVEL={level}"))
            .passes("");
    }
});

for_each_target!(frames_are_walked, |target| {
    let mut flags = vec![HARDENING.to_owned()];
    if target == "aarch64" {
        let signed =
            |key| format!("{HARDENING} -fstack-clash-protection -mbranch-protection={key}");
        flags.extend(["standard", "pac-ret+leaf+b-key"].map(signed));
    }
    for flags in flags {
        Program::new(target, "frames.c", &flags).with_peer(HARDENING).passes("");
    }
});

for_each_target!(probes_hit_the_guard, |target| {
    let program = Program::new(target, "probes.c", "-fomit-frame-pointer").with_peer("");
    // clang asks for none on MIPS.
    let asked =
        program.text("ours.ll").replace("nounwind ", "nounwind \"probe-stack\"=\"inline-asm\" ");
    program.folder.write("ours.ll", asked);
    program.passes("");
});

#[test]
fn branch_protection_is_enforced() {
    const FLAGS: &str = "-mbranch-protection=standard -fomit-frame-pointer -ffreestanding";
    let program = Program::new("aarch64", "branches.c", FLAGS).with_peer(FLAGS);
    let folder = &program.folder;
    let run = |arguments: &[&str]| {
        let mut qemu = folder.program("qemu-aarch64");
        qemu.args(["-cpu", "max", "program"]).args(arguments).output().unwrap().status.code()
    };
    let link = || folder.tool("ld.lld-22 -z bti-report=error ours.o peer.o -o program");
    for options in ["-O0", "-O2", "-O2 --branch-range 4"] {
        program.compile(options);
        assert!(program.tool("llvm-readelf-22 -n ours.o").contains("BTI, PAC, GCS"));
        link();
        assert_eq!(run(&[]), Some(0), "{options}");
    }
    // One signature in 128 is right by chance.
    assert!((0..4).any(|_| run(&["overwrite"]).is_none()));

    // Without the requests, the same runs go the other way.
    let asked = program.text("ours.ll");
    folder.write("ours.ll", asked.replace("\"sign-return-address\"=\"non-leaf\"", ""));
    program.compile("-O2");
    link();
    assert_eq!(run(&["overwrite"]), Some(1));
    folder.write("ours.ll", asked.replace(" \"branch-target-enforcement\" ", " "));
    program.compile("-O2");
    link();
    assert_eq!(run(&[]), None);
}

#[test]
fn reserved_registers_are_left_alone() {
    const FLAGS: &str = "-ffixed-x18 -ffixed-x20 -Xclang -fexperimental-max-bitint-width=512";
    let program = Program::new("aarch64", "reserved.c", FLAGS).with_peer(FLAGS);
    program.passes("-Wl,-z,now");
    let code = program.tool("llvm-objdump-22 -d ours.o");
    assert!(["x18", "w18", "x20", "w20"].iter().all(|name| !code.contains(&format!(" {name},"))));
}

#[test]
fn android_keeps_x18() {
    let program =
        Program::new("aarch64", "reserved.c", "-Xclang -fexperimental-max-bitint-width=512");
    let uses_x18 = |options| {
        program.compile(options);
        program.tool("llvm-objdump-22 -d ours.o").contains(" x18,")
    };
    let gnu = program.text("ours.ll");
    assert!(uses_x18("-O2"));
    program.folder.write("ours.ll", gnu.replace("-linux-gnu", "-linux-android24"));
    assert!(!uses_x18("-O2"));
    program.folder.write("ours.ll", gnu.replace("target triple", ";"));
    assert!(!uses_x18("-O2 --target aarch64-linux-android"));
}

for_each_target!(calls_need_no_stub, |target| {
    let program = Program::new(target, "frames.c", &format!("{HARDENING} -fPIC -fno-plt"));
    let program = program.with_peer(HARDENING);
    if target != "aarch64" {
        // clang asks for nothing there.
        let asked = program.text("ours.ll").replace("!\"wchar_size\"", "!\"RtLibUseGOT\"");
        program.folder.write("ours.ll", asked);
    }
    program.passes("");
    let relocations = program.tool("llvm-readelf-22 -r ours.o");
    let outside = || relocations.lines().filter(|it| it.contains(" walk") || it.contains("_fail"));
    assert!(outside().count() > 1 && outside().all(|it| it.contains("GOT")), "{relocations}");
});

for_each_target!(inline_copies_call_nothing, |target| {
    let program = Program::new(target, "copies.c", "").with_peer("");
    program.passes("");
    assert_eq!(program.tool("llvm-nm-22 --undefined-only ours.o"), "");
});

for_each_target!(wide_atomics_agree_with_clangs, |target| {
    let program = Program::new(target, "atomics.c", "").with_peer("");
    program.passes(if target == "aarch64" { "" } else { "-latomic" });
    program.compile("-O2 --registers 5");
});

for_each_target!(a_library_with_thread_locals_is_opened, |target| {
    let program = Program::new(target, "library.c", "-fPIC").with_peer("");
    for level in LEVELS {
        program.compile(level);
        program.folder.clang(target, "-fuse-ld=lld -Wl,-z,execstack -shared ours.o -o ours.so");
        program.folder.link_and_run(target, "peer.o");
    }
});

for_each_target!(sections_are_clangs, |target| {
    let program = Program::new(target, "sections.c", "-fPIE");
    program.folder.clang(target, "-fPIE -Xclang -disable-llvm-passes -c ours.ll -o clang.o");
    // clang has sections of strings that a linker can merge, and we have none.
    let plain = |mut row: [String; 3]| {
        row[2].retain(|flag| !"MS".contains(flag));
        row[0] = row[0].replace(".str1.1", "").replace(".str1.4", "");
        row
    };
    let expected: BTreeSet<_> = program.sections("clang.o").into_iter().map(plain).collect();
    for level in LEVELS {
        program.compile(level);
        assert_eq!(program.sections("ours.o"), expected, "{level}");
        program.folder.link_and_run(target, "ours.o -Wl,--gc-sections");
        let linked = String::from_utf8_lossy(&program.folder.read("program")).into_owned();
        let stays =
            ["tag-that-stays", "word-that-stays", "uncalled", ".note.ours", "tag-that-goes"];
        assert_eq!(stays.map(|it| linked.contains(it)), [true, true, true, true, false]);
    }
});

for_each_target!(a_constructor_goes_with_its_key, |target| {
    let program = Program::new(target, "keyed.cpp", "-fno-exceptions");
    program.with_peer("-fno-exceptions").passes("");
});

#[test]
fn mapping_symbols_are_the_assemblers() {
    let program = Program::new("aarch64", "branches.c", "");
    program.compile("-O2");
    program.folder.lockstep("compile ours.ll --emit asm -o ours.s").exits(0);
    program.folder.clang("aarch64", "-c ours.s -o theirs.o");
    let marks = |object| {
        let symbols = program.tool(&format!("llvm-nm-22 --special-syms -n {object}"));
        symbols.lines().filter(|line| line.contains(" t $")).map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(marks("ours.o").len(), 3);
    assert_eq!(marks("ours.o"), marks("theirs.o"));
}

for_each_target!(hardened_functions_are_proved_and_run, |target| {
    let more = if target == "aarch64" {
        "-mbranch-protection=standard -fstack-clash-protection"
    } else {
        ""
    };
    for name in ["protector.c", "library.c"] {
        let program = Program::new(target, name, &format!("{HARDENING} {more} -fPIC"));
        let report = program.folder.lockstep("verify ours.ll --json").exits(0).json();
        let count = |pointer| number(&report, pointer);
        assert_eq!(count("/steps/proved"), count("/steps/total"));
        assert_eq!(count("/functions/compared"), count("/functions/total"));
    }
});

for_each_target!(the_flags_of_distributions_compile, |target| {
    const DEBIAN: &str = "-g -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection";
    const FEDORA: &str = "-flto=thin -fexceptions -g -fasynchronous-unwind-tables \
        -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -D_FORTIFY_SOURCE=3 \
        -fstack-protector-strong -fstack-clash-protection";
    const ANDROID: &str = "-g -fPIC -funwind-tables -fstack-protector-strong -ffunction-sections \
        -ftrivial-auto-var-init=zero -fsanitize=signed-integer-overflow -fsanitize-trap=all";
    let branches = if target == "aarch64" { "-mbranch-protection=standard" } else { "" };
    let android = format!("{ANDROID} --target={target}-linux-android29");
    for flags in [DEBIAN, FEDORA, &android] {
        let program = Program::new(target, "ordinary.c", &format!("{flags} {branches}"));
        program.compile("-O2");
        assert!(program.tool("llvm-nm-22 ours.o").contains("U __stack_chk_fail"));
    }
});

for_each_target!(ordinary_flags_compile, |target| {
    let processor = if target == "aarch64" { "-mcpu=neoverse-v2" } else { "-march=mips32r5" };
    for flags in [
        "-O0 -g -fPIC",
        "-Os -fno-pic -ffast-math -ffunction-sections -fvisibility=hidden",
        &format!("-O3 -ffreestanding -fno-plt -flto -fno-delete-null-pointer-checks {processor}"),
    ] {
        Program::new(target, "ordinary.c", flags).compile("-O2");
    }
});

#[test]
fn the_rest_is_refused_by_name() {
    let folder = Folder::new();
    let cases = std::fs::read_to_string(checkout("corpus/requests/refused.txt")).unwrap();
    for case in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [code, target, named, module] = case.splitn(4, " | ").collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        folder.write(
            "in.ll",
            module.replace("FUNCTION", "define void @f()").replace("BODY", "{ ret void }"),
        );
        let command = folder.command(&format!("compile in.ll --target {target} -o out.o")).spawn();
        let outcome = finish(command.unwrap());
        assert_eq!(outcome.code.to_string(), code, "{case}\n{}", outcome.stderr);
        outcome.says(named.trim());
    }
}
