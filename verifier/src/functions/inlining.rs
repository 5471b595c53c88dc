//! A function with the calls that are followed put in place, as one graph of segments.
//!
//! Each activation has variables and allocas of its own, so a loop in a callee is cut like any other.

use super::promises::{Promise, progressing_blocks};
use super::{Outcome, Unit, require_known};
use crate::program::{Action, Program, Step, Variable};
use crate::prover::{Point, Side, loop_order};
use lockstep_ir::graph::Graph;
use lockstep_ir::llvm::{BlockId, DataLayout, Marker, Meaning, Signature};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const MAX_DEPTH: usize = 8;
/// How many variables and segments there may be before no more calls are followed.
const MAX_SIZE: usize = 100_000;

pub(super) struct Body<'m> {
    pub side: Side,
    /// The first is that of the function itself.
    pub activations: Vec<Activation<'m>>,
    /// By point. The first is the entry.
    pub segments: Vec<Segment>,
    pub allocas: Vec<Alloca>,
    /// The points that a backward edge leads to. Every cycle has one.
    pub headers: FxHashSet<Point>,
    /// For each variable, the segment that defines it.
    homes: Vec<Point>,
    graph: Graph<BlockId>,
    ranks: FxHashMap<BlockId, usize>,
}

pub(super) struct Activation<'m> {
    pub program: Rc<Program<'m>>,
    /// What is added to the numbers of its variables.
    pub first_variable: Variable,
    /// That of its prologue, after which comes the first of each block.
    pub first_point: Point,
    pub caller: Option<Caller<'m>>,
    /// What it and the activations around it promise of its events.
    pub inherited: Vec<Promise>,
    /// Its blocks that are in a loop which must make progress.
    progressing: FxHashSet<usize>,
}

pub(super) struct Caller<'m> {
    pub activation: usize,
    pub signature: Option<&'m Signature>,
    /// The variables that get the results, and where the caller goes on.
    pub results: Vec<Variable>,
    pub resumes: Point,
}

/// The steps of a block or a prologue, up to the next call that is followed.
pub(super) struct Segment {
    pub activation: usize,
    /// `None` for the prologue.
    pub block: Option<usize>,
    pub steps: std::ops::Range<usize>,
    /// If the last step is such a call, the activation that it starts.
    pub callee: Option<Outcome<usize>>,
}

pub(super) struct Alloca {
    pub activation: usize,
    pub variable: Variable,
    pub size: u64,
    pub align: u64,
}

impl<'m> Activation<'m> {
    pub fn steps(&self, block: Option<usize>) -> &[Step<'m>] {
        block.map_or(&self.program.prologue, |it| &self.program.blocks[it].steps)
    }

    pub fn point(&self, block: usize) -> Point {
        self.first_point + 1 + block as Point
    }

    /// What its definition and its call promise, each with its place in [`Signature::all_markers`].
    pub fn promises(&self) -> impl Iterator<Item = (usize, &'m Marker)> + use<'m> {
        let of_call = self.caller.as_ref().and_then(|it| it.signature);
        let signatures = self.program.signature.into_iter().chain(of_call);
        signatures
            .flat_map(|it| it.all_markers().enumerate())
            .flat_map(|(place, all)| all.meaning(Meaning::Promise).map(move |it| (place, it)))
    }
}

impl<'m> Body<'m> {
    /// With `follows`, a call is followed if it is sure to run a definition of that unit.
    pub fn new(
        side: Side,
        program: Rc<Program<'m>>,
        follows: Option<(Unit<'m>, DataLayout)>,
    ) -> Body<'m> {
        let mut body = Body {
            side,
            activations: Vec::new(),
            segments: Vec::new(),
            allocas: Vec::new(),
            headers: FxHashSet::default(),
            homes: Vec::new(),
            graph: Graph::new(BlockId::from_u32(0), |_| None),
            ranks: FxHashMap::default(),
        };
        body.activate(program, None);
        let (mut point, mut programs) = (0, FxHashMap::default());
        while let Some((unit, layout)) = follows.filter(|_| point < body.segments.len()) {
            body.split(point, unit, |name| {
                let lower = || unit.program(name, layout).map(Rc::new);
                programs.entry(name).or_insert_with(lower).clone()
            });
            point += 1;
        }
        (0..body.segments.len()).for_each(|point| body.note_homes(point as Point));
        let successors = |it: BlockId| body.successors(it.as_u32()).map(BlockId::from_u32);
        body.graph = Graph::new(BlockId::from_u32(0), successors);
        body.ranks = loop_order(&body.graph);
        let is_header = |&to: &BlockId| {
            body.graph.predecessors(to).iter().any(|from| body.ranks[from] >= body.ranks[&to])
        };
        body.headers =
            body.graph.order().iter().copied().filter(is_header).map(BlockId::as_u32).collect();
        body
    }

    fn activate(&mut self, program: Rc<Program<'m>>, caller: Option<Caller<'m>>) -> usize {
        let (activation, first_variable) = (self.activations.len(), self.homes.len());
        let first_point = self.segments.len() as Point;
        self.homes.resize(first_variable + program.leaves.len(), first_point);
        for step in program.steps() {
            if let Action::Alloca { size, align, .. } = step.action {
                let variable = first_variable + step.results[0];
                self.allocas.push(Alloca { activation, variable, size, align });
            }
        }
        let mut inherited = caller
            .as_ref()
            .map_or(Vec::new(), |it| self.activations[it.activation].inherited.clone());
        let progressing = progressing_blocks(&program, self.side);
        let name = caller.as_ref().map(|_| program.name);
        let new = Activation {
            program,
            first_variable,
            first_point,
            caller,
            progressing,
            inherited: Vec::new(),
        };
        let own = new.promises().filter(|it| it.0 == 0);
        inherited.extend(own.filter_map(|it| Promise::inherited(name, it.1)));
        for block in [None].into_iter().chain((0..new.program.blocks.len()).map(Some)) {
            let steps = 0..new.steps(block).len();
            self.segments.push(Segment { activation, block, steps, callee: None });
        }
        self.activations.push(Activation { inherited, ..new });
        activation
    }

