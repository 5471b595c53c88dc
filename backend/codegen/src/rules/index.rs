//! Finds the steps worth trying on an instruction, by its opcode and its traits, and
//! tries them in order.

use super::apply::apply;
use super::signature::opcode_named;
use super::traits::{self, Traits};
use super::{Phase, RuleId, RuleSet};
use crate::Target;
use crate::editor::Editor;
use lockstep_ir::Op;
use lockstep_ir::llvm::MemoryOp;
use lockstep_ir::mir::{Function, Inst, InstData, Isa, Opcode};
use lockstep_ir::vector::VectorOp;

/// A list of steps that some pass consults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    Early,
    Late,
    Plain,
    Memory,
    Peephole,
    Artifact,
    Widen,
    WidenBoolean,
    Narrow,
    FewerElements,
    Bitcast,
    Soften,
    Lower,
    Routine,
    Custom,
    Select,
}

const TABLES: usize = Table::Select as usize + 1;

/// The number of keys for generic opcodes; a target's rows follow.
pub(crate) const KEYS: usize = Op::ALL.len() + 15;

/// A small number for an opcode. Compares share one, as do the opcodes that no step is rooted at.
#[inline]
pub(crate) fn key(isa: &Isa, opcode: Opcode) -> usize {
    let other = match opcode {
        Opcode::Op(op) => return op.index(),
        Opcode::Target(instr) => {
            return KEYS + isa.instrs.element_offset(instr).expect("a row of this target");
        }
        Opcode::Load(extension) => extension as usize,
        Opcode::Constant => 3,
        Opcode::FrameIndex => 4,
        Opcode::GlobalValue => 5,
        Opcode::Store => 6,
        Opcode::Memory(_) => 7,
        Opcode::Phi => 8,
        Opcode::Branch => 9,
        Opcode::Switch => 10,
        Opcode::Call => 11,
        Opcode::PoolLoad => 12,
        Opcode::Vector(_) => 13,
        _ => 14,
    };
    Op::ALL.len() + other
}

/// As [`key`], but all instructions on vectors share one, since rules and most steps are for scalars.
#[inline]
pub(crate) fn key_of(function: &Function, data: &InstData) -> usize {
    key(function.isa, if function.has_vector(data) { VectorOp::Build.into() } else { data.opcode })
}

/// The keys for a list of opcodes as rules spell them, and `phi`, `switch`, `call`, `memory` for the
/// memory intrinsics, `operation` for every [`Op`], `float` for those on floats, `vector` for every
/// instruction on vectors, and `any`.
pub(crate) fn keys_named(isa: &'static Isa, names: &'static str) -> impl Iterator<Item = usize> {
    names.split_whitespace().flat_map(move |name| {
        let opcode = match name {
            "any" => return 0..KEYS,
            "operation" => return 0..Op::ALL.len(),
            "float" => return Op::FAdd.index()..Op::ALL.len(),
            "phi" => Opcode::Phi,
            "switch" => Opcode::Switch,
            "call" => Opcode::Call,
            "vector" => Opcode::Vector(VectorOp::Build),
            "memory" => Opcode::Memory(MemoryOp::Copy),
            _ => opcode_named(name, Some(isa))
                .unwrap_or_else(|| panic!("there is no opcode `{name}`")),
        };
        key(isa, opcode)..key(isa, opcode) + 1
    })
}

#[derive(Clone, Copy)]
struct Candidate {
    id: RuleId,
    needs: Traits,
}

pub(super) struct Index {
    /// By key, then by table.
    candidates: Vec<[Vec<Candidate>; TABLES]>,
}

impl Index {
    pub fn new(set: &RuleSet, target: &'static Target) -> Index {
        let isa = target.isa();
        let mut candidates: Vec<[Vec<Candidate>; TABLES]> =
            vec![Default::default(); KEYS + isa.instrs.len()];
        let applies = |family: Option<&str>| family.is_none_or(|family| family == target.family());
        let first_rule = set.names.len() - set.rules.len();
        for (number, rule) in set.rules.iter().enumerate().filter(|(_, rule)| applies(rule.family))
        {
            let candidate =
                Candidate { id: RuleId(first_rule + number), needs: traits::needed_by(isa, rule) };
            tables(rule.phase).iter().for_each(|&table| {
                candidates[key(isa, rule.root_inst().opcode)][table as usize].push(candidate)
            });
        }
        for (number, (native, _)) in
            set.natives.iter().enumerate().filter(|(_, (_, family))| applies(*family))
        {
            let candidate = Candidate { id: RuleId(RuleId::NAMES.len() + number), needs: 0 };
            for key in keys_named(isa, native.roots) {
                native
                    .tables
                    .iter()
                    .for_each(|&table| candidates[key][table as usize].push(candidate));
            }
        }
        // The user's rules, then the steps in Rust, then the built-in rules.
        let rank = |candidate: &Candidate| {
            candidate
                .id
                .0
                .checked_sub(first_rule)
                .map_or(1, |rule| 2 * u8::from(set.rules[rule].builtin))
        };
        candidates.iter_mut().flatten().for_each(|list| list.sort_by_key(rank));
        Index { candidates }
    }
}

fn tables(phase: Phase) -> &'static [Table] {
    match phase {
        Phase::Combine => &[Table::Early, Table::Late],
        Phase::CombineEarly => &[Table::Early],
        Phase::CombineLate => &[Table::Late],
        Phase::CombinePlain => &[Table::Plain],
        Phase::Artifact => &[Table::Artifact],
        Phase::Lower => &[Table::Lower],
        Phase::Select => &[Table::Select],
        Phase::Peephole => &[Table::Peephole],
    }
}

impl Editor<'_> {
    /// Makes the first step of `table` that applies to `root`, among those that the user allows.
    pub(crate) fn rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, true)
    }

    /// As [`Editor::rewrite`], but with no limit on steps, and falling back on rules that the user left out.
    pub(crate) fn must_rewrite(&mut self, table: Table, root: Inst) -> bool {
        self.try_steps(table, root, true, false)
            || !self.compiler.options().disabled_rules.is_empty()
                && self.try_steps(table, root, false, false)
    }

    fn try_steps(&mut self, table: Table, root: Inst, enabled: bool, optional: bool) -> bool {
        let compiler = self.compiler;
        let set = compiler.rules();
        let candidates =
            &set.index(self.target).candidates[key_of(self, &self[root])][table as usize];
        if candidates.is_empty() {
            return false;
        }
        let traits = traits::of(self, &self[root]);
        candidates
            .iter()
            .filter(|c| c.needs & !traits == 0 && compiler.is_enabled(c.id) == enabled)
            .any(|&Candidate { id, .. }| {
                let number = id.0 - RuleId::NAMES.len();
                let edit = |e: &mut Editor<'_>| match set.natives.get(number) {
                    Some((native, _)) => (native.run)(e, root),
                    None => apply(&set.rules[number - set.natives.len()], e, root),
                };
                if optional {
                    self.optional_step(id, root, edit)
                } else {
                    self.step(id, root, edit)
                }
            })
    }
}
