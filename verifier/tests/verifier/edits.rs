//! Steps written out in `corpus/steps`, right and wrong, each with the verdict that it must get.
//!
//! A case starts with `=== TITLE: VERDICT`, and is the body of a MIR function. An instruction is
//! marked `-` if erased, `+` if created and `?` if looked at, and `%1>%2` is a rewritten use. A block
//! after the first needs a label, marked `-` or `+` in the same way. The other lines are `on TARGET`,
//! `plain`, `slot SIZE ALIGN`, `fact %N zeros MASK` and `fact %N signs COUNT`.

use lockstep_codegen::{Claim, Fact, Rewrite, Step, Target};
use lockstep_ir::Bits;
use lockstep_ir::mir::{self, Block, Function, Inst, Operand, Position, Reg, Use};
use lockstep_verifier::{Cache, Config, Validator, Verdict};
use std::collections::HashMap;

/// The old or the new function, with what each line of the case became.
struct Version {
    function: Function,
    insts: HashMap<usize, Inst>,
    blocks: HashMap<usize, Block>,
}

fn is_label(line: &str) -> bool {
    line.ends_with(':')
}

fn version(header: &str, target: &Target, lines: &[&str], omitted: char) -> Version {
    let kept = || lines.iter().enumerate().filter(|(_, line)| !line.starts_with(omitted));
    let mut text = format!("---\nname: f\n{header}body: |\n");
    for (_, line) in kept() {
        let words = line[1..].split_whitespace().map(|word| match word.split_once(">%") {
            Some((old, new)) if omitted == '+' => {
                format!("{old}{}", &new[new.trim_end_matches(',').len()..])
            }
            Some((_, new)) => format!("%{new}"),
            None => word.into(),
        });
        text += &format!("  {}\n", words.collect::<Vec<_>>().join(" "));
    }
    let parsed =
        mir::parse(&text, target.isa()).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    let function = parsed.functions.into_iter().next().unwrap();
    let numbers =
        |labels| kept().filter(move |(_, line)| is_label(line) == labels).map(|line| line.0);
    let insts = numbers(false).zip(function.all_insts()).collect();
    Version { insts, blocks: numbers(true).zip(function.blocks()).collect(), function }
}

/// Makes the edit that a case describes, and validates it.
fn validate(case: &str) -> Verdict {
    let (mut target, mut header, mut slots) = ("aarch64", String::new(), Vec::new());
    let (mut lines, mut claims) = (vec!["  bb.0:"], Vec::new());
    for line in case.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["on", name] => target = name,
            ["plain"] => header += "stage: plain\n",
            ["slot", size, align] => {
                slots.push(format!(
                    "  - {{ id: {}, size: {size}, alignment: {align} }}\n",
                    slots.len()
                ));
            }
            ["fact", reg, kind, number] => claims.push((reg, kind, number)),
            _ => lines.push(line),
        }
    }
    if !slots.is_empty() {
        header += &format!("stack:\n{}", slots.concat());
    }
    let target = Target::named(target).unwrap();
    let mut edit = Edit::new(
        version(&header, target, &lines, '+'),
        &version(&header, target, &lines, '-'),
        &lines,
    );
    let facts: Vec<Fact> =
        claims.iter().map(|&(reg, kind, number)| edit.fact(&lines, reg, kind, number)).collect();
    let Edit { old, created, erased, rewrites, read, first_new_block } = &mut edit;
    erased.iter().for_each(|&inst| old.function.retire(inst));
    let (function, first_new_block) = (&old.function, *first_new_block);
    let step = Step {
        pass: "test",
        rule: "edit",
        function,
        created,
        erased,
        rewrites,
        read,
        facts: &facts,
        first_new_block,
    };
    Validator::new(&Config::default(), &Cache::in_memory()).validate(&step)
}

struct Edit {
    old: Version,
    created: Vec<Inst>,
    erased: Vec<Inst>,
    rewrites: Vec<Rewrite>,
    read: Vec<Inst>,
    first_new_block: usize,
}

