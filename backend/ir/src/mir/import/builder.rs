//! A function that is being imported, and the means to read a line's operands and make instructions.

use super::calls::{CallFrame, is_tail_call};
use super::line::{Argument, Line, Register};
use super::listing::Listing;
use super::physical::Physical;
use super::undef::Undefined;
use super::{Import, Imported, Refusal, unmodelled};
use crate::mir::text::annotations::Home;
use crate::mir::{
    Block, Function, Inst, InstData, Isa, Opcode, Operand, Position, Reg, Slot, Stage, Type, Use,
};
use crate::{Bits, Diagnostic, Op};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A register for each lane of a value. A scalar has one.
pub(super) type Lanes = Vec<Reg>;

pub(super) struct Builder<'l, 'a> {
    pub listing: &'l Listing<'a>,
    pub out: Imported,
    pub line: &'l Line<'a>,
    pub block: Block,
    pub physical: Physical<'a>,
    pub frame: Option<CallFrame>,
    pub undefined: Undefined,
    pub moves_stack: bool,
    pub has_tail_call: bool,
    /// The width of the narrowest class that the text gives each register anywhere.
    rooms: FxHashMap<&'l str, u32>,
    pub slots: FxHashMap<u32, Slot>,
    /// The symbol whose page each result of `ADRP` is.
    pub pages: FxHashMap<Reg, Reg>,
    pub blocks: FxHashMap<u32, Block>,
    pub values: FxHashMap<&'a str, Lanes>,
    /// The operands of phis, which are filled in last: where, from which register, and which lane.
    pub incoming: Vec<(Use, &'a str, usize)>,
    pub spans: SecondaryMap<Inst, Range<usize>>,
}

impl<'l, 'a> Builder<'l, 'a> {
    pub fn new(listing: &'l Listing<'a>, line: &'l Line<'a>, isa: &'static Isa) -> Self {
        let out = Imported {
            function: Function::new(listing.name.clone(), isa, Stage::Translated),
            names: SecondaryMap::new(),
            labels: SecondaryMap::new(),
            slot_numbers: SecondaryMap::new(),
            events: FxHashMap::default(),
            accesses: FxHashMap::default(),
            offsets: FxHashMap::default(),
            promises: FxHashMap::default(),
            unstable: FxHashMap::default(),
            frozen: Default::default(),
            leftovers: None,
            doubt: None,
            near_symbols: Default::default(),
            callless_symbols: Default::default(),
            views: Default::default(),
            keeps_odd_floats: false,
            setting: listing.setting.clone(),
        };
        Builder {
            listing,
            block: out.function.entry(),
            out,
            line,
            physical: Physical::default(),
            frame: None,
            undefined: Undefined::default(),
            moves_stack: listing.moves_stack_pointer(),
            has_tail_call: listing.lines().any(|it| is_tail_call(it.opcode)),
            rooms: listing.rooms(),
            slots: FxHashMap::default(),
            pages: FxHashMap::default(),
            blocks: FxHashMap::default(),
            values: FxHashMap::default(),
            incoming: Vec::new(),
            spans: SecondaryMap::new(),
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Refusal {
        Diagnostic::new(self.line.span.clone(), message).into()
    }

    pub fn argument(&self, index: usize) -> Import<&'l Argument<'a>> {
        let missing = || self.invalid(format!("{} has too few operands", self.line.opcode));
        Ok(self.line.arguments.get(index).ok_or_else(missing)?.take())
    }

    pub fn wrong_operand(&self, index: usize, what: &str) -> Refusal {
        self.invalid(format!("operand {} of {} must be {what}", index + 1, self.line.opcode))
    }

    pub fn immediate(&self, index: usize) -> Import<u32> {
        match self.argument(index)? {
            Argument::Number(bits) if bits.active_bits() <= 32 => Ok(bits.saturating_u32()),
            Argument::Number(_) => self.stray_number(),
            _ => Err(self.wrong_operand(index, "a number")),
        }
    }

    pub fn stray_number<T>(&self) -> Import<T> {
        unmodelled(format!("{} with such a number", self.line.opcode))
    }

    pub fn lanes(&mut self, index: usize) -> Import<Lanes> {
        let Argument::Register(Register { name, ty, .. }) = *self.argument(index)? else {
            return Err(self.wrong_operand(index, "a register"));
        };
        let lanes = match self.values.get(name) {
            Some(lanes) => lanes.clone(),
            None if name.starts_with('$') => vec![self.read_physical(name)?],
            None => return Err(self.invalid(format!("{name} is not defined"))),
        };
        match ty {
            Some(ty) if !self.fits(&lanes, ty) => Err(self.invalid(format!("{name} is no {ty}"))),
            _ => self.seen(index, lanes),
        }
    }

    fn fits(&self, lanes: &[Reg], ty: Type) -> bool {
        lanes.len() == ty.lanes() as usize
            && lanes.iter().all(|&it| self.width(it) == ty.lane().width())
    }

    pub fn scalar(&mut self, index: usize) -> Import<Reg> {
        match self.lanes(index)?[..] {
            [only] => Ok(only),
            _ => unmodelled(format!("{} on vectors", self.line.opcode)),
        }
    }

    /// A dump does not repeat the first result's type. A register with only a class fills it.
    pub fn result_type(&self, index: usize) -> Import<Type> {
        let missing = || self.invalid(format!("{} has too few results", self.line.opcode));
        let def = self.line.defs.get(index).ok_or_else(missing)?.peek();
        let ty = match (def.ty.or(self.line.defs[0].peek().ty), def.home) {
            (Some(ty), _) => ty,
            (None, Some(Home::Class(width))) => Type::Scalar(width),
            (None, _) if def.name.starts_with('$') => {
                return unmodelled(format!("{} into a physical register", self.line.opcode));
            }
            (None, _) => return unmodelled("a result that is written without its type"),
        };
        if ty.is_vector() && self.out.function.isa.layout.big_endian {
            return unmodelled("a big-endian vector");
        }
        Ok(ty)
    }

    /// Gives a result of the line its value.
    pub fn define(&mut self, index: usize, mut lanes: Lanes) -> Import<()> {
        let (ty, name) = (self.result_type(index)?, self.line.defs[index].take().name);
        if name.starts_with('$') {
            return unmodelled(format!("{} into a physical register", self.line.opcode));
        }
        if !self.fits(&lanes, ty) {
            return Err(
                self.invalid(format!("{} cannot give {ty} from these operands", self.line.opcode))
            );
        }
        if self.rooms.get(name).is_some_and(|&room| room < ty.width()) {
            return unmodelled("a register class that is too narrow for its value");
        }
        // With several results, flags that are left stay unread.
        let flags = if self.line.defs.len() == 1 { self.other_flags() } else { Vec::new() };
        for (lane, reg) in lanes.iter_mut().enumerate() {
            *reg = self.flagged(*reg, &[], &flags);
            if self.out.names[*reg].is_some() {
                *reg = self.apply(Op::Copy, &[*reg]);
            }
            let name = if ty.is_vector() { format!("{name}[{lane}]").into() } else { name.into() };
            self.out.names[*reg] = Some(name);
        }
        if self.line.defs.len() > 1 {
            self.undefined.share(&lanes);
        }
        match self.values.insert(name, lanes) {
            Some(_) => Err(self.invalid(format!("{name} is defined twice"))),
            None => Ok(()),
        }
    }

    pub fn word(&self) -> u32 {
        self.out.function.isa.layout.pointer_width
    }

    pub fn width(&self, reg: Reg) -> u32 {
        self.out.function.width(reg)
    }

    pub fn fresh(&mut self, width: u32) -> Reg {
        self.out.function.new_reg(Type::Scalar(width))
    }

    pub fn put(&mut self, data: InstData) -> Inst {
        if self.may_become_call(data.opcode, &data.defs) {
            self.physical.endanger(self.line.opcode);
        }
        self.put_at(Position::End(self.block), data)
    }

    pub fn put_at(&mut self, position: Position, data: InstData) -> Inst {
        self.undefined.note(&data);
        if data.op() == Some(Op::Freeze) {
            self.freeze(data.uses().collect());
        }
        let inst = self.out.function.insert(position, data);
        self.spans[inst] = self.line.span.clone();
        inst
    }

    pub fn make(
        &mut self,
        opcode: impl Into<Opcode>,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Reg {
        let result = self.out.function.new_reg(ty);
        self.put(InstData::new(opcode, &[result], operands));
        result
    }

    pub fn constant(&mut self, bits: Bits) -> Reg {
        self.make(Opcode::Constant, Type::Scalar(bits.width()), [bits.into()])
    }

    pub fn convert(&mut self, op: Op, width: u32, operands: &[Reg]) -> Reg {
        self.make(op, Type::Scalar(width), operands.iter().map(|&reg| reg.into()))
    }

    /// An operation whose result is as wide as its first operand.
    pub fn apply(&mut self, op: Op, operands: &[Reg]) -> Reg {
        self.convert(op, self.width(operands[0]), operands)
    }

    pub fn apply_number(&mut self, op: Op, value: Reg, number: i64) -> Reg {
        let number = self.constant(Bits::from_i64(self.width(value), number));
        self.apply(op, &[value, number])
    }

    pub fn resize(&mut self, value: Reg, width: u32, extension: Op) -> Reg {
        match self.width(value) {
            same if same == width => value,
            from => self.convert(if from < width { extension } else { Op::Trunc }, width, &[value]),
        }
    }

    /// An operation of [`crate::Shape::InRegister`], which does nothing to a whole register.
    pub fn in_register(&mut self, op: Op, value: Reg, count: u32) -> Reg {
        let width = self.width(value);
        match count < width {
            true => self.make(
                op,
                Type::Scalar(width),
                [value.into(), Bits::new(width, count.into()).into()],
            ),
            false => value,
        }
    }
}
