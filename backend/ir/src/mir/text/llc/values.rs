//! The values of llc's registers, lane by lane, and the means to make instructions on them.

use super::calls::{CallFrame, is_tail_call, leaves_function};
use super::metadata::Metadata;
use super::physical::Physical;
use super::undef::Undefined;
use super::{Foreign, Imported, Setting};
use crate::graph::Graph;
use crate::mir::text::builder::{Builder, Lanes};
use crate::mir::text::syntax::{Argument, Bank, Home, Line, Listing, Register};
use crate::mir::text::{Form, Gap, Read, unmodelled};
use crate::mir::{
    Block, Function, Inst, InstData, Isa, Opcode, Operand, Position, Reg, Stage, Type, Use,
};
use crate::{Bits, Op};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) type Importer<'l, 'a> = Builder<'l, 'a, State<'l, 'a>>;

pub(super) struct State<'l, 'a> {
    /// It gets the builder's function at the end.
    pub out: Imported,
    pub graph: &'l Graph<Block>,
    pub metadata: &'l Metadata<'l>,
    pub physical: Physical<'a>,
    pub frame: Option<CallFrame>,
    pub undefined: Undefined,
    pub moves_stack: bool,
    pub has_tail_call: bool,
    /// Whether the function has no return.
    pub is_open: bool,
    /// The width of the narrowest class that the text gives each register anywhere.
    pub rooms: FxHashMap<&'l str, u32>,
    /// That of each register with a class.
    pub banks: FxHashMap<&'l str, Bank>,
    /// The virtual registers that have one value for all of a GPU's threads.
    uniform: FxHashSet<&'l str>,
    /// The registers that hold `bf16`.
    pub bfloats: FxHashSet<&'a str>,
    /// The symbol whose page each result of `ADRP` or `LUi` is.
    pub pages: FxHashMap<Reg, Reg>,
    /// The condition flags, if this block has set them since its last call.
    pub flags: Option<Reg>,
    /// The registers that an instruction has written, and so cleared above their class's width.
    pub cleared: FxHashSet<&'a str>,
    /// The operands of phis, which are filled in last: where, from which register, and which lane.
    pub incoming: Vec<(Use, &'a str, usize)>,
}

impl<'l, 'a> State<'l, 'a> {
    pub fn new(
        listing: &'l Listing<'a>,
        graph: &'l Graph<Block>,
        metadata: &'l Metadata<'l>,
        isa: &'static Isa,
    ) -> Self {
        let out = Imported {
            function: Function::new(listing.name.clone(), isa, Stage::Translated),
            names: Default::default(),
            labels: Default::default(),
            slot_numbers: Default::default(),
            is_selected: listing.stage == Some(Stage::Selected),
            foreign: Vec::new(),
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
            has_unusual_mask: false,
            calls_long_double: false,
            has_open_widening: false,
            setting: Setting { kept: listing.kept.clone(), ..Setting::default() },
        };
        let registers = || listing.lines().flat_map(Line::registers);
        let inline = registers().filter_map(|it| Some((it.name, it.home?)));
        let (mut rooms, mut uniform) = (FxHashMap::default(), FxHashSet::default());
        let mut banks = FxHashMap::default();
        for (name, home) in listing.homes.iter().map(|it| (&*it.0, it.1)).chain(inline) {
            uniform.extend(matches!(home, Home::Uniform(_)).then_some(name));
            if let Home::Class(_, bank) = home {
                banks.insert(name, bank);
            }
            if let Some(width) = home.room() {
                let room = rooms.entry(name).or_insert(width);
                *room = width.min(*room);
            }
        }
        // A dump does not repeat the first result's type.
        let heirs =
            listing.lines().filter(|it| it.defs.first().is_some_and(|it| it.peek().is_bfloat));
        let heirs = heirs.flat_map(|it| &it.defs).map(|it| it.peek()).filter(|it| it.ty.is_none());
        State {
            out,
            graph,
            metadata,
            physical: Physical::default(),
            frame: None,
            undefined: Undefined::default(),
            moves_stack: listing.moves_stack_pointer(),
            has_tail_call: listing.lines().any(|it| is_tail_call(it.opcode)),
            is_open: listing.is_file && !listing.lines().any(|it| leaves_function(it.opcode)),
            rooms,
            banks,
            uniform,
            bfloats: registers().filter(|it| it.is_bfloat).chain(heirs).map(|it| it.name).collect(),
            pages: FxHashMap::default(),
            flags: None,
            cleared: FxHashSet::default(),
            incoming: Vec::new(),
        }
    }
}

impl Importer<'_, '_> {
    pub fn lack<T>(&self, form: Form) -> Read<T> {
        unmodelled(Gap::Form(self.line.opcode.into(), form))
    }

    pub fn immediate(&self, index: usize) -> Read<u32> {
        match self.number(index, 64)? {
            bits if bits.active_bits() <= 32 => Ok(bits.saturating_u32()),
            _ => self.lack(Form::Number),
        }
    }

