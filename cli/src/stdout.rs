//! Whether standard output can be written at all.
//!
//! Rust hides that it cannot: before `main` it opens `/dev/null` in place of a closed descriptor,
//! and it reports a write to a read-only one as done. So a constructor looks first.

use rustix::fs::{OFlags, fcntl_getfl};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_WRITABLE: AtomicBool = AtomicBool::new(true);

ctor::declarative::ctor! {
    // One system call and one store need nothing of Rust's runtime.
    #[ctor(unsafe)]
    fn look_before_main() {
        let flags = fcntl_getfl(io::stdout());
        let is_writable = flags.is_ok_and(|it| it.intersects(OFlags::WRONLY | OFlags::RDWR));
        IS_WRITABLE.store(is_writable, Ordering::Relaxed);
    }
}

pub fn check_writable() -> io::Result<()> {
    let closed = || io::Error::other("it is closed, or open only for reading");
    IS_WRITABLE.load(Ordering::Relaxed).then_some(()).ok_or_else(closed)
}

/// Whether `path` is one of the system's names for standard output.
pub fn is_named_by(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}
