//! Registers, by the numbers that the processors' manuals give them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// On AArch64, 31 is `sp`.
    General(u8),
    /// The whole of AArch64's `vN` or of MIPS's `$fN`.
    Float(u8),
    /// AArch64's `dN`, the low half of `vN`.
    FloatLow(u8),
    Hi,
    Lo,
    /// AArch64's `nzcv`.
    Flags,
    /// AArch64's `fpcr`, or MIPS's `$fcsr`, which has its condition codes too.
    FloatControl,
    /// `tpidr_el0`, or what `rdhwr $29` reads.
    ThreadPointer,
}
