//! The layout of a stack frame.

pub(crate) struct Frame {
    pub size: i64,
    pub saved: Vec<u8>,
    pub needs_global_pointer: bool,
}
