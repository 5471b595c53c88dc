//! The last link: selected MIR against the bytes of an object, and the object's data against the module.

use super::addresses::Addresses;
use super::convention::Convention;
use super::decide::{Attempt, Link, Unmodelled, undecided};
use super::division::Division;
use super::machine::{self, Body, Frame, Machine, Settings, Slot, Unwinding};
use super::mir::{Mir, flow};
use super::object::Object;
use super::ssa::Flow;
use crate::prover::{Cuts, Gap, Point, Problem, Program, World};
use crate::solver::Solver;
use crate::{Cache, Config, Counterexample, Difference, Refutation, Verdict};
use lockstep_codegen::{Helper, Hints};
use lockstep_ir::interpreter::{Interpreter, Placement};
use lockstep_ir::llvm::{DataLayout, FuncId, Module};
use lockstep_ir::mir::{Block, Function, Isa, Opcode, SlotData};
use lockstep_platform::loader::{self, Image};
use lockstep_platform::memory::Memory;
use lockstep_platform::unwind::Tables;
use lockstep_platform::{Addressing, Contents, Defect, LoadError, Platform, Toolchain, protector};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

const STAGE: &str = "emit";
const DATA_STAGE: &str = "object";

/// An object file that is said to be a module's.
pub struct Bytes<'a> {
    pub(super) module: &'a Module,
    pub(super) object: Object<'a>,
    pub(super) convention: Convention,
    image: Image,
    tables: Tables,
    names: FxHashMap<u64, Option<Arc<str>>>,
}

struct Emission<'a> {
    bytes: &'a Bytes<'a>,
    function: &'a Function,
    flow: Flow,
    body: Body<'a>,
    frame: Frame,
    settings: Settings,
    unwinding: Unwinding<'a>,
}

