//! Panics through several frames, and prints what each destructor and `catch_unwind` sees.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::panic;

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {}, panicking: {}", self.0, std::thread::panicking());
    }
}

#[inline(never)]
fn descend(kind: u32, depth: u32) -> u64 {
    let (_own, numbers) = (Noisy(depth), Vec::from_iter(0..u64::from(40 + depth)));
    let below = match (depth, kind) {
        (1.., _) => descend(kind, depth - 1),
        (_, 0) => numbers[black_box(99)],
        (_, 1) => 7 / black_box(0),
        (_, 2) => panic::panic_any(17_u8),
        (_, 3) => panic!("kind {kind}"),
        _ => 1,
    };
    below + numbers.iter().map(|it| it * it).sum::<u64>()
}

fn main() {
    panic::set_hook(Box::new(|_| println!("hook")));
    let mut outcomes = BTreeMap::new();
    for kind in 0..5 {
        let inner = || panic::catch_unwind(|| descend(kind, 2)).unwrap_or_else(|it| panic::resume_unwind(it));
        let outcome = match panic::catch_unwind(inner) {
            Ok(sum) => format!("{sum}, or {:.2}", (sum as f64).sqrt()),
            Err(payload) => format!("{:?} {:?}", payload.downcast_ref::<String>(), payload.downcast_ref::<u8>()),
        };
        outcomes.insert(kind, outcome);
    }
    println!("{outcomes:#?}");
    println!("{}", std::thread::spawn(|| descend(3, 1)).join().is_err());
}
