//! Help, completions, progress and closed pipes, for every command.

use crate::support::{Folder, checkout, finish};

fn commands() -> Vec<String> {
    let help = Folder::new().lockstep("--help").exits(0).says("Examples:").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names: Vec<String> = names.filter(|name| *name != "help").map(str::to_owned).collect();
    assert!(names.len() >= 10, "{help}");
    names
}

/// With `--help` after them, the words of an example are checked and nothing is run.
#[test]
fn every_command_has_examples_that_parse() {
    let folder = Folder::new();
    for command in commands() {
        let help = folder.lockstep(&format!("{command} --help")).exits(0).stdout;
        let examples = help.split_once("Examples:").expect(&command).1.lines();
        let examples = Vec::from_iter(examples.filter_map(|line| line.split_once("lockstep ")));
        assert!(!examples.is_empty(), "{help}");
        for (_, example) in examples {
            folder.lockstep(&format!("{} --help", example.split(" > ").next().unwrap())).exits(0);
        }
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::new();
    folder.write("script", folder.lockstep("completions bash").exits(0).stdout);
    let complete = |words: &str, index: usize, last_two: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=({words}); COMP_CWORD={index}; _lockstep lockstep {last_two}; echo ${{COMPREPLY[*]}}"
        );
        String::from_utf8(folder.tool(&format!("bash -c '{script}'"))).unwrap()
    };
    assert_eq!(complete("lockstep tri", 1, "tri lockstep"), "triage\n");
    assert_eq!(complete("lockstep fuzz --base", 2, "--base fuzz"), "--baseline-llc\n");
    for shell in ["zsh", "fish"] {
        folder.lockstep(&format!("completions {shell}")).exits(0).says("baseline-llc");
    }
}

#[test]
fn no_command_panics_on_a_closed_pipe() {
    let folder = Folder::with("in.ll", "define i8 @f(i8 %x) {\n  ret i8 %x\n}\n");
    let works = [
        "--help",
        "completions bash",
        "compile in.ll --target mips --emit asm --trace",
        "run in.ll f 1",
        "check in.ll in.ll",
        "generate --program 1",
        "fuzz --programs 1 --only runs",
        "triage in.ll --json",
        "reduce in.ll --test true",
    ];
    for work in works {
        let writer = std::io::pipe().unwrap().1;
        let child = folder.command(work).stdout(writer.try_clone().unwrap()).stderr(writer).spawn();
        assert_eq!(finish(child.unwrap()).code, 0, "{work}");
    }
}

#[test]
fn work_shows_progress_only_on_a_terminal() {
    let folder = Folder::new();
    let (binary, case) =
        (env!("CARGO_BIN_EXE_lockstep"), checkout("corpus/cases/msub-operand-order.ll"));
    let works = [
        (format!("compile {case} --target mips -o out.o"), "compiling"),
        (format!("run {case} f 1 2 3"), "running"),
        (format!("verify {case} --target mips --no-cache"), "verifying"),
        ("fuzz --programs 1 --only runs".to_owned(), "programs, "),
    ];
    for (work, sign) in works {
        let on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
        let shown =
            folder.tool(&format!("env TERM=xterm python3 -c '{on_terminal}' {binary} {work}"));
        assert!(String::from_utf8_lossy(&shown).contains(sign), "{work}");
        assert_eq!(folder.lockstep(&work).exits(0).stderr, "");
    }
}