    pub fn lanes(&mut self, index: usize) -> Read<Lanes> {
        let Argument::Register(Register { name, ty, .. }) = *self.argument(index)? else {
            return Err(self.wrong_operand(index, "a register"));
        };
        let lanes = match name.starts_with('$') {
            true => vec![self.read_physical(name)?],
            false => self.value(name)?.clone(),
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

    pub fn scalar(&mut self, index: usize) -> Read<Reg> {
        match self.lanes(index)?[..] {
            [only] => Ok(only),
            _ => self.lack(Form::Vectors),
        }
    }

    /// A dump does not repeat the first result's type. A register with only a class fills it.
    pub fn result_type(&self, index: usize) -> Read<Type> {
        let missing = || self.invalid(format!("{} has too few results", self.line.opcode));
        let def = self.line.defs.get(index).ok_or_else(missing)?.peek();
        let ty = match (def.ty.or(self.line.defs[0].peek().ty), def.home.and_then(Home::room)) {
            (Some(ty), _) => ty,
            (None, Some(width)) => Type::Scalar(width),
            (None, _) if def.name.starts_with('$') => {
                return self.lack(Form::PhysicalResult);
            }
            (None, _) => return unmodelled(Gap::UntypedResult),
        };
        if ty.is_vector() && self.function.isa.layout.big_endian {
            return unmodelled(Gap::BigEndianVector);
        }
        Ok(ty)
    }

    /// Gives a result of the line its value.
    pub fn define(&mut self, index: usize, mut lanes: Lanes) -> Read<()> {
        let (ty, name) = (self.result_type(index)?, self.line.defs[index].take().name);
        if name.starts_with('$') {
            return self.lack(Form::PhysicalResult);
        }
        if !self.fits(&lanes, ty) {
            return Err(
                self.invalid(format!("{} cannot give {ty} from these operands", self.line.opcode))
            );
        }
        if self.state.rooms.get(name).is_some_and(|&room| room < ty.width()) {
            return unmodelled(Gap::NarrowClass);
        }
        // The proof is of one thread, and would not see that another's value is lost.
        let is_uniform = |it: &str| it.starts_with("$sgpr") || self.state.uniform.contains(it);
        let is_join = matches!(self.line.opcode, "G_PHI" | "PHI");
        // Only the constant space is sure to hold the same for all.
        let is_private = self.line.accesses.iter().any(|it| it.peek().space != 4);
        if is_uniform(name)
            && (is_join || is_private || !self.line.uses().all(|it| is_uniform(it.name)))
        {
            return unmodelled(Gap::Divergent);
        }
        // With several results, flags that are left stay unread.
        let flags = if self.line.defs.len() == 1 { self.other_flags() } else { Vec::new() };
        for (lane, reg) in lanes.iter_mut().enumerate() {
            *reg = self.flagged(*reg, &[], &flags);
            if self.state.out.names[*reg].is_some() {
                *reg = self.apply(Op::Copy, &[*reg]);
            }
            let name = if ty.is_vector() { format!("{name}[{lane}]").into() } else { name.into() };
            self.state.out.names[*reg] = Some(name);
        }
        if self.line.defs.len() > 1 {
            self.state.undefined.share(&lanes);
        }
        self.bind(name, lanes)
    }

    pub fn word(&self) -> u32 {
        self.function.isa.layout.pointer_width
    }

    pub fn width(&self, reg: Reg) -> u32 {
        self.function.width(reg)
    }

    pub fn fresh(&mut self, width: u32) -> Reg {
        self.function.new_reg(Type::Scalar(width))
    }

    pub fn put(&mut self, data: InstData) -> Inst {
        if self.may_become_call(data.opcode, &data.defs) {
            self.state.physical.endanger(self.line.opcode);
        }
        self.put_at(Position::End(self.block), data)
    }

    pub fn put_at(&mut self, position: Position, data: InstData) -> Inst {
        self.state.undefined.note(&data);
        if data.op() == Some(Op::Freeze) {
            self.freeze(data.uses().collect());
        }
        self.insert(position, data)
    }

    pub fn make(
        &mut self,
        opcode: impl Into<Opcode>,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Reg {
        let result = self.function.new_reg(ty);
        self.put(InstData::new(opcode, &[result], operands));
        result
    }

    /// Gives a result of each of these widths.
    pub fn foreign(&mut self, what: Foreign, operands: &[Reg], widths: &[u32]) -> Vec<Reg> {
        let index = Bits::new(32, self.state.out.foreign.len() as u64);
        self.state.out.foreign.push(what);
        let results = Vec::from_iter(widths.iter().map(|&width| self.fresh(width)));
        let operands = [index.into()].into_iter().chain(operands.iter().map(|&reg| reg.into()));
        self.put(InstData::new(Opcode::Foreign, &results, operands));
        results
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
