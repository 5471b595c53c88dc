//! Simplification keeps the meaning of random expressions, and reaches the forms that proofs need.

use super::*;
use lockstep_ir::Concrete;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

#[test]
fn simplified_terms_mean_what_their_primitives_do() {
    for seed in 0..12_000 {
        let mut rng = StdRng::seed_from_u64(seed);
        let widest = [1, 2, 4, 8, 33, 70][seed as usize % 6];
        let widths = [widest, widest, rng.random_range(1..=widest)];
        let terms = Terms::new();
        let variables = widths.map(|width| terms.variable(width));
        let symbolic = random::expressions(&terms, seed, &variables, 24);
        for _ in 0..3 {
            let inputs = widths.map(|width| random::bits(&mut rng, width));
            let expected = random::expressions(&Concrete, seed, &inputs, 24);
            let model: Model = variables.into_iter().zip(inputs.clone()).collect();
            let first = [(variables[0], terms.constant(inputs[0].clone()))];
            let substituted = terms.substitute(&symbolic, &first);
            for (index, expected) in expected.iter().enumerate() {
                for term in [symbolic[index], substituted[index]] {
                    assert_eq!(terms.evaluate(term, &model), *expected, "seed {seed}, {index}");
                }
            }
        }
    }
}

#[test]
fn common_rewrites_give_the_same_term() {
    let t = Terms::new();
    let (x, y, junk) = (t.variable(32), t.variable(32), t.variable(32));
    let number = |value| t.number(32, value);
    let widened = t.add(t.join([x, junk]), t.resize(y, 64));
    assert_eq!(t.extract(widened, 0, 32), t.add(y, x));
    assert_eq!(t.add(t.add(x, number(2)), number(3)), t.add(number(5), x));
    assert_eq!(t.sub(t.add(x, y), x), y);
    assert_eq!(t.mul(x, number(8)), t.shl(&x, &number(3)));
    assert_eq!(t.and(x, number(0xff)), t.lshr(&t.shl(&x, &number(24)), &number(24)));
    assert_eq!(t.reverse(&t.reverse(&x, 8), 8), x);
    assert_eq!(t.not(t.less(number(9), x)), t.less(x, number(10)));
    assert_eq!(t.slt(&x, &number(0)), t.sign(x));
}

#[test]
fn renaming_leaves_a_formula_the_same() {
    let encode = |spare: usize, offset: u64| {
        let terms = Terms::new();
        (0..spare).for_each(|_| _ = terms.variable(8));
        let (x, y) = (terms.variable(8), terms.variable(8));
        terms.formula(terms.less(terms.add(x, terms.number(8, offset)), y)).0.encode()
    };
    assert_eq!(encode(0, 3), encode(5, 3));
    assert_ne!(encode(0, 3), encode(0, 4));
}

#[test]
fn a_deep_term_needs_no_deep_stack() {
    let terms = Terms::new();
    let (x, y) = (terms.variable(32), terms.variable(32));
    let step = |value, _| terms.add(terms.xor(terms.mul(value, y), x), y);
    let deep = terms.extract((0..40_000).fold(x, step), 0, 8);
    let expected = (0..40_000).fold(3u32, |value, _| (value.wrapping_mul(5) ^ 3).wrapping_add(5));
    let model = [(x, Bits::new(32, 3)), (y, Bits::new(32, 5))].into_iter().collect();
    assert_eq!(terms.evaluate(deep, &model), Bits::new(8, expected.into()));
    let constants = [(x, terms.number(32, 3)), (y, terms.number(32, 5))];
    assert_eq!(terms.substitute(&[deep], &constants), [terms.number(8, expected.into())]);
}
