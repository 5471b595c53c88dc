//! Verdicts on random functions of two bits and their mutants, against execution on every input,
//! poison included, under every choice. The meanings here are written apart from the product's.

use lockstep_codegen::Target;
use lockstep_ir::llvm;
use lockstep_verifier::{Cache, Comparison, Config, Unit, Verdict};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// `None` is poison.
type Value = Option<u8>;
/// From two operands and a choice; `None` is undefined behaviour.
type Meaning = fn(Value, Value, u8) -> Option<Value>;

fn signed(bits: u8) -> i8 {
    (bits << 6) as i8 >> 6
}

fn strict(x: Value, y: Value, meaning: fn(u8, u8) -> Value) -> Option<Value> {
    Some(x.zip(y).and_then(|(x, y)| Some(meaning(x, y)? & 3)))
}

/// Each defines `%D` from `%X` and `%Y`, and may use names that start with `D`.
const TEMPLATES: [(&str, Meaning); 14] = [
    ("%D = add i2 %X, %Y", |x, y, _| strict(x, y, |x, y| Some(x + y))),
    ("%D = add nsw i2 %X, %Y", |x, y, _| {
        strict(x, y, |x, y| (-2..2).contains(&(signed(x) + signed(y))).then_some(x + y))
    }),
    ("%D = sub nuw i2 %X, %Y", |x, y, _| strict(x, y, u8::checked_sub)),
    ("%D = and i2 %X, %Y", |x, y, _| strict(x, y, |x, y| Some(x & y))),
    ("%D = xor i2 %X, %Y", |x, y, _| strict(x, y, |x, y| Some(x ^ y))),
    ("%D = shl i2 %X, %Y", |x, y, _| strict(x, y, |x, y| (y < 2).then_some(x << y))),
    ("%D = udiv i2 %X, %Y", |x, y, _| y.filter(|&y| y != 0).map(|y| x.map(|x| x / y))),
    ("%D = freeze i2 %X", |x, _, choice| Some(x.or(Some(choice)))),
    ("%D = or i2 0, 1", |_, _, _| Some(Some(1))),
    ("%Dc = icmp eq i2 %X, 0\n%D = select i1 %Dc, i2 %Y, i2 1", |x, y, _| {
        Some(x.and_then(|x| if x == 0 { y } else { Some(1) }))
    }),
    (
        "%Dc = icmp eq i2 %X, 0\nbr i1 %Dc, label %Da, label %Db\nDa:\nbr label %Dj\nDb:\n\
         br label %Dj\nDj:\n%D = phi i2 [%Y, %Da], [1, %Db]",
        |x, y, _| Some(if x? == 0 { y } else { Some(1) }),
    ),
    ("store i2 %X, ptr %cells\n%D = load i2, ptr %cells", |x, _, _| Some(x)),
    (
        "store i2 1, ptr %cells\n%Dp = getelementptr inbounds i8, ptr %cells, i2 %Y\n\
         store i2 %X, ptr %Dp\n%D = load i2, ptr %cells",
        |x, y, _| (y? < 2).then_some(if y? == 0 { x } else { Some(1) }),
    ),
    ("%D = call i2 @second(i2 %X, i2 %Y)", |x, y, _| x.map(|_| y)),
];

/// A template and its operands. The arguments are values 0 and 1.
type Inst = (usize, usize, usize);

fn text(name: &str, body: &[Inst]) -> String {
    let line = |(def, &(template, x, y)): (usize, &Inst)| {
        let names = [("D", def), ("X", x), ("Y", y)];
        let text = TEMPLATES[template].0.to_owned() + "\n";
        names.iter().fold(text, |text, (name, number)| text.replace(name, &format!("v{number}")))
    };
    let lines: String = (2..).zip(body).map(line).collect();
    format!(
        "define i2 @{name}(i2 %v0, i2 %v1) {{\n%cells = alloca [2 x i8]\n{lines}ret i2 %v4\n}}\n"
    )
}

fn behaviours(body: &[Inst], arguments: [Value; 2]) -> Vec<Option<Value>> {
    let run = |choices: u8| {
        let mut values = arguments.to_vec();
        for (index, &(template, x, y)) in body.iter().enumerate() {
            values.push(TEMPLATES[template].1(values[x], values[y], choices >> (2 * index) & 3)?);
        }
        values.pop()
    };
    (0..64).map(run).collect()
}

fn refines(old: &[Inst], new: &[Inst]) -> bool {
    (0..25).all(|number: u8| {
        let arguments = [number / 5, number % 5].map(|bits| (bits < 4).then_some(bits));
        let allowed = behaviours(old, arguments);
        let allows = |new: Option<Value>| {
            allowed
                .iter()
                .any(|&old| old.is_none() || old == new || old == Some(None) && new.is_some())
        };
        behaviours(new, arguments).into_iter().all(allows)
    })
}

#[test]
fn verdicts_on_functions_agree_with_exhaustive_execution() {
    let (config, cache) = (Config::default(), Cache::in_memory());
    let (mut proved, mut undecided) = (0, Vec::new());
    for seed in 0..600 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let changed = rng.random_range(0..3);
        let mut inst = |def: usize| {
            (
                rng.random_range(0..TEMPLATES.len()),
                rng.random_range(0..def),
                rng.random_range(0..def),
            )
        };
        let old = [2, 3, 4].map(&mut inst);
        let mut new = old;
        new[changed] = inst(changed + 2);
        let second = "define i2 @second(i2 noundef %x, i2 %y) {\nret i2 %y\n}\n";
        let text = [second.into(), text("src", &old), text("tgt", &new)].concat();
        let module = llvm::parse(&text).unwrap();
        let unit = Unit { module: &module, machine_functions: &[] };
        let comparison =
            Comparison::new(unit, unit, Target::all()[1].layout()).without_undef_inputs();
        let checked = comparison.check("src", "tgt", &config, &cache);
        match comparison.settle(vec![checked]).remove(0) {
            Verdict::Undecided(reason) => undecided.push(format!("{text}{reason}")),
            verdict => {
                assert_eq!(verdict == Verdict::Proved, refines(&old, &new), "{text}{verdict:#?}");
                proved += u32::from(verdict == Verdict::Proved);
            }
        }
    }
    assert!(undecided.len() <= 6, "{} undecided, such as\n{}", undecided.len(), undecided[0]);
    assert!((100..500).contains(&proved));
}
