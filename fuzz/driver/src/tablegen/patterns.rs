//! A `match` or an `apply` as plain lists of instructions, with its fragments written out.

use super::records::{Dag, Records, record_name};
use serde_json::Value;
use std::collections::BTreeMap;

/// The most ways that one rule may match, and how deep its fragments may nest.
pub(super) const MAX_WAYS: usize = 256;
const MAX_DEPTH: usize = 8;
const MAX_INSTRUCTIONS: usize = 64;

/// LLVM's names for flags, and ours.
const FLAGS: [(&str, &str); 13] = [
    ("FmNoNans", "nnan"),
    ("FmNoInfs", "ninf"),
    ("FmNsz", "nsz"),
    ("FmArcp", "arcp"),
    ("FmContract", "contract"),
    ("FmAfn", "afn"),
    ("FmReassoc", "reassoc"),
    ("IsExact", "exact"),
    ("NoSWrap", "nsw"),
    ("NoUWrap", "nuw"),
    ("NonNeg", "nneg"),
    ("Disjoint", "disjoint"),
    ("SameSign", "samesign"),
];

/// A reason for which a rule, or one way of it, has no translation.
pub(super) type Gap = String;

#[derive(Clone, Default)]
pub(super) struct Instruction {
    pub opcode: String,
    pub label: Option<String>,
    /// The names of its results, and then of its operands.
    pub operands: Vec<String>,
    pub flags: Vec<&'static str>,
    pub without: Vec<&'static str>,
    /// The labels of the instructions whose flags it takes.
    pub copies: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Patterns {
    pub instructions: Vec<Instruction>,
    /// C++, in which operands are written `${name}`.
    pub code: Vec<String>,
    /// Names that stand for a literal.
    pub literals: Vec<(String, String)>,
    pub widths: Vec<(String, u64)>,
    pub same_types: Vec<[String; 2]>,
}

/// What a fragment's parameters stand for, and what sets its own names apart.
#[derive(Default)]
struct Scope {
    arguments: BTreeMap<String, String>,
    suffix: String,
    depth: usize,
}

impl Scope {
    fn name(&self, name: &str) -> String {
        self.arguments.get(name).cloned().unwrap_or_else(|| format!("{name}{}", self.suffix))
    }

    fn code(&self, code: &str) -> String {
        let mut pieces = code.split("${");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| match piece.split_once('}') {
            Some((name, rest)) => format!("{text}${{{}}}{rest}", self.name(name)),
            None => format!("{text}${{{piece}"),
        })
    }
}

pub(super) struct Reader<'r> {
    records: &'r Records,
    /// How many names have been made up.
    count: usize,
}

