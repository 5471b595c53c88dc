//! The translation from IR to MIR is proved, and no damaged copy of it is.

use lockstep_codegen::rules::RuleSet;
use lockstep_codegen::{Compiler, Observer, Options, Target, Translation};
use lockstep_ir::mir::{InstData, Opcode, Operand, Position};
use lockstep_ir::{Flags, Op, llvm};
use lockstep_verifier::{Cache, Config, Counts, Validator};

const PROGRAM: &str = "\
declare i32 @g(i32, ptr)
define i32 @f(ptr %p, i16 %i, i32 %x) {
entry:
  %slot = alloca i32
  %at = getelementptr inbounds {i8, [4 x i32]}, ptr %p, i32 1, i32 1, i16 %i
  %v = load i32, ptr %at
  %d = sub i32 %v, %x
  %f = freeze i32 %d
  store i32 %f, ptr %slot
  %c = icmp ult i32 %f, 7
  br i1 %c, label %then, label %done
then:
  %r = call i32 @g(i32 %v, ptr %slot)
  br label %done
done:
  %m = phi i32 [ %r, %then ], [ 5, %entry ]
  ret i32 %m
}
";

/// Changes an instruction, if it is of the kind.
type Damage = fn(&mut InstData) -> Option<()>;

/// Validates a copy of the translation in which the first instruction that can be is damaged.
struct Saboteur<'a>(Validator<'a>, Damage);

impl Observer for Saboteur<'_> {
    fn translated(&mut self, translation: &Translation<'_>) {
        let mut function = translation.function.clone();
        let damaged = function.all_insts().find_map(|inst| {
            let mut data = function[inst].clone();
            self.1(&mut data).map(|()| (inst, data))
        });
        let (inst, data) = damaged.expect("the damage applies");
        function.insert(Position::Before(inst), data);
        function.retire(inst);
        function.unlink(inst);
        self.0.translated(&Translation { function: &function, ..*translation });
    }
}

fn counts(damage: Damage) -> Counts {
    let (config, cache, module) =
        (Config::default(), Cache::in_memory(), llvm::parse(PROGRAM).unwrap());
    let mut saboteur = Saboteur(Validator::new(&config, &cache), damage);
    let compiler = Compiler::new(Target::all()[0], RuleSet::builtin(), Options::default());
    compiler.translate(&module, module.function_named("f").unwrap(), &mut saboteur).unwrap();
    saboteur.0.take_report().counts
}

#[test]
fn a_damaged_translation_is_never_proved() {
    assert_eq!(counts(|_| Some(())), Counts { total: 1, proved: 1, ..Counts::default() });
    let refuted: [Damage; 8] = [
        |it| (it.op()? == Op::Sub).then(|| it.operands.swap(0, 1)),
        |it| (it.op()? == Op::Sub).then(|| it.flags = Flags::NSW),
        |it| (it.op()? == Op::SExt).then(|| it.opcode = Op::ZExt.into()),
        |it| (it.op()? == Op::Freeze).then(|| it.opcode = Op::Copy.into()),
        |it| {
            let changed = !it.operands.first()?.as_imm().filter(|it| it.to_u64() == Some(5))?;
            it.operands[0] = Operand::Imm(changed);
            Some(())
        },
        |it| (it.opcode == Opcode::Branch).then(|| it.operands.swap(1, 2)),
        |it| it.access.as_mut().map(|access| access.align = 16),
        |it| (it.opcode == Opcode::Store).then(|| *it = InstData::new(Opcode::Trap, &[], [])),
    ];
    refuted.into_iter().for_each(|damage| assert_eq!(counts(damage).refuted, 1));
}