    /// Ends a segment at its first call that is followed.
    fn split(
        &mut self,
        point: usize,
        unit: Unit<'m>,
        mut lower: impl FnMut(&'m str) -> Outcome<Rc<Program<'m>>>,
    ) {
        let Segment { activation, block, ref steps, .. } = self.segments[point];
        let (steps, outer) = (steps.clone(), &self.activations[activation]);
        let found = steps.clone().find_map(|index| match &outer.steps(block)[index] {
            Step {
                action: Action::Call { name: Some(name), signature, interface },
                results,
                ..
            } if unit.is_final(name)
                && !signature.is_some_and(|it| it.markers.has(Marker::INTRINSIC)) =>
            {
                Some((index, *name, *signature, interface, results))
            }
            _ => None,
        });
        let Some((index, name, signature, interface, results)) = found else { return };
        let program = if self.scopes(activation).count() == MAX_DEPTH {
            Err("calls are nested too deeply to follow".into())
        } else if self.homes.len() + self.segments.len() > MAX_SIZE {
            Err(crate::Reason::TooLarge)
        } else {
            signature.map_or(Ok(()), require_known).and_then(|()| lower(name))
        };
        let program = program.and_then(|it| match it.interface == *interface {
            true => Ok(it),
            false => Err(format!("a call does not match the signature of @{name}").into()),
        });
        let results = results.iter().map(|it| outer.first_variable + it).collect();
        let caller =
            Caller { activation, signature, results, resumes: self.segments.len() as Point };
        self.segments.push(Segment {
            activation,
            block,
            steps: index + 1..steps.end,
            callee: None,
        });
        let callee = Some(program.map(|it| self.activate(it, Some(caller))));
        self.segments[point] = Segment { activation, block, steps: steps.start..index + 1, callee };
    }

    fn note_homes(&mut self, point: Point) {
        let Segment { activation, block, steps, callee } = &self.segments[point as usize];
        let activation = &self.activations[*activation];
        let own = &activation.steps(*block)[steps.start..steps.end - usize::from(callee.is_some())];
        let phis = block.filter(|_| steps.start == 0).map(|it| &activation.program.blocks[it].phis);
        let phis = phis.into_iter().flatten().map(|it| &it.result);
        for variable in own.iter().flat_map(|it| &it.results).chain(phis) {
            self.homes[activation.first_variable + variable] = point;
        }
        if let Some(caller) = &activation.caller {
            caller.results.iter().for_each(|&it| self.homes[it] = caller.resumes);
        }
    }

    fn successors(&self, point: Point) -> impl Iterator<Item = Point> + use<> {
        let Segment { activation, block, callee, .. } = &self.segments[point as usize];
        let activation = &self.activations[*activation];
        let all: Vec<Point> = match (callee, block) {
            (Some(callee), _) => {
                callee.iter().map(|&it| self.activations[it].first_point).collect()
            }
            (None, None) => vec![activation.point(0)],
            (None, Some(block)) => match &activation.program.blocks[*block] {
                it if it.steps.last().is_some_and(|it| it.action == Action::Return) => {
                    activation.caller.iter().map(|it| it.resumes).collect()
                }
                it => it.successors.iter().map(|&it| activation.point(it)).collect(),
            },
        };
        all.into_iter()
    }

    /// An activation and those around it, the innermost first.
    pub fn scopes(&self, activation: usize) -> impl Iterator<Item = usize> {
        let outer = |&it: &usize| self.activations[it].caller.as_ref().map(|it| it.activation);
        std::iter::successors(Some(activation), outer)
    }

    /// Whether a segment is in a loop that must make progress, or is called from one.
    pub fn must_progress(&self, segment: &Segment) -> bool {
        let Activation { progressing, caller, .. } = &self.activations[segment.activation];
        segment.block.is_some_and(|it| progressing.contains(&it))
            || caller
                .as_ref()
                .is_some_and(|it| self.must_progress(&self.segments[it.resumes as usize]))
    }

    pub fn rank(&self, point: Point) -> usize {
        self.ranks.get(&BlockId::from_u32(point)).copied().unwrap_or(usize::MAX)
    }

    /// Whether every path defines the variable before it comes to `point`.
    pub fn is_defined_before(&self, variable: Variable, point: Point) -> bool {
        let home = self.homes[variable];
        home != point && self.graph.dominates(BlockId::from_u32(home), BlockId::from_u32(point))
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program<'m>> {
        self.activations.iter().map(|it| &*it.program)
    }

    /// All but the calls that are followed.
    pub fn steps(&self) -> impl Iterator<Item = &Step<'m>> {
        self.segments.iter().flat_map(|Segment { activation, block, steps, callee }| {
            let end = steps.end - usize::from(callee.is_some());
            &self.activations[*activation].steps(*block)[steps.start..end]
        })
    }

    pub fn has(&self, test: impl Fn(&Action<'m>) -> bool) -> bool {
        self.steps().any(|it| test(&it.action))
    }

    /// Whether it has a call that it follows, or tried to.
    pub fn follows_calls(&self) -> bool {
        self.segments.iter().any(|it| it.callee.is_some())
    }
}
