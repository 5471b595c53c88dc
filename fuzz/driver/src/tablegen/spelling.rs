//! Writes one way of a combine as the text of a rule.
//!
//! TableGen lists instructions that name each other's results, and our patterns are trees. Types follow
//! generic MIR: a shift's amount has its own, a truth value has one bit, and an index has 32 or 64.

use super::code::Test;
use super::patterns::{Gap, Instruction};
use super::translate::Way;
use lockstep_codegen::rules::amount_of;
use lockstep_ir::mir::Opcode;
use lockstep_ir::{Op, Shape};
use std::collections::{BTreeMap, BTreeSet};

const OTHERS: [(&str, &str); 4] = [
    ("G_IMPLICIT_DEF", "undef"),
    ("G_CONSTANT", "constant"),
    ("G_INSERT_VECTOR_ELT", "insert"),
    ("G_EXTRACT_VECTOR_ELT", "extract"),
];
/// Words that our language has a use for.
const TAKEN: &str = "undef poison true false null nullptr none zeroinitializer nan qnan snan inf \
    infinity int_min int_max uint_max signbit if let legal aligned eq ne ult uge ugt ule slt sge sgt sle _";

pub(super) struct Operation {
    name: &'static str,
    pub op: Option<Op>,
    pub results: usize,
}

pub(super) fn operation(inst: &Instruction) -> Result<Operation, Gap> {
    let opcode = inst.opcode.replace("_ZERO_POISON", "_ZERO_UNDEF");
    let op = Op::ALL.iter().copied().find(|&op| Opcode::Op(op).name() == opcode);
    let name = op.map(Op::name).or(OTHERS.iter().find(|it| it.0 == opcode).map(|it| it.1));
    let name = name.ok_or_else(|| format!("`{opcode}` is not modelled"))?;
    let results = match op.map(Op::shape) {
        Some(Shape::Unmerge) if inst.operands.len() != 3 => {
            return Err("an unmerge into other than two parts is not modelled".into());
        }
        Some(Shape::Overflow | Shape::Carry | Shape::Unmerge) => 2,
        _ => 1,
    };
    match inst.operands.len() > results || name == "undef" && inst.operands.len() == 1 {
        true => Ok(Operation { name, op, results }),
        false => Err(format!("`{opcode}` lacks an operand")),
    }
}

pub(super) struct Text {
    /// The pattern and the guards.
    pub head: String,
    pub replacement: String,
    /// The values at which undef may do what no other value does.
    pub exposed: Vec<String>,
    pub shortfall: Option<Gap>,
}

/// A value that is undef.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Undef<'w> {
    Wholly(&'w str),
    /// Each use sees one of two values. For two uses, no other set of values can do more.
    Partly(&'w str),
}

/// What an instruction asks of an operand or a result, beyond what our types do.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Plain,
    Immediate,
    Amount,
    Truth,
    Lane,
    Index,
}

fn use_of(operation: &Operation, place: usize) -> Use {
    let operand = place.checked_sub(operation.results);
    match (operation.name, operation.op.map(Op::shape), place) {
        ("icmp" | "fcmp", _, 0) | (_, Some(Shape::FloatClass), 0) | ("select", _, 1) => Use::Truth,
        (_, Some(Shape::Overflow | Shape::Carry), 1) | (_, Some(Shape::Carry), 4) => Use::Truth,
        ("icmp" | "fcmp" | "constant", _, 1) => Use::Immediate,
        (_, Some(Shape::InRegister | Shape::FloatClass), 2) => Use::Immediate,
        ("extract", _, 0) | ("insert", _, 2) => Use::Lane,
        ("extract", _, 2) | ("insert", _, 3) => Use::Index,
        _ if operand.is_some() && operation.op.and_then(amount_of) == operand => Use::Amount,
        _ => Use::Plain,
    }
}

/// An instruction, and which of its results a name is.
type Definition<'w> = (&'w Instruction, usize);

