//! Binary search for the point at which a failure begins.

use std::convert::Infallible;

/// The least number above `good` for which `is_bad` holds, given that it holds for `bad`.
pub(crate) fn first_bad(good: u64, bad: u64, is_bad: impl Fn(u64) -> bool) -> u64 {
    let Ok(first) = try_first_bad(good, bad, |it| Ok::<_, Infallible>(is_bad(it)));
    first
}

pub(crate) fn try_first_bad<E>(
    mut good: u64,
    mut bad: u64,
    is_bad: impl Fn(u64) -> Result<bool, E>,
) -> Result<u64, E> {
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if is_bad(middle)? { &mut bad } else { &mut good } = middle;
    }
    Ok(bad)
}
