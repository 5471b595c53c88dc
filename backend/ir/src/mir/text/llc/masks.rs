//! What a register mask asks of a callee, beside what the standard convention preserves.

use super::values::Importer;

/// When a callee that keeps to the standard convention preserves a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Preserved {
    Always,
    /// It is or holds an odd float register of MIPS. With `+fp64` that is no half of an even one.
    WithPairedFloats,
    Never,
}

impl Importer<'_, '_> {
    /// For all that `mask` counts on. `keeps_first` says that the callee returns its first argument.
    pub fn preserved(&self, mask: &[&str], keeps_first: bool) -> Preserved {
        let registers = match mask {
            [name] if !name.starts_with('$') => {
                let plain = name.strip_suffix("_thisreturn").filter(|_| keeps_first);
                return match (self.is_aarch64(), plain.unwrap_or(name)) {
                    (true, "csr_aarch64_aapcs" | "csr_darwin_aarch64_aapcs")
                    | (false, "csr_o32_fp64") => Preserved::Always,
                    (false, "csr_o32" | "csr_o32_fpxx") => Preserved::WithPairedFloats,
                    _ => Preserved::Never,
                };
            }
            // A dump cuts the list short. What follows `$w19` is preserved, or contains a register
            // that precedes it.
            [shown @ .., "and", _, "more..."] if shown.contains(&"$w19") => shown,
            all => all,
        };
        let one = |register: &&str| match register.strip_prefix('$') {
            Some(name) if !self.is_aarch64() => in_o32(name),
            Some(name) if is_in_aapcs64(name, keeps_first) => Preserved::Always,
            _ => Preserved::Never,
        };
        registers.iter().map(one).max().unwrap_or(Preserved::Never)
    }
}

/// The letters that a name starts with, and the number that is all the rest.
fn split(name: &str) -> (&str, Option<u32>) {
    let (letters, digits) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    digits.parse().map_or((name, None), |number| (letters, Some(number)))
}

/// `$d8_d9` is a tuple. `$s8_hi` is the upper half of `$d8`, and `$d8_hi` that of `$q8`.
fn is_in_aapcs64(name: &str, keeps_first: bool) -> bool {
    let halved = name.strip_suffix("_hi");
    halved.unwrap_or(name).split('_').all(|part| match split(part) {
        ("fp" | "lr" | "wzr" | "xzr", None) | ("b" | "h" | "s", Some(8..=15)) => true,
        ("w" | "x", Some(number)) => number >= 19 || number == 0 && keeps_first,
        ("d", Some(8..=15)) => halved.is_none(),
        _ => false,
    })
}

/// `$d10` is `$f20` with `$f21`, but `$d10_64` is `$f10` with `$f_hi10`.
fn in_o32(name: &str) -> Preserved {
    let widened = name.strip_suffix("_64");
    match (split(widened.unwrap_or(name)), widened.is_some()) {
        (("fp" | "ra" | "zero", None) | ("s", Some(0..=7)), _) => Preserved::Always,
        (("f" | "f_hi", Some(number @ 20..=30)), false) | (("d", Some(number @ 20..=30)), true)
            if number.is_multiple_of(2) =>
        {
            Preserved::Always
        }
        (("f", Some(21..=31)) | ("d", Some(10..=15)), false) => Preserved::WithPairedFloats,
        _ => Preserved::Never,
    }
}