impl<'a> Bytes<'a> {
    /// Links the object once, to hold its symbols and its data to the module.
    pub fn new(
        module: &'a Module,
        isa: &Isa,
        bytes: &'a [u8],
        toolchain: Toolchain,
    ) -> Result<Bytes<'a>, LoadError> {
        let (layout, mut convention) = (isa.layout, Convention::of(isa, toolchain));
        let file =
            loader::parse(if convention.is_mips() { "mips" } else { "aarch64" }, layout, bytes)?;
        if layout.big_endian && !convention.is_mips() {
            return Err(LoadError::Unmodelled("a proof of big-endian AArch64 code".into()));
        }
        let (platform, memory) =
            (Platform::of(&file, module, &convention.toolchain)?, &mut Memory::new(layout));
        let mut image =
            loader::load(memory, layout, module, &file, platform, &convention.toolchain, 0)?;
        let interpreter =
            &mut Interpreter::placed(module, layout, |global| image.placements[&global]);
        if image.defect.is_none() {
            image.defect =
                Contents { memory, layout, module, image: &image, interpreter }.check().err();
        }
        let mut object = Object::new(&file, module, layout)?;
        super::variables::find_hidden(&mut object, module, &image, interpreter);
        if convention.is_mips() {
            let flags = object.sections.iter().find(|it| it.name == ".MIPS.abiflags");
            convention.set =
                lockstep_isa::mips::for_object(layout.big_endian, flags.map_or(&[], |it| it.bytes));
        }
        convention.abi = platform.processor.abi();
        let tables = Tables::read(memory, layout, convention.abi, &image);
        let mut names = FxHashMap::default();
        for (&global, placement) in &image.placements {
            let &Placement::At(address) = placement else { continue };
            names
                .entry(address)
                .and_modify(|it| *it = None)
                .or_insert_with(|| Some(module.symbol(global).name.clone()));
        }
        Ok(Bytes { module, object, convention, image, tables, names })
    }

    /// The verdict on a function, if its code need not be looked at for one.
    pub(super) fn flaw(&self, id: FuncId) -> Option<Verdict> {
        let Some(Defect { subject, expected, actual }) = self.image.defect_in(self.module, &[id])
        else {
            let name = self.image.unexplained.as_ref()?;
            return Some(Verdict::open(format!(
                "the object defines `{name}`, and the module does not"
            )));
        };
        let (inputs, old_values, new_values, before, after) = Default::default();
        let counterexample = Counterexample {
            difference: Difference::Memory,
            subject,
            inputs,
            expected,
            actual,
            old_values,
            new_values,
        };
        let function = self.module.functions[id].symbol.name.to_string();
        Some(Verdict::Refuted(Box::new(Refutation {
            function,
            pass: DATA_STAGE,
            rule: DATA_STAGE.into(),
            before,
            after,
            counterexample,
        })))
    }

    pub(super) fn settings(&self, id: FuncId) -> Settings {
        let (function, convention) = (&self.module.functions[id], &self.convention);
        Settings {
            reserved: convention.abi.reserved
                | convention.toolchain.reserved(self.module, function),
            canary: protector::is_asked_for(function).then(|| protector::guard(self.module).into()),
            has_probes: function.signature.markers.has("probe-stack")
                || self.module.markers.has("probe-stack"),
            is_position_independent: self.image.addressing == Addressing::PositionIndependent,
        }
    }

    /// Whether the code for `id` refines `function`, which is what selection made of it.
    pub fn refines(
        &self,
        id: FuncId,
        function: &Function,
        hints: &Hints,
        config: &Config,
        cache: &Cache,
    ) -> Attempt {
        if let Some(verdict) = self.flaw(id) {
            return Ok(verdict);
        } else if !function.returns_twice.is_empty() {
            return Err(Unmodelled(crate::program::RETURNS_TWICE.into()));
        }
        let source = &self.module.functions[id];
        let owned = self
            .convention
            .assign(&source.signature)
            .ok_or(Unmodelled(super::ir::UNPLACED.into()))?
            .stack_size;
        self.decide(
            (&source.symbol.name, owned, self.settings(id)),
            function,
            hints,
            Solver::new(config, cache),
        )
        .unwrap_or_else(|gap| undecided(&gap))
    }

    /// For a helper whose steps are proved: whether its code divides. If so, functions may rely on that.
    pub fn admit(&mut self, helper: &Helper, config: &Config, cache: &Cache) -> Attempt {
        let (division, solver, name) = (
            Division { op: helper.op, width: helper.width },
            Solver::new(config, cache),
            &*helper.code.name,
        );
        let owned = division.assignment(self.object.layout.pointer_width).stack_size;
        let reserved = self.convention.abi.reserved;
        let settings = Settings { reserved, is_position_independent: true, ..Settings::default() };
        let verdict = match division.decide(solver, &helper.source)? {
            Verdict::Proved if !self.object.symbol(name).is_final => {
                Verdict::open("a linker may replace it")
            }
            Verdict::Proved => self
                .decide((name, owned, settings), &helper.selected, &helper.code.hints, solver)
                .unwrap_or_else(|gap| undecided(&gap))?,
            verdict => verdict,
        };
        self.object.helpers.extend((verdict == Verdict::Proved).then(|| (name.into(), division)));
        Ok(verdict)
    }

    pub(super) fn unwinding(&self, name: &str) -> Result<Unwinding<'_>, Gap> {
        let start = self
            .object
            .symbol(name)
            .definition
            .and_then(|(section, offset)| Some(self.image.section_start(section)? + offset));
        let start = start.ok_or(Gap::Unmodelled("a function with no symbol".into()))?;
        Ok(Unwinding { tables: &self.tables, names: &self.names, start })
    }

    /// The function owns so many bytes above the stack pointer.
    fn decide(
        &self,
        (name, owned, settings): (&str, u64, Settings),
        function: &Function,
        hints: &Hints,
        solver: Solver<'_>,
    ) -> Result<Attempt, Gap> {
        let (convention, gap) =
            (&self.convention, |what: &'static str| Gap::Unmodelled(what.into()));
        let slot = |(index, &SlotData { size, align, incoming }): (usize, &SlotData)| {
            let (offset, rounding) =
                incoming.map(|it| (it.into(), 1)).or(hints.slots.get(index).copied())?;
            Some(Slot { size, align, offset, rounding, is_incoming: incoming.is_some() })
        };
        let slots = function
            .slots
            .values()
            .enumerate()
            .map(slot)
            .collect::<Option<_>>()
            .ok_or(gap("an object with no place in the frame"))?;
        let flow = flow(function);
        // A tail call passes over a block that only returns.
        let is_cut = |block: Block| {
            let does_more = || {
                function
                    .insts(block)
                    .any(|it| !matches!(function[it].opcode, Opcode::Phi | Opcode::Return))
            };
            flow.graph.position(block).is_some_and(|it| it > 0) && does_more()
        };
        let pairs = Vec::from_iter(
            hints
                .blocks
                .iter()
                .filter(|it| is_cut(it.0))
                .map(|&(block, word)| [block.as_u32(), word]),
        );
        let points: Vec<Point> = pairs.iter().map(|it| it[1]).collect();
        let unwinding = self.unwinding(name)?;
        let pads = unwinding.edges();
        let mut body = Body::new(&self.object, convention.set, name, &points, &pads)?;
        body.skips.extend(&hints.skips);
        let (size, frame) = (
            function.all_insts().count() + body.words.len(),
            Frame::new(slots, owned, convention.abi.stack_align)?,
        );
        let problem = &Emission { bytes: self, function, flow, body, frame, settings, unwinding };
        Ok(Link {
            function: &function.name,
            stage: STAGE,
            problem,
            cuts: &Cuts::paired(pairs),
            size,
        }
        .decide(solver))
    }
}

impl Problem for Emission<'_> {
    fn layout(&self) -> DataLayout {
        self.bytes.convention.layout()
    }

    fn programs<'a>(&'a self, world: &'a World<'a>) -> [Program<'a>; 2] {
        let Bytes { object, convention, .. } = self.bytes;
        let addresses = Rc::new(Addresses::new(world, Some(object), convention.abi.stack_align));
        let old = Mir::new(
            (self.function, &self.flow),
            convention,
            addresses.clone(),
            self.frame.place(&addresses),
        );
        let mut new =
            Machine::new(&self.body, (convention, &self.settings), &self.frame, addresses);
        new.unwinding = Some(self.unwinding);
        [
            Program { language: Box::new(old), entry: self.function.entry().as_u32() },
            Program { language: Box::new(new), entry: machine::ENTRY },
        ]
    }
}
