//! A rule as bytes: its fields in order, each number in LEB128.
//!
//! Only the program that a build wrote them into reads them, so they have no version and are not
//! checked. Every type is taken apart whole, so a new field or variant does not compile until it is
//! stored.

use crate::opcodes::{OTHERS, PREDICATES};
use crate::{Guard, Heading, InstNode, Magic, Node, NodeKind, Outline, Rule, Width, WidthSource};
use lockstep_ir::mir::{Isa, Opcode, OperandKind, Reach};
use lockstep_ir::{Bits, FLOAT_PREDICATES, Flags, Op, Predicate};

/// All of a built-in rule but its name and its heading. Rows are stored by their place in `isa`.
pub(crate) fn encode(isa: &'static Isa, rule: &Rule) -> Vec<u8> {
    let Rule { file, line, span, per_use, has_lanes, nodes, widths, root, guards, results, .. } =
        rule;
    let out = &mut Writer { isa, bytes: Vec::new() };
    file.to_string().write(out);
    [line, &span.start, &span.end, root].iter().for_each(|number| number.write(out));
    per_use.write(out);
    has_lanes.write(out);
    nodes.write(out);
    widths.write(out);
    guards.write(out);
    results.write(out);
    rule.outline.write(out);
    rule.warnings.write(out);
    std::mem::take(&mut out.bytes)
}

pub(crate) fn decode(isa: &'static Isa, name: &str, heading: &Heading, bytes: &[u8]) -> Rule {
    let input = &mut Reader { isa, bytes };
    Rule {
        name: name.to_owned(),
        phase: heading.phase,
        family: heading.family,
        builtin: true,
        file: String::read(input).into(),
        line: Stored::read(input),
        span: Stored::read(input)..Stored::read(input),
        root: Stored::read(input),
        per_use: Stored::read(input),
        has_lanes: Stored::read(input),
        nodes: Stored::read(input),
        widths: Stored::read(input),
        guards: Stored::read(input),
        results: Stored::read(input),
        outline: Stored::read(input),
        warnings: Stored::read(input),
    }
}

struct Writer {
    isa: &'static Isa,
    bytes: Vec<u8>,
}

struct Reader<'b> {
    isa: &'static Isa,
    bytes: &'b [u8],
}

impl<'b> Reader<'b> {
    fn take(&mut self, count: usize) -> &'b [u8] {
        self.bytes.split_off(..count).expect("a compiled rule is whole")
    }
}

trait Stored {
    fn write(&self, out: &mut Writer);
    fn read(input: &mut Reader<'_>) -> Self;
}

impl Stored for usize {
    fn write(&self, out: &mut Writer) {
        let rest = self >> 7;
        out.bytes.push(*self as u8 & 0x7f | u8::from(rest != 0) << 7);
        if rest != 0 {
            rest.write(out);
        }
    }

    fn read(input: &mut Reader<'_>) -> usize {
        match input.take(1)[0] {
            last @ ..0x80 => last.into(),
            low => usize::from(low & 0x7f) | usize::read(input) << 7,
        }
    }
}

/// For types that are one number, with the way there and back.
macro_rules! stored_as_number {
    ($($ty:ty: $to:expr, $from:expr;)*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Writer) {
                let to: fn($ty) -> usize = $to;
                to(*self).write(out);
            }

            fn read(input: &mut Reader<'_>) -> $ty {
                let from: fn(usize) -> $ty = $from;
                from(usize::read(input))
            }
        }
    )*};
}

stored_as_number! {
    bool: usize::from, |number| number != 0;
    u32: |it| it as usize, |number| number as u32;
    Flags: |it| it.bits().into(), |number| Flags::from_bits_retain(number as u16);
    Op: |op| match op {
        Op::ICmp(predicate) => Op::ALL.len() + predicate as usize,
        _ => op.index(),
    }, |number| match number.checked_sub(Op::ALL.len()) {
        Some(predicate) => Op::ICmp(Predicate::ALL[predicate]),
        None => Op::ALL[number],
    };
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Writer) {
        self.is_some().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut Reader<'_>) -> Option<T> {
        bool::read(input).then(|| T::read(input))
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Writer) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut Reader<'_>) -> Vec<T> {
        (0..usize::read(input)).map(|_| T::read(input)).collect()
    }
}

impl Stored for String {
    fn write(&self, out: &mut Writer) {
        self.len().write(out);
        out.bytes.extend(self.bytes());
    }