pub(super) struct Spelling<'w> {
    way: &'w Way,
    undef: Option<Undef<'w>>,
    /// Of the pattern, and of the replacement.
    definitions: [BTreeMap<&'w str, Definition<'w>>; 2],
    literals: BTreeMap<&'w str, &'w str>,
    widths: BTreeMap<&'w str, String>,
    /// What has been written, and how to refer to it again.
    written: BTreeMap<&'w str, String>,
    names: BTreeSet<String>,
    /// The instructions that are being written, to find a cycle.
    open: Vec<&'w str>,
    leaves: Vec<&'w str>,
    lets: Vec<String>,
    /// LLVM compares a signed number with a constant, so one that ours would wrap matches nothing.
    fits: Vec<String>,
    immediates: BTreeMap<&'w str, bool>,
    shortfall: Option<Gap>,
    is_building: bool,
}

impl<'w> Spelling<'w> {
    /// With `undef` in place of one of the values, if it is given.
    pub fn of(way: &'w Way, undef: Option<Undef<'w>>) -> Result<Text, Gap> {
        let definitions =
            [definitions(&way.matched.instructions)?, definitions(&way.built.instructions)?];
        let (literals, widths, written, names, open, leaves, lets) = Default::default();
        let mut this = Spelling {
            way,
            undef,
            definitions,
            literals,
            widths,
            written,
            names,
            open,
            leaves,
            lets,
            fits: Vec::new(),
            immediates: BTreeMap::new(),
            shortfall: None,
            is_building: false,
        };
        this.note_types()?;
        let root = &way.matched.instructions[way.root];
        let pattern = this.value(&root.operands[0], Use::Plain)?;
        if this.definitions[0].keys().any(|name| !this.written.contains_key(name)) {
            return Err("it matches an instruction that its root does not use".into());
        }
        let guards = this.guards()?;
        this.is_building = true;
        let results = this.results(root)?;
        let head = if guards.is_empty() {
            pattern
        } else {
            format!("{pattern} if {}", guards.join(" && "))
        };
        let replacement =
            this.lets.concat() + &Vec::from_iter(results.iter().map(|it| &*it.1)).join(", ");
        let roots = Vec::from_iter(results.iter().map(|it| it.0));
        let uses = this.exposed(&roots);
        let often = uses
            .iter()
            .find(|it| it.1 > 2)
            .map(|it| format!("it uses `${}` over twice, and that may be undef", it.0));
        let exposed = uses.iter().map(|it| it.0.into()).collect();
        Ok(Text { head, replacement, exposed, shortfall: this.shortfall.or(often) })
    }

    fn note_types(&mut self) -> Result<(), Gap> {
        let Way { matched, built, tests, .. } = self.way;
        let mut pairs = Vec::from_iter(
            [matched, built].into_iter().flat_map(|it| &it.same_types).map(|[a, b]| [a, b]),
        );
        let mut literals = Vec::from_iter(
            [matched, built].into_iter().flat_map(|it| &it.literals).map(|(a, b)| (a, b)),
        );
        for test in tests {
            match test {
                Test::SameType(a, b) => pairs.push([a, b]),
                Test::Literal(name, text) => literals.push((name, text)),
                _ => {}
            }
        }
        for (name, text) in literals {
            let is_other = self.literals.insert(name, text).is_some_and(|it| it != text);
            if is_other || self.definitions.iter().any(|it| it.contains_key(&**name)) {
                return Err(format!("`${name}` is given in two ways"));
            }
        }
        for (name, bits) in matched.widths.iter().chain(&built.widths) {
            self.widths.insert(name, bits.to_string());
        }
        for (index, [a, b]) in pairs.into_iter().enumerate() {
            let width = match [a, b].map(|it| self.widths.get(&**it)) {
                [Some(x), Some(y)] if x != y => return Err(format!("`${a}` is given two types")),
                [Some(known), _] | [_, Some(known)] => known.clone(),
                _ => format!("T{index}"),
            };
            self.widths.extend([(&**a, width.clone()), (&**b, width)]);
        }
        // One width of lanes must serve the whole rule.
        let all = matched.instructions.iter().chain(&built.instructions);
        let vectors =
            all.filter(|it| it.opcode.ends_with("_VECTOR_ELT")).map(|it| &*it.operands[1]);
        let opcode = |name| self.definitions.iter().find_map(|it| Some(&*it.get(name)?.0.opcode));
        let sources =
            BTreeSet::from_iter(vectors.filter(|&it| opcode(it) != Some("G_INSERT_VECTOR_ELT")));
        match sources.len() > 1
            || sources.iter().any(|&it| opcode(it).is_some_and(|it| it != "G_IMPLICIT_DEF"))
        {
            true => {
                Err("lanes of several vectors, or of a computed one, are not translated".into())
            }
            false => Ok(()),
        }
    }

