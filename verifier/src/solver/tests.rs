//! Each route against evaluation, and then the whole solver on the identities that lowering uses.

use super::*;
use crate::term::random;
use lockstep_ir::semantics::{Arithmetic, Format, Val, evaluate};
use lockstep_ir::{Concrete, Domain, Flags, Op};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Every assignment of the formula's variables.
fn assignments(formula: &Formula) -> impl Iterator<Item = Vec<Bits>> {
    let total: u32 = formula.variables().map(|(_, width)| width).sum();
    (0..1u64 << total).map(|mut all| {
        let take = |(_, width)| {
            let value = Bits::new(width, all);
            all >>= width;
            value
        };
        formula.variables().map(take).collect()
    })
}

/// Formulas over at most nine bits, each saying that a random expression has a given value.
fn small_formulas(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (u64, Formula)> {
    seeds.flat_map(|seed| {
        let (terms, mut rng) = (Terms::new(), StdRng::seed_from_u64(seed));
        let variables = [4, rng.random_range(1..=4), 1].map(|width| terms.variable(width));
        let values = random::expressions(&terms, seed, &variables, 12);
        let mut formula = |&value: &Term| {
            let wanted = terms.constant(random::bits(&mut rng, terms.width(value)));
            (seed, terms.formula(terms.equal(value, wanted)).0)
        };
        values[9..]
            .iter()
            .map(&mut formula)
            .filter(|(_, formula)| formula.nodes.len() > 5)
            .collect::<Vec<_>>()
    })
}

fn is_satisfiable(formula: &Formula) -> bool {
    assignments(formula).any(|values| formula.evaluate(&values).is_one())
}

#[test]
fn both_routes_to_z3_agree_with_exhaustive_evaluation() {
    let (mut unsatisfiable, mut shown_over_integers) = (0, 0);
    for (seed, formula) in small_formulas(0..250) {
        let expected = is_satisfiable(&formula);
        match bit_vectors::decide(&formula, &[], Effort::new(1)) {
            Answer::Satisfiable(values) => {
                assert!(formula.evaluate(&values).is_one(), "seed {seed}")
            }
            answer => assert!(answer == Answer::Unsatisfiable && !expected, "seed {seed}"),
        }
        let shown = integer::decide(&formula, Effort::new(1)) == Answer::Unsatisfiable;
        assert!(!(shown && expected), "seed {seed}");
        unsatisfiable += u32::from(!expected);
        shown_over_integers += u32::from(shown);
    }
    assert!(unsatisfiable > 30 && 4 * shown_over_integers > 3 * unsatisfiable);
}

#[test]
fn diagrams_agree_with_exhaustive_evaluation() {
    let mut stated = 0;
    for (seed, formula) in small_formulas(0..3000) {
        match diagrams::decide(&formula, Effort::new(1)) {
            Answer::Satisfiable(values) => {
                assert!(formula.evaluate(&values).is_one(), "seed {seed}");
                if let Some(simpler) = cases::with_stated_bits(&formula) {
                    assert!(is_satisfiable(&simpler), "seed {seed}");
                    stated += 1;
                }
            }
            answer => {
                assert!(answer == Answer::Unsatisfiable && !is_satisfiable(&formula), "seed {seed}")
            }
        }
    }
    assert!(stated > 20);
}

/// Wide enough for the tables to grow, and with a premise that is built into a narrow variable.
#[test]
fn diagrams_find_a_planted_solution_of_a_wide_formula() {
    let mut decided = 0;
    for seed in 0..400 {
        let (terms, mut rng) = (Terms::new(), StdRng::seed_from_u64(seed));
        let widths = [[17, 33, 64][seed as usize % 3], 17, 5];
        let variables = widths.map(|width| terms.variable(width));
        let inputs = widths.map(|width| random::bits(&mut rng, width));
        let pin = |variables: &[Term], inputs: &[Bits]| {
            let values = random::expressions(&Concrete, seed, inputs, 6).into_iter();
            let all = random::expressions(&terms, seed, variables, 6).into_iter().zip(values);
            terms.all(all.skip(3).map(|(term, value)| terms.equal(term, terms.constant(value))))
        };
        let both = terms.and(pin(&variables, &inputs), pin(&variables[2..], &inputs[2..]));
        let formula = terms.formula(both).0;
        match diagrams::decide(&formula, Effort(4)) {
            Answer::Satisfiable(values) => {
                assert!(formula.evaluate(&values).is_one(), "seed {seed}")
            }
            Answer::Unsatisfiable => panic!("seed {seed}"),
            Answer::Unknown(_) => continue,
        }
        decided += 1;
    }
    assert!(decided > 200);
}

#[test]
fn a_stated_range_loses_none_of_its_values() {
    let mut narrowed = 0;
    for case in 0..1 << 12 {
        let terms = Terms::new();
        let [offset, bound, value] = [0, 4, 8].map(|low| terms.number(4, case >> low));
        let x = terms.variable(4);
        let is_value = terms.equal(terms.mul(x, terms.number(4, 11)), value);
        let formula = terms.formula(terms.and(terms.less(terms.add(x, offset), bound), is_value)).0;
        if let Some(simpler) = cases::with_stated_bits(&formula) {
            assert_eq!(is_satisfiable(&simpler), is_satisfiable(&formula), "case {case}");
            narrowed += 1;
        }
    }
    assert!(narrowed > 48);
}

fn boundary_float(rng: &mut StdRng, width: u32) -> Bits {
    let format = Format::of(width);
    let centre = match rng.random_range(0..6) {
        0 => Bits::zero(width),
        1 => format.infinity(),
        2 => Bits::power_of_two(width, format.fraction),
        3 => format.power_of_two(rng.random_range(-12..12)),
        4 => {
            &format.power_of_two(0) | &Bits::from_u128(format.fraction, rng.random()).resize(width)
        }
        _ => Bits::from_u128(width, rng.random()),
    };
    let near = &centre + &Bits::from_i64(width, rng.random_range(-1..=1));
    Concrete.with_sign(&near, &Bits::from_bool(rng.random()))
}

#[test]
fn z3_gives_floats_the_bits_that_evaluation_does() {
    use Arithmetic::*;
    let mut rng = StdRng::seed_from_u64(0);
    for (op, count) in [(Add, 2), (Mul, 2), (Div, 2), (Sqrt, 1), (Fma, 3)] {
        for width in Format::WIDTHS.into_iter().cycle().take(48) {
            let terms = Terms::new();
            let values = Vec::from_iter((0..=count).map(|_| boundary_float(&mut rng, width)));
            let variables = Vec::from_iter(values.iter().map(|_| terms.variable(width)));
            let exact = terms.float(op, &variables[1..]);
            let results = terms.join([exact, terms.choose_nan(exact, variables[0])]);
            let answer = terms.variable(2 * width);
            // Constants take the variables' places after simplification, which would fold them.
            let (mut formula, order) = terms.formula(terms.equal(results, answer));
            for ((place, _), term) in Vec::from_iter(formula.variables()).into_iter().zip(order) {
                if let Some(index) = variables.iter().position(|&it| it == term) {
                    formula.nodes[place].kind = Kind::Constant(values[index].clone());
                }
            }
            let model = variables.iter().copied().zip(values.clone()).collect();
            let expected = Answer::Satisfiable(vec![terms.evaluate(results, &model)]);
            assert_eq!(blast(&formula, Effort::new(1)), expected, "{op:?} of {values:?}");
        }
    }
}

#[test]
fn half_arithmetic_is_the_same_by_way_of_a_wider_format() {
    use Arithmetic::*;
    let mut rng = StdRng::seed_from_u64(0);
    for (op, count) in [(Add, 2), (Mul, 2), (Div, 2), (Rem, 2), (Sqrt, 1), (Fma, 3)] {
        for _ in 0..4000 {
            let halves = Vec::from_iter((0..count).map(|_| boundary_float(&mut rng, 16)));
            let terms = Terms::new();
            let constants = Vec::from_iter(halves.iter().map(|it| terms.constant(it.clone())));
            let found = terms.value(floats::by_wider_format(&terms, op, &constants));
            assert_eq!(found, Some(op.apply(&halves)), "{op:?} of {halves:?}");
        }
    }
}

#[test]
fn unknown_functions_allow_all_that_floats_do() {
    use Arithmetic::*;
    let mut rng = StdRng::seed_from_u64(0);
    for round in 0..120 {
        let (op, count) = [(Add, 2), (Mul, 2), (Div, 2), (Rem, 2), (Sqrt, 1), (Fma, 3)][round % 6];
        let (terms, pool) = (Terms::new(), [(); 2].map(|()| boundary_float(&mut rng, 16)));
        let mut truths = Vec::new();
        for _ in 0..3 {
            let values = Vec::from_iter((0..count).map(|_| pool[rng.random_range(0..2)].clone()));
            let variables = Vec::from_iter(values.iter().map(|_| terms.variable(16)));
            let pinned = variables.iter().copied().zip(values.clone());
            let all = pinned.chain([(terms.float(op, &variables), op.apply(&values))]);
            truths.extend(all.map(|(term, value)| terms.equal(term, terms.constant(value))));
        }
        let (opaque, _) = floats::without_floats(&terms.formula(terms.all(truths)).0);
        assert!(
            matches!(blast(&opaque, Effort::new(1)), Answer::Satisfiable(_)),
            "{op:?} of {pool:?}"
        );
    }
}

#[test]
fn no_case_is_lost_in_splitting() {
    let mut split = 0;
    for (seed, formula) in small_formulas(0..6000) {
        if let Some(open) = cases::open_cases(&formula, Effort::new(1)) {
            assert!(open.iter().any(is_satisfiable) || !is_satisfiable(&formula), "seed {seed}");
            split += 1;
        }
    }
    assert!(split > 100);
}

#[test]
fn every_polynomial_has_the_value_and_range_of_its_node() {
    for (seed, formula) in small_formulas(0..4000) {
        let problem = integer::Problem::new(&formula, usize::MAX).unwrap();
        for inputs in assignments(&formula).step_by(seed as usize % 16 * 2 + 17) {
            assert_eq!(
                problem.evaluate(&inputs),
                formula.evaluate(&inputs).is_one(),
                "seed {seed}"
            );
        }
    }
}

/// Builds two terms, and asks whether they can differ.
fn can_differ(build: impl FnOnce(&Terms) -> (Term, Term)) -> bool {
    let (config, cache, terms) = (Config::default(), Cache::in_memory(), Terms::new());
    let (a, b) = build(&terms);
    match Solver::new(&config, &cache).satisfy(&terms, terms.not(terms.equal(a, b))) {
        Answer::Unknown(reason) => panic!("{reason}"),
        answer => answer != Answer::Unsatisfiable,
    }
}

fn apply(t: &Terms, op: Op, operands: &[Term], results: usize) -> Vec<Term> {
    let values: Vec<_> = operands.iter().map(|&bits| Val::defined(t, bits)).collect();
    let widths = vec![t.width(operands[0]); results];
    evaluate(t, op, Flags::empty(), &values, &widths)
        .results
        .iter()
        .map(|value| value.bits)
        .collect()
}

/// The low `columns` limbs of a product, summed column by column with counted carries.
fn by_columns(t: &Terms, a: Term, b: Term, limb: u32, columns: usize, by_compare: bool) -> Term {
    let limbs = |whole| -> Vec<Term> {
        let count = t.width(whole).div_ceil(limb);
        let padded = t.join([whole, t.variable(limb)]);
        (0..count).map(|index| t.extract(padded, index * limb, limb)).collect()
    };
    let mut addends = vec![Vec::new(); 2 * columns + 2];
    let (left, right) = (limbs(a), limbs(b));
    for (i, &x) in left.iter().enumerate() {
        for (j, &y) in right.iter().enumerate().take(columns.saturating_sub(i)) {
            addends[i + j].push(t.mul(x, y));
            addends[i + j + 1].push(apply(t, Op::UMulH, &[x, y], 1)[0]);
        }
    }
    let mut carries = t.number(limb, 0);
    t.join(addends[..columns].iter().map(|column| {
        let mut sum = std::mem::replace(&mut carries, t.number(limb, 0));
        for &addend in column {
            let added = apply(t, Op::UAddO, &[sum, addend], 2);
            sum = added[0];
            let carry = if by_compare { t.resize(t.less(sum, addend), limb) } else { added[1] };
            carries = t.add(carries, carry);
        }
        sum
    }))
}

#[test]
fn multiplies_narrowed_to_limbs_are_proved() {
    for (limb, by_compare) in [(32, false), (32, true), (64, false)] {
        for width in [65u32, 96, 127, 128, 160, 200, 255, 256] {
            let columns = width.div_ceil(limb) as usize;
            assert!(!can_differ(|t| {
                let (a, b) = (t.variable(width), t.variable(width));
                (t.mul(a, b), t.resize(by_columns(t, a, b, limb, columns, by_compare), width))
            }));
        }
        for width in [2 * limb, 4 * limb] {
            assert!(!can_differ(|t| {
                let (a, b) = (t.variable(width), t.variable(width));
                let full = by_columns(t, a, b, limb, (2 * width / limb) as usize, by_compare);
                (apply(t, Op::UMulH, &[a, b], 1)[0], t.extract(full, width, width))
            }));
        }
    }
}

#[test]
fn signed_high_multiplies_and_overflow_checks_are_proved() {
    for width in [32, 64, 128] {
        assert!(!can_differ(|t| {
            let (a, b) = (t.variable(width), t.variable(width));
            let fix = |x, y| t.and(t.sext(&t.sign(x), width), y);
            let unsigned = apply(t, Op::UMulH, &[a, b], 1)[0];
            (apply(t, Op::SMulH, &[a, b], 1)[0], t.sub(t.sub(unsigned, fix(a, b)), fix(b, a)))
        }));
        assert!(!can_differ(|t| {
            let (a, b) = (t.variable(width - 9), t.variable(width - 9));
            let wide = t.mul(t.sext(&a, 2 * width), t.sext(&b, 2 * width));
            let fits = t.equal(wide, t.sext(&t.resize(wide, width - 9), 2 * width));
            (t.is_zero(apply(t, Op::SMulO, &[a, b], 2)[1]), fits)
        }));
    }
}

#[test]
fn division_identities_are_proved() {
    for width in [16, 33, 64, 128] {
        for (divide, remainder) in [(Op::UDiv, Op::URem), (Op::SDiv, Op::SRem)] {
            assert!(!can_differ(|t| {
                let (a, b) = (t.variable(width), t.variable(width));
                let quotient = apply(t, divide, &[a, b], 1)[0];
                (apply(t, remainder, &[a, b], 1)[0], t.sub(a, t.mul(quotient, b)))
            }));
            for op in [divide, remainder] {
                assert!(!can_differ(|t| {
                    let (a, b) = (t.variable(width), t.variable(width));
                    let extend = |x| match divide {
                        Op::SDiv => t.sext(&x, width + 31),
                        _ => t.resize(x, width + 31),
                    };
                    let wide = apply(t, op, &[extend(a), extend(b)], 1)[0];
                    (apply(t, op, &[a, b], 1)[0], t.resize(wide, width))
                }));
            }
        }
    }
}

/// Granlund and Montgomery's sequences, with `error` added to the multiplier.
fn divide_by_multiplying(t: &Terms, x: Term, divisor: u64, signed: bool, error: i64) -> Term {
    let width = t.width(x);
    let shift = (divisor - 1).ilog2();
    let scale = Bits::power_of_two(256, width + shift + u32::from(!signed));
    let multiplier = &scale.udiv(&Bits::new(256, divisor)) + &Bits::from_i64(256, 1 + error);
    let multiplier = t.constant(multiplier.resize(width));
    let shift = t.number(width, shift.into());
    if signed {
        let high = apply(t, Op::SMulH, &[x, multiplier], 1)[0];
        return t.add(t.ashr(&t.add(high, x), &shift), t.resize(t.sign(x), width));
    }
    let high = apply(t, Op::UMulH, &[x, multiplier], 1)[0];
    t.lshr(&t.add(t.lshr(&t.sub(x, high), &t.number(width, 1)), high), &shift)
}

#[test]
fn division_by_any_constant_is_decided() {
    let mut rng = StdRng::seed_from_u64(0);
    for round in 0..120 {
        let (width, signed) = ([32, 64][round % 2], round % 4 < 2);
        let bits = rng.random_range(3..=width - u32::from(signed));
        let divisor = (rng.random::<u64>() | 1 << 63) >> (64 - bits);
        for error in [0, -1].into_iter().filter(|_| !divisor.is_power_of_two()) {
            let differs = can_differ(|t| {
                let (x, op) = (t.variable(width), if signed { Op::SDiv } else { Op::UDiv });
                let exact = apply(t, op, &[x, t.number(width, divisor)], 1)[0];
                (exact, divide_by_multiplying(t, x, divisor, signed, error))
            });
            assert_eq!(differs, error != 0, "i{width} by {divisor}, signed: {signed}");
        }
    }
}

#[test]
fn population_count_by_masks_is_proved() {
    for width in [32, 64, 128] {
        assert!(!can_differ(|t| {
            let x = t.variable(width);
            let bytes =
                |byte: u8| t.constant(Bits::from_le_bytes(width, &vec![byte; width as usize / 8]));
            let down = |value, by: u32| t.lshr(&value, &t.number(width, by.into()));
            let pairs = t.sub(x, t.and(down(x, 1), bytes(0x55)));
            let nibbles = t.add(t.and(pairs, bytes(0x33)), t.and(down(pairs, 2), bytes(0x33)));
            let counts = t.and(t.add(nibbles, down(nibbles, 4)), bytes(0x0f));
            (t.count_ones(&x), down(t.mul(counts, bytes(1)), width - 8))
        }));
    }
}
