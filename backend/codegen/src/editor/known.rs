//! Known bits and sign bits, found by looking a bounded distance up from a register.
//!
//! No answer is kept past a step, so nothing goes stale. Every fact on the way is handed to the
//! editor, and the validator proves each from the next. A fact means "poison, or true", so none
//! crosses a `freeze`.

use super::Editor;
use crate::analysis::transfer::{self, Known, Signs};
use crate::{Claim, Fact};
use lockstep_ir::llvm::Extension;
use lockstep_ir::mir::{Opcode, Operand, Reg};
use lockstep_ir::{Bits, Concrete, Op, Shape};
use smallvec::SmallVec;

const DEPTH: u32 = 6;
/// How many instructions one question may look at.
const FUEL: u32 = 24;
const PHI_OPERANDS: usize = 8;
const REMEMBERED: usize = 4;

impl Editor<'_> {
    pub(crate) fn known_bits(&mut self, reg: Reg) -> Known<Bits> {
        if let Some((_, known)) = self.known.iter().find(|(asked, _)| *asked == reg) {
            return known.clone();
        }
        let known = Search { e: self, fuel: FUEL }.known_bits(reg, DEPTH);
        // An observer needs the facts behind each answer, with the step that relies on it.
        if !self.is_observed() && self.known.len() < REMEMBERED {
            self.known.push((reg, known.clone()));
        }
        known
    }

    /// How many of the highest bits are surely equal.
    pub(crate) fn sign_bits(&mut self, reg: Reg) -> u32 {
        let known = self.known_bits(reg);
        Search { e: self, fuel: FUEL }
            .sign_bits(reg, DEPTH)
            .max(known.zeros.leading_ones())
            .max(known.ones.leading_ones())
    }
}

struct Search<'e, 'a> {
    e: &'e mut Editor<'a>,
    fuel: u32,
}

impl Search<'_, '_> {
    /// The opcode of `reg`'s definition, if the search may go that far.
    fn enter(&mut self, reg: Reg, depth: u32) -> Option<Opcode> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| depth > 0)?;
        Some(self.e.look(reg).opcode)
    }

    /// The values that a phi of few enough operands chooses from.
    fn incoming(&self, phi: Reg) -> Option<SmallVec<[Reg; PHI_OPERANDS]>> {
        let data = &self.e[self.e.def(phi)];
        (data.operands.len() <= 2 * PHI_OPERANDS).then(|| data.uses().collect())
    }

    fn known_bits(&mut self, reg: Reg, depth: u32) -> Known<Bits> {
        if let Some(bits) = self.e.constant(reg) {
            return Known::exactly(&Concrete, bits);
        }
        let known = self
            .derive_known_bits(reg, depth)
            .unwrap_or_else(|| Known::nothing(&Concrete, self.e.width(reg)));
        if self.e.is_observed() && !(known.zeros.is_zero() && known.ones.is_zero()) {
            self.e.rely_on(|| Fact {
                reg,
                claim: Claim::KnownBits { zeros: known.zeros.clone(), ones: known.ones.clone() },
            });
        }
        known
    }

    fn derive_known_bits(&mut self, reg: Reg, depth: u32) -> Option<Known<Bits>> {
        let (def, width) = (self.e.def(reg), self.e.width(reg));
        let zeros_from = |count: u32| Known {
            zeros: Bits::high_mask(width, width.saturating_sub(count)),
            ones: Bits::zero(width),
        };
        match self.enter(reg, depth)? {
            Opcode::Op(Op::FCmp | Op::IsFpClass) => Some(zeros_from(1)),
            Opcode::Op(op) if self.e[def].defs[0] != reg => {
                matches!(op.shape(), Shape::Overflow | Shape::Carry).then(|| zeros_from(1))
            }
            Opcode::Op(op) => {
                let count =
                    if transfer::reads_known_bits(op) { self.e[def].operands.len() } else { 0 };
                let mut operand = |index: usize| match &self.e[def].operands[index] {
                    Operand::Imm(bits) => Known::exactly(&Concrete, bits),
                    _ if op.shape() == Shape::Select && index == 0 => Known::nothing(&Concrete, 1),
                    _ => self.known_bits(self.e[def].reg(index), depth - 1),
                };
                let result = |operands: &[_]| transfer::known_bits(&Concrete, op, operands, width);
                Some(match count {
                    0 => result(&[]),
                    1 => result(&[operand(0)]),
                    2 => result(&[operand(0), operand(1)]),
                    _ => result(&[operand(0), operand(1), operand(2)]),
                })
            }
            Opcode::Load(Extension::Zero) => Some(zeros_from(self.e[def].access?.bytes * 8)),
            Opcode::Phi => {
                let mut incoming = self.incoming(reg)?.into_iter();
                let first = self.known_bits(incoming.next()?, depth - 1);
                incoming.try_fold(first, |known, next| {
                    (!(known.zeros.is_zero() && known.ones.is_zero()))
                        .then(|| known.either(&Concrete, &self.known_bits(next, depth - 1)))
                })
            }
            _ => None,
        }
    }

    fn sign_bits(&mut self, reg: Reg, depth: u32) -> u32 {
        if let Some(bits) = self.e.constant(reg) {
            return bits.sign_bits();
        }
        let count = self.derive_sign_bits(reg, depth).unwrap_or(1);
        if count > 1 {
            self.e.rely_on(|| Fact { reg, claim: Claim::SignBits(count) });
        }
        count
    }

    fn derive_sign_bits(&mut self, reg: Reg, depth: u32) -> Option<u32> {
        let (def, width) = (self.e.def(reg), self.e.width(reg));
        match self.enter(reg, depth)? {
            Opcode::Op(op) if self.e[def].defs[0] == reg => {
                let count =
                    if transfer::reads_sign_bits(op) { self.e[def].operands.len() } else { 0 };
                let operand = |index: usize| {
                    let (width, count, value) = match &self.e[def].operands[index] {
                        Operand::Imm(bits) => (bits.width(), 1, Some(bits.clone())),
                        _ => {
                            let reg = self.e[def].reg(index);
                            (
                                self.e.width(reg),
                                self.sign_bits(reg, depth - 1),
                                self.e.constant(reg).cloned(),
                            )
                        }
                    };
                    Signs { width, count: Bits::new(32, count.into()), value }
                };
                let operands: SmallVec<[Signs<Bits>; 3]> = (0..count).map(operand).collect();
                Some(transfer::sign_bits(&Concrete, op, &operands, width).saturating_u32())
            }
            Opcode::Load(extension) if extension != Extension::None => width
                .checked_sub(self.e[def].access?.bytes * 8)
                .map(|spare| (spare + u32::from(extension == Extension::Sign)).max(1)),
            Opcode::Phi => {
                self.incoming(reg)?.into_iter().map(|value| self.sign_bits(value, depth - 1)).min()
            }
            _ => None,
        }
    }
}