    /// How often a name is an operand, or is spoken of by a guard.
    fn mentions(&self, name: &str) -> usize {
        let Way { matched, built, .. } = self.way;
        let all =
            matched.instructions.iter().chain(&built.instructions).flat_map(|it| &it.operands);
        let in_code = matched.code.iter().filter(|it| it.contains(&format!("${{{name}}}"))).count();
        all.filter(|it| *it == name).count() + in_code
    }

    fn new_name(&mut self, theirs: &str, is_constant: bool) -> String {
        let stem = theirs.split('\'').next().unwrap_or_default();
        let mut name =
            if stem.starts_with(char::is_alphabetic) { stem.into() } else { format!("v{stem}") };
        name = if is_constant { name.to_uppercase() } else { name.to_lowercase() };
        let is_width =
            |name: &str| ["L", "I"].contains(&name) || self.widths.values().any(|it| it == name);
        while TAKEN.split(' ').any(|it| it.eq_ignore_ascii_case(&name))
            || is_width(&name)
            || self.names.contains(&name)
        {
            name.push('_');
        }
        self.names.insert(name.clone());
        name
    }

    fn value(&mut self, name: &'w str, usage: Use) -> Result<String, Gap> {
        let (is_new, is_immediate) = (!self.written.contains_key(name), usage == Use::Immediate);
        if self.immediates.insert(name, is_immediate) == Some(!is_immediate) {
            return Err(format!("`${name}` is used both as an immediate and as a register"));
        }
        let mut text = match self.written.get(name) {
            Some(known) => known.clone(),
            None => self.define(name, usage)?,
        };
        let own = self.definitions.iter().find_map(|it| it.get(name));
        let own =
            own.map(|&(inst, place)| operation(inst).map(|it| use_of(&it, place))).transpose()?;
        let asked = |usage| match usage {
            Use::Truth => Some("1"),
            Use::Lane => Some("L"),
            Use::Index => Some(if self.has_index() { "I" } else { "64" }),
            _ => None,
        };
        let stated = self.widths.get(name).map(|it| &**it).filter(|_| is_new);
        let widths = [
            stated,
            own.and_then(asked).filter(|_| is_new),
            asked(usage).filter(|_| is_new || own.is_none()),
        ];
        for (index, width) in
            BTreeSet::from_iter(widths.into_iter().flatten()).into_iter().enumerate()
        {
            text = if index > 0 || text.starts_with('-') {
                format!("({text}):{width}")
            } else {
                format!("{text}:{width}")
            };
        }
        // A number that only the replacement has takes the width of what it shifts.
        let is_loose =
            self.is_building && self.literals.contains_key(name) && stated.is_none() && is_new;
        if is_loose && !matches!(usage, Use::Plain | Use::Immediate) {
            self.shortfall =
                Some(format!("the number {text} has no type, so LLVM puts it in no register"));
        }
        Ok(if usage == Use::Amount && !is_loose { format!("amount({text})") } else { text })
    }

    fn has_index(&self) -> bool {
        self.way.matched.instructions.iter().any(|it| it.opcode.ends_with("_VECTOR_ELT"))
    }

