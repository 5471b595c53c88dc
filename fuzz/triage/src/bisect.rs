//! Binary search for the point at which a failure begins.

/// The least number above `good` for which `is_bad` holds, given that it holds for `bad`.
pub(crate) fn first_bad(mut good: u64, mut bad: u64, is_bad: impl Fn(u64) -> bool) -> u64 {
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if is_bad(middle) { &mut bad } else { &mut good } = middle;
    }
    bad
}
