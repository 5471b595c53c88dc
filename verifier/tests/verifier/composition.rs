//! Proved steps compose. Random narrow functions go through the passes with wrong rules mixed in;
//! whenever every step is proved, running both ends on every input must show a refinement.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, NoObserver, Options, Passes, Target};
use lockstep_ir::mir::Function;
use lockstep_ir::semantics::Val;
use lockstep_ir::{Bits, llvm};
use lockstep_verifier::{Cache, Config, Validator};
use rand::prelude::*;

/// Each is right for some operands, so that some of their steps are proved.
const WRONG_RULES: &str = "
drops-or: and(or(x, y), C) => and(x, C)
keeps-flag: xor(x, C) if C == signbit => add.nuw(x, C)
leaks-poison: select(c, x, 0):W => and(sext(c):W, x)
loses-sign: ashr(x, C) => lshr(x, C)
divides: lshr(x, y) if variable(y) => udiv(x, add(y, 1))
";

/// The one result, with `junk` for every choice.
fn run(function: &Function, arguments: &[Val<Bits>], junk: u64) -> Option<Val<Bits>> {
    Some(crate::concrete::run(function, arguments, &|_| junk)?.remove(0))
}

/// It makes no choice of its own, so its one run on an input is all that it may do.
fn program(random: &mut StdRng) -> String {
    let operations =
        "add,add nsw,sub nuw,mul,and,and,or,or disjoint,xor,shl,lshr,ashr,udiv,srem,select";
    let operations: Vec<&str> = operations.split(',').collect();
    let mut text =
        "define i32 @f(i32 %x, i32 %y) {\n%v0 = trunc i32 %x to i3\n%v1 = trunc i32 %y to i3\n"
            .to_owned();
    let last = random.random_range(2..7);
    for number in 2..=last {
        let (a, b) = (format!("%v{}", number - 1), format!("%v{}", random.random_range(0..number)));
        let c = if random.random() { b.clone() } else { random.random_range(-4..4).to_string() };
        text += &match *operations.choose(random).unwrap() {
            "select" => format!(
                "%c{number} = icmp slt i3 {b}, 1\n%v{number} = select i1 %c{number}, i3 {a}, i3 0\n"
            ),
            operation => format!("%v{number} = {operation} i3 {a}, {c}\n"),
        };
    }
    text + &format!("%r = zext i3 %v{last} to i32\nret i32 %r\n}}\n")
}

fn refines(old: &Function, new: &Function) -> bool {
    let value = |number: u64| Val {
        bits: Bits::new(32, number | 0xa5a5_a5a0),
        poison: Bits::from_bool(number == 8),
    };
    (0..81).map(|input| [value(input / 9), value(input % 9)]).all(|arguments| {
        let Some(expected) = run(old, &arguments, 0) else { return true };
        let allowed = |actual: Val<Bits>| expected.poison.is_one() || actual == expected;
        [0, u64::MAX, 0x5555_5555]
            .into_iter()
            .all(|junk| run(new, &arguments, junk).is_some_and(allowed))
    })
}

#[test]
fn a_function_whose_steps_are_all_proved_is_refined() {
    let rules = RuleSet::with_files(&[("wrong.rules", WRONG_RULES)]).unwrap();
    let (config, cache) = (Config::default(), Cache::in_memory());
    let mut random = StdRng::seed_from_u64(5);
    let (mut proved, mut broken) = (0, 0);
    for target in Target::all().into_iter().cycle().take(900) {
        let text = program(&mut random);
        let module = llvm::parse(&text).unwrap();
        let compiler = Compiler::new(target, &rules, Options::default());
        let id = module.function_named("f").unwrap();
        let mut old = compiler.translate(&module, id, &mut NoObserver).unwrap();
        compiler.run_passes(&mut old, Passes::Until("lower-calls"), &mut NoObserver).unwrap();
        let (mut new, mut validator) = (old.clone(), Validator::new(&config, &cache));
        // A wrong rule and a built-in one may undo each other; the steps so far must still compose.
        let _cycle = compiler.run_passes(&mut new, Passes::Until("combine-late"), &mut validator);
        let counts = validator.take_report().counts;
        let holds = refines(&old, &new);
        assert!(holds || counts.proved < counts.total, "every step was proved of:\n{text}");
        proved += u32::from(counts.proved == counts.total);
        broken += u32::from(!holds);
    }
    assert!(proved > 400 && broken > 40, "{proved} were proved and {broken} broken");
}
