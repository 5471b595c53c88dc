//! What an instruction guarantees about the order and the atomicity of accesses.

/// Sets of the pairs of accesses that a barrier keeps in order.
pub type Pairs = u8;
const LOAD_LOAD: Pairs = 1;
const LOAD_STORE: Pairs = 2;
const STORE_STORE: Pairs = 4;
pub const ACQUIRE: Pairs = LOAD_LOAD | LOAD_STORE;
pub const RELEASE: Pairs = LOAD_STORE | STORE_STORE;
/// It alone keeps a load after a store.
pub const FULL: Pairs = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub barrier: Pairs,
    pub form: Form,
    pub acquires: bool,
    pub releases: bool,
    /// Whether its release and its acquire also keep their order with others that are so.
    pub is_sequential: bool,
    /// Whether its result goes to the zero register. Arm does not count that as a read when it
    /// orders accesses.
    pub discards: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Plain,
    /// `ldp` or `stp`.
    Pair,
    LoadExclusive,
    /// In a log, it stands for the load that it pairs with too.
    StoreExclusive,
    /// One instruction or routine that is atomic whatever its size.
    Indivisible,
}

pub fn of_aarch64(word: u32) -> Marks {
    let bit = |at: u32| word >> at & 1 == 1;
    let is_zero = |low: u32| word >> low & 31 == 31;
    let marked = |form, acquires, releases| Marks {
        form,
        acquires,
        releases,
        is_sequential: true,
        ..Marks::default()
    };
    let update = |acquires: bool, releases, discards: bool| Marks {
        discards,
        ..marked(Form::Indivisible, acquires && !discards, releases)
    };
    let weak_acquire = Marks { acquires: true, ..Marks::default() };
    // `dmb` and `dsb`. One for no other processor orders nothing that a thread can see.
    if word & 0xffff_f0df == 0xd503_309f {
        let barrier = [0, ACQUIRE, STORE_STORE, FULL][(word >> 8 & 3) as usize];
        return Marks {
            barrier: if word >> 10 & 3 == 1 { 0 } else { barrier },
            ..Marks::default()
        };
    }
    if word & 0x3f00_0000 == 0x0800_0000 {
        let (loads, is_ordered) = (bit(22), bit(15));
        return match (bit(23), bit(21), bit(31)) {
            // `cas` and `casp`.
            (true, true, _) | (false, true, false) => update(loads, is_ordered, is_zero(16)),
            (true, false, _) => marked(Form::Plain, loads && is_ordered, !loads && is_ordered),
            _ if loads => marked(Form::LoadExclusive, is_ordered, false),
            _ => marked(Form::StoreExclusive, false, is_ordered),
        };
    }
    match word & 0x3f20_0c00 {
        // `ldapr`, and then `swp`, `ldadd` and their kin.
        0x3820_0000 if word >> 12 & 15 == 12 => weak_acquire,
        0x3820_0000 => update(bit(23), bit(22), is_zero(0)),
        // `stlur` and `ldapur`.
        0x1900_0000 if word >> 22 & 3 == 0 => marked(Form::Plain, false, true),
        0x1900_0000 => weak_acquire,
        _ if word & 0x3a00_0000 == 0x2800_0000 => Marks { form: Form::Pair, ..Marks::default() },
        _ => Marks::default(),
    }
}

pub fn of_mips(word: u32) -> Marks {
    let (mut barrier, mut form) = (0, Form::Plain);
    match (word >> 26, word & 0x7f) {
        (0, _) if word & 0xffff_f83f == 0xf => {
            barrier = match word >> 6 {
                0 | 0x10 => FULL,
                0x04 => STORE_STORE,
                0x11 => ACQUIRE,
                0x12 => RELEASE,
                0x13 => LOAD_LOAD,
                _ => 0,
            }
        }
        // The second of each is that of release 6.
        (0x30, _) | (0x1f, 0x36) => form = Form::LoadExclusive,
        (0x38, _) | (0x1f, 0x26) => form = Form::StoreExclusive,
        _ => {}
    }
    Marks { barrier, form, ..Marks::default() }
}
