//! Flips single bits in objects that are proved, and fails if one that the emulator shows to be wrong
//! is still proved. Every second such object of ours is tried with damaged hints too.
//!
//!     flip-bits FLIPS SEED [--llc PROGRAM] FILE...

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Hints, Level, NoObserver, Options, Passes, Target};
use lockstep_emulator::{Emulator, Verdict as Run};
use lockstep_ir::llvm::{self, FuncId, Module};
use lockstep_ir::mir::Function;
use lockstep_platform::Toolchain;
use lockstep_verifier::{Bytes, Cache, Config, Verdict};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::error::Error;
use std::process::Command;

const TARGETS: [&str; 3] = ["aarch64", "mips", "mipsel"];
const RUNS: usize = 12;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Debug, Default)]
struct Tally {
    objects: usize,
    flips: usize,
    /// Those that a run showed to be wrong, and those of them that were refuted.
    wrong: usize,
    refuted: usize,
    false_proofs: Vec<String>,
}

struct Subject<'a> {
    module: &'a Module,
    target: &'static Target,
    toolchain: Toolchain,
    object: Vec<u8>,
    /// For our own code, with what selection made of it.
    functions: Vec<(FuncId, Option<(Function, Hints)>)>,
    cache: &'a Cache,
}

impl<'a> Subject<'a> {
    fn ours(
        module: &'a Module,
        target: &'static Target,
        level: Level,
        cache: &'a Cache,
    ) -> Outcome<Subject<'a>> {
        let mut options = Options::default();
        options.level = level;
        let compiler = Compiler::new(target, RuleSet::builtin(), options);
        let (mut functions, mut codes) = (Vec::new(), Vec::new());
        for id in module.definitions() {
            let mut function = compiler.translate(module, id, &mut NoObserver)?;
            compiler.run_passes(&mut function, Passes::All, &mut NoObserver)?;
            let code = compiler.finish(&function)?;
            functions.push((id, Some((function, code.hints.clone()))));
            codes.push(code);
        }
        Ok(Subject {
            module,
            target,
            toolchain: Toolchain::default(),
            object: compiler.object(module, &codes)?,
            functions,
            cache,
        })
    }

    fn of_llc(
        module: &'a Module,
        target: &'static Target,
        command: [&str; 3],
        cache: &'a Cache,
    ) -> Outcome<Subject<'a>> {
        let options = [
            &format!("-mtriple={}", target.triple()),
            "-relocation-model=pic",
            "-filetype=obj",
            "-o",
            "-",
        ];
        let output = Command::new(command[0]).args(&command[1..]).args(options).output()?;
        let functions = module.definitions().map(|id| (id, None)).collect();
        Ok(Subject {
            module,
            target,
            toolchain: Toolchain::llc(&options),
            object: output.stdout,
            functions,
            cache,
        })
    }

    /// The first verdict that is not a proof, starting from the function with the index `first`.
    fn judge(&self, object: &[u8], first: usize, mut damage: Option<&mut StdRng>) -> Verdict {
        let config = &Config { solver_limit: 0, ..Config::default() };
        let bytes = match Bytes::new(self.module, self.target.isa(), object, self.toolchain.clone())
        {
            Ok(bytes) => bytes,
            Err(error) => return Verdict::open(error.to_string()),
        };
        let order = self.functions[first..].iter().chain(&self.functions[..first]);
        let mut verdicts = order.map(|(id, ours)| {
            let attempt = match ours {
                Some((function, hints)) => {
                    let hints =
                        damage.as_mut().map_or_else(|| hints.clone(), |rng| damaged(hints, rng));
                    bytes.refines(*id, function, &hints, config, self.cache)
                }
                None => bytes.implements(*id, config, self.cache).attempt,
            };
            attempt.unwrap_or_else(Verdict::from)
        });
        verdicts.find(|it| *it != Verdict::Proved).unwrap_or(Verdict::Proved)
    }

    /// The index of a function that some run finds wrong.
    fn run(&self, emulator: &mut Emulator, object: &[u8]) -> Option<usize> {
        let mut program = emulator.load_from(self.toolchain.clone(), self.module, object).ok()?;
        self.functions.iter().position(|&(id, _)| {
            program
                .inputs(id, 0, RUNS)
                .iter()
                .any(|it| matches!(program.run(id, it).verdict, Run::Mismatch(_)))
        })
    }

    fn flip(&self, name: &str, flips: usize, rng: &mut StdRng, tally: &mut Tally) {
        if self.judge(&self.object, 0, None) != Verdict::Proved {
            return;
        }
        let emulator = &mut Emulator::new(self.target.family(), self.target.layout());
        (tally.objects, tally.flips) = (tally.objects + 1, tally.flips + flips);
        for _ in 0..flips {
            let (mut object, bit) =
                (self.object.clone(), rng.random_range(0..8 * self.object.len()));
            object[bit / 8] ^= 1 << (bit % 8);
            let Some(first) = self.run(emulator, &object) else { continue };
            tally.wrong += 1;
            let verdict = self.judge(&object, first, None);
            tally.refuted += usize::from(matches!(verdict, Verdict::Refuted(_)));
            let damages = tally.wrong.is_multiple_of(2) && !self.toolchain.is_llc();
            if verdict == Verdict::Proved
                || damages && self.judge(&object, first, Some(rng)) == Verdict::Proved
            {
                tally.false_proofs.push(format!(
                    "{name} on {}, bit {} of byte {:#x}",
                    self.target.name(),
                    bit % 8,
                    bit / 8
                ));
            }
        }
    }
}