impl Edit {
    fn new(mut old: Version, new: &Version, lines: &[&str]) -> Edit {
        let first_new_block = old.function.block_capacity();
        let (mut regs, mut blocks) = (HashMap::<Reg, Reg>::new(), HashMap::new());
        for index in 0..lines.len() {
            if let Some(&block) = new.blocks.get(&index) {
                blocks.insert(
                    block,
                    old.blocks.get(&index).copied().unwrap_or_else(|| old.function.new_block()),
                );
            }
            let defs = new.insts.get(&index).into_iter().flat_map(|&inst| &new.function[inst].defs);
            for (place, &reg) in defs.enumerate() {
                let twin = old.insts.get(&index).map(|&inst| old.function[inst].defs[place]);
                regs.insert(
                    reg,
                    twin.unwrap_or_else(|| old.function.new_reg(new.function.ty(reg))),
                );
            }
        }
        let marked = |mark| {
            let indices = (0..lines.len()).filter(|&index| lines[index].starts_with(mark));
            indices.filter_map(|index| old.insts.get(&index).copied()).collect()
        };
        let (erased, read) = (marked('-'), marked('?'));
        let mut edit =
            Edit { old, created: Vec::new(), erased, rewrites: Vec::new(), read, first_new_block };
        for (index, inst) in
            (0..lines.len()).filter_map(|index| Some((index, *new.insts.get(&index)?)))
        {
            let mut data = new.function[inst].clone();
            data.defs.iter_mut().for_each(|reg| *reg = regs[reg]);
            data.operands.iter_mut().for_each(|operand| match operand {
                Operand::Reg(reg) => *reg = regs[reg],
                Operand::Block(block) => *block = blocks[block],
                _ => {}
            });
            let rest = (index..lines.len()).take_while(|&later| !is_label(lines[later]));
            let next = rest.filter_map(|later| edit.old.insts.get(&later).copied()).next();
            let position =
                next.map_or(Position::End(blocks[&new.function.block_of(inst)]), Position::Before);
            match edit.old.insts.get(&index) {
                Some(&survivor) => edit.rewrite(survivor, &data.operands),
                None => edit.created.push(edit.old.function.insert(position, data)),
            }
        }
        edit
    }

    fn rewrite(&mut self, inst: Inst, operands: &[Operand]) {
        for (operand, new) in (0..).zip(operands) {
            let old = self.old.function[inst].operands[operand as usize].as_reg();
            if let Some((old, new)) = old.zip(new.as_reg()).filter(|(old, new)| old != new) {
                self.old.function.set_use(Use { inst, operand }, new);
                self.rewrites.push(Rewrite { site: Use { inst, operand }, old });
            }
        }
    }

    fn fact(&self, lines: &[&str], name: &str, kind: &str, number: &str) -> Fact {
        let line = lines.iter().position(|line| line[1..].trim().starts_with(&format!("{name}:")));
        let reg = self.old.function[self.old.insts[&line.unwrap()]].defs[0];
        let width = self.old.function.width(reg);
        let claim = match kind {
            "signs" => Claim::SignBits(number.parse().unwrap()),
            _ => Claim::KnownBits {
                zeros: Bits::parse(width, number).unwrap(),
                ones: Bits::zero(width),
            },
        };
        Fact { reg, claim }
    }
}

#[test]
fn each_written_step_gets_its_verdict() {
    let mut failures = Vec::new();
    for (path, text) in crate::corpus("steps") {
        for case in text.split("=== ").skip(1) {
            let (title, body) = case.split_once('\n').unwrap();
            let (found, details) = match validate(body) {
                Verdict::Proved => ("proved".into(), String::new()),
                Verdict::Undecided(reason) => ("undecided".into(), reason.to_string()),
                Verdict::Refuted(refutation) => {
                    (refutation.counterexample.difference.to_string(), refutation.to_string())
                }
            };
            if !title.ends_with(&format!(": {found}")) {
                failures.push(format!("{}: {title}, but {found}\n{details}", path.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_refutation_shows_the_code_and_every_value() {
    let Verdict::Refuted(refutation) = validate(
        "  %0:_(s8) = ENTRY plain\n- %1:_(s8) = G_CONSTANT i8 1\n- %2:_(s8) = G_ADD %0, %1\n\
         + %3:_(s8) = G_CONSTANT i8 1\n+ %4:_(s8) = G_SUB %0, %3\n  RET %2>%4",
    ) else {
        panic!("the step is wrong");
    };
    let expected = "\
refuted: rule edit of pass test, in @f
before:
  %1:_(s8) = G_CONSTANT i8 1
  %2:_(s8) = G_ADD %0, %1
after:
  %3:_(s8) = G_CONSTANT i8 1
  %4:_(s8) = G_SUB %0, %3
  ; %4 replaces %2
inputs:
  %0 = 0
old values:
  %1 = 1
  %2 = 1
new values:
  %3 = 1
  %4 = 255
a value differs: %4, which replaces %2
  expected: 1
  actual:   255";
    assert_eq!(refutation.to_string(), expected);
}