impl<'r> Reader<'r> {
    pub fn new(records: &'r Records) -> Reader<'r> {
        Reader { records, count: 0 }
    }

    /// One item for each choice of the fragments' alternatives.
    pub fn read(&mut self, dag: &Dag<'_>) -> Result<Vec<Patterns>, Gap> {
        self.extend(Patterns::default(), dag, &Scope::default())
    }

    /// No name in TableGen has an apostrophe.
    fn suffix(&mut self) -> String {
        self.count += 1;
        format!("'{}", self.count)
    }

    fn extend(
        &mut self,
        start: Patterns,
        dag: &Dag<'_>,
        scope: &Scope,
    ) -> Result<Vec<Patterns>, Gap> {
        let mut ways = vec![start];
        for &(value, label) in &dag.arguments {
            let mut longer = Vec::new();
            for mut way in ways {
                if let Some(code) = value.as_str() {
                    way.code.push(scope.code(code));
                    longer.push(way);
                } else {
                    let inner = Dag::of(value).ok_or("it has a pattern that is no instruction")?;
                    longer.extend(self.instruction(way, &inner, label, scope)?);
                }
                if longer.len() > MAX_WAYS {
                    return Err(format!("it can match in more than {MAX_WAYS} ways"));
                }
            }
            ways = longer;
        }
        Ok(ways)
    }

    fn instruction(
        &mut self,
        mut way: Patterns,
        dag: &Dag<'_>,
        label: Option<&str>,
        scope: &Scope,
    ) -> Result<Vec<Patterns>, Gap> {
        if dag.operator == "wip_match_opcode" {
            return Err("it matches only an opcode, and leaves its operands to C++".into());
        }
        if scope.depth > MAX_DEPTH || way.instructions.len() == MAX_INSTRUCTIONS {
            return Err("its pattern is too large".into());
        }
        let label = label.map(|it| scope.name(it));
        let mut inst = Instruction { opcode: dag.operator.into(), label, ..Instruction::default() };
        for &(value, name) in &dag.arguments {
            match Dag::of(value).filter(|it| it.operator == "MIFlags") {
                Some(flags) => add_flags(&mut inst, &flags, scope)?,
                None => {
                    let name = name.map_or_else(|| self.suffix(), |it| scope.name(it));
                    self.operand(&mut way, value, &name, scope)?;
                    inst.operands.push(name);
                }
            }
        }
        let Some(fragment) = self.records.get(dag.operator, "GICombinePatFrag") else {
            way.instructions.push(inst);
            return Ok(vec![way]);
        };
        let lists = [&fragment.out_operands, &fragment.in_operands].into_iter().filter_map(Dag::of);
        let names = Vec::from_iter(lists.flat_map(|it| it.arguments).filter_map(|it| it.1));
        if names.len() != inst.operands.len() || !inst.flags.is_empty() {
            return Err(format!("it does not give `{}` the operands that it takes", dag.operator));
        }
        let arguments = names.into_iter().map(String::from).zip(inst.operands).collect();
        let inner = Scope { arguments, suffix: self.suffix(), depth: scope.depth + 1 };
        let mut ways = Vec::new();
        for alternative in fragment.alternatives.as_array().into_iter().flatten() {
            let alternative = Dag::of(alternative).ok_or("a fragment has no pattern")?;
            ways.extend(self.extend(way.clone(), &alternative, &inner)?);
            if ways.len() > MAX_WAYS {
                break;
            }
        }
        Ok(ways)
    }

    /// Notes what `value` says of the operand: a number, a type, or both.
    fn operand(
        &self,
        way: &mut Patterns,
        value: &Value,
        name: &str,
        scope: &Scope,
    ) -> Result<(), Gap> {
        let unknown = || {
            format!(
                "the operand `{}` is not understood",
                value["printable"].as_str().unwrap_or("?")
            )
        };
        let (ty, number) = match Dag::of(value) {
            _ if value.is_null() => return Ok(()),
            Some(Dag { operator, arguments }) if arguments.len() == 1 => {
                (Some(operator), Some(arguments[0].0.as_i64().ok_or_else(unknown)?))
            }
            _ if value.is_i64() => (None, value.as_i64()),
            _ => (Some(record_name(value).ok_or_else(unknown)?), None),
        };
        way.literals.extend(number.map(|it| (name.into(), it.to_string())));
        let Some(ty) = ty else { return Ok(()) };
        if let Some(other) = self.records.get(ty, "GITypeOf").and_then(|it| it.op_name.as_str()) {
            way.same_types.push([name.into(), scope.name(other.trim_start_matches('$'))]);
        } else {
            let scalar = self.records.get(ty, "ValueType").filter(|it| it.is_vector != 1);
            let bits = scalar.and_then(|it| it.size.as_u64()).filter(|&it| it > 0 && ty != "bf16");
            way.widths.push((name.into(), bits.ok_or_else(unknown)?));
        }
        Ok(())
    }
}

fn add_flags(inst: &mut Instruction, flags: &Dag<'_>, scope: &Scope) -> Result<(), Gap> {
    let ours = |value: &Value| {
        let name = record_name(value).unwrap_or("?");
        let found = FLAGS.iter().find(|it| it.0 == name);
        found.map(|it| it.1).ok_or_else(|| format!("the flag `{name}` is not modelled"))
    };
    for &(value, name) in &flags.arguments {
        match (Dag::of(value), name) {
            (Some(Dag { operator: "not", arguments }), _) => inst
                .without
                .extend(arguments.iter().map(|it| ours(it.0)).collect::<Result<Vec<_>, _>>()?),
            (None, Some(label)) if value.is_null() => inst.copies.push(scope.name(label)),
            _ => inst.flags.push(ours(value)?),
        }
    }
    Ok(())
}
