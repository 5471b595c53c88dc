//! Decoded machine code as the new side. Its rows say what each word does, and this says what the
//! platform makes of that: the frame, calls, relocations and exclusive accesses.
//!
//! The state has a cell for each register and for each piece of the frame that no pointer of the old
//! side reaches. A cell that is missing holds junk.

mod body;
mod calls;
mod control;
mod exclusive;
mod frame;
mod halves;
mod linker;
mod processor;
mod unwind;

pub(super) use body::Body;
pub(super) use frame::{Frame, Slot};
pub(super) use unwind::Unwinding;

use super::addresses::Addresses;
use super::convention::Convention;
use super::object::Object;
use super::places;
use crate::prover::{Cell, Language, Point, Run, Site, State};
use crate::term::Term;
use processor::Cpu;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// What comes before the first word.
pub(super) const ENTRY: Point = Point::MAX - 1;

/// What a function is allowed, or is known to do, besides what any may.
#[derive(Clone, Default)]
pub(super) struct Settings {
    /// A bit for each general register that it must leave alone.
    pub reserved: u32,
    /// The variable that its stack protector reads.
    pub canary: Option<String>,
    pub has_probes: bool,
    /// Whether it is entered with its own address in a register, and must enter its callees so.
    pub is_position_independent: bool,
}

pub(super) struct Machine<'a> {
    body: &'a Body<'a>,
    object: &'a Object<'a>,
    convention: &'a Convention,
    settings: &'a Settings,
    frame: &'a Frame,
    addresses: Rc<Addresses<'a>>,
    /// Another compiler's tables are checked only if an exception may pass.
    pub unwinding: Option<Unwinding<'a>>,
    /// The address of the first word.
    start: Term,
    linker: linker::Linker,
    /// What each unknown stands for that an instruction has made of other values.
    tokens: RefCell<FxHashMap<Term, processor::Token>>,
    attempts: RefCell<Vec<exclusive::Attempt>>,
}

impl<'a> Machine<'a> {
    pub fn new(
        body: &'a Body<'a>,
        (convention, settings): (&'a Convention, &'a Settings),
        frame: &'a Frame,
        addresses: Rc<Addresses<'a>>,
    ) -> Machine<'a> {
        let object = addresses.object.expect("machine code is in an object");
        let (start, (linker, tokens, attempts)) =
            (addresses.in_section(body.section, body.start), Default::default());
        Machine {
            body,
            object,
            convention,
            settings,
            frame,
            addresses,
            unwinding: None,
            start,
            linker,
            tokens,
            attempts,
        }
    }

    fn address_of(&self, point: Point) -> Term {
        self.addresses.plus(self.start, body::WORD as i64 * i64::from(point))
    }

    /// The word of this function that lies at `address`.
    fn point_at(&self, address: Term) -> Option<Point> {
        let distance = self
            .addresses
            .world
            .terms
            .value(self.addresses.world.terms.sub(address, self.start))?
            .to_u64()?;
        (distance % body::WORD == 0 && distance / body::WORD < self.body.words.len() as u64)
            .then_some((distance / body::WORD) as Point)
    }
}

impl Language for Machine<'_> {
    fn block(&self, run: &Run<'_>, point: Point, state: State) {
        let cpu = Cpu::new(self, run, state);
        if point == ENTRY {
            run.step(Site(0));
            cpu.enter();
            run.go_to(0, cpu.state.into_inner());
        } else {
            cpu.proceed(point, None);
        }
    }

    fn rank(&self, point: Point) -> usize {
        if point == ENTRY { 0 } else { self.body.rank(point) }
    }

    fn describe(&self, Site(site): Site) -> String {
        self.body.describe(self.object, site as Point)
    }

    fn name(&self, cell: Cell) -> String {
        places::name(&self.convention.set.isa, cell)
    }
}