    fn define(&mut self, name: &'w str, usage: Use) -> Result<String, Gap> {
        if let Some(&(inst, place)) = self.definitions[usize::from(self.is_building)].get(name) {
            return self.instruction(inst, place);
        }
        if self.undef == Some(Undef::Partly(name)) {
            let [ours, a, b] = [(); 3].map(|()| self.new_name(name, false));
            let is_known = self.way.tests.contains(&Test::NotPoison(name.into()));
            self.fits.extend(
                [&a, &b].map(|it| format!("not_poison({it})")).into_iter().filter(|_| is_known),
            );
            self.written.insert(name, ours.clone());
            return Ok(format!("{ours}@select(undef:1, {a}, {b})"));
        }
        let is_undef = self.undef == Some(Undef::Wholly(name));
        let literal = self.literals.get(name).copied().or(is_undef.then_some("undef"));
        if self.is_building {
            return literal.map(String::from).ok_or_else(|| format!("nothing defines `${name}`"));
        }
        let number =
            literal.and_then(|it| it.parse::<i64>().ok()).filter(|_| usage != Use::Immediate);
        let least = number.map(|it| 65 - (it ^ it >> 63).leading_zeros()).filter(|&it| it > 1);
        if let Some(literal) = literal.filter(|_| self.mentions(name) == 1 && least.is_none()) {
            return Ok(literal.into());
        }
        let ours = self.new_name(name, usage == Use::Immediate);
        self.written.insert(name, ours.clone());
        self.fits.extend(least.map(|bits| format!("width({ours}) >= {bits}")));
        self.leaves.extend((literal.is_none() && usage != Use::Immediate).then_some(name));
        Ok(literal.map_or(ours.clone(), |literal| format!("{ours}@{literal}")))
    }

    fn instruction(&mut self, inst: &'w Instruction, place: usize) -> Result<String, Gap> {
        let (operation, first) = (operation(inst)?, &*inst.operands[0]);
        if self.open.contains(&first) {
            return Err(format!("`${first}` is computed from itself"));
        }
        self.open.push(first);
        if ["icmp", "fcmp"].contains(&operation.name)
            && self.literals.contains_key(&*inst.operands[1])
        {
            return Err("a predicate that is written as a number is not translated".into());
        }
        let mut operands = Vec::new();
        for (at, name) in inst.operands.iter().enumerate().skip(operation.results) {
            operands.push(self.value(name, use_of(&operation, at))?);
        }
        self.open.pop();
        // Of constants alone we would fold it, with no regard to poison or undefined behaviour.
        let is_literal = |it: &String| self.literals.contains_key(&**it);
        let registers = inst.operands.iter().enumerate().skip(operation.results);
        let mut registers = registers.filter(|it| use_of(&operation, it.0) != Use::Immediate);
        if self.is_building
            && registers.clone().all(|it| is_literal(it.1))
            && let Some((at, _)) = registers.next()
        {
            let operand = &mut operands[at - operation.results];
            *operand = format!("constant({operand})");
        }
        if operation.name == "fcmp" {
            operands.rotate_left(1);
        }
        let flags = String::from_iter(
            BTreeSet::from_iter(&inst.flags).into_iter().map(|it| format!(".{it}")),
        );
        let call = match operation.name {
            "undef" => "undef".into(),
            name @ ("insert" | "extract") => format!("{name}[L]({})", operands.join(", ")),
            name => format!("{name}{flags}({})", operands.join(", ")),
        };
        let is_root = self.open.is_empty() && !self.is_building;
        if operation.results == 1
            && (is_root
                || self.mentions(first) <= 2 && !self.is_building
                || self.is_building && self.is_single(first))
        {
            self.written.insert(first, call.clone());
            return Ok(call);
        }
        let ours = self.new_name(first, false);
        let results = [ours.clone(), format!("{ours}.1")];
        self.written.extend(
            inst.operands.iter().map(|it| &**it).zip(results.clone()).take(operation.results),
        );
        if self.is_building {
            self.lets.push(format!("let {ours} = {call}; "));
            return Ok(results[place].clone());
        }
        Ok(if place == 0 { format!("{ours}@{call}") } else { format!("({ours}@{call}).1") })
    }

    /// Whether a built value has one use, or is a result of the root and has no other.
    fn is_single(&self, name: &str) -> bool {
        let all = self.way.built.instructions.iter().flat_map(|it| &it.operands);
        let is_result = self.definitions[0].contains_key(name);
        all.filter(|it| *it == name).count() + usize::from(is_result) <= 2
    }

