//! Holds the unwind tables to the code. At each call they must give the caller's registers back, and
//! a landing pad that they name is where the call may go on.

use super::Machine;
use super::body::WORD;
use super::processor::{Cpu, Token, number};
use crate::code::exceptions;
use crate::code::places::Holder;
use crate::prover::{Name, Point};
use crate::term::Term;
use lockstep_ir::handlers::{Handlers, PERSONALITIES};
use lockstep_ir::mir::{Authentication, Register};
use lockstep_platform as platform;
use lockstep_platform::unwind::{Obstacle, Row, Tables};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A function's place in the tables of its object, as that was linked once.
#[derive(Clone, Copy)]
pub(in crate::code) struct Unwinding<'a> {
    pub tables: &'a Tables,
    /// The module's symbols by address. `None` where two share one.
    pub names: &'a FxHashMap<u64, Option<Arc<str>>>,
    pub start: u64,
}

impl Unwinding<'_> {
    fn point(&self, address: u64) -> Option<Point> {
        let distance = address.checked_sub(self.start).filter(|it| it % WORD == 0)?;
        Point::try_from(distance / WORD).ok()
    }

    /// The first word of each range that has a pad, and that pad.
    pub fn edges(&self) -> Vec<[Point; 2]> {
        let sites = self.tables.sites(self.start).iter();
        sites
            .filter_map(|it| {
                Some([self.point(it.calls.start)?, self.point(it.landing.as_ref()?.0)?])
            })
            .collect()
    }

    fn is_known(&self, personality: u64) -> bool {
        let name = self.names.get(&personality).and_then(Option::as_deref);
        name.is_some_and(|it| PERSONALITIES.contains(&it))
    }

    fn named(&self, handlers: &Handlers<u64>) -> Handlers<Arc<str>> {
        // No symbol has a null in its name.
        let name = |it: &u64| {
            self.names.get(it).cloned().flatten().unwrap_or_else(|| format!("\0{it:#x}").into())
        };
        Handlers {
            personality: name(&handlers.personality),
            clauses: handlers.clauses.iter().map(|it| it.map(name)).collect(),
        }
    }
}

impl Cpu<'_> {
    /// Before a call that returns to `back`. Gives its pad.
    pub fn prepare_to_unwind(&self, back: Point) -> Option<Point> {
        let (run, unwinding) = (self.run, self.machine.unwinding?);
        let address = unwinding.start + WORD * u64::from(back);
        let tables = unwinding.tables;
        let found = tables
            .row(address)
            .and_then(|_| Ok((tables.personality(address)?, tables.landing(address)?)));
        match found {
            Err(Obstacle::Unmodelled(what)) => run.unmodelled(what),
            Err(Obstacle::Wrong(what)) => {
                run.breach(format!("makes a call for which the unwind tables have {what}"))
            }
            Ok((Some(personality), None)) if !unwinding.is_known(personality) => {
                run.unmodelled("a personality other than those of C, C++ and Rust")
            }
            Ok((_, landing)) => {
                let (pad, handlers) = landing?;
                let types = handlers.clauses.iter().flat_map(|it| it.types());
                if types
                    .chain([&handlers.personality])
                    .any(|it| unwinding.names.get(it) == Some(&None))
                {
                    run.unmodelled("a type or a personality that shares its address");
                }
                exceptions::announce(run, &unwinding.named(handlers));
                let pad = unwinding
                    .point(*pad)
                    .filter(|&it| (it as usize) < self.machine.body.words.len());
                run.breach_if(self.terms.number(1, pad.is_none().into()), || {
                    "has a landing pad outside its code".into()
                });
                return pad;
            }
        }
        None
    }

    /// Once the callee has been given its part of the stack.
    pub fn check_unwinding(&self, back: Point) {
        let row = self
            .machine
            .unwinding
            .and_then(|it| it.tables.row(it.start + WORD * u64::from(back)).ok());
        row.into_iter().for_each(|it| self.check_row(it));
    }

    fn check_row(&self, row: &Row) {
        let (Machine { convention, addresses, .. }, run, terms) =
            (self.machine, self.run, self.terms);
        let (abi, layout) = (convention.abi, run.world.layout);
        let require = |found: Term, wanted: Term, what: &'static str| {
            run.breach_if(terms.not(terms.equal(found, wanted)), || {
                format!("has unwind tables that lose {what}").into()
            });
        };
        let is_preserved = |it: platform::Register| abi.callee_saved.iter().any(|own| own.0 == it);
        let is_known = |it: &(platform::Register, i64)| it.0 == abi.link || is_preserved(it.0);
        let base = row.base.0;
        if !matches!(base, platform::Register::General(_))
            || base != abi.stack_pointer && !is_preserved(base)
            || !row.saved.iter().all(is_known)
        {
            return run.unmodelled("an unwind table about a register that calls do not keep");
        }
        let base = if base == abi.stack_pointer { self.stack_pointer() } else { number(base) };
        require(
            addresses.plus(self.general(base), row.base.1),
            addresses.stack,
            "the stack pointer",
        );
        let word = layout.pointer_width;
        // A callee may change all but the private bytes of this frame.
        let saved = |register| {
            let offset = row.saved.iter().find(|it| it.0 == register)?.1;
            let is_kept = offset >= self.top()
                && offset < 0
                && self.machine.frame.is_private(offset..offset + i64::from(word / 8));
            Some(if is_kept { self.load_private(offset, word / 8) } else { run.junk(word) })
        };
        for &(register, name) in abi.callee_saved {
            let Some(Holder { place, low, .. }) = Holder::of_register(register, word, layout)
            else {
                continue;
            };
            let (cell, width) = (
                place.cell(0),
                if matches!(register, platform::Register::General(_)) { word } else { 64 },
            );
            let part = |whole| terms.extract(whole, low, word);
            let found = saved(register)
                .unwrap_or_else(|| part(self.get(cell).unwrap_or_else(|| run.junk(width))));
            require(found, part(run.world.variable(Name::Input(cell), width)), name);
        }
        let link = saved(abi.link).unwrap_or_else(|| run.junk(word));
        let plain = match (row.signature, self.machine.tokens.borrow().get(&link)) {
            (None, _) => link,
            (Some(is_b), Some(&Token::Signed(plain, key, with)))
                if is_b == (key == Authentication::SignB) && with == addresses.stack =>
            {
                plain
            }
            _ => run.junk(word),
        };
        require(plain, exceptions::return_address(run), "the return address");
    }

    /// After the call, and before its results arrive. The path that goes on is the one on which it returns.
    pub fn unwind_to(&self, pad: Point) {
        let (run, terms, path) = (self.run, self.terms, self.run.path());
        let [way, exception, selector] = exceptions::unwound(run);
        let has_unwound = run.condition(terms.not(terms.is_zero(way)));
        if run.resume(path, has_unwound) {
            let (landed, word) = (self.clone(), terms.width(exception));
            let selector =
                terms.join([selector].into_iter().chain((word > 32).then(|| run.junk(word - 32))));
            for (register, value) in
                self.machine.convention.abi.exception.into_iter().zip([exception, selector])
            {
                landed.put(Register::General(number(register)), value);
            }
            run.go_to(pad, landed.state.into_inner());
        }
        run.resume(path, terms.not(has_unwound));
    }
}
