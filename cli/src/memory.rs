//! Where the heap comes from.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Past this, huge pages save little time and waste more room.
const HUGE_BYTES: usize = 64 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Asks for huge pages for what is allocated next. Page faults are a fifth of the time of compiling
/// an ordinary file. The allocator reserves its addresses in one piece, and hands them out in order.
#[expect(unsafe_code, reason = "it calls the system")]
pub fn prefer_huge_pages() {
    let in_heap = std::hint::black_box(Box::new(0_u8));
    let start = (&raw const *in_heap).addr().next_multiple_of(HUGE_PAGE);
    // SAFETY: this advice changes no byte, and is refused or ignored where it does not apply.
    unsafe {
        libc::madvise(std::ptr::without_provenance_mut(start), HUGE_BYTES, libc::MADV_HUGEPAGE)
    };
}
