//! Plays the unwinder and the personality: carries an exception from a stand-in to a landing pad, with
//! nothing to go by but the object's tables.

use crate::boundary::Arrival;
use crate::call::{MachineCall, Step};
use crate::stand_in::After;
use crate::{Kind, Unmodelled, Verdict};
use lockstep_ir::Bits;
use lockstep_ir::handlers::{Clause, Handlers};
use lockstep_ir::interpreter::{Ending, Placement, Selectors, Thrown};
use lockstep_ir::llvm::{Global, Module};
use lockstep_platform::Register;
use lockstep_platform::loader::Image;
use lockstep_platform::unwind::{Obstacle, Row, Tables};
use rustc_hash::FxHashMap;

/// What is left of a pointer without its signature.
const UNSIGNED: u64 = (1 << 48) - 1;

/// How the object numbers the types that its functions catch.
pub fn selectors(module: &Module, image: &Image, tables: &Tables) -> Selectors {
    let address =
        |global| if let Placement::At(it) = image.placements[&global] { Some(it) } else { None };
    let globals =
        FxHashMap::from_iter(image.placements.keys().filter_map(|&it| Some((address(it)?, it))));
    let mut all = Selectors::default();
    for id in module.definitions() {
        let sites = address(Global::Function(id)).into_iter().flat_map(|it| tables.sites(it));
        for clause in sites.flat_map(|it| &it.landing).flat_map(|it| &it.1.clauses) {
            let &Clause::Catch(selector, ty) = clause else { continue };
            let ty = ty.map_or(Some(None), |it| globals.get(&it).copied().map(Some));
            all.extend(ty.map(|it| ((id, it), selector)));
        }
    }
    all
}

/// Whether some function has a landing pad in the object alone.
pub fn has_other_pads(module: &Module, image: &Image, tables: &Tables) -> bool {
    module.definitions().filter(|&id| !module.functions[id].has_landing_pad()).any(|id| {
        let Placement::At(start) = image.placements[&Global::Function(id)] else { return false };
        tables.sites(start).iter().any(|it| it.landing.is_some())
    })
}

impl MachineCall<'_> {
    fn blocked(&self, back: u64, obstacle: Obstacle) -> Box<Verdict> {
        let subject =
            format!("the unwind tables for the call before {}", self.image.describe_code(back));
        match obstacle {
            Obstacle::Wrong(what) => {
                Kind::Abi.mismatch(subject, "a way to the caller", what).into()
            }
            Obstacle::Unmodelled(what) => Unmodelled::Unwinding(what).into(),
        }
    }

    pub fn throw(&mut self, thrown: &Thrown, arrival: &Arrival) -> Step<After> {
        let address = |ty: Global| match self.image.placements[&ty] {
            Placement::At(address) => Ok(address),
            _ => Err(Unmodelled::NoSymbol(self.module.symbol(ty).name.to_string())),
        };
        let (ty, tables, abi) = (
            thrown.ty.map(address).transpose()?,
            self.tables.expect("a module with a pad has tables"),
            self.engine.abi,
        );
        let (mut back, end) = (arrival.link, self.engine.space().memory.map.return_address());
        self.leave_callee(arrival, arrival.sp);
        while back != end {
            if let Some((pad, handlers)) =
                tables.landing(back).map_err(|it| self.blocked(back, it))?
                && let Some(selector) = self.selector(back, handlers, ty)?
            {
                if (selector != 0) != thrown.is_caught {
                    let subject = format!("the call before {}", self.image.describe_code(back));
                    let [wanted, found] = [thrown.is_caught, selector != 0].map(|it| {
                        if it { "an exception is caught" } else { "an exception goes on" }
                    });
                    return Err(Kind::Miscompile.mismatch(subject, wanted, found).into());
                }
                let exception = thrown.exception.exact().expect("a stand-in gives exact values");
                self.engine.set_register(abi.exception[0], exception.word(0));
                self.engine.set_register(
                    abi.exception[1],
                    Bits::from_i64(exception.width(), selector).word(0),
                );
                return Ok(After::Resume(*pad));
            }
            let row = tables.row(back).map_err(|it| self.blocked(back, it))?;
            back = self.leave_frame(row).map_err(|it| self.blocked(back, it))?;
        }
        Ok(After::End(Ending::Unwound))
    }

    /// `None` if the exception passes.
    fn selector(&self, back: u64, handlers: &Handlers<u64>, ty: Option<u64>) -> Step<Option<i64>> {
        let own = self.image.function_at(back - 1).and_then(|it| self.module.function_named(&it.1));
        let wanted =
            own.and_then(|it| self.module.function_named(self.module.functions[it].personality()?));
        if wanted.is_some_and(|it| matches!(self.image.placements[&Global::Function(it)], Placement::At(at) if at != handlers.personality)) {
            return Err(self.blocked(back, Obstacle::Wrong("another personality")));
        }
        Ok(handlers.clauses.iter().find(|it| it.takes(ty.as_ref())).map(|clause| match clause {
            Clause::Catch(selector, _) => i64::from(*selector),
            Clause::Filter(_) => -1,
            Clause::Cleanup => 0,
        }))
    }

    /// Gives the frame's return address.
    fn leave_frame(&mut self, row: &Row) -> Result<u64, Obstacle> {
        let (engine, lost) =
            (&mut *self.engine, Obstacle::Wrong("a frame that is not where they say"));
        let (abi, width) = (engine.abi, engine.layout.pointer_width);
        let (sp, top) = (
            engine.register(abi.stack_pointer),
            engine.register(row.base.0).wrapping_add_signed(row.base.1),
        );
        if top <= sp
            || top > engine.monitor().own_stack.end
            || !row.saved.iter().any(|it| it.0 == abi.link)
        {
            return Err(lost);
        }
        for &(register, offset) in &row.saved {
            if matches!(register, Register::Float(_))
                && !abi.callee_saved.iter().any(|it| it.0 == register)
            {
                return Err(Obstacle::Unmodelled(
                    "unwinding with 64-bit float registers on MIPS".into(),
                ));
            }
            let word = engine.load(top.wrapping_add_signed(offset), width).ok_or(lost.clone())?;
            engine.set_register(register, word.word(0));
        }
        engine.set_register(abi.stack_pointer, top);
        Ok(engine.register(abi.link) & row.signature.map_or(u64::MAX, |_| UNSIGNED))
    }
}