fn damaged(hints: &Hints, rng: &mut StdRng) -> Hints {
    let mut hints = hints.clone();
    hints.blocks.retain_mut(|(_, word)| {
        *word = word.wrapping_add_signed([0, 0, 0, 1, -1, 1000][rng.random_range(0..6)]);
        rng.random_ratio(7, 8)
    });
    hints.skips.extend((0..4).map(|_| rng.random_range(0..60)));
    hints
        .slots
        .iter_mut()
        .for_each(|(offset, _)| *offset += [0, 0, 8, -8, 16, i64::MIN / 2][rng.random_range(0..6)]);
    hints
}

fn campaign(flips: usize, seed: u64, llc: Option<&str>, files: &[String]) -> Outcome<Tally> {
    let (mut tally, rng, cache) =
        (Tally::default(), &mut StdRng::seed_from_u64(seed), &Cache::default());
    for file in files {
        let module =
            &llvm::parse(&std::fs::read_to_string(file)?).map_err(|it| format!("{file}: {it}"))?;
        for target in TARGETS.into_iter().filter_map(Target::named) {
            for (level, option) in [(Level::O0, "-O0"), (Level::O2, "-O2")] {
                let subject = match llc {
                    Some(llc) => Subject::of_llc(module, target, [llc, option, file], cache)?,
                    None => Subject::ours(module, target, level, cache)?,
                };
                subject.flip(&format!("{file} {option}"), flips, rng, &mut tally);
            }
        }
    }
    Ok(tally)
}

fn main() -> Outcome<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (flips, seed, llc, files) = match &arguments[..] {
        [flips, seed, option, llc, files @ ..] if option == "--llc" => {
            (flips, seed, Some(&**llc), files)
        }
        [flips, seed, files @ ..] => (flips, seed, None, files),
        _ => return Err("usage: flip-bits FLIPS SEED [--llc PROGRAM] FILE...".into()),
    };
    let Tally { objects, flips, wrong, refuted, false_proofs } =
        campaign(flips.parse()?, seed.parse()?, llc, files)?;
    false_proofs.iter().for_each(|it| println!("proved, and wrong: {it}"));
    println!(
        "{objects} objects, {flips} flips, {wrong} wrong in a run: {refuted} refuted, {} proved",
        false_proofs.len()
    );
    (wrong > 0 && false_proofs.is_empty()).then_some(()).ok_or("the campaign failed".into())
}

#[test]
fn no_flipped_bit_and_no_damaged_hint_gives_a_false_proof() {
    let file = format!("{}/../../corpus/bytes/small.ll", env!("CARGO_MANIFEST_DIR"));
    let tally = campaign(40, 1, None, &[file]).unwrap();
    assert!(tally.objects == 6 && tally.wrong >= 30 && tally.false_proofs.is_empty(), "{tally:?}");
}
