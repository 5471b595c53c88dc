use super::*;
use crate::term::random;
use lockstep_ir::semantics::{Val, evaluate};
use lockstep_ir::{Domain, Flags, Op};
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
fn both_routes_agree_with_exhaustive_evaluation() {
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
