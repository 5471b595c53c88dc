//! Turns a panic in the code under test into a value, and keeps it off standard error.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The error has the panic's place on its first line, and its message below.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                return usual(info);
            }
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            MESSAGE.set(format!("panic at {place}\n{}", info.payload_as_str().unwrap_or_default()));
        }));
    });
    let was_catching = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    outcome.map_err(|_| MESSAGE.take())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_gives_its_place_and_message() {
        let message = super::catch(|| panic!("no register is left")).unwrap_err();
        let (place, text) = message.split_once('\n').unwrap();
        assert!(place.contains("panics.rs"), "{place}");
        assert_eq!(text, "no register is left");
    }
}
