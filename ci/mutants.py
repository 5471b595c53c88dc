"""Mechanical mutants of the built-in rules, for ci/score.

A mutant is a rule file in which one rule, under its own name, has one small change. Some are
ill-typed, which `lockstep` reports, and some are still sound.
"""

import re
from collections import namedtuple

Mutant = namedtuple("Mutant", "rule kind family text")

SIGNEDNESS = """zext:sext zextload:sextload zext_inreg:sext_inreg lshr:ashr udiv:sdiv urem:srem
    umulh:smulh umin:smin umax:smax ult:slt ule:sle ugt:sgt uge:sge uaddo:saddo usubo:ssubo
    SRL:SRA SRLV:SRAV SLTU:SLT SLTIU:SLTI MULTU:MULT DIVU:DIV MADDU:MADD MSUBU:MSUB LBU:LB LHU:LH
    UDIV:SDIV UMULH:SMULH UMADDL:SMADDL UMSUBL:SMSUBL LSRV:ASRV UBFX:SBFX UBFIZ:SBFIZ lsr:asr
    LDRB:LDRSB LDRH:LDRSH uxtw:sxtw fptoui:fptosi uitofp:sitofp fptoui_sat:fptosi_sat
    FCVTZU:FCVTZS UCVTF:SCVTF"""
OTHER_SIGN = dict(pair.split(":")[::way] for pair in SIGNEDNESS.split() for way in (1, -1))
FLAGS = dict.fromkeys(["add", "sub", "mul", "shl"], "nsw") | {"lshr": "exact", "or": "disjoint"}
COMMUTATIVE = {"add", "mul", "and", "or", "xor", "addu", "orr", "eor", "nor", "umulh", "smulh"}
COMMUTATIVE |= {"fadd", "fmul"}


def split(text):
    """Splits at the commas outside brackets, up to the first bracket that was not opened."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            break
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def expand(statement):
    """The rules that a statement with braces stands for."""
    braces = re.compile(r"\{(.*?)\}")
    first = braces.search(statement)
    count = len(split(first[1])) if first else 1
    return [braces.sub(lambda it: split(it[1])[n].strip(), statement) for n in range(count)]


def substitutions(text, pattern, change):
    for match in re.finditer(pattern, text):
        if new := change(match[0]):
            yield text[: match.start()] + new + text[match.end() :]


def swaps(text):
    for call in re.finditer(r"([\w.]+)\(", text):
        operands = split(text[call.end() :])
        if len(operands) > 1 and call[1].lower() not in COMMUTATIVE:
            rest = text[call.end() + len(",".join(operands)) :]
            operands[-2:] = operands[-1], operands[-2]
            yield text[: call.end()] + ",".join(operands) + rest


def moved(text):
    number = r"(?<![\w.:\[])\d+\b"
    yield from substitutions(text, number, lambda it: str(int(it) + 1))
    yield from substitutions(text, number, lambda it: int(it) and str(int(it) - 1))


def changes(guards, result):
    """Each kind of change, with the guards and the replacement that it gives."""
    for index, guard in enumerate(guards):
        before, after = guards[:index], guards[index + 1 :]
        # These decide whether a rewrite pays, not whether it is right.
        if not re.match(r"\s*(one_use|legal|variable)\b", guard):
            yield "drop-guard", before + after, result
        yield from (("move-constant", before + [it] + after, result) for it in moved(guard))
    flagged = substitutions(result, r"\b\w+(?=\()", lambda it: it in FLAGS and f"{it}.{FLAGS[it]}")
    for kind, results in [
        ("swap-operands", swaps(result)),
        ("move-constant", moved(result)),
        ("keep-flag", flagged),
        ("signedness", substitutions(result, r"\b\w+\b", OTHER_SIGN.get)),
    ]:
        yield from ((kind, guards, it) for it in results)


def of_file(text):
    text = re.sub(r"\n[ \t]+", " ", re.sub(r"#.*", "", text))
    header, definitions = "[combine]", []
    for statement in filter(None, map(str.strip, text.splitlines())):
        if statement.startswith("["):
            header = statement
        elif statement.startswith("define "):
            definitions.append(statement)
        else:
            family = header.strip("[]").partition(" ")[2]
            for rule in expand(statement):
                head, result = rule.split("=>", 1)
                pattern, _, guards = head.partition(" if ")
                for kind, guards, new in changes(split(guards) if guards else [], result):
                    condition = " if " + ",".join(guards) if guards else ""
                    lines = [header, *definitions, f"{pattern}{condition} =>{new}\n"]
                    yield Mutant(re.split(r"[ :]", rule)[0], kind, family, "\n".join(lines))


def below(folder):
    """The mutants of every rule file below a folder, in a fixed order."""
    return [it for path in sorted(folder.rglob("*.rules")) for it in of_file(path.read_text())]
