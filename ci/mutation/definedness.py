"""Says when a mutated source is still defined and deterministic on every input.

Otherwise the target may rightly differ from it, and a run proves nothing. A seed has no poison, so it
is enough that the changed line, and every line that its value reaches, is *total*: it has one result,
which is not poison, whatever its operands are. The value may leave only at the end of the function.
"""

import re
from dataclasses import dataclass

from .tokens import Mutation

NAME = r"%[\w.]+"


@dataclass(frozen=True)
class Grammar:
    total: str
    # A line that hands a value to the caller, if nothing but such lines follows it.
    exit: str
    # What the source must not hold anywhere: a choice, or a promise about the result.
    barred: str


_TYPE = r"(?:i\d+|float|double)"
_OPERAND = rf"(?:{NAME}|-?\d[\w.+-]*|true|false)"
IR = Grammar(
    total=rf"{NAME} = (?:"
    rf"(?:add|sub|mul|and|or|xor|fadd|fsub|fmul|fdiv|[if]cmp \w+) {_TYPE} {_OPERAND}, {_OPERAND}"
    rf"|(?:zext|sext|trunc|fpext|fptrunc|sitofp|uitofp) {_TYPE} {_OPERAND} to {_TYPE}"
    rf"|select i1 {_OPERAND}, {_TYPE} {_OPERAND}, {_TYPE} {_OPERAND})",
    exit=rf"ret {_TYPE} {_OPERAND}|ret void|store i\d+ {_OPERAND}, ptr [%@][\w.]+, align \d+|\}}",
    barred=r"\b(?:undef|poison|returned|nofpclass)\b|range\(",
)

_REGISTER = r"%\d+(?:\(s\d+\))?"
MIR = Grammar(
    total=r"%\d+:_\(s\d+\) = (?:G_CONSTANT i\d+ -?\d+"
    r"|G_(?:ADD|SUB|MUL|AND|OR|XOR|SMIN|UMAX|ZEXT|SEXT|TRUNC|SELECT|ICMP intpred\(\w+\),)"
    rf" {_REGISTER}(?:, {_REGISTER})*)",
    exit=rf"\$\w+ = COPY {_REGISTER}|(?:RET_ReallyLR|RetRA)\b.*|\.\.\.",
    # A narrow load may extend with any bits, and legal code has rules for its booleans.
    barred=r"G_ANYEXT|G_IMPLICIT_DEF|G_LOAD .*\(load \(s(?:8|16)\)|legalized: +true",
)


def is_kept(mutation: Mutation, region: range, grammar: Grammar) -> bool:
    """`region` holds the lines of the function."""
    lines = [" ".join(line.split()) for line in mutation.text.split("\n")][: region.stop]
    changed = lines[mutation.line]
    if re.search(grammar.barred, "\n".join(lines[region.start :])):
        return False
    if not all(re.fullmatch(grammar.total, it) for it in (" ".join(mutation.old.split()), changed)):
        return False
    tail = len(lines)
    while not lines[tail - 1] or re.fullmatch(grammar.exit, lines[tail - 1]):
        tail -= 1
    pending, reached = re.findall(NAME, changed)[:1], set()
    while pending:
        name = pending.pop()
        reached.add(name)
        for line in lines[region.start : tail]:
            names = re.findall(NAME, line)
            if name in names:
                if not re.fullmatch(grammar.total, line):
                    return False
                if names[0] not in reached:
                    pending.append(names[0])
    return True
