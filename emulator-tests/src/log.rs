//! The machine code's accesses, barriers and calls in order, and the other thread that a run may
//! meet.
//!
//! That thread changes a byte for the length of one instruction. So a store-exclusive fails, or a
//! plain load gets a value that is out of date when it is used, and memory ends as it would have.

use crate::marks::{Form, Marks, Pairs};
use crate::space::Space;
use lockstep_ir::Ordering;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

const MAX_ITEMS: usize = 1 << 19;

#[derive(Clone, Debug)]
pub enum Item {
    /// One that the IR makes, and that is not removable.
    Call,
    Barrier(Pairs),
    Access(Seen),
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub address: u64,
    pub size: u64,
    /// What memory holds afterwards. Empty for a routine that moves memory in bulk.
    pub bytes: SmallVec<[u8; 16]>,
    pub reads: bool,
    pub writes: bool,
    /// Whether an instruction left other bytes than it found.
    pub changes: bool,
    pub marks: Marks,
    /// The start and the size of the block that made it. A routine has none.
    pub block: (u64, u64),
}

#[derive(Default)]
pub struct Log {
    pub items: Vec<Item>,
    pub is_cut_short: bool,
    /// Whether another access came between a load-exclusive and its store, which may then never succeed.
    pub disturbs_exclusive: bool,
    pub wants_instructions: bool,
    /// That of the current access.
    pub block: (u64, u64),
    wants_stack: bool,
    /// The current instruction, if the engine tells of them, and how many accesses it has made.
    instruction: Option<(Marks, usize)>,
    /// The load-exclusive that a store-exclusive would pair with, and whether an access followed it.
    exclusive: Option<(usize, bool)>,
    /// Whether the next store-exclusive is to fail, if any are.
    fails_next: Option<bool>,
    /// The bytes that a plain load finds changed.
    contended: FxHashSet<u64>,
    changed: Option<u64>,
}

impl Log {
    pub fn new(wants_instructions: bool, wants_stack: bool) -> Log {
        Log { wants_instructions, wants_stack, ..Log::default() }
    }

    /// Lets another thread fail every other store-exclusive, and change these bytes.
    pub fn contend(&mut self, fails_exclusives: bool, bytes: FxHashSet<u64>) {
        (self.fails_next, self.contended) = (fails_exclusives.then_some(true), bytes);
    }

    pub fn push(&mut self, item: Item) {
        self.is_cut_short |= self.items.len() == MAX_ITEMS;
        if !self.is_cut_short {
            self.items.push(item);
        }
    }

    pub fn call(&mut self) {
        self.push(Item::Call);
    }

    pub fn bulk(&mut self, address: u64, size: u64, writes: bool) {
        let (bytes, marks) = (SmallVec::new(), Marks::default());
        self.push(Item::Access(Seen {
            address,
            size,
            bytes,
            reads: !writes,
            writes,
            changes: false,
            marks,
            block: (0, 0),
        }));
    }

    /// An atomic routine's access, which leaves these bytes.
    pub fn routine(&mut self, address: u64, bytes: &[u8], writes: bool, ordering: Ordering) {
        let marks = Marks {
            form: Form::Indivisible,
            acquires: ordering.acquires(),
            releases: ordering.releases(),
            is_sequential: ordering == Ordering::Sequential,
            ..Marks::default()
        };
        let (size, bytes) = (bytes.len() as u64, bytes.into());
        self.push(Item::Access(Seen {
            address,
            size,
            bytes,
            reads: true,
            writes,
            changes: false,
            marks,
            block: (0, 0),
        }));
    }

    /// Ends the current instruction.
    pub fn settle(&mut self, space: &mut Space) {
        self.instruction = None;
        if let Some(address) = self.changed.take() {
            space.bytes(address, 1).expect("it was changed")[0] ^= 1;
        }
    }

    pub fn instruction(&mut self, space: &mut Space, marks: Marks) {
        self.settle(space);
        self.instruction = Some((marks, 0));
        if marks.barrier != 0 {
            self.push(Item::Barrier(marks.barrier));
        }
    }

    fn change(&mut self, space: &mut Space, address: u64) {
        if let Some([byte]) = space.change(address, 1).filter(|_| self.changed.is_none()) {
            *byte ^= 1;
            self.changed = Some(address);
        }
    }

    /// An access that is about to be made. Unicorn makes one of 16 bytes as two, and an update as a
    /// load and a store.
    pub fn access(&mut self, space: &mut Space, address: u64, size: u64, stored: Option<&[u8]>) {
        let (marks, earlier) = self.instruction.unwrap_or_default();
        self.instruction.iter_mut().for_each(|(_, count)| *count += 1);
        match marks.form {
            Form::StoreExclusive if earlier == 0 && self.fails_next == Some(true) => {
                self.fails_next = Some(false);
                return self.change(space, address);
            }
            Form::StoreExclusive if self.changed.is_some() => return,
            Form::StoreExclusive if earlier == 0 => {
                self.fails_next = self.fails_next.map(|_| true);
            }
            Form::StoreExclusive | Form::LoadExclusive | Form::Indivisible => {}
            Form::Plain | Form::Pair => {
                self.exclusive.iter_mut().for_each(|(_, is_followed)| *is_followed = true);
                let mut bytes = address..address.saturating_add(size);
                if let Some(byte) = bytes.find(|it| stored.is_none() && self.contended.contains(it))
                {
                    self.change(space, byte);
                }
            }
        }
        if !self.wants_stack && space.memory.map.stack.contains(&address) {
            return;
        }
        let changes =
            stored.is_some_and(|new| space.bytes(address, size).is_some_and(|old| old != new));
        let Some(bytes) = stored.or_else(|| space.bytes(address, size).map(|it| &*it)) else {
            return;
        };
        if earlier > 0
            && let Some(Item::Access(last)) = self.items.last_mut()
            && let Some(offset) = address.checked_sub(last.address).filter(|&it| it <= last.size)
            && last.bytes.len() as u64 == last.size
        {
            last.size = last.size.max(offset + size);
            last.bytes.resize(last.size as usize, 0);
            last.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            last.writes |= stored.is_some();
            last.changes |= changes;
            return;
        }
        let (reads, writes) = (stored.is_none(), stored.is_some());
        let mut seen = Seen {
            address,
            size,
            bytes: bytes.into(),
            reads,
            writes,
            changes,
            marks,
            block: self.block,
        };
        if marks.form == Form::LoadExclusive {
            self.exclusive = Some((self.items.len(), false));
        } else if marks.form == Form::StoreExclusive
            && let Some((index, is_followed)) = self.exclusive.take()
            && let Some(Item::Access(load)) = self.items.get(index)
        {
            seen.marks.acquires = load.marks.acquires;
            self.disturbs_exclusive |= is_followed;
        }
        self.push(Item::Access(seen));
    }
}