    fn guards(&self) -> Result<Vec<String>, Gap> {
        let root = &self.way.matched.instructions[self.way.root];
        let mut guards =
            Vec::from_iter(self.has_index().then(|| "(I == 32 || I == 64)".to_owned()));
        let is_undef =
            |name| [Undef::Wholly(name), Undef::Partly(name)].map(Some).contains(&self.undef);
        guards.extend(self.fits.iter().cloned());
        for test in &self.way.tests {
            let (name, before, after) = match test {
                Test::OneUse(name) => (name, "one_use(", ")".into()),
                Test::NotPoison(name) | Test::NotNan(name) if is_undef(name) => continue,
                Test::NotPoison(name) | Test::NotUndefOrPoison(name) => {
                    (name, "not_poison(", ")".into())
                }
                Test::NotNan(name) => (name, "not_nan(", ")".into()),
                Test::Predicate(name, sign, value) => (name, "", format!(" {sign} {value}")),
                _ => continue,
            };
            let ours = self.written.get(&**name).filter(|_| *name != root.operands[0]);
            let ours = ours.ok_or_else(|| format!("its guard on `${name}` is not translated"))?;
            guards.push(format!("{before}{ours}{after}"));
        }
        Ok(guards)
    }

    /// For each result of the root, the name of what replaces it, and its text.
    fn results(&mut self, root: &'w Instruction) -> Result<Vec<(&'w str, String)>, Gap> {
        let (own, built) =
            (&root.operands[..operation(root)?.results], &self.way.built.instructions);
        let replacements =
            built.iter().filter(|it| it.opcode == "GIReplaceReg" && it.operands.len() == 2);
        let replacements =
            BTreeMap::from_iter(replacements.map(|it| (&*it.operands[0], &*it.operands[1])));
        let redefined = self.definitions[1].keys().filter(|&it| self.written.contains_key(it));
        if let Some(name) =
            replacements.keys().chain(redefined).find(|&&it| !own.iter().any(|own| own == it))
        {
            return Err(format!("it replaces `${name}`, which is no result of its root"));
        }
        own.iter().for_each(|name| _ = self.written.remove(&**name));
        let mut results = Vec::new();
        for name in own {
            let new = replacements.get(&**name).copied().unwrap_or(name);
            results.push((new, self.value(new, Use::Plain)?));
        }
        match self.definitions[1].keys().find(|&it| !self.written.contains_key(it)) {
            Some(name) => Err(format!("it builds `${name}`, which nothing uses")),
            None => Ok(results),
        }
    }

    /// How many times `leaf` is read to compute `name`, but at most thrice.
    fn uses(&self, leaf: &str, name: &str, known: &mut BTreeMap<String, usize>) -> usize {
        if let Some(&count) = known.get(name) {
            return count;
        } else if self.way.tests.contains(&Test::NotUndefOrPoison(name.into())) {
            return 0;
        }
        let count = match self.definitions.iter().rev().find_map(|it| it.get(name)) {
            Some((inst, _)) => {
                let operands =
                    inst.operands.iter().skip(operation(inst).map_or(1, |it| it.results));
                operands.map(|it| self.uses(leaf, it, known)).sum::<usize>().min(3)
            }
            None => usize::from(name == leaf),
        };
        known.insert(name.into(), count);
        count
    }

    /// Each with how often the replacement uses it.
    fn exposed(&self, results: &[&str]) -> Vec<(&'w str, usize)> {
        let freezes = self.way.matched.instructions.iter().any(|it| it.opcode == "G_FREEZE");
        let count = |leaf| results.iter().map(|it| self.uses(leaf, it, &mut BTreeMap::new())).sum();
        let counted = self.leaves.iter().map(|&it| (it, count(it)));
        counted.filter(|it: &(_, usize)| it.1 + usize::from(freezes) > 1).collect()
    }
}

fn definitions(all: &[Instruction]) -> Result<BTreeMap<&str, Definition<'_>>, Gap> {
    let mut found = BTreeMap::new();
    for inst in all.iter().filter(|it| !["GIReplaceReg", "GIEraseRoot"].contains(&&*it.opcode)) {
        for (place, name) in inst.operands[..operation(inst)?.results].iter().enumerate() {
            if found.insert(&**name, (inst, place)).is_some() {
                return Err(format!("`${name}` is defined twice"));
            }
        }
    }
    Ok(found)
}