    fn read(input: &mut Reader<'_>) -> String {
        let length = usize::read(input);
        str::from_utf8(input.take(length)).expect("it was written as text").into()
    }
}

impl Stored for Bits {
    fn write(&self, out: &mut Writer) {
        self.width().write(out);
        out.bytes.extend((0..self.width().div_ceil(8) as usize).map(|index| self.byte(index)));
    }

    fn read(input: &mut Reader<'_>) -> Bits {
        let width = u32::read(input);
        Bits::from_le_bytes(width, input.take(width.div_ceil(8) as usize))
    }
}

/// Zero and an operation, or else a place among [`OTHERS`] and the rows, from one.
impl Stored for Opcode {
    fn write(&self, out: &mut Writer) {
        if let Opcode::Op(op) = self {
            0usize.write(out);
            return op.write(out);
        }
        let mut all = OTHERS.iter().map(|it| it.1).chain(out.isa.instrs.iter().map(Opcode::Target));
        (1 + all.position(|it| it == *self).expect("a rule can name the opcode")).write(out);
    }

    fn read(input: &mut Reader<'_>) -> Opcode {
        match usize::read(input).checked_sub(1) {
            None => Opcode::Op(Op::read(input)),
            Some(place) if place < OTHERS.len() => OTHERS[place].1,
            Some(place) => Opcode::Target(&input.isa.instrs[place - OTHERS.len()]),
        }
    }
}

type Names = &'static [&'static str];

/// Every list of predicates or conditions, with repeats.
fn all_names(isa: &'static Isa) -> impl Iterator<Item = Names> {
    let kinds = isa.instrs.iter().flat_map(|instr| instr.operands);
    let own = kinds.filter_map(|kind| match *kind {
        OperandKind::Named(names) => Some(names),
        _ => None,
    });
    [PREDICATES, &FLOAT_PREDICATES].into_iter().chain(own)
}

impl Stored for Names {
    fn write(&self, out: &mut Writer) {
        all_names(out.isa).position(|it| it == *self).expect("an operand has the names").write(out);
    }

    fn read(input: &mut Reader<'_>) -> Names {
        all_names(input.isa).nth(usize::read(input)).expect("an operand has the names")
    }
}

macro_rules! stored_structs {
    ($($ty:ident { $($field:ident)* })*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Writer) {
                $(self.$field.write(out);)*
            }

            fn read(input: &mut Reader<'_>) -> $ty {
                $ty { $($field: Stored::read(input)),* }
            }
        }
    )*};
}

stored_structs! {
    Node { kind width name }
    InstNode { opcode predicate flags operands results bits lane }
    Width { source name names }
    Outline { context name pattern guards replacement }
}

macro_rules! stored_enums {
    ($($ty:ident { $($tag:literal $variant:ident $(($($field:ident)*))?)* })*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Writer) {
                match self {
                    $($ty::$variant $(($($field),*))? => {
                        usize::write(&$tag, out);
                        $($($field.write(out);)*)?
                    })*
                }
            }

            fn read(input: &mut Reader<'_>) -> $ty {
                match usize::read(input) {
                    $($tag => {
                        $($(let $field = Stored::read(input);)*)?
                        $ty::$variant $(($($field),*))?
                    })*
                    _ => unreachable!("only these tags are written"),
                }
            }
        }
    )*};
}

stored_enums! {
    NodeKind {
        0 Value 1 Constant 2 Place 3 Inst(inst) 4 Result(inst index) 5 Number(bits) 6 WidthOf(width)
        7 Fold(op operands) 8 Pick(index choices) 9 Magic(magic argument) 10 Undef 11 Poison
        12 Float(formats) 13 Splat(lane)
    }
    Guard {
        0 Holds(constant) 1 Zeros(value mask) 2 Ones(value mask) 3 SignBits(value count)
        4 Disjoint(a b) 5 Aligned 6 Unused(value) 7 OneUse(value) 8 Variable(value) 9 Float(value)
        10 Legal 11 Reach(symbol reach) 12 NotPoison(value) 13 NotClass(value classes) 14 Licence(flag)
    }
    WidthSource { 0 Matched 1 Fixed(bits) 2 Computed(node) 3 Boolean 4 Pointer }
    Magic { 0 Unsigned 1 UnsignedShift 2 UnsignedCarry 3 Signed 4 SignedShift 5 Inverse }
    Reach { 0 Internal 1 Near 2 Far 3 ThreadLocal }
}
